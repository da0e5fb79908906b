"""Training copies of real stars, degraded the way that real catalogues are."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from ..hints import Floats, Ints
from ..models.network import MAX_NOISE
from ..photometry.stars import MIN_BANDS, Photometry

# The share of copies that get noise, for each share that loses bands.
_NOISY_FOR_DROPPED = 0.9
# The usual noise lies between these magnitudes, evenly in the logarithm.
_USUAL_NOISE = (0.01, 0.25)
# This share of all copies gets far more, so that the networks learn to distrust a band.
_VERY_NOISY = 0.05
# The share of copies that lose their distance, and the share that lose each optional band.
_WITHOUT_EXTRAS = 0.4
# The share of a class's copies that is taken from its outside examples.
_FROM_EXAMPLES = 0.4
# Scatter of a distance modulus, in magnitudes.
_DISTANCE_ERROR = 0.1
# How many magnitudes past the faintest star of its class a dimmed copy may lie.
_BEYOND_LIMIT = 2.0
# So many classmates set the kernel that a star's copies are scattered with.
_NEIGHBOURS = 12
# The kernel shrinks in classes of more stars than this, which cover their own range.
_SMALL_CLASS = 300
# The kernel is this share of those classmates' scatter. It and the next two are near the best for the SDSS DR14 stars.
_OF_CLASSMATES = 0.6
# It adds this many magnitudes of scatter to each band.
_IN_EACH_BAND = 0.02
# It adds this many to all bands together, which leaves the colours as they are.
_IN_BRIGHTNESS = 0.3


def log_uniform(rng: np.random.Generator, limits: tuple[float, float], shape: int | tuple[int, ...]) -> Floats:
    """Draw evenly in the logarithm."""
    return np.asarray(np.exp(rng.uniform(np.log(limits[0]), np.log(limits[1]), shape)))


def blended(stars: Photometry, y: Ints, rows: Ints, reach: float, rng: np.random.Generator) -> Photometry:
    """Copy `rows`, each moved up to `reach` of the way towards (or a little away from) a random classmate."""
    copies = stars[rows]
    order, counts = np.argsort(y, kind="stable"), np.bincount(y)
    mates = stars[order[(np.cumsum(counts) - counts)[y[rows]] + rng.integers(counts[y[rows]])]]
    step = reach * rng.uniform(-0.4, 1, len(rows))
    # A band that the classmate lacks follows the mean shift, which keeps its colours.
    gap = mates.mag - copies.mag
    shift = np.nansum(gap, axis=1, keepdims=True) / np.maximum(np.isfinite(gap).sum(axis=1, keepdims=True), 1)
    copies.mag[:] += step[:, None] * np.where(np.isnan(gap), shift, gap)
    copies.distmod[:] += step * np.nan_to_num(mates.distmod - copies.distmod)
    return copies


def nearest_classmates(places: Floats, y: Ints) -> Ints:
    """Return for each star the rows of its nearest classmates, itself among them. A tiny class repeats its stars."""
    nearest = np.empty((len(y), _NEIGHBOURS), np.intp)
    for code in np.unique(y):
        rows = np.flatnonzero(y == code)
        ranks = 1 + np.arange(_NEIGHBOURS) % len(rows)
        nearest[rows] = rows[KDTree(places[rows]).query(places[rows], ranks)[1]]
    return nearest


def kernel_shifts(mag: Floats, y: Ints, classmates: Ints, rng: np.random.Generator) -> Floats:
    """Draw a shift of magnitudes for each row of `classmates`, shaped by the covariance of those stars.

    Copies then sample a kernel estimate of their class that is wide only where the class is sparse. Without it a
    network learns the few hundred stars of a rare class by heart, and misses new ones.
    """
    weights = rng.normal(size=classmates.shape)
    weights -= weights.mean(axis=1, keepdims=True)
    shifts = _OF_CLASSMATES * np.einsum("nk,nkb->nb", weights, mag[classmates]) / np.sqrt(_NEIGHBOURS - 1)
    shifts += rng.normal(0, _IN_EACH_BAND, shifts.shape) + rng.normal(0, _IN_BRIGHTNESS, (len(shifts), 1))
    widths = np.sqrt(np.minimum(_SMALL_CLASS / np.bincount(y), 1))
    return np.asarray(shifts * widths[y[classmates[:, :1]]])


def enrich(copies: Photometry, y: Ints, examples: Mapping[int, Floats], rng: np.random.Generator) -> None:
    """Give some copies the magnitudes of outside examples of their class, which leaves the class shares as they are.

    A band that an example lacks gets the copy's own colour to the band before it, so a gap can't give the class away.
    """
    for code, mags in examples.items():
        rows = np.flatnonzero((y == code) & (rng.random(len(y)) < _FROM_EXAMPLES))
        own, new = copies.mag[rows], mags[rng.integers(len(mags), size=len(rows))]
        for k in range(1, new.shape[1]):
            new[:, k] = np.where(np.isnan(new[:, k]), new[:, k - 1] + own[:, k] - own[:, k - 1], new[:, k])
        copies.mag[rows] = new


def with_dimmed(
    copies: Photometry, y: Ints, to_limit: Floats, chance: Floats, rng: np.random.Generator
) -> tuple[Photometry, Ints]:
    """Repeat each copy with its `chance`, less luminous by `to_limit` magnitudes and up to `_BEYOND_LIMIT` more."""
    again = np.flatnonzero(np.isfinite(copies.distmod + to_limit) & (rng.random(len(y)) < chance))
    rows = np.concatenate([np.arange(len(y)), again])
    copies = copies[rows]
    copies.distmod[len(y) :] -= to_limit[again] + rng.uniform(0, _BEYOND_LIMIT, len(again))
    return copies, y[rows]


def degrade(
    copies: Photometry, typical: Floats, *, jitter: float, drop: float, optional: list[int], rng: np.random.Generator
) -> None:
    """Add noise and state it as the errors; remove bands and distances.

    The stars' own errors are discarded: they tell how faint a star is, and so which survey found it.

    Parameters
    ----------
    typical : ndarray
        The errors that the training stars already carry.
    jitter : float
        Noise, in magnitudes, that the errors don't admit.
    drop : float
        The share of copies that lose bands.
    optional : list of int
        Bands that many copies lose besides, as they do their distance.
    """
    n, n_bands = copies.mag.shape
    draw = rng.random((n, 1))
    high = rng.uniform(0.2, MAX_NOISE, (n, 1))
    usual = log_uniform(rng, _USUAL_NOISE, (n, 1))
    level = np.where(draw < _VERY_NOISY, high, usual) * rng.lognormal(0, 0.6, (n, n_bands))
    noise = np.where(draw < _NOISY_FOR_DROPPED * drop, level, 0)
    # Often only some bands are noisy: a cool star in the bluest, a hot one in the reddest.
    noise *= (rng.random((n, n_bands)) < 0.5) | (rng.random((n, 1)) < 0.6)
    copies.mag[:] += rng.normal(size=(n, n_bands)) * np.hypot(noise, jitter)
    copies.err[:] = np.hypot(typical, noise)
    copies.distmod[:] += np.where(rng.random(n) < _WITHOUT_EXTRAS, np.nan, rng.normal(0, _DISTANCE_ERROR, n))
    _drop_bands(copies, drop, optional, rng)


def _drop_bands(copies: Photometry, drop: float, optional: list[int], rng: np.random.Generator) -> None:
    """Remove bands at random, but leave each copy enough for a class."""
    n, n_bands = copies.mag.shape
    most = max(n_bands - MIN_BANDS, 1)
    n_lost = np.where(rng.random(n) < drop, rng.integers(1, most + 1, n), 0)
    # Bands go in the order of their turns: first the optional ones that are gone, and never those already missing.
    turn = rng.random((n, n_bands))
    is_gone = rng.random((n, len(optional))) < _WITHOUT_EXTRAS
    turn[:, optional] -= is_gone
    turn[np.isnan(copies.mag)] = 2
    n_lost = np.minimum(n_lost + is_gone.sum(axis=1), copies.n_bands - MIN_BANDS)
    copies.mag[turn.argsort(axis=1).argsort(axis=1) < n_lost[:, None]] = np.nan
