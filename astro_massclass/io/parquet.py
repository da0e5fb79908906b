"""Parquet files, in chunks, with units and descriptions kept the way astropy keeps them."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from astropy.table import Table

from .arrow import converting, to_array, to_values
from .limits import chunk_rows
from .metadata import apply_yaml, make_yaml
from .source import Source, as_column, unique_names

_YAML = b"table_meta_yaml"


class ParquetSource(Source[pa.RecordBatch]):
    """A Parquet file."""

    format, name = "parquet", ""

    def __init__(self, path: Path) -> None:
        with pq.ParquetFile(path) as file:
            self.file, self.schema, self.rows = path, file.schema_arrow, file.metadata.num_rows
        self.names, self.notes = unique_names(self.schema.names), self.schema.metadata or {}
        self.nothing = pa.record_batch([pa.nulls(0, field.type) for field in self.schema], schema=self.schema)
        self.masked = [name for name in self.names if _YAML in self.notes and f"{name}.mask" in self.names]
        self.copied = [name for name in self.names if name not in [f"{masked}.mask" for masked in self.masked]]
        self.shapes: dict[str, list[int]] = {}
        self.header = Table({name: as_column(self.values(self.nothing, name)) for name in self.copied})
        self.yaml = apply_yaml(self.header, self.notes.get(_YAML, b"").decode().splitlines())
        for about in self.yaml.get("datatype", []):
            if shape := re.search(r"\[[\d,]+\]", about.get("subtype", "")):
                self.shapes[about["name"]] = json.loads(shape[0])

    def parts(self) -> Iterator[pa.RecordBatch]:
        """Yield record batches."""
        with pq.ParquetFile(self.file, pre_buffer=False, buffer_size=2**20) as file:
            yield from (
                file.iter_batches(chunk_rows(len(self.names)), use_threads=False) if self.rows else [self.nothing]
            )

    def values(self, part: pa.RecordBatch, name: str) -> np.ndarray:
        """Convert one column."""
        array = part.column(self.names.index(name))
        if name in self.shapes:
            return to_values(pc.list_flatten(array, recursive=True)).reshape(len(array), *self.shapes[name])
        # astropy stores bytes that are text as binary.
        return to_values(array.cast(pa.string()) if f"table::len::{name}".encode() in self.notes else array)


def write_parquet(
    chunks: Iterable[tuple[pa.RecordBatch, Table]], file: IO[bytes], header: Table, base: ParquetSource | None
) -> None:
    """Write a row group for each chunk."""
    kept = [base.names.index(name) for name in base.kept] if base else []
    fields = [base.schema.field(k) for k in kept] if base else []
    widths: dict[str, int] = {}
    with ExitStack() as stack:
        writer = None
        for part, table in chunks:
            arrays = [part.column(k) for k in kept]
            for place, name in enumerate(header.colnames, len(kept)):
                with converting(table[name], "Parquet"):
                    array = to_array(table[name])
                    fields += [] if writer else [pa.field(name, array.type)]
                    arrays.append(array.cast(fields[place].type))
                if pa.types.is_string(array.type):
                    widths[name] = max(widths.get(name, 1), pc.max(pc.binary_length(array)).as_py() or 0)
            if writer is None:
                # With a small dictionary, the search for repeats soon gives up on columns that have none.
                writer = pq.ParquetWriter(file, pa.schema(fields), dictionary_pagesize_limit=2**17, store_schema=False)
                stack.enter_context(writer)
            writer.write_table(pa.table(arrays, schema=writer.schema))
        notes = dict(base.notes) if base else {}
        notes[_YAML] = make_yaml(header, header.meta, base)
        notes |= {f"table::len::{name}".encode(): str(width) for name, width in widths.items()}
        # The Arrow schema is stored here, not by the writer, since only now are the widths of the texts known.
        notes[b"ARROW:schema"] = base64.b64encode(pa.schema(fields, notes).serialize())
        if writer:
            writer.add_key_value_metadata(notes)
