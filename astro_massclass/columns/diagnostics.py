"""Find the columns of quality flags and shapes, and the bands that each speaks of."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache

from astropy.table import Table

from ..surveys.quality import FLAGS, Diagnostic, Verdict
from ..surveys.registry import known_surveys
from ..surveys.shapes import SHAPES
from .column_map import BandColumn, BandColumns, Marker
from .names import JOIN, NUMBERED, simple


class Diagnostics:
    """Finds the columns that a record describes, among those of one table."""

    def __init__(self, table: Table) -> None:
        plain = (name for name in table.colnames if table[name].ndim == 1 and hasattr(table[name], "dtype"))
        self._words = {name: simple(name) for name in plain}
        self._is_beside = cache(lambda pattern: any(re.search(pattern, word) for word in self._words.values()))
        self._matches = cache(self._match)

    def of(self, record: Diagnostic, where: BandColumn) -> Iterator[tuple[str, bool]]:
        """Yield the record's columns that speak of a band, each with whether it is that band's alone."""
        band = where.band
        if record.surveys and band.survey not in record.surveys:
            return
        if record.filters and band.filter not in record.filters:
            return
        numbered = NUMBERED.fullmatch(where.column)
        tokens = {simple(band.filter), *band.spellings, *([numbered["number"]] if numbered else [])}
        join = JOIN.search(simple(where.column))
        for name, token, its_join in self._matches(record.names, band.survey):
            is_same_table = not join or its_join in ("", join[0])
            if name != where.column and (not token or token in tokens) and is_same_table:
                if not record.beside or self._is_beside(record.beside):
                    yield name, bool(token)

    def _match(self, names: str, survey: str) -> list[tuple[str, str, str]]:
        """Return the columns with one of `names`, each with the band and the suffix of a join that it has."""
        pattern, found = _compiled(names), []
        for name, word in self._words.items():
            for form, join in _forms(word, survey):
                # pandas adds _y only where it adds _x too. Else the y is a band.
                if join == "_y" and f"{word[:-2]}_x" not in self._words.values():
                    continue
                if match := pattern.fullmatch(form):
                    token = next((text for text in match.groupdict().values() if text), "")
                    found.append((name, token, join))
                    break
        return found


@cache
def _compiled(names: str) -> re.Pattern[str]:
    first, *others = names.split("{}")
    # A band is short, or is a wavelength such as 3_6.
    return re.compile(first + "".join(rf"(?P<band{k}>[a-z0-9]{{1,7}}?|\d_\d){part}" for k, part in enumerate(others)))


@lru_cache(20_000)
def _forms(word: str, survey: str) -> tuple[tuple[str, str], ...]:
    """Return a name without its survey's name; and, first, also without the suffix of a join, with that suffix."""
    tags = (survey, *known_surveys()[survey].tags) if survey in known_surveys() else ()
    bare = "_".join(part for part in word.split("_") if part not in tags)
    join = JOIN.search(bare)
    # In flags_y and sharp_1, the end may as well be the band.
    return ((bare, ""), (bare[: join.start()], join[0])) if join else ((bare, ""),)


def band_flags(diagnostics: Diagnostics, where: BandColumn) -> tuple[Marker, ...]:
    """Return the flags that can make a band's measurement a limit, or leave it out."""
    records = (flag for flag in FLAGS.values() if flag.verdict is not Verdict.BAD_SOURCE)
    return tuple(Marker(flag.key, name) for flag in records for name, _ in diagnostics.of(flag, where))


def source_flags(diagnostics: Diagnostics, bands: BandColumns) -> tuple[Marker, ...]:
    """Return the flags that can mark a whole row as bad."""
    records = (flag for flag in FLAGS.values() if flag.verdict is Verdict.BAD_SOURCE)
    found = (Marker(flag.key, name) for flag in records for w in bands.values() for name, _ in diagnostics.of(flag, w))
    return tuple(dict.fromkeys(found))


def find_shapes(
    diagnostics: Diagnostics, bands: BandColumns, given: Mapping[str, str], earlier: Iterable[Marker]
) -> tuple[Marker, ...]:
    """Return the columns that measure a shape: those that the user names now or named before, and the known ones."""
    found = {name: Marker(key, name) for key, name in given.items() if key in SHAPES}
    for shape in SHAPES.values():
        for band, where in bands.items():
            if shape.against and not _can_be_compared(where, shape.against):
                continue
            for name, is_own in diagnostics.of(shape, where):
                found.setdefault(name, Marker(shape.key, name, band if is_own else ""))
    return tuple(({marker.column: marker for marker in earlier if not marker.band} | found).values())


def unread_shapes(diagnostics: Diagnostics, bands: BandColumns) -> dict[str, str]:
    """Return the shapes that would be read beside another survey's bands, each with the reason why not beside these."""
    return {
        name: shape.elsewhere
        for shape in SHAPES.values()
        if shape.elsewhere
        for where in bands.values()
        for name, _ in diagnostics.of(replace(shape, surveys=()), where)
    }


def _can_be_compared(where: BandColumn, against: str) -> bool:
    return not where.dereddened and where.base is None and bool(re.search(against, simple(where.column)))
