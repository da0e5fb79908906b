import re

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from regions import Regions

import astro_massclass as mc
from astro_massclass.observing.labels import Labels, sexagesimal
from astro_massclass.report.star import find_row

from ..helpers import BANDS, cells, run
from ..prerequisites import ROOT, real

CONTAMINANTS = {"FG", "GAL", "AGB", "NEB"}


@pytest.fixture
def result(field):
    return mc.classify(field, distance="0.8Mpc")


def test_summary(result):
    summary = result.massclass.summary()
    (row,) = summary[summary["class"] == "RSG"]
    chosen = result[(result["mc_class"] == "RSG") & result["mc_reliable"]]
    assert (summary["rows"].sum(), row["reliable"]) == (len(result), len(chosen))
    assert summary.meta["flags"]["low_probability"] == sum("low_probability" in flags for flags in result["mc_flags"])


@pytest.mark.parametrize("method", ["summary", "targets", "census"])
def test_an_unclassified_table_is_said_to_be(field, method):
    with pytest.raises(mc.ColumnError, match="not classified"):
        getattr(field.massclass, method)()


def test_targets_are_reliable_and_bright_and_the_sure_ones_go_by_luminosity(result):
    targets = result.massclass.targets("rsg,YSG", 19.0, "i")
    expected = result[
        result["mc_reliable"] & np.isin(result["mc_class"], ["RSG", "YSG"]) & (result["imag"] <= 19).filled(False)
    ]
    assert sorted(targets["id"][~targets["target_mag_predicted"]]) == sorted(expected["id"])
    assert (targets["mc_reliable"] & (targets["target_mag"] <= 19)).all()
    sure = targets["target_prob"] >= 0.85
    assert 10 < sure.sum() == np.flatnonzero(sure)[-1] + 1
    assert (np.diff(targets["mc_logL"][sure]) <= 0).all()
    assert (np.diff(targets["target_prob"][~sure]) <= 0).all()
    assert targets.meta["MC_EXPEC"] == pytest.approx(targets["target_expected"][-1])
    assert cells(result.massclass.targets("RSG", n=3)["target_rank"]) == [1, 2, 3]


def test_contaminants_are_listed_only_on_request(result):
    assert not CONTAMINANTS & set(result.massclass.targets(n=1000)["mc_class"])
    assert set(result.massclass.targets("GAL")["mc_class"]) == {"GAL"}
    with pytest.raises(mc.MassclassError, match="The table's are BSG"):
        result.massclass.targets("WD")


def test_uncertain_targets_come_only_on_request_and_never_with_other_flags(result):
    wider = result.massclass.targets("YSG", min_probability=0.3)
    assert len(wider) > len(result.massclass.targets("YSG"))
    assert wider["target_prob"].min() >= 0.3
    assert "low_probability" in set(wider["mc_flags"])
    assert not re.search("outlier|too_|noisy", " ".join(result.massclass.targets("YSG", n=1000)["mc_flags"]))


def test_a_rare_class_is_hunted_by_ranking(result):
    hunted = result.massclass.targets("WR")
    assert len(hunted) == 20
    assert set(hunted["target_class"]) == {"WR"}
    assert f"classed {hunted['mc_class'][-1]}" in hunted["target_note"][-1]


@pytest.mark.parametrize("priors", [{"WR": 0.2}, "uniform"])
@pytest.mark.parametrize("ending", ["fits", "csv"])
def test_a_users_prior_does_not_change_what_is_expected(field, result, tmp_path, priors, ending):
    mc.write_table(mc.classify(field, distance="0.8Mpc", priors=priors), tmp_path / f"hunt.{ending}")
    hunted = mc.read_table(tmp_path / f"hunt.{ending}").massclass.targets("WR", n=100)
    assert hunted.meta["MC_EXPEC"] == pytest.approx(result.massclass.targets("WR", n=100).meta["MC_EXPEC"], abs=0.5)


def test_a_magnitude_limit_keeps_its_unit(result):
    plain = result.massclass.targets("RSG", 15.5, "3.6")
    assert 0 < len(plain) < len(result.massclass.targets("RSG"))
    assert len(result.massclass.targets("RSG", (280.9 * 10**-6.2 * u.Jy).to(u.ABmag), "irac1")) == len(plain)


def with_twin(field, star, arcsec, fainter=0.0, bands=()):
    """Classify the field with one more row, number 9999, close to a star and fainter than it in some bands."""
    field.add_row(field[field["id"] == star][0])
    field["id"][-1], field["dec"][-1] = 9999, field["dec"][-1] + arcsec / 3600
    for column in bands:
        field[column][-1] += fainter
    return mc.classify(field, distance="0.8Mpc")


@pytest.mark.parametrize("shared", ["id", "photometry"])
def test_rows_with_one_counterpart_are_listed_and_counted_once(field, result, shared):
    star = result.massclass.targets("RSG")["id"][0]
    if shared == "id":
        field["Gaia_DR3_id"] = np.ma.masked_where(field["id"] % 2 != star % 2, 3777090000000000000 + field["id"])
    twins = with_twin(field, star, 1.5, 0.02, BANDS.values() if shared == "id" else ["[3.6]", "[4.5]"])
    targets = twins.massclass.targets("RSG")
    (row,) = targets[np.isin(targets["id"], [star, 9999])]
    assert f"same counterpart as {star + 9999 - row['id']}" in row["target_note"]
    counts = [mc.census(table, row["mc_logL"] - 0.05, "RSG")["count"][0] for table in (twins, result)]
    assert counts[0] == pytest.approx(counts[1], abs=0.3)


@pytest.mark.parametrize(("arcsec", "fainter", "is_noted"), [(1.5, 1, True), (1.5, 4, False), (5, 0, False)])
def test_a_close_and_bright_neighbour_is_noted(field, result, arcsec, fainter, is_noted):
    star = result.massclass.targets("RSG")["id"][0]
    targets = with_twin(field, star, arcsec, fainter, BANDS.values()).massclass.targets("RSG")
    (note,) = targets["target_note"][targets["id"] == star]
    assert "counterpart" not in note
    assert ("neighbour 9999 at 1.5 arcsec" in note) == is_noted


@pytest.mark.parametrize("name", ["massive", "massive-paper", "sdss-paper"])
def test_results_of_the_first_release_have_targets_and_counts(name, tmp_path):
    stored = mc.read_table(ROOT / f"tests/models/format-1/{name}.ecsv")
    targets = stored.massclass.targets(n=5)
    assert 0 < targets.meta["MC_EXPEC"] <= len(targets) == 5
    assert 0 < mc.census(stored)["count"].sum() <= len(stored) + 1
    mc.write_targets(targets, tmp_path / "list.tex")


@pytest.mark.parametrize("rows", [0, 1])
def test_next_to_nothing(result, tmp_path, rows):
    assert mc.census(result[:rows])["count"].sum() <= rows
    for ending in ("tex", "mrt", "csv", "reg"):
        mc.write_targets(result[:rows].massclass.targets(n=5), tmp_path / f"list.{ending}")
        assert (tmp_path / f"list.{ending}").read_text()


@pytest.mark.parametrize("ending", ["tex", "mrt", "csv"])
def test_a_list_is_fit_to_paste(result, tmp_path, ending):
    result.replace_column("id", [f"M_{k}&" for k in result["id"]])
    mc.write_table(result, tmp_path / "in.fits")
    assert run("targets", tmp_path / "in.fits", "--class", "RSG", "-n", 4, "-o", tmp_path / f"list.{ending}") == 0
    pasted, targets = mc.read_table(tmp_path / f"list.{ending}"), result.massclass.targets("RSG", n=4)
    if ending != "csv":
        assert len(pasted.colnames) <= 14
    else:
        # A paper has a page's width. The CSV goes to the telescope, so it also has what an observer needs.
        assert " ".join(pasted.colnames) == (
            "target_rank id target_priority RAdeg DEdeg RA Dec gmag imag [3.6] target_mag target_mag_err "
            "target_mag_predicted target_band target_class target_prob mc_logL target_expected mc_class mc_reliable "
            "target_known target_note"
        )
        np.testing.assert_allclose([pasted["RAdeg"], pasted["DEdeg"]], [targets["ra"], targets["dec"]], atol=1e-6)
    assert cells(pasted["id"]) == cells(targets["id"])
    apart = SkyCoord(pasted["RA"], pasted["Dec"], unit=("hourangle", "deg")).separation(
        SkyCoord(targets["ra"], targets["dec"])
    )
    assert apart.arcsec.max() < 0.1
    for heading, name in (("i", "imag"), ("P", "target_prob"), ("logL", "mc_logL")):
        assert cells(pasted[name if ending == "csv" else heading]) == cells(targets[name].round(2))


@pytest.mark.parametrize("arguments", [["list.fits"], ["list.csv", "--all-columns"]])
def test_all_columns_stay_available(result, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    mc.write_table(result, "in.vot")
    assert run("targets", "in.vot", "-o", *arguments) == 0
    assert {*result.colnames, "target_rank", "mc_logL"} <= set(mc.read_table(arguments[0]).colnames)


@given(st.floats(0, 360), st.floats(-90, 90))
def test_sexagesimal_positions_read_back(ra, dec):
    (hours,), (degrees,) = sexagesimal(np.array([ra]), np.array([dec]))
    assert re.fullmatch(r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d\d [+-]\d\d:[0-5]\d:[0-5]\d\.\d", f"{hours} {degrees}")
    assert SkyCoord(hours, degrees, unit=("hourangle", "deg")).separation(SkyCoord(ra, dec, unit="deg")).arcsec < 0.1


def test_regions_are_labelled_with_the_id_which_stays_text(result, tmp_path):
    result.replace_column("id", [f"{k}}}\ncircle(1,1,1);" for k in result["id"]])
    mc.write_table(result, tmp_path / "in.vot")
    assert run("targets", tmp_path / "in.vot", "--class", "RSG", "-n", 2, "-o", tmp_path / "t.reg") == 0
    best = result.massclass.targets("RSG", n=2)[0]
    first, _ = Regions.read(tmp_path / "t.reg")
    assert first.meta["text"] == f"{best['id'].split('}')[0]}_ circle(1,1,1)_"
    assert first.center.separation(SkyCoord(best["ra"], best["dec"], unit="deg")).arcsec < 0.01


def test_sdss_stars_go_by_probability(sdss_stars):
    targets = mc.classify(Table(sdss_stars[:2000])).massclass.targets("WD", n=20)
    assert (np.diff(targets["target_prob"]) <= 0).all()
    assert targets.meta["MC_EXPEC"] == pytest.approx(sum("WD" in name for name in targets["subClass"]), abs=3)


def test_the_brightest_red_supergiants_of_sextans_a_come_first(sextans):
    reliable = mc.classify(sextans).massclass.targets("RSG")
    assert reliable["target_rank"][np.argsort(reliable["3.6Mag"])[:3]].max() <= 10
    # The file's Gaia ids went through floats, so distinct stars may have one. Their magnitudes tell them apart.
    gaia = [pair for pair in zip(cells(reliable["Gaia_DR3_id"]), cells(reliable["gMagGaia"]), strict=True) if pair[0]]
    assert len(set(gaia)) == len(gaia)
    assert any("same counterpart" in note for note in reliable["target_note"])


def test_the_best_of_ngc_2403_lie_in_the_galaxy():
    best = mc.classify(mc.read_table(real("fields/ngc2403_east.csv"))).massclass.targets("RSG", n=30)
    r25 = mc.Ellipse(SkyCoord(114.2142, 65.6026, unit="deg"), 9.975 * u.arcmin, 5.04 * u.arcmin, 126 * u.deg)
    assert r25.contains(best["RA"], best["Dec"]).sum() >= 27


def test_a_single_region_is_on_one_line_for_aladin(result, tmp_path):
    for n in (1, 3):
        best = result.massclass.targets("RSG", n=n)
        mc.write_regions(best, tmp_path / "t.reg", overwrite=True)
        assert "global" not in (tmp_path / "t.reg").read_text()
        read = [
            (str(one.meta["text"]), one.meta["tag"], one.visual["edgecolor"])
            for one in Regions.read(tmp_path / "t.reg")
        ]
        assert read == [(str(key), ["RSG"], "#D55E00") for key in best["id"]]


@pytest.mark.parametrize("kind", ["float", "Star", "2MASS", "archives", "none"])
def test_a_target_is_listed_drawn_and_found_by_one_name(result, tmp_path, kind):
    rows = np.arange(len(result))
    names = [f"J{k}" for k in rows]
    del result["id"]
    if kind != "none":
        result["spitzer_id"] = np.ma.masked_where(rows % 2 == 0, rows)
        result["gaia_id"] = np.ma.masked_where(rows % 4 == 1, 2**62 + rows)
    if kind == "float":
        result["ID"], names = rows + 1.0, [str(k + 1) for k in rows]
    elif kind == "archives":
        names = [f"Spitzer {k}" if k % 2 else f"Gaia {2**62 + k}" for k in rows.tolist()]
    elif kind != "none":
        result.add_column(names, 0 if kind == "2MASS" else 3, kind)
    best = result.massclass.targets("RSG", n=12)
    assert cells(result["ra"][best["target_row"]]) == cells(best["ra"])
    expected = [str(k) if kind == "none" else names[k] for k in best["target_row"]]
    mc.write_targets(best, tmp_path / "list.csv")
    assert list(map(str, cells(mc.read_table(tmp_path / "list.csv").columns[1]))) == expected
    if kind != "none":
        assert Labels.of(best).ids == expected
        assert [find_row(result, 0, name) for name in expected] == cells(best["target_row"])


def test_an_empty_list_comes_with_its_reason(field, tmp_path, capsys):
    mc.write_table(mc.classify(field), tmp_path / "in.fits")
    assert run("targets", tmp_path / "in.fits", "-n", 5, "-o", tmp_path / "list.csv") == 0
    assert re.search(r"never listed: .*no_distance \(\d+\)", capsys.readouterr().out)


def test_a_wrong_limit_or_radius_is_a_message(result, tmp_path):
    for limit in ("bright", np.nan):
        with pytest.raises(mc.MassclassError, match="faintest magnitude"):
            result.massclass.targets("RSG", limit)
    for radius in (2, "-1arcsec"):
        with pytest.raises(mc.MassclassError, match="radius"):
            mc.write_regions(result[:1], tmp_path / "t.reg", radius=radius)
    mc.write_regions(result[:1], tmp_path / "t.reg", radius="3arcsec")
    assert Regions.read(tmp_path / "t.reg")[0].radius.to_value("arcsec") == pytest.approx(3, abs=0.01)


def test_no_band_means_r(result):
    assert set(mc.targets(result, "RSG", band=None)["target_band"]) == {"ps1.r"}
