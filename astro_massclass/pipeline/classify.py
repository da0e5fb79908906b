"""Table in, table out."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from astropy.table import Table

from ..hints import Columns, PerRow, Surveys, Systems
from ..models.load import ModelLike
from ..models.model import Priors
from ..models.reading import Options
from .classifier import Classifier
from .measurements import is_long, one_row_per_star
from .whole_frames import require_frame

if TYPE_CHECKING:
    import dask.dataframe
    import lsdb
    import pandas as pd

    from .step import Step

Frame: TypeAlias = "pd.DataFrame | dask.dataframe.DataFrame | lsdb.Catalog"
TableOrFrame = TypeVar("TableOrFrame", bound="Table | Frame")


def classify(
    table: TableOrFrame,
    model: ModelLike = "auto",
    columns: Columns = None,
    distance: PerRow = None,
    ebv: PerRow = None,
    priors: Priors = None,
    *,
    metallicity: PerRow = None,
    survey: Surveys = None,
    system: Systems = None,
    all_stars: bool = False,
    members: bool = False,
    quiet: bool = False,
) -> TableOrFrame:
    """Classify the stars of a table from their photometry.

    A row's result depends on that row and the arguments alone. A table with one row for each measurement gives one row
    for each star; see `one_row_per_star`.

    Parameters
    ----------
    table : astropy.table.Table or QTable
        Or a pandas DataFrame, a Dask DataFrame or an LSDB catalogue.
    model : str, os.PathLike or Model, optional
        ``"auto"``, a bundled name (``massive``, ``massive-paper``, ``sdss``), a path or a `Model`.
    columns : dict, optional
        Maps band to column, where the names don't settle it: ``{"2mass.Ks": "K", "2mass.Ks_err": "dK"}``.
        It may also name ``ra``, ``dec``, ``pmra``, ``pmdec`` and ``parallax``.
    distance : astropy.units.Quantity, float, str or False, optional
        A length, a distance modulus, the name of a column with either, or the name of a registry galaxy, which gives
        its reddening and motion too. Left out, it is that of the registry galaxy that a row lies in. False uses none.
    ebv : float, str or False, optional
        The whole Galactic E(B-V) towards the stars in magnitudes, on the scale of the map of Schlegel et al. 1998, or
        the name of a column. Left out, it is the host's. False corrects nothing.
    priors : str or dict, optional
        ``"uniform"``, or a mapping of class to share. Classes that it leaves out divide the rest. For ``massive``,
        these are the shares among the sources as luminous as supergiants.
    metallicity : float or str, optional
        The host's [M/H] in dex, such as -0.7 for the SMC, or the name of a column. Left out, it is the registry's.
    survey : str or list of str, optional
        Whose the plain names are (``gmag``, ``J``, ``F814W``), where the table doesn't say: ``"decam"``.
    system : str or dict, optional
        ``"ab"``, ``"vega"`` or ``"st"``, for magnitudes whose system the table doesn't state; or a mapping of bands or
        surveys to those.
    all_stars : bool, optional
        For ``sdss``: every row is known to be a star, so none is doubted for being a galaxy or a quasar.
    members : bool, optional
        Also add the probabilities of each member of the ``massive-paper`` vote.
    quiet : bool, optional
        Log nothing. The model and the columns used are in the result's ``meta``, and the flags say what is amiss.

    Returns
    -------
    astropy.table.Table
        A new table of the input's type, with the ``mc_*`` columns added.

    References
    ----------
    Maravelias et al. 2022, A&A 666, A122; Oyarzo Huichaqueo & Muñoz Orrego 2022, MLAIJ 9(4), 1.

    Examples
    --------
    >>> table = Table({"gmag": [20.3], "rmag": [18.9], "imag": [17.9], "[3.6]": [14.3]})
    >>> str(classify(table, distance="M33", quiet=True)["mc_class"][0])
    'RSG'
    """
    if is_long(table, columns):
        table = one_row_per_star(table, columns, survey=survey, system=system, quiet=quiet)
        columns = survey = system = None

    def read(names: list[str]) -> list[Table]:
        if isinstance(table, Table):
            return [table]
        from .frames import read_columns

        return read_columns(table, names)

    def prepare(header: Table) -> Classifier:
        options = Options(columns, survey, system, distance, ebv, metallicity)
        return Classifier(header, model, options, priors, all_stars=all_stars, members=members, read=read)

    return add_results(table, prepare, quiet, "classify")


def add_results(table: TableOrFrame, prepare: Callable[[Table], Step], quiet: bool, function: str) -> TableOrFrame:
    """Return a copy of a table or a frame, with the columns of a step added. `function` is what the user called."""
    if not isinstance(table, Table):
        require_frame(table, function)
        from .frames import with_results

        return with_results(table, prepare, quiet)

    step = prepare(table)
    results = step.results(table)
    step.finish()
    out = table.copy()
    out.remove_columns(step.replaced)
    out.add_columns(list(results.itercols()), copy=False)
    out.meta.update(results.meta)
    if not quiet:
        step.log()
        step.warn()
    return out
