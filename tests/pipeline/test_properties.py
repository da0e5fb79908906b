import numpy as np
import pytest
from astropy import units as u
from astropy.stats import mad_std
from astropy.table import QTable, Table
from hypothesis import given
from hypothesis import strategies as st

import astro_massclass as mc
from astro_massclass.io.limits import BLOCK_ROWS
from astro_massclass.models.results import PROPERTIES
from astro_massclass.pipeline.classified import Classified
from astro_massclass.pipeline.demo import simulated_field
from astro_massclass.pipeline.fitting import luminosities, predicted_magnitudes
from astro_massclass.pipeline.properties import Properties
from astro_massclass.pipeline.property_columns import NUMBERS
from astro_massclass.sky.registry import galaxy_named
from astro_massclass.surveys.registry import bands_named
from astro_massclass.values import numbers, texts

from ..helpers import cells, run
from ..prerequisites import real

RSG = {"gmag": 20.3, "rmag": 18.9, "imag": 17.9, "zmag": 17.5, "[3.6]": 14.3, "[4.5]": 14.4}
BSG = {"gmag": 17.3, "rmag": 17.55, "imag": 17.8, "zmag": 18.0, "ymag": 18.1}


def one(star, **options):
    return mc.properties(Table([star]), **({"distance": "M33", "quiet": True} | options))[0]


def values(table, name):
    return numbers(table[name], name)


def assert_same(table, other):
    """The probabilities that the fit starts from agree between chunks only to single precision."""
    for name in PROPERTIES:
        if name in NUMBERS:
            near = 0 if "mdot" in name else 1e-5
            np.testing.assert_allclose(values(table, name), values(other, name), rtol=1e-5, atol=near, err_msg=name)
        else:
            assert cells(table[name]) == cells(other[name]), name


@pytest.fixture(scope="module")
def result():
    return mc.properties(simulated_field(), distance="0.8Mpc", quiet=True)


def test_a_further_distance_makes_a_star_more_luminous_and_its_error_counts():
    near, far = (one(RSG, distance=modulus * u.mag, ebv=0.05) for modulus in (24.5, 25.0))
    assert far["mc_logL"] - near["mc_logL"] == pytest.approx(0.2, abs=0.02)
    assert 3400 < near["mc_teff"] < 4200
    exact, unsure = (one(RSG, distmod_error=error)["mc_logL_err"] for error in (0, 0.5))
    assert unsure == pytest.approx(np.hypot(exact, 0.2), abs=0.001)


def test_reddening_is_corrected_once():
    extinction = {row["band"]: row["extinction"] for row in mc.known_bands()}
    names = dict(zip(RSG, "ps1.g ps1.r ps1.i ps1.z irac.1 irac.2".split(), strict=True))
    reddened = {column: mag + 0.5 * extinction[names[column]] for column, mag in RSG.items()}
    assert one(reddened, ebv=0.5)["mc_logL"] == pytest.approx(one(RSG, ebv=0.0)["mc_logL"], abs=0.002)


def test_a_hot_star_without_ultraviolet_has_no_temperature_and_an_unsure_luminosity():
    star = one(BSG)
    assert star["mc_teff"] is np.ma.masked
    assert star["mc_ir_excess"] is np.ma.masked
    assert star["mc_logL_err"] > 2 * one(RSG)["mc_logL_err"]


def test_what_has_no_distance_or_is_not_in_the_host_is_blank(result):
    assert all(one(RSG, distance=False)[name] is np.ma.masked for name in PROPERTIES)
    outside = np.isin(texts(result["mc_class"]), ("FG", "GAL", "CL"))
    assert outside.any()
    assert all(result[name].mask[outside].all() for name in PROPERTIES)
    assert result["mc_logL"].mask[~outside].mean() < 0.2


@given(st.lists(st.integers(0, 199), min_size=1, max_size=40))
def test_a_row_does_not_depend_on_the_others(result, rows):
    assert_same(mc.properties(result[rows], quiet=True), result[rows])


def test_threads_give_the_same(result):
    rows = np.arange(30_000) % len(result)
    assert_same(mc.properties(result[rows], quiet=True), result[rows])


def test_a_later_classification_leaves_no_stale_properties(result):
    assert not set(PROPERTIES) & set(mc.classify(result, distance="2Mpc").colnames)
    again = result.massclass.properties(distance="1.6Mpc")
    assert again.colnames == result.colnames
    assert np.nanmedian(values(again, "mc_logL") - values(result, "mc_logL")) == pytest.approx(0.6, abs=0.05)


def test_a_new_reddening_or_model_keeps_the_distance(result):
    for again in (mc.properties(result, ebv=0.2), mc.properties(result, "massive-paper")):
        assert cells(again["mc_distmod"]) == cells(result["mc_distmod"])
        assert cells(again["mc_prob"]) != cells(result["mc_prob"])
        assert again["mc_logL"].mask.mean() < 0.5


def test_the_input_is_unchanged_and_a_users_own_column_is_not_lost(field):
    table = QTable(mc.classify(field, distance="0.8Mpc"))
    assert mc.properties(table)["mc_teff"].unit == u.K
    assert "mc_teff" not in table.colnames
    field["mc_teff"] = 5000
    with pytest.raises(mc.ColumnError, match="mc_teff"):
        mc.properties(field, distance="M33")


@pytest.mark.parametrize("ending", ["csv", "fits", "vot", "parquet"])
def test_a_saved_result_gives_the_same(result, field, tmp_path, ending):
    mc.write_table(mc.classify(field, distance="0.8Mpc"), tmp_path / f"a.{ending}")
    assert_same(mc.properties(mc.read_table(tmp_path / f"a.{ending}")), result)


@pytest.mark.parametrize("ending", ["csv", "fits", "parquet"])
def test_files_in_chunks_give_the_same_and_may_be_done_again(result, field, tmp_path, ending):
    rows = np.arange(BLOCK_ROWS + 10 if ending == "parquet" else 50) % len(field)
    first, second, third = (tmp_path / f"{name}.{ending}" for name in "abc")
    mc.write_table(field[rows], first)
    mc.classify_file(first, second, distance="0.8Mpc", properties=True, quiet=True)
    assert run("classify", second, "-o", third, "--distance", "0.8Mpc", "--properties") == 0
    assert_same(mc.read_table(third), result[rows])
    assert mc.read_table(third).colnames == mc.read_table(second).colnames


@pytest.mark.parametrize("is_classified", [False, True])
def test_pandas_and_dask_give_the_same(result, field, is_classified):
    dask = pytest.importorskip("dask.dataframe")
    for frame in (field.to_pandas(), dask.from_pandas(field.to_pandas(), npartitions=3)):
        if is_classified:
            out = mc.properties(mc.classify(frame, distance="0.8Mpc"))
        else:
            out = mc.properties(frame, distance="0.8Mpc")
        assert type(out) is type(frame)
        out = out.compute() if hasattr(out, "compute") else out
        for name in ("mc_logL", "mc_teff", "mc_ir_excess"):
            np.testing.assert_allclose(out[name], values(result, name), rtol=1e-5, atol=1e-5)


def test_a_model_that_reads_no_distance_takes_the_one_that_is_given_and_records_it():
    star = {name: mag for name, mag in RSG.items() if name != "gmag"} | {"ymag": 17.3}  # that model's bands
    out = mc.properties(Table([star]), "massive-paper", distance="M33")
    assert out["mc_logL"][0] == pytest.approx(one(star)["mc_logL"], abs=0.03)
    assert_same(mc.properties(out), out)


def test_dust_shows_as_an_excess_and_leaves_the_luminosity():
    # The LMC's red supergiants (Jones et al. 2017) that are 1.2 mag brighter in [8.0] than the bare ones, against Ks,
    # are also 0.25 mag brighter in [3.6] and 0.6 mag in [4.5].
    bare, dusty = one(RSG | {"[8.0]": 14.2}), one(RSG | {"[3.6]": 14.05, "[4.5]": 13.8, "[8.0]": 13.0})
    assert (bare["mc_ir_band"], bare["mc_ir_excess"]) == ("irac.4", pytest.approx(0, abs=0.25))
    assert dusty["mc_ir_excess"] - bare["mc_ir_excess"] == pytest.approx(1.2, abs=0.1)
    assert dusty["mc_logL"] == pytest.approx(bare["mc_logL"], abs=0.05)


def test_dust_that_gives_some_of_the_same_light_at_3_6_micron_leaves_a_fainter_star():
    bare, dusty = (one(RSG | {"[8.0]": mag}) for mag in (14.2, 13.0))
    assert 1.2 <= dusty["mc_ir_excess"] - bare["mc_ir_excess"] < 1.2 + 2 * dusty["mc_ir_excess_err"]
    assert 0 < bare["mc_logL"] - dusty["mc_logL"] < bare["mc_logL_err"]


@pytest.mark.parametrize(
    ("infrared", "verdict"), [((14.25, 14.2), "none"), ((13.9, 13.2), "circumstellar"), ((12.8, 11.0), "interstellar")]
)
def test_dust_is_told_from_glow_which_adds_no_luminosity(infrared, verdict):
    star = one(RSG | dict(zip(("[5.8]", "[8.0]"), infrared, strict=True)))
    assert star["mc_dust"] == verdict
    assert (star["mc_dust_prob"] > 0.5) == (star["mc_mdot"] is not np.ma.masked) == (verdict == "circumstellar")
    bare = one(RSG | {"[5.8]": 14.25, "[8.0]": 14.2})
    assert star["mc_logL"] <= bare["mc_logL"]


def test_noise_is_no_excess():
    star = one(RSG | {"[24]": 6.0, "e_[24]": 1.8})
    assert (star["mc_ir_band"], star["mc_dust"]) == ("irac.2", np.ma.masked)
    assert star["mc_ir_excess"] < 0.6


def test_a_limit_rules_out_dust():
    limited = one(RSG | {"[24]": 14.0, "e_[24]": -1.0})
    assert limited["mc_dust_prob"] < one(RSG)["mc_dust_prob"] / 2


def test_a_spectral_type_sets_the_temperature_and_the_class_of_its_rows_alone(caplog):
    table = Table([BSG] * 4)
    table["SpT"] = ["O5 V", "B8 Ia", "", "star?"]
    plain = mc.classify(table, distance="M33")
    for out in (
        mc.properties(start, distance=to, spectral_type="SpT") for start, to in ((table, "M33"), (plain, None))
    ):
        np.testing.assert_allclose(out["mc_teff"][:2], [42_000, 11_800], rtol=0.08)
        assert out["mc_logL"][0] - out["mc_logL"][1] > 1
        assert cells(out["mc_spectral_type"]) == ["O5 V", "B8 Ia", None, None]
        assert (list(out["mc_p_BSG"][:2]), list(out["mc_reliable"][:2])) == ([1, 1], [True, True])
        assert cells(out["mc_prob"][2:]) == cells(plain["mc_prob"][2:])
        assert_same(out[2:], mc.properties(plain)[2:])
    assert "not understood, and are left out: star?" in caplog.text
    assert one(RSG, spectral_type="M3 V")["mc_logL"] is np.ma.masked


@pytest.mark.parametrize(("star", "right", "wrong"), [(RSG, "M2 I", "O5 V"), (BSG, "B2 Ia", "M2 I")])
def test_a_type_that_the_colours_rule_out_gives_no_properties_and_a_warning(star, right, wrong, caplog):
    out = mc.properties(Table([star] * 2), distance="M33", spectral_type=[right, wrong])
    assert out["mc_logL"].mask.tolist() == [False, True]
    assert all(out[name].mask[1] for name in NUMBERS)
    assert cells(out["mc_spectral_type"]) == [right, wrong]
    assert f"Some rows of the types {wrong} have colours" in caplog.text


def test_a_hot_star_may_lie_behind_any_extinction_that_is_given():
    assert one(RSG, spectral_type="B2 Ia", av=5.2)["mc_logL"] > 6.5


def test_a_given_extinction_is_used_and_a_blank_one_is_fitted():
    out = mc.properties(Table([RSG] * 3), distance="M33", av=[0.0, 2.0, np.nan])
    assert (list(out["mc_av"][:2]), list(out["mc_av_err"][:2])) == ([0, 2], [0, 0])
    assert out["mc_av_err"][2] > 0.1
    assert out["mc_teff"][1] > out["mc_teff"][0] + 300
    assert out["mc_logL"][1] > out["mc_logL"][0] + 0.1


@pytest.mark.parametrize(
    "options",
    [
        {"av": -1},
        {"av": "Av"},
        {"av": [1, 2]},
        {"av": 1 * u.pc},
        {"av": True},
        {"spectral_type": "SpT"},
        {"spectral_type": 5},
    ],
)
def test_what_is_no_extinction_or_type_is_refused(options):
    with pytest.raises(mc.MassclassError, match=r"A_V|spectral type"):
        one(RSG, **options)


def test_types_and_extinction_reach_frames_and_files(field, tmp_path):
    table = field[:30]
    table["SpT"], table["dust"] = ["M2 I", "", "B1 Ia"] * 10, np.linspace(0, 2, 30)
    known = {"spectral_type": "SpT", "av": "dust"}
    expected = mc.properties(table, distance="0.8Mpc", **known)
    frame = mc.properties(mc.classify(table.to_pandas(), distance="0.8Mpc"), **known)
    np.testing.assert_allclose(frame["mc_logL"], values(expected, "mc_logL"), rtol=1e-5)
    assert list(frame["mc_class"][:3:2]) == ["RSG", "BSG"]
    mc.write_table(table, tmp_path / "a.fits")
    options = "--distance 0.8Mpc --spectral-type SpT --av dust".split()
    assert run("classify", tmp_path / "a.fits", "-o", tmp_path / "b.fits", *options) == 0
    assert_same(mc.read_table(tmp_path / "b.fits"), expected)


def test_a_star_of_the_milky_way_is_not_put_behind_all_of_the_maps_dust():
    # The red supergiant of these tests, at 1 kpc behind 1 mag of A_V, in the plane.
    dimming = dict(zip(RSG, (1.16, 0.83, 0.61, 0.48, 0.06, 0.05), strict=True))
    star = {name: mag - 14.6 + dimming[name] + 2 for name, mag in RSG.items()} | {"ra": 265.5, "dec": -33.5}
    found = one(star, distance="2.5kpc")
    assert found["mc_ebv"] * 2.7 > 5 > found["mc_av"] + 2 * found["mc_av_err"]
    assert found["mc_logL"] == pytest.approx(one(RSG)["mc_logL"], abs=0.2)
    assert one(star, distance="2.5kpc", ebv=0.4)["mc_av"] < found["mc_av"]


def test_the_distances_error_is_the_registrys_for_its_own_distance():
    exact, host = one(RSG, distmod_error=0), one(RSG)
    expected = np.hypot(exact["mc_logL_err"], 0.4 * galaxy_named("M33").distmod_err)
    assert host["mc_logL_err"] == pytest.approx(expected, abs=1e-4)
    assert one(RSG, distmod_error=0.5)["mc_mass_err"] > 1.5 * exact["mc_mass_err"]


def test_a_band_that_was_left_out_is_predicted():
    result = Classified(mc.classify(Table([{k: mag for k, mag in RSG.items() if k != "imag"}]), distance="M33"))
    mag, err = predicted_magnitudes(result, [*bands_named("ps1.i"), mc.Band("own", None, None)])
    assert abs(mag[0, 0] - RSG["imag"]) < 2 * err[0, 0] < 0.4
    assert np.isnan(mag[0, 1])


def test_any_row_can_be_fitted_as_a_star_of_a_given_class():
    result = Classified(mc.classify(Table([{"[3.6]": 14.3, "[4.5]": 14.4}]), distance="M33"))
    (red, _), (blue, _) = (luminosities(result, {name: 1.0}) for name in ("RSG", "BSG"))
    assert red[0] == pytest.approx(4.85, abs=0.2)
    assert blue[0] > red[0] + 0.3
    assert mc.properties(result.table)["mc_logL"].mask[0]
    assert not Properties(result.table, result.column_map, as_stars=True).results(result.table)["mc_logL"].mask[0]


@pytest.mark.parametrize(
    ("name", "host"), [("massive/m33_supergiants_ubvri.csv", "M33"), ("fields/lmc_gaia_members.csv", "LMC")]
)
def test_real_supergiants_agree_with_the_published_values(name, host):
    out = mc.properties(mc.read_table(real(name)), distance=host)
    log_l = (values(out, "mc_logL") - values(out, "logL"))[texts(out["mc_class"]) == "RSG"]
    log_teff = (np.log10(values(out, "mc_teff")) - values(out, "logT"))[texts(out["mc_class"]) == "YSG"]
    assert np.isfinite(log_l).mean() > 0.95
    assert np.isfinite(log_teff).mean() > 0.8
    assert abs(np.nanmedian(log_l)) < 0.1
    assert mad_std(log_l, ignore_nan=True) < 0.1
    assert mad_std(log_teff, ignore_nan=True) < 0.04


def within_68(gaps):
    assert np.isfinite(gaps).mean() > 0.8
    return np.nanpercentile(np.abs(gaps), 68)


def test_real_hot_stars_with_their_types_agree_with_their_spectra():
    out = mc.properties(mc.read_table(real("massive/ullyses_parameters.csv")), spectral_type="spectral_type")
    out = out[[text[:1] in "OB" for text in texts(out["spectral_type"])] & np.isfinite(values(out, "published_logL"))]
    assert within_68(values(out, "mc_logL") - values(out, "published_logL")) < 0.17
    assert within_68(np.log10(values(out, "mc_teff") / values(out, "published_teff"))) < 0.035


@pytest.mark.parametrize(
    ("name", "log_l", "allowed"), [("2017eaw", 4.95, 0.2), ("2022acko", 4.46, 0.2), ("2023ixf", 5.06, 0.31)]
)
def test_real_progenitors_have_their_published_luminosities(name, log_l, allowed):
    (star,) = mc.properties(mc.read_table(real(f"progenitors/{name}.dat")))
    assert star["mc_logL"] == pytest.approx(log_l, abs=allowed)


def test_classifying_again_keeps_the_host_of_rows_without_positions(field):
    field.remove_columns(["ra", "dec"])
    again = mc.properties(mc.classify(field, distance="M33"), priors="uniform")
    expected = mc.classify(field, distance="M33", priors="uniform")
    assert set(again["mc_host"]) == {"M33"}
    np.testing.assert_allclose(again["mc_p_FG"].filled(0), expected["mc_p_FG"].filled(0), atol=1e-5)
