"""Find the separator, header and units of a text table, from its first lines."""

from __future__ import annotations

import codecs
import csv
import io
import itertools
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import IO

from ..errors import TableFileError
from .limits import MAX_COLUMNS, MAX_LINE_BYTES

#: The separators, of which the first wins a tie. A space is any white space.
DELIMITERS = "\t;|, "
# So many lines outvote a title and a few odd rows on the separator.
_SAMPLE_LINES = 200
# This holds a header, its units and a row, however long they are.
_HEAD_BYTES = 4 * MAX_LINE_BYTES
_TABLE_MARK = re.compile(rb"^#Table(\d+\s*|\t.*)$", re.MULTILINE)
_NUMBER = re.compile(r"'?[+-]?(\d+(:\d+)*[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?'?")
COMMON_UNIT = re.compile(r"[\[(]?((ab|vega)? ?mag|mag\(ab\)|deg|mas|[munµ]?jy|nanomaggies)[\])]?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """How a text table is laid out. Its rows lie between the bytes `start` and `end`."""

    delimiter: str
    names: list[str]
    units: list[str]
    start: int
    end: int
    #: Judged from the length of the first lines.
    rows: int
    name: str = ""
    quote: str = '"'
    comments: list[str] = field(default_factory=list)
    #: Whether the first rows all begin with ``#``, which then belongs to an id and marks no comment.
    numbered: bool = False
    #: Where only some cells of a line are read: how many it has, and the places of those that `names` names.
    picked: tuple[int, list[int]] | None = None


def split(line: str, delimiter: str, quote: str = '"') -> list[str]:
    """Split one line into stripped cells. A space as `delimiter` means any white space."""
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    cells = next(
        csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, quotechar=quote, skipinitialspace=True), []
    )
    return [cell.strip() for cell in cells]


def find_layouts(file: IO[bytes], delimiters: str = DELIMITERS) -> list[Layout]:
    """Work out the layout of each table of a file. VizieR and SkyServer begin each with a ``#Table`` line."""
    spans = [(0, file.seek(0, io.SEEK_END))]
    file.seek(0)
    if _TABLE_MARK.search(file.read(_HEAD_BYTES)):
        file.seek(0)
        starts, filled, at = [0], set(), 0
        while line := file.readline(_HEAD_BYTES):
            if _TABLE_MARK.match(line):
                starts.append(at)
            elif line.strip() and not line.startswith(b"#"):
                filled.add(starts[-1])
            at += len(line)
        if len(filled) > 1:
            spans = [
                (start, end) for start, end in itertools.pairwise([*starts, at]) if start in filled and end > start
            ]
    return [_layout(file, *span, delimiters) for span in spans]


def _layout(file: IO[bytes], start: int, end: int, delimiters: str) -> Layout:
    file.seek(start)
    raw, whole = file.read(min(end - start, _HEAD_BYTES)).splitlines(keepends=True), end - start <= _HEAD_BYTES
    if any(len(line) > MAX_LINE_BYTES for line in raw):
        raise TableFileError(f"it has a line longer than the limit of {MAX_LINE_BYTES:,} bytes")
    raw = raw if whole else raw[:-1]
    filled = (k for k, line in enumerate(raw) if line.removeprefix(codecs.BOM_UTF8).strip()[:1] not in b"#")
    body = list(itertools.islice(filled, _SAMPLE_LINES))
    if not body:
        raise TableFileError("it holds no table")
    lines = [line.decode("utf-8-sig").rstrip("\r\n") for line in raw[: body[-1] + 2]]
    delimiter, width = _delimiter([lines[k] for k in body], delimiters)
    if width > MAX_COLUMNS:
        raise TableFileError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    rows = {k: cells for k in body if len(cells := split(lines[k], delimiter)) == width}
    header, names = _header(lines, rows, delimiter, width)

    below = [k for k in rows if k > header][:2]
    rule = next((k for k in below if all(re.fullmatch(r"[-=:]*", c) for c in rows[k]) and "---" in lines[k]), None)
    units, last = [""] * width, rule or header
    if below and below[0] != rule and not _numeric(rows[below[0]]):
        stated = ["" if cell == "-" else cell.strip("[]") for cell in rows[below[0]]]
        if rule or any(map(COMMON_UNIT.fullmatch, rows[below[0]])) or ("-" in rows[below[0]] and not any(stated)):
            units, last = stated, max(last, below[0])
    first = next((cells for k, cells in rows.items() if k > last), [])
    quote = "'" if any(re.fullmatch(r"'.*'", cell) for cell in first) and '"' not in "".join(lines[last + 1 :]) else '"'
    comments = [text for line in lines[:header] if (text := line.strip(f"# \t{delimiter}"))]
    names = [name[1:-1] if re.fullmatch(r"'.+'", name) else name for name in names]
    name = next((text[5:].strip() for text in reversed(comments) if text.startswith("Name:")), "")
    start += sum(map(len, raw[: last + 1]))
    count = (len(raw) - last - 1) * (end - start) // max(sum(map(len, raw[last + 1 :])), 1)
    return Layout(
        delimiter, names, units, start, end, rows=count, name=name, quote=quote, comments=comments, numbered=not first
    )


def _delimiter(lines: list[str], delimiters: str) -> tuple[str, int]:
    """Return the separator on which most lines agree, and the number of cells that it gives."""
    votes = []
    for delimiter in delimiters:
        rows = list(itertools.dropwhile(lambda cells: len(cells) < 2, (split(line, delimiter) for line in lines)))
        numbers = list(map(_numeric, rows))
        # Names with spaces may stand under a heading of one word. A header would have fewer numbers than most rows.
        is_under_a_word = delimiter == " " and len(rows) == len(lines) - 1
        if rows and not (is_under_a_word and 2 * sum(n > numbers[0] for n in numbers) < len(rows)):
            counts = Counter(len(cells) for cells in rows if len(cells) > 1)
            agreeing, width = max((n, width) for width, n in counts.items())
            # A sign beats the space if nearly every line below the title has it. In fewer, it is part of some cells.
            is_throughout = counts.total() >= max(len(lines) / 3, 0.9 * len(rows))
            # Of two signs that are in every line, the separator is the one that sets more numbers free.
            votes.append((delimiter != " " and is_throughout, agreeing, sum(numbers), delimiter, width))
    if not votes:
        return ("," if "," in delimiters else delimiters[0]), 1
    return max(votes, key=lambda vote: vote[:3])[3:]


def _numeric(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _header(lines: list[str], rows: dict[int, list[str]], delimiter: str, width: int) -> tuple[int, list[str]]:
    """Return the place and cells of the header: the first full line above the numbers, or else a comment."""
    filled = {k: sum(map(bool, cells)) for k, cells in rows.items()}
    data = next((k for k, cells in rows.items() if 2 * _numeric(cells) > filled[k] > 2), None)
    above = [k for k in rows if filled[k] and (data is None or k < data)]
    # A title fills few cells. A header may leave a few empty, above all the first, as pandas does for its index.
    score = {k: filled[k] + (not rows[k][0]) - 2 * _numeric(rows[k]) * (k != above[0]) for k in above}
    header = next((k for k in above if score[k] > 0.75 * max(score.values())), None)
    if header is None or _numeric(rows[header]):
        for k in range(min(rows) - 1, -1, -1):
            cells = split(lines[k].lstrip("# \t"), delimiter)
            others = _numeric(cells) + sum(bool(COMMON_UNIT.fullmatch(cell)) for cell in cells)
            if lines[k].lstrip().startswith("#") and len(cells) == width and 2 * others < width:
                return k, cells
    if header is None or _numeric(rows[header]) == filled[header]:
        raise TableFileError(
            f"no line above line {min(rows) + 1} names its {width} columns. Add or correct the header line; or, if it "
            "is DOLPHOT's output, put its .columns file beside it"
        )
    return header, rows[header]
