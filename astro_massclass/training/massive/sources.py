"""The sources that the network learns from: real ones, completed in every filter, and simulated ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from astropy.table import Table

from ...hints import Arrays, Bools, Floats, Ints, Singles
from ...models.reading import Options, Reading, deredden, map_columns, read_stars
from ...sky.dust import map_reddening
from ...surveys.records import Band
from ...surveys.registry import band_named
from .catalogues import TABLES, TrainingTable
from .filters import FILTERS, NAMES, smooth_kernel
from .kinds import KIND_NAMES, N_HOST
from .populations import METALLICITY, Population

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

#: How many completions each source has. They agree in the bands that were measured, and differ in the others.
DRAWS = 4
#: The `Sources.table` of simulated sources.
SIMULATED = -1
#: The error in magnitudes that a training source is taken to have where its table states none.
USUAL_ERROR = 0.04

# The kinds whose simulated spectra complete a real source of a kind, where its own are too narrow.
_TEMPLATES = {"LBV": ("LBV", "BeBR", "BSG"), "blend": ("blend", "cluster"), "BeBR": ("BeBR", "LBV")}
# How far a measurement may lie from the smooth spectrum through the others, in magnitudes, since stars vary between
# surveys.
_SCATTER = 0.04
# Gaia's bands take in a star's neighbours, so they may lie farther.
_BLENDED = {"gaia.BP": 0.25, "gaia.RP": 0.25, "gaia.G": 0.1}


@dataclass(frozen=True)
class Sources:
    """Arrays with a row for each source.

    Attributes
    ----------
    magnitudes
        AB magnitudes, dereddened, in every filter: `DRAWS` rows for each source. In a host, they are absolute, and
        moved to the metallicity `METALLICITY`.
    errors
        Of the bands that were measured; NaN in the others.
    kind, table, row
        Its place among the kinds, in `TABLES` (or `SIMULATED`), and in that table's rows that have a kind.
    weight
        How many sources it stands for.
    """

    magnitudes: Singles
    errors: Singles
    kind: Ints
    weight: Floats
    table: Ints
    row: Ints

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, which: Ints | Bools) -> Sources:
        return Sources(*(getattr(self, field.name)[which] for field in fields(self)))


_Record = TypeVar("_Record", bound="DataclassInstance")


def concatenated(parts: Sequence[_Record]) -> _Record:
    """Put several records of arrays, such as `Sources`, one after another."""
    arrays = {field.name: np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(parts[0])}
    return replace(parts[0], **arrays)


def filters_of(arrays: Arrays) -> list[Band]:
    """Return a model's filters: its bands, and then its plain ones."""
    bands = [band_named(name) or Band(name, 1.0, "ab", extinction=1.0) for name in arrays["sed.bands"].tolist()]
    return [*bands, *(Band("", micron, "ab") for micron in arrays["sed.grid"])]


def read_training_table(table: Table, about: TrainingTable) -> Reading:
    """Read a table in all its bands, dereddened."""
    options = Options(ebv=about.ebv, distance=about.distance)
    column_map = map_columns(table, (), (), options)
    reading = read_stars(table, column_map, [where.band for where in column_map.bands.values()], (), options, None)
    ebv = reading.sightline.ebv
    if about.ebv is None and reading.positions:
        unknown = np.isnan(ebv) & np.isfinite(reading.positions[0] + reading.positions[1])
        ebv[unknown] = map_reddening(*(axis[unknown] for axis in reading.positions))
    deredden(reading, 0.0)
    return reading


def in_all_filters(reading: Reading, places: Sequence[int], n_filters: int) -> tuple[Floats, Floats]:
    """Return AB magnitudes and their errors, with each band at its place among the filters, and NaN elsewhere."""
    stars = reading.stars
    mag, err = np.full((2, len(stars), n_filters), np.nan)
    mag[:, places] = stars.mag + [band.to_ab(band.system) for band in stars.bands]
    err[:, places] = np.where(np.isnan(stars.mag), np.nan, np.nan_to_num(stars.err, nan=USUAL_ERROR))
    return mag, err


class Completer:
    """Draws whole spectra for a source: templates that fit its colours, each bent smoothly through its measurements."""

    def __init__(self, filters: Sequence[Band]) -> None:
        self._kernel = smooth_kernel(np.array([band.wavelength for band in filters], float), 0.15, 0.7)
        self._root = np.linalg.cholesky(self._kernel + 1e-8 * np.eye(len(filters)))
        self._scatter = np.array([_BLENDED.get(band.name, _SCATTER) for band in filters])

    def bends(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """Draw smooth deviations from a spectrum."""
        return np.asarray(rng.normal(size=(*shape, len(self._root))) @ self._root.T)

    def misfits(self, mag: Floats, err: Floats, templates: Floats) -> tuple[Floats, Floats]:
        """Return each template's chi-squared, and the map from the residuals in the measured bands to a bend."""
        seen = np.flatnonzero(np.isfinite(mag))
        kernel = self._kernel[:, seen] + 100  # the constant frees the brightness
        precision = np.linalg.inv(kernel[seen] + np.diag(err[seen] ** 2 + self._scatter[seen] ** 2))
        misfit = mag[seen] - templates[:, seen]
        misfit -= misfit.mean(axis=1, keepdims=True)
        return ((misfit @ precision) * misfit).sum(axis=1), precision @ kernel.T

    def complete(self, mag: Floats, err: Floats, templates: Floats, rng: np.random.Generator) -> Floats:
        """Return `DRAWS` spectra, which keep the measured magnitudes as they are."""
        seen = np.flatnonzero(np.isfinite(mag))
        chi2, to_bend = self.misfits(mag, err, templates)
        likelihood = np.exp(-0.5 * (chi2 - chi2.min()) / max(1, chi2.min() / len(seen)))
        drawn = templates[rng.choice(len(templates), DRAWS, p=likelihood / likelihood.sum())]
        drawn = drawn + 0.5 * self.bends((DRAWS,), rng)
        drawn += (mag[seen] - drawn[:, seen]).mean(axis=1, keepdims=True)
        drawn += (mag[seen] - drawn[:, seen]) @ to_bend
        drawn[:, seen] = mag[seen]
        return np.asarray(drawn)


def real_sources(data: Path, populations: dict[str, Population], rng: np.random.Generator, most: int | None) -> Sources:
    """Read and complete the sources of `TABLES`, at the `most` of each. No source's completion depends on another."""
    templates = [
        np.asfortranarray(np.concatenate([populations[one].magnitudes for one in _TEMPLATES.get(name, [name])]))
        for name in KIND_NAMES
    ]
    slopes = np.array([populations[name].slope for name in KIND_NAMES])
    completer, parts = Completer(FILTERS), []
    for place, about in enumerate(TABLES):
        table = about.read(data)
        reading, kinds = read_training_table(table, about), np.array([KIND_NAMES.index(k) for k in table["kind"]])
        mag, err = in_all_filters(reading, [NAMES.index(band.name) for band in reading.stars.bands], len(FILTERS))
        mag -= np.where(kinds < N_HOST, reading.stars.distmod, 0)[:, None]
        mag -= slopes[kinds] * np.nan_to_num(reading.sightline.metallicity - METALLICITY)[:, None]
        usable = np.flatnonzero((np.isfinite(mag).sum(axis=1) >= 3) & about.is_trusted(table))
        rows = np.sort(rng.permutation(usable)[: about.most][:most])
        spectra = [completer.complete(mag[row], err[row], templates[kinds[row]], rng) for row in rows]
        weights = np.array([about.weights.get(KIND_NAMES[kind], about.weights["*"]) for kind in kinds[rows]])
        part = Sources(
            magnitudes=np.array(spectra, np.float32),
            errors=err[rows].astype(np.float32),
            kind=kinds[rows],
            weight=weights,
            table=np.full(len(rows), place),
            row=rows,
        )
        parts.append(part)
    return concatenated(parts)


def simulated_sources(populations: dict[str, Population], rng: np.random.Generator) -> Sources:
    """Bend the simulated spectra a little, since no model is right. Those that stand for no source are left out."""
    completer, parts = Completer(FILTERS), []
    for name, population in populations.items():
        if n := int(np.count_nonzero(population.weight)):
            spectra = (population.magnitudes[:, None] + 0.3 * completer.bends((n, DRAWS), rng)).astype(np.float32)
            errors, kinds = np.full((n, len(FILTERS)), np.nan, np.float32), np.full(n, KIND_NAMES.index(name))
            parts.append(Sources(spectra, errors, kinds, population.weight, np.full(n, SIMULATED), np.arange(n)))
    return concatenated(parts)
