"""The files that a command names. They are checked first, so that no work is done in vain and no input is lost."""

from __future__ import annotations

import itertools
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MassclassError
from ..output import atomic, check_output
from .options import STAND_INS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_WRITTEN = ("output", "charts", "foreground_plot", "regions", "plot")
_READ = ("input", "image", "region", "model", "start_from", "known", "catalogue", *STAND_INS)


def check_files(options: Namespace) -> None:
    """Refuse outputs that can't be written, that are one file, or that would replace something that is read."""
    names = (getattr(options, key, None) for key in _WRITTEN)
    outputs = [check_output(name, options.overwrite) for name in names if name is not None]
    if getattr(options, "output", None) is not None and options.check_name:
        options.check_name(options.output)
    for one, other in itertools.combinations(outputs, 2):
        if one.resolve() == other.resolve():
            raise MassclassError(f"'{one}' is named for two outputs. Give each its own name.")
    for output, source in itertools.product(outputs, _inputs(options)):
        if output.exists() and source.exists() and output.samefile(source):
            raise MassclassError(f"'{output}' is the input, or one of them, and would be lost. Choose another name.")


def _inputs(options: Namespace) -> Iterator[Path]:
    # classify copies all that its input has, and so may replace it. With --fetch it keeps only the one table.
    is_copied = getattr(options, "copies_input", False) and not options.fetch
    names = [getattr(options, key, None) for key in _READ if not (key == "input" and is_copied)]
    names += [name for _, name in getattr(options, "enrich", ())]
    return (Path(name).expanduser() for name in names if isinstance(name, str))


def save_picture(figure: Figure, name: str | Path, overwrite: bool) -> None:
    """Write a figure in the format that the name's ending says, or without one as PNG."""
    with atomic(name, overwrite) as file:
        figure.savefig(file, format=Path(name).suffix[1:].lower() or "png", dpi=130)
