import json

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Column, Table
from hypothesis import given
from hypothesis import strategies as st

import astro_massclass as mc
from astro_massclass.columns.find import find_columns
from astro_massclass.columns.notes import bands_to_keep
from astro_massclass.columns.stored import stored_map, to_json

from ..prerequisites import real


def table_of(names, **descriptions):
    table = Table({name: [18.0, 19.0] for name in names.split()})
    for name, text in descriptions.items():
        table[name].description = text
    return table


def bands(table, **options):
    return " ".join(find_columns(table_of(table) if isinstance(table, str) else table, **options).bands)


def of(survey, letters):
    return " ".join(f"{survey}.{letter}" for letter in letters.split())


PS1, SDSS, JOHNSON = of("ps1", "g r i z y"), of("sdss", "u g r i z"), of("johnson", "U B V R I")
JHK = of("2mass", "J H Ks")


@pytest.mark.parametrize(
    ("band", "value", "error"),
    [
        ("ps1.r", "rmag", "e_rmag"), ("ps1.r", "rMeanPSFMag", "rMeanPSFMagErr"), ("ps1.r", "rMag", "rMagErr"),
        ("ps1.r", "rmag_1", "e_rmag_1"), ("ps1.r", "r", "r_err"), ("ps1.y", "ps1_y_mag", "ps1_y_mag_err"),
        ("ps1.g", "PS1gmag", "e_PS1gmag"), ("ps1.g", "gP1", "gP1_err"), ("ps1.g", "gmag", "gerr"),
        ("ps1.i", "i_mean_psf_mag", "i_mean_psf_mag_error"), ("irac.1", "[3.6]", "e_[3.6]"),
        ("irac.1", "3.6Mag", "3.6MagErr"), ("irac.1", "__3.6_", "e__3.6_"), ("irac.2", "__4_5_", "e__4_5_"),
        ("irac.1", "i1_f_ap1", "i1_df_ap1"), ("irac.2", "4.5mag", "e_4.5mag"), ("irac.1", "mag3_6", "dmag3_6"),
        ("irac.2", "mag4_5", "d4_5m"), ("irac.1", "IRAC_CH1_MAG", "IRAC_CH1_MAGERR"),
        ("irac.1", "irac1_AB", "irac1_err"),
        ("irac.4", "8.0Mag", "8.0MagErr"), ("mips.24", "[24]", "e_[24]"), ("sdss.u", "modelMag_u", "modelMagErr_u"),
        ("sdss.r", "dered_r", "err_r"), ("sdss.g", "spectroFlux_g", "spectroFluxIvar_g"),
        ("2mass.Ks", "k_m", "k_msigcom"),
        ("2mass.J", "j_m_2mass", "j_msig_2mass"), ("2mass.Ks", "Kmag", "e_Kmag"), ("wise.W1", "w1mpro", "w1sigmpro"),
        ("wise.W2", "W2mag", "e_W2mag"), ("gaia.G", "phot_g_mean_mag", "phot_g_mean_mag_error"),
        ("gaia.G", "gMagGaia", "gMagGaiaErr"), ("vista.Y", "yMagVhs", "yMagErrVhs"), ("ukirt.J", "Juk", "e_Juk"),
        ("vista.Ks", "ksAperMag3", "ksAperMag3Err"), ("acs.F814W", "f814w_vega", "f814w_err"),
        ("wfc3.F160W", "F160W_VEGA", "F160W_ERR"), ("nircam.F115W", "F115W_AB", "F115W_AB_err"),
        ("decam.g", "MAG_AUTO_G", "MAGERR_AUTO_G"), ("rubin.r", "r_psfFlux", "r_psfFluxErr"),
        ("hsc.i", "i_psfflux_mag", "i_psfflux_magerr"), ("euclid.VIS", "flux_vis_psf", "fluxerr_vis_psf"),
        ("roman.F158", "F158", "e_F158"), ("johnson.V", "Vmag", "e_Vmag"),
    ],
)  # fmt: skip
def test_names_of_the_catalogues(band, value, error):
    (where,) = find_columns(table_of(f"id {value} {error}")).bands.values()
    assert (where.band.name, where.column, where.error) == (band, value, error)


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize("style", ["{}", "{}mag", "mag_{}"])
@pytest.mark.parametrize(
    ("letters", "expected"),
    [("g r i z y", PS1), ("u g r i z", SDSS), ("U B V R I", JOHNSON), ("J H K", JHK),
     ("U B V R I J H Ks", f"{JOHNSON} {JHK}"),
     ("g r i z y J H K", f"{PS1} {JHK}"), ("u g r i z Y J H K", f"{SDSS} {JHK}"), ("BP G RP", of("gaia", "BP G RP")),
     ("B V I G BP RP", "johnson.B gaia.BP johnson.V gaia.G gaia.RP johnson.I"),
     ("V I Z Y J H", "johnson.V johnson.I 2mass.J 2mass.H")],
)  # fmt: skip
def test_plain_letters_go_by_their_company(letters, expected, style, case):
    assert bands(" ".join(case(style.format(letter)) for letter in letters.split())) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("Gmag gmag Rmag rmag Vmag imag zmag", "ps1.g johnson.V ps1.r gaia.G johnson.R ps1.i ps1.z"),
        ("Rmag Imag Jmag", "johnson.R johnson.I 2mass.J"), ("Gmag", "gaia.G"), ("x y g r i z", of("ps1", "g r i z")),
        ("g r i z y x", PS1), ("X Y Z g r i z y", PS1), ("x y u b v r i", JOHNSON), ("l b g r i z y", PS1),
        ("x y z", ""),
        ("z zerr class", ""), ("r [3.6] [4.5]", "ps1.r irac.1 irac.2"), ("V K", "johnson.V 2mass.Ks"),
        ("Jmag Hmag Kmag r", JHK), ("_r M_V bp_rp g_rp image mg", ""), ("u g r i z Ymag", SDSS),
        ("v r i z irac1 irac2", "ps1.r ps1.i ps1.z irac.1 irac.2"), ("V J H K", f"johnson.V {JHK}"),
    ],
)  # fmt: skip
def test_letters_that_mean_something_else(names, expected):
    assert bands(names) == expected


@pytest.mark.parametrize(
    ("names", "option"), [("u g r i z y", "survey"), ("F475W F814W", "system"), ("RMAG IMAG", "survey")]
)
def test_an_open_choice_stops_and_names_its_option(names, option):
    with pytest.raises(mc.ColumnError, match=f"--{option}") as raised:
        bands(names)
    assert (raised.value.option, set(raised.value.columns)) == (option, set(names.split()))


def test_survey_says_whose_the_plain_names_are():
    assert bands("u g r i z y", survey="LSST") == of("rubin", "u g r i z y")
    assert bands("gmag rmag Ymag Jmag", survey="decam,vista") == "decam.g decam.r decam.Y vista.J"
    assert bands("F814W", survey="wfc3", system="ab") == "wfc3.F814W"
    assert bands("Gmag gmag rmag Rmag Vmag", survey="hsc") == "hsc.g johnson.V hsc.r gaia.G johnson.R"
    assert bands("gMeanPSFMag", survey="decam") == "ps1.g"
    with pytest.raises(mc.MassclassError, match="no survey 'nothing'"):
        bands("gmag", survey="nothing")


def test_descriptions_name_the_survey():
    assert bands(table_of("gmag rmag Ymag", gmag="DES (DECam) g magnitude", Ymag="DES Y")) == of("decam", "g r Y")
    assert bands(table_of("gmag rmag imag", rmag="SDSS r magnitude")) == of("sdss", "g r i")
    assert (
        bands(table_of("first second", first="IRAC 3.6 micron magnitude", second="2MASS Ks magnitude"))
        == "2mass.Ks irac.1"
    )
    other = find_columns(table_of("gmag [3.6]", gmag="ZTF g-band magnitude"))
    assert (list(other.bands), list(other.unused)) == (["irac.1"], ["gmag"])


def test_a_vizier_tables_name_names_the_survey():
    table = table_of("gmag rmag imag")
    table.meta["name"] = "II/371/des_dr2"
    assert bands(table) == of("decam", "g r i")


def test_a_ucd_alone_names_no_filter():
    table = table_of("first gmag")
    table["first"].meta["ucd"] = "phot.mag;em.IR.3-4um"
    column_map = find_columns(table)
    assert (list(column_map.bands), list(column_map.unused)) == (["ps1.g"], ["first"])


def test_a_ucd_finds_an_error():
    table = table_of("[3.6] second")
    table["[3.6]"].meta["ucd"], table["second"].meta["ucd"] = "phot.mag;em.IR.3-4um", "stat.error;phot.mag"
    assert repr(table.massclass.bands) == "{'irac.1': [3.6] +/- second (Vega mag)}"


def test_only_a_known_pattern_is_an_error():
    found = find_columns(table_of("u g r i z DR d[3.6] [3.6] e_[3.6] [4.5] d[4.5]")).bands
    assert {name: where.error for name, where in found.items() if where.error} == {"irac.1": "e_[3.6]"}
    assert find_columns(table_of("z z_err rmag zmag")).bands["z"].error is None
    assert find_columns(table_of("Rmag e_Rmag Vmag rmag gmag")).bands["ps1.r"].error is None


def test_what_looks_like_photometry_and_is_not_used_is_listed():
    names = "gPSFMag gPSFMagErr gPSFFlux rKronMag rKronMagErr F205W VmagO flux_r objID ra image_id F814W_CHI"
    assert list(find_columns(table_of(names)).unused) == ["gPSFFlux", "rKronMag", "F205W", "VmagO", "flux_r"]


def test_sdss_takes_model_magnitudes_before_its_others():
    styles = "psfMag_{}", "dered_{}", "modelMag_{}", "spectroFlux_{}"
    found = find_columns(table_of(" ".join(style.format(band) for style in styles for band in "ugriz") + " z")).bands
    assert [where.column for where in found.values()] == [f"modelMag_{band}" for band in "ugriz"]


def test_one_array_column_holds_all_five_bands():
    table = Table({name: np.full((2, 5), 18.0) for name in ("PSFMAG", "SPECTROFLUX")})
    found = find_columns(table, {"u": "SPECTROFLUX"}).bands.values()
    assert [(where.column, where.index) for where in found] == [("SPECTROFLUX", k) for k in range(5)]


def test_two_candidates_are_named_with_the_option_that_settles_them():
    with pytest.raises(mc.ColumnError, match=r"rmag_1, rmag_2.*--column r=rmag_1"):
        bands("rmag_1 rmag_2")
    found = find_columns(table_of("rmag_1 rmag_2 imag_1 imag_2"), {"r": "RMAG_2"}).bands
    assert [where.column for where in found.values()] == ["rmag_2", "imag_2"]


def test_columns_take_full_and_short_names():
    columns = {"2mass.Ks": "K", "2mass.Ks_err": "dK", "irac1": "a", "g": "b", "V": "c"}
    found = find_columns(table_of("K dK a b c rmag"), columns).bands
    assert (list(found), found["2mass.Ks"].error) == (["ps1.g", "johnson.V", "ps1.r", "2mass.Ks", "irac.1"], "dK")
    assert (found["irac1"].column, found["g"].column, "z" in found) == ("a", "b", False)
    assert bands("a b c d e", columns=dict(zip("ugriz", "abcde", strict=True))) == SDSS
    assert bands("a rmag", columns={"g": "a"}, survey="decam") == "decam.g decam.r"


@pytest.mark.parametrize(("key", "name", "right"), [("g", "F475W", "acs.F475W"), ("irac1", "W1mag", "wise.W1")])
def test_a_filters_own_name_is_no_other_band(key, name, right):
    with pytest.raises(mc.ColumnError, match=f"--column {right}={name}"):
        bands(name, columns={key: name})


def test_a_blanket_system_spares_what_is_only_ever_ab():
    def systems(names, system):
        return [where.system for where in find_columns(table_of(names), system=system).bands.values()]

    assert systems("gmag F814W", "Vega") == ["ab", "vega"]
    assert systems("gmag rmag", "vega") == ["vega", "vega"]
    assert systems("phot_g_mean_mag Jmag [3.6]", "ab") == ["vega", "ab", "ab"]
    assert systems("Jmag [3.6] [4.5]", {"irac": "ab"}) == ["vega", "ab", "ab"]


@pytest.mark.parametrize(
    ("text", "system", "dereddened"),
    [("IRAC AB magnitude", "ab", False), ("Vega magnitude; add 2.78 for AB", "vega", False),
     ("Converted from Vega to AB", "ab", False), ("Dereddened magnitude", "vega", True),
     ("Corrected for Galactic extinction", "vega", True), ("Not corrected for extinction", "vega", False),
     ("Vega magnitude converted to AB", "ab", False), ("Magnitude (add 2.78 to get AB)", "vega", False),
     ("Unreddened magnitude", "vega", True), ("After extinction correction", "vega", True),
     ("Not aperture or extinction corrected", "vega", False), ("With no extinction correction", "vega", False)],
)  # fmt: skip
def test_descriptions_state_the_system_and_the_dereddening(text, system, dereddened):
    where = table_of("[3.6]", **{"[3.6]": text}).massclass.bands["irac1"]
    assert (where.system, where.dereddened) == (system, dereddened)


@pytest.mark.parametrize(("value", "limit"), [("__3.6_", "l__3.6_"), ("_3.6mag", "l_3.6mag")])
def test_limits_under_viziers_altered_names(value, limit):
    assert table_of(f"{value} {limit}").massclass.bands["irac1"].limit == limit


def test_wrong_units_are_all_named():
    table = table_of("rmag imag ymag")
    table["rmag"].unit, table["ymag"].unit = u.km, u.s
    with pytest.raises(mc.ColumnError, match=r"'rmag' is in km.*'ymag' is in s"):
        mc.classify(table)


def test_no_bands_lists_what_was_found():
    with pytest.raises(mc.ColumnError, match=r"No usable bands.*Found these columns: X, Y, Z"):
        mc.classify(Table([Column([12.5], name, unit="kpc") for name in "XYZ"]))
    with pytest.raises(mc.ColumnError, match="use read_table"):
        mc.classify(table_of("col_0 col_1 col_2"))


def test_the_map_travels_as_json_and_holds_when_descriptions_are_lost():
    table = table_of("RA1950 DE1950 gmag rmag m;1 e[1] [3.6]", gmag="Dereddened DES g", **{"[3.6]": "AB magnitude"})
    table["m;1"].unit = u.uJy
    made = find_columns(table, {"2mass.J": "m;1", "2mass.J_err": "e[1]"})
    bare = table_of(" ".join(table.colnames))
    bare.meta["MC_BANDS"] = to_json(made)
    assert stored_map(bare) == made
    assert repr(find_columns(bare).bands) == repr(made.bands)
    assert set(json.loads(bands_to_keep(bare))["bands"]) == {"decam.g", "decam.r", "2mass.J", "irac.1"}
    assert bands_to_keep(table_of("ra dec gmag rmag [3.6]")) is None


def test_the_text_of_the_first_release_is_migrated():
    table = table_of("m_(1) e;1 f")
    table.meta = {
        "MC_MODEL": "massive",
        "MC_BANDS": "r = m_(1) +/- e;1 (AB mag); irac1 = f (uJy, converted to Vega mag)",
    }
    assert str(stored_map(table).bands) == "ps1.r = m_(1) +/- e;1 (AB mag); irac.1 = f (uJy)"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("massive/m31_m33_sources.csv", "ps1 gaia ukirt irac mips"),
        ("massive/lmc_supergiants.csv", "johnson 2mass irac mips"),
        ("massive/rare_stars.csv", "gaia 2mass wise"), ("massive/ullyses_hot_stars.csv", "johnson gaia"),
        ("massive/m33_supergiants_ubvri.csv", "johnson 2mass irac"),
        ("contaminants/milky_way_fgk.csv", "gaia ps1 2mass wise"),
        ("contaminants/milky_way_mlt.csv", "ps1 2mass wise"), ("contaminants/lmc_sagespec.txt", "2mass irac mips"),
        ("contaminants/quasars_ps1.fits", "ps1"), ("fields/sextans_a.csv", "ps1 gaia vista ukirt irac mips"),
        ("fields/sextans_a_jhk.csv", "2mass"), ("fields/m31_phat.fits", "acs wfc3"),
        ("sdss/all_kinds_dr17.csv", "sdss"),
        ("massive/lmc_bonanos2009/table3.dat", "johnson 2mass irac mips"), ("sdss/sas_search.csv", ""),
    ],
)  # fmt: skip
def test_real_catalogues(name, expected):
    assert {where.band.survey for where in mc.read_table(real(name)).massclass.bands.values()} == set(expected.split())


@given(
    st.permutations(["rMeanPSFMag", "rMeanPSFMagErr", "rMeanKronMag", "[3.6]", "e_[3.6]", "d[3.6]", "objID"]),
    st.sampled_from([str.lower, str.upper, str]),
)
def test_order_and_case_of_the_columns_do_not_matter(names, case):
    found = find_columns(table_of(case(" ".join(names)))).bands
    assert [(where.column, where.error) for where in found.values()] == [
        (case("rMeanPSFMag"), case("rMeanPSFMagErr")),
        ("[3.6]", case("e_[3.6]")),
    ]


@pytest.mark.parametrize("join", ["_1", "_x", "_y"])
def test_a_join_keeps_bands_with_their_errors_and_limits(join):
    names = [name + join for name in ("[3.6]", "e_[3.6]", "l_[3.6]", "W3mag", "W3mag_err", "W3mag_lim")]
    found = find_columns(table_of(" ".join(names))).bands.values()
    assert [name for where in found for name in (where.column, where.error, where.limit)] == names


@pytest.mark.parametrize(("names", "expected"), [("l b v J H K", JHK), ("l b v u g r i z", SDSS)])
def test_a_latitude_and_a_velocity_are_not_johnsons(names, expected):
    assert bands(names) == expected


@pytest.mark.parametrize(
    ("about", "unit", "expected"),
    [
        ("Average V band extinction", "mag", ""),
        ("V band magnitude, with no allowance for extinction", "mag", "johnson.V"),
        ("V band mean flux", "electron/s", ""),
    ],
)
def test_a_description_makes_a_band_only_of_a_magnitude_or_flux_density(about, unit, expected):
    meta = {"ucd": "phot.flux"} if "flux" in about else {}
    assert bands(Table([Column([1.0], "value", unit=unit, description=about, meta=meta)])) == expected
