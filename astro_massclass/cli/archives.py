"""``massclass galaxy``, ``sdss-sample``, ``check-archives`` and ``clear-cache``."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from ..errors import MassclassError
from ..pipeline.tables import write_table
from ..pipeline.unclassified import Unclassified
from ..report.summary import Tally
from . import options as shared
from .classifying import TABLE_OUTPUT
from .files import save_picture

_PICTURES = ("", ".png", ".pdf", ".svg")


def add_commands(commands: shared.Commands) -> None:
    """Add the four commands."""
    parser = shared.add_command(commands, "galaxy", _galaxy)
    parser.add_argument("name", metavar="NAME", nargs="+", help="a galaxy, or a centre such as '152.75 -4.69'")
    shared.add_output(parser, TABLE_OUTPUT)
    parser.add_argument("--radius", help="such as 5arcmin (default: the registry's, or 5arcmin)")
    parser.add_argument(
        "--foreground-plot", metavar="FILE", help="also draw the fit of the foreground limits: .png, .pdf or .svg"
    )
    parser.add_argument(
        "--max-mag", metavar="G", type=_max_mag, help="the faintest Gaia G, or none (default: a cut in the Clouds only)"
    )
    shared.add_model(parser, "massive")
    shared.add_metallicity(parser)
    shared.add_archives(parser, has_input=False)
    shared.add_quiet(parser)

    parser = shared.add_command(commands, "sdss-sample", _sdss_sample)
    shared.add_output(parser, TABLE_OUTPUT)
    parser.add_argument("--limit", metavar="N", type=int, help="only the first N stars")
    parser.add_argument("--refresh", action="store_true", help="start afresh, in place of resuming")
    shared.add_settings(parser)
    shared.add_quiet(parser)

    shared.add_settings(shared.add_command(commands, "check-archives", _check))
    shared.add_settings(shared.add_command(commands, "clear-cache", _clear))


def _max_mag(text: str) -> float | bool:
    return False if text.lower() == "none" else float(text)


def _galaxy(options: Namespace) -> None:
    """Classify a galaxy's stars, from Spitzer, Pan-STARRS, Gaia, 2MASS and AllWISE."""
    from ..pipeline.galaxy import classify_galaxy

    if options.foreground_plot and Path(options.foreground_plot).suffix.lower() not in _PICTURES:
        raise MassclassError(f"End the name '{options.foreground_plot}' in .png, .pdf or .svg.")
    if options.foreground_plot and options.gaia is False:
        raise MassclassError("--foreground-plot needs Gaia.")
    name = " ".join(options.name)
    keys = ("model", *shared.ASSUMED, "max_mag", "survey", "system", "refresh", "quiet")
    result = classify_galaxy(name, options.radius, **shared.picked(options, *keys, *shared.STAND_INS))
    Unclassified().add(result).refuse(result)
    write_table(result, options.output, options.overwrite)
    print(f"{Tally().add(result)}\nWrote {options.output}.")
    if options.foreground_plot:
        _draw_foreground(name, options)


def _draw_foreground(name: str, options: Namespace) -> None:
    from ..archives.client import FetchOptions
    from ..archives.field import find_field, gaia_field
    from ..archives.supply import Supply
    from ..report.foreground_plot import plot_foreground

    field = find_field(name, options.radius, options.max_mag)
    supply = Supply(FetchOptions(quiet=True), shared.picked(options, "gaia"))
    stars = gaia_field(field, supply)  # from the cache, by now
    save_picture(plot_foreground(stars, field.body), options.foreground_plot, options.overwrite)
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


def _clear(options: Namespace) -> None:
    """Forget the archives' cached answers."""
    from ..archives.cache import cache_folder, clear_cache

    print(f"Removed {clear_cache():,} answers from {cache_folder()}.")
