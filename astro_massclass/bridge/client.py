"""The bridge: stays on the hub, and answers what TOPCAT and Aladin send."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote

import numpy as np
from astropy.table import Table

from ..errors import MassclassError
from ..hints import Columns, PerRow, Surveys, Systems
from ..models.load import ModelLike, resolve_model
from ..models.model import Priors
from ..report.few_rows import describe_star, row_name
from ..report.summary import Tally
from ..version import __version__
from .clicks import CLICK_RADIUS, Click, Clicks, Rows
from .hub import BRIDGE_KEY, HUB_ERRORS, Connection, Handler, Parameters, is_bridge, start_thread
from .inbox import local_copy
from .outbox import Outbox
from .publish import RESULT_ID, Publisher, is_echo, new_id
from .settings import TableSettings
from .store import Store
from .work import Worker, unexpected

if TYPE_CHECKING:
    from .panel.server import PanelServer

_METADATA = {
    "samp.name": "massclass",
    "samp.description.text": "Adds classes and probabilities to tables of stars",
    BRIDGE_KEY: __version__,
}
# How often the hub is looked for: a TOPCAT that has just started should not have to wait.
_POLL_SECONDS = 0.5
# How long a result that was offered just before stopping stays to be read.
_LAST_SECONDS = 3

#: Takes the sender's id, the parameters, and whether the sender waits for a reply.
Answer = Callable[[str, Parameters, bool], None]


class Bridge:
    """A SAMP client that classifies every table that is sent to it, and broadcasts the result.

    It joins the hub whenever there is one. Use `start` and `stop`, or a ``with`` block, to run it in the background.

    Parameters
    ----------
    model : str, os.PathLike or Model, optional
        As for `classify`, for every table.
    columns : dict, optional
        As for `classify`. Each entry applies to the tables that have that column.
    distance, ebv : astropy.units.Quantity, float, str or False, optional
        As for `classify`, for every table.
    priors : str or dict, optional
        As for `classify`, for every table.
    metallicity : float or str, optional
        As for `classify`, for every table.
    survey : str or list of str, optional
        As for `classify`, for every table.
    system : str or dict, optional
        As for `classify`, for every table.
    units : dict, optional
        As for `read_table`. Each entry applies to the tables that have such a column.
    fetch : bool, optional
        Complete every table that has positions and no photometry from the archives, which then see those positions.
        By default that is done only for a table that you ask it for in the panel.
    colour : bool, optional
        Have Aladin colour the classes, and hide the plane that a result came from.
    send_selections : bool, optional
        Send selected sources back as a table.
    say : callable, optional
        Takes each message for the user, as text. By default they are printed.

    Examples
    --------
    >>> with Bridge(distance="M33") as bridge:  # doctest: +SKIP
    ...     result = bridge.wait(timeout=60)  # now broadcast a table from TOPCAT
    """

    def __init__(
        self,
        model: ModelLike = "auto",
        columns: Columns = None,
        distance: PerRow = None,
        ebv: PerRow = None,
        priors: Priors = None,
        *,
        metallicity: PerRow = None,
        survey: Surveys = None,
        system: Systems = None,
        units: Mapping[str, str] | None = None,
        fetch: bool = False,
        colour: bool = False,
        send_selections: bool = False,
        say: Callable[[str], None] | None = None,
    ) -> None:
        model = model if model == "auto" else resolve_model(model, Table())
        settings = TableSettings(
            model,
            columns=dict(columns or {}),
            distance=distance,
            ebv=ebv,
            priors=priors,
            metallicity=metallicity,
            survey=survey,
            system=system,
            units=units or None,
        )
        settings.check()
        self._output = say or (lambda text: print(f"{text}\n", end="", flush=True))
        self._send_selections = send_selections
        self._store = Store()
        self._clicks = Clicks(self._store)
        self._publisher = Publisher(self._store, colour, self._say)
        self._worker = Worker(settings, fetch, self._store, self._publisher, self._say)
        self._stopping = threading.Event()
        self._keeper: threading.Thread | None = None
        self._panel: PanelServer | None = None

    def start(self) -> Bridge:
        """Begin in the background. If a hub is running, the bridge has joined it when this returns.

        Returns
        -------
        Bridge
            This bridge.
        """
        if self._keeper is None:
            self._publisher.outbox, self._stopping = Outbox(), threading.Event()
            if not self._join():
                self._say("Waiting for a SAMP hub: start TOPCAT or Aladin.")
            self._keeper = start_thread(self._keep, self._stopping)
        return self

    def open_panel(self, browser: bool = True, port: int = 0) -> str:
        """Serve the panel on this machine until the bridge stops. The bridge is started if it isn't running.

        Parameters
        ----------
        browser : bool, optional
            Open the page in the web browser.
        port : int, optional
            The port on 127.0.0.1. By default, any free one.

        Returns
        -------
        str
            The page's address. It holds the secret that gives access to your tables.
        """
        from .panel.server import PanelServer

        if self._panel is None:
            self._panel = PanelServer(self._worker, self._clicks, port)
        self.start()
        if browser:
            self._panel.open_browser()
        return self._panel.url

    def stop(self) -> None:
        """Leave the hub, close the panel and delete the temporary files. The results stay."""
        if self._panel is not None:
            self._panel.close()
            self._panel = None
        if self._keeper is not None:
            for entry in self._store.entries:
                self._worker.cancel(entry)
            self._publisher.outbox.linger(_LAST_SECONDS)
            self._stopping.set()
            self._keeper.join(2)
            self._leave()
            self._publisher.outbox.close()
            self._keeper = None

    def __enter__(self) -> Bridge:
        return self.start()

    def __exit__(self, *error: object) -> None:
        self.stop()

    @property
    def is_connected(self) -> bool:
        """Whether it is on a hub."""
        return self._publisher.connection is not None

    @property
    def results(self) -> list[Table]:
        """The latest classified tables, the oldest first. Each has its name in ``meta["name"]``."""
        return [result.table for result in self._store.results]

    def wait(self, count: int = 1, timeout: float | None = None) -> Table:
        """Wait for a result.

        Parameters
        ----------
        count : int, optional
            Wait until this many tables have been classified since the bridge was made.
        timeout : float, optional
            Seconds after which TimeoutError is raised. By default, it waits for ever.

        Returns
        -------
        astropy.table.Table
            The latest result.
        """
        store = self._store
        with store.changed:
            if not store.changed.wait_for(lambda: store.results and store.offered >= max(count, 1), timeout):
                raise TimeoutError(f"{store.offered} tables were classified in {timeout} s, not {count}.")
            return store.results[-1].table

    def _say(self, text: str) -> None:
        self._output(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text))

    def _join(self) -> bool:
        try:
            self._publisher.connection = Connection(_METADATA, self._handlers)
        except HUB_ERRORS:
            return False
        self._say("Connected to the SAMP hub as 'massclass'. Broadcast a table.")
        return True

    def _leave(self) -> None:
        connection, self._publisher.connection = self._publisher.connection, None
        if connection:
            connection.close()

    def _keep(self, stopping: threading.Event) -> None:
        while not stopping.wait(_POLL_SECONDS):
            if (connection := self._publisher.connection) and not connection.is_alive():
                self._leave()
                self._say("The hub is gone. Waiting for the next one.")
            if not self.is_connected:
                self._join()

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
        self, connection: Connection, answer: Answer, sender: str, message_id: str | None, parameters: Parameters
    ) -> None:
        problem = None
        try:
            if not is_bridge(connection.about(sender)):
                answer(sender, parameters, message_id is not None)
        except MassclassError as error:
            problem = str(error)
        except Exception as error:  # the sender must get its reply, and the bridge must go on
            problem = str(unexpected(error))
        if problem and not self._stopping.is_set():
            self._say(f"Error: {problem}")
        connection.reply(message_id, problem)

    def _on_table(self, sender: str, parameters: Parameters, is_call: bool) -> None:
        url, source_id = str(parameters.get("url", "")), str(parameters.get("table-id", ""))
        name = str(parameters.get("name") or PurePosixPath(unquote(url)).name or "table")[:200]
        outbox = self._publisher.outbox
        if source_id.startswith(RESULT_ID) or url.startswith(outbox.folder.as_uri()):
            self._say(f"'{name}' is a result already, so it is left as it is.")
            return
        try:
            with local_copy(url, outbox.ready_folder()) as path:
                tables = self._worker.read(path)
        except MassclassError as error:
            self._worker.add_unread(name, error)
            raise MassclassError(f"'{name}': {error}") from error
        entries, message = [], new_id()
        for k, table in enumerate(tables):
            label = name if len(tables) == 1 else f"{name} #{k + 1}"
            if is_echo(table):
                self._say(f"'{label}' is a result already, so it is left as it is.")
            else:
                starts = dict.fromkeys(filter(None, (source_id, url)), sum(map(len, tables[:k])))
                entries.append(self._worker.add(label, table, starts, message))
        self._worker.answer(entries)
        if len(entries) == 1 and (result := entries[0].result) and len(result.table) == 1:
            self._clicks.on_row(result, 0)  # a table of one star needs no click
        if problems := [f"'{entry.name}': {fault.error}" for entry in entries for fault in entry.attempt.faults]:
            raise MassclassError(" ".join(problems))

    def _rows(self, parameters: Parameters, numbers: object) -> tuple[str, Rows]:
        """Return the id that a message's table is known by, and the results and rows that it means."""
        keys = map(str, (parameters.get("table-id"), parameters.get("url")))
        key = next(filter(self._store.knows, keys), "")
        if not isinstance(numbers, list) or not all(re.fullmatch(r"\d{1,15}", str(number)) for number in numbers):
            raise MassclassError("A message names rows by something other than their numbers.")
        return key, self._store.rows(key, np.array(numbers, np.intp))

    def _on_row(self, sender: str, parameters: Parameters, is_call: bool) -> None:
        for result, (row,) in self._rows(parameters, [parameters.get("row")])[1]:
            self._show(self._clicks.on_row(result, int(row)))

    def _on_position(self, sender: str, parameters: Parameters, is_call: bool) -> None:
        try:
            ra, dec = float(str(parameters["ra"])), float(str(parameters["dec"]))
        except (KeyError, ValueError):
            raise MassclassError("A message gives a position without ra and dec in degrees.") from None
        if np.isfinite(ra + dec) and self._store.results and (click := self._clicks.on_sky(ra, dec)):
            self._show(click)

    def _show(self, click: Click) -> None:
        if (result := click.result) is None:
            self._say(f"No classified source lies within {CLICK_RADIUS:g} arcsec of that position.")
            return
        lead = "" if click.arcsec is None else f"Nearest classified source, {click.arcsec:.1f} arcsec away: "
        star = describe_star(result.table[click.row : click.row + 1], result.settings.model)
        self._say(f"{lead}'{result.name}', {row_name(result.table, click.row)}, counting from 0: {star}")

    def _on_selection(self, sender: str, parameters: Parameters, is_call: bool) -> None:
        key, selected = self._rows(parameters, parameters.get("row-list"))
        for result, rows in self._publisher.selections.settle(sender, key, selected, is_call):
            chosen = result.table[rows]
            self._say(f"{len(chosen):,} sources selected in '{result.name}':\n{Tally().add(chosen)}")
            if self._send_selections:
                self._publisher.send_part(result, rows)
