"""The wavelengths that all spectra share, and how spectra are resampled, scaled, mixed and reddened along them.

Every spectrum is a row of flux densities along `GRID`. A star's is in Jy, for one solar luminosity at 10 pc.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from astropy import constants
from astropy import units as u
from numpy.typing import ArrayLike

from ...hints import Floats
from ...surveys.derive import extinction_law

#: In micron, even in log wavelength. A cell is 18 angstroms wide at H alpha, as are HST's narrowest filters.
GRID = np.geomspace(0.05, 40.0, 2400)
#: The width of a cell in the logarithm of the wavelength.
STEP = float(np.log(GRID[1] / GRID[0]))
#: The speed of light in micron per second.
LIGHT = float(constants.c.to_value(u.micron / u.s))
#: The flux of one solar luminosity at 10 pc, in Jy Hz.
ONE_SUN = float((constants.L_sun / (4 * np.pi * (10 * u.pc) ** 2)).to_value(u.Jy * u.Hz))
#: The flux of one erg per second at 10 pc, in Jy Hz.
ONE_ERG = ONE_SUN / float(constants.L_sun.to_value(u.erg / u.s))
#: The wavelength of A_V, in micron.
V_MICRON = 0.55
#: The edges of the cells, in micron.
EDGES = GRID[0] * np.exp(STEP * (np.arange(len(GRID) + 1) - 0.5))
# No part of a spectrum is taken to be fainter than this share of its peak, so that logarithms stay finite.
_FLOOR = 1e-10


def resampled(micron: Floats, f_nu: Floats) -> Floats:
    """Average a spectrum over the cells of `GRID`, which keeps the flux of its lines. It ends as Rayleigh-Jeans."""
    order = np.argsort(micron)
    log_micron, f_nu = np.log(micron[order]), np.asarray(f_nu[order], float)
    last, floor = np.flatnonzero(f_nu > 0)[-1], _FLOOR * f_nu[micron[order] < GRID[-1]].max()
    fine = np.union1d(log_micron[: last + 1], np.log(EDGES))
    flux = np.exp(np.interp(fine, log_micron, np.log(np.maximum(f_nu, floor)), left=np.log(floor)))
    beyond = fine > log_micron[last]
    end = slice(max(last - 3, 0), last + 1)
    flux[beyond] = np.median(f_nu[end] * np.exp(2 * log_micron[end])) * np.exp(-2 * fine[beyond])
    total = np.concatenate([[0], np.cumsum(np.diff(fine) * (flux[1:] + flux[:-1]) / 2)])
    return np.asarray(np.maximum(np.diff(np.interp(np.log(EDGES), fine, total)) / STEP, floor))


def from_f_lambda(angstrom: Floats, f_lambda: Floats) -> Floats:
    """Resample a spectrum, and scale it to one solar luminosity. Its light beyond the ends of `GRID` counts too."""
    micron, f_lambda = np.asarray(angstrom, float) / 1e4, np.asarray(f_lambda, float)
    return resampled(micron, f_lambda * micron**2 / LIGHT * ONE_SUN / np.abs(np.trapezoid(f_lambda, micron)))


def luminosity(spectra: Floats) -> Floats:
    """Return the solar luminosities that each spectrum has within `GRID`."""
    return np.asarray(spectra @ (LIGHT / GRID * STEP / ONE_SUN))


def one_sun(spectra: Floats) -> Floats:
    """Scale spectra that lie within `GRID` to one solar luminosity."""
    return np.asarray(spectra / luminosity(spectra)[..., None])


def level(spectra: Floats, micron: float) -> Floats:
    """Return each spectrum's mean flux density within 4% of a wavelength, as a column."""
    return np.asarray(spectra[..., np.abs(np.log(GRID / micron)) < 0.04].mean(axis=-1, keepdims=True))


def scaled(light: Floats, stars: Floats, micron: float) -> Floats:
    """Scale `light` to be as bright as each star at one wavelength."""
    return np.asarray(light * level(stars, micron) / level(light, micron))


def column(values: ArrayLike) -> Floats:
    """Shape one value, or one for each spectrum, so that it multiplies spectra."""
    return np.asarray(values, float)[..., None]


def mixed(spectra: Floats, nodes: ArrayLike, values: ArrayLike) -> Floats:
    """Interpolate spectra in their logarithm, between rising nodes. Beyond the ends, the last spectrum holds."""
    place = np.interp(np.asarray(values, float), np.asarray(nodes, float), np.arange(len(spectra)))
    below = np.minimum(place.astype(int), len(spectra) - 2)
    logs, share = np.log(spectra), column(place - below)
    return np.asarray(np.exp(logs[below] * (1 - share) + logs[below + 1] * share))


@cache
def reddening_law() -> Floats:
    """Return the extinction along `GRID` for each magnitude of E(B-V) on the scale of Schlegel et al. 1998."""
    return extinction_law(GRID)


def behind_dust(spectra: Floats, av: ArrayLike) -> Floats:
    """Put each spectrum behind a screen of interstellar dust, of `av` magnitudes in V."""
    law = reddening_law() / np.interp(V_MICRON, GRID, reddening_law())
    return np.asarray(spectra * np.exp(column(av) * (-0.4 * np.log(10) * law)))
