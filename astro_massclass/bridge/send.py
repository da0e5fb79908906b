"""Broadcast a table from Python."""

from __future__ import annotations

import secrets
from functools import cache

from astropy import log
from astropy.table import Table

from ..errors import MassclassError
from .desktop import add_subsets, mark_positions
from .hub import HUB_ERRORS, Connection, is_bridge
from .outbox import Outbox

# Its folder goes when Python ends.
_outbox = cache(Outbox)


def send_table(table: Table, name: str | None, timeout: float) -> list[str]:
    """Send a table to every program that takes one, wait up to `timeout` seconds for them, and return their names.

    A classified table gets its subset columns, and goes to no bridge.
    """
    table, is_classified = table.copy(copy_data=False), "mc_class" in table.colnames
    if is_classified:
        add_subsets(table)
    mark_positions(table)
    try:
        connection = Connection({"samp.name": "astropy"}, lambda _: {})
    except HUB_ERRORS as error:
        raise MassclassError("No SAMP hub is running. Start TOPCAT or Aladin first.") from error
    try:
        offer = _outbox().offer(
            connection,
            table,
            name or str(table.meta.get("name", "table")),
            f"astropy-{secrets.token_hex(8)}",
            skip=lambda about: is_classified and is_bridge(about),
            on_error=log.warning,
        )
        if not offer.clients:
            raise MassclassError("No program on the SAMP hub takes tables. Start TOPCAT or Aladin.")
        offer.wait(timeout)
    finally:
        connection.close()
    return list(offer.clients.values())
