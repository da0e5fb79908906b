"""How many Milky Way stars, quasars and galaxies there are on the sky, from published figures."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ...hints import Floats
from ...surveys.registry import bands_named
from ..grid.tracks import track_points

_STARS = (
    "PARSEC isochrones (Bressan et al. 2012) with the mass function of Kroupa 2001 and the bolometric corrections of "
    "Pecaut & Mamajek 2013, in the discs of Juric et al. 2008 and the halo of Deason et al. 2011, with the halo's "
    "local share from Bensby et al. 2003, scaled to the nearby stars of Golovin et al. 2023"
)
#: The kinds that `sky_counts` returns, each with the source of its counts.
SOURCES = {
    "warm star": _STARS,
    "M dwarf": _STARS,
    "quasar": "Richards et al. 2006; Palanque-Delabrouille et al. 2013; the faint slope of Richards et al. 2005",
    "galaxy": "Driver et al. 2016, in VISTA J and WFC3 F125W",
}

# Galaxies in a square degree and half a magnitude, by J. The ends are extended along the neighbouring slope.
_GALAXIES = {
    5: 2e-6, 12: 0.0894, 14: 1.74, 16: 26.5, 18: 293, 20: 2255, 22: 10162, 24: 37895, 26: 106421, 28: 350843, 30: 780000
}  # fmt: skip
# Quasars in a square degree and a quarter of a magnitude, by i, which is taken for J: their spectra are nearly flat.
# The count at 22.25 makes the sum to there the 176 of Palanque-Delabrouille et al., and it then rises by 0.31 dex in a
# magnitude. Brighter than 16 it falls by 0.6 dex in a magnitude, as for any uniform population.
_QUASARS = {5: 1.2e-9, 16.225: 0.0065, 17.225: 0.0695, 18.225: 0.55, 19.225: 2.62, 22.25: 41, 30: 10400}

# The Sun's distance from the Galactic centre, in parsecs.
_R_SUN = 8000.0
# Stars in a cubic parsec near the Sun: the 4,966 dwarfs and giants within 25 pc.
_LOCAL_DENSITY = 4966 / (4 / 3 * np.pi * 25**3)
# An M dwarf is cooler than this, in K: midway between K9 and M0.
_WARMEST_M = 3890.0
# It has a higher log g than this, and a giant a lower one.
_DWARF_LOG_G = 3.5
# The Sun's absolute bolometric magnitude (IAU 2015).
_SUN_MBOL = 4.74
# The step of the absolute magnitudes in J at which the local stars are counted.
_STEP = 0.25
_ABSOLUTE = np.arange(-8, 14, _STEP)


def _disc(length: float, height: float, radius: Floats, z: Floats) -> Floats:
    return np.asarray(np.exp((_R_SUN - radius) / length - np.abs(z) / height))


def _halo(radius: Floats, z: Floats) -> Floats:
    """Return a flattened power law that steepens at 27 kpc."""
    flattened, knee = np.hypot(radius, z / 0.6), 27_000
    return np.asarray((flattened / knee) ** -np.where(flattened < knee, 2.3, 4.6) * (_R_SUN / knee) ** 2.3)


@dataclass(frozen=True)
class _Component:
    """A part of the Milky Way. `density` is by radius and height in parsecs, and is 1 at the Sun."""

    density: Callable[[Floats, Floats], Floats]
    local_share: float
    metallicity: float
    log_ages: tuple[float, float]


_MILKY_WAY = (
    # Stars under a gigayear old keep close to the plane, and are left out.
    _Component(partial(_disc, 2600, 300), 1 / 1.12, 0.0, (9.0, 10.0)),
    _Component(partial(_disc, 3600, 900), 0.12 / 1.12, -0.6, (10.0, 10.1)),
    _Component(_halo, 0.0015, -1.5, (10.0, 10.1)),
)


def sky_counts(data: Path, magnitudes: Floats, latitude: Floats, longitude: Floats) -> dict[str, Floats]:
    """Return log10 of the sources in a square degree and a magnitude, for each kind in `SOURCES`.

    The Milky Way has no dust and no bulge here, so the stars' counts are rough within 10 degrees of its plane.

    Parameters
    ----------
    data : Path
        The folder of the training data, for its isochrones and its sequence of dwarfs.
    magnitudes : numpy.ndarray
        AB in J, from 5 to 30, and free of reddening.
    latitude, longitude : numpy.ndarray
        Galactic, in degrees. They are broadcast together, and the magnitudes become the last axis of each result.
    """
    parsecs = 10 ** (1 + (magnitudes[:, None] - _ABSOLUTE) / 5)
    lat, lon = (np.radians(angle)[..., None, None] for angle in np.broadcast_arrays(latitude, longitude))
    along = parsecs * np.cos(lat)
    radius = np.hypot(_R_SUN - along * np.cos(lon), along * np.sin(lon))
    volume = np.radians(1) ** 2 * parsecs**3 * np.log(10) / 5
    stars = sum(
        (part.density(radius, parsecs * np.sin(lat)) * volume) @ _local_stars(data, part) for part in _MILKY_WAY
    )
    warm, m_dwarfs = np.moveaxis(np.log10(stars), -1, 0)

    def tabulated(counts: dict[int, float] | dict[float, float], bins_in_a_magnitude: int) -> Floats:
        per_magnitude = bins_in_a_magnitude * np.array(list(counts.values()))
        return np.broadcast_to(np.interp(magnitudes, list(counts), np.log10(per_magnitude)), warm.shape)

    return dict(zip(SOURCES, (warm, m_dwarfs, tabulated(_QUASARS, 4), tabulated(_GALAXIES, 2)), strict=True))


def _local_stars(data: Path, part: _Component) -> Floats:
    """Return the stars in a cubic parsec at the Sun, for each of `_ABSOLUTE`: the warm ones, then the M dwarfs."""
    points = track_points(data / "evolution", part.metallicity)
    points = points[(points["log_age"] >= part.log_ages[0]) & (points["log_age"] <= part.log_ages[1])]
    absolute = _SUN_MBOL - 2.5 * points["log_l"] - _bolometric_correction(data, points["log_teff"])
    is_m_dwarf = (10 ** points["log_teff"] < _WARMEST_M) & (points["log_g"] > _DWARF_LOG_G)
    weight = points["weight"] / points["weight"].sum() * _LOCAL_DENSITY * part.local_share
    edges = np.append(_ABSOLUTE, _ABSOLUTE[-1] + _STEP) - _STEP / 2
    return np.column_stack(
        [np.histogram(absolute, edges, weights=weight * rows)[0] for rows in (~is_m_dwarf, is_m_dwarf)]
    )


def _bolometric_correction(data: Path, log_teff: Floats) -> Floats:
    """Return M_bol less the absolute AB magnitude in J, as it is for dwarfs."""
    lines = (data / "contaminants" / "dwarf_sequence.txt").read_text("utf-8").splitlines()
    first, last = (next(k for k, line in enumerate(lines) if line.startswith(name)) for name in ("B0V", "M9V"))
    sequence, bolometric, vega = np.loadtxt(lines[first : last + 1], usecols=(2, 5, 21))[::-1].T
    (band,) = bands_named("2mass.J")
    return np.asarray(np.interp(log_teff, sequence, bolometric - vega - band.vega_to_ab))
