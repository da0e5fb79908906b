"""Luminosity, temperature and infrared excess, from a Bayesian fit of template spectra to a star's photometry.

For each template, the brightness and the reddening within the host are solved for in closed form. The answer is the
mean and the spread over all templates, weighted by their posterior probability. `training.seds` makes the templates.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..hints import Floats, Ints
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
# The error of a magnitude that has none.
_USUAL_ERROR = 0.03
# A fit is poor above this chi-squared for each band. It is made again with less weight on the bands that stand out.
_POOR_FIT, _REFITS = 2.0, 2
# Rows at a time, so that the arrays of rows by templates stay in the processor's cache.
_BLOCK = 512


@dataclass(frozen=True)
class Fit:
    """The posterior mean and standard deviation for each row, however wide. The distance is taken as exact.

    `excess` is the photosphere's magnitude minus the measured one, in the row's reddest band, `reddest`.
    """

    log_l: Floats
    log_l_err: Floats
    log_teff: Floats
    log_teff_err: Floats
    excess: Floats
    reddest: Ints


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


class SedFitter:
    """The templates as one set of bands sees them.

    Parameters
    ----------
    bands : sequence of Band
        From blue to red. Each must be `is_covered`.
    """

    def __init__(self, bands: Sequence[Band]) -> None:
        library = _library()
        self._seen = np.array([_template_magnitudes("seen", band) for band in bands])
        self._photosphere = np.array([_template_magnitudes("photosphere", band) for band in bands])
        self._extinction = np.array([band.extinction or 0.0 for band in bands])
        self._log_teff, self._log_share = library["log_teff"], np.log(library["share"])
        log_micron = np.log([band.wavelength or 1.0 for band in bands])
        self._families = []
        self._variance = np.empty_like(self._seen)
        for name, scatter in _SCATTER.items():
            members = np.flatnonzero(library["family"] == name)
            variance = np.interp(log_micron, np.log(_MICRON), scatter) ** 2
            self._families.append((slice(members[0], members[-1] + 1), variance))
            self._variance[:, members] = variance[:, None]

    def fit(self, absolute: Floats, err: Floats) -> Fit:
        """Fit absolute magnitudes, corrected for the Milky Way's dust. Each row needs one band or more."""
        measured = np.isfinite(absolute)
        reddest = measured.shape[1] - 1 - measured[:, ::-1].argmax(axis=1)
        mag = np.where(measured, absolute, 0.0)
        variance = np.where(measured, np.where(np.isfinite(err), err, _USUAL_ERROR) ** 2, np.inf)
        answers, deviations = np.empty((len(mag), 5)), np.zeros(mag.shape)
        rows = np.arange(len(mag))
        for _ in range(1 + _REFITS):
            poor = np.zeros(len(mag), bool)
            for start in range(0, len(rows), _BLOCK):
                block = rows[start : start + _BLOCK]
                answers[block], deviations[block], poor[block] = self._fit_block(
                    mag[block], variance[block] + deviations[block], reddest[block]
                )
            rows = np.flatnonzero(poor) if _ == 0 else rows
        log_l, log_l_err, log_teff, log_teff_err, excess = answers.T
        return Fit(log_l, log_l_err, log_teff, log_teff_err, excess, reddest)

    def _fit_block(self, mag: Floats, variance: Floats, reddest: Ints) -> tuple[Floats, Floats, np.ndarray]:
        n = len(mag)
        measured = np.isfinite(variance)
        chi2, offset, ebv, log_prior = np.empty((4, n, len(self._log_teff)))
        widths = np.empty((n, len(self._families)))
        for k, (members, scatter) in enumerate(self._families):
            seen = self._seen[:, members]
            weight = 1 / (variance + scatter)
            total = weight.sum(axis=1, keepdims=True)
            mean_mag = (weight * mag).sum(axis=1, keepdims=True) / total
            mean_extinction = (weight @ self._extinction)[:, None] / total
            reddening = self._extinction - mean_extinction
            colour = mag - mean_mag - _HOST_EBV * reddening
            precision = (weight * reddening**2).sum(axis=1, keepdims=True) + _HOST_EBV_SPREAD**-2
            mean_seen = (weight / total) @ seen
            pull = weight * reddening / precision
            best = (pull * colour).sum(axis=1, keepdims=True) - pull @ seen
            e = np.maximum(best, -_HOST_EBV)
            chi2[:, members] = (
                (weight * colour**2).sum(axis=1, keepdims=True)
                + np.hstack([-2 * weight * colour, weight]) @ np.vstack([seen, seen**2])
                - total * mean_seen**2
                + precision * e * (e - 2 * best)
            )
            ebv[:, members] = e = e + _HOST_EBV
            offset[:, members] = mean_mag - mean_seen - e * mean_extinction
            norm = np.log(np.where(measured, weight, 1)).sum(axis=1, keepdims=True) - np.log(total * precision)
            log_prior[:, members] = self._log_share[members] + 0.5 * norm
            widths[:, k] = (1 / total + mean_extinction**2 / precision)[:, 0]
        log_prior += _SLOPE * 0.4 * np.log(10) * offset
        top = (log_prior - 0.5 * chi2).argmax(axis=1)
        at = np.arange(n), top
        misfit = chi2[at] / measured.sum(axis=1)
        log_p = log_prior - chi2 * (0.5 / np.maximum(misfit, 1))[:, None]
        p = np.exp(log_p - log_p.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        mean_offset, log_teff = np.vecdot(p, offset), p @ self._log_teff
        shares = np.add.reduceat(p, [members.start for members, _ in self._families], axis=1)
        spread = np.vecdot(p * offset, offset) - mean_offset**2 + np.vecdot(shares, widths) * np.maximum(misfit, 1)
        teff_spread = np.maximum(p @ self._log_teff**2 - log_teff**2, 0)
        photosphere = (
            np.vecdot(p, self._photosphere[reddest]) + mean_offset + np.vecdot(p, ebv) * self._extinction[reddest]
        )
        residual = mag - self._seen.T[top] - offset[at][:, None] - ebv[at][:, None] * self._extinction
        answers = np.column_stack(
            [
                -0.4 * mean_offset,
                0.4 * np.sqrt(spread),
                log_teff,
                np.sqrt(teff_spread),
                photosphere - mag[np.arange(n), reddest],
            ]
        )
        return answers, np.maximum(residual**2 - 4 * self._variance.T[top], 0), misfit > _POOR_FIT
