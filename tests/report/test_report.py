import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import astro_massclass as mc
from astro_massclass.report.diagrams import KINDS

from ..helpers import QUICK, cells, run
from ..prerequisites import need_isolation, need_programs

FIRST_RELEASE = Path(__file__).parents[1] / "models" / "format-1"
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


@pytest.mark.parametrize("kind", ["cmd", "ccd", "sky", "hr"])
def test_every_diagram_takes_any_column(result, kind):
    figure = result.massclass.plot(kind, x="e_rmag-e_imag", y="mc_prob")
    rows = result[result["mc_reliable"] & (result["mc_class"] == "RSG")]
    rows = rows[~(rows["e_rmag"] + rows["e_imag"]).mask]
    expected = np.transpose([cells(rows["e_rmag"] - rows["e_imag"]), cells(rows["mc_prob"])])
    np.testing.assert_allclose(drawn(figure)["RSG"].get_xydata(), expected)
    labels = result.massclass.plot(kind, x="simulated_as").axes[0].get_xticklabels()
    assert {label.get_text() for label in labels} == set(result["simulated_as"])
    with pytest.raises(mc.MassclassError, match="no band or column 'mass'"):
        result.massclass.plot(kind, y="mass")


def test_the_hr_diagram_shows_the_properties_and_the_stars_without_a_temperature(result, field):
    ax, out = result.massclass.plot("hr").axes[0], mc.properties(result)
    red = out[out["mc_reliable"] & (out["mc_class"] == "RSG") & ~out["mc_teff"].mask]
    np.testing.assert_allclose(drawn(ax.figure)["RSG"].get_xydata().T, [red["mc_teff"], red["mc_logL"]])
    assert ax.xaxis_inverted()
    in_strip = sum(len(line.get_xdata()) for line in ax.child_axes[0].lines)
    assert in_strip == np.sum(out["mc_teff"].mask & ~out["mc_logL"].mask) > 0
    assert "mc_logL" not in result.colnames
    with pytest.raises(mc.MassclassError, match="distance"):
        mc.classify(field).massclass.plot("hr")


def test_the_default_axes_are_those_that_most_rows_have(field):
    field["zmag"].mask[10:] = field["gmag"].mask[10:] = True
    result = mc.classify(field, distance="0.8Mpc")
    for kind in ("cmd", "ccd"):
        assert sum(len(line.get_xdata()) for line in result.massclass.plot(kind).axes[0].lines) > 0.6 * len(field)


def test_one_wild_colour_does_not_squeeze_the_diagram(field):
    field["gmag"][0], field["rmag"][0] = 35, 15
    result = mc.classify(field, distance="0.8Mpc")
    result["mc_reliable"][0] = False
    ax = result.massclass.plot("cmd", x="g-r", y="i").axes[0]
    assert ax.get_xlim()[1] < 6
    assert "1 more far outside" in ax.get_legend().get_title().get_text()


def test_a_plain_figure_is_drawn_in_a_thread_without_pyplot(result):
    before = pyplot.get_fignums()
    with ThreadPoolExecutor(2) as pool:
        figures = list(pool.map(lambda kind: result.massclass.plot(kind, figure=Figure()), KINDS))
    assert all(figure.axes for figure in figures)
    assert pyplot.get_fignums() == before


def test_one_star_by_its_row_or_its_id(result):
    result["id"] = [f"star {k}" for k in range(len(result))]
    for figure in (result.massclass.plot("star", row=3), result.massclass.plot("star", id="star 3")):
        assert figure.get_suptitle().startswith(f"star 3 (row 3): {result['mc_class'][3]}")
        assert max(bar.get_width() for bar in figure.axes[1].patches) == result["mc_prob"][3]
    result["id"][5] = "star 3"
    with pytest.raises(mc.MassclassError, match="rows 3, 5"):
        result.massclass.plot("star", id="star 3")
    with pytest.raises(mc.MassclassError, match="No row has the id"):
        result.massclass.plot("star", id="star 5")


def test_the_reports_rows_are_those_of_the_star_plot_and_no_section_is_empty(result, tmp_path):
    result["id"] = [f"star {k}" for k in range(len(result))]
    result["mc_reliable"] &= result["mc_class"] != "YSG"
    mc.write_report(result, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    rows = re.findall(r">(\d+)</td><td>star (\d+)<", page)
    assert len(rows) > 10
    assert all(row == name for row, name in rows)
    assert "Hertzsprung" in page
    assert "<h2>Census</h2>" in page
    assert not re.search(r"</h2>\s*<h2|</h3>\s*<h|: 0 reliable", page)


@pytest.mark.parametrize("source", ["massive", "massive-paper", "sdss-paper", "csv"])
def test_results_of_the_first_release_and_without_metadata_plot_and_report(result, tmp_path, source):
    mc.write_table(result, tmp_path / "result.csv")
    table = mc.read_table(tmp_path / "result.csv" if source == "csv" else FIRST_RELEASE / f"{source}.ecsv")
    assert table.massclass.plot("star", row=1).get_suptitle()
    mc.write_report(table, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("<img") >= 3
    # Nothing says what the model that ran was trained on, so today's bundled one must not stand in for it.
    assert "Training data" not in page


@pytest.mark.parametrize("rows", [0, 1])
def test_a_report_on_next_to_nothing(result, tmp_path, rows):
    mc.write_report(result[:rows], tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert f"Of {rows} rows" in page
    assert ("<img" in page) == bool(rows)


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
