"""Luminosity, temperature and infrared excess, from a Bayesian fit of template spectra to a star's photometry.

For each template, the brightness and the reddening within the host are solved for in closed form. The answer is the
mean and the spread over all templates, weighted by their posterior probability. `training.seds` makes the templates.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..hints import Bools, Floats, Ints
from ..surveys.records import Band

#: Beyond this wavelength, in micron, a band is mid-infrared.
MID_INFRARED = 3.0

# How far real stars lie from each family's templates, in magnitudes, at these wavelengths in micron. Cool stars vary,
# and a hot companion or a neighbour often outshines them in the ultraviolet. Dust and nebulae add to the mid-infrared.
_MICRON = (0.27, 0.36, 0.44, 0.55, 0.8, 1.2, 2.2, 3.6, 4.5, 5.8, 8.0, 12.0, 24.0)
_SCATTER = {
    "cool": (3.0, 1.0, 0.25, 0.15, 0.1, 0.07, 0.07, 0.12, 0.2, 0.3, 0.6, 1.5, 3.0),
    "warm": (0.2, 0.1, 0.04, 0.04, 0.05, 0.08, 0.1, 0.2, 0.25, 0.5, 0.8, 1.5, 3.0),
    "emission": (0.2, 0.12, 0.1, 0.1, 0.1, 0.15, 0.25, 0.3, 0.35, 0.5, 0.8, 1.5, 3.0),
    "dusty": (3.0, 2.0, 1.5, 1.0, 0.6, 0.3, 0.25, 0.25, 0.25, 0.3, 0.4, 0.7, 1.0),
}
# The prior of E(B-V) within the host: a Gaussian, cut at zero. Massey et al. 2007 (AJ 133, 2393) find about this much
# beyond the foreground for the OB stars of Local Group galaxies. Some templates carry more.
_HOST_EBV, _HOST_EBV_SPREAD = 0.08, 0.08
# The prior falls as this power of the luminosity, as the luminosity function of supergiants roughly does.
_SLOPE = 0.7
# The temperatures in K that a class stands for, generously. The classifier has learnt from real spectral types what no
# atmosphere shows, such as that a source with a B star's optical and a neighbour's infrared is a B star.
CLASS_TEMPERATURES = {
    "BSG": (7500, np.inf), "YSG": (4400, 9000), "RSG": (3150, 4800), "BeBR": (9000, np.inf), "LBV": (7000, np.inf),
    "WR": (20_000, np.inf), "AGB": (0, 4000),
}  # fmt: skip
# The weight of a template outside its class's range, so that good photometry still overrules a wrong class.
_OUTSIDE_CLASS = 0.02
# The error of a magnitude that has none.
_USUAL_ERROR = 0.03
# The likelihood is Student's, with this many degrees of freedom, since some stars fit far worse than most.
_FREEDOM = 5
# A band this many sigma from the best template is a blend or a bad match. The row is fitted again, with an error for
# that band that is as large as its residual.
_OUTLIER, _REFITS = 3.0, 2
# Rows at a time, so that the arrays of rows by templates stay in the processor's cache.
_BLOCK = 512


class Fit(NamedTuple):
    """The posterior means and standard deviations for each row, however wide. The distance is taken as exact.

    `excess` is the photosphere's magnitude minus the measured one, in the row's reddest band. `misfit` is the share of
    the bands short of the mid-infrared that the best template does not explain.
    """

    log_l: Floats
    log_l_err: Floats
    log_teff: Floats
    log_teff_err: Floats
    excess: Floats
    misfit: Floats


@cache
def _library() -> dict[str, np.ndarray]:
    with np.load(Path(__file__).with_name("seds.npz")) as arrays:
        return dict(arrays)


def is_covered(band: Band) -> bool:
    """Say whether the templates reach a band, and its magnitudes can be turned into fluxes."""
    nodes = _library()["nodes"]
    return bool(band.system and band.wavelength and nodes[0] <= band.wavelength <= nodes[-1])


def _template_magnitudes(kind: str, band: Band) -> Floats:
    """Return each template's absolute magnitude for one solar luminosity, in the band's own system."""
    library = _library()
    curves, magnitudes = list(library["curves"]), library[kind].astype(float) @ library["components"].astype(float)
    if band.curve in curves:
        ab = magnitudes[:, curves.index(band.curve)]
    else:
        centre = band.wavelength or 1.0
        # No narrower than the nodes are apart.
        sigma = max((band.width or 0.2 * centre) / centre / 2.355, 0.02)
        response = np.exp(-0.5 * (np.log(library["nodes"] / centre) / sigma) ** 2)
        ab = -2.5 * np.log10(10 ** (-0.4 * magnitudes[:, len(curves) :]) @ response / response.sum())
    return np.asarray(ab - band.to_ab(band.system))


def reddest_band(measured: Bools) -> Ints:
    """Return the place of each row's last measured band."""
    return np.asarray(measured.shape[1] - 1 - measured[:, ::-1].argmax(axis=1))


class SedFitter:
    """The templates as one set of bands sees them.

    Parameters
    ----------
    bands : sequence of Band
        From blue to red. Each must be `is_covered`.
    """

    def __init__(self, bands: Sequence[Band]) -> None:
        library = _library()
        micron = np.array([band.wavelength for band in bands], float)
        self._is_photospheric = micron < MID_INFRARED
        self._extinction = np.array([band.extinction or 0.0 for band in bands])
        self._log_teff = library["log_teff"]
        self._log_teff_squared = library["log_teff"] ** 2 + library["log_teff_err"] ** 2
        teff = 10**self._log_teff
        inside = np.array([(teff >= low) & (teff <= high) for low, high in CLASS_TEMPERATURES.values()])
        self._shares = library["share"] * np.vstack([np.where(inside, 1, _OUTSIDE_CLASS), np.ones(len(teff))])
        self._shares /= self._shares.sum(axis=1, keepdims=True)
        # These three have a row for each band, and a column for each template.
        self._seen = np.array([_template_magnitudes("seen", band) for band in bands])
        self._photosphere = np.array([_template_magnitudes("photosphere", band) for band in bands])
        self._scatter = np.empty_like(self._seen)
        self._families = []
        for name, scatter in _SCATTER.items():
            members = np.flatnonzero(library["family"] == name)
            self._families.append(slice(members[0], members[-1] + 1))
            self._scatter[:, members] = np.interp(np.log(micron), np.log(_MICRON), scatter)[:, None]

    def fit(self, absolute: Floats, err: Floats, probabilities: Floats) -> Fit:
        """Fit absolute magnitudes, corrected for the Milky Way's dust. Each row needs a band short of 3 micron.

        `probabilities` has a column for each of `CLASS_TEMPERATURES`. What they leave over may be any star.
        """
        classes = np.column_stack([probabilities, np.maximum(1 - probabilities.sum(axis=1), 0)])
        measured = np.isfinite(absolute)
        mag = np.where(measured, absolute, 0.0)
        variance = np.where(measured, np.where(np.isfinite(err), err, _USUAL_ERROR) ** 2, np.inf)
        answers, outliers = np.empty((len(mag), 5)), np.zeros(mag.shape)
        rows = np.arange(len(mag))
        for _ in range(1 + _REFITS):
            for start in range(0, len(rows), _BLOCK):
                block = rows[start : start + _BLOCK]
                prior = classes[block] @ self._shares
                answers[block], residual, scatter = self._posterior(
                    mag[block], variance[block] + outliers[block], prior
                )
                stands_out = residual**2 > _OUTLIER**2 * (variance[block] + scatter**2)
                outliers[block] = np.where(stands_out, residual**2, 0)
            rows = np.flatnonzero(outliers.any(axis=1))
        unexplained, tested = ((bands & self._is_photospheric).sum(axis=1) for bands in (outliers > 0, measured))
        return Fit(*answers.T, unexplained / tested)

    def _posterior(self, mag: Floats, variance: Floats, prior: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the first five parts of `Fit`, and the best template's residual and expected scatter in each band."""
        rows, measured = np.arange(len(mag)), np.isfinite(variance)
        solutions = [self._solve(members, mag, variance) for members in self._families]
        log_p, offset, ebv, offset_variance = (np.hstack(parts) for parts in zip(*solutions, strict=True))
        log_p += np.log(prior) + _SLOPE * 0.4 * np.log(10) * offset
        best = log_p.argmax(axis=1)
        p = np.exp(log_p - log_p[rows, best, None])
        p /= p.sum(axis=1, keepdims=True)

        mean_offset, log_teff = np.vecdot(p, offset), p @ self._log_teff
        offset_err = np.sqrt(np.vecdot(p, offset**2 + offset_variance) - mean_offset**2)
        log_teff_err = np.sqrt(np.maximum(p @ self._log_teff_squared - log_teff**2, 0))
        last = reddest_band(measured)
        photosphere = np.vecdot(p, self._photosphere[last]) + mean_offset + np.vecdot(p, ebv) * self._extinction[last]
        answers = [-0.4 * mean_offset, 0.4 * offset_err, log_teff, log_teff_err, photosphere - mag[rows, last]]
        fitted = self._seen.T[best] + offset[rows, best, None] + ebv[rows, best, None] * self._extinction
        return np.transpose(answers), mag - fitted, self._scatter.T[best]

    def _solve(self, members: slice, mag: Floats, variance: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Solve ``mag = template + offset + ebv * extinction`` by least squares, for each template of one family.

        Returns the log likelihood, the offset, E(B-V) and the variance of the offset, as rows by templates.
        """
        seen, measured = self._seen[:, members], np.isfinite(variance)
        weight = 1 / (variance + self._scatter[:, members.start] ** 2)
        total = weight.sum(axis=1, keepdims=True)
        # Taking out the weighted means takes out the offset.
        mean_mag = _row_sums(weight * mag) / total
        mean_extinction = _row_sums(weight * self._extinction) / total
        mean_seen = (weight / total) @ seen
        reddening = self._extinction - mean_extinction
        colour = mag - mean_mag - _HOST_EBV * reddening
        # The sum of weight * (colour - seen + mean_seen) ** 2, multiplied out so that it is one matrix product.
        chi2 = np.hstack([-2 * weight * colour, weight]) @ np.vstack([seen, seen**2])
        chi2 += _row_sums(weight * colour**2) - total * mean_seen**2
        # Chi-squared is a parabola in the reddening beyond the prior's mean.
        precision = _row_sums(weight * reddening**2) + _HOST_EBV_SPREAD**-2
        pull = weight * reddening / precision
        vertex = _row_sums(pull * colour) - pull @ seen
        further = np.maximum(vertex, -_HOST_EBV)
        chi2 += precision * further * (further - 2 * vertex)
        ebv = _HOST_EBV + further

        n_colours = _row_sums(measured) - 1
        normalisation = 0.5 * (_row_sums(np.log(np.where(measured, weight, 1))) - np.log(total * precision))
        log_likelihood = normalisation - 0.5 * (_FREEDOM + n_colours) * np.log(_FREEDOM + chi2)
        # A poor fit widens the errors.
        variance = (1 / total + mean_extinction**2 / precision) / (_FREEDOM + n_colours - 2) * (_FREEDOM + chi2)
        return log_likelihood, mean_mag - mean_seen - ebv * mean_extinction, ebv, variance


def _row_sums(values: Floats | Bools) -> Floats:
    return np.asarray(values.sum(axis=1, keepdims=True))
