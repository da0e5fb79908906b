"""What a table is classified with, and which settings are to blame when that fails."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from astropy.table import Table

from ..columns.request import make_request
from ..errors import ColumnError, MassclassError
from ..hints import PerRow, Surveys, Systems
from ..io.metadata import set_units
from ..models.load import ModelLike, resolve_model
from ..models.model import Priors
from ..models.results import assumed_columns
from ..pipeline.classify import classify
from ..sky.positions import find_positions
from ..sky.sightline import sightline
from .warnings import taken_warnings

#: The settings that say where the stars lie. Each may name a column.
SIGHTLINE = ("distance", "ebv", "metallicity")


@dataclass(frozen=True)
class Fault:
    """An error, and the name of the setting that settles it, if one does."""

    error: MassclassError
    setting: str = ""


@dataclass(frozen=True, eq=False)
class TableSettings:
    """The arguments of `classify`, and the `units` of columns. `edited` names those that were set on a card."""

    model: ModelLike = "auto"
    columns: Mapping[str, str] = field(default_factory=dict)
    distance: PerRow = None
    ebv: PerRow = None
    priors: Priors = None
    metallicity: PerRow = None
    survey: Surveys = None
    system: Systems = None
    units: Mapping[str, str] | None = None
    edited: frozenset[str] = frozenset()

    def with_units(self, table: Table) -> Table:
        """Return a table with the stated units. Those for all tables needn't fit a column of this one."""
        table = table.copy(copy_data=False)
        set_units(table, self.units or {}, must_match="units" in self.edited)
        return table

    def classify(self, table: Table) -> tuple[Table, list[str]]:
        """Return a table with its classes, and the warnings about them."""
        with taken_warnings() as warnings:
            result = classify(
                table, self.model, self.columns, self.distance, self.ebv, self.priors,
                metallicity=self.metallicity, survey=self.survey, system=self.system,
            )  # fmt: skip
        if "mc_distmod" not in result.colnames and self.distance is not None:
            # The model reads no distance, but luminosities, counts and targets rest on it.
            where = sightline(result, self.distance, self.ebv, find_positions(result), metallicity=self.metallicity)
            result.add_columns(assumed_columns(where))
        return result, warnings

    def for_table(self, table: Table) -> TableSettings:
        """Keep only the columns that this table has: the next one may come from another catalogue."""
        present = {name.lower() for name in table.colnames}
        return replace(self, columns={key: name for key, name in self.columns.items() if name.lower() in present})

    def with_edits_of(self, other: TableSettings) -> TableSettings:
        """Take what was set on another table's card."""
        return replace(self, edited=other.edited, **{name: getattr(other, name) for name in other.edited})

    def words(self) -> dict[str, str]:
        """Return those of `SIGHTLINE` that are no numbers, and so must be a galaxy or a column."""
        values = {name: getattr(self, name) for name in SIGHTLINE}
        return {name: value for name, value in values.items() if isinstance(value, str) and value[:1].isalpha()}

    def check(self) -> None:
        """Refuse settings that no table could be classified with."""
        header = Table({column: [np.nan] for column in ("row", *self.columns.values(), *self.words().values())})
        sightline(header, self.distance, self.ebv, None, metallicity=self.metallicity)
        set_units(header, self.units or {}, must_match=False)
        problems = []
        for name in ("massive", "sdss") if self.model == "auto" else (self.model,):
            model = resolve_model(name, Table())
            blanks = {band.name: f"blank_{band.name}" for band in model.bands}
            try:
                make_request(header, self.columns, self.survey, self.system, model.bands)
                star = Table({column: [np.nan] for column in blanks.values()})
                TableSettings(model, blanks, priors=self.priors, system="vega").classify(star)
            except MassclassError as error:
                problems.append(error)
            else:
                return
        raise problems[0]

    def faults(self, error: MassclassError, table: Table | None) -> tuple[Fault, ...]:
        """Return an error with its setting, and those that the other settings would give once it was settled."""
        rows = Table({"ra": [0.0], "dec": [0.0]}) if table is None else table
        trials = {
            "distance": lambda: sightline(rows, self.distance, False, None),
            "ebv": lambda: sightline(rows, False, self.ebv, None),
            "metallicity": lambda: sightline(rows, False, False, None, metallicity=self.metallicity),
            "survey": lambda: make_request(rows, survey=self.survey),
            "system": lambda: make_request(rows, system=self.system),
            "units": lambda: self.with_units(rows),
        }
        faults = {str(error): Fault(error, error.option if isinstance(error, ColumnError) else "")}
        for name, trial in trials.items():
            try:
                trial()
            except MassclassError as other:
                faults[str(other)] = Fault(other, name)
        return tuple(faults.values())
