import os
import re
import subprocess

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
