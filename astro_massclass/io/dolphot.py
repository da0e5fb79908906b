"""DOLPHOT's raw output, whose columns are described by a file beside it."""

from __future__ import annotations

import re
from pathlib import Path

from astropy import log

from ..errors import TableFileError
from .layout import Layout
from .limits import MAX_LINE_BYTES
from .source import unique_names
from .text import TextSource

# How each description begins, and the column's name in the tables that are usually made of this output.
_OF_OBJECT = {
    "Extension": "EXT",
    "Chip": "CHIP",
    "Object X": "X",
    "Object Y": "Y",
    "Chi": "CHI",
    "Signal-to-noise": "SNR",
    "Object sharpness": "SHARP",
    "Object roundness": "ROUND",
    "Direction": "MAJOR_AXIS",
    "Crowding": "CROWD",
    "Object type": "OBJECT_TYPE",
    "Pass": "PASS",
}
_OF_FILTER = {
    "Total counts": "COUNTS",
    "Measured counts": "COUNTS",
    "Total sky level": "SKY",
    "Measured sky level": "SKY",
    "Normalized count rate": "RATE",
    "Normalized count rate uncertainty": "RATERR",
    "Instrumental VEGAMAG magnitude": "VEGA",
    "Instrumental ABMAG magnitude": "AB",
    "Instrumental magnitude": "INSTRUMENTAL",
    "Transformed UBVRI magnitude": "TRANS",
    "Magnitude uncertainty": "ERR",
    "Chi": "CHI",
    "Signal-to-noise": "SNR",
    "Sharpness": "SHARP",
    "Roundness": "ROUND",
    "Crowding": "CROWD",
    "Photometry quality flag": "FLAG",
}
# "Chi, ACS_F475W" is of all the exposures in a filter; "Chi, j8pu42ecq_flc.chip1 (ACS_F475W, 370.0 sec)" of one.
_MEASUREMENT = re.compile(r"([^,(]+), (?:.* \((\w+), [^)]*\)|(\S+))")


def read_dolphot(path: Path, columns: Path) -> TextSource:
    """Open the photometry of each filter. That of single exposures is left out, unless a filter has no other."""
    about = re.findall(r"^\s*\d+\. *(.*?)\s*$", columns.read_text("utf-8-sig"), re.MULTILINE)
    parts = [_MEASUREMENT.fullmatch(line) for line in about]
    combined = {found[3] for found in parts if found and found[3]}
    names = {}
    for place, (line, found) in enumerate(zip(about, parts, strict=True)):
        if not found:
            names[place] = next((name for start, name in _OF_OBJECT.items() if line.startswith(start)), "")
        elif found[3] or found[2] not in combined:
            names[place] = f"{found[3] or found[2]}_{_OF_FILTER.get(found[1], found[1].upper().replace(' ', '_'))}"
    if len(names) < len(about):
        log.info(f"The {len(about) - len(names):,} columns of DOLPHOT's single exposures are not read.")
    with path.open("rb") as file:
        first, size = file.read(MAX_LINE_BYTES).lstrip().splitlines()[0], path.stat().st_size
    if len(first.split()) != len(about):
        raise TableFileError(f"it has {len(first.split())} columns, and '{columns.name}' describes {len(about)}")
    headings, picked = unique_names(names.values()), (len(about), list(names))
    layout = Layout(" ", headings, units=[""] * len(names), start=0, end=size, rows=size // len(first), picked=picked)
    source = TextSource(path, layout)
    source.types = source.first_types  # DOLPHOT prints all rows alike, so no pass over them is needed
    source.has_notes = True  # so that the raw file is never replaced
    return source
