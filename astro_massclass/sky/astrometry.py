"""A table's Gaia astrometry, the paper's quality cuts, and its 3-sigma test (Maravelias et al. 2022, section 2.2)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from astropy.table import MaskedColumn, Table

from ..columns.column_map import ColumnMap
from ..columns.find import find_columns
from ..errors import ColumnError, MassclassError, listed
from ..hints import Bools, Columns, Floats
from ..io.metadata import ELEMENTS
from ..photometry.extract import read_band, read_quantity
from ..surveys.archives import GAIA_RELEASES
from ..surveys.registry import bands_named

QUANTITIES = ("pmra", "pmdec", "parallax")

#: The mean and width of value / error for the members of M31, as published.
M31_LIMITS = ((0.04, 1.28), (-0.03, 1.48), (0.21, 1.39))
#: The paper calls a star foreground beyond this many widths from the members' mean.
SIGMAS = 3.0
#: In mas. The Clouds' own parallax, and Gaia's systematic errors, are this large.
PARALLAX_FLOOR = 0.025

#: What a column map needs for the astrometry to be read.
GAIA_KEYS = (*QUANTITIES, "excess_noise", "ruwe", "epoch")
GAIA_BANDS = bands_named("gaia.G gaia.BP gaia.RP")
# The paper's cuts: on the errors of `QUANTITIES`, in mas/yr and mas;
_MAX_ERRORS = (3.0, 3.0, 1.5)
# on the excess noise, in mas;
_MAX_NOISE = 1.0
# and on G.
_MAX_G = 20.5
# Gaia's usual limit for a good solution of a single star.
_MAX_RUWE = 1.4

Limits = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Astrometry:
    """Gaia's measurements, NaN where unknown.

    Attributes
    ----------
    values, errors
        A column for each of `QUANTITIES`, in mas/yr and mas. The parallax is corrected for its zero point.
    motion
        The proper motion of the host, for all rows or for each, and the scatter of its stars about that.
    """

    values: Floats
    errors: Floats
    excess_noise: Floats
    ruwe: Floats
    g: Floats
    motion: Floats | None = None

    @cached_property
    def offsets(self) -> tuple[Floats, Floats]:
        """The values relative to the host, and the errors that a member's would have."""
        if self.motion is None:
            return self.values, self.errors
        values, errors = self.values.copy(order="F"), self.errors.copy(order="F")
        values[:, :2] -= self.motion[..., :2]
        errors[:, :2] = np.hypot(errors[:, :2], self.motion[..., 2:])
        errors[:, 2] = np.hypot(errors[:, 2], PARALLAX_FLOOR)
        return values, errors

    @cached_property
    def ratios(self) -> Floats:
        """Value / error, relative to the host."""
        return np.asarray(self.offsets[0] / self.offsets[1])

    @cached_property
    def is_poor(self) -> Bools:
        """The rows whose solution fits so badly, even for a faint star, that it may be spurious."""
        return np.asarray((self.excess_noise >= np.fmax(_MAX_NOISE, 3 * self.errors[:, 0])) | (self.ruwe >= _MAX_RUWE))

    @cached_property
    def usable(self) -> Bools:
        """The rows that pass the paper's quality cuts."""
        fails = (self.excess_noise >= _MAX_NOISE) | (self.g >= _MAX_G) | (self.errors >= _MAX_ERRORS).any(axis=1)
        return np.asarray(~fails & np.isfinite(self.ratios).any(axis=1))

    def foreground(self, limits: Limits = M31_LIMITS, at_any_magnitude: bool = False) -> MaskedColumn:
        """Return the column ``mc_foreground``.

        With `at_any_magnitude`, a star beyond the limits counts even if it is too faint for the paper's cuts.
        """
        mean, width = np.transpose(limits)
        score = (self.ratios - mean) / width
        moves = (np.abs(score[:, :2]) > SIGMAS).any(axis=1)
        is_near = (score[:, 2] > SIGMAS) & (self.ratios[:, 2] > 0)
        usable = self.usable | ((moves | is_near) & ~self.is_poor & at_any_magnitude)
        return MaskedColumn(
            (moves | is_near) & usable,
            "mc_foreground",
            mask=~usable,
            fill_value=False,
            description="Gaia shows a Milky Way star; blank where it can't tell",
            meta={"ucd": "meta.code.member"},
        )


def gaia_columns(table: Table, columns: Columns = None) -> ColumnMap:
    """Return the map of a table's Gaia columns alone."""
    return find_columns(table, columns, bands=GAIA_BANDS, quantities=(*GAIA_KEYS, "bp_rp"))


def measured_quantities(column_map: ColumnMap) -> list[str]:
    """Return those of `QUANTITIES` that have a value and an error."""
    return [key for key in QUANTITIES if f"{key}_err" in column_map.quantities]


def require_astrometry(table: Table, column_map: ColumnMap) -> None:
    """Refuse a table that has no proper motion or parallax with its error."""
    if not measured_quantities(column_map):
        raise ColumnError(f"The table has no pmra, pmdec or parallax with its error. It has: {listed(table.colnames)}.")


def gaia_magnitude(table: Table, column_map: ColumnMap, band: str) -> Floats:
    """Return one of Gaia's magnitudes; all NaN if the table has none."""
    where = column_map.bands.get(band)
    return read_band(table, where)[0] if where else np.full(len(table), np.nan)


def read_astrometry(table: Table, column_map: ColumnMap, release: str | None = None) -> Astrometry:
    """Read the astrometry.

    `release` sets the parallax zero point. Left out, it is DR2 for rows of epoch 2015.5, and else DR3.
    """
    quantities = column_map.quantities
    values, errors = np.full((2, len(QUANTITIES), len(table)), np.nan)
    for key in measured_quantities(column_map):
        k = QUANTITIES.index(key)
        values[k], errors[k] = read_quantity(table, quantities, key), read_quantity(table, quantities, f"{key}_err")
    values[QUANTITIES.index("parallax")] -= _zero_point(table, column_map, release)
    errors[~(errors > 0)] = np.nan
    noise, ruwe = read_quantity(table, quantities, "excess_noise"), read_quantity(table, quantities, "ruwe")
    return Astrometry(values.T, errors.T, noise, ruwe, gaia_magnitude(table, column_map, "gaia.G"))


def _zero_point(table: Table, column_map: ColumnMap, release: str | None) -> Floats | float:
    if release is not None:
        if (name := str(release).upper()) not in GAIA_RELEASES:
            raise MassclassError(f"The Gaia release must be one of {listed(GAIA_RELEASES)}, not '{release}'.")
        return GAIA_RELEASES[name].zero_point
    dr2, dr3 = GAIA_RELEASES["DR2"], GAIA_RELEASES["DR3"]
    if "epoch" in column_map.quantities:
        is_dr2 = read_quantity(table, column_map.quantities, "epoch") == dr2.epoch
        return np.where(is_dr2, dr2.zero_point, dr3.zero_point)
    was_dr2 = any(kept.get("epoch") == f"J{dr2.epoch}" for kept in table.meta.get(ELEMENTS, []))
    return dr2.zero_point if was_dr2 else dr3.zero_point
