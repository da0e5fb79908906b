"""Which rows of a table are one star, and which have a close neighbour."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain, repeat

import numpy as np
from astropy.table import Table
from scipy.spatial import KDTree

from ..hints import Floats, Ints
from ..io.arrow import distinct_texts
from ..pipeline.classified import Classified
from ..sky.geometry import arc, chord, unit_vectors
from ..sky.same_source import linked_groups
from ..values import BLANK_SPELLINGS, id_column, plain, ucd_of

Positions = tuple[Floats, Floats] | None

#: Arcseconds. Catalogues are matched within 2, so two rows with one counterpart are at most twice that apart.
SHARED_WITHIN = 4.0
#: Arcseconds within which a neighbour's light falls into a slit in poor seeing.
NEIGHBOUR_WITHIN = 3.0
# A table of one survey was never matched, and in a crowded one, two close stars have equal magnitudes by chance.
_REPEATED_WITHIN = 0.2
_ID_NAME = re.compile(
    r"(?i:(^|[_\W])id|obj_?id|source|designation|^(gaia|2mass|allwise)(_?e?dr\d)?)(_\d)?$|[a-z\d]I[dD]$"
)
_NO_NUMBER = (0, -1, -99, -999, -9999)
_NO_ID = (*BLANK_SPELLINGS, *(f"{number}{end}" for number in _NO_NUMBER for end in ("", ".0")))
# A value that more rows share is that of a field, a tile or a cluster.
_MOST_SHARING = 4


def star_numbers(result: Classified, positions: Positions) -> Ints:
    """Give each row a number, which is the same for rows that share a counterpart in some survey."""
    rows = len(result.table)
    points = unit_vectors(*positions) if positions else np.zeros((rows, 3))
    by_dec = np.argsort(points[:, 2], kind="stable")[: np.isfinite(points[:, 2]).sum()]
    keys = zip(_id_keys(result.table, is_located=positions is not None), repeat(SHARED_WITHIN))
    is_matched = len({band.survey for band in result.bands}) > 1
    alike = zip(
        _photometry_keys(result) if positions else (), repeat(SHARED_WITHIN if is_matched else _REPEATED_WITHIN)
    )
    star = np.arange(rows)
    for key, arcsec in chain(keys, alike):
        pairs = star[_pairs(key, by_dec, points, arcsec)].T
        if len(new := pairs[pairs[:, 0] != pairs[:, 1]]):
            star = linked_groups(new, rows)[star]
    return np.asarray(star, np.intp)


def fingerprints(columns: Iterable[Floats], rows: int) -> tuple[Floats, Ints]:
    """Return a number for each row that is the same where all columns are, and how many of them the row has."""
    total, known = np.zeros(rows), np.zeros(rows, np.intp)
    for k, values in enumerate(columns):
        # No sum of the one's digits equals a sum of another's, since the weights are irrational.
        total += np.exp(k / 7) * np.nan_to_num(values, nan=100 * np.pi)
        known += np.isfinite(values)
    return total, known


def _id_keys(table: Table, is_located: bool) -> Iterator[Floats]:
    """Yield a number for each value of each column of identifiers, and NaN for none."""
    for name in table.colnames:
        is_id = _ID_NAME.search(name) or ucd_of(table[name]).startswith("meta.id")
        # A table's own numbers start afresh in each field, which only positions can tell.
        if not is_id or name == "mc_host" or table[name].ndim != 1 or (name == id_column(table) and not is_located):
            continue
        cells, mask = plain(table[name])
        if cells.dtype.kind in "iuf":
            values, key = np.unique(np.where(mask | np.isnan(cells), 0, cells), return_inverse=True)
            is_real = ~np.isin(values, _NO_NUMBER)
        else:
            values, key = distinct_texts(table[name])
            is_real = ~np.isin(values, _NO_ID)
        counts = np.bincount(key, minlength=len(values))
        if counts[is_real].max(initial=0) <= _MOST_SHARING or np.mean(counts[is_real] == 1) > 0.9:
            yield np.where((is_real & (counts > 1) & (counts <= _MOST_SHARING))[key], key, np.nan)


def _photometry_keys(result: Classified) -> Iterator[Floats]:
    """Yield, for each survey, a number for each set of two or more magnitudes, and NaN for fewer."""
    for survey in dict.fromkeys(band.survey for band in result.bands):
        bands = (result.magnitudes(band) for band in result.bands if band.survey == survey)
        key, known = fingerprints(bands, len(result.table))
        yield np.where(known >= 2, key, np.nan)


def _pairs(key: Floats, by_dec: Ints, points: Floats, arcsec: float) -> Ints:
    """Return pairs of rows that have the same key and lie close together, as two lists of rows."""
    rows = by_dec[np.isfinite(key[by_dec])]
    rows = rows[np.argsort(key[rows], kind="stable")]
    key, pairs = key[rows], []
    # The rows of a key are in order of declination, so the next few suffice to link a group.
    for gap in range(1, _MOST_SHARING):
        same = np.flatnonzero(key[gap:] == key[:-gap])
        pair = rows[np.array([same, same + gap])]
        apart = sum((axis[pair[0]] - axis[pair[1]]) ** 2 for axis in points.T)
        pairs.append(pair[:, apart <= chord(arcsec / 3600) ** 2])
    return np.hstack(pairs)


def neighbours(positions: tuple[Floats, Floats], rows: Ints) -> Iterator[tuple[Ints, Floats]]:
    """Yield, for each of `rows`, the other rows within `NEIGHBOUR_WITHIN` and their arcseconds, the nearest first."""
    points = unit_vectors(*positions)
    located = np.flatnonzero(np.isfinite(points[:, 0]))
    tree = KDTree(points[located])
    for row in rows:
        found = (
            tree.query_ball_point(points[row], chord(NEIGHBOUR_WITHIN / 3600)) if np.isfinite(points[row, 0]) else []
        )
        others = located[found][located[found] != row]
        arcsec = 3600 * arc(np.linalg.norm(points[others] - points[row], axis=1))
        order = np.argsort(arcsec)
        yield others[order], arcsec[order]
