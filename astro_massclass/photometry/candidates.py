"""The columns that could be bands, and which survey's each one is."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from astropy.table import Column, Table

from ..errors import ColumnError, listed
from ..io.values import description_of, unit_of
from ..surveys.conventions import COORDINATES, GAIA, PLAIN_CATALOGUES, SLOAN
from ..surveys.registry import known_surveys
from . import letters, metadata
from .names import ErrorNames, Spelling, simple, speller
from .request import Given, Request

#: The style of the columns that only their description, or the user, shows to be bands.
DESCRIBED, GIVEN = "described", "given"
# Bare capitals that have no common meaning in a star catalogue but the band.
_SAFE_ALONE = ("J", "H", "K", "Ks", "BP", "RP")
# Bare letters that more often mean something else, so that they count only in a set.
_NEVER_ALONE = ("u", "b", "z", "y", "ga")


@dataclass
class Candidate:
    """A column, and the bands that it may be. `settle` leaves one, or none and a `reason`."""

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

    def narrow(self, surveys: list[str] | tuple[str, ...]) -> bool:
        """Keep the readings of the first of these surveys that has any, and say whether one has."""
        for survey in surveys:
            if kept := [spelling for spelling in self.spellings if spelling.band.survey == survey]:
                self.spellings = kept[:1]
                return True
        return False


def find_candidates(table: Table, request: Request, errors: ErrorNames) -> list[Candidate]:
    """Return every column that is named, described or given as a band, each with its survey or why it has none."""
    found = [_given(table, given, request) for given in request.bands if given.column]
    named = {name for given in request.bands for name in (given.column, given.error)} | set(request.others.values())
    for name in table.colnames:
        column = table[name]
        if column.ndim > 1:
            found += _vector(name, column)
        elif name not in named and not metadata.says_otherwise(column) and not hasattr(column, "frame"):
            spellings = list(speller().spellings(name)) or _described(column)
            if spellings and not (spellings[0].is_bare and _is_no_band(table, name, spellings[0], errors)):
                found.append(Candidate(name, spellings))
    _settle(table, found, request)
    _mark_weak(table, [candidate for candidate in found if not candidate.reason], errors)
    return found


def _given(table: Table, given: Given, request: Request) -> Candidate:
    name = str(given.column)
    if table[name].ndim > 1:
        for candidate in _vector(name, table[name], is_given=True):
            if candidate.spelling.band in given.bands:
                return replace(candidate, given=given)
        raise ColumnError(f"Column '{name}' has several values in each row; {given.key} needs one.", columns=[name])
    spellings = speller().spellings(name)
    if fitting := [spelling for spelling in spellings if spelling.band in given.bands]:
        return Candidate(name, fitting, given)
    is_own = given.bands[0].wavelength is None or name in (band.column for band in request.model_bands)
    if spellings and not is_own and _names_a_filter(spellings[0]):
        right = spellings[0].band.name
        raise ColumnError(
            f"Column '{name}' is the filter {right}, not {given.key}.",
            f"Give it as columns={{'{right}': '{name}'}} or --column {right}={name}, or leave it to be found.",
            "columns",
            [name],
        )
    token = given.bands[0].filter
    return Candidate(name, [Spelling(band, PLAIN_CATALOGUES[0], token, GIVEN) for band in given.bands], given)


def _names_a_filter(spelling: Spelling) -> bool:
    """Say whether a name can only be a filter's: F475W, W1mag, Vmag or sdss_g; not b, nor a plain rmag."""
    is_plain_sloan = spelling.band.survey in SLOAN and spelling.certainty < 3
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
        is_marked = re.fullmatch(r"(?i)band|filter|mag(nitude)?|psf|um|microns?", after) or metadata.mentioned_surveys(
            before
        )
        if simple(word) in tokens and (is_marked or (len(word) > 2 and not word.isalpha())):
            named.add(word)
    if len(named) != 1:
        return []
    (word,) = named
    bands = [band for survey, band in tokens[simple(word)] if not surveys or survey.name in surveys]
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
            if bluer is None or (letter.lower() == "y" and not _follows(names, name, bluer, axis)):
                return True
    return False


def _follows(names: list[str], name: str, band: str, axis: str) -> bool:
    place = names.index
    return place(band) < place(name) and not place(band) < place(axis) < place(name)


def _settle(table: Table, found: list[Candidate], request: Request) -> None:
    """Leave each candidate one survey: by its description, its fellows, the user's word, the table's, or convention."""
    styles: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in found:
        _by_description(table[candidate.column], candidate)
        if not candidate.reason:
            styles[candidate.spelling.style].append(candidate)
    plain = []
    for fellows in styles.values():
        shown = [c for c in fellows if len(c.spellings) == 1]
        for candidate in fellows:
            if len(candidate.spellings) > 1:
                alike = {c.spelling.band.survey for c in shown if _is_same_set(table, c, candidate)}
                if len(alike) == 1 and candidate.narrow(list(alike)):
                    continue
                if not _by_survey(candidate, fellows, (*request.surveys, *metadata.surveys_of_table(table))):
                    plain.append(candidate)
    _by_convention(table, plain, styles, request)


def _by_description(column: Column, candidate: Candidate) -> None:
    if len(candidate.spellings) == 1 and (candidate.given or candidate.spelling.certainty == 3):
        return
    surveys = metadata.mentioned_surveys(description_of(column))
    if not candidate.narrow(surveys) and not candidate.given and (other := metadata.unrecorded_survey(column)):
        candidate.reason = f"described as {other}, which has no record"


def _is_same_set(table: Table, shown: Candidate, other: Candidate) -> bool:
    """Say whether a column whose survey is known speaks for another of its style that has no description."""
    # ksAperMag3 shows jAperMag3 to be VISTA's. F160W_VEGA says nothing of F814W_VEGA: HST's cameras are used together.
    is_own_letter = shown.spelling.certainty and shown.letter.isalpha()
    is_evidence = (
        is_own_letter
        or shown.spelling.certainty == 3
        or metadata.mentioned_surveys(description_of(table[shown.column]))
    )
    has_same_case = shown.spelling.token[0].isupper() == other.spelling.token[0].isupper()
    is_possible = shown.spelling.band.survey in (spelling.band.survey for spelling in other.spellings)
    is_alike = has_same_case and is_possible and shown.spelling.join == other.spelling.join
    return bool(is_evidence) and is_alike and shown.spelling.band.survey != GAIA


def _by_survey(candidate: Candidate, fellows: list[Candidate], surveys: tuple[str, ...]) -> bool:
    """Give a plain name to a survey that was named, unless that survey's band is spelt so by another column."""
    for spelling in sorted(candidate.spellings, key=lambda s: (*surveys, s.band.survey).index(s.band.survey)):
        if spelling.band.survey in surveys:
            twins = [
                c for c in fellows if c.letter == candidate.letter and c.spelling.token != candidate.spelling.token
            ]
            cases = {c.spelling.token[0].isupper() for c in fellows if spelling.band.survey in _surveys(c)}
            has_own_case = spelling.band.filter[0] == candidate.spelling.token[0]
            if has_own_case or (not twins and (len(cases) == 1 or candidate.letter == "y")):
                return candidate.narrow([spelling.band.survey])
    return False


def _surveys(candidate: Candidate) -> list[str]:
    return [spelling.band.survey for spelling in candidate.spellings]


def _by_convention(table: Table, plain: list[Candidate], styles: dict[str, list[Candidate]], request: Request) -> None:
    everyone = [candidate for fellows in styles.values() for candidate in fellows]
    gaia = {c.spelling.band.filter for c in everyone if _surveys(c) == [GAIA]}
    case_counts = any(name != name.upper() for name in table.colnames)
    sloan_like: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in plain:
        candidate.assumed = True
        if candidate.spelling.certainty or not re.fullmatch(r"[a-z]|k_?s", candidate.letter):
            continue  # the records are in order of preference
        is_capital, style = candidate.spelling.token[0].isupper(), candidate.spelling.style
        cases = [(c.letter, c.spelling.token[0].isupper() == is_capital) for c in styles[style]]
        company = letters.Company(
            frozenset(letter for letter, same in cases if same),
            frozenset(letter for letter, same in cases if not same),
            is_capital,
            case_counts,
            with_gaia=bool(gaia) and "G" not in gaia,
        )
        family = letters.family(candidate.letter, company)
        if candidate.given and family not in _surveys(candidate) and SLOAN[0] in (*_surveys(candidate), family):
            family = letters.SLOAN_LIKE
        if family == letters.SLOAN_LIKE or (
            candidate.given and candidate.letter == "u" and len(_surveys(candidate)) > 1
        ):
            sloan_like[style].append(candidate)
        elif family is None:
            candidate.reason = "an infrared band of an unknown survey: name it with --survey"
        elif family != letters.UNSETTLED:
            candidate.narrow([family])
        elif not candidate.narrow([band.survey for band in request.model_bands]) and not candidate.spelling.is_bare:
            raise _unsettled(
                [c for c in styles[style] if c.letter in "uri"], "Cousins's or a Sloan-like survey's", "johnson"
            )
        elif len(candidate.spellings) > 1:
            candidate.reason = "could be Cousins's or a Sloan-like survey's: name it with --survey"
    _by_letters(list(sloan_like.values()), request)


def _by_letters(sets: list[list[Candidate]], request: Request) -> None:
    """Settle each set of Sloan-like letters. The user's few named columns go with the largest set."""
    model_letters: dict[str, set[str]] = defaultdict(set)
    for band in request.model_bands:
        if band.survey in known_surveys() and band.filter.lower() in set("ugrizy") and band.system == "ab":
            model_letters[band.survey].add(band.filter.lower())
    largest = max(sets, key=len, default=[])
    given = [candidate for fellows in sets for candidate in fellows if candidate.given]
    for fellows in sets:
        company = [*largest, *given] if fellows is largest or all(c.given for c in fellows) else fellows
        survey = letters.sloan_like_survey({candidate.letter for candidate in company}, model_letters)
        if survey is None:
            raise _unsettled(company, "Rubin's, DECam's, or SDSS's joined to Pan-STARRS's", "rubin")
        is_stray_y = [c.letter for c in fellows] == ["y"] and "u" in (c.letter for c in largest) and not model_letters
        for candidate in fellows:
            candidate.narrow([survey, *SLOAN])
            if is_stray_y and not candidate.given:
                candidate.reason = "a y of an unknown survey: name it with --column"


def _unsettled(candidates: list[Candidate], whose: str, example: str) -> ColumnError:
    names = list(dict.fromkeys(candidate.column for candidate in candidates))
    return ColumnError(
        f"{listed(names)} could be {whose}, and the table doesn't say.",
        f"Name the survey with --survey {example} (survey='{example}'), or each band, as in --column sdss.r=COL.",
        "survey",
        names,
    )


def _mark_weak(table: Table, found: list[Candidate], errors: ErrorNames) -> None:
    """Mark the bare letters that stand alone: a radius r, a velocity v or a redshift z looks the same."""
    bare = [candidate for candidate in found if candidate.spelling.is_bare or candidate.letter in ("gbp", "grp")]
    has_named = sum(not c.spelling.is_bare and (c.spelling.band.wavelength or 0) < 1 for c in found) > 1
    for candidate in bare:
        token, band = candidate.spelling.token, candidate.spelling.band
        fellows = [c for c in bare if c is not candidate and c.spelling.style == candidate.spelling.style]
        # A redshift z or a pixel y vouches for no other letter.
        mates = [
            c for c in fellows if c.spelling.band.survey == band.survey and c.letter not in (candidate.letter, "z", "y")
        ]
        # Beside properly named photometry, b, v and r in lower case are a latitude, a velocity and a radius.
        in_set = bool(mates) and (not has_named or token[0] == band.filter[0] or len(mates) > 2)
        among_capitals = token in ("V", "I") and any(c.spelling.token in _SAFE_ALONE for c in fellows)
        has_error = errors.of(candidate.column) and candidate.letter not in ("z", "v")
        is_shown = candidate.given or has_error or metadata.says_photometry(table[candidate.column])
        if not (in_set or among_capitals or is_shown or token in _SAFE_ALONE or not candidate.spelling.is_bare):
            candidate.is_weak = True
            if candidate.letter in _NEVER_ALONE:
                candidate.reason = "a lone letter"
