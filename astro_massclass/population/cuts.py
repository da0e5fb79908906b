"""Find out whether a table was cut in colour.

The rows of a whole catalogue thin out towards the ends of every colour. Those of one that was cut are as dense at an
end as just inside it. No class's likelihood allows for that, so the rows then say less about the classes' shares.
"""

from __future__ import annotations

from itertools import combinations

import numpy as np

from ..hints import Ints
from ..pipeline.classified import Classified
from ..surveys.records import Band

# A cut leaves nearly all rows with its two bands.
_FILLED = 0.9
# In magnitudes: colours closer than this count as one, so that copies of a row make no edge.
_RESOLUTION = 0.001
# The end of a colour is its last ten values. It is compared with the densest of three parts further in, each twice as
# large.
_END = 10
# In a large table, the end is this share of the values.
_END_SHARE = 0.005
# Values lie this many times farther apart at the end, at most, if it is an edge. A normal tail has about 7.
_MOST_THINNING = 1.8
# An edge in a sparse tail takes few rows away. Its values lie this many times farther apart than the middle half's.
_SPARSE = 4.0
# No star is bluer than the hottest, so an edge there is nature's. Behind a little dust, they have this Vega colour.
_HOTTEST = 0.25


def colour_cut(result: Classified, rows: Ints) -> str | None:
    """Name the colour in which some rows have the sharpest edge, with the place of that; None if they have none."""
    bands = ((band, result.magnitudes(band)[rows].astype(np.float32)) for band in result.bands)
    filled = [(band, mag) for band, mag in bands if np.isfinite(mag).mean() >= _FILLED]
    edges = [
        (thinning, f"{blue.label} - {red.label} {sign} {value:.2f}")
        for (blue, first), (red, second) in combinations(filled, 2)
        for sign, (thinning, value) in zip("><", _ends(first - second), strict=False)
        if thinning < _MOST_THINNING and (sign == "<" or value + _to_vega(blue) - _to_vega(red) > _HOTTEST)
    ]
    return min(edges)[1] if edges else None


def _to_vega(band: Band) -> float:
    return band.to_ab("ab") - band.to_ab("vega") if band.system == "ab" else 0.0


def _ends(colour: np.ndarray) -> list[tuple[float, float]]:
    """Return how much the values thin out at the blue end and at the red, and where those lie; nothing for too few."""
    steps = np.rint(colour[np.isfinite(colour)] / _RESOLUTION).astype(np.intp)
    least = steps.min(initial=0)
    values = _RESOLUTION * (least + np.flatnonzero(np.bincount(steps - least)))
    end = max(_END, int(_END_SHARE * len(values)))
    if len(values) < 8 * end:
        return []
    spans = [(np.abs(np.diff(side[: 7 * end + 1 : end])), side[0]) for side in (values, values[::-1])]
    usual = np.ptp(np.percentile(values, [25, 75])) * end / (len(values) / 2)
    return [
        (span[0] / span[1:].reshape(-1, 2).mean(axis=1).min() if span[0] < _SPARSE * usual else np.inf, last)
        for span, last in spans
    ]
