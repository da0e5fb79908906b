"""The plain arrays that models read."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ..hints import Bools, Floats, Ints
from ..surveys.records import Band

#: What the SDSS patterns read besides the bands, in the order of `Photometry.parameters`.
PARAMETERS = ("teff", "logg", "feh", "redshift")

#: With fewer bands than this a row gets no class.
MIN_BANDS = 3


def colour_bands(bands: tuple[Band, ...]) -> list[int]:
    """Return the places of the bands whose consecutive colours define band completeness.

    Maravelias et al. 2022 leave out Pan-STARRS g (their section 3.4).
    """
    return [k for k, band in enumerate(bands) if band.name != "ps1.g"]


@dataclass(frozen=True)
class Environment:
    """Where each star lies, NaN where unknown.

    Attributes
    ----------
    radius
        From the centre of its host, in the plane of the disc and in units of R25.
    metallicity
        The [M/H] of its host.
    """

    sin_latitude: Floats
    radius: Floats
    metallicity: Floats

    def __getitem__(self, rows: Ints | Bools | np.bool_ | slice) -> Environment:
        return Environment(self.sin_latitude[rows], self.radius[rows], self.metallicity[rows])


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
    bands
        What the columns of `mag` are. A model that reads fixed bands needs none.
    limit
        Where `mag` is NaN because the source was not detected, the magnitude that it is fainter than; else NaN.
        None if there is no limit at all.
    evidence
        What else was measured, each by its name, such as ``"extended"`` or ``"velocity"``.
    """

    mag: Floats
    err: Floats
    distmod: Floats
    parameters: Floats
    bands: tuple[Band, ...] = ()
    environment: Environment | None = None
    limit: Floats | None = None
    evidence: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, mag: Floats, err: Floats | None = None, bands: tuple[Band, ...] = ()) -> Photometry:
        """Wrap magnitudes about which nothing else is known."""
        err = np.full(mag.shape, np.nan) if err is None else err
        return cls(mag, err, np.full(len(mag), np.nan), np.empty((len(mag), 0)), bands)

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, n_bands: int | None) -> Photometry:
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

    def __getitem__(self, rows: Ints | Bools | np.bool_ | slice) -> Photometry:
        return Photometry(
            self.mag[rows],
            self.err[rows],
            self.distmod[rows],
            self.parameters[rows],
            self.bands,
            None if self.environment is None else self.environment[rows],
            None if self.limit is None else self.limit[rows],
            {name: values[rows] for name, values in self.evidence.items()},
        )

    def with_mag(self, mag: Floats) -> Photometry:
        """Return the same stars with other magnitudes."""
        return replace(self, mag=mag)

    @property
    def n_bands(self) -> Ints:
        """How many bands each row has."""
        return np.isfinite(self.mag).sum(axis=1, dtype=np.int16).astype(np.intp)  # short integers add up faster
