"""What the commands that take a classified table share: their options, and reading that table."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from astropy import log
from astropy.table import Table

from ..errors import MassclassError
from ..hints import PerRow
from ..pipeline.classified import Classified
from ..pipeline.classify import classify
from . import options as shared

# What a result records, by the argument of `classify` that gave it.
_ASSUMED = {"distance": "distmod", "ebv": "ebv", "metallicity": "metallicity"}


def add_result(parser: ArgumentParser) -> None:
    """Add the input, and what is needed to read or classify it."""
    shared.add_input(parser)
    parser.add_argument(
        "--model", help="the model that classified IN; if IN has no classes, the one to classify it with"
    )
    shared.add_columns(parser)
    shared.add_sightline(parser)


def add_field(parser: ArgumentParser, default: str = "the massive stars") -> None:
    """Add the classes that are sought, and the host's main body."""
    parser.add_argument(
        "--class", "--classes", dest="classes", metavar="CLASS", action="append",
        help=f"such as RSG or WR,BeBR (default: {default})",
    )  # fmt: skip
    parser.add_argument(
        "--region", metavar="FILE",
        help="a DS9 file with the host's main body, beyond 1.5 times which rows are a control; or none "
        "(default: the registry's)",
    )  # fmt: skip


def read_classified(options: Namespace) -> Table:
    """Read the input. Classify it if it has no classes, or if the options change what its classes rest on."""
    table, model = shared.read_input(options), options.model or "auto"
    arguments = shared.picked(options, *shared.READING, "distance", "ebv")
    if "mc_class" in table.colnames:
        if all(arguments[name] is None for name in ("survey", "system", "distance", "ebv")):
            if Classified(table, model).is_given_another_model:
                log.warning(
                    f"The classes in '{options.input}' are used, and they are not those of --model {model}. For "
                    "those, run 'massclass classify' with it first."
                )
            return table
        result = Classified(table, model)
        if not result.given_model and "MC_MODEL" not in table.meta:
            raise MassclassError(
                f"These options have '{options.input}' classified again, but it doesn't record its model. Give "
                "--model, such as --model massive; or leave them out, to use its classes as they are."
            )
        model = result.require_model()
        if options.distance is None:
            arguments |= _assumed(result, options.ebv)
    return classify(table, model, **arguments)


def _assumed(result: Classified, ebv: PerRow) -> dict[str, Any]:
    """Return the arguments with which `classify` assumes what a result records, but for an `ebv` that is given."""
    recorded = {name: f"mc_{word}" for name, word in _ASSUMED.items() if f"mc_{word}" in result.table.colnames}
    return recorded | ({} if ebv is None else {"ebv": ebv})


def field_options(options: Namespace) -> dict:
    """Return the arguments that `census` and `targets` share."""
    arguments = shared.picked(options, "model", "columns")
    arguments["classes"] = ",".join(options.classes) if options.classes else None
    if options.region and options.region.lower() == "none":
        arguments["region"] = False
    elif options.region:
        from regions import Regions

        try:
            (arguments["region"],) = Regions.read(Path(options.region).expanduser(), format="ds9")
        except ValueError as error:
            raise MassclassError(f"'{options.region}' must be a DS9 file with one ellipse or circle.") from error
    return arguments
