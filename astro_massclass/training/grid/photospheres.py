"""The spectra of bare stars, each of one solar luminosity."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
from astropy.io import fits
from numpy.typing import ArrayLike

from ...hints import Floats, Singles
from ...surveys.derive import planck
from .wavelength_grid import GRID, column, from_f_lambda, mixed, one_sun, resampled, scaled

#: The nodes of [M/H]: those of Kurucz's models.
METALLICITIES = np.array([-1.0, -0.5, 0.0])
#: How far [M/H] is extrapolated beyond them.
METALLICITY_RANGE = (-1.2, 0.3)
_GRAVITIES = np.array([-0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0])
_TEMPERATURES = np.concatenate([
    [2600, 2800, 3000], np.arange(3200, 4000, 100), np.arange(4000, 8000, 250), np.arange(8000, 12_000, 500),
    np.arange(12_000, 20_000, 1000), np.arange(20_000, 35_000, 2000), np.arange(35_000, 50_001, 2500),
])  # fmt: skip
# The columns of the MARCS files: of the one for log g = 1, and of the others.
_MARCS_WIDE = [2600, 2800, 3000, *range(3200, 4001, 100), 4250, 4500, 5000, 6000, 7000, 8000]
_MARCS_NARROW = [*range(3300, 4001, 100), 4250, 4500]
_MARCS_FILES = {-0.5: "data0-5", 0.0: "data00", 0.5: "data05", 1.0: "data10"}
# MARCS is a magnitude redder in U-B than the LMC's supergiants. With this share of a black body it has their colours.
_VEILING = 0.12
# The temperatures of Pickles's dwarfs, from Pecaut & Mamajek 2013.
_DWARFS = {
    "m6v": 2810, "m5v": 3060, "m4v": 3210, "m3v": 3430, "m2v": 3560, "m1v": 3660, "m0v": 3850, "k7v": 4100, "k5v": 4440,
}  # fmt: skip
# Pickles's spectra end at 2.5 micron. From here on they are continued by a model.
_PICKLES_END = 2.2
# Kurucz's models lack the molecules of cool stars and the winds of hot ones. Others take over across these, in K.
_MOLECULES = (4500, 5000)
_WINDS = (20_000, 25_000)
_FASTWIND_FILES = ("Z002", "Z006", "Z014")
# The Wolf-Rayet models, by their [M/H].
_WOLF_RAYET_FILES = {-1.3: "Z001", -0.7: "Z004", -0.4: "Z008", 0.0: "Z020"}


class Photospheres:
    """Model atmospheres and observed stars, interpolated. Each argument is one value or one for each star.

    Parameters
    ----------
    folder : Path
        The folder ``spectra`` of the training data.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __call__(self, log_teff: ArrayLike, log_g: ArrayLike, metallicity: ArrayLike = 0.0) -> Floats:
        """Return stars of 2,600 to 50,000 K. Beyond those, or a stable atmosphere's gravity, the nearest holds."""
        log_teff, log_g, metallicity = np.broadcast_arrays(log_teff, log_g, metallicity)
        axes = (METALLICITIES, np.log10(_TEMPERATURES), _GRAVITIES)
        values = (np.clip(metallicity, *METALLICITY_RANGE), *map(_clipped, (log_teff, log_g), axes[1:]))
        below = [np.clip(np.searchsorted(axis, x) - 1, 0, len(axis) - 2) for axis, x in zip(axes, values, strict=True)]
        shares = [(x - axis[k]) / (axis[k + 1] - axis[k]) for axis, x, k in zip(axes, values, below, strict=True)]
        logs = np.zeros((*log_teff.shape, len(GRID)), np.float32)
        for corner in product((0, 1), repeat=3):
            weight = np.prod([share if up else 1 - share for share, up in zip(shares, corner, strict=True)], axis=0)
            place = tuple(k + up for k, up in zip(below, corner, strict=True))
            logs += self._cube[place] * column(weight).astype(np.float32)
        return np.exp(logs).astype(float)

    def wolf_rayet(self, sequence: str, log_teff: ArrayLike, metallicity: float = 0.0) -> Floats:
        """Return ``"WN"`` stars of 30 to 120 kK or ``"WC"`` stars of 40 to 140 kK, with their lines and winds."""
        name = nearest_file(_WOLF_RAYET_FILES, metallicity)
        heads, spectra = zip(
            *_starburst99_models(self._folder / "wolf_rayet" / f"CMFGEN_{sequence}_{name}.dat.gz"), strict=True
        )
        return mixed(np.array(spectra), np.log10([head[1] for head in heads]), log_teff)

    def oxygen_agb(self, log_teff: ArrayLike) -> Floats:
        """Return the observed, pulsating M giants of Lancon & Mouhcine 2002: 2,450 to 3,950 K."""
        folder = self._folder / "agb_wr"
        angstrom, *columns = np.loadtxt(folder / "Orich.spec").T
        metallicities, *temperatures = np.loadtxt(folder / "Orich.teff")
        solar = np.array(temperatures)[:, np.abs(metallicities).argmin()]
        return mixed(np.array([from_f_lambda(angstrom, one) for one in columns]), np.log10(solar), log_teff)

    def carbon_agb(self, log_teff: ArrayLike) -> Floats:
        """Return the dust-free carbon stars of Aringer et al. 2009: 2,400 to 4,000 K."""
        folder = self._folder / "agb_wr"
        angstrom, *columns = np.loadtxt(folder / "Crich_Aringer.spec").T
        spectra = one_sun(np.array([resampled(angstrom / 1e4, f_nu) for f_nu in columns]))
        return mixed(spectra, np.log10(np.loadtxt(folder / "Crich_Aringer.teff")), log_teff)

    @cached_property
    def _cube(self) -> Singles:
        """The logarithms of spectra, by metallicity, temperature and gravity.

        Better models replace Kurucz's for the coolest and hottest stars. The cool ones are known only at the Sun's
        metallicity, and change with it as Kurucz's do.
        """
        cube = np.array([self._kurucz(metallicity) for metallicity in METALLICITIES])
        cool = _MOLECULES[1] > _TEMPERATURES
        solar = cube[-1, cool]
        giants = self._marcs(_TEMPERATURES[cool]) - solar[:, : len(_MARCS_FILES)]
        dwarfs = self._dwarfs(_TEMPERATURES[cool], np.exp(solar[:, -2])) - solar[:, -2]
        to_dwarf = column(np.interp(_GRAVITIES, [1.0, 4.5], [0, 1]))
        change = giants[:, np.minimum(np.arange(len(_GRAVITIES)), len(_MARCS_FILES) - 1)] * (1 - to_dwarf)
        change += dwarfs[:, None] * to_dwarf
        share = np.interp(_TEMPERATURES[cool], _MOLECULES, [1, 0])[:, None, None]
        cube[:, cool] = np.log(one_sun(np.exp(cube[:, cool] + share * change)))

        hot = _WINDS[0] < _TEMPERATURES
        share = np.interp(_TEMPERATURES[hot], _WINDS, [0, 1])[:, None, None]
        for models, name in zip(cube, _FASTWIND_FILES, strict=True):
            # The coolest model with a wind is of 24.5 kK. Below that, it changes Kurucz's models as it does there.
            nodes = np.maximum(_TEMPERATURES[hot], _WINDS[1])
            static = models[np.searchsorted(_TEMPERATURES, nodes)]
            models[hot] += share * (self._fastwind(name, _TEMPERATURES[np.searchsorted(_TEMPERATURES, nodes)]) - static)
        return np.asarray(cube, np.float32)

    def _kurucz(self, metallicity: float) -> Floats:
        prefix = {-1.0: "kurucz93_m10/km10_", -0.5: "kurucz93/km05_", 0.0: "kurucz93/kp00_"}[metallicity]
        paths = {int(path.name.split("_")[1].split(".")[0]): path for path in self._folder.glob(f"{prefix}*")}
        temperatures, planes = sorted(paths), []
        for path in map(paths.get, temperatures):
            if str(path).endswith(".fits"):
                models = fits.getdata(path)
                angstrom, *columns = (models[name] for name in models.names)
            else:
                _, angstrom, *columns = np.loadtxt(str(path)).T
            # The columns are of log g = 0 to 5. One of zeros has no stable atmosphere.
            stable = [k for k, one in enumerate(columns) if one.any()]
            spectra = {k: np.log(from_f_lambda(angstrom, columns[k])) for k in stable}
            planes.append([spectra[min(stable, key=lambda k: abs(k / 2 - log_g))] for log_g in _GRAVITIES])
        place = np.interp(np.log(_TEMPERATURES), np.log(temperatures), np.arange(len(planes)))
        below = np.minimum(place.astype(int), len(planes) - 2)
        logs: Floats = np.array(planes)
        share = (place - below)[:, None, None]
        return np.asarray(logs[below] * (1 - share) + logs[below + 1] * share)

    @cached_property
    def _marcs_files(self) -> list[Floats]:
        folder = self._folder / "cool_supergiants"
        files = [np.loadtxt(folder / f"{name}.dat.gz") for name in _MARCS_FILES.values()]
        angstrom = np.loadtxt(folder / "wavelength.dat.gz").reshape(len(files[0]), -1).mean(axis=1)
        return [np.array([from_f_lambda(angstrom, one) for one in file.T]) for file in files]

    def _marcs(self, teff: Floats) -> Floats:
        """Return logarithms by temperature and gravity. Only log g = 1 has all temperatures: the rest follow it."""
        *narrow, wide = self._marcs_files
        shared = mixed(wide, np.log(_MARCS_WIDE), np.log(_MARCS_NARROW))
        ratios = [mixed(spectra / shared, np.log(_MARCS_NARROW), np.log(teff)) for spectra in narrow]
        base = mixed(wide, np.log(_MARCS_WIDE), np.log(teff))
        models = np.stack([*(base * ratio for ratio in ratios), base], axis=1)
        return np.log(models * (1 - _VEILING) + _VEILING * one_sun(planck(GRID, column(teff)))[:, None])

    def _dwarfs(self, teff: Floats, kurucz: Floats) -> Floats:
        paths = [self._folder / "pickles" / f"{name}.sed" for name in _DWARFS]
        seen = np.array([from_f_lambda(*np.loadtxt(path).T) for path in paths])
        nodes = np.log(list(_DWARFS.values()))
        # Beyond 2 micron, water leaves an M dwarf nearly a black body, where a K dwarf has the bands of CO.
        to_kurucz = column(np.interp(nodes, np.log([2400, 4400]), [0, 1]))
        models = mixed(kurucz, np.log(teff), nodes)
        tails = scaled(planck(GRID, column(np.exp(nodes))) ** (1 - to_kurucz) * models**to_kurucz, seen, _PICKLES_END)
        models = np.where(GRID < _PICKLES_END, scaled(models, seen, 0.36), tails)
        # The ultraviolet of most was not observed.
        is_seen = (GRID > 0.34) & (GRID < _PICKLES_END)
        return np.log(mixed(one_sun(np.where(is_seen, seen, models)), nodes, np.log(teff)))

    def _fastwind(self, name: str, teff: Floats) -> Floats:
        """Return logarithms by temperature and gravity, from the sequences of dwarfs, giants and supergiants."""
        heads, spectra = map(
            np.array, zip(*_starburst99_models(self._folder / "fastwind" / f"FW_SB_grid_{name}.txt.gz"), strict=True)
        )
        # From supergiants to dwarfs, and from cool to hot.
        heads, spectra = heads[::-1].reshape(3, -1, 4), spectra[::-1].reshape(3, -1, len(GRID))
        planes = []
        for log_teff in np.log10(teff):
            three = np.array([mixed(some, head[:, 1], log_teff) for head, some in zip(heads, spectra, strict=True)])
            planes.append(mixed(three, [np.interp(log_teff, head[:, 1], head[:, 3]) for head in heads], _GRAVITIES))
        return np.log(planes)


def nearest_file(files: dict[float, str], metallicity: float) -> str:
    """Return the one of a library's files whose [M/H] is nearest."""
    return files[min(files, key=lambda node: abs(node - metallicity))]


def _clipped(values: Floats, axis: Floats) -> Floats:
    return np.asarray(np.clip(values, axis[0], axis[-1]))


def _starburst99_models(path: Path) -> Iterator[tuple[Floats, Floats]]:
    """Yield the head line and the spectrum of each model in a file of Starburst99's layout."""
    for block in gzip.decompress(path.read_bytes()).decode().split("CCCC\n")[1:]:
        lines = [line for line in block.splitlines() if line.strip(" C")]
        if lines:
            rows = np.loadtxt(lines[1:])
            # The value at 10.02 micron is the mean of the wide gap that follows.
            angstrom, f_lambda = rows[rows[:, 0] != 100_200].T
            # Where a model is coarser than the file's wavelengths, its values are repeated. Each counts once.
            steps = np.flatnonzero(np.diff(f_lambda, prepend=np.nan))
            middles = np.exp(np.add.reduceat(np.log(angstrom), steps) / np.diff(steps, append=len(angstrom)))
            yield np.array(lines[0].split(), float), from_f_lambda(middles, f_lambda[steps])
