import os
import re
import subprocess

import astropy.units as u
import numpy as np
import pytest
from matplotlib import pyplot

import astro_massclass as mc

from ..helpers import QUICK, cells, run
from ..prerequisites import need_isolation, need_programs

MARKUP = "<script>document.title='ran'</script>$\\x$"


@pytest.fixture
def result(field):
    yield mc.classify(field, distance="0.8Mpc")
    pyplot.close("all")


def drawn(figure):
    return {line.get_label().split()[0]: line for line in figure.axes[0].lines}


def test_summary(result):
    summary = result.massclass.summary()
    (row,) = summary[summary["class"] == "RSG"]
    chosen = result[(result["mc_class"] == "RSG") & result["mc_reliable"]]
    assert (summary["rows"].sum(), row["reliable"]) == (len(result), len(chosen))
    assert row["expected_true"] == pytest.approx(chosen["mc_prob"].sum())
    assert summary.meta["flags"]["low_probability"] == sum("low_probability" in flags for flags in result["mc_flags"])


def test_an_unclassified_table_is_said_to_be(field):
    with pytest.raises(mc.ColumnError, match="not classified"):
        field.massclass.summary()


def test_targets_are_reliable_bright_and_ranked(result):
    targets = result.massclass.targets("rsg,YSG", 19.0, "i")
    expected = result[
        result["mc_reliable"] & np.isin(result["mc_class"], ["RSG", "YSG"]) & (result["imag"] <= 19).filled(False)
    ]
    assert sorted(targets["id"]) == sorted(expected["id"])
    assert (np.diff(targets["target_prob"]) <= 0).all()
    assert targets.meta["MC_EXPEC"] == pytest.approx(np.sum(expected["mc_p_RSG"] + expected["mc_p_YSG"]))
    assert len(result.massclass.targets("RSG", n=3)) == 3


def test_uncertain_targets_come_only_on_request_and_never_with_other_flags(result):
    wider = result.massclass.targets("YSG", min_probability=0.3)
    assert len(wider) > len(result.massclass.targets("YSG"))
    assert set(wider["mc_flags"]) == {"", "low_probability"}
    with pytest.raises(mc.MassclassError, match="The table's are BSG"):
        result.massclass.targets("AGB")


def test_regions(result, tmp_path):
    mc.write_table(result, tmp_path / "in.csv")
    assert run("targets", tmp_path / "in.csv", "--class", "RSG", "-n", 2, "-o", tmp_path / "t.reg") == 0
    best = result.massclass.targets("RSG")[0]
    lines = (tmp_path / "t.reg").read_text().splitlines()
    assert lines[2:4] == ["icrs", f'circle({best["ra"]:.7f},{best["dec"]:.7f},2") # color=#D55E00 text={{1 RSG}}']
    assert len(lines) == 5


def test_a_class_looks_the_same_everywhere_and_rare_ones_lie_on_top(result):
    plots = [drawn(result.massclass.plot(kind)) for kind in ("cmd", "ccd", "sky")]
    assert len({(lines["BSG"].get_color(), lines["BSG"].get_marker()) for lines in plots}) == 1
    assert all(lines["BeBR"].zorder > lines["RSG"].zorder > lines["not"].zorder for lines in plots)


def test_the_cmd_shows_the_data_with_an_absolute_axis_if_the_distance_is_known(result, field):
    figure = result.massclass.plot("cmd", x="r-[3.6]", y="i")
    rows = result[result["mc_reliable"] & (result["mc_class"] == "BSG")]
    rows = rows[~(rows["rmag"] + rows["[3.6]"] + rows["imag"]).mask]
    np.testing.assert_allclose(
        drawn(figure)["BSG"].get_xydata(), np.transpose([cells(rows["rmag"] - rows["[3.6]"]), cells(rows["imag"])])
    )
    assert "24.52" in figure.axes[0].child_axes[0].get_ylabel()
    assert not mc.classify(field).massclass.plot().axes[0].child_axes


def test_the_sky_map_does_not_break_at_ra_zero(result):
    result["ra"] = (result["ra"] - 180) % 360
    assert np.ptp(result.massclass.plot("sky").axes[0].get_xlim()) < 1


def test_one_star(result):
    figure = result.massclass.plot("star", row=3)
    assert max(bar.get_width() for bar in figure.axes[1].patches) == result["mc_prob"][3]


@pytest.mark.parametrize("rows", [0, 1])
def test_a_report_on_next_to_nothing(result, tmp_path, rows):
    mc.write_report(result[:rows], tmp_path / "page.html")
    assert f"Of {rows} rows" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("command", ["report", "evaluate"])
def test_pages_show_in_chromium_with_users_text_as_text(field, tmp_path, command):
    need_programs("chromium")
    need_isolation()
    field.replace_column("id", [MARKUP] * len(field))
    field["kind"] = np.where(field["simulated_as"] == "RSG", MARKUP, "other")
    model = mc.train(field, "kind", **QUICK)
    model.save(tmp_path / "m")
    mc.write_table(mc.classify(field, model), tmp_path / "<b>in.vot")
    more = ["--label", "kind"] if command == "evaluate" else []
    page = tmp_path / "page.html"
    assert run(command, tmp_path / "<b>in.vot", "--model", tmp_path / "m", "-o", page, *more) == 0

    options = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    options += " --disable-component-update --disable-sync"
    options = [
        *options.split(),
        f"--user-data-dir={tmp_path}/profile",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    dom = subprocess.run(
        ["chromium", *options, "--dump-dom", page.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert "&lt;b&gt;in.vot</title>" in dom
    assert "<td>&lt;script&gt;" in dom
    assert not re.search("<script|<b>", re.sub(r'alt="[^"]*"', "", dom))
    assert dom.count('<img src="data:image/png') == len(re.findall(r"\b(src|href)=", dom)) >= 3


def test_a_magnitude_limit_keeps_its_unit(field):
    out = mc.classify(field)
    plain = out.massclass.targets("RSG", 16.5, "3.6")
    assert 0 < len(plain) < len(out.massclass.targets("RSG"))
    assert len(out.massclass.targets("RSG", (280.9 * 10**-6.6 * u.Jy).to(u.ABmag), "irac1")) == len(plain)
