"""Use a galaxy's outskirts as a control field, which shows how many contaminants pass for massive stars."""

from __future__ import annotations

import numpy as np

from ..hints import Bools, Floats
from .shares import Cells, FittedRows

#: The contaminants that are spread evenly over a field.
UNRELATED = ("FG", "GAL")
#: In radii of the main body: the outskirts begin here, where an exponential disc has under 1% of its light left.
OUTSKIRTS = 1.5
#: The radii at which a field is cut into zones. The last zone is the outskirts.
ZONES = (0.5, 1.0, OUTSKIRTS)

# The outskirts are a control if they hold this many contaminants, which measure their area to a fifth.
_FEWEST_CONTAMINANTS = 30
# Those must be this share of their rows, or else the galaxy is larger than was thought.
_LEAST_SHARE = 0.25


def cell_counts(sample: FittedRows, factors: Floats) -> Floats:
    """Return the expected number of each class in each cell, for each of several sets of factors."""
    counts = np.zeros(factors.shape)
    for cell, rows in sample.by_cell:
        values = sample.probabilities[rows]
        counts[:, cell] = factors[:, cell] * ((sample.weight[rows] / (factors[:, cell] @ values.T)) @ values)
    return counts


def is_control(counts: Floats, cells: Cells, is_unrelated: Bools) -> bool:
    """Say whether the outskirts can serve as a control, given one set of `cell_counts`."""
    outside = counts[cells.zone == len(ZONES)]
    return bool(outside[:, is_unrelated].sum() >= max(_FEWEST_CONTAMINANTS, _LEAST_SHARE * outside.sum()))


def genuine_shares(
    counts: Floats, cells: Cells, is_unrelated: Bools, is_sought: Bools, rng: np.random.Generator | None = None
) -> Floats:
    """Return the share of the `cell_counts` that are no look-alikes.

    What passes for a massive star in the outskirts is a contaminant, and each zone has as many of them for its area,
    at each magnitude. The table's footprint is unknown, so the plain contaminants measure the areas. With `rng`, all
    those numbers get their Poisson noise.
    """

    def noisy(numbers: Floats) -> Floats:
        return numbers if rng is None else rng.gamma(numbers + 1e-9)

    is_outside = cells.zone == len(ZONES)
    zones, zone = np.unique(cells.zone, return_inverse=True)
    plain = noisy(counts[:, :, is_unrelated].sum(axis=2) @ np.eye(len(zones))[zone])
    area = plain[:, zone] / plain[:, zones == len(ZONES)]
    is_alike = (cells.step[:, None] == cells.step) & (cells.ranges[:, None] == cells.ranges).all(axis=2)
    false = noisy(area[:, :, None] * (is_alike[:, is_outside] @ noisy(counts[:, is_outside])))
    genuine = np.maximum(1 - false / (counts + 1e-9), 0)
    genuine[:, is_outside] = 0
    return np.where(is_sought, genuine, 1)
