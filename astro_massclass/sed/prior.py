"""The prior of the fit: the tracks' numbers of stars, the extinction, and what each class stands for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..hints import Bools, Floats, Ints
from .grid import Evolution, SEDGrid


class Screen(NamedTuple):
    """A Gaussian part of the prior of A_V, in magnitudes; and the shares of most stars, and of O stars, behind it."""

    av: float
    spread: float
    share: float
    share_of_young: float


#: Within a host. The OB stars of Local Group galaxies have E(B-V) = 0.02 to 0.08 beyond the foreground (Massey et al.
#: 2007, AJ 133, 2393), and a few lie deep in the dust. The youngest have not yet left their clouds.
IN_A_HOST = (Screen(0.2, 0.2, 0.83, 0.55), Screen(0.8, 0.5, 0.15, 0.4), Screen(3.2, 1.8, 0.02, 0.05))
#: Towards a star in the Milky Way's disc. It also serves where the user gives A_V, which may be anything.
IN_THE_DISC = (
    Screen(0.5, 0.4, 0.15, 0.15), Screen(1.6, 0.7, 0.3, 0.3), Screen(3.6, 1.3, 0.35, 0.35),
    Screen(7.5, 2.5, 0.15, 0.15), Screen(15, 5, 0.05, 0.05),
)  # fmt: skip
# Across these log Teff, stars become young enough for `Screen.share_of_young`.
_YOUNG = (4.3, 4.5)


def screens_of(screens: Sequence[Screen], log_teff: float, count: int) -> list[tuple[float, float, float]]:
    """Return the A_V, spread and share of so many screens, for a star of this temperature.

    The last has the share, mean and variance of all those that it replaces.
    """
    av, spread, of_most, of_young = np.array(screens).T
    share = of_most + (of_young - of_most) * np.interp(log_teff, _YOUNG, [0, 1])
    rest = slice(count - 1, None)
    mean = np.average(av[rest], weights=share[rest])
    variance = np.average(spread[rest] ** 2 + (av[rest] - mean) ** 2, weights=share[rest])
    return [*list(zip(av, spread, share, strict=True))[: count - 1], (mean, np.sqrt(variance), share[rest].sum())]


@dataclass(frozen=True)
class StarClass:
    """What a class stands for, generously.

    The classifier has learnt from real spectral types what no atmosphere shows, such as that a source with a B star's
    optical and a neighbour's infrared is a B star.

    Attributes
    ----------
    teff
        The range of temperatures, in K.
    log_l
        The range in which most of its stars lie. It sets how the class's weight is shared out, and is no limit.
    stars
        The kinds of photosphere.
    masses
        Whether it has stars under 8 solar masses, and whether it has stars over that.
    favours
        By how much it has more of some surroundings than other stars have.
    is_veiled
        A wind or a disc makes these stars look far cooler than they are, so their colours may not overrule the class.
    """

    teff: tuple[float, float] = (0, np.inf)
    log_l: tuple[float, float] = (4.3, 5.7)
    stars: tuple[str, ...] = ("normal",)
    masses: tuple[bool, bool] = (False, True)
    favours: Mapping[str, float] = field(default_factory=dict)
    is_veiled: bool = False


CLASSES = {
    "BSG": StarClass((7500, np.inf)),
    "YSG": StarClass((4400, 9000)),
    "RSG": StarClass((3100, 4800)),
    "BeBR": StarClass((10_000, np.inf), favours={"disc": 1000}, is_veiled=True),
    "LBV": StarClass((7000, 22_000), (5.0, 6.3), favours={"wind": 10, "disc": 10}),
    "WR": StarClass((30_000, np.inf), (5.0, 6.3), ("WN", "WC"), is_veiled=True),
    "AGB": StarClass((0, 4200), (3.4, 4.5), ("normal", "carbon"), (True, False), {"silicates": 2}),
    "NEB": StarClass((20_000, np.inf), favours={"glow": 100, "blend": 100}),
    "LOW": StarClass(log_l=(2.5, 3.8), masses=(True, False)),
}
#: What a row may be as far as its probabilities leave it open.
ANY_STAR = StarClass(log_l=(3.8, 5.7), stars=("normal", "carbon", "WN", "WC"), masses=(True, True))
#: Where the class is not to be trusted: the stars that are studied are rarer and more varied than those of the tracks.
UNKNOWN_CLASS = {"BSG": 0.2, "YSG": 0.1, "RSG": 0.1, "LBV": 0.35, "BeBR": 0.05, "WR": 0.02}
#: The weight that is left to any star, so that good photometry still overrules a wrong class.
WRONG_CLASS = 0.02


class Side(NamedTuple):
    """A side of the HR diagram: its classes, and the temperatures in K of the models that are tried for them."""

    classes: tuple[str, ...]
    teff: tuple[float, float]


#: A row that is nearly sure to lie on one side is fitted with that side's models alone, in half the time.
SIDES = (
    Side((), (0, np.inf)),
    Side(("RSG", "AGB"), (0, 6500)),
    Side(("BSG", "YSG", "BeBR", "LBV", "WR"), (4300, np.inf)),
)
_NEARLY_SURE = 0.9

#: The step in log L of `ExpectedStars.numbers`.
LOG_L_STEP = 0.01

# The share of stars that lie off the tracks of single stars, at any temperature: the products of binaries, for one.
_OFF_THE_TRACKS = 0.05
# Each kind of photosphere's share of those.
_KINDS_OFF_THE_TRACKS = {"normal": 1.0, "carbon": 0.1, "WN": 0.05, "WC": 0.05}
# Beyond the most luminous star of the tracks, their number falls by this many dex for each dex.
_BRIGHT_END_SLOPE = 4.0
# Tracks pass through a place in the diagram if it has this share of the stars that would lie there by chance.
_LEAST_ON_TRACKS = 1e-4
# The shares of glow are for this distance modulus, and grow as the distance between these factors: from the LMC, where
# it is rare, to a few Mpc, where most supergiants have some.
_GLOW_DISTMOD = 22.0
_GLOW_FACTORS = (0.7, 10.0)
# Fewer stars than this, for one solar mass a year, are none.
_FEWEST_STARS = 1e-6


def side_of(classes: Floats) -> Ints:
    """Return a place in `SIDES` for each row of probabilities of `CLASSES`."""
    totals = [sum(classes[:, list(CLASSES).index(name)] for name in side.classes) for side in SIDES[1:]]
    return np.select([total > _NEARLY_SURE for total in totals], range(1, len(SIDES)), 0)


def glow_factor(distmod: Floats) -> Floats:
    """Return what multiplies the models' shares of glow. The further a star, the more of its galaxy a beam takes in."""
    return np.asarray(np.clip(10 ** ((distmod - _GLOW_DISTMOD) / 5), *_GLOW_FACTORS))


class ExpectedStars(NamedTuple):
    """The prior at one metallicity. Each array's first axis is the range of mass.

    Attributes
    ----------
    numbers
        Of the stars on and off the tracks, by locus and by log L in steps of `LOG_L_STEP`.
    is_on_tracks
        Whether tracks pass there, by locus and `SEDGrid.log_l`.
    class_weights
        What multiplies the numbers, by model and class. `ANY_STAR` is the last class.
    """

    tracks: Evolution
    numbers: Floats
    is_on_tracks: Bools
    class_weights: Floats


@lru_cache(maxsize=16)
def expected_stars(grid: SEDGrid, metallicity: float) -> ExpectedStars:
    """Return the prior at this [M/H]."""
    tracks = grid.tracks(metallicity)
    numbers, is_on_tracks = _with_stars_off_the_tracks(grid, tracks.number)
    fine = np.arange(grid.log_l[0], grid.log_l[-1], LOG_L_STEP)
    logs = np.apply_along_axis(lambda row: np.interp(fine, grid.log_l, row), -1, np.log(numbers))
    return ExpectedStars(tracks, np.exp(logs), is_on_tracks, _class_weights(grid, numbers))


def _with_stars_off_the_tracks(grid: SEDGrid, on_tracks: Floats) -> tuple[Floats, Bools]:
    """Return the number of stars by range of mass, locus and log L, and whether tracks pass there."""
    _, first = np.unique(grid.locus, return_index=True)
    is_bare = (grid.surroundings == "none") & (grid.star == "normal")
    at_luminosity = on_tracks[:, grid.locus[is_bare]].sum(axis=1)
    distance = np.abs(np.subtract.outer(grid.log_l, grid.log_l))
    at_luminosity = (at_luminosity[:, None] * 10 ** (-_BRIGHT_END_SLOPE * distance)).max(axis=-1)
    by_chance = (grid.log_teff_spread[first] / grid.log_teff_spread[is_bare].sum())[:, None] * at_luminosity[:, None]
    kinds = np.array([_KINDS_OFF_THE_TRACKS[name] for name in grid.star[first]])
    return on_tracks + _OFF_THE_TRACKS * kinds[:, None] * by_chance, on_tracks > np.maximum(
        _LEAST_ON_TRACKS * by_chance, _FEWEST_STARS
    )


def _class_weights(grid: SEDGrid, numbers: Floats) -> Floats:
    found = []
    for record in (*CLASSES.values(), ANY_STAR):
        teff = 10**grid.log_teff
        belongs = (teff >= record.teff[0]) & (teff <= record.teff[1]) & np.isin(grid.star, record.stars)
        shares = grid.share * [record.favours.get(name, 1) for name in grid.surroundings]
        weights = np.outer(record.masses, belongs * shares)
        usual = (grid.log_l >= record.log_l[0]) & (grid.log_l <= record.log_l[1])
        found.append(weights / max((weights * numbers[..., usual].sum(axis=-1)[:, grid.locus]).sum(), _FEWEST_STARS))
    return np.stack(found, axis=-1)
