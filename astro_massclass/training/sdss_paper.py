"""The classifier of Oyarzo Huichaqueo & Muñoz Orrego 2022, section 3.4."""

from __future__ import annotations

from typing import Self

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer

from ..errors import MassclassError, listed
from ..hints import Arrays, Floats, Ints
from ..models.sdss.patterns import pattern_features
from ..photometry.stars import Photometry
from ..progress import progress_bar
from .base import PhotometricClassifier, require_stars
from .export import forest_arrays

BALANCES = ("none", "under", "smote")
# imbalanced-learn's default.
_SMOTE_NEIGHBORS = 5
# The trees in each step of the progress bar.
_TREES_AT_A_TIME = 4


class _GrowingForest(ClassifierMixin, BaseEstimator):
    """The last step of the pipeline: the forest, grown a few trees at a time so that its progress can be shown."""

    def __init__(self, forest: RandomForestClassifier, verbose: bool) -> None:
        self.forest = forest
        self.verbose = verbose

    def fit(self, X: Floats, y: Ints) -> Self:
        total = self.forest.n_estimators
        self.priors_ = np.bincount(y) / len(y)
        self.forest_ = clone(self.forest).set_params(warm_start=True)
        with progress_bar("Trees", total, self.verbose) as bar:
            for done in range(0, total, _TREES_AT_A_TIME):
                more = min(_TREES_AT_A_TIME, total - done)
                self.forest_.set_params(n_estimators=done + more).fit(X, y)
                bar.update(more)
        self.classes_ = self.forest_.classes_
        return self

    def predict_proba(self, X: Floats) -> Floats:
        return np.asarray(self.forest_.predict_proba(X))


class SDSSPaperClassifier(PhotometricClassifier):
    """A forest of entropy trees on one of the paper's eight input patterns.

    The method of the recipe ``sdss-paper``, from Oyarzo Huichaqueo & Muñoz Orrego 2022.

    Parameters
    ----------
    pattern : int, default 1
        From 1 to 8. Those above 1 need ``n_bands=5``, with Teff (K), log g, [Fe/H] and redshift as the last columns
        of ``X``.
    balance : {"none", "under", "smote"}, default "none"
        Leave the classes as they are, cut them to the smallest, or fill them up to the largest.
    n_estimators : int, default 100
        The number of trees.
    n_jobs : int, default -1
        How many threads; -1 for one on each core.
    verbose : bool, default False
        Show a progress bar.
    n_bands : int, optional
        If given, the magnitudes in ``X`` are followed by as many errors, the distance modulus and any stellar
        parameters.
    random_state : int or None, default 0
        The same seed gives the same model.

    Attributes
    ----------
    classes_ : ndarray
        The classes, in the order of the probabilities.
    priors_ : ndarray
        Their shares after balancing.
    pipeline_ : imblearn.pipeline.Pipeline
        The fitted steps ``impute``, ``resample`` and ``forest``, which read the pattern's inputs.

    Examples
    --------
    >>> SDSSPaperClassifier(balance="smote").fit(ugriz, classes).predict(others)  # doctest: +SKIP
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

    def _make_sampler(self, y: Ints) -> SMOTE | RandomUnderSampler | None:
        if self.balance not in BALANCES:
            raise MassclassError(f"balance must be one of {listed(BALANCES)}, not {self.balance!r}.")
        if self.balance == "smote":
            require_stars(self.classes_, y, _SMOTE_NEIGHBORS + 1, "SMOTE", "Add stars, or use balance='none'.")
            return SMOTE(k_neighbors=_SMOTE_NEIGHBORS, random_state=self.random_state)
        return RandomUnderSampler(random_state=self.random_state) if self.balance == "under" else None

    def _fit(self, stars: Photometry, y: Ints) -> None:
        if self.n_estimators < 1:
            raise MassclassError("n_estimators must be 1 or more.")
        forest = RandomForestClassifier(
            self.n_estimators, criterion="entropy", n_jobs=self.n_jobs, random_state=self.random_state
        )
        self.pipeline_ = Pipeline(
            [
                ("impute", SimpleImputer(strategy="median", keep_empty_features=True)),
                ("resample", self._make_sampler(y) or "passthrough"),
                ("forest", _GrowingForest(forest, self.verbose)),
            ]
        )
        self.pipeline_.fit(pattern_features(stars, self.pattern), y)
        self.priors_ = self.pipeline_["forest"].priors_

    def _predict_proba(self, stars: Photometry) -> Floats:
        return np.asarray(self.pipeline_.predict_proba(pattern_features(stars, self.pattern)))

    def _export(self) -> Arrays:
        inputs = {"pattern": np.array(self.pattern), "median": self.pipeline_["impute"].statistics_}
        return forest_arrays(self.pipeline_["forest"].forest_) | inputs
