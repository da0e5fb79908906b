"""``massclass plot``."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from ..errors import MassclassError
from . import options as shared
from .files import save_picture

_PICTURES = (".png", ".pdf", ".svg", ".jpg")


def add_commands(commands: shared.Commands) -> None:
    """Add the command."""
    parser = shared.add_command(commands, "plot", _plot)
    shared.add_input(parser)
    shared.add_output(parser, "the picture to write: .png, .pdf, .svg or .jpg", check=picture_name)
    parser.add_argument("--kind", default="cmd", help="cmd, ccd, sky, hr or luminosity; or for one row, sed or star")
    parser.add_argument("-x", help="a band, a column, or the difference of two")
    parser.add_argument("-y", help="the same, for the other axis")
    parser.add_argument("--row", type=int, default=0, help="for sed and star: the row, counted from 0")
    parser.add_argument("--id", help="in place of --row, the star's id or name")
    parser.add_argument("--model", help="your own model, if that classified the table")
    shared.add_columns(parser)


def picture_name(name: str) -> None:
    """Refuse a name that is no picture's."""
    if Path(name).suffix.lower() not in _PICTURES:
        raise MassclassError(f"End the name '{name}' in .png, .pdf, .svg or .jpg.")


def _plot(options: Namespace) -> None:
    """Draw a classified table, or one of its stars."""
    from matplotlib.figure import Figure

    from ..report.diagrams import plot

    arguments = shared.picked(options, "kind", "x", "y", "row", "id", "model", *shared.READING)
    figure = plot(shared.read_input(options), figure=Figure(), **arguments)
    save_picture(figure, options.output, options.overwrite)
    print(f"Wrote {options.output}.")
