"""Train and test on folds, in parallel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import RepeatedStratifiedKFold

from ..errors import MassclassError
from ..hints import Ints
from ..models.model import Model, Priors
from ..progress import progress_bar
from ..training.base import require_stars
from ..training.fit import check_seed, fit
from ..training.paper import fitting_neighbors
from ..training.sample import Sample
from .scores import Evaluation

T = TypeVar("T")
Split = tuple[Ints, Ints]


@dataclass(frozen=True)
class Plan:
    """How to cross-validate. `jobs` is the number of processes, -1 for one on each core."""

    folds: int = 5
    repeats: int = 5
    seed: int = 0
    jobs: int = -1
    quiet: bool = False

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.jobs == 0:
            raise MassclassError("jobs must be a number of processes, or -1 for one on each core.")

    def __str__(self) -> str:
        return f"stratified {self.folds}-fold cross-validation, {self.repeats} x, seed {self.seed}"

    def require_folds(self) -> None:
        """Refuse a plan that can't cross-validate. It may still serve experiments that need no folds."""
        if self.folds < 2 or self.repeats < 1:
            raise MassclassError("Cross-validation needs two folds or more, and one repeat or more.")

    def splits(self, sample: Sample) -> list[Split]:
        """Return the training and test rows of each fold."""
        self.require_folds()
        first, which = sample.distinct()
        require_stars(
            sample.classes,
            sample.y[first],
            self.folds,
            f"{self.folds}-fold cross-validation",
            "Use fewer folds, or leave that class out.",
        )
        folds = RepeatedStratifiedKFold(n_splits=self.folds, n_repeats=self.repeats, random_state=self.seed)
        tests = (np.isin(which, test) for _, test in folds.split(first, sample.y[first]))
        return [(np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in tests]

    def run(self, what: str, work: Callable[..., T], tasks: Sequence[tuple[object, ...]]) -> list[T]:
        """Call `work` with each tuple of arguments."""
        results = []
        with progress_bar(what, len(tasks), not self.quiet) as bar:
            for result in Parallel(self.jobs, return_as="generator")(delayed(work)(*task) for task in tasks):
                results.append(result)
                bar.update()
        return results

    def models(self, sample: Sample, splits: list[Split], settings: Mapping[str, object]) -> list[Model]:
        """Train a model on each fold."""
        return self.run("Folds", fit, [(sample[train], self.seed, settings) for train, _ in splits])


def fit_part(sample: Sample, seed: int, settings: Mapping[str, object]) -> Model:
    """Train on a part of a sample that may be too small for the recipe as it stands.

    As in the paper's section 5.1, SMOTE takes fewer neighbours. A class of one star is left out.
    """
    sample = sample.without_small_classes(2)
    if len(sample.classes) < 2:
        raise MassclassError("A training part has fewer than two classes with two stars each.")
    if sample.recipe.method == "vote":
        settings = {**settings, "k_neighbors": fitting_neighbors(sample.y, settings)}
    return fit(sample, seed, settings)


def tested(model: Model, sample: Sample, priors: Priors = None) -> Evaluation:
    """Test a model on stars. Those that it gives no class are left out; a class that it lacks has probability 0."""
    prediction = model.predict(sample.stars, priors, members=True)
    classes = (*sample.classes, *(name for name in model.classes if name not in sample.classes))
    answered = prediction.best >= 0

    def widened(p: np.ndarray) -> np.ndarray:
        wide = np.zeros((answered.sum(), len(classes)))
        wide[:, [classes.index(name) for name in model.classes]] = p[answered]
        return wide

    members = {name: widened(p) for name, p in prediction.members.items()}
    rows = sample.rows[answered]
    return Evaluation(
        name=model.name,
        method="",
        classes=classes,
        rows=rows,
        fold=np.zeros(len(rows), np.intp),
        truth=sample.y[answered],
        probabilities=widened(prediction.probabilities),
        reliable=prediction.reliable[answered],
        members=members,
    )


def joined(parts: Sequence[Evaluation], method: str) -> Evaluation:
    """Make one evaluation of those of the folds."""
    return replace(
        parts[0],
        method=method,
        fold=np.concatenate([np.full(len(part.rows), k) for k, part in enumerate(parts)]),
        members={name: np.concatenate([part.members[name] for part in parts]) for name in parts[0].members},
        rows=np.concatenate([part.rows for part in parts]),
        truth=np.concatenate([part.truth for part in parts]),
        probabilities=np.concatenate([part.probabilities for part in parts]),
        reliable=np.concatenate([part.reliable for part in parts]),
    )


def fit_and_test(
    train: Sample,
    test: Sample,
    seed: int,
    settings: Mapping[str, object],
    fitter: Callable[..., Model] = fit,
    priors: Priors = None,
) -> Evaluation:
    """Do one fold, and keep only its answers."""
    return tested(fitter(train, seed, settings), test, priors)
