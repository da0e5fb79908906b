"""The classifier of Oyarzo Huichaqueo & Muñoz Orrego 2022, section 3.4."""

from __future__ import annotations

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from sklearn.ensemble import RandomForestClassifier

from ..errors import MassclassError, listed
from ..hints import Floats, Ints
from ..models.patterns import pattern_features
from ..models.predictor import Arrays
from ..photometry.stars import Photometry
from ..progress import progress_bar
from .base import PhotometricClassifier, require_stars
from .export import forest_arrays

BALANCES = ("none", "under", "smote")
_SMOTE_NEIGHBORS = 5
_TREES_AT_A_TIME = 4


class SDSSPaperClassifier(PhotometricClassifier):
    """A forest of entropy trees on one of the paper's eight input patterns.

    `balance` is ``"none"``, ``"under"`` (to the smallest class) or ``"smote"`` (to the largest).
    Patterns above 1 need ``n_bands=5``, with Teff, log g, [Fe/H] and redshift as the last columns of ``X``.
    """

    def __init__(
        self,
        *,
        pattern: int = 1,
        balance: str = "none",
        n_estimators: int = 100,
        n_jobs: int = -1,
        verbose: bool = False,
        n_bands: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.pattern = pattern
        self.balance = balance
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_bands = n_bands
        self.random_state = random_state

    def _features(self, stars: Photometry) -> Floats:
        x = pattern_features(stars, self.pattern)
        return np.where(np.isnan(x), self.median_, x)

    def _fit(self, stars: Photometry, y: Ints) -> None:
        if self.balance not in BALANCES:
            raise MassclassError(f"balance must be one of {listed(BALANCES)}, not {self.balance!r}.")
        self.median_ = np.nanmedian(pattern_features(stars, self.pattern), axis=0)
        x = self._features(stars)
        if self.balance == "smote":
            require_stars(self.classes_, y, _SMOTE_NEIGHBORS + 1, "SMOTE", "Add stars, or use balance='none'.")
            x, y = SMOTE(k_neighbors=_SMOTE_NEIGHBORS, random_state=self.random_state).fit_resample(x, y)
        elif self.balance == "under":
            x, y = RandomUnderSampler(random_state=self.random_state).fit_resample(x, y)
        self.priors_ = np.bincount(y) / len(y)
        self.forest_ = RandomForestClassifier(
            criterion="entropy", n_jobs=self.n_jobs, random_state=self.random_state, warm_start=True
        )
        with progress_bar("Trees", self.n_estimators, self.verbose) as bar:
            for done in range(0, self.n_estimators, _TREES_AT_A_TIME):
                more = min(_TREES_AT_A_TIME, self.n_estimators - done)
                self.forest_.set_params(n_estimators=done + more).fit(x, y)
                bar.update(more)

    def _predict_proba(self, stars: Photometry) -> Floats:
        return np.asarray(self.forest_.predict_proba(self._features(stars)))

    def export(self) -> Arrays:
        """Return the fitted parameters."""
        return forest_arrays(self.forest_) | {"pattern": np.array(self.pattern), "median": self.median_}
