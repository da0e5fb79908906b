"""Parquet files, a chunk at a time, with units and descriptions kept the way astropy keeps them."""

from __future__ import annotations

import functools
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table, meta

from .arrow import flattened, rebatched, to_array, to_column
from .limits import chunk_rows
from .source import Source

_HEADER = b"table_meta_yaml"


def read_parquet(path: Path) -> Source:
    """Open a Parquet file."""
    schema = pq.read_schema(path)
    stored = (schema.metadata or {}).get(_HEADER)
    header = meta.get_header_from_yaml(stored.decode().split("\n")) if stored else {}

    shapes = {
        about["name"]: json.loads(shape[0])
        for about in header.get("datatype", [])
        if (shape := re.search(r"\[[\d,]+\]", about.get("subtype", "")))
    }

    def column(part: Any, name: str) -> Column:
        kind = part[name].type
        if name in shapes:  # Parquet itself has only lists of any length
            while pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
                kind = kind.value_type
            kind = functools.reduce(pa.list_, reversed(shapes[name]), kind)
        return to_column(part[name].cast(kind), name)

    def chunks() -> Iterator[Table]:
        rows = chunk_rows(len(schema))
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
            for part in rebatched(file.iter_batches(rows, use_threads=False), schema, rows):
                yield _described(Table([column(part, name) for name in schema.names], copy=False), header)

    return Source("", pq.read_metadata(path).num_rows, chunks)


def _described(table: Table, header: dict[str, Any]) -> Table:
    table.meta.update(header.get("meta", {}))
    table.meta.pop("__serialized_columns__", None)
    for about in header.get("datatype", []):
        if (name := about["name"]) in table.colnames:
            if f"{name}.mask" in table.colnames:  # how astropy stores a mask
                table[name] = MaskedColumn(table[name], mask=table[f"{name}.mask"])
                del table[f"{name}.mask"]
            column = table[name]
            column.description, column.meta = about.get("description"), dict(about.get("meta", {}))
            column.unit = u.Unit(about["unit"], parse_strict="silent") if "unit" in about else None
    return table


def write_parquet(tables: Iterable[Table], file: IO[bytes]) -> None:
    """Write the chunks of one table, a row group for each."""
    chunks = map(flattened, tables)
    first = next(chunks)
    schema = pa.schema([(column.info.name, to_array(column).type) for column in first.itercols()])
    template = Table(first[:0])
    for field in schema:
        if pa.types.is_string(field.type):
            template[field.name] = template[field.name].astype(str)
    widths = {field.name: 1 for field in schema if pa.types.is_string(field.type)}
    header = {_HEADER: "\n".join(meta.get_yaml_from_table(template))}
    with pq.ParquetWriter(file, schema.with_metadata(header), store_schema=False) as writer:
        for table in itertools.chain([first], chunks):
            part = pa.table([to_array(column) for column in table.itercols()], schema=schema)
            widths = {
                name: max(width, pc.max(pc.utf8_length(part[name])).as_py() or 0) for name, width in widths.items()
            }
            writer.write_table(part)
        writer.add_key_value_metadata(
            header | {f"table::len::{name}".encode(): str(width) for name, width in widths.items()}
        )
