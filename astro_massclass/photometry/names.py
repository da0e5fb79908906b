"""How catalogues spell the names of bands and of their errors."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from astropy import units as u

from ..io.values import NANOMAGGY
from ..surveys.records import Band

# Patterns are matched against `simple(name)`, with "@" in place of the band.
# Each comes with what the column holds when it has no unit; None is a flux in who knows what.
_ANY_SURVEY = {r"@|@_?mag|mag_?@|m_@|@_band(_mag)?": u.mag, r"@_?flux|flux_?@": None}
_FORMS: dict[str, dict[str, Any]] = {
    "ps1": {r"@_?(mean_?|f)?psf(_?mag)?": u.mag, r"@_?(mean_?|f)?psf_?flux": u.Jy, **_ANY_SURVEY},
    "sdss": {
        r"(psf|c?model)_?mag_?@|dered_@|@_?(psf|p|model)_?mag|(psf|c?model)_?mag": u.mag,
        r"(spectro|psf|c?model)_?flux(_?@)?": u.Unit(NANOMAGGY),
        **_ANY_SURVEY,
    },
    "irac": {r"@_f_ap1": u.uJy, r"[fs]_?@": None, r"m@": u.mag, **_ANY_SURVEY},
    "own": _ANY_SURVEY,
}
_SURVEY_TAGS = {"ps1": r"ps1?(_?dr[12])?|pan_?starrs1?", "sdss": r"sdss", "irac": r"spitzer|irac", "own": r"own"}
_IRAC = {
    "irac1": r"3[_p]6(_?(um|mu|micron))?|irac_?(ch)?1|irac_?36|ch1|i1|(?<=mag)_?36",
    "irac2": r"4[_p]5(_?(um|mu|micron))?|irac_?(ch)?2|irac_?45|ch2|i2|(?<=mag)_?45",
}
_ERROR_WORD = r"(e|err|error|errs|sig|sigma|unc|uncertainty|ivar)"
_JOIN_SUFFIX = r"(?P<join>_\d|_[xy](?<=mag_[xy]))?"

#: Names and descriptions of other filters and other kinds of photometry.
FOREIGN = re.compile(
    r"johnson|cousins|bessell|gaia|vista|vhs|ukidss|ukirt|2mass|wise|kron|petro|fiber|hst|ogle|absolute"
    r"|(?<![a-z])(w[1-4]|[br]p|f\d{3}[wmn]|[grizy]?(mean)?(ap|k)mag|[ubvri]c?mag)|5[._]8|8[._]0|irac_?[34]|(?<![a-z])i[34]"
)


def simple(name: str) -> str:
    """Return a name in lower case, with each run of punctuation as one underscore."""
    return re.sub(r"[^a-z0-9]+", "_", re.sub("[µμ]", "u", name.lower())).strip("_")


@dataclass(frozen=True)
class Spelling:
    """A column name that fits a band.

    Attributes
    ----------
    style
        The name without the band: columns of one catalogue share it.
    default_unit
        What the column holds if it has no unit.
    bare
        The name is the letter alone, which has many other meanings.
    """

    style: str
    default_unit: Any
    bare: bool


@cache
def _patterns(band: Band) -> list[tuple[re.Pattern[str], Any]]:
    survey = band.survey.removesuffix("-ab")
    token = _IRAC[band.name] if survey == "irac" else re.escape(simple(band.name))
    tag = _SURVEY_TAGS[survey]
    return [
        (re.compile(rf"(({tag})_?)?({form.replace('@', f'(?P<band>{token})')})(_mag)?(_?({tag}))?{_JOIN_SUFFIX}"), unit)
        for forms, unit in _FORMS[survey].items()
        for form in re.findall(r"(?:[^|(]|\((?:[^()]|\([^()]*\))*\))+", forms)
    ]


def spelling(name: str, band: Band) -> Spelling | None:
    """Say how `name` spells `band`, or return None if it doesn't."""
    if re.fullmatch(r"_[a-zA-Z](_\d)?", name) or (band.survey != "irac" and re.match(r"M_|[fln]_", name)):
        return None  # VizieR's offsets (_r, _y) and notes (l_rmag); absolute magnitudes
    word = simple(name)
    for pattern, unit in _patterns(band):
        if found := pattern.fullmatch(word):
            start, end = found.span("band") if "band" in pattern.groupindex else (-1, -1)
            style = word if start < 0 else f"{word[:start]}@{word[end:]}"
            return Spelling(style, unit, bare=len(band.name) == 1 and bool(re.fullmatch(r"@(_\d)?", style)))
    return None


def is_error_of(name: str, value: str) -> bool:
    """Say whether column `name` is, by its name, the error of column `value`."""
    word, base = simple(name), simple(value)
    if word == base.replace("_f_ap", "_df_ap") != base:
        return True
    if re.fullmatch(r"[a-z]", base) and word in (f"{base}_mag_err", f"{base}magerr"):
        return True
    if re.fullmatch(r"dered_[ugriz]", base) and word in (f"err_{base[-1]}", f"modelmagerr_{base[-1]}"):
        return True
    if word == re.sub(r"^mag(\d_\d)$", r"d\1m", base) != base:
        return True
    letters, wanted = word.replace("_", ""), base.replace("_", "")
    if letters in (f"d{wanted}", f"{wanted}e") or word == re.sub(r"^[a-z]+_(?=\d)", r"d\g<0>", base) != base:
        return "_" in word or letters.startswith("d")
    for start in range(len(letters)):
        for end in range(start + 1, min(len(letters), start + 11) + 1):
            marker = letters[start:end]
            if (start == 0 or marker != "e") and re.fullmatch(_ERROR_WORD, marker):
                if letters[:start] + letters[end:] in (
                    wanted,
                    wanted.replace("mag", "") if marker != "e" or "_" in word else wanted,
                ):
                    return True
    return False
