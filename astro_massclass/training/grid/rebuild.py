"""Rebuild the grid that ships: ``python -m astro_massclass.training.grid.rebuild DATA_FOLDER``.

Only synthetic magnitudes and averages over the tracks are kept, and no spectrum or track of the sources.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from astropy.table import Table
from scipy.ndimage import gaussian_filter1d

from ...hints import Arrays, Floats
from ...sed.grid import FILE, SEDGrid, packed
from ...surveys.builtin import SURVEYS
from ...surveys.records import Band
from .model_stars import ModelStar, all_models
from .spectral_libraries import Libraries
from .synthetic_photometry import ab_magnitudes, responses
from .tracks import GENEVA, MASSIVE, geneva_tracks
from .wavelength_grid import behind_dust

# Narrow bands, at which a model is drawn, and from which a band without a curve is put together.
_NODES = np.geomspace(0.12, 35, 160)
# The middle one is that of the models, and the others give their change with it.
_METALLICITIES = (-1.0, -0.4, 0.2)
_EXTINCTIONS = (0.0, 0.5, 1.5, 3.0, 6.0, 10.0, 16.0, 30.0)
# No band is taken to lie more than this many magnitudes below the brightest. No survey would have measured it.
_DEEPEST = 22.0
# The tracks are averaged at these [M/H] and log L.
_TRACK_METALLICITIES = (-1.3, -0.85, -0.37, 0.0)
_LOG_L = np.arange(-1.0, 7.51, 0.05)
# How far sets of tracks lie from each other at one mass, in log L.
_TRACK_LOG_L_ERROR = 0.06
# The same in log Teff.
_TRACK_LOG_TEFF_ERROR = 0.008
# A point of the tracks is shared between the nearest models, by Gaussians of this share of their spreads.
_NEAREST = 0.7
# The tracks that a diagram shows, by their initial masses.
_DRAWN = (5, 7, 9, 12, 15, 20, 25, 32, 40, 60, 85, 120)
# The phases of each kind of star.
_PHASES = {
    "WN": ["WN"],
    "WC": ["WC"],
    "carbon": ["TP-AGB"],
    "normal": ["MS", "post-MS", "RGB", "HeB", "E-AGB", "TP-AGB"],
}


def _magnitudes(model: ModelStar, libraries: Libraries, filters: Floats) -> Arrays:
    """Return a model's magnitudes in each filter, and how they change with each parameter."""

    def measure(spectra: Floats) -> Floats:
        found = ab_magnitudes(spectra, filters)
        return np.asarray(-np.logaddexp(-found, -deepest))

    def lights(metallicity: float = _METALLICITIES[1], warmer: float = 0.0, further: float = 0.0) -> Floats:
        return measure(np.array(model.light(libraries, metallicity, warmer, further)))

    seen = model.light(libraries, _METALLICITIES[1]).seen
    deepest = ab_magnitudes(seen, filters).min() + _DEEPEST
    centre = lights()
    reddened = ab_magnitudes(behind_dust(seen, _EXTINCTIONS), filters)
    return {
        "light": np.stack(
            [centre, (lights(warmer=1) - lights(warmer=-1)) / 2, (lights(further=1) - lights(further=-1)) / 2], 1
        ),
        "metals": np.array([lights(metallicity)[0] - centre[0] for metallicity in _METALLICITIES]),
        "extinction": np.diff(reddened, axis=0) / np.diff(_EXTINCTIONS)[:, None],
    }


def _evolution(model: ModelStar, points: Table, reach: tuple[float, float]) -> Floats:
    """Return, along `_LOG_L`, a model's number of stars, and the means and spreads of their log mass and log age.

    A point that lies beyond the `reach` of all models in log Teff counts as lying at its end.
    """
    is_carbon = np.asarray(points["carbon_to_oxygen"]) > 1
    points = points[np.isin(points["phase"], _PHASES[model.star]) & (is_carbon == (model.star == "carbon"))]
    width = np.hypot(_NEAREST * model.log_teff_spread, _TRACK_LOG_TEFF_ERROR)
    nearness = np.exp(-0.5 * ((np.clip(points["log_teff"], *reach) - model.log_teff) / width) ** 2)
    weight = np.asarray(points["weight"] * nearness) * model.log_teff_spread / width
    step = _LOG_L[1] - _LOG_L[0]
    ends = (_LOG_L[0] - step / 2, _LOG_L[-1] + step / 2)

    def total(values: Floats | float) -> Floats:
        counts = np.histogram(points["log_l"], len(_LOG_L), ends, weights=weight * values)[0]
        return np.asarray(gaussian_filter1d(counts, _TRACK_LOG_L_ERROR / step, mode="constant"))

    number, moments = total(1.0), []
    for values in (np.log10(points["mass"]), np.asarray(points["log_age"])):
        mean, square = (total(values**power) / np.maximum(number, 1e-30) for power in (1, 2))
        moments += [mean, np.sqrt(np.maximum(square - mean**2, 0))]
    return np.array([np.log10(np.maximum(number, 1e-12)), *moments])


def _by_mass(points: Table) -> tuple[Table, Table]:
    is_massive = points["mass"] > MASSIVE
    return points[~is_massive], points[is_massive]


def _drawn_tracks(libraries: Libraries) -> Floats:
    """Return log Teff and log L along the rotating Geneva tracks, smoothed and thinned for drawing."""
    sets = [geneva_tracks(libraries.data / "evolution", name, "V40") for name in GENEVA.values()]
    lines = np.array([tracks[np.isin(masses, _DRAWN)][..., [4, 3]] for masses, tracks in sets])
    return np.asarray(gaussian_filter1d(lines, 2, axis=2, mode="nearest")[:, :, ::5])


def build_grid(libraries: Libraries, models: Sequence[ModelStar], bands: Sequence[Band]) -> SEDGrid:
    """Make the grid of these models, as the curves of these bands see them."""
    with_curves = {band.curve: band for band in bands if band.curve}
    narrow = [Band("node", micron, "ab", width=0.04 * micron) for micron in _NODES]
    filters = responses([*with_curves.values(), *narrow], libraries.data)
    found = [_magnitudes(model, libraries, filters) for model in models]
    normal = [model.log_teff for model in models if model.star == "normal"]
    reach = {"normal": (min(normal), max(normal)), "carbon": (3.45, 3.55), "WN": (4.55, 4.85), "WC": (4.8, 4.9)}
    # Models that differ only in their surroundings share their tracks.
    stars = {(model.star, model.log_teff, model.log_teff_spread): model for model in models}
    evolution = [
        [[_evolution(model, some, reach[model.star]) for model in stars.values()] for some in _by_mass(points)]
        for points in map(libraries.tracks, _TRACK_METALLICITIES)
    ]
    tags = ("star", "log_teff", "log_teff_spread", "surroundings", "amount", "amount_spread", "share")
    return SEDGrid(
        **{tag: np.array([getattr(model, tag) for model in models]) for tag in tags},
        log_mass_loss=np.array([model.log_mass_loss(libraries) for model in models]),
        curves=np.array(list(with_curves)),
        nodes=_NODES,
        metallicities=np.array(_METALLICITIES),
        extinctions=np.array(_EXTINCTIONS),
        **{part: np.array([one[part] for one in found]) for part in found[0]},
        locus=np.array([list(stars).index((model.star, model.log_teff, model.log_teff_spread)) for model in models]),
        track_metallicities=np.array(_TRACK_METALLICITIES),
        log_l=_LOG_L,
        evolution=np.array(evolution),
        drawn_metallicities=np.array(list(GENEVA)),
        drawn_masses=np.array(_DRAWN),
        drawn=_drawn_tracks(libraries),
    )


def main(arguments: Sequence[str] | None = None) -> None:
    """Write the grid's file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds spectra/, evolution/ and filters/")
    options = parser.parse_args(arguments)
    bands = [band for survey in SURVEYS for band in survey.bands]
    np.savez_compressed(FILE, allow_pickle=False, **packed(build_grid(Libraries(options.data), all_models(), bands)))


if __name__ == "__main__":
    main()
