import numpy as np
import pytest

from astro_massclass.sed.grid import SEDGrid, bundled_grid, packed
from astro_massclass.surveys.registry import bands_named
from astro_massclass.values import numbers, texts

from ..prerequisites import real

for module in ("dust_extinction", "pyphot", "sedpy", "speclite"):
    pytest.importorskip(module)

import astro_massclass as mc  # noqa: E402
from astro_massclass.training.grid.model_stars import all_models  # noqa: E402
from astro_massclass.training.grid.rebuild import build_grid  # noqa: E402
from astro_massclass.training.grid.spectral_libraries import Libraries  # noqa: E402
from astro_massclass.training.grid.synthetic_photometry import ab_magnitudes, responses  # noqa: E402
from astro_massclass.training.grid.tracks import stars_born  # noqa: E402
from astro_massclass.training.grid.wavelength_grid import behind_dust, luminosity  # noqa: E402

BANDS = bands_named("johnson.U johnson.B johnson.V 2mass.J 2mass.Ks irac.1")


@pytest.fixture(scope="module")
def libraries():
    return Libraries(real("spectra").parent)


def vega_magnitudes(stars):
    return ab_magnitudes(stars, responses(BANDS)) - [band.vega_to_ab for band in BANDS]


def test_a_small_grid_is_rebuilt_as_it_ships(libraries, tmp_path):
    places = np.array([3, 15, 17, 20, len(all_models()) - 1])
    small = build_grid(libraries, [all_models()[k] for k in places], BANDS)
    np.savez(tmp_path / "grid.npz", **packed(small))
    small, av = SEDGrid.read(tmp_path / "grid.npz"), np.array([0, 1, 2, 4, 0.5])
    rebuilt = small.magnitudes(BANDS, -0.7, np.arange(5), av)
    np.testing.assert_allclose(rebuilt, bundled_grid().magnitudes(BANDS, -0.7, places, av), atol=0.01)

    ours, shipped = small.tracks(0.0).log_mass[1, 1], bundled_grid().tracks(0.0).log_mass[1, 15]
    assert np.interp(5, small.log_l, ours) == pytest.approx(np.interp(5, small.log_l, shipped), abs=0.02)


def test_dwarfs_have_the_colours_and_bolometric_corrections_of_real_ones(libraries):
    rows = [line.split() for line in real("contaminants/dwarf_sequence.txt").read_text().splitlines()]
    rows = [row for row in rows if row[:1] and row[0] in "B0V B5V A0V F0V G5V K5V M0V M3V".split() and len(row) > 25]
    teff, correction, blue, infrared = np.array([[row[k] for k in (1, 3, 8, 18)] for row in rows], float).T
    _, b, v, _, ks, _ = vega_magnitudes(libraries.photospheres(np.log10(teff), 4.4)).T
    assert len(rows) == 8
    np.testing.assert_allclose([4.74 - v, b - v, v - ks], [correction, blue, infrared], atol=0.13)


def test_red_supergiants_have_the_colours_of_the_lmcs(libraries):
    table = mc.read_table(real("massive/lmc_supergiants.csv"))
    table = table[texts(table["SpT"]) == "RSG"]
    seen = np.column_stack([numbers(table[name], name) for name in ("U", "B", "V", "J", "K", "[3.6]")])
    model = vega_magnitudes(behind_dust(libraries.photospheres(np.log10(3660), 0.0, -0.4), 0.4))
    assert (np.abs(np.nanmedian(np.diff(seen), axis=0) - np.diff(model)) < [0.3, 0.15, 0.15, 0.1, 0.1]).all()


@pytest.mark.parametrize("kind", ["silicates", "carbon"])
def test_a_shell_gives_back_what_it_absorbs(libraries, kind):
    star, dust = libraries.photospheres(np.log10(3500), 0.0), getattr(libraries, kind)
    shells = dust.shell(star, [0.1, 1, 10])
    np.testing.assert_allclose(luminosity(shells), 1, atol=0.03)
    dimming = vega_magnitudes(shells)[:2, 2] - vega_magnitudes(star)[2]
    np.testing.assert_allclose(dimming, [0.1086, 1.086], rtol=0.1)


def test_the_imf_holds_one_solar_mass_and_the_tracks_as_many_massive_stars(libraries):
    edges = np.geomspace(0.08, 120, 500)
    born = stars_born(edges[:-1], edges[1:])
    assert born @ np.sqrt(edges[:-1] * edges[1:]) == pytest.approx(1, abs=0.01)
    points = libraries.tracks(-0.2)
    # Stars of 20 to 25 solar masses live for 8 to 10 Myr.
    lifetime = points["weight"][(points["mass"] > 20) & (points["mass"] < 25)].sum() / stars_born(20.0, 25.0)
    assert 7e6 < lifetime < 11e6
