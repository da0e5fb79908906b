"""What the user says of a table's columns: ``columns``, ``survey`` and ``system``."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from astropy.table import Table

from ..errors import ColumnError, MassclassError, listed
from ..hints import Columns, Surveys, Systems
from ..surveys.conventions import GAIA, JOHNSON, NEAR_INFRARED, QUANTITIES, SLOAN
from ..surveys.records import SYSTEMS, Band
from ..surveys.registry import band_named, known_surveys, require_surveys, surveys_called
from ..surveys.shapes import NAMED_SHAPES
from ..values import column_named
from .names import shares_name, simple, speller

_ERROR = re.compile(r"_err(or)?$", re.IGNORECASE)
OTHER_KEYS = ("ra", "dec", "id", *QUANTITIES, *NAMED_SHAPES)


@dataclass(frozen=True)
class Given:
    """A column that the user named, and the bands that its key may mean: several, for a short name such as ``r``."""

    key: str
    bands: tuple[Band, ...]
    column: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Request:
    """The user's options, checked, and spelt as the records and the table spell them.

    Attributes
    ----------
    others
        The columns of positions and other quantities, by key.
    systems
        The system of single bands, by name. `system` is that of the rest.
    model_bands
        The bands of a model that reads no others.
    errors
        The error column that an earlier result took for each value column.
    """

    bands: tuple[Given, ...] = ()
    others: dict[str, str] = field(default_factory=dict)
    surveys: tuple[str, ...] = ()
    system: str | None = None
    systems: dict[str, str] = field(default_factory=dict)
    model_bands: tuple[Band, ...] = ()
    errors: dict[str, str] = field(default_factory=dict)


def make_request(
    table: Table, columns: Columns = None, survey: Surveys = None, system: Systems = None, bands: Sequence[Band] = ()
) -> Request:
    """Check the options of `classify` against a table. `bands` are those of a model that reads no others."""
    if not isinstance(columns, Mapping | None):
        raise MassclassError("columns must map bands to columns, as in {'irac1': 'm36'}.")
    names = survey.split(",") if isinstance(survey, str) else survey or ()
    surveys = tuple(found.name for name in names for found in require_surveys(str(name)))
    others = {}
    parts: dict[tuple[Band, ...], dict[str, str]] = {}
    for key, name in (columns or {}).items():
        stem = _ERROR.sub("", str(key))
        column, is_error = column_named(table, name, key), stem != key
        if stem.lower() in OTHER_KEYS and stem not in (band.name for band in bands):
            others[f"{stem.lower()}_err" if is_error else stem.lower()] = column
        else:
            part = parts.setdefault(bands_meant(stem, bands, surveys), {"key": stem})
            part["error" if is_error else "column"] = column
    given = tuple(Given(bands=meant, **part) for meant, part in parts.items())
    taken = [one.column for one in given if one.column and table[one.column].ndim == 1]
    if twice := {name for name in taken if taken.count(name) > 1}:
        raise ColumnError(f"Column {listed(twice)} is given for more than one band.", option="columns", columns=twice)

    if not isinstance(system, Mapping):
        return Request(given, others, surveys, None if system is None else _system(system), {}, tuple(bands))
    systems: dict[str, str] = {}
    for key, value in system.items():
        meant = [band for found in surveys_called(key) for band in found.bands] or bands_meant(key, bands, surveys)
        systems |= {band.name: _system(value) for band in meant}
    return Request(given, others, surveys, None, systems, tuple(bands))


def _system(name: object) -> str:
    word = str(name).strip().lower().removesuffix("mag")
    if word not in SYSTEMS:
        raise MassclassError(f"system must be 'ab', 'vega' or 'st', or map bands to those, not {name!r}.")
    return word


def bands_meant(key: str, model_bands: Sequence[Band] = (), surveys: Sequence[str] = ()) -> tuple[Band, ...]:
    """Return the bands that a key such as ``ps1.r``, ``r``, ``irac1`` or ``F814W`` may mean."""
    if own := [band for band in model_bands if band.wavelength is None and band.name.lower() == key.lower()]:
        return (own[0],)
    if band := band_named(key):
        return (band,)
    bands = [band for _, band in speller().tokens.get(simple(key), [])]
    if named := [band for band in bands if band.survey in surveys and band.filter == key and shares_name(band)]:
        return tuple(named)
    bands = [band for band in bands if not shares_name(band)] or bands
    # R and I are Johnson's and G is Gaia's, unless the model has no such band. The short names are Sloan-like ones.
    if key.isupper() and not any(band.survey in SLOAN for band in model_bands):
        bands = [band for band in bands if band.survey in (JOHNSON, GAIA)] or bands
    elif len({band.survey for band in bands} & {JOHNSON, *SLOAN}) > 1:
        bands = [band for band in bands if _is_sloan_like(band, key)]
    if not bands:
        known = listed(band.name for band in model_bands) if model_bands else "those of known_bands()"
        raise ColumnError(
            f"'{key}' is not a band. The bands are {known}, such as {NEAR_INFRARED}.Ks; add _err for errors.",
            option="columns",
        )
    return tuple(bands)


def _is_sloan_like(band: Band, key: str) -> bool:
    return band.filter.lower() == key.lower() and known_surveys()[band.survey].bands[0].system == "ab"
