"""What a column's unit, UCD and description say of it."""

from __future__ import annotations

import re
import unicodedata

from astropy import units as u
from astropy.table import Column, Table

from ..surveys.conventions import UNRECORDED
from ..surveys.registry import known_surveys
from ..values import description_of, ucd_of, unit_of
from .names import simple

_CORRECTED = re.compile(
    r"de-?reddened|(extinction|reddening)[- ](corrected|free)"
    r"|corrected for (\w+ ){0,3}(extinction|reddening|absorption)"
)
_NEGATED = re.compile(r"(\bnot (yet |been )*|\bnon-?|\bun-?|\bbefore |\bto be )$")
_NO_MAGNITUDE = re.compile(
    r"\b(errors?|uncertaint\w+|sigma|rms|scatter|deviation|colou?r|absolute|difference|offset|amplitude|correction"
    r"|limit\w*|zero|modulus|excess|surface|flag|number)\b|^\W*(galactic |total )?(extinction|reddening)"
)
_OTHER_MEASUREMENT = re.compile(r"kron|petro|fib(er|re)|isophot")


def is_photometric(unit: u.UnitBase | None) -> bool:
    """Say whether a unit is none, a magnitude or a flux density."""
    if unit is None or unit == u.mag:
        return True
    return not isinstance(unit, u.UnrecognizedUnit) and bool(getattr(unit, "physical_unit", unit).is_equivalent(u.Jy))


def is_flux(unit: u.UnitBase) -> bool:
    """Say whether a photometric unit is linear."""
    return bool(unit != u.mag and not isinstance(unit, u.MagUnit))


def says_photometry(column: Column) -> bool:
    """Say whether a column's metadata show it to be a brightness, and not an error, a colour or the like."""
    unit, ucd, about = unit_of(column), ucd_of(column), description_of(column).lower()
    if ucd:
        return bool(re.match(r"phot[._](mag|flux|jhn|sdss|ir)", ucd)) and "distmod" not in ucd and ".sb" not in ucd
    is_bright = (unit is not None and is_photometric(unit)) or re.search(r"\bmagnitude\b", about)
    return bool(is_bright) and not _NO_MAGNITUDE.search(about)


def says_otherwise(column: Column) -> bool:
    """Say whether a column's metadata show it to be no brightness."""
    ucd, about = ucd_of(column), description_of(column).lower()
    if re.match(r"\W*((\w+ )?redshift|absolute)", about) or ucd.startswith("phys.magabs"):
        return True
    return bool(ucd) and not ucd.startswith("phot")


def is_other_measurement(column: Column) -> bool:
    """Say whether a column is a magnitude for extended sources."""
    return bool(_OTHER_MEASUREMENT.search(f"{column.info.name} {description_of(column)}".lower()))


def _words(text: str) -> set[str]:
    """Return the words of a text, and its neighbours run together: Pan-STARRS1 gives panstarrs1."""
    words = simple(unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()).split("_")
    return {"".join(words[k : k + n]) for n in (1, 2, 3) for k in range(len(words))}


def mentioned_surveys(text: str) -> list[str]:
    """Return the surveys that a text names. Tags of two letters are too short to count in prose."""
    words = {word for word in _words(text) if len(word) > 2} if text else set()
    surveys = [survey for survey in known_surveys().values() if words & {survey.name, *survey.tags}]
    # "HST WFC3" names the observatory that ACS shares, but means one camera.
    named = {tag for survey in surveys if survey.name in words for tag in survey.tags}
    return [survey.name for survey in surveys if survey.name in words or words & set(survey.tags) - named]


def unrecorded_survey(column: Column) -> str | None:
    """Return the photometric system without a record that a column's description names, if any."""
    about = description_of(column)
    words = _words(about) if about else set()
    return next((name for name in UNRECORDED if name in words), None)


def surveys_of_table(table: Table) -> list[str]:
    """Return the survey whose VizieR catalogue a table is, by its name."""
    name = str(table.meta.get("name") or table.meta.get("EXTNAME") or "").replace("_", "/")
    return [s.name for s in known_surveys().values() if any(f"{name}/".startswith(f"{key}/") for key in s.vizier)]


def stated_system(column: Column) -> str | None:
    """Return the magnitude system that a column's unit or description names. VizieR's unit is mag in both."""
    if "vega" in str(getattr(column, "unit", "")).lower():
        return "vega"
    about = re.sub(r"(?i)\b(from|not) (the )?(AB|Vega)", "", description_of(column))
    found = re.search(r"(?<![A-Za-z])AB(?:mag)?(?![A-Za-z])|(?i:\bab mag|\bvega)", about)
    return None if not found else "vega" if found[0].lower() == "vega" else "ab"


def system_of_table(table: Table) -> str | None:
    """Return the magnitude system that a table's header keywords name."""
    values = [str(value).lower() for key, value in table.meta.items() if str(key).upper() in ("MAGSYS", "PHOTSYS")]
    return next((system for value in values for system in ("ab", "vega") if value.startswith(system)), None)


def says_dereddened(column: Column) -> bool:
    """Say whether a column's description has it corrected for extinction."""
    about = description_of(column).lower()
    found = _CORRECTED.search(about)
    return found is not None and not _NEGATED.search(about[: found.start()])
