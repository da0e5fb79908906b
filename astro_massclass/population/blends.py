"""Allow for stars that look like blends only because one of their surveys has a wide beam.

Spitzer's image of a supergiant at a megaparsec often takes in its neighbours, though optical images show one star. The
row then has the colours of a blend, and a field full of such rows gives ``CL`` a large share. The colours can't say
how many of those rows are clusters and how many are single stars, so that is left open.
"""

from __future__ import annotations

import numpy as np

from ..hints import Bools, Floats
from ..photometry.shape import resolution
from ..pipeline.classified import Classified
from .shares import SUPERGIANTS

# In arcsec. IRAC, WISE, 2MASS and GALEX have a larger FWHM, and optical surveys a smaller one.
_WIDE_BEAM = 1.5


def has_two_beams(result: Classified) -> Bools:
    """Return the rows that join a band with a wide beam to one with sharper images."""
    has_sharp, has_wide = found = np.zeros((2, len(result.table)), bool)
    for band in result.bands:
        found[int(resolution(band) > _WIDE_BEAM)] |= np.isfinite(result.magnitudes(band))
    return np.asarray(has_sharp & has_wide)


def unblended(factors: Floats, classes: list[str], doubt: Floats) -> Floats:
    """Return `factors` with less of what ``CL`` gained on the supergiants.

    `doubt` has a value for each fit and cell. At 0 the gain stays, and at 1 all of it is taken away.
    """
    is_supergiant = np.isin(classes, SUPERGIANTS)
    if "CL" not in classes or not is_supergiant.any():
        return factors
    logs, place = np.log(factors), classes.index("CL")
    gain = np.maximum(logs[..., place] - logs[..., is_supergiant].mean(axis=-1), 0)
    logs[..., place] -= doubt * gain
    return np.asarray(np.exp(logs))
