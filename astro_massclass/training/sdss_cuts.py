"""The selection of SDSS stars in Oyarzo Huichaqueo & Muñoz Orrego 2022, section 3.3."""

from __future__ import annotations

import numpy as np
from astropy.table import Table

from ..columns.names import simple
from ..hints import Bools
from ..values import texts

# The values that each column must have.
_SDSS_CUTS = {
    "zwarning": ("0",),
    "class": ("star",),
    "type": ("6", "star"),
    "objc_type": ("6",),
    "mode": ("1", "primary"),
    "specprimary": ("1", "true"),
    "scienceprimary": ("1", "true"),
}


def passes_sdss_cuts(table: Table, label: str) -> Bools:
    """Apply the paper's selection, on whichever of its columns the table has."""
    passes = np.ones(len(table), bool)
    for name in table.colnames:
        allowed = _SDSS_CUTS.get(simple(name))
        if allowed and name.lower() != label.lower() and np.ndim(table[name]) == 1:
            words = np.char.lower(np.char.replace(texts(table[name]), ".0", ""))
            # 'class' and 'type' are common names: they count only where they hold SDSS's own values.
            if simple(name) not in ("class", "type") or np.isin(words, ("star", "galaxy", "qso", "6", "3")).any():
                passes &= np.isin(words, allowed)
    return passes
