"""Tell which rows of one list are the same source."""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..hints import Floats, Ints
from .geometry import chord


def close_pairs(points: Floats, arcsec: float) -> Ints:
    """Return the pairs of rows within `arcsec`, the earlier first. `points` are unit vectors, or NaN if unknown."""
    located = np.flatnonzero(np.isfinite(points).all(axis=1))
    pairs = KDTree(points[located]).query_pairs(float(chord(arcsec / 3600)), output_type="ndarray")
    return np.asarray(located[pairs])


def linked_groups(pairs: Ints, n_rows: int) -> Ints:
    """Return a number for each row, counted from 0, which it shares with all that a chain of `pairs` links it to."""
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(n_rows, n_rows))
    return np.asarray(connected_components(links, directed=False)[1])
