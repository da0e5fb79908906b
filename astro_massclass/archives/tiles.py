"""Cover a field, or scattered positions, with cones: the one shape that every archive takes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..hints import Floats
from ..sky.geometry import angles, arc, moved, unit_vectors

# In degrees. Positions share a cone if that fetches no more sky for each than a cone of this radius.
_SKY_PER_POSITION = 1.5 / 60
# In degrees. No survey fills an answer from so small a tile, so a cut there is the service's fault.
_SMALLEST_SPLIT = 2 / 3600
# Makes up for the rounding of a cone's centre and radius in a query.
_SLACK = 3e-7


@dataclass(frozen=True)
class Tile:
    """A square within a round field: `half` is half its side, and it lies `east` and `north` of the field's centre.

    All are in degrees. The projection never shrinks a distance, so the cone around the square holds all of it.
    """

    ra: float
    dec: float
    radius: float
    half: float
    east: float = 0.0
    north: float = 0.0

    @classmethod
    def field(cls, ra: float, dec: float, radius: float) -> Tile:
        """Return the tile that is a whole field."""
        return cls(ra, dec, radius, radius)

    @property
    def reach(self) -> float:
        """The radius of its cone."""
        return min(self.radius, self.half * math.sqrt(2)) + _SLACK

    @cached_property
    def cone(self) -> tuple[float, float, float]:
        """The RA, Dec and radius to ask for."""
        ra, dec = moved(self.ra, self.dec, self.east, self.north)
        return round(float(ra), 7) % 360, float(dec), self.reach

    def divided(self, n: int) -> list[Tile]:
        """Return those of its `n` by `n` parts that touch the field."""
        half = self.half / n
        steps = [(2 * k + 1 - n) * half for k in range(n)]
        parts = [
            replace(self, half=half, east=self.east + x, north=self.north + y)
            for x, y in itertools.product(steps, repeat=2)
        ]
        return [p for p in parts if np.hypot(max(abs(p.east) - half, 0), max(abs(p.north) - half, 0)) <= self.radius]

    def within(self, largest: float) -> list[Tile]:
        """Return itself, or as few parts as have no cone wider than `largest` degrees."""
        if self.reach <= largest:
            return [self]
        return self.divided(math.ceil(self.half * math.sqrt(2) / (largest - _SLACK)))


@dataclass(frozen=True)
class Cones:
    """The tiles of one query."""

    tiles: Sequence[Tile]

    def __len__(self) -> int:
        return len(self.tiles)

    @property
    def reach(self) -> float:
        """The radius of the largest cone, in degrees."""
        return max(tile.reach for tile in self.tiles)

    def area(self, south: float) -> float:
        """Return the square degrees of the cones that lie wholly north of a declination."""
        return sum(math.pi * tile.reach**2 for tile in self.tiles if tile.cone[1] - tile.reach >= south)

    def split(self, n: int) -> list[Cones]:
        """Divide several cones into `n` queries, or one into quarters. The result is empty if it can't be smaller."""
        if len(self) > 1:
            size = math.ceil(len(self) / n)
            return [Cones(self.tiles[k : k + size]) for k in range(0, len(self), size)]
        (tile,) = self.tiles
        return [Cones([part]) for part in tile.divided(2)] if tile.half > _SMALLEST_SPLIT else []


@dataclass(frozen=True)
class Upload:
    """The positions of one cross-match, and the degrees around each that it should `reach`."""

    ra: Floats
    dec: Floats
    reach: float

    def __len__(self) -> int:
        return len(self.ra)

    def area(self, south: float) -> float:
        """Return the square degrees around the positions north of a declination."""
        return float(np.sum(self.dec >= south) * np.pi * self.reach**2)

    def split(self, n: int) -> list[Upload]:
        """Divide the positions into `n` lists. The result is empty if there is only one position."""
        parts = zip(np.array_split(self.ra, n), np.array_split(self.dec, n), strict=True)
        return [Upload(ra, dec, self.reach) for ra, dec in parts if 0 < len(ra) < len(self)]


def batches(tiles: Sequence[Tile], largest: float, max_cones: int, one_radius: bool = False) -> list[Cones]:
    """Cut large tiles and gather small ones, so that no query asks for more sky than a cone of `largest` degrees.

    With `one_radius`, the service gives every cone of a query the radius of the largest.
    """
    small = [part for tile in tiles for part in tile.within(largest)]
    if one_radius:
        small.sort(key=lambda tile: -tile.reach)
    out: list[list[Tile]] = []
    room = 0.0
    for tile in small:
        area = (out[-1][0] if out and one_radius else tile).reach ** 2
        if area > room or len(out[-1]) == max_cones:
            out.append([])
            area, room = tile.reach**2, largest**2
        out[-1].append(tile)
        room -= area
    return [Cones(batch) for batch in out]


def around(ra: Floats, dec: Floats, margin: float, largest: float, fewest: bool = False) -> list[Tile]:
    """Return tiles that hold everything within `margin` degrees of the positions.

    With `fewest`, positions share a tile whenever it can hold them, however much empty sky that takes in.
    """
    points = unit_vectors(ra, dec)[np.isfinite(ra)]
    widest = max(largest - margin - _SLACK, _SMALLEST_SPLIT)
    tiles, groups = [], [points] if len(points) else []
    while groups:
        group = groups.pop()
        low, high = group.min(axis=0), group.max(axis=0)
        middle = (low + high) / 2
        if (length := np.linalg.norm(middle)) > 0.5:
            spread = arc(np.linalg.norm(group - middle / length, axis=1).max())
            if spread <= widest and (fewest or spread <= _SKY_PER_POSITION * len(group) ** 0.5):
                centre = angles(middle)
                tiles.append(Tile.field(float(centre[0]), float(centre[1]), float(spread + margin)))
                continue
        axis = np.argmax(high - low)
        is_low = group[:, axis] < middle[axis]
        groups += [group[is_low], group[~is_low]]
    return tiles
