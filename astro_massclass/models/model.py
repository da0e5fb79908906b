"""A model: fitted arrays and the card that says what they are."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import MassclassError, listed
from ..hints import Bools, Floats, Ints, PathLike
from ..io.limits import BLOCK_ROWS
from ..photometry.stars import MIN_BANDS, Photometry
from ..surveys.records import Band
from .card import Card
from .file import write_model
from .network import Network
from .patterns import PatternForest
from .predictor import Arrays, Predictor
from .schemes import class_named
from .vote import Vote

Priors = str | Mapping[str, float] | None

_PREDICTORS: dict[str, Callable[[Arrays], Predictor]] = {"network": Network, "vote": Vote, "forest": PatternForest}

#: A class with fewer training stars than this is never reliable.
MIN_TRAINING_STARS = 10
# Rounding hides the last bits, which differ with the machine and with a row's place in a matrix product.
_DECIMALS = 8


@dataclass(frozen=True)
class Classification:
    """A model's answer for each row. Rows without a class have NaN probabilities and `best` = -1."""

    probabilities: Floats
    best: Ints
    flags: dict[str, Bools]
    members: dict[str, Floats]

    @property
    def reliable(self) -> Bools:
        """The rows with no flag."""
        return np.asarray(~np.any(list(self.flags.values()), axis=0))


class Model:
    """A trained classifier, from `train` or `load_model`.

    Parameters
    ----------
    card : dict
        The recipe, bands, classes, training data and credit, seed and measured scores.
    arrays : dict of numpy.ndarray
        The fitted parameters.
    name : str, optional
        The bundled name or the file name. A new model is called ``own <recipe>``.
    """

    def __init__(self, card: Card, arrays: Arrays, name: str | None = None) -> None:
        self.card = card
        self.arrays = arrays
        self.name = name or f"own {card['recipe']}"

    def __repr__(self) -> str:
        return f"<Model {self.name}: {' '.join(self.classes)} from {' '.join(band.name for band in self.bands)}>"

    def __reduce__(self) -> tuple[type[Model], tuple[Card, Arrays, str]]:
        return Model, (self.card, self.arrays, self.name)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes, in the order of the probabilities."""
        return tuple(self.card["classes"])

    @cached_property
    def bands(self) -> tuple[Band, ...]:
        """The bands that the model reads."""
        return tuple(Band(**band) for band in self.card["bands"])

    @cached_property
    def sha256(self) -> str:
        """A fingerprint of the fitted parameters, which tells this model from any other of the same name."""
        digest = hashlib.sha256(json.dumps(self.classes).encode())
        for name in sorted(self.arrays):
            digest.update(np.asarray(self.arrays[name]).tobytes())
        return digest.hexdigest()

    @cached_property
    def _predictor(self) -> Predictor:
        return _PREDICTORS[self.card["method"]](self.arrays)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the model to one file.

        Parameters
        ----------
        path : str or os.PathLike
            By custom, it ends in ``.mcmodel``.
        overwrite : bool, optional
            Replace a file that exists.
        """
        write_model(self.card, self.arrays, path, overwrite)

    def predict(self, stars: Photometry, priors: Priors = None, members: bool = False) -> Classification:
        """Classify photometry whose columns are this model's `bands`."""
        weights = self._weights(priors)
        shape = len(stars), len(self.classes)
        probabilities, best = np.full(shape, np.nan, order="F"), np.full(len(stars), -1, np.intp)
        flags = {"too_few_bands": stars.n_bands < MIN_BANDS}
        voters = {name: np.full(shape, np.nan) for name in self.card["members"] if members}
        is_rare = np.array([self.card["training"]["counts"][name] < MIN_TRAINING_STARS for name in self.classes])
        for start in range(0, len(stars), BLOCK_ROWS):
            rows = start + np.flatnonzero(~flags["too_few_bands"][start : start + BLOCK_ROWS])
            if not len(rows):
                continue
            answer = self._predictor(stars[rows])
            p = answer.probabilities
            if weights is not None:
                p = (p + 1e-12) * weights
                p /= p.sum(axis=1, keepdims=True)
            p = p.round(_DECIMALS)
            winner = np.arange(len(rows)), p.argmax(axis=1)
            p[winner] = (p[winner] + 1 - p.sum(axis=1)).round(_DECIMALS)
            probabilities[rows], best[rows] = p, winner[1]
            raised = {
                "low_probability": p[winner] < self.card["min_probability"],
                **answer.flags,
                "rare_class": is_rare[winner[1]],
            }
            for name, flag in raised.items():
                if name not in flags:
                    flags[name] = np.zeros(len(stars), bool)
                flags[name][rows] = flag[winner] if flag.ndim == 2 else flag
            for name, voter in voters.items():
                voter[rows] = answer.members[name].round(_DECIMALS)
        return Classification(probabilities, best, flags, voters)

    def _weights(self, priors: Priors) -> Floats | None:
        """Return the factors that turn the training shares into the user's."""
        if priors is None:
            return None
        trained = np.array([self.card["priors"][name] for name in self.classes])
        if isinstance(priors, str) and priors.lower() == "uniform":
            return np.asarray(1 / trained)
        if not isinstance(priors, Mapping):
            raise MassclassError(f"priors must be 'uniform' or a mapping of class to share, not {priors!r}.")
        shares = np.full(len(trained), np.nan)
        for name, share in priors.items():
            if (known := class_named(str(name), self.classes)) is None:
                raise MassclassError(f"priors names '{name}', but the model's classes are {listed(self.classes)}.")
            if not isinstance(share, int | float | np.number) or not 0 <= share < np.inf:
                raise MassclassError(f"The prior share of {name} must be a number, zero or more, not {share!r}.")
            shares[self.classes.index(known)] = share
        if (rest := np.isnan(shares)).any():
            if np.nansum(shares) > 1 + 1e-9:
                raise MassclassError("The prior shares add up to more than 1. Lower them, or name every class.")
            shares[rest] = max(0, 1 - np.nansum(shares)) * trained[rest] / trained[rest].sum()
        if not shares.any():
            raise MassclassError("At least one prior share must be above zero.")
        return np.asarray(shares / trained)
