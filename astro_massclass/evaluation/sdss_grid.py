"""The experiment of Oyarzo Huichaqueo & Muñoz Orrego 2022: every pattern, balance and test set."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from astropy import log
from astropy.table import Table

from ..errors import ColumnError
from ..hints import Bools, Columns, Ints, Surveys, Systems
from ..models.reading import Options
from ..models.sdss.patterns import PATTERNS
from ..training.base import require_stars
from ..training.recipes import RECIPES
from ..training.sample import Sample, read_sample
from ..training.sdss_paper import BALANCES
from .folds import Plan, fit_and_test
from .inventory import correlations
from .scores import rounded

TEST_SETS = ("fixed", "stratified")
# As in the paper.
_TEST_SHARE = 0.3
# The paper's name for each of `Evaluation.scores`.
_SCORES = {
    "accuracy": "accuracy",
    "precision": "macro_precision",
    "recall": "macro_recall",
    "specificity": "macro_specificity",
    "f_score": "macro_f1",
    "auc": "macro_auc",
    "kappa": "kappa",
    "log_loss": "log_loss",
}


def held_out(y: Ints, test_set: str, seed: int) -> Bools:
    """Mark the test stars: 30% of each class (stratified), or of the smallest class from each (fixed)."""
    rng, counts, is_test = np.random.default_rng(seed), np.bincount(y), np.zeros(len(y), bool)
    for k, count in enumerate(counts):
        size = int(_TEST_SHARE * counts.min()) if test_set == "fixed" else round(_TEST_SHARE * count)
        is_test[rng.permutation(np.flatnonzero(y == k))[:size]] = True
    return is_test


def sdss_grid(
    table: Table,
    label: str,
    seed: int = 0,
    *,
    columns: Columns = None,
    survey: Surveys = None,
    system: Systems = None,
    classes: Sequence[str] | None = None,
    quiet: bool = False,
    **settings: object,
) -> Table:
    """Score the paper's forest for each pattern that the table allows, each balance and each test set.

    This is the experiment of Oyarzo Huichaqueo & Muñoz Orrego 2022. The test stars are set aside before balancing, so
    they are all real. All patterns use the stars that have the inputs of the highest.

    Parameters
    ----------
    table : Table
        SDSS photometry with subclasses and, for patterns above 1, stellar parameters.
    label : str
        The column of subclasses.
    seed : int, default 0
        The same seed gives the same test sets and forests.
    columns : mapping of str to str, optional
        Maps a band to its column, as for `classify`.
    survey : str or list of str, optional
        Whose the plain names are, as for `classify`.
    system : str or mapping, optional
        ``"ab"`` or ``"vega"``, as for `classify`.
    classes : sequence of str, optional
        Use just these classes, as for `train`.
    quiet : bool, default False
        Log nothing and show no progress.
    **settings : dict
        Other parameters of the forest, such as ``n_estimators``.

    Returns
    -------
    Table
        ``pattern``, ``balance``, ``test_set``, ``test_stars`` and the scores. ``meta["correlations"]`` holds the
        Pearson matrix of the inputs.

    Examples
    --------
    >>> plot_experiment(sdss_grid(table, "subClass"))  # doctest: +SKIP
    """
    read = partial(read_sample, table, label, RECIPES["sdss-paper"], Options(columns, survey, system), classes=classes)
    sample, top = read(), 1
    for pattern in PATTERNS[1:]:
        try:
            sample, top = read(pattern=pattern), pattern
        except ColumnError as error:
            if not quiet:
                log.info(f"Patterns {pattern} to 8 are left out. {error}")
            break
    require_stars(sample.classes, sample.y, 4, "The grid", "Add stars, or leave that class out.")
    cases = list(itertools.product(range(1, top + 1), BALANCES, TEST_SETS))
    first, which = sample.distinct()
    tests = {test_set: held_out(sample.y[first], test_set, seed)[which] for test_set in TEST_SETS}
    tasks = [(sample, case, tests[case[2]], seed, settings) for case in cases]
    rows = Plan(jobs=1, quiet=quiet).run("Grid", _row, tasks)  # each forest uses every core
    return rounded(Table(rows), experiment="sdss_grid", correlations=correlations(sample))


def _row(
    sample: Sample, case: tuple[int, str, str], is_test: Bools, seed: int, settings: dict[str, object]
) -> dict[str, object]:
    pattern, balance, test_set = case
    sample = replace(sample, parameters=sample.parameters[: pattern - 1])
    settings = settings | {"pattern": pattern, "balance": balance}
    scores = fit_and_test(sample[~is_test], sample[is_test], seed, settings).scores()
    row: dict[str, object] = {"pattern": pattern, "balance": balance, "test_set": test_set, "test_stars": is_test.sum()}
    return row | {name: scores[ours] for name, ours in _SCORES.items()}
