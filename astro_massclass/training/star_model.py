"""The second model of the recipe ``sdss``, which tells stars from galaxies and quasars."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from astropy.table import Table, vstack
from scipy.spatial import KDTree

from ..hints import Bools, Floats
from ..io.read import read_file
from ..models.load import load_model
from ..models.model import Model
from ..models.sdss.star_prob import KINDS, STAR_MODEL
from ..photometry.stars import Photometry
from ..sky.geometry import unit_vectors
from ..sky.same_source import close_pairs
from ..values import numbers, texts
from .locus import LocusClassifier

#: The star probability that a reliable class needs. At 0.5, up to 4% of quasars passed in a table of point sources.
MIN_STAR_PROBABILITY = 0.6
#: Two releases' magnitudes of one star differ by up to 0.01. Within this in every band, two rows may be one star.
SAME_STAR = 0.02
# Rows within this many arcseconds are one source.
_SAME_POSITION = 1.0

#: Whose the sources of `star_model_data` are.
STAR_MODEL_CREDIT = (
    "SDSS sources with the pipeline's class, through github.com/alisonands/Classifying-celestial-objects and "
    "github.com/felmateos/stellar-classification-SDSS17."
)


def borrow_star_model(model: Model) -> None:
    """Give a model of SDSS bands the bundled star model: a table of labelled stars can't train one."""
    bundled = load_model("sdss")
    if {band.name for band in model.bands} <= set(bundled.card[STAR_MODEL]["bands"]):
        model.arrays |= {name: a for name, a in bundled.arrays.items() if name.startswith(f"{STAR_MODEL}.")}
        model.card[STAR_MODEL] = bundled.card[STAR_MODEL]


def ugriz(table: Table) -> Floats:
    """Return the columns ``u`` to ``z`` of a training table."""
    return np.column_stack([numbers(table[band], band) for band in "ugriz"])


def is_among(mag: Floats, others: Floats) -> Bools:
    """Say which rows may be sources that `others` has too. The DR14 stars have no positions to match by."""
    distance = KDTree(np.nan_to_num(others)).query(np.nan_to_num(mag), p=np.inf)[0]
    return np.asarray(distance <= SAME_STAR)


def with_star_model(model: Model, sources: Table, more_stars: Floats, credit: str = "", seed: int = 0) -> Model:
    """Return `model` with a new star model.

    Parameters
    ----------
    model : Model
        A model of the five SDSS bands.
    sources : Table
        ``u`` to ``z``, and ``class`` as one of `KINDS`. Their shares become the priors.
    more_stars : ndarray of shape (n_stars, 5)
        Other stars, which widen the class STAR without changing its share.
    credit : str, optional
        Whose data these are, for the card.
    seed : int, default 0
        The same seed gives the same model.

    Returns
    -------
    Model
        A new one, with the same classes and class probabilities.
    """
    y = np.array([KINDS.index(kind) for kind in texts(sources["class"])])
    more_stars = more_stars[np.isfinite(more_stars).all(axis=1)]
    # Its three classes are all common, so the star model needs no care for rare ones.
    estimator = LocusClassifier(
        alpha=0.015, n_networks=2, flatten=0, smooth=0, examples={"STAR": more_stars}, random_state=seed
    )
    estimator.fit_coded(Photometry.of(ugriz(sources)), y, KINDS)
    about = {
        "bands": [band.name for band in model.bands],
        "min_probability": MIN_STAR_PROBABILITY,
        "counts": dict(zip(KINDS, np.bincount(y).tolist(), strict=True)),
        "outside_examples": {"STAR": len(more_stars)},
        "credit": credit,
    }
    arrays = {name: a for name, a in model.arrays.items() if not name.startswith(f"{STAR_MODEL}.")}
    arrays |= {f"{STAR_MODEL}.{name}": a for name, a in estimator.export().items()}
    return Model(model.card | {STAR_MODEL: about}, arrays, model.name)


def star_model_data(data: Path) -> tuple[Table, Floats]:
    """Return the bundled star model's sources, each once, and the DR14 stars that are not among them."""
    tables = {name: read_file(data / f"sdss/all_kinds_{name}.csv") for name in ("legacy", "dr17")}
    tables["dr17"].rename_columns(["alpha", "delta"], ["ra", "dec"])
    for name, table in tables.items():
        table["sample"] = name
    sources = vstack(list(tables.values()), join_type="inner")
    points = unit_vectors(numbers(sources["ra"], "ra"), numbers(sources["dec"], "dec"))
    repeats = close_pairs(points, _SAME_POSITION)[:, 1]
    sources.remove_rows(np.unique(repeats))
    stars = ugriz(read_file(data / "sdss/dr14_stars.csv"))
    return sources, stars[~is_among(stars, ugriz(sources))]
