"""Classify the tables of one message."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from ..archives.fetch import fetch_photometry
from ..errors import MassclassError, NoBandsError
from ..hints import Columns
from ..models.load import ModelLike, resolve_model
from ..pipeline.classify import classify, fetchable_model
from ..sky.positions import find_positions
from .desktop import add_subsets, mark_positions
from .inbox import read_tables


@dataclass
class Worker:
    """Holds the start-up settings. Tables take turns, two at a time; those that wait for the archives stand aside."""

    model: ModelLike
    columns: Columns
    options: dict[str, Any]
    fetch: bool
    _turn: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(2))
    _archives: threading.Lock = field(default_factory=threading.Lock)

    def check(self) -> None:
        """Refuse now the settings that no table could be classified with."""
        columns, problems = dict(self.columns or {}), []
        named = [value for value in self.options.values() if isinstance(value, str) and value[:1].isalpha()]
        for name in ("massive", "sdss") if self.model == "auto" else (self.model,):
            model = resolve_model(name, Table(), None)
            given = {band.name: f"blank_{band.name}" for band in model.bands} | columns
            blank = Table({column: [np.nan] for column in (*given.values(), *named)})
            problems.append(self._attempt(partial(classify, quiet=True, **self.options), blank, model, given))
        if all(isinstance(problem, MassclassError) for problem in problems):
            raise problems[0]

    def read(self, path: Path) -> list[Table]:
        """Read every table of a file."""
        with self._turn:
            return read_tables(path)

    def outcomes(self, tables: list[Table], say: Callable[[str], None]) -> Iterator[tuple[int, Table | MassclassError]]:
        """Yield each table's place with its result, or the reason why it has none. Those to be fetched come last."""
        bare = {}
        for k, table in enumerate(tables):
            with self._turn:
                outcome = self._attempt(self._classified, table)
            is_empty = isinstance(outcome, Table) and not outcome["mc_n_bands"].any()
            if len(table) and (is_empty or isinstance(outcome, NoBandsError)):
                bare[k] = outcome
            else:
                yield k, outcome
        for k, outcome in bare.items():
            yield k, self._attempt(self._completed, tables[k], outcome, say)

    @staticmethod
    def _attempt(work: Callable[..., Table], *arguments: Any) -> Table | MassclassError:
        try:
            return work(*arguments)
        except MassclassError as error:
            return error

    def _columns(self, table: Table) -> dict[str, str]:
        """Return the start-up columns that this table has: the next may come from another catalogue."""
        present = {name.lower() for name in table.colnames}
        return {key: name for key, name in (self.columns or {}).items() if name.lower() in present}

    def _classified(self, table: Table) -> Table:
        result = classify(table, self.model, self._columns(table), quiet=True, **self.options)
        add_subsets(result)
        mark_positions(result, self._columns(table))
        return result

    def _completed(self, table: Table, outcome: Table | MassclassError, say: Callable[[str], None]) -> Table:
        if not self.fetch or find_positions(table, self._columns(table)) is None:
            if isinstance(outcome, Table):
                return outcome
            advice = "restart the bridge without --no-fetch" if not self.fetch else "add RA and Dec columns"
            raise NoBandsError(
                getattr(outcome, "problem", ""), f"Name the bands with --column, or {advice} to have them fetched."
            )
        fetchable_model(self.model)
        say(f"it has no photometry, so the archives are asked about its {len(table):,} positions.")
        with self._archives:
            table = fetch_photometry(table, self._columns(table))
        with self._turn:
            return self._classified(table)
