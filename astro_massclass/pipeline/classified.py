"""A classified table as arrays, whether it was just made or read back from a file."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Literal

import numpy as np
from astropy import log
from astropy.table import Table

from ..columns.column_map import ColumnMap
from ..columns.find import find_columns
from ..columns.names import simple
from ..columns.stored import stored_map
from ..errors import ColumnError, MassclassError, listed
from ..hints import Columns, Floats, Ints, Surveys, Systems
from ..io.limits import CHUNK_ROWS
from ..models.card import Card, stored_card
from ..models.load import BUNDLED, ModelLike, load_model, resolve_model
from ..models.model import Model
from ..models.results import probability_columns
from ..models.schemes import BUNDLED_CLASSES, SDSS_CLASSES, class_named, column_word, split_classes
from ..photometry.extract import read_band
from ..surveys.records import Band
from ..surveys.registry import SDSS_BANDS, band_named
from ..values import booleans, numbers, plain, texts


class Classified:
    """The classes and the photometry of a result.

    The model and the columns are those that its metadata holds. CSV keeps none, so there they may have to be given.
    """

    def __init__(
        self,
        table: Table,
        model: ModelLike | None = None,
        columns: Columns = None,
        survey: Surveys = None,
        system: Systems = None,
    ) -> None:
        self.table, self.columns, self.survey, self.system = table, columns, survey, system
        found = probability_columns(table)
        if set(found) <= set(BUNDLED_CLASSES):
            # Columns get moved about in a spreadsheet, and a census's random draws follow the order of the classes.
            found = {name: found[name] for name in BUNDLED_CLASSES if name in found}
        self.given_model = None if model in (None, "auto") else resolve_model(model, table)
        # Without a card, a class that no row has is known only as its column spells it.
        spelt = {column_word(name): name for name in self.given_model.classes} if self.given_model else {}
        self.probabilities = {spelt.get(name, name): _viewed(table, column) for name, column in found.items()}
        self.classes = list(self.probabilities)
        self.given = texts(table["mc_class"])
        self.reliable = booleans(table["mc_reliable"]).filled(False)
        self.is_sdss = set(self.classes) <= set(SDSS_CLASSES)

    @property
    def has_priors(self) -> bool:
        """Whether each row's prior is recorded. Results of releases 0.1.0 and 0.2.0 lack it."""
        return all(f"mc_prior_{column_word(name)}" in self.table.colnames for name in self.classes)

    @property
    def has_users_priors(self) -> bool:
        """Whether the table records the weights that the user's `priors` gave the classes."""
        return all(f"mc_weight_{column_word(name)}" in self.table.colnames for name in self.classes)

    def unweighted(self, kind: Literal["p", "prior"], rows: Ints) -> Floats:
        """Return the probabilities or the priors of some rows, as they would be without the user's `priors`.

        A class that those excluded stays excluded.
        """
        if kind == "p":
            values = np.column_stack([p[rows] for p in self.probabilities.values()])
        else:
            values = self._of_each_class(kind, rows)
        if self.has_users_priors:
            weights = self._of_each_class("weight", rows)
            values = np.divide(values, weights, out=np.zeros_like(values), where=weights > 0)
            values /= values.sum(axis=1, keepdims=True)
        return values

    def reference_magnitude(self, rows: Ints) -> Floats:
        """Return the magnitude that the prior of some rows depends on; NaN if it depends on none."""
        if "mc_reference" not in self.table.colnames:
            return np.full(len(rows), np.nan)
        return self._singles("mc_reference", rows)

    def _of_each_class(self, kind: str, rows: Ints) -> Floats:
        return np.column_stack([self._singles(f"mc_{kind}_{column_word(name)}", rows) for name in self.classes])

    def _singles(self, name: str, rows: Ints) -> Floats:
        """Read a column of single precision. Text gives it further digits, which must not change an answer."""
        return numbers(self.table[name][rows], name).astype(np.float32).astype(float)

    def of(self, table: Table) -> Classified:
        """Return the same for some of the table's rows, or for the table with further columns."""
        other = Classified(table, self.given_model, self.columns, self.survey, self.system)
        other.column_map = self.column_map
        return other

    def with_every_band(self) -> Classified:
        """Return the result with all the known bands that its table has, though its model read only some.

        A CSV file doesn't say which those were, so what must be the same in every format rests on all of them.
        """
        if self.is_sdss or not (self.card and self.card["bands"]):
            return self
        other = copy(self)
        # Columns that the model never needed may be ambiguous.
        with suppress(ColumnError):
            found = find_columns(self.table, self.columns, self.survey, self.system)
            if set(self.column_map.bands) <= set(found.bands):
                other.column_map = found
                vars(other).pop("photometry", None)
        return other

    @cached_property
    def card(self) -> Card | None:
        """The card of the model that really ran, if the table or the user says which that was."""
        return stored_card(self.table) or (self.given_model.card if self.given_model else None)

    @cached_property
    def model(self) -> Model | None:
        """The model that was given or, if it is the one that ran or may well be, a bundled one."""
        card = stored_card(self.table)
        name = self.table.meta.get("MC_MODEL", "sdss" if self.is_sdss else "massive")
        model = self.given_model or (load_model(name) if name in BUNDLED else None)
        if model is None or not set(self.classes) <= set(model.classes):
            return None
        if not self.given_model and "MC_MODEL" not in self.table.meta:
            if set(self.classes) != set(model.classes):
                return None
            log.warning(
                f"The table doesn't record its model, so the bundled {name} is taken for it. If another classified it, "
                "give that as --model (model=)."
            )
        return model if self.given_model or not card or card.get("sha256") == model.sha256 else None

    @property
    def is_given_another_model(self) -> bool:
        """Whether the table's card shows that the model which the user gave is not the one that ran."""
        card = stored_card(self.table)
        return bool(card and self.given_model and card.get("sha256") != self.given_model.sha256)

    def require_model(self) -> Model:
        """Return `model`, and refuse to go on with another than the one that ran."""
        if self.model is None:
            raise MassclassError(
                "The model that classified this table is not a bundled one. Give it as --model (model=)."
            )
        return self.model

    @cached_property
    def column_map(self) -> ColumnMap:
        """The map that the table was classified with; made again if its format lost that."""
        stored = stored_map(self.table)
        if stored.bands and "MC_MODEL" in self.table.meta and not (self.columns or self.survey or self.system):
            return stored
        bands = self.given_model.fixed_bands if self.given_model else SDSS_BANDS if self.is_sdss else ()
        return find_columns(self.table, self.columns, self.survey, self.system, bands=bands)

    @property
    def bands(self) -> tuple[Band, ...]:
        """The bands that were read, from blue to red."""
        return tuple(where.band for where in self.column_map.bands.values())

    @cached_property
    def photometry(self) -> dict[str, tuple[Floats, Floats]]:
        """The magnitudes and errors of each of `bands`, not dereddened."""
        return {name: read_band(self.table, where) for name, where in self.column_map.bands.items()}

    def magnitudes(self, band: Band, rows: Ints | None = None) -> Floats:
        """Read one of `bands`, in all rows or in some. Unlike `photometry`, this keeps nothing in memory."""
        where = self.column_map.bands[band.name]
        if rows is None and len(self.table) <= CHUNK_ROWS:
            return read_band(self.table, where)[0]
        columns = Table({name: self.table[name] for name in where.names}, copy=False)
        starts = range(0, max(len(columns if rows is None else rows), 1), CHUNK_ROWS)
        parts = (slice(start, start + CHUNK_ROWS) for start in starts)
        return np.concatenate([read_band(columns[part if rows is None else rows[part]], where)[0] for part in parts])

    def templates(self, bands: Sequence[Band]) -> dict[str, Floats]:
        """Return `Model.templates`. A model with fixed bands keeps them in its card, so the model need not be here."""
        if self.model:
            return self.model.templates(bands)
        card = self.card or {}
        places = {entry["name"]: k for k, entry in enumerate(card.get("bands", ()))}
        return {
            name: np.array([rows[places[band.name]] if band.name in places else [None] * 3 for band in bands], float)
            for name, rows in card.get("templates", {}).items()
        }

    def find_band(self, name: str) -> Band | None:
        """Return `band`, or None if the table has no such band."""
        exact = [band for band in self.bands if name.strip() in (band.name, band.label)]
        named = band_named(name.strip())
        loose = (
            b
            for b in self.bands
            if simple(name) in (simple(b.name), simple(b.label)) or (named and b.name == named.name)
        )
        return exact[0] if exact else next(loose, None)

    def band(self, name: str) -> Band:
        """Look up a band that the table has, by its name or as papers print it."""
        if band := self.find_band(name):
            return band
        raise MassclassError(f"The table has no band '{name}'. It has: {listed(self.column_map.bands)}.")

    def chosen(self, classes: str | list[str] | tuple[str, ...]) -> list[str]:
        """Return the table's spelling of the classes that the user named."""
        names = split_classes(classes)
        found = [class_named(name, self.classes) for name in names]
        if not found or None in found:
            raise MassclassError(f"Can't find the classes '{listed(names)}'. The table's are {listed(self.classes)}.")
        return list(dict.fromkeys(map(str, found)))

    @property
    def distmod(self) -> Floats:
        """The distance modulus that was assumed for each row."""
        if "mc_distmod" not in self.table.colnames:
            return np.full(len(self.table), np.nan)
        return numbers(self.table["mc_distmod"], "mc_distmod")


def _viewed(table: Table, name: str) -> Floats:
    """Return a column of probabilities as numbers, which may not be changed. It is copied only if it must be."""
    values, mask = plain(table[name])
    is_plain = values.dtype == float and np.isnan(values[mask]).all() and not (np.abs(values) > 1).any()
    values = values.view() if is_plain else numbers(table[name], name)
    values.flags.writeable = False
    return values
