"""Reading FITS tables in chunks.

Numbers, flags and text are cut from the rows here, because astropy takes scaled and logical nulls for values and
refuses the null words of ASCII tables. astropy reads the headers and all other types.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from astropy.io import fits
from astropy.table import Table

from ..errors import TableFileError
from .arrow import nulled, numbers_or_text, stripped, to_array, to_str, to_values
from .limits import chunk_rows
from .metadata import SERIALIZED, apply_yaml, parse_unit, set_frame, unframed_positions
from .source import Source, as_column, quiet, unique_names

DTYPES = {"L": "S1", "A": "S1", "B": "u1", "I": ">i2", "J": ">i4", "K": ">i8", "E": ">f4", "D": ">f8"}
DTYPES |= {"C": ">c8", "M": ">c16", "P": "V8", "Q": "V16", "X": "V1"}
#: The keywords that describe one column, and those that describe the layout of the rows.
COLUMN_KEY = re.compile(
    r"(T(?:TYPE|FORM|UNIT|NULL|SCAL|ZERO|DISP|DIM|BCOL|COMM|B?UCD|UTYP|XTYP|[LD]M(?:IN|AX)|CTYP|CUNI|CRPX|CRVL|CDLT|RPOS)"
    r"|UCD__|UTYPE|RADE|EQUI)(\d+)"
)
LAYOUT_KEY = re.compile(r"XTENSION|SIMPLE|BITPIX|NAXIS\d*|[PG]COUNT|TFIELDS|THEAP|CHECKSUM|DATASUM|END")
#: astropy keeps its YAML header in comments, between these two.
YAML_START, YAML_END = "--BEGIN-ASTROPY-SERIALIZED-COLUMNS--", "--END-ASTROPY-SERIALIZED-COLUMNS--"

#: The numbers of some rows, and their bytes.
Rows = tuple[slice, np.ndarray]


def read_fits(path: Path) -> list[FitsSource]:
    """Open each table extension of a FITS file."""
    with fits.open(path, disable_image_compression=True) as hdus:
        tables = [hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)]
        sources = [FitsSource(path, hdus, hdu) for hdu in tables if "ZIMAGE" not in hdu.header]
        if hdus[0].header.get("VOTMETA"):  # TOPCAT's FITS-plus keeps a VOTable of metadata in the primary HDU
            from .votable import open_votables

            for source, described in zip(sources, open_votables(hdus[0].data.tobytes()), strict=False):
                if described.header.colnames == source.names:
                    described.describe(source.header)
                    source.plus = described
    return sources


class FitsSource(Source[Rows]):
    """A binary or ASCII table extension."""

    format = "fits"
    #: The VOTable that describes this table in a FITS-plus file.
    plus: Source | None = None

    def __init__(self, path: Path, hdus: fits.HDUList, hdu: fits.BinTableHDU | fits.TableHDU) -> None:
        self.file, self.index, self.place, self.cards = path, hdus.index(hdu), hdu.fileinfo(), hdu.header.copy()
        for card in self.cards.cards:  # a value that breaks the standard, such as NAN, becomes text
            card.verify("silentfix+ignore")
        self.name, self.rows, self.is_ascii = hdu.name, hdu.header["NAXIS2"], isinstance(hdu, fits.TableHDU)
        if self.place["datLoc"] + hdu.size > path.stat().st_size:
            raise TableFileError("it is cut short. Copy or download it again")
        self.names = unique_names(str(self.cards.get(f"TTYPE{k + 1}", "")) for k in range(self.cards["TFIELDS"]))
        #: For each column: its number, the letter of its type, and its bytes in a row.
        self.fields: dict[str, tuple[int, str, slice]] = {}
        start = 0
        for k, name in enumerate(self.names, 1):
            repeat, code, size = re.findall(r"(\d*)([A-Z])(\d*)", self.cards[f"TFORM{k}"].upper())[0]
            if self.is_ascii:
                start, width = self.cards[f"TBCOL{k}"] - 1, int(size)
            else:
                width = -(-int(repeat or 1) * np.dtype(DTYPES[code]).itemsize // (8 if code == "X" else 1))
            self.fields[name] = k, code, slice(start, start := start + width)
        self.has_mixins, nothing = False, (slice(0), np.empty((0, self.cards["NAXIS1"]), np.uint8))
        self.header = Table({name: as_column(self.values(nothing, name)) for name in self.names}, copy=False)
        self._describe()
        self.copied = [] if self.is_ascii else self.header.colnames

    def _describe(self) -> None:
        cards, meta = self.cards, self.header.meta
        for key in dict.fromkeys(cards):
            if key not in ("", "CONTINUE") and not LAYOUT_KEY.fullmatch(key) and not COLUMN_KEY.fullmatch(key):
                values = [cards[key, k] for k in range(cards.count(key))]
                is_list = len(values) > 1 or key in ("COMMENT", "HISTORY")
                meta["comments" if key == "COMMENT" else key] = values if is_list else values[0]
        if name := cards.get("CDS-NAME", cards.get("EXTNAME")):
            meta["name"] = str(name)
        for k, column in enumerate(self.header.itercols(), 1):
            column.unit, column.description = parse_unit(cards.get(f"TUNIT{k}")), cards.get(f"TCOMM{k}")
            if (
                not column.description
                and f"TTYPE{k}" in cards
                and not re.match("label for", _remark(cards, f"TTYPE{k}"))
            ):
                column.description = _remark(cards, f"TTYPE{k}") or None
            in_remark = re.findall(r"UCD=(\S+)", _remark(cards, f"TBCOL{k}")) if self.is_ascii else []
            ucds = [cards.get(f"{key}{k}") for key in ("TUCD", "UCD__", "TBUCD")] + in_remark
            about = {"ucd": next(filter(None, ucds), None), "utype": cards.get(f"TUTYP{k}", cards.get(f"UTYPE{k}"))}
            column.meta.update({key: value for key, value in about.items() if value})
            set_frame(column, cards.get(f"RADE{k}"), cards.get(f"EQUI{k}"))
        comments, lines = meta.pop("comments", []), []
        if YAML_START in comments and YAML_END in comments:
            start, end = comments.index(YAML_START), comments.index(YAML_END)
            lines = "".join(c[:70] if len(c) > 70 else f"{c}\n" for c in comments[start + 1 : end]).splitlines()
            del comments[start : end + 1]
        meta.update({"comments": comments} if comments else {})
        self.yaml = apply_yaml(self.header, lines)
        for column in unframed_positions(self.header):
            set_frame(column, cards.get("RADESYS", cards.get("RADECSYS")), cards.get("EQUINOX"))
        split = self.yaml.get("meta", {}).get(SERIALIZED, {})
        if any(name not in self.names or f"{name}.mask" in self.names for name in split):
            self.has_mixins = True
            plain = [self.header.columns.get(name, column[:0]) for name, column in self._by_astropy.columns.items()]
            self.header = Table(plain, names=self._by_astropy.colnames, meta=meta)

    @functools.cached_property
    def _by_astropy(self) -> Table:
        with quiet():
            return Table.read(self.file, format="fits", hdu=self.index, memmap=True)

    def parts(self) -> Iterator[Rows]:
        """Yield the bytes of the rows."""
        width = self.cards["NAXIS1"]
        step = chunk_rows(max(len(self.names), width // 8))
        with self.file.open("rb") as file:
            file.seek(self.place["datLoc"])
            for first in range(0, max(self.rows, 1), step):
                count = min(step, self.rows - first)
                yield slice(first, first + count), np.fromfile(file, np.uint8, count * width).reshape(count, width)

    def values(self, part: Rows, name: str) -> np.ndarray:
        """Decode one column."""
        if name not in self.fields:
            return self._by_astropy[name][part[0]].copy()
        if self.has_mixins and f"{name}.mask" in self.fields and name in self._by_astropy.colnames:
            return np.ma.array(self._stored(part, name), mask=self._stored(part, f"{name}.mask"))
        return self._stored(part, name)

    def _stored(self, part: Rows, name: str) -> np.ndarray:
        k, code, span = self.fields[name]
        data, null = part[1][:, span], self.cards.get(f"TNULL{k}")
        shape = [int(n) for n in re.findall(r"\d+", str(self.cards.get(f"TDIM{k}", "")))][::-1]
        if not data.shape[1]:
            return np.ma.array(np.full(len(data), ""), mask=True)
        if code in "PQX":
            cells = np.asarray(self._by_astropy[name][part[0]])
            if "A" in self.cards[f"TFORM{k}"]:
                return np.ma.masked_equal(np.array(["".join(np.asarray(cell, str)) for cell in cells], str), "")
            return np.fromiter((cell.tolist() for cell in cells), object) if cells.dtype == object else cells.copy()
        if code == "A" or self.is_ascii:
            letters = data[:, : np.prod(shape)].reshape(len(data), *shape) if len(shape) > 1 else data
            letters = letters * np.logical_and.accumulate(letters != 0, axis=-1)  # what follows a NUL is undefined
            cells = np.strings.rstrip(letters.view(f"S{letters.shape[-1]}")[..., 0], b" ")
            if code == "A":
                return np.ma.array(to_str(cells), mask=(cells == b"") | (cells == str(null or "").encode()))
            words = stripped(to_array(cells), ("", str(null or "").strip()))
            words = nulled(words, pc.match_substring_regex(words, r"^\*+$"))  # Fortran's mark of an overflow
            words = pc.replace_substring_regex(words, r"([\d.])[dD]([-+\d])", r"\1e\2")
            values = to_values(numbers_or_text(words, "int64" if code == "I" else "float64"))
        else:
            stored = data.view(DTYPES[code])
            stored = stored[:, : np.prod(shape)].reshape(len(data), *shape) if shape else stored
            stored = stored[:, 0] if stored.shape[1:] == (1,) else stored
            if code == "L":
                return np.ma.array(stored == b"T", mask=stored == b"")
            stored = stored.astype(stored.dtype.newbyteorder("="))
            values = np.ma.array(
                stored, mask=np.isnan(stored) if code in "EDCM" else null is not None and stored == null
            )
        return _scaled(values, self.cards.get(f"TSCAL{k}", 1), self.cards.get(f"TZERO{k}", 0))


def _scaled(values: np.ndarray, scale: float, zero: float) -> np.ndarray:
    if (scale, zero) == (1, 0):
        return values
    if scale != 1 or zero != int(zero) or values.dtype.kind not in "iu":
        return values.astype(float) * scale + zero
    is_unsigned = values.dtype.kind == "i" and zero == -np.iinfo(values.dtype).min
    return values.astype(f"u{values.itemsize}" if is_unsigned else np.int64) + int(zero)


def _remark(cards: fits.Header, key: str) -> str:
    """Return a card's comment. VizieR continues a long one on cards without a keyword."""
    following = (cards.cards[k] for k in range(cards.index(key) + 1, len(cards)))
    more = itertools.takewhile(lambda card: not card.keyword and "CDS-CAT" in cards, following)
    return " ".join(" ".join([cards.comments[key], *(card.value for card in more)]).split())
