import astropy.units as u
import numpy as np
import pytest
from astropy.table import MaskedColumn, QTable, Table
from hypothesis import given
from hypothesis import strategies as st

import astro_massclass as mc
from astro_massclass.photometry.bands import MASSIVE_BANDS, SDSS_BANDS
from astro_massclass.photometry.columns import describe, find_bands, undescribe
from astro_massclass.photometry.extract import read_band

from ..helpers import BANDS, assert_same_answers


def table_of(names):
    return Table({name: [18.0, 19.0] for name in names.split()})


def found(names, bands=MASSIVE_BANDS, **options):
    return {band: where.column for band, where in find_bands(table_of(names), bands, **options).items()}


@pytest.mark.parametrize(
    ("band", "value", "error"),
    [
        ("r", "rmag", "e_rmag"), ("r", "RMAG", "E_RMAG"), ("r", "rMeanPSFMag", "rMeanPSFMagErr"),
        ("r", "rMag", "rMagErr"), ("r", "rmag_1", "e_rmag_1"), ("r", "r", "r_err"),
        ("y", "ps1_y_mag", "ps1_y_mag_err"), ("irac1", "[3.6]", "e_[3.6]"),
        ("irac1", "3.6Mag", "3.6MagErr"), ("irac1", "__3.6_", "e__3.6_"), ("irac2", "__4_5_", "e__4_5_"),
        ("irac1", "i1_f_ap1", "i1_df_ap1"), ("irac2", "4.5mag", "e_4.5mag"), ("irac1", "mag3_6", "dmag3_6"),
        ("irac2", "mag4_5", "d4_5m"),
    ],
)  # fmt: skip
def test_names_of_the_archives(band, value, error):
    (where,) = find_bands(table_of(f"id {value} {error}"), MASSIVE_BANDS).values()
    assert (where.band.name, where.column, where.error) == (band, value, error)


@pytest.mark.parametrize("style", ["modelMag_{}", "psfMag_{}", "dered_{}", "{}mag", "{}", "spectroFlux_{}"])
def test_names_of_sdss(style):
    names = {band: style.format(band) for band in "ugriz"}
    assert found(" ".join(names.values()), SDSS_BANDS) == names


@pytest.mark.parametrize(
    "names", ["yMagVhs gMagGaia", "U B V R I", "Umag Bmag Vmag Rmag Imag", "x y", "Gmag BPmag RPmag", "[5.8] _r",
    "X Y U B V R I", "x y u b v r i", "Umag Bmag Vmag Rmag Imag Ymag Jmag Ksmag", "Rmag Imag Jmag Hmag Kmag", "Gmag",
    "Vmag Imag Zmag Ymag Jmag Hmag"]
)  # fmt: skip
def test_other_filters_are_no_bands(names):
    assert found(names) == {}


@pytest.mark.parametrize("others", ["Bmag Vmag", "Jmag Hmag Kmag", "Bmag Vmag Jmag", "X Y"])
@pytest.mark.parametrize("case", [str, str.lower, str.upper, str.title])
def test_pan_starrs_is_found_beside_other_filters(others, case):
    assert list(found(case(f"gmag rmag imag zmag ymag {others}"))) == list("grizy")


@pytest.mark.parametrize("names", ["u g r i z y j h k", "u g r i z Ymag", "umag gmag rmag imag zmag Ymag Jmag"])
def test_sdss_joined_to_a_near_infrared_survey(names):
    assert mc.classify(table_of(names)).meta["MC_MODEL"] == "sdss"


def test_a_y_with_an_error_is_no_pixel():
    assert "y" in found("x r e_r y e_y")
    assert "y" not in found("x e_x r e_r y e_y")


def test_irac_that_is_described_as_ab():
    table = table_of("[3.6]")
    table["[3.6]"].description = "IRAC AB magnitude"
    assert read_band(table, table.massclass.bands["irac1"])[0][0] == pytest.approx(18 - 2.78, abs=0.01)


def test_fluxes_without_their_unit_are_refused(field):
    field["[3.6]"] = np.asarray(280.9e6 * 10 ** (-0.4 * field["[3.6]"].filled(np.nan)))
    with pytest.raises(mc.ColumnError, match=r"'\[3.6\]' holds many values .* no magnitudes"):
        mc.classify(field)


@pytest.mark.parametrize(("value", "limit"), [("__3.6_", "l__3.6_"), ("_3.6mag", "l_3.6mag")])
def test_limits_under_viziers_altered_names(value, limit):
    assert find_bands(table_of(f"{value} {limit}"), MASSIVE_BANDS)["irac1"].limit == limit


def test_one_array_column_settles_all_five_bands():
    table = Table({name: np.full((2, 5), 18.0) for name in ("PSFMAG", "SPECTROFLUX")})
    assert [where.column for where in find_bands(table, SDSS_BANDS, {"u": "PSFMAG"}).values()] == ["PSFMAG"] * 5


def test_redshift_is_never_the_band():
    table = table_of("u g r i")
    table["z"] = [0.0001, 2.3]
    assert "z" not in table.massclass.bands
    table["modelMag_z"] = 18.0
    assert table.massclass.bands["z"].column == "modelMag_z"


def test_two_candidates_are_named_with_the_option_that_settles_them():
    with pytest.raises(mc.ColumnError, match=r"rmag_1, rmag_2.*--column r=rmag_1"):
        found("rmag_1 rmag_2")
    assert found("rmag_1 rmag_2 imag_1 imag_2", columns={"r": "RMAG_2"}) == {"r": "rmag_2", "i": "imag_2"}


def test_ucd_finds_a_band_under_any_name():
    table = table_of("first second")
    table["first"].meta["ucd"] = "phot.mag;em.IR.3-4um"
    table["second"].meta["ucd"] = "stat.error;phot.mag;em.IR.3-4um"
    assert repr(table.massclass.bands) == "{'irac1': first +/- second (Vega mag)}"


def test_the_description_of_the_columns_can_be_read_back():
    table = Table({"m (1)": [1.0], "e;1": [1.0], "i1_f_ap1": [5.0]})
    columns = {"r": "m (1)", "r_err": "e;1", "irac1": "i1_f_ap1"}
    assert undescribe(describe(find_bands(table, MASSIVE_BANDS, columns)), table) == columns


def test_wrong_units_are_all_named():
    table = table_of("rmag imag ymag")
    table["rmag"].unit, table["ymag"].unit = u.km, u.s
    with pytest.raises(mc.ColumnError, match=r"'rmag' is in km.*'ymag' is in s"):
        mc.classify(table)


def test_no_bands_lists_what_was_sought_and_found():
    with pytest.raises(mc.ColumnError, match=r"Looked for g, r.*irac1.*Found these columns: alpha, beta"):
        mc.classify(table_of("alpha beta"))


@pytest.mark.parametrize("unit", [u.Jy, u.mJy, u.uJy, u.ABmag, u.Unit(1e-9 * u.ABflux)])
@pytest.mark.parametrize("kind", [Table, QTable])
def test_the_same_star_gives_the_same_answer_in_every_unit(field, unit, kind):
    converted = Table()
    for band in MASSIVE_BANDS:
        name = BANDS[band.name]
        mag, err = (field[key].filled(np.nan).value for key in (name, f"e_{name}"))
        flux = (band.zero_jy * 10 ** (-0.4 * mag) * u.Jy).to(unit)
        converted[name] = flux
        converted[f"e_{name}"] = err * u.mag if unit == u.ABmag else flux * err * np.log(10) / 2.5
    assert_same_answers(mc.classify(kind(converted)), mc.classify(field))


@pytest.mark.parametrize("blank", [np.nan, -999, -9999, 99.99, 0, np.inf, "", "--", "NaN", ">21.3"])
def test_placeholders_are_missing(blank):
    table = Table({"rmag": [blank, 19.5]})
    mag, _ = read_band(table, find_bands(table, MASSIVE_BANDS)["r"])
    np.testing.assert_equal(mag, [np.nan, 19.5])


def test_limits_and_fluxes_that_are_not_positive_are_no_measurements():
    table = Table({"[3.6]": [17.0] * 5, "e_[3.6]": [99.99, -1, 0.1, -999, 0.1], "l_[3.6]": ["", "", ">", "", ""]})
    table["i2_f_ap1"] = MaskedColumn([0, -3, 10, 10, 10], mask=[0, 0, 1, 0, 0])
    bands = table.massclass.bands
    np.testing.assert_equal(read_band(table, bands["irac1"]), [[np.nan] * 3 + [17, 17], [np.nan] * 4 + [0.1]])
    assert np.isfinite(read_band(table, bands["irac2"])[0]).tolist() == [False, False, False, True, True]


@given(
    st.permutations(["rMeanPSFMag", "rMeanPSFMagErr", "rMeanKronMag", "[3.6]", "e_[3.6]", "[5.8]", "objID"]),
    st.sampled_from([str.lower, str.upper, str]),
)
def test_order_and_case_of_the_columns_do_not_matter(names, case):
    assert found(case(" ".join(names))) == {"r": case("rMeanPSFMag"), "irac1": "[3.6]"}
