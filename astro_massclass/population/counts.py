"""Count stars in bins of luminosity, and draw the numbers that the field may really hold."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..hints import Floats, Ints
from ..threads import one_blas_thread
from .field import HostField, blocks
from .groups import Groups
from .stars import Stars

# So many draws place the ends of a 68% interval to a tenth of its half width.
_DRAWS = 256
# The values of the common error of log L, in standard deviations, between which the counts are interpolated.
_SHIFTS = np.linspace(-2, 2, 5)
# Draws that miss their count by this factor are of a class that the outskirts nearly cancel, and stay as they are.
_MOST_RECENTRED = 2.0
# Stars at a time, so that an array of stars by draws stays in the processor's cache.
_BLOCK = 4096


@dataclass(frozen=True)
class Counts:
    """Numbers of stars, with an axis of groups, of classes and of bins. Those of draws have one more in front.

    Attributes
    ----------
    count
        The number that is expected at the best fit.
    variance
        What the variance of the true number would be, if the shares and the errors of log L were known.
    unmeasured
        The number expected among the rows that have no luminosity. They are no part of `count`.
    least, most
        Draws of `count`, with the errors of the shares and of log L. The first lacks a part of the outliers, and the
        second has a part of `unmeasured`.
    """

    count: Floats
    variance: Floats
    unmeasured: Floats
    least: Floats
    most: Floats

    def of(self, classes: list[int]) -> Counts:
        """Return the counts of some classes together, as of one class."""
        parts = (self.count, self.variance, self.unmeasured, self.least, self.most)
        return Counts(*(part[..., classes, :].sum(axis=-2, keepdims=True) for part in parts))

    def drawn(self) -> tuple[Floats, Floats]:
        """Return draws of the true number: `least` and `most`, with the chance of which rows are of the class."""
        noise = np.random.default_rng(0).standard_normal(self.least.shape)
        noise *= np.sqrt((self.variance + 1e-9) / (self.count + 1e-9))
        least, most = (np.maximum(np.round(mean + np.sqrt(mean) * noise), 0) for mean in (self.least, self.most))
        return least, most

    def interval(self) -> tuple[Floats, Floats]:
        """Return the ends of the 68% interval."""
        least, most = self.drawn()
        low, high = np.percentile(least, 16, axis=0), np.percentile(most, 84, axis=0)
        return np.minimum(low, self.count), np.maximum(high, self.count)


@one_blas_thread()
def count_stars(stars: Stars, groups: Groups, edges: Floats) -> Counts:
    """Count the stars of each group between `edges` of log L."""
    field, group, shape = stars.field, groups.of_row, (len(groups.table), len(stars.names), len(edges) - 1)
    measured = np.flatnonzero(stars.is_measured)
    count, squares = _sums(stars, measured, group[stars.rows[measured]], edges, shape)
    odd = measured[field.outliers[stars.rows[measured]]]
    outliers = _sums(stars, odd, group[stars.rows[odd]], edges, shape)[0]
    rows, stand_ins = stars.unmeasured
    unmeasured = _sums(stars, stand_ins, group[rows], edges, shape)[0]
    unmeasured = np.minimum(unmeasured, (count + 1) * stars.most_unmeasured[groups.host, :, None])

    expected = np.zeros((_DRAWS, *shape))
    for host, fit in field.fits.items():
        _add_draws(expected, stars, measured[field.host[stars.rows[measured]] == host], fit, group, edges)
    # A rare class can grow more than it can shrink, which would pull the others' draws below their counts.
    usual = np.median(expected, axis=0)
    expected *= np.divide(
        count, usual, out=np.ones(shape), where=(usual > count / _MOST_RECENTRED) & (count > usual / _MOST_RECENTRED)
    )
    # Nothing is known of the rows without a luminosity, so any part of them may count; nor need any outlier.
    added, dropped = np.random.default_rng(1).random((2, _DRAWS, 1, len(field.result.classes), 1))[..., stars.places, :]
    least = expected * (1 - dropped * outliers / (count + 1e-9))
    return Counts(count, np.maximum(count - squares, 0), unmeasured, least, expected + added * unmeasured)


def _sums(stars: Stars, which: Ints, group: Ints, edges: Floats, shape: tuple[int, int, int]) -> tuple[Floats, Floats]:
    """Add up the chances that some stars are of each class and in each bin, and the squares of those."""
    sums, squares = np.zeros((2, *shape))
    for part in blocks(np.arange(len(which))):
        chance = stars.probabilities[which[part], :, None] * stars.in_bins(which[part], edges, np.zeros(1))[..., 0]
        chance *= stars.field.recovered(stars.rows[which[part]])[:, stars.places, None]
        for name, step in np.ndindex(shape[1:]):
            sums[:, name, step] += np.bincount(group[part], chance[:, name, step], shape[0])
            squares[:, name, step] += np.bincount(group[part], chance[:, name, step] ** 2, shape[0])
    return sums, squares


def _add_draws(expected: Floats, stars: Stars, which: Ints, fit: HostField, group: Ints, edges: Floats) -> None:
    """Add the counts of some stars of one host to `expected`, for each draw of its shares and of its common errors."""
    field, rng = stars.field, np.random.default_rng(0)
    shares = fit.draws(_DRAWS, rng)
    factors, kept = (
        shares.factors.astype(np.float32),
        (shares.factors * shares.genuine * shares.recovered)[..., stars.places],
    )
    shift = np.clip(rng.standard_normal((_DRAWS, factors.shape[2], 1)), _SHIFTS[0], _SHIFTS[-1])[:, stars.places]
    of_shift = np.maximum(1 - np.abs(shift - _SHIFTS) / (_SHIFTS[1] - _SHIFTS[0]), 0)

    # The rows of one cell share their factors, so the sum over those of one group is a product of matrices.
    key = field.cell[stars.rows[which]] * expected.shape[1] + group[stars.rows[which]]
    order = np.argsort(key, kind="stable")
    for start in range(0, len(order), _BLOCK):
        part = order[start : start + _BLOCK]
        rows = stars.rows[which[part]]
        stated = field.stated(rows).astype(np.float32)
        weights = stars.in_bins(which[part], edges, _SHIFTS)
        weights *= (stated * field.eligible(rows))[:, stars.places, None, None]
        for first, last in pairwise([*np.unique(key[part], return_index=True)[1], len(part)]):
            cell, place = divmod(key[part[first]], expected.shape[1])
            sums = np.tensordot(1 / (factors[:, cell] @ stated[first:last].T), weights[first:last], 1)
            expected[:, place] += np.einsum("dkbs,dks,dk->dkb", sums, of_shift, kept[:, cell])
