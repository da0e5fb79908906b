"""What each kind of source looks like: a few Gaussians over its magnitudes in all filters. Classifying uses none."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...hints import Arrays, Floats, Ints
from ...photometry.stars import Photometry
from ...sed.conditioning import band_weights
from ...surveys.records import Band
from ..card import Card
from .kinds import kinds_of

# What the few Gaussians leave out of any one band, in magnitudes.
_SCATTER = 0.05
# A variance far above any colour's, which frees the brightness.
_ANY_BRIGHTNESS = 1e4
# Above any chi-square, so that the bordered matrix of `log_density` stays positive.
_ANY_MISFIT = 1e30


def draw_sources(arrays: Arrays, kinds: Ints, rng: np.random.Generator) -> Floats:
    """Draw absolute AB magnitudes in all the model's filters, for sources of these places among the kinds."""
    shares = arrays["mixture.weights"][kinds].cumsum(axis=1)
    parts = (shares[:, :-1] < rng.random((len(kinds), 1))).sum(axis=1)
    normal = rng.normal(size=(len(kinds), arrays["mixture.means"].shape[-1]))
    offsets = np.einsum("nij,nj->ni", arrays["mixture.roots"][kinds, parts], normal)
    return arrays["mixture.centre"] + (arrays["mixture.means"][kinds, parts] + offsets) @ arrays["mixture.axes"]


def templates(card: Card, arrays: Arrays, bands: Sequence[Band]) -> dict[str, Floats]:
    """Return each class's 16th, 50th and 84th percentile in each band, about its mean over those bands."""
    kinds = np.repeat(np.arange(len(card["kinds"])), 400)
    mag = draw_sources(arrays, kinds, np.random.default_rng(0)) @ band_weights(arrays, bands)[0].T
    mag -= mag.mean(axis=1, keepdims=True) + [band.to_ab(band.system) for band in bands]
    classes = np.array([kind.class_name for kind in kinds_of(card)])[kinds]
    return {name: np.percentile(mag[classes == name], [16, 50, 84], axis=0).T for name in card["classes"]}


def log_density(arrays: Arrays, stars: Photometry) -> Floats:
    """Return the log of the density of each row's colours, among equally many sources of each kind."""
    weights, unexplained = band_weights(arrays, stars.bands)
    axes, n = arrays["mixture.axes"] @ weights.T, len(stars.bands)
    means = (arrays["mixture.means"] @ axes + weights @ arrays["mixture.centre"]).reshape(-1, n)
    roots = (axes.T @ arrays["mixture.roots"]).reshape(len(means), n, -1)
    covariances = roots @ roots.swapaxes(1, 2) + _ANY_BRIGHTNESS + np.diag(unexplained + _SCATTER**2)
    shares = np.log(arrays["mixture.weights"].ravel() / len(arrays["mixture.weights"]))
    found = np.zeros(len(stars))
    for row, mag in enumerate(stars.mag + [band.to_ab(band.system) for band in stars.bands]):
        seen = np.flatnonzero(np.isfinite(mag))
        # With the offsets as a further row, the factor's last row is the misfit. That saves solving for it.
        bordered = np.full((len(means), len(seen) + 1, len(seen) + 1), _ANY_MISFIT)
        bordered[:, :-1, :-1] = covariances[:, seen[:, None], seen] + np.diag(np.fmax(stars.err[row, seen], 0) ** 2)
        bordered[:, -1, :-1] = mag[seen] - means[:, seen]
        root = np.linalg.cholesky(bordered)
        sizes = np.log(np.diagonal(root, axis1=1, axis2=2)[:, :-1]).sum(axis=1)
        found[row] = np.logaddexp.reduce(shares - (root[:, -1, :-1] ** 2).sum(axis=1) / 2 - sizes)
    return found
