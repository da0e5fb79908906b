"""Reading FITS tables a chunk at a time, with the UCDs and descriptions that TOPCAT stores."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.table import Column, MaskedColumn, Table

from ..errors import TableFileError
from .limits import chunk_rows
from .source import Source

BLOCK = 2880


def read_fits(path: Path) -> list[Source]:
    """Open each table extension of a FITS file."""
    sources: list[Source] = []
    with warnings.catch_warnings(action="ignore"), fits.open(path) as hdus:
        # TOPCAT's FITS-plus keeps a VOTable of metadata in the primary HDU.
        about = _fits_plus(hdus[0].data.tobytes()) if hdus[0].header.get("VOTMETA") else []
        for index, hdu in enumerate(hdus):
            if isinstance(hdu, fits.BinTableHDU | fits.TableHDU):
                start, header = hdus.fileinfo(index)["datLoc"], hdu.header.copy()
                if start + hdu.size > path.stat().st_size:
                    raise TableFileError("it is cut short. Copy or download it again")
                extra = about[len(sources)] if len(sources) < len(about) else None
                sources.append(Source(hdu.name, header["NAXIS2"], partial(_chunks, path, header, start, extra)))
    return sources


def _fits_plus(document: bytes) -> list[Table]:
    from .votable import read_votables

    return read_votables(document)


def _chunks(path: Path, header: fits.Header, start: int, about: Table | None) -> Iterator[Table]:
    rows, width, heap = header["NAXIS2"], header["NAXIS1"], header.get("PCOUNT", 0)
    # Arrays of variable length live in a heap behind all the rows, so such a table comes in one piece.
    step = max(rows, 1) if heap else chunk_rows(max(header["TFIELDS"], width // 8))
    with path.open("rb") as file:
        file.seek(start)
        for first in range(0, max(rows, 1), step):
            part = header.copy()
            part["NAXIS2"] = min(step, rows - first)
            yield _table(part, file.read(part["NAXIS2"] * width + heap), about)


def _widened(header: fits.Header, data: bytes) -> tuple[fits.Header, bytes]:
    """Widen text columns of width 0, as TOPCAT writes empty ones, or astropy misplaces all that follow them."""
    keys = [f"TFORM{k}" for k in range(1, header["TFIELDS"] + 1)]
    if header["XTENSION"] != "BINTABLE" or "0A" not in (header[key] for key in keys):
        return header, data
    rows, width, at, places = header["NAXIS2"], header["NAXIS1"], 0, []
    for k, key in enumerate(keys, 1):
        if header[key] == "0A":
            places.append(at)
            header[key] = "1A"
            header.pop(f"TDIM{k}", None)
        else:
            at += fits.Column("x", header[key]).dtype.itemsize
    header["NAXIS1"] += len(places)
    if "THEAP" in header:
        header["THEAP"] += rows * len(places)
    cells = np.frombuffer(data, np.uint8, rows * width).reshape(rows, width)
    return header, np.insert(cells, places, 0, axis=1).tobytes() + data[rows * width :]


def _end_at_nul(text: np.ndarray) -> None:
    """Clear what follows the end of each string, which the standard leaves undefined."""
    letters = text[..., None].view(np.uint8)
    if ((letters[..., :-1] == 0) & (letters[..., 1:] != 0)).any():
        letters[np.logical_or.accumulate(letters == 0, axis=-1)] = 0


def _table(header: fits.Header, data: bytes, about: Table | None) -> Table:
    with warnings.catch_warnings(action="ignore"):
        header, data = _widened(header, data)
        image = [
            fits.PrimaryHDU().header.tostring().encode(),
            header.tostring().encode(),
            data,
            bytes(-len(data) % BLOCK),
        ]
        with fits.open(io.BytesIO(b"".join(image)), character_as_bytes=True) as hdus:
            stored = np.asarray(hdus[1].data)
            nulls = {c.name: stored[c.name] == 0 for c in hdus[1].columns if re.fullmatch(r"\d*L", str(c.format))}
            table = Table.read(hdus[1], unit_parse_strict="silent")
    for column in table.itercols():
        if isinstance(column, Column) and column.dtype.kind == "S":
            _end_at_nul(np.asarray(column))
    for name, null in nulls.items():
        if null.any() and name in table.colnames:
            table[name] = MaskedColumn(table[name], mask=null)
    for key in ("CHECKSUM", "DATASUM"):
        table.meta.pop(key, None)
    for k in range(1, header["TFIELDS"] + 1):
        text, ucd, utype = (table.meta.pop(f"{key}{k}", None) for key in ("TCOMM", "TUCD", "TUTYP"))
        ucd = ucd or table.meta.pop(f"UCD__{k}", None) or table.meta.pop(f"TBUCD{k}", None)
        if not text and "CDS-NAME" in header:
            text = header.comments[f"TTYPE{k}"]
        if (name := header.get(f"TTYPE{k}")) in table.colnames:
            info = table[name].info
            info.description = info.description or text
            info.meta = {key: value for key, value in (("ucd", ucd), ("utype", utype)) if value} | dict(info.meta or {})
            if isinstance(table[name], MaskedColumn) and table[name].dtype.kind == "S":
                table[name].fill_value = b""
    if about is not None and len(about.colnames) == len(table.colnames):
        table.meta.update(about.meta)
        for column, described in zip(table.itercols(), about.itercols(), strict=True):
            column.description = described.description or column.description
            column.meta.update(described.meta)
    return table
