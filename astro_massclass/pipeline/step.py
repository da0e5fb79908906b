"""What `classify` and `properties` have in common, so that tables, frames and files can each be run through either."""

from __future__ import annotations

from typing import Protocol

from astropy.table import Table


class Step(Protocol):
    """Adds columns to a table row by row, as `Classifier` does."""

    needed: list[str]
    replaced: list[str]

    def results(self, table: Table) -> Table:
        """Return the added columns."""

    def finish(self) -> None:
        """Judge what takes all the rows so far, and raise an error if their results must not be kept."""

    def log(self) -> None:
        """Say what is taken."""

    def warn(self) -> None:
        """Say what stood in the way."""
