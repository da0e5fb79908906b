"""Table in, table out."""

from __future__ import annotations

import sys
from typing import Any

from astropy import log
from astropy.table import Table

from ..errors import MassclassError
from ..hints import Bools, Columns
from ..io.values import booleans, texts
from ..models.load import ModelLike, resolve_model
from ..models.model import Model, Priors
from ..models.reading import read_for
from ..models.results import is_result_column, result_columns
from ..photometry.columns import describe
from ..photometry.stars import MIN_BANDS
from ..sky.astrometry import find_astrometry
from ..version import __version__


def classify(
    table: Any,
    model: ModelLike = "auto",
    columns: Columns = None,
    distance: Any = None,
    ebv: Any = None,
    priors: Priors = None,
    *,
    members: bool = False,
    quiet: bool = False,
) -> Any:
    """Classify the stars of a table from their photometry.

    Parameters
    ----------
    table : Table or QTable
        Or a pandas DataFrame, a Dask DataFrame or an LSDB catalogue.
    model
        ``"auto"``, a bundled name (``massive``, ``massive-paper``, ``sdss``), a path or a `Model`.
    columns
        Maps band to column, where the names don't settle it: ``{"irac1": "m36", "irac1_err": "e36"}``.
    distance
        A length, a distance modulus, or the name of a column with either. Left out, it is that of the
        registry galaxy that a row lies in, if any. False uses none.
    ebv
        The whole Galactic E(B-V) towards the stars, in magnitudes, or the name of a column.
        Left out, it comes from the registry. False corrects nothing.
    priors
        ``"uniform"``, or a mapping of class to share. Classes that it leaves out divide the rest.
    members
        Also add the probabilities of each member of the ``massive-paper`` vote.
    quiet
        Don't log the model and the columns used. They are in the result's ``meta`` in any case.

    Returns
    -------
    Table
        A new table of the input's type, with the ``mc_*`` columns added.

    References
    ----------
    Maravelias et al. 2022, A&A 666, A122; Oyarzo Huichaqueo & Muñoz Orrego 2022, MLAIJ 9(4), 1.
    """
    if not isinstance(table, Table):
        if "pandas" not in sys.modules or not hasattr(table, "columns"):
            raise MassclassError(
                f"classify takes a Table or a DataFrame, not {type(table).__name__}. For a file, use read_table."
            )
        from .frames import classify_frame

        options = {"columns": columns, "distance": distance, "ebv": ebv, "priors": priors, "members": members}
        return classify_frame(table, classify, model, quiet, options)

    model = resolve_model(model, table, columns)
    if members and not model.card["members"]:
        raise MassclassError(f"The model {model.name} is no vote, so it has no members. Use massive-paper.")
    reading = read_for(model, table, columns, distance, ebv)
    verdict = model.predict(reading.stars, priors, members)

    out = table.copy()
    out.remove_columns([name for name in out.colnames if is_result_column(name)])
    foreground = out.columns.get("mc_foreground")
    if foreground is None and model.card["extragalactic"] and (astrometry := find_astrometry(table)):
        foreground = astrometry.foreground()
    out.add_columns(result_columns(model, reading.stars, verdict, _outside_flags(table, foreground)), copy=False)
    if foreground is not None:
        out.columns.pop("mc_foreground", None)
        out.add_column(foreground, name="mc_foreground", copy=False)
    out.meta.update(
        MC_MODEL=model.name, MC_BANDS=describe(reading.found), MC_PRIOR=str(priors or "training"), MC_VERS=__version__
    )
    if not quiet:
        log.info(provenance(out))
        if len(reading.found) < MIN_BANDS:
            log.warning(f"A class needs {MIN_BANDS} bands, and the table has columns for {len(reading.found)}.")
    return out


def _outside_flags(table: Table, foreground: Any) -> dict[str, Bools]:
    flags = {}
    if foreground is not None:
        flags["foreground"] = booleans(foreground).filled(False)
    if "ambiguous_in" in table.colnames:
        flags["ambiguous_match"] = texts(table["ambiguous_in"]) != ""
    return flags


def fetchable_model(given: ModelLike) -> Model:
    """Return the model for bands from the archives, and refuse one that can't read them."""
    model = resolve_model("massive" if given == "auto" else given, Table(), None)
    if sum(band.survey in ("ps1", "irac") for band in model.bands) < MIN_BANDS:
        raise MassclassError(
            f"The archives give Pan-STARRS and Spitzer bands, which the model {model.name} doesn't read."
        )
    return model


def provenance(result: Table) -> str:
    """Say which model and columns a result came from."""
    return f"Model {result.meta['MC_MODEL']}, with {result.meta['MC_BANDS']}"
