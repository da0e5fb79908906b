"""What the kinds of predictor have in common."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ..hints import Arrays, Bools, Floats, Ints
from ..photometry.stars import Photometry

# Sources go through a network this many at a time, which keeps the layers in the processor's cache.
_TILE = 1024


@dataclass(frozen=True)
class Prediction:
    """Probabilities with a row for each star, and what speaks against trusting them.

    Attributes
    ----------
    flags
        Given the place of each star's class, returns the stars that have each flag.
    members
        The probabilities of each member of a vote.
    prior
        What the probabilities would be for each star if nothing but its magnitude and place were known. None if they
        would be the training shares.
    totals
        Returns how many sources each class has under that prior, which ``priors=`` replaces.
    has_class
        The stars that said enough for a class; None if all did.
    magnitude
        The apparent magnitude that `prior` depends on.
    """

    probabilities: Floats
    flags: Callable[[Ints], Mapping[str, Bools]]
    members: dict[str, Floats] = field(default_factory=dict)
    prior: Floats | None = None
    totals: Callable[[], Floats] | None = None
    has_class: Bools | None = None
    magnitude: Floats | None = None


class Predictor(Protocol):
    """Turns photometry into probabilities. It is made from `Arrays`."""

    def __call__(self, stars: Photometry) -> Prediction:
        """Classify stars that have enough bands."""


def _layers(arrays: Arrays, prefix: str) -> list[np.ndarray]:
    """Return a network's matrices, without the units that training left dead. A last unit of 1 carries the offsets."""
    n_layers = sum(name.startswith(f"{prefix}.w") for name in arrays)
    layers, inputs = [], np.arange(len(arrays[f"{prefix}.w0"]))
    for k in range(n_layers):
        matrix = np.vstack([arrays[f"{prefix}.w{k}"][inputs], arrays[f"{prefix}.b{k}"]]).T
        if k + 1 < n_layers:
            inputs = np.flatnonzero(arrays[f"{prefix}.w{k + 1}"].any(axis=1))
            matrix = np.vstack([matrix[inputs], np.arange(matrix.shape[1]) == matrix.shape[1] - 1])
        layers.append(matrix)
    return layers


def perceptron_scores(arrays: Arrays, prefix: str, x: np.ndarray) -> np.ndarray:
    """Return the outputs of the ReLU network under `prefix`, in the precision of `x`. Each source is a column."""
    layers = [np.ascontiguousarray(matrix, x.dtype) for matrix in _layers(arrays, prefix)]
    inputs, outputs = np.ones((len(x) + 1, _TILE), x.dtype), [np.empty((len(one), _TILE), x.dtype) for one in layers]
    scores, zeros = np.empty((len(layers[-1]), x.shape[1]), x.dtype), [np.zeros_like(one) for one in outputs]
    for start in range(0, x.shape[1], _TILE):
        # A short tile is filled up, so that a source's last digits don't depend on the length of its table.
        n = min(_TILE, x.shape[1] - start)
        inputs[:-1, :n] = x[:, start : start + n]
        values = np.matmul(layers[0], inputs, out=outputs[0])
        for matrix, zero, output in zip(layers[1:], zeros, outputs[1:], strict=False):
            values = np.matmul(matrix, np.maximum(values, zero, out=values), out=output)  # twice as fast as with a 0
        scores[:, start : start + n] = values[:, :n]
    return scores


def perceptron(arrays: Arrays, prefix: str, x: np.ndarray) -> np.ndarray:
    """Return the probabilities of the ReLU network under `prefix`, in the precision of its weights.

    Each source is a row.
    """
    scores = perceptron_scores(arrays, prefix, x.T.astype(arrays[f"{prefix}.w0"].dtype, copy=False))
    if len(scores) == 1:  # with two classes, the one output is the log of the odds
        scores = np.vstack([np.zeros_like(scores), scores])
    scores = np.exp(scores - scores.max(axis=0))
    return np.asarray((scores / scores.sum(axis=0)).T)
