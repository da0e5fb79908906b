"""``massclass demo``, ``massclass classify`` and ``massclass properties``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from astropy.table import Table

from ..errors import MassclassError
from ..output import check_output
from ..pipeline.classify import classify
from ..pipeline.classify_file import classify_file
from ..pipeline.measurements import is_long, one_row_per_star
from ..pipeline.tables import read_table, write_table
from ..pipeline.unclassified import Unclassified
from ..report.few_rows import FEW, describe_rows
from ..report.summary import Tally
from . import options as shared
from .files import save_picture

TABLE_OUTPUT = "the table to write: .fits, .vot, .parquet, .csv, .tsv, .ecsv or .tbl"


def add_commands(commands: shared.Commands) -> None:
    """Add the three commands."""
    parser = shared.add_command(commands, "demo", _demo)
    parser.add_argument(
        "-o",
        "--output",
        dest="folder",
        metavar="FOLDER",
        type=Path,
        default=Path(),
        help="where to write (default: here)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the files of an earlier demo")

    parser = shared.add_command(commands, "classify", _classify)
    parser.set_defaults(copies_input=True)
    shared.add_input(parser)
    shared.add_output(parser, TABLE_OUTPUT)
    shared.add_model(parser)
    shared.add_metallicity(parser)
    shared.add_columns(parser)
    parser.add_argument("--properties", action="store_true", help="fit log L, Teff, A_V, radius, mass, age and dust")
    _add_known(parser)
    parser.add_argument("--all-stars", action="store_true", help="for sdss: every row is known to be a star")
    parser.add_argument("--members", action="store_true", help="add the probabilities of each member of massive-paper")
    parser.add_argument("--fetch", action="store_true", help="fetch the missing bands from the archives, by position")
    shared.add_archives(parser)
    shared.add_quiet(parser)

    parser = shared.add_command(commands, "properties", _properties)
    shared.add_input(parser)
    shared.add_output(parser, TABLE_OUTPUT)
    shared.add_model(parser)
    shared.add_metallicity(parser)
    shared.add_columns(parser)
    _add_known(parser)
    shared.add_quiet(parser)


def _add_known(parser: ArgumentParser) -> None:
    parser.add_argument("--spectral-type", help="for the fit: a type such as 'B2 Ia', or a column of them")
    parser.add_argument("--av", help="for the fit: the extinction within the host in magnitudes, or a column")


def _demo(options: Namespace) -> None:
    """Classify a small simulated field, and draw it."""
    from ..pipeline.demo import DISTANCE, NOTE, simulated_field

    options.folder.mkdir(parents=True, exist_ok=True)
    paths = [
        check_output(options.folder / f"massclass-demo{end}", options.overwrite)
        for end in ("-input.vot", ".vot", ".png")
    ]
    print(NOTE)
    field = simulated_field()
    result = classify(field, distance=DISTANCE)
    figure = result.massclass.plot("cmd")
    figure.suptitle("A simulated field")
    write_table(field, paths[0], options.overwrite)
    write_table(result, paths[1], options.overwrite)
    save_picture(figure, paths[2], options.overwrite)
    print(Tally().add(result))
    print(f"Wrote the field to {paths[0]}, its classes to {paths[1]} and their diagram to {paths[2]}.")


def _classify(options: Namespace) -> None:
    """Add classes and probabilities to a table."""
    tally = Tally()
    if options.fetch:
        result = _fetched_and_classified(options)
        write_table(result, options.output, options.overwrite)
        tally.add(result)
    elif any(getattr(options, name) is not None for name in shared.STAND_INS):
        raise MassclassError("--spitzer, --ps1, --gaia, --twomass and --wise need --fetch.")
    else:
        arguments = shared.picked(options, *shared.READING, *shared.ASSUMED, "model", "all_stars", "members")
        arguments |= shared.picked(options, "properties", "spectral_type", "av", "table", "units", "overwrite", "quiet")
        classify_file(options.input, options.output, on_results=tally.add, require_class=True, **arguments)
    print(f"{_in_words(tally, options.output)}\nWrote {options.output}.")


def _fetched_and_classified(options: Namespace) -> Table:
    from ..archives.fetch import fetch_photometry
    from ..pipeline.galaxy import bands_read, check_options, fetchable_model

    table = shared.read_input(options)
    reading, assumed = shared.picked(options, *shared.READING), shared.picked(options, *shared.ASSUMED)
    archives = shared.picked(options, *shared.STAND_INS, "refresh", "quiet")
    if is_long(table, reading["columns"]):
        table, reading = one_row_per_star(table, **reading, quiet=options.quiet), {}
    model = fetchable_model(options.model, options.ps1)
    check_options(model, table, **assumed)
    table = fetch_photometry(table, bands=bands_read(model), **reading, **archives)
    result = classify(table, model, **reading, **assumed, **shared.picked(options, "all_stars", "members", "quiet"))
    Unclassified().add(result).refuse(result)
    if options.properties or options.spectral_type is not None or options.av is not None:
        return result.massclass.properties(**shared.picked(options, "spectral_type", "av", "quiet"))
    return result


def _properties(options: Namespace) -> None:
    """Fit luminosity, temperature, dust, mass and age. The table's classes are kept, or else it is classified first."""
    from ..pipeline.properties import properties

    names = ("model", *shared.READING, *shared.ASSUMED, "spectral_type", "av")
    result = properties(shared.read_input(options), **shared.picked(options, *names, "quiet"))
    Unclassified().add(result).refuse(result)
    write_table(result, options.output, options.overwrite)
    print(f"{_in_words(Tally().add(result), options.output)}\nWrote {options.output}.")


def _in_words(tally: Tally, output: str) -> str:
    """Describe a few rows one by one, and count many."""
    if not 0 < tally.classes()["rows"].sum() <= FEW:
        return str(tally)
    return describe_rows(read_table(output))
