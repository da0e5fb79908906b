"""A table's Gaia astrometry, the paper's quality cuts, and its 3-sigma test (Maravelias et al. 2022, section 2.2)."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from astropy import units as u
from astropy.table import MaskedColumn, Table

from ..errors import ColumnError, MassclassError, listed
from ..hints import Bools, Floats
from ..io.values import numbers, unit_of
from ..photometry.names import is_error_of, simple

QUANTITIES = ("pmra", "pmdec", "parallax")

#: The mean and width of value / error for the members of M31, as published.
M31_LIMITS = ((0.04, 1.28), (-0.03, 1.48), (0.21, 1.39))
SIGMAS = 3.0

#: Parallax zero points, in mas: Lindegren et al. 2018 and 2021.
ZERO_POINTS = {"DR2": -0.029, "DR3": -0.017}
_DR2_EPOCH = 2015.5

_NAMES = {
    "pmra": r"pm_?ra(_?cosdec)?",
    "pmdec": r"pm_?dec?",
    "parallax": r"parallax|plx",
    "noise": r"astrometric_excess_noise|epsi",
    "g": r"phot_g_mean_mag|g_?mag_?gaia|gaia_?g(_?mag)?",
    "bp": r"phot_bp_mean_mag|bp_?mag",
    "rp": r"phot_rp_mean_mag|rp_?mag",
    "colour": r"bp_rp",
    "epoch": r"ref_epoch",
}
_UNITS = {"pmra": u.mas / u.yr, "pmdec": u.mas / u.yr, "parallax": u.mas, "noise": u.mas}
_MAX_ERRORS = (3.0, 3.0, 1.5)
_MAX_NOISE, _MAX_G = 1.0, 20.5

Limits = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Astrometry:
    """Value / error for each of `QUANTITIES`, and which rows pass the quality cuts."""

    ratios: Floats
    usable: Bools

    def foreground(self, limits: Limits = M31_LIMITS) -> MaskedColumn:
        """Return the column ``mc_foreground``."""
        mean, width = np.transpose(limits)
        score = (self.ratios - mean) / width
        moves = (np.abs(score[:, :2]) > SIGMAS).any(axis=1)
        is_near = (score[:, 2] > SIGMAS) & (self.ratios[:, 2] > 0)
        return MaskedColumn(
            (moves | is_near) & self.usable,
            "mc_foreground",
            mask=~self.usable,
            fill_value=False,
            description="Gaia shows a Milky Way star; blank where it can't tell",
            meta={"ucd": "meta.code.member"},
        )


def astrometry_column(table: Table, key: str) -> str | None:
    """Return the name of the column that holds one of the Gaia quantities."""
    names = [
        name for name in table.colnames if re.fullmatch(rf"(gaia_(dr\d_)?)?({_NAMES[key]})(_\d|_gaia)?", simple(name))
    ]
    if key == "g" and not names and "Gmag" in table.colnames and astrometry_column(table, "parallax") == "Plx":
        names = ["Gmag"]
    if len(names) > 1:
        raise ColumnError(f"More than one column could be Gaia's {key}: {listed(names)}. Rename all but one.")
    return names[0] if names else None


def read_quantity(table: Table, name: str | None, key: str) -> Floats:
    """Return a Gaia column in mas or mas/yr; all NaN if there is none."""
    if name is None:
        return np.full(len(table), np.nan)
    unit = unit_of(table[name])
    try:
        return np.asarray(
            numbers(table[name], name) * (unit.to(_UNITS[key]) if unit is not None and key in _UNITS else 1)
        )
    except ValueError as error:
        if isinstance(error, ColumnError):
            raise
        raise ColumnError(f"Column '{name}' is in {unit}, which can't be converted to {_UNITS[key]}.") from None


def astrometry_pairs(table: Table) -> dict[str, tuple[str, str]]:
    """Return the value and error columns of those `QUANTITIES` that have both."""
    pairs = {}
    for key in QUANTITIES:
        if name := astrometry_column(table, key):
            errors = [other for other in table.colnames if other != name and is_error_of(other, name)]
            if errors:
                pairs[key] = name, errors[0]
    return pairs


def find_astrometry(table: Table, release: str | None = None) -> Astrometry | None:
    """Read the astrometry, or return None if the table has no proper motion or parallax with its error.

    `release` sets the parallax zero point. Left out, it is DR2 for rows of epoch 2015.5, and else DR3.
    """
    pairs = astrometry_pairs(table)
    if not pairs:
        return None
    ratios = np.full((len(table), len(QUANTITIES)), np.nan, order="F")
    usable = ~(read_quantity(table, astrometry_column(table, "noise"), "noise") >= _MAX_NOISE)
    usable &= ~(read_quantity(table, astrometry_column(table, "g"), "g") >= _MAX_G)
    for key, names in pairs.items():
        k = QUANTITIES.index(key)
        value, error = (read_quantity(table, name, key) for name in names)
        if key == "parallax":
            value = value - _zero_point(table, release)
        np.divide(value, error, out=ratios[:, k], where=error > 0)
        usable &= ~(error >= _MAX_ERRORS[k])
    return Astrometry(ratios, usable & np.isfinite(ratios).any(axis=1))


def _zero_point(table: Table, release: str | None) -> Floats | float:
    if release is not None:
        if release.upper() not in ZERO_POINTS:
            raise MassclassError(f"The Gaia release must be one of {listed(ZERO_POINTS)}, not '{release}'.")
        return ZERO_POINTS[release.upper()]
    if name := astrometry_column(table, "epoch"):
        return np.where(numbers(table[name], name) == _DR2_EPOCH, ZERO_POINTS["DR2"], ZERO_POINTS["DR3"])
    is_dr2 = any(kept.get("epoch") == f"J{_DR2_EPOCH}" for kept in table.meta.get("votable", []))
    return ZERO_POINTS["DR2" if is_dr2 else "DR3"]
