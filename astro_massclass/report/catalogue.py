"""The page for a classified catalogue."""

from __future__ import annotations

import json

import numpy as np
from astropy.table import Column, Table

from ..analysis.classified import Classified
from ..errors import MassclassError
from ..hints import Columns, PathLike
from ..io.values import id_column
from ..io.write import check_output
from ..models.load import ModelLike
from ..sky.positions import find_positions
from .diagrams import draw
from .page import MASSIVE_PAPER, SDSS_PAPER, Page
from .summary import Tally

_BEST = 10
_DIAGRAMS = {"cmd": "Colour-magnitude diagram", "ccd": "Colour-colour diagram", "sky": "Sky map"}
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
    overwrite: bool = False,
) -> None:
    """Write one self-contained HTML page on a classified table. `model` and `columns` are as for its ``plot``."""
    check_output(path, overwrite)
    result, tally = Classified(table, model, columns), Tally().add(table)
    page = Page(title or f"Classes of {table.meta.get('name', 'a catalogue')}")
    if note := table.meta.get("MC_NOTE"):
        page.text(str(note))
    page.text(
        f"Of {len(table):,} rows, {np.sum(result.given != ''):,} have a class "
        f"and {result.reliable.sum():,} are reliable. "
        "The classes are a model's, from photometry alone: only a spectrum confirms one."
    )
    page.heading("Counts")
    page.table(tally.classes())
    page.heading("Why rows are not reliable")
    if len(flags := tally.flags()):
        page.table(flags)
    page.text("A row may have several flags." if len(flags) else "No row has a flag.")
    page.heading("Diagrams")
    for kind, caption in _DIAGRAMS.items():
        try:
            page.figure(draw(result, kind), f"{caption}, of the rows that have both axes.")
        except MassclassError as error:
            page.text(f"{caption}: left out. {error}")
    _candidates(page, result)
    _provenance(page, result)
    page.write(path, overwrite)


def _candidates(page: Page, result: Classified) -> None:
    page.heading("Best candidates")
    table, positions, key = result.table, find_positions(result.table, result.columns), id_column(result.table)
    for name, probability in result.probabilities.items():
        rows = np.flatnonzero(result.reliable & (result.given == name))
        page.heading(f"{name}: {len(rows):,} reliable", 3)
        if len(rows := rows[np.argsort(-probability[rows], kind="stable")[:_BEST]]):
            columns = [Column(rows + 1, "row"), *([table[key][rows]] if key else [])]
            columns += [
                Column(values[rows], axis, format=".6f")
                for axis, values in zip(("RA", "Dec"), positions or (), strict=False)
            ]
            columns.append(Column(probability[rows], "probability", format=".3f"))
            columns += [
                Column(mag[rows], result.band(band).label, format=".2f") for band, (mag, _) in result.photometry.items()
            ]
            best = Table()
            best.add_columns(columns, rename_duplicate=True)
            page.table(best)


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
