"""Classify a pandas DataFrame, or a Dask DataFrame or LSDB catalogue partition by partition."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from astropy.table import Column, MaskedColumn, Table

from ..io.values import plain
from ..models.load import ModelLike, resolve_model
from ..models.results import is_result_column

_NULLABLE = {"U": "string", "b": "boolean"}


def classify_frame(
    frame: Any, classify: Callable[..., Table], model: ModelLike, quiet: bool, options: dict[str, Any]
) -> Any:
    """Return a frame of the same kind with the ``mc_*`` columns added. A lazy frame stays lazy."""
    # The first rows settle the model, and show mistakes in the call now and not on a worker.
    with warnings.catch_warnings(action="ignore"):  # there may be fewer
        first = frame if isinstance(frame, pd.DataFrame) else frame.head(1000)
    model = resolve_model(model, _table(first), options["columns"])
    one = partial(_classified, classify=partial(classify, model=model, **options))
    if first is frame:
        return one(frame, quiet=quiet)
    return frame.map_partitions(partial(one, quiet=True), meta=one(first, quiet=quiet).iloc[:0])


def _table(frame: pd.DataFrame) -> Table:
    """View a frame's simple columns as a table. Nested and dated columns hold no photometry."""
    table = Table()
    for name, series in frame.items():
        if pd.api.types.is_numeric_dtype(series.dtype):
            values = series.to_numpy(float, na_value=np.nan)
        elif pd.api.types.is_string_dtype(series.dtype) or isinstance(series.dtype, pd.CategoricalDtype):
            values = series.to_numpy(object, na_value=None)
        else:
            continue
        table.add_column(Column(values, copy=False), name=str(name), copy=False)
    return table


def _classified(frame: pd.DataFrame, classify: Callable[..., Table], quiet: bool) -> pd.DataFrame:
    result = classify(_table(frame), quiet=quiet)
    out = frame.drop(columns=[name for name in frame.columns if is_result_column(str(name))])
    for name in result.colnames:
        if name not in map(str, out.columns):
            values, mask = plain(result[name])
            if values.dtype.kind == "U" or (values.dtype.kind == "b" and isinstance(result[name], MaskedColumn)):
                values = pd.array(values, dtype=_NULLABLE[values.dtype.kind])
                values[np.array(mask)] = pd.NA
            out[name] = values
    out.attrs = {**frame.attrs, **result.meta}
    return out
