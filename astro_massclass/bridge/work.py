"""Classify a table, or fetch its photometry first, and send the result."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from astropy.table import Table

from ..archives.fetch import fetch_photometry
from ..columns.find import find_columns
from ..columns.stored import stored_map
from ..columns.summary import map_text
from ..errors import ColumnError, MassclassError, NoBandsError, listed
from ..hints import Ints
from ..models.load import resolve_model
from ..models.model import Model
from ..pipeline.galaxy import bands_read, check_options, classify_galaxy, fetchable_model
from ..pipeline.measurements import is_long, one_row_per_star, star_of_each_row
from ..report.summary import Tally
from ..sky.positions import find_positions
from ..sky.registry import galaxy_named
from .attempt import Attempt, CancelledError, Job, Outcome
from .desktop import add_subsets, mark_positions
from .hub import start_thread
from .inbox import read_tables
from .publish import Publisher, new_id
from .result import Numbering, Result
from .same_field import is_same_field
from .settings import Fault, TableSettings
from .store import Entry, Store, Target


def unexpected(error: Exception) -> MassclassError:
    """Put a fault of the program into words for the user."""
    return MassclassError(f"That couldn't be done ({type(error).__name__}: {error}). Try again, or report this.")


def has_positions(entry: Entry) -> bool:
    """Say whether photometry could be fetched for an entry."""
    settings = entry.attempt.settings
    try:
        return bool(entry.table) and find_positions(settings.with_units(entry.table), settings.columns) is not None
    except MassclassError:
        return False


def lacks_photometry(entry: Entry) -> bool:
    """Say whether an entry has rows, and no magnitude in any of them that any model could read."""
    settings = entry.attempt.settings
    if not entry.table or is_long(entry.table, settings.columns):
        return False
    attempt = entry.attempt if entry.attempt.job is Job.CLASSIFY else entry.classified or entry.attempt
    if attempt.result:
        return not attempt.result.table["mc_n_bands"].any()
    try:
        return not _bands(entry.table, settings)
    except MassclassError:  # it has photometry that needs a setting to be read
        return False


def _bands(table: Table, settings: TableSettings) -> list[str]:
    return list(find_columns(settings.with_units(table), settings.columns, settings.survey, settings.system).bands)


def archive_model(settings: TableSettings) -> Model:
    """Refuse a model that can't read the archives' bands, before any position is sent to them."""
    try:
        return fetchable_model(settings.model)
    except MassclassError as error:
        raise ColumnError(str(error), option="model") from error


class Worker:
    """Does the work on entries. Tables take turns, two at a time; those that wait for the archives stand aside.

    Attributes
    ----------
    defaults
        The settings of the tables to come.
    """

    def __init__(
        self, defaults: TableSettings, fetch: bool, store: Store, publisher: Publisher, say: Callable[[str], None]
    ) -> None:
        self.defaults, self.fetches, self.store, self.publisher, self.say = defaults, fetch, store, publisher, say
        self._turn, self._archives, self._lock = threading.Semaphore(2), threading.Lock(), threading.RLock()

    def set_defaults(self, settings: TableSettings) -> None:
        """Change the settings of the tables to come. What was set on a card still holds for its table."""
        settings.check()
        self.defaults = replace(settings, edited=frozenset())

    def read(self, path: Path) -> list[Table]:
        """Read every table of a file."""
        with self._turn:
            return read_tables(path)

    def add(self, name: str, table: Table, starts: dict[str, int], message: str) -> Entry:
        """Enter a table that was sent. One that comes again, or a part of it, keeps what was set on its card."""
        settings = self.defaults
        for earlier in reversed(self.store.entries):
            if earlier.name == name and earlier.table and (result := earlier.result) and result.settings.edited:
                if is_same_field(table, earlier.table, result.settings.columns):
                    settings = settings.with_edits_of(result.settings)
                    break
        attempt = Attempt(Job.CLASSIFY, settings.for_table(table))
        return self.store.add_entry(Entry(name, table, attempt, starts, message, inherited=settings.edited))

    def add_unread(self, name: str, error: MassclassError) -> None:
        """Enter a table that couldn't be read."""
        self.store.add_entry(Entry(name, None, Attempt(Job.CLASSIFY, self.defaults, outcome=Outcome((Fault(error),)))))

    def answer(self, entries: list[Entry]) -> None:
        """Classify and send the tables of one message, and return when that is done. Those to be fetched come last."""
        attempts = [entry.attempt for entry in entries]
        for entry, attempt in zip(entries, attempts, strict=True):
            self._run(entry, attempt, may_be_empty=not self.fetches)
        for entry, attempt in zip(entries, attempts, strict=True):
            is_bare = any(isinstance(fault.error, NoBandsError) for fault in attempt.faults)
            if self.fetches and is_bare and entry.attempt is attempt and has_positions(entry):
                entry.attempt = Attempt(Job.FETCH, attempt.settings)
                self._run(entry, entry.attempt)

    def start(self, entry: Entry, job: Job, settings: TableSettings) -> None:
        """Begin another attempt. Asking for the one that is under way, as a double click does, changes nothing."""
        if entry.table is None and job is not Job.FETCH_GALAXY:
            raise MassclassError("There is no table to work on. Send it again from its program.")
        with self._lock:
            if not entry.attempt.is_running:
                entry.attempt = Attempt(job, settings)
                start_thread(self._run_and_tell, entry, entry.attempt)
            elif job is not entry.attempt.job or settings is not entry.attempt.settings:
                raise MassclassError("This table is still being worked on. Wait, or cancel that.")

    def add_galaxy(self, target: Target) -> None:
        """Begin to fetch, classify and send a galaxy. The distance and the columns of other tables don't apply."""
        name, host = _name_and_host(target)
        target = replace(target, name=name)
        with self._lock:
            same = [entry for entry in self.store.entries if entry.target == target]
            if any(entry.attempt.is_running for entry in same):
                return
            for entry in same:
                if entry.table is None:  # it failed, and this try takes its place
                    self.store.remove(entry)
            settings = TableSettings(self.defaults.model, distance=host, priors=self.defaults.priors)
            entry = Entry(name, None, Attempt(Job.FETCH_GALAXY, settings), message=new_id(), target=target)
            start_thread(self._run_and_tell, self.store.add_entry(entry), entry.attempt)

    def fetch_galaxy_again(self, entry: Entry, target: Target, settings: TableSettings) -> None:
        """Begin to fetch a galaxy that couldn't be fetched, perhaps under another name or with another radius."""
        name, host = _name_and_host(target)
        with self._lock:
            if not entry.attempt.is_running:
                if name != entry.name and "distance" not in settings.edited:
                    settings = replace(settings, distance=host)
                entry.name, entry.target = name, replace(target, name=name)
                self.start(entry, Job.FETCH_GALAXY, settings)

    def cancel(self, entry: Entry) -> None:
        """End an entry's work at once. Whatever it was waiting for, nothing more is asked or sent."""
        self._end(entry.attempt, Outcome())

    def remove(self, entry: Entry) -> None:
        """End an entry's work, and forget it with its results."""
        with self._lock:
            self.cancel(entry)
            self.store.remove(entry)

    def _end(self, attempt: Attempt, outcome: Outcome) -> None:
        with self._lock:
            attempt.outcome = attempt.outcome or outcome

    def _run_and_tell(self, entry: Entry, attempt: Attempt) -> None:
        self._run(entry, attempt)
        for fault in attempt.faults:
            self.say(f"Error: '{entry.name}': {fault.error}")

    def _run(self, entry: Entry, attempt: Attempt, may_be_empty: bool = True) -> None:
        faults: tuple[Fault, ...] = ()
        try:
            if attempt.job is not Job.CLASSIFY:
                self._fetch(entry, attempt)
            table, warnings = self._classify(entry, attempt)
            if not may_be_empty and not table["mc_n_bands"].any() and has_positions(entry):
                raise NoBandsError("Its columns of photometry are empty.")
            self._send(entry, attempt, table, warnings)
        except CancelledError:
            return
        except MassclassError as error:
            faults = attempt.settings.faults(error, entry.table)
        except Exception as error:  # the user must hear of it, and the bridge must go on
            faults = (Fault(unexpected(error)),)
        self._end(attempt, Outcome(faults))

    def _fetch(self, entry: Entry, attempt: Attempt) -> None:
        table, settings, model = entry.table, attempt.settings, archive_model(attempt.settings)
        star_rows = None if table is None else _star_rows(entry, settings)
        if table is not None:
            table = settings.with_units(table)
            if is_long(table, settings.columns):  # the archives' bands join a star, and not one of its measurements
                table = one_row_per_star(
                    table, settings.columns, survey=settings.survey, system=settings.system, quiet=True
                )
                settings = replace(settings, columns={}, survey=None, system=None, units=None, edited=frozenset())
            check_options(model, table, settings.distance, settings.ebv, settings.priors, settings.metallicity)
            self.say(f"'{entry.name}': the archives are asked about its {len(table):,} positions.")
        attempt.report("Waiting for another table's fetch")
        with self._archives:
            attempt.report("Asking the archives")
            if table is None and (target := entry.target):
                table = classify_galaxy(
                    target.name,
                    f"{target.radius} arcmin" if target.radius else None,
                    model=model,
                    distance=settings.distance,
                    ebv=settings.ebv,
                    priors=settings.priors,
                    metallicity=settings.metallicity,
                    quiet=True,
                    on_progress=attempt.report,
                )
            else:
                table = fetch_photometry(
                    table,
                    settings.columns,
                    survey=settings.survey,
                    system=settings.system,
                    bands=bands_read(model),
                    on_progress=attempt.report,
                )
        attempt.report("Waiting")
        entry.table, entry.star_rows, attempt.settings = table, star_rows, settings

    def _classify(self, entry: Entry, attempt: Attempt) -> tuple[Table, list[str]]:
        with self._turn:
            attempt.report("Classifying")
            try:
                return attempt.settings.classify(attempt.settings.with_units(entry.table))
            except NoBandsError as error:
                if entry.table is None or is_long(entry.table, attempt.settings.columns):
                    raise
                if entry.table and not lacks_photometry(entry):
                    raise _other_bands(entry.table, attempt.settings) from error
                advice = "add RA and Dec columns to have them fetched"
                if has_positions(entry):
                    advice = "have them fetched by position with --fetch"
                raise NoBandsError(error.problem, f"Name the bands with --column, or {advice}.", "columns") from error

    def _send(self, entry: Entry, attempt: Attempt, table: Table, warnings: list[str]) -> None:
        add_subsets(table)
        mark_positions(table)
        replaces = [entry.name, *entry.result_names]
        name = f"{entry.name} (massclass {len(replaces)})" if entry.result_names else f"{entry.name} (massclass)"
        table_id, rows = new_id(), np.arange(len(table))
        stars = _star_rows(entry, attempt.settings)
        numberings = {key: Numbering(start, stars) for key, start in entry.starts.items()}
        numberings[table_id] = Numbering(0, rows)
        result = Result(
            name,
            table,
            attempt.settings,
            table_id,
            numberings,
            message=entry.message,
            source=entry.number,
            source_rows=rows,
            warnings=tuple(warnings),
        )
        with self._lock:
            attempt.report("Sending")
            self.store.add_result(result)
            attempt.result, entry.classified = result, attempt
            entry.result_names.append(name)
        attempt.delivery = delivery = self.publisher.send_result(result, replaces, attempt.check)
        fate = f"offered to {', '.join(delivery.names)}"
        if not delivery.names:
            fate = f"not sent, since {'no program takes tables' if delivery.had_hub else 'no SAMP hub is running'}"
        title = f"'{name}', {fate}. Model {table.meta['MC_MODEL']}, with these columns:"
        lines = [title, map_text(stored_map(table)), str(Tally().add(table))]
        self.say("\n".join([*lines, *(f"Warning: {warning}" for warning in warnings)]))


def _star_rows(entry: Entry, settings: TableSettings) -> Ints:
    """Return the result's row for each row that the sender has."""
    if entry.star_rows is not None:
        return entry.star_rows
    if is_long(entry.table, settings.columns):
        return star_of_each_row(settings.with_units(entry.table), settings.columns)
    return np.arange(len(entry.table or ()))


def _name_and_host(target: Target) -> tuple[str, str | None]:
    """Return what to call a target, and the registry's name for it if it has one."""
    galaxy = galaxy_named(target.name)
    return (galaxy.name, galaxy.name) if galaxy else (target.name, None)


def _other_bands(table: Table, settings: TableSettings) -> ColumnError:
    """Make the error for a table that has photometry, though none that the chosen model reads."""
    model = resolve_model(settings.model, table)
    bands = _bands(table, settings)
    return ColumnError(
        f"The model {model.name} reads {listed(band.name for band in model.bands)}, and the table has {listed(bands)}.",
        "Choose another with --model.",
        "model",
    )
