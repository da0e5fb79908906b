"""How known catalogues say that a source is broader than a star. Names are written as in `quality`."""

from __future__ import annotations

import math
from dataclasses import dataclass

from . import sdss_evidence as sdss
from .quality import IN_DOLPHOT, IN_PS1, IN_TRACTOR, OBJECT_TYPE, PS1_QUALITY, SHARPNESS, SPACE_CAMERAS, Diagnostic


@dataclass(frozen=True, kw_only=True)
class Shape(Diagnostic):
    """A measure of how extended a source is.

    Attributes
    ----------
    star, cut
        Its value for a star, and the value beyond which the catalogue's users call a source extended.
    valid
        The range outside which a value is a placeholder.
    noisy_at
        The signal-to-noise ratio at which noise alone takes one star in six past the cut.
    against
        For a second magnitude or flux of the band: what the name of the band's own column contains. The value is
        then the second magnitude minus the band's.
    point, extended
        For a type: its codes or words, in lower case.
    bit
        For a bit mask: the bit that is set for an extended source.
    elsewhere
        For a name that means the same beside other surveys' bands: why it is not read there.
    """

    star: float = 0.0
    cut: float = 0.5
    valid: tuple[float, float] = (-math.inf, math.inf)
    noisy_at: float = 8.0
    against: str = ""
    point: tuple[str | int, ...] = ()
    extended: tuple[str | int, ...] = ()
    bit: int = 0
    elsewhere: str = ""


def _with_band(names: str) -> str:
    """Let a name stand alone, or have a band before or after it."""
    return rf"{names}|{{}}_?({names})|({names})_?{{}}"


_GROUND = ("ps1", "sdss", "johnson", "decam", "2mass", "ukirt", "vista", "megacam", "suprimecam")
_SHARE = (0.0, 1.0)
# Sharpness is 9.999 where it could not be measured.
_SHARP = (-9.0, 9.0)
# A concentration index is a difference of two aperture magnitudes, which no real source takes beyond these.
_INDEX = (0.3, 5.0)

_ALL = (
    # In DOLPHOT a broad source is negative. Nine in ten of PHAT's stars lie between -0.19 and 0.12.
    Shape("sharpness", rf"{SHARPNESS}|sharp", SPACE_CAMERAS, IN_DOLPHOT, cut=-0.15, valid=_SHARP, noisy_at=10),
    # Alone, this name is also photutils' statistic, which is another.
    Shape("source_sharpness", "sharpness", SPACE_CAMERAS, "crowd", cut=-0.15, valid=_SHARP, noisy_at=10),
    Shape("dolphot_extended", OBJECT_TYPE, SPACE_CAMERAS, IN_DOLPHOT, extended=(5,)),
    # In DAOPHOT a broad source is positive.
    Shape("daophot_sharp", _with_band("sharp"), _GROUND, "chi", cut=1.0, valid=_SHARP),
    # The Hubble Source Catalog scales its index to 1 for a star. The first of two records for a column is taken.
    Shape("hubble_ci", "ci", SPACE_CAMERAS, "^match_?(id|ra)$", star=1.0, cut=1.4, valid=_INDEX),
    # LEGUS and PHANGS: the magnitude within 1 pixel minus that within 3 (Adamo et al. 2017).
    Shape(
        "ci",
        _with_band("(phangs_|legus_)?ci|concentration_index"),
        SPACE_CAMERAS,
        star=1.1,
        cut=1.3,
        valid=_INDEX,
        elsewhere="a concentration index, whose cut is known only for images from space",
    ),
    # Pan-STARRS advises 0.05. In a galaxy's disc, the neighbours of a star add that much to its Kron flux.
    Shape(
        "kron",
        r"{}_?(mean|f)?kron_?(mag|flux)|{}kmag|(kron_?mag|mag_(kron|auto))_{}|{}_petro",
        against=r"psf|^(ps1_)?[grizy](_?mag)?(_\w)?$",
        cut=-0.1,
        noisy_at=15,
    ),
    Shape("cmodel", r"{}_cmodel_?(mag|flux)|cmodel_?mag_{}", against="psf", cut=-0.05, noisy_at=20),
    Shape(
        "psf",
        r"psf_?mag_?{}|{}pmag",
        ("sdss",),
        "^psf_?mag|^[gi]pmag",
        against=r"model|^[ugriz](mag)?$",
        cut=sdss.EXTENDED_EXCESS,
    ),
    Shape(
        "class_star",
        _with_band("class_?star|stellarity|prob_?psf|ps_score|point_like_prob|pstar"),
        star=1.0,
        valid=_SHARE,
    ),
    Shape("spread_model", _with_band("(wavg_)?spread_model"), cut=0.004, valid=(-0.1, 0.1), noisy_at=10),
    Shape("extended", _with_band("(is_?)?extended(_flag)?|(ref)?extendedness(_value)?"), valid=_SHARE),
    # 3D-HST's is 2 where the source is too faint to tell.
    Shape("star_flag", "star_flag|is_?point_?source", star=1.0, valid=_SHARE),
    Shape("des_class", r"ext(ended)?_(class_)?(coadd|mash|wavg)|extended_class_{}", ("decam",), cut=1.5, valid=(0, 4)),
    Shape("ps1_extended", PS1_QUALITY, ("ps1",), IN_PS1, bit=1, noisy_at=15),
    Shape(
        "legacy_type",
        r"(morph)?type",
        ("decam",),
        IN_TRACTOR,
        point=("psf",),
        extended=("rex", "exp", "dev", "ser", "comp"),
    ),
    Shape(
        "sdss_type",
        r"(objc_|photo_?)?type|cl",
        ("sdss",),
        point=(sdss.POINT_CODE, "star"),
        extended=(sdss.EXTENDED_CODE, "galaxy"),
    ),
    Shape("merged_class", r"merged_?class|mclass", ("ukirt", "vista"), point=(-1,), extended=(1,)),
)

SHAPES = {shape.key: shape for shape in _ALL}
#: Those that ``columns=`` can name. The others need the band that they go with, or are one catalogue's alone.
NAMED_SHAPES = (
    "extended",
    "sharpness",
    "daophot_sharp",
    "ci",
    "class_star",
    "spread_model",
    "legacy_type",
    "sdss_type",
)
