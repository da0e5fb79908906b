"""What the fit of a spectrum says of some rows of a result, were they of the classes that are sought."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from astropy.table import Table
from scipy.special import ndtr

from ..errors import MassclassError, listed
from ..hints import Bools, Floats
from ..models.results import PROPERTIES, earlier_results, probability_columns
from ..photometry.extract import read_band
from ..pipeline.classified import Classified
from ..pipeline.fitting import predicted_magnitudes
from ..pipeline.knowledge import Knowledge
from ..pipeline.properties import NOT_FITTED, Properties
from ..sed.estimates import MID_INFRARED
from ..sed.fit import USUAL_ERROR, is_covered
from ..surveys.records import Band
from ..values import numbers
from .candidates import Candidates

#: A [5.8] - [8.0] above this is that of interstellar glow. In SAGE-Spec (Jones et al. 2017), 95% of the red supergiants
#: and B[e] stars lie below 1.04, and half of the H II regions above 1.35. The fit lets real stars scatter about its
#: shells, which at several megaparsecs is room enough for a star with some glow in its beam.
GLOW = 1.2
GLOW_BANDS = ("irac.3", "irac.4")

# A probability of dust below this is not worth a second fit.
_NEGLIGIBLE = 0.05
# No class is quite impossible, though its probability is rounded to zero.
_LEAST = 1e-10


class Magnitudes(NamedTuple):
    """Magnitudes in one band, their errors, and which of them were not measured."""

    mag: Floats
    err: Floats
    is_predicted: Bools


class CandidateFits:
    """Fits the rows that are asked about.

    Attributes
    ----------
    measured
        Every row's magnitude in the band of the observation, or NaN.
    can_fit
        Whether the rows are stars at a known distance.
    """

    def __init__(self, result: Classified, band: Band) -> None:
        self._result, self.band = result, band
        self._where = result.column_map.bands.get(band.name)
        blank: Floats = np.full(len(result.table), np.nan)
        self.measured, self._errors = read_band(result.table, self._where) if self._where else (blank, blank)
        self.can_fit = not result.is_sdss and bool(np.isfinite(result.distmod).any())
        self._needed = list(dict.fromkeys([*self._step(result.table[:0]).needed, *earlier_results(result.table)]))

    def require_magnitudes(self) -> None:
        """Refuse a band that is neither measured nor can be predicted."""
        if not self._where and not (self.can_fit and is_covered(self.band)):
            raise MassclassError(
                f"The table has no band '{self.band.label}', and it can be predicted only for stars with a distance. "
                f"The table has: {listed(self._result.column_map.bands)}."
            )

    def require_dust(self) -> None:
        """Refuse a table that can't show dust."""
        if len(self._result.table) and not self.can_fit:
            raise MassclassError("Dust is fitted only for stars with a distance. Give --distance (distance=).")
        if not any((band.wavelength or 0) > MID_INFRARED for band in self._result.bands):
            raise MassclassError(
                f"Dust shows only beyond {MID_INFRARED:g} micron, and the table has no such band. Add Spitzer's, "
                "WISE's or JWST's."
            )

    def properties(self, chosen: Candidates) -> Table:
        """Return the columns of `properties`. A number that the table has for a class that is sought stays as it is."""
        stars, is_own = self._as_sought(chosen), self._is_own(chosen)
        found = self._fitted(stars)
        for name in PROPERTIES:
            found[name][np.isin(chosen.classes, NOT_FITTED)] = np.ma.masked
            if name in stars.colnames and found[name].dtype.kind == "f":
                stated = numbers(stars[name], name)
                found[name][is_own & np.isfinite(stated)] = stated[is_own & np.isfinite(stated)]
        return found

    def log_l(self, chosen: Candidates) -> Floats:
        """Return log L, or 0 where there is none."""
        return self._property("mc_logL", chosen)

    def dust(self, chosen: Candidates) -> Floats:
        """Return the probability of circumstellar dust, or 0 where the bands can't tell.

        Held to a class that it hardly fits, a nebula would be given a shell for want of anything better. So the dust
        must also show when the row may be any star.
        """
        found, stars = self._property("mc_dust_prob", chosen), self._as_sought(chosen)
        for name in probability_columns(self._result.table).values():
            stars[name] = 0.0
        if (is_possible := found > _NEGLIGIBLE).any():
            as_any_star = numbers(self._fitted(stars[is_possible])["mc_dust_prob"], "mc_dust_prob")
            found[is_possible] = np.clip(np.nan_to_num(as_any_star), _NEGLIGIBLE, found[is_possible])
        return np.asarray(found * self._bluer_than_glow(stars))

    def _bluer_than_glow(self, stars: Table) -> Floats | float:
        """Return the probability that each row's colour is below `GLOW`, or 1 where it is not measured."""
        bands = self._result.column_map.bands
        if not set(GLOW_BANDS) <= set(bands):
            return 1.0
        mag, err = np.stack([read_band(stars, bands[name]) for name in GLOW_BANDS], axis=1)
        spread = np.hypot(*np.nan_to_num(err, nan=USUAL_ERROR))
        return np.nan_to_num(ndtr((GLOW - (mag[0] - mag[1])) / spread), nan=1.0)

    def magnitudes(self, chosen: Candidates) -> Magnitudes:
        """Return the magnitudes in the band: the measured ones, and else the fit's."""
        mag, err = self.measured[chosen.rows], self._errors[chosen.rows]
        is_wanted = np.isnan(mag) & ~np.isin(chosen.classes, NOT_FITTED) & self.can_fit
        if is_wanted.any():
            stars = self._result.of(self._as_sought(chosen[is_wanted]))
            mag[is_wanted], err[is_wanted] = (one[:, 0].round(3) for one in predicted_magnitudes(stars, [self.band]))
        return Magnitudes(mag, err, is_wanted & np.isfinite(mag))

    def _property(self, name: str, chosen: Candidates) -> Floats:
        if not (self.can_fit and len(chosen)):
            return np.zeros(len(chosen))
        return np.nan_to_num(numbers(self.properties(chosen)[name], name))

    def _fitted(self, stars: Table) -> Table:
        return self._step(stars, Knowledge.recorded(stars)).results(stars)[PROPERTIES]

    def _step(self, header: Table, known: Knowledge | None = None) -> Properties:
        types = known.used if known and any(known.types) else None
        av = known.av if known else None
        return Properties(header, self._result.column_map, spectral_type=types, av=av, as_stars=True)

    def _is_own(self, chosen: Candidates) -> Bools:
        """Say which rows were classed as one of the classes that are sought."""
        is_given = self._result.given[chosen.rows, None] == np.array(self._result.classes)
        return np.asarray((is_given & chosen.is_sought).any(axis=1))

    def _as_sought(self, chosen: Candidates) -> Table:
        """Return what the fit reads of some rows. One of another class has only the classes that are sought left."""
        table, is_own = self._result.table, self._is_own(chosen)
        stars = Table({name: table[name][chosen.rows] for name in self._needed}, meta=table.meta, copy=False)
        names = list(probability_columns(table).values())
        stated = np.column_stack([numbers(stars[name], name) for name in names])
        left = (stated + _LEAST) * chosen.is_sought
        shares = np.where(is_own[:, None], stated, left / left.sum(axis=1, keepdims=True))
        for name, column in zip(names, shares.T, strict=True):
            stars[name] = column
        stars["mc_class"] = np.where(is_own, self._result.given[chosen.rows], chosen.classes)
        return stars
