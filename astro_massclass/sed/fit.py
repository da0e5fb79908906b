"""A Bayesian fit of the grid's models to each star's photometry.

Near a model, the magnitudes are linear in the brightness, the extinction, the temperature and the amount of dust. So
each model's best parameters and its probability follow in closed form, by weighted least squares.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from ..hints import Bools, Floats, Ints, Singles
from ..surveys.records import Band
from .grid import GLOWING, PHOTOSPHERE, SEEN, SEDGrid, bundled_grid
from .least_squares import ENTRIES, OF_PARAMETERS, PLACE, RESIDUAL, eliminate, substitute
from .posterior import FAINTER, FURTHER, REDDER, WARMER, SedPosterior
from .prior import LOG_L_STEP, Screen, expected_stars, screens_of
from .scatter import WIDE, families, variances

#: The error of a magnitude that has none.
USUAL_ERROR = 0.03
# A limit is taken to be of 3 sigma, so that the true flux may lie this many magnitudes above it.
_LIMIT_ERROR = 0.3
# The dust of the Milky Way is patchy, so a bound on A_V is uncertain by this many magnitudes, and this share of it.
_BOUND_ERROR = 0.1
_BOUND_SHARE = 0.3
# The likelihood is Student's, with this many degrees of freedom, since some stars fit far worse than most.
_FREEDOM = 5
#: A band this many sigma from the fit is a blend or a bad match.
OUTLIER = 3.0
#: The bands of PAHs, which tell glow from a star's own dust, begin at this wavelength in micron. Beyond it, too much
#: light is no fault of a band: it is the evidence of dust.
PAH = 5.0
# Solutions whose log probability is this far below the best are dropped. Limits are applied later, and may rule out
# the best, so a star that has any keeps more until then.
_DROPPED = 5.0
_DROPPED_WITH_LIMITS = 12.0
# Stars at a time, so that the arrays of models by stars stay in the processor's cache.
_BLOCK = 384
# Student's tails would let a model stray far from where it is linear. Beyond this many spreads, its prior is Gaussian.
_LINEAR_SPREADS = 1.5
# A prior weight is at least this, so that its logarithm is finite.
_LEAST_WEIGHT = 1e-20
# Log Teff is counted from here, which keeps its sums small.
_USUAL_LOG_TEFF = 3.7


@dataclass(frozen=True)
class FitInput:
    """What is fitted. Each array has a row for each star, and NaN for what is unknown.

    Attributes
    ----------
    mag, err, limit
        Absolute magnitudes in each band, their errors, and the magnitudes that undetected stars are fainter than.
    classes
        The probability of each of `prior.CLASSES`, and of `prior.ANY_STAR`.
    known, known_err
        A_V and log Teff, where they are known from elsewhere, and their errors.
    av_range
        The least and the most A_V, for a star of the Milky Way.
    glow
        What multiplies the prior of interstellar glow, if the star is detected beyond `PAH`.
    """

    mag: Floats
    err: Floats
    limit: Floats
    classes: Floats
    known: Floats
    known_err: Floats
    av_range: Floats
    glow: Floats

    @property
    def has_av(self) -> Bools:
        """Which stars have a known A_V."""
        return np.isfinite(self.known[:, 0])

    @property
    def has_type(self) -> Bools:
        """Which stars have a known temperature."""
        return np.isfinite(self.known[:, 1])

    def __getitem__(self, rows: Ints) -> FitInput:
        return FitInput(*(getattr(self, field.name)[rows] for field in fields(self)))


def is_covered(band: Band) -> bool:
    """Say whether the bundled grid reaches a band, and its magnitudes can be turned into fluxes."""
    return bundled_grid().covers(band)


def shows_dust(bands: Sequence[Band]) -> Bools:
    """Say which bands lie beyond `PAH`."""
    return np.array([(band.wavelength or 0) > PAH for band in bands], bool)


def _screens_needed(grid: SEDGrid, most: int) -> Ints:
    """Say how many screens each model is put behind: the fewer, the more its surroundings hide them."""
    return np.where(np.isin(families(grid), WIDE), max(most - 2, 1), most - (grid.surroundings != "none"))


class SedFitter:
    """The `tried` models of a grid, each behind screens of dust, as one set of bands sees them at one metallicity.

    Single precision makes the fit twice as fast. Matrix products stay in double precision, since their last bits depend
    on a star's place among the others.

    Attributes
    ----------
    source
        For each of the fitter's models, its place in the grid.
    av, av_spread
        Its screen of dust.
    seen, photosphere
        Its magnitudes and their slopes, as `terms` gives them.
    families, scatter
        Its family, and the variance of real stars about it in each band.
    """

    def __init__(
        self, grid: SEDGrid, bands: Sequence[Band], metallicity: float, screens: Sequence[Screen], tried: Bools
    ) -> None:
        self.grid, self.metallicity, self.bands = grid, metallicity, tuple(bands)
        family, needed = families(grid), _screens_needed(grid, len(screens))
        order = [k for k in np.argsort(family, kind="stable") if tried[k]]
        behind = [(k, *screen) for k in order for screen in screens_of(screens, grid.log_teff[k], needed[k])]
        source, self.av, self.av_spread, shares = np.array(behind, np.float32).T.copy()
        self.source = source.astype(np.intp)
        self.seen, self.photosphere = self.terms(bands), self.terms(bands, PHOTOSPHERE)
        self.families = family[self.source]
        self.scatter = variances(self.families, bands)

        self.stars = expected_stars(grid, metallicity)
        self._class_weights = self.stars.class_weights[:, self.source] * shares[:, None]
        self._numbers = self.stars.numbers.astype(np.float32) + _LEAST_WEIGHT**0.5
        self._first_cell = (grid.locus[self.source] * self._numbers.shape[-1])[:, None]

        # Sums of colours keep their digits in single precision, where sums of magnitudes would not.
        self._level = self.terms([Band("level", 1.2, "ab")])[0, 0]
        _, first, counts = np.unique(self.families, return_index=True, return_counts=True)
        self._members = [slice(start, start + count) for start, count in zip(first, counts, strict=True)]
        self._has_glow = np.isin(grid.surroundings[self.source[first]], GLOWING)
        self._shows_dust = shows_dust(bands)
        self._coefficients = self._normal_equations()

    def terms(self, bands: Sequence[Band], part: int = SEEN) -> Singles:
        """Return magnitudes by term, band and model: the model's own, and then its slope along each parameter."""
        terms = self.grid.magnitudes(bands, self.metallicity, self.source, self.av, part).transpose(1, 2, 0)
        terms[1] *= self.av_spread
        return np.concatenate([terms, np.ones_like(terms[:1])], dtype=np.float32)

    def _normal_equations(self) -> tuple[Floats, Floats]:
        """Return the matrices that turn a star's sums into the parameters' entries, and into the residual's.

        The axes are entry, model and sum. The sums are 1 and each measurement's weight; and for the residual's, also
        the weighted values and the weighted sum of squares. A known A_V or temperature is a further measurement.
        """
        known = np.zeros((RESIDUAL + 1, 2, len(self.source)))
        known[0] = self.av, self.grid.log_teff[self.source] - _USUAL_LOG_TEFF
        known[1 + REDDER, 0], known[1 + WARMER, 1] = self.av_spread, self.grid.log_teff_spread[self.source]
        own, *slopes = np.concatenate([self.seen, known], axis=1)
        own[: len(self.bands)] -= self._level
        one = np.ones_like(own[:1])
        # Each parameter but the brightness has a prior of unit variance.
        parameters = [np.vstack([one * (j == k != FAINTER), slopes[j] * slopes[k]]).T for j, k in OF_PARAMETERS]
        residual = [np.vstack([np.zeros_like(one), -slope * own, slope, np.zeros_like(one)]).T for slope in slopes]
        residual.append(np.vstack([_FREEDOM * one, own**2, -2 * own, one]).T)
        return np.array(parameters), np.array(residual)

    def fit(self, stars: FitInput) -> SedPosterior:
        """Fit stars, each of which has a detection.

        One with an outlier is fitted again, with an error for that band that is as large as its residual.
        """
        posterior = self._posterior(stars)
        residual, variance = self.residuals(stars, posterior)
        is_outlier = (residual**2 > OUTLIER**2 * variance) & np.isfinite(stars.mag)
        is_outlier &= (residual > 0) | ~self._shows_dust
        again = np.flatnonzero(is_outlier.any(axis=1))
        if not len(again):
            return posterior
        doubted = replace(stars, err=np.where(is_outlier, np.hypot(stars.err, residual), stars.err))[again]
        return posterior.replaced(again, self._posterior(doubted))

    def residuals(self, stars: FitInput, posterior: SedPosterior) -> tuple[Floats, Floats]:
        """Return the measured less the best model's magnitudes, and the variances that are expected of those.

        For a limit, it is how far the model is brighter than that, or else 0.
        """
        models, parameters = posterior.model[posterior.best], posterior.mean[:, posterior.best]
        own, *slopes = self.seen.take(models, axis=2)
        model = sum((slope * value for slope, value in zip(slopes, parameters, strict=True)), own).T
        is_limit = np.isnan(stars.mag)
        residual = np.where(is_limit, np.maximum(stars.limit - model, 0), stars.mag - model)
        return residual, np.where(is_limit, _LIMIT_ERROR, stars.err) ** 2 + self.scatter.take(models, axis=1).T

    def _posterior(self, stars: FitInput) -> SedPosterior:
        has_limit, has_range = np.isfinite(stars.limit), np.isfinite(stars.av_range[:, 0])
        dropped = np.where(has_limit.any(axis=1) | has_range, _DROPPED_WITH_LIMITS, _DROPPED)
        posterior = self._detections(stars, dropped.astype(np.float32))
        for band in np.flatnonzero(has_limit.any(axis=0)):
            places = np.flatnonzero(has_limit[posterior.star, band])
            models = posterior.model[places]
            terms = self.seen[:, band].take(models, axis=1)
            margin = terms[0] - stars.limit[posterior.star[places], band]
            posterior.require(places, margin, terms[1:], _LIMIT_ERROR**2 + self.scatter[band, models])
        if has_range.any():
            places = np.flatnonzero(has_range[posterior.star])
            models = posterior.model[places]
            slopes = np.eye(RESIDUAL, dtype=np.float32)[:, [REDDER]] * self.av_spread[models]
            for sign, bound in zip((1, -1), stars.av_range[posterior.star[places]].T, strict=True):
                noise = (_BOUND_ERROR + _BOUND_SHARE * bound) ** 2
                posterior.require(places, sign * (self.av[models] - bound), sign * slopes, noise)
        return posterior.within(_DROPPED)

    def _sums(self, stars: FitInput) -> tuple[Singles, Singles, Singles]:
        """Return each family's sums and log normalisation for each star, and the stars' mean magnitudes."""
        n_bands = len(self.bands)
        values = np.vstack([stars.mag.T, (stars.known - [0, _USUAL_LOG_TEFF]).T]).astype(np.float32)
        is_measured = np.isfinite(values)
        variance = np.where(is_measured, np.vstack([stars.err.T, stars.known_err.T]).astype(np.float32) ** 2, np.inf)
        values = np.where(is_measured, values, 0)
        # Python's sum adds the bands one after another, so a blank band changes no bit.
        trust = 1 / (variance[:n_bands] + 0.01)
        level = np.asarray(sum(trust * values[:n_bands]) / sum(trust))
        values[:n_bands] -= level
        sums = np.ones((len(self._members), 2 * len(values) + 2, len(level)), np.float32)
        normalisation = np.empty((len(self._members), len(level)), np.float32)
        for k, members in enumerate(self._members):
            weight, weighted = np.split(sums[k, 1:-1], 2)
            np.divide(1, variance + np.append(self.scatter[:, members.start], np.zeros(2, np.float32))[:, None], weight)
            np.multiply(weight, values, weighted)
            sums[k, -1] = sum(weighted * values)
            normalisation[k] = 0.5 * sum(np.log(weight + ~is_measured))
        # Elsewhere, more glow would only take weight from the finer models of the same stars.
        shows_glow = is_measured[:n_bands][self._shows_dust].any(axis=0)
        normalisation[self._has_glow] += np.log(stars.glow) * shows_glow
        return sums, normalisation, level

    def _detections(self, stars: FitInput, dropped: Singles) -> SedPosterior:
        """Solve for each star and model, and keep the solutions that matter."""
        n_stars, n_models = len(dropped), len(self.source)
        sums, normalisation, level = self._sums(stars)
        measurements = np.isfinite(stars.mag).sum(axis=1) + np.isfinite(stars.known).sum(axis=1)
        freedom, classes = (_FREEDOM - 1 + measurements).astype(np.float32), stars.classes.T.astype(float, "C")
        # What none of the stars has measured adds nothing to any sum.
        used = np.flatnonzero(sums.any(axis=(0, 2)))
        parameters, residual = (part[..., used[used < part.shape[-1]]] for part in self._coefficients)
        sums = sums[:, used]
        found = []
        for start in range(0, n_stars, _BLOCK):
            block, size = slice(start, start + _BLOCK), min(_BLOCK, n_stars - start)
            equations = np.empty((len(ENTRIES), n_models, size), np.float32)
            for own, members in zip(sums[:, :, block].astype(float), self._members, strict=True):
                equations[: len(parameters), members] = parameters[:, members] @ own[: parameters.shape[2]]
                equations[len(parameters) :, members] = residual[:, members] @ own
            eliminate(equations)
            weights = (self._class_weights @ classes[:, block]).astype(np.float32) + _LEAST_WEIGHT
            log_p = self._log_probability(equations, level[block], freedom[block], weights)
            for own, members in zip(normalisation[:, block], self._members, strict=True):
                log_p[members] += own
            log_p -= log_p.max(axis=0) - dropped[block]
            star, model = np.divmod(np.flatnonzero((log_p > 0).T), n_models)
            places = model * size + star
            (light, heavy), solved = (part.reshape(len(part), -1).take(places, 1) for part in (weights, equations))
            found.append((star + start, model, log_p.take(places), heavy / (light + heavy), solved))
        star, model, log_weight, massive, solved = (np.concatenate(part, axis=-1) for part in zip(*found, strict=True))
        mean, covariance = substitute(solved)
        mean[FAINTER] += level[star] - self._level[model]
        # A poor fit widens the errors.
        covariance *= np.maximum(solved[-1] / freedom[star], 1)
        return SedPosterior(star, model, log_weight, massive, mean, covariance)

    def _log_probability(self, equations: Singles, level: Singles, freedom: Singles, weights: Singles) -> Singles:
        """Return the log of each model's likelihood times its prior, but for its family's normalisation."""

        def entry(j: int, k: int) -> Singles:
            return np.asarray(equations[PLACE[j, k]])

        fainter = entry(FAINTER, RESIDUAL)
        cell = fainter - self._level[:, None]
        cell += level + float((self.grid.log_l[0] - LOG_L_STEP / 2) / 0.4)
        cell *= -0.4 / LOG_L_STEP
        cell = np.clip(cell, 0, self._numbers.shape[-1] - 1, out=cell).astype(np.intp)
        cell += self._first_cell
        prior = weights[0] * self._numbers[0].take(cell) + weights[1] * self._numbers[1].take(cell)
        log_p = np.log(prior / np.sqrt(entry(0, 0) * entry(1, 1) * entry(2, 2) * entry(3, 3)))
        log_p -= np.log(np.maximum(entry(RESIDUAL, RESIDUAL), _FREEDOM)) * (0.5 * freedom)

        further = entry(FURTHER, RESIDUAL) - entry(FURTHER, FAINTER) * fainter
        warmer = entry(WARMER, RESIDUAL) - entry(WARMER, FAINTER) * fainter - entry(WARMER, FURTHER) * further
        log_p -= 0.5 * np.maximum(warmer**2 + further**2, _LINEAR_SPREADS**2)
        return np.asarray(log_p)
