"""Spherical geometry on plain arrays of degrees, which spares `classify` the import of astropy.coordinates."""

from __future__ import annotations

from dataclasses import dataclass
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


def separation(ra: Degrees, dec: Degrees, ra0: Degrees, dec0: Degrees) -> Floats:
    """Return the angle between positions."""
    return np.asarray(arc(np.linalg.norm(unit_vectors(ra, dec) - unit_vectors(ra0, dec0), axis=-1)))


def _east_north(ra: Degrees, dec: Degrees) -> tuple[Floats, Floats]:
    return unit_vectors(np.add(ra, 90), np.zeros(np.shape(ra))), unit_vectors(ra, np.add(dec, 90))


def offsets(ra: Degrees, dec: Degrees, ra0: float, dec0: float) -> tuple[Floats, Floats]:
    """Return degrees east and north of a centre, in a projection that keeps distance and direction from it."""
    points = unit_vectors(ra, dec)
    east, north = _east_north(ra0, dec0)
    bearing, distance = np.arctan2(points @ east, points @ north), separation(ra, dec, ra0, dec0)
    return distance * np.sin(bearing), distance * np.cos(bearing)


def moved(ra: Degrees, dec: Degrees, to_east: Degrees, to_north: Degrees) -> tuple[Floats, Floats]:
    """Undo `offsets`: go so many degrees east and north."""
    east, north = _east_north(ra, dec)
    x, y = np.radians(to_east)[..., None], np.radians(to_north)[..., None]
    length = np.hypot(x, y)
    return angles(unit_vectors(ra, dec) * np.cos(length) + (x * east + y * north) * np.sinc(length / np.pi))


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
    center : astropy.coordinates.SkyCoord
        Its centre.
    a, b : astropy.units.Quantity
        The semi-major and semi-minor axes, as angles.
    pa : astropy.units.Quantity, optional
        The position angle of the major axis, from north through east.

    Notes
    -----
    An ``EllipseSkyRegion`` or a ``CircleSkyRegion`` of the package ``regions`` is accepted wherever this is.
    """

    center: SkyCoord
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
        center = self.center.icrs
        return float(center.ra.deg), float(center.dec.deg)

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
        a, b, pa = self.shape
        east, north = offsets(ra, dec, *self.position)
        sin, cos = np.sin(np.radians(pa)), np.cos(np.radians(pa))
        return np.asarray(np.hypot((east * sin + north * cos) / a, (east * cos - north * sin) / b) <= 1)

    def outline(self) -> tuple[Floats, Floats]:
        """Trace the edge.

        Returns
        -------
        ra, dec : numpy.ndarray
            Points around it, in degrees.
        """
        a, b, pa = self.shape
        turn = np.linspace(0, 2 * np.pi, 181)
        point = (a * np.cos(turn) + 1j * b * np.sin(turn)) * np.exp(1j * np.radians(pa))
        return moved(*self.position, point.imag, point.real)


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
