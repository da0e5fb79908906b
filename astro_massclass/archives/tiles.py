"""Cover a field, or scattered positions, with cones: the one shape that every archive takes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..config import conf
from ..hints import Floats
from ..sky.geometry import angles, arc, moved, unit_vectors

# In degrees. Positions share a cone if that fetches no more sky for each than a cone of this radius.
_SKY_PER_POSITION = 1.5 / 60
_SMALLEST_SPLIT = 2 / 3600
# Makes up for the rounding of a cone's centre and radius in a query.
_SLACK = 3e-7

Batch = Sequence["Tile"]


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
    def cone(self) -> tuple[float, float, float]:
        """The RA, Dec and radius to ask for."""
        ra, dec = moved(self.ra, self.dec, np.array(self.east), np.array(self.north))
        return round(float(ra), 7) % 360, float(dec), min(self.radius, self.half * 2**0.5) + _SLACK

    def quarters(self) -> list[Tile]:
        """Return those of its quarters that touch the field."""
        half = self.half / 2
        parts = [
            replace(self, half=half, east=self.east + x, north=self.north + y)
            for x, y in itertools.product((-half, half), repeat=2)
        ]
        return [p for p in parts if np.hypot(max(abs(p.east) - half, 0), max(abs(p.north) - half, 0)) <= self.radius]


def batches(tiles: Sequence[Tile]) -> list[Batch]:
    """Cut large tiles and gather small ones, so that no query asks for more sky than ``conf.tile_radius`` allows."""
    out: list[list[Tile]] = []
    room = 0.0
    for tile in _small(tiles):
        area = tile.cone[2] ** 2
        if area > room or len(out[-1]) == conf.max_cones:
            out.append([])
            room = conf.tile_radius**2
        out[-1].append(tile)
        room -= area
    return list(out)


def _small(tiles: Sequence[Tile]) -> Iterator[Tile]:
    for tile in tiles:
        is_large = tile.cone[2] > max(conf.tile_radius, _SMALLEST_SPLIT) + _SLACK
        yield from _small(tile.quarters()) if is_large else [tile]


def split(batch: Batch) -> list[Batch]:
    """Divide a batch that overflowed. The result is empty if it can't be made smaller."""
    if len(batch) > 1:
        return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    return [[tile] for tile in batch[0].quarters()] if batch[0].half > _SMALLEST_SPLIT else []


def around(ra: Floats, dec: Floats, margin: float) -> list[Tile]:
    """Return tiles that hold everything within `margin` degrees of the positions."""
    points = unit_vectors(ra, dec)[np.isfinite(ra)]
    tiles, groups = [], [points] if len(points) else []
    while groups:
        group = groups.pop()
        low, high = group.min(axis=0), group.max(axis=0)
        middle = (low + high) / 2
        if (length := np.linalg.norm(middle)) > 0.5:
            spread = arc(np.linalg.norm(group - middle / length, axis=1).max())
            if spread <= min(max(conf.tile_radius - margin, _SMALLEST_SPLIT), _SKY_PER_POSITION * len(group) ** 0.5):
                centre = angles(middle)
                tiles.append(Tile.field(float(centre[0]), float(centre[1]), float(spread + margin)))
                continue
        axis = np.argmax(high - low)
        is_low = group[:, axis] < middle[axis]
        groups += [group[is_low], group[~is_low]]
    return tiles
