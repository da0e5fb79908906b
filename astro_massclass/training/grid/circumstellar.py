"""What surrounds a star: a shell of dust, an ionised wind, or a disc."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from ...hints import Floats
from ...sed.grid import interpolation_weights
from ...surveys.derive import planck
from .wavelength_grid import GRID, LIGHT, ONE_SUN, V_MICRON, column, luminosity, scaled

#: The speed of every dusty wind, in km/s: a round figure for red supergiants.
WIND_SPEED = 20.0
#: The temperature in K at which dust condenses, at a shell's inner edge.
CONDENSATION = 1000.0

# Where the opacity is fitted, in micron: closest across the silicates' bands at 10 and 18 micron.
_NODES = np.array([0.2, 0.36, 0.55, 0.7, 0.85, 1.15, 1.7, 2.5, 4, 6, 7.5, 8.5, 9.7, 11, 13, 15, 18, 22, 30, 60, 200])
# Dust's emission is smooth, and is worked out at these wavelengths.
_COARSE = np.unique(np.concatenate([np.geomspace(0.3, 200, 60), _NODES[2:]]).round(3))
# The layers of a steady wind, as the inner radius over their own: that share of the optical depth lies outside each.
_EDGES = np.geomspace(1e-3, 1, 21)
_LAYERS = np.sqrt(_EDGES[1:] * _EDGES[:-1])
# The DUSTY models that the opacity is fitted to: of this star, and the thinnest shells. They are for 10,000 Suns.
_LIBRARY_TEFF = 3400
_LIBRARY_SHELLS = 3
_LIBRARY_LOG_L = 4.0
# How much a bend in the opacity counts in that fit, against a misfit of the spectrum.
_SMOOTHING = 0.3
# The inner radius goes as this power of its temperature, for grains whose opacity falls as the wavelength.
_INNER_RADIUS_SLOPE = -2.5


@dataclass(frozen=True)
class Dust:
    """A kind of grain in a steady, spherical wind, fitted to the radiative transfer of DUSTY.

    The optical depth `tau` is the dimming of the star in V, so it leaves out what is only scattered.

    Attributes
    ----------
    opacity
        At `_NODES`, relative to V.
    cooling
        The temperature falls as this power of the radius.
    rate
        Solar masses a year, for an optical depth of 1, one solar luminosity and dust that forms at `CONDENSATION`.
    """

    opacity: Floats
    cooling: float
    rate: float

    def shell(self, stars: Floats, tau: ArrayLike, inner: ArrayLike = CONDENSATION) -> Floats:
        """Put each star in a shell, with this temperature at its inner edge. It gives back all that it absorbs."""
        dimmed = self.dimmed(stars, tau)
        logs = np.log(np.maximum(self._emission(tau, inner), 1e-300))
        weights = interpolation_weights(np.log(GRID), np.log(_COARSE))
        emission = np.exp(logs @ weights) * (_COARSE[0] < GRID) * ONE_SUN
        return np.asarray(dimmed + column(luminosity(stars - dimmed)) * emission)

    def dimmed(self, stars: Floats, tau: ArrayLike) -> Floats:
        """Return the starlight that gets through a shell."""
        return np.asarray(stars * np.exp(-column(tau) * self._opacity(GRID)))

    def mass_loss(self, tau: ArrayLike, log_l: ArrayLike, inner: ArrayLike = CONDENSATION) -> Floats:
        """Return solar masses a year, of gas and dust, for `WIND_SPEED` and DUSTY's gas-to-dust ratio of 200."""
        radius = 10 ** (np.asarray(log_l) / 2) * (np.asarray(inner) / CONDENSATION) ** _INNER_RADIUS_SLOPE
        return np.asarray(self.rate * np.asarray(tau) * radius)

    def _opacity(self, micron: Floats) -> Floats:
        return np.asarray(np.exp(np.interp(np.log(micron), np.log(_NODES), np.log(self.opacity))))

    def _emission(self, tau: ArrayLike, inner: ArrayLike) -> Floats:
        """Return the dust's light at `_COARSE`, for each unit of frequency and with a sum of 1."""
        opacity = self._opacity(_COARSE)
        light = np.zeros(())
        for layer, mass in zip(_LAYERS, -np.diff(1 / _EDGES), strict=True):
            kelvin = column(inner) * layer**self.cooling
            light = light + opacity * planck(_COARSE, kelvin) * np.exp(-column(tau) * opacity * layer) * mass
        return np.asarray(light / column(-np.trapezoid(light, LIGHT / _COARSE)))


def dusty_models(folder: Path, name: str) -> tuple[Floats, Table]:
    """Return the thinnest DUSTY models of ``silicates`` or ``amorphous-carbon``, and their parameters.

    They are at `_COARSE`, for each unit of frequency and with a sum of 1.
    """
    models, about = (Table.read(folder / "dust_shells" / f"{name}_{part}.hdf5") for part in ("models", "outputs"))
    wanted = (about["teff"] == _LIBRARY_TEFF) & (about["number"] <= _LIBRARY_SHELLS)
    spectra = []
    for micron, energy in models[wanted]:
        f_nu = energy * micron / LIGHT / np.trapezoid(energy, np.log(micron))
        spectra.append(np.exp(np.interp(np.log(_COARSE), np.log(micron), np.log(np.maximum(f_nu, 1e-300)))))
    return np.array(spectra), about[wanted]


def fit_dust(folder: Path, name: str) -> Dust:
    """Fit the grains of ``silicates`` or ``amorphous-carbon`` to the DUSTY models."""
    wanted, about = dusty_models(folder, name)
    depth, inner = np.asarray(about["odep"], float), np.asarray(about["tinner"], float)
    star = planck(_COARSE, _LIBRARY_TEFF)
    star /= -np.trapezoid(star, LIGHT / _COARSE)
    # Light that is this far below the peak is never measured, and does not count.
    floor = 1e-4 * wanted.max(axis=1, keepdims=True)

    def misfit(guess: Floats) -> Floats:
        dust = Dust(np.exp(guess[1:]), guess[0], 0.0)
        dimmed = star * np.exp(-column(depth) * dust._opacity(_COARSE))
        absorbed = -np.trapezoid(star - dimmed, LIGHT / _COARSE)
        found = dimmed + column(absorbed) * dust._emission(depth, inner)
        return np.append(np.log((found + floor) / (wanted + floor)), np.diff(guess[1:], 2) * _SMOOTHING)

    cooling, *logs = least_squares(misfit, [0.45, *np.log(10 / _NODES)], ftol=1e-3).x
    # So far the opacity is for each unit of the library's optical depth, which is at 10 micron.
    in_v = np.exp(logs[list(_NODES).index(V_MICRON)])
    rates = np.asarray(about["mdot"] / about["vexp"]) * WIND_SPEED / (depth * in_v) / 10 ** (_LIBRARY_LOG_L / 2)
    return Dust(np.exp(logs) / in_v, cooling, float(np.median(rates[inner == CONDENSATION])))


def with_wind(stars: Floats, excess: ArrayLike, slope: ArrayLike = 0.6) -> Floats:
    """Add an ionised wind's free-free light, `excess` times as bright as the star at 4.5 micron.

    Its flux density goes as the frequency to the power `slope`: 0.6 for a thick wind (Wright & Barlow 1975), and
    near 0 for a thin one. Gas of 20,000 K cuts it off in the optical.
    """
    light = GRID ** -column(slope) * np.exp(-0.7 / GRID)
    return np.asarray(stars + column(excess) * scaled(light, stars, 4.5))


def with_disc(stars: Floats, share: ArrayLike, inner: ArrayLike = 1200.0) -> Floats:
    """Add the hot dust of a disc that lies clear of the line of sight, and gives back this `share` of the starlight.

    Its rings are black bodies, from `inner` K down to a fifth of that. The cooler give less light.
    """
    rings = np.geomspace(1, 0.2, 6)
    light = sum(planck(GRID, column(inner) * ring) * ring**-3.0 for ring in rings)
    return np.asarray(stars + column(share) * light / column(luminosity(np.asarray(light))))
