"""The page for a classified catalogue."""

from __future__ import annotations

import numpy as np
from astropy.table import Column, Table
from matplotlib.figure import Figure

from ..archives.record import gaps, read_record
from ..columns.ids import identifiers
from ..hints import Columns, PathLike, Surveys, Systems
from ..models.load import ModelLike
from ..observing.labels import shown_bands
from ..output import check_output
from ..pipeline.classified import Classified
from ..pipeline.properties import with_properties
from ..population.census import census_of, worth_printing
from ..population.field import Field
from ..population.groups import split
from ..population.luminosity_function import luminosity_functions
from ..population.shares import SUPERGIANTS
from ..population.stars import Stars, why_no_luminosities
from ..sky.positions import find_positions
from .axes import axis, default_axes
from .diagrams import draw
from .luminosity_plot import draw_counts
from .page import MASSIVE_PAPER, SDSS_PAPER, Page
from .summary import Tally
from .targets import targets_of

# The candidates that are shown of each class. `targets` gives the rest.
_BEST = 10
# More points than this add nothing to an HR diagram, and fitting them would take most of the report's time.
_MOST_FITTED = 30_000
_SHOWN = (
    ("probability", "mc_prob", ".2f"),
    ("in this field", "target_prob", ".2f"),
    ("log L", "mc_logL", ".2f"),
    ("Teff", "mc_teff", ".0f"),
)
_RECORDED = {
    "MC_MODEL": "Model",
    "MC_PRIOR": "Priors",
    "MC_FGFIT": "Foreground",
    "MC_VERS": "Release",
}


def write_report(
    table: Table,
    path: PathLike,
    title: str | None = None,
    *,
    model: ModelLike | None = None,
    columns: Columns = None,
    survey: Surveys = None,
    system: Systems = None,
    overwrite: bool = False,
) -> None:
    """Write one self-contained HTML page on a classified table.

    It has the counts, the census with its luminosity functions, the diagrams, the best candidates of each class and
    the provenance. What the table can't support, such as an HR diagram without a distance, is left out.

    Parameters
    ----------
    table : astropy.table.Table
        A result of `classify`.
    path : str or path-like
        The page to write.
    title : str, optional
        By default, it is made from the table's name.
    model : str, os.PathLike or Model, optional
        As given to `classify`. It is needed only if the table's format lost it.
    columns, survey, system : optional
        Likewise.
    overwrite : bool, optional
        Replace the file if it exists.

    Examples
    --------
    >>> write_report(classify(stars, distance="M33"), "m33.html")  # doctest: +SKIP
    """
    check_output(path, overwrite)
    result, tally = Classified(table, model, columns, survey, system), Tally().add(table)
    page = Page(title or f"Classes of {table.meta.get('name', 'a catalogue')}")
    if note := table.meta.get("MC_NOTE"):
        page.text(str(note))
    page.text(
        f"Of {len(table):,} rows, {np.sum(result.given != ''):,} have a class "
        f"and {result.reliable.sum():,} are reliable. "
        "The classes are a model's, from photometry alone: only a spectrum confirms one."
    )
    for gap in gaps(table):
        page.text(f"Missing from the archives: {gap}")
    if len(table):
        counts = tally.classes()
        page.heading("Counts")
        page.table(counts[counts["rows"] > 0])
    if len(flags := tally.flags()):
        page.heading("Why rows are not reliable")
        page.table(flags)
        page.text("A row may have several flags.")
    field = Field(result)
    _census(page, field)
    _diagrams(page, result)
    _candidates(page, field)
    _provenance(page, result)
    page.write(path, overwrite)


def _census(page: Page, field: Field) -> None:
    if not field.has_massive_stars or not field.has_class.any() or why_no_luminosities(field):
        return
    stars = Stars(field, field.sought, with_luminosities=True)
    counts = census_of(stars, split(field))
    page.heading("Census")
    page.text(
        "How many stars of each class the table holds, with a 68% interval from low to high. The shares of the classes "
        "are fitted to this field. Above complete_logL, the count is estimated to be complete."
    )
    page.table(worth_printing(counts))
    page.items(counts.meta["comments"])
    tables = luminosity_functions(stars, [[name] for name in SUPERGIANTS if name in stars.names])
    if any(len(worth_printing(table)) for table in tables):
        page.figure(draw_counts(tables, field.result.classes, figure=Figure()), "Luminosity functions.")
        page.items([sentence for table in tables for sentence in table.meta["comments"]])


def _diagrams(page: Page, result: Classified) -> None:
    """Add each diagram that would show some rows."""
    colours: dict[tuple[str, str], str] = {}
    if len(result.bands) > 1:
        colours[default_axes(result, "cmd")] = "Colour-magnitude diagram, in bands that most rows have."
    if len(result.bands) > 1 and result.reliable.any():
        caption = "Colour-magnitude diagram, in bands that most reliable rows have."
        colours.setdefault(default_axes(result, "cmd", reliable_only=True), caption)
    if len(result.bands) > 2:
        colours[default_axes(result, "ccd")] = "Colour-colour diagram."
    figures = [
        (draw(result, "cmd", x, y, figure=Figure()), caption)
        for (x, y), caption in colours.items()
        if np.isfinite(axis(result, x).values + axis(result, y).values).any()
    ]
    if np.isfinite(result.distmod).any() and np.isfinite(axis(fitted := _fitted(result), "mc_logL").values).any():
        caption = "Hertzsprung-Russell diagram. A hot star without an ultraviolet band has no temperature."
        if len(fitted.table) < len(result.table):
            caption += f" It shows {len(fitted.table):,} of the rows, with the reliable ones chosen first."
        figures.append((draw(fitted, "hr", figure=Figure()), caption))
    if (positions := find_positions(result.table, result.columns)) and np.isfinite(positions[0]).any():
        figures.append((draw(result, "sky", figure=Figure()), "Sky map."))
    if figures:
        page.heading("Diagrams")
    for figure, caption in figures:
        page.figure(figure, caption)


def _fitted(result: Classified) -> Classified:
    """Return a result with its properties; or, if it is long and lacks them, some of its rows."""
    if len(result.table) > _MOST_FITTED and "mc_logL" not in result.table.colnames:
        rows = np.random.default_rng(0).permutation(len(result.table))
        result = result.of(result.table[rows[np.argsort(~result.reliable[rows], kind="stable")[:_MOST_FITTED]]])
    return with_properties(result)


def _candidates(page: Page, field: Field) -> None:
    """List the first of the `targets` of each class. Contaminants are nobody's candidates."""
    result = field.result
    names = [name for name in field.sought if (result.reliable & (result.given == name)).any()]
    if not names:
        return
    best = targets_of(field, dict.fromkeys(names, _BEST))
    best = best[result.reliable[best["target_row"]] & (result.given[best["target_row"]] == best["target_class"])]
    if len(best):
        page.heading("Best candidates")
        page.text(
            "They are ranked by their probability in this field, and the near-certain by luminosity. "
            'Rows count from 0, as in Python: plot("star", row=...) shows why one has its class.'
        )
    for name in result.classes:
        if len(rows := best[best["target_class"] == name]):
            page.heading(f"{name}: {np.sum(result.reliable & (result.given == name)):,} reliable", 3)
            page.table(_rows_in_brief(result.of(rows)))


def _rows_in_brief(result: Classified) -> Table:
    """Return what identifies and describes a few targets, without the columns that are blank in all."""
    table, ids = result.table, identifiers(result.table)
    positions = zip(("RA", "Dec"), find_positions(table, result.columns) or (), strict=False)
    measures = [(label, values, ".6f") for label, values in positions]
    for label, column, form in _SHOWN:
        if column in table.colnames:
            measures.append((label, axis(result, column).values, form))
    measures += [(band.label, result.magnitudes(band), ".2f") for band in shown_bands(result)]
    columns = [Column(table["target_row"], "row"), *([] if ids is None else [ids])]
    columns += [Column(values, label, format=form) for label, values, form in measures if np.isfinite(values).any()]
    brief = Table()
    brief.add_columns(columns, rename_duplicate=True)
    return brief


def _provenance(page: Page, result: Classified) -> None:
    meta = result.table.meta
    page.heading("Provenance")
    facts = {name: meta[key] for key, name in _RECORDED.items() if key in meta}
    if "MC_MODEL" not in meta:
        facts["Model"] = "Not recorded: CSV and TSV files keep no metadata."
    facts["Columns"] = f"{result.column_map.bands}. {result.column_map.unused_note()}"
    if result.card:
        training, scores = result.card["training"], result.card["scores"]
        facts["Training data"] = f"{training['stars']:,} stars. {training['credit']}"
        if synthetic := [name for name in result.column_map.bands if name in training.get("synthetic_bands", ())]:
            facts["Untested bands"] = f"{', '.join(synthetic)}: the model knows them from synthetic colours alone."
        if {"accuracy", "reliable_accuracy", "method"} <= set(scores):
            facts["Accuracy on those"] = (
                f"{scores['accuracy']:.2f}, and {scores['reliable_accuracy']:.2f} if reliable ({scores['method']})"
            )
    for asked in read_record(result.table):
        name = ", ".join(filter(None, (asked.survey, asked.table)))
        facts[name] = f"{asked.rows:,} sources {asked.url} {asked.date}"
    page.facts(facts)
    page.heading("What to cite")
    page.text(
        f"astro_massclass, and {SDSS_PAPER if result.is_sdss else MASSIVE_PAPER}. "
        "Credit the surveys that the photometry is from, too."
    )
