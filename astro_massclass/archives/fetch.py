"""Complete a table of positions from the archives."""

from __future__ import annotations

from collections.abc import Collection

from astropy.table import Table

from ..errors import MassclassError, listed
from ..hints import Columns, Surveys, Systems
from ..progress import OnProgress, Progress, watched
from ..surveys.registry import band_named
from .client import FetchOptions
from .completion import Completion
from .supply import LocalCatalogue, Supply

#: The most rows that are completed from the archives in one call.
MAX_POSITIONS = 5_000_000


def fetch_photometry(
    table: Table,
    columns: Columns = None,
    *,
    survey: Surveys = None,
    system: Systems = None,
    bands: Collection[str] | None = None,
    spitzer: LocalCatalogue = None,
    ps1: LocalCatalogue = None,
    gaia: LocalCatalogue = None,
    twomass: LocalCatalogue = None,
    wise: LocalCatalogue = None,
    refresh: bool = False,
    quiet: bool = False,
    on_progress: OnProgress | None = None,
) -> Table:
    """Return a table with the bands of Pan-STARRS, Spitzer, Gaia, 2MASS and AllWISE, and the astrometry, that it lacks.

    A filter that the table has, from any survey, is not fetched: DECam's g stands for Pan-STARRS's.

    Parameters
    ----------
    table : astropy.table.Table
        Has positions in degrees, in sexagesimal or as a SkyCoord column.
    columns : dict, optional
        As for `classify`; it may also name ``ra`` and ``dec``.
    survey : str or list of str, optional
        As for `classify`. It applies to `table`, and to your tables in place of the archives.
    system : str or dict, optional
        As for `classify`, for the same tables.
    bands : collection of str, optional
        The only bands that are fetched, and that count as present, such as ``["ps1.r", "irac.1"]``.
    spitzer, ps1, gaia, twomass, wise : astropy.table.Table, str, os.PathLike or bool, optional
        A table or a file to use in place of that archive, or False to do without. `ps1` takes any filters.
        ``spitzer="seip"`` asks IRSA's SEIP even in galaxies that have a catalogue in VizieR. Unless they are True,
        2MASS and AllWISE are not asked when none of the other three is, nor AllWISE without Gaia.
    refresh : bool, optional
        Ask the archives again, in place of the cache.
    quiet : bool, optional
        Show no progress bar.
    on_progress : callable, optional
        Called as ``on_progress(what, done, total)`` from the calling thread, several times a second. During a
        retry, `what` is a sentence that tells of it. An exception that it raises stops the work, and is raised here.

    Returns
    -------
    astropy.table.Table
        A copy, with every row in order. ``ambiguous_in`` names the surveys in which a row has two candidates, and so
        gets neither. ``shared_in`` names those in which two rows claim one source, which the nearer gets.
        ``meta["MC_FETCH"]`` records, as JSON, the route, table, queries and date of each survey.

    Raises
    ------
    ArchiveError
        If no route to a survey works. Its ``service``, ``url`` and ``code`` are those of the first.

    Examples
    --------
    >>> stars = Table({"ra": [152.75], "dec": [-4.69]})
    >>> own = Table({"ra": [152.75], "dec": [-4.69], "gmag": [20.1], "rmag": [19.2]})
    >>> out = fetch_photometry(stars, ps1=own, survey="decam", spitzer=False, gaia=False)
    >>> float(out["decam_r_abmag"][0])
    19.2
    """
    if len(table) > MAX_POSITIONS:
        raise MassclassError(
            f"The table has {len(table):,} rows, and at most {MAX_POSITIONS:,} are fetched for at a time."
        )
    bands = bands.replace(",", " ").split() if isinstance(bands, str) else bands
    if unknown := [name for name in bands or () if not band_named(name)]:
        raise MassclassError(f"bands must be those of known_bands(), such as ps1.r, and not {listed(unknown)}.")
    choices = {"spitzer": spitzer, "ps1": ps1, "gaia": gaia, "twomass": twomass, "wise": wise}

    def work(progress: Progress) -> Table:
        supply = Supply(FetchOptions(progress, refresh, quiet), choices, survey, system, bands)
        completion = Completion(table.copy(), supply, columns)
        completion.run()
        return completion.table

    return watched(work, on_progress)
