"""The method of the recipe ``massive``, for a few hundred or thousand labelled stars in other galaxies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.utils import Tags

from ..hints import Arrays, Bools, Floats, Ints
from ..models.network import Network
from ..photometry.stars import Photometry
from .augmentation import blended, degrade, enrich, with_dimmed
from .domain import describe_domain
from .ensemble import CopyBudget, NetworkEnsemble

# The forest that relabels is slow, so it sees as many blends as this many rounds have, and all rounds draw on those.
_ROUNDS_OF_BLENDS = 3
# Faint sources mostly come with gaps, or with noise above this many magnitudes.
_POOR_NOISE = 0.1
# Copies with neither are dimmed less often, by this factor.
_WELL_MEASURED = 0.3


class NetworkClassifier(NetworkEnsemble):
    """A small network, trained on copies of the stars that are blended, dimmed, lose bands and gain noise.

    The method of the recipe ``massive``. It reads colours, and absolute magnitudes where the distance is known.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default (128, 32)
        As for `~sklearn.neural_network.MLPClassifier`, like the next three.
    alpha : float, default 0.05
        The strength of the L2 penalty.
    batch_size : int, default 256
        The copies in a batch.
    learning_rate_init : float, default 0.006
        The learning rate of the first round. It falls to 0.0002 in the last.
    n_networks : int, default 1
        How many networks are averaged.
    n_rounds : int, default 40
        How many sets of fresh copies each network sees.
    n_copies : int, optional
        The copies in a set. By default there are 35 for each star, from 10,000 to 50,000.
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

    _budget = CopyBudget(per_star=35, fewest=10_000, most=50_000)

    def __init__(
        self,
        *,
        hidden_layer_sizes: tuple[int, ...] = (128, 32),
        alpha: float = 0.05,
        batch_size: int = 256,
        learning_rate_init: float = 0.006,
        n_networks: int = 1,
        n_rounds: int = 40,
        n_copies: int | None = None,
        blend: float = 0.5,
        jitter: float = 0.02,
        drop: float = 0.5,
        relabel: float = 0.8,
        flatten: float = 0.0,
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
        self.learning_rate_init = learning_rate_init
        self.n_networks = n_networks
        self.n_rounds = n_rounds
        self.n_copies = n_copies
        self.blend = blend
        self.jitter = jitter
        self.drop = drop
        self.relabel = relabel
        self.flatten = flatten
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
        tags.classifier_tags.poor_score = True
        return tags

    def _describe_domain(self, stars: Photometry, y: Ints, rng: np.random.Generator) -> Arrays:
        return describe_domain(stars, y, self.fade, rng)

    def _copies(self, stars: Photometry, y: Ints, rng: np.random.Generator) -> Iterator[tuple[Photometry, Ints]]:
        n_copies = self._copies_in_a_round(len(y))
        blends, chances = self._blends(stars, y, n_copies * min(self.n_rounds, _ROUNDS_OF_BLENDS), rng)
        network, examples = Network(self.domain_), self._examples_by_code()
        is_common = np.bincount(y) > len(y) / len(self.classes_)
        one_of_each = np.unique(y, return_index=True)[1]
        while True:
            rows, labels = np.divmod(rng.choice(chances.size, n_copies, p=chances.ravel()), len(self.classes_))
            copies = Photometry.from_matrix(
                np.vstack([stars[one_of_each].matrix(), blends[rows].matrix()]), stars.mag.shape[1]
            )
            labels = np.concatenate([y[one_of_each], labels])
            enrich(copies, labels, examples, rng)
            luminosity = network.brightness(network.filled(copies.mag), copies.distmod)[:, 0]
            typical, optional = self.domain_["error.typical"], list(self.optional_bands)
            degrade(copies, typical, jitter=self.jitter, drop=self.drop, optional=optional, rng=rng)
            if self._uses_brightness:
                to_limit = self.domain_["brightness.faintest"][labels] - luminosity
                chance = self.faint * is_common[labels] * np.where(self._is_poorly_measured(copies), 1, _WELL_MEASURED)
                copies, labels = with_dimmed(copies, labels, to_limit, chance, rng)
            yield copies, labels

    def _blends(self, stars: Photometry, y: Ints, size: int, rng: np.random.Generator) -> tuple[Photometry, Floats]:
        """Return stars that were moved towards classmates, and how often each is drawn as each class."""
        # Rare stars get more blends, each of which counts for less.
        boost = self._oversampling(y)
        rows = rng.choice(len(y), size, p=boost[y] / boost[y].sum())
        blends, chances = blended(stars, y, rows, self.blend, rng), np.eye(len(self.classes_))[y[rows]]
        if self.relabel:
            forest = ExtraTreesClassifier(100, min_samples_leaf=2, max_features=0.4, random_state=self.random_state)
            forest.fit(self._forest_inputs(stars), y)
            chances += self.relabel * (forest.predict_proba(self._forest_inputs(blends)) - chances)
        chances *= boost / boost[y[rows], None]
        return blends, chances / chances.sum()

    def _forest_inputs(self, stars: Photometry) -> Floats:
        network = Network(self.domain_)
        filled = network.filled(stars.mag)
        brightness = network.brightness(filled, stars.distmod) if self._uses_brightness else np.empty((len(stars), 0))
        return np.column_stack([network.colours(filled), brightness])

    def _is_poorly_measured(self, copies: Photometry) -> Bools:
        has_gap = np.isnan(np.delete(copies.mag, list(self.optional_bands), axis=1)).any(axis=1)
        return np.asarray(has_gap | (Network(self.domain_).excess_noise(copies).max(axis=1) > _POOR_NOISE))
