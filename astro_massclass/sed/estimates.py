"""From a posterior to a star's parameters, with the errors of the models and the distance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..hints import Floats, Ints, Singles
from .fit import OUTLIER, FitInput, SedFitter
from .grid import GLOWING
from .posterior import FAINTER, FURTHER, REDDER, WARMER, Estimate, SedPosterior

#: The Sun's effective temperature, in K.
SUN_TEFF = 5772
#: Beyond this wavelength, in micron, a band is mid-infrared.
MID_INFRARED = 3.0
#: The error in magnitudes of a signal that is three times the noise. A detection with less is significant.
THREE_SIGMA_ERROR = 2.5 / np.log(10) / 3

# The models' own errors in dex, at these log Teff. Authors differ on bolometric corrections and temperature scales.
_LOG_TEFF = (3.7, 3.95, 4.3)
_LOG_L_FLOOR = (0.04, 0.05, 0.11)
_LOG_TEFF_FLOOR = 0.015
# Without a spectral type, a hot star's colours saturate, and a small error in them moves it far. This is the further
# error of its log Teff, from the scatter about spectral types in the LMC. Its log L moves `_BOLOMETRIC` times as far.
_UNTYPED = (0.0, 0.0, 0.09)
_BOLOMETRIC = 2.5
# The tracks' own error in log mass.
_LOG_MASS_FLOOR = 0.03
# Their own error in log age.
_LOG_AGE_FLOOR = 0.05
# A mass-loss rate rests on the temperature of the shell's inner edge, which few bands tell. In dex.
_MASS_LOSS_FLOOR = 0.3
# The error of a photosphere's mid-infrared light, in magnitudes.
_EXCESS_FLOOR = 0.1


class SedEstimates(NamedTuple):
    """The posterior means and variances for each star, however wide. Logarithms are to base 10.

    Attributes
    ----------
    log_l, log_radius, log_mass
        In solar units. The mass is the initial one.
    log_age, log_mass_loss
        In years, and in solar masses a year.
    excess
        The photosphere's magnitude less the measured one, in `excess_band`: the reddest mid-infrared band that has a
        significant detection, or -1.
    on_tracks, shell, dusty, glow
        The probabilities that tracks pass through the star's place in the diagram, that it has a shell of dust, that
        it has a shell or a disc, and that interstellar dust glows in its beam.
    blend
        The probability that the infrared is not even the optical source's.
    chi2
        The best model's, for each degree of freedom. NaN if there is none.
    misfit
        The share of the bands short of the mid-infrared that the best model does not explain.
    is_excess_explained
        Whether it explains `excess_band`.
    """

    log_l: Estimate
    log_teff: Estimate
    av: Estimate
    log_radius: Estimate
    log_mass: Estimate
    log_age: Estimate
    log_mass_loss: Estimate
    excess: Estimate
    excess_band: Ints
    on_tracks: Floats
    shell: Floats
    dusty: Floats
    glow: Floats
    blend: Floats
    chi2: Floats
    misfit: Floats
    is_excess_explained: np.ndarray


def _model_variance(fitter: SedFitter, posterior: SedPosterior, errors: tuple[float, ...]) -> Singles:
    """Return the variance for each solution, from errors at `_LOG_TEFF`."""
    variances = np.interp(fitter.grid.log_teff[fitter.source], _LOG_TEFF, errors) ** 2
    return variances.astype(np.float32).take(posterior.model)


def _variance_without_type(fitter: SedFitter, stars: FitInput, posterior: SedPosterior) -> Singles:
    return np.asarray(_model_variance(fitter, posterior, _UNTYPED) * ~stars.has_type.take(posterior.star))


def luminosity(fitter: SedFitter, stars: FitInput, posterior: SedPosterior, distance_variance: Floats) -> Estimate:
    """Return log L for each solution, with the errors of its model and of the distance modulus."""
    value, variance = posterior.linear(0.0, {FAINTER: -0.4})
    variance += _model_variance(fitter, posterior, _LOG_L_FLOOR) + _BOLOMETRIC**2 * _variance_without_type(
        fitter, stars, posterior
    )
    return Estimate(value, variance + (0.4**2 * distance_variance).astype(np.float32).take(posterior.star))


def estimates(fitter: SedFitter, stars: FitInput, posterior: SedPosterior, distance_variance: Floats) -> SedEstimates:
    """Average over each star's solutions."""
    grid, models = fitter.grid, posterior.model

    def tag(values: np.ndarray) -> np.ndarray:
        """Return one of the grid's tags for each solution."""
        return np.asarray(values[fitter.source].astype(np.float32).take(models))

    def probability(is_such: np.ndarray) -> Floats:
        return posterior.total(posterior.weight * is_such).astype(float)

    log_l = luminosity(fitter, stars, posterior, distance_variance)
    spread, untyped = tag(grid.log_teff_spread), _variance_without_type(fitter, stars, posterior)
    log_teff = posterior.linear(tag(grid.log_teff), {WARMER: spread})
    log_teff = Estimate(log_teff.value, log_teff.variance + _LOG_TEFF_FLOOR**2 + untyped)
    together = -0.4 * spread * posterior.covariance[WARMER, FAINTER] + _BOLOMETRIC * untyped
    log_radius = Estimate(
        0.5 * log_l.value - 2 * (log_teff.value - float(np.log10(SUN_TEFF))),
        0.25 * log_l.variance + 4 * log_teff.variance - 2 * together,
    )
    av = posterior.linear(fitter.av.take(models), {REDDER: fitter.av_spread.take(models)})

    is_shell = tag(np.isfinite(grid.log_mass_loss))
    slope = tag(grid.amount_spread / np.log(10))
    log_mass_loss = Estimate(
        tag(np.nan_to_num(grid.log_mass_loss)) + slope * posterior.mean[FURTHER] + 0.5 * log_l.value,
        slope**2 * posterior.covariance[FURTHER, FURTHER] + 0.25 * log_l.variance + _MASS_LOSS_FLOOR**2,
    )
    log_mass, log_age, is_on_tracks = _on_the_tracks(fitter, posterior, log_l)
    excess, excess_band = _excess(fitter, stars, posterior)

    residual, variance = fitter.residuals(stars, posterior)
    squares = np.nan_to_num(residual**2 / variance)
    is_short = np.isfinite(stars.mag) & [(band.wavelength or 0) < MID_INFRARED for band in fitter.bands]
    # A parameter takes a degree of freedom as far as the bands, and not its prior, have settled it.
    unsettled = sum(np.minimum(posterior.covariance[k, k, posterior.best], 1) for k in (REDDER, WARMER, FURTHER))
    tested = (
        np.isfinite(stars.mag).sum(axis=1)
        + np.isfinite(stars.known).sum(axis=1)
        + (np.isnan(stars.mag) & (squares > 0)).sum(axis=1)
    )
    freedom = tested - len(posterior.mean) + unsettled
    return SedEstimates(
        log_l=posterior.average(log_l),
        log_teff=posterior.average(log_teff),
        av=posterior.average(av),
        log_radius=posterior.average(log_radius),
        log_mass=posterior.average(log_mass, is_on_tracks),
        log_age=posterior.average(log_age, is_on_tracks),
        log_mass_loss=posterior.average(log_mass_loss, is_shell),
        excess=excess,
        excess_band=excess_band,
        on_tracks=probability(is_on_tracks),
        shell=probability(is_shell),
        dusty=probability(is_shell + tag(grid.surroundings == "disc")),
        glow=probability(tag(np.isin(grid.surroundings, GLOWING))),
        blend=probability(tag(grid.surroundings == "blend")),
        chi2=sum(squares.T) / np.where(freedom > 0.5, freedom, np.nan),
        misfit=((squares > OUTLIER**2) & is_short).sum(axis=1) / np.maximum(is_short.sum(axis=1), 1),
        is_excess_explained=squares[np.arange(len(squares)), excess_band] < OUTLIER**2,
    )


def _on_the_tracks(
    fitter: SedFitter, posterior: SedPosterior, log_l: Estimate
) -> tuple[Estimate, Estimate, np.ndarray]:
    """Return each solution's log mass and log age, and whether tracks pass there."""
    nodes, tracks = fitter.grid.log_l, fitter.stars.tracks
    step = float(nodes[1] - nodes[0])
    place = np.clip((log_l.value - float(nodes[0])) / step, 0, len(nodes) - 1)
    nearest = np.rint(place)
    cell = (fitter.grid.locus[fitter.source] * len(nodes)).take(posterior.model) + nearest.astype(np.intp)
    beside = (place - nearest) * step

    def at_cells(table: np.ndarray) -> np.ndarray:
        """Return a row for each range of mass."""
        return table.astype(np.float32).reshape(len(table), -1).take(cell, axis=1)

    light, heavy = at_cells(tracks.number * fitter.stars.is_on_tracks) * [1 - posterior.massive, posterior.massive]
    share = heavy / np.maximum(light + heavy, np.finfo(np.float32).tiny)
    found = []
    for means, variances, floor in (
        (tracks.log_mass, tracks.log_mass_variance, _LOG_MASS_FLOOR),
        (tracks.log_age, tracks.log_age_variance, _LOG_AGE_FLOOR),
    ):
        slope = at_cells(_slopes(fitter, means))
        value, variance = at_cells(means) + slope * beside, at_cells(variances + floor**2) + slope**2 * log_l.variance
        gap = value[1] - value[0]
        mixed = variance[0] + share * (variance[1] - variance[0] + (1 - share) * gap**2)
        found.append(Estimate(value[0] + share * gap, mixed))
    return found[0], found[1], light + heavy > 0


def _slopes(fitter: SedFitter, means: Floats) -> Floats:
    """Return the change of a mean with log L. Where the tracks end, it is that of the last step on them."""
    steps = np.diff(np.where(fitter.stars.is_on_tracks, means, np.nan), prepend=np.nan, append=np.nan)
    before, after = steps[..., :-1], steps[..., 1:]
    both = np.nan_to_num((np.fmin(before, after) + np.fmax(before, after)) / 2)
    return np.asarray(both / (fitter.grid.log_l[1] - fitter.grid.log_l[0]))


def _excess(fitter: SedFitter, stars: FitInput, posterior: SedPosterior) -> tuple[Estimate, Ints]:
    is_infrared = np.array([(band.wavelength or 0) > MID_INFRARED for band in fitter.bands])
    is_significant = np.isfinite(stars.mag) & (stars.err < THREE_SIGMA_ERROR) & is_infrared
    band = np.where(is_significant, np.arange(len(fitter.bands)), -1).max(axis=1)
    cell = np.maximum(band, 0)[posterior.star] * len(fitter.source) + posterior.model
    own, redder, warmer = (terms.take(cell) for terms in fitter.photosphere[:3])
    photosphere = posterior.average(posterior.linear(own, {REDDER: redder, WARMER: warmer, FAINTER: 1.0}))
    mag, err = (np.where(band < 0, np.nan, values[np.arange(len(band)), band]) for values in (stars.mag, stars.err))
    return Estimate(photosphere.value - mag, photosphere.variance + err**2 + _EXCESS_FLOOR**2), band
