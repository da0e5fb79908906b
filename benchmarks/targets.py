"""Dusty targets against the usual colour cut, in the LMC and in NGC 2403."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from astropy.table import Table, vstack

import astro_massclass as mc
from astro_massclass.columns.find import find_columns
from astro_massclass.models.schemes import MASSIVE_STARS
from astro_massclass.observing.candidate_fits import GLOW
from astro_massclass.photometry.extract import read_band
from astro_massclass.sky.positions import require_positions
from astro_massclass.sky.registry import galaxy_named
from astro_massclass.values import numbers

from .folds import held_out

#: The usual cut: M[3.6] and [3.6] - [4.5].
CUT = (-9.0, 0.1)
#: A massive star counts as dusty if its Ks - [8.0] is above this. A photosphere's is under 0.4.
EXCESS = 0.6
MIXTURES = 20

LMC = ("contaminants/lmc_sagespec.txt", "massive/lmc_bonanos2009/table3.dat", "massive/lmc_supergiants.csv")
NEBULAE = ("contaminants/lmc_planetary_nebulae.csv",)
ALL_BANDS = ("2mass.J", "2mass.H", "2mass.Ks", "irac.1", "irac.2", "irac.3", "irac.4", "mips.24")
BAND_SETS = {"JHK, IRAC, 24": ALL_BANDS, "IRAC": ALL_BANDS[3:7], "JHK, 3.6, 4.5": ALL_BANDS[:5]}


def _in_common_bands(table: Table) -> Table:
    """Return a table's sources in the LMC that IRAC saw, in `ALL_BANDS`.

    Errors are left out, since SAGE-Spec has none, and having them would tell the tables apart.
    """
    found, out = find_columns(table).bands, Table(dict(zip(("ra", "dec"), require_positions(table), strict=True)))
    for name in ALL_BANDS:
        out[name] = read_band(table, found[name])[0] if name in found else np.nan
    out["truth"] = table["truth"]
    return out[(table["host"] == "LMC") & np.isfinite(out["irac.1"] + out["irac.2"])]


def _held_out_sources(data: Path, bands: tuple[str, ...]) -> Table:
    """Classify each source once, by the model of the fold that never saw it."""
    parts = []
    for fold in held_out(data):
        table = vstack([_in_common_bands(fold.tables[path]) for path in (*LMC, *NEBULAE)])
        cell = np.round(np.column_stack([table["ra"] * 0.35, table["dec"]]) * 1200)  # 3 arcsec
        table = table[np.sort(np.unique(cell, axis=0, return_index=True)[1])]
        out = mc.classify(table["ra", "dec", "truth", *bands], fold.model, distance="LMC", quiet=True)
        out["is_massive"] = np.isin(table["truth"], MASSIVE_STARS)
        out["is_dusty"] = out["is_massive"] & (table["2mass.Ks"] - table["irac.4"] > EXCESS)
        parts.append(out)
    out = vstack(parts, metadata_conflicts="silent")
    out.meta = parts[0].meta
    return out


def _in_the_cut(out: Table, blue: str, red: str) -> np.ndarray:
    near, far = numbers(out[blue], blue), numbers(out[red], red)
    return (near - numbers(out["mc_distmod"], "mc_distmod") <= CUT[0]) & (near - far >= CUT[1])


def _against_the_cut(out: Table) -> list[float]:
    """Return what the cut finds, and what the list holds when it has found as many dusty massive stars."""
    cut, best = out[_in_the_cut(out, "irac.1", "irac.2")], mc.targets(out, dusty=True, n=len(out))
    # A list that never gets so far is charged with every row of the table.
    length = np.searchsorted(np.cumsum(best["is_dusty"]), cut["is_dusty"].sum()) + 1
    best = best[:length] if length <= len(best) else out
    counts = [(np.sum(~rows["is_massive"]), np.sum(~rows["is_dusty"])) for rows in (cut, best)]
    return [cut["is_dusty"].sum() / out["is_dusty"].sum(), *counts[0], *counts[1]]


def run(data: Path) -> None:
    """The contaminants of a dusty list at the completeness of the usual cut, and the best 30 of NGC 2403."""
    for name, bands in BAND_SETS.items():
        out, rng = _held_out_sources(data, bands), np.random.default_rng(0)
        kinds, which = np.unique(out["truth"], return_inverse=True)
        mixtures = (out[rng.random(len(out)) < rng.uniform(0.3, 1, len(kinds))[which]] for _ in range(MIXTURES))
        complete, cut, cut_all, ours, ours_all = np.array([_against_the_cut(one) for one in mixtures]).T
        print(
            f"{name}: {len(out)} sources, {out['is_dusty'].sum()} dusty and massive; the cut finds "
            f"{complete.mean():.0%}. Not massive: cut {cut.mean():.1f}, list {ours.mean():.1f}, worst ratio "
            f"{np.max(ours / cut):.2f}. Not both: cut {cut_all.mean():.1f}, list {ours_all.mean():.1f}",
            flush=True,
        )
        if bands == ALL_BANDS:
            dusty = out[out["is_dusty"]]
            print(
                f"Dusty massive stars with the colours of glow: {np.mean(dusty['irac.3'] - dusty['irac.4'] > GLOW):.0%}"
            )
    _ngc_2403(data)


def _ngc_2403(data: Path) -> None:
    out = mc.classify(mc.read_table(data / "fields/ngc2403_east.csv"), quiet=True)
    cut = out[_in_the_cut(out, "3.6Mag", "4.5Mag")]
    lists = {
        "best 30": mc.targets(out, dusty=True, n=30),
        "the cut's brightest 30": cut[np.argsort(cut["3.6Mag"])[:30]],
    }
    for name, rows in lists.items():
        found = find_columns(rows).bands
        glowing = np.sum(read_band(rows, found["irac.3"])[0] - read_band(rows, found["irac.4"])[0] > GLOW)
        outside = np.sum(~galaxy_named("NGC 2403").ellipse.contains(*require_positions(rows)))
        print(f"NGC 2403, {name}: {glowing} with the colours of glow, {outside} outside R25")
