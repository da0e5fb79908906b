"""``table.massclass``, on every Table and QTable."""

from __future__ import annotations

import functools
import importlib
import re
from collections.abc import Callable
from types import MethodType
from typing import Any

from astropy.table import Table

from .columns.column_map import BandColumns
from .columns.find import find_columns
from .hints import Columns, Surveys, Systems
from .models.load import ModelLike, resolve_model


class _Method:
    """One of the package's functions as a method, with that function's signature and docstring.

    It is imported when it is first looked at, since plots and archives are slow to import.
    """

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def __get__(self, accessor: Accessor | None, owner: type) -> Callable[..., Any]:
        function = getattr(importlib.import_module(self._module, __package__), self._name)

        @functools.wraps(function)
        def method(self: Accessor, *arguments: object, **options: object) -> object:
            return function(self._table, *arguments, **options)

        method.__doc__ = re.sub(r"(?m)^( *)table : .*\n(\1 +.*\n)*", "", function.__doc__ or "", count=1)
        return method if accessor is None else MethodType(method, accessor)


class Accessor:
    """The package's functions, for one table: ``table.massclass``.

    Parameters
    ----------
    table : astropy.table.Table
        The table that each method passes on as the function's first argument.
    """

    def __init__(self, table: Table) -> None:
        self._table = table

    @property
    def bands(self) -> BandColumns:
        """Which column is taken for which band, and how it is read."""
        return self.find_bands()

    def find_bands(
        self, model: ModelLike = "auto", columns: Columns = None, *, survey: Surveys = None, system: Systems = None
    ) -> BandColumns:
        """Say which column `classify` would take for which band.

        Parameters
        ----------
        model : str, os.PathLike or Model, optional
            Only this model's bands. By default, every band that the package knows.
        columns : dict, optional
            As for `classify`.
        survey : str or list of str, optional
            As for `classify`.
        system : str or dict, optional
            As for `classify`.

        Returns
        -------
        dict
            By the name of each band, from blue to red: its ``band``, ``column``, ``error``, ``unit`` and ``system``.
        """
        bands = () if model == "auto" else resolve_model(model, self._table).fixed_bands
        return find_columns(self._table, columns, survey, system, bands=bands).bands

    classify = _Method(".pipeline.classify", "classify")
    one_row_per_star = _Method(".pipeline.measurements", "one_row_per_star")
    fetch_photometry = _Method(".archives.fetch", "fetch_photometry")
    flag_foreground = _Method(".sky.foreground", "flag_foreground")
    properties = _Method(".pipeline.properties", "properties")
    summary = _Method(".report.summary", "summary")
    census = _Method(".population.census", "census")
    luminosity_function = _Method(".population.luminosity_function", "luminosity_function")
    targets = _Method(".report.targets", "targets")
    plan_masks = _Method(".observing.masks", "plan_masks")
    write_targets = _Method(".report.lists", "write_targets")
    write_regions = _Method(".report.ds9", "write_regions")
    write_charts = _Method(".observing.charts", "write_charts")
    plot = _Method(".report.diagrams", "plot")
    send = _Method(".bridge.send", "send_table")


Table.massclass = property(Accessor, doc=Accessor.__doc__)
