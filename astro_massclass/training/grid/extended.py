"""The spectra of what is not one star: clusters, nebulae, interstellar glow, galaxies and active nuclei."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...hints import Floats
from ...sed.grid import interpolation_weights
from ...surveys.derive import planck
from .photospheres import nearest_file
from .wavelength_grid import GRID, LIGHT, ONE_ERG, STEP, column, from_f_lambda, level, mixed, resampled, scaled

# The files, by their [M/H].
_CLUSTERS = {-1.35: "0001", -0.33: "001", 0.0: "002"}
_NEBULAE = {-1.7: "0.0004", -0.7: "0.004", -0.4: "0.008", 0.0: "0.02"}
_REGIONS = {-1.3: "005", -0.7: "020", -0.4: "040", 0.0: "100"}
# The nebular files' columns for each log U.
_IONISATION = {-3.0: 3, -2.0: 7, -1.0: 11}
# The luminosity of H beta in erg/s for each ionising photon a second, in case B at 10,000 K.
_H_BETA = 4.78e-13
# The ionising photons a second of the nebular continuum's files.
_CONTINUUM_PHOTONS = 1.5e53
_H_ALPHA = 0.6563
# Where the light of stars and gas gives way to that of PAHs, in micron.
_GLOW_BEGINS = (2.5, 3.1)
# The models lack the near-infrared continuum of the smallest grains. This is it at 4.5 micron, relative to the glow at
# 8 micron, and its temperature. They give the glow the colours of the LMC's H II regions.
_GLOW_CONTINUUM = 0.035
_GLOW_KELVIN = 1200.0
# The spectra of the clusters' AGB stars end here, in micron. An old cluster's spectrum continues them.
_AGB_END = 2.3


class Extended:
    """Clusters, nebulae and galaxies. Each argument is one value or one for each source, unless it is a float.

    Parameters
    ----------
    folder : Path
        The folder ``spectra`` of the training data.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def cluster(self, log_age: ArrayLike, metallicity: ArrayLike = 0.0) -> Floats:
        """Return the single-age populations of Maraston 2005, without gas: Jy at 10 pc for one solar mass."""
        shares = interpolation_weights(metallicity, list(_CLUSTERS))
        parts = zip(shares, self._clusters, strict=True)
        return np.asarray(sum(column(share) * mixed(spectra, ages, log_age) for share, (ages, spectra) in parts))

    def nebula(self, log_u: ArrayLike = -2.5, metallicity: float = 0.0, *, continuum: bool = True) -> Floats:
        """Return the light of dust-free gas (Inoue 2011): Jy at 10 pc for one ionising photon a second."""
        name = nearest_file(_NEBULAE, metallicity)
        lines = np.loadtxt(self._folder / "nebular" / f"lines_{name}.dat.gz")
        smooth = np.loadtxt(self._folder / "nebular" / f"continuum_{name}.dat.gz")
        micron, spectra = lines[:, 0] / 1e4, []
        place = np.log(micron / GRID[0]) / STEP
        # Each line is shared between the two nearest cells.
        cells = np.maximum(1 - np.abs(np.arange(len(GRID)) - column(place)), 0) * GRID / (LIGHT * STEP)
        for k in _IONISATION.values():
            strengths = 10 ** (lines[:, k] - lines[np.abs(micron - 0.4861).argmin(), k]) * _H_BETA
            gas = resampled(smooth[:, 0] / 1e4, smooth[:, k]) / _CONTINUUM_PHOTONS
            spectra.append(ONE_ERG * (strengths @ cells + gas * continuum))
        shares = np.stack(list(interpolation_weights(log_u, list(_IONISATION))), axis=-1)
        return np.asarray(shares @ spectra)

    def with_lines(self, stars: Floats, width: ArrayLike, log_u: ArrayLike = -2.5, metallicity: float = 0.0) -> Floats:
        """Add a nebula whose H alpha, with [N II], has an equivalent `width` in angstroms against each star."""
        lines = self.nebula(log_u, metallicity, continuum=False)
        own = lines[..., np.abs(np.log(GRID / _H_ALPHA)) < 0.008].sum(axis=-1, keepdims=True) * STEP * _H_ALPHA * 1e4
        return np.asarray(stars + self.nebula(log_u, metallicity) * column(width) * level(stars, 0.62) / own)

    def hii_regions(self, metallicity: float = 0.0) -> tuple[Floats, Floats]:
        """Return the H II regions of Groves et al. 2008 with their stars, without and with a photodissociation region.

        There is a row for each compactness and pressure. The two arrays share an arbitrary scale, so they can be mixed.
        """
        paths = sorted((self._folder / "hii_regions").glob(f"Mappings_Z{nearest_file(_REGIONS, metallicity)}_*"))
        pairs = []
        for path in paths:
            metres, *columns = np.loadtxt(path).T
            pair = np.array([resampled(metres * 1e6, one * metres**2) for one in columns])
            pairs.append(pair / level(pair[0], 0.55))
        bare, covered = np.swapaxes(pairs, 0, 1)
        return bare, covered

    @cached_property
    def glow(self) -> Floats:
        """The light of interstellar PAHs and warm dust, from the photodissociation regions: 1 Jy at 8 micron."""
        bare, covered = self.hii_regions()
        added = np.maximum(covered - bare, 0)
        light = np.median(added / level(added, 8.0), axis=0) * np.interp(GRID, _GLOW_BEGINS, [0, 1])
        light += _GLOW_CONTINUUM * planck(GRID, _GLOW_KELVIN) / planck(np.array(4.5), _GLOW_KELVIN)
        return np.asarray(light / level(light, 8.0))

    @cached_property
    def galaxies(self) -> dict[str, Floats]:
        """The galaxies of Ilbert et al. 2009 at rest, by name."""
        return self._templates("galaxies")

    @cached_property
    def agn(self) -> dict[str, Floats]:
        """The active nuclei, with and without hosts, of Salvato et al. 2009 at rest, by name."""
        return self._templates("agn")

    def _templates(self, library: str) -> dict[str, Floats]:
        paths = sorted((self._folder / library).glob("*.sed"))
        return {path.stem: from_f_lambda(*np.loadtxt(path, usecols=(0, 1)).T) for path in paths}

    @cached_property
    def _clusters(self) -> list[tuple[Floats, Floats]]:
        found = []
        for name in _CLUSTERS.values():
            gyr, _, angstrom, f_lambda = np.loadtxt(self._folder / "clusters" / f"sed.krz{name}.rhb.gz").T
            ages, micron = np.unique(gyr), angstrom / 1e4
            f_nu = f_lambda * 1e4 * micron**2 / LIGHT * ONE_ERG
            spectra = np.array([resampled(micron[gyr == t], f_nu[gyr == t]) for t in ages])
            has_agb = column(ages >= 0.1) * (GRID > _AGB_END)
            found.append((np.log10(ages) + 9, np.where(has_agb, scaled(spectra[-1], spectra, 2.2), spectra)))
        return found


def redshifted(spectra: Floats, redshifts: ArrayLike) -> Floats:
    """Shift each spectrum, on an arbitrary scale. Intergalactic gas takes much of what lies blueward of Lyman alpha."""
    rest = GRID / (1 + column(redshifts))
    shifted = np.array([np.interp(micron, GRID, one) for micron, one in zip(rest, spectra, strict=True)])
    forest = np.where(rest < 0.1216, np.exp(-0.0018 * (GRID / 0.1216) ** 3.92), 1) * np.where(rest < 0.0912, 0.02, 1)
    return np.asarray(shifted * forest)
