"""The experiments of Maravelias et al. 2022, for any recipe and any labelled table."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from functools import cached_property, partial

import numpy as np
from astropy import log
from astropy.table import Table, vstack

from ..errors import MassclassError, listed
from ..hints import Columns, PerRow, Surveys, Systems
from ..models.model import Model, Priors
from ..models.reading import Options
from ..sky.positions import require_positions
from ..sky.registry import GALAXIES, hosts
from ..training.fit import summary
from ..training.recipes import recipe_named
from ..training.sample import Sample, read_sample
from ..values import column_named, texts
from . import colour_experiments, inventory
from .folds import Plan, Split, fit_and_test, fit_part, joined, tested
from .scores import Evaluation, rounded

# Leaving one out trains a model for each group, so a column of names must not be taken for groups.
_MOST_GROUPS = 50


class Study:
    """A recipe and a labelled table. Each experiment returns a table, which `plot_experiment` draws.

    Tables and figures named by number are those of Maravelias et al. 2022.

    Parameters
    ----------
    table : Table
        Photometry, with a column of labels.
    label : str
        The column of class names, the paper's groups or spectral types.
    recipe : {"massive", "massive-paper", "sdss", "sdss-paper"}, default "massive"
        The method and its classes.
    seed : int, default 0
        The same seed gives the same folds and models.
    folds : int, default 5
        The folds of the stratified cross-validation.
    repeats : int, optional
        How often it is repeated: 5 times for massive stars and once for SDSS, unless given.
    jobs : int, default -1
        How many processes; -1 for one on each core.
    quiet : bool, default False
        Log nothing and show no progress.
    columns : mapping of str to str, optional
        Maps a band to its column, as for `classify`.
    survey : str or list of str, optional
        Whose the plain names are, as for `classify`.
    system : str or mapping, optional
        ``"ab"`` or ``"vega"``, as for `classify`.
    distance : Quantity, array-like or str, optional
        A length or a distance modulus (mag), as for `classify`.
    ebv : float, array-like or str, optional
        E(B-V) in magnitudes, as for `classify`.
    classes : sequence of str, optional
        Use just these classes, as for `train`.
    enrich : mapping of str to Table, optional
        Outside examples of some classes, as for `train`. They are never tested on.
    **settings : dict
        Parameters of the recipe's `estimator`.

    Examples
    --------
    >>> study = Study(table, "SpT", folds=3, repeats=1)  # doctest: +SKIP
    >>> plot_experiment(study.permutation_importance())  # doctest: +SKIP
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
        columns: Columns = None,
        survey: Surveys = None,
        system: Systems = None,
        distance: PerRow = None,
        ebv: PerRow = None,
        classes: Sequence[str] | None = None,
        enrich: Mapping[str, Table] | None = None,
        **settings: object,
    ) -> None:
        chosen = recipe_named(recipe)
        self.table, self.label = table, label
        self.settings = settings
        self._columns = columns
        self._read_sample = partial(
            read_sample,
            table,
            label,
            chosen,
            Options(columns, survey, system, distance, ebv),
            classes=classes,
            enrich=enrich,
            pattern=chosen.make(**settings).get_params().get("pattern", 1),
        )
        self.plan = Plan(folds, chosen.repeats if repeats is None else repeats, seed, jobs, quiet)
        self.sample = self._read_sample()
        if not quiet:
            log.info(summary(self.sample))

    @cached_property
    def splits(self) -> list[Split]:
        """The training and test stars of each fold.

        Returns
        -------
        list of (ndarray, ndarray)
            Their places among the stars that the recipe takes.
        """
        return self.plan.splits(self.sample)

    @cached_property
    def models(self) -> list[Model]:
        """The model of each fold, trained when first needed.

        Returns
        -------
        list of Model
            In the order of `splits`.
        """
        return self.plan.models(self.sample, self.splits, self.settings)

    def cross_validate(self, priors: Priors = None, sample: Sample | None = None) -> Evaluation:
        """Test each fold's model on the stars that it didn't see (table 5, figures 3, 4 and 6).

        Parameters
        ----------
        priors : "uniform" or mapping of str to float, optional
            The shares of the classes, as for `classify`.
        sample : Sample, optional
            The same stars with altered photometry, to test on instead.

        Returns
        -------
        Evaluation
            The answers of all folds.
        """
        stars = self.sample if sample is None else sample
        parts = [tested(model, stars[test], priors) for model, (_, test) in zip(self.models, self.splits, strict=True)]
        return joined(parts, f"{len(stars)} stars, {self.plan}")

    def _retrained(self, what: str, cases: Sequence[tuple[Sample, Mapping[str, object]]]) -> list[Evaluation]:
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
        """Test on each galaxy after training on the others.

        Parameters
        ----------
        by : str, optional
            A column of groups to use in place of the galaxies.
        priors : "uniform" or mapping of str to float, optional
            The shares of the classes, as for `classify`.

        Returns
        -------
        dict of str to Evaluation
            One for each galaxy or group.
        """
        if by is None:
            host = hosts(*require_positions(self.table, self._columns))
            groups = np.array([*(galaxy.name for galaxy in GALAXIES), "elsewhere"])[host][self.sample.rows]
        else:
            groups = texts(self.table[column_named(self.table, by, "by")])[self.sample.rows]
        names = np.unique(groups).tolist()
        if not 2 <= len(names) <= _MOST_GROUPS:
            raise MassclassError(
                f"Leaving one out needs 2 to {_MOST_GROUPS} galaxies or groups, but the stars are in: "
                f"{listed(names, 5)}."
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
        """List each star's class and consecutive colours (figure 2).

        Returns
        -------
        Table
            ``class``, and a column for each colour, in magnitudes.
        """
        return inventory.colours(self.sample)

    def availability(self) -> Table:
        """Count the labelled stars that have each band and its error (table 4).

        Returns
        -------
        Table
            ``class``, ``stars``, and a percentage for each band and error.
        """
        return inventory.availability(self._read_sample(select=False))

    def resampling(self) -> Table:
        """Count the stars in each class before and after each kind of resampling (table 3).

        Returns
        -------
        Table
            ``class``, and a column for each kind.
        """
        return inventory.resampling(self.sample, self.plan.seed, self.settings)

    def correlations(self) -> Table:
        """Correlate the bands and stellar parameters.

        Returns
        -------
        Table
            ``input``, and a column of Pearson's r for each input.
        """
        return inventory.correlations(self.sample)

    def missing_data(self) -> Table:
        """Measure accuracy against the number of colours lost and imputed, or of bands lost (figure 9).

        Returns
        -------
        Table
            ``method``, ``missing``, ``accuracy`` and its scatter over the folds, ``accuracy_std``.
        """
        return colour_experiments.missing_data(self.sample, self.splits, self.models, self.plan.seed)

    def permutation_importance(self) -> Table:
        """Measure the accuracy lost when a colour is shuffled among the test stars (figure 11).

        Returns
        -------
        Table
            ``colour``, ``member``, ``loss`` and its scatter over the folds, ``loss_std``.
        """
        return colour_experiments.permutation_importance(self.sample, self.splits, self.models, self.plan.seed)

    def drop_importance(self) -> Table:
        """Train again without each colour (figure 12).

        Returns
        -------
        Table
            ``dropped``, the accuracy with its scatter, and the recall of each class.
        """
        names = ["none", *colour_experiments.colour_names(self.sample)]
        cases = [self.sample, *(colour_experiments.without_colour(self.sample, k) for k in range(len(names) - 1))]
        results = self._retrained("Colours", [(case, {}) for case in cases])
        rows = [
            {"dropped": name, **_accuracy(result), **{row["class"]: row["recall"] for row in result.per_class()}}
            for name, result in zip(names, results, strict=True)
        ]
        return rounded(Table(rows), experiment="drop_importance", classes=list(self.sample.classes))

    def learning_curve(self, fractions: Sequence[float] = (0.1, 0.25, 0.5, 0.75, 1.0)) -> Table:
        """Train on growing shares of the stars (figures 10 and 18).

        Parameters
        ----------
        fractions : sequence of float, default (0.1, 0.25, 0.5, 0.75, 1.0)
            The shares of each training fold, above 0 and up to 1.

        Returns
        -------
        Table
            ``fraction``, ``member``, and the columns of `Evaluation.per_class`.
        """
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

    def grid_search(self, grid: Mapping[str, Sequence[object]]) -> Table:
        """Measure the accuracy of every combination of settings (figure 16).

        Parameters
        ----------
        grid : mapping of str to sequence
            The values to try for each setting.

        Returns
        -------
        Table
            The settings, and the accuracy with its scatter. ``meta["best"]`` holds the best, ready for
            ``train(..., **best)``. Its accuracy is optimistic, since the same folds chose it.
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

    def validation_curve(self, setting: str, values: Sequence[object]) -> Table:
        """Measure accuracy against one setting (figures 14, 15 and 17).

        Parameters
        ----------
        setting : str
            A parameter of the recipe's `estimator`.
        values : sequence
            The values to try.

        Returns
        -------
        Table
            A `grid_search` along one axis.
        """
        return self.grid_search({setting: values})


def _accuracy(result: Evaluation) -> dict[str, float]:
    columns: dict[str, float] = {}
    for member in (None, *result.members):
        scores = result.scores(member)
        columns |= {member or "accuracy": scores["accuracy"], f"{member or 'accuracy'}_std": scores["accuracy_std"]}
    return columns
