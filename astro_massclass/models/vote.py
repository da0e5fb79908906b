"""The soft vote of Maravelias et al. 2022: a linear SVC, a random forest and a perceptron, on imputed colours."""

from __future__ import annotations

import itertools

import numpy as np

from ..hints import Arrays, Floats
from ..photometry.stars import Photometry
from .forest import Forest
from .predictor import Prediction, perceptron

#: The authors' cut on band completeness.
MIN_COMPLETENESS = 0.6


def colours(mag: Floats) -> Floats:
    """Return the consecutive colours."""
    return mag[:, :-1] - mag[:, 1:]


def _platt(x: Floats) -> Floats:
    """Return the falling sigmoid of Platt's calibration, without overflow."""
    return np.asarray(1 / (1 + np.exp(np.minimum(x, 500))))


class Vote:
    """Predicts as the fitted scikit-learn pipeline does."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._forest = Forest(arrays)

    def __call__(self, stars: Photometry) -> Prediction:
        """Classify stars."""
        measured = colours(stars.mag)
        x = self._imputed(measured)
        members = {"svc": self._svc(x), "rf": self._forest(x), "mlp": perceptron(self.arrays, "mlp", x)}
        incomplete = np.isfinite(measured).mean(axis=1) < MIN_COMPLETENESS
        return Prediction(np.mean(list(members.values()), axis=0), lambda best: {"incomplete": incomplete}, members)

    def _imputed(self, x: Floats) -> Floats:
        missing = np.isnan(x)
        x = np.where(missing, self.arrays["imputer.start"], x)
        for k, weights, offset in zip(*(self.arrays[f"imputer.{part}"] for part in ("target", "w", "b")), strict=True):
            x[:, k] = np.where(missing[:, k], x @ weights + offset, x[:, k])
        return x

    def _svc(self, x: Floats) -> Floats:
        """Turn the decisions between pairs of classes into a score for each class, and calibrate that."""
        pairs = self.arrays["svc.w"] @ x.T + self.arrays["svc.b"][:, None]
        slope, offset = self.arrays["svc.sigmoid"][:, :, None]
        if len(pairs) == 1:
            second = _platt(slope * pairs + offset)
            return np.vstack([1 - second, second]).T
        votes, margin = np.zeros((2, len(slope), len(x)))
        for decision, (i, j) in zip(pairs, itertools.combinations(range(len(slope)), 2), strict=True):
            votes[i] += decision >= 0
            votes[j] += decision < 0
            margin[i] += decision
            margin[j] -= decision
        # As in scikit-learn, the margins only break ties: they add under a third of a vote.
        scores = votes + margin / (3 * (np.abs(margin) + 1))
        odds = _platt(slope * scores + offset)
        return np.asarray((odds / odds.sum(axis=0)).T)
