"""Rank the rows of a field by what they are worth to an observer.

The fit of a spectrum costs more than all else, and a field may have a million rows. So rows are taken in order of their
class's probability, which the probability of dust can only lower, and fitted in batches until the list is full.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..hints import Ints
from ..models.results import FLAGS
from ..models.schemes import MASSIVE_STARS
from ..population.field import Field, blocks
from .candidate_fits import CandidateFits
from .candidates import Candidates
from .known import KnownMatcher

#: Above this probability the classifier's own errors outweigh the differences, so luminosity decides the rank.
NEAR_CERTAIN = 0.85
#: The massive classes that are rare, and seldom reliable.
RARE = ("WR", "LBV", "BeBR")
#: Few rows are ever reliable in a rare class, or surely dusty, so those are hunted: at least this many are listed.
HUNTED = 20
#: Unless their number is given, the dusty candidates are those of this probability or more.
LIKELY = 0.5
#: These flags only say that the class is uncertain, which the probability and the notes say too.
UNCERTAIN = ("low_probability", "rare_class", "contaminated", "needs_shape", "two_bands", "shared_counterpart")

# The rows in the first batch. Each next is twice as large, up to a size that bounds the memory.
_BATCH = 256
_LARGEST_BATCH = 2048


@dataclass(frozen=True)
class Quota:
    """One part of a list: its classes, or None for any that is sought; and how many, or None for the reliable."""

    classes: list[str] | None
    n: int | None
    dusty: bool = False


@dataclass
class Ranking:
    """Chooses the parts of one list, with each star in one part at most.

    Attributes
    ----------
    max_mag
        The faintest magnitude in the band of `fits`.
    unless_known
        Leaves out the rows that it knows.
    """

    field: Field
    fits: CandidateFits
    max_mag: float | None = None
    min_probability: float | None = None
    unless_known: KnownMatcher | None = None

    def __post_init__(self) -> None:
        self._is_taken = np.zeros(self.field.star.max(initial=-1) + 1, bool)

    def take(self, quota: Quota) -> Candidates:
        """Return the best rows for a quota, in order."""
        pool, n = self._pool(quota), quota.n
        if n is not None or self.min_probability is not None:
            return self._first(pool, quota, n, self.min_probability or 0)
        if quota.dusty:
            chosen = self._first(pool, quota, None, LIKELY)
            return chosen + self._first(pool, quota, max(HUNTED - len(chosen), 0), 0)
        chosen = self._first(pool, quota, HUNTED if set(quota.classes or self.field.sought) <= set(RARE) else 0, 0)
        return chosen + self._first(pool[pool.is_reliable], quota, None, 0)

    def _pool(self, quota: Quota) -> Candidates:
        """Return the rows that could be listed, with the probability of the classes alone, the most probable first."""
        field, result = self.field, self.field.result
        names = quota.classes or [name for name in field.sought if name in MASSIVE_STARS or not quota.dusty]
        admitted = (*UNCERTAIN, "infrared_only") if quota.dusty else UNCERTAIN
        is_open = field.has_class & ~field.flagged([flag for flag in FLAGS if flag not in admitted])
        if self.max_mag is not None:
            is_open &= ~(self.fits.measured > self.max_mag)
        by_own_class = quota.classes is None and not quota.dusty
        if by_own_class:
            is_open &= np.isin(result.given, names)

        parts = [self._weighed(rows, names, by_own_class) for rows in blocks(np.flatnonzero(is_open))]
        pool = sum(parts, self._weighed(np.zeros(0, np.intp), names, by_own_class))
        return pool[np.argsort(-pool.probability, kind="stable")]

    def _weighed(self, rows: Ints, names: list[str], by_own_class: bool) -> Candidates:
        field, result = self.field, self.field.result
        each = field.probabilities(rows)[:, [result.classes.index(name) for name in names]]
        if by_own_class:
            each = each * (result.given[rows, None] == np.array(names))
        classes = result.given[rows] if by_own_class else np.array(names)[each.argmax(axis=1)]
        is_reliable = result.reliable[rows] & np.isin(result.given[rows], names)
        is_sought = np.tile(np.isin(result.classes, names), (len(rows), 1))
        return Candidates(rows, is_sought, classes, np.minimum(each.sum(axis=1), 1), is_reliable)

    def _first(self, pool: Candidates, quota: Quota, n: int | None, least: float) -> Candidates:
        """Take the best `n` of probability `least` or more, or all of those."""
        chosen, star = pool[:0], self.field.star
        ranked = self._ranked(pool[(pool.probability >= least) & ~self._is_taken[star[pool.rows]]], quota)
        for batch in ranked if n != 0 else ():
            batch = batch[(batch.probability >= least) & ~self._is_taken[star[batch.rows]]]
            batch = batch[np.sort(np.unique(star[batch.rows], return_index=True)[1])]
            while len(batch) and len(chosen) != n:
                room = len(batch) if n is None else n - len(chosen)
                # Asking about a few more than are needed saves most further queries.
                part, batch = batch[: room + HUNTED], batch[room + HUNTED :]
                is_new = self.unless_known.of(part.rows) == "" if self.unless_known else np.ones(len(part), bool)
                chosen += part[is_new][:room]
                self._is_taken[star[part.rows[~is_new]]] = self._is_taken[star[chosen.rows]] = True
            if len(chosen) == n:
                break
        return chosen

    def _ranked(self, pool: Candidates, quota: Quota) -> Iterator[Candidates]:
        """Yield the pool in the order of the list, with the final probabilities, and without what is too faint."""
        waiting, size = pool[:0], _BATCH
        while len(pool):
            waiting += self._fitted(pool[:size], quota)
            pool, size = pool[size:], min(2 * size, _LARGEST_BATCH)
            if len(pool) and pool.probability[0] >= NEAR_CERTAIN:
                continue  # any of those may be the most luminous
            is_settled = waiting.probability > (pool.probability[0] if len(pool) else -1)
            settled, waiting = waiting[is_settled], waiting[~is_settled]
            is_sure = settled.probability >= NEAR_CERTAIN
            log_l = np.zeros(len(settled))
            for part in np.array_split(np.flatnonzero(is_sure), is_sure.sum() // _LARGEST_BATCH + 1):
                log_l[part] = self.fits.log_l(settled[part])
            yield settled[np.lexsort((settled.rows, -settled.probability, -log_l, ~is_sure))]

    def _fitted(self, batch: Candidates, quota: Quota) -> Candidates:
        if quota.dusty:
            dust = self.fits.dust(batch)
            batch = replace(batch, probability=batch.probability * dust)[dust > 0]
        if self.max_mag is not None:
            batch = batch[self.fits.magnitudes(batch).mag <= self.max_mag]
        return batch
