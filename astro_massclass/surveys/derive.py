"""Derive the bands' figures from their response curves: ``python -m astro_massclass.surveys.derive``.

It needs astro-sedpy, speclite and dust_extinction, which the extra ``rebuild`` installs. Classifying needs none.
"""

from __future__ import annotations

import json

import numpy as np
from astropy import units as u

from ..hints import Floats
from .builtin import FIGURES, SURVEYS

#: Extinction at 1 micron for each magnitude of E(B-V) in the map of Schlegel et al. 1998, and the temperature of the
#: star that the coefficients are for: both as in Schlafly & Finkbeiner 2011.
_AT_ONE_MICRON, _TEMPERATURE = 0.78 * 1.32, 7000.0
# The law of Fitzpatrick 1999 ends here, in micron.
_JOIN = 3.3


def response(curve: str) -> tuple[Floats, Floats]:
    """Return wavelengths in micron, and the share of a flat-spectrum source's photons at each."""
    if "-" in curve:
        from speclite.filters import load_filter

        found = load_filter(curve)
        angstrom, transmission = found.wavelength, found.response
    else:
        from sedpy.observate import Filter

        found = Filter(curve)
        angstrom, transmission = found.wavelength, found.transmission
    micron = np.geomspace(angstrom[0], angstrom[-1], 2000) / 1e4
    weights = np.interp(micron, angstrom / 1e4, transmission)
    # Red leaks and noise in the wings would dominate for very red or very blue sources.
    weights[weights < 0.003 * weights.max()] = 0
    return micron, weights / weights.sum()


def extinction_law(micron: Floats) -> Floats:
    """Return the extinction for each magnitude of E(B-V) on the scale of Schlegel et al. 1998.

    The law is that of Fitzpatrick 1999 for R_V = 3.1, continued into the mid-infrared by that of Gordon et al. 2023.
    """
    from dust_extinction.parameter_averages import F99, G23

    near, far = F99(Rv=3.1), G23(Rv=3.1)
    law = near(np.clip(micron, 0.1001, _JOIN) * u.micron)
    law *= far(np.clip(micron, _JOIN, 31.9) * u.micron) / far(_JOIN * u.micron)
    return np.asarray(law * _AT_ONE_MICRON / near(1 * u.micron))


def planck(micron: Floats, temperature: float) -> Floats:
    """Return a black body's flux density for each unit of frequency, on an arbitrary scale."""
    return np.asarray(micron**-3.0 / np.expm1(np.minimum(14388 / (micron * temperature), 500)))


def figures(curve: str) -> list[float]:
    """Return the pivot wavelength, the width, AB minus Vega, and the extinction coefficient."""
    from sedpy.observate import vega

    micron, weights = response(curve)
    pivot = np.sqrt(weights @ micron**2)  # the grid is even in log wavelength
    low, high = np.interp([0.12, 0.88], np.cumsum(weights), micron)
    angstrom, f_lambda = vega.T
    vega_jy = np.interp(micron, angstrom / 1e4, f_lambda * angstrom**2 * 3.33564e4)
    photons, ebv = weights * planck(micron, _TEMPERATURE), 0.1
    extinction = -2.5 * np.log10(photons @ 10 ** (-0.4 * ebv * extinction_law(micron)) / photons.sum()) / ebv
    vega_to_ab = 8.9 - 2.5 * np.log10(weights @ vega_jy)
    return [round(float(value), 4) for value in (pivot, high - low, vega_to_ab, extinction)]


def main() -> None:
    """Write ``curves.json``."""
    curves = dict.fromkeys(band.curve for survey in SURVEYS for band in survey.bands)
    lines = [f"{json.dumps(curve)}: {json.dumps(figures(curve))}" for curve in curves]
    FIGURES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
