"""Predictions for stars that a model never saw, and the scores that follow from them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from astropy.table import Table
from sklearn import metrics

from ..errors import MassclassError, listed
from ..hints import Bools, Floats, Ints

_CALIBRATION_BINS = 10


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The result of `evaluate`. Each array has a row for every time that a star was tested.

    Parameters
    ----------
    name, method : str
        What was tested, and how, in words.
    classes : tuple of str
        The classes, in the order of the probabilities.
    rows : ndarray of int
        The star's row in the table.
    fold : ndarray of int
        The test set that it was in.
    truth : ndarray of int
        The place of its class in `classes`.
    probabilities : ndarray
        A column for each class.
    reliable : ndarray of bool
        Whether the answer had no flag.
    members : dict of str to ndarray
        The probabilities of each member of a vote.

    Examples
    --------
    >>> result = evaluate(table, "SpT")  # doctest: +SKIP
    >>> result.accuracy, result.confusion()  # doctest: +SKIP
    """

    name: str
    method: str
    classes: tuple[str, ...]
    rows: Ints
    fold: Ints
    truth: Ints
    probabilities: Floats
    reliable: Bools
    members: dict[str, Floats] = field(default_factory=dict)

    @property
    def accuracy(self) -> float:
        """The share of right answers: the paper's weighted balanced accuracy.

        Returns
        -------
        float
            From 0 to 1.
        """
        return float(np.mean(self.probabilities.argmax(axis=1) == self.truth))

    def __repr__(self) -> str:
        scores = "\n".join(f"  {key:<26}{value:.3f}" for key, value in self.scores().items())
        return f"{self.name}: {self.method}\n{scores}"

    def of(self, member: str | None) -> Floats:
        """Return the probabilities of one member of a vote, or the combined ones.

        Parameters
        ----------
        member : {"svc", "rf", "mlp"}, optional
            One member of a vote, in place of the combined answer.

        Returns
        -------
        ndarray
            A row for each answer and a column for each class.
        """
        if member is not None and member not in self.members:
            raise MassclassError(f"There is no member '{member}'. This model's members: {listed(self.members)}.")
        return self.probabilities if member is None else self.members[member]

    def _folds(self, member: str | None) -> Iterator[tuple[Ints, Floats]]:
        for fold in np.unique(self.fold):
            yield self.truth[self.fold == fold], self.of(member)[self.fold == fold]

    def scores(self, member: str | None = None) -> dict[str, float]:
        """Return the overall scores.

        Parameters
        ----------
        member : {"svc", "rf", "mlp"}, optional
            One member of a vote, in place of the combined answer.

        Returns
        -------
        dict of str to float
            Accuracy, log-loss, calibration error and more. Those called macro or mean give each class that was
            tested the same weight.
        """
        p, truth, labels = self.of(member), self.truth, np.arange(len(self.classes))
        right, tested = p.argmax(axis=1) == truth, np.unique(truth)
        matrix = self._confusion_matrix(member)
        others, false_alarms = len(truth) - matrix.sum(axis=1), matrix.sum(axis=0) - np.diag(matrix)
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            truth, p.argmax(axis=1), labels=tested, average="macro", zero_division=0
        )
        bins = self.calibration(member)
        several = len(tested) > 1
        scores = {
            "accuracy": right.mean(),
            "accuracy_std": np.std([np.mean(q.argmax(axis=1) == t) for t, q in self._folds(member)]),
            "macro_precision": precision,
            "macro_recall": recall,
            "macro_specificity": np.mean(1 - false_alarms[tested] / others[tested]) if several else np.nan,
            "macro_f1": f1,
            "macro_auc": np.mean([metrics.roc_auc_score(truth == k, p[:, k]) for k in tested]) if several else np.nan,
            "kappa": metrics.cohen_kappa_score(truth, p.argmax(axis=1), labels=labels) if several else np.nan,
            "log_loss": -np.log(np.maximum(p[np.arange(len(truth)), truth], np.finfo(float).eps)).mean(),
            "mean_average_precision": np.mean(self.per_class(member)["average_precision"]),
            "pooled_average_precision": np.mean([metrics.average_precision_score(truth == k, p[:, k]) for k in tested]),
            "calibration_error": np.sum(bins["stars"] * np.abs(bins["probability"] - bins["accuracy"])) / len(truth),
        }
        if member is None:
            scores["reliable_share"] = self.reliable.mean()
            scores["reliable_accuracy"] = right[self.reliable].mean() if self.reliable.any() else np.nan
        return {key: float(value) for key, value in scores.items()}

    def per_class(self, member: str | None = None) -> Table:
        """Return the scores of each class.

        Parameters
        ----------
        member : {"svc", "rf", "mlp"}, optional
            One member of a vote, in place of the combined answer.

        Returns
        -------
        Table
            ``class``, ``stars``, and the means over the folds of ``recall``, ``precision``, ``f1`` and
            ``average_precision``, each with its scatter as ``_std``.
        """
        rows = []
        for k in np.unique(self.truth):
            by_fold = [_class_scores(k, truth, p) for truth, p in self._folds(member) if (truth == k).any()]
            row = {"class": self.classes[k], "stars": len(np.unique(self.rows[self.truth == k]))}
            for name in by_fold[0]:
                values = [scores[name] for scores in by_fold]
                row |= {name: np.mean(values), f"{name}_std": np.std(values)}
            rows.append(row)
        return rounded(Table(rows))

    def recall_table(self) -> Table:
        """Return accuracy and recall for each member of a vote, and combined: the paper's table 5.

        Returns
        -------
        Table
            ``class``, and a column for each member with its scatter as ``_std``. The first row is the accuracy.
        """
        table = Table({"class": ["overall", *self.per_class()["class"]]})
        for member in (*self.members, None):
            scores, classes = self.scores(member), self.per_class(member)
            table[member or "combined"] = [scores["accuracy"], *classes["recall"]]
            table[f"{member or 'combined'}_std"] = [scores["accuracy_std"], *classes["recall_std"]]
        return rounded(table)

    def _confusion_matrix(self, member: str | None) -> Ints:
        n = len(self.classes)
        return np.bincount(n * self.truth + self.of(member).argmax(axis=1), minlength=n * n).reshape(n, n)

    def confusion(self, member: str | None = None) -> Table:
        """Count how often each true class was given each class.

        Parameters
        ----------
        member : {"svc", "rf", "mlp"}, optional
            One member of a vote, in place of the combined answer.

        Returns
        -------
        Table
            A row for each true class, and a column for each predicted one.
        """
        return Table([list(self.classes), *self._confusion_matrix(member).T], names=["true class", *self.classes])

    def precision_recall(self, member: str | None = None) -> dict[str, Table]:
        """Return each class's precision-recall curve, over all folds.

        Parameters
        ----------
        member : {"svc", "rf", "mlp"}, optional
            One member of a vote, in place of the combined answer.

        Returns
        -------
        dict of str to Table
            ``recall`` and ``precision``, with ``area`` and ``chance`` in ``meta``.
        """
        curves = {}
        for k in np.unique(self.truth):
            is_member, p = self.truth == k, self.of(member)[:, k]
            precision, recall, _ = metrics.precision_recall_curve(is_member, p, drop_intermediate=True)
            meta = {"area": metrics.average_precision_score(is_member, p), "chance": is_member.mean()}
            curves[self.classes[k]] = Table({"recall": recall, "precision": precision}, meta=meta)
        return curves

    def calibration(self, member: str | None = None) -> Table:
        """Compare the winning probability with the share of right answers, in ten bins.

        Parameters
        ----------
        member : {"svc", "rf", "mlp"}, optional
            One member of a vote, in place of the combined answer.

        Returns
        -------
        Table
            The mean ``probability``, the ``accuracy`` and the ``stars`` of each bin that has any.
        """
        p = self.of(member)
        top, right = p.max(axis=1), p.argmax(axis=1) == self.truth
        bins = np.minimum((top * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
        rows = [(top[bins == b].mean(), right[bins == b].mean(), np.sum(bins == b)) for b in np.unique(bins)]
        return rounded(Table(rows=rows, names=["probability", "accuracy", "stars"]))

    def predictions(self) -> Table:
        """List every answer.

        Returns
        -------
        Table
            ``row``, ``fold``, ``true``, ``predicted``, ``probability``, ``right`` and ``reliable``.
        """
        names, best = np.array(self.classes), self.probabilities.argmax(axis=1)
        columns = {
            "row": self.rows,
            "fold": self.fold,
            "true": names[self.truth],
            "predicted": names[best],
            "probability": self.probabilities.max(axis=1),
            "right": best == self.truth,
            "reliable": self.reliable,
        }
        return Table(columns)


def _class_scores(k: int, truth: Ints, p: Floats) -> dict[str, float]:
    """Return the scores of class `k` in one fold, which has stars of it."""
    is_real, is_called = truth == k, p.argmax(axis=1) == k
    hits = np.sum(is_real & is_called)
    return {
        "recall": hits / is_real.sum(),
        "precision": hits / max(is_called.sum(), 1),
        "f1": 2 * hits / (is_real.sum() + is_called.sum()),
        "average_precision": metrics.average_precision_score(is_real, p[:, k]),
    }


def rounded(table: Table, **meta: object) -> Table:
    """Print a table's scores to three places, and add to its meta."""
    for column in table.itercols():
        if column.dtype.kind == "f":
            column.format = ".3f"
    table.meta.update(meta)
    return table


def with_scatter(table: Table) -> Table:
    """Join each score and its ``_std`` column into one column of text, for reading."""
    out = table.copy()
    for name in table.colnames:
        if f"{name}_std" in table.colnames:
            scatters = out.columns.pop(f"{name}_std")
            if scatters.any():  # one test set has no scatter to show
                pairs = zip(table[name], scatters, strict=True)
                out.replace_column(name, [f"{value:.3f} ± {scatter:.3f}" for value, scatter in pairs])
    return out


def side_by_side(evaluations: list[Evaluation]) -> Table:
    """Tabulate the overall scores of several evaluations.

    Parameters
    ----------
    evaluations : list of Evaluation
        From `evaluate` or `compare`.

    Returns
    -------
    Table
        ``score``, and a column for each evaluation.

    Examples
    --------
    >>> side_by_side(compare(table, "SpT"))  # doctest: +SKIP
    """
    scores = [evaluation.scores() for evaluation in evaluations]
    columns = [list(scores[0]), *(list(one.values()) for one in scores)]
    return rounded(Table(columns, names=["score", *(evaluation.name for evaluation in evaluations)]))
