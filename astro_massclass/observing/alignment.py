"""Choose alignment stars from a catalogue: bright, isolated point sources that hardly move."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from astropy import log
from astropy.table import Table
from scipy.spatial import KDTree

from ..columns.column_map import BandColumns
from ..columns.find import find_columns
from ..hints import Bools, Columns, Floats, Ints
from ..photometry.extract import read_band
from ..sky.astrometry import QUANTITIES, gaia_columns, read_astrometry
from ..sky.geometry import chord, unit_vectors
from ..sky.positions import require_positions
from ..surveys.records import Band
from ..values import numbers, texts
from .instruments import AlignmentRule, Instrument, inside
from .labels import unlikeness
from .magnitudes import band_called
from .pointing import Pointing

#: Arcseconds. A neighbour within this would show in a box of 4 arcsec, or pull its centroid.
ISOLATION = 5.0
#: A neighbour that is fainter by this many magnitudes pulls the centroid by under 0.1 arcsec.
_HARMLESS = 4.5
#: In mas a year: 0.3 arcsec in the 15 years that a catalogue may be old.
_FASTEST = 20.0
#: A band stands in for another within this factor in wavelength.
_NEAR_BAND = 1.7

_EXTENDED = ("GAL", "NEB", "CL")
# A source is no point source if those classes together are this probable.
_MOST_EXTENDED = 0.3
# With these flags, the position may not be that of the light.
_DOUBTFUL = ("ambiguous_match", "shared_counterpart", "bad_source")


@dataclass(frozen=True)
class MaskObjects:
    """Some rows of a catalogue, with their positions in degrees, a magnitude each, and the label of its band."""

    rows: Ints
    ra: Floats
    dec: Floats
    mag: Floats
    band: np.ndarray

    def __getitem__(self, which: Ints | Bools | slice) -> MaskObjects:
        return MaskObjects(self.rows[which], self.ra[which], self.dec[which], self.mag[which], self.band[which])

    @property
    def points(self) -> Floats:
        """Their unit vectors."""
        return unit_vectors(self.ra, self.dec)


def nearest_magnitudes(table: Table, bands: BandColumns, wanted: Band) -> tuple[Floats, np.ndarray]:
    """Return each row's measured magnitude that is most like `wanted`, in its system, and the label of its band."""
    mag, labels = np.full(len(table), np.nan), np.full(len(table), "", object)
    micron = wanted.wavelength or np.nan
    near = [one for one in bands.values() if 1 / _NEAR_BAND < (one.band.wavelength or 0) / micron < _NEAR_BAND]
    for where in sorted(near, key=lambda where: unlikeness(micron, where.band)):
        band = where.band
        found = read_band(table, where)[0] + band.to_ab(band.system) - band.to_ab(wanted.system)
        is_new = np.isnan(mag) & np.isfinite(found)
        mag[is_new], labels[is_new] = found[is_new], band.label
    return mag, labels


def suitable_stars(catalogue: Table, rule: AlignmentRule, targets: Floats, columns: Columns) -> MaskObjects:
    """Return the catalogue's rows that could align a mask. `targets`, as unit vectors, are none of them."""
    ra, dec = require_positions(catalogue, columns)
    mag, labels = nearest_magnitudes(catalogue, find_columns(catalogue, columns).bands, band_called(rule.band))
    everything = MaskObjects(np.arange(len(catalogue)), ra, dec, mag, labels)[np.isfinite(ra)]
    stars = everything[(everything.mag >= rule.brightest) & (everything.mag <= rule.faintest)]
    stars = stars[_is_still_point(catalogue[stars.rows], columns)]

    reach = chord(ISOLATION / 3600)
    close = KDTree(everything.points, balanced_tree=False).query_ball_point(stars.points, reach)
    # Each star finds itself. A neighbour without a magnitude may be bright.
    rivals = [np.sum(~(everything.mag[rows] > mag + _HARMLESS)) for rows, mag in zip(close, stars.mag, strict=True)]
    return stars[(np.array(rivals) == 1) & (KDTree(targets).query(stars.points)[0] > reach)]


def _is_still_point(table: Table, columns: Columns) -> Bools:
    """Say which rows are point sources with a sound position, as far as the table tells."""
    motion = read_astrometry(table, gaia_columns(table, columns)).values
    is_good = ~(np.hypot(*(motion[:, QUANTITIES.index(key)] for key in ("pmra", "pmdec"))) > _FASTEST)
    if "mc_flags" not in table.colnames:
        log.warning("The catalogue is not classified, so galaxies may be among the alignment stars.")
        return is_good
    names = [f"mc_p_{name}" for name in _EXTENDED if f"mc_p_{name}" in table.colnames]
    is_good &= np.nansum([numbers(table[name], name) for name in names], axis=0) < _MOST_EXTENDED
    return is_good & np.array([set(_DOUBTFUL).isdisjoint(flags.split(",")) for flags in texts(table["mc_flags"])], bool)


def stars_on_mask(stars: MaskObjects, instrument: Instrument, mask: Pointing, targets: Floats) -> MaskObjects:
    """Choose a mask's stars, spread over its field. One that would cost a target its slit is taken only if needed."""
    rule = instrument.stars
    along, across = mask.on_mask(stars.points)
    is_seen = inside(instrument, along, across)
    for low, high in rule.gaps:
        is_seen &= (across < low) | (across > high)
    if not is_seen.any():
        return stars[is_seen]
    stars, places = stars[is_seen], np.column_stack([along, across])[is_seen]

    # Slits get in each other's way wherever they lie across the mask.
    axes = slice(None) if instrument.fibres else slice(1)
    taken = KDTree(np.column_stack(mask.on_mask(targets))[:, axes])
    is_free = taken.query(places[:, axes])[0] >= instrument.separation
    is_left = _alike(stars.mag, is_free, rule)
    chosen: list[int] = []
    distance = np.linalg.norm(places, axis=1)
    while len(chosen) < rule.most:
        offered = is_left & is_free if len(chosen) >= rule.fewest or (is_left & is_free).any() else is_left
        if not offered.any():
            break
        chosen.append(int(np.where(offered, distance, -1).argmax()))
        apart = places - places[chosen[-1]]
        distance = np.minimum(distance if len(chosen) > 1 else np.inf, np.linalg.norm(apart, axis=1))
        is_left &= np.linalg.norm(apart[:, axes], axis=1) >= instrument.separation
    return stars[np.array(chosen, np.intp)]


def stars_near(stars: MaskObjects, instrument: Instrument, targets: Floats) -> MaskObjects:
    """Choose stars for a mask that may yet be put anywhere: each target's nearest, within the field's radius."""
    ranks = list(range(1, instrument.stars.most + 1))
    reach = chord(instrument.reach / 3600)
    nearest = np.unique(KDTree(stars.points).query(targets, ranks, distance_upper_bound=reach)[1])
    stars = stars[nearest[nearest < len(stars.rows)]]
    return stars[_alike(stars.mag, np.ones(len(stars.rows), bool), instrument.stars)]


def _alike(mag: Floats, is_free: Bools, rule: AlignmentRule) -> Bools:
    """Return the stars in the best range of magnitudes that the rule allows: with enough, and then the most free."""
    if not len(mag) or np.ptp(mag) <= rule.spread:
        return np.ones(len(mag), bool)
    ranges = ((mag >= start) & (mag <= start + rule.spread) for start in np.unique(mag))
    return max(ranges, key=lambda within: (min(within.sum(), rule.fewest), (within & is_free).sum()))
