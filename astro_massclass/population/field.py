"""A classified table as fields on the sky, one for each host: what the counts and the target lists have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from ..hints import Bools, Floats, Ints
from ..io.arrow import distinct_texts
from ..models.schemes import CONTAMINANTS, MASSIVE_STARS
from ..pipeline.classified import Classified
from ..sky.geometry import Region
from ..sky.positions import find_positions, require_positions
from ..threads import one_blas_thread
from .blends import has_two_beams, unblended
from .counterparts import Positions, star_numbers
from .cuts import colour_cut
from .hosts import Host, find_hosts
from .outskirts import OUTSKIRTS, UNRELATED, ZONES, cell_counts, genuine_shares, is_control
from .shares import Cells, FittedRows, ShareFit, thinned

Classes: TypeAlias = str | Sequence[str] | None
#: The main body of the host; None for the registry's; False for none.
Body: TypeAlias = "Region | Literal[False] | None"

#: A row with one of these flags is none of the classes that are sought, whatever its probabilities say.
RULED_OUT = ("foreground", "not_star", "bad_source", "no_distance")

# This share of a field's red supergiants has the colours of a contaminant, through a blue neighbour or a bad match. In
# cross-validation, that is about how many more are lost than contaminants are gained. Blue stars lose no more.
_DISGUISED = 0.06
# The first and the last step in magnitude hold this many rows at least.
_FEWEST_ROWS = 5
# Beyond so many steps, the rows are too faint to be massive stars.
_MOST_STEPS = 10
# In micron: where the optical and the near infrared end.
_RANGES = (1.0, 2.5)
# No class is quite impossible, though its probability is rounded to zero.
_LEAST = 1e-10
# Rows at a time, which bounds the memory.
_BLOCK = 65_536


@dataclass(frozen=True)
class Shares:
    """What a field does to the classifier's probabilities. Each array has an axis of fits, of cells and of classes.

    Attributes
    ----------
    factors
        The factor on the probability, before the row's probabilities are scaled to add up to 1.
    genuine
        The share of the resulting probability that the outskirts don't show to be false.
    recovered
        The factor on a count that allows for the stars which are disguised as contaminants.
    """

    factors: Floats
    genuine: Floats
    recovered: Floats


class HostField:
    """The fit to the rows of one host that have a class.

    Attributes
    ----------
    has_control
        Whether the outskirts serve as a control.
    cut
        The colour in which the rows were cut, if any.
    """

    @one_blas_thread()
    def __init__(self, field: Field, rows: Ints) -> None:
        result, radius = field.result, field.radius[rows]
        zone = np.where(np.isnan(radius), len(ZONES) + 1, np.digitize(radius, ZONES))
        # Mid-infrared colours say too little. A massive star that is ruled out has no class to go to.
        is_left_out = field.infrared_only | (field.ruled_out & field.is_sought[field.best])
        fitted = np.flatnonzero(~is_left_out[rows])
        step = _steps(result.reference_magnitude(rows), fitted)
        shape = (len(ZONES) + 2, _MOST_STEPS, *(2 for _ in field.ranges))
        places = np.ravel_multi_index((zone, step, *(has[rows] for has in field.ranges)), shape)
        places, self.cell = np.unique(places, return_inverse=True)
        zones, steps, *ranges = np.unravel_index(places, shape)
        self._cells = Cells(zones, steps, np.transpose(ranges) > 0)

        kept, weight = thinned(self.cell[fitted], field.best[rows[fitted]], field.confidence[rows[fitted]])
        chosen, cell = rows[fitted[kept]], self.cell[fitted[kept]]
        stated = field.stated(chosen)
        prior = result.unweighted("prior", chosen) + _LEAST if result.has_priors else stated
        self._sample = FittedRows(stated, prior, cell, weight)

        self.cut = colour_cut(result, rows)
        # Where the prior is not recorded, nothing can be fitted, and the factors keep the width of their own prior.
        sample = self._sample if result.has_priors else replace(self._sample, weight=0 * weight)
        self._fit = ShareFit(sample, self._cells, result.classes, is_cut=bool(self.cut))
        self._is_unrelated, self._is_sought = np.isin(result.classes, UNRELATED), field.is_sought
        self._classes = result.classes
        self._two_beams = np.bincount(self.cell, field.has_two_beams[rows]) / np.bincount(self.cell)
        self._disguised = _DISGUISED * result.has_priors * np.isin(result.classes, "RSG")
        counts = cell_counts(self._sample, self._fit.factors()[None])[0]
        self.has_control = is_control(counts, self._cells, self._is_unrelated)
        self.best = self._shares(self._fit.factors()[None])

    def draws(self, count: int, rng: np.random.Generator) -> Shares:
        """Return `count` plausible fits."""
        return self._shares(self._fit.draws(count, rng), rng)

    def _shares(self, factors: Floats, rng: np.random.Generator | None = None) -> Shares:
        factors = unblended(factors, self._classes, self._two_beams * (rng.random((len(factors), 1)) if rng else 0.5))
        counts, genuine = cell_counts(self._sample, factors), np.ones(factors.shape)
        if self.has_control:
            genuine = genuine_shares(counts, self._cells, self._is_unrelated, self._is_sought, rng)
        # No more stars can be disguised than there are rows that look like contaminants.
        hidden, others = self._disguised * counts, counts[:, :, ~self._is_sought].sum(axis=2, keepdims=True)
        return Shares(factors, genuine, 1 + self._disguised * others / (others + hidden + 1e-9))


class Field:
    """The rows of a result, with the probabilities that they have in their own host's field.

    Attributes
    ----------
    sought, is_sought
        The classes that are listed and counted unless others are asked for.
    hosts, host
        The galaxies, and the place of each row's among them.
    radius
        The galactocentric radius in units of the host's main body, or NaN.
    best, confidence
        The place of each row's most probable class without the user's `priors`, and its probability.
    ruled_out
        The rows with a flag of `RULED_OUT`, and the massive stars that are too bright for their class.
    outliers, infrared_only
        The rows with those flags.
    fits, cell
        The fit of each host that has a row with a class, by its place; and each row's cell in its host's fit.
    control
        The rows in the outskirts, if they serve as a control.
    """

    def __init__(self, result: Classified, region: Body = None) -> None:
        self.result = result = result.with_every_band()
        self.has_massive_stars = not result.is_sdss and bool(set(result.classes) & set(MASSIVE_STARS))
        contaminants = CONTAMINANTS if self.has_massive_stars else ()
        self.sought = [name for name in result.classes if name not in contaminants]
        self.is_sought = np.isin(result.classes, self.sought)
        self.positions: Positions = (require_positions if region else find_positions)(result.table, result.columns)
        self.hosts: list[Host]
        self.hosts, self.host, self.radius = find_hosts(result, self.positions, region, self.has_massive_stars)

        self._flags = distinct_texts(result.table["mc_flags"])
        self.has_class = np.isfinite(sum(result.probabilities.values())) & (result.given != "")
        self.outliers, self.infrared_only = self.flagged(["outlier"]), self.flagged(["infrared_only"])
        self.best, self.confidence = np.zeros(len(self.host), np.intp), np.zeros(len(self.host))
        for rows in blocks(np.flatnonzero(self.has_class)):
            stated = self.stated(rows)
            self.best[rows], self.confidence[rows] = stated.argmax(axis=1), stated.max(axis=1)

        # A row is too bright only for the class that it was given, which the user's priors may have changed.
        is_as_given = self.is_sought[self.best] & (np.array(result.classes)[self.best] == result.given)
        self.ruled_out = self.flagged(RULED_OUT) | (self.flagged(["too_bright"]) & is_as_given)

        self.fits: dict[int, HostField] = {}
        self.cell, self.control = np.zeros(len(self.host), np.intp), np.zeros(len(self.host), bool)
        for place in np.unique(self.host[self.has_class]).tolist():
            rows = np.flatnonzero(self.has_class & (self.host == place))
            self.fits[place] = fit = HostField(self, rows)
            self.cell[rows] = fit.cell
            self.control |= fit.has_control & (self.host == place) & (self.radius >= OUTSKIRTS)

    @cached_property
    def star(self) -> Ints:
        """A number for each row, shared by rows that are one star."""
        return star_numbers(self.result, self.positions)

    @cached_property
    def ranges(self) -> Bools:
        """Whether each row is measured in the optical, in the near infrared and in the mid infrared."""
        found = np.zeros((len(_RANGES) + 1, len(self.result.table)), bool)
        for band in self.result.bands:
            found[np.digitize(band.wavelength or np.inf, _RANGES)] |= np.isfinite(self.result.magnitudes(band))
        return found

    @cached_property
    def has_two_beams(self) -> Bools:
        """The rows whose light may be blended in some bands only."""
        return has_two_beams(self.result)

    def flagged(self, flags: Sequence[str]) -> Bools:
        """Return the rows that have any of these flags."""
        phrases, which = self._flags
        return np.array([not set(flags).isdisjoint(phrase.split(",")) for phrase in phrases], bool)[which]

    def chosen(self, classes: Classes) -> list[str]:
        """Return the table's spelling of the classes that the user named; by default, those that are `sought`."""
        return (
            self.sought if classes is None else self.result.chosen(classes if isinstance(classes, str) else [*classes])
        )

    def stated(self, rows: Ints) -> Floats:
        """Return the classifier's probabilities, without the user's `priors`, for rows that have a class."""
        return self.result.unweighted("p", rows) + _LEAST

    def eligible(self, rows: Ints) -> Bools:
        """Say, for each of some rows and each class, whether no flag rules that class out."""
        return ~np.outer(self.ruled_out[rows], self.is_sought)

    def probabilities(self, rows: Ints) -> Floats:
        """Return the probability of each class in this field, for rows that have a class.

        They add up to less than 1 in a row that a flag rules out, or that may be a look-alike.
        """
        found = np.zeros((len(rows), len(self.result.classes)))
        for host in np.unique(self.host[rows]):
            best = self.fits[host].best
            for part in blocks(np.flatnonzero(self.host[rows] == host)):
                cell = self.cell[rows[part]]
                joint = self.stated(rows[part]) * best.factors[0, cell]
                joint /= joint.sum(axis=1, keepdims=True)
                found[part] = joint * best.genuine[0, cell] * self.eligible(rows[part])
        return found

    def recovered(self, rows: Ints) -> Floats:
        """Return `Shares.recovered` at the best fit, for rows that have a class."""
        found = np.ones((len(rows), len(self.result.classes)))
        for host in np.unique(self.host[rows]):
            is_own = self.host[rows] == host
            found[is_own] = self.fits[host].best.recovered[0, self.cell[rows[is_own]]]
        return found


def blocks(rows: Ints) -> list[Ints]:
    """Cut a long list of rows into parts that take little memory."""
    return [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]


def _steps(magnitude: Floats, fitted: Ints) -> Ints:
    """Cut the magnitudes into steps of one, from 0. The few brightest and faintest rows join the steps beside them."""
    known = np.sort(magnitude[fitted][np.isfinite(magnitude[fitted])])
    if len(known) < 2 * _FEWEST_ROWS:
        return np.zeros(len(magnitude), np.intp)
    edges = np.arange(np.ceil(known[_FEWEST_ROWS]), known[-_FEWEST_ROWS])[: _MOST_STEPS - 1]
    return np.digitize(magnitude, edges)
