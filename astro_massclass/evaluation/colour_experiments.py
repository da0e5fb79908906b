"""Experiments that lose, shuffle or drop colours.

Recipes read magnitudes, so an altered set of colours is turned back into magnitudes, about the middle band.
That makes the same experiment work for every recipe.
"""

from __future__ import annotations

import itertools
import warnings

import numpy as np
from astropy.table import Table
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from ..hints import Floats
from ..models.model import Model
from ..models.vote import colours
from ..photometry.stars import MIN_BANDS, colour_bands
from ..training.sample import Sample
from .folds import Split, tested
from .scores import rounded


def colour_names(sample: Sample) -> list[str]:
    """Return the names of the consecutive colours."""
    return [f"{a}-{b}" for a, b in itertools.pairwise(sample.bands[k].label for k in colour_bands(sample.bands))]


def colours_of(sample: Sample) -> Floats:
    """Return the consecutive colours."""
    return colours(sample.stars.mag[:, colour_bands(sample.bands)])


def _with_colours(sample: Sample, new: Floats) -> Sample:
    core = colour_bands(sample.bands)
    change = np.nan_to_num(new - colours_of(sample))
    shift = np.zeros(sample.stars.mag.shape)  # a band bluer than the first colour moves with its blue end
    shift[:, core[1:]] = -np.cumsum(change, axis=1)
    return sample.with_mag(sample.stars.mag + shift - shift[:, [len(sample.bands) // 2]])


def _complete(sample: Sample) -> Sample:
    return sample[np.isfinite(colours_of(sample)).all(axis=1)]


def without_colour(sample: Sample, k: int) -> Sample:
    """Make colour `k` the same for all stars, so that it says nothing."""
    new = colours_of(sample)
    new[:, k] = 0
    return _with_colours(sample, new)


def without_bands(sample: Sample, lost: int, rng: np.random.Generator) -> Sample:
    """Remove `lost` of the colours' bands from each star, at random."""
    core, mag = colour_bands(sample.bands), sample.stars.mag.copy()
    mag[:, core] = np.where(rng.random((len(mag), len(core))).argsort(axis=1) < lost, np.nan, mag[:, core])
    return sample.with_mag(mag)


def missing_data(sample: Sample, splits: list[Split], models: list[Model], seed: int) -> Table:
    """Test with colours replaced by the mean or by the iterative imputer, and with bands left to the model."""
    rng, n_colours = np.random.default_rng(seed), len(colour_names(sample))
    found: dict[tuple[str, int], list[float]] = {}
    for model, (train_rows, test_rows) in zip(models, splits, strict=True):
        train, test = _complete(sample[train_rows]), _complete(sample[test_rows])
        # Section 4.4: the mean over the classes of each class's median.
        mean = np.mean([np.median(colours_of(train)[train.y == k], axis=0) for k in np.unique(train.y)], axis=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            imputer = IterativeImputer(random_state=seed).fit(colours_of(train))
        for lost in range(n_colours):
            gaps = np.where(rng.random((len(test), n_colours)).argsort(axis=1) < lost, np.nan, colours_of(test))
            cases = {
                "mean": _with_colours(test, np.where(np.isnan(gaps), mean, gaps)),
                "iterative": _with_colours(test, imputer.transform(gaps)),
            }
            if n_colours + 1 - lost >= MIN_BANDS:
                cases["bands removed"] = without_bands(test, lost, rng)
            for method, case in cases.items():
                found.setdefault((method, lost), []).append(tested(model, case).accuracy)
    rows = [(*key, np.mean(values), np.std(values)) for key, values in sorted(found.items())]
    return rounded(Table(rows=rows, names=["method", "missing", "accuracy", "accuracy_std"]), experiment="missing_data")


def permutation_importance(sample: Sample, splits: list[Split], models: list[Model], seed: int) -> Table:
    """Shuffle one colour at a time among each fold's test stars."""
    rng = np.random.default_rng(seed)
    losses: dict[tuple[str, str], list[float]] = {}

    def accuracies(model: Model, test: Sample) -> dict[str, float]:
        result = tested(model, test)
        return {
            name: np.mean(p.argmax(axis=1) == result.truth)
            for name, p in (result.members | {"combined": result.probabilities}).items()
        }

    for model, (_, rows) in zip(models, splits, strict=True):
        test = _complete(sample[rows])
        before = accuracies(model, test)
        for k, colour in enumerate(colour_names(sample)):
            shuffled = colours_of(test)
            shuffled[:, k] = rng.permutation(shuffled[:, k])
            for member, after in accuracies(model, _with_colours(test, shuffled)).items():
                losses.setdefault((colour, member), []).append(before[member] - after)
    table = Table(
        rows=[(*key, np.mean(values), np.std(values)) for key, values in losses.items()],
        names=["colour", "member", "loss", "loss_std"],
    )
    return rounded(table, experiment="permutation_importance")
