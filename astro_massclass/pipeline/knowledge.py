"""What the user knows of stars before the fit: their spectral types and their extinction."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table
from numpy.typing import ArrayLike

from ..errors import MassclassError, listed
from ..hints import Bools, Floats, Ints, PerRow
from ..models.schemes import class_from_spectral_type
from ..sed.spectral_types import temperature_of
from ..values import booleans, column_named, numbers, texts, unit_of

#: No star that was seen in the optical or near-infrared lies behind more dust than this, in magnitudes of A_V.
MAX_AV = 40.0
# The temperatures of spectral types are measured down to about the SMC's [M/H].
_SMC_METALLICITY = -0.6


@dataclass(frozen=True)
class Knowledge:
    """Each row's A_V, or NaN; and its spectral type, as a place among the distinct `types`."""

    av: Floats
    types: list[str]
    which: Ints

    @classmethod
    def given(cls, table: Table, spectral_type: PerRow = None, av: PerRow = None) -> Knowledge:
        """Read the arguments of `properties`."""
        if spectral_type is None:
            return cls(_extinction(table, av), [""], np.zeros(len(table), np.intp))
        types, which = np.unique(_types(table, spectral_type), return_inverse=True)
        return cls(_extinction(table, av), types.tolist(), np.broadcast_to(which, len(table)))

    @classmethod
    def recorded(cls, table: Table) -> Knowledge:
        """Read what a result of `properties` was given. A given A_V is the one without an error."""
        av = None
        if {"mc_av", "mc_av_err"} <= set(table.colnames):
            av = np.where(numbers(table["mc_av_err"], "mc_av_err") == 0, numbers(table["mc_av"], "mc_av"), np.nan)
        return cls.given(table, texts(table["mc_spectral_type"]) if "mc_spectral_type" in table.colnames else None, av)

    @cached_property
    def _temperatures(self) -> Floats:
        return np.array([temperature_of(text) for text in self.types]).reshape(-1, 3).T

    @cached_property
    def _classes(self) -> np.ndarray:
        return np.array([class_from_spectral_type(text) or "" for text in self.types], str)

    def log_teff(self, metallicity: Floats) -> Floats:
        """Return the log Teff of each row's type; NaN if it has none."""
        solar, _, with_metals = self._temperatures
        return np.asarray(solar[self.which] + with_metals[self.which] * np.clip(metallicity, _SMC_METALLICITY, 0))

    @property
    def log_teff_error(self) -> Floats:
        """The scatter of stars about `log_teff`."""
        return np.asarray(self._temperatures[1][self.which])

    @cached_property
    def classes(self) -> np.ndarray:
        """The class of each row's type; empty if it has none."""
        return np.asarray(self._classes[self.which])

    @cached_property
    def has_class(self) -> Bools:
        """Which rows have a type that tells their class."""
        return np.asarray((self._classes != "")[self.which])

    @cached_property
    def has_type(self) -> Bools:
        """Which rows have a type that tells their class or their temperature."""
        return np.array([_is_type(text) for text in self.types], bool)[self.which]

    @property
    def used(self) -> np.ndarray:
        """Each row's type, if it gave a class or a temperature; else empty."""
        return np.where(self.has_type, np.array(self.types, str)[self.which], "")

    @property
    def unread(self) -> list[str]:
        """The texts that gave neither."""
        return [text for text in self.types if text and not _is_type(text)]


def _is_type(text: str) -> bool:
    return bool(class_from_spectral_type(text) or np.isfinite(temperature_of(text).log_teff))


def named_columns(table: Table, *arguments: PerRow) -> list[str]:
    """Return the columns that any of the arguments name."""
    names = [name.lower() for name in table.colnames]
    return [column_named(table, given, "") for given in arguments if isinstance(given, str) and given.lower() in names]


def _each_row(table: Table, given: ArrayLike, what: str) -> np.ndarray:
    if np.shape(given) not in ((), (len(table),)):
        raise MassclassError(
            f"{what} has {np.size(given)} values, for {len(table)} rows. Name a column in their place."
        )
    return np.atleast_1d(given)


def _types(table: Table, given: ArrayLike) -> np.ndarray:
    for name in named_columns(table, given):
        return texts(table[name])
    if isinstance(given, str) and not _is_type(given):
        raise MassclassError(
            f"'{given}' is neither a spectral type nor a column. The table has: {listed(table.colnames)}."
        )
    values = _each_row(table, given, "The spectral type")
    if values.dtype.kind not in "SUO":
        raise MassclassError(f"A spectral type is text, such as 'B2 Ia', or the name of a column; not {given!r}.")
    return texts(values)


def _extinction(table: Table, given: PerRow) -> Floats:
    if given is None:
        return np.broadcast_to(np.nan, len(table))
    name = "A_V"
    for name in named_columns(table, given):
        given = table[name]
    if isinstance(given, str):
        try:
            given = u.Quantity(given.replace(",", "."))
        except (TypeError, ValueError):
            raise MassclassError(
                f"The A_V '{given}' is neither a number nor a column. The table has: {listed(table.colnames)}."
            ) from None
    values = numbers(_each_row(table, given, "A_V"), name)
    if isinstance(given, bool) or unit_of(given) not in (None, u.mag) or ((values < 0) | (values > MAX_AV)).any():
        raise MassclassError(f"A_V must be magnitudes between 0 and {MAX_AV:g}, or blank where it is to be fitted.")
    return np.broadcast_to(values, len(table))


def with_known_classes(table: Table, probabilities: dict[str, str], known: Knowledge) -> list[Column]:
    """Return the columns of the classification, made certain in the rows whose type is of one of the table's classes.

    `probabilities` names the column of each class.
    """
    is_known = np.isin(known.classes, list(probabilities))
    new = {"mc_class": known.classes, "mc_prob": 1.0}
    new |= {column: (known.classes == name).astype(float) for name, column in probabilities.items()}
    new |= {"mc_reliable": True, "mc_flags": ""}
    return [_changed(table[name], name, is_known, values) for name, values in new.items()]


def _changed(old: Column, name: str, rows: Bools, values: object) -> MaskedColumn:
    if name in ("mc_class", "mc_flags"):
        before = texts(old)
        is_blank = (before == "") & (name == "mc_class")
    elif name == "mc_reliable":
        before, is_blank = booleans(old).filled(False), False
    else:
        before = numbers(old, name)
        is_blank = np.isnan(before)
    about = {"description": old.info.description, "meta": old.info.meta}
    return MaskedColumn(np.where(rows, np.asarray(values), before), name, is_blank & ~rows, **about)
