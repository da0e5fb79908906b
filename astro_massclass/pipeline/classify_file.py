"""Classify a file, with its stars' properties if they are wanted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from astropy.table import Table

from ..errors import TableFileError
from ..hints import Columns, PathLike, PerRow, Surveys, Systems, Units
from ..io.metadata import set_units
from ..io.read import open_table, whole
from ..io.source import TableSource
from ..io.write import table_format
from ..models.load import ModelLike
from ..models.model import Priors
from ..models.reading import Options
from ..output import check_output
from .classifier import Classifier
from .files import extend_file
from .measurements import is_long, one_row_per_star
from .tables import has_photometry

if TYPE_CHECKING:
    from .step import Step


def classify_file(
    path: PathLike,
    output: PathLike,
    model: ModelLike = "auto",
    *,
    table: int | str | None = None,
    units: Units = None,
    columns: Columns = None,
    distance: PerRow = None,
    ebv: PerRow = None,
    priors: Priors = None,
    metallicity: PerRow = None,
    survey: Surveys = None,
    system: Systems = None,
    all_stars: bool = False,
    members: bool = False,
    properties: bool = False,
    spectral_type: str | None = None,
    av: float | str | None = None,
    require_class: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    on_chunk: Callable[[Table], object] | None = None,
    on_results: Callable[[Table], object] | None = None,
) -> None:
    """Classify one file into another, in chunks, with the same result as in one piece.

    From FITS to FITS, Parquet to Parquet, VOTable to VOTable, and between CSV and TSV, the input is copied as it is
    stored, and the ``mc_*`` columns are appended.

    Parameters
    ----------
    path : str or path-like
        A file that `read_table` reads.
    output : str or path-like
        A name that `write_table` takes. It may be `path` itself, unless that has a row for each measurement.
    model : str, os.PathLike or Model, optional
        As for `classify`.
    table : int or str, optional
        As for `read_table`.
    units : dict, optional
        As for `read_table`. The output states them, so only CSV and TSV are then copied as they are stored.
    columns, distance, ebv, priors, metallicity, survey, system, all_stars, members : optional
        As for `classify`.
    properties : bool, optional
        Also add the columns of `properties`.
    spectral_type, av : optional
        As for `properties`, whose columns they imply: one value, or the name of a column.
    require_class : bool, optional
        If there are rows and none gets a class, write nothing and raise an error that says why, as the command does.
    overwrite : bool, optional
        Replace `output` if it exists.
    quiet : bool, optional
        Don't log the model and the columns used, and show no progress.
    on_chunk : callable, optional
        Is called with each classified chunk. For that, every column must be decoded.
    on_results : callable, optional
        Is called with only the added columns of each chunk, which costs nothing.

    Examples
    --------
    >>> classify_file("m33.fits", "m33-classes.fits", distance="M33")  # doctest: +SKIP
    """

    def read(names: list[str]) -> Iterator[Table]:
        return (rows for _, rows in source.read(names, quick=True))

    def prepare(header: Table) -> Step:
        options = Options(columns, survey, system, distance, ebv, metallicity)
        classifier = Classifier(header, model, options, priors, all_stars=all_stars, members=members, read=read)
        if not properties and spectral_type is None and av is None:
            return classifier
        from .properties import ClassesAndProperties

        return ClassesAndProperties(header, classifier, spectral_type=spectral_type, av=av)

    table_format(output)
    target = check_output(output, overwrite)
    with open_table(path, table, has_photometry) as source:
        if units:
            set_units(source.header, units)
            source.format = source.format if source.format == "text" else ""
        if is_long(source.header, columns):
            if target.exists() and target.samefile(source.path):
                raise TableFileError(
                    f"'{output}' has a row for each measurement, and the result one for each star, so it can't take "
                    "its place. Choose another name."
                )
            stars = one_row_per_star(whole(source), columns, survey=survey, system=system, quiet=quiet)
            source, columns, survey, system = TableSource(stars, path=source.path), None, None, None
        extend_file(
            source,
            output,
            prepare,
            overwrite=overwrite,
            quiet=quiet,
            on_chunk=on_chunk,
            on_results=on_results,
            require_class=require_class,
        )
