"""Simulated massive stars with known parameters, made from the full spectra and tracks."""

from __future__ import annotations

import numpy as np
from astropy.table import Table

from astro_massclass.sky.registry import galaxy_named
from astro_massclass.surveys.registry import bands_named
from astro_massclass.training.grid.spectral_libraries import Libraries
from astro_massclass.training.grid.synthetic_photometry import ab_magnitudes, responses
from astro_massclass.training.grid.wavelength_grid import behind_dust

# The bands, by the names of their columns.
_BANDS = dict(
    zip(
        ("U", "B", "V", "I", "j_m", "h_m", "k_m", "[3.6]", "[4.5]", "[5.8]", "[8.0]"),
        bands_named("johnson.U johnson.B johnson.V johnson.I 2mass.J 2mass.H 2mass.Ks irac.1 irac.2 irac.3 irac.4"),
        strict=True,
    )
)
# The stars are the luminous ones, as a survey of M33 would find. Cool stars are drawn this much more often.
_LEAST_LOG_L = 4.4
_MORE_COOL = 8
# The mean A_V, and the stated errors, in magnitudes.
_MEAN_AV = 0.4
_ERROR = 0.04
# This share of the cool stars has a shell, between these optical depths and temperatures of the inner edge.
_DUSTY = 0.5
_TAU = (0.02, 3.0)
_INNER = (500, 1000)


def simulated_stars(libraries: Libraries, n: int, rng: np.random.Generator) -> Table:
    """Return stars at M33's distance and metallicity, with their ``true_`` parameters. Ages are in Myr."""
    host = galaxy_named("M33")
    points = libraries.tracks(host.metallicity)
    points = points[
        (points["log_l"] > _LEAST_LOG_L) & (points["mass"] > 8) & np.isin(points["phase"], ("MS", "post-MS"))
    ]
    weight = np.asarray(points["weight"]) * np.where(points["log_teff"] < 3.7, _MORE_COOL, 1)
    points = points[rng.choice(len(points), n, p=weight / weight.sum())]
    log_l, log_teff = np.asarray(points["log_l"]), np.asarray(points["log_teff"])

    is_dusty = (log_teff < 3.65) & (rng.random(n) < _DUSTY)
    tau, inner = is_dusty * np.exp(rng.uniform(*np.log(_TAU), n)), rng.uniform(*_INNER, n)
    av = rng.exponential(_MEAN_AV, n)
    spectra = libraries.photospheres(log_teff, points["log_g"], host.metallicity)
    spectra = behind_dust(libraries.silicates.shell(spectra, tau, inner), av)
    mag = ab_magnitudes(spectra, responses(list(_BANDS.values()), libraries.data)) - 2.5 * log_l[:, None] + host.distmod

    stars = Table()
    for (name, band), values in zip(_BANDS.items(), mag.T, strict=True):
        stars[name], stars[f"e_{name}"] = values - band.vega_to_ab + rng.normal(0, _ERROR, n), _ERROR
    stars["true_log_l"], stars["true_log_teff"], stars["true_av"] = log_l, log_teff, av
    stars["true_log_mass"], stars["true_log_age"] = np.log10(points["mass"]), points["log_age"] - 6
    stars["true_log_mdot"] = np.log10(np.where(is_dusty, libraries.silicates.mass_loss(tau, log_l, inner), np.nan))
    return stars
