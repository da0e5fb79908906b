"""How many sources of each kind there are at a row's magnitude and place, in the host and in front and behind."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...hints import Arrays, Floats, Singles
from ...photometry.stars import Environment
from .curves import Curves
from .kinds import MILKY_WAY, Kind, per_kind
from .likelihood import PIVOT, counted_magnitude

# The natural logarithm of the square kiloparsecs in a square degree, at a distance modulus of 0.
_AREA_AT_10_PC = 2 * np.log(0.01 * np.pi / 180)
# What each unit of modulus adds to that.
_AREA_SLOPE = 0.4 * np.log(10)


def radial_profile(radius: Singles, constants: dict[str, float]) -> Singles:
    """Return the density of a host's stars at a radius in R25, relative to that of its inner disc."""
    beyond = np.maximum(radius - constants["inner_disc"], 0)
    return np.asarray(np.exp(-beyond / constants["scale_length"]) + constants["halo"])


class Prior:
    """The counts of each kind. The kinds of the host come first, as in the card.

    Attributes
    ----------
    is_cleaned
        The kinds that a usual catalogue has lost some of.
    margin
        A column with the factors by which a reliable class must allow the counts on the sky to be too low.
    """

    def __init__(self, arrays: Arrays, kinds: Sequence[Kind], constants: dict[str, float]) -> None:
        self._arrays, self._constants = arrays, constants
        self._in_host = Curves(arrays["prior.luminosities"], arrays["prior.in_host"])
        self._on_sky = Curves(arrays["prior.magnitudes"], arrays["prior.on_sky"])
        self._towards_plane = Curves(arrays["prior.magnitudes"], arrays["prior.towards_plane"])
        self._lowest_sine = float(arrays["prior.lowest_sine"])
        self._shared_range = arrays["prior.shared_range"]
        self._anywhere = np.log(arrays["prior.anywhere"], dtype=np.float32)[:, None]
        self._left = per_kind(kinds, constants, "left", 1.0)
        self._merging = per_kind(kinds, constants, "merging", 0.0)[:, 0]
        self._metal_slope = per_kind(kinds, constants, "metal_slope", 0.0)[:, 0]
        self._is_foreground = [kind.place == MILKY_WAY for kind in kinds]
        self.is_cleaned = self._left[:, 0] < 1
        self.margin = per_kind(kinds, constants, "margin", 1.0)

    def log_counts(self, magnitudes: Floats, distmod: Floats, where: Environment) -> Singles:
        """Return the log of the sources in a square degree and a magnitude, at these `Spectrum.magnitudes`.

        Without a distance, the host's counts are unknown, and these are the shares that stand in for them.
        """
        in_host = self._in_host(counted_magnitude(self._arrays, magnitudes) - distmod)
        counts = np.vstack([in_host + self._log_hosts(distmod, where), self._log_outside(magnitudes[PIVOT], where)])
        self._allow_for_host(counts, distmod, where)
        return counts

    def left(self, distmod: Floats) -> Singles:
        """Return the share of each kind that is left in a usual catalogue, which was cleaned or picked."""
        left = np.repeat(self._left, len(distmod), axis=1)
        # A nearby host covers so much sky that nobody classifies it without cleaning it harder.
        nearer = np.fmin(distmod - self._constants["cleaned_within"], 0).astype(np.float32)
        left[self._is_foreground] *= np.exp(np.float32(_AREA_SLOPE / 2) * nearer)
        left[:, np.isnan(distmod)] = 1
        return left

    def log_plenty(self, distmod: Floats) -> Singles:
        """Return the log of the counts beyond which a table that was picked for rare objects has no more of a kind."""
        density = self._constants["picked"] * self._constants["host_density"]
        return np.asarray(np.log(density) + _AREA_AT_10_PC + _AREA_SLOPE * np.nan_to_num(distmod, nan=99), np.float32)

    def totals(self, distmod: Floats, where: Environment) -> Floats:
        """Return the sources of each kind in a usual catalogue, over the luminosities that shares refer to."""
        brightest, faintest = self._shared_range
        fine, coarse = (np.arange(brightest + step / 2, faintest, step) for step in (0.1, 1.0))
        in_host = np.log(0.1 * np.exp(self._in_host(fine)).sum(axis=1, keepdims=True))
        outside = sum(np.exp(self._log_outside(distmod + absolute, where)) for absolute in coarse)
        counts = np.vstack([in_host + self._log_hosts(distmod, where), np.log(outside)])
        self._allow_for_host(counts, distmod, where)
        return np.asarray(np.exp(counts, dtype=float) * self.left(distmod))

    def _log_hosts(self, distmod: Floats, where: Environment) -> Singles:
        """Return the log of the host's red supergiants in a square degree, to which its other kinds are scaled."""
        radius = np.where(np.isnan(where.radius), self._constants["unknown_radius"], where.radius).astype(np.float32)
        density = self._constants["host_density"] * radial_profile(radius, self._constants)
        return np.asarray(np.log(density) + (_AREA_AT_10_PC + _AREA_SLOPE * distmod), np.float32)

    def _log_outside(self, magnitude: Floats, where: Environment) -> Singles:
        # The counts are tabulated for a latitude of 30 degrees, which stands in for an unknown one too.
        sine = np.where(np.isnan(where.sin_latitude), 0.5, np.maximum(where.sin_latitude, self._lowest_sine))
        return self._on_sky(magnitude) - self._towards_plane(magnitude) * np.log(2 * sine, dtype=np.float32)

    def _allow_for_host(self, counts: Singles, distmod: Floats, where: Environment) -> None:
        """Thin out, in place, the kinds that a nearby host resolves into stars, and those that need metals."""
        per_square_mpc = np.exp(_AREA_SLOPE * (25 - distmod), dtype=np.float32)
        for k in np.flatnonzero(self._merging):
            counts[k] -= np.log1p(self._merging[k] ** 2 * per_square_mpc)
        counts[:, np.isnan(distmod)] = self._anywhere
        poorer = np.log(10) * np.minimum(where.metallicity - self._constants["labelled_metallicity"], 0)
        for k in np.flatnonzero(self._metal_slope):
            counts[k] += self._metal_slope[k] * poorer
