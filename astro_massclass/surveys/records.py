"""What is recorded of a survey: its bands, and how its catalogues name their columns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

#: The flux density of AB magnitude zero, in Jy.
AB_JY = 3630.780547701003
#: The magnitude systems, and how each is printed.
SYSTEM_NAMES = {"ab": "AB", "vega": "Vega", "st": "ST"}
SYSTEMS = tuple(SYSTEM_NAMES)
#: The wavelength at which the ST and AB systems agree, in micron.
ST_WAVELENGTH = 0.54753


@dataclass(frozen=True)
class Band:
    """A filter.

    Parameters
    ----------
    name : str
        ``survey.band``, such as ``"ps1.r"``. A band that only a user's own model knows has a plain name.
    wavelength : float or None
        The pivot wavelength, in micron.
    system : {"ab", "vega"} or None
        The system in which the survey publishes magnitudes. None if it isn't known.
    vega_to_ab : float
        The AB magnitude minus the Vega magnitude.
    extinction : float or None
        Magnitudes of extinction for each magnitude of E(B-V) on the scale of the map of Schlegel et al. 1998.
    width : float
        The width in micron that holds 76% of the response: the FWHM, for a Gaussian.
    spellings : sequence of str
        What else column names call the band, in lower case with ``_`` for punctuation.
    printed : str
        How papers print the band, if not as the end of its name.
    curve : str
        The response curve that the figures were derived from.
    column : str or None
        In a user's own model, the column that the band was trained from.
    crowding : float or None
        For an optical band that is measured in a wide window, the magnitude at which a galaxy's disc adds as much
        light as the source has.

    Examples
    --------
    >>> Band("skymapper.v", 0.384, "ab", vega_to_ab=0.31, extinction=4.03, width=0.03).zero_jy
    3630.780547701003
    """

    name: str
    wavelength: float | None
    system: str | None
    vega_to_ab: float = 0.0
    extinction: float | None = None
    width: float = 0.0
    spellings: Sequence[str] = ()
    printed: str = ""
    curve: str = ""
    column: str | None = None
    crowding: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "spellings", tuple(self.spellings))

    @property
    def survey(self) -> str:
        """The name of the survey; empty for a user's own band."""
        return self.name.rpartition(".")[0]

    @property
    def filter(self) -> str:
        """The name without the survey."""
        return self.name.rpartition(".")[2]

    @property
    def label(self) -> str:
        """The band as papers print it."""
        return self.printed or (self.filter if self.wavelength else self.name)

    @property
    def zero_jy(self) -> float | None:
        """The flux density of magnitude zero in the band's own system, in Jy."""
        return None if self.system is None else AB_JY * 10 ** (-0.4 * self.to_ab(self.system))

    def to_ab(self, system: str | None) -> float:
        """Return what must be added to a magnitude to make it AB.

        Parameters
        ----------
        system : {"ab", "vega", "st"}
            The system that the magnitude is in.

        Returns
        -------
        float
            In magnitudes.
        """
        if system == "st":
            return 5 * math.log10(ST_WAVELENGTH / (self.wavelength or math.nan))
        return self.vega_to_ab if system == "vega" else 0.0


@dataclass(frozen=True)
class Catalogue:
    """How a catalogue names a band's columns. ``{}`` stands for the band; letter case and punctuation don't count.

    Parameters
    ----------
    value : str
        The magnitude or flux, such as ``"{}MeanPSFMag"``.
    errors : sequence of str
        Its error. Names such as ``e_<value>`` and ``<value>Err`` are found without being listed.
    unit : str or None
        What the column holds if it has no unit. None is a flux in an unknown unit.
    system : {"ab", "vega"} or None
        The system, if the catalogue always has the same.
    dereddened : bool
        The magnitudes are already corrected for Galactic extinction.
    rank : int
        Where a survey publishes several measurements of one band, the lowest rank is taken.
    beside : sequence of str
        For a name that others use too: it is this catalogue's only in a table that has one of these columns.
    apart : sequence of str
        With `beside`: it is not this catalogue's in a table that has one of these columns.
    is_generic : bool
        The name comes from a program that anyone may run, so ``survey=`` can give it to another survey.
    filters : sequence of str
        The filters that the catalogue has, if not all of the survey's.

    Examples
    --------
    >>> Catalogue("{}mpro", errors=["{}sigmpro"], system="vega").unit
    'mag'
    """

    value: str
    errors: Sequence[str] = ()
    unit: str | None = "mag"
    system: str | None = None
    dereddened: bool = False
    rank: int = 0
    beside: Sequence[str] = ()
    is_generic: bool = False
    filters: Sequence[str] = ()
    apart: Sequence[str] = ()

    def __post_init__(self) -> None:
        for field in ("errors", "beside", "filters", "apart"):
            object.__setattr__(self, field, tuple(getattr(self, field)))


@dataclass(frozen=True)
class Survey:
    """A photometric system. To add one, pass it to `register_survey`, or name it in an entry point.

    Parameters
    ----------
    name : str
        What ``survey=`` and the names of its bands call it, in lower case.
    bands : sequence of Band
        From blue to red.
    tags : sequence of str
        Its other names, as column names, descriptions and users write them, in lower case without punctuation.
    catalogues : sequence of Catalogue
        Column names that only this survey uses. Plain ones such as ``gmag`` are known for every survey.
    systems : sequence of str
        The systems that its catalogues come in. By default, a table may state either, and else has the bands' own.
        With ``("ab",)``, a blanket ``system="vega"`` is taken to be about the table's other bands. With both,
        the table or the user must say which.
    limits_lack_errors : bool
        A magnitude whose error is blank is an upper limit.
    vizier : sequence of str
        Its catalogues in VizieR, by which a table's name shows whose its plain columns are.
    shares_names : sequence of str
        The bands whose plain names usually mean something else. Such a column is this survey's only where its name,
        its description, the table or the user says so.
    seeing : float
        The FWHM of its images in arcsec, where diffraction doesn't make it larger.
    mirror : float
        The telescope's diameter in metres, for a survey that is limited by diffraction.

    Examples
    --------
    >>> bands = [Band("ztf.g", 0.478, "ab", -0.10, 3.2, 0.12), Band("ztf.r", 0.642, "ab", 0.19, 2.2, 0.14)]
    >>> survey = Survey("ztf", bands, tags=["zwicky"], catalogues=[Catalogue("{}_medianmag")])
    """

    name: str
    bands: Sequence[Band]
    tags: Sequence[str] = ()
    catalogues: Sequence[Catalogue] = ()
    systems: Sequence[str] = ()
    limits_lack_errors: bool = False
    vizier: Sequence[str] = ()
    shares_names: Sequence[str] = ()
    seeing: float = 1.0
    mirror: float = math.inf

    def __post_init__(self) -> None:
        for field in ("bands", "tags", "catalogues", "systems", "vizier", "shares_names"):
            object.__setattr__(self, field, tuple(getattr(self, field)))
