"""How many Milky Way stars, quasars and galaxies there are for each star of the host, by place and magnitude."""

from __future__ import annotations

import numpy as np

from ..hints import Floats
from ..photometry.stars import Environment
from .sed import Singles

# Sources in a square degree and a magnitude, by AB magnitude in J, as powers of ten. They are round figures for
# near-infrared counts, good to a factor of two or so. The stars are those at 30 degrees of Galactic latitude, and
# bright galaxies count only as far as a catalogue of point sources would hold them.
_MAGNITUDES = (5, 9, 11, 13, 15, 17, 19, 21, 23, 25, 30)
_COUNTS = (
    (-1.2, 0.4, 1.15, 1.85, 2.45, 2.7, 2.7, 2.7, 2.6, 2.5, 2.3),  # warm dwarfs and giants
    (-2.0, -0.9, -0.3, 0.7, 1.7, 2.5, 3.0, 3.2, 3.3, 3.3, 3.0),  # M dwarfs
    (-7.0, -5.5, -4.5, -3.2, -1.7, -0.3, 1.1, 2.0, 2.5, 2.7, 2.7),  # quasars
    (-6.0, -4.0, -2.8, -1.5, 0.0, 1.5, 3.0, 3.8, 4.3, 4.6, 4.8),  # galaxies
)
_STEP = 0.02
_TABLE = np.array([np.interp(np.arange(5, 30, _STEP), _MAGNITUDES, counts) for counts in _COUNTS], np.float32)
_TABLE *= np.log(10)
# Star counts rise towards the Galactic plane as this power of 1 / sin b, down to this sin b.
_LATITUDE_POWER, _LOWEST_SINE = 1.4, 0.05

# Stars like the training stars in a square kiloparsec of a star-forming disc's inner part, as seen on the sky: M33 has
# a few thousand red supergiants in about 100.
_HOST_DENSITY = 60.0
# The density is flat out to this radius, in R25, and then falls by e over this length, to this share.
_FLAT, _SCALE_LENGTH, _FLOOR = 0.6, 0.2, 1e-3
# The radius that a row is taken to have if its position or its host is unknown.
_UNKNOWN_RADIUS = 0.85

# Most catalogues were cleaned of the obvious contaminants, or picked for their stars, so the probabilities assume
# this share of each kind. Quasars pass every cut, and are often picked for their colours. The shares were chosen on
# the labelled stars and contaminants of the benchmark.
_SHARE_LEFT = np.array([0.15, 0.5, 6.0, 0.1], np.float32)[:, None]
# A host nearer than this distance modulus covers so much sky that nobody classifies it without cleaning it first.
_NEAREST = 23.5
# Sources of each kind in a magnitude for each star of the host, where no distance gives the host's density.
_WITHOUT_DISTANCE = np.array([0.005, 0.005, 0.005, 0.005], np.float32)[:, None]

# Smaller galaxies are poorer in metals, so their stars lose less mass: for each red supergiant, the SMC has about a
# fifth of the LMC's Wolf-Rayet stars. Their share falls with R25 below this many kiloparsecs, down to this.
_METAL_RICH, _FEWEST_WOLF_RAYET = 4.5, 0.25


def sky_odds(apparent: Singles, distmod: Floats, environment: Environment | None) -> tuple[Singles, Singles]:
    """Return the sources of each kind in a magnitude for each star of the host: in a usual catalogue; on the sky."""
    counts = _TABLE[:, np.clip(np.nan_to_num((apparent - 5) / _STEP), 0, _TABLE.shape[1] - 1).astype(np.intp)]
    radius: Floats | float = _UNKNOWN_RADIUS
    if environment is not None:
        sine = np.maximum(np.nan_to_num(environment.sin_latitude, nan=0.5), _LOWEST_SINE)
        counts[:2] -= (_LATITUDE_POWER * np.log(2 * sine)).astype(np.float32)
        radius = np.nan_to_num(environment.radius, nan=_UNKNOWN_RADIUS)
    profile = np.exp(-np.maximum(radius - _FLAT, 0) / _SCALE_LENGTH) + _FLOOR
    # A degree is 17.45 kpc at a distance modulus of 25.
    per_square_degree = _HOST_DENSITY * profile * 17.45**2 * np.exp(0.921 * (distmod - 25))
    on_sky = np.exp(counts) / per_square_degree.astype(np.float32)
    usual = on_sky * _SHARE_LEFT
    usual[:2] *= np.exp(0.921 * np.minimum(distmod - _NEAREST, 0) * 0.5).astype(np.float32)
    return np.where(np.isnan(distmod), _WITHOUT_DISTANCE, usual), on_sky


def wolf_rayet_share(environment: Environment | None) -> Singles | float:
    """Return how common Wolf-Rayet stars are in each row's host, relative to the spirals and the LMC."""
    if environment is None:
        return 1.0
    return np.asarray(np.fmax(np.fmin(environment.host_size / _METAL_RICH, 1), _FEWEST_WOLF_RAYET), np.float32)


def gaia_odds(environment: Environment | None) -> Singles | float:
    """Return how much likelier each kind is than a star of the host to have a row's astrometry."""
    if environment is None or environment.gaia is None:
        return 1.0
    return np.asarray(environment.gaia.T[[0, 0, 1, 1]], np.float32)
