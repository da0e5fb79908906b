"""From a galaxy's name to classes: archives, matching, foreground and the model."""

from __future__ import annotations

from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import Table

from ..archives.client import FetchOptions
from ..archives.field import fetch_field, find_field
from ..archives.supply import LocalCatalogue, Supply
from ..errors import MassclassError
from ..hints import PerRow, Surveys, Systems
from ..models.load import ModelLike, resolve_model
from ..models.model import Model, Priors
from ..models.shares import class_shares
from ..photometry.stars import MIN_BANDS
from ..progress import OnProgress, Progress, watched
from ..sky.astrometry import GAIA_BANDS
from ..sky.sightline import sightline
from ..surveys.archives import PS1, SPITZER, TWOMASS, WISE
from .classify import classify


def classify_galaxy(
    target: str | SkyCoord,
    radius: u.Quantity | str | None = None,
    *,
    model: ModelLike = "massive",
    distance: PerRow = None,
    ebv: PerRow = None,
    priors: Priors = None,
    metallicity: PerRow = None,
    max_mag: float | bool | None = None,
    survey: Surveys = None,
    system: Systems = None,
    spitzer: LocalCatalogue = None,
    ps1: LocalCatalogue = None,
    gaia: LocalCatalogue = None,
    twomass: LocalCatalogue = None,
    wise: LocalCatalogue = None,
    refresh: bool = False,
    quiet: bool = False,
    on_progress: OnProgress | None = None,
) -> Table:
    """Classify a galaxy's stars from the archives, with the foreground flagged.

    The rows are the sources of the galaxy's Spitzer catalogue. Where there is none, they are all those of SEIP,
    Pan-STARRS and Gaia; and with a cut in magnitude, Gaia's.

    Parameters
    ----------
    target : str or astropy.coordinates.SkyCoord
        A registry galaxy, a name for astropy's resolver, or a centre: a SkyCoord, or text such as ``"152.75 -4.69"``.
    radius : astropy.units.Quantity or str, optional
        An angle. By default, the registry's, or else 5 arcmin.
    model : str, os.PathLike or Model, optional
        As for `classify`. Only the bands that it reads are fetched.
    distance, ebv : astropy.units.Quantity, float, str or False, optional
        As for `classify`. By default, those of the registry galaxy.
    priors : str or dict, optional
        As for `classify`.
    metallicity : float or str, optional
        As for `classify`. By default, that of the registry galaxy.
    max_mag : float or False, optional
        The faintest Gaia G of a row. By default there is no cut, but for the Magellanic Clouds, which are cut at an
        absolute G of -3. False makes none there either.
    survey : str or list of str, optional
        As for `classify`, for your tables in place of the archives.
    system : str or dict, optional
        As for `classify`, for the same tables.
    spitzer, ps1, gaia, twomass, wise : astropy.table.Table, str, os.PathLike or bool, optional
        As for `fetch_photometry`. Your own Spitzer table is kept whole, with all its rows and columns.
    refresh : bool, optional
        Ask the archives again, in place of the cache.
    quiet : bool, optional
        Show no progress bar, and don't log the model and the foreground limits.
    on_progress : callable, optional
        As for `fetch_photometry`.

    Returns
    -------
    astropy.table.Table
        A row for each source, with the columns of `fetch_photometry` and of `classify`. ``meta["MC_FGFIT"]`` holds
        the foreground limits.

    Raises
    ------
    ArchiveError
        As for `fetch_photometry`.

    References
    ----------
    Maravelias et al. 2022, A&A 666, A122, section 2.

    Examples
    --------
    >>> out = classify_galaxy("Sextans A")  # doctest: +SKIP
    >>> out = classify_galaxy("NGC 300", ps1="my-decam.fits", survey="decam")  # doctest: +SKIP
    """
    choices = {"spitzer": spitzer, "ps1": ps1, "gaia": gaia, "twomass": twomass, "wise": wise}

    def work(progress: Progress) -> Table:
        chosen = fetchable_model(model, ps1)
        field, how_far, reddening = find_field(target, radius, max_mag), distance, ebv
        if field.galaxy and chosen.card["uses_distance"]:
            how_far = field.galaxy.name if distance is None else distance
            reddening = field.galaxy.ebv if ebv is None and distance is not None else ebv
        supply = Supply(FetchOptions(progress, refresh, quiet), choices, survey, system, bands_read(chosen))
        # The other surveys' columns name their survey and system, so only the user's own rows need these.
        own_survey, own_system = (survey, system) if "spitzer" in supply.own else (None, None)
        own_rows = supply.own.get("spitzer", Table({"ra": [0.0], "dec": [0.0]}))
        check_options(chosen, own_rows, how_far, reddening, priors, metallicity)
        table = fetch_field(field, supply)
        progress.report("Classifying")
        return classify(
            table,
            chosen,
            distance=how_far,
            ebv=reddening,
            priors=priors,
            survey=own_survey,
            system=own_system,
            metallicity=metallicity,
            quiet=quiet,
        )

    return watched(work, on_progress)


def check_options(
    model: Model, table: Table, distance: PerRow, ebv: PerRow, priors: Priors, metallicity: PerRow = None
) -> None:
    """Refuse a mistake in the options of `classify` before the archives are asked, which may take an hour."""
    sightline(table, distance, ebv, None, metallicity=metallicity)
    class_shares(priors, model.classes)


def fetchable_model(given: ModelLike, ps1: LocalCatalogue = None) -> Model:
    """Return the model for bands from the archives, and refuse one that can't read them.

    A table in place of `ps1` may have any filters, so with one no model is refused.
    """
    model = resolve_model("massive" if given == "auto" else given, Table())
    offered = {*PS1.bands, *SPITZER.bands, *TWOMASS.bands, *WISE.bands, *(band.name for band in GAIA_BANDS)}
    if isinstance(ps1, bool | None) and len(offered.intersection(bands_read(model))) < MIN_BANDS:
        raise MassclassError(
            "The archives give the bands of Pan-STARRS, Spitzer, Gaia, 2MASS and AllWISE, which the model "
            f"{model.name} doesn't read."
        )
    return model


def bands_read(model: Model) -> list[str]:
    """Return the names of the known bands that a model reads, which are all that need be fetched for it."""
    return [band.name for band in model.bands if band.survey]
