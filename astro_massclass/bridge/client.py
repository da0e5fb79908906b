"""The bridge: stays on the hub, and answers what TOPCAT and Aladin send."""

from __future__ import annotations

import re
import secrets
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np
from astropy.table import Table

from ..errors import MassclassError
from ..hints import Columns
from ..models.load import ModelLike, resolve_model
from ..models.model import Priors
from ..models.results import probability_columns
from ..pipeline.classify import provenance
from ..report.star import describe_star
from ..report.summary import Tally
from ..version import __version__
from .desktop import aladin_filter
from .hub import BRIDGE_KEY, HUB_ERRORS, Connection, Handler, in_background, is_bridge
from .inbox import local_copy
from .outbox import PATIENCE, Offer, Outbox
from .store import Result, ResultStore
from .work import Worker

_METADATA = {
    "samp.name": "massclass",
    "samp.description.text": "Adds classes and probabilities to tables of stars",
    BRIDGE_KEY: __version__,
}
# Every bridge's results have ids that begin so, and TOPCAT and Aladin keep them when they pass a table on.
_RESULT_ID = "massclass-result-"
_POLL_SECONDS = 0.5
# Aladin may never say that it has loaded a plane, and a filter acts only on the planes that came before it.
_ALADIN_SECONDS = 5
# How long a result that was offered just before stopping stays to be read.
_LAST_SECONDS = 3

Parameters = dict[str, Any]


def _new_id() -> str:
    return _RESULT_ID + secrets.token_hex(8)


def _stamp(result: Table) -> str:
    return f"{len(result)} rows sent at {time.time():.0f}"


class Bridge:
    """A SAMP client that classifies every table that is sent to it, and broadcasts the result.

    It joins the hub whenever there is one. Use `start` and `stop`, or a ``with`` block, to run it in the background.

    Parameters
    ----------
    model, columns, distance, ebv, priors
        As for `classify`. Each entry of `columns` applies to the tables that have that column.
    fetch
        Complete tables that have positions and no photometry from the archives.
    colour
        Have Aladin colour the classes.
    send_selections
        Send selected sources back as a table.
    say
        Takes each message for the user. By default they are printed.
    """

    def __init__(
        self,
        model: ModelLike = "auto",
        columns: Columns = None,
        distance: Any = None,
        ebv: Any = None,
        priors: Priors = None,
        *,
        fetch: bool = True,
        colour: bool = False,
        send_selections: bool = False,
        say: Callable[[str], None] | None = None,
    ) -> None:
        model = model if model == "auto" else resolve_model(model, Table(), None)
        self._worker = Worker(model, columns, {"distance": distance, "ebv": ebv, "priors": priors}, fetch)
        self._worker.check()
        self._colour, self._send_selections = colour, send_selections
        self._output = say or (lambda text: print(f"{text}\n", end="", flush=True))
        self._store, self._stopping = ResultStore(), threading.Event()
        self._keeper: threading.Thread | None = None
        self._connection: Connection | None = None
        self._last_shown: tuple[Result | None, int, float] = None, -1, 0.0

    def start(self) -> Bridge:
        """Begin in the background. If a hub is running, the bridge has joined it when this returns."""
        if self._keeper is None:
            self._outbox, self._stopping = Outbox(), threading.Event()
            if not self._join():
                self._say("Waiting for a SAMP hub: start TOPCAT or Aladin.")
            self._keeper = in_background(self._keep, self._stopping)
        return self

    def stop(self) -> None:
        """Unregister and delete the temporary files. The results stay."""
        if self._keeper is not None:
            self._outbox.linger(_LAST_SECONDS)
            self._stopping.set()
            self._keeper.join(2)
            self._leave()
            self._outbox.close()
            self._keeper = None

    def __enter__(self) -> Bridge:
        return self.start()

    def __exit__(self, *error: object) -> None:
        self.stop()

    @property
    def is_connected(self) -> bool:
        """Whether it is on a hub."""
        return self._connection is not None

    @property
    def results(self) -> list[Table]:
        """The latest classified tables, the oldest first. Each has its name in ``meta["name"]``."""
        return [result.table for result in self._store.results]

    def wait(self, count: int = 1, timeout: float | None = None) -> Table:
        """Wait until `count` tables have been classified in all, and return the latest."""
        with self._store.changed:
            if not self._store.changed.wait_for(lambda: self._store.offered >= max(count, 1), timeout):
                raise TimeoutError(f"{self._store.offered} tables were classified in {timeout} s, not {count}.")
        return self.results[-1]

    def _say(self, text: str) -> None:
        self._output(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text))

    def _join(self) -> bool:
        try:
            self._connection = Connection(_METADATA, self._handlers)
        except HUB_ERRORS:
            return False
        self._say("Connected to the SAMP hub as 'massclass'. Broadcast a table.")
        return True

    def _leave(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _keep(self, stopping: threading.Event) -> None:
        while not stopping.wait(_POLL_SECONDS):
            if self._connection and not self._connection.is_alive():
                self._leave()
                self._say("The hub is gone. Waiting for the next one.")
            if not self._connection:
                self._join()
            self._outbox.tidy()

    def _handlers(self, connection: Connection) -> dict[str, Handler]:
        answers = {
            "table.load.votable": self._on_table,
            "table.load.fits": self._on_table,
            "table.highlight.row": self._on_row,
            "table.select.rowList": self._on_selection,
            "coord.pointAt.sky": self._on_position,
        }
        return {mtype: partial(self._handle, connection, answer) for mtype, answer in answers.items()}

    def _handle(
        self,
        connection: Connection,
        answer: Callable[[Parameters], None],
        sender: str,
        message_id: str | None,
        parameters: Parameters,
    ) -> None:
        problem = None
        try:
            if not is_bridge(connection.about(sender)):
                answer(parameters)
        except MassclassError as error:
            problem = str(error)
        except Exception as error:  # the sender must get its reply, and the bridge must go on
            problem = f"A message couldn't be handled ({type(error).__name__}: {error}). Send it again, or report this."
        if problem and not self._stopping.is_set():
            self._say(f"Error: {problem}")
        connection.reply(message_id, problem)

    def _on_table(self, parameters: Parameters) -> None:
        url, source_id = str(parameters.get("url", "")), str(parameters.get("table-id", ""))
        name = str(parameters.get("name") or PurePosixPath(unquote(url)).name or "table")[:200]
        if source_id.startswith(_RESULT_ID) or url.startswith(self._outbox.folder.as_uri()):
            self._say(f"'{name}' is a result already, so it is left as it is.")
            return
        try:
            with local_copy(url, self._outbox.ready_folder()) as path:
                tables = self._worker.read(path)
        except MassclassError as error:
            raise MassclassError(f"'{name}': {error}") from error
        problems, message = [], _new_id()
        for k, outcome in self._worker.outcomes(tables, lambda text: self._say(f"'{name}': {text}")):
            label = name if len(tables) == 1 else f"{name} #{k + 1}"
            if isinstance(outcome, MassclassError):
                problems.append(f"'{label}': {outcome}")
            elif self._is_echo(tables[k]):
                self._say(f"'{label}' is a result already, so it is left as it is.")
            else:
                starts = dict.fromkeys(filter(None, (source_id, url)), sum(map(len, tables[:k])))
                recipients = _recipients(self._offer(outcome, f"{label} (massclass)", starts, message))
                self._say(f"'{label} (massclass)', sent to {recipients}. {provenance(outcome)}\n{Tally().add(outcome)}")
        if problems:
            raise MassclassError(" ".join(problems))

    @staticmethod
    def _is_echo(table: Table) -> bool:
        """Say whether a table is a whole, fresh result that came back under another id, as from a client that relays.

        An older one was saved and opened again, and is classified with today's settings.
        """
        stamp = re.fullmatch(rf"{len(table)} rows sent at (\d+)", str(table.meta.get("MC_SAMP", "")))
        return "mc_class" in table.colnames and stamp is not None and time.time() - int(stamp[1]) < PATIENCE

    def _offer(self, table: Table, name: str, starts: dict[str, int], message: str) -> Offer | None:
        """Shelve a result, under a new id and those in `starts`, and broadcast it."""
        table_id = _new_id()
        table.meta.update(name=name, MC_SAMP=_stamp(table))
        self._store.add(Result.of(name, table, {table_id: 0} | starts, message))
        try:
            if (connection := self._connection) is None:
                return None
            offer = self._outbox.offer(connection, table, name, table_id, skip=is_bridge, on_error=self._say)
        finally:
            self._store.count_offer()
        if self._colour:
            for client in set(offer.clients) & set(connection.subscribers("script.aladin.send")):
                in_background(_colour_plane, offer, client, list(probability_columns(table)))
        return offer

    def _rows(self, parameters: Parameters, numbers: Any) -> list[tuple[Result, Any]]:
        key = next(
            (key for key in map(str, (parameters.get("table-id"), parameters.get("url"))) if self._store.knows(key)), ""
        )
        if not isinstance(numbers, list) or not all(re.fullmatch(r"\d{1,15}", str(number)) for number in numbers):
            raise MassclassError("A message names rows by something other than their numbers.")
        return self._store.rows(key, np.array(numbers, np.intp))

    def _on_row(self, parameters: Parameters) -> None:
        for result, (row,) in self._rows(parameters, [parameters.get("row")]):
            self._show(result, row, "")

    def _on_position(self, parameters: Parameters) -> None:
        try:
            ra, dec = float(parameters["ra"]), float(parameters["dec"])
        except (KeyError, ValueError, TypeError):
            raise MassclassError("A message gives a position without ra and dec in degrees.") from None
        if np.isfinite(ra + dec) and (nearest := self._store.nearest(ra, dec)):
            self._show(*nearest[:2], f"Nearest classified source, {nearest[2]:.1f} arcsec away: ")

    def _show(self, result: Result, row: int, lead: str) -> None:
        last, self._last_shown = self._last_shown, (result, row, time.monotonic())
        # One click sends both the row and its position.
        if not lead or last[:2] != (result, row) or self._last_shown[2] - last[2] > 0.2:
            star = describe_star(result.table[row : row + 1], self._worker.model)
            self._say(f"{lead}'{result.name}', row {row + 1}: {star}")

    def _on_selection(self, parameters: Parameters) -> None:
        for result, rows in self._rows(parameters, parameters.get("row-list")):
            chosen = result.table[np.unique(rows)]
            self._say(f"{len(chosen):,} sources selected in '{result.name}':\n{Tally().add(chosen)}")
            if self._send_selections:
                self._offer(chosen, f"{len(chosen)} of {result.name}", {}, _new_id())


def _recipients(offer: Offer | None) -> str:
    return ", ".join(offer.clients.values()) if offer and offer.clients else "nobody, since no program takes tables"


def _colour_plane(offer: Offer, client: str, classes: list[str]) -> None:
    offer.replied[client].wait(_ALADIN_SECONDS)
    offer.connection.notify(client, "script.aladin.send", {"script": aladin_filter(classes)})
