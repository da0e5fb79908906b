"""The step that classifies: a model and a column map, settled once for all the chunks of a table."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import replace

import numpy as np
from astropy import log
from astropy.table import MaskedColumn, Table

from ..columns.stored import to_json
from ..columns.summary import map_text
from ..errors import ColumnError, MassclassError, listed
from ..hints import Bools
from ..models.load import ModelLike, Reader, resolve_model
from ..models.model import Classification, Priors
from ..models.reading import Options, Reading, map_columns, quantities_of, read_mapped
from ..models.results import earlier_results, result_columns
from ..models.sdss.star_prob import STAR_MODEL, star_results
from ..models.shares import class_shares
from ..photometry.extract import read_quantity
from ..photometry.measure import bad_sources
from ..photometry.sdss_evidence import read_evidence, with_evidence_columns
from ..sky.astrometry import GAIA_KEYS, gaia_columns, measured_quantities, read_astrometry
from ..sky.environment import host_motion
from ..sky.positions import read_positions
from ..sky.registry import GALAXIES, hosts
from ..sky.sightline import far_from_host, recorded_host
from ..values import booleans, texts
from ..version import __version__
from .system_check import ENOUGH_ROWS, SystemCheck

# The columns in which `fetch_photometry` names the surveys with a doubtful counterpart, and the flags for them.
_MATCH_FLAGS = {"ambiguous_in": "ambiguous_match", "shared_in": "shared_counterpart"}
# The coarse dust map is unsure by a third, which beyond this E(B-V) changes classes.
_MOST_MAP_REDDENING = 0.6


class Classifier:
    """A model and a column map, settled once from a table's header, for all the chunks of that table.

    The arguments are those of `classify`; `header` needs no rows, if `read` gives them for the choice of model.

    Attributes
    ----------
    needed
        The columns that `results` reads.
    replaced
        The columns of an earlier classification, which the results take the place of.
    """

    def __init__(
        self,
        header: Table,
        model: ModelLike,
        options: Options,
        priors: Priors = None,
        *,
        all_stars: bool = False,
        members: bool = False,
        read: Reader | None = None,
    ) -> None:
        self.model = resolve_model(
            model, header, options.columns, options.survey, options.system, options.distance, read
        )
        self.options, self.priors, self.members = options, priors, members
        # A result is passed around more freely than a model, and has no use for the hashes of its training stars.
        card = {key: value for key, value in self.model.card.items() if key != "fingerprints"}
        if members and not card["members"]:
            raise MassclassError(f"The model {self.model.name} is no vote, so it has no members. Use massive-paper.")
        if all_stars and card["extragalactic"]:
            raise MassclassError(f"all_stars is for SDSS models. With {self.model.name}, set priors={{'GAL': 0}}.")
        self._tests_star = STAR_MODEL in card and not all_stars
        # A foreground flag that came with the table was fitted to its field, so it stands. One that an earlier
        # classification worked out is worked out again, since the host may be another now.
        self._tests_gaia = card["extragalactic"] and (
            "mc_foreground" not in header.colnames or header.meta.get("MC_FGOWN") in (True, "True", "T")
        )
        quantities = [*quantities_of(self.model), *(GAIA_KEYS if self._tests_gaia else ())]
        self.column_map = map_columns(header, self.model.fixed_bands, quantities, self.options)
        if self._tests_star:
            self.column_map = with_evidence_columns(header, self.column_map, options.columns)
        self._tests_gaia &= bool(measured_quantities(self.column_map))
        self._gaia_map = self.column_map
        if self._tests_gaia and not self.model.reads_any_band:
            self._gaia_map = gaia_columns(header, options.columns)
        passed_on = ("mc_foreground", recorded_host(header, options.distance), *_MATCH_FLAGS)
        kept = [name for name in header.colnames if name in passed_on]
        self.needed = list(dict.fromkeys([*self.column_map.names, *self._gaia_map.names, *kept]))
        self.replaced = [*earlier_results(header), *(name for name in kept if name == "mc_foreground")]
        self._others = {name.lower(): name for name in header.colnames if name not in self.replaced}
        self._system_check = SystemCheck(self.column_map.bands, self.model)
        self._system_warning: str | None = None
        self._misplaced: Counter[str] = Counter()
        self._in_hosts = np.zeros(len(GALAXIES) + 1, np.intp)
        self._n_rows = self._n_classified = self._lacks_distance = 0
        class_shares(priors, self.model.classes)  # a mistake in them is refused before any row is read
        self.meta = {
            "MC_MODEL": self.model.name,
            "MC_CARD": json.dumps({"name": self.model.name, "sha256": self.model.sha256, **card}),
            "MC_BANDS": to_json(self.column_map),
            "MC_PRIOR": str(priors or "training"),
            "MC_VERS": __version__,
        }
        if self._tests_gaia:
            self.meta["MC_FGOWN"] = "True"

    def results(self, table: Table) -> Table:
        """Return only the added columns and metadata, for a table or a chunk that has the `needed` columns."""
        if self._tests_gaia and "mc_foreground" in table.colnames:
            table = table.copy(copy_data=False)
            del table["mc_foreground"]
        reading = read_mapped(self.model, table, self.column_map, self.options)
        prediction = self.model.predict(reading.stars, self.priors, self.members)
        self._n_rows += len(table)
        self._n_classified += int(np.sum(prediction.best >= 0))
        self._misplaced += far_from_host(table, self.options.distance, reading.positions)
        if self.options.distance is None and self.model.card["uses_distance"]:
            self._in_hosts += np.bincount(reading.sightline.host + 1, minlength=len(self._in_hosts))
        foreground = self._foreground(table, reading)
        flags = {"bad_source": bad_sources(table, self.column_map, reading.stars)}
        if foreground is not None:
            flags["foreground"] = booleans(foreground).filled(False) & ~self._is_class(prediction, "FG")
        flags |= {flag: texts(table[name]) != "" for name, flag in _MATCH_FLAGS.items() if name in table.colnames}
        if self.model.reads_any_band:
            flags |= self._field_flags(table, reading, flags)
            self._lacks_distance += int(np.sum(np.isnan(reading.stars.distmod) & (prediction.best >= 0)))
        star_prob = None
        if STAR_MODEL in self.model.card:
            evidence = read_evidence(table, self.column_map) if self._tests_star else None
            star_prob, flags["not_star"] = star_results(self.model, reading.stars, evidence)
            if position := self.column_map.position:
                flags["in_galaxy"] = hosts(*read_positions(table, position)) >= 0
        columns = result_columns(self.model, reading.stars, reading.sightline, prediction, flags)
        self._system_check.add(reading.stars)
        if len(table) < ENOUGH_ROWS and self._system_check.doubts_few_rows():
            # Only the rows that would pass are flagged, so that no other row's flags depend on its table.
            flags["wrong_system"] = np.asarray(Table(columns, copy=False)["mc_reliable"])
            columns = result_columns(self.model, reading.stars, reading.sightline, prediction, flags)
        results = Table(columns, meta=dict(self.meta), copy=False)
        if star_prob is not None:
            results.add_column(star_prob, name="mc_star_prob", copy=False)
        if foreground is not None:
            results.add_column(foreground, name="mc_foreground", copy=False)
        if taken := [self._others[name.lower()] for name in results.colnames if name.lower() in self._others]:
            raise ColumnError(
                f"The table's own {listed(taken)} would be lost to the result's.", "Rename it first.", columns=taken
            )
        return results

    def finish(self) -> None:
        """Refuse a table whose rows, taken together, show that it was misread. Call it before the results are kept."""
        self._system_warning = self._system_check.verdict()

    def _is_class(self, prediction: Classification, name: str) -> Bools:
        return np.array([*(one == name for one in self.model.classes), False])[prediction.best]

    def _field_flags(self, table: Table, reading: Reading, flags: dict[str, Bools]) -> dict[str, Bools]:
        """Flag the rows that a cross-match gave one counterpart between them, and those behind too much dust."""
        more: dict[str, Bools] = {}
        for key, most in (("group_size", 1), ("mates", 0)):
            if key in self.column_map.quantities:
                is_shared = read_quantity(table, self.column_map.quantities, key) > most
                more["shared_counterpart"] = is_shared | (flags | more).get("shared_counterpart", False)
        if self.options.ebv is None:
            more["high_extinction"] = (reading.sightline.host < 0) & (reading.sightline.ebv > _MOST_MAP_REDDENING)
        return more

    def _foreground(self, table: Table, reading: Reading) -> MaskedColumn | None:
        if not self._tests_gaia:
            return table["mc_foreground"].copy() if "mc_foreground" in table.colnames else None
        if reading.astrometry is not None:
            return reading.astrometry.foreground(at_any_magnitude=True)
        motion = host_motion(reading.sightline.host, reading.sightline.distmod)
        return replace(read_astrometry(table, self._gaia_map), motion=motion).foreground()

    def log(self) -> None:
        """Say which model and columns are taken, and which look like photometry and are not."""
        log.info(f"Model {self.model.name}, with these columns:\n{map_text(self.column_map)}")

    def warn(self) -> None:
        """Say which hosts were assumed, and what stood in the way of the rows so far."""
        found = [(galaxy, count) for galaxy, count in zip(GALAXIES, self._in_hosts[1:], strict=True) if count]
        if found:
            places = [f"{count:,} in {galaxy.name} at {galaxy.mpc:.3g} Mpc" for galaxy, count in found]
            log.info(f"By their positions, the rows are taken to lie in their galaxies: {listed(places, 5)}.")
        if (n_bands := len(self.column_map.bands)) < self.model.min_bands:
            log.warning(f"A class needs {self.model.min_bands} bands, and the table has columns for {n_bands}.")
        elif self._n_rows and not self._n_classified:
            log.warning("No row gets a class. The column mc_flags says why.")
        if self._lacks_distance:
            log.warning(
                f"No massive star is reliable in the rows without a distance ({self._lacks_distance:,}). Give the "
                "galaxy or its distance with --distance (distance=), as in --distance M33 or --distance 1.4Mpc."
            )
        for doubt, count in self._misplaced.most_common():
            log.warning(f"{count:,} of {self._n_rows:,} rows {doubt}. Check --distance (distance=).")
        if self._system_warning:
            log.warning(self._system_warning)
