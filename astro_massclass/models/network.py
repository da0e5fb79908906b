"""Our own models: small networks that are told which bands were measured, and how well."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ..hints import Arrays, Bools, Floats, Ints
from ..photometry.stars import MIN_BANDS, Photometry
from .forest import Forest
from .gaps import Gaps
from .predictor import Prediction, perceptron
from .sdss.locus import locus_inputs, waves

#: A band with a larger error than this doesn't count towards the three that a reliable class needs.
MAX_USEFUL_ERROR = 0.3
#: The most noise that the networks see in training; larger errors are read as this.
MAX_NOISE = 1.0
#: How many magnitudes brighter than the brightest training star a source may be.
BRIGHT_MARGIN = 0.5
# A variance far above any colour's: with it added, the Gaussians below speak of colours alone.
_ANY_BRIGHTNESS = 1e4
# The scatter, in magnitudes, at which noise begins to excuse an odd colour.
_INTRINSIC_SCATTER = 0.1
# A forest knows nothing of errors, so its weight falls to zero at this mean noise, in magnitudes.
_FOREST_NOISE = 0.2


class Network:
    """Makes the networks' inputs, averages their outputs, and flags stars unlike those in training."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._forest = Forest(arrays) if "forest.weight" in arrays else None

    def __call__(self, stars: Photometry) -> Prediction:
        """Classify stars."""
        filled, mahalanobis = self.filled(stars.mag), self.mahalanobis(stars)
        brightness = self.brightness(filled, stars.distmod)

        def flags(best: Ints) -> dict[str, Bools]:
            raised = {
                "outlier": mahalanobis > self.arrays["outlier.limit"][stars.n_bands],
                "noisy": stars.n_bands - np.count_nonzero(stars.err > MAX_USEFUL_ERROR, axis=1) < MIN_BANDS,
                "too_faint": brightness[:, 0] > self.arrays["brightness.faintest"][best],
                "too_bright": brightness[:, 0] < self.arrays["brightness.brightest"] - BRIGHT_MARGIN,
            }
            if "subdwarf_classes" in self.arrays:
                raised["subdwarf"] = self.arrays["subdwarf_classes"][best]
            return raised

        return Prediction(self.probabilities(stars, filled), flags)

    def probabilities(self, stars: Photometry, filled: Floats) -> Floats:
        """Return the probability of each class, given the stars and their `filled` magnitudes."""
        brightness = self.brightness(filled, stars.distmod)
        names = [f"net{k}" for k in range(int(self.arrays["networks"]))]
        x = self.inputs(stars, filled, brightness, self.trust(brightness), self.arrays["net0.w0"].dtype)
        # A network may read only the first of the inputs.
        answers = [perceptron(self.arrays, name, x[:, : len(self.arrays[f"{name}.w0"])]) for name in names]
        mean = sum(answers[1:], answers[0].astype(float)) / len(names)
        if self._forest is None:
            return mean
        return self.with_forest(stars, mean, self._forest(self.locus_inputs(filled)))

    def filled(self, mag: Floats) -> Floats:
        """Complete each star's magnitudes from those it has. The networks are told which ones are guesses."""
        mean, is_measured = self.arrays["sed.mean"][:, None], np.isfinite(mag.T)
        offsets = np.where(is_measured, mag.T - mean, 0).astype(float, order="C")
        Gaps(mag).fill(offsets, np.asarray(np.linalg.inv(self.arrays["sed.covariance"] + _ANY_BRIGHTNESS), float))
        return np.asfortranarray(np.where(is_measured, mag.T, mean + offsets).T)

    def colours(self, filled: Floats) -> Floats:
        """Return the colours that the networks see."""
        blue, red = self.arrays["colour.bands"]
        return np.asarray(filled[:, blue] - filled[:, red])

    def brightness(self, filled: Floats, distmod: Floats) -> Floats:
        """Return two magnitudes: absolute ones, or apparent ones for a model of field stars."""
        apparent = filled[:, self.arrays["brightness.bands"]]
        return np.asarray(apparent - distmod[:, None] if self.arrays["brightness.absolute"] else apparent)

    def trust(self, brightness: Floats) -> Floats:
        """Return the weight of luminosity: 1 where the training set is well filled, falling to 0 at its faint end.

        Only rare classes were followed up that faint, so there faintness says how the sample was chosen,
        not what a star is.
        """
        start, end = self.arrays["brightness.fade"]
        return np.asarray(np.nan_to_num(np.clip((end - brightness[:, 0]) / (end - start), 0, 1)))

    def excess_noise(self, stars: Photometry) -> Floats:
        """Return the part of each error that the training stars' own scatter doesn't already cover."""
        return np.asarray(
            np.sqrt(np.fmax(stars.err**2 - self.arrays["error.typical"] ** 2, 0)) * np.isfinite(stars.mag)
        )

    def inputs(
        self, stars: Photometry, filled: Floats, brightness: Floats, trust: Floats, precision: DTypeLike = float
    ) -> np.ndarray:
        """Return the networks' inputs: colours, the band mask, noise, and brightness with its weight."""
        middle, spread = self.arrays["brightness.scaling"]
        parts = [
            self.scaled_colours(filled),
            np.isnan(stars.mag),
            np.log1p(np.minimum(self.excess_noise(stars), MAX_NOISE) / 0.05),
            np.nan_to_num(np.clip((brightness - middle) / spread, -3.5, 3.5)) * trust[:, None],
            trust[:, None],
        ]
        if "locus.axes" in self.arrays:
            detail = self.locus_inputs(filled).astype(precision)
            parts = [detail, *parts[1:], waves(detail)]
        return np.concatenate([part.T for part in parts], dtype=precision).T

    def scaled_colours(self, filled: Floats) -> Floats:
        """Return the colours in units of their spread in training, with the tails drawn in."""
        centre, scale = self.arrays["colour.scaling"]
        return np.asarray(1.5 * np.arcsinh((self.colours(filled) - centre) / (1.5 * scale)))

    def locus_inputs(self, filled: Floats) -> Floats:
        """Return the colours and magnitudes of a model that resolves the stellar locus."""
        return locus_inputs(self.arrays, filled, self.scaled_colours(filled))

    def with_forest(self, stars: Photometry, probabilities: Floats, votes: Floats) -> Floats:
        """Mix a forest's votes into the networks' probabilities, for stars that have every band and little noise."""
        votes = votes / self.arrays["forest.class_weights"]
        votes /= votes.sum(axis=1, keepdims=True)
        clean = np.clip(1 - self.excess_noise(stars).mean(axis=1) / _FOREST_NOISE, 0, 1)
        weight = self.arrays["forest.weight"] * clean * np.isfinite(stars.mag).all(axis=1)
        return np.asarray(probabilities + weight[:, None] * (votes - probabilities))

    @cached_property
    def _mixture_precisions(self) -> Floats:
        """The precision matrix of each part of the mixture. It is blind to a shift of all magnitudes."""
        to_colours = np.diff(np.eye(len(self.arrays["sed.mean"])), axis=0)
        covariances = to_colours @ self.arrays["outlier.covariances"] @ to_colours.T
        return np.asarray(to_colours.T @ np.linalg.inv(covariances) @ to_colours)

    def mahalanobis(self, stars: Photometry) -> Floats:
        """Return the squared Mahalanobis distance, in the measured colours, to the nearest clump of training stars."""
        gaps, mag = Gaps(stars.mag), np.ascontiguousarray(np.where(np.isfinite(stars.mag), stars.mag, 0).T)
        out = np.full(len(stars), np.inf)
        for mean, precision in zip(self.arrays["outlier.means"], self._mixture_precisions, strict=True):
            # The distance in the measured bands is the least that any values in the gaps would give.
            offsets = mag - mean[:, None]
            gaps.fill(offsets, precision)
            np.minimum(out, np.einsum("bn,bn->n", offsets, precision @ offsets), out=out)
        noise = np.minimum(self.excess_noise(stars), MAX_USEFUL_ERROR) / _INTRINSIC_SCATTER
        return np.asarray(out / (1 + (noise**2).sum(axis=1) / np.maximum(stars.n_bands, 1)))
