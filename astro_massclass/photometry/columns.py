"""Which column of a table holds which band."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..errors import ColumnError
from .bands import MASSIVE_BANDS, PARAMETERS, SDSS_BANDS, Band
from .names import FOREIGN, Spelling, is_error_of, simple, spelling
from .values import column_named, description_of, listed, numbers, ucd_of, unit_of

Columns = Mapping[str, str] | None

#: A column called plain ``z`` with nothing above this is a redshift: no survey measures a star so bright.
MAX_REDSHIFT = 8.0

_UCD_WORDS = {"g": "em.opt.[bv]", "r": "em.opt.r", "i": "em.opt.i", "z": "em.opt.i", "y": "em.(opt.i|ir.[jy])"}
_UCD_WORDS |= {"u": "em.opt.u", "irac1": "em.ir.3-4um", "irac2": "em.ir.4-8um"}


@dataclass(frozen=True)
class BandColumn:
    """Where a band is in a table, and how to read it."""

    band: Band
    column: str
    unit: Any
    error: str | None
    limit: str | None
    may_be_redshift: bool

    @property
    def reading(self) -> str:
        """How the column is read, in words."""
        own = {"irac": "Vega mag", "own": "mag"}.get(self.band.survey, "AB mag")
        return own if self.unit == u.mag else f"{self.unit}, converted to {own}"

    def __repr__(self) -> str:
        return f"{self.column}{f' +/- {self.error}' if self.error else ''} ({self.reading})"


def describe(found: Mapping[str, BandColumn]) -> str:
    """Put the columns that were taken on one line."""
    return "; ".join(f"{name} = {where!r}" for name, where in found.items())


def undescribe(line: str, table: Table) -> dict[str, str]:
    """Return the `columns` that a line from `describe` names, as far as the table still has them."""
    named: dict[str, str] = {}
    for band, value, error in re.findall(r"(?:^|; )(\S+) = (.+?)(?: \+/- (.+?))? \((?=[^;]*mag\)(?:;|$))", line):
        named |= {band: value, f"{band}_err": error}
    return {key: name for key, name in named.items() if name in table.colnames}


def find_bands(table: Table, bands: tuple[Band, ...], columns: Columns = None) -> dict[str, BandColumn]:
    """Find the columns of those of `bands` that the table has.

    Raises
    ------
    ColumnError
        For every band with two candidates or a wrong unit.
    """
    given = _given(table, bands, columns)
    styles = {s.style for b in bands if b.name in given and (s := spelling(given[b.name], b))}
    found, problems = {}, []
    for band in bands:
        names = [given[band.name]] if band.name in given else candidates(table, band)
        if band.name not in given:
            names = [name for name in names if name not in given.values()]
        if len(names) > 1:
            names = [n for n in names if (s := spelling(n, band)) and s.style in styles] or names
        try:
            if len(names) > 1:
                raise _ambiguous(band.name, names)
            if names:
                found[band.name] = _band_column(table, band, names[0], given)
        except ColumnError as error:
            problems.append(str(error))
    if problems:
        raise ColumnError(" ".join(problems))
    return found


def candidates(table: Table, band: Band) -> list[str]:
    """List the columns that could be `band`: by name, or else by UCD."""
    if band.column in table.colnames:
        return [str(band.column)]
    named = [n for n in table.colnames if (s := spelling(n, band)) and not _is_other(table, n, band, s)]
    if len(named) > 1:
        named = [n for n in named if _is_photometric(unit_of(table[n]))] or named
    return named or [n for n in table.colnames if _ucd_fits(table, n, band)]


def _given(table: Table, bands: tuple[Band, ...], columns: Columns) -> dict[str, str]:
    own = [band.name for band in bands]
    known = {*own, *(band.name for band in MASSIVE_BANDS + SDSS_BANDS)}
    known |= {f"{name}_err" for name in known} | {"ra", "dec", *PARAMETERS}
    given = {}
    for key, name in (columns or {}).items():
        key = key if key in known else key.lower()
        if key not in known:
            raise ColumnError(f"'{key}' is not a band of this model. Its bands are {listed(own)}; add _err for errors.")
        given[key] = column_named(table, name, key)
    taken = [given[name] for name in own if name in given and np.ndim(table[given[name]]) == 1]
    if twice := {name for name in taken if taken.count(name) > 1}:
        raise ColumnError(f"Column {listed(twice)} is given for more than one band.")
    return given


def _ambiguous(key: str, names: list[str]) -> ColumnError:
    return ColumnError(
        f"More than one column could be {key}: {listed(names)}. "
        f"Choose with columns={{'{key}': '{names[0]}'}} or --column {key}={names[0]}."
    )


def _band_column(table: Table, band: Band, name: str, given: dict[str, str]) -> BandColumn:
    spelt = spelling(name, band)
    unit = unit_of(table[name])
    if unit is None:
        is_flux = re.search(r"flux", name, re.IGNORECASE) or ucd_of(table[name]).startswith("phot.flux")
        unit = spelt.default_unit if spelt else None if is_flux else u.mag
    if unit is None:
        raise ColumnError(f"Column '{name}' is a flux without a unit. Give it one, such as uJy.")
    if not _is_photometric(unit):
        raise ColumnError(
            f"Column '{name}' is in {unit}, but {band.name} must be in mag, ABmag or a flux density (Jy)."
        )
    if unit != u.mag and band.zero_jy is None:
        raise ColumnError(f"Column '{name}' is in {unit}, but the model learnt {band.name} from plain magnitudes.")
    if np.ndim(table[name]) > 1 and (band.survey != "sdss" or np.shape(table[name])[1:] != (len(SDSS_BANDS),)):
        raise ColumnError(f"Column '{name}' has several values in each row; {band.name} needs one.")
    error = given.get(f"{band.name}_err") or _error_column(table, band, name)
    if error and not _is_photometric(unit_of(table[error])) and not is_inverse_variance(error):
        raise ColumnError(f"Column '{error}' is in {table[error].unit}, which is no unit for an error of '{name}'.")
    limit = next((n for n in table.colnames if n.lower() == f"l_{name.lower()}"), None)
    unsure = band.name == "z" and "z" not in given and bool(spelt and spelt.bare) and unit_of(table[name]) is None
    return BandColumn(band, name, unit, error, limit, unsure)


def is_inverse_variance(name: str) -> bool:
    """Say whether an error column holds 1 / sigma squared, as SDSS's do."""
    return "ivar" in name.lower()


def _error_column(table: Table, band: Band, value: str) -> str | None:
    names = [n for n in table.colnames if n != value and is_error_of(n, value)]
    if len(names) > 1:  # e_Rmag beside e_rmag; e_z beside e_zmag
        names = [n for n in names if value in n] or names
    if len(names) > 1:
        raise _ambiguous(f"{band.name}_err", names)
    if not names:
        twin = f"stat.error;{ucd_of(table[value]).replace(';meta.main', '')}"
        names = [
            n for n in table.colnames[table.colnames.index(value) + 1 :][:1] if twin.startswith(ucd_of(table[n]) or "?")
        ]
        if not names and "em." in twin and sum(ucd_of(c) == ucd_of(table[value]) for c in table.itercols()) == 1:
            names = [n for n in table.colnames if ucd_of(table[n]) == twin]
    return names[0] if len(names) == 1 else None


def _is_photometric(unit: Any) -> bool:
    if unit is None or unit == u.mag:
        return True
    if isinstance(unit, u.UnrecognizedUnit):
        return False
    return bool(getattr(unit, "physical_unit", unit).is_equivalent(u.Jy))


def _is_other(table: Table, name: str, band: Band, spelt: Spelling) -> bool:
    """Say whether a column that is named like an optical band is shown to be something else."""
    if band.survey not in ("ps1", "sdss"):
        return False
    column = table[name]
    ucd, about, unit = ucd_of(column), description_of(column).lower(), unit_of(column)
    if re.search(r"johnson|cousins|bessell|gaia|vista|ukidss|redshift", about) and not re.search(
        r"starrs|ps1|sdss", about
    ):
        return True
    if spelt.bare and ucd and not ucd.startswith("phot."):
        return True
    is_light = ucd.startswith("phot.") or (unit is not None and _is_photometric(unit))
    if spelt.bare and not is_light:
        if band.name == "y" and _beside(table, spelt, "x"):
            return True
        if band.name == "z" and not (numbers(column, name) > MAX_REDSHIFT).any():
            return True
    return _is_other_system(table, name, band, spelt)


def _beside(table: Table, spelt: Spelling, letters: str) -> list[str]:
    """List the columns named in the same style for any of `letters`."""
    words = {spelt.style.replace("@", letter) for letter in letters}
    return [name for name in table.colnames if simple(name) in words]


def _is_other_system(table: Table, name: str, band: Band, spelt: Spelling) -> bool:
    """Tell Johnson U, R and I, Gaia G and near-infrared Z and Y by the company that they keep."""

    def in_same_case(letters: str) -> bool:
        return any(other[0].isupper() == name[0].isupper() for other in _beside(table, spelt, letters))

    words = [simple(other) for other in table.colnames]
    if band.name in "uri":
        return in_same_case("v" if spelt.bare else "bv") and not in_same_case("zy" if name[0].isupper() else "gzy")
    if band.name == "g":
        with_gaia = any(re.match(r"(phot_|g_?)?[br]p", word) for word in words)
        among_lower = (
            name[0] == "G" and not name.isupper() and any(n[0].islower() for n in _beside(table, spelt, "rizy"))
        )
        return not in_same_case("rizy") and (with_gaia or (among_lower and len(_beside(table, spelt, "g")) == 1))
    return name[0].isupper() and in_same_case("jh") and not in_same_case("ri")


def _ucd_fits(table: Table, name: str, band: Band) -> bool:
    column = table[name]
    ucd, about = ucd_of(column), description_of(column).lower()
    if band.survey.startswith("own") or not re.match(
        rf"phot\.(mag|flux[\w.]*);(.*;)?{_UCD_WORDS[band.name]}(;|$)", ucd
    ):
        return False
    if FOREIGN.search(f"{name.lower()} {about}") or any(spelling(name, b) for b in MASSIVE_BANDS + SDSS_BANDS):
        return False
    if band.survey == "irac":
        return True
    # The optical UCDs are too coarse to tell i from z, or Sloan from Johnson: the description must help.
    if letter := re.search(
        r"(?<![\w'])([ugrizy])\W{0,2}(band|filter|mag|psf)|(?:starrs1?|ps1|sdss) ([ugrizy])\b", about
    ):
        return (letter[1] or letter[3]) == band.name
    return band.name == "r" and not any(re.fullmatch(r"[bv](_?mag)?", simple(other)) for other in table.colnames)
