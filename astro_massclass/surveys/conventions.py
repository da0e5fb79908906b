"""What astronomers mean by a column name when the table says no more."""

from __future__ import annotations

from dataclasses import dataclass

from . import sdss_evidence
from .records import Catalogue

#: The names that any survey's catalogue may use.
PLAIN_CATALOGUES = (
    *(Catalogue(form) for form in ("{}", "{}mag", "m_{}", "{}band", "{}bandmag", "{}magnitude", "magnitude{}")),
    Catalogue("{}_mag_auto", rank=3),
    Catalogue("mag{}", ["dmag{}", "d{}_m"]),
    *(Catalogue(form, unit=None) for form in ("{}flux", "flux{}", "fnu{}", "f_{}")),
)

#: The names of the column that marks a band's upper limits.
LIMIT_COLUMNS = ("l_{}", "lim_{}", "{}_lim", "{}_limit", "{}_ul", "{}_uplim")

#: Whose a plain g, r, i or z is: the first's, or beside a u the second's. `columns.letters` has the rules.
SLOAN = ("ps1", "sdss")
#: Whose a plain B or V is, and a U, R or I beside them.
JOHNSON = "johnson"
#: Whose a plain J, H or K is.
NEAR_INFRARED = "2mass"
#: Whose a plain G is, outside a Sloan-like set.
GAIA = "gaia"

#: Whose a v is that stands between u and g.
SKYMAPPER = "skymapper"

#: The camera that is seldom used with the others of its telescope.
OLD_CAMERA = "wfpc2"

#: The short names of the manual, besides the letters of `SLOAN`.
SHORT_NAMES = {"irac1": "irac.1", "irac2": "irac.2", "irac3": "irac.3", "irac4": "irac.4", "mips24": "mips.24"}

#: Bare letters that are coordinates when they come together: the first of each shows that the rest are.
COORDINATES = (("x", "y", "z"), ("l", "b"), ("w", "u", "v"))

#: Photometric systems that have no record. A column that is described as theirs is not read as anyone else's.
UNRECORDED = (
    "cfht", "omegacam", "vst", "kids", "iphas", "vphas", "ztf", "stromgren", "stroemgren", "washington", "tycho",
    "hipparcos", "denis", "nicmos", "photographic", "usno", "jplus", "akari", "niriss",
)  # fmt: skip


@dataclass(frozen=True)
class Quantity:
    """Something besides photometry that a table may hold.

    Attributes
    ----------
    names
        A regular expression for its column's name, in lower case with ``_`` for punctuation.
    unit
        The unit that it is read in, and has if the column states none.
    has_error
        Its error column is looked for as well, and is known as ``<key>_err``.
    unless
        A regular expression for the descriptions that show a column of that name to be something else.
    ucds
        The UCDs, in lower case, that show a column of any name to be this.
    """

    names: str
    unit: str = ""
    has_error: bool = False
    unless: str = ""
    ucds: tuple[str, ...] = ()


def _gaia(names: str, unit: str = "", has_error: bool = False) -> Quantity:
    return Quantity(rf"(gaia(_?e?dr\d)?_)?({names})(_\d|_[xy]|_gaia|_(gaia_?)?e?dr\d)?", unit, has_error)


#: By the key that ``columns=`` knows them by.
QUANTITIES = {
    "pmra": _gaia(r"pm_?ra(_?cosdec)?", "mas / yr", has_error=True),
    "pmdec": _gaia(r"pm_?dec?", "mas / yr", has_error=True),
    "parallax": _gaia(r"parallax|plx", "mas", has_error=True),
    "excess_noise": _gaia(r"astrometric_excess_noise|epsi", "mas"),
    "ruwe": _gaia(r"ruwe"),
    "epoch": _gaia(r"ref_epoch"),
    "bp_rp": _gaia(r"bp_rp"),
    # How many rows a cross-match gave the same counterpart: TOPCAT counts this row too, and the Gaia archive does not.
    "group_size": Quantity(r"group_?size"),
    "mates": Quantity(r"number_of_mates"),
    "teff": Quantity(r"(elodie_?)?t_?eff"),
    "logg": Quantity(r"(elodie_?)?log_?g"),
    "feh": Quantity(r"(elodie_?)?fe_?h"),
    "redshift": Quantity(r"redshift|z_?spec|spec_?z|zsp", has_error=True, unless=r"photo|host"),
    "velocity": Quantity(
        r"(gaia_|dr\d_)?((radial_?|helio(centric)?_?)?vel(ocity)?|h?rv(el)?|rv_value|v_?(rad|los|hel(io)?)|rv_?hel(io)?|cz)"
        r"(_km_?s|_\d|_[xy]|_gaia|_?e?dr\d)?",
        "km / s",
        has_error=True,
        unless=r"lsr|local standard|galacto|gsr|rotation|dispersion|expansion|wind|systemic|host|extinction|tangential",
        ucds=("spect.dopplerveloc", "spect.dopplerveloc.opt"),
    ),
    "excess_factor": _gaia(r"phot_bp_rp_excess_factor"),
    **{key: Quantity(names) for key, names in sdss_evidence.COLUMNS.items()},
}

#: What a model that reads any band weighs, if the table has it. Nothing about these columns stops a run.
EVIDENCE = ("velocity", "redshift", "excess_factor")
