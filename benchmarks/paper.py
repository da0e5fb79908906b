"""The recipes that train from scratch, on the stars of Maravelias et al. 2022."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

import astro_massclass as mc
from astro_massclass.cli.options import show
from astro_massclass.evaluation.colour_experiments import without_bands
from astro_massclass.evaluation.evaluate import on_same_folds
from astro_massclass.evaluation.scores import with_scatter
from astro_massclass.training.rebuild import training_data


def run(data: Path) -> None:
    """The recipes massive, trained from scratch, and massive-paper on the paper's 932 stars, on the same folds."""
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
