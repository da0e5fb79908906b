"""Whose a plain letter is, going by the other columns that are named in the same style.

``r`` may be Pan-STARRS's, SDSS's or Cousins's, and ``G`` Gaia's. Programs change letter case, so the set of letters
decides first, and their case only where the set leaves it open.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..surveys.conventions import GAIA, JOHNSON, NEAR_INFRARED, SLOAN

#: In place of a survey's name: one of the surveys with Sloan-like filters.
SLOAN_LIKE = "sloan-like"
#: In place of a survey's name: there is no way to tell.
UNSETTLED = "unsettled"


@dataclass(frozen=True)
class LetterSet:
    """The letters of one style's columns.

    Attributes
    ----------
    same, other
        The letters, in lower case, that are written in the same case as the one in question, and in the other.
    case_counts
        The table's names are not all in capitals.
    with_gaia
        The table has Gaia's BP or RP, and no column that is plainly Gaia's G.
    """

    same: frozenset[str]
    other: frozenset[str]
    is_capital: bool
    case_counts: bool
    with_gaia: bool

    def has(self, letters: str) -> bool:
        """Say whether any of these letters is written in the same case."""
        return bool(self.same & set(letters.split()))

    @property
    def v_is_violet(self) -> bool:
        """Whether v stands with u and g and without b, as SkyMapper's does."""
        return self.same >= {"u", "g"} and not self.has("b") and not self.is_capital

    def ends_optical_set(self, letter: str) -> bool:
        """Say whether a z or y continues a Sloan-like r and i, whichever infrared survey the table has too."""
        is_last = letter == "z" or (letter == "y" and self.has("z") and not self.has("j h k ks"))
        return is_last and self.same >= {"r", "i"} and not self.has("b v")

    @property
    def z_and_y_are_infrared(self) -> bool:
        """Whether Z and Y stand with J, H or K, and with no Sloan-like set that they could belong to."""
        return self.has("j h k ks") and not self.has("g") and (self.has("b v") or not self.same >= {"r", "i"})


def family(letter: str, letter_set: LetterSet) -> str | None:
    """Return whose a letter is, or None for the Z and Y of an unknown infrared survey."""
    if letter in ("j", "h", "k", "ks", "k_s"):
        return NEAR_INFRARED
    if letter in ("b", "v"):
        return JOHNSON
    if letter in ("z", "y"):
        return _z_or_y(letter, letter_set)
    is_sloan = letter_set.has("z y") and not letter_set.z_and_y_are_infrared
    if letter == "g":
        return GAIA if not is_sloan and _is_gaia(letter_set) else SLOAN_LIKE
    if is_sloan or (letter_set.has("g") and not _is_gaia(letter_set) and not letter_set.has("b v")):
        return SLOAN_LIKE
    if letter_set.has("b v") and (not letter_set.has("g") or _is_gaia(letter_set)):
        return JOHNSON
    if not letter_set.is_capital:
        return SLOAN_LIKE
    return JOHNSON if letter_set.case_counts else UNSETTLED


def _is_gaia(letter_set: LetterSet) -> bool:
    has_sloan = letter_set.has("u r i") and not letter_set.has("b v")
    return not has_sloan and (letter_set.with_gaia or (letter_set.is_capital and letter_set.case_counts))


def _z_or_y(letter: str, letter_set: LetterSet) -> str | None:
    if letter_set.z_and_y_are_infrared:
        return None
    letters = letter_set.same | letter_set.other
    # SDSS joined to UKIDSS or VISTA: its u, and their Y beside J or in the other case.
    is_joined = {"u", "g"} <= letters and "v" not in letters and ("j" in letters or "g" not in letter_set.same)
    return None if letter == "y" and is_joined else SLOAN_LIKE


def sloan_like_survey(letters: set[str], model_letters: dict[str, set[str]]) -> str | None:
    """Return whose plain Sloan-like letters are, or None if they have both u and y.

    `model_letters` holds the letters of each survey that the model reads, if it reads no others. Those settle it,
    unless the table lacks one of them and has one that points to the other survey.
    """
    with_y, with_u = SLOAN
    usual = None if {"u", "y"} <= letters else with_u if "u" in letters else with_y
    for survey, wanted in model_letters.items():
        if usual is None or wanted <= letters or not letters & {"u", "y"}:
            return survey
    return usual
