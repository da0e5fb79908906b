"""Where the surveys' archives are, how each service behaves, and how each survey is matched.

None of this has been tried against a live service. It rests on the services' documentation, on answers that they gave
in 2024 to 2026 and, for the column names in VizieR and XMatch, on other programs that read them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Service:
    """A service that answers queries by position.

    Attributes
    ----------
    setting
        The setting that holds its URL.
    row_limit
        The most rows in an answer, if its capabilities can't be read.
    marks_every_answer
        It writes OVERFLOW on whole answers too, so that only the number of rows shows a cut.
    uses_jobs
        Its direct answers are cut much shorter than those of asynchronous jobs.
    largest_cone
        In degrees.
    takes_one_cone
        It refuses cones that are joined by OR.
    long_list
        A list of positions that takes it more queries than this goes to XMatch.
    parallel
        How many queries it is sent at once.
    beside
        The last part of the URL in `setting`, and what this service has in its place.
    """

    name: str
    setting: str
    protocol: Literal["TAP", "ASU", "XMatch"] = "TAP"
    row_limit: int = 2_000_000
    marks_every_answer: bool = False
    uses_jobs: bool = False
    largest_cone: float = 1.0
    takes_one_cone: bool = False
    long_list: int = 10
    parallel: int = 3
    beside: tuple[str, str] | None = None


ESA = Service("ESA", "gaia_url", row_limit=50_000, uses_jobs=True)
# STScI's own examples keep to 0.2 degrees.
MAST = Service("MAST", "ps1_url", row_limit=100_000, marks_every_answer=True, largest_cone=0.2)
OLDER_MAST = Service(
    "MAST's older service",
    "ps1_url",
    row_limit=100_000,
    marks_every_answer=True,
    largest_cone=0.2,
    beside=("mast_catalogs", "ps1dr2"),
)
# The rule on cones is that of its ADQL parser (github.com/Caltech-IPAC/libadql). A query may take it most of a minute.
IRSA = Service("IRSA", "irsa_url", takes_one_cone=True, long_list=3)
TAP_VIZIER = Service("TAPVizieR", "vizier_url", parallel=2)
VIZIER = Service("VizieR", "vizier_asu_url", "ASU", parallel=2)
# CDS bans an address that runs several cross-matches at once.
XMATCH = Service("CDS XMatch", "xmatch_url", "XMatch", parallel=1)


@dataclass(frozen=True)
class Route:
    """One way to a survey's sources.

    Attributes
    ----------
    table, setting
        The table, or the setting that names it.
    names
        What it calls the archive's columns, where it differs. The first spelling is asked for, and any is accepted.
        A column with no spelling is one that it lacks.
    """

    service: Service
    table: str = ""
    setting: str = ""
    names: Mapping[str, str] = field(default_factory=dict)


class Faint(NamedTuple):
    """The columns in which SEIP keeps a flux that is under 10 sigma, and the one that says which of them holds it."""

    kind: str
    value: str
    error: str
    limit: str


#: The value of `Faint.kind` for a flux of 3 to 10 sigma.
FAINT_DETECTION = 2
#: That for an upper limit.
FAINT_LIMIT = 3


@dataclass(frozen=True)
class Archive:
    """A survey that can be fetched.

    Attributes
    ----------
    key
        What its option, its ``_id`` and ``_sep`` columns and ``ambiguous_in`` call it.
    position, identifier, others
        Its columns besides the bands, as the first route names them.
    bands
        The value and error columns of each band. An empty error is not fetched.
    unit
        That of the bands' columns, where an answer states none.
    optional
        Those of these columns that an answer may lack.
    diagnostics
        Its columns of quality and shape, which an answer may lack too. `quality` and `shapes` say what they mean.
    faint
        For each band, the columns that fill its blanks, if an answer has them.
    minimum
        A column, and the least value of a source that counts.
    radius
        How far a counterpart may be, in arcsec.
    beams
        For each band, the arcseconds within which two stars are measured as one.
    density
        The fewest sources that a square degree of its footprint holds; 0 if the footprint isn't known.
    south
        The declination at which its footprint ends.
    is_supplement
        A run that has other bands goes on without this survey, if it can't be reached.
    has_astrometry
        It gives motions and parallaxes. Its stars may have moved far, and are of use even without a band.
    takes_any_filters
        A user's table in its place may have any bands, and not only these.
    """

    key: str
    name: str
    position: tuple[str, str]
    identifier: str
    bands: Mapping[str, tuple[str, str]]
    routes: tuple[Route, ...]
    others: tuple[str, ...] = ()
    unit: str = "mag"
    optional: tuple[str, ...] = ()
    diagnostics: tuple[str, ...] = ()
    faint: Mapping[str, Faint] = field(default_factory=dict)
    minimum: tuple[str, float] | None = None
    radius: float = 1.0
    beams: Mapping[str, float] = field(default_factory=dict)
    density: float = 0.0
    south: float = -90.0
    is_supplement: bool = False
    has_astrometry: bool = False
    takes_any_filters: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        """All the columns that are fetched."""
        bands = (name for group in (*self.bands.values(), *self.faint.values()) for name in group if name)
        return (*self.position, self.identifier, *bands, *self.others, *self.diagnostics)

    @property
    def required(self) -> tuple[str, ...]:
        """The columns without which an answer is refused."""
        extras = {*self.optional, *self.diagnostics, *(name for names in self.faint.values() for name in names)}
        return tuple(name for name in self.columns if name not in extras)


def _in_vizier(table: str, names: Mapping[str, str]) -> tuple[Route, Route]:
    return Route(VIZIER, table, names=names), Route(XMATCH, table, names=names)


def _magnitudes(bands: Mapping[str, tuple[str, str]], values: str) -> dict[str, str]:
    """Map the bands' columns to VizieR's, whose errors are named ``e_<value>``."""
    names: dict[str, str] = {}
    for (value, error), theirs in zip(bands.values(), values.split(), strict=True):
        names |= {value: theirs, error: f"e_{theirs}"}
    return names


# The radii are the paper's for Gaia, Pan-STARRS and IRAC, and about a third of the beam for 2MASS and WISE.
# The densities are about half of those at the Galactic poles.
_PS1_BANDS = {f"ps1.{band}": (f"{band}MeanPSFMag", f"{band}MeanPSFMagErr") for band in "grizy"}
_PS1_COVERAGE = tuple(f"{band}QfPerfect" for band in "grizy")
PS1 = Archive(
    "ps1",
    "Pan-STARRS",
    ("raMean", "decMean"),
    "objID",
    _PS1_BANDS,
    (
        Route(MAST, setting="ps1_table"),
        Route(OLDER_MAST, "dbo.MeanObjectView"),
        *_in_vizier(
            "II/389/ps1_dr2",
            {"raMean": "RAJ2000", "decMean": "DEJ2000", "nDetections": "Nd", "qualityFlag": "Qual"}
            | {"rMeanKronMag": "rKmag", "iMeanKronMag": "iKmag"}
            | dict.fromkeys(_PS1_COVERAGE, "")
            | _magnitudes(_PS1_BANDS, "gmag rmag imag zmag ymag"),
        ),
    ),
    others=("nDetections",),
    # The Kron magnitudes of the two deepest bands show the shape.
    diagnostics=("qualityFlag", "rMeanKronMag", "iMeanKronMag", *_PS1_COVERAGE),
    # Sources that were seen once are mostly artefacts.
    minimum=("nDetections", 2),
    density=10_000,
    south=-30.0,
    takes_any_filters=True,
)

_2MASS_BANDS = {"2mass.J": ("j_m", "j_msigcom"), "2mass.H": ("h_m", "h_msigcom"), "2mass.Ks": ("k_m", "k_msigcom")}
TWOMASS = Archive(
    "twomass",
    "2MASS",
    ("ra", "dec"),
    "designation",
    _2MASS_BANDS,
    (
        Route(IRSA, setting="twomass_table"),
        *_in_vizier(
            "II/246/out",
            {"ra": "RAJ2000", "dec": "DEJ2000", "designation": "2MASS _2MASS"}
            | {"ph_qual": "Qflg Qfl", "rd_flg": "Rflg Rfl", "cc_flg": "Cflg"}
            | _magnitudes(_2MASS_BANDS, "Jmag Hmag Kmag"),
        ),
    ),
    diagnostics=("ph_qual", "rd_flg", "cc_flg"),
    radius=1.5,
    density=500,
    is_supplement=True,
)

_WISE_BANDS = {f"wise.W{k}": (f"w{k}mpro", f"w{k}sigmpro") for k in "1234"}
WISE = Archive(
    "wise",
    "AllWISE",
    ("ra", "dec"),
    "designation",
    _WISE_BANDS,
    (
        Route(IRSA, setting="wise_table"),
        *_in_vizier(
            "II/328/allwise",
            {"ra": "RAJ2000", "dec": "DEJ2000", "designation": "AllWISE", "ph_qual": "qph", "cc_flags": "ccf"}
            | _magnitudes(_WISE_BANDS, "W1mag W2mag W3mag W4mag"),
        ),
    ),
    diagnostics=("ph_qual", "cc_flags"),
    radius=2.0,
    # The FWHM of Wright et al. 2010.
    beams={"wise.W1": 6.1, "wise.W2": 6.4, "wise.W3": 6.5, "wise.W4": 12.0},
    density=5_000,
    is_supplement=True,
)

# The 10-sigma fluxes, which are null for anything less.
_SEIP_BANDS = {
    **{f"irac.{k}": (f"i{k}_f_ap1", f"i{k}_df_ap1") for k in "1234"},
    "mips.24": ("m1_f_psf", "m1_df_psf"),
}
_SEIP_FAINT = {
    band: Faint(f"{value[:2]}_fluxtype", f"{value}_bf", f"{error}_bf", f"{value}_3siglim")
    for band, (value, error) in _SEIP_BANDS.items()
}
_SEIP_FLAGS = tuple(f"{value[:2]}_fluxflag" for value, _ in _SEIP_BANDS.values())
SPITZER = Archive(
    "spitzer",
    "Spitzer",
    ("ra", "dec"),
    "objid",
    _SEIP_BANDS,
    (
        Route(IRSA, setting="seip_table"),
        *_in_vizier(
            "II/368/sstsl2",
            {"ra": "RAJ2000", "dec": "DEJ2000", "objid": "SSTSL2"}
            | _magnitudes(_SEIP_BANDS, "F3.6Ap1 F4.5Ap1 F5.8Ap1 F8.0Ap1 F24-PSF")
            # What VizieR calls these isn't known.
            | {name: "" for names in (_SEIP_FLAGS, *_SEIP_FAINT.values()) for name in names},
        ),
    ),
    unit="uJy",
    optional=("objid", *_SEIP_BANDS["irac.3"], *_SEIP_BANDS["irac.4"], *_SEIP_BANDS["mips.24"]),
    diagnostics=_SEIP_FLAGS,
    faint=_SEIP_FAINT,
)

# Gaia gives a magnitude's error as the signal-to-noise ratio of its flux.
_GAIA_SIGNAL_TO_NOISE = tuple(f"phot_{band}_mean_flux_over_error" for band in ("g", "bp", "rp"))
_GAIA_MOTIONS = ("pmra", "pmra_error", "pmdec", "pmdec_error", "parallax", "parallax_error")
_GAIA_IN_VIZIER = {
    # RAJ2000 and DEJ2000 are moved to the year 2000 there.
    "ra": "RA_ICRS RAdeg",
    "dec": "DE_ICRS DEdeg",
    "source_id": "Source",
    **dict(zip(_GAIA_MOTIONS, ("pmRA", "e_pmRA", "pmDE", "e_pmDE", "Plx", "e_Plx"), strict=True)),
    **{f"phot_{band.lower()}_mean_mag": f"{band}mag" for band in ("G", "BP", "RP")},
    **dict(zip(_GAIA_SIGNAL_TO_NOISE, ("RFG", "RFBP", "RFRP"), strict=True)),
    "astrometric_excess_noise": "epsi",
    "ruwe": "RUWE",
    "phot_bp_rp_excess_factor": "E(BP/RP) E_BP_RP_",
}


@dataclass(frozen=True)
class GaiaRelease:
    """A release of Gaia.

    Attributes
    ----------
    epoch
        The year of its positions.
    zero_point
        What its parallaxes are off by, in mas.
    vizier
        Its table in VizieR, if it is known.
    """

    epoch: float
    zero_point: float
    has_ruwe: bool = True
    vizier: str = ""


#: The zero points are those of Lindegren et al. 2018 and 2021. DR4 has none yet, and takes DR3's.
GAIA_RELEASES = {
    "DR2": GaiaRelease(2015.5, -0.029, has_ruwe=False, vizier="I/345/gaia2"),
    "DR3": GaiaRelease(2016.0, -0.017, vizier="I/355/gaiadr3"),
    "DR4": GaiaRelease(2017.5, -0.017),
}


def gaia_archive(release: GaiaRelease) -> Archive:
    """Return the record of one release. Where VizieR's copy of it isn't known, DR3's is the second route."""
    quality = ("astrometric_excess_noise", *(["ruwe"] if release.has_ruwe else []), *_GAIA_SIGNAL_TO_NOISE)
    return Archive(
        "gaia",
        "Gaia",
        ("ra", "dec"),
        "source_id",
        {f"gaia.{band}": (f"phot_{band.lower()}_mean_mag", "") for band in ("G", "BP", "RP")},
        (
            Route(ESA, setting="gaia_table"),
            *_in_vizier(release.vizier or GAIA_RELEASES["DR3"].vizier, _GAIA_IN_VIZIER),
        ),
        others=(*_GAIA_MOTIONS, *quality),
        optional=quality,
        diagnostics=("phot_bp_rp_excess_factor",),
        density=1_000,
        has_astrometry=True,
    )


@dataclass(frozen=True)
class Preference:
    """Regular expressions for the words, in a name or a description, that speak for and against a table or column."""

    favoured: str = ""
    avoided: str = ""


@dataclass(frozen=True)
class SpitzerCatalogue:
    """What to take of a Spitzer catalogue in VizieR, whose tables and columns are found at run time."""

    tables: Preference = Preference()
    columns: Preference = Preference()


_DIFFERENCES = r"differen|minus|aperture|absolute|amplitude"
_KHAN = SpitzerCatalogue(Preference(r"point.source|catalog", r"candidate"), Preference(r"\bpsf", _DIFFERENCES))

#: By their names in VizieR.
SPITZER_CATALOGUES = {
    # Khan et al. 2015 and Khan 2017.
    "J/ApJS/219/42": _KHAN,
    "J/ApJS/228/5": _KHAN,
    # Williams & Bonanos 2016.
    "J/A+A/587/A121": SpitzerCatalogue(
        Preference(r"point.source|catalog", r"candidate|spectr"), Preference("", _DIFFERENCES)
    ),
    # DUSTiNGS, Boyer et al. 2015: the good sources, in the two epochs combined.
    "J/ApJS/216/10": SpitzerCatalogue(
        Preference(r"good|gsc", r"full|variab|candidate"),
        Preference(r"combin|mean|averag|co-?add|both|epochs|<", rf"epoch\W*[12]|[\]g_e][12]\b|{_DIFFERENCES}"),
    ),
    # SAGE, Meixner et al. 2006 and Gordon et al. 2011: the catalog is the reliable part of the archive.
    "II/305": SpitzerCatalogue(Preference(r"catalog", r"archive")),
}
