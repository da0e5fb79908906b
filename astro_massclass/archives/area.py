"""The sky that a run asks for, and how it is divided into queries."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from astropy.table import Table

from ..config import conf
from ..sky.geometry import separation
from ..sky.match import Neighbours, Positions
from ..surveys.archives import XMATCH, Service
from .sources import positions_of
from .tiles import Cones, Tile, Upload, around, batches

# Positions fill a field, and are best served by its cones, if each query holds this many.
_CROWDED_QUERY = 1_000
# Beyond this many cells with positions in them, the queries are estimated.
_MOST_LAID_OUT = 1_000
# Each upload is cached alone, so a failure loses no more than this many.
_POSITIONS_PER_UPLOAD = 10_000
# In square degrees. XMatch's two million rows then hold the densest of Gaia's fields.
_SKY_PER_UPLOAD = 1.0
# A cut in magnitude leaves a few percent of the sources, so its cones can be this much wider.
_WIDER_IF_CUT = 4


@dataclass(frozen=True)
class Area:
    """The sky that is asked for: a whole `field`, or `margin` degrees around some `positions`.

    `max_mag` leaves out what is fainter in the archive's first band.
    """

    field: Tile | None = None
    positions: Positions | None = None
    margin: float = 0.0
    max_mag: float | None = None

    @classmethod
    def around(cls, positions: Positions, margin: float, south: float = -90) -> Area:
        """Return the area around those of the positions that lie north of a declination."""
        ra, dec = positions
        return cls(positions=(ra[dec >= south], dec[dec >= south]), margin=margin)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to ask for."""
        return self.positions is not None and not len(self.positions[0])

    def cones(self, service: Service) -> list[Cones]:
        """Return the cones of each query to a service."""
        largest, most_cones = self._largest_cone(service), _most_cones(service)
        if self.positions:
            tiles = around(*self.positions, self.margin, largest, fewest=service.takes_one_cone)
        else:
            tiles = [self.field] if self.field else []
        return batches(tiles, largest, most_cones, one_radius=service.protocol == "ASU")

    def uploads(self) -> list[Upload]:
        """Return the positions of each query to XMatch."""
        ra, dec = self.positions or (np.empty(0), np.empty(0))
        size = min(_POSITIONS_PER_UPLOAD, int(_SKY_PER_UPLOAD / (np.pi * self.margin**2)))
        return [Upload(ra[k : k + size], dec[k : k + size], self.margin) for k in range(0, len(ra), size)]

    def in_order(self, services: Sequence[Service]) -> list[Service]:
        """Return services that take cones in the order in which to ask them, which is theirs unless the list is long.

        XMatch then comes first, and any that takes one cone at a time last.
        """
        if self._is_long_list(services[0]):
            return [XMATCH, *sorted(services, key=lambda service: service.takes_one_cone)]
        return list(services)

    def _largest_cone(self, service: Service) -> float:
        return float(min(conf.tile_radius * (1 if self.max_mag is None else _WIDER_IF_CUT), service.largest_cone))

    def _is_long_list(self, service: Service) -> bool:
        """Say whether a cross-match serves better than this service's cones."""
        if self.positions is None:
            return False
        # Cones for many scattered positions take long to lay out, so the cells that hold positions are counted first.
        ra, dec = self.positions
        side = 2 * self._largest_cone(service)
        cells = len(np.unique(np.floor(dec / side) * 1e6 + np.floor(ra * np.cos(np.radians(dec)) / side)))
        queries = len(self.cones(service)) if cells <= _MOST_LAID_OUT else cells / _most_cones(service)
        return queries > service.long_list and len(ra) / queries < _CROWDED_QUERY

    @cached_property
    def _neighbours(self) -> Neighbours | None:
        return Neighbours(self.positions) if self.positions else None

    def keep(self, sources: Table) -> Table:
        """Drop the sources that only the tiles' shapes brought in, so that they take no memory."""
        if self._neighbours:
            return sources[self._neighbours.distance(positions_of(sources), self.margin) <= self.margin]
        if self.field:
            return sources[separation(*positions_of(sources), self.field.ra, self.field.dec) <= self.field.radius]
        return sources


def _most_cones(service: Service) -> int:
    return 1 if service.takes_one_cone else int(conf.max_cones)
