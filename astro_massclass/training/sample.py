"""A labelled table, as the stars and classes that a recipe trains on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..columns.column_map import BandColumns
from ..columns.find import find_columns
from ..columns.names import simple, speller
from ..columns.request import OTHER_KEYS
from ..errors import ColumnError, MassclassError, listed
from ..hints import Bools, Floats, Ints
from ..models.card import Card
from ..models.reading import Options, deredden, map_columns, read_stars
from ..models.results import require_table
from ..models.sdss.patterns import pattern_parameters
from ..photometry.extract import extract
from ..photometry.stars import MIN_BANDS, Photometry
from ..surveys.conventions import SHORT_NAMES
from ..surveys.records import Band
from ..surveys.registry import MASSIVE_BANDS, SDSS_BANDS, band_named
from ..values import column_named, texts, unit_of
from .labels import named_classes, read_labels
from .recipes import Recipe
from .sdss_cuts import passes_sdss_cuts

#: The most bands of a model that is trained from scratch.
MAX_BANDS = 30
# The card lists this many of the labels that were left out: the commonest.
_LABELS_LISTED = 30


@dataclass(frozen=True)
class Sample:
    """Stars with classes.

    Attributes
    ----------
    y
        Each star's place in `classes`.
    rows
        Each star's row in the table.
    ebv
        The mean E(B-V) towards the stars, to which all were corrected.
    examples
        For some classes, the magnitudes of outside examples.
    about
        What the model card says of the table.
    """

    recipe: Recipe
    bands: tuple[Band, ...]
    parameters: tuple[str, ...]
    classes: tuple[str, ...]
    stars: Photometry
    y: Ints
    rows: Ints
    ebv: float
    examples: dict[str, Floats]
    about: Card

    @classmethod
    def for_testing(cls, recipe: Recipe, classes: tuple[str, ...], stars: Photometry, y: Ints) -> Sample:
        """Return all rows of a table that was read for a trained model."""
        return cls(recipe, stars.bands, (), classes, stars, y, np.arange(len(y)), ebv=0.0, examples={}, about={})

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: Ints | Bools | np.bool_ | slice) -> Sample:
        return replace(self, stars=self.stars[which], y=self.y[which], rows=self.rows[which])

    def with_mag(self, mag: Floats) -> Sample:
        """Return the same stars with other magnitudes."""
        return replace(self, stars=self.stars.with_mag(mag))

    def distinct(self) -> tuple[Ints, Ints]:
        """Return the places of the different stars, in order, and which of them each row is.

        Compilations list a star once for each reference. It must not be both trained and tested on.
        """
        _, first, which = np.unique(np.nan_to_num(self.stars.mag), axis=0, return_index=True, return_inverse=True)
        return np.sort(first), np.searchsorted(np.sort(first), first[which.ravel()])

    def without_small_classes(self, fewest: int = 1) -> Sample:
        """Drop the classes that have fewer stars than `fewest`."""
        kept = np.bincount(self.y, minlength=len(self.classes)) >= fewest
        part = self[kept[self.y]]
        return replace(part, classes=tuple(np.array(self.classes)[kept].tolist()), y=(np.cumsum(kept) - 1)[part.y])


def read_sample(
    table: Table,
    label: str,
    recipe: Recipe,
    options: Options,
    *,
    classes: Sequence[str] | None = None,
    enrich: Mapping[str, Table] | None = None,
    pattern: int = 1,
    select: bool = True,
) -> Sample:
    """Read a labelled table. With `select`, keep only the stars that the recipe can train on."""
    require_table(table)
    if classes is not None:
        classes = named_classes(table, label, recipe, classes)
    names, y = read_labels(table, label, recipe, classes)
    parameters = pattern_parameters(pattern)
    bands = _bands(table, recipe, options)
    column_map = map_columns(table, bands, parameters, options)
    if recipe.takes_missing_bands and (y >= 0).any():
        present = np.isfinite(extract(table, bands, column_map.bands).mag[y >= 0]).any(axis=0)
        bands = tuple(band for band, is_there in zip(bands, np.asarray(present), strict=True) if is_there)
    found = BandColumns({band.name: column_map.bands[band.name] for band in bands if band.name in column_map.bands})
    reading = read_stars(table, column_map, bands, parameters, options, None if recipe.uses_distance else ())
    if len(found) < (MIN_BANDS if recipe.takes_missing_bands else len(bands)):
        raise ColumnError(
            f"The recipe {recipe.name} needs {'three' if recipe.takes_missing_bands else 'all'} of the bands "
            f"{listed(b.name for b in recipe.bands)}, but the labelled stars have {listed(found)}.",
            "Name the columns with --column BAND=COL.",
            "columns",
        )
    kept = (y >= 0) & (recipe.extragalactic or passes_sdss_cuts(table, label))
    if select:
        kept &= _is_measured(reading.stars, found, recipe)
    known = reading.sightline.ebv[kept & np.isfinite(reading.sightline.ebv)]
    reference = float(known.mean()) if len(known) else 0.0
    deredden(reading, reference)
    if enrich and (not recipe.takes_missing_bands or not set(enrich) <= set(names)):
        raise MassclassError(f"enrich works with the recipes massive and sdss, and for the classes {listed(names)}.")
    examples = {name: _outside_examples(name, extra, bands) for name, extra in (enrich or {}).items()}
    left_out, counts = np.unique(texts(table[column_named(table, label, "label")])[y < 0], return_counts=True)
    about: Card = {
        "label": label,
        "columns": str(found),
        "rows_in_table": len(table),
        "labels_left_out": {
            str(left_out[k]): int(counts[k]) for k in np.argsort(-counts, kind="stable")[:_LABELS_LISTED]
        },
    }
    every_row = Sample(
        recipe, bands, parameters, names, reading.stars, y, np.arange(len(y)), reference, examples, about
    )
    sample = every_row[kept].without_small_classes()
    if len(sample.classes) < 2:
        raise ColumnError(
            f"Training needs two classes or more, but the stars with enough photometry and a label in '{label}' have "
            f"{listed(sample.classes)}. Labels without a class: {listed(about['labels_left_out'], 10)}."
        )
    return sample


def _outside_examples(name: str, table: Table, bands: tuple[Band, ...]) -> Floats:
    """Return the magnitudes of a table that enriches the class `name`."""
    stars = extract(table, bands, map_columns(table, bands, (), Options()).bands)
    is_usable = stars.n_bands >= MIN_BANDS
    if not is_usable.any():
        raise ColumnError(f"The table that enriches {name} has no row with three bands.")
    return stars.mag[is_usable]


def _bands(table: Table, recipe: Recipe, options: Options) -> tuple[Band, ...]:
    """Return the bands to train on.

    They are exactly those that `columns` names, if it names enough, and any that the recipe doesn't have. Else they
    are the recipe's; or all that the table has, where it has too few of those or `columns` adds another survey's.
    """
    keys = {key: name for key, name in (options.columns or {}).items() if not key.lower().endswith(("_err", "_error"))}
    named = {key: name for key, name in keys.items() if key.lower() not in OTHER_KEYS}
    usual = MASSIVE_BANDS if recipe.extragalactic else SDSS_BANDS
    usual_names = {name: band for band in usual for name in (band.name, band.filter)}
    usual_names |= {short: usual_names[name] for short, name in SHORT_NAMES.items() if name in usual_names}
    if set(named) <= set(usual_names):
        if recipe.takes_missing_bands and recipe.extragalactic:
            found = find_columns(table, options.columns, options.survey, options.system, bands=usual).bands
            if len(found) < MIN_BANDS or options.survey:
                found = find_columns(table, options.columns, options.survey, options.system).bands
                return tuple(where.band for where in found.values()) or usual
        return recipe.bands
    are_known = all(band_named(key) or simple(key) in speller().tokens for key in named)
    if len(named) < MIN_BANDS and are_known and recipe.takes_missing_bands:
        found = find_columns(table, options.columns, options.survey, options.system).bands
        return tuple(where.band for where in found.values())
    if not MIN_BANDS <= len(named) <= MAX_BANDS or recipe.method == "forest":
        raise ColumnError(
            f"{listed(set(named) - set(usual_names))} is no band of the recipe {recipe.name}. To train on bands of "
            f"your own, name all of them ({MIN_BANDS} to {MAX_BANDS}), from blue to red, with any recipe but "
            "sdss-paper."
        )
    bands = []
    for key, given in named.items():
        name = column_named(table, given, key)
        own = Band(key, None, None if unit_of(table[name]) in (None, u.mag) else "ab")
        bands.append(replace(usual_names.get(key) or band_named(key) or own, column=name))
    return tuple(bands)


def _is_measured(stars: Photometry, found: BandColumns, recipe: Recipe) -> Bools:
    if recipe.takes_missing_bands:
        return stars.n_bands >= MIN_BANDS
    complete = (stars.n_bands == len(found)) & np.isfinite(stars.parameters).all(axis=1)
    if recipe.extragalactic:  # section 3.4: a secure measurement has an error
        complete &= np.isfinite(stars.err[:, np.isfinite(stars.err).any(axis=0)]).all(axis=1)
    return np.asarray(complete)
