"""The star-forming galaxies within about 20 Mpc, and which of them a position lies in.

The values are in ``galaxies.ecsv``, with their units and sources.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from astropy import units as u
from numpy.typing import NDArray

from ..hints import Floats, Ints, Singles
from .geometry import CHUNK, Ellipse

TABLE = Path(__file__).with_name("galaxies.ecsv")


@dataclass(frozen=True)
class Galaxy:
    """A galaxy.

    Positions and `pa` are in degrees, `d25` (a diameter) and `half_light` (a radius) in arcminutes.
    `motion` is the proper motion in RA (times cos Dec) and in Dec, and the scatter of the stars about it, in mas/yr.
    `metallicity` is the [M/H] of the young stars. `velocity` is heliocentric, and `velocity_spread` the scatter of the
    stars' radial velocities about it, rotation included, in km/s. `distmod_err` is the standard error of `distmod`.
    """

    name: str
    ra: float
    dec: float
    d25: float
    axis_ratio: float
    pa: float
    half_light: float = 0.0
    mpc: float = np.nan
    ebv: float = np.nan
    spitzer: str | None = None
    aliases: str = ""
    motion: tuple[float, float, float] = (0.0, 0.0, 0.05)
    metallicity: float = np.nan
    velocity: float = np.nan
    velocity_spread: float = np.nan
    distmod_err: float = np.nan

    @property
    def distmod(self) -> float:
        """The distance modulus."""
        return float(5 * np.log10(self.mpc) + 25)

    @property
    def radius(self) -> float:
        """Degrees from the centre within which a star is taken to belong: as far as the published catalogues reach."""
        return max(0.8 * self.d25, 2 * self.half_light) / 60

    @property
    def ellipse(self) -> Ellipse:
        """The main body: the isophote D25, or more for the dwarfs, for which that is too small."""
        a = max(self.d25 / 2, 1.5 * self.half_light) / 60 * u.deg
        return Ellipse((self.ra, self.dec), a, a * self.axis_ratio, self.pa * u.deg)


def _read_galaxies() -> tuple[Galaxy, ...]:
    """Read the table as plain CSV, since astropy's reader would add a tenth to the time of every start."""
    lines = [line for line in TABLE.read_text("utf-8").splitlines() if not line.startswith("#")]
    return tuple(_galaxy(row) for row in csv.DictReader(lines, delimiter=" "))


def _galaxy(row: dict[str, str]) -> Galaxy:
    name, spitzer, aliases = row.pop("name"), row.pop("spitzer") or None, row.pop("aliases")
    values = {column: float(text) for column, text in row.items() if not column.endswith("_ref")}
    motion = values.pop("pmra"), values.pop("pmdec"), values.pop("pm_spread")
    return Galaxy(name, spitzer=spitzer, aliases=aliases, motion=motion, **values)


GALAXIES = _read_galaxies()
#: Galaxies whose stars would spoil the foreground fit of M31.
COMPANIONS = (
    Galaxy("M32", 10.6743, 40.8653, d25=7.74, axis_ratio=0.628, pa=170, half_light=0.47),
    Galaxy("M110", 10.0920, 41.6853, d25=16.22, axis_ratio=0.591, pa=170, half_light=2.46),
)

# `hosts` cuts the sky into this many columns of RA, a power of two, and half as many rows of Dec.
_COLUMNS = 1024
_CELLS_PER_DEGREE = _COLUMNS / 360


def _key(name: str) -> str:
    word = re.sub(r"(?<!\d)0+(?=\d)", "", name.lower().replace("messier", "m"))
    return re.sub(r"[\W_]|^the\b|(?<!sculptor )galaxy$", "", word)


@cache
def _by_name() -> dict[str, Galaxy]:
    return {_key(name): galaxy for galaxy in GALAXIES for name in [galaxy.name, *galaxy.aliases.split(", ")] if name}


def galaxy_named(name: str) -> Galaxy | None:
    """Look a galaxy up, in any of its usual spellings."""
    return _by_name().get(_key(name.strip()))


def hosts(ra: Floats, dec: Floats, among: Collection[str] | None = None) -> Ints:
    """Return for each position the place in `GALAXIES` of the galaxy that it lies in, or -1.

    Where fields overlap, that is the galaxy whose centre is nearest in units of its `Galaxy.radius`. `among` names
    the galaxies to look in, if not all.
    """
    fields = _fields(None if among is None else frozenset(among))
    host = np.empty(len(ra), np.intp)
    # Single precision is several times faster, and places the edge of a field to 0.1 arcsec.
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, len(ra), CHUNK):
            rows = slice(start, start + CHUNK)
            host[rows] = fields.nearest(ra[rows].astype(np.float32), dec[rows].astype(np.float32))
    return host


class _Fields:
    """The galaxies' fields on a grid, so that a position is compared only with those that reach its cell."""

    def __init__(self, among: frozenset[str] | None) -> None:
        self.ra, self.dec, radius = np.array([(g.ra, g.dec, g.radius) for g in GALAXIES], np.float32).T.copy()
        self.cos_dec = np.cos(np.radians(self.dec))
        self.haversine = np.sin(np.radians(radius) / 2) ** 2
        depth = np.zeros(_COLUMNS * _COLUMNS // 2, np.uint8)
        #: The first galaxy that reaches each cell, then the second, and so on; -1 for none.
        self.layers: list[NDArray[np.int16]] = []
        for k, galaxy in enumerate(GALAXIES):
            if among is not None and galaxy.name not in among:
                continue
            cells = _cells_of(galaxy)
            for layer in set(depth[cells].tolist()):
                while layer >= len(self.layers):
                    self.layers.append(np.full(len(depth), -1, np.int16))
                self.layers[layer][cells[depth[cells] == layer]] = k
            depth[cells] += 1

    def nearest(self, ra: Singles, dec: Singles) -> NDArray[np.int16]:
        """Do the work of `hosts`. A missing position lands in some cell, and is then near nothing."""
        cells = (_row(dec) * _COLUMNS + (_column(ra) & (_COLUMNS - 1))).astype(np.intp)
        host, best = np.full(len(ra), -1, np.int16), np.ones(len(ra), np.float32)
        for layer in self.layers:
            candidate = layer.take(cells, mode="clip")
            low, high = candidate.min(), candidate.max()
            if high < 0:
                break
            rows = slice(None) if low >= 0 else np.flatnonzero(candidate >= 0)
            k = candidate[:1] if low == high else candidate[rows]
            distance = self._distance(ra[rows], dec[rows], k.astype(np.intp))
            host[rows] += (distance <= best[rows]) * (k - host[rows])
            best[rows] = np.minimum(distance, best[rows])
        return host

    def _distance(self, ra: Singles, dec: Singles, k: Ints) -> Singles:
        """Return the squared distance from galaxy `k`, in units of its radius."""
        radians = np.pi / 180
        along = np.sin((ra - self.ra.take(k)) * (radians / 2))
        across = np.sin((dec - self.dec.take(k)) * (radians / 2))
        haversine = across**2 + np.cos(dec * radians) * self.cos_dec.take(k) * along**2
        return np.asarray(haversine / self.haversine.take(k))


_fields = cache(_Fields)


def _row(dec: Singles) -> NDArray[np.int32]:
    return ((dec + 90) * _CELLS_PER_DEGREE).astype(np.int32)


def _column(ra: Singles) -> NDArray[np.int32]:
    """Count from -360 degrees, so that a negative RA is rounded down too."""
    return ((ra + 360) * _CELLS_PER_DEGREE).astype(np.int32)


def _cells_of(galaxy: Galaxy) -> Ints:
    """Return the cells of the box around a galaxy's field."""
    sides = np.array([-1, 1], np.float32) * (galaxy.radius + 0.001)
    south, north = _row(galaxy.dec + sides)
    west, east = _column(galaxy.ra + sides / np.cos(np.radians(abs(galaxy.dec) + galaxy.radius)))
    return np.ravel(np.add.outer(np.arange(south, north + 1) * _COLUMNS, np.arange(west, east + 1) % _COLUMNS))
