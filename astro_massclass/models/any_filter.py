"""The bundled ``massive``: one network for any filters, whose odds are weighed by where each row lies."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..hints import Bools, Floats
from ..photometry.stars import Photometry
from ..surveys.records import Band
from .field_priors import gaia_odds, sky_odds, wolf_rayet_share
from .predictor import Arrays, Flag, Prediction
from .schemes import CLASSES, HOST_CLASSES
from .sed import N_COLOURS, Projection, Shape, Singles, band_weights

#: What the network tells apart: the host's classes; the kinds of source in front of and behind it, which differ in
#: their counts on the sky; and photometry that belongs to no one source.
KINDS = (*HOST_CLASSES, "warm dwarf", "cool dwarf", "quasar", "galaxy", "mismatch")
CLASS_OF_KIND = dict(zip(KINDS, (*HOST_CLASSES, "FG", "FG", "GAL", "GAL"), strict=False))
N_HOST = len(HOST_CLASSES)
#: The absolute AB magnitudes in J that the network knows. It saw sources outside the host spread evenly over them.
LUMINOSITIES = (-14.0, 0.0)

# With two bands, a reliable class needs this probability.
_TWO_BAND_PROBABILITY = 0.9
# A reliable class needs two bands with errors up to this, in magnitudes, of which one lies below this wavelength, in
# micron. Beyond it every photosphere has the same slope.
_MAX_ERROR, _PHOTOSPHERE = 0.3, 2.5
# The chi-squared of a row under the library's Gaussian that marks an outlier: this, and this much for each band.
_MAX_CHI2 = (25.0, 4.0)
# A class of the host must stay this probable among all the stars and galaxies of an uncleaned field.
_AMONG_ALL = 0.5
# BLAS computes matrices of one small size alike and in one thread, so no digit of a row depends on the others.
_TILE = 48
_TILES_AT_A_TIME = 40


def network_inputs(arrays: Arrays, shape: Shape, distmod: Floats) -> Singles:
    """Return the colours, their widths, three absolute magnitudes, and whether those are known."""
    x = np.empty((len(distmod), 2 * N_COLOURS + 4), np.float32)
    scaled = shape.colours * arrays["sed.scale"].astype(np.float32)
    x[:, :N_COLOURS] = 2 * scaled / np.sqrt(1 + np.abs(scaled))  # long tails would swamp the stellar locus
    x[:, N_COLOURS:-4] = 3 * shape.widths - 1.5
    known = np.isfinite(distmod)
    pivot = shape.magnitudes[:, 1]
    shift = (np.clip(pivot - np.where(known, distmod, 0), *LUMINOSITIES) - pivot).astype(np.float32)
    x[:, -4:-1] = (shape.magnitudes + (shift[:, None] + 7)) * (known[:, None] * np.float32(0.6))
    x[:, -1] = ~known
    return x


def network_odds(arrays: Arrays, x: Singles) -> Singles:
    """Return the network's odds, with a row for each of `KINDS`."""
    layers = [(arrays[f"net.w{k}"], arrays[f"net.b{k}"]) for k in range(sum(name[:5] == "net.w" for name in arrays))]
    padded = np.zeros((-(-len(x) // _TILE), _TILE, x.shape[1]), np.float32)
    padded.reshape(-1, x.shape[1])[: len(x)] = x
    logits = np.empty((len(padded), _TILE, len(KINDS)), np.float32)
    for start in range(0, len(padded), _TILES_AT_A_TIME):
        values = padded[start : start + _TILES_AT_A_TIME]
        for k, (weights, offsets) in enumerate(layers):
            values = (np.maximum(values, 0, out=values) if k else values) @ weights
            values += offsets
        logits[start : start + _TILES_AT_A_TIME] = values
    scores = np.ascontiguousarray(logits.reshape(-1, len(KINDS))[: len(x)].T)
    scores -= scores.max(axis=0)
    return np.asarray(np.exp(np.maximum(scores, -60, out=scores)))


def by_class(odds: Floats | Singles) -> Floats:
    """Add up the kinds of `KINDS` into probabilities, with a row for each of `CLASSES`."""
    total = np.empty((len(CLASSES), odds.shape[1]))
    total[[CLASSES.index(name) for name in HOST_CLASSES]] = odds[:N_HOST]
    total[CLASSES.index("FG")] = odds[N_HOST] + odds[N_HOST + 1]
    total[CLASSES.index("GAL")] = odds[N_HOST + 2] + odds[N_HOST + 3]
    total /= sum(total)
    return total


class AnyFilter:
    """Classifies photometry in whichever bands it comes."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._projection = lru_cache(32)(lambda bands: Projection(arrays, bands))

    def __call__(self, stars: Photometry) -> Prediction:
        """Classify stars."""
        shape = self._projection(stars.bands)(stars.mag, stars.err)
        odds = network_odds(self.arrays, network_inputs(self.arrays, shape, stars.distmod))
        # The network took each kind outside the host to be as common as it was among its training copies.
        odds[N_HOST:-1] *= self.arrays["prior.per_source"].astype(np.float32)[:, None]
        odds[KINDS.index("WR")] *= wolf_rayet_share(stars.environment)
        usual, uncleaned = sky_odds(shape.magnitudes[:, 1], stars.distmod, stars.environment)
        outside = odds[N_HOST:-1] * gaia_odds(stars.environment)
        in_host, mismatch = sum(odds[:N_HOST]), odds[-1] * np.float32(self.arrays["prior.mismatch"])
        is_outlier = mismatch > in_host + sum(odds[N_HOST:-1] * np.maximum(usual, 1))
        odds[N_HOST:-1] = outside * usual
        p = by_class(odds).T

        has_distance, n_bands = np.isfinite(stars.distmod), stars.n_bands
        absolute = shape.magnitudes - stars.distmod[:, None].astype(np.float32)
        n_good = np.count_nonzero(np.isfinite(stars.mag) & ~(stars.err > _MAX_ERROR), axis=1)
        is_short = [(band.wavelength or 0) < _PHOTOSPHERE for band in stars.bands]
        band, faintest, brightest = self.arrays["limits"]
        of_host = np.isin(CLASSES, HOST_CLASSES)

        def of_the_host(rows: Bools) -> Flag:
            return lambda best: rows & of_host[best]

        def luminosity(best: np.ndarray) -> Singles:
            return absolute[np.arange(len(best)), band.astype(np.intp)[best]]

        flags = {
            "no_distance": of_the_host(~has_distance),
            "outlier": is_outlier | (shape.chi2 > _MAX_CHI2[0] + _MAX_CHI2[1] * n_bands),
            "noisy": n_good < 2,
            "infrared_only": ~np.isfinite(stars.mag[:, is_short]).any(axis=1),
            "too_faint": lambda best: luminosity(best) > faintest[best],
            "too_bright": lambda best: luminosity(best) < brightest[best],
            "contaminated": of_the_host(has_distance & (in_host < _AMONG_ALL * (in_host + sum(outside * uncleaned)))),
            "two_bands": lambda best: (n_good == 2) & (p[np.arange(len(best)), best] < _TWO_BAND_PROBABILITY),
        }
        return Prediction(p, flags)

    def templates(self, bands: Sequence[Band]) -> dict[str, Floats]:
        """Return each class's 16th, 50th and 84th percentile in each band, about its mean over those bands."""
        kinds = np.repeat(np.arange(len(KINDS) - 1), 400)
        spectra = draw_sources(self.arrays, kinds, np.random.default_rng(0))
        mag = spectra @ band_weights(self.arrays, bands)[0].T
        mag -= mag.mean(axis=1, keepdims=True) + [band.to_ab(band.system) for band in bands]
        classes = np.array(list(CLASS_OF_KIND.values()))[kinds]
        return {name: np.percentile(mag[classes == name], [16, 50, 84], axis=0).T for name in CLASSES}


def draw_sources(arrays: Arrays, kinds: np.ndarray, rng: np.random.Generator) -> Floats:
    """Draw absolute AB magnitudes in all the model's filters, from its Gaussian mixture for each of `KINDS`."""
    shares = arrays["mixture.weights"][kinds].cumsum(axis=1)
    parts = (shares[:, :-1] < rng.random((len(kinds), 1))).sum(axis=1)
    normal = rng.normal(size=(len(kinds), arrays["mixture.means"].shape[-1]))
    scores = arrays["mixture.means"][kinds, parts] + np.einsum(
        "nij,nj->ni", arrays["mixture.roots"][kinds, parts], normal
    )
    return arrays["mixture.centre"] + scores @ arrays["mixture.axes"]
