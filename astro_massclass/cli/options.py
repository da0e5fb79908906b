"""Options that several commands share."""

from __future__ import annotations

import ast
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from astropy.table import Table

from ..config import conf
from ..errors import MassclassError, listed
from ..io.metadata import set_units
from ..io.write import table_format
from ..pipeline.tables import read_table


class Commands(Protocol):
    """What ``ArgumentParser.add_subparsers`` returns."""

    def add_parser(self, name: str, *, help: str | None, description: str | None) -> ArgumentParser:
        """Add a command."""


Run = Callable[[Namespace], int | None]


def add_command(commands: Commands, name: str, run: Run) -> ArgumentParser:
    """Add a command that is described by the docstring of `run`."""
    parser: ArgumentParser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run, usage=parser.format_usage)
    return parser


def pair(text: str) -> tuple[str, str]:
    """Split ``KEY=VALUE``."""
    key, sign, value = text.partition("=")
    if not sign or not key.strip():
        raise ArgumentTypeError(f"'{text}' needs a name, an equals sign and a value")
    return key.strip(), value.strip()


def literal(text: str) -> object:
    """Read a number, a tuple or the like; anything else is text."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _priors(text: str) -> str | dict[str, object]:
    return {name: literal(share) for name, share in map(pair, text.split(","))} if "=" in text else text


def _systems(text: str) -> str | dict[str, str]:
    return dict(map(pair, text.split(","))) if "=" in text else text


def _or_none(text: str) -> str | bool:
    return False if text.lower() == "none" else text


def add_input(parser: ArgumentParser) -> None:
    """Add the input file."""
    parser.add_argument("input", metavar="IN", help="a FITS, VOTable, Parquet, HDF5, Excel or text table")
    parser.add_argument("--table", metavar="N", help="which table of the file, by number or name")
    add_units(parser)


def add_units(parser: ArgumentParser) -> None:
    """Add ``--unit``."""
    parser.add_argument(
        "--unit", dest="units", metavar="COL=UNIT", type=pair, action="append", default=[],
        help="a column's unit, such as flux_g=uJy or 'flux_*=uJy', in place of the file's; may be repeated",
    )  # fmt: skip


def page_name(name: str) -> None:
    """Refuse a name that promises something other than a web page."""
    if Path(name).suffix.lower() not in ("", ".html", ".htm"):
        raise MassclassError(f"The page is HTML, so end the name '{name}' in .html.")


def add_output(
    parser: ArgumentParser, what: str, required: bool = True, check: Callable[[str], object] | None = table_format
) -> None:
    """Add the output file. `check` refuses a name whose ending doesn't suit it."""
    parser.set_defaults(check_name=check)
    parser.add_argument("-o", "--output", metavar="OUT", required=required, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists")


def add_columns(parser: ArgumentParser) -> None:
    """Add what says which column is which."""
    parser.add_argument(
        "--column", metavar="BAND=COL", type=pair, action="append", default=[],
        help="the column of a band, of its error (BAND_err), or of ra, dec, pmra, pmdec or parallax; may be repeated",
    )  # fmt: skip
    parser.add_argument("--survey", help="whose the plain names (gmag, J, F814W) are, such as decam or decam,vista")
    parser.add_argument(
        "--system",
        type=_systems,
        help="ab, vega or st, where the table doesn't say; or by band or survey: irac=ab,F814W=vega",
    )


def add_sightline(parser: ArgumentParser) -> None:
    """Add the distance and the reddening."""
    parser.add_argument(
        "--distance", type=_or_none, help="a galaxy, 1.41Mpc, 25.7mag, a column, or none (default: the registry's)"
    )
    parser.add_argument(
        "--ebv",
        type=_or_none,
        help="Galactic E(B-V) on the Schlegel map's scale, a column, or none (default: the registry's)",
    )


def add_model(parser: ArgumentParser, default: str | None = "auto") -> None:
    """Add the model, and what it is told about the stars."""
    parser.add_argument("--model", default=default, help="auto, massive, massive-paper, sdss or a model file")
    parser.add_argument("--priors", type=_priors, help="uniform, or shares such as WR=0.2,BeBR=0.1")
    add_sightline(parser)


def add_metallicity(parser: ArgumentParser) -> None:
    """Add ``--metallicity``."""
    parser.add_argument("--metallicity", help="the host's [M/H], such as -0.7, or a column (default: the registry's)")


def add_quiet(parser: ArgumentParser) -> None:
    """Add ``--quiet``."""
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress, notes or warnings on the columns")


def add_settings(parser: ArgumentParser) -> None:
    """Add ``--config``."""
    parser.add_argument(
        "--config", metavar="KEY=VALUE", type=pair, action="append", default=[],
        help="change a setting of the archives, such as timeout=300; may be repeated",
    )  # fmt: skip


#: The options that say which column is which.
READING = ("columns", "survey", "system")
#: The options that say what is assumed of the stars.
ASSUMED = ("distance", "ebv", "priors", "metallicity")
#: The options that put a table in place of an archive.
STAND_INS = ("spitzer", "ps1", "gaia", "twomass", "wise")


def add_archives(parser: ArgumentParser, has_input: bool = True) -> None:
    """Add the stand-ins for the archives, and their settings. A command with an input has `add_columns` too."""
    if not has_input:
        parser.add_argument("--survey", help="whose the plain names (gmag, J, F814W) in your tables are, such as decam")
        parser.add_argument("--system", type=_systems, help="ab, vega or st, where your tables don't say")
        add_units(parser)
    notes = {"spitzer": ", or seip", "ps1": "; it may have any filters"}
    for name in STAND_INS:
        about = f"your table in place of this archive, or none{notes.get(name, '')}"
        parser.add_argument(f"--{name}", metavar="FILE", type=_or_none, help=about)
    parser.add_argument("--refresh", action="store_true", help="ask the archives again, in place of the cache")
    add_settings(parser)


def picked(options: Namespace, *names: str) -> dict[str, Any]:
    """Return some options as keyword arguments."""
    values = {name: getattr(options, "column" if name == "columns" else name) for name in names}
    values |= {name: dict(values[name]) for name in ("columns", "units") if name in values}
    files = [name for name in STAND_INS if values.get(name) not in (None, False, "seip")]
    return values | {name: read_other(options, values[name]) for name in files if options.units}


def read_input(options: Namespace) -> Table:
    """Read the input. ``--unit`` must name its columns, unless the command reads other tables too."""
    table = read_table(options.input, options.table)
    is_alone = not any(getattr(options, name, None) for name in (*STAND_INS, "enrich", "known", "catalogue"))
    set_units(table, dict(options.units), must_match=is_alone)
    return table


def read_other(options: Namespace, path: str) -> Table:
    """Read a table besides the input, with those of the units that are for its columns."""
    table = read_table(path)
    set_units(table, dict(options.units), must_match=False)
    return table


def apply_settings(settings: list[tuple[str, str]]) -> None:
    """Carry out ``--config``."""
    for key, value in settings:
        if key not in conf.keys():  # noqa: SIM118
            raise MassclassError(f"There is no setting '{key}'. There are: {listed(conf.keys())}.")
        try:
            setattr(conf, key, value)
        except TypeError as error:
            raise MassclassError(f"The setting {key} can't be '{value}'.") from error


def show(table: Table) -> None:
    """Print all of a table."""
    print("\n".join(table.pformat()))
