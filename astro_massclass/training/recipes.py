"""The four recipes: which bands, classes and estimator each one uses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ..errors import MassclassError, listed
from ..models import schemes
from ..surveys.records import Band
from ..surveys.registry import MASSIVE_BANDS, PAPER_BANDS, SDSS_BANDS
from .base import PhotometricClassifier
from .locus import LocusClassifier
from .network import NetworkClassifier
from .paper import PaperClassifier
from .sdss_paper import SDSSPaperClassifier

#: The estimators' parameters that `train` fills in from its table and its other arguments. The rest are settings.
SET_BY_TRAIN = ("n_bands", "random_state", "examples", "verbose", "optional_bands")


@dataclass(frozen=True)
class Recipe:
    """How to train a model.

    Attributes
    ----------
    method
        The kind of predictor that the model file holds.
    classify_label, knows_label
        The class of a label, and whether it is a label of this scheme at all.
    extragalactic
        The stars lie in other galaxies, so those of the Milky Way are foreground.
    min_probability
        What a reliable class needs.
    repeats
        How often cross-validation is repeated, unless the user says.
    """

    name: str
    method: str
    estimator: type
    bands: tuple[Band, ...]
    classes: tuple[str, ...]
    classify_label: Callable[[object], str | None]
    knows_label: Callable[[object], object]
    extragalactic: bool
    min_probability: float
    repeats: int
    defaults: dict[str, object] = field(default_factory=dict)

    @property
    def takes_missing_bands(self) -> bool:
        """Whether it trains on stars that lack bands. The papers don't."""
        return self.method == "network"

    @property
    def uses_distance(self) -> bool:
        """Whether luminosity and the registry's reddening count."""
        return self.method == "network" and self.extragalactic

    def make(self, **settings: object) -> PhotometricClassifier:
        """Return an unfitted estimator."""
        estimator = self.estimator(**self.defaults)
        if unknown := sorted(set(settings) - set(estimator.get_params())):
            known = set(estimator.get_params()) - set(SET_BY_TRAIN)
            raise MassclassError(
                f"The recipe {self.name} has no setting {listed(unknown)}. It has: {listed(sorted(known))}."
            )
        return estimator.set_params(**settings)


_MASSIVE = Recipe(
    name="massive",
    method="network",
    estimator=NetworkClassifier,
    bands=MASSIVE_BANDS,
    classes=schemes.CLASSES,
    classify_label=schemes.class_from_spectral_type,
    knows_label=schemes.is_massive_type,
    extragalactic=True,
    min_probability=0.75,
    repeats=5,
)
_MASSIVE_PAPER = Recipe(
    name="massive-paper",
    method="vote",
    estimator=PaperClassifier,
    bands=PAPER_BANDS,
    classes=schemes.PAPER_CLASSES,
    classify_label=schemes.paper_class,
    knows_label=schemes.is_massive_type,
    extragalactic=True,
    min_probability=0.66,
    repeats=5,
)
_SDSS = Recipe(
    name="sdss",
    method="network",
    estimator=LocusClassifier,
    bands=SDSS_BANDS,
    classes=schemes.SDSS_CLASSES,
    classify_label=schemes.class_from_sdss_subclass,
    knows_label=schemes.class_from_sdss_subclass,
    extragalactic=False,
    min_probability=0.75,
    repeats=1,
)
_SDSS_PAPER = Recipe(
    name="sdss-paper",
    method="forest",
    estimator=SDSSPaperClassifier,
    bands=SDSS_BANDS,
    classes=schemes.SDSS_PAPER_CLASSES,
    classify_label=schemes.paper_class_from_sdss_subclass,
    knows_label=schemes.class_from_sdss_subclass,
    extragalactic=False,
    min_probability=0.75,
    repeats=1,
)
RECIPES = {recipe.name: recipe for recipe in (_MASSIVE, _MASSIVE_PAPER, _SDSS, _SDSS_PAPER)}


def recipe_named(name: str) -> Recipe:
    """Look a recipe up."""
    if name not in RECIPES:
        raise MassclassError(f"There is no recipe '{name}'. Choose from {listed(RECIPES)}.")
    return RECIPES[name]


def estimator(recipe: str = "massive", **settings: object) -> PhotometricClassifier:
    """Return a recipe as an unfitted scikit-learn classifier.

    Parameters
    ----------
    recipe : {"massive", "massive-paper", "sdss", "sdss-paper"}, optional
        The method of `train`.
    **settings
        Its parameters.

    Returns
    -------
    sklearn.base.ClassifierMixin
        Its ``X`` has a column of magnitudes for each band, from blue to red, with NaN for missing.
    """
    return recipe_named(recipe).make(**settings)
