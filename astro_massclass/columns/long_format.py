"""The columns of a table that has one row for each measurement, and the band that each of its filters is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from astropy import units as u
from astropy.table import Column, Table

from ..errors import ColumnError, listed
from ..hints import Columns, Surveys
from ..io.metadata import keywords
from ..surveys.records import Band
from ..surveys.registry import band_named
from ..values import column_named, texts
from .attribution import settle_surveys
from .candidates import find_candidates
from .error_names import ErrorNames
from .find import find_columns
from .metadata import mentioned_surveys
from .names import simple
from .request import OTHER_KEYS, bands_meant, make_request

#: The column in which a table of stars keeps the distance modulus that its table of measurements stated.
STATED_DISTANCE = "stated_distmod"

#: The names of each column, best first, by the key that ``columns=`` knows it by. astroquery puts ``flux.`` before
#: the names of SIMBAD's table of fluxes.
ROLES = {
    "filter": [r"(flux_|sed_)?filter(_?name)?", r"(pass|wave|phot_?)?band(_?name|pass)?", r"filter_?(id|code)|fi?lt"],
    "value": [
        r"(app(arent)?_?|ab_?|vega_?|psf_?)?mag(nitude)?(_?(ab|vega|psf))?",
        r"((sed_|psf_?)?flux(_?density)?|f_?nu)(_?[mun]?jy)?",
    ],
    "value_err": [r"err(or)?|unc(ertainty)?|dmag|merr|sed_eflux|sigma"],
    "instrument": [r"inst(r(ument)?)?|camera", r"survey", r"telescope|tel|facility|observatory|detector"],
    "system": [r"(flux_|mag_?|phot_?|zp_?)?sys(tem)?"],
    "unit": [r"(flux_?)?units?"],
    "limit": [r"(is_?)?(upper_?|up_?|u_?)?lim(it)?(_?flag)?|ul|l_(mag|flux)|non_?det(ection)?"],
    "detected": [r"(is_?)?detect(ed|ion)"],
    "use": [r"use(d|_?flag)?|good|include|valid"],
    "options": [r"pntopts"],
    "time": [r"[hbm]?jd|date(_?obs)?|epoch|time|year", r"(flux_)?bibcode|ref(erence)?"],
    "id": [
        r"main_id|(obj(ect)?|star|target|dia_?object)(_?(id|name))?|(source|src)_?(id|name)",
        r"name|designation|oid(ref)?|sn|supernova",
        r"id|source",
    ],
}


@dataclass(frozen=True)
class Dialect:
    """How a service's tables differ from a list that an observer keeps. In none of them is an error of 0 a limit.

    Attributes
    ----------
    marks
        The names of which any shows a table to be the service's.
    unit
        Of the values, where neither the column nor the row states one.
    parsecs
        The column of distances in parsecs.
    """

    marks: tuple[str, ...]
    unit: str
    parsecs: str | None = None


DIALECTS = (
    Dialect(("main_id", "oidref"), "mag"),  # SIMBAD calls its magnitudes fluxes
    Dialect(("pntopts",), "erg / (s cm2 Angstrom)", parsecs="dis"),  # VOSA
    Dialect(("sed_flux",), "Jy"),  # VizieR's photometry viewer
)

# The Spanish Virtual Observatory writes HST/ACS_WFC.F814W and Spitzer/MIPS.24mu, and VizieR Spitzer/IRAC:3.6.
_FULL_NAME = re.compile(r"(.*?)[:./]((?:\d+\.)?[^:./]+?)(?:mu)?")


@dataclass(frozen=True)
class LongColumns:
    """The columns of a table of measurements.

    Attributes
    ----------
    names
        The column of each of the `ROLES` that the table has.
    quantities
        The columns that the user named for positions and other quantities.
    filters
        The filter that the user named for each band.
    """

    names: dict[str, str]
    quantities: dict[str, str]
    filters: dict[str, str]
    service: Dialect | None

    def words(self, table: Table, role: str) -> np.ndarray:
        """Return one of the `ROLES` as text, which is empty if the table lacks it."""
        return texts(table[self.names[role]]) if role in self.names else np.full(len(table), "")


def long_columns(table: Table, columns: Columns = None) -> LongColumns | None:
    """Return the columns of a table that has a row for each measurement; None if it has a row for each star."""
    others = dict(columns) if isinstance(columns, Mapping) else {}
    given = {key: column_named(table, others.pop(key), key) for key in list(others) if key in ROLES}
    words = {name: simple(name) for name in table.colnames if len(table[name].shape) == 1}

    def first(patterns: list[str]) -> str | None:
        return next((name for form in patterns for name, word in words.items() if re.fullmatch(form, word)), None)

    names = {role: name for role, patterns in ROLES.items() if (name := first(patterns))} | given
    if not {"filter", "value"} <= names.keys():
        return None
    if "filter" not in given and _has_own_bands(table, others):
        return None
    if "value_err" not in given and (errors := ErrorNames(list(words)).of(names["value"])):
        names["value_err"] = errors[0]
    service = next((one for one in DIALECTS if set(one.marks) & set(words.values())), None)
    keys = [key for key in others if key.lower().removesuffix("_err") in OTHER_KEYS]
    quantities = {key.lower(): column_named(table, others.pop(key), key) for key in keys}
    return LongColumns(names, quantities, others, service)


def require_long_columns(table: Table, columns: Columns = None) -> LongColumns:
    """Return `long_columns`, and refuse a table that has a row for each star."""
    if (where := long_columns(table, columns)) is None:
        raise ColumnError(
            "The table has no column of filters beside one of magnitudes or fluxes.",
            "Name them with --column filter=COL --column value=COL.",
            "columns",
        )
    return where


def _has_own_bands(table: Table, columns: dict[str, str]) -> bool:
    """A list of targets may have a magnitude and its filter beside the columns of bands. A lone z is a redshift."""
    named = {key: name for key, name in columns.items() if name in table.colnames}
    try:
        return len(find_columns(table, named).bands) > 1
    except ColumnError:
        return True


def header_keyword(table: Table, pattern: str) -> tuple[str, str]:
    """Return the name and the text of the first header keyword that fits a pattern, or two empty texts."""
    found = ((simple(key), value) for key, value in keywords(table).items())
    return next(((key, str(value).strip()) for key, value in found if re.fullmatch(pattern, key)), ("", ""))


def filter_bands(
    filters: Iterable[tuple[str, str]], given: dict[str, str], survey: Surveys
) -> dict[tuple[str, str], Band | None]:
    """Return the band of each pair of an instrument and a filter, or None. `given` maps bands to filters' names.

    The filters of one instrument are read as the names of a table's columns would be, so by the same conventions.
    """
    pairs = list(filters)
    chosen = {label: bands_meant(key)[0] for key, label in given.items()}
    labels = sorted({label for _, label in pairs})
    if absent := [label for label in chosen if label not in labels]:
        raise ColumnError(f"No row has the filter {listed(absent)}. There are: {listed(labels)}.", option="columns")
    sets: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for instrument, label in pairs:
        parts = _FULL_NAME.fullmatch(label) if re.match(r".*[A-Za-z].*[:./]", label) else None
        prefix, name = parts.groups() if parts else ("", label)
        sets[f"{instrument} {prefix}"][instrument, label] = name
    bands: dict[tuple[str, str], Band | None] = {}
    for instrument, names in sets.items():
        found = _bands_of(instrument, sorted(set(names.values()) - {"", *chosen}), survey)
        bands |= {pair: chosen.get(pair[1]) or found.get(name) for pair, name in names.items()}
    return bands


def _bands_of(instrument: str, names: list[str], survey: Surveys) -> dict[str, Band]:
    header = Table([Column([], name, float, unit=u.mag, description=instrument) for name in names])
    request = make_request(header, survey=survey)
    found = find_candidates(header, request, ErrorNames([]))
    settle_surveys(header, found, request)
    bands = {candidate.column: candidate.spelling.band for candidate in found if not candidate.reason}
    surveys = [*mentioned_surveys(instrument), *([instrument.strip()] if instrument.strip() else [])]
    own = {name: band for one in reversed(surveys) for name in names if (band := band_named(f"{one}.{name}"))}
    return bands | own
