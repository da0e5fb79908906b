"""The model card, and how it travels with a result."""

from __future__ import annotations

import json
import math
from typing import Any, TypeAlias

from astropy.table import Table

from ..surveys.conventions import SHORT_NAMES
from ..surveys.records import AB_JY, Band

#: JSON, as `docs/files.md` describes it.
Card: TypeAlias = dict[str, Any]

#: The key of a result's ``meta`` that holds the name, the SHA-256 and the card of the model that made it.
KEY = "MC_CARD"
_BAND_FIELDS = ("name", "wavelength", "system", "vega_to_ab", "extinction", "printed", "column")
# The registry when format 1 was written. Its models were trained with no distance or reddening elsewhere.
_FIRST_HOSTS = (
    "WLM, NGC 55, IC 10, M31, NGC 247, NGC 253, NGC 300, IC 1613, M33, Phoenix, NGC 1313, NGC 2366, NGC 2403, M81, "
    "Sextans B, NGC 3109, NGC 3077, Sextans A, NGC 4214, NGC 4736, NGC 4826, M83, NGC 5253, NGC 6822, Pegasus, NGC 7793"
)


def band_entry(band: Band) -> Card:
    """Return what a card says of a band: all that is needed to read it as it was read in training."""
    return {field: getattr(band, field) for field in _BAND_FIELDS}


def migrated(card: Card) -> Card:
    """Return a card of any format in today's terms. ``format_version`` stays that of the file."""
    if card["format_version"] > 1:
        return card
    return card | {"bands": list(map(_band_of_format_1, card["bands"])), "hosts": _FIRST_HOSTS.split(", ")}


def _band_of_format_1(old: Card) -> Card:
    name, survey = old["name"], old["survey"]
    if survey.startswith("own"):
        return band_entry(Band(name, None, "ab" if survey == "own-ab" else None, column=old["column"]))
    is_vega = survey == "irac"
    band = Band(
        SHORT_NAMES.get(name, f"{survey}.{name}"),
        old["micron"],
        "vega" if is_vega else "ab",
        2.5 * math.log10(AB_JY / old["zero_jy"]),
        old["extinction"],
        printed=f"[{old['micron']}]" if is_vega else "",
        column=old["column"],
    )
    return band_entry(band)


def stored_card(table: Table) -> Card | None:
    """Return the card that came with a result, with the model's ``name`` and ``sha256``; None if none did."""
    try:
        card = json.loads(table.meta[KEY])
    except (KeyError, ValueError, TypeError):
        return None
    return card if isinstance(card, dict) and "classes" in card else None
