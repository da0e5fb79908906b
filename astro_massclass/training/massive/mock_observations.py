"""Training copies: sources seen through random instruments, with noise, limits and bands lost.

The instrument is drawn first, and then the sources, with the same shares of kinds and luminosities in any bands. Else
the survey would give the class away, since the dwarfs come with WISE, the clusters with HST, and so on.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...hints import Arrays, Floats, Ints, Singles
from ...models.massive.likelihood import counted_magnitude, network_inputs
from ...sed.conditioning import Conditioning
from ...sed.estimates import THREE_SIGMA_ERROR
from ...surveys.records import Band
from ..augmentation import log_uniform
from .instruments import draw_instrument, some_of
from .populations import METALLICITY
from .sources import SIMULATED, Sources, concatenated, filters_of

#: The bands that nearly all the M31 and M33 stars have.
TEACHER_BANDS = ("ps1.g", "ps1.r", "ps1.i", "ps1.z", "ps1.y", "irac.1", "irac.2")

# So many copies share an instrument.
_BATCH = 500
# In a table's own bands, its sources are drawn this many times as often as others of their kind and luminosity, whose
# magnitudes there are only completed.
_AFFINITY = 20.0
# The share of the copies that has no distance.
_WITHOUT_DISTANCE = 0.08
# The share whose photometry is spoilt.
_MISMATCHED = 0.06
# The share of a host's real sources that is moved towards a classmate, to fill the gaps between them.
_MOVED = 0.8
# They move at most this share of the way.
_REACH = 0.5
# The share of them that is put behind more dust, since spectroscopy shuns such stars.
_BURIED = 0.05
# The most E(B-V) that those get.
_DEEPEST_DUST = 1.6
# Scatter that no stated error admits, in magnitudes: of each band alone.
_BAND_SCATTER = 0.02
# Of each survey's zero point.
_ZERO_POINT_SCATTER = 0.02
# Of the E(B-V) that is corrected for.
_EBV_SCATTER = 0.03
# Of the distance modulus.
_DISTMOD_SCATTER = 0.15
# The flux density of a star-forming disc's dust, by wavelength in micron.
_INTERSTELLAR = ((3.0, 3.5, 4.5, 5.7, 7.9, 12, 24), (0.0, 0.015, 0.015, 0.25, 1.0, 1.0, 3.0))
# The share of copies that have some of it.
_GLOWING = 0.3
# They have between these multiples of their own flux at 8 micron. In the inner disc of NGC 2403 it reaches a hundred.
_GLOW = (1.0, 120.0)


@dataclass(frozen=True)
class Copies:
    """The network's inputs, with a row for each copy.

    Attributes
    ----------
    kind
        Its place among the kinds; one beyond those for a mismatch.
    luminosity
        The absolute magnitude that it is counted by, as far as its bands show it; NaN without a distance.
    misfit
        As `Spectrum` has it.
    source
        Its place among the sources.
    clean
        Its `TEACHER_BANDS` before any noise; NaN if it was dimmed or spoilt.
    """

    x: Singles
    kind: Ints
    luminosity: Floats
    misfit: Floats
    source: Ints
    clean: Singles


class Observer:
    """Makes the network's inputs for sources whose magnitudes are known in all of a model's filters.

    Parameters
    ----------
    arrays
        The model's, of which those of the network and the prior are not needed yet.
    n_host
        How many of the kinds lie in the host.
    """

    def __init__(self, arrays: Arrays, n_host: int, rng: np.random.Generator) -> None:
        self.arrays, self.n_host, self.rng = arrays, n_host, rng
        self.names: list[str] = arrays["sed.bands"].tolist()
        self.bands = filters_of(arrays)
        self._unseen = [self.names.index(name) for name in (*arrays["sed.magnitudes"], *TEACHER_BANDS)]

    def luminosities(self, sources: Sources) -> Floats:
        """Return the absolute magnitude that each source is counted by."""
        magnitudes = sources.magnitudes[:, :, self._unseen[: -len(TEACHER_BANDS)]].mean(axis=1, dtype=float)
        return counted_magnitude(self.arrays, magnitudes.T)

    def copies(self, sources: Sources, chance: Floats, n: int, as_measured: dict[int, float]) -> Copies:
        """Make about `n` copies, with each source's `chance`.

        `as_measured` gives, for some tables, the share of the copies that takes the bands and errors of their rows.
        """
        rng, parts = self.rng, []
        steps = np.where(sources.kind < self.n_host, np.round(self.luminosities(sources)), 0)
        cell = np.unique(np.column_stack([sources.kind, steps]), axis=0, return_inverse=True)[1].ravel()
        for table, share in (as_measured | {SIMULATED: 1 - sum(as_measured.values())}).items():
            own = np.flatnonzero(sources.table == table)
            favoured = chance * np.where((sources.table == table) & (table != SIMULATED), _AFFINITY, 1) + 1e-30
            favoured *= (np.bincount(cell, chance) / np.bincount(cell, favoured))[cell]
            rows = rng.choice(len(sources), round(n * share), p=favoured / favoured.sum())
            mates = self._classmates(sources, rows)
            for start in range(0, len(rows), _BATCH):
                batch = slice(start, start + _BATCH)
                if table == SIMULATED or not len(own):
                    seen, errors = draw_instrument(self.names, rng), None
                else:
                    errors = sources.errors[rng.choice(own, len(rows[batch]))]
                    seen = some_of(np.flatnonzero(np.isfinite(errors).any(axis=0)).tolist(), self.bands, rng)
                    errors = errors[:, seen].astype(float)
                parts.append(self._batch(sources, rows[batch], mates[batch], seen, errors))
        return concatenated(parts)

    def _classmates(self, sources: Sources, rows: Ints) -> Ints:
        """Draw another real source of the same kind and table for each of the host's. The rest are many enough."""
        groups = sources.table * (sources.kind.max() + 1) + sources.kind
        order = np.argsort(groups, kind="stable")
        first, last = (np.searchsorted(groups[order], groups[rows], side) for side in ("left", "right"))
        is_moved = (sources.table[rows] != SIMULATED) & (sources.kind[rows] < self.n_host)
        return np.where(is_moved, order[self.rng.integers(first, last)], rows)

    def _spectra(self, sources: Sources, rows: Ints, filters: list[int]) -> Floats:
        draws = self.rng.integers(sources.magnitudes.shape[1], size=len(rows))
        return sources.magnitudes[rows[:, None], draws[:, None], filters].astype(float)

    def _batch(self, sources: Sources, rows: Ints, mates: Ints, seen: list[int], errors: Floats | None) -> Copies:
        rng, n, kinds = self.rng, len(rows), sources.kind[rows]
        filters, bands, in_host = [*seen, *self._unseen], [self.bands[k] for k in seen], kinds < self.n_host
        own, other = (self._spectra(sources, which, filters) for which in (rows, mates))
        step = _REACH * rng.uniform(-0.4, 1, (n, 1)) * (rng.random((n, 1)) < _MOVED)
        # Only the colours move far, since the luminosities of a kind's copies are accounted for.
        towards = other - own
        brighter = towards[:, [len(seen) + 1]]
        own += step * (towards - brighter + np.clip(brighter, -1.5, 1.5))
        mag, pivot, clean = own[:, : len(seen)], own[:, len(seen) + 1], own[:, -len(TEACHER_BANDS) :]

        metallicity = self._metallicities(n)
        mag += self.arrays["mixture.slopes"][kinds[:, None], seen] * (metallicity[:, None] - METALLICITY)
        is_buried = in_host & (sources.table[rows] != SIMULATED) & (rng.random(n) < _BURIED)
        ebv = rng.normal(0, _EBV_SCATTER, n) + is_buried * rng.uniform(0, _DEEPEST_DUST, n)
        mag += np.outer(ebv, [band.extinction for band in bands])
        mag += np.where(in_host, rng.normal(0, _DISTMOD_SCATTER, n), self._any_luminosity(n) - pivot)[:, None]
        surveys = np.unique([band.survey for band in bands], return_inverse=True)[1]
        mag = self._with_glow(mag, bands) + rng.normal(0, _ZERO_POINT_SCATTER, (n, surveys.max() + 1))[:, surveys]

        # A real source's magnitudes hold its noise already. A little more keeps the network from learning that.
        mag += rng.normal(size=mag.shape) * np.hypot(
            _BAND_SCATTER, 0.6 * np.nan_to_num(sources.errors[rows[:, None], seen])
        )
        mag, err, limit = self._measured(mag, errors, bands, surveys)
        is_spoilt = self._spoil(mag, bands, surveys)
        clean[is_spoilt | is_buried] = np.nan

        to_ab = [band.to_ab(band.system) for band in bands]
        spectrum = Conditioning(self.arrays, bands)(mag - to_ab, err, limit - to_ab)
        distmod = np.where(rng.random(n) < _WITHOUT_DISTANCE, np.nan, 0.0)
        n_bands = np.isfinite(mag).sum(axis=1)
        kept = (n_bands > 1) | ((n_bands == 1) & np.isfinite(limit).any(axis=1))
        return Copies(
            network_inputs(self.arrays, spectrum, distmod, metallicity + rng.normal(0, 0.15, n)).T[kept],
            np.where(is_spoilt, len(self.arrays["mixture.slopes"]), kinds)[kept],
            (counted_magnitude(self.arrays, spectrum.magnitudes) - distmod)[kept],
            spectrum.misfit[kept],
            rows[kept],
            clean[kept].astype(np.float32),
        )

    def _metallicities(self, n: int) -> Floats:
        """Draw the same hosts for every kind: mostly spirals and the LMC, and else any."""
        poorest, richest = self.arrays["likelihood.metallicities"]
        anywhere = self.rng.uniform(poorest, richest, n)
        return np.where(self.rng.random(n) < 0.6, self.rng.normal(METALLICITY + 0.05, 0.18, n), anywhere)

    def _any_luminosity(self, n: int) -> Floats:
        """Draw the luminosities that sources outside the host seem to have: mostly those of massive stars."""
        brightest, faintest = self.arrays["likelihood.luminosities"]
        ends = np.where(self.rng.random(n) < 0.75, -2.0, faintest + 1)
        return self.rng.uniform(np.where(self.rng.random(n) < 0.6, -11.0, brightest - 1), ends)

    def _with_glow(self, mag: Floats, bands: list[Band]) -> Floats:
        """Add to some rows, of every kind, the glow of the host's dust that shares a mid-infrared beam with them."""
        microns = np.array([band.wavelength for band in bands], float)
        if microns.max() < 5:
            return mag
        rng, n = self.rng, len(mag)
        glow = np.interp(microns, *_INTERSTELLAR, left=0) * rng.lognormal(0, 0.4, mag.shape)
        ratio = log_uniform(rng, _GLOW, (n, 1)) * (rng.random((n, 1)) < _GLOWING)
        # The source's own flux at 8 micron is taken from its band nearest to 4, as for a photosphere.
        nearest = np.abs(np.log(microns / 4)).argmin()
        own = 10 ** (-0.4 * mag[:, [nearest]]) * min(microns[nearest] / 8, 1) ** 2
        return np.asarray(-2.5 * np.log10(10 ** (-0.4 * mag) + ratio * own * glow))

    def _measured(
        self, mag: Floats, errors: Floats | None, bands: list[Band], surveys: Ints
    ) -> tuple[Floats, Floats, Floats]:
        """Return magnitudes, errors and limits. `errors` are those of a real table's rows, with NaN for their gaps."""
        rng, (n, n_bands) = self.rng, mag.shape
        style = rng.random((n, 1))
        # Some copies are noisy in any bands. Others come from images of a certain depth, which differs by survey.
        level = np.where(style < 0.03, log_uniform(rng, (0.2, 1.5), (n, 1)), log_uniform(rng, (0.02, 0.22), (n, 1)))
        is_noisy = (style < 0.22) & ((rng.random(mag.shape) < 0.5) | (rng.random((n, 1)) < 0.6))
        noise = is_noisy * level * rng.lognormal(0, 0.6, mag.shape)
        depth = mag[np.arange(n), rng.integers(n_bands, size=n)][:, None] + rng.uniform(0, 3.5, (n, 1))
        depth = depth + rng.normal(0, 1, (n, surveys.max() + 1))[:, surveys] + rng.normal(0, 0.3, mag.shape)
        depth = np.where(style > 0.7, depth, np.inf)
        noise = np.hypot(noise, THREE_SIGMA_ERROR * 10 ** (0.4 * np.minimum(mag - depth, 0)))
        true, mag = mag, mag + rng.normal(size=mag.shape) * noise
        is_faint = mag > depth
        limit = np.where(is_faint & (rng.random((n, 1)) < 0.7), depth, np.nan)

        # A real row's errors are stated, but mostly add no noise: the copy has that of its own source.
        stated = np.zeros(mag.shape) if errors is None else errors
        err = np.hypot(noise, np.nan_to_num(stated) * (rng.random((n, 1)) < 0.7))
        is_lost = (rng.random((n, 1)) < 0.28) & (rng.random(mag.shape) < rng.uniform(0.05, 0.6, (n, 1)))
        is_lost |= np.isnan(stated)
        # A table may have only the blue end of its bands, or only the red.
        order = np.argsort(np.argsort([band.wavelength or 0 for band in bands]))
        end, cut = rng.random((n, 1)), rng.integers(1, n_bands + 1, (n, 1))
        is_lost |= ((end > 0.93) & (order < cut - 1)) | ((end < 0.05) & (order >= cut))
        is_lost &= ((~is_lost & ~is_faint).sum(axis=1) >= 2)[:, None]
        # In a crowded field, a lost band may come as a limit of any depth.
        is_shallow = is_lost & (rng.random((n, 1)) < 0.3)
        limit = np.where(is_shallow, true - rng.exponential(1.2, mag.shape) + 0.2, np.where(is_lost, np.nan, limit))
        return np.where(is_lost | is_faint, np.nan, mag), err, limit

    def _spoil(self, mag: Floats, bands: list[Band], surveys: Ints) -> np.ndarray:
        """Spoil some rows in place, as real ones are: by a wrong counterpart, one bad band, or AB taken for Vega."""
        rng = self.rng
        rows = np.flatnonzero((rng.random(len(mag)) < _MISMATCHED) & (np.isfinite(mag).sum(axis=1) > 1))
        way, band = rng.random((len(rows), 1)), rng.integers(len(bands), size=(len(rows), 1))
        size = rng.choice([-1, 1], (len(rows), 1)) * (0.6 + rng.exponential(1.2, (len(rows), 1)))
        shift = np.where(way < 0.45, np.arange(len(bands)) == band, surveys == surveys[band]) * size
        shift = np.where(way > 0.75, [one.to_ab(one.system) * (one.vega_to_ab > 2) for one in bands], shift)
        shift = np.where(way < 0.1, rng.normal(0, 1, shift.shape) * np.abs(size), shift)
        shift[np.isnan(mag[rows])] = np.nan
        is_enough = np.nanmax(shift, axis=1, initial=-9) - np.nanmin(shift, axis=1, initial=9) > 0.6
        mag[rows[is_enough]] += shift[is_enough]
        return np.isin(np.arange(len(mag)), rows[is_enough])
