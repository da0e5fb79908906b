"""Classifying from file to file: a short run, and a very long one; and writing text."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from astropy.table import Table

import astro_massclass as mc
from astro_massclass.hints import Floats

from .measure import python, ratio, seconds

_COPY = "import sys; from astropy.table import Table; Table.read(sys.argv[1]).write(sys.argv[2], overwrite=True)"
_CLASSIFY = "-m", "astro_massclass", "classify", "--quiet", "--overwrite", "-o"
_PART = 500_000


def start_up(data: Path) -> None:
    """The command on Sextans A."""
    source = data / "fields/sextans_a.csv"
    with TemporaryDirectory() as folder:
        for target in (Path(folder, "out.csv"), Path(folder, "out.fits")):
            # They take turns, so that a busy spell of the machine slows both.
            runs = [(python(*_CLASSIFY, target, source)[0], python("-c", _COPY, source, target)[0]) for _ in range(11)]
            ours, baseline = np.min(runs, axis=0)
            ratio(f"To {target.name}", ours, baseline, "s", "a process that reads and writes it with astropy")


def _sextans(data: Path, rows: int) -> Table:
    """Return rows of Sextans A with grizy and IRAC. They are jittered, since repeated rows would compress too well."""
    table, rng = mc.read_table(data / "fields/sextans_a.csv"), np.random.default_rng(0)
    bands = [f"{band}Mag" for band in ("g", "r", "i", "z", "y", "3.6", "4.5")]
    table = table["ID", "RA", "Dec", *bands, *(f"{band}Err" for band in bands)][rng.integers(len(table), size=rows)]
    for names, spread, digits in ((bands, 0.02, 3), (["RA", "Dec"], 0.001, 6)):
        for name in names:
            table[name] = np.round(table[name] + rng.normal(0, spread, rows), digits)
    return table


def _in_turns(ours: Callable[[], object], baseline: Callable[[], object]) -> Floats:
    """Return the shortest time of each. They take turns, so that a busy spell of the machine slows both."""
    return np.min([(seconds(ours), seconds(baseline)) for _ in range(3)], axis=0)


def chunks(data: Path, rows: int = 2_000_000) -> None:
    """Two million rows of Sextans A, repeated, to a file of the same format; and the memory that the command takes."""
    table = _sextans(data, rows)

    def in_memory() -> None:
        # In parts, each result reuses the memory of the last. One large result would be slowed by its allocation.
        for start in range(0, rows, _PART):
            mc.classify(table[start : start + _PART], quiet=True)

    for suffix in ("fits", "parquet", "csv"):
        with TemporaryDirectory() as folder:
            source, target = Path(folder, f"in.{suffix}"), Path(folder, f"out.{suffix}")
            mc.write_table(table, source)
            ours, baseline = _in_turns(
                partial(mc.classify_file, source, target, overwrite=True, quiet=True),
                in_memory,
            )
            whole, peak = python(*_CLASSIFY, target, source)
            sizes = f"{source.stat().st_size / 1e9:.2f} GB to {target.stat().st_size / 1e9:.2f} GB"
        ratio(f"{suffix}, {sizes}", ours, baseline, "s", "classifying the same rows in memory")
        print(f"{suffix}, the command with its start-up: {whole:.2f} s, and {peak:.2f} GB at the peak", flush=True)


def text_formats(data: Path, rows: int = 200_000) -> None:
    """Writing a result as ECSV and as IPAC."""
    result = mc.classify(_sextans(data, rows), quiet=True)
    result.rename_columns(result.colnames, [name.replace(".", "_") for name in result.colnames])  # as IPAC needs
    with TemporaryDirectory() as folder:
        for suffix in ("ecsv", "tbl"):
            write = [partial(mc.write_table, result, Path(folder, f"t.{end}"), True) for end in (suffix, "csv")]
            ratio(f"Writing .{suffix}", *_in_turns(*write), "s", "writing CSV")
