"""Estimate the luminosity above which a count holds nearly all stars of a class.

Stars are lost in two ways: they are too faint for the catalogue, or they are in it without the bands for a luminosity.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from ..hints import Floats, Ints
from .stars import Stars

# The counts of a catalogue peak where about half of the sources are found. Nearly all are, this many magnitudes above.
_ABOVE_PEAK = 0.5
# In magnitudes: the bins of those counts.
_BIN = 0.05
# The width over which they are smoothed, so that noise makes no peak.
_SMOOTHING = 0.3
# The counts of fewer rows show no peak.
_FEWEST_ROWS = 30
# Fewer stars give a class no usual colour.
_FEWEST_STARS = 3
# A band that this share of the rows has is one that the catalogue was detected in.
_DETECTED = 0.95
# Fewer bands than this seldom settle a class.
_BANDS_FOR_A_CLASS = 3
# The stars of a class differ in colour. The limit is set to hold for this share of them.
_OF_THE_CLASS = 0.75
#: A count is complete if no more than this share of its stars is expected among the rows without a luminosity.
MOST_UNMEASURED = 0.1
# That share is judged above each of these values of log L.
_STEPS = np.arange(20, 71) / 10
# With fewer stars above a step than this, one star would decide it.
_ENOUGH_STARS = 10
# A limit with fewer stars above it than this says only that the catalogue has missed the class.
_WORTH_A_LIMIT = 5


@dataclass(frozen=True)
class Completeness:
    """Limits of log L, each with a row for each host and a column for each class. NaN is unknown.

    Attributes
    ----------
    depth
        Above this, the catalogue holds nearly all the stars.
    measured
        Above this, nearly all that it holds have a luminosity. It is infinite if they do at no log L.
    useful
        The higher of the two, or `depth` if the other is infinite. It is NaN if hardly any star lies above it.
    """

    depth: Floats
    measured: Floats
    useful: Floats

    @property
    def limit(self) -> Floats:
        """The log L above which a count is complete; NaN if there is none."""
        return np.where(self.measured < np.inf, self.useful, np.nan)


def completeness(stars: Stars) -> Completeness:
    """Estimate the limits. The outskirts are less crowded, so they have no say."""
    field, result = stars.field, stars.field.result
    depth, measured, useful = np.full((3, len(field.hosts), len(stars.names)), np.nan)
    if stars.has_luminosities:
        rows, stand_ins = stars.unmeasured
        for host in range(len(field.hosts)):
            is_inside = (field.host == host) & ~field.control
            which = np.flatnonzero(is_inside[stars.rows] & stars.is_measured)
            bands = (mag[is_inside] for mag in map(result.magnitudes, result.bands))
            place = (np.cumsum(is_inside) - 1)[stars.rows[which]]
            # A catalogue holds the coolest stars of a class first, so the limit must allow for hotter ones.
            log_l = stars.log_l[which] + np.float32(ndtri(_OF_THE_CLASS)) * stars.log_l_err[which]
            depth[host] = complete_luminosities(bands, place, log_l, stars.probabilities[which])
            measured[host] = _measured_above(stars, which, stand_ins[is_inside[rows]], host)
            limit = np.where(measured[host] < np.inf, np.maximum(depth[host], measured[host]), depth[host])
            above = np.sum(stars.probabilities[which], axis=0, where=stars.log_l[which] >= limit)
            useful[host] = np.where(above >= _WORTH_A_LIMIT, limit, np.nan)
    return Completeness(depth, measured, useful)


def complete_magnitude(mag: Floats) -> float:
    """Return the faintest magnitude at which a band is complete; NaN if it has too few."""
    if len(values := mag[np.isfinite(mag)]) < _FEWEST_ROWS:
        return np.nan
    counts = np.bincount(((values - values.min()) / _BIN).astype(np.intp))
    peak = gaussian_filter1d(counts.astype(float), _SMOOTHING / _BIN, mode="constant").argmax()
    return float(values.min() + (peak + 0.5) * _BIN - _ABOVE_PEAK)


def complete_luminosities(bands: Iterable[Floats], stars: Ints, log_l: np.ndarray, probabilities: np.ndarray) -> Floats:
    """Return the log L above which a catalogue holds each class; NaN if unknown.

    `bands` are its magnitudes. The rows `stars` have `log_l` and `probabilities`, with a column for each class.
    Each is dimmed until it reaches a band's limit. It must stay in the band that the catalogue was detected in, and in
    enough bands for a class. So an infrared catalogue loses blue supergiants long before red ones.
    """
    members = [np.flatnonzero(column >= 0.5) for column in probabilities.T]
    by_band, is_detection = [], []
    for mag in bands:
        limit = complete_magnitude(mag)
        by_band.append([_upper_value(log_l[one, k] + 0.4 * (mag[stars[one]] - limit)) for k, one in enumerate(members)])
        is_detection.append(np.isfinite(mag).sum() >= _DETECTED * len(mag))
    found = np.full(len(members), np.nan)
    for k, limits in enumerate(np.transpose(by_band)):
        if len(deepest := np.sort(limits[np.isfinite(limits)])[:_BANDS_FOR_A_CLASS]):
            found[k] = np.fmax(deepest[-1], np.fmin.reduce(limits[is_detection], initial=np.nan))
    return found


def _upper_value(values: Floats) -> float:
    known = values[np.isfinite(values)]
    if len(known) < _FEWEST_STARS:
        return np.nan
    place = int(_OF_THE_CLASS * len(known))
    return float(np.partition(known, place)[place])


def _measured_above(stars: Stars, measured: Ints, stand_ins: Ints, host: int) -> Floats:
    """Return, for each class, the log L above which few of its stars are expected to lack a luminosity."""

    def above(which: Ints, name: int) -> Floats:
        step = np.digitize(np.nan_to_num(stars.log_l[which, name], nan=-np.inf), _STEPS)
        return np.bincount(step, stars.probabilities[which, name], len(_STEPS) + 1)[:0:-1].cumsum()[::-1]

    found = np.full(len(stars.names), -np.inf)
    for name in range(len(found)):
        kept = above(measured, name)
        lost = np.minimum(above(stand_ins, name), (kept + 1) * stars.most_unmeasured[host, name])
        is_judged = lost + kept >= _ENOUGH_STARS
        if len(short := np.flatnonzero(is_judged & (lost > MOST_UNMEASURED * (lost + kept)))):
            found[name] = _STEPS[short[-1] + 1] if is_judged[short[-1] + 1 :].any() else np.inf
    return found
