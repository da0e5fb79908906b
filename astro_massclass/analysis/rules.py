"""Keep the fit of a field's shares from believing what the rows don't plainly show.

A real catalogue holds blends and noisy rows that fit no class well. Left free, maximum likelihood gives them all to
the class with the broadest colours: in NGC 2403, to 700 Wolf-Rayet stars or 1,100 galaxies. So a broad class may grow
only as far as the field has rows that are nearly certain to belong to it. The constants were chosen on the mixtures
and the real fields of ``python -m benchmarks census``.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..hints import Bools, Floats
from .shares import Rows, Rules, ShareFit

#: The massive classes that are rare, and seldom reliable.
RARE = ("WR", "LBV", "BeBR")
#: The contaminants that are spread evenly over a field, as classes and as kinds.
UNRELATED = ("FG", "GAL", "warm dwarf", "cool dwarf", "quasar", "galaxy")
_BROAD = ("GAL", "galaxy", "AGB", "NEB")

# How far the natural logarithm of a share may fall and rise.
_FREE = 30.0
_SUPERGIANT, _RARE, _CONTAMINANT, _OTHER = (0.6, 0.6), (3.0, 0.1), (1.0, _FREE), (3.0, 3.0)
# To this power, only the probabilities of nearly certain rows count.
_POWER = 4
# A broad contaminant may reach this many times its prior, and this many more sources for each nearly certain one.
_ALWAYS, _FOR_EACH_CERTAIN = 2.0, 4.0
# The share of a rare class's probability that nearly certain rows hold, where the class is as common as in training;
# and the least and the most by which its prior is multiplied, in proportion to that share.
_USUAL_CERTAINTY, _CREDIT = 0.08, (0.05, 4.0)
# The share of a contaminant that mimics each massive class, and how far its logarithm may move: without a control,
# and once a control has measured it.
_MIMICS, _UNMEASURED, _MEASURED = 3e-4, 2.0, 0.3
# The outskirts keep this share of the massive stars that the classifier assumed there.
_MEMBERS_IN_CONTROL = 1e-4


def fit_other_stars(rows: Rows, fitted: Bools) -> tuple[Rows, ShareFit]:
    """Fit the shares of classes of which nothing more is known, such as those of ``sdss``."""
    ones = np.ones(rows.prior.shape[1])
    rules = Rules(_OTHER[0] * ones, _OTHER[1] * ones, ones == 0, np.zeros((len(ones), len(ones))), _UNMEASURED)
    return rows, ShareFit(rows, fitted, rules)


def fit_massive_stars(
    rows: Rows, fitted: Bools, control: Bools, kinds: list[str], is_sought: Bools
) -> tuple[Rows, ShareFit]:
    """Fit the shares of massive stars and their contaminants. Also return the rows, with the prior that is fitted."""
    rows = replace(rows, prior=rows.prior * np.where(np.outer(control, is_sought), _MEMBERS_IN_CONTROL, 1))
    is_rare, is_broad = np.isin(kinds, RARE), np.isin(kinds, _BROAD)
    fall, rise = np.select([is_rare[:, None], is_sought[:, None]], [_RARE, _SUPERGIANT], _CONTAMINANT).T
    rules = Rules(fall, rise, np.isin(kinds, UNRELATED), _MIMICS * np.outer(~is_sought, is_sought), _UNMEASURED)

    if control.any():
        outskirts = ShareFit(rows, control, replace(rules, mimic_freedom=_FREE))
        looks = outskirts.looks(outskirts.best)[0]
        rules = replace(rules, mimics=looks / np.diag(looks)[:, None] * (rules.mimics > 0), mimic_freedom=_MEASURED)
    rules = replace(rules, rise=np.where(is_broad, _room_to_rise(rows[fitted & ~control], is_sought), rise))

    # A first fit holds the rare classes at their prior, to see how certain their best candidates are.
    first = ShareFit(rows, fitted, replace(rules, fall=np.where(is_rare, rise, fall)))
    found = first.probabilities(rows[fitted])
    certainty = (found**_POWER).sum(axis=0) / (found.sum(axis=0) + 1e-9)
    rows = replace(rows, prior=rows.prior * np.where(is_rare, np.clip(certainty / _USUAL_CERTAINTY, *_CREDIT), 1))
    return rows, ShareFit(rows, fitted, rules)


def _room_to_rise(rows: Rows, is_sought: Bools) -> Floats:
    """Return the logarithm of the factor by which the nearly certain rows allow each share to exceed its prior."""
    found = rows.prior * rows.evidence
    found /= found.sum(axis=1, keepdims=True)
    certain = (found**_POWER).sum(axis=0) / (found[:, is_sought].sum() + 1)
    assumed = (rows.prior.sum(axis=0) + 1e-9) / (rows.prior[:, is_sought].sum() + 1e-9)
    return np.asarray(np.log(_ALWAYS + _FOR_EACH_CERTAIN * certain / assumed))
