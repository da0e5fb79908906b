"""``massclass targets`` and ``massclass masks``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from astropy.table import Table

from ..errors import MassclassError
from ..io.write import table_format
from ..output import check_output
from . import options as shared
from .classified import add_field, add_result, field_options, read_classified
from .files import save_picture
from .plotting import picture_name

if TYPE_CHECKING:
    from ..observing.instruments import Instrument

_INSTRUMENTS = "deimos, lris, mosfire, gmos, nirspec, imacs, imacs-f4 or hectospec"


def add_commands(commands: shared.Commands) -> None:
    """Add the two commands."""
    _add_targets(shared.add_command(commands, "targets", _targets))
    _add_masks(shared.add_command(commands, "masks", _masks))


def _add_targets(parser: ArgumentParser) -> None:
    add_result(parser)
    about = "the list: .tex, .mrt or .csv to paste, .reg for DS9, .fits or .vot for all columns; or --instrument's file"
    shared.add_output(parser, about, check=None)
    add_field(parser)
    parser.epilog = "Give each class a quota with --class RSG=20,BSG=10."
    parser.add_argument("--dusty", action="store_true", help="seek massive stars with dust of their own")
    parser.add_argument("--band", default="r", help="the band of the observation, in the table or not (default: r)")
    parser.add_argument("--max-mag", metavar="MAG", type=float, help="the faintest in --band, measured or predicted")
    parser.add_argument("-n", type=int, help="the best so many, however uncertain (default: the reliable rows)")
    parser.add_argument(
        "--min-probability", metavar="P", type=float, help="the rows of this probability or more, reliable or not"
    )
    parser.add_argument(
        "--fillers", metavar="N", type=lambda text: int(text) if text.isdecimal() else text,
        help="add targets of the lowest priority: so many of any class, or such as RSG=40,BSG=20",
    )  # fmt: skip
    parser.add_argument("--known", metavar="FILE", help="a table of known objects; or simbad, which is sent positions")
    parser.add_argument("--known-radius", metavar="ANGLE", default="1.5arcsec", help="of a match (default: 1.5arcsec)")
    parser.add_argument("--new-only", action="store_true", help="leave out what is known or has a spectral type in IN")
    parser.add_argument(
        "--instrument", help=f"write the file of this one's mask tool: {_INSTRUMENTS}; or keck for a starlist"
    )
    parser.add_argument("--all-columns", action="store_true", help="write all columns, unrounded, in any format")
    parser.add_argument("--charts", metavar="PDF", help="also write finding charts, from --image or --hips")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--image", metavar="FITS", help="your image, with a WCS")
    source.add_argument("--hips", metavar="SURVEY", help="ask CDS's hips2fits for this survey, such as CDS/P/DSS2/red")
    parser.add_argument("--chart-size", metavar="ANGLE", default="1arcmin", help="a chart's width (default: 1arcmin)")


def _add_masks(parser: ArgumentParser) -> None:
    shared.add_input(parser)
    parser.epilog = "IN is a table that massclass targets wrote."
    shared.add_output(parser, "the targets with their masks, in any format of a list", required=False, check=_list_name)
    field = parser.add_mutually_exclusive_group(required=True)
    field.add_argument("--instrument", help=_INSTRUMENTS)
    field.add_argument(
        "--field", metavar="SIZE", help="your own: 25arcmin across, or 6.8x4arcmin along and across slits"
    )
    parser.add_argument("--separation", metavar="ANGLE", help="with --field, the least between slits or fibres")
    parser.add_argument("--fibres", metavar="N", type=int, help="with --field, the number of fibres (default: slits)")
    parser.add_argument("-n", "--n-masks", metavar="N", type=int, help="how many masks (default: while they pay)")
    parser.add_argument("--pa", metavar="DEG", help="fix the position angle of the slits, from north through east")
    parser.add_argument(
        "--list", dest="tool_list", metavar="FILE",
        help="write the file of the instrument's tool; for several masks, NAME-1.lst, NAME-2.lst and so on",
    )  # fmt: skip
    parser.add_argument("--catalogue", metavar="FILE", help="the classified table, for alignment stars and the map")
    parser.add_argument("--regions", metavar="FILE", help="write the outlines and the targets as DS9 regions")
    parser.add_argument("--plot", metavar="FILE", help="draw the masks on the sky map, as .png, .pdf, .svg or .jpg")
    parser.add_argument(
        "--column", metavar="KEY=COL", type=shared.pair, action="append", default=[],
        help="the column of ra or dec, where the names don't settle it; may be repeated",
    )  # fmt: skip


def _list_name(name: str) -> None:
    if not name.lower().endswith(".reg"):
        table_format(name)


def _targets(options: Namespace) -> None:
    """Write a ranked follow-up list, and finding charts."""
    from ..observing.instruments import instrument_named
    from ..report.lists import write_targets
    from ..report.targets import targets, what_to_expect, why_no_targets

    if bool(options.charts) != bool(options.image or options.hips):
        raise MassclassError("Finding charts need both --charts PDF, and --image FITS or --hips SURVEY.")
    if options.instrument:
        instrument_named(options.instrument, or_starlist=True)
    else:
        _list_name(options.output)
    table = read_classified(options)
    wanted = ("max_mag", "band", "n", "dusty", "fillers", "new_only", "known_radius", "min_probability")
    is_file = options.known and options.known.lower() != "simbad"
    known = shared.read_other(options, options.known) if is_file else options.known
    chosen = targets(table, known=known, **shared.picked(options, *wanted), **field_options(options))
    # The charts are likelier to fail. Coming first, they then leave no list in the way of the next try.
    if options.charts and len(chosen):
        from ..observing.charts import write_charts

        arguments = shared.picked(options, "image", "hips", "columns", "overwrite")
        write_charts(chosen, options.charts, size=options.chart_size, **arguments)
        print(f"Wrote the finding charts to {options.charts}.")
    arguments = shared.picked(options, "overwrite", "instrument", "all_columns", "columns")
    write_targets(chosen, options.output, catalogue=table if options.instrument else None, **arguments)
    print(f"Wrote {len(chosen):,} targets to {options.output}. {what_to_expect(chosen)}")
    if not len(chosen) and options.n != 0:
        advice = " -n 20 alone lists the best 20, however uncertain." if options.n is None else ""
        print(why_no_targets(table) + advice)


def _masks(options: Namespace) -> None:
    """Plan masks for a target list, and write the file of the instrument's tool."""
    from ..observing.masks import mask_summary, plan_masks
    from ..report.ds9 import write_regions
    from ..report.lists import write_targets

    instrument, arguments = _instrument(options), shared.picked(options, "overwrite", "columns")
    if options.plot:
        picture_name(options.plot)
    chosen = shared.read_input(options)
    catalogue = shared.read_other(options, options.catalogue) if options.catalogue else None
    plan = plan_masks(chosen, instrument, options.n_masks, **shared.picked(options, "pa", "columns"))
    summary = mask_summary(plan)
    lists = _list_files(options, list(summary["mask"]))
    shared.show(summary)
    print(f"{len(plan):,} of the {len(chosen):,} targets are on a mask. Positions and angles are in degrees.")

    # The map is likelier to fail. Coming first, it then leaves no file in the way of the next try.
    if options.plot:
        _draw(plan, chosen if catalogue is None else catalogue, options)
    for number, path in lists.items():
        write_targets(plan[plan["mask"] == number], path, instrument=instrument, catalogue=catalogue, **arguments)
    if options.regions:
        write_regions(plan, options.regions, **arguments)
    if options.output:
        write_targets(plan, options.output, **arguments)
    for path in filter(None, (options.output, *lists.values(), options.regions, options.plot)):
        print(f"Wrote {path}.")


def _instrument(options: Namespace) -> Instrument:
    from ..observing.instruments import Instrument, instrument_named

    if bool(options.field) != bool(options.separation) or (options.fibres is not None and not options.field):
        raise MassclassError("Your own instrument needs both --field and --separation. A named one takes neither.")
    if options.field:
        return Instrument("own", options.field, options.separation, options.fibres, title="a mask")
    return instrument_named(options.instrument)


def _list_files(options: Namespace, masks: list[int]) -> dict[int, Path]:
    """Return the tool's file for each mask, since a tool designs one at a time."""
    if not options.tool_list:
        return {}
    path = Path(options.tool_list)
    paths = {k: path.with_stem(f"{path.stem}-{k}") if len(masks) > 1 else path for k in masks}
    named = (options.input, options.catalogue, options.output, options.regions, options.plot)
    for one in paths.values():
        if check_output(one, options.overwrite).resolve() in {Path(n).expanduser().resolve() for n in named if n}:
            raise MassclassError(f"'{one}' would be both a mask's list and another file. Choose another --list.")
    return paths


def _draw(plan: Table, background: Table, options: Namespace) -> None:
    from matplotlib.figure import Figure

    from ..report.diagrams import plot

    if "mc_prob" not in background.colnames:
        raise MassclassError("The map needs the classified table. Give it as --catalogue.")
    figure = plot(background, "sky", masks=plan, figure=Figure(), **shared.picked(options, "columns"))
    save_picture(figure, options.plot, options.overwrite)
