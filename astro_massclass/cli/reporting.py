"""``massclass report``, ``massclass census`` and ``massclass luminosity-function``."""

from __future__ import annotations

from argparse import ArgumentTypeError, Namespace
from pathlib import Path

from astropy.table import Table

from ..pipeline.tables import write_table
from . import options as shared
from .classified import add_field, add_result, field_options, read_classified


def add_commands(commands: shared.Commands) -> None:
    """Add the three commands."""
    parser = shared.add_command(commands, "report", _report)
    add_result(parser)
    shared.add_output(parser, "the HTML page to write", check=shared.page_name)
    parser.add_argument("--title", help="the page's title")

    parser = shared.add_command(commands, "census", _census)
    add_result(parser)
    shared.add_output(parser, "a table to write the counts to", required=False)
    add_field(parser)
    parser.add_argument(
        "--min-logL", "--min-logl", metavar="L", type=float,
        help="count stars of this log L/Lsun or more (default: where the catalogue is complete)",
    )  # fmt: skip
    parser.add_argument("--by", metavar="COLUMN", help="split each host's counts by radius, or by a column")
    parser.add_argument("--bins", metavar="EDGES", type=_edges, help="the edges of the bins of --by, such as 0,0.5,1")

    parser = shared.add_command(commands, "luminosity-function", _luminosity_function)
    add_result(parser)
    shared.add_output(parser, "a table to write the counts to", required=False)
    add_field(parser, "RSG")
    parser.add_argument(
        "--bins", metavar="EDGES", type=_edges, help="in log L/Lsun, such as 4.5,5,5.5,6 (default: from 4.0 by 0.2)"
    )


def _edges(text: str) -> list[float]:
    try:
        return [float(edge) for edge in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"'{text}' must be numbers with commas between them") from None


def _report(options: Namespace) -> None:
    """Write one HTML page on a classified table."""
    from ..report.catalogue import write_report

    title = options.title or f"Classes of {Path(options.input).name}"
    write_report(
        read_classified(options), options.output, title, **shared.picked(options, "model", "columns", "overwrite")
    )
    print(f"Wrote {options.output}.")


def _census(options: Namespace) -> None:
    """Count the stars of each class above a luminosity, with intervals and ratios."""
    from ..population.census import census

    arguments = field_options(options) | shared.picked(options, "by", "bins")
    _give_counts(census(read_classified(options), options.min_logL, quiet=True, **arguments), options)


def _luminosity_function(options: Namespace) -> None:
    """Count the stars of a class in bins of luminosity, with intervals, and name the most luminous."""
    from ..population.luminosity_function import luminosity_function

    arguments = {name: value for name, value in field_options(options).items() if value is not None}
    _give_counts(luminosity_function(read_classified(options), bins=options.bins, quiet=True, **arguments), options)


def _give_counts(counts: Table, options: Namespace) -> None:
    """Print the rows that hold stars, and write all of them."""
    from ..population.census import to_save, worth_printing

    if len(filled := worth_printing(counts)):
        shared.show(filled)
    else:
        print("No star is counted.")
    print("\n".join(counts.meta["comments"]))
    if options.output:
        write_table(to_save(counts), options.output, options.overwrite)
        print(f"Wrote {options.output}.")
