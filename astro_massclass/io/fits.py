"""Reading FITS tables in chunks.

Numbers, flags and text are decoded here, because astropy takes scaled and logical nulls for values and refuses the
null words of ASCII tables. astropy reads the headers, the layout of a row and all other types.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc
from astropy.io import fits
from astropy.table import Table

from ..errors import TableFileError
from .arrow import nulled, numbers_or_text, stripped, to_array, to_str, to_values
from .limits import chunk_rows
from .metadata import SERIALIZED, apply_yaml, parse_unit, set_frame, unframed_positions
from .source import Source, as_column, quiet, unique_names

if TYPE_CHECKING:
    from .votable import VOTableSource

#: The keywords that describe one column, and those that describe the layout of the rows.
COLUMN_KEY = re.compile(
    r"(T(?:TYPE|FORM|UNIT|NULL|SCAL|ZERO|DISP|DIM|BCOL|COMM|B?UCD|UTYP|XTYP|[LD]M(?:IN|AX)|CTYP|CUNI|CRPX|CRVL|CDLT|RPOS)"
    r"|UCD__|UTYPE|RADE|EQUI)(\d+)"
)
LAYOUT_KEY = re.compile(r"XTENSION|SIMPLE|BITPIX|NAXIS\d*|[PG]COUNT|TFIELDS|THEAP|CHECKSUM|DATASUM|END")
# The keywords of the primary header that say how a table's photometry was taken.
_INHERITED = re.compile(r"OBJECT|TELESCOP|INSTRUME|CAMERA|DETECTOR|FILT(ER|NAM)\d*|MAGSYS|PHOTSYS")
#: astropy keeps its YAML header in comments, between these two.
YAML_START = "--BEGIN-ASTROPY-SERIALIZED-COLUMNS--"
YAML_END = "--END-ASTROPY-SERIALIZED-COLUMNS--"
#: It cuts their lines at this many letters, so that they fit a card.
YAML_WIDTH = 70

#: The numbers of some rows, and their bytes.
Rows = tuple[slice, np.ndarray]


def read_fits(path: Path) -> list[FitsSource]:
    """Open each table extension of a FITS file."""
    with fits.open(path, disable_image_compression=True) as hdus:
        tables = [hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)]
        sources = [FitsSource(path, hdus, hdu) for hdu in tables if "ZIMAGE" not in hdu.header]
        if hdus[0].header.get("COLFITS"):
            raise TableFileError("it is column-oriented FITS. Save it from TOPCAT as plain FITS")
        if hdus[0].header.get("VOTMETA"):  # TOPCAT's FITS-plus keeps a VOTable of metadata in the primary HDU
            from .votable import open_votables

            for source, described in zip(sources, open_votables(hdus[0].data.tobytes()), strict=False):
                if len(described.fields) == len(source.header.colnames):
                    described.describe(source.header)
                    source.plus = described
    return sources


class FitsSource(Source[Rows]):
    """A binary or ASCII table extension."""

    format = "fits"
    #: The VOTable that describes this table in a FITS-plus file.
    plus: VOTableSource | None = None

    def __init__(self, path: Path, hdus: fits.HDUList, hdu: fits.BinTableHDU | fits.TableHDU) -> None:
        self.file, self.index, self.place, self.cards = path, hdus.index(hdu), hdu.fileinfo(), hdu.header.copy()
        for card in self.cards.cards:  # a value that breaks the standard, such as NAN, becomes text
            card.verify("silentfix+ignore")
        self.name, self.rows, self.is_ascii = hdu.name, hdu.header["NAXIS2"], isinstance(hdu, fits.TableHDU)
        if self.place["datLoc"] + hdu.size > path.stat().st_size:
            raise TableFileError("it is cut short. Copy or download it again")
        self.names = unique_names(str(self.cards.get(f"TTYPE{k + 1}", "")) for k in range(self.cards["TFIELDS"]))
        self.numbers = {name: k for k, name in enumerate(self.names, 1)}
        # astropy is told only the layout, since it refuses names that are missing or repeated.
        cards = [card for card in self.cards.cards if re.match(f"TFORM|TDIM|TBCOL|{LAYOUT_KEY.pattern}", card.keyword)]
        forms = fits.Header(cards + [(f"TTYPE{k}", str(k)) for k in self.numbers.values()])
        self.record = type(hdu).fromstring(forms.tostring().encode()).columns.dtype.newbyteorder(">")
        nothing = slice(0), np.empty((0, self.cards["NAXIS1"]), np.uint8)
        self.header = Table({name: as_column(self.values(nothing, name)) for name in self.names}, copy=False)
        self.yaml = _describe(self.header, self.cards)
        for key in filter(_INHERITED.fullmatch, hdus[0].header):
            self.header.meta.setdefault(key, hdus[0].header[key])
        split = self.yaml.get("meta", {}).get(SERIALIZED, {})
        self.masked = [name for name in split if name in self.names and f"{name}.mask" in self.names]
        if self.masked or not set(split) <= set(self.names):  # astropy joins the components of a SkyCoord again
            columns = {n: self.header.columns.get(n, column[:0]) for n, column in self._by_astropy.columns.items()}
            self.header = Table(columns, meta=self.header.meta)
        self.copied = [] if self.is_ascii else self.header.colnames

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
        if (k := self.numbers.get(name)) is None:
            return self._by_astropy[name][part[0]].copy()
        stored = np.ndarray(len(part[1]), self.record, part[1], strides=part[1].shape[1:])[str(k)]
        code, null = self.cards[f"TFORM{k}"].upper().lstrip(" 0123456789")[0], self.cards.get(f"TNULL{k}")
        scale, zero = self.cards.get(f"TSCAL{k}", 1), self.cards.get(f"TZERO{k}", 0)
        if not self.record[str(k)].itemsize:
            return np.ma.array(np.full(len(stored), ""), mask=True)
        if code in "PQX":
            if len(stored) and (scale, zero) != (1, 0):
                raise TableFileError(f"column {name!r} has scaled arrays of varying length. Classify it to .fits")
            cells = np.asarray(self._by_astropy[name][part[0]])
            if "A" in self.cards[f"TFORM{k}"]:
                return np.ma.masked_equal(np.array(["".join(np.asarray(cell, str)) for cell in cells], str), "")
            return np.fromiter((cell.tolist() for cell in cells), object) if cells.dtype == object else cells.copy()
        stored = stored[:, 0] if stored.shape[1:] == (1,) else stored
        if code == "A":
            cells = _strings(stored)
            return np.ma.array(to_str(cells), mask=(cells == b"") | (cells == str(null or "").encode()))
        if code == "L":
            return np.ma.array(stored == ord("T"), mask=stored == 0)
        values = _printed_numbers(stored, code, null) if self.is_ascii else _binary_numbers(stored, null, zero)
        return _scaled(values, scale, zero)


def _strings(stored: np.ndarray) -> np.ndarray:
    letters = stored[..., None].view(np.uint8)
    letters = letters * np.logical_and.accumulate(letters != 0, axis=-1)  # what follows a NUL is undefined
    return np.strings.rstrip(letters.view(stored.dtype)[..., 0], b" ")


def _printed_numbers(stored: np.ndarray, code: str, null: str | None) -> np.ndarray:
    words = stripped(to_array(_strings(stored)), ("", str(null or "").strip()))
    words = nulled(words, pc.match_substring_regex(words, r"^\*+$"))  # Fortran's mark of an overflow
    words = pc.replace_substring_regex(words, r"([\d.])[dD]([-+\d])", r"\1e\2")
    return to_values(numbers_or_text(words, "int64" if code == "I" else "float64"))


def _binary_numbers(stored: np.ndarray, null: int | None, zero: float) -> np.ndarray:
    values = stored.astype(stored.dtype.newbyteorder("="))
    # The standard states the null of an unsigned column as it is stored, and astropy with the offset added. Only
    # astropy's can lie beyond the stored type, or be NumPy's default for a masked value.
    if isinstance(null, int) and zero == 2 ** (8 * values.itemsize - 1):
        if null >= zero or null == np.ma.default_fill_value(0) % (2 * int(zero)):
            null -= int(zero)
    is_float = values.dtype.kind in "fc"
    return np.ma.array(values, mask=np.isnan(values) if is_float else null is not None and values == null)


def _scaled(values: np.ndarray, scale: float, zero: float) -> np.ndarray:
    if (scale, zero) == (1, 0):
        return values
    if scale != 1 or zero != int(zero) or values.dtype.kind not in "iu":
        return values.astype(float) * scale + zero
    is_unsigned = values.dtype.kind == "i" and zero == -np.iinfo(values.dtype).min
    values = values.astype(f"u{values.itemsize}" if is_unsigned else np.int64)
    return values + values.dtype.type(zero)  # a Python integer would widen a masked array, which then doesn't wrap


def _describe(table: Table, cards: fits.Header) -> dict:
    """Give a table the metadata of its header, and return the YAML header that astropy may have left there."""
    for key in dict.fromkeys(cards):
        if key not in ("", "CONTINUE", "LONGSTRN") and not LAYOUT_KEY.fullmatch(key) and not COLUMN_KEY.fullmatch(key):
            values = [cards[key, k] for k in range(cards.count(key))]
            table.meta[key] = values if len(values) > 1 or key in ("COMMENT", "HISTORY") else values[0]
    if name := cards.get("CDS-NAME", cards.get("EXTNAME")):
        table.meta["name"] = str(name)
    for k, column in enumerate(table.itercols(), 1):
        column.unit = parse_unit(cards.get(f"TUNIT{k}"))
        remark = re.sub(r"^label for .*", "", _remark(cards, f"TTYPE{k}"))  # which is all that CFITSIO says
        column.description = cards.get(f"TCOMM{k}") or remark or None
        ucds = [cards.get(f"{key}{k}") for key in ("TUCD", "UCD__", "TBUCD")]
        ucds += re.findall(r"UCD=(\S+)", _remark(cards, f"TBCOL{k}"))
        about = {"ucd": next(filter(None, ucds), None), "utype": cards.get(f"TUTYP{k}", cards.get(f"UTYPE{k}"))}
        column.meta.update({key: value for key, value in about.items() if value})
        set_frame(column, cards.get(f"RADE{k}"), cards.get(f"EQUI{k}"))
    comments, lines = table.meta.pop("COMMENT", []), []
    if YAML_START in comments and YAML_END in comments:
        start, end = comments.index(YAML_START), comments.index(YAML_END)
        pieces = (card[:YAML_WIDTH] if len(card) > YAML_WIDTH else f"{card}\n" for card in comments[start + 1 : end])
        lines = "".join(pieces).splitlines()
        del comments[start : end + 1]
    if comments:
        table.meta["comments"] = comments
    yaml = apply_yaml(table, lines)
    for column in unframed_positions(table):
        set_frame(column, cards.get("RADESYS", cards.get("RADECSYS")), cards.get("EQUINOX"))
    return yaml


def _remark(cards: fits.Header, key: str) -> str:
    """Return a card's comment. VizieR continues a long one on cards without a keyword."""
    if key not in cards:
        return ""
    following = (cards.cards[k] for k in range(cards.index(key) + 1, len(cards)))
    more = itertools.takewhile(lambda card: not card.keyword and "CDS-CAT" in cards, following)
    return " ".join(" ".join([cards.comments[key], *(card.value for card in more)]).split())
