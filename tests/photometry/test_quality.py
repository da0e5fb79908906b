"""Upper limits, quality flags, shapes and velocities, from tables as their catalogues write them."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Column, Table
from hypothesis import given
from hypothesis import strategies as st

from astro_massclass.columns.find import find_columns
from astro_massclass.columns.stored import stored_map, to_json
from astro_massclass.photometry.measure import bad_sources, measure

from ..prerequisites import real


def table_of(text):
    return Table.read(text.replace(";", "\n"), format="ascii.basic", guess=False)


def measured(table, **options):
    table = table_of(table) if isinstance(table, str) else table
    column_map = find_columns(table, **options)
    assert stored_map(Table(table[:0], meta={"MC_BANDS": to_json(column_map)})) == column_map
    stars = measure(table[column_map.names], [where.band for where in column_map.bands.values()], column_map)
    return stars, bad_sources(table, column_map, stars)


def states(table, **options):
    """Spell each row's bands: m for a magnitude, l for a limit, - for neither; and ! for a bad source."""
    stars, is_bad = measured(table, **options)
    limit = np.zeros(stars.mag.shape, bool) if stars.limit is None else np.isfinite(stars.limit)
    assert not (limit & np.isfinite(stars.mag)).any()
    letters = np.where(limit, "l", np.where(np.isfinite(stars.mag), "m", "-"))
    return " ".join("".join(row) + "!" * bad for row, bad in zip(letters, is_bad.tolist(), strict=True))


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("Vmag e_Vmag;20 0.1;20 1.5;20 -1;20 99.99;30 9.999;99.99 99.99;-3 0.1;-1 0.1", "m m l l - - m -"),
        ("Vmag;>20;<12;20;>=21", "l - m l"),
        ("Vmag l_Vmag;20 >;12 <;20 :", "l - m"),
        ("r_uJy l_r_uJy;20 <;20 >", "l -"),
        ("W3mag e_W3mag;12 --;12 0.2", "l m"),
        ("Jmag e_Jmag Jmag_lim;12 -- False;12 -- True", "m l"),
        ("Jmag Hmag Kmag Qflg Cflg;9 9 9 AAA 000;9 9 9 AUU 0c0;9 9 9 EAA 0d0;9 9 9 EEE ddd", "mmm mll --m ---!"),
        ("j_m h_m k_m rd_flg;9 9 9 222;9 9 9 022;9 9 9 226", "mmm lmm mml"),
        ("Jmag w1mpro w3mpro ph_qual cc_flags;9 9 9 UAUA 0000;9 9 9 AAAA H0d0", "mll m--"),
        ("j_m w1mpro ph_qual_2mass ph_qual_wise;9 9 UAA AAAA;9 9 AAA UAAA", "lm ml"),
        ("gMeanPSFMag gQfPerfect qualityFlag;19 0.99 52;19 0.5 52;19 -999 52;19 0.99 128;19 0.99 -999", "m -! m -! m"),
        ("ls_id mag_g mag_r maskbits type;1 19 19 4096 PSF;1 19 19 4 PSF;1 19 19 2 PSF;1 19 19 0 DUP", "mm -m mm! mm!"),
        ("V_MAG_AUTO FLAGS;19 3;19 4;19 16", "m m! m!"),
        ("mag_auto_y flags_y mag_auto_g;19 4 19", "m-"),
        ("F814W_VEGA F814W_FLAG F814W_CROWD F814W_SHARP;20 2 0.1 0;20 4 0.1 0;20 0 3 0;20 0 0 0.5", "m -! -! -!"),
        ("F814W_VEGA OBJECT_TYPE DiffSpike_FLAG;20 2 0;20 4 0;20 1 1;20 star no", "m m! m! m"),
        ("F814W_VEGA F814W_RATE F814W_RATERR F814W_SHARP;99.999 -1e-11 2e-11 9.999;25 1e-10 1e-11 0", "l m"),
        ("modelMag_u spectroFlux_u spectroFluxIvar_u;20 0.1 1", "m"),
        ("g_psfFlux g_psfFlux_flag;900 False;900 True", "m -!"),
        ("gmag rmag flag type gFlags;19 19 7 5 115000", "mm"),
    ],
)
def test_what_each_cell_comes_to(table, expected):
    table = table_of(table)
    assert (states(table), states(table[:0])) == (expected, "")
    table.convert_unicode_to_bytestring()
    assert states(table) == expected


@given(st.floats(-10, 10), st.floats(0.01, 100))
def test_a_flux_under_three_sigma_is_a_limit_above_it(ratio, sigma):
    stars, _ = measured(Table({"r_uJy": [ratio * sigma], "r_uJy_err": [sigma]}))
    if ratio * sigma < 3 * sigma:
        assert np.isnan(stars.mag[0, 0])
        assert stars.limit[0, 0] == pytest.approx(23.9 - 2.5 * np.log10((max(ratio, 0) + 3) * sigma), abs=1e-3)
    else:
        assert (stars.err[0, 0], stars.limit) == (pytest.approx(1.0857 / ratio, rel=1e-3), None)


def test_a_limit_is_in_the_bands_own_system():
    stars, _ = measured("irac1_AB irac1_AB_lim;20 1")
    assert stars.limit[0, 0] == pytest.approx(20 - 2.78, abs=0.01)


@pytest.mark.parametrize(
    ("table", "error"),
    [
        ("phot_g_mean_mag phot_g_mean_flux_over_error;18 10", 0.1086),
        ("phot_g_mean_mag phot_g_mean_flux phot_g_mean_flux_error;18 500 50", 0.1086),
        ("F814W_VEGA F814W_SNR;20 10", 0.1086),
        ("F115W_VEGA eF115W;20 0.3", 0.3),
        ("ls_id mag_g flux_g flux_ivar_g;1 20 10 1", 0.1086),
        ("rmag SNR;20 10", np.nan),
        ("phot_g_mean_mag snr_g;18 10", np.nan),
        ("rmag gmag R_e ge;20 20 3 1", np.nan),
        ("zmag gmag z_err e_gmag;20 20 0.001 0.1", np.nan),
    ],
)
def test_where_errors_come_from(table, error):
    assert measured(table)[0].err[0, -1] == pytest.approx(error, abs=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("table", "resolution"),
    [
        ("F814W_VEGA F814W_SHARP;20 0.01;20 -0.4;20 9.999", 0.09),
        ("F275W_VEGA CI;20 1.05;20 1.6;20 -999", 0.08),
        ("MatchID A_F814W CI;1 20 1.05;1 20 2.0;1 20 0", 0.09),
        ("aper_total_abmag_F444W is_extended_F444W;20 False;20 True;20 --", 0.14),
        ("iMeanPSFMag iMeanKronMag;19 19.03;19 18.4;19 -999", 1.2),
        ("modelMag_r psfMag_r;19 19.01;19 19.6;19 -9999", 1.3),
        ("i_psfFlux i_cModelFlux;9000 8990;9000 15000;9000 -3", 0.8),
        ("ls_id mag_r type;1 19 PSF;1 19 DEV;1 19 other", 1.0),
        ("mag_auto_r class_star_r;19 0.98;19 0.02;19 -1", 1.0),
        ("mag_auto_r spread_model_r;19 0.0002;19 0.015;19 1", 1.0),
    ],
)
def test_a_point_an_extended_source_and_a_placeholder(table, resolution):
    evidence = measured(table)[0].evidence
    point, extended, unknown = evidence["extended"]
    assert point < 0.1 < 0.9 < extended
    assert not 0 <= unknown <= 1
    assert evidence["resolution"][:2] == pytest.approx(resolution, abs=0.01)


def test_a_shape_says_less_of_a_faint_source_and_of_a_coarse_image():
    faint = measured("F814W_VEGA F814W_ERR F814W_SHARP;20 0.01 -0.3;27 0.3 -0.3;27 0.3 0")[0].evidence["extended"]
    assert faint[0] > 0.95
    assert 0.3 < faint[2] < 0.5 < faint[1] < 0.7
    both = measured("F814W_VEGA F814W_SHARP iMeanPSFMag iMeanKronMag;20 0 19 18;20 -- 19 18")[0].evidence
    assert both["extended"].round().tolist() == [0, 1]
    assert both["resolution"] == pytest.approx([0.09, 1.2])


def test_a_shape_and_a_velocity_can_be_named_and_are_remembered():
    table = table_of("Vmag conc speed dspeed;20 1.7 -180 5")
    columns = {"ci": "conc", "velocity": "speed", "velocity_err": "dspeed"}
    table.meta["MC_BANDS"] = to_json(find_columns(table, columns))
    evidence = measured(table)[0].evidence
    assert (evidence["extended"][0] > 0.9, evidence["velocity"][0], evidence["velocity_err"][0]) == (True, -180, 5)


@pytest.mark.parametrize(
    ("names", "columns", "listed"),
    [
        ("gmag rmag CI", None, ["CI"]),
        ("gmag rmag CI_r plx_ci", None, ["CI_r"]),
        ("gmag rmag CI", {"ci": "CI"}, []),
        ("gmag F814W_VEGA CI", None, []),
    ],
)
def test_a_concentration_index_from_the_ground_is_listed_as_unused(names, columns, listed):
    column_map = find_columns(Table(names=names.split()), columns)
    assert list(column_map.unused) == listed
    assert ("known only for images from space" in column_map.unused_note()) == bool(listed)
    assert bool(column_map.shapes) != bool(listed)


def test_real_clusters_are_extended_and_real_stars_mostly_not():
    clusters = Table.read(real("contaminants/legus_clusters.csv"))
    clusters = clusters[clusters["visual_class"] < 3]
    assert np.mean(measured(clusters, system="vega")[0].evidence["extended"] > 0.5) > 0.95
    assert np.mean(measured(Table.read(real("fields/m31_phat.fits")))[0].evidence["extended"] > 0.5) < 0.1


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (Column([-180.0], "RV"), -180), (Column([-180e3], "v_helio", unit=u.m / u.s), -180),
        (Column([0.1], "z_spec"), 29979), (Column([-1.0], "z_spec"), np.nan), (Column([0.0], "HRV"), np.nan),
        (Column([-999.9], "rv"), np.nan), (Column(["var"], "RV"), np.nan), (Column([3.1], "Rv"), np.nan),
        (Column([3.1], "R_V"), np.nan), (Column([90.0], "vel", description="Wind velocity"), np.nan),
        (Column([0.4], "redshift", description="Photometric redshift"), np.nan),
        (Column([5.0], "RV", unit="mag"), np.nan),
        (Column([40.0], "speed", unit="km/s", meta={"ucd": "spect.dopplerVeloc.opt;pos.heliocentric"}), 40),
    ],
    ids=lambda value: getattr(value, "name", ""),
)  # fmt: skip
def test_velocities(column, expected):
    evidence = measured(Table([Column([19.0], "Vmag"), column]))[0].evidence
    assert evidence.get("velocity", [np.nan])[0] == pytest.approx(expected, abs=1, nan_ok=True)


def test_gaias_excess_factor_widens_the_errors_of_a_blend():
    names = "phot_bp_mean_mag phot_rp_mean_mag phot_bp_rp_excess_factor"
    single, blend = measured(f"{names};19 18 1.21;19 18 2.4")[0].err
    assert not single[0] > 0.02
    assert blend == pytest.approx(0.74, abs=0.02)
