"""HDF5 tables, in chunks: records as astropy, BEAST and PyTables write them, a group of columns, and pandas's frames.

pandas pickles names and texts. Nothing is unpickled here: the literals are picked from the list of opcodes.
"""

from __future__ import annotations

import functools
import pickletools
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import h5py
import numpy as np
from astropy.table import Table

from ..errors import TableFileError
from .arrow import to_array, to_str, to_values
from .limits import chunk_rows, unpacked_limit
from .metadata import apply_yaml
from .source import Source, as_column

#: Returns some rows of one column.
Cells = Callable[[slice], np.ndarray]

_ASTROPY_YAML = ".__table_column_meta__"
# What PyTables says of the storage, and its indices.
_PYTABLES = re.compile(r"CLASS|VERSION|FLAVOR|NROWS|TITLE|FIELD_\d+_\w+")
_LITERAL = re.compile(r".*(UNICODE|INT|LONG|FLOAT)\d?|NONE|NEWTRUE|NEWFALSE")
_SAVE_AGAIN = "Save it from pandas with to_parquet"


def read_hdf5(path: Path, stack: ExitStack) -> list[Hdf5Source]:
    """Open every table of a file. Links to other files are not followed."""
    file, items = stack.enter_context(h5py.File(path, "r")), {}
    file.visititems(lambda name, item: items.update({name: item}))
    groups: dict[str, dict[str, h5py.Dataset]] = defaultdict(dict)
    for name, item in items.items():
        if isinstance(item, h5py.Dataset) and item.shape and not re.search(r"(^|/)_i_", name):
            _check_storage(item, path)
            groups[posixpath.dirname(name)][posixpath.basename(name)] = item
    sources = []
    for name, members in groups.items():
        kind = _text(items.get(name, file), "pandas_type")
        if kind in ("frame", "frame_table"):
            columns = _fixed_frame(members) if kind == "frame" else _table_frame(members["table"], groups)
            sources.append(Hdf5Source(name, columns, len(members["axis1" if kind == "frame" else "table"])))
        elif not kind:
            sources += _plain_tables(name, members)
    return sources


def _check_storage(dataset: h5py.Dataset, path: Path) -> None:
    if dataset.external or dataset.is_virtual:
        raise TableFileError(f"the rows of '{dataset.name}' are in other files, which are never read. Save it whole")
    if dataset.nbytes > unpacked_limit(path.stat().st_size):
        raise TableFileError("it unpacks to more than the limit for its size. Save it without compression")
    filters = dataset.id.get_create_plist()
    for code, _, _, name in map(filters.get_filter, range(filters.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            raise TableFileError(f"it is compressed with {name.decode()}. Save it with zlib, or without compression")


class Hdf5Source(Source[slice]):
    """One table of an HDF5 file. `described` has its attributes, and `yaml` is astropy's header."""

    def __init__(
        self,
        name: str,
        columns: dict[str, Cells],
        rows: int,
        described: h5py.HLObject | None = None,
        yaml: list[str] | None = None,
    ) -> None:
        self.name, self.columns, self.rows = name, columns, rows
        self.masked = [name for name in columns if yaml and f"{name}.mask" in columns]
        shown = [name for name in columns if name not in [f"{masked}.mask" for masked in self.masked]]
        self.header = Table({name: as_column(self.values(slice(0, 0), name)) for name in shown})
        for key in described.attrs if described is not None else ():
            if not _PYTABLES.fullmatch(key) and (value := _attribute(described, key)) is not None:
                self.header.meta[key] = value
        apply_yaml(self.header, yaml or [])

    def parts(self) -> Iterator[slice]:
        """Yield the rows of each chunk."""
        step = chunk_rows(len(self.columns))
        return (slice(first, min(first + step, self.rows)) for first in range(0, max(self.rows, 1), step))

    def values(self, part: slice, name: str) -> np.ndarray:
        """Read one column."""
        values = self.columns[name](part)
        if values.dtype == object and all(isinstance(cell, bytes) for cell in values.flat):
            values = values.astype(bytes)
        if values.dtype.kind == "S":
            return np.ma.masked_equal(to_str(values), "")
        values = values.astype(values.dtype.newbyteorder("="))
        return np.ma.masked_where(np.isnan(values), values, copy=False) if values.dtype.kind == "f" else values


def _attribute(item: h5py.HLObject, key: str) -> object:
    """Return an attribute that is a number or a text; else None."""
    about = item.attrs.get_id(key)
    if about.shape != () or about.get_type().get_class() not in (h5py.h5t.INTEGER, h5py.h5t.FLOAT, h5py.h5t.STRING):
        return None
    value = item.attrs[key]
    return value.decode(errors="replace") if isinstance(value, bytes) else np.asarray(value).item()


def _text(item: h5py.HLObject, key: str) -> str:
    """Return one of pandas's attributes. ``N.`` is its None."""
    text = str(_attribute(item, key) or "") if key in item.attrs else ""
    return "" if text == "N." else text


def _reader(dataset: h5py.Dataset) -> Cells:
    """Return a reader of a dataset's rows that keeps the last chunk, which each of its columns asks for."""
    # h5py can't convert the booleans of PyTables, which marks its datasets with CLASS. Their bytes are taken as stored.
    stored = dataset.id.get_type()
    is_raw = "CLASS" in dataset.attrs and not dataset.dtype.hasobject and stored.get_size() == dataset.dtype.itemsize

    @functools.lru_cache(1)
    def rows(start: int, stop: int) -> np.ndarray:
        shape = (stop - start, *dataset.shape[1:])
        if start == stop:
            return np.empty(shape, dataset.dtype)
        if not is_raw:
            return np.asarray(dataset[start:stop])
        out, space = np.empty(shape, dataset.dtype), dataset.id.get_space()
        space.select_hyperslab((start,) + (0,) * (dataset.ndim - 1), shape)
        dataset.id.read(h5py.h5s.create_simple(shape), space, out, stored)
        return out

    return lambda part: rows(part.start, part.stop)


def _picked(read: Cells, *keys: object) -> Cells:
    """Return the reader of one field or one column of a block, or of one column of a field."""
    return lambda part: functools.reduce(lambda values, key: values[key], keys, read(part))  # type: ignore[call-overload]


def _plain_tables(group: str, members: dict[str, h5py.Dataset]) -> Iterator[Hdf5Source]:
    """Yield a table for each dataset of records, and one for the group's other datasets if they are equally long."""
    for name, dataset in members.items():
        if dataset.dtype.names and dataset.ndim == 1:
            read, lines = _reader(dataset), members.get(name + _ASTROPY_YAML)
            columns = {field: _picked(read, field) for field in dataset.dtype.names}
            yaml = [line.decode() for line in lines[:]] if lines is not None else []
            yield Hdf5Source(posixpath.join(group, name), columns, len(dataset), dataset, yaml)
    plain = {n: d for n, d in members.items() if not d.dtype.names and not n.endswith(_ASTROPY_YAML)}
    if len(plain) > 1 and len(lengths := {len(dataset) for dataset in plain.values()}) == 1:
        parent = next(iter(plain.values())).parent
        yield Hdf5Source(group, {name: _reader(dataset) for name, dataset in plain.items()}, lengths.pop(), parent)


def _literals(pickle: bytes, is_list: bool = False) -> list[object]:
    """Return the texts and numbers that a pickle spells out. With `is_list`, those of its one list of nothing else."""
    found: list[object] = []
    memo: dict[object, object] = {}
    last, is_inside = None, not is_list
    for code, argument, _ in pickletools.genops(pickle):
        if code.name.endswith(("MEMOIZE", "PUT")):
            memo[len(memo) if argument is None else argument] = last
        elif _LITERAL.fullmatch(code.name) or code.name.endswith("GET"):
            truth = {"NEWTRUE": True, "NEWFALSE": False}.get(code.name, argument)
            last = memo[argument] if code.name.endswith("GET") else truth
            if is_inside:
                found.append(last)
        elif code.name == "EMPTY_LIST" and not is_inside:
            is_inside = True
        elif is_list and is_inside and code.name in ("REDUCE", "NEWOBJ", "STACK_GLOBAL", "GLOBAL", "EMPTY_LIST"):
            raise TableFileError(f"it has a column of pickled Python objects, which are never loaded. {_SAVE_AGAIN}")
    return found


def _as_type(read: Cells, kind: str) -> Cells:
    """Restore the booleans and times that pandas stores as integers."""
    kind = re.sub(r"^(datetime|timedelta)64$", r"\g<0>[ns]", kind)
    return (lambda part: read(part).view(kind)) if re.fullmatch(r"bool|\w+64\[\w+\]", kind) else read


def _fixed_frame(members: dict[str, h5py.Dataset]) -> dict[str, Cells]:
    """Return the columns of pandas's default format, which has a block for each type."""
    if not {"axis0", "axis1"} <= members.keys():
        raise TableFileError(f"its frame has an index of several levels. {_SAVE_AGAIN}")
    index = members["axis1"]
    columns: dict[str, Cells] = {}
    for key in (key for key in members if re.fullmatch(r"block\d+_items", key)):
        names, block = _names(members[key]), members[key.replace("items", "values")]
        if block.dtype == object:
            cells = np.array(_literals(block[0].tobytes(), is_list=True), object).reshape(len(index), len(names))
            columns |= {name: _from_objects(cells[:, k]).__getitem__ for k, name in enumerate(names)}
        else:
            is_flag = block.id.get_type().get_class() == h5py.h5t.BITFIELD
            read = _as_type(_reader(block), "bool" if is_flag else _text(block, "value_type"))
            columns |= {name: _picked(read, np.s_[:, k]) for k, name in enumerate(names)}
    label = _text(index, "name") or ("index" if _text(index, "kind") == "string" else "")
    return ({label: _reader(index)} if label else {}) | {name: columns[name] for name in _names(members["axis0"])}


def _names(dataset: h5py.Dataset) -> list[str]:
    names = dataset[:]
    return [str(name) for name in (to_str(names) if names.dtype.kind == "S" else names)]


def _from_objects(cells: np.ndarray) -> np.ndarray:
    """Return a column of Python's texts or numbers in one type; as texts, if it has both."""
    is_blank = np.array([cell is None or cell != cell for cell in cells], bool)
    filled = np.array(cells[~is_blank].tolist())
    values = np.zeros(len(cells), filled.dtype)
    values[~is_blank] = filled
    return to_values(to_array(np.ma.array(values, mask=is_blank)))


def _table_frame(table: h5py.Dataset, groups: dict[str, dict[str, h5py.Dataset]]) -> dict[str, Cells]:
    """Return the columns of pandas's ``format="table"``, whose fields hold one column or a block of them."""
    frame, read, columns = table.parent, _reader(table), {}
    for field in table.dtype.names[1:]:
        names = _literals(table.attrs[f"{field}_kind"])
        for k, name in enumerate(map(str, names)):
            cells = _as_type(
                _picked(read, field, np.s_[:, k] if table.dtype[field].shape else ...), _text(table, f"{field}_dtype")
            )
            if _text(table, f"{field}_meta") == "category":
                cells = _categories(cells, groups[f"{frame.name}/meta/{field}/meta".lstrip("/")]["table"]["values"])
            elif table.dtype[field].base.kind == "S":
                cells = _blanked(cells, _text(table, f"{field}_nan_rep") or _text(frame, "nan_rep") or "nan")
            columns[name] = cells
    about = _literals(frame.attrs["info"])
    label = about[about.index("index_name") + 1] if "index_name" in about else None
    label = label or ("index" if _text(table, "index_kind") == "string" else "")
    order = [str(name) for name in _literals(frame.attrs["non_index_axes"])[1:]]
    return ({str(label): _picked(read, "index")} if label else {}) | {name: columns[name] for name in order}


def _categories(codes: Cells, labels: np.ndarray) -> Cells:
    labels = to_str(labels) if labels.dtype.kind == "S" else labels
    return lambda part: np.ma.array(labels[codes(part)], mask=codes(part) < 0)


def _blanked(read: Cells, word: str) -> Cells:
    return lambda part: np.where(read(part) == word.encode(), b"", read(part))
