"""Offer tables to other clients, from temporary files that don't pile up."""

from __future__ import annotations

import contextlib
import secrets
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from astropy.table import Table

from ..pipeline.tables import write_table
from .delivery import Delivery, Recipient
from .hub import Connection, samp_text, start_thread

#: Seconds that a file waits for a client that never replies, as Aladin with an empty stack doesn't.
PATIENCE = 600
#: Seconds that a file stays after all have replied, for clients that reply before they read.
GRACE = 10

# In order of preference: only VOTable holds PARAMs and all letters.
_FORMATS = {"table.load.votable": ".vot", "table.load.fits": ".fits"}


class Outbox:
    """A private temporary folder, and the offers made from it."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="massclass-", ignore_cleanup_errors=True)
        self.folder = Path(self._folder.name)
        self._offers: list[Delivery] = []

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
        check: Callable[[], None] = lambda: None,
    ) -> Delivery:
        """Send a table to every client that takes one and whose metadata `skip` lets pass. Don't wait for replies.

        `check` is called after all that may be slow, and by raising keeps the table from being sent.
        """
        recipients, calls, files = {}, [], []
        try:
            for mtype, suffix in _FORMATS.items():
                path = self.ready_folder() / f"{secrets.token_hex(8)}{suffix}"
                for client, about in connection.subscribers(mtype).items():
                    if client not in recipients and not skip(about):
                        if path not in files:
                            write_table(table, path)
                            files.append(path)
                        recipients[client] = Recipient(str(about["samp.name"]))
                        calls.append((client, mtype, path))
            check()
        except BaseException:
            _delete(files)
            raise
        self._offers.append(delivery := Delivery(recipients))
        for client, mtype, path in calls:
            parameters = {"url": path.as_uri(), "name": samp_text(name), "table-id": table_id}
            start_thread(connection.call, client, f"{table_id}:{client}", mtype, parameters, recipients[client].reply)
        start_thread(self._withdraw, connection, table_id, delivery, files)
        return delivery

    def _withdraw(self, connection: Connection, table_id: str, delivery: Delivery, files: list[Path]) -> None:
        """Delete an offer's files as soon as no client needs them."""
        delivery.wait(PATIENCE)
        time.sleep(GRACE)
        self._offers.remove(delivery)
        _delete(files)
        for client in delivery.recipients:
            connection.forget(f"{table_id}:{client}")

    def linger(self, seconds: float) -> None:
        """Wait until the clients have replied, or each offer has stood for `seconds`."""
        for offer in list(self._offers):
            offer.wait(seconds)

    def close(self) -> None:
        """Delete the folder."""
        self._folder.cleanup()


def _delete(files: list[Path]) -> None:
    for path in files:
        with contextlib.suppress(OSError):  # Windows refuses while a client has it open; it goes with the folder
            path.unlink()
