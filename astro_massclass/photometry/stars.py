"""The plain arrays that models read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..hints import Floats, Ints
from ..surveys.records import Band

#: What the SDSS patterns read besides the bands, in the order of `Photometry.parameters`.
PARAMETERS = ("teff", "logg", "feh", "redshift")

#: With fewer bands than this a row gets no class.
MIN_BANDS = 3


def colour_bands(bands: tuple[Band, ...]) -> list[int]:
    """Return the places of the bands whose consecutive colours define band completeness.

    Maravelias et al. 2022 leave out Pan-STARRS g (their section 3.4).
    """
    return [k for k, band in enumerate(bands) if band.name != "g" or band.survey != "ps1"]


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
