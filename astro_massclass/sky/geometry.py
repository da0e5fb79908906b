"""Spherical geometry on plain arrays of degrees, which spares `classify` the import of astropy.coordinates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from astropy import units as u

from ..errors import MassclassError
from ..hints import Bools, Floats

if TYPE_CHECKING:
    from astropy.coordinates import SkyCoord


def unit_vectors(ra: Any, dec: Any) -> Floats:
    """Return points on the unit sphere, with x, y and z along the last axis."""
    ra, dec = np.radians(ra), np.radians(dec)
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=-1)


def angles(vectors: Floats) -> tuple[Floats, Floats]:
    """Return the RA and Dec of vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


def chord(degrees: Any) -> Any:
    """Return the straight distance between unit vectors this far apart."""
    return 2 * np.sin(np.radians(degrees) / 2)


def arc(length: Any) -> Any:
    """Undo `chord`."""
    return np.degrees(2 * np.arcsin(np.minimum(length / 2, 1)))


def separation(ra: Any, dec: Any, ra0: Any, dec0: Any) -> Floats:
    """Return the angle between positions."""
    return np.asarray(arc(np.linalg.norm(unit_vectors(ra, dec) - unit_vectors(ra0, dec0), axis=-1)))


def _east_north(ra: Any, dec: Any) -> tuple[Floats, Floats]:
    return unit_vectors(np.add(ra, 90), np.zeros(np.shape(ra))), unit_vectors(ra, np.add(dec, 90))


def offsets(ra: Any, dec: Any, ra0: float, dec0: float) -> tuple[Floats, Floats]:
    """Return degrees east and north of a centre, in a projection that keeps distance and direction from it."""
    points = unit_vectors(ra, dec)
    east, north = _east_north(ra0, dec0)
    bearing, distance = np.arctan2(points @ east, points @ north), separation(ra, dec, ra0, dec0)
    return distance * np.sin(bearing), distance * np.cos(bearing)


def moved(ra: Any, dec: Any, to_east: Any, to_north: Any) -> tuple[Floats, Floats]:
    """Undo `offsets`: go so many degrees east and north."""
    east, north = _east_north(ra, dec)
    x, y = np.radians(to_east)[..., None], np.radians(to_north)[..., None]
    length = np.hypot(x, y)
    return angles(unit_vectors(ra, dec) * np.cos(length) + (x * east + y * north) * np.sinc(length / np.pi))


def degrees(angle: Any, name: str) -> float:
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
    center
        Its centre.
    a, b
        The semi-major and semi-minor axes, as angles.
    pa
        The position angle of the major axis, from north through east.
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

    def contains(self, ra: Any, dec: Any) -> Bools:
        """Say which positions, in degrees, lie inside."""
        a, b, pa = self.shape
        east, north = offsets(ra, dec, *self.position)
        sin, cos = np.sin(np.radians(pa)), np.cos(np.radians(pa))
        return np.asarray(np.hypot((east * sin + north * cos) / a, (east * cos - north * sin) / b) <= 1)

    def outline(self) -> tuple[Floats, Floats]:
        """Return the RA and Dec of points around the edge."""
        a, b, pa = self.shape
        turn = np.linspace(0, 2 * np.pi, 181)
        point = (a * np.cos(turn) + 1j * b * np.sin(turn)) * np.exp(1j * np.radians(pa))
        return moved(*self.position, point.imag, point.real)
