"""What the recipes' estimators have in common."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_array, check_is_fitted

from ..errors import MassclassError
from ..hints import Floats, Ints
from ..photometry.stars import Photometry


class PhotometricClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier of stars.

    ``X`` has a column of magnitudes for each band, from blue to red, with NaN for missing. With ``n_bands`` set,
    those are followed by as many errors, the distance modulus, and any stellar parameters.
    """

    n_bands: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _stars(self, x: Any) -> Photometry:
        return Photometry.from_matrix(check_array(x, ensure_all_finite="allow-nan"), self.n_bands)

    def fit(self, X: Any, y: Any) -> PhotometricClassifier:
        """Train on magnitudes `X` and classes `y`."""
        classes, codes = np.unique(y, return_inverse=True)
        self.n_features_in_ = np.shape(X)[1]
        return self.fit_coded(self._stars(X), codes, classes)

    def fit_coded(self, stars: Photometry, y: Ints, classes: Any) -> PhotometricClassifier:
        """Train on stars whose classes `y` are places in `classes`, which keep their order."""
        self.classes_ = np.asarray(classes)
        self.priors_ = np.bincount(y) / len(y)
        self._fit(stars, y)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each of ``classes_``."""
        check_is_fitted(self)
        return self._predict_proba(self._stars(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class."""
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def _fit(self, stars: Photometry, y: Ints) -> None:
        raise NotImplementedError

    def _predict_proba(self, stars: Photometry) -> Floats:
        raise NotImplementedError


def require_stars(classes: Any, y: Ints, fewest: int, purpose: str, advice: str) -> None:
    """Refuse classes with fewer than `fewest` stars."""
    counts = np.bincount(y, minlength=len(classes))
    if small := [f"{name} has {count}" for name, count in zip(classes, counts, strict=True) if count < fewest]:
        raise MassclassError(f"{purpose} needs at least {fewest} stars in each class, but {', '.join(small)}. {advice}")
