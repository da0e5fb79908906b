"""The kinds of source that the model tells apart, and its constants, as its card records them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..card import Card

#: Where a kind of source lies. Its counts, motions and velocities follow from that.
HOST = "host"
MILKY_WAY = "Milky Way"
DISTANT = "distant"
PLACES = (HOST, MILKY_WAY, DISTANT)


@dataclass(frozen=True)
class Kind:
    """A kind of source. A class has one kind or several, which differ in their colours or their numbers.

    The network has an output for each kind, and a last one for photometry that belongs to no one source.

    Attributes
    ----------
    place
        One of `PLACES`.
    left, margin, size, merging, metal_slope
        Each is the name of one of the model's constants, or empty where the kind needs none. They are: the share of
        the kind that is left in a usual catalogue; how many times its counts on the sky a reliable class must allow
        for; its half-light radius, in parsec in the host and else in arcsec; the distance in Mpc at which half of the
        kind is seen as one source; and the power of the metallicity with which its numbers fall in metal-poor hosts.
    """

    name: str
    class_name: str
    place: str = HOST
    left: str = ""
    margin: str = ""
    size: str = ""
    merging: str = ""
    metal_slope: str = ""


def kinds_of(card: Card) -> tuple[Kind, ...]:
    """Return a model's kinds."""
    return tuple(Kind(**entry) for entry in card["kinds"])


def constants_of(card: Card) -> dict[str, float]:
    """Return the values of a model's constants."""
    return {name: float(entry["value"]) for name, entry in card["constants"].items()}


def per_kind(kinds: Sequence[Kind], constants: dict[str, float], field: str, default: float) -> np.ndarray:
    """Return a column with the constant that each kind names in `field`."""
    names = [getattr(kind, field) for kind in kinds]
    return np.array([[constants[name] if name else default] for name in names], np.float32)
