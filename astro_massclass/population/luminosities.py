"""The luminosity that each star would have in each class.

A blue supergiant is a hundred times as luminous as a red one of the same infrared magnitude, so a row has a luminosity
for each class that it may be of. Fitting every pair would take thirty times as long as classifying. So the pairs that
matter are fitted, and each of the rest takes the bolometric correction of a fitted star of its class and magnitude.
"""

from __future__ import annotations

from functools import reduce

import numpy as np
from astropy.table import Table

from ..hints import Bools, Floats, Ints, Singles
from ..models.schemes import column_word
from ..pipeline.properties import Properties
from ..values import numbers
from .field import Field

# A star is a candidate of each class that is this probable.
_CANDIDATE = 0.2
# So many of a class's brightest candidates are fitted, and as many of the rest. That leaves errors under 1% in a count.
_MOST_CANDIDATES = 2000
# So many stand for the other stars, and as many for those with mid-infrared bands alone, which are never counted.
_MOST_OTHERS = 100
# The user's priors reach a stored luminosity through the probable classes, if they changed a probability by this much.
_REWEIGHED = 1e-4


def luminosities(field: Field, rows: Ints, places: list[int], probabilities: Singles) -> tuple[Singles, Singles, Bools]:
    """Return log L, its error, and whether it is the star's own fit, with a column for each class at `places`.

    The luminosity of a star in its own class is that of `properties`.
    """
    absolute = _magnitudes(field, rows) - field.result.distmod[rows]
    order = np.argsort(absolute, kind="stable")[: np.isfinite(absolute).sum()]
    is_infrared = field.infrared_only[rows[order]]
    log_l, error = np.full((2, *probabilities.shape), np.nan, np.float32)
    stored, loans = _stored(field, rows), []
    for k, place in enumerate(places):
        is_candidate = (probabilities[order, k] >= _CANDIDATE) & ~is_infrared
        own = order[is_candidate & (field.best[rows[order]] == place)]
        log_l[own, k], error[own, k] = stored[:, own]
        candidates = order[is_candidate & np.isnan(log_l[order, k])]
        for stars, most in (
            (candidates[:_MOST_CANDIDATES], _MOST_CANDIDATES),
            (candidates[_MOST_CANDIDATES:], _MOST_CANDIDATES),
            (order[~is_candidate & ~is_infrared], _MOST_OTHERS),
            (order[is_infrared], _MOST_OTHERS),
        ):
            loans.append((k, stars, _spread(stars, probabilities[stars, k], most)))

    star = np.concatenate([lenders for *_, lenders in loans])
    name = np.concatenate([np.full(len(lenders), k) for k, _, lenders in loans])
    log_l[star, name], error[star, name] = _fit(field, rows[star], np.array(places)[name])
    is_own = np.isfinite(log_l)
    for k, stars, lenders in loans:
        stars, lenders = stars[~is_own[stars, k]], lenders[is_own[lenders, k]]
        if len(lenders):
            lender = lenders[nearest(absolute[lenders], absolute[stars])]
            log_l[stars, k] = log_l[lender, k] - 0.4 * (absolute[stars] - absolute[lender])
            error[stars, k] = error[lender, k]
    return log_l, error, is_own


def nearest(steps: Floats, values: Floats) -> Ints:
    """Return the place of the nearest of some rising `steps` to each value."""
    return np.searchsorted((steps[1:] + steps[:-1]) / 2, values)


def _magnitudes(field: Field, rows: Ints) -> Floats:
    """Return the magnitude that the prior was taken at or, if it has none, that of the brightest band."""
    reference = field.result.reference_magnitude(rows)
    if np.isfinite(reference).any():
        return reference
    return reduce(np.fmin, (field.result.magnitudes(band)[rows] for band in field.result.bands), reference)


def _spread(stars: Ints, weights: Singles, most: int) -> Ints:
    """Choose up to `most` of some stars, evenly by their weights."""
    if len(stars) <= most:
        return stars
    total = np.cumsum(weights + 1e-9, dtype=float)
    return stars[np.unique(np.searchsorted(total, (np.arange(most) + 0.5) / most * total[-1]))]


def _stored(field: Field, rows: Ints) -> Floats:
    """Return the log L and the error that `properties` gave some rows; NaN where it gave none that can be used."""
    result, names = field.result, ("mc_logL", "mc_logL_err")
    if not set(names) <= set(result.table.colnames):
        return np.full((2, len(rows)), np.nan)
    stored = np.array([numbers(result.table[name], name)[rows] for name in names])
    if result.has_users_priors:
        given = np.array([p[rows] for p in result.probabilities.values()])[field.best[rows], np.arange(len(rows))]
        stored[:, np.abs(given - field.confidence[rows]) > _REWEIGHED] = np.nan
    return stored


def _fit(field: Field, rows: Ints, places: Ints) -> Floats:
    """Return log L and its error for some rows, each as a star of the host of the class at its place."""
    result = field.result
    probabilities = np.where(
        (field.best[rows] == places)[:, None], field.stated(rows), np.eye(len(result.classes))[places]
    )
    step = Properties(result.table, result.column_map, as_stars=True)
    stars = Table({name: result.table[name][rows] for name in step.needed}, copy=False)
    stars["mc_class"] = np.array(result.classes)[places]
    for name, values in zip(result.classes, probabilities.T, strict=True):
        stars[f"mc_p_{column_word(name)}"] = values
    found = step.results(stars)
    return np.array([numbers(found[name], name) for name in ("mc_logL", "mc_logL_err")])
