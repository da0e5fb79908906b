"""Classifying from file to file: a short run, and a very long one."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import astro_massclass as mc

from .measure import python, ratio, seconds

_COPY = "import sys; from astropy.table import Table; Table.read(sys.argv[1]).write(sys.argv[2], overwrite=True)"
_CLASSIFY = "-m", "astro_massclass", "classify", "--quiet", "--overwrite", "-o"
_PIECE = 100_000


def start_up(data: Path) -> None:
    """The command on Sextans A."""
    source = data / "fields/sextans_a.csv"
    with TemporaryDirectory() as folder:
        for target in (Path(folder, "out.csv"), Path(folder, "out.fits")):
            # They take turns, so that a busy spell of the machine slows both.
            runs = [(python(*_CLASSIFY, target, source)[0], python("-c", _COPY, source, target)[0]) for _ in range(11)]
            ours, baseline = np.min(runs, axis=0)
            ratio(f"To {target.name}", ours, baseline, "s", "a process that reads and writes it with astropy")


def chunks(data: Path, rows: int = 10_000_000) -> None:
    """The command on ten million rows of Sextans A, repeated, to a file of the same format."""
    table = mc.read_table(data / "fields/sextans_a.csv")
    used = [f"{band}Mag{end}" for band in ("g", "r", "i", "z", "y", "3.6", "4.5") for end in ("", "Err")]
    table = table["ID", "RA", "Dec", *used][np.random.default_rng(0).integers(len(table), size=rows)]
    baseline = seconds(lambda: mc.classify(table, quiet=True), 2)
    for suffix in ("fits", "parquet", "csv"):
        with TemporaryDirectory() as folder:
            source, target = Path(folder, f"in.{suffix}"), Path(folder, f"out.{suffix}")
            mc.write_table((table[k : k + _PIECE] for k in range(0, rows, _PIECE)), source)
            taken, peak = python(*_CLASSIFY, target, source)
            sizes = f"{source.stat().st_size / 1e9:.2f} GB to {target.stat().st_size / 1e9:.2f} GB"
        ratio(f"{suffix}, {sizes}, time", taken, baseline, "s", "classifying the same rows in memory")
        print(f"{suffix}, peak memory: {peak:.2f} GB", flush=True)
