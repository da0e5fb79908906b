"""Classify a pandas DataFrame, or a Dask DataFrame or LSDB catalogue partition by partition."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from astropy.table import Column, Table

from ..io.source import unique_names
from .step import Step
from .whole_frames import frame_values

if TYPE_CHECKING:
    from .classify import TableOrFrame


def with_results(frame: TableOrFrame, prepare: Callable[[Table], Step], quiet: bool) -> TableOrFrame:
    """Return a frame of the same kind with the columns of a step added. A lazy frame stays lazy."""
    # The first rows settle the columns, and show mistakes in the call now and not on a worker.
    first = _at_hand(frame)
    step = prepare(_table(first[:0]))
    out = _extended(first, step)
    if not quiet:
        step.log()
        step.warn()
    return out if first is frame else frame.map_partitions(partial(_extended, step=step), meta=out.iloc[:0])


def read_columns(frame: TableOrFrame, names: list[str]) -> list[Table]:
    """Return some columns of a frame; of a lazy one, its first rows."""
    rows = _at_hand(frame)
    return [_table(rows.set_axis(_names(rows), axis="columns")[names])]


def _at_hand(frame: TableOrFrame) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):  # there may be fewer
        return frame if isinstance(frame, pd.DataFrame) else frame.head(1000)


def _names(frame: pd.DataFrame) -> list[str]:
    """Return the names as text. Those that a frame repeats are numbered, as in a file."""
    return unique_names(map(str, frame.columns))


def _table(frame: pd.DataFrame) -> Table:
    """View a frame's simple columns as a table. Nested and dated columns hold no photometry."""
    table = Table(meta={key: value for key, value in frame.attrs.items() if str(key).startswith("MC_")})
    for name, (_, series) in zip(_names(frame), frame.items(), strict=True):
        if pd.api.types.is_numeric_dtype(series.dtype):
            values = series.to_numpy(float, na_value=np.nan)
        elif pd.api.types.is_string_dtype(series.dtype) or isinstance(series.dtype, pd.CategoricalDtype):
            values = series.to_numpy(object, na_value=None)
        else:
            continue
        table.add_column(Column(values, copy=False), name=name, copy=False)
    return table


def _extended(frame: pd.DataFrame, step: Step) -> pd.DataFrame:
    named = frame.set_axis(_names(frame), axis="columns")
    results = step.results(_table(named[[name for name in named.columns if name in step.needed]]))
    step.finish()
    out = frame.drop(columns=[name for name in frame.columns if str(name) in step.replaced])
    for name in results.colnames:
        is_given = name == "mc_foreground" and name in frame.columns
        out[name] = frame[name].array if is_given else frame_values(results[name])
    out.attrs = {**frame.attrs, **results.meta}
    return out
