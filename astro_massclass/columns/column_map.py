"""The column map: which column is which band, error, limit, position and motion, and how each is read."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from astropy import units as u

from ..errors import listed
from ..surveys.conventions import SHORT_NAMES, SLOAN
from ..surveys.records import SYSTEM_NAMES, Band
from ..values import MAGGY
from .metadata import is_relative


class Marker(NamedTuple):
    """A column of quality flags or shapes, with the key of its record, and its band if it is one band's shape."""

    key: str
    column: str
    band: str = ""


@dataclass(frozen=True, repr=False)
class BandColumn:
    """Where a band is in a table, and how to read it.

    Attributes
    ----------
    unit, error_unit
        Of the two columns. An error without a unit has that of its value.
    system
        ``"ab"``, ``"vega"`` or ``"st"``, for plain magnitudes and for maggies.
    system_column
        The column that gives each row's system. `system` is then that of the rows for which it doesn't.
    limit
        The column that marks upper limits with ``<`` or ``>``.
    index
        The band's place, where one column holds all of a survey's bands.
    inverse_variance
        The error column holds 1 / sigma squared, as SDSS's do.
    signal_to_noise
        The error column holds the flux over its error.
    flux
        The magnitude's own flux, which gives it errors and limits. Its unit is 1 if it is in counts.
    flags
        The quality columns that speak of this band.
    base, relation
        If `column` is a colour, the band that it starts from. The colour is added (``"plus"``), subtracted
        (``"minus"``) or, as Gaia's BP - RP about G, ``"split"``.
    may_be_redshift
        The column is a bare ``z``, so a value too low for a magnitude is a redshift.
    survey_assumed, system_assumed
        Only convention says whose band this is, or which system it is in.
    """

    band: Band
    column: str
    unit: u.UnitBase = u.mag
    system: str | None = None
    error: str | None = None
    error_unit: u.UnitBase | None = None
    limit: str | None = None
    index: int | None = None
    inverse_variance: bool = False
    dereddened: bool = False
    may_be_redshift: bool = False
    survey_assumed: bool = False
    system_assumed: bool = False
    system_column: str | None = None
    signal_to_noise: bool = False
    flux: BandColumn | None = None
    flags: tuple[Marker, ...] = ()
    base: BandColumn | None = None
    relation: str | None = None

    @property
    def names(self) -> list[str]:
        """Every column that is read."""
        names = [self.column, self.error, self.limit, self.system_column, *(flag.column for flag in self.flags)]
        names += [name for other in (self.flux, self.base) if other for name in other.names]
        return [name for name in dict.fromkeys(names) if name]

    @property
    def gives_limits(self) -> bool:
        """Whether this flux has a zero point, so that a limit can be worked out from its error."""
        return bool(self.unit != u.one)

    @property
    def source(self) -> str:
        """The column, or the sum of a band and a colour."""
        if self.base is None:
            return self.column
        sign = {"plus": "+", "minus": "-", "split": "with"}[str(self.relation)]
        return f"{self.base.band.label} {sign} ({self.column})"

    @property
    def reading(self) -> str:
        """The unit or the system that the column is taken to be in."""
        if self.system_column:
            unit = f"system from {self.system_column}"
        elif self.unit == u.mag or is_relative(self.unit):
            unit = "mag" if self.unit == u.mag else "maggies" if self.unit == MAGGY else "nanomaggies"
            if self.system:
                unit = f"{SYSTEM_NAMES[self.system]} {unit}"
        else:
            unit = str(self.unit)
        return f"{unit}, dereddened" if self.dereddened else unit

    def __repr__(self) -> str:
        error = f" +/- {self.error}" if self.error else ""
        return f"{self.source}{error} ({self.reading})"


class BandColumns(dict[str, BandColumn]):
    """The columns of each band, from blue to red, by the band's name. The short names work too: ``r``, ``irac1``."""

    def _full_name(self, name: object) -> str | None:
        names = (name, SHORT_NAMES.get(str(name)), *(f"{survey}.{name}" for survey in SLOAN))
        full = next((str(full) for full in names if dict.__contains__(self, full)), None)
        return full or next((key for key, where in self.items() if where.band.filter == name), None)

    def __missing__(self, name: str) -> BandColumn:
        if (full := self._full_name(name)) is None:
            raise KeyError(name)
        return self[full]

    def __contains__(self, name: object) -> bool:
        return self._full_name(name) is not None

    def __str__(self) -> str:
        return "; ".join(f"{name} = {where!r}" for name, where in self.items())


@dataclass(frozen=True)
class PositionColumns:
    """The columns of RA and Dec, and their frame. For a SkyCoord column, both are its name.

    In the journals' machine-readable tables they hold whole hours and degrees. `parts` then names the minutes and
    seconds of RA, and the sign, minutes and seconds of Dec.
    """

    ra: str
    dec: str
    frame: str = "icrs"
    equinox: str | None = None
    parts: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """Every column that is read."""
        return [self.ra, self.dec, *self.parts]


@dataclass(frozen=True)
class ColumnMap:
    """All that is read from a table. It is made once, from names and metadata, and is stored with the result.

    Attributes
    ----------
    quantities
        The columns of whatever else is read, such as ``pmra``, ``pmra_err`` or ``redshift``.
    unused
        The columns that look like photometry or a shape and are not read, each with the reason.
    flags, shapes
        The quality columns that speak of a whole source, and those that measure how extended it is.
    """

    bands: BandColumns = field(default_factory=BandColumns)
    position: PositionColumns | None = None
    quantities: dict[str, str] = field(default_factory=dict)
    unused: dict[str, str] = field(default_factory=dict)
    flags: tuple[Marker, ...] = ()
    shapes: tuple[Marker, ...] = ()

    @property
    def names(self) -> list[str]:
        """Every column that is read."""
        names = [name for where in self.bands.values() for name in where.names]
        names += [marker.column for marker in (*self.flags, *self.shapes)]
        names += self.position.names if self.position else []
        return list(dict.fromkeys([*names, *self.quantities.values()]))

    def unused_by_reason(self) -> dict[str, list[str]]:
        """Return the columns of `unused` that each reason applies to."""
        reasons: dict[str, list[str]] = {}
        for name, reason in self.unused.items():
            reasons.setdefault(reason, []).append(name)
        return reasons

    def unused_note(self) -> str:
        """Put `unused` in a sentence; empty if all is used."""
        parts = [f"{listed(names, 40)} ({reason})" for reason, names in self.unused_by_reason().items()]
        return f"Not used: {'; '.join(parts)}." if parts else ""
