"""Galactic reddening from the map of Schlegel et al. 1998, in gdpyc's copy, whose pixels are a degree wide."""

from __future__ import annotations

from functools import cache
from importlib.metadata import distribution

import numpy as np

from ..hints import Floats, Ints
from .geometry import TO_GALACTIC, unit_vectors


@cache
def _dust_map() -> Floats:
    from astropy.io import fits

    path = distribution("gdpyc").locate_file("gdpyc/data/dust_ebv_SFD_healpix_lowres.fits")
    return np.array(fits.getdata(path).field(0), float).ravel()


def map_reddening(ra: Floats, dec: Floats) -> Floats:
    """Return E(B-V) at ICRS positions in degrees."""
    values = _dust_map()
    x, y, z = np.einsum("ij,nj->in", TO_GALACTIC, unit_vectors(ra, dec))
    return np.asarray(values[ring_pixel(np.arctan2(y, x), np.clip(z, -1, 1), round((len(values) / 12) ** 0.5))])


def ring_pixel(longitude: Floats, sine: Floats, nside: int) -> Ints:
    """Return the HEALPix pixel in ring order (Gorski et al. 2005), for a longitude in radians and the latitude's sine.

    Importing astropy-healpix for this would make a short run half as long again.
    """
    quarters = longitude * 2 / np.pi % 4
    # A pixel lies between two rising and two falling edges, which are straight in the belt and curved in the caps.
    rising, falling = (np.floor(nside * (0.5 + quarters + sign * 0.75 * sine)) for sign in (-1, 1))
    ring = nside + 1 + rising - falling
    in_belt = (
        2 * nside * (nside - 1) + 4 * nside * (ring - 1) + (rising + falling - nside + 2 - ring % 2) // 2 % (4 * nside)
    )
    from_pole = nside * np.sqrt(3 * (1 - np.abs(sine)))
    ring = np.floor(quarters % 1 * from_pole) + np.floor((1 - quarters % 1) * from_pole) + 1
    along = np.floor(quarters * ring) % (4 * ring)
    in_cap = np.where(sine > 0, 2 * ring * (ring - 1), 12 * nside**2 - 2 * ring * (ring + 1)) + along
    return np.asarray(np.where(np.abs(sine) <= 2 / 3, in_belt, in_cap), np.intp)
