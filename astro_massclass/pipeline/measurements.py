"""From a table with one row for each measurement to one with a row for each star."""

from __future__ import annotations

import re

import numpy as np
from astropy import log
from astropy import units as u
from astropy.table import Column, Table

from ..columns.find import position_columns
from ..columns.long_format import STATED_DISTANCE, LongColumns, header_keyword, long_columns, require_long_columns
from ..errors import ColumnError
from ..hints import Columns, Floats, Ints, Surveys, Systems
from ..io.source import unique_names
from ..photometry.epochs import column_name, combine_epochs, groups, read_epochs
from ..photometry.extract import Measurements
from ..sky.geometry import unit_vectors
from ..sky.positions import find_positions
from ..values import measured, numbers, plain, texts
from .whole_frames import Rows, as_table, is_frame, like

#: The key of a result's ``meta`` that says how its rows were made from measurements.
NOTE = "MC_STARS"
# Where rows have no names, those within this many arcseconds of each other are of one star.
_SAME_STAR = 1.0
# A header's distance without a unit is in Mpc, up to this. No star is resolved so far away: more must be kpc or pc.
_MOST_MPC = 200.0
_DISTANCE_UNITS = {"mpc": u.Mpc, "kpc": u.kpc, "pc": u.pc, "mag": u.mag}


def is_long(table: object, columns: Columns = None) -> bool:
    """Say whether a table or frame has one row for each measurement. Its header is enough."""
    if is_frame(table):
        table = Table(names=unique_names(map(str, table.columns)))  # type: ignore[attr-defined]
    return isinstance(table, Table) and long_columns(table, columns) is not None


def one_row_per_star(
    table: Rows, columns: Columns = None, *, survey: Surveys = None, system: Systems = None, quiet: bool = False
) -> Rows:
    """Turn a table with a row for each measurement into one with a row for each star, as `classify` does.

    A band's epochs are averaged, and their scatter is added to the error. A band without a detection keeps its
    deepest limit.

    Parameters
    ----------
    table : astropy.table.Table
        Or a pandas DataFrame. It has a column of filters, and one of magnitudes or fluxes.
    columns : dict, optional
        Names the columns ``filter``, ``value``, ``value_err``, ``instrument``, ``system``, ``unit``, ``limit``,
        ``use``, ``id``, ``ra`` and ``dec``; and the band that a filter stands for, as in ``{"2mass.Ks": "Kcont"}``.
    survey : str or list of str, optional
        As for `classify`.
    system : str or dict, optional
        As for `classify`.
    quiet : bool, optional
        Don't log what was done. It is also in ``meta["MC_STARS"]``.

    Returns
    -------
    astropy.table.Table
        The columns that are the same in all rows of a star, and for each band such as ``acs_F814W_vegamag`` its
        magnitude, its error (``_err``) and whether it is a limit (``_lim``). It needs no options to be classified.

    Examples
    --------
    >>> table = Table({"name": ["a", "a"], "filter": ["V", "I"], "mag": [19.2, 17.0]})
    >>> one_row_per_star(table, quiet=True)["johnson_V_mag"].tolist()
    [19.2]
    """
    original, table = table, Table(as_table(table, "A table of measurements"), copy=False)
    where = require_long_columns(table, columns)
    positions = find_positions(table, where.quantities)
    star, how = _stars(table, where, positions)
    epochs, remarks = read_epochs(table, where, survey, system)
    wide = _about_stars(table, where, star, positions)
    remarks += _add_distance(wide, where)
    for band in sorted(epochs, key=lambda band: band.wavelength or 0):
        rows = np.concatenate([part.rows for part in epochs[band]])
        found = Measurements(*np.hstack([part.found for part in epochs[band]]))
        # A system that was only assumed stays unstated, so that it is still checked against the colours.
        stated = None if all(part.is_system_assumed for part in epochs[band]) else band.system
        _add_band(wide, column_name(band, stated), combine_epochs(found, star[rows], len(wide)))
    stars = "1 star" if len(wide) == 1 else f"{len(wide):,} stars"
    made = f"The table has a row for each measurement. The result has one row for each star: {len(table):,} rows gave"
    wide.meta[NOTE] = " ".join([f"{made} {stars}{how}", *remarks])
    if not quiet:
        log.info(wide.meta[NOTE])
    return like(original, type(original)(wide) if isinstance(original, Table) else wide)


def star_of_each_row(table: Table, columns: Columns = None) -> Ints:
    """Return, for each row of a table of measurements, its star's row in what `one_row_per_star` gives."""
    where = require_long_columns(table, columns)
    return _stars(table, where, find_positions(table, where.quantities))[0]


def _stars(table: Table, where: LongColumns, positions: tuple[Floats, Floats] | None) -> tuple[Ints, str]:
    """Return the star of each row, counted from 0, and words for how it was told."""
    advice = "Name the column of the stars' names with --column id=COL."
    is_placed = positions is not None and bool(np.isfinite(positions[0]).all())
    if "id" in where.names:
        name = where.names["id"]
        if (blank := (ids := texts(table[name])) == "").any():
            raise ColumnError(f"Row {blank.argmax()} (from 0) has no '{name}', so its star is unknown.", "Fill it in.")
        first, star = groups(ids)
        if len(first) < len(table) or not is_placed:  # names that never repeat may be those of the measurements
            return star, f", by '{name}'."
    if positions and is_placed:
        return _by_position(*positions), f", by position within {_SAME_STAR:g} arcsec."
    if title := _only_star(table):
        return np.zeros(len(table), np.intp), f", the header's {title}."
    first, _ = groups(*(where.words(table, role) for role in ("instrument", "filter", "time")))
    if len(first) < len(table):
        raise ColumnError("Filters repeat, and nothing tells of which star or epoch a row is.", advice, "columns")
    return np.zeros(len(table), np.intp), f", as no column tells stars apart. {advice}"


def _only_star(table: Table) -> str:
    """Return the name of the star that the header is about. Without a position, a name may be the table's own."""
    name = header_keyword(table, "object")[1] or header_keyword(table, "name")[1]
    return name if header_keyword(table, "ra")[1] else ""


def _by_position(ra: Floats, dec: Floats) -> Ints:
    from ..sky.same_source import close_pairs, linked_groups  # scipy is slow to import

    first, place = groups(ra, dec)
    pairs = close_pairs(unit_vectors(ra[first], dec[first]), _SAME_STAR)
    return groups(linked_groups(pairs, len(first))[place])[1]


def _add_band(wide: Table, name: str, found: Measurements) -> None:
    is_limit = np.isfinite(found.limit)
    wide[name] = measured(np.where(is_limit, found.limit, found.mag), u.mag, "Mean of the epochs", "phot.mag")
    wide[f"{name}_err"] = measured(found.err, u.mag, "Its error, with the epochs' scatter", "stat.error;phot.mag")
    wide[f"{name}_lim"] = Column(is_limit, description="The star is fainter than that", meta={"ucd": "meta.code.error"})
    wide[name].format = wide[f"{name}_err"].format = ".3f"


def _about_stars(table: Table, where: LongColumns, star: Ints, positions: tuple[Floats, Floats] | None) -> Table:
    """Return what belongs to the stars and not to their measurements: names, positions, and what else never varies."""
    first = groups(star)[0]
    wide = Table(meta=dict(table.meta))
    if len(first) == 1 and "id" not in where.names and (title := _only_star(table)):
        wide["name"] = [title]
    spent = {name for role, name in where.names.items() if role != "id"}
    spent |= set(position.names if (position := position_columns(table, where.quantities)) else ())
    keys = {name: key for key, name in where.quantities.items()}
    for name in (name for name in table.colnames if name not in spent and isinstance(table[name], Column)):
        values, mask = plain(table[name])
        first_values, first_mask = values[first][star], mask[first][star]
        are_both_nan = (values != values) & (first_values != first_values)
        if np.all((mask == first_mask) & (mask | (values == first_values) | are_both_nan)):
            wide[keys.get(name, name)] = table[name][first]
    if positions is None and len(first) == 1:
        stated = {key: [text] * len(table) for key in ("ra", "dec") if (text := header_keyword(table, key)[1])}
        positions = find_positions(Table(stated))
    if positions:
        placed = np.lexsort((np.isnan(positions[0]), star))  # the first row of each star that has a position
        placed = placed[np.searchsorted(star[placed], np.arange(len(first)))]
        for key, values in zip(("ra", "dec"), positions, strict=True):
            wide[key] = measured(values[placed], u.deg, f"ICRS {key}", f"pos.eq.{key};meta.main")
    wide["n_rows"] = Column(np.bincount(star), description="Rows that the star has in the table of measurements")
    return wide


def _add_distance(wide: Table, where: LongColumns) -> list[str]:
    """Add the distance that the service's column or the header states, and return a remark on it."""
    key, text = header_keyword(wide, r"dist(ance)?(_mpc|_?mod(ulus)?)?|dm|mu")
    if where.service and where.service.parsecs in wide.colnames:
        key, unit = str(where.service.parsecs), u.pc
        parts = np.strings.partition(texts(wide[key]), "+-")
        value, error = numbers(parts[0], key), numbers(parts[2], key)
        remark = f"The distances are those of '{key}', in parsecs, unless others are given."
    elif key:
        number, word = _number_and_unit(text)
        usual = u.Mpc if re.fullmatch(r"dist(ance)?(_mpc)?", key) else u.mag
        unit = _DISTANCE_UNITS.get(word.lower()) if word else usual
        if not number or unit is None or (not word and float(number) > _MOST_MPC):
            return [f"The header's {key} '{text}' is not used, since its unit is unclear. Give --distance."]
        spread, _ = _number_and_unit(header_keyword(wide, rf"(dist|{key})_err(or)?")[1])
        value, error = (numbers(np.full(len(wide), cell), key) for cell in (number, spread))
        remark = f"The header's {key} is taken as {number} {unit}, unless another is given."
    else:
        return []
    if unit != u.mag:
        value = np.where(value > 0, value, np.nan)
        value, error = 5 * np.log10(value * unit.to(u.pc)) - 5, 5 / np.log(10) * error / value
    about = "Distance modulus, as the table of measurements states it"
    wide[STATED_DISTANCE] = measured(value, u.mag, about, "phot.mag.distMod")
    wide[f"{STATED_DISTANCE}_err"] = measured(error, u.mag, "Its error", "stat.error;phot.mag.distMod")
    return [remark]


def _number_and_unit(text: str) -> tuple[str, str]:
    number = found[0] if (found := re.match(r"\d+\.?\d*", text)) else ""
    return number, text.removeprefix(number).strip()
