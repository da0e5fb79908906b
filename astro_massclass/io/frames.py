"""The coordinate frame of a pair of columns, as ``meta["frame"]`` and ``meta["equinox"]`` of both."""

from __future__ import annotations

import re

from astropy.table import Column

#: The frames' names in VOTable's COOSYS. FITS's RADESYS has them in capitals.
SYSTEMS = {"icrs": "ICRS", "fk5": "eq_FK5", "fk4": "eq_FK4", "galactic": "galactic"}


def set_frame(column: Column, system: str, equinox: object = None) -> None:
    """Note a frame on a column, if it is one of `SYSTEMS`. An equinox that is left out is the frame's usual one."""
    frame = re.sub(r"^eq_|-?no-?e(terms)?$", "", system.lower())
    if frame in SYSTEMS:
        column.meta["frame"] = frame
    if frame in ("fk4", "fk5"):
        year = re.search(r"\d+\.?\d*", str(equinox or "")) or [1950 if frame == "fk4" else 2000]
        column.meta["equinox"] = f"{'B' if frame == 'fk4' else 'J'}{float(year[0]):g}"
