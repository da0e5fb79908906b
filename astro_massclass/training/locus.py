"""The method of the recipe ``sdss``, for many thousands of labelled field stars."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from ..hints import Arrays, Floats, Ints
from ..models.network import Network
from ..models.sdss.locus import waves
from ..photometry.stars import Photometry
from .augmentation import degrade, enrich, kernel_shifts, nearest_classmates
from .domain import describe_domain, describe_locus
from .ensemble import CopyBudget, NetworkEnsemble

# In the search for classmates, this many magnitudes of brightness count as much as the spread of a colour.
_MAGNITUDE_SCALE = 3.0


class LocusClassifier(NetworkEnsemble):
    """Small networks that resolve the stellar locus, trained on copies of the stars that lose bands and gain noise.

    The method of the recipe ``sdss``. It reads colours and apparent magnitudes, and needs thousands of stars.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default (96, 64)
        As for `~sklearn.neural_network.MLPClassifier`, like the next three.
    alpha : float, default 0.01
        The strength of the L2 penalty.
    batch_size : int, default 256
        The copies in a batch.
    learning_rate_init : float, default 0.016
        The learning rate of the first round. It falls to 0.0002 in the last.
    n_networks : int, default 6
        How many networks are averaged.
    n_rounds : int, default 14
        How many sets of fresh copies each network sees.
    n_copies : int, optional
        The copies in a set. By default there are four for each star, from 6,000 to 150,000.
    drop : float, default 0.2
        The share of copies that lose bands; about as many get noise.
    flatten : float, default 0.45
        From 0 to 1: how far rare classes are oversampled. The networks are corrected back to the true shares.
    smooth : float, default 1
        How far the copies of rare classes are scattered about their stars; 1 suits classes of a few hundred.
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
    >>> LocusClassifier(n_networks=2).fit(ugriz, classes).predict_proba(others)  # doctest: +SKIP
    """

    _budget = CopyBudget(per_star=4, fewest=6_000, most=150_000)

    def __init__(
        self,
        *,
        hidden_layer_sizes: tuple[int, ...] = (96, 64),
        alpha: float = 0.01,
        batch_size: int = 256,
        learning_rate_init: float = 0.016,
        n_networks: int = 6,
        n_rounds: int = 14,
        n_copies: int | None = None,
        drop: float = 0.2,
        flatten: float = 0.45,
        smooth: float = 1.0,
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
        self.drop = drop
        self.flatten = flatten
        self.smooth = smooth
        self.examples = examples
        self.verbose = verbose
        self.n_bands = n_bands
        self.random_state = random_state

    def _describe_domain(self, stars: Photometry, y: Ints, rng: np.random.Generator) -> Arrays:
        domain = describe_domain(stars, y, None, rng)
        return domain | describe_locus(Network(domain).filled(stars.mag))

    def _copies(self, stars: Photometry, y: Ints, rng: np.random.Generator) -> Iterator[tuple[Photometry, Ints]]:
        n_copies = self._copies_in_a_round(len(y))
        network, examples = Network(self.domain_), self._examples_by_code()
        one_of_each, chance = np.unique(y, return_index=True)[1], self._oversampling(y)[y]
        real = network.filled(stars.mag)
        if self.smooth:
            places = np.column_stack([network.scaled_colours(real), real.mean(axis=1) / _MAGNITUDE_SCALE])
            classmates = nearest_classmates(places, y)
        while True:
            rows = np.concatenate([one_of_each, rng.choice(len(y), n_copies, p=chance / chance.sum())])
            copies, labels = stars[rows], y[rows]
            if self.smooth:
                copies.mag[:] += self.smooth * kernel_shifts(real, y, classmates[rows], rng)
            enrich(copies, labels, examples, rng)
            degrade(copies, self.domain_["error.typical"], jitter=0, drop=self.drop, optional=[], rng=rng)
            yield copies, labels

    def _inputs_of_network(self, k: int, x: np.ndarray) -> np.ndarray:
        """Keep the waves from every other network: sharp and smooth ones err differently."""
        if k % 2 == 0:
            return x
        one_star = Network(self.domain_).locus_inputs(self.domain_["sed.mean"][None])
        return x[:, : -waves(one_star).shape[1]]
