"""Where a mask lies on the sky, and where sources lie on the mask.

A place on a mask is ``along`` and ``across``, in arcseconds from its centre. ``along`` runs with the slits, towards the
position angle. ``across`` runs with the spectra, 90 degrees short of that angle: west, when the slits point north.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from astropy import units as u

from ..hints import Floats
from ..sky.geometry import east_and_north, moved, unit_vectors

_ARCSEC = u.rad.to(u.arcsec)


@dataclass(frozen=True)
class Pointing:
    """The centre of a mask, and the position angle of its slits from north through east. All are in degrees."""

    ra: float
    dec: float
    pa: float

    def on_mask(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the places on this mask of some unit vectors."""
        along, across = on_masks(np.array([[self.ra, self.dec, self.pa]]), points)
        return along[0], across[0]

    def on_sky(self, along: Floats, across: Floats) -> tuple[Floats, Floats]:
        """Return the RA and Dec of places on this mask."""
        return moved(self.ra, self.dec, *east_and_north(along / 3600, across / 3600, self.pa))


def on_masks(pointings: Floats, points: Floats) -> tuple[Floats, Floats]:
    """Return the places of unit vectors on many masks: a row for each (ra, dec, pa), and a column for each vector."""
    ra, dec, pa = pointings.T
    east, north = unit_vectors(ra + 90, np.zeros(len(ra))), unit_vectors(ra, dec + 90)
    sin, cos = np.sin(np.radians(pa))[:, None], np.cos(np.radians(pa))[:, None]
    # The far side of the sky would be projected onto the mask too.
    scale = np.where(unit_vectors(ra, dec) @ points.T > 0, _ARCSEC, np.nan)
    return (sin * east + cos * north) @ points.T * scale, (sin * north - cos * east) @ points.T * scale
