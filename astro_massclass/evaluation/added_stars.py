"""Cross-validate whether a user's labelled stars improve the model that they are added to."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from astropy.table import Table
from scipy.stats import binomtest
from sklearn.model_selection import StratifiedGroupKFold

from ..errors import ColumnError, MassclassError, listed
from ..hints import Ints
from ..models.load import ModelLike, resolve_model
from ..models.model import Model, Priors
from ..models.reading import Options, Reading, read_for
from ..sky.geometry import unit_vectors
from ..sky.positions import read_positions
from ..sky.same_source import close_pairs, linked_groups
from ..training.fingerprint import warn_of_training_stars
from ..training.fit import train
from ..training.labels import read_labels
from ..training.recipes import recipe_named
from ..training.sample import Sample
from .folds import Plan, Split, joined, tested
from .scores import Evaluation

#: Rows within this many arcseconds are one star, and stay in one fold.
SAME_STAR = 1.0
#: A change is called real if chance gives one as large less often than this.
SIGNIFICANCE = 0.05

_READING = ("columns", "survey", "system", "distance", "ebv")


def before_and_after(
    table: Table, label: str, start_from: ModelLike, seed: int, priors: Priors, options: Mapping[str, Any]
) -> list[Evaluation]:
    """Score a model on each fold as it is, and with the other folds added to it."""
    reading = {name: options.get(name) for name in _READING}
    settings = {name: value for name, value in options.items() if name not in _READING and value is not None}
    if unknown := set(settings) - {"folds", "repeats", "jobs", "quiet"}:
        raise MassclassError(
            f"The recipe and its settings are those of the first model, so {listed(unknown)} can't apply."
        )
    settings.setdefault("repeats", 1)
    plan, start = Plan(seed=seed, **settings), resolve_model(start_from, table)
    if not start.reads_any_band:
        raise MassclassError(f"Stars can be added to 'massive' or a model that was started from it, not {start.name}.")
    recipe = recipe_named("massive")
    classes, y = read_labels(table, label, recipe, start.classes)
    read = read_for(start, table, Options(**reading))
    sample = Sample.for_testing(recipe, classes, read.stars, y)
    sample = sample[(y >= 0) & (read.stars.n_bands >= start.min_bands)]
    if not len(sample):
        raise ColumnError(f"No row has both enough bands and a label in '{label}' that is one of {listed(classes)}.")
    warn_of_training_stars(start, table, sample.rows, Options(**reading))

    splits = _splits(sample, _same_stars(table, read, sample), plan)
    tasks = [
        (start, table[sample.rows[seen]], label, seed, _of_rows(reading, sample.rows[seen]), sample[unseen], priors)
        for seen, unseen in splits
    ]
    after = joined(plan.run("Folds", _add_and_test, tasks), f"{len(sample)} stars, {plan}")
    before = joined([tested(start, sample[unseen], priors) for _, unseen in splits], "as it is, on the same folds")
    return [before, replace(after, name=f"{start.name} + your stars")]


def _of_rows(reading: Mapping[str, Any], rows: Ints) -> dict[str, Any]:
    """Cut the arguments that have a value for each row."""
    return {name: np.asanyarray(value)[rows] if _is_per_row(name, value) else value for name, value in reading.items()}


def _is_per_row(name: str, value: object) -> bool:
    return name in ("distance", "ebv") and np.size(value) > 1  # type: ignore[arg-type]


def _add_and_test(
    start: Model, table: Table, label: str, seed: int, reading: dict[str, Any], test: Sample, priors: Priors
) -> Evaluation:
    return tested(train(table, label, seed=seed, start_from=start, quiet=True, **reading), test, priors)


def _same_stars(table: Table, read: Reading, sample: Sample) -> Ints:
    """Return a number for each row of the sample, shared by rows with the same photometry or position."""
    first, which = sample.distinct()
    pairs = np.column_stack([np.arange(len(sample)), first[which]])
    if where := read.column_map.position:
        points = unit_vectors(*read_positions(table, where))[sample.rows]
        pairs = np.vstack([pairs, close_pairs(points, SAME_STAR)])
    return linked_groups(pairs, len(sample))


def _splits(sample: Sample, stars: Ints, plan: Plan) -> list[Split]:
    """Return the folds. A class may have fewer stars than there are folds, since the model knows it already."""
    plan.require_folds()
    if min(np.bincount(sample.y).max(), stars.max() + 1) < plan.folds:
        raise MassclassError(f"{plan.folds} folds need {plan.folds} stars of one class at least. Use fewer folds.")
    splits: list[Split] = []
    for repeat in range(plan.repeats):
        folds = StratifiedGroupKFold(plan.folds, shuffle=True, random_state=(plan.seed + repeat) % 2**32)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            splits += [split for split in folds.split(stars, sample.y, stars) if len(split[1])]
    return splits


def verdict(before: Evaluation, after: Evaluation) -> str:
    """Say whether the added stars help, by a sign test on the stars whose answer they changed."""
    size = max(before.rows.max(), after.rows.max()) + 1
    was, now = (np.bincount(e.rows, e.probabilities.argmax(axis=1) == e.truth, size) for e in (before, after))
    better, worse = int((now > was).sum()), int((now < was).sum())
    chance = binomtest(better, better + worse).pvalue if better + worse else 1.0
    if chance >= SIGNIFICANCE:
        answer = "That could be chance, so these stars don't show that they help"
    else:
        answer = "Adding your stars helps" if better > worse else "Adding your stars does harm: check their labels"
    return (
        f"The accuracy goes from {before.accuracy:.3f} to {after.accuracy:.3f}, with {better} of the stars put right "
        f"and {worse} put wrong. {answer} (sign test, p = {chance:.2g})."
    )
