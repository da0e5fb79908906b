"""A classified table as arrays, whether it was just made or read back from a file."""

from __future__ import annotations

import re
from functools import cached_property

import numpy as np
from astropy.table import Table

from ..errors import MassclassError, listed
from ..hints import Columns, Floats
from ..io.values import booleans, numbers, texts
from ..models.load import BUNDLED, ModelLike, load_model, resolve_model
from ..models.model import Model
from ..models.results import probability_columns
from ..models.schemes import SDSS_CLASSES
from ..photometry.bands import MASSIVE_BANDS, SDSS_BANDS
from ..photometry.columns import find_bands, undescribe
from ..photometry.extract import read_band
from ..photometry.names import simple
from ..surveys.records import Band


class Classified:
    """The classes and the photometry of a result.

    The model and the columns are those that its metadata names. CSV keeps none, so there they may have to be given.
    """

    def __init__(self, table: Table, model: ModelLike | None = None, columns: Columns = None) -> None:
        self.table = table
        self.probabilities = {
            name: numbers(table[column], column) for name, column in probability_columns(table).items()
        }
        self.classes = list(self.probabilities)
        self.given = texts(table["mc_class"])
        self.reliable = booleans(table["mc_reliable"]).filled(False)
        self.is_sdss = set(self.classes) <= set(SDSS_CLASSES)
        self._model = None if model is None else resolve_model(model, table, columns)
        self.columns = undescribe(str(table.meta.get("MC_BANDS", "")), table) | dict(columns or {})

    @cached_property
    def model(self) -> Model | None:
        """The model that was given, or else the bundled one that made the table or has its classes."""
        name = self.table.meta.get("MC_MODEL", "sdss" if self.is_sdss else "massive")
        model = self._model or (load_model(name) if name in BUNDLED else None)
        return model if model and list(model.classes) == self.classes else None

    @cached_property
    def bands(self) -> tuple[Band, ...]:
        """The bands that the model may have read."""
        usual = {band.name: band for band in (SDSS_BANDS if self.is_sdss or "u" in self.columns else MASSIVE_BANDS)}
        named = [key for key in self.columns if not key.endswith("_err") and key not in ("ra", "dec")]
        if self._model or set(named) <= set(usual):
            return self._model.bands if self._model else tuple(usual.values())
        return tuple(usual.get(key) or Band(key, "own-ab", MASSIVE_BANDS[0].zero_jy) for key in named)

    @cached_property
    def photometry(self) -> dict[str, tuple[Floats, Floats]]:
        """The magnitudes and errors of each band that the table has, from blue to red."""
        return {
            name: read_band(self.table, where)
            for name, where in find_bands(self.table, self.bands, self.columns).items()
        }

    def _find(self, name: str) -> Band | None:
        present = (band for band in self.bands if band.name in self.photometry)
        return next((band for band in present if simple(name) in (simple(band.name), simple(band.label))), None)

    def band(self, name: str) -> Band:
        """Look up a band that the table has, by its name or as papers print it."""
        if band := self._find(name):
            return band
        raise MassclassError(f"The table has no band '{name}'. It has: {listed(self.photometry)}.")

    def terms(self, expression: str) -> list[str] | None:
        """Split a magnitude or a colour into bands that the table has, whose own names may hold hyphens."""
        cuts = ([expression[: dash.start()], expression[dash.end() :]] for dash in re.finditer("[-−]", expression))
        return next((parts for parts in ([expression], *cuts) if all(map(self._find, parts))), None)

    def quantity(self, expression: str) -> tuple[Floats, str]:
        """Return the values and the label of a magnitude, ``"i"``, or a colour, ``"z-[3.6]"``."""
        bands = [self.band(part) for part in self.terms(expression) or re.split("[-−]", expression, maxsplit=1)]
        first, *second = (self.photometry[band.name][0] for band in bands)
        return first - second[0] if second else first, " − ".join(band.label for band in bands)

    def chosen(self, classes: str | list[str] | tuple[str, ...]) -> list[str]:
        """Return the table's spelling of the classes that the user named."""
        known = {name.lower(): name for name in self.classes} | {name: name for name in self.classes}
        names = [name.strip() for name in classes.split(",")] if isinstance(classes, str) else list(classes)
        found = [known.get(name, known.get(name.lower())) for name in names]
        if not found or None in found:
            raise MassclassError(f"Can't find the classes '{listed(names)}'. The table's are {listed(self.classes)}.")
        return list(dict.fromkeys(map(str, found)))

    @property
    def distmod(self) -> Floats:
        """The distance modulus that was assumed for each row."""
        if "mc_distmod" not in self.table.colnames:
            return np.full(len(self.table), np.nan)
        return numbers(self.table["mc_distmod"], "mc_distmod")
