"""Send results, and rows of them, to the other programs."""

from __future__ import annotations

import contextlib
import re
import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial

import numpy as np
from astropy.table import Table

from ..errors import MassclassError
from ..hints import Ints
from ..models.results import probability_columns
from .clicks import Selections
from .delivery import Delivery, Recipient
from .desktop import aladin_filter, aladin_hide
from .hub import Connection, is_bridge, samp_text, start_thread
from .outbox import PATIENCE, Outbox
from .result import Numbering, Result
from .store import MAX_TABLES, Store

#: Every bridge's results have ids that begin so, and TOPCAT and Aladin keep them when they pass a table on.
RESULT_ID = "massclass-result-"
#: The metadata that says when a result was sent.
STAMP = "MC_SAMP"
# Aladin may never say that it has loaded a plane, and a script acts only on the planes that came before it.
_ALADIN_SECONDS = 5
_SCRIPT = "script.aladin.send"
_ROW_LIST = "table.select.rowList"


def new_id() -> str:
    """Return an id for a result. TOPCAT refuses one that it has seen."""
    return RESULT_ID + secrets.token_hex(8)


def is_echo(table: Table) -> bool:
    """Say whether a table is a whole, fresh result that came back under another id, as from a client that relays.

    An older one was saved and opened again, and is classified with today's settings.
    """
    stamp = re.fullmatch(rf"{len(table)} rows sent at (\d+)", str(table.meta.get(STAMP, "")))
    return "mc_class" in table.colnames and stamp is not None and time.time() - int(stamp[1]) < PATIENCE


class Publisher:
    """The bridge's way out. `connection` is None while there is no hub."""

    outbox: Outbox

    def __init__(self, store: Store, colour: bool, say: Callable[[str], None]) -> None:
        self._store, self._colour, self._say = store, colour, say
        self.connection: Connection | None = None
        self.selections = Selections()
        self._schemes: list[tuple[str, ...]] = []
        self._hidden: list[str] = []

    def _tell_refusals(self, delivery: Delivery, what: str) -> Delivery:
        def tell(name: str, reply: Future[str | None]) -> None:
            if reply.result() is not None:
                self._say(f"{name} didn't {what}: {reply.result()}")

        for recipient in delivery.recipients.values():
            recipient.reply.add_done_callback(partial(tell, recipient.name))
        return delivery

    def send_result(self, result: Result, replaces: Sequence[str], check: Callable[[], None]) -> Delivery:
        """Broadcast a result, unless `check` raises when all is ready.

        `replaces` names the planes that hold the same stars, and would cover its colours in Aladin.
        """
        script = []
        if self._colour:
            classes = tuple(probability_columns(result.table))
            self._schemes = [*(scheme for scheme in self._schemes if scheme != classes), classes]
            # When its filter is replaced, Aladin shows the plane of its view again, so the earlier ones are named too.
            self._hidden = list(dict.fromkeys([*self._hidden, *map(samp_text, replaces)]))[-MAX_TABLES:]
            script = [aladin_filter(*self._schemes), *map(aladin_hide, self._hidden)]
        return self._send(result, script, check)

    def send_part(self, result: Result, rows: Ints) -> None:
        """Keep and broadcast some rows of a result as a table of their own."""
        name, table_id = f"{len(rows)} of {result.name}", new_id()
        part = Result(
            name,
            result.table[rows],
            result.settings,
            table_id,
            numberings={table_id: Numbering(0, np.arange(len(rows)))},
            message=table_id,
            source=result.source,
            source_rows=result.source_rows[rows],
        )
        self._store.add_result(part)
        # Aladin announces a selection only for its topmost plane. If that were this one, the next box would lose stars.
        self._send(part, [aladin_hide(samp_text(name), with_namesakes=True)], is_filtered=False)

    def _send(
        self, result: Result, script: list[str], check: Callable[[], None] = lambda: None, is_filtered: bool = True
    ) -> Delivery:
        result.table.meta.update({"name": result.name, STAMP: f"{len(result.table)} rows sent at {time.time():.0f}"})
        try:
            if (connection := self.connection) is None:
                return Delivery(had_hub=False)
            self.selections.note_table_sent()
            delivery = self.outbox.offer(
                connection, result.table, result.name, result.table_id, skip=is_bridge, check=check
            )
        finally:
            self._store.count_offer()
        if script:
            start_thread(self._run_script, connection, delivery, "\n".join(script), is_filtered)
        return self._tell_refusals(delivery, f"load '{result.name}'")

    def _run_script(self, connection: Connection, delivery: Delivery, script: str, is_filtered: bool) -> None:
        with contextlib.suppress(MassclassError):  # without a hub there is nobody to colour a plane
            for client in delivery.recipients.keys() & connection.subscribers(_SCRIPT):
                Delivery({client: delivery.recipients[client]}).wait(_ALADIN_SECONDS)
                if is_filtered:
                    self.selections.note_filter_sent(client)
                connection.notify(client, _SCRIPT, {"script": script})

    def send_rows(self, result: Result, rows: Ints) -> Delivery:
        """Have the programs select rows of a result."""
        if (connection := self.connection) is None:
            raise MassclassError("No SAMP hub is running. Start TOPCAT or Aladin, and send the table again.")
        takers = {client: about for client, about in connection.subscribers(_ROW_LIST).items() if not is_bridge(about)}
        if not takers:
            raise MassclassError("No program on the hub takes a selection. Start TOPCAT or Aladin.")
        delivery = Delivery({client: Recipient(str(about["samp.name"])) for client, about in takers.items()})
        parameters = {"table-id": result.table_id, "row-list": list(map(str, rows.tolist()))}
        for client, recipient in delivery.recipients.items():
            self.selections.note_rows_sent(client, [(result, rows)])
            start_thread(connection.call, client, new_id(), _ROW_LIST, parameters, recipient.reply)
        return self._tell_refusals(delivery, "select the rows")
