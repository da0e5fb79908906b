"""Send results, and rows of them, to the other programs."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Callable, Sequence
from functools import partial

from astropy.table import Table

from ..errors import MassclassError
from ..hints import Ints
from ..models.results import probability_columns
from .clicks import Selections
from .desktop import aladin_filter, aladin_hide
from .hub import HUB_ERRORS, Connection, in_background, is_bridge, samp_text
from .outbox import PATIENCE, Offer, Outbox
from .store import MAX_TABLES, Result, Store

#: Every bridge's results have ids that begin so, and TOPCAT and Aladin keep them when they pass a table on.
RESULT_ID = "massclass-result-"
#: The metadata that says when a result was sent.
STAMP = "MC_SAMP"
# Aladin may never say that it has loaded a plane, and a script acts only on the planes that came before it.
_ALADIN_SECONDS = 5
_SCRIPT, _ROW_LIST = "script.aladin.send", "table.select.rowList"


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
    """The bridge's way out. `connection` is None while there is no hub, and `refusals` are what programs answered."""

    outbox: Outbox

    def __init__(self, store: Store, colour: bool, say: Callable[[str], None]) -> None:
        self._store, self._colour, self._say = store, colour, say
        self.connection: Connection | None = None
        self.selections = Selections()
        self.refusals: list[str] = []
        self._schemes: list[tuple[str, ...]] = []
        self._hidden: list[str] = []

    def _refused(self, text: str) -> None:
        self.refusals.append(text)
        self._say(text)

    def send_result(self, result: Result, replaces: Sequence[str]) -> list[str]:
        """Keep a result, broadcast it, and return the names of those who take it.

        `replaces` names the planes that hold the same stars, and would cover its colours in Aladin.
        """
        script = []
        if self._colour:
            classes = tuple(probability_columns(result.table))
            self._schemes = [*(scheme for scheme in self._schemes if scheme != classes), classes]
            # When its filter is replaced, Aladin shows the plane of its view again, so the earlier ones are named too.
            self._hidden = list(dict.fromkeys([*self._hidden, *map(samp_text, replaces)]))[-MAX_TABLES:]
            script = [aladin_filter(*self._schemes), *map(aladin_hide, self._hidden)]
        return self._send(result, script)

    def send_part(self, result: Result, rows: Ints) -> None:
        """Keep and broadcast some rows of a result as a table of their own."""
        name, table_id = f"{len(rows)} of {result.name}", new_id()
        part = Result(
            name, result.table[rows], result.settings, table_id, {table_id: 0}, table_id,
            result.source, result.source_rows[rows],
        )  # fmt: skip
        # Aladin announces a selection only for its topmost plane. If that were this one, the next box would lose stars.
        self._send(part, [aladin_hide(samp_text(name), with_namesakes=True)], is_filtered=False)

    def _send(self, result: Result, script: list[str], is_filtered: bool = True) -> list[str]:
        result.table.meta.update({"name": result.name, STAMP: f"{len(result.table)} rows sent at {time.time():.0f}"})
        self._store.add_result(result)
        try:
            if (connection := self.connection) is None:
                return []
            self.selections.note_table_sent()
            offer = self.outbox.offer(
                connection, result.table, result.name, result.table_id, skip=is_bridge, on_error=self._refused
            )
        finally:
            self._store.count_offer()
        if script:
            for client in set(offer.clients) & set(connection.subscribers(_SCRIPT)):
                in_background(self._run_script, offer, client, "\n".join(script), is_filtered)
        return list(offer.clients.values())

    def _run_script(self, offer: Offer, client: str, script: str, is_filtered: bool) -> None:
        offer.replied[client].wait(_ALADIN_SECONDS)
        if is_filtered:
            self.selections.note_filter_sent(client)
        offer.connection.notify(client, _SCRIPT, {"script": script})

    def send_rows(self, result: Result, rows: Ints) -> list[str]:
        """Have the programs select rows of a result, and return their names."""
        if (connection := self.connection) is None:
            raise MassclassError("No SAMP hub is running. Start TOPCAT or Aladin, and send the table again.")
        try:
            about = {client: connection.about(client) for client in connection.subscribers(_ROW_LIST)}
        except HUB_ERRORS as error:
            raise MassclassError("The SAMP hub doesn't answer.") from error
        names = {client: str(one["samp.name"]) for client, one in about.items() if not is_bridge(one)}
        if not names:
            raise MassclassError("No program on the hub takes a selection. Start TOPCAT or Aladin.")

        def on_reply(name: str, error: str | None) -> None:
            if error is not None:
                self._refused(f"{name} didn't select the rows: {error}")

        parameters = {"table-id": result.table_id, "row-list": list(map(str, rows.tolist()))}
        for client, name in names.items():
            self.selections.note_rows_sent(client, [(result, rows)])
            in_background(connection.call, client, new_id(), _ROW_LIST, parameters, partial(on_reply, name))
        return list(names.values())
