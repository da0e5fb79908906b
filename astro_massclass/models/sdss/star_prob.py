"""The probability that an SDSS source is a star at all, from its photometry and from what its table says."""

from __future__ import annotations

import numpy as np
from astropy.table import MaskedColumn

from ...hints import Bools, Floats
from ...io.limits import BLOCK_ROWS
from ...photometry.sdss_evidence import SdssEvidence
from ...photometry.stars import MIN_BANDS, Photometry
from ...threads import in_threads
from ...values import measured
from ..model import Model
from ..network import Network

#: The key of the card that describes the star model, and the prefix of its arrays.
STAR_MODEL = "star_model"
#: The star model's classes.
KINDS = ("STAR", "GALAXY", "QSO")

# How often each of KINDS is a point source, relative to stars. That of galaxies is a round figure.
_IS_POINT = (1.0, 0.02, 1.0)
# How often each has a redshift near 0, as counted among the 45,000 training sources.
_IS_AT_REST = (1.0, 0.002, 0.001)
# Rounding hides the last bits, which differ with a row's place in a matrix product.
_DECIMALS = 8


def star_results(model: Model, stars: Photometry, evidence: SdssEvidence | None) -> tuple[MaskedColumn, Bools]:
    """Return ``mc_star_prob`` and the flag ``not_star``."""
    probability = star_probability(model, stars, evidence)
    column = measured(probability, None, "Probability of being a star, and no galaxy or quasar", "stat.probability")
    return column, probability < model.card[STAR_MODEL]["min_probability"]


def star_probability(model: Model, stars: Photometry, evidence: SdssEvidence | None) -> Floats:
    """Return each row's probability of being a star; NaN with too few bands. Without `evidence`, all rows are stars."""
    has_class = stars.n_bands >= MIN_BANDS
    probability = np.where(has_class, 1.0, np.nan)
    if evidence is None:
        return probability
    # A galaxy's shape outweighs a star's spectrum: the photometry of such a source is that of a blend.
    probability[has_class & evidence.other] = 0
    open_rows = np.flatnonzero(has_class & ~evidence.other & ~evidence.star)
    prefix = f"{STAR_MODEL}."
    network = Network({name.removeprefix(prefix): a for name, a in model.arrays.items() if name.startswith(prefix)})

    def weigh_block(start: int) -> None:
        rows = open_rows[start : start + BLOCK_ROWS]
        ugriz = _in_star_model_bands(model, stars[rows])
        odds = network.probabilities(ugriz, network.filled(ugriz.mag))
        odds[evidence.point[rows]] *= _IS_POINT
        odds[evidence.at_rest[rows]] *= _IS_AT_REST
        probability[rows] = (odds[:, 0] / odds.sum(axis=1)).round(_DECIMALS)

    in_threads(weigh_block, range(0, len(open_rows), BLOCK_ROWS))
    return probability


def _in_star_model_bands(model: Model, stars: Photometry) -> Photometry:
    """Leave gaps for the bands that a user's own model lacks."""
    wanted = model.card[STAR_MODEL]["bands"]
    places = [wanted.index(band.name) for band in model.bands]
    mag, err = np.full((2, len(wanted), len(stars)), np.nan).transpose(0, 2, 1)
    mag[:, places], err[:, places] = stars.mag, stars.err
    return Photometry.of(mag, err)
