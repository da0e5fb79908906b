"""Luminosities and temperatures against published ones and against spectral types, and their speed."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
from astropy.stats import mad_std
from astropy.table import Table

import astro_massclass as mc
from astro_massclass.hints import Bools, Floats
from astro_massclass.values import numbers, texts

from .measure import ratio, seconds

_PUBLISHED = {"massive/m33_supergiants_ubvri.csv": "M33", "fields/lmc_gaia_members.csv": "LMC"}
# Round temperatures of supergiants by spectral type, where O0 is 0 and B0 is 10.
_SCALE = {
    3: 45_000, 6: 38_000, 9: 31_000, 10: 27_000, 12: 18_000, 15: 13_600, 20: 9700, 25: 8300, 30: 7500, 40: 5600,
    50: 4400, 60: 3800, 65: 3450,
}  # fmt: skip


def _column(table: Table, name: str) -> Floats:
    return numbers(table[name], name)


def _log_teff(table: Table) -> tuple[Floats, Floats]:
    teff = _column(table, "mc_teff")
    return np.log10(teff), _column(table, "mc_teff_err") / teff / np.log(10)


def _compare(what: str, ours: Floats, errors: Floats, theirs: Floats, rows: Bools) -> None:
    given = rows & np.isfinite(ours - theirs)
    if given.sum() < 3:
        print(f"  {what}: {given.sum()} of {rows.sum()} have a value")
        return
    gaps = (ours - theirs)[given]
    print(
        f"  {what}: {given.sum()} of {rows.sum()} have a value; median offset {np.median(gaps):+.3f}, robust scatter "
        f"{mad_std(gaps):.3f}, standard deviation {gaps.std():.3f}, median error {np.median(errors[given]):.3f}"
    )


def _published(data: Path) -> None:
    for name, host in _PUBLISHED.items():
        out = mc.properties(mc.read_table(data / name), distance=host)
        log_t, given = _column(out, "logT"), texts(out["mc_class"])
        print(name)
        for how, red, yellow in (
            ("classed", given == "RSG", given == "YSG"),
            ("published as", log_t < np.log10(4800), (log_t >= np.log10(4800)) & (log_t < np.log10(7500))),
        ):
            _compare(f"log L, {how} RSG", *(_column(out, key) for key in ("mc_logL", "mc_logL_err", "logL")), red)
            _compare(f"log Teff, {how} YSG", *_log_teff(out), log_t, yellow)


def _spectral_types(data: Path) -> None:
    out = mc.properties(mc.read_table(data / "massive/lmc_bonanos2009/table3.dat"), distance="LMC")
    types = [re.match(r"([OBAFGKM])(\d(?:\.\d)?)[^+e]*$", text) for text in texts(out["Class"])]
    steps = np.array([10 * "OBAFGKM".index(found[1]) + float(found[2]) if found else np.nan for found in types])
    expected = np.log10(np.interp(steps, list(_SCALE), list(_SCALE.values())))
    print("LMC stars of Bonanos et al. 2009, against the temperatures of their spectral types")
    for name, first, last in (("O", 0, 10), ("B", 10, 20), ("A to G", 20, 50), ("K and M", 50, 70)):
        _compare(f"log Teff, {name}", *_log_teff(out), expected, (steps >= first) & (steps < last))


def _two_filter_sets(data: Path) -> None:
    table = mc.read_table(data / "massive/m31_m33_sources.csv")
    optical = mc.properties(table[[name for name in table.colnames if not re.search(r"\[|uk|^G", name)]])
    infrared = mc.properties(table[[name for name in table.colnames if not re.fullmatch(r"(e_)?[griy]|G.*", name)]])
    print("M31 and M33, from grizy against z, J and Spitzer")
    errors = np.hypot(_column(optical, "mc_logL_err"), _column(infrared, "mc_logL_err"))
    for name in ("RSG", "YSG", "BSG"):
        rows = np.array([mc.class_from_spectral_type(text) == name for text in texts(table["newCC"])])
        _compare(f"log L, {name}", _column(optical, "mc_logL"), errors, _column(infrared, "mc_logL"), rows)


def _speed(data: Path) -> None:
    table = mc.read_table(data / "massive/m31_m33_sources.csv")
    table = table[[name for name in table.colnames if re.fullmatch(r".*J2000|(e_)?([grizy]|\[[34].\d\])", name)]]
    table = table[np.random.default_rng(0).integers(len(table), size=1_000_000)]
    baseline, out = seconds(table.massclass.classify, 2), mc.classify(table)
    ratio("A million rows of grizy + IRAC", seconds(out.massclass.properties, 2), baseline, "s", "classifying them")


def run(data: Path) -> None:
    """Log L and log Teff in dex, against other values; and the time for a million rows."""
    for part in (_published, _spectral_types, _two_filter_sets, _speed):
        part(data)
