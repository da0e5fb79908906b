"""Measure a recipe or a saved model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from astropy.table import Table

from ..errors import ColumnError, MassclassError, listed
from ..hints import Columns, PerRow, Surveys, Systems
from ..models.load import ModelLike, resolve_model
from ..models.model import Model, Priors
from ..models.reading import Options, read_for
from ..models.results import require_table
from ..training.fingerprint import warn_of_training_stars
from ..training.labels import read_labels
from ..training.recipes import recipe_named
from ..training.sample import Sample
from ..training.sdss_cuts import passes_sdss_cuts
from .added_stars import before_and_after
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
    start_from: ModelLike | None = None,
    priors: Priors = None,
    columns: Columns = None,
    survey: Surveys = None,
    system: Systems = None,
    distance: PerRow = None,
    ebv: PerRow = None,
    **options: object,
) -> Evaluation:
    """Cross-validate a recipe on a labelled table or, given `model`, score that model on it.

    Resampling, imputation and calibration happen inside each training fold, and test rows are always real stars.

    Parameters
    ----------
    table : Table
        Photometry, with a column of labels.
    label : str
        The column of class names, the paper's groups or spectral types.
    recipe : {"massive", "massive-paper", "sdss", "sdss-paper"}, default "massive"
        The method and its classes.
    seed : int, default 0
        The same seed gives the same folds and models.
    model : str, path or Model, optional
        A bundled name, a file or a model, to score as it is. If it was trained on these stars, that is warned of.
    start_from : str, path or Model, optional
        Cross-validate this model with the stars added to it, as by `train`. `compare` also scores it without them.
    priors : "uniform" or mapping of str to float, optional
        The shares of the classes, as for `classify`.
    columns : mapping of str to str, optional
        Maps a band to its column, as for `classify`.
    survey : str or list of str, optional
        Whose the plain names are, as for `classify`.
    system : str or mapping, optional
        ``"ab"`` or ``"vega"``, as for `classify`.
    distance : Quantity, array-like or str, optional
        A length or a distance modulus (mag), as for `classify`.
    ebv : float, array-like or str, optional
        E(B-V) in magnitudes, as for `classify`.
    **options : dict
        For a recipe, anything else that `Study` takes: ``folds``, ``repeats``, ``jobs`` and the recipe's settings.

    Returns
    -------
    Evaluation
        The answer for each test star, and the scores that follow.

    Examples
    --------
    >>> evaluate(table, "SpT", folds=3).scores()["accuracy"]  # doctest: +SKIP
    >>> evaluate(table, "SpT", model="massive").per_class()  # doctest: +SKIP
    """
    require_table(table)
    if start_from is not None and (model is not None or recipe != "massive"):
        raise MassclassError(
            "Stars are added to the model that is started from, so no other model or recipe can apply."
        )
    if model is None:
        options |= {"columns": columns, "survey": survey, "system": system, "distance": distance, "ebv": ebv}
        if start_from is not None:
            return before_and_after(table, label, start_from, seed, priors, options)[1]
        return _make_study(table, label, recipe, seed, options).cross_validate(priors)
    options.pop("quiet", None)
    if options:
        raise MassclassError(f"A saved model is scored as it is, so {listed(options)} can't apply.")
    model = resolve_model(model, table, columns, survey, system, distance)
    return _score_saved_model(model, table, label, priors, Options(columns, survey, system, distance, ebv))


def _score_saved_model(model: Model, table: Table, label: str, priors: Priors, options: Options) -> Evaluation:
    recipe, classes = recipe_named(model.card["recipe"]), list(model.classes)
    if set(classes) <= set(recipe.classes):  # stars of a class that it never learnt then count as its mistakes
        classes += [name for name in recipe.classes if name not in model.classes]
    names, y = read_labels(table, label, recipe, classes)
    sample = Sample.for_testing(recipe, names, read_for(model, table, options).stars, y)
    kept = (y >= 0) & (recipe.extragalactic or passes_sdss_cuts(table, label))
    result = tested(model, sample[kept], priors)
    if not len(result.rows):
        raise ColumnError(f"No row has both enough bands and a label in '{label}' that is one of {listed(names)}.")
    warn_of_training_stars(model, table, result.rows, options)
    return joined([result], f"{len(result.rows)} of {len(table)} rows have a known class and enough bands")


def compare(
    table: Table,
    label: str,
    recipes: Sequence[str] | None = None,
    seed: int = 0,
    *,
    start_from: ModelLike | None = None,
    **options: object,
) -> list[Evaluation]:
    """Cross-validate several recipes on the same stars and folds; or a model without and with the stars added.

    Parameters
    ----------
    table : Table
        Photometry, with a column of labels.
    label : str
        The column of class names, the paper's groups or spectral types.
    recipes : sequence of str, default ("massive", "massive-paper")
        The recipes. Only stars that all of them take are used.
    seed : int, default 0
        The same seed gives the same folds and models.
    start_from : str, path or Model, optional
        In place of `recipes`: ``"massive"``, or a model that was started from it. Each fold is scored by that model as
        it is, and with the other folds added as by `train`.
    **options : dict
        Anything else that `Study` takes, such as ``columns``, ``survey``, ``system`` or ``folds``.

    Returns
    -------
    list of Evaluation
        One for each recipe, or those before and after. `side_by_side` tabulates them.

    Examples
    --------
    >>> side_by_side(compare(table, "SpT", repeats=1))  # doctest: +SKIP
    """
    if start_from is not None:
        if recipes is not None:
            raise MassclassError("Stars are added to the model that is started from, so no recipes can apply.")
        require_table(table)
        return before_and_after(table, label, start_from, seed, None, options)
    studies = [_make_study(table, label, recipe, seed, options) for recipe in recipes or ("massive", "massive-paper")]
    return [study.cross_validate() for study in on_same_folds(studies)]


def _make_study(table: Table, label: str, recipe: str, seed: int, options: Mapping[str, object]) -> Study:
    # A recipe's settings can be of any type, and a type checker can't tell them from the named options.
    return Study(table, label, recipe, seed, **options)  # type: ignore[arg-type]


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
