"""The experiments of Maravelias et al. 2022, for any recipe and any labelled table."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from astropy import log
from astropy.table import Table, vstack

from ..errors import MassclassError, listed
from ..io.values import column_named, texts
from ..models.model import Model, Priors
from ..sky.positions import require_positions
from ..sky.registry import GALAXIES, hosts
from ..training.fit import summary
from ..training.recipes import recipe_named
from ..training.sample import Sample, read_sample
from . import features, inventory
from .folds import Plan, Split, fit_and_test, fit_part, joined, tested
from .scores import Evaluation, rounded

_READING = ("columns", "distance", "ebv", "classes", "enrich")


class Study:
    """A recipe and a labelled table. Each experiment returns a table, which `plot_experiment` draws.

    Parameters
    ----------
    table, label, recipe, seed
        As for `train`.
    folds, repeats
        Of the stratified cross-validation. `repeats` is 5 for massive stars and 1 for SDSS, unless given.
    jobs
        How many processes; -1 for one on each core.
    **options
        Anything else that `train` takes.
    """

    def __init__(
        self,
        table: Table,
        label: str,
        recipe: str = "massive",
        seed: int = 0,
        *,
        folds: int = 5,
        repeats: int | None = None,
        jobs: int = -1,
        quiet: bool = False,
        **options: Any,
    ) -> None:
        chosen = recipe_named(recipe)
        self.table, self.label = table, label
        self.settings = {key: value for key, value in options.items() if key not in _READING}
        self._reading = {key: value for key, value in options.items() if key in _READING} | {
            "pattern": options.get("pattern", 1)
        }
        chosen.make(**self.settings)
        self.plan = Plan(folds, chosen.repeats if repeats is None else repeats, seed, jobs, quiet)
        self.sample = read_sample(table, label, chosen, **self._reading)
        if not quiet:
            log.info(summary(self.sample))

    @cached_property
    def splits(self) -> list[Split]:
        """The training and test stars of each fold."""
        return self.plan.splits(self.sample)

    @cached_property
    def models(self) -> list[Model]:
        """The model of each fold."""
        return self.plan.models(self.sample, self.splits, self.settings)

    def cross_validate(self, priors: Priors = None, sample: Sample | None = None) -> Evaluation:
        """Test each fold's model on the stars that it didn't see (table 5, figures 3, 4 and 6).

        `sample` may hold the same stars with altered photometry.
        """
        stars = self.sample if sample is None else sample
        parts = [tested(model, stars[test], priors) for model, (_, test) in zip(self.models, self.splits, strict=True)]
        return joined(parts, f"{len(stars)} stars, {self.plan}")

    def _retrained(self, what: str, cases: Sequence[tuple[Sample, Mapping[str, Any]]]) -> list[Evaluation]:
        """Cross-validate each case, once and on the same folds."""
        splits = self.splits[: self.plan.folds]
        tasks = [
            (sample[train], sample[test], self.plan.seed, {**self.settings, **more})
            for sample, more in cases
            for train, test in splits
        ]
        parts = self.plan.run(what, fit_and_test, tasks)
        return [joined(parts[k : k + len(splits)], "") for k in range(0, len(parts), len(splits))]

    def leave_one_out(self, by: str | None = None, priors: Priors = None) -> dict[str, Evaluation]:
        """Test on each galaxy after training on the others. `by` names a column of groups to use instead."""
        if by is None:
            host = hosts(*require_positions(self.table, self._reading.get("columns")))
            groups = np.array([*(galaxy.name for galaxy in GALAXIES), "elsewhere"])[host][self.sample.rows]
        else:
            groups = texts(self.table[column_named(self.table, by, "by")])[self.sample.rows]
        names = np.unique(groups).tolist()
        if not 2 <= len(names) <= 50:
            raise MassclassError(
                f"Leaving one out needs 2 to 50 galaxies or groups, but the stars are in: {listed(names, 5)}."
            )
        tasks = [
            (self.sample[groups != n], self.sample[groups == n], self.plan.seed, self.settings, fit_part, priors)
            for n in names
        ]
        parts = self.plan.run("Galaxies", fit_and_test, tasks)
        return {
            n: joined([part], f"{len(part.rows)} stars of {n}, trained on the rest")
            for n, part in zip(names, parts, strict=True)
        }

    def colours(self) -> Table:
        """Return each star's class and consecutive colours (figure 2)."""
        return inventory.colours(self.sample)

    def availability(self) -> Table:
        """Return the percentage of each class's labelled stars that have each band and its error (table 4)."""
        return inventory.availability(
            read_sample(self.table, self.label, self.sample.recipe, select=False, **self._reading)
        )

    def resampling(self) -> Table:
        """Return the stars in each class before and after each kind of resampling (table 3)."""
        return inventory.resampling(self.sample, self.plan.seed, self.settings)

    def correlations(self) -> Table:
        """Return the Pearson matrix of the bands and stellar parameters."""
        return inventory.correlations(self.sample)

    def missing_data(self) -> Table:
        """Return accuracy against the number of colours lost and imputed, or of bands lost (figure 9)."""
        return features.missing_data(self.sample, self.splits, self.models, self.plan.seed)

    def permutation_importance(self) -> Table:
        """Return the accuracy lost when a colour is shuffled among the test stars (figure 11)."""
        return features.permutation_importance(self.sample, self.splits, self.models, self.plan.seed)

    def drop_importance(self) -> Table:
        """Return accuracy and recall after training without each colour (figure 12)."""
        names = ["none", *features.colour_names(self.sample)]
        cases = [self.sample, *(features.without_colour(self.sample, k) for k in range(len(names) - 1))]
        results = self._retrained("Colours", [(case, {}) for case in cases])
        rows = [
            {"dropped": name, **_accuracy(result), **{row["class"]: row["recall"] for row in result.per_class()}}
            for name, result in zip(names, results, strict=True)
        ]
        return rounded(Table(rows), experiment="drop_importance", classes=list(self.sample.classes))

    def learning_curve(self, fractions: Sequence[float] = (0.1, 0.25, 0.5, 0.75, 1.0)) -> Table:
        """Return each class's recall, precision and F1 against the share of training stars used (figures 10, 18)."""
        if not all(0 < fraction <= 1 for fraction in fractions):
            raise MassclassError("The fractions of a learning curve must lie above 0, and up to 1.")
        rng, splits, tasks = np.random.default_rng(self.plan.seed), self.splits[: self.plan.folds], []
        for fraction, (train, test) in itertools.product(fractions, splits):
            classes = [train[self.sample.y[train] == k] for k in range(len(self.sample.classes))]
            part = np.concatenate([rng.permutation(rows)[: max(2, round(fraction * len(rows)))] for rows in classes])
            tasks.append((self.sample[np.sort(part)], self.sample[test], self.plan.seed, self.settings, fit_part))
        parts = self.plan.run("Fractions", fit_and_test, tasks)
        tables = []
        for k, fraction in enumerate(fractions):
            result = joined(parts[k * len(splits) : (k + 1) * len(splits)], "")
            for member in (*result.members, None):
                tables.append(result.per_class(member))
                tables[-1].add_columns(
                    [float(fraction), member or "combined"], names=["fraction", "member"], indexes=[0, 0]
                )
        return rounded(vstack(tables), experiment="learning_curve")

    def grid_search(self, grid: Mapping[str, Sequence[Any]]) -> Table:
        """Return the accuracy of every combination of settings (figure 16).

        ``meta["best"]`` holds the best, ready for ``train(..., **best)``. Its accuracy is optimistic, since the
        same folds chose it.
        """
        cases = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
        if not grid or not cases:
            raise MassclassError("A grid needs a setting with at least one value.")
        self.sample.recipe.make(**cases[0])
        if "pattern" in grid:
            raise MassclassError("Patterns read different columns, so they are compared by sdss_grid (--paper-grid).")
        results = self._retrained("Settings", [(self.sample, case) for case in cases])
        rows = [
            {key: value if np.isscalar(value) else str(value) for key, value in case.items()} | _accuracy(result)
            for case, result in zip(cases, results, strict=True)
        ]
        best = cases[int(np.argmax([result.accuracy for result in results]))]
        table = rounded(Table(rows), experiment="grid_search", best={**self.settings, **best}, settings=list(grid))
        for key in grid:
            table[key].format = None
        return table

    def validation_curve(self, setting: str, values: Sequence[Any]) -> Table:
        """Return accuracy against one setting (figures 14, 15 and 17): a `grid_search` along one axis."""
        return self.grid_search({setting: values})


def _accuracy(result: Evaluation) -> dict[str, float]:
    columns: dict[str, float] = {}
    for member in (None, *result.members):
        scores = result.scores(member)
        columns |= {member or "accuracy": scores["accuracy"], f"{member or 'accuracy'}_std": scores["accuracy_std"]}
    return columns
