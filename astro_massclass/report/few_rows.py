"""A table of a few rows, star by star and in words."""

from __future__ import annotations

from functools import partial

import numpy as np
from astropy.table import Table

from ..columns.ids import id_texts
from ..models.load import ModelLike
from ..models.results import FLAGS, probability_columns
from ..pipeline.classified import Classified
from ..values import booleans, numbers, texts

#: A table of at most this many rows is better read star by star than as counts.
FEW = 10

# Each fitted column's name and unit, as they are printed.
_PARAMETERS = {
    "mc_logL": ("log L", ""),
    "mc_teff": ("Teff", " K"),
    "mc_av": ("A_V", " mag"),
    "mc_radius": ("radius", " Rsun"),
    "mc_mass": ("initial mass", " Msun"),
    "mc_age": ("age", " Myr"),
    "mc_mdot": ("mass loss", " Msun/yr"),
    "mc_ir_excess": ("excess", " mag"),
}
# A runner-up is named from this probability on.
_WORTH_NAMING = 0.05
# So many properties fit a terminal's line and a figure's foot.
_IN_A_LINE = 4


def with_error(value: float, error: float) -> str:
    """Print a value with as many digits as two of its error's."""
    if not error > 0:
        return f"{value:.3g}"
    if abs(value) + error < 1e-2:
        power = int(np.floor(np.log10(abs(value) + error)))
        return f"({value / 10**power:.1f} +/- {error / 10**power:.1f})e{power}"
    digits = min(1 - int(np.floor(np.log10(error))), 2)
    return f"{round(value, digits):.{max(digits, 0)}f} +/- {round(error, digits):.{max(digits, 0)}f}"


def row_name(table: Table, row: int) -> str:
    """Name a row by its id and its number, which is counted from 0."""
    (key,) = id_texts(table, slice(row, row + 1))
    return f"{key} (row {row})" if key else f"Row {row}"


def number_of(star: Table, name: str) -> float:
    """Return a number of a table of one row; NaN if it lacks the column."""
    return float(numbers(star[name], name)[0]) if name in star.colnames else np.nan


def flags_of(star: Table) -> list[str]:
    """Return the flags of a table of one row."""
    return [flag for flag in str(texts(star["mc_flags"])[0]).split(",") if flag]


def property_lines(star: Table) -> list[str]:
    """Return `property_phrases`, a few to a line."""
    phrases = property_phrases(star)
    return ["; ".join(phrases[start : start + _IN_A_LINE]) for start in range(0, len(phrases), _IN_A_LINE)]


def property_phrases(star: Table) -> list[str]:
    """Return a phrase for each fitted property that a table of one row has."""
    number = partial(number_of, star)

    def text(name: str) -> str:
        return str(texts(star[name])[0]) if name in star.colnames else ""

    phrases = []
    for name, (label, unit) in _PARAMETERS.items():
        if np.isfinite(number(name)):
            band = f" in {text('mc_ir_band')}" if name == "mc_ir_excess" else ""
            phrases.append(f"{label} {with_error(number(name), number(f'{name}_err'))}{unit}{band}")
    if text("mc_dust"):
        phrases.append(f"dust: {text('mc_dust')}")
    if np.isfinite(number("mc_fit_chi2")):
        phrases.append(f"reduced chi2 {number('mc_fit_chi2'):.1f}")
    return phrases


def describe_rows(table: Table) -> str:
    """Put each row's class, probabilities, flags and fitted properties in a few lines."""
    probabilities = {name: numbers(table[column], column) for name, column in probability_columns(table).items()}
    reliable, lines = booleans(table["mc_reliable"]).filled(False), ["Rows are counted from 0."]
    for k, (given, flags) in enumerate(zip(texts(table["mc_class"]), texts(table["mc_flags"]), strict=True)):
        ranked = sorted(((p[k], name) for name, p in probabilities.items() if p[k] >= _WORTH_NAMING), reverse=True)
        likely = ", ".join(f"{name} {p:.2f}" for p, name in ranked) if given else "no class"
        verdict = "reliable" if reliable[k] else f"not reliable ({flags.replace(',', ', ')})"
        lines += [f"{row_name(table, k)}: {likely}; {verdict}", *(f"  {line}" for line in property_lines(table[[k]]))]
    return "\n".join(lines)


def describe_star(star: Table, model: ModelLike) -> str:
    """Put the class, probabilities, bands and flags of a table's first row in a few lines."""
    result = Classified(star, model)
    bands = [
        f"{result.band(name).label} {mag[0]:.2f}{f' +/- {err[0]:.2f}' if np.isfinite(err[0]) else ''}"
        for name, (mag, err) in result.photometry.items()
        if np.isfinite(mag[0])
    ]
    ranked = sorted(result.probabilities.items(), key=lambda item: -item[1][0])
    lines = [class_in_words(result, 0), f"  Bands: {', '.join(bands) or 'none'}"]
    if result.given[0]:
        lines.insert(1, f"  Probabilities: {', '.join(f'{name} {p[0]:.2f}' for name, p in ranked)}")
    flags = [f"  Flag {flag}: {FLAGS.get(flag, '')}" for flag in flags_of(star)]
    return "\n".join(lines + (flags or ["  Flags: none"]))


def class_in_words(result: Classified, row: int) -> str:
    """Name a row's class, and say whether it is reliable."""
    name = result.given[row]
    return f"{name}, {'reliable' if result.reliable[row] else 'not reliable'}" if name else "no class"
