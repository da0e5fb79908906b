"""The models of the fit: each a photosphere in its surroundings, which stands for the stars that are like it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...hints import Floats
from ...sed.estimates import SUN_TEFF
from ...sed.grid import GLOWING
from .circumstellar import Dust, with_disc, with_wind
from .spectral_libraries import Libraries
from .wavelength_grid import GRID, scaled

# Colours change fastest among the cool stars, so the steps in temperature are finest there.
_BARE = (
    2950, 3300, 3550, 3800, 4100, 4500, 5100, 6000, 7200, 8600, 10_500, 13_000, 16_500, 21_000, 26_500, 33_000,
    40_000, 47_000,
)  # fmt: skip
# A model's spread in a parameter is this share of the step to the next, so that together they leave no gaps.
_OVERLAP = 0.55
# The spread of log g about a supergiant's. It sets the Balmer jump.
_GRAVITY_SPREAD = 0.5
# Where the light of each kind of surroundings is compared with the photosphere's, in micron.
_NEIGHBOUR_AT = 3.6
_GLOW_AT = 8.0
# The temperature of the cool star that shares a hot star's beam in the infrared.
_NEIGHBOUR_TEFF = 3100
# The equivalent width of H alpha in angstroms, for each unit of glow about a hot star, and at most.
_GAS_FOR_GLOW = 1.0
_MOST_GAS = 2000.0


class Light(NamedTuple):
    """A model's spectrum as it is seen; its photosphere's alone; and the light that its surroundings add."""

    seen: Floats
    photosphere: Floats
    added: Floats


@dataclass(frozen=True)
class ModelStar:
    """A star in its surroundings. Its temperature and one further parameter are free, within Gaussian spreads.

    Attributes
    ----------
    star : {"normal", "carbon", "WN", "WC"}
    surroundings : {"none", "silicates", "soot", "wind", "disc", "neighbour", "glow", "blend"}
        A blend is glow, in a beam whose starlight need not be that of the optical source.
    amount
        Of the surroundings: a shell's optical depth in V, the share of the starlight that a disc gives back, or
        the ratio of the added light to the photosphere's. For a bare star, the further parameter is log g.
    amount_spread
        In the natural logarithm of `amount`.
    share
        How many such stars there are for each bare star of the same temperature and luminosity, in round numbers.
    inner
        The temperature of a shell's inner edge, in K.
    """

    star: str
    log_teff: float
    log_teff_spread: float
    surroundings: str = "none"
    amount: float = 0.0
    amount_spread: float = 0.0
    share: float = 1.0
    inner: float = 1000.0

    def light(self, libraries: Libraries, metallicity: float, warmer: float = 0.0, further: float = 0.0) -> Light:
        """Return the spectra for one solar luminosity, with the two free parameters moved by so many spreads."""
        log_teff = self.log_teff + warmer * self.log_teff_spread
        gravity = further * _GRAVITY_SPREAD if self.surroundings == "none" else 0.0
        star = self._photosphere(libraries, log_teff, gravity, metallicity)
        amount = self.amount * np.exp(further * self.amount_spread)
        if dust := self._shell_dust(libraries):
            seen = dust.shell(star, amount, self.inner)
            return Light(seen, star, seen - dust.dimmed(star, amount))
        seen = self._with_light(libraries, star, amount)
        return Light(seen, star, seen - star)

    def log_mass_loss(self, libraries: Libraries) -> float:
        """Return log10 of a shell's solar masses a year, for one solar luminosity; NaN for other surroundings."""
        dust = self._shell_dust(libraries)
        return float(np.log10(dust.mass_loss(self.amount, 0.0, self.inner))) if dust else np.nan

    def _shell_dust(self, libraries: Libraries) -> Dust | None:
        if self.surroundings == "silicates":
            return libraries.silicates
        return libraries.carbon if self.surroundings == "soot" else None

    def _photosphere(self, libraries: Libraries, log_teff: float, gravity: float, metallicity: float) -> Floats:
        if self.star == "carbon":
            return libraries.photospheres.carbon_agb(log_teff)
        if self.star in ("WN", "WC"):
            return libraries.photospheres.wolf_rayet(self.star, log_teff, metallicity)
        # The gravity of 12 solar masses at log L = 4.7, which no main-sequence star exceeds by much.
        log_g = min(0.82 + 4 * (log_teff - np.log10(SUN_TEFF)), 3.9)
        return libraries.photospheres(log_teff, log_g + gravity, metallicity)

    def _with_light(self, libraries: Libraries, star: Floats, amount: float) -> Floats:
        if self.surroundings == "wind":
            return with_wind(star, amount)
        if self.surroundings == "disc":
            return with_disc(with_wind(star, 1.0), amount)
        if self.surroundings == "neighbour":
            # Sharper images resolve the pair, so the neighbour shows only in the infrared.
            cool = libraries.photospheres(np.log10(_NEIGHBOUR_TEFF), 0.0) * np.interp(GRID, [0.8, 1.2], [0, 1])
            return np.asarray(star + amount * scaled(cool, star, _NEIGHBOUR_AT))
        if self.surroundings in GLOWING:
            glow = amount * scaled(libraries.extended.glow, star, _GLOW_AT)
            if self.log_teff > 4.3:  # hot enough to ionise the gas
                star = libraries.extended.with_lines(star, min(_GAS_FOR_GLOW * amount, _MOST_GAS))
            return np.asarray(star + glow)
        return star


def _series(
    star: str, surroundings: str, teff: tuple[float, ...], spread: float, shares: dict[float, float], step: float,
    inner: float = 1000.0,
) -> Iterator[ModelStar]:  # fmt: skip
    """Yield a model for each temperature and amount. `shares` is by amount, and amounts differ by the factor `step`."""
    for kelvin in teff:
        for amount, share in shares.items():
            yield ModelStar(star, np.log10(kelvin), spread, surroundings, amount, _OVERLAP * np.log(step), share, inner)


def all_models() -> list[ModelStar]:
    """Return the models that ship."""
    log_teff = np.log10(_BARE)
    bare = [ModelStar("normal", *pair) for pair in zip(log_teff, _OVERLAP * np.gradient(log_teff), strict=True)]
    red = (3200, 3600, 4000)
    return [
        *bare,
        # Thin shells are detached or clumpy, and so cooler than dust that is forming.
        *_series("normal", "silicates", red, 0.024, {0.03: 0.25, 0.1: 0.15}, 3.3, inner=500),
        *_series("normal", "silicates", red, 0.024, {0.35: 0.08}, 3.3, inner=700),
        *_series("normal", "silicates", (3100, 3650), 0.035, {1.0: 0.03}, 2.5, inner=900),
        *_series("normal", "silicates", (3100, 3650), 0.035, {2.2: 0.015, 4.5: 0.008}, 2),
        *_series("normal", "silicates", (3400,), 0.05, {9: 0.004, 18: 0.002, 36: 0.001}, 2),
        *_series("normal", "silicates", (5600,), 0.1, {0.05: 0.03, 0.3: 0.015}, 6, inner=500),
        *_series("normal", "silicates", (5600,), 0.08, {1.5: 0.002}, 2.5, inner=500),
        *_series("normal", "soot", (3650,), 0.035, {1.2: 0.002, 3: 0.0008, 7: 0.0004}, 2.4),
        ModelStar("carbon", np.log10(3200), 0.05),
        *_series("carbon", "soot", (3000,), 0.05, {0.3: 0.6, 1.2: 0.3, 3: 0.15, 7: 0.08, 16: 0.04, 40: 0.01}, 2.4),
        *_series("carbon", "soot", (3000,), 0.05, {90: 0.005, 200: 0.002}, 2.2),
        *_series("normal", "wind", (10_000, 17_000, 30_000), 0.12, {0.2: 0.2, 1.2: 0.06}, 6),
        *_series("normal", "disc", (11_000, 24_000), 0.15, {0.004: 0.002, 0.025: 0.002, 0.15: 0.002}, 6),
        ModelStar("WN", np.log10(38_000), 0.08),
        ModelStar("WN", np.log10(65_000), 0.12),
        ModelStar("WC", np.log10(75_000), 0.12),
        *_series("WC", "disc", (60_000,), 0.1, {0.01: 0.05}, 20),
        *_series("normal", "neighbour", (12_000, 27_000), 0.17, {1.5: 0.1, 10: 0.05}, 7),
        *_series("normal", "glow", (3750,), 0.032, {1.2: 0.02, 5: 0.02, 20: 0.02, 80: 0.01, 320: 0.005}, 4),
        *_series("normal", "blend", (3500,), 0.05, {2: 0.005, 8: 0.005, 32: 0.005, 130: 0.005}, 4),
        *_series("normal", "blend", (8000,), 0.15, {15: 0.005, 90: 0.005, 500: 0.005}, 6),
        *_series("normal", "glow", (8000,), 0.18, {3: 0.02, 20: 0.02, 130: 0.01}, 6.5),
        *_series("normal", "glow", (28_000,), 0.13, {4: 0.02, 25: 0.02, 150: 0.02, 900: 0.02, 5000: 0.01}, 6),
    ]
