"""The classifier of Maravelias et al. 2022, sections 3.3 to 4.4."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import SMOTE
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from ..errors import MassclassError, listed
from ..hints import Floats, Ints
from ..models.predictor import Arrays
from ..models.vote import colours
from ..photometry.stars import Photometry
from .base import PhotometricClassifier, require_stars
from .export import forest_arrays, imputer_arrays, perceptron_arrays, svc_arrays

RESAMPLINGS = ("smote-enn", "smote-tomek", "weights", "none")
# libsvm can cycle for ever on these data; a fit that converges needs far fewer steps than this.
_SVC_STEPS = 2_000_000


def fitting_neighbors(y: Ints, settings: Mapping[str, Any]) -> int:
    """Return the SMOTE neighbours of `settings`, or as many as the smallest class allows."""
    return int(min(settings.get("k_neighbors", 3), np.bincount(y).min() - 1))


def resampled(x: Floats, y: Ints, classes: Any, method: str, neighbors: int, seed: int | None) -> tuple[Floats, Ints]:
    """Balance a training set by one of `RESAMPLINGS`."""
    if method not in RESAMPLINGS:
        raise MassclassError(f"resampling must be one of {listed(RESAMPLINGS)}, not {method!r}.")
    if not method.startswith("smote"):
        return x, y
    require_stars(classes, y, neighbors + 1, "SMOTE", "Add stars, lower k_neighbors, or use the recipe 'massive'.")
    combined = SMOTEENN if method == "smote-enn" else SMOTETomek
    x, y = combined(smote=SMOTE(k_neighbors=neighbors, random_state=seed), random_state=seed).fit_resample(x, y)
    return x, y


class PaperClassifier(PhotometricClassifier):
    """An equal soft vote of a linear SVC, a random forest and a perceptron, on consecutive colours.

    The defaults are the paper's. `resampling` is ``"smote-enn"``, ``"smote-tomek"``, ``"weights"`` (class weights
    alone) or ``"none"``; the other parameters are those of the scikit-learn estimators.
    """

    def __init__(
        self,
        *,
        resampling: str = "smote-enn",
        k_neighbors: int = 3,
        C: float = 25.0,
        n_estimators: int = 400,
        max_leaf_nodes: int = 50,
        max_depth: int = 30,
        hidden_layer_sizes: tuple[int, ...] = (128, 128),
        solver: str = "adam",
        alpha: float = 0.13,
        batch_size: int = 128,
        max_iter: int = 560,
        n_bands: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.resampling = resampling
        self.k_neighbors = k_neighbors
        self.C = C
        self.n_estimators = n_estimators
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.hidden_layer_sizes = hidden_layer_sizes
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.n_bands = n_bands
        self.random_state = random_state

    def _fit(self, stars: Photometry, y: Ints) -> None:
        seed = self.random_state
        self.imputer_ = IterativeImputer(random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            x = self.imputer_.fit_transform(colours(stars.mag))
            x, y = resampled(x, y, self.classes_, self.resampling, self.k_neighbors, seed)
            require_stars(self.classes_, y, 2, "After resampling, the vote", "Add stars, or use resampling='weights'.")
            weight = None if self.resampling == "none" else "balanced"
            svc = SVC(kernel="linear", C=self.C, class_weight=weight, max_iter=_SVC_STEPS)
            forest = RandomForestClassifier(
                self.n_estimators,
                max_leaf_nodes=self.max_leaf_nodes,
                max_depth=self.max_depth,
                class_weight=weight,
                random_state=seed,
            )
            mlp = MLPClassifier(
                self.hidden_layer_sizes,
                solver=self.solver,
                alpha=self.alpha,
                batch_size=min(self.batch_size, len(y)),
                max_iter=self.max_iter,
                random_state=seed,
            )
            calibrated = CalibratedClassifierCV(svc, cv=int(min(5, np.bincount(y).min())), ensemble=False)
            self.vote_ = VotingClassifier([("svc", calibrated), ("rf", forest), ("mlp", mlp)], voting="soft").fit(x, y)
        self.priors_ = np.bincount(y) / len(y)

    def _predict_proba(self, stars: Photometry) -> Floats:
        return np.asarray(self.vote_.predict_proba(self.imputer_.transform(colours(stars.mag))))

    def export(self) -> Arrays:
        """Return the fitted parameters."""
        svc, forest, mlp = self.vote_.estimators_
        return imputer_arrays(self.imputer_) | svc_arrays(svc) | forest_arrays(forest) | perceptron_arrays(mlp, "mlp")
