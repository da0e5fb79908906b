"""Fit the shares of the classes in one galaxy's field.

A row's probabilities are its prior times its likelihood, and a class's share in the field is a factor on its prior. The
logarithm of each factor has a normal prior, and may change with magnitude and radius. The fit is conditional on the
rows' magnitudes and places, so a cut in those biases nothing. It has two steps:

1. The contaminants may be of any number. Their factors maximise the likelihood of the rows' colours, as in Saerens et
   al. 2002 (Neural Computation 14, 21).
2. The factors of the massive stars and AGB stars are the multinomial regression of the resulting probabilities. That is
   one round of Saerens's iteration. More rounds would give the class with the broadest colours every blend that leans
   its way. The first step is then done again, with these factors.

A table that was cut in colour follows no class's likelihood, so all its factors come from the second step.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..hints import Bools, Floats, Ints
from ..models.schemes import CONTAMINANTS, HOST_CLASSES, MASSIVE_STARS

#: The common classes of massive stars.
SUPERGIANTS = ("BSG", "YSG", "RSG")

# Each width is the standard deviation of a natural logarithm. They were chosen on the benchmark's mixtures.
# How a class's share changes from one magnitude to the next.
_PER_STEP = 0.5
# How it differs between the zones of a galaxy.
_PER_ZONE = 0.35
# How the host's classes differ together, over the field and between zones. The prior knows only a typical disc.
_HOST = 1.5
# With bands in one range of wavelength alone, contaminants differ from supergiants by tenths of a magnitude, which
# is what reddening and metallicity change. The errors of their likelihoods are then this many times as large.
_ONE_RANGE = 2.0
# The further error of each class's likelihood in a table that was cut in colour.
_CUT = 0.4
# A cut leaves only rows that lean, so their probabilities are taken to this power: a clear row then counts for more.
_SHARPNESS = 1.5
# Real red giants and AGB stars stray farther than the simulated ones that their likelihoods rest on. So the first step
# raises the logarithm of those by this, or it would take a deep field's giants for Milky Way dwarfs.
_STRAY = 1.0
_GIANTS = ("AGB", "LOW")
# The classes of the second step.
_LUMINOUS_STARS = (*MASSIVE_STARS, "AGB")
# The classifier's errors don't average out, so the rows of a cell weigh as this many at most.
_MOST_INDEPENDENT = 20
# They may weigh more if there is no first step, or if the prior knows no magnitude and one cell holds them all.
_MOST_OTHERWISE = 100

# In the largest tables, each cell is thinned to this many rows of each most probable class.
_MOST_ALIKE = 300
_MOST_ITERATIONS = 60
# The fit has converged when no parameter moves by this many of its prior's widths.
_TOLERANCE = 0.003
# The least logarithm of a drawn factor, relative to its cell's largest, that single precision can multiply.
_LEAST_LOG = -40.0


@dataclass(frozen=True)
class Widths:
    """How far the natural logarithms of a class's share and likelihood may lie from the classifier's."""

    share: float
    likelihood: float


# A class may have been cleaned out of the catalogue, or be twenty times as common as in a cleaned one.
_USUAL = Widths(3.0, 0.3)
_WIDTHS = {
    # The supergiants' shares change with a galaxy's metallicity and history. Hundreds of each trained the classifier.
    **dict.fromkeys(SUPERGIANTS, Widths(0.3, 0.4)),
    # The other massive stars are more sensitive to both, and few of them have spectra.
    **dict.fromkeys(("WR", "LBV", "BeBR"), Widths(1.5, 1.25)),
    # Each is a mix that differs between catalogues: of giants and M dwarfs, and of quasars and galaxies.
    **dict.fromkeys(("FG", "GAL"), Widths(3.0, 0.5)),
}


@dataclass(frozen=True)
class Cells:
    """Each cell's zone on the sky and step in magnitude; and for each range of wavelength, whether it has a band."""

    zone: Ints
    step: Ints
    ranges: Bools

    def __len__(self) -> int:
        return len(self.zone)


class Sums(NamedTuple):
    """A function of the logarithms of each cell's factors, with its first and second derivatives in each cell."""

    value: float
    slope: Floats
    curvature: Floats

    def minus(self, other: Sums) -> Sums:
        """Return the difference of two."""
        return Sums(self.value - other.value, self.slope - other.slope, self.curvature - other.curvature)


@dataclass(frozen=True)
class FittedRows:
    """The rows that the shares are fitted to, sorted by cell. Each stands for `weight` rows of the table."""

    probabilities: Floats
    prior: Floats
    cell: Ints
    weight: Floats

    @cached_property
    def by_cell(self) -> list[tuple[int, slice]]:
        """Each cell that has rows, with those rows."""
        cells, starts = np.unique(self.cell, return_index=True)
        return list(zip(cells.tolist(), (slice(*ends) for ends in pairwise([*starts, len(self.cell)])), strict=True))

    def sums(self, values: Floats, logs: Floats) -> Sums:
        """Add up the logarithms of the rows' `values`, each summed over the classes with the factors of its cell."""
        factors, total = np.exp(logs), 0.0
        products = np.zeros((*factors.shape, factors.shape[1]))
        for cell, rows in self.by_cell:
            sums = values[rows] @ factors[cell]
            total += self.weight[rows] @ np.log(sums)
            products[cell] = (values[rows].T * (self.weight[rows] / sums**2)) @ values[rows]
        products *= factors[:, :, None] * factors[:, None, :]
        slope = products.sum(axis=2)
        return Sums(total, slope, slope[:, :, None] * np.eye(factors.shape[1]) - products)


def thinned(cell: Ints, best: Ints, confidence: Floats) -> tuple[Ints, Floats]:
    """Choose the rows of a `FittedRows`, and their weights. Rare sorts of row are all kept, and common ones evenly."""
    sort = cell * (best.max(initial=0) + 1) + best
    order = np.lexsort((confidence, sort))
    _, starts, sizes = np.unique(sort[order], return_index=True, return_counts=True)
    taken = np.minimum(sizes, _MOST_ALIKE)
    weight = np.repeat(sizes / taken, taken)
    place = np.arange(taken.sum()) - np.repeat(np.cumsum(taken) - taken, taken)
    return order[np.repeat(starts, taken) + ((place + 0.5) * weight).astype(np.intp)], weight


class ShareFit:
    """A field's factors. They are linear in parameters that each have a unit normal prior.

    Parameters
    ----------
    sample, cells
        The rows, and the cells that they lie in.
    classes
        The name of each column of the sample.
    is_cut
        Whether the table was cut in colour.
    """

    def __init__(self, sample: FittedRows, cells: Cells, classes: list[str], is_cut: bool = False) -> None:
        widths = [_WIDTHS.get(name, _USUAL) for name in classes]
        self._design = _design(cells, np.array([one.share for one in widths]), np.isin(classes, HOST_CLASSES))
        is_narrow = np.outer(cells.ranges.sum(axis=1) < 2, np.isin(classes, CONTAMINANTS))
        errors = np.where(is_narrow, _ONE_RANGE, 1) * [one.likelihood for one in widths]
        self._errors = np.hypot(errors, _CUT * is_cut)
        most = _MOST_INDEPENDENT if cells.step.any() and not is_cut else _MOST_OTHERWISE
        rows = np.bincount(sample.cell, sample.weight)[sample.cell]
        self._sample = sample = replace(sample, weight=sample.weight / (1 + rows / most))
        self._is_first = is_first = self._design[:, ~np.isin(classes, _LUMINOUS_STARS)].any(axis=(0, 1)) & (not is_cut)
        votes = _with_strays(sample.probabilities, classes)

        def first_step(given: Floats | float) -> Floats:
            def likelihood(logs: Floats) -> Sums:
                return sample.sums(votes, given + logs).minus(sample.sums(sample.prior, given + logs))

            return most_probable(likelihood, self._design[:, :, is_first])

        first = first_step(0.0)
        cast = sample.sums(sample.probabilities ** (_SHARPNESS if is_cut else 1), first).slope

        def regression(logs: Floats) -> Sums:
            return Sums(np.sum(cast * logs), cast, np.zeros(1)).minus(sample.sums(sample.prior, first + logs))

        second = most_probable(regression, self._design[:, :, ~is_first])
        self._logs = first_step(second) + second

    def factors(self) -> Floats:
        """Return the fitted factor of each cell and class."""
        return np.exp(self._logs)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Return `count` plausible sets of `factors`, in Laplace's approximation to the likelihood.

        Each class's likelihood may be off by a common factor, which no row can show. So each draw has such errors, and
        the shares that the first step would then have found. Where the bands tell two classes apart, that moves few
        rows. Where they don't, it moves the shares too, and the counts are known only roughly.
        """
        found, due = (self._sample.sums(one, self._logs) for one in (self._sample.probabilities, self._sample.prior))
        curvature, first = found.minus(due).curvature, self._design[:, :, self._is_first]
        sigmas = rng.standard_normal((self._errors.shape[1], count))
        pull = np.einsum("ckn,ckj->nj", first, found.curvature * self._errors[:, None, :]) @ sigmas
        root = np.linalg.cholesky(_precision(curvature, self._design)).T
        moved = np.linalg.solve(root, rng.standard_normal((len(root), count)))
        moved[self._is_first] += np.linalg.solve(_precision(curvature, first), pull)
        logs = self._logs + np.tensordot(moved, self._design, (0, 2)) + sigmas.T[:, None, :] * self._errors
        return np.asarray(np.exp(np.maximum(logs - logs.max(axis=2, keepdims=True), _LEAST_LOG)))


def _with_strays(probabilities: Floats, classes: list[str]) -> Floats:
    """Raise all the host's stars alike in each row, as far as that star would be a giant."""
    is_star = np.isin(classes, (*MASSIVE_STARS, *_GIANTS))
    as_giant = probabilities @ np.isin(classes, _GIANTS) / (probabilities @ is_star + np.finfo(float).tiny)
    return np.asarray(probabilities * np.exp(_STRAY * np.outer(as_giant, is_star)))


def most_probable(log_likelihood: Callable[[Floats], Sums], design: Floats) -> Floats:
    """Return the logarithms of the factors at the peak of their posterior, by Newton's method."""
    parameters = np.zeros(design.shape[2])
    here = log_likelihood(design @ parameters)
    for _ in range(_MOST_ITERATIONS if len(parameters) else 0):
        gradient = np.tensordot(here.slope, design, 2) - parameters
        step = np.linalg.solve(_precision(here.curvature, design), gradient)
        step /= max(1, np.abs(step).max())
        height = here.value - parameters @ parameters / 2
        while True:
            trial, is_small = parameters + step, np.abs(step).max() < _TOLERANCE
            here = log_likelihood(design @ trial)
            if is_small or here.value - trial @ trial / 2 > height:
                break
            step /= 3
        parameters = trial
        if is_small:
            break
    return design @ parameters


def _precision(curvature: Floats, design: Floats) -> Floats:
    """Return the parameters' precision matrix. Off its peak, a likelihood may curve either way."""
    values, axes = np.linalg.eigh(curvature)
    information = (axes * np.abs(values)[:, None]) @ axes.transpose(0, 2, 1) @ design
    return np.asarray(np.tensordot(design, information, ((0, 1), (0, 1))) + np.eye(design.shape[2]))


def _design(cells: Cells, widths: Floats, in_host: Bools) -> Floats:
    """Return the array that turns parameters of unit width into the logarithm of each cell's and class's factor."""
    each, zones = np.eye(len(widths)), np.unique(cells.zone)
    in_zone = (cells.zone[:, None] == zones)[:, : len(zones) if len(zones) > 1 else 0]
    # From one step to the next the shares take a random walk, which is zero on average.
    walk = (cells.step[:, None] > np.arange(cells.step.max(initial=0))).astype(float)
    effects = [
        (np.ones((len(cells), 1)), np.column_stack([np.diag(widths), _HOST * in_host])),
        (walk - walk.mean(axis=0), _PER_STEP * each),
        (in_zone, np.column_stack([_PER_ZONE * each, _HOST * in_host])),
    ]
    # Rows with bands in other ranges come from other surveys, and may have been cleaned differently.
    varies = cells.ranges.any(axis=0) & ~cells.ranges.all(axis=0)
    effects.append((cells.ranges[:, varies] - 0.5, np.column_stack([np.diag(widths), _HOST * in_host])))
    design = np.hstack([np.kron(by_cell, by_class) for by_cell, by_class in effects])
    return design.reshape(len(cells), len(widths), -1)
