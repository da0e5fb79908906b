"""From the rows of a result to the fit: their photometry, where they lie, and what the user knows of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..columns.column_map import ColumnMap
from ..hints import Bools, Floats, Ints, PerRow
from ..photometry.extract import allow_for_crowding, extract
from ..sed.estimates import luminosity
from ..sed.fit import USUAL_ERROR, FitInput, SedFitter, is_covered, shows_dust
from ..sed.grid import bundled_grid
from ..sed.posterior import SedPosterior
from ..sed.prior import CLASSES, IN_A_HOST, IN_THE_DISC, SIDES, UNKNOWN_CLASS, WRONG_CLASS, glow_factor, side_of
from ..sed.scatter import variances
from ..sky.dust import map_reddening
from ..sky.positions import read_positions
from ..sky.sightline import MAX_EBV, Sightline, sightline
from ..surveys.records import Band
from ..threads import in_threads
from ..values import numbers
from .classified import Classified
from .knowledge import MAX_AV, Knowledge

#: A star within this distance modulus, which is 32 kpc, is in the Milky Way.
GALACTIC = 17.5
#: The [M/H] of a host whose own is unknown: about that of M33 and the LMC.
USUAL_METALLICITY = -0.3
# The magnitudes of A_V for each magnitude of the map's E(B-V) (Schlafly & Finkbeiner 2011).
_AV_FOR_EBV = 2.742
# A star in the disc has at least half of its usual magnitude of A_V for each kpc, or else this share of the map's.
_LEAST_AV_PER_KPC = 0.5
_LEAST_OF_MAP = 0.25
# The weight that a spectral type leaves to any star: a late B dwarf is no massive star, though its class is BSG.
_WRONG_TYPE = 1e-3
# A given A_V is held to this, in magnitudes.
_GIVEN_AV_ERROR = 0.02
# Rows are fitted together whose [M/H] rounds to the same multiple of this, within the reach of the tracks.
_METALLICITY_STEP = 0.1
_METALLICITIES = (-1.3, 0.2)
# Rows at a time.
_BATCH = 3072

_PROBABILITIES = [f"mc_p_{name}" for name in CLASSES]
_WHERE = ("mc_distmod", "mc_ebv", "mc_metallicity")


@dataclass(frozen=True)
class PreparedRows:
    """A table's rows, ready for the fit.

    Attributes
    ----------
    ebv
        The Galactic reddening that their magnitudes were corrected for. Within the Milky Way, the map's is none of it.
    in_the_disc
        Which have the wide prior of A_V.
    """

    stars: FitInput
    distmod: Floats
    ebv: Floats
    metallicity: Floats
    in_the_disc: Bools

    @property
    def has_detection(self) -> Bools:
        """Which rows can be fitted at all."""
        return np.asarray(np.isfinite(self.stars.mag).any(axis=1))


class FitterKey(NamedTuple):
    """What the rows that one fitter serves have in common, as small integers: of one fitter, or of each row."""

    metallicity: Any
    in_the_disc: Any
    side: Any
    shows_dust: Any


# How many values each part of a key has.
_KEY_SIZES = FitterKey(round(np.ptp(_METALLICITIES) / _METALLICITY_STEP) + 1, 2, len(SIDES), 2)

#: Takes the places of some rows, their fitter, what was fitted, and the answer.
Receiver = Callable[[Ints, SedFitter, FitInput, SedPosterior], None]


class Fitting:
    """Reads and fits the rows of tables that share a column map.

    `distance`, `ebv` and `metallicity` are as for `classify`, and serve where the model recorded none.
    """

    def __init__(
        self, column_map: ColumnMap, distance: PerRow = None, ebv: PerRow = None, metallicity: PerRow = None
    ) -> None:
        self._column_map, self._distance, self._ebv, self._metallicity = column_map, distance, ebv, metallicity
        covered = (where.band for where in column_map.bands.values() if is_covered(where.band))
        self.bands = tuple(sorted(covered, key=lambda band: band.wavelength or 0))

    def needed(self, header: Table) -> list[str]:
        """Return the columns that are read."""
        return [*self._column_map.names, *(name for name in (*_WHERE, *_PROBABILITIES) if name in header.colnames)]

    def sightline(self, table: Table) -> Sightline:
        """Return where the classification took the rows to lie. Not every model, or release, records all of it."""
        recorded = {name: numbers(table[name], name) for name in _WHERE if name in table.colnames}
        if len(recorded) == len(_WHERE):
            return Sightline(
                recorded["mc_distmod"], recorded["mc_ebv"], np.full(len(table), -1), recorded["mc_metallicity"]
            )
        distance = recorded["mc_distmod"] * u.mag if "mc_distmod" in recorded else self._distance
        return sightline(
            table, False if distance is None else distance, recorded.get("mc_ebv", self._ebv), self._positions(table),
            metallicity=self._metallicity,
        )  # fmt: skip

    def _positions(self, table: Table) -> tuple[Floats, Floats] | None:
        return read_positions(table, self._column_map.position) if self._column_map.position else None

    def read(self, table: Table, known: Knowledge) -> PreparedRows:
        """Read a classified table."""
        where = self.sightline(table)
        is_galactic = where.distmod < GALACTIC
        is_unknown = self._reddening_is_unknown(table, where.ebv, is_galactic)
        ebv = np.where(is_unknown, 0, np.nan_to_num(where.ebv))

        photometry = extract(table, self.bands, self._column_map.bands)
        mag, err = photometry.mag, photometry.err
        allow_for_crowding(mag, err, self.bands)
        err[np.isnan(err)] = USUAL_ERROR
        limit = np.broadcast_to(np.nan, mag.shape) if photometry.limit is None else photometry.limit
        for k, band in enumerate(self.bands):
            shift = where.distmod + self._extinction(band) * ebv
            mag[:, k] -= shift
            if photometry.limit is not None:
                limit[:, k] -= shift

        metallicity = np.where(
            np.isnan(where.metallicity), np.where(is_galactic, 0, USUAL_METALLICITY), where.metallicity
        )
        stars = FitInput(
            mag,
            err,
            limit,
            _class_shares(table, known, is_unknown),
            known=np.column_stack([known.av, known.log_teff(metallicity)]),
            known_err=np.column_stack([np.full(len(table), _GIVEN_AV_ERROR), known.log_teff_error]),
            av_range=_av_range(where, is_unknown & np.isnan(known.av)),
            glow=glow_factor(where.distmod),
        )
        return PreparedRows(stars, where.distmod, ebv, metallicity, is_unknown | np.isfinite(known.av))

    def _extinction(self, band: Band) -> float:
        """Return what a band of the table is corrected by, for each magnitude of Galactic E(B-V)."""
        where = self._column_map.bands.get(band.name)
        return 0.0 if where and where.dereddened else band.extinction or 0.0

    def _reddening_is_unknown(self, table: Table, ebv: Floats, is_galactic: Bools) -> Bools:
        """Find the stars of the Milky Way whose E(B-V) is not the user's. The map's lies partly behind them."""
        is_unknown = is_galactic & np.isnan(ebv)
        if is_galactic.any() and (positions := self._positions(table)):
            rows = np.flatnonzero(is_galactic & np.isfinite(positions[0] + positions[1]))
            mapped = np.minimum(map_reddening(positions[0][rows], positions[1][rows]), MAX_EBV)
            is_unknown[rows] |= np.isclose(ebv[rows], mapped, rtol=1e-4)
        return np.asarray(is_unknown)

    def run(self, rows: PreparedRows, wanted: Bools, receive: Receiver) -> None:
        """Fit the `wanted` rows that have a detection, and hand each batch to `receive`, perhaps in another thread."""
        places = np.flatnonzero(wanted & rows.has_detection)
        steps = (np.clip(rows.metallicity, *_METALLICITIES) - _METALLICITIES[0]) / _METALLICITY_STEP
        keys = FitterKey(
            metallicity=np.rint(steps).astype(int),
            in_the_disc=rows.in_the_disc,
            side=np.where(rows.in_the_disc, 0, side_of(rows.stars.classes)),
            shows_dust=np.isfinite(rows.stars.mag[:, shows_dust(self.bands)]).any(axis=1),
        )
        codes = np.ravel_multi_index(keys, _KEY_SIZES)[places]
        batches = []
        for code in np.flatnonzero(np.bincount(codes)):
            alike, fitter = places[codes == code], _fitter(self.bands, FitterKey(*np.unravel_index(code, _KEY_SIZES)))
            batches += [(fitter, alike[start : start + _BATCH]) for start in range(0, len(alike), _BATCH)]

        def fit(batch: tuple[SedFitter, Ints]) -> None:
            fitter, places = batch
            stars = rows.stars[places]
            receive(places, fitter, stars, fitter.fit(stars))

        in_threads(fit, batches)


@lru_cache(maxsize=64)
def _fitter(bands: tuple[Band, ...], key: FitterKey) -> SedFitter:
    grid, (coolest, hottest) = bundled_grid(), SIDES[key.side].teff
    tried = (10**grid.log_teff > coolest) & (10**grid.log_teff < hottest)
    # A blend could pass for any reddened star, so it is tried only where its glow could be seen.
    tried &= (grid.surroundings != "blend") | bool(key.shows_dust)
    metallicity = _METALLICITIES[0] + key.metallicity * _METALLICITY_STEP
    return SedFitter(grid, bands, metallicity, IN_THE_DISC if key.in_the_disc else IN_A_HOST, tried)


def _av_range(where: Sightline, is_bounded: Bools) -> Floats:
    """Return `FitInput.av_range`. The map holds all the dust on a line of sight; some lies before the star."""
    bounds = np.full((len(is_bounded), 2), np.nan)
    mapped, kpc = where.ebv[is_bounded] * _AV_FOR_EBV, 10 ** (where.distmod[is_bounded] / 5 - 2)
    bounds[is_bounded, 0] = np.nan_to_num(np.minimum(_LEAST_AV_PER_KPC * kpc, _LEAST_OF_MAP * mapped))
    bounds[is_bounded, 1] = np.nan_to_num(mapped, nan=MAX_AV)
    return bounds


def _class_shares(table: Table, known: Knowledge, is_unknown: Bools) -> np.ndarray:
    """Return `FitInput.classes`. A class means nothing where the reddening that it rests on is unknown."""
    shares = np.zeros((len(table), len(CLASSES) + 1), np.float32, order="F")
    for k, name in enumerate(_PROBABILITIES):
        if name in table.colnames:
            shares[:, k] = np.nan_to_num(numbers(table[name], name))
    shares[is_unknown, :-1] = [UNKNOWN_CLASS.get(name, 0) for name in CLASSES]
    shares[:, -1] = np.maximum(1 - sum(shares.T), 0) + WRONG_CLASS
    shares[known.has_type] = np.eye(shares.shape[1])[-1] * _WRONG_TYPE
    typed = np.flatnonzero(known.has_class)
    for k, (name, record) in enumerate(CLASSES.items()):
        shares[typed[known.classes[typed] == name], k] = 1
        if record.is_veiled:
            shares[shares[:, k] > 0.5] = np.eye(shares.shape[1])[k]
    return shares


def _read_result(result: Classified) -> tuple[Fitting, PreparedRows]:
    fitting = Fitting(result.column_map)
    return fitting, fitting.read(result.table, Knowledge.recorded(result.table))


def luminosities(result: Classified, probabilities: Mapping[str, Floats | float]) -> tuple[Floats, Floats]:
    """Return each row's log L if it had these probabilities of classes, and its error without the distance's."""
    fitting, rows = _read_result(result)
    classes = np.zeros_like(rows.stars.classes)
    for k, name in enumerate(CLASSES):
        classes[:, k] = probabilities.get(name, 0.0)
    classes[:, -1] = np.maximum(1 - classes.sum(axis=1), 0)
    log_l, error = np.full((2, len(classes)), np.nan)

    def receive(places: Ints, fitter: SedFitter, stars: FitInput, posterior: SedPosterior) -> None:
        found = posterior.average(luminosity(fitter, stars, posterior, np.zeros(len(places))))
        log_l[places], error[places] = found.value, found.error

    fitting.run(replace(rows, stars=replace(rows.stars, classes=classes)), np.ones(len(classes), bool), receive)
    return log_l, error


def predicted_magnitudes(result: Classified, bands: Sequence[Band]) -> tuple[Floats, Floats]:
    """Return the apparent magnitudes that the fit expects of each row as a star of its host, and their errors.

    There is a column for each band, in its own system and with the Galactic reddening. It is NaN for a band that the
    grid doesn't reach, and for a row without a distance or a detection.
    """
    fitting, rows = _read_result(result)
    mag, err = np.full((2, len(result.table), len(bands)), np.nan)
    covered = {k: band for k, band in enumerate(bands) if is_covered(band)}

    def receive(places: Ints, fitter: SedFitter, stars: FitInput, posterior: SedPosterior) -> None:
        terms, scatter = fitter.terms(list(covered.values())), variances(fitter.families, list(covered.values()))
        for j, (k, band) in enumerate(covered.items()):
            own, *slopes = terms[:, j].take(posterior.model, axis=1)
            found = posterior.average(posterior.linear(own, dict(enumerate(slopes))))
            mag[places, k] = found.value + rows.distmod[places] + (band.extinction or 0) * rows.ebv[places]
            err[places, k] = np.sqrt(found.variance + posterior.total(posterior.weight * scatter[j, posterior.model]))

    fitting.run(rows, np.full(len(result.table), bool(covered)), receive)
    return mag, err


def fit_row(result: Classified) -> tuple[PreparedRows, SedFitter, SedPosterior] | None:
    """Fit a result of one row, as `properties` did; None if it has no distance or no detection."""
    fitting, rows = _read_result(result)
    found = []
    fitting.run(rows, np.ones(1, bool), lambda _, fitter, stars, posterior: found.append((fitter, posterior)))
    return (rows, *found[0]) if found else None
