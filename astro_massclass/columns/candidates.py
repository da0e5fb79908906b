"""The columns that could be bands."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from astropy.table import Column, Table

from ..errors import ColumnError, option
from ..surveys.conventions import COORDINATES, JOHNSON, PLAIN_CATALOGUES, SKYMAPPER, SLOAN
from ..surveys.records import Band
from ..surveys.registry import known_surveys
from ..values import description_of, ucd_of, unit_of
from . import metadata
from .error_names import ErrorNames
from .names import (
    NUMBERED,
    Certainty,
    Spelling,
    case_counts,
    colour_parts,
    marked_spellings,
    shares_name,
    simple,
    speller,
)
from .request import Given, Request

#: The style of the columns that only their description shows to be bands.
DESCRIBED = "described"
#: That of the columns that only the user does.
GIVEN = "given"
# Bare capitals that have no common meaning in a star catalogue but the band.
_SAFE_ALONE = ("J", "H", "K", "Ks", "BP", "RP")
# Bare letters that more often mean something else, so that they count only in a set.
_NEVER_ALONE = ("u", "b", "z", "y", "ga")
# The filters of HST and JWST, which papers often call V, I or H.
_SPACE_FILTER = re.compile(r"F\d{3,4}(W|LP)")
# No band beyond this wavelength, in micron, has the UCD of an optical one.
_INFRARED = 1.15


@dataclass
class Candidate:
    """A column, and the bands that it may be. `attribution` leaves one, or none and a `reason`."""

    column: str
    spellings: list[Spelling]
    given: Given | None = None
    index: int | None = None
    assumed: bool = False
    is_weak: bool = False
    reason: str = ""

    @property
    def spelling(self) -> Spelling:
        """The likeliest reading."""
        return self.spellings[0]

    @property
    def letter(self) -> str:
        """The band as the name spells it, in lower case."""
        return self.spelling.token.lower()

    @property
    def is_capital(self) -> bool:
        """Whether the name spells the band with a capital."""
        return self.spelling.token[0].isupper()

    def narrow(self, surveys: list[str] | tuple[str, ...]) -> bool:
        """Keep the readings of the first of these surveys that has any, and say whether one has."""
        for survey in surveys:
            if kept := [spelling for spelling in self.spellings if spelling.band.survey == survey]:
                self.spellings = kept[:1]
                return True
        return False


def find_candidates(table: Table, request: Request, errors: ErrorNames) -> list[Candidate]:
    """Return every column that is named, described or given as a band."""
    marked = marked_spellings(table.colnames)
    found = [_given(table, given, request, marked) for given in request.bands if given.column]
    named = {name for given in request.bands for name in (given.column, given.error)}
    named |= {*request.others.values(), *request.errors.values()}
    surveys = named_surveys(table, request)
    for name in table.colnames:
        column = table[name]
        if column.ndim > 1:
            found += _vector(name, column)
        elif name not in named and not metadata.says_otherwise(column) and not hasattr(column, "frame"):
            spellings = _numbered(table, name) or _spellings(column, surveys, marked)
            if not spellings or _is_nickname(column, spellings[0]):
                spellings = _described(column) or spellings
            if spellings and not (spellings[0].is_bare and _is_no_band(table, name, spellings[0], errors)):
                found.append(Candidate(name, spellings))
    return found


def named_surveys(table: Table, request: Request) -> tuple[str, ...]:
    """Return the surveys that the user or the table names, and SkyMapper if a v stands between a u and a g."""
    surveys = (*request.surveys, *metadata.surveys_of_table(table))
    places = {simple(name): k for k, name in enumerate(table.colnames)}
    for spelling in (one for name in table.colnames for one in speller().spellings(name)[:1]):
        if spelling.token.lower() == "v" and not spelling.certainty and JOHNSON not in surveys:
            u, v, g, b = (places.get(spelling.style.replace("@", letter) + spelling.join, -1) for letter in "uvgb")
            if 0 <= u < v < g and not u < b < g and table.colnames[v].islower() == table.colnames[g].islower():
                return (*surveys, SKYMAPPER)
    return surveys


def _spellings(column: Column, surveys: Sequence[str], marked: dict[str, Spelling]) -> list[Spelling]:
    """Return the bands that a column's name may be, in this table and with the `surveys` that are named for it."""
    name = column.info.name
    said = frozenset((*surveys, *metadata.mentioned_surveys(description_of(column))))
    spellings = list(speller().spellings(name, said))
    if name in marked:
        rivals = said & {spelling.band.survey for spelling in spellings}
        if not rivals or marked[name].band.survey in rivals:
            return [marked[name]]
    if re.search(r"[ugriz]['′]", name):  # the primed filters are Sloan's
        spellings = [spelling for spelling in spellings if spelling.band.survey == SLOAN[1]] or spellings
    if spellings and spellings[0].catalogue.is_generic:
        first = spellings[0]
        bands = [band for survey, band in speller().tokens[simple(first.token)] if survey.name in surveys]
        spellings += [replace(first, band=band) for band in bands if band != first.band]
    return spellings


def _numbered(table: Table, name: str) -> list[Spelling]:
    """Return the band of a column such as MAG1_ACS, whose filter the header names as FILTER1."""
    parts = NUMBERED.fullmatch(name)
    if not parts or not (filter_name := metadata.keyword(table, f"FILTER{parts['number']}")):
        return []
    camera = "wfc3" if parts["camera"].lower() == "ir" else parts["camera"]
    return list(speller().spellings(f"{camera}_{filter_name}_vega"))


def _is_nickname(column: Column, spelling: Spelling) -> bool:
    """Say whether a column such as Imag is described as the space telescope's filter that goes by that letter."""
    about = description_of(column)
    is_transformed = re.search(r"(?i)\b(from|transform|convert|johnson|cousins)", about)
    return _is_plain_letter(spelling) and bool(_SPACE_FILTER.search(about)) and not is_transformed


def _is_plain_letter(spelling: Spelling) -> bool:
    return len(spelling.token) == 1 and not spelling.certainty


def _given(table: Table, given: Given, request: Request, marked: dict[str, Spelling]) -> Candidate:
    name = str(given.column)
    if table[name].ndim > 1:
        for candidate in _vector(name, table[name], is_given=True):
            if candidate.spelling.band in given.bands:
                return replace(candidate, given=given)
        raise ColumnError(f"Column '{name}' has several values in each row; {given.key} needs one.", columns=[name])
    if name in marked and marked[name].band in given.bands:
        return Candidate(name, [marked[name]], given)
    spellings = speller().spellings(name, frozenset(band.survey for band in given.bands))
    if fitting := [spelling for spelling in spellings if spelling.band in given.bands]:
        return Candidate(name, fitting, given)
    is_own = given.bands[0].wavelength is None or name in (band.column for band in request.model_bands)
    if spellings and not is_own and names_another_filter(spellings[0], given.bands[0]):
        right = spellings[0].band.name
        raise ColumnError(
            f"Column '{name}' is the filter {right}, not {given.key}.",
            f"Give it as {option('--column', right, name)} (columns=), or leave it to be found.",
            "columns",
            [name],
        )
    token = given.key if given.key in ("Y", "Z") else given.bands[0].filter
    return Candidate(name, [Spelling(band, PLAIN_CATALOGUES[0], token, GIVEN) for band in given.bands], given)


def names_another_filter(spelling: Spelling, band: Band) -> bool:
    """Say whether a name can't stand for `band`: F475W, W1mag, Vmag or sdss_g; not b, nor a plain rmag."""
    if _is_plain_letter(spelling) and _SPACE_FILTER.fullmatch(band.filter):
        return False
    is_plain_sloan = (
        spelling.band.survey in SLOAN or spelling.catalogue.is_generic
    ) and spelling.certainty < Certainty.NAMED
    return not spelling.is_bare and not is_plain_sloan and not re.fullmatch(r"(ch|i)?\d+", spelling.token.lower())


def _vector(name: str, column: Column, is_given: bool = False) -> list[Candidate]:
    """Return the bands of a column that holds all of a survey's, as SDSS's PSFMAG does."""
    survey = known_surveys()[SLOAN[1]]
    if column.shape[1:] != (len(survey.bands),):
        return []
    found = []
    for index, band in enumerate(survey.bands):
        spellings = [s for s in speller().spellings(f"{name}_{band.filter}") if s.band == band and s.certainty]
        if is_given and not spellings:
            spellings = [Spelling(band, PLAIN_CATALOGUES[0], band.filter, GIVEN)]
        found += [Candidate(name, spellings, index=index)] if spellings else []
    return found


def _described(column: Column) -> list[Spelling]:
    """Return the bands that a brightness's description names. A UCD is too coarse to name one."""
    about = description_of(column)
    if not about or not metadata.says_photometry(column) or metadata.is_other_measurement(column):
        return []
    tokens, surveys = speller().tokens, metadata.mentioned_surveys(about)
    words = re.findall(r"[A-Za-z]+\d*[A-Za-z]*|\d+(?:\.\d)?", about)
    named = set()
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        is_called_a_band = re.fullmatch(r"(?i)band|filter|mag(nitude)?|psf|um|microns?", after)
        is_marked = is_called_a_band or metadata.mentioned_surveys(before)
        if simple(word) in tokens and (is_marked or (len(word) > 2 and not word.isalpha())):
            named.add(word)
    if len(named) != 1:
        return []
    (word,) = named
    bands = [band for survey, band in tokens[simple(word)] if survey.name in surveys]
    bands = bands if surveys else [band for _, band in tokens[simple(word)] if not shares_name(band)]
    return [Spelling(band, PLAIN_CATALOGUES[0], word, DESCRIBED) for band in bands]


def _is_no_band(table: Table, name: str, spelling: Spelling, errors: ErrorNames) -> bool:
    """Tell a bare letter that is a coordinate, or has the unit or the type of something else."""
    column = table[name]
    if not metadata.is_photometric(unit_of(column)) or column.dtype.kind in "bmM":
        return True
    if metadata.says_photometry(column):
        return False
    names, letter = table.colnames, spelling.token

    def beside(other: str) -> str | None:
        twin = name.replace(letter, other.upper() if letter.isupper() else other)
        return twin if twin in names else None

    for first, *rest in COORDINATES:
        axis = beside(first)
        if axis and letter.lower() in rest and bool(errors.of(name)) <= bool(errors.of(axis)):
            # In "x y g r i z" the y is a pixel and the z a band; in "g r i z y x", both are bands.
            bluer = beside({"y": "z", "z": "i", "b": "v", "v": "b", "u": "g"}[letter.lower()])
            # In "l b v" the b is a latitude, and the v a velocity.
            is_latitude = letter.lower() == "b" and names.index(name) == names.index(axis) + 1
            if bluer is None or is_latitude or (letter.lower() == "y" and not _follows(names, name, bluer, axis)):
                return True
    return False


def _follows(names: list[str], name: str, band: str, axis: str) -> bool:
    place = names.index
    return place(band) < place(name) and not place(band) < place(axis) < place(name)


def mark_doubtful(table: Table, found: list[Candidate]) -> None:
    """Give a reason to the columns that are named like a band, in a table that shows them to be something else."""
    words = {simple(name) for name in table.colnames}
    has_case = case_counts(table.colnames)
    named = {c.spelling.band.filter.lower() for c in found if c.spelling.style != DESCRIBED and not c.reason}
    for candidate in found:
        column, spelling = table[candidate.column], candidate.spelling
        surveys = metadata.mentioned_surveys(description_of(column))
        if (
            candidate.given
            or candidate.reason
            or spelling.certainty == Certainty.NAMED
            or spelling.band.survey in surveys
        ):
            continue
        is_capital_m = has_case and candidate.column[0] == "M" and re.match(r"m_?@", spelling.style)
        # IPHAS's i2 stands beside r2, and USNO's I1mag beside B1mag.
        epoch = re.fullmatch(r"i(\d)", candidate.letter)
        if spelling.style == DESCRIBED and spelling.band.filter.lower() in named:
            candidate.reason = "another measurement of a band that is read"
        elif is_capital_m and not ucd_of(column):
            candidate.reason = "may be an absolute magnitude: name it with --column"
        elif epoch and any(spelling.style.replace("@", letter + epoch[1]) in words for letter in "bvgr"):
            candidate.reason = "may be another epoch of i: name it with --column"
        elif (spelling.band.wavelength or 0) > _INFRARED and re.search(r"em\.(opt|uv|line)", ucd_of(column)):
            candidate.reason = "not infrared by its UCD: name it with --column"


def mark_weak(table: Table, found: list[Candidate], errors: ErrorNames) -> None:
    """Mark the bare letters that stand alone: a radius r, a velocity v or a redshift z looks the same."""
    lettered = [candidate for candidate in found if candidate.spelling.style == "m_@"]
    if [c.letter for c in lettered] == ["h"] and not lettered[0].given:
        if not metadata.says_photometry(table[lettered[0].column]):
            lettered[0].reason = "may be a metallicity: name it with --column"
    bare = [candidate for candidate in found if candidate.spelling.is_bare or candidate.letter in ("gbp", "grp")]
    has_named = sum(not c.spelling.is_bare and (c.spelling.band.wavelength or 0) < 1 for c in found) > 1
    in_colours = {part for name in table.colnames if "-" in name for part in colour_parts(name) or ()}
    for candidate in bare:
        token, band = candidate.spelling.token, candidate.spelling.band
        fellows = [c for c in bare if c is not candidate and c.spelling.style == candidate.spelling.style]
        # A redshift z or a pixel y vouches for no other letter.
        mates = [
            c for c in fellows if c.spelling.band.survey == band.survey and c.letter not in (candidate.letter, "z", "y")
        ]
        mates = [c for c in mates if c.is_capital == candidate.is_capital or not has_named]
        # Beside properly named photometry, b, v and r in lower case are a latitude, a velocity and a radius.
        in_set = bool(mates) and (not has_named or token[0] == band.filter[0] or len(mates) > 2)
        among_capitals = token in ("V", "G", "I") and any(c.spelling.token in _SAFE_ALONE for c in fellows)
        is_like_b = any(c.letter == "b" and errors.of(c.column) for c in fellows)
        has_error = errors.of(candidate.column) and candidate.letter != "z" and (candidate.letter != "v" or is_like_b)
        is_shown = (
            candidate.given or has_error or token in in_colours or metadata.says_photometry(table[candidate.column])
        )
        if not (in_set or among_capitals or is_shown or token in _SAFE_ALONE or not candidate.spelling.is_bare):
            candidate.is_weak = True
            if candidate.letter in _NEVER_ALONE:
                candidate.reason = "a lone letter"
