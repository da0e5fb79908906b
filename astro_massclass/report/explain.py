"""Why one row has its class: the model is asked again with fewer bands, and with each band that the row lacks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from astropy import units as u

from ..hints import Floats
from ..models.model import Model
from ..models.reading import Options, read_mapped
from ..photometry.stars import Photometry
from ..pipeline.classified import Classified
from ..sky.registry import galaxy_named
from ..surveys.records import Band
from ..surveys.registry import bands_named
from ..values import numbers, texts

# What a model of any filters is asked about: one usual band for each part of the spectrum.
_OBTAINABLE = bands_named("johnson.U ps1.g ps1.r ps1.i ps1.z 2mass.J 2mass.H 2mass.Ks irac.1 irac.2 irac.4")
# A band within this factor in wavelength of a measured one is nothing new.
_SAME_BAND = 1.12
# A band narrower than this share of its wavelength is not asked for again: a deep image in it takes too long.
_NARROW = 0.08
# A star that was not detected is imagined at least this many magnitudes below the limit.
_BELOW_LIMIT = 0.3
# The error of the imagined measurement, in magnitudes.
_FURTHER_ERROR = 0.05
# A further band helps if it raises the probability of whichever of the two classes is right by this much, on average.
_WORTHWHILE = 0.08
# The model's probabilities are rounded to this.
_LEAST = 1e-8
# Random subsets of the bands that are tried: many times the number of bands, whose gains are fitted to them.
_SUBSETS = 500

#: Takes magnitudes and errors, and gives the probabilities of the class and the runner-up for each row of them.
Ask = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class FurtherBand:
    """A band to measure: the star's magnitude in it if the class is right, and if the runner-up is.

    `probabilities` are those that each of the two would then have. `limit` is the one that the row has in the band
    already, or NaN.
    """

    band: Band
    magnitudes: tuple[float, float]
    probabilities: tuple[float, float]
    limit: float


@dataclass(frozen=True)
class Explanation:
    """What speaks for a row's class against the runner-up.

    Attributes
    ----------
    evidence
        For each measured band, log10 of the factor by which it raises the odds of the class against the runner-up,
        on average over which other bands there are. It is empty if the row has no band to spare.
    further
        The band that would best tell the two apart; None if no one band would help.
    """

    evidence: dict[Band, float]
    further: FurtherBand | None


def ranked_classes(result: Classified, row: int) -> list[str]:
    """Return the classes from the most probable to the least."""
    return sorted(result.classes, key=lambda name: -np.nan_to_num(result.probabilities[name][row]))


def explain(result: Classified, row: int) -> Explanation | None:
    """Explain a row; None if it has no class, or the model that classified it is not at hand."""
    model = result.model
    if model is None or set(model.classes) != set(result.classes) or not result.given[row]:
        return None
    if result.is_given_another_model:
        return None
    star = _read(result, model, row)
    stored = np.array([result.probabilities[name][row] for name in model.classes])
    now = model.predict(star).probabilities[0]
    # Without a card, only its answer shows that this is the model that ran.
    if not np.isfinite(now).all() or (result.card is None and np.abs(now - stored).max() > 0.1):
        return None
    pair = [model.classes.index(name) for name in ranked_classes(result, row)[:2]]

    def ask(mag: Floats, err: Floats) -> Floats:
        """Return the two classes' probabilities for other photometry, under the priors that the row had."""
        limit = None if star.limit is None else np.where(np.isnan(mag), star.limit, np.nan)
        p = model.predict(replace(star[np.zeros(len(mag), np.intp)], mag=mag, err=err, limit=limit)).probabilities
        p = (p + _LEAST) * (stored + _LEAST) / (now + _LEAST)
        return np.asarray(p[:, pair] / p.sum(axis=1, keepdims=True))

    medians = [result.templates(star.bands)[model.classes[k]][:, 1] for k in pair]
    further = _further_band(star, np.array(medians), ask)
    if further:
        extinction = foreground_extinction(result, row, further.band)
        magnitudes = (further.magnitudes[0] + extinction, further.magnitudes[1] + extinction)
        further = replace(further, magnitudes=magnitudes, limit=further.limit + extinction)
    return Explanation(_evidence(star, ask), further)


def _evidence(star: Photometry, ask: Ask) -> dict[Band, float]:
    """Regress the log odds on which bands are kept, over random subsets of them.

    Leaving out one band at a time would show nothing wherever two bands tell the same.
    """
    measured = np.isfinite(star.mag[0])
    kept = (np.random.default_rng(0).random((_SUBSETS, len(measured))) < 0.5) & measured
    kept = np.unique([*kept, measured], axis=0)
    odds = _log_odds(ask(np.where(kept, star.mag, np.nan), np.where(kept, star.err, np.nan)))
    design = np.column_stack([kept[:, measured], np.ones(len(kept))])[np.isfinite(odds)]
    gains, _, rank, _ = np.linalg.lstsq(design, odds[np.isfinite(odds)])
    if rank < design.shape[1]:
        return {}
    return {star.bands[k]: float(gain) for k, gain in zip(np.flatnonzero(measured), gains[:-1], strict=True)}


def _further_band(star: Photometry, medians: Floats, ask: Ask) -> FurtherBand | None:
    """Give the star each blank band in turn, as each of the two classes would show it, and keep the most telling."""
    limit = np.full(len(star.bands), np.nan) if star.limit is None else star.limit[0]
    expected = np.array([_expected(star.mag[0], limit, median, _places(star.bands)) for median in medians])
    further, most = None, ask(star.mag, star.err).mean() + _WORTHWHILE
    for k in np.flatnonzero(np.isnan(star.mag[0])):
        if 0 < star.bands[k].width < _NARROW * (star.bands[k].wavelength or 0):
            continue
        mag, err = star.mag.repeat(2, axis=0), star.err.repeat(2, axis=0)
        mag[:, k], err[:, k] = expected[:, k], _FURTHER_ERROR
        if_best, if_second = np.diag(ask(mag, err))
        if (outcome := (if_best + if_second) / 2) > most:
            further, most = FurtherBand(star.bands[k], (mag[0, k], mag[1, k]), (if_best, if_second), limit[k]), outcome
    return further


def _expected(mag: Floats, limit: Floats, median: Floats, places: Floats) -> Floats:
    """Return a class's colours, scaled chiefly by the bands that are nearest in wavelength, and within the limits."""

    def scaled_to(anchors: Floats) -> Floats:
        known = np.isfinite(anchors)
        nearness = 1 / (np.subtract.outer(places, places[known]) ** 4 + 1e-6)
        return np.asarray(median + nearness @ (anchors - median)[known] / nearness.sum(axis=1))

    # A limit that the class would break is the nearest thing to a measurement, for its own band and those beside it.
    faintest = limit + _BELOW_LIMIT
    return np.fmax(scaled_to(np.where(scaled_to(mag) < faintest, faintest, mag)), faintest)


def _log_odds(pairs: Floats) -> Floats:
    return np.asarray(np.log10(pairs[..., 0] / pairs[..., 1]))


def _places(bands: tuple[Band, ...]) -> Floats:
    """Return log wavelengths; for a user's own bands, their order."""
    if all(band.wavelength for band in bands):
        return np.log(np.array([band.wavelength for band in bands], float))
    return np.arange(len(bands), dtype=float)


def foreground_extinction(result: Classified, row: int, band: Band) -> float:
    """Return the magnitudes of Galactic extinction that were taken from a row before the model saw it."""
    card, where = result.card or (result.model.card if result.model else None), result.column_map.bands.get(band.name)
    if card is None or not card["uses_distance"] or "mc_ebv" not in result.table.colnames:
        return 0.0
    ebv = 0.0 if where and where.dereddened else numbers(result.table["mc_ebv"][[row]], "mc_ebv")[0]
    return float(np.nan_to_num((band.extinction or 0) * (ebv - card["training"]["ebv"])))


def _read(result: Classified, model: Model, row: int) -> Photometry:
    """Read a row as the model read it, with blank columns for the bands that it could still get."""
    table = result.table[[row]]
    ebv = numbers(table["mc_ebv"], "mc_ebv") if "mc_ebv" in table.colnames and model.card["uses_distance"] else None
    if table.meta.get("MC_FGOWN") and "mc_foreground" in table.colnames:
        del table["mc_foreground"]  # a result of the classification, and no input to it
    # A host brings its velocity, and the row's place in it.
    host = galaxy_named(str(texts(table["mc_host"])[0])) if "mc_host" in table.colnames else None
    distance = host.name if host and np.isclose(host.distmod, result.distmod[row]) else result.distmod[[row]] * u.mag
    metallicity = "mc_metallicity" if "mc_metallicity" in table.colnames else None
    options = Options(distance=distance, ebv=ebv, metallicity=metallicity)
    star = read_mapped(model, table, result.column_map, options).stars
    if not model.reads_any_band:
        return star
    limit = np.full(star.mag.shape, np.nan) if star.limit is None else star.limit
    observed = np.isfinite(star.mag[0]) | np.isfinite(limit[0])
    bands = tuple(band for band, is_observed in zip(star.bands, observed, strict=True) if is_observed)
    gaps = np.abs(_places(_OBTAINABLE)[:, None] - _places(bands)).min(axis=1)
    new = [band for band, gap in zip(_OBTAINABLE, gaps, strict=True) if gap > np.log(_SAME_BAND)]
    blank = np.full((1, len(new)), np.nan)
    mag, err, limit = (np.hstack([values[:, observed], blank]) for values in (star.mag, star.err, limit))
    return replace(star, mag=mag, err=err, limit=limit, bands=(*bands, *new))
