"""What the panel says of the star that was clicked."""

from __future__ import annotations

import numpy as np
from astropy.table import Table

from ...errors import MassclassError
from ...models.results import FLAGS, probability_columns
from ...pipeline.properties import NOT_FITTED, properties
from ...report.few_rows import flags_of, number_of, property_phrases, row_name
from ...values import booleans, texts
from ..result import Result
from .products import STAR_PICTURES
from .wording import reworded

# Less probable classes are left out of a star's list.
_LEAST_SHOWN = 0.005
# What a browser can print better than a terminal.
_SYMBOLS = {"+/-": "±", "sun": "☉", "chi2": "χ²"}


class StarView:
    """One row of a result, with its fit."""

    def __init__(self, result: Result, row: int) -> None:
        star = result.table[row : row + 1]
        self.name = row_name(result.table, row)
        self.given = str(texts(star["mc_class"])[0])
        self.is_reliable = bool(booleans(star["mc_reliable"]).filled(False)[0])
        self.flags = {flag: reworded(FLAGS.get(flag, "")) for flag in flags_of(star)}
        each = {name: number_of(star, column) for name, column in probability_columns(star).items()}
        self.probabilities = sorted(((p, name) for name, p in each.items() if p >= _LEAST_SHOWN), reverse=True)
        has_distance = np.isfinite(number_of(star, "mc_distmod"))
        try:
            self.fitted, self.why_not_fitted = _fitted(star, result), "The bands don't constrain it."
        except MassclassError as error:  # the rest of the card stands without it
            self.fitted, self.why_not_fitted = [], reworded(error)
        kinds = ["star", "sed"] if has_distance else ["star"]
        if self.fitted:
            kinds = ["sed", "star"]
        self.pictures = {kind: STAR_PICTURES[kind] for kind in kinds if star["mc_n_bands"][0]}


def _fitted(star: Table, result: Result) -> list[str]:
    """Return each fitted property as a phrase, or refuse with the reason why there can be none."""
    if np.isnan(number_of(star, "mc_distmod")):
        raise MassclassError("It needs a distance. Give --distance.")
    if (given := texts(star["mc_class"])[0]) in NOT_FITTED:
        raise MassclassError(f"A source of class {given} is no single star of the host.")
    phrases = property_phrases(properties(star, result.settings.model, quiet=True))
    for letters, symbol in _SYMBOLS.items():
        phrases = [phrase.replace(letters, symbol) for phrase in phrases]
    return phrases
