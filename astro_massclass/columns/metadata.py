"""What a column's unit, UCD and description say of it."""

from __future__ import annotations

import re
import unicodedata
from itertools import combinations

from astropy import units as u
from astropy.table import Column, Table

from ..io.metadata import keywords
from ..surveys.conventions import UNRECORDED
from ..surveys.records import SYSTEMS
from ..surveys.registry import known_surveys
from ..values import MAGGY, NANOMAGGY, description_of, ucd_of, unit_of
from .names import simple

_PER_WAVELENGTH = u.erg / u.s / u.cm**2 / u.AA

_CORRECTED = re.compile(
    r"(de|un)-?reddened|de-?extincted|(extinction|reddening|foreground|dust)[- ](corrected|free)"
    r"|(corrected|after correct\w+) for (\w+ ){0,3}(extinction|reddening|absorption|dust)"
    r"|(after|with) (?!no )(\w+ ){0,2}(extinction|reddening) correction|(extinction|reddening) correction applied"
)
# What comes before those words, in the same clause, to take them back.
_NEGATED = re.compile(r"(\b(no|not|nor|without|before)\b[^,;:.()]*|\bnon-?|\bun-?|\bto be )$")
# The parts of a description that name the system which a column is not in.
_OTHER_SYSTEM = re.compile(
    r"\b(from|not) (the )?(AB|Vega)|\b(add|subtract|to convert|be converted)\b[^;)]*|AB ?[-=] ?Vega", re.IGNORECASE
)
_NO_MAGNITUDE = re.compile(
    r"\b(errors?|uncertaint\w+|sigma|rms|scatter|deviation|colou?r|absolute|difference|offset|amplitude|correction"
    r"|limit\w*|zero|modulus|excess|surface|flag|number)\b|^\W*(galactic |total )?(extinction|reddening)"
    r"|^(?!.*(correct|free|magnitude\b|photometry)).*\b(extinction|reddening|absorption|attenuation)\b"
)
_OTHER_MEASUREMENT = re.compile(r"kron|petro|fib(er|re)|isophot")


def is_photometric(unit: u.UnitBase | None) -> bool:
    """Say whether a unit is none, a magnitude or a flux density."""
    if unit is None or unit == u.mag:
        return True
    if isinstance(unit, u.UnrecognizedUnit):
        return False
    return bool(getattr(unit, "physical_unit", unit).is_equivalent((u.Jy, _PER_WAVELENGTH)))


def is_relative(unit: u.UnitBase) -> bool:
    """Say whether a unit is maggies or nanomaggies, whose zero point depends on the system."""
    return is_flux(unit) and bool(unit.is_equivalent(u.Jy)) and any(unit == known for known in (MAGGY, NANOMAGGY))


def is_flux(unit: u.UnitBase) -> bool:
    """Say whether a photometric unit is linear."""
    return bool(unit not in (u.mag, u.mmag) and not isinstance(unit, u.MagUnit))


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
    is_absolute = re.search(r"^\W*absolute|absolute (\S+ ){0,2}mag", about) and "apparent" not in about
    if is_absolute or re.match(r"\W*(\w+ )?redshift", about) or ucd.startswith("phys.magabs"):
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
    # "HST WFC3" names the observatory that ACS shares, but means one camera. So does "HST WFPC2".
    named = {tag for survey in surveys if survey.name in words for tag in survey.tags}
    if words & set(UNRECORDED):
        named |= {tag for one, other in combinations(surveys, 2) for tag in one.tags if tag in other.tags}
    return [survey.name for survey in surveys if survey.name in words or words & set(survey.tags) - named]


def unrecorded_survey(column: Column) -> str | None:
    """Return the photometric system without a record that a column's description names, if any."""
    about = description_of(column)
    words = _words(about) if about else set()
    return next((name for name in UNRECORDED if name in words), None)


def keyword(table: Table, name: str) -> str:
    """Return the value of a header keyword, in any letter case; empty if there is none."""
    values = (value for key, value in keywords(table).items() if key.upper() == name)
    return next((value.strip() for value in values if isinstance(value, str)), "")


def surveys_of_table(table: Table) -> list[str]:
    """Return the survey whose VizieR catalogue a table is, by its name; or whose camera its header names."""
    name = str(table.meta.get("name") or table.meta.get("EXTNAME") or "").replace("_", "/")
    surveys = [s.name for s in known_surveys().values() if any(f"{name}/".startswith(f"{key}/") for key in s.vizier)]
    return surveys or mentioned_surveys(keyword(table, "CAMERA") or keyword(table, "INSTRUME"))


def stated_system(column: Column) -> str | None:
    """Return the magnitude system that a column's unit or description names. VizieR's unit is mag in both."""
    if "vega" in str(getattr(column, "unit", "")).lower():
        return "vega"
    about = _OTHER_SYSTEM.sub("", description_of(column))
    about = re.sub(r"(?i).*\b(converted|transformed|shifted) (in)?to (the )?(?=AB|Vega)", "", about)
    found = re.search(
        r"(?<![A-Za-z])(AB|ST)(?:mag|MAG)?(?![A-Za-z])|(?i:\b(ab|st) (mag|system)|\b(ab|st)mag|\bvega)", about
    )
    if not found:
        return None
    return "vega" if found[0].lower() == "vega" else found[0][:2].lower()


def system_of_table(table: Table) -> str | None:
    """Return the magnitude system that a table's header keywords name."""
    values = [keyword(table, name).lower() for name in ("MAGSYS", "PHOTSYS")]
    return next((system for value in values for system in SYSTEMS if re.match(rf"{system}(\b|_|mag)", value)), None)


def says_dereddened(column: Column) -> bool:
    """Say whether a column's description has it corrected for extinction."""
    about = description_of(column).lower()
    found = _CORRECTED.search(about)
    return found is not None and not _NEGATED.search(about[: found.start()])
