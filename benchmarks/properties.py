"""The fit of `properties` against published values, spectral types and simulated stars; and its speed."""

from __future__ import annotations

import re
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from astropy.table import Table

import astro_massclass as mc
from astro_massclass.hints import Bools, Floats
from astro_massclass.sed.spectral_types import temperature_of
from astro_massclass.training.grid.spectral_libraries import Libraries
from astro_massclass.values import numbers, texts

from .measure import ratio, seconds
from .simulated_stars import simulated_stars

_PUBLISHED = {"massive/m33_supergiants_ubvri.csv": "M33", "fields/lmc_gaia_members.csv": "LMC"}
# The published log L of the red supergiants that exploded, and its error.
_PROGENITORS = {"2017eaw": (4.95, 0.10), "2022acko": (4.46, 0.09), "2023ixf": (5.06, 0.31)}
_SAGE_BANDS = {"2mass.J": "J2mag", "2mass.H": "H2mag", "2mass.Ks": "Ks2mag"}


def _column(table: Table, name: str) -> Floats:
    return numbers(table[name], name)


def _linear(table: Table, name: str) -> tuple[Floats, Floats]:
    return _column(table, name), _column(table, f"{name}_err")


def _log(table: Table, name: str) -> tuple[Floats, Floats]:
    values, errors = _linear(table, name)
    return np.log10(values), errors / values / np.log(10)


def _compare(what: str, ours: tuple[Floats, Floats], theirs: Floats, rows: Bools | bool = True) -> None:
    """Print the differences, ours less theirs, over all of `rows` that have a published value."""
    rows = rows & np.isfinite(theirs)
    given = rows & np.isfinite(ours[0])
    line = f"  {what}: {given.sum()} of {rows.sum()} have a value"
    if given.sum() > 2:
        gaps = (ours[0] - theirs)[given]
        line += (
            f"; 68% within {np.percentile(np.abs(gaps), 68):.3f}; median offset {np.median(gaps):+.3f}; median error "
            f"{np.median(ours[1][given]):.3f}, which covers {np.mean(np.abs(gaps) < ours[1][given]):.0%}"
        )
    print(line)


def _hot_stars(data: Path) -> None:
    table = mc.read_table(data / "massive/ullyses_parameters.csv")
    is_ob = np.array([text[:1] in "OB" for text in texts(table["spectral_type"])])
    for how, types in (("with", "spectral_type"), ("without", None)):
        out = mc.properties(table, spectral_type=types, quiet=True)
        print(f"ULLYSES O and B stars, {how} their types")
        _compare("log Teff", _log(out, "mc_teff"), np.log10(_column(out, "published_teff")), is_ob)
        _compare("log L", _linear(out, "mc_logL"), _column(out, "published_logL"), is_ob)
        _compare("log mass", _log(out, "mc_mass"), np.log10(_column(out, "published_mass")), is_ob)


def _cool_stars(data: Path) -> None:
    out = mc.properties(mc.read_table(data / "massive/rsg_ngc6822_ngc55.csv"), system="vega", quiet=True)
    print("Red supergiants of NGC 6822 and NGC 55")
    _compare("Teff in K", _linear(out, "mc_teff"), _column(out, "Teff"))
    for name, host in _PUBLISHED.items():
        out = mc.properties(mc.read_table(data / name), distance=host, quiet=True)
        log_t, given = _column(out, "logT"), texts(out["mc_class"])
        print(name)
        for how, red, yellow in (
            ("classed", given == "RSG", given == "YSG"),
            ("published as", log_t < np.log10(4800), (log_t >= np.log10(4800)) & (log_t < np.log10(7500))),
        ):
            _compare(f"log L, {how} RSG", _linear(out, "mc_logL"), _column(out, "logL"), red)
            _compare(f"log Teff, {how} YSG", _log(out, "mc_teff"), log_t, yellow)


def _milky_way(data: Path) -> None:
    out = mc.properties(mc.read_table(data / "massive/milky_way_rsg.csv"), distance="distance_pc", quiet=True)
    print("Red supergiants of the Milky Way")
    # One value is published as a range.
    published = [np.mean(np.array(text.split("-"), float)) if text else np.nan for text in texts(out["published_logL"])]
    _compare("log L", _linear(out, "mc_logL"), np.array(published))
    _compare("A_V", _linear(out, "mc_av"), _column(out, "published_av"))
    rare = mc.read_table(data / "massive/rare_stars.csv")
    rare["DIST"].unit = "pc"
    (star,) = mc.properties(rare[texts(rare["STAR"]) == "HD160529"], distance="DIST", quiet=True)
    print(f"HD 160529: log L {star['mc_logL']:.2f} +/- {star['mc_logL_err']:.2f}, for about 5.5")


def _progenitors(data: Path) -> None:
    for name, (log_l, error) in _PROGENITORS.items():
        (star,) = mc.properties(mc.read_table(data / f"progenitors/{name}.dat"), quiet=True)
        print(
            f"SN {name}, classed {star['mc_class']}: log L {star['mc_logL']:.2f} +/- {star['mc_logL_err']:.2f}, "
            f"published {log_l:.2f} +/- {error:.2f}"
        )


def _dust(data: Path) -> None:
    table = mc.read_table(data / "contaminants/lmc_sagespec.txt")
    table.remove_column("F5.8")
    out = mc.properties(table, columns=_SAGE_BANDS, distance="LMC", quiet=True)
    print("SAGE-Spec: mc_dust, by the class from spectra")
    for name in ("RSG", "HII", "OAGB", "CAGB", "B[e]", "STAR"):
        verdicts = Counter(texts(out["mc_dust"])[texts(out["SpClass"]) == name].tolist())
        shares = (f"{word or 'blank'} {count / verdicts.total():.1%}" for word, count in sorted(verdicts.items()))
        print(f"  {name} ({verdicts.total()}): {', '.join(shares)}")


def _spectral_types(data: Path) -> None:
    out = mc.properties(mc.read_table(data / "massive/lmc_bonanos2009/table3.dat"), distance="LMC", quiet=True)
    types = [text if re.match(r"[OBAFGKM]\d[^+e]*$", text) else "" for text in texts(out["Class"])]
    expected = np.array([temperature_of(text).log_teff for text in types])
    print("LMC stars of Bonanos et al. 2009 without their types, against the temperatures of those")
    for letters in ("O", "B", "AFG", "KM"):
        rows = np.isin([text[:1] for text in types], list(letters))
        _compare(f"log Teff, {letters}", _log(out, "mc_teff"), expected, rows)


def _two_filter_sets(data: Path) -> None:
    table = mc.read_table(data / "massive/m31_m33_sources.csv")
    optical = mc.properties(table[[name for name in table.colnames if not re.search(r"\[|uk|^G", name)]])
    infrared = mc.properties(table[[name for name in table.colnames if not re.fullmatch(r"(e_)?[griy]|G.*", name)]])
    print("M31 and M33, from grizy against z, J and Spitzer")
    errors = np.hypot(_column(optical, "mc_logL_err"), _column(infrared, "mc_logL_err"))
    for name in ("RSG", "YSG", "BSG"):
        rows = np.array([mc.class_from_spectral_type(text) == name for text in texts(table["newCC"])])
        _compare(f"log L, {name}", (_column(optical, "mc_logL"), errors), _column(infrared, "mc_logL"), rows)


def _simulated(data: Path) -> None:
    print("Simulated massive stars in M33, with UBVI, JHK and IRAC: a check of the method, and no claim of accuracy")
    stars = simulated_stars(Libraries(data), 1500, np.random.default_rng(0))
    out = mc.properties(stars, distance="M33", ebv=0.0, distmod_error=0, quiet=True)
    is_cool = np.asarray(stars["true_log_teff"]) < np.log10(4800)
    for name, rows in (("cool", is_cool), ("hot and yellow", ~is_cool)):
        _compare(f"log L, {name}", _linear(out, "mc_logL"), _column(out, "true_log_l"), rows)
        _compare(f"A_V, {name}", _linear(out, "mc_av"), _column(out, "true_av"), rows)
        for key in ("teff", "mass", "age", "mdot"):
            _compare(f"log {key}, {name}", _log(out, f"mc_{key}"), _column(out, f"true_log_{key}"), rows)


def _speed(data: Path) -> None:
    import dask.dataframe

    table = mc.read_table(data / "massive/m31_m33_sources.csv")
    table = table[[name for name in table.colnames if re.fullmatch(r".*J2000|(e_)?([grizy]|\[[34].\d\])", name)]]
    table = table[np.random.default_rng(0).integers(len(table), size=1_000_000)]
    baseline, out = seconds(lambda: mc.classify(table, quiet=True), 2), mc.classify(table, quiet=True)
    ours = seconds(lambda: mc.properties(out, quiet=True), 2)
    ratio("A million rows of grizy + IRAC", ours, baseline, "s", "classifying them")

    with TemporaryDirectory() as folder:
        path = Path(folder, "stars.fits")
        mc.write_table(table, path)
        baseline, ours = (
            seconds(partial(mc.classify_file, path, Path(folder, f"{both}.fits"), properties=both, quiet=True))
            for both in (False, True)
        )
    ratio("Classes and properties, from FITS to FITS in chunks", ours, baseline, "s", "the classes alone")
    frame = dask.dataframe.from_pandas(table.to_pandas(), npartitions=8)
    baseline, ours = (seconds(function(frame, quiet=True).compute) for function in (mc.classify, mc.properties))
    ratio("Classes and properties on Dask", ours, baseline, "s", "the classes alone")


def run(data: Path) -> None:
    """The fitted properties against other values, mostly in dex; and the time for a million rows."""
    parts = (_hot_stars, _cool_stars, _milky_way, _progenitors, _dust, _spectral_types, _two_filter_sets, _simulated)
    for part in (*parts, _speed):
        part(data)
