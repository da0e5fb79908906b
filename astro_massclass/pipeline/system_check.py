"""Notice magnitudes that are being read in the wrong system, because the table doesn't say which they are in."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..columns.column_map import BandColumn, BandColumns
from ..errors import ColumnError, listed
from ..hints import Floats
from ..io.limits import BLOCK_ROWS
from ..models.load import load_model
from ..models.model import Model
from ..photometry.stars import Photometry
from ..surveys.records import SYSTEM_NAMES
from ..surveys.registry import band_named, known_surveys

# Below this offset, in magnitudes, the two systems can't be told apart from colours.
_CLEAR_OFFSET = 0.8
# Enough to know the mean below to 0.2.
_ROWS_TRIED = 200
# Most tables are plainly in their own system, so rows are tried this many at a time, until that is clear.
_ROWS_AT_A_TIME = 25
# No row counts for more than this log-likelihood ratio, so that a few odd sources can't decide.
_MOST_OF_A_ROW = 5.0
# The mean ratio must pass this. For the real Vega catalogues that the model was built from, it is below zero.
_LEAST_MEAN = 0.5
# And it must pass it by this over the root of the number of rows: about twice the mean's own error.
_MARGIN = 4.0
# The trial ends early if the mean falls short of what is needed by this many of its errors.
_CLEARLY_SHORT = 4.0
#: With this many rows, a verdict on the whole column is safe enough to refuse the table. Fewer are flagged.
ENOUGH_ROWS = 20
_OTHER = {"vega": "ab", "ab": "vega"}


@dataclass
class _Suspicion:
    """That some surveys' bands are in the other system, with a sample of the rows that can show it.

    The sample is the rows with the lowest keys. A key comes from the row's magnitudes, so the sample is the same in
    whatever order and chunks the rows come.
    """

    columns: list[BandColumn]
    #: The rows that can show it. They are counted only until the sample is full.
    n_rows: int = 0
    #: The keys and their rows, as one value, since Dask's threads replace it while others read it.
    sample: tuple[Floats, Photometry] | None = None

    def add(self, stars: Photometry, keys: Floats) -> None:
        names = {where.band.name for where in self.columns}
        places = [k for k, band in enumerate(stars.bands) if band.name in names]
        sample = self.sample
        rows = np.flatnonzero(keys < (sample[0][-1] if sample and len(sample[0]) == _ROWS_TRIED else np.inf))
        rows = rows[np.isfinite(stars.mag[rows[:, None], places]).any(axis=1)]
        if not len(rows):
            return
        self.n_rows += len(rows)
        rows = rows[np.unique(keys[rows], return_index=True)[1][:_ROWS_TRIED]]
        keys, mag, err = keys[rows], stars.mag[rows], stars.err[rows]
        if sample is not None:
            old_keys, old = sample
            keys, mag, err = np.concatenate([old_keys, keys]), np.vstack([old.mag, mag]), np.vstack([old.err, err])
        kept = np.unique(keys, return_index=True)[1][:_ROWS_TRIED]
        self.sample = keys[kept], Photometry.of(mag[kept], err[kept], stars.bands)

    def strength(self, model: Model) -> float:
        """Return by how much the other system is likelier than is needed to believe in it; 0 if it isn't."""
        if self.sample is None:
            return 0.0
        _, stars = self.sample
        shifts = {w.band.name: w.band.to_ab(_OTHER[str(w.system)]) - w.band.to_ab(w.system) for w in self.columns}
        other = stars.with_mag(stars.mag + [shifts.get(band.name, 0.0) for band in stars.bands])
        needed, ratios = _LEAST_MEAN + _MARGIN / np.sqrt(len(stars)), np.empty(0)
        for start in range(0, len(stars), _ROWS_AT_A_TIME):
            rows = slice(start, start + _ROWS_AT_A_TIME)
            more = model.log_density(other[rows]) - model.log_density(stars[rows])
            ratios = np.append(ratios, np.clip(more, -_MOST_OF_A_ROW, _MOST_OF_A_ROW))
            # A few rows may all happen to say little, so their scatter is taken to be 1 at least.
            if ratios.mean() + _CLEARLY_SHORT * max(ratios.std(), 1) / np.sqrt(len(ratios)) < needed:
                return 0.0
        strength = float(ratios.mean() - needed)
        # Rows that fit neither system have some other fault, such as a bad match.
        return 0.0 if strength <= 0 or model.predict(other).flags["outlier"].mean() > 0.5 else strength


class SystemCheck:
    """Follows the chunks of a table, and then judges the systems that only convention gave its bands."""

    def __init__(self, bands: BandColumns, model: Model) -> None:
        self._model = model
        surveys: dict[str, list[BandColumn]] = {}
        for where in bands.values():
            survey = known_surveys().get(where.band.survey)
            if where.system_assumed and survey and len(survey.systems) != 1:
                surveys.setdefault(where.band.survey, []).append(where)
        groups = [group for group in surveys.values() if max(w.band.vega_to_ab for w in group) > _CLEAR_OFFSET]
        # A table that was put into one system has all its surveys in it.
        together = [[where for group in surveys.values() for where in group]] if groups and len(surveys) > 1 else []
        self._suspicions = [_Suspicion(columns) for columns in (*groups, *together)]

    def add(self, stars: Photometry) -> None:
        """Take note of some more rows."""
        if not self._suspicions:
            return
        # The records' own bands, since a model's copies of them lack their curves.
        stars = replace(stars, bands=tuple(band_named(band.name) or band for band in stars.bands))
        for start in range(0, len(stars), BLOCK_ROWS):
            block = stars[start : start + BLOCK_ROWS]
            keys = np.zeros(len(block))
            for k in range(len(block.bands)):  # an irrational factor spreads the keys evenly over all magnitudes
                keys += np.fmax(block.mag[:, k], 0) * (1e4 * np.pi**0.5 + k)
            keys = np.where(block.n_bands > 1, keys - np.floor(keys), np.nan)
            for suspicion in self._suspicions:
                suspicion.add(block, keys)

    def _likeliest(self, suspicions: list[_Suspicion]) -> _Suspicion | None:
        if not suspicions:
            return None
        model = self._model if self._model.reads_any_band else load_model("massive")
        strengths = [suspicion.strength(model) for suspicion in suspicions]
        return suspicions[int(np.argmax(strengths))] if max(strengths) > 0 else None

    def doubts_few_rows(self) -> bool:
        """Say whether the rows so far are far likelier in the other system, and too few for `verdict` to refuse."""
        return self._likeliest([one for one in self._suspicions if 0 < one.n_rows < ENOUGH_ROWS]) is not None

    def verdict(self) -> str | None:
        """Return a warning if a few rows are far likelier in the other system.

        Raises
        ------
        ColumnError
            If many are.
        """
        if (found := self._likeliest(self._suspicions)) is None:
            return None
        systems = {where.band.survey: str(where.system) for where in found.columns}
        names = [where.column for where in found.columns]
        system = str(found.columns[0].system)
        problem = (
            f"{listed(names)} are read as {SYSTEM_NAMES[system]} magnitudes, but they look like "
            f"{SYSTEM_NAMES[_OTHER[system]]}: the colours are far likelier so."
        )
        other = ",".join(f"{survey}={_OTHER[its]}" for survey, its in systems.items())
        advice = f"Say which with --system {other} or --system {system} (system=)."
        if found.n_rows >= ENOUGH_ROWS:
            raise ColumnError(problem, advice, "system", names)
        return f"{problem} {advice}"
