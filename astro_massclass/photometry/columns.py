"""Which column of a table holds which band."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..errors import ColumnError, MassclassError, listed
from ..hints import Columns
from ..io.values import column_named, description_of, numbers, ucd_of, unit_of
from ..surveys.records import Band
from .bands import MASSIVE_BANDS, SDSS_BANDS
from .names import FOREIGN, Spelling, is_error_of, simple, spelling
from .stars import PARAMETERS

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
            names = [name for name in names if name not in given.values() or np.ndim(table[name]) > 1]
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


def _stated_unit(table: Table, name: str, is_irac: bool) -> Any:
    """Return a column's unit. VizieR's is plain mag in every system, and only the description says AB."""
    unit, about = unit_of(table[name]), description_of(table[name])
    is_ab = is_irac and unit in (None, u.mag) and re.search(r"\bAB\b", about) and "vega" not in about.lower()
    return u.ABmag if is_ab and not re.search(r"flux|_f_", name.lower()) else unit


def units_to_keep(table: Table) -> dict[str, Any]:
    """Return the units without which columns would be misread: as plain magnitudes, degrees, or errors of flux."""
    kept = {}
    for name in table.colnames:
        unit = _stated_unit(table, name, any(spelling(name, band) for band in MASSIVE_BANDS if band.survey == "irac"))
        if unit not in (None, u.mag) and (_is_photometric(unit) or unit in (u.rad, u.hourangle, u.hour)):
            kept[name] = unit
    in_mag = [name for name in table.colnames if unit_of(table[name]) == u.mag]
    return {name: u.mag for name in in_mag if any(is_error_of(name, value) for value in kept)} | kept


def _band_column(table: Table, band: Band, name: str, given: dict[str, str]) -> BandColumn:
    spelt = spelling(name, band)
    unit = _stated_unit(table, name, band.survey == "irac")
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
    limits = [n for n in table.colnames if simple(n) == f"l_{simple(name)}"]
    limit = f"l_{name}" if f"l_{name}" in limits else next(iter(limits), None)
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
    ucd, about = ucd_of(column), description_of(column).lower()
    if re.search(r"johnson|cousins|bessell|gaia|vista|ukidss|redshift", about) and not re.search(
        r"starrs|ps1|sdss", about
    ):
        return True
    if spelt.bare and ucd and not ucd.startswith("phot."):
        return True
    return "@" in spelt.style and (_is_no_light(table, name, spelt) or _is_other_system(table, name, band, spelt))


def _is_no_light(table: Table, name: str, spelt: Spelling) -> bool:
    """Tell a pixel y, and a redshift z."""
    column, letter, unit = table[name], simple(name)[0], unit_of(table[name])
    if not spelt.bare or ucd_of(column).startswith("phot.") or (unit is not None and _is_photometric(unit)):
        return False

    def has_error(value: str) -> bool:
        return any(is_error_of(other, value) for other in table.colnames)

    if letter == "y":
        return any(has_error(x) >= has_error(name) for x in _alike(table, name, spelt, "x"))
    return letter == "z" and not (numbers(column, name) > MAX_REDSHIFT).any()


def _beside(table: Table, spelt: Spelling, letters: str) -> list[str]:
    """List the columns named in the same style for any of `letters`."""
    words = {spelt.style.replace("@", letter) for letter in letters}
    return [name for name in table.colnames if simple(name) in words]


def _alike(table: Table, name: str, spelt: Spelling, letters: str) -> list[str]:
    """List those of `_beside` that begin in the same letter case as `name`."""
    return [other for other in _beside(table, spelt, letters) if other[0].isupper() == name[0].isupper()]


def _is_among_johnson(table: Table, name: str, spelt: Spelling) -> bool:
    """Say whether the columns named like `name` are a Johnson set, with too few Sloan bands to say otherwise."""
    alike, is_capital = partial(_alike, table, name, spelt), name[0].isupper()
    sloan = (other for other in alike("gzy") if not _is_no_light(table, other, spelt))  # lazy: it reads all of z
    if alike("v" if spelt.bare else "bv"):  # capitals need more proof, and beside J, Z and Y are none
        return len(list(sloan)) <= is_capital or bool(alike("j") and not alike("g"))
    return is_capital and bool(alike("j")) and not any(sloan)


def _is_other_system(table: Table, name: str, band: Band, spelt: Spelling) -> bool:
    """Tell Johnson U, R and I, Gaia G and near-infrared Z and Y by the company that they keep."""
    alike, is_capital = partial(_alike, table, name, spelt), name[0].isupper()
    if band.name == "g":
        with_gaia = any(re.match(r"(phot_|g_?)?[br]p", simple(other)) for other in table.colnames)
        is_lone_capital = name[0] == "G" and not name.isupper() and len(_beside(table, spelt, "g")) == 1
        return not alike("rizy") and (with_gaia or is_lone_capital)
    if band.name in "uri":
        return _is_among_johnson(table, name, spelt)
    if band.name == "y" and any(spelling(other, SDSS_BANDS[0]) for other in table.colnames):
        if (alike("j") and alike("u") and not alike("v")) or (name[0] == "Y" and not alike("griz")):
            return True  # SDSS joined to UKIDSS or VISTA
    return is_capital and bool(alike("jh")) and (_is_among_johnson(table, name, spelt) or not alike("ri"))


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


def has_bands(table: Table) -> bool:
    """Say whether a table has photometry."""
    try:
        return any(candidates(table, band) for band in MASSIVE_BANDS + SDSS_BANDS)
    except MassclassError:
        return False
