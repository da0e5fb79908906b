"""What a column's name alone says: which band, or which colour, it could be."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from ..surveys.conventions import PLAIN_CATALOGUES
from ..surveys.records import Band, Catalogue, Survey
from ..surveys.registry import known_surveys

# Words that may be added to any catalogue's names. A join adds _1 and _2 in TOPCAT and astropy, _x and _y in pandas.
JOIN = re.compile(r"_[1-9xy]$")
_FLUX_UNIT = re.compile(r"(?<![a-z])([mun]?)jy$")
_MICRON = re.compile(r"(?<=@)_?(um|mu|microns?)")
_SYSTEM = re.compile(r"vega|(?<![a-z])(ab|st)(?![a-z])|(?<=@)(ab|st)$|(ab|(?<![a-z])st)(?=mag)|(?<=mag)ab")
#: DOLPHOT's older tables number their filters, and name them in the header: MAG1_ACS is FILTER1.
NUMBERED = re.compile(r"(?i)mag(?P<number>\d)_(?P<camera>acs|wfc3|uvis|ir|wfpc2)")
_DEREDDENED = re.compile(r"dered(dened)?|(?<=@)_?0|(?<=mag)_?0$")
# The colours that are often written without a sign.
_RUN_TOGETHER = ("UB", "BV", "VI")
# Longer names are no bands, and would take long to try.
_LONGEST = 60


@lru_cache(20_000)  # each band looks through all the names again
def simple(name: str) -> str:
    """Return a name in lower case, with each run of punctuation as one underscore."""
    return re.sub(r"[^a-z0-9]+", "_", re.sub("[µμ]", "u", name.lower())).strip("_")


def case_counts(names: Iterable[str]) -> bool:
    """Say whether the letter case of a table's names means anything: not if they are all in capitals."""
    return any(name != name.upper() for name in names)


def is_inverse_variance(name: str) -> bool:
    """Say whether an error column holds 1 / sigma squared, as those of SDSS and the Legacy Surveys do."""
    return "ivar" in name.lower()


def _squeezed(style: str) -> str:
    """Drop the underscores, but for those that set off a single letter: ``m_r`` is a magnitude and ``mr`` is not."""
    words = [word for word in style.split("_") if word]
    return "".join(f"_{word}_" if re.fullmatch(r"[a-z]", word) else word for word in words).strip("_")


def _style_of(template: str) -> str:
    return template.lower().replace("{}", "@")


class Certainty(IntEnum):
    """How surely a column's name shows the survey."""

    #: It is a name that any survey may use, such as ``gmag``.
    PLAIN = 0
    #: It follows a pattern of the survey's catalogues.
    PATTERN = 1
    #: It follows that pattern to the letter.
    EXACT = 2
    #: It holds the survey's own name.
    NAMED = 3


class _Pattern(NamedTuple):
    """The catalogue that a style of names fits, and what the added words say."""

    catalogue: Catalogue
    certainty: Certainty
    system: str | None
    dereddened: bool


@dataclass(frozen=True)
class Spelling:
    """One way to read a column's name as a band.

    Attributes
    ----------
    token
        The part of the name that spells the band, in the name's own letter case.
    style
        The name with ``@`` for the band. The columns of one catalogue share it.
    join
        The suffix that a join of two tables added.
    """

    band: Band
    catalogue: Catalogue
    token: str
    style: str
    join: str = ""
    certainty: Certainty = Certainty.PLAIN
    system: str | None = None
    dereddened: bool = False

    @property
    def is_bare(self) -> bool:
        """Whether the name is a letter or two and no more, which has many other meanings."""
        return self.style.strip("0_") == "@" and len(self.token) <= 2 and self.token.isalpha()


def shares_name(band: Band) -> bool:
    """Say whether a band's plain name usually means something else."""
    return band.filter in known_surveys()[band.survey].shares_names


class Speller:
    """Reads column names as the bands of some surveys."""

    def __init__(self, surveys: Iterable[Survey]) -> None:
        self.tokens: dict[str, list[tuple[Survey, Band]]] = defaultdict(list)
        self._forms: dict[str, dict[str, Catalogue]] = {}
        self._tags: dict[str, list[str]] = {}
        for survey in surveys:
            for band in survey.bands:
                # A bare digit, as in irac.1, is no spelling.
                own = [] if re.fullmatch(r"\d", band.filter) else [simple(band.filter)]
                for token in (*own, *band.spellings):
                    self.tokens[token].append((survey, band))
            catalogues = (*PLAIN_CATALOGUES, *(one for one in survey.catalogues if not one.beside))
            self._forms[survey.name] = {_squeezed(_style_of(catalogue.value)): catalogue for catalogue in catalogues}
            self._tags[survey.name] = sorted((survey.name, *survey.tags), key=len, reverse=True)
        self.spellings = lru_cache(20_000)(self._spellings)
        self._patterns = lru_cache(20_000)(self._pattern)

    def _spellings(self, name: str, said: frozenset[str] = frozenset()) -> tuple[Spelling, ...]:
        """Return every band that a name could be; only those of one survey, if the name shows it.

        `said` are the surveys that are named for the column, whose shared names count too.
        """
        # VizieR's offsets from the centre (_r, _y), absolute magnitudes (M_V), [M/H], and numbered columns (36).
        if len(name) > _LONGEST or re.fullmatch(r"_[a-zA-Z](_\d)?|M_[a-zA-Z]s?|.*[mM]/[hH].*|\d+", name):
            return ()
        word = simple(name)
        found = [
            spelling
            for token in self.tokens
            if token in word
            for start in range(len(word))
            if word.startswith(token, start)
            for spelling in self._readings(name, word, token, start)
            if spelling.certainty or spelling.band.survey in said or not shares_name(spelling.band)
        ]
        best = max(((len(spelling.token), spelling.certainty) for spelling in found), default=None)
        return tuple(spelling for spelling in found if (len(spelling.token), spelling.certainty) == best)

    def _readings(self, name: str, word: str, token: str, start: int) -> Iterator[Spelling]:
        joined = f"{word[:start]}@{word[start + len(token) :]}"
        # W3.4 and IRAC_3_6 end in a wavelength, and not in the number of a joined table.
        is_wavelength = re.search(r"\d_\d$", word) and word[-3:] in self.tokens
        # z_y is a colour, and v_x a velocity.
        style = joined if is_wavelength or re.fullmatch(r"[a-z]_[xy]", word) else JOIN.sub("", joined)
        typed = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[start : start + len(token)]
        for survey, band in self.tokens[token]:
            found = self._patterns(style, survey.name)
            if found and band.filter in (found.catalogue.filters or [band.filter]):
                yield Spelling(
                    band,
                    found.catalogue,
                    token=typed if typed.lower() == token else token,
                    style=style,
                    join=joined[len(style) :],
                    certainty=found.certainty,
                    system=found.system or found.catalogue.system,
                    dereddened=found.dereddened or found.catalogue.dereddened,
                )

    def _pattern(self, style: str, survey: str) -> _Pattern | None:
        """Match a style with a survey's catalogues: as it is, or less the survey's name and the added words."""
        forms, untagged = self._forms[survey], [style]
        for tag in self._tags[survey]:  # each step is tried, since a short tag may be part of the pattern: ps of psf
            if tag in untagged[-1].replace("_", ""):
                untagged.append(re.sub("_?".join(tag), "_", untagged[-1], count=1))
        for rest in untagged:
            system, dereddened = _SYSTEM.search(rest), _DEREDDENED.search(rest)
            core = _DEREDDENED.sub("_", _SYSTEM.sub("_", _MICRON.sub("", _FLUX_UNIT.sub("", rest))))
            for form in (rest, core, re.sub(r"(?<=mag)(.*)_mag$", r"\1", core)):
                if catalogue := forms.get(_squeezed(form)):
                    certainty = Certainty.NAMED if rest != style else _certainty(catalogue, style)
                    if unit := _FLUX_UNIT.search(rest):
                        catalogue = replace(catalogue, unit=f"{unit[1]}Jy")
                    return _Pattern(catalogue, certainty, system[0] if system else None, bool(dereddened))
        return None


def _certainty(catalogue: Catalogue, style: str) -> Certainty:
    if catalogue in PLAIN_CATALOGUES:
        return Certainty.PLAIN
    return Certainty.EXACT if style == _style_of(catalogue.value) else Certainty.PATTERN


def speller() -> Speller:
    """Return the reader of all known surveys' names."""
    return _speller(tuple(known_surveys()))


@lru_cache(1)
def _speller(names: tuple[str, ...]) -> Speller:
    return Speller(known_surveys()[name] for name in names)


def marked_spellings(names: Sequence[str]) -> dict[str, Spelling]:
    """Return the columns that other columns show to be one catalogue's, as ``ls_id`` does ``mag_w1``."""
    return _marked_spellings(tuple(names), speller())


@lru_cache(16)  # a table's names are looked through several times
def _marked_spellings(names: tuple[str, ...], _: Speller) -> dict[str, Spelling]:
    words: dict[str, list[str]] = defaultdict(list)
    for name in names:
        words[simple(name)].append(name)
    found = {}
    for survey in known_surveys().values():
        for catalogue, band in product((one for one in survey.catalogues if one.beside), survey.bands):
            if band.filter not in (catalogue.filters or [band.filter]):
                continue
            is_beside, is_apart = (
                any(simple(form.format(band.filter)) in words for form in forms)
                for forms in (catalogue.beside, catalogue.apart)
            )
            for spelt in (band.filter, *map(str.upper, band.spellings)) if is_beside and not is_apart else ():
                start, twins = catalogue.value.find("{}"), words.get(simple(catalogue.value.format(spelt)), [])
                for name in twins:
                    token = name[start : start + len(spelt)] if start >= 0 else spelt
                    # Gmag is not SMASH's gmag, unless a program has changed the case of the whole name.
                    is_recased = len(twins) == 1 and name in (name.lower(), name.upper()) and name not in found
                    if token == spelt or is_recased:
                        style = _style_of(catalogue.value)
                        found[name] = Spelling(
                            band,
                            catalogue,
                            token,
                            style,
                            certainty=Certainty.EXACT,
                            system=catalogue.system,
                            dereddened=catalogue.dereddened,
                        )
    return found


def colour_parts(name: str) -> tuple[str, str] | None:
    """Return the two bands of a name such as ``B-V``, ``g_r``, ``[3.6]-[4.5]`` or ``(V-I)0``, in its letter case."""
    if len(name) > _LONGEST:
        return None
    parted = "_".join(name) if name in _RUN_TOGETHER else re.sub(r"(?i)_?minus_?", "_", name)
    typed = re.sub(r"[^A-Za-z0-9]+", "_", parted).strip("_")
    typed = re.sub(r"(?i)_?mag|_?colou?r_?|_[0o]$|(?<=[a-z])0$", "", typed).strip("_")
    tokens = speller().tokens
    for gap in re.finditer("_", typed):
        parts = typed[: gap.start()], typed[gap.end() :]
        if all(part.lower() in tokens for part in parts):
            blue, red = (tokens[part.lower()][0][1].wavelength or 0 for part in parts)
            # R_V and r_g are no colours. Gaia's G is redder than the g that it shares a letter with.
            is_bp_minus_g = parts[0].lower() == "bp" and parts[1].lower() == "g"
            return parts if blue < red or "-" in name or is_bp_minus_g else None
    return None
