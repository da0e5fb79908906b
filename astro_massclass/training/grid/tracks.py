"""Points along evolutionary tracks, each with the number of stars that are there."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np
from astropy.table import Table, vstack
from scipy.interpolate import interp1d

from ...hints import Floats
from ...sed.estimates import SUN_TEFF
from ...sed.grid import interpolation_weights

#: Stars of at least this initial mass follow the Geneva tracks, and the others PARSEC's.
MASSIVE = 8.0
#: The files of each set, by their [M/H].
GENEVA = {-1.54: "Z0004", -0.85: "Z002", -0.37: "Z006", 0.0: "Z014"}
PARSEC = {-1.15: "0.0010", -0.85: "0.0020", -0.37: "0.0060", 0.0: "0.0140"}

# The initial mass function of Kroupa 2001: its ends and its knee in solar masses, and its slopes.
_IMF_MASSES = (0.08, 0.5, 120.0)
_IMF_SLOPES = (1.3, 2.3)
# Tracks are interpolated to this many masses.
_MASSES = 60
# The row of a Geneva track at which the core's hydrogen is gone.
_END_OF_MAIN_SEQUENCE = 110
# A Wolf-Rayet star is hotter than this log Teff (Georgy et al. 2012).
_WOLF_RAYET_LOG_TEFF = 4.0
# It has less hydrogen than this at its surface, by mass.
_WOLF_RAYET_HYDROGEN = 0.3
# The Sun contracts for this many years, and other stars for that times their mass to the power -2.5.
_CONTRACTION = 4e7
_PARSEC_PHASES = np.array(["MS", "post-MS", "RGB", "HeB", "E-AGB", "TP-AGB", "post-MS"])
_SUN_LOG_G = 4.438
_SUN_LOG_TEFF = np.log10(SUN_TEFF)


def stars_born(low: Floats, high: Floats) -> Floats:
    """Return the number of stars between these initial masses, for each solar mass that is formed."""
    mass = np.geomspace(_IMF_MASSES[0], _IMF_MASSES[-1], 4000)
    density = (mass / _IMF_MASSES[1]) ** -np.where(mass < _IMF_MASSES[1], *_IMF_SLOPES)
    middle = np.sqrt(low * high)
    return np.asarray(np.interp(middle, mass, density, 0, 0) * (high - low) / np.trapezoid(mass * density, mass))


def track_points(folder: Path, metallicity: float = 0.0) -> Table:
    """Return the stars of a galaxy that has always formed one solar mass a year. Binaries are left out.

    Between the metallicities of the tracks, the two nearest sets share the stars.

    Returns
    -------
    Table
        ``mass`` (initial), ``log_age`` (years), ``log_l``, ``log_teff``, ``log_g``, ``phase``,
        ``carbon_to_oxygen`` (on the TP-AGB, and else NaN), and ``weight``: the number of stars at the point.
        A massive star's phase is MS, post-MS, WN or WC; another's PMS, MS, post-MS, RGB, HeB, E-AGB or TP-AGB.
    """
    parts = []
    for files, read in ((GENEVA, _geneva), (PARSEC, _parsec)):
        for name, share in zip(files.values(), interpolation_weights(metallicity, list(files)), strict=True):
            if share:
                parts.append(read(folder, name).copy())
                parts[-1]["weight"] *= share
    points = vstack(parts)
    return points[points["weight"] > 0]


@cache
def geneva_tracks(folder: Path, name: str, rotation: str) -> tuple[Floats, Floats]:
    """Return initial masses, and for each its track: a row for each phase, and the files' first 19 columns."""
    paths = sorted((folder / "geneva" / name).glob(f"M*{rotation}.dat.gz"))
    masses = [float(path.name[1:7].replace("p", ".")) for path in paths]
    return np.array(masses), np.array([np.loadtxt(path, skiprows=3, usecols=range(19)) for path in paths])


@cache
def _geneva(folder: Path, name: str) -> Table:
    """Half of the stars rotate."""
    edges = np.geomspace(MASSIVE, _IMF_MASSES[-1], _MASSES + 1)
    wanted, parts = np.sqrt(edges[1:] * edges[:-1]), []
    for rotation in ("V00", "V40"):
        masses, tracks = geneva_tracks(folder, name, rotation)
        logs = np.concatenate([np.log(tracks[..., 1:3]), tracks[..., 3:]], axis=-1)
        columns = np.moveaxis(interp1d(np.log(masses), logs, axis=0)(np.log(wanted)), -1, 0)
        age, now = np.exp(columns[:2])
        log_l, log_teff, hydrogen = columns[2:5]
        carbon, nitrogen, below_wind = columns[6], columns[8], columns[16]
        is_stripped = (log_teff > _WOLF_RAYET_LOG_TEFF) & (hydrogen < _WOLF_RAYET_HYDROGEN)
        phase = np.where(np.arange(age.shape[1]) < _END_OF_MAIN_SEQUENCE, "MS", "post-MS")
        phase = np.where(is_stripped, np.where(carbon > nitrogen, "WC", "WN"), phase)
        # The atmospheres' temperature lies between those of the star and of its wind.
        log_teff = (log_teff + below_wind) / 2
        part = {
            "mass": wanted[:, None],
            "log_age": np.log10(age),
            "log_l": log_l,
            "log_teff": log_teff,
            "log_g": _SUN_LOG_G + np.log10(now) + 4 * (log_teff - _SUN_LOG_TEFF) - log_l,
            "phase": phase,
            "carbon_to_oxygen": np.nan,
            "weight": np.gradient(age, axis=1) * stars_born(edges[:-1], edges[1:])[:, None] / 2,
        }
        parts.append(Table({key: np.broadcast_to(values, age.shape).ravel() for key, values in part.items()}))
    return vstack(parts)


@cache
def _parsec(folder: Path, name: str) -> Table:
    log_age, mass, _, log_l, log_teff, log_g, ratio, code = np.loadtxt(folder / "parsec" / f"isoc_z{name}.dat.gz").T
    ages = np.unique(log_age)
    weight = np.zeros(len(mass))
    for one, years in zip(ages, np.gradient(10**ages), strict=True):
        masses = mass[log_age == one]
        edges = np.minimum(np.concatenate([masses[:1], (masses[1:] + masses[:-1]) / 2, masses[-1:]]), MASSIVE)
        weight[log_age == one] = years * stars_born(edges[:-1], edges[1:])
    phase = _PARSEC_PHASES[code.astype(int)]
    phase[(code == 0) & (10**log_age < _CONTRACTION * mass**-2.5)] = "PMS"
    return Table({
        "mass": np.minimum(mass, MASSIVE), "log_age": log_age, "log_l": log_l, "log_teff": log_teff, "log_g": log_g,
        "phase": phase, "carbon_to_oxygen": np.where(phase == "TP-AGB", ratio, np.nan), "weight": weight,
    })  # fmt: skip
