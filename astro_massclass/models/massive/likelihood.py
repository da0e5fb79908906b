"""The likelihood of a row's colours for each kind of source, at the row's luminosity.

The network gives the probability of each kind among its training copies. How many copies each kind had at each
luminosity is stored with it, and is divided out here. What is left knows nothing of how common a kind is.
"""

from __future__ import annotations

import numpy as np

from ...hints import Arrays, Floats, Singles
from ...sed.conditioning import Spectrum
from ..predictor import perceptron_scores
from .curves import Curves

#: The place in `Spectrum.magnitudes` of J, on which any set of filters bears.
PIVOT = 1
#: That of [3.6], which dust hardly dims.
INFRARED = 2


def counted_magnitude(arrays: Arrays, magnitudes: Floats) -> Floats:
    """Return the magnitude by which the host's sources are counted: J, or what J would be without dust.

    A star that is faint in J because of its dust is none of the many faint giants.
    """
    return np.asarray(np.minimum(magnitudes[PIVOT], magnitudes[INFRARED] + arrays["likelihood.reddest"]))


def network_inputs(arrays: Arrays, spectrum: Spectrum, distmod: Floats, metallicity: Floats) -> Singles:
    """Return the colours, their widths, the absolute magnitudes, whether those are unknown, and the metallicity.

    Each is a row, and is scaled to about 1.
    """
    n = len(spectrum.colours)
    x = np.empty((2 * n + len(spectrum.magnitudes) + 2, len(distmod)), np.float32)
    np.multiply(spectrum.colours, arrays["sed.scale"][:, None], out=x[:n], casting="same_kind")
    x[:n] *= 2 / np.sqrt(1 + np.abs(x[:n]))  # long tails would swamp the stellar locus
    x[n : 2 * n] = spectrum.widths
    x[n : 2 * n] = 3 * x[n : 2 * n] - 1.5
    is_known = np.isfinite(distmod)
    pivot = spectrum.magnitudes[PIVOT]
    absolute = np.clip(pivot - np.where(is_known, distmod, 0), *arrays["likelihood.luminosities"])
    x[2 * n : -2] = 0.6 * is_known * (spectrum.magnitudes + (absolute - pivot + 7))
    x[-2] = ~is_known
    x[-1] = 2 * np.clip(metallicity, *arrays["likelihood.metallicities"]) + 0.6
    return x


class Likelihood:
    """The network, less the prior that it was trained with."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._copies = Curves(arrays["prior.luminosities"], arrays["likelihood.copies"])
        self._all_copies = arrays["likelihood.all_copies"].astype(np.float32)[:, None]

    def __call__(self, spectrum: Spectrum, distmod: Floats, metallicity: Floats) -> Singles:
        """Return the log-likelihood, up to a constant for each source. The last row is for mismatched photometry."""
        scores = perceptron_scores(self._arrays, "net", network_inputs(self._arrays, spectrum, distmod, metallicity))
        copies = self._copies(counted_magnitude(self._arrays, spectrum.magnitudes) - distmod)
        copies[:, np.isnan(distmod)] = self._all_copies
        scores -= copies
        return scores
