"""Where each row lies: its Galactic latitude, its radius in its host, and what Gaia says of it."""

from __future__ import annotations

import numpy as np

from ..hints import Floats, Ints
from .astrometry import PARALLAX_FLOOR, Astrometry
from .geometry import TO_GALACTIC, unit_vectors
from .registry import GALAXIES, Galaxy

# Discs are thick and warped, and dwarfs are irregular, so no host is taken to be thinner than this on the sky.
_THINNEST = 0.35

# Gaia's errors are too small by about this factor in crowded hosts (Maravelias et al. 2022 fit 1.2 to 1.5), and this
# share of solutions is spurious, or more where the fit is poor.
_ERROR_FACTOR, _SPURIOUS, _SPURIOUS_IF_POOR = 1.25, 0.002, 0.1
# The spread of Milky Way stars: proper motion in each axis in mas/yr, and the mean and width of the parallax in mas.
_FIELD_MOTION, _FIELD_PARALLAX = 5.0, (0.7, 0.7)
#: What an ``mc_foreground`` that came with a table counts for, without astrometry: as much as astrometry ever can.
MARKED_EVIDENCE = 1 / _SPURIOUS


def sin_latitude(ra: Floats, dec: Floats, host: Ints) -> Floats:
    """Return |sin b|: that of the host, for rows that have one. NaN where neither is known."""
    centres = unit_vectors(*np.array([(galaxy.ra, galaxy.dec) for galaxy in GALAXIES]).T)
    sine = np.append(centres @ TO_GALACTIC[2], np.nan)[host]
    rows = np.flatnonzero((host < 0) & np.isfinite(ra))
    sine[rows] = (unit_vectors(ra[rows], dec[rows]) * TO_GALACTIC[2]).sum(axis=1)
    return np.abs(sine)


def _r25(galaxy: Galaxy) -> float:
    """Return the radius in radians. The isophote is too small for the dwarfs."""
    return float(np.radians(max(galaxy.d25 / 2, 1.5 * galaxy.half_light) / 60))


def host_size(host: Ints) -> Floats:
    """Return the R25 of each row's host, in kiloparsecs; NaN without one."""
    return np.array([*(1000 * galaxy.mpc * _r25(galaxy) for galaxy in GALAXIES), np.nan])[host]


def host_radius(ra: Floats, dec: Floats, host: Ints, thinnest: float = _THINNEST) -> Floats:
    """Return the distance from the host's centre in the plane of its disc, in units of R25; NaN where unknown."""
    radius = np.full(len(ra), np.nan)
    for k in np.flatnonzero(np.bincount(host + 1, minlength=1)[1:]):
        galaxy, rows = GALAXIES[k], np.flatnonzero(host == k)
        # Single precision is good to a tenth of an arcsecond here, and several times quicker.
        along = np.radians(ra[rows] - galaxy.ra).astype(np.float32)
        across, centre = np.radians(dec[rows] - galaxy.dec).astype(np.float32), np.float32(np.radians(galaxy.dec))
        cos_dec, bend = np.cos(across + centre), 2 * np.sin(along / 2) ** 2
        east, north = cos_dec * np.sin(along), np.sin(across) + cos_dec * np.sin(centre) * bend
        is_behind = np.cos(across) < cos_dec * np.cos(centre) * bend
        sin, cos = float(np.sin(np.radians(galaxy.pa))), float(np.cos(np.radians(galaxy.pa)))
        major, minor = east * sin + north * cos, (east * cos - north * sin) / max(galaxy.axis_ratio, thinnest)
        radius[rows] = np.where(is_behind, 1, np.sqrt(major**2 + minor**2)) / _r25(galaxy)
    return radius


def host_motion(host: Ints, distmod: Floats) -> Floats:
    """Return each row's `Galaxy.motion`. An unknown host may move at 350 km/s, as the Clouds do, in any direction."""
    motion = np.array([*(galaxy.motion for galaxy in GALAXIES), (0.0, 0.0, 0.0)])[host]
    motion[host < 0, 2] = np.fmax(350 / 4.74 * 100 * 10 ** (-0.2 * distmod[host < 0]), 0.05)
    return motion


def gaia_evidence(astrometry: Astrometry, distmod: Floats) -> Floats:
    """Return how much likelier a row's astrometry is for a Milky Way star, and for a galaxy, than for a member.

    Weak measurements count for little and strong ones for much: there is no cut in magnitude or error.
    """
    evidence = np.ones((len(distmod), 2))
    rows = np.flatnonzero(np.isfinite(astrometry.values + astrometry.errors).any(axis=1))
    values, errors = astrometry.values[rows], _ERROR_FACTOR * astrometry.errors[rows]
    motion = np.zeros((len(rows), 3)) if astrometry.motion is None else astrometry.motion[rows]
    parallax = np.nan_to_num(100 * 10 ** (-0.2 * distmod[rows]))
    floor = np.array([0.03, 0.03, PARALLAX_FLOOR])

    def log_density(centre: Floats, spread: Floats, tails: float) -> Floats:
        """Return that of Student's t in each quantity that is measured, up to a constant."""
        variance = errors**2 + spread**2
        return np.asarray(
            np.nansum(
                -np.log(variance) / 2 - (tails + 1) / 2 * np.log1p((values - centre) ** 2 / variance / tails), axis=1
            )
        )

    field = log_density(
        np.array([0, 0, _FIELD_PARALLAX[0]]), np.array([_FIELD_MOTION, _FIELD_MOTION, _FIELD_PARALLAX[1]]), 2
    )
    member = log_density(np.column_stack([motion[:, :2], parallax]), np.maximum(motion[:, [2]] * [1, 1, 0], floor), 60)
    distant = log_density(np.zeros(3), floor, 60)
    spurious = np.where(astrometry.is_poor[rows], _SPURIOUS_IF_POOR, _SPURIOUS)
    # A spurious solution looks like a Milky Way star's, which bounds how much any motion can prove.
    member, distant = (spurious + np.exp(np.minimum(one - field, 30)) for one in (member, distant))
    evidence[rows] = np.column_stack([1 / member, distant / member])
    return evidence
