"""The grid that ships: the synthetic magnitudes of model stars, and what the tracks say of them.

Each model stands for its neighbourhood. Its magnitudes are linear in two parameters, which are counted in spreads from
the model's own values: the temperature, and the amount of its surroundings (or, for a bare star, the gravity).
`training.grid.rebuild` makes the file.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..hints import Arrays, Floats, Ints
from ..surveys.records import Band

FILE = Path(__file__).with_name("grid.npz")
#: The parts of a model's light, along the second axis of `SEDGrid.light`.
SEEN, PHOTOSPHERE, ADDED = range(3)
#: The surroundings that are interstellar dust.
GLOWING = ("glow", "blend")

# These arrays are stored as integers, in steps of this size, which is far below the models' own errors.
_ROUNDED = ("light", "metals", "extinction", "evolution", "drawn")
_STEP = 0.002
# The narrowest that a band without a curve is taken to be, in the logarithm of the wavelength: as the nodes are apart.
_NARROWEST = 0.02


class Evolution(NamedTuple):
    """The stars on the tracks: by range of mass (under and over 8 solar masses), `SEDGrid.locus` and `SEDGrid.log_l`.

    `number` is for a galaxy that has always formed one solar mass a year. The others are means and variances of
    log10 of the initial mass in solar masses, and of the age in years.
    """

    number: Floats
    log_mass: Floats
    log_mass_variance: Floats
    log_age: Floats
    log_age_variance: Floats


@dataclass(frozen=True, eq=False)
class SEDGrid:
    """Model stars of one solar luminosity at 10 pc. The filters are `curves`, and then narrow bands at `nodes`.

    Attributes
    ----------
    star, log_teff, log_teff_spread, surroundings, amount, amount_spread, share
        The tags of each model, as `training.grid.model_stars.ModelStar` explains them.
    log_mass_loss
        Log10 of a shell's solar masses a year, which grow as the root of the luminosity. NaN without a shell.
    light
        AB magnitudes, by model, part of the light, term and filter. The terms are the model's own magnitude, and its
        change for one spread of each parameter.
    metals
        What each of `metallicities` adds to the magnitudes, by model, metallicity and filter.
    extinction
        Magnitudes for each magnitude of A_V between neighbouring `extinctions`, by model, interval and filter.
    locus
        For each model, its row in `evolution`.
    evolution
        By `track_metallicities`, range of mass, locus, quantity and `log_l`: log10 of the number of stars, and the
        mean and the spread of their log mass and of their log age.
    drawn
        Log Teff and log L along tracks for a diagram, by `drawn_metallicities`, `drawn_masses` and step.
    """

    star: np.ndarray
    log_teff: Floats
    log_teff_spread: Floats
    surroundings: np.ndarray
    amount: Floats
    amount_spread: Floats
    share: Floats
    log_mass_loss: Floats
    curves: np.ndarray
    nodes: Floats
    light: Floats
    metallicities: Floats
    metals: Floats
    extinctions: Floats
    extinction: Floats
    locus: Ints
    track_metallicities: Floats
    log_l: Floats
    evolution: Floats
    drawn_metallicities: Floats
    drawn_masses: Ints
    drawn: Floats

    @classmethod
    def read(cls, path: Path) -> SEDGrid:
        """Read a file of the arrays that `packed` gives."""
        with np.load(path) as arrays:
            return cls(**{name: values * _STEP if name in _ROUNDED else values for name, values in arrays.items()})

    def covers(self, band: Band) -> bool:
        """Say whether the models reach a band, and its magnitudes can be turned into fluxes."""
        return bool(band.system and band.wavelength and self.nodes[0] <= band.wavelength <= self.nodes[-1])

    def magnitudes(
        self, bands: Sequence[Band], metallicity: float, models: Ints, av: Floats, part: int = SEEN
    ) -> Floats:
        """Return the magnitudes of `models`, each behind its own `av`, in the bands' own systems.

        The axes are model, term and band. The terms are the magnitude, and its change for one magnitude of A_V and
        for one spread of each of the two parameters.
        """
        own, warmer, further = np.moveaxis(self.light[models, part], 1, 0)
        metals = interpolation_weights(metallicity, self.metallicities) @ self.metals[models]
        slopes = self.extinction[models]
        crossed = np.clip(av[:, None] - self.extinctions[:-1], 0, np.diff(self.extinctions))
        interval = np.clip(np.searchsorted(self.extinctions, av) - 1, 0, slopes.shape[1] - 1)
        centre = own + metals + np.einsum("mi,mif->mf", crossed, slopes)
        terms = np.stack([centre, slopes[np.arange(len(models)), interval], warmer, further], axis=1)
        return np.stack([self._through(band, terms) for band in bands], axis=-1)

    def _through(self, band: Band, terms: Floats) -> Floats:
        """Pick a band's filter. A band without a curve is a Gaussian of its wavelength and width."""
        if band.curve in self.curves:
            found = terms[..., list(self.curves).index(band.curve)].copy()
        else:
            centre, at_nodes = band.wavelength or 1.0, terms[..., len(self.curves) :]
            sigma = max((band.width or 0.2 * centre) / centre / 2.355, _NARROWEST)
            response = np.exp(-0.5 * (np.log(self.nodes / centre) / sigma) ** 2)
            flux = 10 ** (-0.4 * at_nodes[:, 0]) * response / response.sum()
            found = np.einsum("mtn,mn->mt", at_nodes, flux / flux.sum(axis=1, keepdims=True))
            found[:, 0] = -2.5 * np.log10(flux.sum(axis=1))
        found[:, 0] -= band.to_ab(band.system)
        return np.asarray(found)

    def tracks(self, metallicity: float) -> Evolution:
        """Return the stars on the tracks. Between the tracks' metallicities, the two nearest sets share them."""
        log_number, *moments = np.moveaxis(self.evolution, 3, 0)
        numbers = 10**log_number * interpolation_weights(metallicity, self.track_metallicities)[:, None, None, None]
        found = [numbers.sum(axis=0)]
        for means, spreads in (moments[:2], moments[2:]):
            mean = np.average(means, axis=0, weights=numbers)
            found += [mean, np.average(spreads**2 + (means - mean) ** 2, axis=0, weights=numbers)]
        return Evolution(*found)


def interpolation_weights(values: ArrayLike, nodes: Floats | list[float]) -> Floats:
    """Return each node's weight in linear interpolation, along the first axis. Beyond the ends, the last node holds."""
    return np.array([np.interp(np.asarray(values), nodes, one) for one in np.eye(len(nodes))])


def packed(grid: SEDGrid) -> Arrays:
    """Return the arrays of a grid's file."""
    arrays = {field.name: getattr(grid, field.name) for field in fields(grid)}
    return arrays | {name: np.rint(arrays[name] / _STEP).astype(np.int16) for name in _ROUNDED}


@cache
def bundled_grid() -> SEDGrid:
    """Return the grid that ships."""
    return SEDGrid.read(FILE)
