"""Measure a recipe or a saved model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from astropy.table import Table

from ..errors import ColumnError, MassclassError, listed
from ..models.load import ModelLike, resolve_model
from ..models.model import Priors
from ..models.reading import read_for
from ..training.labels import read_labels
from ..training.recipes import recipe_named
from ..training.sample import Sample, passes_sdss_cuts
from .folds import joined, tested
from .scores import Evaluation
from .study import Study


def evaluate(
    table: Table,
    label: str,
    recipe: str = "massive",
    seed: int = 0,
    *,
    model: ModelLike | None = None,
    priors: Priors = None,
    **options: Any,
) -> Evaluation:
    """Cross-validate a recipe on a labelled table or, given `model`, score that model on it.

    Resampling, imputation and calibration happen inside each training fold, and test rows are always real stars.

    Parameters
    ----------
    table, label, recipe, seed
        As for `train`.
    model
        A bundled name, a path or a `Model`, which must not have been trained on these stars.
    priors
        As for `classify`.
    **options
        ``columns``, ``distance`` and ``ebv``; for a recipe, also ``folds``, ``repeats``, ``jobs`` and its settings.
    """
    if model is None:
        return Study(table, label, recipe, seed, **options).cross_validate(priors)
    options.pop("quiet", None)
    if unknown := set(options) - {"columns", "distance", "ebv"}:
        raise MassclassError(f"A saved model is scored as it is, so {listed(unknown)} can't apply.")
    model = resolve_model(model, table, options.get("columns"))
    made_by = recipe_named(model.card["recipe"])
    classes = dict.fromkeys([*model.classes, *(made_by.classes if set(model.classes) <= set(made_by.classes) else ())])
    names, y = read_labels(table, label, made_by, list(classes))
    stars = read_for(model, table, **options).stars
    kept = (y >= 0) & (made_by.extragalactic or passes_sdss_cuts(table, label))
    result = tested(
        model, Sample(made_by, model.bands, (), names, stars, y, np.arange(len(table)), 0, {}, {})[kept], priors
    )
    if not len(result.rows):
        raise ColumnError(f"No row has both three bands and a label in '{label}' that is one of {listed(names)}.")
    return joined([result], f"{len(result.rows)} of {len(table)} rows have a known class and three bands")


def compare(
    table: Table, label: str, recipes: Sequence[str] = ("massive", "massive-paper"), seed: int = 0, **options: Any
) -> list[Evaluation]:
    """Cross-validate several recipes on the same stars and the same folds. `side_by_side` tabulates the result."""
    return [
        study.cross_validate()
        for study in on_same_folds([Study(table, label, recipe, seed, **options) for recipe in recipes])
    ]


def on_same_folds(studies: list[Study]) -> list[Study]:
    """Narrow new studies to the stars that all of them take, and give them the folds of the first."""
    common = studies[0].sample.rows
    for study in studies:
        common = np.intersect1d(common, study.sample.rows)
    if not len(common):
        raise MassclassError("These recipes have no stars in common.")
    for study in studies:
        study.sample = study.sample[np.isin(study.sample.rows, common)].without_small_classes()
        study.plan = replace(studies[0].plan)
        study.splits = studies[0].splits
    return studies
