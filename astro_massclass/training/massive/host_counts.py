"""How many sources of each kind a host has at each luminosity, and how many training copies they get."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...hints import Arrays, Floats
from ...models.card import Card
from ...models.massive.kinds import constants_of, per_kind
from .kinds import KIND_NAMES, KINDS, N_HOST, SHARES
from .mock_observations import Copies
from .sources import SIMULATED, Sources

_STEP = 0.25
#: The absolute AB magnitudes at which the luminosity functions are tabulated.
NODES = np.arange(-14, 6 + _STEP / 2, _STEP)
# The luminosity functions are smoothed over this many magnitudes.
_SMOOTHING = 0.4
# Real sources stand for half of their kind where there are this many in a magnitude. The rest are simulated.
_ENOUGH_REAL = 25.0
# They never stand for more than this share, since the labelled samples are picked.
_MOST_REAL = 0.85
# Where a kind has more sources in a magnitude than this, its copies hardly follow its numbers any further.
_PLENTY = 250.0
# Beyond this absolute magnitude there are hardly any massive stars to tell apart, so the copies thin out.
_FAINTEST_MASSIVE = -1.5
# The share of a kind's copies that is taken to be spread over all luminosities, so that none is impossible.
_STRAYS = 1e-3
# A red supergiant of log L = 4 has this absolute AB magnitude in J. Brighter ones are what ``host_density`` counts.
_COUNTED_RED_SUPERGIANTS = -6.2


def _per_magnitude(luminosity: Floats, weight: Floats | None = None) -> Floats:
    edges = np.append(NODES - _STEP / 2, NODES[-1] + _STEP / 2)
    counts = np.histogram(luminosity, edges, weights=weight)[0]
    return np.asarray(gaussian_filter1d(counts / _STEP, _SMOOTHING / _STEP, mode="nearest"))


@dataclass(frozen=True)
class HostCounts:
    """The sources of the simulated host.

    Attributes
    ----------
    chance
        Of each source, to be copied.
    per_copy
        For each kind of the host and each of `NODES`, the sources that all the copies would stand for, were they there.
    unit
        The red supergiants above log L = 4.
    """

    chance: Floats
    per_copy: Floats
    unit: float


def count_sources(sources: Sources, luminosity: Floats) -> HostCounts:
    """Join real and simulated sources into one luminosity function for each kind, and even out their copies.

    The tracks say how many there are, unless more were labelled. Real sources say what they look like, where they can.
    """
    chance, per_copy, unit = np.zeros(len(sources)), np.empty((N_HOST, len(NODES))), 0.0
    for k, kind in enumerate(KINDS):
        rows = np.flatnonzero(sources.kind == k)
        weight, is_real, own = sources.weight[rows], sources.table[rows] != SIMULATED, luminosity[rows]
        if k >= N_HOST:
            chance[rows] = SHARES[kind] * weight / weight.sum()
            continue
        real, simulated = (_per_magnitude(own[which], weight[which]) + 1e-9 for which in (is_real, ~is_real))
        total = np.maximum(real, simulated)
        # Where nothing was simulated, the real sources are all that there is.
        real_share = np.maximum(_MOST_REAL * real / (real + _ENOUGH_REAL), 1 - 3 * simulated / total)
        factors = np.array([(1 - real_share) * total / simulated, real_share * total / real])
        weight = weight * np.where(is_real, *(np.interp(own, NODES, factor) for factor in factors[::-1]))
        evening = (1 + total / _PLENTY) * (1 + np.maximum(NODES - _FAINTEST_MASSIVE, 0))
        drawn = weight / np.exp(np.interp(own, NODES, np.log(evening)))
        chance[rows], per_copy[k] = SHARES[kind] * drawn / drawn.sum(), evening * drawn.sum() / SHARES[kind]
        if k == KIND_NAMES.index("RSG"):
            unit = weight[own < _COUNTED_RED_SUPERGIANTS].sum()
    return HostCounts(chance / chance.sum(), per_copy, unit)


def luminosity_tables(counts: HostCounts, copies: Copies) -> Arrays:
    """Return the prior that the network was trained with, and the luminosity functions of the host's kinds."""
    shares = np.bincount(copies.kind, minlength=len(KINDS) + 1) / len(copies.kind)
    found = []
    for k, share in enumerate(shares):
        own = copies.luminosity[(copies.kind == k) & np.isfinite(copies.luminosity)]
        found.append(share * (_per_magnitude(own) / len(own) + _STRAYS / np.ptp(NODES)))
    return {
        "likelihood.copies": np.log(found),
        "likelihood.all_copies": np.log(shares),
        "prior.luminosities": NODES,
        "prior.in_host": np.log(np.array(found[:N_HOST]) * counts.per_copy / (1 - shares[-1]) / counts.unit),
    }


def shares_anywhere(arrays: Arrays, constants: Card) -> Floats:
    """Return the numbers of the kinds for rows without a distance: those of a usual catalogue of luminous sources."""
    values = constants_of({"constants": constants})
    is_luminous = arrays["prior.shared_range"][1] > NODES
    in_host = _STEP * np.exp(arrays["prior.in_host"][:, is_luminous]).sum(axis=1)
    left = per_kind(KINDS[:N_HOST], values, "left", 1.0)[:, 0]
    return np.append(in_host * left, np.full(len(KINDS) - N_HOST, values["outside_anywhere"]))
