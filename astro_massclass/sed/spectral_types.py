"""The temperature that a spectral type stands for."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

_LETTERS = "OBAFGKM"
# Temperatures in K by subtype, counted from O0, so that B0 is 10. Dwarfs are those of Pecaut & Mamajek 2013, and
# O3 to O9.5 giants and supergiants those of Martins et al. 2005 (A&A 436, 1049). The rest are round numbers.
_DWARFS = {
    2: 51_000, 3: 45_900, 4: 42_900, 5: 41_400, 6: 39_800, 7: 37_900, 8: 35_100, 9: 33_300, 10: 31_400, 11: 26_000,
    12: 20_600, 13: 17_000, 15: 15_700, 18: 12_300, 20: 9700, 25: 8100, 30: 7220, 35: 6550, 40: 5930, 45: 5660,
    50: 5290, 55: 4440, 60: 3850, 63: 3430, 66: 2810,
}  # fmt: skip
_GIANTS = {
    2: 50_000, 3: 42_942, 4: 41_486, 5: 39_507, 6: 36_673, 7: 34_638, 8: 32_573, 9: 30_737, 9.5: 30_231, 10: 29_000,
    11: 23_500, 12: 20_000, 15: 15_000, 20: 9900, 30: 7200, 40: 5700, 45: 5050, 50: 4750, 55: 4000, 60: 3850,
    65: 3400, 68: 2900,
}  # fmt: skip
_SUPERGIANTS = {
    2: 46_000, 3: 42_551, 4: 40_702, 5: 38_520, 6: 35_747, 7: 33_326, 8: 31_009, 9: 29_569, 9.5: 28_430, 10: 26_500,
    11: 22_000, 12: 18_500, 13: 15_800, 15: 13_600, 18: 11_800, 20: 9700, 25: 8300, 30: 7500, 40: 5600, 50: 4400,
    52: 4050, 55: 3850, 60: 3800, 62: 3650, 65: 3450, 68: 3100,
}  # fmt: skip
# The temperatures beneath the winds of WN stars, by subtype, and of all WC and WO stars: round numbers.
_WN = {2: 110_000, 3: 85_000, 4: 75_000, 5: 58_000, 6: 50_000, 8: 42_000, 9: 35_000, 11: 25_000}
_WC = {2: 120_000, 4: 90_000, 7: 65_000, 9: 45_000}
# Each luminosity class's place from supergiants (0) to dwarfs (2). A type without one is given `_UNKNOWN_CLASS`.
_LUMINOSITY_CLASSES = {"I": 0.0, "II": 0.5, "III": 1.0, "IV": 1.5, "V": 2.0}
_UNKNOWN_CLASS = 1.0
# The scatter of log Teff at one type: for hot stars, cool stars and Wolf-Rayet stars.
_HOT_SCATTER = 0.025
_COOL_SCATTER = 0.018
_WOLF_RAYET_SCATTER = 0.1
# With fewer metals to blanket it, an O star of one type is hotter. In dex for each dex: for supergiants and dwarfs.
_WITH_METALS = (-0.025, -0.03)
# The subtypes that "early", "mid" and "late" stand for, and a letter alone.
_VAGUE = {"early": (0, 3), "mid": (4, 6), "late": (7, 9), "": (0, 9)}

_SUBTYPE = r"\d+(?:\.\d+)?"
_TYPE = re.compile(
    rf"(?:sg)?(?:(?P<vague>(?i:early|mid|late))[- ]*)?(?P<letter>OB|W[NCO]|[{_LETTERS}])[CN]?\?? ?"
    rf"(?:(?P<first>{_SUBTYPE})(?:(?:[Iab+ ]*[-/] ?)(?P<next>[{_LETTERS}])?(?P<last>{_SUBTYPE}))?"
    r"|(?=$|[ :?(]|I|V|(?<!F)e\b))"
)
_NUMERAL = re.compile(r"(?<![A-Z])(III|II|IV|I|V)(?![A-Z]|ar)")


class Temperature(NamedTuple):
    """Log10 of a temperature in K at the Sun's metallicity; its error; and its change for each dex of [M/H]."""

    log_teff: float = np.nan
    error: float = np.nan
    with_metals: float = 0.0


def temperature_of(spectral_type: str) -> Temperature:
    """Return the temperature of a type as the literature writes it, or NaN. A binary goes by its first type."""
    text = spectral_type.strip()
    if re.match(r"[obafgkmw][nc]?\d", text):
        text = text.upper().replace("AB", "ab").replace("IA", "Ia").replace("IB", "Ib")
    found = _TYPE.match(text)
    if not found or float(found["first"] or 0) > 11:
        return Temperature()
    letter, rest = found["letter"], re.split(r"\+ ?[A-HJ-UW-Z]", text[found.end("letter") :])[0]
    ends = np.array(_VAGUE[(found["vague"] or "").lower()], float)
    if found["first"]:
        ends[:] = float(found["first"]), float(found["last"] or found["first"])
    if letter.startswith("W"):
        logs = _log_teff_at(_WN if letter == "WN" else _WC, ends)
        return Temperature(logs.mean(), np.hypot(_WOLF_RAYET_SCATTER, logs.std() / 2))
    if letter == "OB":
        ends[:] = 5, 12
    else:
        ends += [10 * _LETTERS.index(letter), 10 * _LETTERS.index(found["next"] or letter)]
    places = [_LUMINOSITY_CLASSES[numeral] for numeral in _NUMERAL.findall(rest)]
    # Cool stars that are bright enough to be seen in other galaxies are supergiants.
    unknown = _UNKNOWN_CLASS if ends[0] < 20 else 0.0
    logs = np.array([_log_teff_at(scale, ends) for scale in (_SUPERGIANTS, _GIANTS, _DWARFS)])
    place = np.mean(places or [unknown])
    log_teff = np.interp(place, range(3), logs.mean(axis=1))
    scatter = np.interp(ends.mean(), [20, 50], [_HOT_SCATTER, _COOL_SCATTER])
    doubts = [scatter, np.ptp(logs[0]) / np.sqrt(12), 0 if places else logs.mean(axis=1).std()]
    with_metals = np.interp(place, [0, 2], _WITH_METALS) * np.interp(ends.mean(), [10, 15], [1, 0])
    return Temperature(log_teff, float(np.linalg.norm(doubts)), with_metals)


def _log_teff_at(scale: dict, subtypes: np.ndarray) -> np.ndarray:
    return np.asarray(np.interp(subtypes, list(scale), np.log10(list(scale.values()))))
