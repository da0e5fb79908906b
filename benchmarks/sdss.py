"""Accuracy on real SDSS sources."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from astropy.table import Table, vstack
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold

import astro_massclass as mc
from astro_massclass.cli.options import show
from astro_massclass.evaluation.folds import Plan, joined, tested
from astro_massclass.models.sdss.star_prob import KINDS
from astro_massclass.training.fit import fit
from astro_massclass.training.rebuild import training_data
from astro_massclass.training.sample import Sample
from astro_massclass.training.star_model import is_among, star_model_data, ugriz, with_star_model
from astro_massclass.values import texts

_SMOOTHS = (0.5, 1.0)


def _balanced_log_loss(result: mc.Evaluation) -> float:
    losses = -np.log(np.maximum(result.probabilities[np.arange(len(result.truth)), result.truth], 1e-6))
    return float(np.mean(np.bincount(result.truth, losses) / np.bincount(result.truth)))


def _tuned(sample: Sample) -> dict[str, float]:
    """Choose the smoothing on a held-out third of the training stars. The mean recall is too noisy to choose by."""
    train, test = Plan(folds=3, repeats=1).splits(sample)[0]
    losses = {}
    for smooth in _SMOOTHS:
        model = fit(sample[train], 0, {"smooth": smooth, "n_networks": 2, "n_copies": 100_000})
        losses[smooth] = _balanced_log_loss(tested(model, sample[test], "uniform"))
    return {"smooth": min(losses, key=losses.get)}


def classes(data: Path) -> None:
    """The twelve classes of the recipe sdss, by nested cross-validation."""
    study = mc.Study(**training_data(data, "sdss")[0])
    parts = {None: [], "uniform": []}
    for train, test in study.splits:
        settings = _tuned(study.sample[train])
        print("Chosen inside the fold:", settings, flush=True)
        model = fit(study.sample[train], 0, settings)
        for priors, results in parts.items():
            results.append(tested(model, study.sample[test], priors))
    results = [replace(joined(part, ""), name=f"{priors or 'training'} priors") for priors, part in parts.items()]
    show(mc.side_by_side(results))
    print("Mean recall of each fold, uniform:", *(f"{part.scores()['macro_recall']:.3f}" for part in parts["uniform"]))
    for result in results:
        print(f"\n{result.name}")
        show(result.per_class()["class", "stars", "recall", "precision"])


def outside(data: Path) -> None:
    """The bundled model on the stars with subclasses that are not in its training table."""
    stars = mc.read_table(data / "sdss/stars_with_redshift.csv")
    stars = stars[~is_among(ugriz(stars), ugriz(training_data(data, "sdss")[0]["table"]))]
    for priors in (None, "uniform"):
        result = mc.evaluate(stars, "subclass", model="sdss", priors=priors)
        print(f"\n{priors or 'training'} priors: accuracy {result.accuracy:.3f} on {len(result.rows)} stars")
        show(result.per_class()["class", "stars", "recall", "precision"])


def kinds(data: Path) -> None:
    """How many stars, galaxies and quasars come out as reliable stars, with the star model cross-validated."""
    sources, more_stars = star_model_data(data)
    bundled, parts = mc.load_model("sdss"), []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(sources, texts(sources["class"])):
        model, part = with_star_model(bundled, sources[train], more_stars), sources[test]
        photometry = part["u", "g", "r", "i", "z"]
        out = mc.classify(photometry, model)
        part["ugriz"], part["star_prob"] = out["mc_reliable"], out["mc_star_prob"].filled(np.nan)
        part["uniform"] = mc.classify(photometry, model, priors="uniform")["mc_reliable"]
        part["griz"] = mc.classify(part["g", "r", "i", "z"], model)["mc_reliable"]
        part["all_stars"] = mc.classify(photometry, model, all_stars=True)["mc_reliable"]
        photometry["type"] = np.where(part["class"] == "GALAXY", 3, 6)
        part["true_type"] = mc.classify(photometry, model)["mc_reliable"]
        parts.append(part)
    found = vstack(parts)
    is_new = ~is_among(ugriz(found), ugriz(training_data(data, "sdss")[0]["table"]))
    groups = {"all": np.ones(len(found), bool), "not among the DR14 stars": is_new}
    groups |= {name: found["sample"] == name for name in ("legacy", "dr17")}
    cases, rows = ("ugriz", "uniform", "griz", "true_type", "all_stars"), []
    for name, in_group in groups.items():
        for kind in KINDS:
            some = found[in_group & (found["class"] == kind)]
            rows.append([name, kind, len(some), *(f"{np.mean(some[case]):.1%}" for case in cases)])
    show(Table(rows=rows, names=["sources", "kind", "number", *cases]))
    known = found[np.isfinite(found["star_prob"])]
    print(f"Star or not, at 0.5: accuracy {np.mean((known['star_prob'] > 0.5) == (known['class'] == 'STAR')):.3f}")


def paper(data: Path) -> None:
    """The paper's forest on the twelve classes and the folds of the part sdss, then the paper's own grid."""
    arguments = training_data(data, "sdss")[0]
    study = mc.Study(**arguments)
    mag, y = study.sample.stars.mag, study.sample.y
    forest = RandomForestClassifier(100, criterion="entropy", n_jobs=-1, random_state=0)
    parts = []
    for train, test in study.splits:
        votes = forest.fit(mag[train], y[train]).predict_proba(mag[test])
        reliable = votes.max(axis=1) > 0.75
        parts.append(
            mc.Evaluation("the paper's forest", "", study.sample.classes, test, test, y[test], votes, reliable)
        )
    show(mc.side_by_side([joined(parts, "")]))
    print("\nsdss-paper")
    show(mc.sdss_grid(arguments["table"], arguments["label"], quiet=True))
