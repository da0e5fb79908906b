"""Cross-match two lists of positions, with single matches only (Maravelias et al. 2022, section 2.1)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..hints import Bools, Floats, Ints
from .geometry import arc, chord, unit_vectors

#: In degrees.
RADIUS = 1 / 3600

Positions = tuple[Floats, Floats]


@dataclass(frozen=True)
class Match:
    """For each source: its counterpart's row or -1, their separation in arcsec, and whether ambiguity voided it."""

    rows: Ints
    separation: Floats
    ambiguous: Bools


def match(sources: Positions, others: Positions, earlier: Positions | None = None) -> Match:
    """Find each source's only counterpart within `RADIUS`. Positions are in degrees, NaN where unknown.

    A source with two candidates is ambiguous, and so are two sources that claim the same one, unless they are the
    same position listed twice. If the others move, `earlier` says where they were, and a source may lie
    anywhere along the track.
    """
    points, targets = unit_vectors(*sources), unit_vectors(*others)
    if earlier is None:
        mine, theirs, distance = _pairs(points, targets, float(chord(RADIUS)))
    else:
        mine, theirs, distance = _track_pairs(points, unit_vectors(*earlier), targets)
    claimant = np.zeros(len(targets), np.intp)
    claimant[theirs] = mine
    is_contested = np.zeros(len(targets), bool)
    is_contested[theirs[(points[mine] != points[claimant[theirs]]).any(axis=1)]] = True
    ambiguous = np.bincount(mine, minlength=len(points)) > 1
    ambiguous[mine[is_contested[theirs]]] = True
    rows, separation = np.full(len(points), -1, np.intp), np.full(len(points), np.nan)
    single = ~ambiguous[mine]
    rows[mine[single]], separation[mine[single]] = theirs[single], 3600 * arc(distance[single])
    return Match(rows, separation, ambiguous)


def _tree(points: Floats) -> tuple[KDTree, Ints]:
    known = np.flatnonzero(np.isfinite(points[:, 0]))
    return KDTree(points[known], balanced_tree=False, compact_nodes=False), known


def _pairs(points: Floats, targets: Floats, reach: float) -> tuple[Ints, Ints, Floats]:
    (tree, known), (other_tree, others_known) = _tree(points), _tree(targets)
    pairs = tree.sparse_distance_matrix(other_tree, reach, output_type="ndarray")
    return known[pairs["i"]], others_known[pairs["j"]], pairs["v"]


def _track_pairs(points: Floats, starts: Floats, ends: Floats) -> tuple[Ints, Ints, Floats]:
    tree, known = _tree(points)
    tracks = np.flatnonzero(np.isfinite(ends[:, 0]))
    steps = np.nan_to_num(starts - ends)
    near = tree.query_ball_point(
        (ends + steps / 2)[tracks], chord(RADIUS) + np.linalg.norm(steps[tracks], axis=1) / 2, return_sorted=False
    )
    mine = known[np.array([row for rows in near for row in rows], np.intp)]
    theirs = np.repeat(tracks, np.array([len(rows) for rows in near], np.intp))
    offset, step = points[mine] - ends[theirs], steps[theirs]
    along = np.clip((offset * step).sum(axis=1) / np.maximum((step * step).sum(axis=1), 1e-30), 0, 1)
    distance = np.linalg.norm(offset - along[:, None] * step, axis=1)
    close = distance <= chord(RADIUS)
    return mine[close], theirs[close], distance[close]
