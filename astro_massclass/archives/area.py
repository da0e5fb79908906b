"""The sky that a run asks for, and how it is divided into queries."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from astropy.table import Table

from ..config import conf
from ..sky.geometry import separation
from ..sky.match import Neighbours, Positions
from ..surveys.archives import TAP_VIZIER, Service
from .sources import positions_of
from .tiles import Cones, Tile, Upload, around, batches

# XMatch is asked first for positions that take more queries than this, unless each query would serve a great many.
_LONG_LIST, _CROWDED_QUERY = 20, 1_000
_POSITIONS_PER_UPLOAD = 10_000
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
        largest = min(conf.tile_radius * (1 if self.max_mag is None else _WIDER_IF_CUT), service.largest_cone)
        tiles = around(*self.positions, self.margin, largest) if self.positions else [self.field] if self.field else []
        return batches(tiles, largest, conf.max_cones, one_radius=service.protocol == "ASU")

    def uploads(self) -> list[Upload]:
        """Return the positions of each query to XMatch."""
        ra, dec = self.positions or (np.empty(0), np.empty(0))
        starts = range(0, len(ra), _POSITIONS_PER_UPLOAD)
        return [Upload(ra[k:][:_POSITIONS_PER_UPLOAD], dec[k:][:_POSITIONS_PER_UPLOAD], self.margin) for k in starts]

    @cached_property
    def is_long_list(self) -> bool:
        """Whether a cross-match serves better than cones."""
        if self.positions is None or len(self.positions[0]) <= _LONG_LIST:
            return False
        # Cones for scattered positions take long to lay out, so the cells that hold positions are counted instead.
        ra, dec = self.positions
        side = conf.tile_radius
        cells = len(np.unique(np.floor(dec / side) * 1e6 + np.floor(ra * np.cos(np.radians(dec)) / side)))
        if cells > _LONG_LIST * conf.max_cones:
            return len(ra) / cells < _CROWDED_QUERY
        return (queries := len(self.cones(TAP_VIZIER))) > _LONG_LIST and len(ra) / queries < _CROWDED_QUERY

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
