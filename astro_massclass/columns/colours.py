"""Read a magnitude with colours, as most classic catalogues are published.

Each colour that leads from a known band to a new one is given a stand-in column, named like the known band's. The
bands are then found as in any table, so ``rmag g-r u-g`` is SDSS's for the same reason as ``umag gmag rmag``.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from astropy import units as u
from astropy.table import Column, Table

from ..surveys.conventions import GAIA
from ..values import ucd_of, unit_of
from . import metadata
from .column_map import BandColumn, BandColumns
from .error_names import ErrorNames
from .names import case_counts, colour_parts, simple, speller

# The letters that are one band in capitals and another in lower case.
_TWO_CASES = ("u", "g", "r", "i")
# Two letters without a minus sign are often something else: r_h is a radius, v_h a velocity and Z/H a metallicity.
_CUSTOMARY = ("u_b", "b_v", "b_r", "v_i", "u_g", "g_r", "g_i", "g_z", "r_i", "i_z", "z_y", "j_h", "h_k", "j_k")
# These are colours beside those, and else a radial velocity and a radius.
_CUSTOMARY_IN_SETS = ("v_r", "r_z")


@dataclass(frozen=True)
class Colour:
    """A column that holds one band minus another. The bands are spelt as in its name."""

    column: str
    blue: str
    red: str
    dereddened: bool


@dataclass(frozen=True)
class ColourStep:
    """How a colour leads from a column, real or stand-in, to a new band. `relation` is as in `BandColumn`."""

    base: str
    colour: str
    relation: str


@dataclass(frozen=True)
class _ReachedBand:
    """A band that is known or has been reached. `style` is its column's name, with ``@`` for the band."""

    column: str
    token: str
    style: str
    dereddened: bool
    unit: u.UnitBase


def with_stand_ins(table: Table, bands: BandColumns) -> tuple[Table, dict[str, ColourStep]]:
    """Return the table's header with a column for each band that its colours lead to, and the way to each."""
    colours = _colours(table)
    if not colours:
        return table, {}
    known = [_reached(where) for where in bands.values() if not metadata.is_flux(where.unit) and where.index is None]
    has_case = case_counts(table.colnames)
    header, steps = Table(table[:0], copy=False), {}
    # Gaia's BP - RP gives both bands only roughly, so every other way is tried first.
    while way := next(_exact_ways(colours, known), None) or next(_gaia_ways(colours, known, bands), None):
        base, token, colour, relation = way
        name = base.style.replace("@", token)
        name = name if has_case else name.upper()
        known.append(replace(base, column=name, token=token))
        if name not in header.colnames:
            header[name] = Column([], dtype=float, unit=base.unit)
            steps[name] = ColourStep(base.column, colour.column, relation)
    return header, steps


def through_colours(table: Table, bands: BandColumns, steps: dict[str, ColourStep]) -> BandColumns:
    """Put each colour, and the band that it starts from, in the place of its stand-in."""
    errors = ErrorNames(table.colnames)
    by_column = {where.column: where for where in bands.values()}
    real = {name: where for name, where in by_column.items() if name not in steps}
    for name, step in steps.items():
        if name in by_column and step.base in real:
            base = real[step.base]
            error = _error_of(step.colour, base, errors)
            real[name] = replace(
                by_column[name],
                column=step.colour,
                error=error,
                error_unit=unit_of(table[error]) if error else None,
                base=base,
                relation=step.relation,
                dereddened=base.dereddened,
                may_be_redshift=False,
            )
    return BandColumns(
        {
            key: real[where.column] if where.column in steps else where
            for key, where in bands.items()
            if where.column in real
        }
    )


def _error_of(colour: str, base: BandColumn, errors: ErrorNames) -> str | None:
    """Return a colour's error. E(B-V) is the reddening; so are E_B-V and e_b_v, unless the magnitude's is named so."""
    names = [name for name in errors.of(colour) if not re.match(r"(?i)e\W?\(", name)]
    may_be_reddening = r"(?i)e[\W_]" if colour == simple(colour) else r"E[\W_]"
    names = [name for name in names if not re.match(may_be_reddening, name) or name[:2] == (base.error or "")[:2]]
    return names[0] if names else None


def _colours(table: Table) -> list[Colour]:
    found = []
    for name in table.colnames:
        column = table[name]
        if column.ndim > 1 or not (parts := colour_parts(name)) or unit_of(column) not in (None, u.mag):
            continue
        ucd = ucd_of(column)
        if not ucd or (ucd.startswith("phot") and "excess" not in ucd):
            dereddened = metadata.says_dereddened(column) or bool(re.search(r"[a-z_][0o]$", simple(name)))
            found.append(Colour(name, *parts, dereddened))
    pairs = {
        colour: f"{colour.blue}_{colour.red}".lower() for colour in found if _lacks_sign(table[colour.column], colour)
    }
    allowed = (*_CUSTOMARY, *_CUSTOMARY_IN_SETS) if set(pairs.values()) & set(_CUSTOMARY) else _CUSTOMARY
    return [colour for colour in found if colour not in pairs or pairs[colour] in allowed]


def _lacks_sign(column: Column, colour: Colour) -> bool:
    """Say whether a name is only two letters, with nothing to show that it is a difference of magnitudes."""
    is_shown = re.search(r"(?i)[-−–]|minus|colou?r", colour.column) or unit_of(column) or ucd_of(column)
    return len(colour.blue) == len(colour.red) == 1 and not is_shown


def _reached(where: BandColumn) -> _ReachedBand:
    spellings = speller().spellings(where.column, frozenset([where.band.survey]))
    if spelling := next((one for one in spellings if one.band == where.band), None):
        return _ReachedBand(where.column, spelling.token, spelling.style + spelling.join, where.dereddened, where.unit)
    token = where.band.spellings[0] if where.band.filter.isdigit() else where.band.filter
    return _ReachedBand(where.column, token, "@mag", where.dereddened, where.unit)


def _is_same_band(one: str, other: str) -> bool:
    if one.lower() == other.lower():
        return one == other or one.lower() not in _TWO_CASES
    bands, others = ({band for _, band in speller().tokens.get(token.lower(), [])} for token in (one, other))
    return bool(bands & others)


def _exact_ways(colours: list[Colour], known: list[_ReachedBand]) -> Iterator[tuple[_ReachedBand, str, Colour, str]]:
    """Yield each known band, with a new one that a colour leads to, that colour and how it is applied."""
    for base in known:
        for colour in (colour for colour in colours if colour.dereddened == base.dereddened):
            # A program may have put b_v and v_i in lower case, beside Vmag.
            is_lowered = base.token.isupper() and colour.column.islower() and {colour.blue, colour.red} & {"b", "v"}
            blue, red = (token.upper() if is_lowered else token for token in (colour.blue, colour.red))
            for start, end, relation in ((red, blue, "plus"), (blue, red, "minus")):
                if _is_same_band(start, base.token) and not any(_is_same_band(end, one.token) for one in known):
                    yield base, end, colour, relation


def _gaia_ways(
    colours: list[Colour], known: list[_ReachedBand], bands: BandColumns
) -> Iterator[tuple[_ReachedBand, str, Colour, str]]:
    g = bands.get(f"{GAIA}.G")
    for base in (one for one in known if g and one.column == g.column):
        for colour in colours:
            ends = (colour.blue, colour.red)
            if all(map(_is_same_band, ends, ("BP", "RP"))) and colour.dereddened == base.dereddened:
                new = [end for end in ends if not any(_is_same_band(end, one.token) for one in known)]
                yield from ((base, end, colour, "split") for end in new)
