"""Simulated sources of each kind, drawn from the one grid of spectra and tracks.

They give the covariance between filters, complete real sources in the bands that those lack, and stand in for what no
spectroscopic sample holds: faint, dusty and reddened stars. They are simulated, and back no claim of accuracy. The
ranges of dust, gas and companions are wide on purpose, since they only have to cover what real stars do.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from astropy.table import Table

from ...hints import Bools, Floats
from ..augmentation import log_uniform
from ..grid.circumstellar import with_disc, with_wind
from ..grid.extended import redshifted
from ..grid.spectral_libraries import Libraries
from ..grid.synthetic_photometry import ab_magnitudes, responses
from ..grid.tracks import MASSIVE
from ..grid.wavelength_grid import GRID, behind_dust, column, scaled
from .filters import FILTERS, NAMES, J

#: The [M/H] at which the stars are counted, and at which all training sources are kept.
METALLICITY = -0.2
# The step in [M/H] over which the change of each kind's magnitudes is measured.
_POORER = -0.7
# Solar masses a year that the simulated host has always formed. It is then like M33 or the LMC, whose labelled stars
# are weighed beside the simulated ones.
_STAR_FORMATION = 0.25
# The rise of a cool giant's log Teff for each dex by which it is poorer in metals, as along the tracks.
_WARMING = 0.055
# The log Teff between A and F stars, where blue supergiants end.
_BLUE = 3.875
# That between G and K supergiants, where red ones begin.
_RED = 3.68
# The log L of the tip of the red giant branch.
_TIP = 3.45
# The tracks keep too many stars blue while they burn helium, above all in metal-poor hosts.
_MORE_RED_SUPERGIANTS = 1.7
# The share of luminous red supergiants that dust dims by more than a magnitude or so.
_DUSTY_SUPERGIANTS = 0.06
# Of the old stars that a constant rate of star formation gives, a spiral's star-forming regions have about this share.
_OLD_STARS = 0.5
# The isochrones have about as many AGB stars as red supergiants above log L = 4.3, where the LMC has several times
# fewer. So they are thinned above this log L.
_LUMINOUS_AGB = 3.9
# Their numbers there fall by this many dex more for each dex.
_AGB_THINNING = 0.55
# No band is taken to lie more than this many magnitudes below both J and [4.5]. No survey would have measured it.
_DEEPEST = 11.0


@dataclass(frozen=True)
class Population:
    """Sources of one kind.

    Attributes
    ----------
    magnitudes
        AB magnitudes in `FILTERS`. In the host they are absolute.
    weight
        How many sources each stands for, in the simulated host.
    slope
        The mean change of the magnitudes for each dex of [M/H].
    """

    magnitudes: Floats
    weight: Floats
    slope: Floats


class _Simulation:
    """Draws `n` spectra of a kind, with the number of sources that each stands for."""

    def __init__(self, grid: Libraries, tracks: Table, metallicity: float, n: int, seed: int) -> None:
        self.grid, self.tracks, self.metallicity, self.n = grid, tracks, metallicity, n
        self.rng = np.random.default_rng(seed)

    def some(self, share: float | np.ndarray, limits: tuple[float, float]) -> Floats:
        """Return a value between the limits for a share of the sources, and 0 for the rest."""
        return log_uniform(self.rng, limits, self.n) * (self.rng.random(self.n) < share)

    def either(self, share: float | np.ndarray, first: Floats, second: Floats) -> Floats:
        return np.where(column(self.rng.random(self.n) < share), first, second)

    def stars(self, teff: tuple[float, float], log_g: tuple[float, float]) -> Floats:
        log_teff = np.log10(log_uniform(self.rng, teff, self.n))
        return self.grid.photospheres(log_teff, self.rng.uniform(*log_g, self.n), self.metallicity)

    def on_tracks(self, chosen: Bools) -> Table:
        """Draw points evenly in log L, so that the rare luminous ones are there. Their weights make up for that."""
        points = self.tracks[chosen]
        step = np.unique(np.round(points["log_l"] / 0.2), return_inverse=True)[1]
        in_step = np.bincount(step, points["weight"])
        chance = np.asarray(points["weight"]) / np.maximum(in_step[step], 100)
        rows = self.rng.choice(len(points), self.n, p=chance / chance.sum())
        points = points[rows]
        points["weight"] *= _STAR_FORMATION * chance.sum() / chance[rows] / self.n
        is_cool_giant = (points["log_teff"] < 3.72) & (points["log_g"] < 3.5)
        points["log_teff"] += is_cool_giant * _WARMING * (METALLICITY - self.metallicity)
        points["log_teff"] += self.rng.normal(0, 0.012, self.n)
        points["log_l"] += self.rng.normal(0, 0.05, self.n)
        return points

    def photospheres(self, points: Table) -> Floats:
        return self.grid.photospheres(points["log_teff"], points["log_g"], self.metallicity)

    def added(self, stars: Floats, light: Floats, micron: float, ratio: Floats) -> Floats:
        """Add light that is, at one wavelength, `ratio` times as bright as each star."""
        return np.asarray(stars + column(ratio) * scaled(light, stars, micron))

    def with_gas(self, stars: Floats, width: Floats) -> Floats:
        return self.grid.extended.with_lines(stars, width, self.rng.uniform(-3, -1.5, self.n), self.metallicity)

    def in_host(self, stars: Floats, av: float, buried: float = 0.0, blended: float = 0.0) -> Floats:
        """Redden stars: by `av` on average, and a share deeply. Give a share a cool neighbour in the same beam."""
        if blended:
            stars = self.added(stars, self.stars((3500, 4200), (0, 1)), 3.6, self.some(blended, (0.1, 8)))
        dust = 10 ** (0.4 * (self.metallicity - METALLICITY))
        return behind_dust(stars, dust * self.rng.exponential(av, self.n) + self.some(buried, (1, 6)))

    def shining(self, stars: Floats, points: Table) -> tuple[Floats, Floats]:
        return stars * column(10 ** points["log_l"]), np.asarray(points["weight"])

    def as_bright(self, light: Floats, micron: float, absolute: Floats, total: float) -> tuple[Floats, Floats]:
        """Give spectra absolute AB magnitudes at one wavelength."""
        flat = column(3631 * 10 ** (-0.4 * absolute)) * np.ones(len(GRID))
        return scaled(light, flat, micron), np.full(self.n, total / self.n)

    @cached_property
    def is_massive(self) -> Bools:
        return np.asarray((self.tracks["mass"] >= MASSIVE) & ~np.isin(self.tracks["phase"], ("WN", "WC")))

    @cached_property
    def is_agb(self) -> Bools:
        is_above_tip = (
            (self.tracks["log_l"] > _TIP) & (self.tracks["log_teff"] < 3.58) & (self.tracks["phase"] != "HeB")
        )
        return np.asarray((self.tracks["mass"] < MASSIVE) & ((self.tracks["phase"] == "TP-AGB") | is_above_tip))

    @cached_property
    def is_low_mass(self) -> Bools:
        return np.asarray((self.tracks["mass"] < MASSIVE) & ~self.is_agb & (self.tracks["log_l"] > -1.3))

    def blue_supergiants(self) -> tuple[Floats, Floats]:
        points = self.on_tracks(self.is_massive & (self.tracks["log_teff"] > _BLUE))
        stars = with_wind(self.photospheres(points), self.some(0.2, (0.05, 2)))
        return self.shining(self.in_host(self.with_gas(stars, self.some(0.2, (5, 150))), 0.4, 0.04, 0.2), points)

    def yellow_supergiants(self) -> tuple[Floats, Floats]:
        log_teff = self.tracks["log_teff"]
        points = self.on_tracks(self.is_massive & (log_teff <= _BLUE) & (log_teff > _RED))
        stars = self.grid.silicates.shell(
            self.photospheres(points), self.some(0.15, (0.01, 2)), self.rng.uniform(300, 900, self.n)
        )
        return self.shining(self.in_host(stars, 0.35, 0.04, 0.15), points)

    def _red_supergiants(self, faintest: float) -> tuple[Floats, Table]:
        tracks = self.tracks
        points = self.on_tracks(self.is_massive & (tracks["log_teff"] <= _RED) & (tracks["log_l"] > faintest))
        points["weight"] *= _MORE_RED_SUPERGIANTS
        # Measured in the optical, where TiO forms high in the atmosphere, real ones are cooler than the tracks.
        points["log_teff"] -= self.rng.uniform(0, 0.04, self.n)
        return self.photospheres(points), points

    def red_supergiants(self) -> tuple[Floats, Floats]:
        stars, points = self._red_supergiants(0)
        depth = self.some(np.clip(points["log_l"] - 3.9, 0.2, 1), (0.01, 0.6))
        stars = self.grid.silicates.shell(stars, depth, self.rng.uniform(400, 1200, self.n))
        stars = self.added(stars, self.stars((12000, 28000), (3, 4)), 0.44, self.some(0.2, (0.05, 1.5)))
        return self.shining(self.in_host(stars, 0.55, 0.05), points)

    def dusty_red_supergiants(self) -> tuple[Floats, Floats]:
        """Draw those in thick shells, such as WOH G64 and the progenitor of SN 2023ixf, or deep in the host's dust."""
        stars, points = self._red_supergiants(4.5)
        points["weight"] *= _DUSTY_SUPERGIANTS
        depth, inner = self.some(1, (0.4, 15)), self.rng.uniform(500, 1400, self.n)
        # Some of their dust is more opaque in the near infrared than pure silicates are.
        shells = self.either(
            0.7, self.grid.silicates.shell(stars, depth, inner), self.grid.carbon.shell(stars, depth, inner)
        )
        return self.shining(
            self.in_host(self.either(0.75, shells, behind_dust(stars, self.some(1, (2, 8)))), 0.5), points
        )

    def _with_thick_wind(self) -> Floats:
        stars = with_wind(self.stars((8000, 28000), (1, 3.5)), self.some(0.8, (0.1, 3)))
        return self.with_gas(stars, self.some(0.9, (30, 600)))

    def be_supergiants(self) -> tuple[Floats, Floats]:
        stars = with_disc(
            self.stars((10000, 26000), (2, 3.5)), self.some(1, (0.01, 0.3)), self.rng.uniform(900, 1400, self.n)
        )
        stars = self.in_host(self.with_gas(stars, self.some(1, (50, 700))), 0.5, 0.1)
        return stars * column(log_uniform(self.rng, (4e4, 1.2e6), self.n)), np.full(self.n, 30 / self.n)

    def luminous_blue_variables(self) -> tuple[Floats, Floats]:
        stars = with_disc(self._with_thick_wind(), self.some(0.5, (0.002, 0.1)), self.rng.uniform(120, 400, self.n))
        stars = self.in_host(stars, 0.5, 0.1, 0.1)
        return stars * column(log_uniform(self.rng, (2.5e5, 3e6), self.n)), np.full(self.n, 10 / self.n)

    def wolf_rayet_stars(self) -> tuple[Floats, Floats]:
        nitrogen, carbon = (
            self.grid.photospheres.wolf_rayet(sequence, self.rng.uniform(coolest, 5.0, self.n), self.metallicity)
            for sequence, coolest in (("WN", 4.5), ("WC", 4.7))
        )
        stars = self.added(
            self.either(0.7, nitrogen, carbon), self.stars((28000, 42000), (3, 4)), 0.55, self.some(0.5, (0.2, 4))
        )
        stars = self.in_host(with_disc(stars, self.some(0.05, (0.002, 0.05))), 0.45, 0.05, 0.2)
        return stars * column(log_uniform(self.rng, (1.6e5, 1e6), self.n)), np.full(self.n, 120 / self.n)

    def agb_stars(self) -> tuple[Floats, Floats]:
        points, spectra = self.on_tracks(self.is_agb), self.grid.photospheres
        points["weight"] *= _OLD_STARS * 10 ** (-_AGB_THINNING * np.maximum(points["log_l"] - _LUMINOUS_AGB, 0))
        log_teff, is_carbon = np.asarray(points["log_teff"]), np.asarray(points["carbon_to_oxygen"] > 1)
        oxygen = self.either(0.5, self.photospheres(points), spectra.oxygen_agb(log_teff))
        luminous = np.clip(points["log_l"] - 3.5, 0.02, 0.6)
        oxygen = self.grid.silicates.shell(oxygen, self.some(0.6, (0.01, 0.7)) + self.some(0.3 * luminous, (1, 30)))
        carbon = self.grid.carbon.shell(spectra.carbon_agb(log_teff), self.some(1, (0.1, 2)) + self.some(0.1, (2, 50)))
        return self.shining(self.in_host(self.either(is_carbon, carbon, oxygen), 0.25, 0.01), points)

    def cool_low_mass_stars(self) -> tuple[Floats, Floats]:
        points = self.on_tracks(self.is_low_mass & (self.tracks["log_teff"] <= 3.76))
        points["weight"] *= _OLD_STARS
        # Old giants are poorer in metals than the young stars, and so warmer.
        is_old_giant = (points["log_age"] > 9) & (points["log_g"] < 3.5)
        points["log_teff"] += is_old_giant * _WARMING * self.rng.uniform(0, 0.9, self.n)
        # Among the dwarfs, some are young, with a disc and the gas that falls from it.
        disc = self.some(0.15 * (points["log_g"] > 3.3), (0.02, 0.4))
        stars = self.with_gas(with_disc(self.photospheres(points), disc), self.some(disc > 0, (5, 100)))
        return self.shining(self.in_host(stars, 0.25, 0.01), points)

    def warm_low_mass_stars(self) -> tuple[Floats, Floats]:
        points = self.on_tracks(self.is_low_mass & (self.tracks["log_teff"] > 3.76))
        is_be = self.some(0.1 * (points["log_teff"] > 4.1), (0.1, 1.5))
        stars = self.with_gas(with_wind(self.photospheres(points), is_be), 25 * is_be)
        return self.shining(self.in_host(stars, 0.3, 0.01, 0.05), points)

    def nebulae(self) -> tuple[Floats, Floats]:
        ionised = self.with_gas(
            with_wind(self.stars((25000, 45000), (4, 5)), self.some(1, (0.1, 3))), self.some(1, (350, 5000))
        )
        ionised = with_disc(ionised, self.some(0.5, (0.001, 0.1)), self.rng.uniform(250, 900, self.n))
        ionised = self.added(ionised, self.grid.extended.glow, 8.0, self.some(0.9, (3, 300)))
        embedded = behind_dust(
            with_disc(self.stars((6000, 30000), (3, 4)), self.some(1, (0.02, 0.5))), self.some(1, (1, 20))
        )
        embedded = with_disc(embedded, self.some(1, (0.05, 1)), self.rng.uniform(150, 600, self.n))
        light = self.in_host(self.either(0.65, ionised, embedded), 0.8, 0.05, 0.2)
        return self.as_bright(light, 3.6, -3.5 - self.rng.exponential(1.6, self.n), 600)

    def clusters(self) -> tuple[Floats, Floats]:
        log_age = self.rng.uniform(6.3, 10.1, self.n)
        light = self.grid.extended.cluster(log_age, self.metallicity - (log_age > 9.5) * self.rng.random(self.n))
        # A small cluster's infrared light is that of a few cool stars, or of none.
        dwarfs = self.stars((9000, 30000), (3.5, 4))
        light = self.either(0.3 * (log_age < 8.3), scaled(dwarfs, light, 0.45), light)
        light = self.added(light, self.stars((3400, 4600), (0, 1)), 0.8, self.some(0.4 * (log_age < 9.3), (0.1, 2)))
        light = self.with_gas(light, self.some(log_age < 6.9, (50, 1500)))
        return self.as_bright(self.in_host(light, 0.4, 0.04), 0.55, -3.5 - self.rng.exponential(1.5, self.n), 400)

    def blends(self) -> tuple[Floats, Floats]:
        """Add two to four stars that are about as bright in I. At least one is blue, since those are commonest."""
        light = self.in_host(self.stars((10000, 35000), (2.5, 4)), 0.3)
        for share, cool in ((1, 0.5), (0.6, 0.3), (0.3, 0.3)):
            other = self.either(cool, self.stars((3500, 5000), (0, 1)), self.stars((7000, 35000), (2, 4)))
            light = self.added(light, other, 0.8, self.some(share, (0.25, 2.5)))
        light = self.in_host(self.with_gas(light, self.some(0.3, (10, 300))), 0.3)
        return self.as_bright(light, 0.8, -4.5 - self.rng.exponential(1.2, self.n), 10000)

    def warm_dwarfs(self) -> tuple[Floats, Floats]:
        others = self.either(0.6, self.stars((4000, 5500), (1.5, 3.5)), self.stars((7500, 30000), (4, 5)))
        return self.either(0.75, self.stars((3900, 7500), (4, 5)), others), np.zeros(self.n)

    def cool_dwarfs(self) -> tuple[Floats, Floats]:
        return self.stars((2700, 4000), (4.5, 5)), np.zeros(self.n)

    def _distant(self, templates: dict[str, Floats], redshifts: Floats, av: float) -> Floats:
        rest = np.array(list(templates.values()))[self.rng.integers(len(templates), size=self.n)]
        return redshifted(behind_dust(rest, self.rng.exponential(av, self.n)), redshifts)

    def quasars(self) -> tuple[Floats, Floats]:
        light = self._distant(self.grid.extended.agn, self.rng.uniform(0.1, 3.2, self.n), 0.1)
        return light, np.full(self.n, 200 / self.n)

    def _galaxies(self, redshifts: Floats) -> tuple[Floats, Floats]:
        light = self._distant(self.grid.extended.galaxies, redshifts, 0.25)
        # Point-source photometry misses more of a galaxy's light where the seeing is sharper.
        missed = column(self.rng.exponential(0.25, self.n)) * (GRID > 3)
        return light * 10 ** (0.4 * missed), np.full(self.n, 800 / self.n)

    def galaxies(self) -> tuple[Floats, Floats]:
        return self._galaxies(self.rng.gamma(2.5, 0.13, self.n))

    def faint_galaxies(self) -> tuple[Floats, Floats]:
        return self._galaxies(self.rng.gamma(3, 0.3, self.n))


# For each kind: what draws it, and how many of it count in the covariance between filters, for each 1,000 drawn. Stars
# count most there, since the transformations between filters must be best for them.
_POPULATIONS: dict[str, tuple[Callable[[_Simulation], tuple[Floats, Floats]], int]] = {
    "BSG": (_Simulation.blue_supergiants, 1000),
    "YSG": (_Simulation.yellow_supergiants, 500),
    "RSG": (_Simulation.red_supergiants, 1000),
    "BeBR": (_Simulation.be_supergiants, 150),
    "LBV": (_Simulation.luminous_blue_variables, 100),
    "WR": (_Simulation.wolf_rayet_stars, 200),
    "dusty RSG": (_Simulation.dusty_red_supergiants, 100),
    "AGB": (_Simulation.agb_stars, 300),
    "NEB": (_Simulation.nebulae, 100),
    "cluster": (_Simulation.clusters, 100),
    "blend": (_Simulation.blends, 100),
    "cool low-mass": (_Simulation.cool_low_mass_stars, 400),
    "warm low-mass": (_Simulation.warm_low_mass_stars, 300),
    "warm dwarf": (_Simulation.warm_dwarfs, 500),
    "cool dwarf": (_Simulation.cool_dwarfs, 350),
    "quasar": (_Simulation.quasars, 130),
    "galaxy": (_Simulation.galaxies, 170),
    "faint galaxy": (_Simulation.faint_galaxies, 100),
}
# The kinds whose colours change with the host's metallicity by more than they scatter.
_METAL_SENSITIVE = ("YSG", "RSG", "AGB", "cool low-mass")


def simulate(data: Path, n: int, seed: int) -> dict[str, Population]:
    """Return `n` sources of each kind, by its name."""
    grid, filters = Libraries(data), responses(FILTERS, data)
    found: dict[str, Population] = {}
    tracks = grid.tracks(METALLICITY)

    def drawn(name: str, metallicity: float, n: int) -> tuple[Floats, Floats]:
        spectra, weight = _POPULATIONS[name][0](_Simulation(grid, tracks, metallicity, n, seed + len(found)))
        mag = ab_magnitudes(spectra, filters)
        faintest = _DEEPEST + mag[:, [J, NAMES.index("irac.2")]].min(axis=1, keepdims=True)
        return -np.logaddexp(-mag, -faintest), weight

    for name in _POPULATIONS:
        slope = np.zeros(len(FILTERS))
        if name in _METAL_SENSITIVE:  # the same seed draws the same stars at both metallicities
            rich, poor = (drawn(name, METALLICITY + step, n // 5)[0] for step in (0, _POORER))
            slope = np.median(poor - rich, axis=0) / _POORER
        found[name] = Population(*drawn(name, METALLICITY, n), slope)
    return found


def for_covariance(populations: dict[str, Population]) -> Floats:
    """Return the magnitudes of the sources that the covariance between filters is taken from."""
    parts = [one.magnitudes[: len(one.weight) * _POPULATIONS[name][1] // 1000] for name, one in populations.items()]
    return np.concatenate(parts)
