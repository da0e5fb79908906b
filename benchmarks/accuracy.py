"""Accuracy on real stars."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from astropy.table import Table

import astro_massclass as mc
from astro_massclass.cli.options import show
from astro_massclass.evaluation.evaluate import on_same_folds
from astro_massclass.evaluation.features import without_bands
from astro_massclass.evaluation.scores import with_scatter
from astro_massclass.io.values import texts
from astro_massclass.training.rebuild import training_data


def massive(data: Path) -> None:
    """Both recipes on the paper's 932 stars, on the same folds."""
    ours, paper = on_same_folds([mc.Study(**training_data(data, name)[0]) for name in ("massive", "massive-paper")])
    six = ours.sample[np.arange(len(ours.sample))]
    six.stars.mag[:, 0] = six.stars.distmod[:] = np.nan
    results = [
        paper.cross_validate(),
        replace(ours.cross_validate(sample=six), name="massive, six bands"),
        replace(ours.cross_validate(), name="massive, g and distance too"),
        replace(ours.cross_validate("uniform"), name="the same, uniform priors"),
    ]
    print(results[0].method)
    show(mc.side_by_side(results))
    for result in results:
        print(f"\n{result.name}")
        show(with_scatter(result.per_class()))
    print("\nAccuracy with 1, 2 and 3 of the six bands removed at random")
    for study, sample in ((paper, paper.sample), (ours, six)):
        rng = np.random.default_rng(0)
        gaps = [[without_bands(sample, lost, rng) for _ in range(5)] for lost in (1, 2, 3)]
        scores = [np.mean([study.cross_validate(sample=one).accuracy for one in draws]) for draws in gaps]
        print(study.sample.recipe.name, *(f"{score:.3f}" for score in scores))


def fields(data: Path) -> None:
    """The bundled models on Sextans A, and on the quasars that training left out."""
    sextans = mc.read_table(data / "fields/sextans_a.csv")
    quasars = mc.read_table(data / "massive/quasars_stripe82.csv")[1::2]
    for name in ("massive-paper", "massive"):
        print(f"\n{name}, {len(sextans)} sources")
        show(mc.classify(sextans, name).massclass.summary())
        given = texts(mc.classify(quasars, name)["mc_class"])
        print(f"{np.mean(given == 'GAL'):.1%} of {len(quasars)} quasars are classed GAL")
    rows = []
    for mpc in (0.5, 0.8, 1.0, 2.0, 3.0):
        out = mc.classify(sextans, distance=f"{mpc}Mpc")
        is_wr = texts(out["mc_class"]) == "WR"
        rows.append((mpc, is_wr.sum(), np.sum(is_wr & out["mc_reliable"])))
    print("\nmassive, with the same photometry read at other distances")
    show(Table(rows=rows, names=["Mpc", "WR", "reliable WR"]))
