"""A classified table, and the ways in which other programs refer to its rows."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from astropy.table import Table

from ..hints import Floats, Ints
from ..sky.geometry import arcsec_between, unit_vectors
from ..sky.positions import find_positions
from ..values import texts
from .settings import TableSettings

#: Numbers tables, attempts, results and clicks in one sequence, so that any two can be put in order.
next_number = itertools.count(1).__next__


@dataclass(frozen=True)
class Numbering:
    """How the rows of a result are numbered under one id.

    Attributes
    ----------
    start
        The number of the first row: a file may hold several tables.
    rows
        The result's row for each of those that follow. A table of measurements has several for each star.
    """

    start: int
    rows: Ints

    def rows_of(self, numbers: Ints) -> Ints:
        """Return the result's rows that some numbers mean."""
        return self.rows[numbers[(numbers >= self.start) & (numbers < self.start + len(self.rows))] - self.start]


@dataclass(frozen=True, eq=False)
class Result:
    """A classified table, as it was sent.

    Attributes
    ----------
    table_id
        The id that it was sent under.
    numberings
        By each id that refers to it.
    message
        The same for all the results of one message.
    source, source_rows
        The number of the entry that it came from, and which of that one's stars it holds.
    warnings
        What `classify` warned of.
    """

    name: str
    table: Table
    settings: TableSettings
    table_id: str
    numberings: dict[str, Numbering]
    message: str
    source: int
    source_rows: Ints
    warnings: tuple[str, ...] = ()
    number: int = field(default_factory=next_number)

    @cached_property
    def points(self) -> Floats:
        """Each row's direction as a unit vector, NaN where it has no position."""
        return unit_vectors(*(find_positions(self.table) or np.full((2, len(self.table)), np.nan)))

    @cached_property
    def classified_rows(self) -> Ints:
        """The rows that have a class and a position."""
        return np.flatnonzero(np.isfinite(self.points[:, 0]) & (texts(self.table["mc_class"]) != ""))

    def arcsec_from(self, point: Floats, rows: Ints | list[int] | slice = slice(None)) -> Floats:
        """Return how far some rows lie from a direction."""
        return arcsec_between(self.points[rows], point)
