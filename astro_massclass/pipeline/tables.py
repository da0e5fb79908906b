"""Read and write tables, with what `io` can't know: which table has photometry, and which units matter."""

from __future__ import annotations

from collections.abc import Iterable

from astropy.io import registry
from astropy.table import Table

from ..columns.find import has_bands
from ..columns.long_format import long_columns
from ..columns.notes import bands_to_keep, units_to_keep
from ..hints import PathLike, Units
from ..io.metadata import set_units
from ..io.read import read_file
from ..io.write import write_chunks, write_file


def read_table(path: PathLike, table: int | str | None = None, *, units: Units = None) -> Table:
    """Read a table, as the command line does.

    Parameters
    ----------
    path : str or path-like
        A FITS, VOTable, Parquet, HDF5, Excel, ECSV, IPAC, CDS/MRT, LaTeX, CSV, TSV or space-separated file, a list
        from SIMBAD or for VOSA, or DOLPHOT's output; gzipped or not. The format is told from the content.
    table : int or str, optional
        Which of the file's tables: its name, or its number counted from 1. Left out, it is the one with photometry.
    units : dict, optional
        Units in place of those that the file has or lacks: ``{"flux_g": "uJy"}``. In a name, ``*`` is any letters.

    Returns
    -------
    astropy.table.Table
        Masked where cells are blank, with the units, descriptions and UCDs that the file states.

    Examples
    --------
    >>> stars = read_table("asu.tsv")  # doctest: +SKIP
    """
    rows = read_file(path, table, has_photometry)
    set_units(rows, units or {})
    return rows


def has_photometry(header: Table) -> bool:
    """Say whether a table is one to classify, among the others of its file."""
    return has_bands(header) or long_columns(header) is not None


def write_table(table: Table | Iterable[Table], path: PathLike, overwrite: bool = False) -> None:
    """Write a table in the format that the name's ending says.

    Parameters
    ----------
    table : astropy.table.Table or iterable of Table
        The table, or its chunks in order.
    path : str or path-like
        Ends in ``.fits``, ``.vot``, ``.parquet``, ``.csv``, ``.tsv``, ``.ecsv`` or ``.tbl``; or, for a paper, ``.tex``
        or ``.mrt``; and perhaps ``.gz``. The file appears whole or not at all.
    overwrite : bool, optional
        Replace the file if it exists.

    Examples
    --------
    >>> write_table(stars, "stars.vot")  # doctest: +SKIP
    """
    write_file(table, path, overwrite, notes_to_keep)


def notes_to_keep(table: Table) -> dict[str, str]:
    """Return what a format without metadata must be told, or the table would be read otherwise than it is now."""
    notes = {f"mc_unit_{name}": str(unit) for name, unit in units_to_keep(table).items()}
    for name, column in table.columns.items():
        frame = f"{column.meta.get('frame', 'icrs')} {column.meta.get('equinox', '')}".strip()
        if frame not in ("icrs", "fk5 J2000"):
            notes[f"mc_frame_{name}"] = frame
    return notes | ({"mc_bands": bands} if (bands := bands_to_keep(table)) else {})


def _write_votable(table: Table, path: PathLike, overwrite: bool = False) -> None:
    """Write a VOTable, whatever the name's ending, many times faster than astropy does."""
    write_chunks([(None, table)], path, overwrite, None, format="votable")


# Nothing identifies the format, so astropy's own reader stays the one that is chosen by default.
registry.register_reader("votable.massclass", Table, read_table, force=True)
registry.register_writer("votable.massclass", Table, _write_votable, force=True)
