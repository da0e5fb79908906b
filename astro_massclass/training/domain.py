"""Describe the training stars: their mean colours, scales, errors and limits."""

from __future__ import annotations

import warnings
from itertools import pairwise

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from ..errors import MassclassError
from ..hints import Arrays, Floats, Ints
from ..models.network import Network
from ..photometry.stars import MIN_BANDS, Photometry

#: The share of training stars that would be called outliers.
OUTLIER_SHARE = 0.01
# The typical error, in magnitudes, of a band that states none.
_DEFAULT_ERROR = 0.03
# The outlier test is fitted to at most this many stars, to save time.
_MOST_MIXTURE_STARS = 30_000
# So many concentration steps (Rousseeuw & Van Driessen 1999) find the densest half of the colours.
_LOCUS_STEPS = 5
# The least width of the locus, in magnitudes, so that no axis magnifies mere noise.
_THINNEST_LOCUS = 0.02
# Brightness counts for no star if it fades between magnitudes that all stars are fainter than.
_ALWAYS_FADED = (-1001.0, -1000.0)
# It counts fully if it fades between magnitudes that all are brighter than.
_NEVER_FADED = (1000.0, 1001.0)


def describe_domain(stars: Photometry, y: Ints, fade: tuple[float, float] | None, rng: np.random.Generator) -> Arrays:
    """Return all the arrays of a `Network` except its weights.

    Luminosity loses its weight between the percentiles `fade`. With None, brightness is an apparent magnitude.
    """
    n_bands = stars.mag.shape[1]
    complete = stars.mag[stars.n_bands == n_bands]
    if len(complete) < 2 * n_bands:
        raise MassclassError(
            f"Only {len(complete)} labelled stars have all {n_bands} bands, and training needs {2 * n_bands}. "
            "Add stars, or leave out a sparse band."
        )
    middle = n_bands // 2
    red = max(n_bands - 2, middle)
    # The colours are those of neighbouring bands, and two with a longer baseline.
    pairs = [*pairwise(range(n_bands)), (max(middle - 2, 0), middle), (middle - 1, red)]
    arrays = {
        "sed.mean": complete.mean(axis=0),
        "sed.covariance": np.cov(complete.T) + 1e-4 * np.eye(n_bands),
        "colour.bands": np.transpose(pairs),
        "brightness.bands": np.array([middle, red]),
        "brightness.absolute": np.array(fade is not None),
        "error.typical": np.array(
            [np.percentile(e[e > 0], 92) if (e > 0).any() else _DEFAULT_ERROR for e in stars.err.T]
        ),
    }
    network = Network(arrays)
    filled = network.filled(stars.mag)
    arrays["colour.scaling"] = _scaling(network.colours(filled))
    arrays |= _brightness(network.brightness(filled, stars.distmod), y, fade)
    _add_outlier_test(arrays, complete[rng.permutation(len(complete))[:_MOST_MIXTURE_STARS]], rng)
    return arrays


def describe_locus(filled: Floats) -> Arrays:
    """Return the centre and principal axes of the densest half of the colours, and the scale of the magnitudes."""
    colours = core = np.diff(filled, axis=1)
    for _ in range(_LOCUS_STEPS):
        centre = core.mean(axis=0)
        variances, directions = np.linalg.eigh(np.cov(core.T) + _THINNEST_LOCUS**2 * np.eye(colours.shape[1]))
        axes = directions / np.sqrt(variances)
        distance = np.linalg.norm((colours - centre) @ axes, axis=1)
        core = colours[distance <= np.median(distance)]
    return {"locus.centre": centre, "locus.axes": axes, "locus.scaling": _scaling(filled)}


def _scaling(values: Floats) -> Floats:
    low, centre, high = np.percentile(values, [16, 50, 84], axis=0)
    return np.array([centre, np.maximum((high - low) / 2, 0.02)])


def _brightness(brightness: Floats, y: Ints, percentiles: tuple[float, float] | None) -> Arrays:
    known = np.isfinite(brightness[:, 0])
    faintest = np.array([np.max(brightness[known & (y == k), 0], initial=-np.inf) for k in range(y.max() + 1)])
    # A class that came without distances would be told apart by that alone, so then luminosity is not used.
    if np.isinf(faintest).any():
        return {
            "brightness.fade": np.array(_ALWAYS_FADED),
            "brightness.brightest": np.array(-np.inf),
            "brightness.faintest": np.full(len(faintest), np.inf),
            "brightness.scaling": np.ones((2, 2)),
        }
    start, end = _NEVER_FADED if percentiles is None else np.percentile(brightness[known, 0], percentiles)
    return {
        "brightness.fade": np.array([start, max(end, start + 0.1)]),
        "brightness.brightest": np.array(brightness[known, 0].min()),
        "brightness.faintest": faintest,
        "brightness.scaling": _scaling(brightness[known]),
    }


def _add_outlier_test(arrays: Arrays, complete: Floats, rng: np.random.Generator) -> None:
    """Fit a Gaussian mixture to the colours, twice: the second time without the oddest stars of the first."""
    n_bands = complete.shape[1]
    colours = complete[:, :-1] - complete[:, -1:]
    seed = int(rng.integers(2**31))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture = GaussianMixture(int(np.clip(len(colours) // 120, 1, 16)), reg_covar=0.03**2, random_state=seed)
        density = mixture.fit(colours).score_samples(colours)
        mixture.fit(colours[density >= np.quantile(density, 2 * OUTLIER_SHARE)])
    # A part made of a handful of stray stars would excuse strays. In magnitudes, the last band is the zero point.
    kept = mixture.weights_ >= min(0.004 + 10 / len(colours), mixture.weights_.max())
    arrays["outlier.means"] = np.pad(mixture.means_[kept], ((0, 0), (0, 1)))
    arrays["outlier.covariances"] = np.pad(mixture.covariances_[kept], ((0, 0), (0, 1), (0, 1)))
    limits = np.full(n_bands + 1, np.inf)
    for measured in range(MIN_BANDS, n_bands + 1):
        mag = np.tile(complete, (max(1, 5000 // len(complete)), 1))
        mag[rng.random(mag.shape).argsort(axis=1) >= measured] = np.nan
        limits[measured] = np.quantile(Network(arrays).mahalanobis(Photometry.of(mag)), 1 - OUTLIER_SHARE)
    arrays["outlier.limit"] = limits
