"""Counts of a classified table, which may come in chunks."""

from __future__ import annotations

from collections import Counter

import numpy as np
from astropy.table import Table

from ..io.values import booleans, numbers, texts
from ..models.results import FLAGS, probability_columns

NO_CLASS = "(no class)"


class Tally:
    """Counts rows by class and by flag."""

    def __init__(self) -> None:
        self._classes: dict[str, np.ndarray] = {}
        self._flags: Counter[str] = Counter()

    def add(self, table: Table) -> Tally:
        """Count a classified table, or one more chunk of it."""
        classes = list(probability_columns(table))
        given, reliable = texts(table["mc_class"]), booleans(table["mc_reliable"]).filled(False)
        probability = numbers(table["mc_prob"], "mc_prob")
        for name in (*dict.fromkeys([*classes, *np.unique(given[~np.isin(given, [*classes, ""])]).tolist()]), ""):
            rows = given == name
            counts = np.array([rows.sum(), (rows & reliable).sum(), np.nansum(probability[rows & reliable])])
            self._classes[name or NO_CLASS] = self._classes.get(name or NO_CLASS, 0) + counts
        for phrase, count in Counter(texts(table["mc_flags"]).tolist()).items():
            self._flags.update(dict.fromkeys(filter(None, phrase.split(",")), count))
        return self

    def classes(self) -> Table:
        """Return each class's rows, its reliable rows, and the true members expected among those."""
        rows, reliable, expected = np.transpose(list(self._classes.values()))
        table = Table(
            {
                "class": list(self._classes),
                "rows": rows.astype(int),
                "reliable": reliable.astype(int),
                "expected_true": expected,
            }
        )
        table["expected_true"].format = ".1f"
        return table

    def flags(self) -> Table:
        """Return how many rows have each flag. A row may have several."""
        rows = [(flag, count, FLAGS.get(flag, "")) for flag, count in self._flags.most_common()]
        return Table(rows=rows or None, names=["flag", "rows", "meaning"], dtype=[str, int, str])

    def __str__(self) -> str:
        doubts = ", ".join(f"{flag} {count}" for flag, count in self._flags.most_common())
        return "\n".join([*self.classes().pformat(), *([f"Not reliable: {doubts}"] if doubts else [])])


def summary(table: Table) -> Table:
    """Count a classified table by class. ``meta["flags"]`` counts why rows are not reliable."""
    tally = Tally().add(table)
    counts, flags = tally.classes(), tally.flags()
    counts.meta["flags"] = dict(zip(flags["flag"].tolist(), flags["rows"].tolist(), strict=True))
    return counts
