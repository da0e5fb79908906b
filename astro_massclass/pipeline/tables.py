"""Read and write tables, with what `io` can't know: which table has photometry, and which units matter."""

from __future__ import annotations

from collections.abc import Iterable

from astropy.table import Table

from ..hints import PathLike
from ..io.read import read_file
from ..io.write import write_file
from ..photometry.columns import has_bands, units_to_keep


def read_table(path: PathLike, table: int | str | None = None) -> Table:
    """Read a table, as the command line does.

    Parameters
    ----------
    path : str or path-like
        A FITS, VOTable, Parquet, ECSV, IPAC, CDS/MRT, LaTeX, CSV, TSV or space-separated file, gzipped or not.
        The format is told from the content.
    table : int or str, optional
        Which of the file's tables: its name, or its number counted from 1. Left out, it is the one with photometry.

    Returns
    -------
    astropy.table.Table
        Masked where cells are blank, with the units, descriptions and UCDs that the file states.

    Examples
    --------
    >>> stars = read_table("asu.tsv")  # doctest: +SKIP
    """
    return read_file(path, table, has_bands)


def write_table(table: Table | Iterable[Table], path: PathLike, overwrite: bool = False) -> None:
    """Write a table in the format that the name's ending says.

    Parameters
    ----------
    table : astropy.table.Table or iterable of Table
        The table, or its chunks in order.
    path : str or path-like
        Ends in ``.fits``, ``.vot``, ``.parquet``, ``.csv``, ``.tsv``, ``.ecsv`` or ``.tbl``, and perhaps ``.gz``.
        The file appears whole or not at all.
    overwrite : bool, optional
        Replace the file if it exists.

    Examples
    --------
    >>> write_table(stars, "stars.vot")  # doctest: +SKIP
    """
    write_file(table, path, overwrite, units_to_keep)
