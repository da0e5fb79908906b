"""The page for an evaluation."""

from __future__ import annotations

from collections.abc import Sequence

from astropy.table import Table

from ..evaluation.scores import Evaluation, side_by_side, with_scatter
from ..hints import PathLike
from ..output import check_output
from .experiment_plots import plot_experiment
from .page import MASSIVE_PAPER, SDSS_PAPER, Page
from .score_plots import plot_evaluation
from .style import panels

_CAPTIONS = {
    "confusion": "How often each true class was given each class, summed over the folds.",
    "scores": "Precision, recall and F1 of each class.",
    "precision_recall": "Precision against recall, over all folds together.",
    "probabilities": "The winning probability of right and of wrong answers.",
    "calibration": "Whether answers given with a probability are right that often.",
}
#: The heading and the explanation of each experiment.
EXPERIMENTS = {
    "colours": ("Colours of each class", "Each star's consecutive colours, and the class's median in black."),
    "availability": (
        "Band availability",
        "The share of each class's labelled stars that have each band, and its error.",
    ),
    "resampling": (
        "Resampling",
        "Stars in each class after each kind of resampling. With weights, each counts the same.",
    ),
    "correlations": ("Correlations", "Pearson's r between the inputs."),
    "missing_data": ("Missing data", "Accuracy when test stars lose colours, which are imputed, or lose bands."),
    "permutation_importance": (
        "Permutation importance",
        "Accuracy lost when a colour is shuffled among the test stars.",
    ),
    "drop_importance": ("Drop-one importance", "Accuracy and recall after training without a colour."),
    "learning_curve": ("Learning curves", "Scores against the share of the training stars that was used."),
    "grid_search": ("Settings", "Accuracy of each setting. The best is optimistic, since the same folds chose it."),
    "sdss_grid": ("Patterns, balances and test sets", "The paper's forest, tested on real stars only."),
}
# A longer table is left to its figure.
_LONGEST_TABLE = 50
# The figures of these print every number already.
_DRAWN_AS_MATRICES = ("availability", "resampling", "correlations")


def write_evaluation_report(
    results: Evaluation | Sequence[Evaluation],
    path: PathLike,
    experiments: Sequence[Table] = (),
    title: str = "Evaluation",
    overwrite: bool = False,
) -> None:
    """Write one self-contained HTML page on evaluations and experiments.

    Parameters
    ----------
    results : Evaluation or sequence of Evaluation
        From `evaluate` or `compare`. There may be none.
    path : str or path
        The file to write.
    experiments : sequence of Table, optional
        Tables from the experiments of a `Study`, or from `sdss_grid`.
    title : str, default "Evaluation"
        The page's heading.
    overwrite : bool, default False
        Replace the file if it exists.

    Examples
    --------
    >>> write_evaluation_report(study.cross_validate(), "scores.html", [study.missing_data()])  # doctest: +SKIP
    """
    check_output(path, overwrite)
    results = [results] if isinstance(results, Evaluation) else list(results)
    page = Page(title)
    if results:
        page.heading("Scores")
        page.facts({result.name: result.method for result in results})
        page.table(side_by_side(results))
    for result in results:
        _evaluation(page, result)
    for table in experiments:
        figure = plot_experiment(table)
        heading, caption = EXPERIMENTS[table.meta["experiment"]]
        page.heading(f"{heading}: {table.meta['recipe']}" if "recipe" in table.meta else heading)
        page.figure(figure, caption)
        if "best" in table.meta:
            page.facts({"Best settings": ", ".join(f"{key}={value}" for key, value in table.meta["best"].items())})
        if len(table) <= _LONGEST_TABLE and table.meta["experiment"] not in _DRAWN_AS_MATRICES:
            page.table(with_scatter(table))
    page.heading("What to cite")
    page.text(f"astro_massclass. For massive stars: {MASSIVE_PAPER}. For SDSS stars: {SDSS_PAPER}.")
    page.write(path, overwrite)


def _evaluation(page: Page, result: Evaluation) -> None:
    page.heading(result.name)
    page.table(with_scatter(result.per_class()))
    for kind, caption in _CAPTIONS.items():
        page.figure(plot_evaluation(result, kind), caption)
    if result.members:
        page.heading("Recall of each member of the vote", 3)
        page.table(with_scatter(result.recall_table()))
        for kind in ("confusion", "scores", "precision_recall"):
            figure, axes = panels(len(result.members), across=2, size=(6, 4.2))
            for ax, member in zip(axes, result.members, strict=True):
                plot_evaluation(result, kind, member, ax)
            page.figure(figure, _CAPTIONS[kind])
