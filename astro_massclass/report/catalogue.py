"""The page for a classified catalogue."""

from __future__ import annotations

import json

import numpy as np
from astropy.table import Column, Table
from matplotlib.figure import Figure

from ..analysis.classified import Classified
from ..analysis.stellar import with_properties
from ..hints import Columns, Ints, PathLike, Surveys, Systems
from ..io.values import id_column
from ..io.write import check_output
from ..models.load import ModelLike
from ..sky.positions import find_positions
from .axes import axis, default_axes
from .diagrams import draw
from .page import MASSIVE_PAPER, SDSS_PAPER, Page
from .summary import Tally

_BEST = 10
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

    It has the counts, the census, the diagrams, the best candidates of each class and the provenance. What the table
    can't support, such as an HR diagram without a distance, is left out.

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
    if np.isfinite(result.distmod).any():
        result = with_properties(result)
    page = Page(title or f"Classes of {table.meta.get('name', 'a catalogue')}")
    if note := table.meta.get("MC_NOTE"):
        page.text(str(note))
    page.text(
        f"Of {len(table):,} rows, {np.sum(result.given != ''):,} have a class "
        f"and {result.reliable.sum():,} are reliable. "
        "The classes are a model's, from photometry alone: only a spectrum confirms one."
    )
    if len(table):
        counts = tally.classes()
        page.heading("Counts")
        page.table(counts[counts["rows"] > 0])
    if len(flags := tally.flags()):
        page.heading("Why rows are not reliable")
        page.table(flags)
        page.text("A row may have several flags.")
    _diagrams(page, result)
    _candidates(page, result)
    _provenance(page, result)
    page.write(path, overwrite)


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
    if "mc_logL" in result.table.colnames and np.isfinite(axis(result, "mc_logL").values).any():
        caption = "Hertzsprung-Russell diagram. A hot star without an ultraviolet band has no temperature."
        figures.append((draw(result, "hr", figure=Figure()), caption))
    if (positions := find_positions(result.table, result.columns)) and np.isfinite(positions[0]).any():
        figures.append((draw(result, "sky", figure=Figure()), "Sky map."))
    if figures:
        page.heading("Diagrams")
    for figure, caption in figures:
        page.figure(figure, caption)


def _candidates(page: Page, result: Classified) -> None:
    ranked = {}
    for name, probability in result.probabilities.items():
        if len(rows := np.flatnonzero(result.reliable & (result.given == name))):
            ranked[name] = rows[np.argsort(-probability[rows], kind="stable")]
    if ranked:
        page.heading("Best candidates")
        page.text('Rows count from 0, as in Python: plot("star", row=...) shows why one has its class.')
    for name, rows in ranked.items():
        page.heading(f"{name}: {len(rows):,} reliable", 3)
        page.table(_rows_in_brief(result.of(result.table[rows[:_BEST]]), rows[:_BEST], name))


def _rows_in_brief(result: Classified, numbers: Ints, name: str) -> Table:
    """Return what identifies and describes a few rows of one class, without the columns that are blank in all."""
    table, key = result.table, id_column(result.table)
    positions = zip(("RA", "Dec"), find_positions(table, result.columns) or (), strict=False)
    measures = [(label, values, ".6f") for label, values in positions]
    measures.append(("probability", result.probabilities[name], ".3f"))
    for label, column, form in (("log L", "mc_logL", ".2f"), ("Teff", "mc_teff", ".0f")):
        if column in table.colnames:
            measures.append((label, axis(result, column).values, form))
    measures += [(band.label, result.photometry[band.name][0], ".2f") for band in result.bands]
    columns = [Column(numbers, "row"), *([table[key]] if key else [])]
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
        if scores:
            facts["Accuracy on those"] = (
                f"{scores['accuracy']:.2f}, and {scores['reliable_accuracy']:.2f} if reliable ({scores['method']})"
            )
    for asked in json.loads(meta.get("MC_FETCH", "[]")):
        facts[f"{asked['service']}, {asked['table']}"] = (
            f"{asked['rows']:,} sources {asked.get('url', '')} {asked.get('date', '')}"
        )
    page.facts(facts)
    page.heading("What to cite")
    page.text(
        f"astro_massclass, and {SDSS_PAPER if result.is_sdss else MASSIVE_PAPER}. "
        "Credit the surveys that the photometry is from, too."
    )
