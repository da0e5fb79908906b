"""What a table's card says. All of it is derived from the entry's attempts and from the hub, when the card is drawn."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np
from astropy.table import Table

from ...archives.record import gaps
from ...columns.stored import stored_map
from ...columns.summary import map_table
from ...errors import MassclassError, NoBandsError, listed
from ...models.card import stored_card
from ...models.results import probability_columns
from ...pipeline.measurements import NOTE
from ...report.style import GREY, colour_of
from ...report.summary import Tally
from ...values import numbers
from ..attempt import Attempt, Job
from ..delivery import Delivery
from ..result import Result
from ..settings import Fault
from ..store import Entry
from ..work import archive_model, has_positions, lacks_photometry
from .controls import COLUMNS, CONTROLS, FETCH, MODEL
from .wording import control_for, controls_named, reworded

#: The names of the other programs on the hub, or None if there is no hub.
Programs = list[str] | None


@dataclass(frozen=True)
class Problem:
    """An error or a warning, and the names of the controls that settle it."""

    text: str
    controls: tuple[str, ...] = ()
    is_error: bool = False


def revision(entry: Entry, programs: Programs) -> str:
    """Sum up all that a card is derived from, so that the page knows when to draw it again."""
    attempt, classified = entry.attempt, entry.classified
    delivery = classified and classified.delivery
    hub = None if programs is None else bool(programs)
    return repr((attempt.number, attempt.is_running, classified is attempt, delivery and len(delivery.silent), hub))


class ResultView:
    """The counts and the columns of a result."""

    def __init__(self, result: Result) -> None:
        table, tally = result.table, Tally().add(result.table)
        self.number, self.name, self.model = result.number, result.name, str(table.meta["MC_MODEL"])
        self.rows, self.classes = len(table), list(probability_columns(table))
        self.counts = [
            (name, colour_of(name, self.classes) if name in self.classes else GREY, int(rows), int(reliable))
            for name, rows, reliable in tally.classes()["class", "rows", "reliable"].iterrows()
            if rows
        ]
        self.reliable = sum(reliable for *_, reliable in self.counts)
        self.flags = {str(flag): (int(rows), reworded(meaning)) for flag, rows, meaning in tally.flags().iterrows()}
        column_map = stored_map(table)
        self.columns = map_table(column_map)
        self.is_any_assumed = any(cell.endswith("*") for row in self.columns.iterrows() for cell in row)
        self.unused = {reworded(reason): listed(names) for reason, names in column_map.unused_by_reason().items()}
        self.note = reworded(table.meta.get(NOTE, ""))
        self.gaps = list(map(reworded, gaps(table)))
        self.warnings = [Problem(reworded(text), tuple(controls_named(text))) for text in result.warnings]
        self.distmod, self.ebv, self.metallicity = (
            _span(table, f"mc_{key}") for key in ("distmod", "ebv", "metallicity")
        )
        self.hosts = listed(np.unique(table["mc_host"].compressed()), 3) if _has(table, "mc_host") else ""
        self.is_distance_unread = bool(self.distmod) and not (stored_card(table) or {}).get("uses_distance")


def _has(table: Table, name: str) -> bool:
    return name in table.colnames and not np.ma.getmaskarray(table[name]).all()


def _span(table: Table, name: str) -> str:
    if not _has(table, name):
        return ""
    values = numbers(table[name], name)
    return " to ".join(dict.fromkeys(f"{value:.2f}" for value in (np.nanmin(values), np.nanmax(values))))


class Card:
    """A table's card."""

    def __init__(self, entry: Entry, programs: Programs) -> None:
        # The work goes on while the card is drawn, so it is drawn from a copy.
        self.entry = entry = copy(entry)
        is_current = entry.classified is entry.attempt
        entry.attempt = attempt = copy(entry.attempt)
        entry.classified = attempt if is_current else entry.classified
        self.settings, self.is_running, self.is_current = attempt.settings, attempt.is_running, is_current
        self.result = ResultView(entry.result) if entry.result else None
        self.column_names = [] if entry.table is None else entry.table.colnames
        self.is_unfetched_galaxy = entry.table is None and entry.target is not None
        self.lacks_photometry = lacks_photometry(entry)
        self._has_positions = entry.target is None and has_positions(entry)
        self.can_fetch = self._has_positions and _reads_archives(attempt)
        fetch_is_unfinished = attempt.job is Job.FETCH and not is_current
        self.needs_fetch = self.can_fetch and (self.lacks_photometry or fetch_is_unfinished)
        self.can_select = bool(programs)
        self.problems = self._problems(attempt)
        self.marked = {name for problem in self.problems for name in problem.controls}
        self.inherited = [f"“{one.label}”" for name, one in CONTROLS.items() if name in entry.inherited]
        self.fate = _fate(entry.classified, programs) if entry.classified else []

    @property
    def status(self) -> str:
        """What the card says while it is closed."""
        table, attempt = self.entry.table, self.entry.attempt
        words = [] if table is None else [_counted(len(table), "row")]
        if self.is_running:
            words.append("working")
        elif self.result and self.is_current:
            if table is not None and self.result.rows != len(table):
                words.append(_counted(self.result.rows, "star"))
            words.append(f"{self.result.reliable:,} reliable")
            delivery = attempt.delivery or Delivery()
            if not (delivery.accepted or delivery.silent):
                words.append("not sent")
        elif not attempt.faults:
            words.append("cancelled")
        else:
            words.append("the last try failed" if self.result else "not classified")
        return ", ".join(words)

    @property
    def has_failed(self) -> bool:
        """Whether the card shows an error."""
        return any(problem.is_error for problem in (*self.problems, *(self.fate if self.is_current else ())))

    def _problems(self, attempt: Attempt) -> list[Problem]:
        problems = [self._explained(fault) for fault in attempt.faults]
        if self.result and self.is_current:
            problems += self.result.warnings
        elif not self.is_running and not problems:
            problems.append(Problem("Cancelled."))
        return problems

    def _explained(self, fault: Fault) -> Problem:
        if isinstance(fault.error, NoBandsError) and self._has_positions:
            problem = "This table has positions, but no photometry that was recognised."
            if self.can_fetch:
                return Problem(f"{problem} Press “{FETCH.label}”, or use “{COLUMNS.label}”.", (COLUMNS.name,))
            advice = f"Use “{COLUMNS.label}”, or choose a “{MODEL.label}” that reads the archives' bands."
            return Problem(f"{problem} {advice}", (COLUMNS.name, MODEL.name), is_error=True)
        text, named = reworded(fault.error), controls_named(str(fault.error))
        if control := control_for(fault.setting):
            named.insert(0, control.name)
            if control.label not in text:
                text = f"{text} {control.hint}"
        return Problem(text, tuple(named), is_error=True)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _reads_archives(attempt: Attempt) -> bool:
    try:
        return bool(archive_model(attempt.settings))
    except MassclassError:
        return False


def _fate(attempt: Attempt, programs: Programs) -> list[Problem]:
    """Say what became of an attempt's result."""
    if (delivery := attempt.delivery) and delivery.recipients:
        fate = [Problem(f"Sent to {listed(delivery.accepted)}.")] if delivery.accepted else []
        if delivery.silent:
            fate.append(Problem(f"Offered to {listed(delivery.silent)}, with no answer so far."))
        return fate + [Problem(f"{name} didn't load it: {why}", is_error=True) for name, why in delivery.refusals]
    if attempt.is_running:
        return []
    if delivery is None:
        cause = "the sending failed" if attempt.faults else "it was cancelled"
    elif programs is None:
        cause = "no SAMP hub is running"
    else:
        cause = "no program took tables at the time" if delivery.had_hub else "the hub was started later"
    advice = "Press “Classify and send again”." if programs else "Start TOPCAT or Aladin, and then send it again."
    return [Problem(f"Not sent: {cause}. {advice}", is_error=True)]
