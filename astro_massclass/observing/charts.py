"""Finding charts, as one PDF."""

from __future__ import annotations

import io
import textwrap
import warnings
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import requests
from astropy import log
from astropy import units as u
from astropy.coordinates import Angle, SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.visualization import AsinhStretch, ImageNormalize
from astropy.wcs import WCS, FITSFixedWarning
from astropy.wcs.utils import proj_plane_pixel_scales
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from ..errors import ArchiveError, MassclassError, QueryError
from ..hints import Columns, Floats, PathLike
from ..output import atomic, check_output
from ..pipeline.classified import Classified
from ..pipeline.whole_frames import as_table
from ..progress import progress_bar
from ..sky.geometry import degrees, moved
from ..values import booleans, numbers, texts
from .labels import Labels, located, sexagesimal, shown_bands
from .magnitudes import band_called

if TYPE_CHECKING:
    import pandas as pd

#: A longer list is refused: it is more than a run can observe, and each chart may be a request to CDS.
MOST_CHARTS = 1000

# The charts on a page.
_ACROSS = 2
_DOWN = 3
# In inches.
_A4 = (8.27, 11.69)
# Along a chart's side: about 300 to the inch, which is all that a printer shows.
_MOST_PIXELS = 800
_HIPS_OPTIONS = {
    "width": 300, "height": 300, "projection": "TAN", "coordsys": "icrs", "format": "fits",
    "min_cut": 0.5, "max_cut": 99.5, "stretch": "linear", "cmap": "Greys_r",  # required, though FITS ignores them
}  # fmt: skip
_MARK = "#D55E00"
_NO_IMAGE = "#E4EEF6"


def write_charts(
    table: Table | pd.DataFrame,
    path: PathLike,
    image: PathLike | None = None,
    *,
    hips: str | None = None,
    size: u.Quantity | str = 1 * u.arcmin,
    columns: Columns = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> None:
    """Write a finding chart of each target, six to a page, as one PDF. North is up and east is left.

    Parameters
    ----------
    table : astropy.table.Table or pandas.DataFrame
        A result of `targets`, or any classified table, of at most 1,000 rows.
    path : str or os.PathLike
        The PDF to write.
    image : str or os.PathLike, optional
        Your FITS image, with a celestial WCS. In a mosaic, each target is taken from the extension that holds it.
    hips : str, optional
        In place of `image`, a survey to ask CDS's hips2fits for, such as ``"CDS/P/PanSTARRS/DR1/r"`` or
        ``"CDS/P/DSS2/red"``. The targets' positions are sent there.
    size : astropy.units.Quantity or str, optional
        The width of each chart, as an angle.
    columns : dict, optional
        As given to `classify`. It is needed only if the table's format lost it.
    overwrite : bool, optional
        Replace the PDF if it exists.
    quiet : bool, optional
        Show no progress.

    Examples
    --------
    >>> write_charts(result.massclass.targets("RSG", n=12), "rsg.pdf", "m33_r.fits")  # doctest: +SKIP
    """
    table, target = as_table(table, "write_charts"), check_output(path, overwrite)
    if (image is None) == (hips is None):
        raise MassclassError("Charts need either your FITS image (--image) or a survey, as in --hips CDS/P/DSS2/red.")
    if target.suffix.lower() != ".pdf":
        raise MassclassError(f"The charts are a PDF, so end the name '{path}' in .pdf.")
    if not 0 < len(table) <= MOST_CHARTS:
        raise MassclassError(f"Charts are drawn for 1 to {MOST_CHARTS:,} targets, and the list has {len(table):,}.")
    if not 0 < (width := degrees(size, "The size of a chart")) <= 2:
        raise MassclassError(f"The size of a chart must lie between 0 and 2 degrees, not at {size}.")
    centres, captions = located(table, columns, "charts"), _captions(table, columns)
    cutouts = _from_file(Path(image).expanduser(), centres, width) if image else _from_hips(str(hips), centres, width)
    credit = Path(image).name if image else f"{hips}, through hips2fits (CDS, Strasbourg)"

    blank = 0
    with closing(cutouts), atomic(path, overwrite) as file, PdfPages(file) as pdf:
        bar = progress_bar("Charts", len(table), not quiet)
        for start in range(0, len(table), _ACROSS * _DOWN):
            page = Figure(figsize=_A4)
            page.text(0.5, 0.015, f"Image: {credit}. Positions are ICRS.", ha="center", fontsize=7, parse_math=False)
            grid = page.add_gridspec(_DOWN, _ACROSS, left=0.06, right=0.94, top=0.96, bottom=0.09, hspace=0.32)
            for k, (title, caption) in enumerate(captions[start : start + _ACROSS * _DOWN]):
                ax = page.add_subplot(grid[k])
                blank += not _draw(ax, next(cutouts), 3600 * width)
                ax.set_title(title, fontsize=10, fontweight="bold", parse_math=False)
                ax.set_xlabel(caption, fontsize=8, parse_math=False)
                bar.update()
            pdf.savefig(page)
        bar.close()
        if blank == len(table):
            raise MassclassError(f"No target lies on the image ({credit}).")
    if blank:
        log.warning(f"{blank} of the {len(table)} targets lie off the image, so their charts are empty.")


def _captions(table: Table, columns: Columns) -> list[tuple[str, str]]:
    """Return the title and the caption of each chart."""
    result, labels, centres = Classified(table, columns=columns), Labels.of(table), located(table, columns, "charts")
    ra, dec = sexagesimal(centres.ra.deg, centres.dec.deg)
    figures = {band.label: result.magnitudes(band) for band in shown_bands(result)}
    if "target_mag_predicted" in table.colnames:
        band = band_called(texts(table["target_band"])[0], result)
        mag, is_predicted = numbers(table["target_mag"], "target_mag"), booleans(table["target_mag_predicted"])
        figures[band.label] = np.where(is_predicted.filled(False), np.nan, mag)
        figures[f"predicted {band.label}"] = np.where(is_predicted.filled(False), mag, np.nan)
    for label, name in (("P", "target_prob" if "target_prob" in table.colnames else "mc_prob"), ("log L", "mc_logL")):
        figures |= {label: numbers(table[name], name)} if name in table.colnames else {}
    notes = texts(table["target_note" if "target_note" in table.colnames else "mc_flags"])
    captions = []
    for k, (rank, key, name) in enumerate(zip(labels.ranks, labels.ids, labels.classes, strict=True)):
        known = [f"{label} = {values[k]:.2f}" for label, values in figures.items() if np.isfinite(values[k])]
        values = ", ".join(text.replace(" ", "\N{NO-BREAK SPACE}") for text in known)
        lines = [f"{ra[k]}  {dec[k]}", *textwrap.wrap(values, 62), *textwrap.wrap(notes[k], 62, max_lines=2)]
        captions.append((f"{rank}.  {key[:32]}  {name}", "\n".join(lines)))
    return captions


def _resampled(hdu: fits.ImageHDU, wcs: WCS, centre: SkyCoord, width: float) -> Floats:
    """Return the pixels around a position with north up and east left, whatever the image's frame and orientation."""
    count = int(np.clip(3 * width / proj_plane_pixel_scales(wcs).min(), 100, _MOST_PIXELS))
    steps = ((np.arange(count) + 0.5) / count - 0.5) * width
    ra, dec = moved(centre.ra.deg, centre.dec.deg, *np.meshgrid(-steps, steps))
    x, y = np.round(wcs.world_to_pixel(SkyCoord(ra, dec, unit="deg")))
    inside = (x >= 0) & (x < hdu.shape[-1]) & (y >= 0) & (y < hdu.shape[-2])
    pixels = np.full((count, count), np.nan)
    if inside.any():
        x, y = x[inside].astype(int), y[inside].astype(int)
        plane = (0,) * (len(hdu.shape) - 2)
        part = hdu.section[(*plane, slice(y.min(), y.max() + 1), slice(x.min(), x.max() + 1))]
        pixels[inside] = part[y - y.min(), x - x.min()]
    return pixels


def _from_file(path: Path, centres: SkyCoord, width: float) -> Generator[Floats]:
    """Yield each target's pixels, from the first image of the file that holds it."""
    try:
        with warnings.catch_warnings(action="ignore", category=FITSFixedWarning), fits.open(path) as hdus:
            images = [(hdu, WCS(hdu.header, hdus).celestial) for hdu in hdus if hdu.is_image and len(hdu.shape) >= 2]
            if images := [(hdu, wcs) for hdu, wcs in images if wcs.has_celestial]:
                for centre in centres:
                    holding = [image for image in images if _holds(*image, centre)]
                    yield _resampled(*holding[0], centre, width) if holding else np.full((1, 1), np.nan)
    except (OSError, ValueError, TypeError) as error:
        raise MassclassError(f"Can't read the FITS image '{path}': {error}") from error
    if not images:
        raise MassclassError(f"'{path}' holds no image with a celestial WCS, so no target can be found on it.")


def _holds(hdu: fits.ImageHDU, wcs: WCS, centre: SkyCoord) -> bool:
    # A distorted WCS can't be inverted far from its image, so the distance is tested first.
    rows, columns = hdu.shape[-2:]
    reach = np.hypot(rows, columns) * proj_plane_pixel_scales(wcs).max()
    if centre.separation(wcs.pixel_to_world(columns / 2, rows / 2)).deg > 0.6 * reach:
        return False
    x, y = wcs.world_to_pixel(centre)
    return bool(-0.5 <= x < columns - 0.5 and -0.5 <= y < rows - 0.5)


def _from_hips(survey: str, centres: SkyCoord, width: float) -> Generator[Floats]:
    """Yield each target's pixels, from hips2fits."""
    from astroquery.hips2fits import hips2fits

    for centre in centres:
        # The margin leaves no empty edge after resampling.
        view = {"ra": centre.ra, "dec": centre.dec, "fov": Angle(1.02 * width, u.deg), "rotation_angle": 0 * u.deg}
        try:
            # Unlike `query`, this hands over the status, which tells a refusal from a failure.
            response = hips2fits.query_async(hips=survey, **view, **_HIPS_OPTIONS)
        except requests.RequestException as error:
            raise ArchiveError("hips2fits doesn't answer. Try again later, or give your own --image.") from error
        if 400 <= response.status_code < 500:
            raise QueryError(f"hips2fits refuses to cut from '{survey}': {' '.join(response.text.split())[:300]}")
        try:
            with fits.open(io.BytesIO(response.content)) as hdus:
                pixels = _resampled(hdus[0], WCS(hdus[0].header, naxis=2), centre, width)
        except (OSError, ValueError, TypeError) as error:
            raise ArchiveError("hips2fits sent no image. Try again later, or give your own --image.") from error
        yield pixels


def _draw(ax: Axes, pixels: Floats, arcsec: float) -> bool:
    """Draw one chart, and say whether it has an image. The axes run in units of its width."""
    ax.set(xlim=(-0.5, 0.5), ylim=(-0.5, 0.5), xticks=[], yticks=[], aspect="equal", facecolor=_NO_IMAGE)
    values = pixels[np.isfinite(pixels)]
    if not len(values):
        ax.text(0, 0, "Off the image", ha="center", va="center")
        return False
    # The scale follows the sky's noise, so that a bright star in the field hides no faint one.
    low, sky, top = np.percentile(values, [16, 50, 99.8])
    noise = (sky - low) or values.std() or 1.0
    norm = ImageNormalize(
        vmin=sky - 2 * noise, vmax=np.clip(top, sky + 10 * noise, sky + 300 * noise), stretch=AsinhStretch(0.15)
    )
    ax.imshow(pixels, "Greys", norm, origin="lower", extent=(-0.5, 0.5, -0.5, 0.5), interpolation="none")
    ax.add_patch(Circle((0, 0), 0.055, fill=False, color=_MARK, linewidth=1))

    text = {"color": _MARK, "fontsize": 8, "fontweight": "bold", "ha": "center", "va": "center"}
    ax.plot([0.34, 0.45, 0.45], [-0.45, -0.45, -0.34], color=_MARK, linewidth=1)
    ax.text(0.45, -0.305, "N", text)
    ax.text(0.31, -0.452, "E", text)
    bar = max(
        (step for step in (0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600) if step <= arcsec / 4), default=arcsec / 4
    )
    ax.plot([-0.45, bar / arcsec - 0.45], [-0.45, -0.45], color=_MARK, linewidth=1.5)
    ax.text(bar / arcsec / 2 - 0.45, -0.41, f"{bar:g}″", text)
    return True
