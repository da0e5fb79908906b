"""Our own classifiers: a few small networks, trained on degraded copies of the stars."""

from __future__ import annotations

import warnings
from collections.abc import Mapping

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.utils import Tags
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ..errors import MassclassError
from ..hints import Bools, Floats, Ints
from ..models.network import Network
from ..models.predictor import Arrays
from ..photometry.stars import MIN_BANDS, Photometry
from ..progress import progress_bar
from .augment import blended, degrade, enrich, with_dimmed
from .base import PhotometricClassifier, require_stars
from .domain import describe_domain
from .export import perceptron_arrays

_FIRST_RATE, _LAST_RATE = 3e-3, 2e-4
# Faint sources mostly come with gaps or with noise above this, so other copies are dimmed less often, by this factor.
_POOR_NOISE, _WELL_MEASURED = 0.1, 0.3


class NetworkClassifier(PhotometricClassifier):
    """Small networks, trained on copies of the stars that lose bands and gain noise.

    The method of the recipes ``massive`` (these defaults) and ``sdss``.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default (64, 32)
        As for `~sklearn.neural_network.MLPClassifier`, like the next two.
    alpha : float, default 0.05
        The strength of the L2 penalty.
    batch_size : int, default 256
        The copies in a batch.
    n_networks : int, default 1
        How many networks are averaged.
    n_rounds, n_copies : int, default 50 and 50,000
        Each network sees this many sets of fresh copies, of this many rows each.
    blend : float, default 0.5
        How far a copy may move towards another star of its class, as a share of the way.
    jitter : float, default 0.02
        Noise on every copy, in magnitudes.
    drop : float, default 0.5
        The share of copies that lose bands; about as many get noise.
    relabel : float, default 0.8
        The share of copies whose class is drawn from a forest of extra trees fitted to the real stars.
        It smooths over single stars that lie among another class.
    flatten : float, default 0
        From 0 to 1: how far rare classes are oversampled. The networks are corrected back to the true shares.
    absolute : bool, default True
        Whether brightness is an absolute magnitude (which needs a distance) or an apparent one.
    faint : float, default 1
        The chance that a copy of a common class is repeated beyond that class's faintest star. Spectroscopy stops
        early for the common classes and goes deep for the rare ones; the stars don't stop there.
    fade : tuple of float, default (99, 100)
        Luminosity loses its weight between these percentiles of the training stars, counted from the brightest.
    optional_bands : tuple of int, default ()
        Places of bands that tables often lack altogether.
    examples : mapping of str to ndarray, optional
        Maps a class to the magnitudes of outside examples, which widen it without changing its share.
    verbose : bool, default False
        Show a progress bar.
    n_bands : int, optional
        If given, the magnitudes in ``X`` are followed by as many errors, the distance modulus and any stellar
        parameters.
    random_state : int or None, default 0
        The same seed gives the same model.

    Attributes
    ----------
    classes_ : ndarray
        The classes, in the order of the probabilities.
    priors_ : ndarray
        Their shares among the training stars.
    networks_ : list of MLPClassifier
        The fitted networks.
    domain_ : dict of str to ndarray
        The training stars' mean colours, scales and limits.

    Examples
    --------
    >>> NetworkClassifier(n_networks=3).fit(magnitudes, classes).predict_proba(others)  # doctest: +SKIP
    """

    def __init__(
        self,
        *,
        hidden_layer_sizes: tuple[int, ...] = (64, 32),
        alpha: float = 0.05,
        batch_size: int = 256,
        n_networks: int = 1,
        n_rounds: int = 50,
        n_copies: int = 50_000,
        blend: float = 0.5,
        jitter: float = 0.02,
        drop: float = 0.5,
        relabel: float = 0.8,
        flatten: float = 0.0,
        absolute: bool = True,
        faint: float = 1.0,
        fade: tuple[float, float] = (99, 100),
        optional_bands: tuple[int, ...] = (),
        examples: Mapping[str, Floats] | None = None,
        verbose: bool = False,
        n_bands: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.batch_size = batch_size
        self.n_networks = n_networks
        self.n_rounds = n_rounds
        self.n_copies = n_copies
        self.blend = blend
        self.jitter = jitter
        self.drop = drop
        self.relabel = relabel
        self.flatten = flatten
        self.absolute = absolute
        self.faint = faint
        self.fade = fade
        self.optional_bands = optional_bands
        self.examples = examples
        self.verbose = verbose
        self.n_bands = n_bands
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Without distances it sees only colours: of scikit-learn's two test features, their difference.
        tags.classifier_tags.poor_score = self.absolute
        return tags

    def _fit(self, stars: Photometry, y: Ints) -> None:
        if min(self.n_networks, self.n_rounds, self.n_copies) < 1:
            raise MassclassError("n_networks, n_rounds and n_copies must be 1 or more.")
        usable = stars.n_bands >= min(MIN_BANDS, stars.mag.shape[1])
        stars, y = stars[usable], y[usable]
        require_stars(self.classes_, y, 1, "Training", "Stars need three bands to count.")
        rng = np.random.default_rng(self.random_state)
        # One thread: it is no slower at this size, and the same seed then gives the same model on any number of cores.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.domain_ = describe_domain(stars, y, self.absolute, self.fade, rng)
            teacher = ExtraTreesClassifier(100, min_samples_leaf=2, max_features=0.4, random_state=self.random_state)
            if self.relabel:
                teacher.fit(self._seen_by_teacher(stars), y)
            with progress_bar("Training", self.n_networks * self.n_rounds, self.verbose) as bar:
                self.networks_ = [self._fit_network(stars, y, teacher, rng, bar) for _ in range(self.n_networks)]

    def _seen_by_teacher(self, stars: Photometry) -> Floats:
        network = Network(self.domain_)
        filled = network.filled(stars.mag)
        brightness = network.brightness(filled, stars.distmod) if self._uses_brightness else np.empty((len(stars), 0))
        return np.column_stack([network.colours(filled), brightness])

    @property
    def _uses_brightness(self) -> bool:
        return bool(np.isfinite(self.domain_["brightness.brightest"]))

    def _is_poor(self, copies: Photometry) -> Bools:
        has_gap = np.isnan(np.delete(copies.mag, list(self.optional_bands), axis=1)).any(axis=1)
        return np.asarray(has_gap | (Network(self.domain_).excess_noise(copies).max(axis=1) > _POOR_NOISE))

    def _fit_network(
        self, stars: Photometry, y: Ints, teacher: ExtraTreesClassifier, rng: np.random.Generator, bar: tqdm
    ) -> MLPClassifier:
        network = Network(self.domain_)
        boost = np.bincount(y) ** -float(self.flatten)
        is_common = np.bincount(y) > len(y) / len(boost)
        examples = {
            list(self.classes_).index(name): mags
            for name, mags in (self.examples or {}).items()
            if name in self.classes_
        }
        one_of_each = np.unique(y, return_index=True)[1]
        mlp = MLPClassifier(
            self.hidden_layer_sizes, alpha=self.alpha, batch_size=self.batch_size, max_iter=1, warm_start=True
        )
        for rate in np.geomspace(_FIRST_RATE, _LAST_RATE, self.n_rounds):
            rows = np.concatenate([one_of_each, rng.choice(len(y), self.n_copies, p=boost[y] / boost[y].sum())])
            copies, labels = blended(stars, y, rows, self.blend, rng), y[rows]
            if taught := int(self.relabel * self.n_copies):
                shares = teacher.predict_proba(self._seen_by_teacher(copies[-taught:])).cumsum(axis=1)
                labels[-taught:] = (shares[:, :-1] < rng.random((taught, 1))).sum(axis=1)
            enrich(copies, labels, examples, rng)
            luminosity = network.brightness(network.filled(copies.mag), copies.distmod)[:, 0]
            degrade(
                copies,
                self.domain_["error.typical"],
                jitter=self.jitter,
                drop=self.drop,
                optional=list(self.optional_bands),
                rng=rng,
            )
            if self.absolute and self._uses_brightness:
                to_limit = self.domain_["brightness.faintest"][labels] - luminosity
                chance = self.faint * is_common[labels] * np.where(self._is_poor(copies), 1, _WELL_MEASURED)
                copies, labels = with_dimmed(copies, labels, to_limit, chance, rng)
            filled = network.filled(copies.mag)
            brightness = network.brightness(filled, copies.distmod)
            x = network.inputs(copies, filled, brightness, np.isfinite(brightness[:, 0]) * float(self._uses_brightness))
            mlp.set_params(learning_rate_init=rate, random_state=int(rng.integers(2**31)))
            mlp.fit(np.ascontiguousarray(x, np.float32), labels)
            bar.update()
        mlp.coefs_, mlp.intercepts_ = [w.astype(float) for w in mlp.coefs_], [b.astype(float) for b in mlp.intercepts_]
        mlp.intercepts_[-1] -= np.log(boost) if len(boost) > 2 else np.log(boost[1] / boost[0])
        return mlp

    def _predict_proba(self, stars: Photometry) -> Floats:
        network = Network(self.domain_)
        filled = np.where(stars.n_bands[:, None] > 0, network.filled(stars.mag), self.domain_["sed.mean"])
        brightness = network.brightness(filled, stars.distmod)
        x = network.inputs(stars, filled, brightness, network.trust(brightness))
        return np.asarray(np.mean([mlp.predict_proba(x) for mlp in self.networks_], axis=0))

    def _export(self) -> Arrays:
        arrays = self.domain_ | {"networks": np.array(len(self.networks_))}
        for k, mlp in enumerate(self.networks_):
            arrays |= perceptron_arrays(mlp, f"net{k}")
        return arrays
