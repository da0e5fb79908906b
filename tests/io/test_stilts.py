"""Random tables go through each pair of formats, and STILTS, an independent reader, must find every cell."""

import itertools
import re
import subprocess

import numpy as np
import pyarrow.parquet as pq
import pytest
from astropy.io import votable
from astropy.table import MaskedColumn, Table

import astro_massclass as mc

from ..helpers import cells
from ..prerequisites import need_programs

STILTS_NAMES = {"fits": "fits", "vot": "votable", "csv": "csv", "tbl": "ipac", "mrt": "mrt"}
FORMATS = [*STILTS_NAMES, "parquet", "ecsv"]
WITH_METADATA = {"fits", "vot", "ecsv", "parquet"}
TYPES = ["uint8", "int8", "int16", "uint16", "int32", "uint32", "int64", "float32", "float64", "bool", "str"]
SIGNS = list("abXYZ019 ,;\"'<>&#%\\/()[]_.:{}$")


def random_column(rng, kind, rows):
    if kind == "str":
        values = np.array([f"x{''.join(rng.choice(SIGNS, rng.integers(12)))}y" for _ in range(rows)])
    elif kind == "bool":
        values = rng.random(rows) < 0.5
    elif "int" in kind:
        limits = np.iinfo(kind)
        values = rng.integers(max(limits.min, -(2**62)), min(limits.max, 2**62), rows, kind, endpoint=True)
        values[:2] = (limits.min, limits.max) if kind != "int64" else (2**53 + 1, 0)
    else:
        values = (rng.normal(size=rows) * 10.0 ** rng.integers(-20, 20, rows if rng.random() < 0.5 else 1)).astype(kind)
    mask = (rng.random(rows) < rng.choice([0, 0.4])) & (np.arange(rows) > 1)
    about = {"description": "".join(rng.choice(SIGNS, 150)).join("AZ").replace(" ", "_"), "meta": {"ucd": "meta.code"}}
    return MaskedColumn(values, mask=mask, unit="km / s" if "float" in kind else None, **about)


def random_table(seed, rows=12):
    rng = np.random.default_rng(seed)
    table = Table({"row": np.arange(rows)} | {f"c_{k}": random_column(rng, k, rows) for k in rng.permutation(TYPES)})
    table["rmag"], table["imag"], table["ymag"] = rng.uniform(17, 19, (3, rows)).round(3)
    return table


def stilts_tables(paths, folder):
    """Read many files in one run of Java."""
    inputs = [f"in{k}={path}" for k, path in enumerate(paths, 1)]
    inputs += [f"ifmt{k}={STILTS_NAMES[path.suffix[1:]]}" for k, path in enumerate(paths, 1)]
    out = folder / "stilts.vot"
    command = ["stilts", "tmultin", f"nin={len(paths)}", *inputs, f"out={out}", "ofmt=votable-binary2-inline"]
    subprocess.run(command, check=True)
    # astropy refuses the arrays of text in which STILTS keeps comments
    out.write_bytes(re.sub(rb'<PARAM arraysize="\d+x', b'<PARAM arraysize="', out.read_bytes()))
    return [table.to_table(use_names_over_ids=True) for table in votable.parse(out, verify="ignore").iter_tables()]


def assert_same_cells(found, column, where):
    expected = cells(column)
    if column.dtype.kind == "b":  # some formats have only words for them
        found = [None if cell is None else str(cell).lower() == "true" for cell in found]
    if column.dtype.kind == "f":  # STILTS takes text with few digits for single precision
        expected = [cell and pytest.approx(cell, rel=2e-7, abs=0) for cell in expected]
    assert found == expected, where


@pytest.mark.parametrize("seed", range(2))
def test_each_pair_of_formats(tmp_path, seed):
    need_programs("stilts")
    tables, outputs = {}, {}
    for k, source in enumerate(FORMATS):
        tables[source] = random_table(100 * seed + k)
        mc.write_table(tables[source], tmp_path / f"in.{source}")
    for source, target in itertools.product(FORMATS, FORMATS):
        outputs[source, target] = tmp_path / f"{source}.{target}"
        mc.classify_file(tmp_path / f"in.{source}", outputs[source, target], quiet=True)
    for_stilts = [path for path in outputs.values() if path.suffix[1:] in STILTS_NAMES]
    seen = dict(zip(for_stilts, stilts_tables(for_stilts, tmp_path), strict=True))
    seen |= {path: Table.read(path) for path in tmp_path.glob("*.ecsv")}  # Debian's STILTS has no ECSV or Parquet
    for (source, target), path in outputs.items():
        ours = mc.read_table(path)
        for name, column in tables[source].columns.items():
            theirs = pq.read_table(path)[name].to_pylist() if target == "parquet" else cells(seen[path][name])
            assert_same_cells(theirs, column, (path.name, name))
            assert cells(ours[name].astype(column.dtype)) == cells(column), (path.name, name)
            if {source, target} <= WITH_METADATA:
                for table in [ours, *([seen[path]] if target in ("fits", "vot") else [])]:
                    assert (table[name].unit, table[name].meta.get("ucd")) == (column.unit, column.meta.get("ucd"))
                assert ours[name].description == column.description, (path.name, name)


def test_infinity_and_accents(tmp_path):
    need_programs("stilts")
    table = Table({"ratio": [np.inf, -np.inf, 1.5], "name": ["Bé α", "a", "b"]})
    paths = [tmp_path / name for name in ("a.vot", "b.fits", "c.tbl", "d.csv", "e.ecsv", "f.mrt")]
    for path in paths:
        mc.write_table(table if path.suffix == ".vot" else table[["ratio"]], path)
    seen = stilts_tables(paths[:4], tmp_path)
    assert [cells(found["ratio"]) for found in seen + [mc.read_table(p) for p in paths]] == [cells(table["ratio"])] * 10
    assert seen[0]["name"][0] == "Bé α"
