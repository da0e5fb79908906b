"""Cross-match two lists of positions, rejecting a source with two candidates (Maravelias et al. 2022, section 2.1)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..hints import Bools, Floats, Ints
from .geometry import arc, chord, unit_vectors

#: In degrees: the paper's 1 arcsec.
RADIUS = 1 / 3600

Positions = tuple[Floats, Floats]


@dataclass(frozen=True)
class Match:
    """What each source was matched with.

    Attributes
    ----------
    rows, separation
        Its counterpart's row or -1, and their separation in arcsec.
    ambiguous
        It has two candidates, and so gets neither.
    shared
        Another source claims the same counterpart, and only one of them gets it.
    claimed
        For each of the others: it is a candidate of some source.
    """

    rows: Ints
    separation: Floats
    ambiguous: Bools
    shared: Bools
    claimed: Bools


def match(
    sources: Positions,
    others: Positions,
    earlier: Positions | None = None,
    radius: float = RADIUS,
    preferred: Bools | None = None,
) -> Match:
    """Find each source's only counterpart within `radius`. All are in degrees, and positions are NaN where unknown.

    Of the sources that claim one counterpart, the nearest of the `preferred` gets it, or else the nearest. A position
    that is listed twice counts as one source. If the others move, `earlier` says where they were, and a source may lie
    anywhere along the track.
    """
    points, targets, reach = unit_vectors(*sources), unit_vectors(*others), float(chord(radius))
    if earlier is None:
        mine, theirs, distance = _pairs(points, targets, reach)
    else:
        mine, theirs, distance = _track_pairs(points, unit_vectors(*earlier), targets, reach)
    ambiguous = np.bincount(mine, minlength=len(points)) > 1

    # Few counterparts have several claimants, so only their pairs are ranked.
    claims = np.bincount(theirs, minlength=len(targets))
    contested = np.flatnonzero(claims[theirs] > 1)
    is_second_choice = np.zeros(len(contested), bool) if preferred is None else ~preferred[mine[contested]]
    ranked = contested[np.lexsort((mine[contested], distance[contested], is_second_choice, theirs[contested]))]
    _, first, group = np.unique(theirs[ranked], return_index=True, return_inverse=True)
    winners = mine[ranked[first]][group]
    lost = ranked[(points[mine[ranked]] != points[winners]).any(axis=1)]
    shared = np.zeros(len(points), bool)
    shared[mine[ranked[np.isin(theirs[ranked], theirs[lost])]]] = True

    kept = ~ambiguous[mine]
    kept[lost] = False
    rows, separation = np.full(len(points), -1, np.intp), np.full(len(points), np.nan)
    rows[mine[kept]], separation[mine[kept]] = theirs[kept], 3600 * arc(distance[kept])
    return Match(rows, separation, ambiguous, shared, claims > 0)


class Neighbours:
    """A list of positions, in which to look for the neighbours of others."""

    def __init__(self, positions: Positions) -> None:
        self._tree = _tree(unit_vectors(*positions))[0]

    def distance(self, positions: Positions, reach: float, rank: int = 1) -> Floats:
        """Return the degrees from each position to its `rank`-th nearest; 180 if that is beyond `reach`."""
        points = unit_vectors(*positions)
        known, lengths = np.isfinite(points[:, 0]), np.full(len(points), np.inf)
        lengths[known] = self._tree.query(points[known], [rank], distance_upper_bound=chord(reach))[0][:, 0]
        return arc(lengths)


def _tree(points: Floats) -> tuple[KDTree, Ints]:
    known = np.flatnonzero(np.isfinite(points[:, 0]))
    return KDTree(points[known], balanced_tree=False, compact_nodes=False), known


def _pairs(points: Floats, targets: Floats, reach: float) -> tuple[Ints, Ints, Floats]:
    (tree, known), (other_tree, others_known) = _tree(points), _tree(targets)
    pairs = tree.sparse_distance_matrix(other_tree, reach, output_type="ndarray")
    return known[pairs["i"]], others_known[pairs["j"]], pairs["v"]


def _track_pairs(points: Floats, starts: Floats, ends: Floats, reach: float) -> tuple[Ints, Ints, Floats]:
    tree, known = _tree(points)
    tracks = np.flatnonzero(np.isfinite(ends[:, 0]))
    steps = np.nan_to_num(starts - ends)
    near = tree.query_ball_point(
        (ends + steps / 2)[tracks], reach + np.linalg.norm(steps[tracks], axis=1) / 2, return_sorted=False
    )
    mine = known[np.array([row for rows in near for row in rows], np.intp)]
    theirs = np.repeat(tracks, np.array([len(rows) for rows in near], np.intp))
    offset, step = points[mine] - ends[theirs], steps[theirs]
    along = np.clip((offset * step).sum(axis=1) / np.maximum((step * step).sum(axis=1), 1e-30), 0, 1)
    distance = np.linalg.norm(offset - along[:, None] * step, axis=1)
    close = distance <= reach
    return mine[close], theirs[close], distance[close]
