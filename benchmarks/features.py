"""Each feature through each interface, on a small and a large table, beside classifying through that interface."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from astropy.table import Table

import astro_massclass as mc
from tests.bridge.panel import Panel

from .measure import python, ratio, seconds
from .speed import bridge_with_peer, repeated

SIZES = (1_000, 200_000)
_TRIES = 2
_DIAGRAMS = ("cmd", "hr", "sed")

Jobs = Mapping[str, Callable[[], object]]


def _field(data: Path, rows: int) -> Table:
    """Return rows of Sextans A's deep JHK, each moved a little, so that it is a star of its own."""
    table, rng = repeated(mc.read_table(data / "fields/sextans_a_jhk.csv"), rows), np.random.default_rng(0)
    table["ID"] = np.arange(rows)
    for name, spread in (("ra", 0.002), ("dec", 0.002), ("J", 0.01), ("H", 0.01), ("K", 0.01)):
        table[name] += rng.normal(0, spread, rows)
    return table


def _compare(title: str, jobs: Jobs) -> None:
    times = {name: seconds(job, _TRIES) for name, job in jobs.items()}
    baseline = times.pop("classify")
    for name, taken in times.items():
        ratio(f"{title}, {name}", taken, baseline, "s", "classify")


def _in_python(table: Table, folder: Path) -> Jobs:
    out = mc.classify(table, quiet=True)
    best = mc.targets(out, n=200)

    def draw(kind: str) -> None:
        mc.plot(out, kind, row=int(best["target_row"][0])).savefig(io.BytesIO())

    return {
        "classify": partial(mc.classify, table, quiet=True),
        "properties": partial(mc.properties, out, quiet=True),
        "census": partial(mc.census, out, quiet=True),
        "luminosity function": partial(mc.luminosity_function, out, "RSG"),
        "targets": partial(mc.targets, out, n=200),
        "masks": partial(mc.plan_masks, best, "deimos", 2),
        **{f"plot {kind}": partial(draw, kind) for kind in _DIAGRAMS},
        "report": partial(mc.write_report, out, folder / "report.html", overwrite=True),
    }


def _commands(source: Path, folder: Path) -> Jobs:
    def command(name: str, given: Path, output: str, *options: object) -> Callable[[], object]:
        return partial(python, "-m", "astro_massclass", name, given, "-o", folder / output, "--overwrite", *options)

    out, best = folder / "out.fits", folder / "best.fits"
    return {
        "classify": command("classify", source, out.name),
        "properties": command("properties", out, "properties.fits"),
        "census": command("census", out, "counts.csv"),
        "luminosity function": command("luminosity-function", out, "bins.csv", "--class", "RSG"),
        "targets": command("targets", out, best.name, "-n", 200),
        "masks": command("masks", best, "plan.csv", "--instrument", "deimos", "-n", 2),
        **{f"plot {kind}": command("plot", out, "plot.png", "--kind", kind) for kind in ("cmd", "hr")},
        "report": command("report", out, "report.html"),
    }


def _through_the_bridge(title: str, source: Path) -> None:
    """Time each button on a new result, since the panel keeps what it has worked out."""
    with bridge_with_peer() as (bridge, peer):
        panel, times = Panel(bridge), {}
        buttons = {
            "census": lambda result: panel.get(f"{result}/census"),
            "targets": lambda result: panel.post(f"{result}/save/targets", {"format": "csv", "count": 200}),
            **{
                f"plot {kind}": lambda result, kind=kind: panel.get(f"{result}/diagram/{kind}")
                for kind in ("cmd", "hr")
            },
            "report": lambda result: panel.post(f"{result}/save/report", {"format": "html"}),
        }
        for name, press in buttons.items():
            taken = seconds(partial(peer.call, "table.load.votable", {"url": source.as_uri()}))
            times["classify"] = min(taken, times.get("classify", np.inf))
            result = panel.result
            times[name] = seconds(lambda: press(result).raise_for_status())  # noqa: B023
    baseline = times.pop("classify")
    for name, taken in times.items():
        ratio(f"{title}, {name}", taken, baseline, "s", "classify")


def run(data: Path) -> None:
    """Every feature against classifying, in Python, on the command line and through the bridge."""
    for rows in SIZES:
        table = _field(data, rows)
        with TemporaryDirectory() as name:
            folder = Path(name)
            for source in (folder / "in.fits", folder / "in.vot"):
                mc.write_table(table, source)
            _compare(f"{rows:,} rows, Python", _in_python(table, folder))
            _compare(f"{rows:,} rows, command", _commands(folder / "in.fits", folder))
            _through_the_bridge(f"{rows:,} rows, bridge", folder / "in.vot")
