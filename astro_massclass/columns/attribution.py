"""Which survey's band each candidate column is."""

from __future__ import annotations

import re
from collections import defaultdict

from astropy.table import Column, Table

from ..errors import ColumnError, listed
from ..surveys.conventions import GAIA, OLD_CAMERA, SLOAN
from ..surveys.registry import known_surveys
from ..values import description_of
from . import letters, metadata
from .candidates import Candidate, named_surveys
from .names import Certainty, case_counts
from .request import Request


def settle_surveys(table: Table, found: list[Candidate], request: Request) -> None:
    """Leave each candidate one survey: by its description, its fellows, the user's word, the table's, or convention."""
    styles: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in found:
        _by_description(table[candidate.column], candidate)
        if not candidate.reason:
            styles[candidate.spelling.style].append(candidate)
    gaia = {c.spelling.band.filter for fellows in styles.values() for c in fellows if _surveys(c) == [GAIA]}
    has_case = case_counts(table.colnames)
    named = named_surveys(table, request)
    plain = []
    for fellows in styles.values():
        capitals = frozenset(c.letter for c in fellows if c.is_capital)
        small = frozenset(c.letter for c in fellows if not c.is_capital)
        witnesses = list({_kind(c): c for c in fellows if _is_witness(table, c)}.values())
        kinds = list({_kind(c): c for c in fellows}.values())
        for candidate in fellows:
            same, other = (capitals, small) if candidate.is_capital else (small, capitals)
            letter_set = letters.LetterSet(same, other, candidate.is_capital, has_case, bool(gaia) and "G" not in gaia)
            is_settled = candidate.given or set(named) & set(_surveys(candidate))
            if candidate.letter == "v" and letter_set.v_is_violet and not (is_settled or _is_witness(table, candidate)):
                candidate.reason = "needs --survey skymapper or --survey johnson"
            if len(candidate.spellings) == 1:
                continue
            if (
                not candidate.given
                and not candidate.spelling.certainty
                and letter_set.ends_optical_set(candidate.letter)
            ):
                candidate.spellings = [s for s in candidate.spellings if s.band.system == "ab"] or candidate.spellings
            if not set(named) & set(_surveys(candidate)) and _by_camera(candidate, kinds):
                continue
            alike = {c.spelling.band.survey for c in witnesses if _is_same_set(c, candidate)}
            if not (len(alike) == 1 and candidate.narrow(list(alike))) and not _by_survey(candidate, kinds, named):
                plain.append((candidate, letter_set))
    _by_convention(plain, styles, request)


def _kind(candidate: Candidate) -> tuple[object, ...]:
    """Return all that matters of a column to its fellows, so that thousands of the same kind are compared once."""
    return candidate.spelling.token, candidate.spelling.join, bool(candidate.given), *_surveys(candidate)


def _by_description(column: Column, candidate: Candidate) -> None:
    if len(candidate.spellings) == 1 and (candidate.given or candidate.spelling.certainty == Certainty.NAMED):
        return
    surveys = metadata.mentioned_surveys(description_of(column))
    if not candidate.narrow(surveys) and not candidate.given and (other := metadata.unrecorded_survey(column)):
        candidate.reason = f"described as {other}, which has no record"


def _is_witness(table: Table, candidate: Candidate) -> bool:
    """Say whether a column's survey is known, and speaks for the others of its style."""
    spelling = candidate.spelling
    if len(candidate.spellings) > 1 or spelling.band.survey == GAIA:
        return False
    # ksAperMag3 shows jAperMag3 to be VISTA's. F160W_VEGA says nothing of F814W_VEGA: HST's cameras are used together.
    if spelling.certainty == Certainty.NAMED or (
        candidate.letter.isalpha() and (spelling.certainty or _names_a_join(candidate))
    ):
        return True
    return bool(metadata.mentioned_surveys(description_of(table[candidate.column])))


def _names_a_join(candidate: Candidate) -> bool:
    return bool(candidate.given and candidate.spelling.join)


def _is_same_set(witness: Candidate, other: Candidate) -> bool:
    # A join leaves the names that only one of its tables has, such as umag, without a suffix.
    is_same_table = witness.spelling.join == other.spelling.join or (_names_a_join(witness) and not other.spelling.join)
    return is_same_table and witness.is_capital == other.is_capital and witness.spelling.band.survey in _surveys(other)


def _by_survey(candidate: Candidate, fellows: list[Candidate], surveys: tuple[str, ...]) -> bool:
    """Give a plain name to a survey that was named, unless that survey's band is spelt so by another column."""
    for spelling in sorted(candidate.spellings, key=lambda s: (*surveys, s.band.survey).index(s.band.survey)):
        if spelling.band.survey in surveys:
            twins = [
                c for c in fellows if c.letter == candidate.letter and c.spelling.token != candidate.spelling.token
            ]
            cases = {c.is_capital for c in fellows if spelling.band.survey in _surveys(c)}
            has_own_case = spelling.band.filter[0] == candidate.spelling.token[0]
            if has_own_case or (not twins and (len(cases) == 1 or candidate.letter == "y")):
                return candidate.narrow([spelling.band.survey])
    return False


def _by_camera(candidate: Candidate, fellows: list[Candidate]) -> bool:
    """Give a space filter's name to the one camera that has all its fellows, where the usual reading is far off.

    F410M is violet in WFC3 and infrared in NIRCam. WFPC2 was seldom used with the later cameras, which are often used
    together and have much the same filters.
    """
    filters = [c for c in fellows if re.fullmatch(r"f\d{3}[a-z]+", c.letter)]
    if not re.fullmatch(r"f\d{3}[a-z]+", candidate.letter) or len(filters) < 2:
        return False
    others = [set(_surveys(c)) for c in filters if c.letter != candidate.letter]
    usual = candidate.spelling.band
    for band in (spelling.band for spelling in candidate.spellings[1:]):
        has_all = all(band.survey in its for its in others)
        is_far = (band.wavelength or 0) < (usual.wavelength or 0) / 2
        is_alone = band.survey == OLD_CAMERA and {band.survey} in others
        if (has_all and is_alone) or (is_far and not any(usual.survey in its for its in others)):
            candidate.assumed = True
            return candidate.narrow([band.survey])
    return False


def _surveys(candidate: Candidate) -> list[str]:
    return [spelling.band.survey for spelling in candidate.spellings]


def _by_convention(
    plain: list[tuple[Candidate, letters.LetterSet]], styles: dict[str, list[Candidate]], request: Request
) -> None:
    sloan_like: dict[str, list[Candidate]] = defaultdict(list)
    for candidate, letter_set in plain:
        if candidate.spelling.band.system == "vega" and _by_model(candidate, request):
            continue
        candidate.assumed = True
        if candidate.spelling.certainty or not re.fullmatch(r"[a-z]|k_?s", candidate.letter):
            continue  # the records are in order of preference
        style = candidate.spelling.style
        family = letters.family(candidate.letter, letter_set)
        if family is None and _by_model(candidate, request):
            candidate.assumed = False
            continue
        if family is None and candidate.given and candidate.given.key.isupper():
            raise _unsettled([candidate], "an infrared survey's or a Sloan-like one's", "vista")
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


def _by_model(candidate: Candidate, request: Request) -> bool:
    """Give a plain J or F814W to the survey that a model was trained on, if that is not the usual one."""
    wanted = {band.name for band in request.model_bands}
    bands = [spelling.band for spelling in candidate.spellings if spelling.band.system == "vega"]
    return candidate.spelling.band.name not in wanted and candidate.narrow(
        [b.survey for b in bands if b.name in wanted]
    )


def _by_letters(sets: list[list[Candidate]], request: Request) -> None:
    """Settle each set of Sloan-like letters. The user's few named columns go with the largest set."""
    model_letters: dict[str, set[str]] = defaultdict(set)
    for band in request.model_bands:
        if band.survey in known_surveys() and band.filter.lower() in set("ugrizy") and band.system == "ab":
            model_letters[band.survey].add(band.filter.lower())
    largest = max(sets, key=len, default=[])
    given = [candidate for fellows in sets for candidate in fellows if candidate.given]
    for fellows in sets:
        together = [*largest, *given] if fellows is largest or all(c.given for c in fellows) else fellows
        survey = letters.sloan_like_survey({candidate.letter for candidate in together}, model_letters)
        if survey is None:
            raise _unsettled(together, "Rubin's, DECam's, or SDSS's joined to Pan-STARRS's", "rubin")
        is_stray_y = [c.letter for c in fellows] == ["y"] and "u" in (c.letter for c in largest) and not model_letters
        for candidate in fellows:
            candidate.narrow([survey, *SLOAN])
            candidate.assumed = candidate.spelling.band.survey in SLOAN  # else the model's training settled it
            if is_stray_y and not candidate.given:
                candidate.reason = "a y of an unknown survey: name it with --column"


def _unsettled(candidates: list[Candidate], whose: str, example: str) -> ColumnError:
    names = list(dict.fromkeys(candidate.column for candidate in candidates))
    return ColumnError(
        f"{listed(names)} could be {whose}, and the table doesn't say.",
        f"Name the survey, as in --survey {example} (survey=).",
        "survey",
        names,
    )
