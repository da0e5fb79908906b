"""Tell what stars are from their photometry alone.

Importing the package gives every astropy table a ``massclass`` accessor. Everything that needs scikit-learn,
matplotlib or pyvo is imported when it is first used.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from .accessor import Accessor
from .config import conf
from .errors import ArchiveError, ColumnError, MassclassError, ModelFileError, QueryError, TableFileError
from .models.load import load_model
from .models.model import Model
from .models.schemes import class_from_sdss_subclass, class_from_spectral_type
from .pipeline.classify import classify
from .pipeline.measurements import one_row_per_star
from .pipeline.tables import read_table, write_table
from .sky.geometry import Ellipse
from .surveys.records import Band, Catalogue, Survey
from .surveys.registry import known_bands, register_survey
from .version import __version__

if TYPE_CHECKING:
    from .archives.cache import clear_cache
    from .archives.fetch import fetch_photometry
    from .bridge.client import Bridge
    from .evaluation.evaluate import compare, evaluate
    from .evaluation.scores import Evaluation, side_by_side
    from .evaluation.sdss_grid import sdss_grid
    from .evaluation.study import Study
    from .observing.charts import write_charts
    from .observing.instruments import Instrument
    from .observing.masks import plan_masks
    from .pipeline.classify_file import classify_file
    from .pipeline.galaxy import classify_galaxy
    from .pipeline.properties import properties
    from .population.census import census
    from .population.luminosity_function import luminosity_function
    from .report.catalogue import write_report
    from .report.diagrams import plot
    from .report.ds9 import write_regions
    from .report.evaluation import write_evaluation_report
    from .report.experiment_plots import plot_experiment
    from .report.foreground_plot import plot_foreground
    from .report.lists import write_targets
    from .report.score_plots import plot_evaluation
    from .report.targets import targets
    from .sky.foreground import flag_foreground
    from .training.fit import train
    from .training.recipes import estimator

_LAZY = {
    "Bridge": "bridge.client",
    "Evaluation": "evaluation.scores",
    "Instrument": "observing.instruments",
    "Study": "evaluation.study",
    "census": "population.census",
    "luminosity_function": "population.luminosity_function",
    "classify_file": "pipeline.classify_file",
    "classify_galaxy": "pipeline.galaxy",
    "clear_cache": "archives.cache",
    "compare": "evaluation.evaluate",
    "estimator": "training.recipes",
    "evaluate": "evaluation.evaluate",
    "fetch_photometry": "archives.fetch",
    "flag_foreground": "sky.foreground",
    "plan_masks": "observing.masks",
    "plot": "report.diagrams",
    "plot_evaluation": "report.score_plots",
    "plot_experiment": "report.experiment_plots",
    "plot_foreground": "report.foreground_plot",
    "properties": "pipeline.properties",
    "sdss_grid": "evaluation.sdss_grid",
    "side_by_side": "evaluation.scores",
    "targets": "report.targets",
    "train": "training.fit",
    "write_evaluation_report": "report.evaluation",
    "write_charts": "observing.charts",
    "write_regions": "report.ds9",
    "write_targets": "report.lists",
    "write_report": "report.catalogue",
}

__all__ = [
    "Accessor",
    "ArchiveError",
    "Band",
    "Bridge",
    "Catalogue",
    "ColumnError",
    "Ellipse",
    "Evaluation",
    "Instrument",
    "MassclassError",
    "Model",
    "ModelFileError",
    "QueryError",
    "Study",
    "Survey",
    "TableFileError",
    "__version__",
    "census",
    "class_from_sdss_subclass",
    "class_from_spectral_type",
    "classify",
    "classify_file",
    "classify_galaxy",
    "clear_cache",
    "compare",
    "conf",
    "estimator",
    "evaluate",
    "fetch_photometry",
    "flag_foreground",
    "known_bands",
    "load_model",
    "luminosity_function",
    "one_row_per_star",
    "plan_masks",
    "plot",
    "plot_evaluation",
    "plot_experiment",
    "plot_foreground",
    "properties",
    "read_table",
    "register_survey",
    "sdss_grid",
    "side_by_side",
    "targets",
    "train",
    "write_charts",
    "write_evaluation_report",
    "write_regions",
    "write_report",
    "write_table",
    "write_targets",
]  # fmt: skip


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_LAZY[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
