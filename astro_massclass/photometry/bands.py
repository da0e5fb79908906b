"""The bands that the package knows, and the arrays that models read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.intp]

AB_JY = 3630.780547701003


@dataclass(frozen=True)
class Band:
    """A filter.

    Attributes
    ----------
    name
        What ``columns=`` calls it.
    survey
        ``"ps1"``, ``"irac"`` or ``"sdss"``. A user's own band has ``"own"``, or ``"own-ab"``
        where its training column was in AB magnitudes or flux density.
    zero_jy
        Flux density of magnitude zero, in Jy; None where it isn't known.
    extinction
        Magnitudes of extinction for each magnitude of E(B-V); None where it isn't known.
    micron
        Wavelength, for plots.
    column
        For a user's own band, the column that it was trained from.
    """

    name: str
    survey: str
    zero_jy: float | None = None
    extinction: float | None = None
    micron: float | None = None
    column: str | None = None

    @property
    def label(self) -> str:
        """The band as papers print it."""
        return {"irac1": "[3.6]", "irac2": "[4.5]"}.get(self.name, self.name)


# Optical extinction: Schlafly & Finkbeiner 2011, table 6, R_V = 3.1. IRAC: A/A_K = 0.56 and 0.43
# (Indebetouw et al. 2005) with A_K = 0.112 A_V. IRAC zero points: Reach et al. 2005.
MASSIVE_BANDS = (
    Band("g", "ps1", AB_JY, 3.172, 0.48),
    Band("r", "ps1", AB_JY, 2.271, 0.62),
    Band("i", "ps1", AB_JY, 1.682, 0.75),
    Band("z", "ps1", AB_JY, 1.322, 0.87),
    Band("y", "ps1", AB_JY, 1.087, 0.96),
    Band("irac1", "irac", 280.9, 0.194, 3.6),
    Band("irac2", "irac", 179.7, 0.149, 4.5),
)
PAPER_BANDS = MASSIVE_BANDS[1:]
SDSS_BANDS = (
    Band("u", "sdss", AB_JY, 4.239, 0.35),
    Band("g", "sdss", AB_JY, 3.303, 0.48),
    Band("r", "sdss", AB_JY, 2.285, 0.62),
    Band("i", "sdss", AB_JY, 1.698, 0.76),
    Band("z", "sdss", AB_JY, 1.263, 0.91),
)

#: What the SDSS patterns read besides the bands, in the order of `Photometry.parameters`.
PARAMETERS = ("teff", "logg", "feh", "redshift")

#: With fewer bands than this a row gets no class.
MIN_BANDS = 3


def colour_bands(bands: tuple[Band, ...]) -> list[int]:
    """Return the places of the bands whose consecutive colours define band completeness.

    Maravelias et al. 2022 leave out Pan-STARRS g (their section 3.4).
    """
    return [k for k, band in enumerate(bands) if band != MASSIVE_BANDS[0]]


@dataclass(frozen=True)
class Photometry:
    """Plain arrays with a row for each star, and NaN for whatever is unknown.

    Attributes
    ----------
    mag, err
        Magnitudes in each band's own system, and their errors: a column for each band.
    distmod
        Distance modulus.
    parameters
        A column for each stellar parameter that the model reads; mostly none.
    """

    mag: Floats
    err: Floats
    distmod: Floats
    parameters: Floats

    @classmethod
    def of(cls, mag: Floats, err: Floats | None = None) -> Photometry:
        """Wrap magnitudes about which nothing else is known."""
        err = np.full(mag.shape, np.nan) if err is None else err
        return cls(mag, err, np.full(len(mag), np.nan), np.empty((len(mag), 0)))

    @classmethod
    def from_matrix(cls, matrix: Any, n_bands: int | None) -> Photometry:
        """Undo `matrix`. With `n_bands` None, every column is a magnitude."""
        x = np.asarray(matrix, dtype=float)
        if n_bands is None:
            return cls.of(x)
        end = 2 * n_bands
        return cls(x[:, :n_bands], x[:, n_bands:end], x[:, end], x[:, end + 1 :])

    def matrix(self) -> Floats:
        """Return magnitudes, errors, distance modulus and parameters side by side."""
        return np.column_stack([self.mag, self.err, self.distmod, self.parameters])

    def __len__(self) -> int:
        return len(self.mag)

    def __getitem__(self, rows: Any) -> Photometry:
        return Photometry(self.mag[rows], self.err[rows], self.distmod[rows], self.parameters[rows])

    def with_mag(self, mag: Floats) -> Photometry:
        """Return the same stars with other magnitudes."""
        return replace(self, mag=mag)

    @property
    def n_bands(self) -> Ints:
        """How many bands each row has."""
        return np.count_nonzero(np.isfinite(self.mag), axis=1)
