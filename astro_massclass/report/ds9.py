"""Targets and masks as DS9 regions."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import Table

from ..errors import MassclassError
from ..hints import Columns, PathLike
from ..observing.labels import Labels, located
from ..observing.masks import mask_outlines
from ..output import atomic
from ..pipeline.classified import Classified
from ..pipeline.whole_frames import as_table
from ..sky.geometry import degrees
from .style import colour_of

if TYPE_CHECKING:
    import pandas as pd

_MASK_COLOUR = "green"


def write_regions(
    table: Table | pd.DataFrame,
    path: PathLike,
    overwrite: bool = False,
    radius: u.Quantity | str = 2 * u.arcsec,
    columns: Columns = None,
) -> None:
    """Write a target list, or any classified table, as DS9 circles.

    Each is labelled with your id or, without one, with its rank and class. Its colour and its tag are its class's.
    A plan gets the outlines of its masks too.

    Parameters
    ----------
    table : astropy.table.Table or pandas.DataFrame
        A result of `targets`, `plan_masks` or `classify`.
    path : str or os.PathLike
        By custom, it ends in ``.reg``.
    overwrite : bool, optional
        Replace the file if it exists.
    radius : astropy.units.Quantity or str, optional
        Of the circles, as an angle.
    columns : dict, optional
        The columns of ``ra`` and ``dec``, where their names don't settle it.

    Examples
    --------
    >>> write_regions(result.massclass.targets("RSG", n=30), "rsg.reg")  # doctest: +SKIP
    """
    from regions import CircleSkyRegion, PolygonSkyRegion, Regions

    if not (size := degrees(radius, "The radius")) > 0:
        raise MassclassError(f"The radius must be above 0, not {radius}.")
    table = as_table(table, "write_regions")
    labels, shapes = Labels.of(table), []
    # A short list has lost the probabilities, which name all the model's classes.
    classes = Classified(table).classes if "mc_prob" in table.colnames else sorted(set(labels.classes) - {""})
    for centre, rank, key, name in zip(
        located(table, columns, "regions"), labels.ranks, labels.ids, labels.classes, strict=True
    ):
        meta = {"text": _ds9_text(key or f"{rank} {name}"), "tag": [_ds9_text(name or "no class")]}
        shapes.append(CircleSkyRegion(centre, size * u.deg, meta=meta, visual={"edgecolor": colour_of(name, classes)}))
    for mask, parts in mask_outlines(table):
        for k, corners in enumerate(parts):
            meta = {"tag": [f"mask {mask.number}"]} | ({} if k else {"text": f"mask {mask.number}"})
            shapes.append(PolygonSkyRegion(SkyCoord(*corners, unit="deg"), meta, {"edgecolor": _MASK_COLOUR}))
    text = Regions(shapes).serialize(format="ds9", precision=7) or "# Region file format: DS9\n"
    with atomic(path, overwrite) as file:
        file.write(_without_global(text).encode())


def _without_global(text: str) -> str:
    """Move what all regions share onto each one's line: Aladin answers DS9's ``global`` line with an error."""
    if not (shared := re.search(r"^global (.*)\n", text, re.MULTILINE)):
        return text
    lines = text.replace(shared[0], "", 1).splitlines()
    return "".join(
        f"{line}{'' if '#' in line else ' #'} {shared[1]}\n" if line.startswith(("circle", "polygon")) else f"{line}\n"
        for line in lines
    )


def _ds9_text(text: str) -> str:
    """DS9 has no escapes, so the signs that would end a label or a line are replaced."""
    return re.sub(r"[{};\\\"]", "_", " ".join(text.split()))
