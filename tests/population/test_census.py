import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table, vstack
from scipy.spatial import Delaunay

import astro_massclass as mc
from astro_massclass.models.model import Model
from astro_massclass.pipeline.demo import simulated_field
from astro_massclass.population.completeness import complete_luminosities
from astro_massclass.sky.geometry import moved

from ..helpers import QUICK, run
from ..prerequisites import ROOT, real

BODY = mc.Ellipse(SkyCoord(180, 20, unit="deg"), 0.1 * u.deg, 0.1 * u.deg)


def by_class(counts):
    return {row["class"]: row for row in counts}


def numbers_of(counts):
    return np.array([counts[name] for name in ("count", "low", "high")])


def said(counts):
    return " ".join(counts.meta["comments"])


def test_counts_have_intervals_and_ratios_and_leave_contaminants_out(result):
    counts = mc.census(result, min_logL=3)
    rows = by_class(counts)
    assert counts.colnames == ["host", "metallicity", "class", "count", "low", "high", "complete_logL"]
    assert list(rows) == ["BSG", "YSG", "RSG", "BeBR", "LBV", "WR"]
    assert (counts["low"] <= counts["count"]).all()
    assert (counts["count"] <= counts["high"]).all()
    assert rows["RSG"]["count"] == pytest.approx(np.sum(result["simulated_as"] == "RSG"), rel=0.15)
    ratio, low, high = counts.meta["ratios"]["BSG/RSG"]
    assert low < ratio == pytest.approx(rows["BSG"]["count"] / rows["RSG"]["count"], abs=1e-3)
    assert ratio < high
    assert list(result.massclass.census(3, "gal")["class"]) == ["GAL"]


@pytest.mark.parametrize(("model", "has_positions"), [("massive", True), ("massive", False), ("massive-paper", True)])
def test_every_format_gives_the_same_without_classifying_again(field, tmp_path, monkeypatch, model, has_positions):
    if not has_positions:
        field.remove_columns(["ra", "dec"])
    result = mc.properties(field, model, distance="M33", ebv=0.01, priors={"WR": 0.2})
    monkeypatch.delattr(Model, "predict")
    counts, best = mc.census(result, 4.3), mc.targets(result, "WR", n=20)
    for name in ("out.csv", "out.fits"):
        mc.write_table(result, tmp_path / name)
        again = mc.read_table(tmp_path / name)
        np.testing.assert_allclose(numbers_of(mc.census(again, 4.3)), numbers_of(counts), atol=1e-3)
        assert mc.targets(again, "WR", n=20)["id"].tolist() == best["id"].tolist()


def test_a_frame_gives_a_frame(result):
    counts, frame = mc.census(result, 4.5), mc.census(result.to_pandas(), 4.5)
    np.testing.assert_allclose(frame["count"], counts["count"], atol=1e-3)
    assert frame.attrs["min_logL"] == 4.5


@pytest.mark.parametrize("priors", [{"WR": 0.2}, {"RSG": 0.9}, "uniform"])
def test_priors_reach_no_count_through_luminosities_or_flags(sextans, priors):
    plain, hopeful = mc.classify(sextans), mc.properties(sextans, priors=priors)
    one, other = mc.census(plain), mc.census(hopeful)
    assert one.meta["min_logL"] == other.meta["min_logL"]
    np.testing.assert_allclose(other["count"], one["count"], atol=0.3, rtol=0.01)


def test_a_class_that_the_priors_excluded_stays_out_and_is_named(field):
    counts = mc.census(mc.classify(field, distance="0.8Mpc", priors={"FG": 0, "WR": 0}), 4)
    assert by_class(counts)["WR"]["high"] < 0.01
    assert "excluded WR, FG" in said(counts)


@pytest.mark.parametrize("name", ["format-1/massive", "format-2/any-filter"])
def test_an_earlier_result_counts_its_own_probabilities_and_says_so(name, monkeypatch):
    monkeypatch.delattr(Model, "predict")
    stored = mc.read_table(ROOT / f"tests/models/{name}.ecsv")
    stored = stored[np.isin(stored["mc_flags"].tolist(), ["", None, "low_probability"])]
    counts = mc.census(stored, 1, "RSG")
    assert counts["count"].sum() == pytest.approx(stored["mc_p_RSG"].sum(), rel=0.01)
    assert "doesn't record its prior" in said(counts)


def test_blends_are_not_taken_for_a_population_of_rare_stars(sextans):
    counts = by_class(mc.census(mc.classify(sextans), 4))
    assert counts["WR"]["count"] + counts["LBV"]["count"] < 0.1 * counts["BSG"]["count"]
    hunted = mc.targets(mc.classify(sextans, priors={"WR": 0.2}), "WR", min_probability=0.3)
    assert hunted.meta["MC_EXPEC"] < 3


def test_two_catalogues_of_sextans_a_agree_where_they_overlap(sextans):
    deep = mc.classify(mc.read_table(real("fields/sextans_a_jhk.csv")))
    is_shared = Delaunay(np.column_stack([sextans["RA"], sextans["Dec"]])).find_simplex(
        np.column_stack([deep["ra"], deep["dec"]])
    )
    one, other = (mc.census(out, 4.5, "BSG,YSG,RSG") for out in (mc.classify(sextans), deep[is_shared >= 0]))
    assert (np.maximum(one["low"], other["low"]) <= np.minimum(one["high"], other["high"])).all()


def test_supergiants_are_not_lost_to_the_blends_of_a_wide_beam(sextans):
    result = mc.classify(sextans)
    result["sure"] = result["mc_reliable"] & (result["mc_class"] == "RSG").filled(False)
    counts = mc.census(result, 3, "RSG", by="sure")
    assert counts["count"][counts["sure"]].sum() > 0.8 * result["sure"].sum()


def test_the_red_giants_of_a_deep_field_are_not_taken_for_milky_way_dwarfs():
    counts = mc.census(mc.classify(mc.read_table(real("fields/ic1613_jhk.csv"))), -5, "FG,LOW")
    assert counts["count"][counts["class"] == "FG"].sum() < 0.1 * counts["count"].sum()


def test_a_table_that_was_cut_in_colour_keeps_its_supergiants():
    result = mc.properties(mc.read_table(real("fields/m101_jwst.csv")), system="vega")
    classed = np.sum((result["mc_class"] == "RSG") & (result["mc_logL"] >= 5).filled(False))
    counts = mc.census(result, 5, "RSG,GAL,BSG")
    assert classed > 10
    assert counts["low"][0] < classed < 1.5 * counts["high"][0]
    assert counts["count"][1] < 0.2 * classed
    assert "BSG/RSG" in counts.meta["withheld"]
    assert "cut in colour, to F115W - F444W > 2.4" in said(counts)


def test_the_order_of_the_rows_does_not_matter(sextans):
    result = mc.classify(sextans)
    np.testing.assert_allclose(mc.census(result, 4)["count"], mc.census(result[::-1], 4)["count"], atol=0.2)


def test_the_order_of_the_columns_does_not_matter(field, tmp_path):
    result = mc.classify(field, distance="M33")
    counts = []
    for names in (result.colnames, result.colnames[::-1]):
        mc.write_table(result[names], tmp_path / "out.csv", overwrite=True)
        counts.append(mc.census(mc.read_table(tmp_path / "out.csv"), 4.3))
    assert list(counts[1]["class"]) == list(counts[0]["class"])
    np.testing.assert_allclose(numbers_of(counts[1]), numbers_of(counts[0]), atol=1e-3)


def test_the_limit_is_on_the_luminosity_of_properties(result):
    out = mc.properties(result)
    bright = (out["mc_logL"] >= 4.8).filled(False) & (out["simulated_as"] == "RSG")
    counts = [mc.census(table, 4.8, "RSG")["count"][0] for table in (out, result)]
    assert counts[0] == pytest.approx(bright.sum(), rel=0.15)
    assert counts[1] == pytest.approx(counts[0], abs=0.05)


def test_the_errors_of_the_luminosities_widen_the_interval(result):
    out = mc.properties(result)
    widths = []
    for error in (0.01, 0.5):
        out["mc_logL_err"] = error
        (row,) = mc.census(out, 4.8, "RSG")
        widths.append(row["high"] - row["low"])
    assert widths[1] > 3 * widths[0]


def test_a_sample_of_luminosities_gives_the_count_of_all(monkeypatch):
    stars = vstack([simulated_field(seed) for seed in range(5)])
    stars.remove_columns(["id", "ra", "dec"])
    result = mc.classify(stars, distance="0.8Mpc")
    exact = mc.census(result, 4.5, "RSG,BSG")
    monkeypatch.setattr("astro_massclass.population.luminosities._MOST_CANDIDATES", 200)
    sampled = mc.census(result, 4.5, "RSG,BSG")
    assert sampled["count"][0] != exact["count"][0]
    np.testing.assert_allclose(sampled["count"], exact["count"], rtol=0.03)


@pytest.mark.parametrize("kept", [["[3.6]", "[4.5]"], ["[3.6]"]])
def test_rows_without_a_luminosity_widen_the_interval_and_make_the_count_incomplete(field, result, kept):
    for name in {"gmag", "rmag", "imag", "zmag", "ymag", "[3.6]", "[4.5]"} - {*kept}:
        field[name].mask[::2] = True
    (whole,), counts = mc.census(result, 4.5, "RSG"), mc.census(mc.classify(field, distance="0.8Mpc"), 4.5, "RSG")
    (half,) = counts
    assert half["count"] == pytest.approx(whole["count"] / 2, rel=0.2)
    assert half["high"] > 0.8 * whole["count"]
    assert counts["complete_logL"].filled(np.inf)[0] > whole["complete_logL"] + 0.3
    assert "rows without a luminosity may hold" in said(counts)


def test_a_ratio_that_the_bands_cannot_measure_is_withheld(field):
    field.remove_columns(["gmag", "e_gmag", "rmag", "e_rmag"])
    counts = mc.census(mc.classify(field, distance="0.8Mpc"), 4)
    assert "BSG/RSG" not in counts.meta["ratios"]
    assert "as blue as V" in counts.meta["withheld"]["BSG/RSG"]
    assert "BSG/RSG is withheld" in said(counts)


def test_each_host_is_counted_alone_above_one_limit(field):
    field.remove_columns(["ra", "dec", "id"])
    parts = [mc.classify(field[::2], distance="M31"), mc.classify(field[1::2], distance="M33")]
    both = mc.census(vstack(parts, metadata_conflicts="silent"))
    assert both["host"].tolist() == 6 * ["M31"] + 6 * ["M33"]
    assert both["metallicity"][0] > both["metallicity"][-1]
    assert both.meta["min_logL"] == max(mc.census(part).meta["min_logL"] for part in parts)
    alone = vstack([mc.census(part, both.meta["min_logL"]) for part in parts], metadata_conflicts="silent")
    np.testing.assert_allclose(both["count"], alone["count"], atol=0.5)
    assert "M33: YSG/RSG" in both.meta["ratios"] | both.meta["withheld"]


def test_galaxies_that_are_known_only_by_their_distances_are_not_pooled(field):
    result = mc.classify(field, distance=np.where(field["id"] % 2, 0.8, 0.9) * u.Mpc)
    assert mc.census(result, 4, "RSG")["host"].tolist() == ["0.8 Mpc", "0.9 Mpc"]


@pytest.mark.parametrize(
    ("by", "bins", "groups"),
    [("radius", [0, 0.3, 0.6], 3), ("simulated_as", None, None), ("zmag", None, 6), ("odd", None, 2)],
)
def test_a_split_shares_out_the_same_stars(result, by, bins, groups):
    result["odd"] = result["id"] % 2 == 1
    whole, parts = (mc.census(result, 4, "RSG", region=BODY, **split) for split in ({}, {"by": by, "bins": bins}))
    assert parts["count"].sum() == pytest.approx(whole["count"][0], rel=1e-4)
    assert len(parts) == (groups or len(set(result[by])))
    if by == "simulated_as":
        assert parts[by][parts["count"].argmax()] == "RSG"
    if by == "radius":
        inner = result[BODY.radius(result["ra"], result["dec"]) < 0.3]
        assert parts["radius_max"][0] == 0.3
        assert parts["count"][0] == pytest.approx(np.sum(inner["simulated_as"] == "RSG"), rel=0.2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "radius"}, "--region"),
        ({"by": "absent"}, "no column 'absent'"),
        ({"by": "name"}, "200 at most"),
        ({"by": "zmag", "bins": [3, 2]}, "edges that rise"),
        ({"bins": [1, 2]}, "--by"),
        ({"min_logL": 1e5}, r"such as 4\.5"),
    ],
)
def test_what_cannot_be_counted_is_refused(result, options, cause):
    result["name"] = result["id"].astype(str)
    with pytest.raises(mc.MassclassError, match=cause):
        mc.census(result, **options)


def test_a_limit_needs_a_distance(field):
    with pytest.raises(mc.MassclassError, match="--distance"):
        mc.census(mc.classify(field))


def test_a_count_without_a_luminosity_limit_says_so(field):
    assert "any luminosity" in mc.census(mc.classify(field, "massive-paper")).meta["comments"][0]


def test_bands_that_give_no_luminosity_give_no_count_of_zero(field):
    columns = {"blue": "gmag", "red": "zmag", "mid_ir": "[3.6]"}
    result = mc.classify(field, mc.train(field, "simulated_as", columns=columns, **QUICK), distance="0.8Mpc")
    for table in (result, mc.properties(result)):
        counts = mc.census(table)
        assert by_class(counts)["RSG"]["count"] > 0.5 * np.sum(field["simulated_as"] == "RSG")
        assert "any luminosity" in counts.meta["comments"][0]
    with pytest.raises(mc.MassclassError, match="needs two bands"):
        mc.census(result, 4)


def test_a_result_without_its_card_takes_the_spelling_of_its_classes_from_the_model(field):
    field["own"] = np.where(field["simulated_as"] == "RSG", "cool star", "any other")
    model = mc.train(field, "own", **QUICK)
    result = mc.classify(field, model, priors={"cool star": 0.01})
    result = result[result["mc_class"].filled("") == "any other"]
    expected = mc.census(result)
    result.meta.clear()
    counts = mc.census(result, model=model)
    assert counts["class"].tolist() == ["any other", "cool star"]
    np.testing.assert_allclose(counts["count"], expected["count"], atol=1e-3)


def test_the_default_limit_is_above_the_incompleteness_and_is_stated(result):
    counts = mc.census(result)
    assert 0 <= counts.meta["min_logL"] - counts["complete_logL"][:3].max() <= 0.1
    assert f"log L of {counts.meta['min_logL']:g} or more" in counts.meta["comments"][0]
    assert "incomplete there for BSG" in mc.census(result, 3).meta["comments"][1]


def test_completeness_follows_the_band_that_a_class_is_lost_in():
    rng = np.random.default_rng(0)
    log_l, is_blue = 3 + rng.exponential(0.5, 60_000), rng.random(60_000) < 0.5
    infrared = 28 - 2.5 * log_l + 3 * is_blue
    found = rng.random(len(log_l)) < 1 / (1 + np.exp((infrared - 19) / 0.2))
    classes = np.column_stack([~is_blue, is_blue]).astype(float)
    each = np.column_stack([log_l, log_l])[found]
    limits = complete_luminosities([infrared[found]], np.arange(found.sum()), each, classes[found])
    for limit, members in zip(limits, classes.T > 0, strict=True):
        assert found[members & (log_l > limit)].mean() > 0.95
        assert found[members & (log_l > limit - 0.7)].mean() < 0.8


@pytest.mark.parametrize("contaminant", ["GAL", "FG"])
def test_the_outskirts_show_how_many_members_are_false(field, contaminant):
    rng = np.random.default_rng(0)
    reds, plain = (field[field["simulated_as"] == name] for name in ("RSG", contaminant))
    plain = plain[rng.integers(len(plain), size=600)]
    # 90 members, and 60 contaminants that look just like them in each of the two zones.
    table = vstack([reds[:150], plain[:300], reds[150:210], plain[300:]])
    table["id"] = np.arange(len(table))
    radius = np.where(table["id"] < 450, rng.uniform(0, 0.1, len(table)), rng.uniform(0.2, 0.3, len(table)))
    turn = rng.uniform(0, 2 * np.pi, len(table))
    table["ra"], table["dec"] = moved(180.0, 20.0, radius * np.cos(turn), radius * np.sin(turn))
    result = mc.classify(table, distance="0.8Mpc")
    assert mc.census(result, 3, "RSG")["count"][0] > 170
    (row,) = mc.census(result, 3, "RSG", region=BODY)
    assert row["count"] == pytest.approx(90, abs=15)
    assert row["low"] <= 90 <= row["high"]


def test_sdss_stars_are_counted_without_a_limit(sdss_stars):
    stars = Table(sdss_stars[:1500])
    counts = mc.census(mc.classify(stars, all_stars=True))
    assert "min_logL" not in counts.meta
    assert by_class(counts)["M"]["count"] == pytest.approx(sum(name[:1] == "M" for name in stars["subClass"]), rel=0.1)


def test_the_command_prints_what_is_not_empty_and_writes_all(field, tmp_path, capsys):
    mc.write_table(field, tmp_path / "in.csv")
    expected = mc.census(mc.classify(field, distance="0.8Mpc"), 5, "RSG,YSG,LOW", quiet=True)
    assert expected["high"][2] < 0.5
    for name in ("out.fits", "out.tex"):
        options = ("--distance", "0.8Mpc", "--min-logL", 5, "--class", "RSG,YSG,LOW", "-o", tmp_path / name)
        assert run("census", tmp_path / "in.csv", *options) == 0
        printed = capsys.readouterr().out
        assert "YSG/RSG" in printed
        assert "LOW" not in printed
        np.testing.assert_allclose(mc.read_table(tmp_path / name)["count"], expected["count"], atol=0.05)


def test_the_command_keeps_the_host_and_the_model_when_it_classifies_again(field, tmp_path, capsys):
    field.remove_columns(["ra", "dec"])
    result = mc.classify(field, distance="M33")
    mc.write_table(result, tmp_path / "out.csv")
    again = ("census", tmp_path / "out.csv", "--ebv", result["mc_ebv"][0], "-o", tmp_path / "counts.ecsv")
    assert run(*again) != 0
    assert "doesn't record its model" in capsys.readouterr().err
    assert run(*again, "--model", "massive") == 0
    counts = mc.read_table(tmp_path / "counts.ecsv")
    assert set(counts["host"]) == {"M33"}
    np.testing.assert_allclose(counts["count"], mc.census(result)["count"], atol=0.01)
