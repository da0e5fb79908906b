import numpy as np
import pytest
from scipy.stats import truncnorm

import astro_massclass as mc
from astro_massclass.sed.estimates import estimates
from astro_massclass.sed.fit import FitInput, SedFitter
from astro_massclass.sed.grid import FILE, bundled_grid
from astro_massclass.sed.least_squares import ENTRIES, eliminate, substitute
from astro_massclass.sed.posterior import SedPosterior
from astro_massclass.sed.prior import CLASSES, IN_A_HOST
from astro_massclass.surveys.registry import all_bands, bands_named


def fit(bands, absolute, limit=np.nan):
    mag = np.array([absolute], float)
    unknown = np.full((1, 2), np.nan)
    any_star = np.eye(len(CLASSES) + 1)[[-1]]
    stars = FitInput(
        mag, np.full(mag.shape, 0.02), np.full(mag.shape, np.nan), any_star, unknown, unknown, unknown, np.ones(1)
    )
    stars.limit[0] = limit
    fitter = SedFitter(bundled_grid(), bands, 0.0, IN_A_HOST, bundled_grid().surroundings != "blend")
    return estimates(fitter, stars, fitter.fit(stars), np.zeros(1))


def test_the_sun_has_one_solar_luminosity_radius_and_mass():
    # Its absolute magnitudes are those of Willmer 2018 (ApJS 236, 47).
    bands = bands_named("johnson.B johnson.V johnson.I 2mass.J 2mass.Ks irac.1")
    sun = fit(bands, [5.44, 4.81, 4.10, 3.67, 3.27, 3.26])
    assert sun.log_l.value[0] == pytest.approx(0, abs=0.1)
    assert 10 ** sun.log_teff.value[0] == pytest.approx(5772, rel=0.06)
    assert sun.excess.value[0] == pytest.approx(0, abs=0.1)
    assert sun.log_radius.value[0] == pytest.approx(0, abs=0.05)
    assert sun.log_mass.value[0] == pytest.approx(0, abs=0.06)


def test_a_band_without_a_curve_is_read_from_its_wavelength_and_width():
    bands, absolute = bands_named("ps1.g ps1.i 2mass.Ks"), [-4.5, -6.8, -10.2]
    plain = [mc.Band(b.name, b.wavelength, b.system, b.vega_to_ab, b.extinction, b.width) for b in bands]
    np.testing.assert_allclose(fit(plain, absolute)[:2], fit(bands, absolute)[:2], atol=0.01)


def test_every_band_has_models_from_its_own_curve_in_a_small_file():
    assert {band.curve for band in all_bands() if band.curve} <= set(bundled_grid().curves)
    assert FILE.stat().st_size < 3e6


def test_one_bad_band_does_not_spoil_the_fit():
    bands = bands_named("johnson.B johnson.V johnson.R johnson.I 2mass.J 2mass.H 2mass.Ks")
    star = np.array([-6.6, -7.0, -7.25, -7.5, -7.75, -7.92, -7.97])
    good, spoilt = fit(bands, star), fit(bands, star - [0, 0, 0, 1.5, 0, 0, 0])
    assert abs(spoilt.log_l.value - good.log_l.value) < good.log_l.error
    assert abs(spoilt.log_teff.value - good.log_teff.value) < good.log_teff.error
    assert (good.misfit, spoilt.misfit) == (0, 1 / 7)
    assert good.chi2 < 1 < 10 < spoilt.chi2


def test_a_deep_limit_makes_a_star_red_and_a_shallow_one_changes_nothing():
    bands, star = bands_named("johnson.V 2mass.J 2mass.Ks"), [np.nan, np.nan, -10.0]
    alone, shallow, deep = (fit(bands, star, [limit, np.nan, np.nan]) for limit in (np.nan, -20, -6))
    assert shallow.log_l.value == pytest.approx(alone.log_l.value, abs=0.01)
    assert deep.log_teff.value < alone.log_teff.value
    assert (
        10 ** (deep.log_teff.value + deep.log_teff.error) < 4000 < 10 ** (alone.log_teff.value + alone.log_teff.error)
    )


def test_the_elimination_solves_least_squares():
    rng = np.random.default_rng(0)
    design, values = rng.normal(size=(9, 4)), rng.normal(size=9)
    both = np.column_stack([design, values])
    equations = (both.T @ both)[tuple(np.transpose(ENTRIES))][:, None].astype(np.float32)
    eliminate(equations)
    mean, covariance = substitute(equations)
    solution, chi2, *_ = np.linalg.lstsq(design, values)
    np.testing.assert_allclose([*mean[:, 0], equations[-1, 0]], [*solution, *chi2], rtol=1e-4)
    np.testing.assert_allclose(covariance[..., 0], np.linalg.inv(design.T @ design), rtol=1e-4)


@pytest.mark.parametrize("edge", [-2.0, 0.5, 6.0])
def test_a_limit_cuts_a_gaussian_to_its_true_moments(edge):
    first = np.zeros(1, np.intp)
    posterior = SedPosterior(first, first, np.zeros(1), np.zeros(1), np.zeros((4, 1)), np.eye(4)[..., None].copy())
    posterior.require(first, np.array([-edge]), np.eye(4)[:, [0]], 0.0)
    found = posterior.mean[0, 0], posterior.covariance[0, 0, 0]
    np.testing.assert_allclose(found, truncnorm(edge, np.inf).stats(), rtol=1e-5)
