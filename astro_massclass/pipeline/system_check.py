"""Notice AB magnitudes that are being read as Vega ones, because the table doesn't say which they are."""

from __future__ import annotations

import numpy as np

from ..errors import ColumnError, listed
from ..models.model import Classification, Model
from ..models.reading import Reading

# Below this offset, in magnitudes, the two systems can't be told apart from colours.
_CLEAR_OFFSET = 0.8
_ROWS_TRIED = 300
# With this many rows, a verdict on the whole column is safe enough to refuse the table.
_ENOUGH_ROWS = 20
# A shorter table is refused if AB explains this many outliers, and another row would pass as reliable.
_ENOUGH_OUTLIERS = 3


def check_systems(model: Model, reading: Reading, prediction: Classification) -> str | None:
    """Return a warning if most rows have colours that no star has, and would not if a survey's bands were AB.

    Raises
    ------
    ColumnError
        If many rows show it. Some of the others would else get a confident wrong class.
    """
    is_outlier = prediction.flags.get("outlier")
    if is_outlier is None or not is_outlier.any():
        return None
    assumed = {
        k: where
        for k, band in enumerate(reading.stars.bands)
        if (where := reading.column_map.bands.get(band.name))
        if where.system_assumed and band.to_ab(band.system) > _CLEAR_OFFSET
    }
    surveys = {where.band.survey for where in assumed.values()}
    for suspects in [*([name] for name in sorted(surveys)), *([sorted(surveys)] if len(surveys) > 1 else [])]:
        shifted = {k: where for k, where in assumed.items() if where.band.survey in suspects}
        measured = np.isfinite(reading.stars.mag[: 100 * _ROWS_TRIED])
        n_shifted = measured[:, list(shifted)].sum(axis=1)
        rows = np.flatnonzero((n_shifted > 0) & (measured.sum(axis=1) >= n_shifted + 2))
        rows = rows[:: len(rows) // _ROWS_TRIED + 1]
        if 3 * is_outlier[rows].sum() <= len(rows):
            continue
        stars = reading.stars[rows]
        for k, where in shifted.items():
            stars.mag[:, k] -= where.band.vega_to_ab
        still = model.predict(stars).flags.get("outlier", np.zeros(len(rows), bool))
        if 3 * still.sum() <= is_outlier[rows].sum():
            names = [where.column for where in shifted.values()]
            problem = f"{listed(names)} are read as Vega magnitudes, but they look like AB: no star has such colours."
            advice = (
                f"Say which with --system {','.join(f'{name}=ab' for name in suspects)} or --system vega (system=)."
            )
            is_flagged = np.any(list(prediction.flags.values()), axis=0)[rows]
            is_clear = is_outlier[rows].sum() - still.sum() >= _ENOUGH_OUTLIERS
            if len(rows) >= _ENOUGH_ROWS or (is_clear and not is_flagged.all()):
                raise ColumnError(problem, advice, "system", names)
            return f"{problem} {advice}"
    return None
