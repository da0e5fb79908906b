"""``massclass report`` and ``massclass targets``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from astropy.table import Table

from ..io.write import table_format
from ..pipeline.classify import classify
from ..pipeline.tables import write_table
from . import options as shared


def add_commands(commands: Any) -> None:
    """Add the two commands."""
    parser = shared.add_command(commands, "report", _report)
    _add_result(parser, "the HTML page to write")
    parser.add_argument("--title", help="the page's title")

    parser = shared.add_command(commands, "targets", _targets)
    _add_result(parser, "the list to write: a table, or a DS9 region file (.reg)")
    parser.add_argument(
        "--class",
        "--classes",
        dest="classes",
        metavar="CLASS",
        action="append",
        help="such as RSG or WR,BeBR (default: all)",
    )
    parser.add_argument("--max-mag", metavar="MAG", type=float, help="the faintest magnitude in --band")
    parser.add_argument("--band", default="r", help="the band of --max-mag (default: r)")
    parser.add_argument("-n", type=int, help="at most this many targets")
    parser.add_argument(
        "--min-probability", metavar="P", type=float, help="also list uncertain rows, down to this probability"
    )


def _add_result(parser: ArgumentParser, output: str) -> None:
    shared.add_input(parser)
    shared.add_output(parser, output)
    parser.add_argument(
        "--model", help="the model that classified IN; if IN has no classes, the one to classify it with"
    )
    shared.add_columns(parser)


def _classified(options: Namespace) -> Table:
    table = shared.read_input(options)
    if "mc_class" in table.colnames:
        return table
    return classify(table, options.model or "auto", **shared.picked(options, "columns", "survey", "system"))


def _report(options: Namespace) -> None:
    """Write one HTML page on a classified table."""
    from ..report.catalogue import write_report

    title = options.title or f"Classes of {Path(options.input).name}"
    write_report(_classified(options), options.output, title, **shared.picked(options, "model", "columns", "overwrite"))
    print(f"Wrote {options.output}.")


def _targets(options: Namespace) -> None:
    """Write a ranked follow-up list."""
    from ..report.targets import targets, write_regions

    is_regions = options.output.lower().endswith(".reg")
    if not is_regions:
        table_format(options.output)
    arguments = shared.picked(options, "max_mag", "band", "n", "min_probability", "model", "columns")
    chosen = targets(_classified(options), ",".join(options.classes) if options.classes else None, **arguments)
    if is_regions:
        write_regions(chosen, options.output, options.overwrite, columns=dict(options.column))
    else:
        write_table(chosen, options.output, options.overwrite)
    print(f"Wrote {len(chosen):,} targets to {options.output}. Expect {chosen.meta['MC_EXPEC']:.1f} true members.")
    if not len(chosen) and options.min_probability is None:
        print("No reliable row qualifies. --min-probability 0.3 lists uncertain candidates too.")
