"""The text that each observatory's mask tool reads. The manual names the source of each format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .labels import sexagesimal
from .pointing import Pointing

#: The priority of an alignment star.
STAR = 0
#: Every format needs a magnitude. Keck's designer takes this one where a line has none.
NO_MAGNITUDE = 99.0

# For the tools that add weights up: the weights of the first and the last target of each priority.
_WEIGHTS = {1: (1000, 600), 2: (500, 200), 3: (20, 1)}


@dataclass(frozen=True)
class ListEntry:
    """One line of a list.

    Attributes
    ----------
    ra, dec
        ICRS, in degrees.
    band
        The band of `mag`, as papers print it.
    priority
        From 1, the highest, to 3; or `STAR`.
    place
        From 0 for the first target of that priority to 1 for the last.
    """

    name: str
    ra: float
    dec: float
    mag: float
    band: str
    priority: int
    place: float = 0.0

    @property
    def is_star(self) -> bool:
        """Whether it is an alignment star."""
        return self.priority == STAR

    def weight(self, of_a_star: int) -> int:
        """Return a whole number that is largest for the best target, and never 0."""
        return of_a_star if self.is_star else round(np.interp(self.place, (0, 1), _WEIGHTS[self.priority]))


#: The masks that the entries were planned for, by their numbers.
Masks = dict[int, Pointing]


@dataclass(frozen=True)
class Format:
    """A kind of input file.

    Attributes
    ----------
    lines
        Makes the lines of the file.
    suffix
        The usual ending of its name.
    longest_name
        In characters.
    largest_number
        Where names must be whole numbers, the largest.
    """

    lines: Callable[[Sequence[ListEntry], Masks], Iterator[str]]
    suffix: str
    longest_name: int = 32
    largest_number: int | None = None


def _placed(things: Sequence[ListEntry] | Sequence[Pointing], sep: str) -> list[tuple[str, str]]:
    """Return sexagesimal positions, to 0.01 arcsec."""
    ra, dec = np.array([thing.ra for thing in things]), np.array([thing.dec for thing in things])
    return list(zip(*sexagesimal(ra, dec, sep, decimals=2), strict=True))


def _centres(masks: Masks) -> list[str]:
    places = _placed(list(masks.values()), ":")
    return [
        f"{f'mask{number}':<16} {ra} {dec} 2000.0 PA={mask.pa:.1f}"
        for (number, mask), (ra, dec) in zip(masks.items(), places, strict=True)
    ]


def _dsimulator(entries: Sequence[ListEntry], masks: Masks) -> Iterator[str]:
    # Only the first line can set the centre.
    yield from (f"# {centre}" if k else centre for k, centre in enumerate(_centres(masks)))
    for entry, (ra, dec) in zip(entries, _placed(entries, ":"), strict=True):
        letter = entry.band[0] if entry.band[:1].isalpha() else "X"
        yield f"{entry.name:<16} {ra} {dec} 2000.0 {entry.mag:5.2f} {letter} {entry.weight(-2):4d}"


def _magma(entries: Sequence[ListEntry], masks: Masks) -> Iterator[str]:
    yield from (f"# {centre}" for centre in _centres(masks))
    for entry, (ra, dec) in zip(entries, _placed(entries, " "), strict=True):
        yield f"{entry.name:<16} {entry.weight(-1):4d} {entry.mag:5.2f} {ra} {dec} 2000.0 2000.0 0.0 0.0"


def _starlist(entries: Sequence[ListEntry], masks: Masks) -> Iterator[str]:
    for entry, (ra, dec) in zip(entries, _placed(entries, " "), strict=True):
        line = f"{entry.name:<16}{ra} {dec} 2000.0"
        yield f"{line} vmag={entry.mag:.2f}" if entry.band == "V" else line


def _gmskcreate(entries: Sequence[ListEntry], masks: Masks) -> Iterator[str]:
    # The RA is in hours, the task's default. Its manual asks for all five optional values or none.
    for entry in entries:
        slit = "2.0 2.0" if entry.is_star else "1.0 5.0"
        yield f"{entry.name} {entry.ra / 15:.8f} {entry.dec:.7f} {entry.mag:.2f} {entry.priority} {slit} 0.0 0.0"


def _mpt(entries: Sequence[ListEntry], masks: Masks) -> Iterator[str]:
    yield "# ID RA DEC Magnitude Weight Reference"
    for entry in entries:
        is_reference = str(entry.is_star).lower()
        yield f"{entry.name} {entry.ra:.7f} {entry.dec:.7f} {entry.mag:.2f} {entry.weight(0)} {is_reference}"


def _maskgen(entries: Sequence[ListEntry], masks: Masks) -> Iterator[str]:
    yield "&RADEGREE"
    yield from (f"# {centre}" for centre in _centres(masks))
    for entry in entries:
        line = f"{entry.name} {entry.ra:.7f} {entry.dec:.7f}"
        # As with magnitudes, the smallest comes first. The fraction keeps the order within a priority.
        yield f"*{line}" if entry.is_star else f"@{line} {entry.priority + 0.9 * entry.place:.3f}"


def _xfitfibs(entries: Sequence[ListEntry], masks: Masks) -> Iterator[str]:
    names = ("ra", "dec", "object", "rank", "type", "mag")
    yield "\t".join(names)
    yield "\t".join("-" * len(name) for name in names)
    for entry, (ra, dec) in zip(entries, _placed(entries, ":"), strict=True):
        rank, kind = ("", "guide") if entry.is_star else (str(entry.priority), "TARGET")
        yield "\t".join([ra, dec, entry.name, rank, kind, f"{entry.mag:.2f}"])


def _plain(entries: Sequence[ListEntry], masks: Masks) -> Iterator[str]:
    yield "name,ra,dec,mag,band,priority"
    for entry in entries:
        yield f"{entry.name},{entry.ra:.7f},{entry.dec:.7f},{entry.mag:.2f},{entry.band},{entry.priority}"


FORMATS = {
    "dsimulator": Format(_dsimulator, ".lst", longest_name=16),
    "magma": Format(_magma, ".coords"),
    "keck": Format(_starlist, ".txt", longest_name=15),
    "gmskcreate": Format(_gmskcreate, ".txt", largest_number=2**15 - 1),
    "mpt": Format(_mpt, ".txt", largest_number=1_000_000),
    "maskgen": Format(_maskgen, ".cat"),
    "xfitfibs": Format(_xfitfibs, ".cat"),
    "plain": Format(_plain, ".csv"),
}
