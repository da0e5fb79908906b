"""Fit the class shares of a field to the classifier's own probabilities.

A probability is the prior that the classifier assumed, times the evidence of the photometry. The evidence is kept, and
the prior is fitted: it is the maximum-likelihood correction of Saerens et al. 2002 (Neural Computation 14, 21), with
two additions. The shares may change from cell to cell of brightness and radius, as far as the rows demand. And a small
share of each contaminant may mimic a massive class so well that no single row shows it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, sparse

from ..hints import Bools, Floats, Ints

# How far the natural logarithm of a share may stray from the classifier's prior: for each class on its own, and for
# all the host's classes together. These are broad by choice, so that a few dozen clear rows overrule them.
_OVERALL = (1.5, 1.5)
_BY_ZONE = (0.5, 1.0)
_PER_MAGNITUDE = (0.5, 0.5)
# The share of a contaminant that mimics one massive class: its median, and the scatter of its logarithm.
_MIMICS = (3e-4, 1.5)
# Errors of calibration don't average out, so the rows of a cell never weigh more than this many independent ones.
_MOST_INDEPENDENT = 1000
# Larger tables are thinned to about this many rows for the fit.
_MOST_ROWS = 4000
_LEAPFROG_STEPS = 5
_WARM_UP = 20


@dataclass(frozen=True)
class Rows:
    """What the fit knows of each row.

    Attributes
    ----------
    evidence
        The likelihood of each class, to within a factor for each row.
    prior
        The share of each class before the fit.
    zone, step
        The row's zone on the sky and its step of one magnitude in brightness, both counted from 0.
    """

    evidence: Floats
    prior: Floats
    zone: Ints
    step: Ints

    def __getitem__(self, rows: Ints | Bools | slice) -> Rows:
        return Rows(self.evidence[rows], self.prior[rows], self.zone[rows], self.step[rows])

    def __len__(self) -> int:
        return len(self.zone)


class ShareFit:
    """The posterior of a field's shares. Its parameters are scaled so that each has a unit normal prior.

    Parameters
    ----------
    rows
        All rows that may be asked about.
    fitted
        Those that the shares are fitted to.
    in_host
        For each class, whether it belongs to the host galaxy.
    mimics
        A matrix: whether the class of the row may mimic the class of the column.
    """

    def __init__(self, rows: Rows, fitted: Bools, in_host: Bools, mimics: Bools) -> None:
        self._mimics = mimics
        self._steps = int(rows.step.max(initial=0)) + 1
        zones = int(rows.zone.max(initial=0)) + 1
        self._shape = zones * self._steps, len(in_host)
        self._design = _design(zones, self._steps, in_host)
        self._size = self._design.shape[1] + int(mimics.sum())

        rows = rows[fitted]
        kept, self._weight = _thinned(rows, self._cell(rows))
        self._rows = rows[kept]
        self._cells = self._cell(self._rows)
        places = self._cells, np.arange(len(kept))
        self._sum_by_cell = sparse.csr_array((self._weight, places), shape=(self._shape[0], len(kept)))

    def _cell(self, rows: Rows) -> Ints:
        return rows.zone * self._steps + rows.step

    def _unpacked(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return the factors on the prior of each cell, and the share of each class that looks like each other."""
        of_shares, of_mimics = np.split(parameters, [self._design.shape[1]])
        logs = np.clip(self._design @ of_shares, -100, 100).reshape(self._shape)
        looks = np.eye(self._shape[1])
        looks[self._mimics] = _MIMICS[0] * np.exp(np.minimum(_MIMICS[1] * of_mimics, 100))
        return np.exp(logs), looks / looks.sum(axis=1, keepdims=True)

    def probabilities(self, rows: Rows, parameters: Floats | None = None) -> Floats:
        """Return each row's probabilities in this field: at the best fit, or at one of the `draws`."""
        factors, looks = self._unpacked(self.best if parameters is None else parameters)
        joint = rows.prior * factors[self._cell(rows)] * (rows.evidence @ looks.T)
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    def cost(self, parameters: Floats) -> tuple[float, Floats]:
        """Return minus the logarithm of the posterior, and its gradient."""
        factors, looks = self._unpacked(parameters)
        ones = np.ones(self._shape[1])
        shares = self._rows.prior * factors[self._cells]
        shares /= (shares @ ones)[:, None]
        joint = shares * (self._rows.evidence @ looks.T)
        likelihood = joint @ ones

        by_share = self._sum_by_cell @ (joint / likelihood[:, None] - shares)
        # The number of rows of each class that look like each class, less the number that `looks` predicts.
        found = looks * ((shares.T * (self._weight / likelihood)) @ self._rows.evidence)
        by_mimic = found - looks * found.sum(axis=1, keepdims=True)
        gradient = np.concatenate([by_share.ravel() @ self._design, _MIMICS[1] * by_mimic[self._mimics]])
        return float(parameters @ parameters / 2 - self._weight @ np.log(likelihood)), parameters - gradient

    @cached_property
    def best(self) -> Floats:
        """The most probable parameters."""
        return np.asarray(optimize.minimize(self.cost, np.zeros(self._size), jac=True, method="L-BFGS-B").x)

    def draws(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Sample the posterior by Hamiltonian Monte Carlo. It is far from normal where a class may be absent."""
        slope = self.cost(self.best)[1]
        hessian = np.array([self.cost(self.best + 1e-4 * unit)[1] - slope for unit in np.eye(self._size)]) / 1e-4
        curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        scale = axes / np.sqrt(np.maximum(curvatures, 1))

        position, (cost, slope) = self.best, self.cost(self.best)
        stride = 0.25
        for k in range(_WARM_UP + count):
            momentum = rng.standard_normal(self._size)
            energy = cost + momentum @ momentum / 2
            trial, trial_slope = position, slope
            for _ in range(_LEAPFROG_STEPS):
                momentum = momentum - stride / 2 * (trial_slope @ scale)
                trial = trial + stride * (scale @ momentum)
                trial_cost, trial_slope = self.cost(trial)
                momentum = momentum - stride / 2 * (trial_slope @ scale)
            is_accepted = energy - trial_cost - momentum @ momentum / 2 > -rng.exponential()
            if is_accepted:
                position, cost, slope = trial, trial_cost, trial_slope
            if k >= _WARM_UP:
                yield position
            elif not is_accepted:
                stride *= 0.85


def _design(zones: int, steps: int, in_host: Bools) -> Floats:
    """Return the matrix that turns parameters into the logarithm of the factor of each cell and class."""
    # From one magnitude to the next the shares take a random walk, which is zero on average.
    walk = np.tri(steps, steps - 1, -1)
    by_cell = [
        (np.ones((zones * steps, 1)), _OVERALL),
        (np.repeat(np.eye(zones), steps, axis=0)[:, : zones if zones > 1 else 0], _BY_ZONE),
        (np.tile(walk - walk.mean(axis=0), (zones, 1)), _PER_MAGNITUDE),
    ]
    return np.hstack(
        [
            np.kron(cells, np.column_stack([alone * np.eye(len(in_host)), together * in_host]))
            for cells, (alone, together) in by_cell
        ]
    )


def _thinned(rows: Rows, cell: Ints) -> tuple[Ints, Floats]:
    """Choose the rows to fit, and their weights. Rare kinds of row are all kept, and common ones evenly sampled."""
    relative = rows.evidence / rows.evidence.sum(axis=1, keepdims=True)
    kind = cell * relative.shape[1] + relative.argmax(axis=1)
    order = np.lexsort((relative.max(axis=1), kind))
    _, starts, sizes = np.unique(kind[order], return_index=True, return_counts=True)
    most = _MOST_ROWS
    while most > 10 and np.minimum(sizes, most).sum() > _MOST_ROWS:
        most = int(0.9 * most)
    taken = np.minimum(sizes, most)
    each = np.repeat(sizes / taken, taken)
    place = np.arange(taken.sum()) - np.repeat(np.cumsum(taken) - taken, taken)
    kept = order[np.repeat(starts, taken) + ((place + 0.5) * each).astype(np.intp)]
    return kept, each / (1 + np.bincount(cell)[cell[kept]] / _MOST_INDEPENDENT)
