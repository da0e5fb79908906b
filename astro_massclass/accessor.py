"""``table.massclass``, on every Table and QTable."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from astropy.table import Table

from .hints import Columns
from .models.load import ModelLike, resolve_model
from .photometry.columns import BandColumn, find_bands
from .pipeline.classify import classify

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Accessor:
    """The package's functions, for one table. Each takes the options of the function that it names."""

    def __init__(self, table: Table) -> None:
        self._table = table

    @property
    def bands(self) -> dict[str, BandColumn]:
        """Which column is taken for which band, and how it is read."""
        return self.find_bands()

    def find_bands(self, model: ModelLike = "auto", columns: Columns = None) -> dict[str, BandColumn]:
        """Return `bands` for a given model and `columns`."""
        return find_bands(self._table, resolve_model(model, self._table, columns).bands, columns)

    def classify(self, *arguments: Any, **options: Any) -> Table:
        """Return the table with classes: see `astro_massclass.classify`."""
        return classify(self._table, *arguments, **options)

    def fetch_photometry(self, **options: Any) -> Table:
        """Return the table with the bands that it lacks: see `astro_massclass.fetch_photometry`."""
        from .archives.fetch import fetch_photometry

        return fetch_photometry(self._table, **options)

    def summary(self) -> Table:
        """Count the rows of each class, the reliable ones, and the true members expected among those."""
        from .report.summary import summary

        return summary(self._table)

    def targets(self, *arguments: Any, **options: Any) -> Table:
        """Return a ranked follow-up list: see `astro_massclass.report.targets.targets`."""
        from .report.targets import targets

        return targets(self._table, *arguments, **options)

    def plot(self, kind: str = "cmd", **options: Any) -> Figure:
        """Draw a classified table: see `astro_massclass.report.diagrams.plot`."""
        from .report.diagrams import plot

        return plot(self._table, kind, **options)

    def send(self, name: str | None = None, timeout: float = 15) -> list[str]:
        """Broadcast the table over SAMP, wait `timeout` seconds at most for it to load, and return who got it."""
        from .bridge.send import send_table

        return send_table(self._table, name, timeout)


Table.massclass = property(Accessor, doc=Accessor.__doc__)
