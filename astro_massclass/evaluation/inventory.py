"""Experiments that describe a training set, and train nothing."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from astropy.table import Table

from ..errors import MassclassError
from ..photometry.stars import colour_bands
from ..training.paper import RESAMPLINGS, fitting_neighbors, make_sampler
from ..training.sample import Sample
from .colour_experiments import colour_names, colours_of
from .scores import rounded


def colours(sample: Sample) -> Table:
    """List each star's consecutive colours, with their mean wavelengths, if known, in ``meta``."""
    microns = np.array([sample.bands[k].wavelength for k in colour_bands(sample.bands)], float)
    table = Table([np.array(sample.classes)[sample.y], *colours_of(sample).T], names=["class", *colour_names(sample)])
    return rounded(
        table, experiment="colours", microns=((microns[1:] + microns[:-1]) / 2).tolist(), classes=list(sample.classes)
    )


def availability(sample: Sample) -> Table:
    """Count the stars with each band, in per cent."""
    counts = np.bincount(sample.y)
    table = Table({"class": list(sample.classes), "stars": counts}, meta={"experiment": "availability"})
    for k, band in enumerate(sample.bands):
        for name, values in ((band.label, sample.stars.mag), (f"{band.label} error", sample.stars.err)):
            table[name] = (100 * np.bincount(sample.y, np.isfinite(values[:, k])) / counts).astype(int)
    return table


def resampling(sample: Sample, seed: int, settings: Mapping[str, object]) -> Table:
    """Count the stars of each class after each resampling. With class weights, each class counts the same.

    Only stars with every colour count. SMOTE takes fewer neighbours where a class is small, and no class of one star.
    """
    sample = sample[np.isfinite(colours_of(sample)).all(axis=1)].without_small_classes(2)
    if len(sample.classes) < 2:
        raise MassclassError("Resampling needs two classes with two stars each that have every colour.")
    x, neighbors = colours_of(sample), fitting_neighbors(sample.y, settings)
    table = Table({"class": list(sample.classes)}, meta={"experiment": "resampling"})
    for method in reversed(RESAMPLINGS):
        sampler = make_sampler(method, neighbors, seed, sample.classes, sample.y)
        y = sample.y if sampler is None else sampler.fit_resample(x, sample.y)[1]
        if method == "weights":
            table[method] = round(len(y) / len(sample.classes))
        else:
            table[method] = np.bincount(y, minlength=len(sample.classes))
    return table


def correlations(sample: Sample) -> Table:
    """Correlate the bands and the stellar parameters, over the stars that have them all."""
    x = np.column_stack([sample.stars.mag, sample.stars.parameters])
    names = [*(band.label for band in sample.bands), *sample.parameters]
    matrix = np.asarray(np.corrcoef(x[np.isfinite(x).all(axis=1)].T))
    return rounded(Table([names, *matrix], names=["input", *names]), experiment="correlations")
