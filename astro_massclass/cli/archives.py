"""``massclass galaxy``, ``sdss-sample`` and ``check-archives``."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from ..errors import MassclassError
from ..io.write import atomic, check_output, table_format
from ..pipeline.tables import write_table
from ..report.summary import Tally
from . import options as shared
from .classifying import TABLE_OUTPUT


def add_commands(commands: Any) -> None:
    """Add the three commands."""
    parser = shared.add_command(commands, "galaxy", _galaxy)
    parser.add_argument("name", metavar="NAME", nargs="+", help="a galaxy, or a centre such as '152.75 -4.69'")
    shared.add_output(parser, TABLE_OUTPUT)
    parser.add_argument("--radius", help="such as 5arcmin (default: the registry's, or 5arcmin)")
    parser.add_argument("--foreground-plot", metavar="PNG", help="also draw the fit of the foreground limits")
    shared.add_model(parser, "massive")
    shared.add_archives(parser)
    shared.add_quiet(parser)

    parser = shared.add_command(commands, "sdss-sample", _sdss_sample)
    shared.add_output(parser, TABLE_OUTPUT)
    parser.add_argument("--limit", metavar="N", type=int, help="only the first N stars")
    parser.add_argument("--refresh", action="store_true", help="start afresh, in place of resuming")
    shared.add_settings(parser)
    shared.add_quiet(parser)

    shared.add_settings(shared.add_command(commands, "check-archives", _check))


def _galaxy(options: Namespace) -> None:
    """Classify a galaxy's stars, from Spitzer, Pan-STARRS and Gaia."""
    from ..archives.surveys import Surveys, own_table
    from ..config import conf
    from ..pipeline.galaxy import classify_galaxy, find_field, gaia_field

    table_format(options.output)
    for path in filter(None, (options.output, options.foreground_plot)):
        check_output(path, options.overwrite)
    if options.foreground_plot and options.gaia is False:
        raise MassclassError("--foreground-plot needs Gaia.")
    name = " ".join(options.name)
    arguments = shared.picked(
        options, "model", "distance", "ebv", "priors", "spitzer", "ps1", "gaia", "refresh", "quiet"
    )
    result = classify_galaxy(name, options.radius, **arguments)
    write_table(result, options.output, options.overwrite)
    print(f"{Tally().add(result)}\nWrote {options.output}.")
    if options.foreground_plot:
        from ..report.foreground_plot import plot_foreground

        field = find_field(name, options.radius)
        stars = gaia_field(field, Surveys(quiet=True), own_table(options.gaia))  # from the cache, by now
        with atomic(options.foreground_plot, options.overwrite) as file:
            plot_foreground(stars, field.body, release=conf.gaia_release).savefig(file, format="png", dpi=120)
        print(f"Wrote {options.foreground_plot}.")


def _sdss_sample(options: Namespace) -> None:
    """Download the SDSS stars that Oyarzo Huichaqueo and Munoz Orrego (2022) train on."""
    from ..archives.sdss import sdss_sample

    count = sdss_sample(options.output, **shared.picked(options, "limit", "overwrite", "refresh", "quiet"))
    print(f"Wrote {count:,} stars to {options.output}.")


def _check(options: Namespace) -> int:
    """Try each archive, and report what differs from what is expected."""
    from ..archives.check import check_archives

    failures = 0
    for name, is_fine, found in check_archives():
        print(f"{'ok' if is_fine else 'FAILED':<7}{name}: {found}", flush=True)
        failures += not is_fine
    return min(failures, 1)
