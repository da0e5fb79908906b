import json
import re
import subprocess
import sys

import astropy.units as u
import numpy as np
import pytest
from astropy.table import MaskedColumn, QTable, Table
from hypothesis import given
from hypothesis import strategies as st

import astro_massclass as mc
from astro_massclass.columns.stored import stored_map
from astro_massclass.surveys.registry import MASSIVE_BANDS

from ..helpers import BANDS, QUICK, assert_same_answers, cells, probabilities
from ..prerequisites import real

MODELS = ["massive", "massive-paper"]


@pytest.mark.parametrize("kind", [Table, QTable])
def test_the_input_comes_back_unchanged_with_the_columns_added(field, kind):
    field["id"] = MaskedColumn(2**62 + np.arange(len(field)), mask=np.arange(len(field)) % 3 == 0)
    table = kind(field)
    before = table.copy()
    out = table.massclass.classify()
    assert type(out) is kind
    assert (table.colnames, table.meta) == (before.colnames, before.meta)
    assert out.colnames[: len(table.colnames)] == table.colnames
    assert table.meta.items() <= out.meta.items()
    for name in table.colnames:
        assert (cells(out[name]), out[name].info.unit, out[name].info.meta) == (
            cells(before[name]),
            before[name].info.unit,
            before[name].info.meta,
        )
    for name in out.colnames[len(table.colnames) :]:
        assert re.fullmatch(r"mc_\w+", name)
        assert out[name].info.description
        assert out[name].info.meta["ucd"]


@pytest.mark.parametrize("model", MODELS)
def test_probabilities_sum_to_one_and_need_enough_bands(field, model):
    for name in ("gmag", "rmag", "imag", "zmag", "ymag", "[3.6]"):
        field[name].mask[:5] = True
    out = mc.classify(field, model)
    has_class = out["mc_n_bands"] >= mc.load_model(model).min_bands
    assert (out["mc_class"].mask == ~has_class).all()
    assert set(out["mc_flags"][:5]) == {"too_few_bands"}
    np.testing.assert_allclose(probabilities(out)[has_class].sum(axis=1), 1, atol=1e-9)
    assert (out["mc_prob"][has_class] == probabilities(out)[has_class].max(axis=1)).all()
    assert (out["mc_reliable"] == (out["mc_flags"] == "")).all()


def test_completeness_counts_the_papers_five_colours():
    table = Table(
        {
            "r": [19.0, 19],
            "i": [18.5, 18.5],
            "z": [18.2, 18.2],
            "y": [18, np.nan],
            "[3.6]": [15.0, 15],
            "[4.5]": [15.1, 15.1],
        }
    )
    assert mc.classify(table)["mc_completeness"].tolist() == [1.0, 0.6]


@pytest.mark.parametrize("model", MODELS)
@given(rows=st.lists(st.integers(0, 499), max_size=12))
def test_a_rows_result_is_its_own(field, model, rows):
    assert_same_answers(mc.classify(field[rows], model, quiet=True), mc.classify(field, model, quiet=True)[rows])


@given(st.lists(st.floats(), min_size=14, max_size=14))
def test_any_numbers_give_an_answer_or_a_flag(values):
    names = [f"{prefix}{name}" for prefix in ("", "e_") for name in BANDS.values()]
    (row,) = out = mc.classify(Table(rows=[values], names=names), quiet=True)
    assert row["mc_flags"] == "too_few_bands" or probabilities(out).sum() == pytest.approx(1)


def test_an_empty_band_is_an_absent_one(field):
    field.replace_column("ymag", [""] * len(field))
    assert_same_answers(mc.classify(field), mc.classify(field[[name for name in field.colnames if "ymag" not in name]]))


def test_classifying_again_replaces_all_but_the_foreground(field):
    first = mc.classify(field, "massive-paper", members=True)
    first["mc_foreground"] = MaskedColumn(np.arange(len(field)) < 9, mask=np.arange(len(field)) > 99)
    again = mc.classify(first)
    assert again.colnames == [*mc.classify(field).colnames, "mc_foreground"]
    assert cells(again["mc_foreground"]) == cells(first["mc_foreground"])
    is_flagged = np.array(["foreground" in flags for flags in again["mc_flags"]])
    assert (is_flagged | (again["mc_class"] == "FG"))[:9].all()
    assert not is_flagged[9:].any()


def test_auto_chooses_by_the_bands(field):
    optical = field["gmag", "rmag", "imag", "zmag"]
    with pytest.raises(mc.MassclassError, match=r"--model massive.*--model sdss"):
        mc.classify(optical)
    optical["umag"] = optical["gmag"] + 1
    assert mc.classify(optical).meta["MC_MODEL"] == "sdss"
    optical["ymag"] = field["ymag"]
    with pytest.raises(mc.ColumnError, match="--survey"):
        mc.classify(optical)
    del optical["umag"]
    assert mc.classify(optical).meta["MC_MODEL"] == "massive"


def test_every_way_of_giving_a_distance_agrees(field):
    expected = mc.classify(field, distance=1 * u.Mpc)
    field["far"], field["mu"] = np.full(len(field), 1000) * u.kpc, 25.0
    for distance in ("1Mpc", "1000Kpc", "1,0 MPC", 25, 25 * u.mag, "25mag", "far", "mu"):
        assert_same_answers(mc.classify(field, distance=distance), expected)
    assert not np.allclose(probabilities(mc.classify(field)), probabilities(expected), equal_nan=True)


@pytest.mark.parametrize("distance", [1.41, 750, "1.41 furlongs", 3 * u.s, "nowhere", -1 * u.Mpc])
def test_a_doubtful_distance_is_refused(field, distance):
    with pytest.raises(mc.MassclassError, match="distance"):
        mc.classify(field, distance=distance)


def test_a_row_in_a_registry_galaxy_gets_its_distance_and_reddening(field):
    expected = mc.classify(field["gmag", "rmag", "imag", "[3.6]"], distance="IC10")
    field = field["gmag", "rmag", "imag", "[3.6]"]
    field["ra"], field["dec"] = 5.07, 59.3
    assert (expected["mc_distmod"][0], expected["mc_ebv"][0]) == pytest.approx((24.46, 0.88), abs=0.01)
    assert_same_answers(mc.classify(field), mc.classify(field, distance=0.78 * u.Mpc, ebv=0.88))
    assert_same_answers(mc.classify(field), mc.classify(field, distance="ic 10"))


def test_ebv_undoes_reddening(field):
    expected = mc.classify(field, ebv=0.05)
    for band in MASSIVE_BANDS:
        field[field.massclass.bands[band.name].column] += 0.5 * band.extinction
    field["dust"] = 0.55
    assert_same_answers(mc.classify(field, ebv="dust"), expected)


def test_noisier_stars_get_less_certain_answers(field):
    means = []
    for error in (0.02, 0.2, 0.6):
        for name in BANDS.values():
            field[f"e_{name}"] = error
        means.append(mc.classify(field)["mc_prob"].mean())
    assert means[0] > means[1] + 0.02 > means[2] + 0.04


def test_faint_sources_are_flagged_and_not_taken_for_wolf_rayet_stars(field):
    faint = mc.classify(field, distance=30 * u.kpc)
    assert not (faint["mc_reliable"] & np.isin(faint["mc_class"].filled(""), ["YSG", "RSG", "WR", "LBV"])).any()
    assert (faint["mc_class"] == "WR").sum() <= (mc.classify(field, distance="0.8Mpc")["mc_class"] == "WR").sum()


def test_a_bad_match_is_an_outlier(field):
    field["imag"] -= 2.5
    out = mc.classify(field[(~field["imag"].mask) & ~field["rmag"].mask & ~field["zmag"].mask])
    assert np.mean(["outlier" in flags for flags in out["mc_flags"]]) > 0.95


def test_priors_follow_bayes(field):
    model = mc.load_model("massive")
    expected = probabilities(mc.classify(field)) / list(model.card["priors"].values())
    np.testing.assert_allclose(
        probabilities(mc.classify(field, priors="uniform")), expected / expected.sum(axis=1, keepdims=True), atol=1e-4
    )
    assert "RSG" not in mc.classify(field, priors={"RSG": 0})["mc_class"]
    for wrong in ("flat", {"OB": 0.1}, {"WR": -1}, {"WR": 0.7, "RSG": 0.7}):
        with pytest.raises(mc.MassclassError, match="prior"):
            mc.classify(field, priors=wrong)


def test_classifying_imports_nothing_heavy():
    code = (
        "import sys, astro_massclass as mc, astro_massclass.pipeline.demo as demo;"
        "mc.classify(demo.simulated_field(), quiet=True);"
        "heavy = {'sklearn', 'matplotlib', 'pyvo', 'astroquery', 'scipy', 'requests'};"
        "sys.exit(' '.join(heavy & set(sys.modules)) or None)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == ""


def test_every_public_name_exists():
    assert all(getattr(mc, name) is not None for name in mc.__all__)


_EXTRAS = "DR x X Y l b v R r e err flag mass dr d[3.6] rApMag z z_err E(B-V) mc_p_member sigma chi M_V".split()


@given(extras=st.lists(st.sampled_from(_EXTRAS), unique=True),
       rows=st.lists(st.integers(0, 499), min_size=1, max_size=8),
       value=st.sampled_from([0.5, 14.0, 19.0, -3.0]))  # fmt: skip
def test_extra_columns_and_other_rows_never_change_a_rows_result(field, extras, rows, value):
    part = field[rows]
    for name in extras:
        part[name] = value
    out = mc.classify(part, distance="0.8Mpc", quiet=True)
    out.remove_columns(extras)
    assert_same_answers(out, mc.classify(field, distance="0.8Mpc", quiet=True)[rows])


def test_only_what_a_classification_wrote_is_replaced(field):
    field["mc_p_member"], field["mc_is_variable"] = 0.93, True
    first = mc.classify(field)
    for meta in (first.meta, {}):
        again = mc.classify(Table(first, meta=meta) if meta else Table(dict(first.columns)))
        assert again.colnames == first.colnames
        assert "member" not in again.massclass.summary()["class"]
    field["mc_prob"] = 0.5
    with pytest.raises(mc.ColumnError, match="own mc_prob would be lost"):
        mc.classify(field)


def test_dereddened_magnitudes_are_not_corrected_again(field):
    expected = mc.classify(field, ebv=0)
    for where in field.massclass.bands.values():
        field[where.column].description = "Dereddened magnitude"
    assert_same_answers(mc.classify(field, ebv=0.6), expected)


def test_ab_magnitudes_that_nothing_labels_give_no_reliable_class(field, caplog):
    expected = mc.classify(field, distance="0.8Mpc")
    for band in ("irac1", "irac2"):
        where = field.massclass.bands[band]
        field[where.column] += where.band.vega_to_ab
    with pytest.raises(mc.ColumnError, match=r"look like AB.*--system irac=ab"):
        mc.classify(field, distance="0.8Mpc")
    assert_same_answers(mc.classify(field, distance="0.8Mpc", system="ab"), expected, 1e-5)


def test_the_columns_of_a_join_are_settled_by_one_option(field):
    for k, motion in ((1, 0.1), (2, 9.0)):
        field[f"pmra_{k}"], field[f"pmra_error_{k}"], field[f"pmdec_{k}"], field[f"pmdec_error_{k}"] = (
            motion,
            0.3,
            0,
            0.3,
        )
    with pytest.raises(mc.ColumnError, match="columns="):
        mc.classify(field)
    assert mc.classify(field, columns={"pmra": "pmra_2"})["mc_foreground"].all()
    assert not mc.classify(field, columns={"pmra": "pmra_1"})["mc_foreground"].any()


def test_the_result_holds_the_card_of_the_model_that_ran(field, tmp_path):
    own = mc.train(field, "simulated_as", quiet=True, credit="my spectra", **QUICK)
    mc.write_table(mc.classify(field, own), tmp_path / "own.fits")
    out = mc.read_table(tmp_path / "own.fits")
    assert json.loads(out.meta["MC_CARD"])["sha256"] == own.sha256 != mc.load_model("massive").sha256
    mc.write_report(out, tmp_path / "own.html")
    assert "my spectra" in (page := (tmp_path / "own.html").read_text())
    assert "pc4mas" not in page


def test_a_class_goes_by_its_usual_names(field):
    assert_same_answers(mc.classify(field, priors={"B[e]": 0.2}), mc.classify(field, priors={"BeBR": 0.2}), 0)


@pytest.mark.parametrize(
    "name",
    ["fields/sextans_a.csv", "fields/lmc_gaia_members.csv", "massive/m31_m33_sources.csv", "massive/rare_stars.csv"],
)
def test_a_real_result_is_classified_the_same_again(name):
    first = mc.classify(mc.read_table(real(name)), quiet=True)
    again = mc.classify(first, quiet=True)
    assert str(again.massclass.bands) == str(stored_map(first).bands)
    assert_same_answers(again, first)


def test_the_maps_deepest_dust_can_be_given_back_as_a_column():
    table = Table({"ra": [266.417], "dec": [-29.008], "Jmag": [14.0], "Hmag": [11.0], "Kmag": [9.0]})
    out = mc.classify(table, distance="8kpc", quiet=True)
    assert "high_extinction" in out["mc_flags"][0]
    assert mc.classify(out, distance="8kpc", ebv="mc_ebv", quiet=True)["mc_ebv"][0] == 10


@pytest.mark.parametrize("function", ["classify", "properties"])
def test_a_row_gets_a_message(field, function):
    with pytest.raises(mc.MassclassError, match="slice the table"):
        getattr(mc, function)(field[0])
