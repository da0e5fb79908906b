"""What the recipes ``massive`` and ``sdss`` share: a few small networks, trained on degraded copies of the stars."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import MassclassError
from ..hints import Arrays, Floats, Ints
from ..models.network import Network
from ..photometry.stars import MIN_BANDS, Photometry
from ..progress import progress_bar
from .base import PhotometricClassifier, require_stars
from .export import perceptron_arrays
from .perceptron import Trainer

# The learning rate of the last round, low enough for the weights to settle.
_LAST_RATE = 2e-4


class CopyBudget(NamedTuple):
    """The copies in a round, unless the user says: so many for each star, within limits."""

    per_star: int
    fewest: int
    most: int


class NetworkEnsemble(PhotometricClassifier):
    """Trains the networks and averages them. A subclass describes the stars and makes the copies."""

    hidden_layer_sizes: tuple[int, ...]
    alpha: float
    batch_size: int
    learning_rate_init: float
    n_networks: int
    n_rounds: int
    n_copies: int | None
    flatten: float
    examples: Mapping[str, Floats] | None
    verbose: bool
    random_state: int | None
    _budget: ClassVar[CopyBudget]

    def _describe_domain(self, stars: Photometry, y: Ints, rng: np.random.Generator) -> Arrays:
        """Return all the arrays of a `Network` except its weights."""
        raise NotImplementedError

    def _copies(self, stars: Photometry, y: Ints, rng: np.random.Generator) -> Iterator[tuple[Photometry, Ints]]:
        """Yield, without end, the copies of a round and their classes. Every class must be among them."""
        raise NotImplementedError

    def _inputs_of_network(self, k: int, x: np.ndarray) -> np.ndarray:
        """Return the inputs that network `k` reads."""
        return x

    def _fit(self, stars: Photometry, y: Ints) -> None:
        if min(self.n_networks, self.n_rounds, 1 if self.n_copies is None else self.n_copies) < 1:
            raise MassclassError("n_networks, n_rounds and n_copies must be 1 or more.")
        usable = stars.n_bands >= min(MIN_BANDS, stars.mag.shape[1])
        stars, y = stars[usable], y[usable]
        require_stars(self.classes_, y, 1, "Training", "Stars need three bands to count.")
        rng = np.random.default_rng(self.random_state)
        batch_size = min(self.batch_size, self.n_copies or self.batch_size)
        trainers = [Trainer(self.hidden_layer_sizes, self.alpha, batch_size) for _ in range(self.n_networks)]
        # One thread: it is no slower at this size, and the same seed then gives the same model on any number of cores.
        with threadpool_limits(1), progress_bar("Training", self.n_rounds, self.verbose) as bar:
            self.domain_ = self._describe_domain(stars, y, rng)
            rates = np.geomspace(self.learning_rate_init, _LAST_RATE, self.n_rounds)
            for rate, (copies, labels) in zip(rates, self._copies(stars, y, rng), strict=False):
                x = self._training_inputs(copies)
                for k, trainer in enumerate(trainers):
                    trainer.round(self._inputs_of_network(k, x), labels, rate, rng)
                bar.update()
        self.networks_ = [trainer.network for trainer in trainers]
        boost = self._oversampling(y)
        for mlp in self.networks_:  # with two classes, the one output is the log of the odds
            mlp.intercepts_[-1] -= np.log(boost if len(boost) > 2 else boost[1] / boost[0])

    def _copies_in_a_round(self, n_stars: int) -> int:
        per_star, fewest, most = self._budget
        return self.n_copies or int(np.clip(per_star * n_stars, fewest, most))

    def _oversampling(self, y: Ints) -> Floats:
        """Return the factor by which each class is oversampled among the copies."""
        return np.asarray(np.bincount(y) ** -float(self.flatten))

    @property
    def _uses_brightness(self) -> bool:
        return bool(np.isfinite(self.domain_["brightness.brightest"]))

    def _examples_by_code(self) -> dict[int, Floats]:
        classes = list(self.classes_)
        return {classes.index(name): mags for name, mags in (self.examples or {}).items() if name in classes}

    def _training_inputs(self, copies: Photometry) -> np.ndarray:
        """Return the copies' inputs. Their brightness, if known, has its full weight however faint they are."""
        network = Network(self.domain_)
        filled = network.filled(copies.mag)
        brightness = network.brightness(filled, copies.distmod)
        trust = np.isfinite(brightness[:, 0]) * float(self._uses_brightness)
        return np.ascontiguousarray(network.inputs(copies, filled, brightness, trust, np.float32))

    def _predict_proba(self, stars: Photometry) -> Floats:
        network = Network(self.domain_)
        filled = network.filled(stars.mag)
        brightness = network.brightness(filled, stars.distmod)
        x = network.inputs(stars, filled, brightness, network.trust(brightness))
        answers = [mlp.predict_proba(self._inputs_of_network(k, x)) for k, mlp in enumerate(self.networks_)]
        return np.asarray(np.mean(answers, axis=0))

    def _export(self) -> Arrays:
        arrays = self.domain_ | {"networks": np.array(len(self.networks_))}
        for k, mlp in enumerate(self.networks_):
            arrays |= perceptron_arrays(mlp, f"net{k}")
        return arrays
