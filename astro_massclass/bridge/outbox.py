"""Offer tables to other clients, from temporary files that don't pile up."""

from __future__ import annotations

import contextlib
import secrets
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from astropy.table import Table

from ..pipeline.tables import write_table
from .hub import Connection, in_background, samp_text

#: Seconds that a file waits for a client that never replies, as Aladin with an empty stack doesn't.
PATIENCE = 600
#: Seconds that a file stays after all have replied, for clients that reply before they read.
GRACE = 10

# In order of preference: only VOTable holds PARAMs and all letters.
_FORMATS = {"table.load.votable": ".vot", "table.load.fits": ".fits"}


@dataclass
class Offer:
    """A table on offer. `clients` maps the id of each recipient to its name, and `replied` to its signal."""

    connection: Connection
    table_id: str
    clients: dict[str, str] = field(default_factory=dict)
    replied: dict[str, threading.Event] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    made: float = field(default_factory=time.monotonic)

    def wait(self, seconds: float) -> None:
        """Wait until the clients have replied, or the offer has stood for `seconds`."""
        for reply in self.replied.values():
            reply.wait(max(0, self.made + seconds - time.monotonic()))


class Outbox:
    """A private temporary folder, and the offers made from it."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="massclass-", ignore_cleanup_errors=True)
        self.folder = Path(self._folder.name)
        self._offers: list[Offer] = []

    def ready_folder(self) -> Path:
        """Return the folder, made again if the system has cleaned it away during a long day."""
        self.folder.mkdir(0o700, exist_ok=True)
        return self.folder

    def offer(
        self,
        connection: Connection,
        table: Table,
        name: str,
        table_id: str,
        *,
        skip: Callable[[dict[str, str]], bool],
        on_error: Callable[[str], None],
    ) -> Offer:
        """Send a table to every client that takes one and whose metadata `skip` lets pass. Don't wait for replies."""
        offer, calls = Offer(connection, table_id), []
        for mtype, suffix in _FORMATS.items():
            path = self.ready_folder() / f"{secrets.token_hex(8)}{suffix}"
            for client in connection.subscribers(mtype):
                if client not in offer.clients and not skip(about := connection.about(client)):
                    if path not in offer.files:
                        write_table(table, path)
                        offer.files.append(path)
                    offer.clients[client], offer.replied[client] = str(about["samp.name"]), threading.Event()
                    calls.append((client, mtype, {"url": path.as_uri(), "name": samp_text(name), "table-id": table_id}))

        def on_reply(client: str, error: str | None) -> None:
            if error is not None:
                on_error(f"{offer.clients[client]} didn't load '{name}': {error}")
            offer.replied[client].set()

        offer.made = time.monotonic()
        self._offers.append(offer)
        for client, mtype, parameters in calls:
            in_background(connection.call, client, f"{table_id}:{client}", mtype, parameters, partial(on_reply, client))
        in_background(self._withdraw, offer)
        return offer

    def _withdraw(self, offer: Offer) -> None:
        """Delete an offer's files as soon as no client needs them."""
        offer.wait(PATIENCE)
        time.sleep(GRACE)
        self._offers.remove(offer)
        for path in offer.files:
            with contextlib.suppress(OSError):  # Windows refuses while a client has it open; it goes with the folder
                path.unlink()
        for client in offer.clients:
            offer.connection.forget(f"{offer.table_id}:{client}")

    def linger(self, seconds: float) -> None:
        """Wait until the clients have replied, or each offer has stood for `seconds`."""
        for offer in list(self._offers):
            offer.wait(seconds)

    def close(self) -> None:
        """Delete the folder."""
        self._folder.cleanup()
