"""Add the fitted properties of stars to a classified table."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
from astropy import log
from astropy.table import Table

from ..columns.column_map import ColumnMap
from ..columns.long_format import STATED_DISTANCE
from ..errors import ColumnError, MassclassError, listed
from ..hints import Columns, Floats, Ints, PerRow, Surveys, Systems
from ..io.arrow import distinct_texts
from ..models.load import ModelLike
from ..models.model import Priors
from ..models.reading import Options
from ..models.results import PROPERTIES, assumed_columns, earlier_results, probability_columns
from ..sed.estimates import MID_INFRARED, estimates
from ..sed.fit import FitInput, SedFitter
from ..sed.posterior import SedPosterior
from ..sky.registry import GALAXIES
from ..values import numbers, texts
from .classified import Classified
from .classifier import Classifier
from .classify import TableOrFrame, add_results
from .fitting import GALACTIC, Fitting
from .knowledge import Knowledge, named_columns, with_known_classes
from .measurements import is_long, one_row_per_star
from .property_columns import NO_PHOTOSPHERE, NUMBERS, VERDICTS, column, constrained, contradicts_type

if TYPE_CHECKING:
    from .step import Step

#: The error of a distance modulus that nothing states: 5% in distance, as is usual for Cepheids and the TRGB.
DISTMOD_ERROR = 0.1
#: These classes are no single star at the host's distance.
NOT_FITTED = ("FG", "GAL", "CL")

_STATED_ERROR = f"{STATED_DISTANCE}_err"
# Two distance moduli are the same if they differ by less than this: a file may have rounded them.
_SAME_DISTANCE = 1e-3


def properties(
    table: TableOrFrame,
    model: ModelLike = "auto",
    columns: Columns = None,
    distance: PerRow = None,
    ebv: PerRow = None,
    priors: Priors = None,
    *,
    survey: Surveys = None,
    system: Systems = None,
    metallicity: PerRow = None,
    spectral_type: PerRow = None,
    av: PerRow = None,
    distmod_error: float | None = None,
    quiet: bool = False,
) -> TableOrFrame:
    """Fit each star's luminosity, temperature, extinction, radius, mass, age and dust to its photometry.

    A table that isn't classified is classified first. So is one for which `distance`, `ebv`, `metallicity`, `priors`
    or another `model` is given, since its classes rest on them. Without a new `distance`, it keeps its distance,
    reddening and metallicity; its earlier `priors` are never kept.
    A row's result depends on that row and the arguments alone.

    Parameters
    ----------
    table : astropy.table.Table or QTable
        Or a pandas DataFrame, a Dask DataFrame or an LSDB catalogue.
    model : str, os.PathLike or Model, optional
        As for `classify`. By default, the one that classified the table.
    columns, distance, ebv, priors, survey, system, metallicity : optional
        As for `classify`. A classified table needs none, unless it was saved as CSV or TSV and its bands need naming.
    spectral_type : str or array_like, optional
        A type such as ``"B2 Ia"``, one for each row, or the name of a column. It sets the temperature, and replaces
        the row's class. Rows without a type are fitted as usual.
    av : float, str or array_like, optional
        The extinction in V within the host, in magnitudes: a value, one for each row, or the name of a column. Where
        it is blank, it is fitted.
    distmod_error : float, optional
        The error of the distance modulus, in magnitudes. By default, that of the registry or of the table's header,
        and else 0.1.
    quiet : bool, optional
        Don't log anything.

    Returns
    -------
    astropy.table.Table
        A new table of the input's type, with ``mc_logL`` (log10 of solar luminosities), ``mc_teff``, ``mc_av``,
        ``mc_radius``, ``mc_mass``, ``mc_age``, ``mc_mdot`` and ``mc_ir_excess``, each with its 1-sigma error in
        ``_err``; and ``mc_ir_band``, ``mc_dust``, ``mc_dust_prob``, ``mc_fit_chi2`` and ``mc_spectral_type``. They are
        blank without a distance, for the classes ``FG``, ``GAL`` and ``CL``, and where the bands don't constrain them.

    Examples
    --------
    >>> table = Table({"gmag": [20.3], "rmag": [18.9], "imag": [17.9], "[3.6]": [14.3]})
    >>> round(float(properties(table, distance="M33", quiet=True)["mc_logL"][0]))
    5
    """
    if is_long(table, columns):
        table = one_row_per_star(table, columns, survey=survey, system=system, quiet=quiet)
        columns = survey = system = None

    def prepare(header: Table) -> Step:
        chosen, where = model, {"distance": distance, "ebv": ebv, "metallicity": metallicity}
        if {"mc_class", "mc_prob"} <= set(header.colnames):
            result = Classified(header, model, columns, survey, system)
            if all(value is None for value in (*where.values(), priors)) and not result.is_given_another_model:
                return Properties(header, result.column_map, distmod_error, spectral_type=spectral_type, av=av)
            chosen = result.given_model or result.require_model()
            if distance is None:
                recorded = {"distance": "mc_distmod", "ebv": "mc_ebv", "metallicity": "mc_metallicity"}
                where |= {key: name for key, name in recorded.items() if where[key] is None and name in header.colnames}
        classifier = Classifier(header, chosen, Options(columns, survey, system, **where), priors)
        return ClassesAndProperties(header, classifier, distmod_error, spectral_type=spectral_type, av=av)

    return add_results(table, prepare, quiet, "properties")


def with_properties(result: Classified, wanted: Collection[str] = ("mc_logL", "mc_teff")) -> Classified:
    """Return a result that has the `wanted` columns of `properties`: itself, if it has them already."""
    if set(wanted) <= set(result.table.colnames):
        return result
    step, table = Properties(result.table, result.column_map), result.table.copy(copy_data=False)
    table.remove_columns(step.replaced)
    table.add_columns(list(step.results(table).itercols()), copy=False)
    return result.of(table)


class Properties:
    """The step that adds the properties to a table that has its classes, or to each chunk of it.

    With `as_stars`, it also fits the rows of the classes `NOT_FITTED`, and gives every row a luminosity, however rough.
    `fitting` is given where the model records no distance.
    """

    def __init__(
        self,
        header: Table,
        column_map: ColumnMap,
        distmod_error: float | None = None,
        *,
        spectral_type: PerRow = None,
        av: PerRow = None,
        as_stars: bool = False,
        fitting: Fitting | None = None,
    ) -> None:
        is_number = isinstance(distmod_error, int | float | np.number)
        if distmod_error is not None and not (is_number and 0 <= distmod_error < np.inf):
            raise MassclassError(f"distmod_error must be a number of magnitudes, zero or more, not {distmod_error!r}.")
        self._distmod_error, self._spectral_type, self._av, self._as_stars = distmod_error, spectral_type, av, as_stars
        self._fitting = fitting or Fitting(column_map)
        self._has_distance = False
        self._unread: set[str] = set()
        self._contradicted: set[str] = set()
        #: The columns that are read besides those of the classification.
        self.inputs = named_columns(header, spectral_type, av, STATED_DISTANCE, _STATED_ERROR)
        self.needed = [*self._fitting.needed(header), *self.inputs, *named_columns(header, "mc_class", "mc_host")]
        ours = [name.lower() for name in PROPERTIES]
        self.replaced = [name for name in header.colnames if name.lower() in ours]
        if taken := [name for name in self.replaced if name not in earlier_results(header)]:
            raise ColumnError(
                f"The table's own {listed(taken)} would be lost to the result's.", "Rename it first.", columns=taken
            )
        self._probabilities: dict[str, str] = {}
        if spectral_type is not None and fitting is None:
            self._probabilities = probability_columns(header)
            classes = ["mc_class", "mc_prob", *self._probabilities.values(), "mc_reliable", "mc_flags"]
            self.needed += classes
            self.replaced += classes
        self.needed = list(dict.fromkeys(self.needed))

    def results(self, table: Table) -> Table:
        """Return only the added and changed columns, for a table or a chunk that has the `needed` columns."""
        known = Knowledge.given(table, self._spectral_type, self._av)
        self._unread.update(known.unread)
        values = self._fit(table, known)
        bands = [band.name if (band.wavelength or 0) > MID_INFRARED else "" for band in self._fitting.bands]
        values["mc_ir_band"] = np.array([*bands, ""])[values["mc_ir_band"]]
        values["mc_dust"] = np.array([*VERDICTS, ""])[values["mc_dust"]]
        values["mc_spectral_type"] = known.used
        changed = []
        if self._spectral_type is not None:
            changed = with_known_classes(table, self._probabilities or probability_columns(table), known)
        return Table([*changed, *(column(name, values[name]) for name in PROPERTIES)], copy=False)

    def _fit(self, table: Table, known: Knowledge) -> dict[str, np.ndarray]:
        values = {name: np.full(len(table), np.nan) for name in NUMBERS}
        values |= {name: np.full(len(table), -1, np.int16) for name in ("mc_ir_band", "mc_dust")}
        rows = self._fitting.read(table, known)
        self._has_distance |= bool(np.isfinite(rows.distmod).any()) or not len(table)
        given = texts(table["mc_class"])
        if known.has_type.any():
            given = np.where(known.has_type, known.classes, given)
        # At a distance within the Milky Way, FG is no objection; and a class behind an unknown reddening says nothing.
        is_galactic = rows.distmod < GALACTIC
        wanted = self._as_stars | is_galactic | ~np.isin(given, NOT_FITTED)
        has_photosphere = ~np.isin(given, NO_PHOTOSPHERE) | (np.isfinite(rows.stars.av_range[:, 0]) & ~known.has_class)
        variance = self._distance_errors(table, rows.distmod) ** 2
        micron = np.array([band.wavelength for band in self._fitting.bands], float)
        is_contradicted = np.zeros(len(table), bool)

        def receive(places: Ints, fitter: SedFitter, stars: FitInput, posterior: SedPosterior) -> None:
            found = estimates(fitter, stars, posterior, variance[places])
            is_wrong = is_contradicted[places] = contradicts_type(found, stars)
            for name, part in constrained(found, stars, micron, has_photosphere[places], self._as_stars).items():
                values[name][places] = np.where(is_wrong, values[name][places], part)

        self._fitting.run(rows, wanted, receive)
        self._contradicted.update(known.types[k] for k in np.unique(known.which[is_contradicted]))
        return values

    def _distance_errors(self, table: Table, distmod: Floats) -> Floats:
        """Return the user's error of the distance modulus, or else that of the place where the modulus came from."""
        if self._distmod_error is not None:
            return np.full(len(table), float(self._distmod_error))
        found = np.full(len(table), np.nan)
        if "mc_host" in table.colnames:
            names, which = distinct_texts(table["mc_host"])
            known = {galaxy.name: (galaxy.distmod, galaxy.distmod_err) for galaxy in GALAXIES}
            moduli, errors = np.array([known.get(name, (np.nan, np.nan)) for name in names]).reshape(-1, 2).T
            found = np.where(np.abs(moduli[which] - distmod) < _SAME_DISTANCE, errors[which], found)
        if {STATED_DISTANCE, _STATED_ERROR} <= set(table.colnames):
            stated, errors = (numbers(table[name], name) for name in (STATED_DISTANCE, _STATED_ERROR))
            found = np.where(np.abs(stated - distmod) < _SAME_DISTANCE, errors, found)
        return np.where(np.isnan(found), DISTMOD_ERROR, found)

    def finish(self) -> None:
        """Do nothing: each row's properties stand alone."""

    def log(self) -> None:
        """Say which bands are fitted."""
        log.info(f"Properties from {listed([band.name for band in self._fitting.bands], 40) or 'no band'}")

    def warn(self) -> None:
        """Say why there are no properties, if there are none; and which spectral types were of no use."""
        if not self._fitting.bands:
            log.warning("The properties are blank: they need bands whose wavelengths and zero points are known.")
        elif not self._has_distance:
            log.warning("The properties are blank: they need a distance. Give --distance (distance=).")
        if self._unread:
            log.warning(f"These spectral types were not understood, and are left out: {listed(sorted(self._unread))}.")
        if self._contradicted:
            log.warning(
                f"Some rows of the types {listed(sorted(self._contradicted), 10)} have colours that no star of their "
                "type has, so their properties are blank. Check that the spectrum and the photometry are of one star."
            )


class ClassesAndProperties:
    """The step that classifies a table, or each chunk of it, and adds the properties."""

    def __init__(
        self,
        header: Table,
        classifier: Classifier,
        distmod_error: float | None = None,
        *,
        spectral_type: PerRow = None,
        av: PerRow = None,
    ) -> None:
        options = classifier.options
        self._classifier = classifier
        self._fitting = Fitting(classifier.column_map, options.distance, options.ebv, options.metallicity)
        self._properties = Properties(
            header, classifier.column_map, distmod_error, spectral_type=spectral_type, av=av, fitting=self._fitting
        )
        self.needed = list(dict.fromkeys([*classifier.needed, *self._properties.inputs]))
        self.replaced = classifier.replaced

    def results(self, table: Table) -> Table:
        """Return only the added columns and metadata, for a table or a chunk that has the `needed` columns."""
        results = self._classifier.results(table)
        inputs = {name: table[name] for name in self.needed}
        if "mc_distmod" not in results.colnames and self._classifier.options.distance is not None:
            # The model reads no distance, but the properties rest on it.
            results.add_columns(assumed_columns(self._fitting.sightline(Table(inputs, copy=False))))
        classified = Table(inputs | dict(results.columns), meta=results.meta, copy=False)
        added = self._properties.results(classified)
        return Table(dict(results.columns) | dict(added.columns), meta=results.meta, copy=False)

    def finish(self) -> None:
        """Refuse a table that its rows show to have been misread."""
        self._classifier.finish()

    def log(self) -> None:
        """Say which model and columns are taken."""
        self._classifier.log()

    def warn(self) -> None:
        """Say what stood in the way of the rows so far."""
        self._classifier.warn()
        self._properties.warn()
