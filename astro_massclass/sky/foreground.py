"""Fit the limits between a galaxy's stars and the Milky Way's (Maravelias et al. 2022, section 2.2)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from astropy import log
from astropy.table import Table
from scipy.interpolate import UnivariateSpline
from scipy.optimize import minimize
from scipy.spatial import ConvexHull, Delaunay, QhullError
from scipy.special import ndtr

from ..errors import MassclassError, listed
from ..hints import Bools, Columns, Floats
from .astrometry import M31_LIMITS, QUANTITIES, Astrometry, Limits, gaia_columns, read_astrometry, require_astrometry
from .geometry import Ellipse, Region, as_ellipse, moved, offsets
from .positions import require_positions
from .registry import COMPANIONS, GALAXIES, galaxy_named, hosts

#: The bins of value / error.
EDGES = np.arange(-15, 15.01, 0.5)
CENTRES = (EDGES[1:] + EDGES[:-1]) / 2
#: A fit needs this many stars outside the galaxy, and this many members in it.
MIN_STARS = 100
# Members must stand this many times the noise above the foreground.
_MIN_SIGNIFICANCE = 5
# The members' share of the stars inside. It may pass 1, so that noise doesn't pin a field without foreground there.
_SHARE_BOUNDS = (0, 2)
# The mean and the width of their value / error, which would be 0 and 1 if the errors were exact.
_MEAN_BOUNDS = (-3, 3)
_WIDTH_BOUNDS = (0.7, 3)


@dataclass(frozen=True)
class Curve:
    """The fit to one quantity's histograms in `EDGES`: the field's `spline`, and the galaxy's two parts."""

    spline: Floats
    foreground: Floats
    members: Floats
    mean: float
    width: float


@dataclass(frozen=True)
class ForegroundFit:
    """The limits for one field. Without `curves`, it was too sparse and has those of M31."""

    astrometry: Astrometry
    region: Ellipse
    excluded: tuple[Ellipse, ...]
    inside: Bools
    outside: Bools
    curves: dict[str, Curve]

    @property
    def limits(self) -> Limits:
        """The members' mean and width for each of `QUANTITIES`."""
        found = {key: (curve.mean, curve.width) for key, curve in self.curves.items()}
        return tuple(found.get(key, published) for key, published in zip(QUANTITIES, M31_LIMITS, strict=True))

    def __str__(self) -> str:
        origin = "fitted" if self.curves else "those of M31, since the field is too sparse to fit"
        values = (
            f"{key}/error {mean:.2f} +/- {width:.2f}"
            for key, (mean, width) in zip(QUANTITIES, self.limits, strict=True)
        )
        return f"Foreground limits, {origin}: {listed(values)}"


def flag_foreground(
    table: Table,
    region: Region | str,
    *,
    exclude: Sequence[Region] | None = None,
    release: str | None = None,
    columns: Columns = None,
    quiet: bool = False,
) -> Table:
    """Return a Gaia table with ``mc_foreground`` added, from limits fitted to the table itself.

    Proper motions are taken relative to that of the registry galaxy in which the centre of `region` lies.

    Parameters
    ----------
    table : astropy.table.Table
        Positions, and proper motions and parallaxes with their errors, for a galaxy and a convex field around it.
    region : Ellipse, regions.EllipseSkyRegion, regions.CircleSkyRegion or str
        The galaxy's body, or the name of a registry galaxy.
    exclude : sequence of Ellipse or regions, optional
        Companions to leave out of the fit. By default, M32 and M110.
    release : str, optional
        ``"DR2"``, ``"DR3"`` or ``"DR4"``, for the parallax zero point. By default, DR2 for the epoch 2015.5.
    columns : dict, optional
        Names ``ra``, ``dec``, ``pmra``, ``pmdec`` or ``parallax``, if need be.
    quiet : bool, optional
        Don't log the limits. They are in ``meta["MC_FGFIT"]`` in any case.

    Returns
    -------
    astropy.table.Table
        A copy, with ``mc_foreground``: true for a Milky Way star, and masked where Gaia can't tell.

    References
    ----------
    Maravelias et al. 2022, A&A 666, A122, section 2.2.
    """
    fit = fit_foreground(table, region, exclude, release, columns)
    out = table.copy()
    out.columns.pop("mc_foreground", None)
    out.add_column(fit.astrometry.foreground(fit.limits))
    out.meta["MC_FGFIT"] = str(fit)
    if not quiet:
        log.info(str(fit))
    return out


def fit_foreground(
    table: Table,
    region: Region | str,
    exclude: Sequence[Region] | None = None,
    release: str | None = None,
    columns: Columns = None,
) -> ForegroundFit:
    """Fit a spline to the field, and that spline, scaled by area, plus a Gaussian to the galaxy."""
    galaxy = galaxy_named(region) if isinstance(region, str) else None
    if isinstance(region, str) and not galaxy:
        raise MassclassError(f"region must be an Ellipse or the name of a registry galaxy, not '{region}'.")
    region = galaxy.ellipse if galaxy else as_ellipse(region)
    column_map = gaia_columns(table, columns)
    require_astrometry(table, column_map)
    astrometry = read_astrometry(table, column_map, release)
    # The Clouds' own stars move by many times their errors, so motions are taken relative to the host's.
    astrometry = replace(astrometry, motion=host_motions(*np.transpose([region.position]))[0])
    if exclude is None:
        exclude = [g.ellipse for g in COMPANIONS if not g.ellipse.contains(*region.position)]
    exclude = [as_ellipse(companion) for companion in exclude]
    ra, dec = require_positions(table, columns)
    inside, outside = (part & astrometry.usable for part in _parts(ra, dec, region, exclude))
    curves = {}
    if min(inside.sum(), outside.sum()) >= MIN_STARS and (scale := _area_ratio(ra, dec, region, exclude)):
        for key, ratios in zip(QUANTITIES, astrometry.ratios.T, strict=True):
            if np.isfinite(ratios[inside]).any():
                curves[key] = _curve(ratios[inside], ratios[outside], scale)
    is_fitted = all(map(_is_secure, curves.values()))
    return ForegroundFit(astrometry, region, tuple(exclude), inside, outside, curves if is_fitted else {})


def host_motions(ra: Floats, dec: Floats) -> Floats:
    """Return `Galaxy.motion` of each position's host; zeros where it has none."""
    return np.array([*(galaxy.motion for galaxy in GALAXIES), (0.0, 0.0, 0.0)])[hosts(ra, dec)]


def _parts(ra: Floats, dec: Floats, region: Ellipse, exclude: Sequence[Ellipse]) -> tuple[Bools, Bools]:
    kept = np.isfinite(ra)
    for companion in exclude:
        kept &= ~companion.contains(ra, dec)
    inside = region.contains(ra, dec)
    return kept & inside, kept & ~inside


def _area_ratio(ra: Floats, dec: Floats, region: Ellipse, exclude: Sequence[Ellipse]) -> float:
    """Return the galaxy's area over the field's, within the outline of the stars."""
    points = np.column_stack(offsets(ra[np.isfinite(ra)], dec[np.isfinite(ra)], *region.position))
    try:
        outline = points[ConvexHull(points).vertices]
    except QhullError:
        return 0.0
    grid = np.stack(np.meshgrid(*np.linspace(outline.min(axis=0), outline.max(axis=0), 400).T), axis=-1).reshape(-1, 2)
    grid = grid[Delaunay(outline).find_simplex(grid) >= 0]
    inside, outside = _parts(*moved(*region.position, *grid.T), region, exclude)
    return float(inside.sum() / outside.sum()) if outside.any() else 0.0


def _curve(in_galaxy: Floats, in_field: Floats, scale: float) -> Curve:
    inside, outside = (
        np.histogram(values[np.isfinite(values)], EDGES)[0].astype(float) for values in (in_galaxy, in_field)
    )
    # The square root of a count has a variance of 1/4, which says how closely the spline should follow.
    smooth = UnivariateSpline(CENTRES, np.sqrt(outside + 3 / 8), s=len(CENTRES) / 4)(CENTRES)
    spline = np.maximum(smooth**2 - 1 / 8, 0)

    def members(share: float, mean: float, width: float) -> Floats:
        return np.asarray(share * inside.sum() * np.diff(ndtr((EDGES - mean) / width)))

    def poisson_cost(parameters: Floats) -> float:
        # The floor keeps a few stray stars, where the field has none, from widening the Gaussian.
        expected = scale * spline + members(*parameters) + 0.1 + 1e-3 * inside.max()
        return float(np.sum(expected - inside * np.log(expected)))

    bounds = (_SHARE_BOUNDS, _MEAN_BOUNDS, _WIDTH_BOUNDS)
    share, mean, width = minimize(poisson_cost, (0.5, 0.0, 1.2), bounds=bounds, method="Nelder-Mead").x
    return Curve(spline, scale * spline, members(share, mean, width), float(mean), float(width))


def _is_secure(curve: Curve) -> bool:
    noise = np.sqrt(curve.foreground[np.abs(CENTRES - curve.mean) < 2 * curve.width].sum())
    is_free = all(
        low + 0.01 < value < high - 0.01
        for value, (low, high) in ((curve.mean, _MEAN_BOUNDS), (curve.width, _WIDTH_BOUNDS))
    )
    return bool(is_free and curve.members.sum() >= max(MIN_STARS, _MIN_SIGNIFICANCE * noise))
