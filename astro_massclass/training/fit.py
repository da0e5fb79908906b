"""Train a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from astropy import log
from astropy.table import Table

from ..errors import MassclassError, listed
from ..hints import Columns, PerRow, Surveys, Systems
from ..models.card import band_entry
from ..models.load import ModelLike, resolve_model
from ..models.model import Model
from ..models.reading import Options
from ..models.results import require_table
from ..photometry.stars import colour_bands
from ..version import __version__
from .base import PhotometricClassifier
from .fingerprint import remember_stars
from .labels import read_labels
from .recipes import SET_BY_TRAIN, recipe_named
from .sample import Sample, read_sample
from .star_model import borrow_star_model

_SUBDWARF_CLASSES = ("O", "B")
_SUBDWARF_NOTE = (
    "The SDSS pipeline's O and B stars are mostly hot subdwarfs and helium white dwarfs, and ugriz can't tell those "
    "from massive stars. So O and B are never marked reliable."
)


def train(
    table: Table,
    label: str,
    recipe: str = "massive",
    seed: int = 0,
    *,
    columns: Columns = None,
    survey: Surveys = None,
    system: Systems = None,
    distance: PerRow = None,
    ebv: PerRow = None,
    classes: Sequence[str] | None = None,
    enrich: Mapping[str, Table] | None = None,
    start_from: ModelLike | None = None,
    credit: str = "",
    quiet: bool = False,
    **settings: object,
) -> Model:
    """Train a model on a labelled table.

    Parameters
    ----------
    table : astropy.table.Table
        Photometry, and a label for each star.
    label : str
        The column of class names, the paper's groups or spectral types.
    recipe : {"massive", "massive-paper", "sdss", "sdss-paper"}, optional
        The method, with its bands and classes.
    seed : int, optional
        The same seed gives the same model.
    columns : dict, optional
        As for `classify`. If it names a band that the recipe doesn't have, the model gets exactly the bands named,
        in that order, which should run from blue to red.
    survey : str or list of str, optional
        As for `classify`.
    system : str or dict, optional
        As for `classify`.
    distance : astropy.units.Quantity, float, str or False, optional
        As for `classify`.
    ebv : float, str or False, optional
        As for `classify`.
    classes : sequence of str, optional
        Train on just these classes, taking labels that equal one as they stand. Each must be a label of the table or
        a class of the recipe.
    enrich : dict, optional
        Maps a class to a table of outside examples, which widen it without changing its share.
    start_from : str, os.PathLike or Model, optional
        ``"massive"``, or a model that was started from it. The table's stars, in any bands and of any of its twelve
        classes, are then added to all that it knows.
    credit : str, optional
        Whose data these are, for the model card.
    quiet : bool, optional
        Log nothing and show no progress.
    **settings
        Parameters of the recipe's `estimator`, such as ``pattern=7, balance="smote"`` for ``sdss-paper``.

    Returns
    -------
    Model
        For ``classify(table, model)``; ``model.save(path)`` keeps it.
    """
    require_table(table)
    check_seed(seed)
    options = Options(columns, survey, system, distance, ebv)
    if start_from is not None:
        from .massive.adapt import adapt

        if recipe != "massive" or classes or enrich or settings:
            raise MassclassError("With start_from, the recipe, its settings and its classes are that model's.")
        model = adapt(resolve_model(start_from, table), table, label, options, seed, credit, quiet)
        is_labelled = read_labels(table, label, recipe_named(recipe), model.classes)[1] >= 0
        remember_stars(model, table, np.flatnonzero(is_labelled), options)
        return model
    pattern = cast(int, settings.get("pattern", 1))
    sample = read_sample(table, label, recipe_named(recipe), options, classes=classes, enrich=enrich, pattern=pattern)
    if not quiet:
        log.info(summary(sample))
    model = fit(sample, seed, settings, show_progress=not quiet)
    model.card["training"]["credit"] = credit
    remember_stars(model, table, sample.rows, options)
    if recipe == "sdss":
        borrow_star_model(model)
    return model


def summary(sample: Sample) -> str:
    """Say which stars and columns were taken."""
    counts = listed(f"{name} {n}" for name, n in zip(sample.classes, np.bincount(sample.y), strict=True))
    left_out = listed(filter(None, sample.about["labels_left_out"]), 12)
    return (
        f"Recipe {sample.recipe.name}: {len(sample)} of {sample.about['rows_in_table']} rows ({counts}), with "
        f"{sample.about['columns']}. Labels without a class: {left_out}."
    )


def check_seed(seed: int) -> None:
    """Refuse a seed that scikit-learn doesn't take."""
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise MassclassError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")


def fit_estimator(
    sample: Sample, seed: int, settings: Mapping[str, object], show_progress: bool = False
) -> PhotometricClassifier:
    """Fit the recipe's estimator. Its ``classes_`` are in the order of the sample's."""
    estimator = sample.recipe.make(**settings).set_params(n_bands=len(sample.bands), random_state=seed)
    own = {
        "verbose": show_progress,
        "examples": sample.examples,
        "optional_bands": tuple(sorted(set(range(len(sample.bands))) - set(colour_bands(sample.bands)))),
    }
    estimator.set_params(**{key: value for key, value in own.items() if key in estimator.get_params()})
    try:
        return estimator.fit_coded(sample.stars, sample.y, sample.classes)
    except MassclassError:
        raise
    except (ValueError, TypeError) as error:
        raise MassclassError(
            f"The recipe {sample.recipe.name} can't train with these stars and settings: {error}"
        ) from error


def fit(sample: Sample, seed: int, settings: Mapping[str, object], show_progress: bool = False) -> Model:
    """Train a model on a sample."""
    return as_model(fit_estimator(sample, seed, settings, show_progress), sample)


def as_model(estimator: PhotometricClassifier, sample: Sample) -> Model:
    """Write the card of a fitted estimator, and export it."""
    recipe = sample.recipe
    internal = (*SET_BY_TRAIN, "n_jobs")
    card = {
        "recipe": recipe.name,
        "method": recipe.method,
        "version": __version__,
        "seed": int(estimator.random_state),
        "settings": {
            key: np.asarray(value).tolist() for key, value in estimator.get_params().items() if key not in internal
        },
        "bands": [band_entry(band) for band in sample.bands],
        "parameters": list(sample.parameters),
        "classes": list(sample.classes),
        "members": ["svc", "rf", "mlp"] if recipe.method == "vote" else [],
        "priors": dict(zip(sample.classes, estimator.priors_.tolist(), strict=True)),
        "min_probability": recipe.min_probability,
        "extragalactic": recipe.extragalactic,
        "uses_distance": recipe.uses_distance,
        "training": {
            **sample.about,
            "stars": len(sample),
            "counts": dict(zip(sample.classes, np.bincount(sample.y).tolist(), strict=True)),
            "outside_examples": {name: len(mags) for name, mags in sample.examples.items()},
            "ebv": sample.ebv,
            "credit": "",
        },
        "templates": _templates(sample),
        "scores": {},
    }
    model = Model(card, estimator.export())
    if recipe.name == "sdss":
        _mark_subdwarfs(model)
    return model


def _mark_subdwarfs(model: Model) -> None:
    """Keep the classes O and B from being reliable, and say why on the card."""
    model.arrays["subdwarf_classes"] = np.isin(model.classes, _SUBDWARF_CLASSES)
    model.card["notes"] = [_SUBDWARF_NOTE] if model.arrays["subdwarf_classes"].any() else []


def _templates(sample: Sample) -> dict[str, list[list[float | None]]]:
    """Return for each class the 16th, 50th and 84th percentile of each band minus the middle band."""
    shape = sample.stars.mag - sample.stars.mag[:, [len(sample.bands) // 2]]

    def percentiles(values: np.ndarray) -> list[float | None]:
        values = values[np.isfinite(values)]
        return np.percentile(values, [16, 50, 84]).round(2).tolist() if len(values) else [None] * 3

    return {name: [percentiles(band) for band in shape[sample.y == k].T] for k, name in enumerate(sample.classes)}
