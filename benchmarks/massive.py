"""The bundled ``massive`` on real stars, real contaminants and real fields."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from astropy.table import Table, vstack
from sklearn.metrics import average_precision_score

import astro_massclass as mc
from astro_massclass.models.load import BUNDLED_FOLDER
from astro_massclass.models.schemes import MASSIVE_STARS
from astro_massclass.sky.environment import host_radius
from astro_massclass.sky.geometry import separation
from astro_massclass.sky.positions import require_positions
from astro_massclass.sky.registry import galaxy_named, hosts
from astro_massclass.values import numbers, texts

from .folds import N_FOLDS, Fold, held_out, labelled_tables, without_the_clouds

M31_M33, BONANOS = "massive/m31_m33_sources.csv", "massive/lmc_bonanos2009/table3.dat"
LMC = (BONANOS, "massive/lmc_supergiants.csv")
GRIZY = "ps1.g ps1.r ps1.i ps1.z ps1.y"
GRIZY_IRAC = f"{GRIZY} irac.1 irac.2"
JHK = "2mass.J 2mass.H 2mass.Ks"
LMC_BANDS = f"johnson.U johnson.B johnson.V johnson.I {JHK} irac.1 irac.2 irac.3 irac.4"
KEPT = ("truth", "host", "fold")

Change = Callable[[Table], Table]


def only(table: Table, bands: str, positions: bool = True) -> Table:
    """Keep some bands, under their full names, with the positions and the truth."""
    out = Table({name: table[name] for name in KEPT if name in table.colnames})
    if positions:
        out["ra"], out["dec"] = require_positions(table)
    for name, where in table.massclass.bands.items():
        if name in bands.split():
            out[f"{name}_mag"] = numbers(table[where.column], name)
            if where.error:
                out[f"{name}_mag_err"] = numbers(table[where.error], name)
    return out


def classified(folds: list[Fold], path: str, change: Change, **options: object) -> Table:
    """Classify each row of a table with the model that never saw it."""
    parts = [mc.classify(change(fold.tables[path]), fold.model, quiet=True, **options) for fold in folds]
    return vstack(parts, metadata_conflicts="silent")


def the_papers_stars(table: Table) -> Table:
    """Keep the 932 stars that have all six of the paper's bands with errors."""
    kept = np.ones(len(table), bool)
    for name in ("r", "i", "z", "y", "[3.6]", "[4.5]"):
        error = numbers(table[f"e_{name}"], name)
        kept &= (numbers(table[name], name) > 0) & (error > 0) & (error < 9)
    return only(table[kept], GRIZY_IRAC)


def scores(out: Table) -> dict[str, float]:
    """Score a result against its column ``truth``. A row without a class counts as wrong."""
    truth, given = texts(out["truth"]), texts(out["mc_class"])
    right, reliable, top = truth == given, np.asarray(out["mc_reliable"]), np.nan_to_num(numbers(out["mc_prob"], "p"))
    precisions = {
        f"AP {name}": average_precision_score(truth == name, np.nan_to_num(numbers(out[f"mc_p_{name}"], name)))
        for name in np.unique(truth)
    }
    bins = np.minimum((top * 10).astype(int), 9)
    return {
        "stars": len(out),
        "accuracy": right.mean(),
        "accuracy if reliable": right[reliable].mean() if reliable.any() else np.nan,
        "reliable": reliable.mean(),
        "mean AP": np.mean(list(precisions.values())),
        "WR recall": right[truth == "WR"].sum() / max(np.sum(truth == "WR"), 1),
        "WR precision": right[given == "WR"].sum() / max(np.sum(given == "WR"), 1),
        "calibration error": np.abs(np.bincount(bins, top - right)).sum() / len(out),
    } | precisions


def show(what: str, values: dict[str, float]) -> None:
    """Print one line of figures."""
    figures = (f"{key} {value:.3f}" if isinstance(value, float) else f"{key} {value}" for key, value in values.items())
    print(f"{what}: {', '.join(figures)}", flush=True)


def is_reliable(out: Table, classes: tuple[str, ...] = MASSIVE_STARS) -> np.ndarray:
    """Mark the reliable rows of some classes."""
    return np.asarray(out["mc_reliable"]) & np.isin(texts(out["mc_class"]), classes)


def _three_lost(table: Table, rng: np.random.Generator) -> Table:
    out = the_papers_stars(table)
    out.remove_columns(["ps1.g_mag", "ps1.g_mag_err"])
    for name, is_lost in zip(GRIZY_IRAC.split()[1:], (rng.random((len(out), 6)).argsort(axis=1) < 3).T, strict=True):
        out[f"{name}_mag"][is_lost] = np.nan
    return out


def members(folds: list[Fold]) -> None:
    """Score the labelled stars of M31, M33 and the LMC."""
    show("The paper's stars, grizy + IRAC + host", scores(classified(folds, M31_M33, the_papers_stars)))
    show("M31 and M33, all stars in all their bands", scores(classified(folds, M31_M33, lambda table: table)))
    rng = np.random.default_rng(0)
    draws = [scores(classified(folds, M31_M33, lambda table: _three_lost(table, rng))) for _ in range(3)]
    show("The same, with three of the paper's six bands", {"accuracy": np.mean([draw["accuracy"] for draw in draws])})
    for bands in (LMC_BANDS, JHK, "2mass.J 2mass.Ks", "johnson.V johnson.I"):
        parts = [classified(folds, path, lambda table, bands=bands: only(table, bands)) for path in LMC]
        out = vstack(parts, metadata_conflicts="silent")
        show(f"LMC, {bands}", scores(out[out["mc_n_bands"] >= 2]))

    sloan = classified(folds, M31_M33, lambda table: only(table, GRIZY_IRAC))
    bands = f"johnson.U johnson.B johnson.V johnson.R johnson.I {JHK}"
    johnson = classified(folds, "massive/m33_supergiants_ubvri.csv", lambda table: only(table, bands))
    apart = separation(
        *(np.asarray(johnson[axis])[:, None] for axis in ("ra", "dec")), sloan["ra"].data, sloan["dec"].data
    )
    sloan, is_same = sloan[apart.argmin(axis=1)], apart.min(axis=1) < 1 / 3600
    both = is_same & np.asarray(sloan["mc_reliable"] & johnson["mc_reliable"])
    agree = texts(sloan["mc_class"]) == texts(johnson["mc_class"])
    show(
        "M33 stars reliable from both UBVRI + JHK and grizy + IRAC", {"stars": both.sum(), "agree": agree[both].mean()}
    )


def as_published(data: Path, folds: list[Fold]) -> None:
    """Score the LMC by table, and with the supergiants whose labels contradict their colours, which no fold saw."""
    parts = [classified(folds, path, lambda table: only(table, LMC_BANDS)) for path in LMC]
    show("LMC, the spectral types of Bonanos et al. alone", scores(parts[0]))
    rest = mc.read_table(data / LMC[1])
    rest["truth"] = texts(rest["SpT"])
    rest = rest[~np.isin(rest["Name"], labelled_tables(data)[LMC[1]]["Name"])]
    parts.append(mc.classify(only(rest, LMC_BANDS), folds[0].model, quiet=True))
    show("LMC, with the labels that contradict the colours", scores(vstack(parts, metadata_conflicts="silent")))


def own_spectra(data: Path) -> None:
    """Add 100 LMC stars to each of five models that saw no star of the Clouds, nor one fold of M31 and M33."""
    tables, results = labelled_tables(data), defaultdict(list)
    cloud, spirals = vstack([only(tables[path], LMC_BANDS) for path in LMC]), the_papers_stars(tables[M31_M33])
    for fold in range(N_FOLDS):
        start, stars = without_the_clouds(data, fold), cloud[np.random.default_rng(fold).permutation(len(cloud))]
        models = {"before": start, "after": mc.train(stars[:100], "truth", start_from=start, quiet=True)}
        tests = {"The other LMC stars": stars[100:], "M31 and M33, never seen": spirals[spirals["fold"] == fold]}
        for (what, table), (when, model) in itertools.product(tests.items(), models.items()):
            results[f"{what}, {when}"].append(mc.classify(table, model, quiet=True))
    for what, parts in results.items():
        found = scores(vstack(parts, metadata_conflicts="silent"))
        show(what, {key: found[key] for key in ("accuracy", "mean AP")})


def card_scores(folds: list[Fold]) -> dict[str, object]:
    """Return what the bundled model's card says of its accuracy."""
    found = scores(classified(folds, M31_M33, the_papers_stars))
    method = f"{found['stars']} stars of M31 and M33 in grizy and IRAC, 5-fold cross-validation by sky position"
    names = {"accuracy": "accuracy", "reliable_accuracy": "accuracy if reliable", "reliable_share": "reliable"}
    return {"method": method} | {key: round(float(found[name]), 3) for key, name in names.items()}


def write_scores(data: Path) -> None:
    """Write the cross-validated scores into the card of the bundled model, after it was rebuilt."""
    model = mc.load_model("massive")
    model.card["scores"] = card_scores(held_out(data))
    model.save(BUNDLED_FOLDER / "massive.mcmodel", overwrite=True)
    print(model.card["scores"])


def _as_irac(table: Table) -> Table:
    out = only(table, f"{GRIZY} wise.W1 wise.W2", positions=False)
    out.rename_columns(out.colnames, [name.replace("wise.W", "irac.") for name in out.colnames])
    return out


def _over_m31(table: Table) -> Table:
    """Spread sources evenly over the ellipse of M31's R25, where its own stars are at their commonest."""
    body, rng = galaxy_named("M31").ellipse, np.random.default_rng(0)
    ra, dec = (np.array(body.position) + rng.uniform(-2.2, 2.2, (20 * len(table), 2))).T
    inside = np.flatnonzero(body.contains(ra, dec))[: len(table)]
    table["ra"], table["dec"] = ra[inside], dec[inside]
    return table


def contaminants(folds: list[Fold]) -> None:
    """Count the contaminants that come out as reliable massive stars."""
    views: dict[str, Change] = {
        "grizy + WISE": lambda table: only(table, f"{GRIZY} wise.W1 wise.W2", positions=False),
        "with WISE passed off as IRAC": _as_irac,
        "grizy": lambda table: only(table, GRIZY, positions=False),
        "g, i": lambda table: only(table, "ps1.g ps1.i", positions=False),
    }
    for path in ("contaminants/milky_way_fgk.csv", "contaminants/milky_way_mlt.csv"):
        for distance in ("M31", "3Mpc"):
            shares = {
                name: is_reliable(classified(folds, path, view, distance=distance)).mean()
                for name, view in views.items()
            }
            show(f"{path} at {distance}, reliable massive stars", shares)
        placed = {
            name: classified(folds, path, lambda t, view=view: _over_m31(view(t))) for name, view in views.items()
        }
        show(f"{path} spread over M31's disc", {name: is_reliable(out).mean() for name, out in placed.items()})
    sage = classified(folds, "contaminants/lmc_sagespec.txt", lambda table: table)
    shares = {name: is_reliable(sage)[sage["truth"] == name].mean() for name in ("AGB", "NEB", "RSG")}
    show("SAGE-Spec, reliable massive stars", shares)
    for name in ("AGB", "NEB"):
        found = scores(sage[sage["truth"] == name])
        show(f"SAGE-Spec, {name}", {key: found[key] for key in ("accuracy", "reliable", "accuracy if reliable")})
    for distance in ("M31", False):
        quasars = classified(
            folds,
            "massive/quasars_stripe82.csv",
            lambda table: only(table, "sdss.g sdss.r sdss.i sdss.z irac.1 irac.2", False),
            distance=distance,
        )
        show(
            f"Quasars at {distance or 'no distance'}",
            {
                "GAL": np.mean(texts(quasars["mc_class"]) == "GAL"),
                "reliable massive stars": is_reliable(quasars).mean(),
            },
        )


def fields(data: Path, model: mc.Model | str = "massive") -> None:
    """Count the classes of unlabelled fields."""
    table = mc.read_table(data / "fields/ngc2403_east.csv")
    ra, dec = require_positions(table)
    radius = host_radius(ra, dec, hosts(ra, dec), thinnest=0)
    unplaced = table[[name for name in table.colnames if name not in ("RA", "Dec")]]
    for what, out in (
        ("with positions", mc.classify(table, model, quiet=True)),
        ("given only the distance", mc.classify(unplaced, model, distance="3.13Mpc", quiet=True)),
    ):
        counts = {
            "reliable massive stars beyond 1.5 R25": np.sum(is_reliable(out) & (radius > 1.5)),
            "reliable RSGs within 0.5 R25": np.sum(is_reliable(out, ("RSG",)) & (radius < 0.5)),
        }
        show(f"NGC 2403, {what}", counts)
    out = mc.classify(mc.read_table(data / "fields/sextans_a.csv"), model, quiet=True)
    counts = {name: np.sum(texts(out["mc_class"]) == name) for name in ("WR", "FG")}
    show("Sextans A", counts | {f"reliable {name}": is_reliable(out, (name,)).sum() for name in ("WR", "RSG", "BSG")})
    out = mc.classify(mc.read_table(data / "fields/lmc_gaia_members.csv"), model, quiet=True)
    is_foreground = (texts(out["mc_class"]) == "FG") | out["mc_foreground"].filled(False).data
    show(
        "Gaia members of the LMC", {"not foreground": np.mean(~is_foreground), "reliable": np.mean(out["mc_reliable"])}
    )


def other_galaxy(data: Path) -> None:
    """Score the LMC with a model that saw no star of the Clouds."""
    stars = vstack([only(labelled_tables(data)[path], LMC_BANDS) for path in LMC])
    out = mc.classify(stars, without_the_clouds(data), quiet=True)
    show("LMC, with no Cloud star in training", scores(out[out["mc_n_bands"] >= 2]))


def run(data: Path) -> None:
    """The recipe of the bundled model, cross-validated by sky position; then the bundled model on real fields."""
    folds = held_out(data)
    members(folds)
    as_published(data, folds)
    contaminants(folds)
    other_galaxy(data)
    fields(data)
