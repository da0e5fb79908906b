"""One star's photometry over the models that were fitted to it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ..errors import MassclassError
from ..hints import Floats
from ..pipeline.classified import Classified
from ..pipeline.fitting import fit_row
from ..pipeline.properties import NOT_FITTED, with_properties
from ..sed.grid import ADDED, PHOTOSPHERE, SEEN
from ..sed.posterior import SedPosterior
from ..surveys.records import Band
from .few_rows import property_lines, row_name
from .style import GREY, literal, sized_figure

_SIZE = (8.4, 6.4)
# The range of good models is that of so many draws from the posterior.
_DRAWS = 400
# The models are drawn this factor in wavelength beyond the bands, and at least across these microns.
_MARGIN = 1.5
_LEAST_RANGE = (0.35, 5.0)
_TICKS = (0.15, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 8, 12, 24)
_MODEL = "#000000"
_STAR = "#0072B2"
_DUST = "#D55E00"
# What the light of each kind of surroundings is called.
_ADDED = {
    "silicates": "its silicate dust",
    "soot": "its carbon dust",
    "disc": "its disc and wind",
    "wind": "its wind",
    "neighbour": "a cool neighbour",
    "glow": "interstellar glow",
    "blend": "interstellar glow, in a blend",
}


@dataclass(frozen=True)
class FittedSed:
    """A row's photometry and models, as apparent AB magnitudes without the Galactic reddening that was taken off.

    Attributes
    ----------
    mag, err, limit, predicted, residual_err
        In each of `bands`. `predicted` is the best model's, and `residual_err` includes real stars' scatter about it.
    best, photosphere, added, low, high
        At `micron`: the best model; its star without its surroundings; their light; and the range of good models.
    """

    bands: tuple[Band, ...]
    mag: Floats
    err: Floats
    limit: Floats
    predicted: Floats
    residual_err: Floats
    micron: Floats
    best: Floats
    photosphere: Floats
    added: Floats
    low: Floats
    high: Floats
    surroundings: str


def fitted_sed(result: Classified) -> FittedSed | None:
    """Fit a result of one row again, as `properties` did; None if it has no distance or no detection."""
    if (found := fit_row(result)) is None:
        return None
    rows, fitter, posterior = found
    stars, best, distmod = rows.stars, posterior.best[0], rows.distmod[0]
    model = posterior.model[best]
    nodes = [Band("node", micron, "ab", width=0.04 * micron) for micron in fitter.grid.nodes]
    seen, photosphere, added = (fitter.terms(nodes, part) for part in (SEEN, PHOTOSPHERE, ADDED))
    at_best = np.append(1, posterior.mean[:, best])
    models, drawn = _draws(posterior)
    low, high = np.percentile(np.einsum("tbd,dt->db", seen[..., models], drawn), [16, 84], axis=0) + distmod
    shift = np.array([band.to_ab(band.system) for band in fitter.bands]) + distmod
    return FittedSed(
        fitter.bands,
        mag=stars.mag[0] + shift,
        err=stars.err[0],
        limit=stars.limit[0] + shift,
        predicted=at_best @ fitter.seen[..., model] + shift,
        residual_err=np.sqrt(fitter.residuals(stars, posterior)[1][0]),
        micron=fitter.grid.nodes,
        best=at_best @ seen[..., model] + distmod,
        photosphere=at_best @ photosphere[..., model] + distmod,
        added=at_best @ added[..., model] + distmod,
        low=low,
        high=high,
        surroundings=str(fitter.grid.surroundings[fitter.source[model]]),
    )


def _draws(posterior: SedPosterior) -> tuple[np.ndarray, Floats]:
    """Return models, and for each a 1 and its parameters, drawn from one star's posterior."""
    rng, weight = np.random.default_rng(0), posterior.weight.astype(float)
    picks = rng.choice(len(weight), _DRAWS, p=weight / weight.sum())
    variances, axes = np.linalg.eigh(np.moveaxis(posterior.covariance[..., picks], -1, 0))
    steps = np.sqrt(np.maximum(variances, 0)) * rng.normal(size=variances.shape)
    drawn = posterior.mean[:, picks].T + np.einsum("djk,dk->dj", axes, steps)
    return posterior.model[picks], np.column_stack([np.ones(_DRAWS), drawn])


def draw_sed(result: Classified, row: int, figure: Figure | None = None) -> Figure:
    """Draw a row's photometry and limits, the best model and its parts, the range of good models, and the residuals."""
    name, star = row_name(result.table, row), with_properties(result.of(result.table[[row]]), ["mc_fit_chi2"])
    if (sed := fitted_sed(star)) is None:
        lacking = "distance. Give --distance (distance=)" if np.isnan(star.distmod[0]) else "detection in a known band"
        raise MassclassError(f"{name} can't be fitted: it has no {lacking}.")
    figure = sized_figure(_SIZE, figure)
    above, below = figure.subplots(2, sharex=True, height_ratios=[3.5, 1])
    places = np.array([band.wavelength for band in sed.bands], float)
    is_shown = np.isfinite(sed.mag) | np.isfinite(sed.limit)
    ends = (
        min(places[is_shown][0] / _MARGIN, _LEAST_RANGE[0]),
        max(places[is_shown][-1] * _MARGIN, _LEAST_RANGE[1]),
    )
    _models(above, sed, ends)
    above.plot(places[is_shown], sed.predicted[is_shown], "s", color=_MODEL, mfc="none", ms=5, label="its magnitudes")
    draw_photometry(above, places, sed.mag, sed.err, sed.limit)
    above.legend(frameon=False, fontsize="small")
    _residuals(below, places, sed)
    wavelength_axis(below, *ends)
    below.set_xlabel("wavelength (µm)")
    name_bands(above, places[is_shown], [band for band, shown in zip(sed.bands, is_shown, strict=True) if shown], ends)

    fitted = property_lines(star.table)
    note = ", fitted as if it were one star of the host" if star.given[0] in NOT_FITTED and not fitted else ""
    figure.suptitle(literal(f"{name}: {star.given[0] or 'no class'}{note}"))
    figure.supxlabel(literal("\n".join(fitted).replace("+/-", "±")), fontsize="small")
    return figure


def _models(ax: Axes, sed: FittedSed, ends: tuple[float, float]) -> None:
    ax.fill_between(sed.micron, sed.low, sed.high, color=GREY, alpha=0.5, linewidth=0, label="good models, 16 to 84%")
    ax.plot(sed.micron, sed.best, color=_MODEL, linewidth=1.2, label="best model")
    photosphere = "its photosphere" if sed.surroundings in _ADDED else "its photosphere, with no dust of its own"
    ax.plot(sed.micron, sed.photosphere, "--", color=_STAR, linewidth=1, label=photosphere)
    if sed.surroundings in _ADDED:
        ax.plot(sed.micron, sed.added, ":", color=_DUST, linewidth=1.6, label=_ADDED[sed.surroundings])
    inside = (sed.micron > ends[0]) & (sed.micron < ends[1])
    brightest = np.nanmin([*sed.mag, *sed.limit, *sed.best[inside], *sed.photosphere[inside]])
    faintest = np.nanmax([*sed.mag, *sed.limit, brightest + 1.5])
    ax.set(ylim=(faintest + 1.5, brightest - 0.7), ylabel="AB magnitude")


def draw_photometry(ax: Axes, places: Floats, mag: Floats, err: Floats, limit: Floats) -> None:
    """Draw measurements with their errors, and limits as triangles that point to the faint side."""
    ax.errorbar(places, mag, np.nan_to_num(err), fmt="o", color="black", mfc="white", label="this star", zorder=5)
    if np.isfinite(limit).any():
        ax.plot(places, limit, "v", color="black", mfc=GREY, label="upper limit", zorder=5)


def _residuals(ax: Axes, places: Floats, sed: FittedSed) -> None:
    """Draw each band's residual. A limit shows where the model comes near it."""
    residual, margin = sed.mag - sed.predicted, sed.limit - sed.predicted
    ax.errorbar(places, residual, sed.residual_err, fmt="none", ecolor=GREY, elinewidth=5)
    draw_photometry(ax, places, residual, sed.err, margin)
    ax.axhline(0, color=_MODEL, linewidth=0.8)
    reach = 1.2 * np.nanmax([*np.abs(residual), *margin, 0.4])
    ax.set(ylim=(reach, -reach), ylabel="star − model")
    ax.set_title("grey bars add the scatter of real stars about the model", fontsize="x-small", loc="right", pad=2)


def wavelength_axis(ax: Axes, low: float, high: float) -> None:
    """Make the x axis logarithmic between these microns, with plain numbers."""
    ticks = [tick for tick in _TICKS if low < tick < high]
    ax.set(xscale="log", xlim=(low, high))
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())


def name_bands(ax: Axes, micron: Floats, bands: list[Band], ends: tuple[float, float]) -> None:
    """Name the bands along the top. Those that would overlap share a label."""
    starts = np.flatnonzero(np.diff(np.log(micron), prepend=-np.inf) > 0.026 * np.log(ends[1] / ends[0]))
    groups = np.split(np.arange(len(bands)), starts[1:])
    labels = [literal(", ".join(dict.fromkeys(bands[k].label for k in group))) for group in groups]
    top = ax.secondary_xaxis("top")
    top.set_xticks([micron[group].mean() for group in groups], labels, fontsize="small")
    top.xaxis.set_minor_locator(NullLocator())
    top.tick_params(labelrotation=90 if max(map(len, labels)) > 5 else 0)
