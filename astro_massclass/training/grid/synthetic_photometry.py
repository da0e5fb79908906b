"""The magnitudes of spectra, as filters see them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...hints import Floats
from ...surveys.derive import DATA, response
from ...surveys.records import AB_JY, Band
from .wavelength_grid import EDGES, GRID


def responses(bands: Sequence[Band], data: Path = DATA) -> Floats:
    """Return each band's weights along `GRID`. A band without a curve is a Gaussian of its wavelength and width."""
    rows = []
    for band in bands:
        if band.curve:
            micron, weights = response(band.curve, data)
            rows.append(np.diff(np.interp(EDGES, micron, np.cumsum(weights), left=0)))
        else:
            centre = band.wavelength or 1.0
            rows.append(np.exp(-0.5 * (np.log(GRID / centre) * 2.355 * centre / (band.width or 0.2 * centre)) ** 2))
    return np.asarray(rows / np.sum(rows, axis=1, keepdims=True))


def ab_magnitudes(spectra: Floats, filters: Floats) -> Floats:
    """Return the AB magnitudes of spectra in Jy: a column for each row of `filters`, which are `responses`."""
    return np.asarray(-2.5 * np.log10(np.maximum(spectra @ filters.T / AB_JY, np.finfo(float).tiny)))
