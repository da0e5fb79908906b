"""Spherical geometry on plain arrays of degrees. What `classify` needs of it does without astropy.coordinates."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from astropy import units as u

from ..errors import MassclassError
from ..hints import Bools, Floats

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord
    from regions import CircleSkyRegion, EllipseSkyRegion

#: Degrees, for one position or many.
Degrees: TypeAlias = Floats | float
Region: TypeAlias = "Ellipse | EllipseSkyRegion | CircleSkyRegion"

#: The rotation from ICRS to Galactic coordinates: the Hipparcos Catalogue, volume 1, section 1.5.3.
TO_GALACTIC = np.array(
    [
        [-0.0548755604, -0.8734370902, -0.4838350155],
        [0.4941094279, -0.4448296300, 0.7469822445],
        [-0.8676661490, -0.1980763734, 0.4559837762],
    ]
)
#: So many positions at a time stay in the processor's cache.
CHUNK = 16_384


def unit_vectors(ra: Degrees, dec: Degrees) -> Floats:
    """Return points on the unit sphere, with x, y and z along the last axis."""
    ra, dec = np.radians(ra), np.radians(dec)
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=-1)


def angles(vectors: Floats) -> tuple[Floats, Floats]:
    """Return the RA and Dec of vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


def chord(degrees: Degrees) -> Floats:
    """Return the straight distance between unit vectors this far apart."""
    return np.asarray(2 * np.sin(np.radians(degrees) / 2))


def arc(length: Degrees) -> Floats:
    """Undo `chord`."""
    return np.asarray(np.degrees(2 * np.arcsin(np.minimum(length / 2, 1))))


def arcsec_between(points: Floats, point: Floats) -> Floats:
    """Return the angle from each of some unit vectors to one other."""
    return 3600 * arc(np.linalg.norm(points - point, axis=1))


def separation(ra: Degrees, dec: Degrees, ra0: Degrees, dec0: Degrees) -> Floats:
    """Return the angle between positions."""
    from astropy.coordinates import angular_separation

    return np.asarray(np.degrees(angular_separation(*(np.radians(angle) for angle in (ra, dec, ra0, dec0)))))


def offsets(ra: Degrees, dec: Degrees, ra0: float, dec0: float, dtype: type = float) -> tuple[Floats, Floats]:
    """Return degrees east and north of a centre, in a projection that keeps distance and direction from it.

    The differences are taken first, so that a `dtype` of single precision loses nothing near the centre.
    """
    turns = np.subtract(ra, ra0) / 360
    along: Floats = ((turns - np.rint(turns)) * (2 * np.pi)).astype(dtype)
    across: Floats = (np.subtract(dec, dec0) * (np.pi / 180)).astype(dtype)
    sin_centre, cos_centre = dtype(np.sin(np.radians(dec0))), dtype(np.cos(np.radians(dec0)))
    sin_across, cos_across = np.sin(across), np.cos(across)
    cos_dec = cos_across * cos_centre - sin_across * sin_centre
    bend = 2 * cos_dec * np.sin(along / 2) ** 2
    east, north, forward = cos_dec * np.sin(along), sin_across + bend * sin_centre, cos_across - bend * cos_centre
    # At the centre and opposite it there is no direction, and north stands in.
    north = np.where((east == 0) & (north == 0), dtype(1e-15), north)
    sideways = np.sqrt(east**2 + north**2)
    scale = np.arctan2(sideways, forward) / sideways * (180 / np.pi)
    return east * scale, north * scale


def moved(ra: Degrees, dec: Degrees, to_east: Degrees, to_north: Degrees) -> tuple[Floats, Floats]:
    """Undo `offsets`: go so many degrees east and north."""
    from astropy.coordinates import offset_by

    bearing, distance = np.arctan2(to_east, to_north), np.radians(np.hypot(to_east, to_north))
    new_ra, new_dec = offset_by(np.radians(ra) * u.rad, np.radians(dec) * u.rad, bearing * u.rad, distance * u.rad)
    return np.asarray(new_ra.deg), np.asarray(new_dec.deg)


def east_and_north(along: Floats, across: Floats, pa: float) -> tuple[Floats, Floats]:
    """Return the offsets of places that lie `along` a position angle, and `across` it towards 90 degrees less."""
    sin, cos = math.sin(math.radians(pa)), math.cos(math.radians(pa))
    return along * sin - across * cos, along * cos + across * sin


def degrees(angle: u.Quantity | str, name: str) -> float:
    """Return an angle that the user gave, in degrees."""
    try:
        return float(u.Quantity(angle).to_value(u.deg))
    except (ValueError, TypeError):
        raise MassclassError(f"{name} must be an angle with its unit, such as 5arcmin, not {angle}.") from None


@dataclass(frozen=True)
class Ellipse:
    """An ellipse on the sky.

    Parameters
    ----------
    center : astropy.coordinates.SkyCoord or tuple of float
        Its centre; or its ICRS RA and Dec, in degrees.
    a, b : astropy.units.Quantity
        The semi-major and semi-minor axes, as angles.
    pa : astropy.units.Quantity, optional
        The position angle of the major axis, from north through east.

    Notes
    -----
    An ``EllipseSkyRegion`` or a ``CircleSkyRegion`` of the package ``regions`` is accepted wherever this is.
    """

    center: SkyCoord | tuple[float, float]
    a: u.Quantity
    b: u.Quantity
    pa: u.Quantity = 0 * u.deg

    def __post_init__(self) -> None:
        a, b, _ = self.shape
        if not (0 < a < 90 and 0 < b < 90):
            raise MassclassError("The semi-axes of an ellipse must lie between 0 and 90 degrees.")

    @property
    def shape(self) -> tuple[float, float, float]:
        """The semi-axes and the position angle, in degrees."""
        return degrees(self.a, "a"), degrees(self.b, "b"), degrees(self.pa, "pa")

    @property
    def position(self) -> tuple[float, float]:
        """The RA and Dec of the centre, in degrees."""
        if isinstance(self.center, tuple):
            return self.center
        center = self.center.icrs
        return float(center.ra.deg), float(center.dec.deg)

    def radius(self, ra: Degrees, dec: Degrees) -> Floats:
        """Return how far positions lie from the centre, in units of the ellipse's own reach in their direction.

        For a disc seen at an angle, this is the distance in its plane over the semi-major axis.

        Parameters
        ----------
        ra, dec : array_like
            ICRS, in degrees.

        Returns
        -------
        numpy.ndarray
            1 on the edge, and NaN for a missing position. It is good to one part in a million.
        """
        (a, b, pa), centre = self.shape, self.position
        sin, cos = math.sin(math.radians(pa)), math.cos(math.radians(pa))
        ra, dec = np.broadcast_arrays(np.asarray(ra, float), np.asarray(dec, float))
        radius = np.empty(ra.size)
        for start in range(0, ra.size, CHUNK):
            rows = slice(start, start + CHUNK)
            east, north = offsets(ra.reshape(-1)[rows], dec.reshape(-1)[rows], *centre, np.float32)
            radius[rows] = np.sqrt(((east * sin + north * cos) / a) ** 2 + ((east * cos - north * sin) / b) ** 2)
        return radius.reshape(ra.shape)

    def contains(self, ra: Degrees, dec: Degrees) -> Bools:
        """Say which positions lie inside.

        Parameters
        ----------
        ra, dec : array_like
            ICRS, in degrees.

        Returns
        -------
        numpy.ndarray of bool
            True inside and on the edge.
        """
        return np.asarray(self.radius(ra, dec) <= 1)

    def thickened(self, axis_ratio: float) -> Ellipse:
        """Return the ellipse with a minor axis of at least this share of its major axis.

        Parameters
        ----------
        axis_ratio : float
            The least ratio of the minor to the major axis.

        Returns
        -------
        Ellipse
            With the same centre, major axis and angle.
        """
        a, b, _ = self.shape
        return replace(self, b=max(b, axis_ratio * a) * u.deg)

    def outline(self) -> tuple[Floats, Floats]:
        """Trace the edge.

        Returns
        -------
        ra, dec : numpy.ndarray
            Points around it, in degrees.
        """
        a, b, pa = self.shape
        turn = np.linspace(0, 2 * np.pi, 181)
        return moved(*self.position, *east_and_north(a * np.cos(turn), -b * np.sin(turn), pa))


def as_ellipse(region: Region) -> Ellipse:
    """Return an `Ellipse`, or a circle or an ellipse of the package ``regions``, as an `Ellipse`."""
    if isinstance(region, Ellipse):
        return region
    from regions import CircleSkyRegion, EllipseSkyRegion

    if isinstance(region, CircleSkyRegion):
        return Ellipse(region.center, region.radius, region.radius)
    if not isinstance(region, EllipseSkyRegion):
        raise MassclassError(f"A region must be an ellipse or a circle on the sky, not {type(region).__name__}.")
    # There, the angle is that of the width, from west through north in the centre's own frame.
    along = region.center.directional_offset_by(region.angle - 90 * u.deg, 1 * u.arcsec)
    pa = region.center.icrs.position_angle(along.icrs)
    if region.width >= region.height:
        return Ellipse(region.center, region.width / 2, region.height / 2, pa)
    return Ellipse(region.center, region.height / 2, region.width / 2, pa + 90 * u.deg)
