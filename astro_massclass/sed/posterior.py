"""The fit's answer: for each star, a mixture of Gaussians over the parameters of the models that suit it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from ..hints import Floats, Ints, Singles

#: The parameters. The first three are counted in spreads from a model's own values. `FAINTER` is in magnitudes, from
#: one solar luminosity.
REDDER, WARMER, FURTHER, FAINTER = range(4)


class Estimate(NamedTuple):
    """Means and variances."""

    value: np.ndarray
    variance: np.ndarray

    @property
    def error(self) -> Floats:
        """The standard deviations."""
        return np.sqrt(self.variance, dtype=float)


@dataclass
class SedPosterior:
    """Solutions, in the order of their stars. Each star has one at least.

    Attributes
    ----------
    star, model
        Whose solution each is, and with which of the fitter's models.
    log_weight
        Up to a constant for each star.
    massive
        The share of the classes' weight that goes to stars over 8 solar masses.
    mean, covariance
        Of the parameters, with the solutions along the last axis.
    """

    star: Ints
    model: Ints
    log_weight: Singles
    massive: Singles
    mean: Singles
    covariance: Singles

    @cached_property
    def starts(self) -> Ints:
        """The place of each star's first solution."""
        return np.flatnonzero(np.diff(self.star, prepend=-1))

    @cached_property
    def weight(self) -> Singles:
        """The probability of each solution."""
        relative = np.exp(self.log_weight - np.maximum.reduceat(self.log_weight, self.starts)[self.star])
        return np.asarray(relative / self.total(relative)[self.star])

    @cached_property
    def best(self) -> Ints:
        """The place of each star's most probable solution."""
        places = np.flatnonzero(self.weight == np.maximum.reduceat(self.weight, self.starts)[self.star])
        return np.asarray(places[np.diff(self.star[places], prepend=-1) > 0])

    def _arrays(self) -> list[np.ndarray]:
        return [getattr(self, field.name) for field in fields(self)]

    def within(self, reach: float) -> SedPosterior:
        """Drop the solutions whose log weight is more than `reach` below their star's best.

        The other weights fade to nothing towards there, so that the answer does not jump as one comes or goes.
        """
        above = self.log_weight - np.maximum.reduceat(self.log_weight, self.starts)[self.star] + reach
        kept = replace(self, log_weight=above)
        if (above <= 0).any():
            kept = SedPosterior(*(values.compress(above > 0, axis=-1) for values in kept._arrays()))
        return replace(kept, log_weight=np.log(np.expm1(kept.log_weight)))

    def replaced(self, stars: Ints, new: SedPosterior) -> SedPosterior:
        """Return the posterior with the solutions of `new` for some of its stars."""
        old = replace(self, star=np.where(np.isin(self.star, stars), -1, self.star))
        pairs = zip(old._arrays(), replace(new, star=stars[new.star])._arrays(), strict=True)
        both = [np.concatenate(pair, axis=-1) for pair in pairs]
        order = np.argsort(both[0], kind="stable")[(old.star < 0).sum() :]
        return SedPosterior(*(values.take(order, axis=-1) for values in both))

    def total(self, values: np.ndarray) -> np.ndarray:
        """Add up the values of each star's solutions."""
        return np.add.reduceat(values, self.starts)

    def linear(self, constant: np.ndarray | float, slopes: Mapping[int, np.ndarray | float]) -> Estimate:
        """Return, for each solution, a quantity that is linear in the parameters."""
        value = sum((slope * self.mean[k] for k, slope in slopes.items()), constant)
        variance = sum(
            (1 + (j < k)) * first * second * self.covariance[j, k]
            for j, first in slopes.items()
            for k, second in slopes.items()
            if j <= k
        )
        return Estimate(np.asarray(value), np.asarray(variance))

    def average(self, quantity: Estimate, among: np.ndarray | None = None) -> Estimate:
        """Return each star's mean and variance of a quantity: over all of its solutions, or else those `among`."""
        weight = self.weight
        if among is not None:
            weight = weight * among
            with np.errstate(invalid="ignore"):
                weight /= self.total(weight)[self.star]
        mean = self.total(weight * quantity.value)
        return Estimate(mean, self.total(weight * (quantity.variance + (quantity.value - mean[self.star]) ** 2)))

    def require(self, places: Ints, margin: Singles, slopes: Singles, noise: Singles | float) -> None:
        """Learn that ``margin + slopes @ parameters`` is positive, but for Gaussian noise of this variance.

        That cuts the Gaussians at `places`. Each is replaced by the one with the same first two moments.
        """
        mean, covariance = self.mean[:, places], self.covariance[:, :, places]
        pull = (covariance * slopes).sum(axis=1)
        spread = np.sqrt((pull * slopes).sum(axis=0) + noise)
        sigmas = ((margin + (slopes * mean).sum(axis=0)) / spread).astype(float)
        log_share = log_ndtr(sigmas)
        # The mean of a unit Gaussian that is cut there.
        shift = np.exp(-0.5 * sigmas**2 - log_share) / np.sqrt(2 * np.pi)
        pull /= spread
        self.log_weight[places] += log_share
        self.mean[:, places] = mean + pull * shift
        self.covariance[:, :, places] = covariance - pull * pull[:, None] * np.clip(shift * (shift + sigmas), 0, 1)
