"""Parquet files, in chunks, with units and descriptions kept the way astropy keeps them."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from astropy.table import Column, Table

from .arrow import converting, to_array, to_values
from .limits import chunk_rows
from .metadata import apply_yaml, make_yaml
from .source import Source, as_column, unique_names
from .votable import open_votables
from .votable_out import extended

# Where astropy keeps its metadata.
_YAML = b"table_meta_yaml"
# Where TOPCAT and the archives keep a VOTable of theirs (VOParquet).
_VOTABLE = b"IVOA.VOTable-Parquet.content"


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
        described = open_votables(self.notes[_VOTABLE]) if _VOTABLE in self.notes else []
        self.votable = next((source for source in described if len(source.fields) == len(self.copied)), None)
        if self.votable:
            self.votable.describe(self.header)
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
        is_text = array.type == pa.binary() and f"table::len::{name}".encode() in self.notes
        return to_values(array.cast(pa.string()) if is_text else array)


def write_parquet(
    chunks: Iterable[tuple[pa.RecordBatch, Table]], file: IO[bytes], header: Table, base: ParquetSource | None
) -> None:
    """Write a row group for each chunk."""
    kept = [base.names.index(name) for name in base.kept] if base else []
    fields = [base.schema.field(k) for k in kept] if base else []
    fields += [pa.field(column.name, _array(column).type) for column in header.itercols()]
    widths = {field.name: 1 for field in fields[len(kept) :] if pa.types.is_string(field.type)}
    # With a small dictionary, the search for repeats soon gives up on columns that have none.
    with pq.ParquetWriter(file, pa.schema(fields), dictionary_pagesize_limit=2**14, store_schema=False) as writer:
        for part, table in chunks:
            added = {field.name: _array(table[field.name], field.type) for field in fields[len(kept) :]}
            widths = {name: max(n, pc.max(pc.binary_length(added[name])).as_py() or 0) for name, n in widths.items()}
            writer.write_table(pa.table([*(part.column(k) for k in kept), *added.values()], schema=writer.schema))
        notes = dict(base.notes) if base else {}
        notes[_YAML] = make_yaml(header, header.meta, base)
        if base and base.votable:  # TOPCAT ignores a VOTable that lacks a column
            notes[_VOTABLE] = extended(base.votable, header, base.dropped)
        notes |= {f"table::len::{name}".encode(): str(width) for name, width in widths.items()}
        # The Arrow schema is stored here, not by the writer, since only now are the widths of the texts known.
        notes[b"ARROW:schema"] = base64.b64encode(pa.schema(fields, notes).serialize())
        writer.add_key_value_metadata(notes)


def _array(column: Column, kind: pa.DataType | None = None) -> pa.Array:
    with converting(column, "Parquet"):
        return to_array(column).cast(kind) if kind else to_array(column)
