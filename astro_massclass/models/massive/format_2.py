"""Migrate a model of format 2 that reads any bands: release 0.2.0's ``massive``, or one that was started from it.

Its network is kept. Its prior was in that release's code, so the numbers are here, to be put into today's tables.
"""

from __future__ import annotations

from dataclasses import asdict

import numpy as np

from ...hints import Arrays
from ..card import Card
from .kinds import DISTANT, MILKY_WAY, Kind
from .mixtures import draw_sources

_REFERENCE = (
    "johnson.U johnson.B ps1.g johnson.V ps1.r ps1.i ps1.z ps1.y 2mass.J 2mass.H 2mass.Ks "
    "irac.1 irac.2 irac.3 irac.4 mips.24"
)
_KINDS = (
    *(Kind(name, name) for name in ("BSG", "YSG", "RSG", "BeBR", "LBV")),
    Kind("WR", "WR", metal_slope="wolf_rayet_slope"),
    Kind("AGB", "AGB"),
    Kind("NEB", "NEB", left="nebulae_left"),
    Kind("warm dwarf", "FG", MILKY_WAY, "warm_dwarfs_left"),
    Kind("cool dwarf", "FG", MILKY_WAY, "cool_dwarfs_left", "margin"),
    Kind("quasar", "GAL", DISTANT, "quasars_left"),
    Kind("galaxy", "GAL", DISTANT, "galaxies_left", "margin", "galaxy_size"),
)
_N_HOST = 8
_CONSTANTS = {
    "host_density": 25.0, "inner_disc": 0.6, "scale_length": 0.2, "halo": 1e-3, "unknown_radius": 0.85,
    "warm_dwarfs_left": 0.04, "cool_dwarfs_left": 0.16, "quasars_left": 5.0, "galaxies_left": 0.05, "margin": 2.2,
    "nebulae_left": 4.0,
    "cleaned_within": 23.5, "wolf_rayet_slope": 1.8, "labelled_metallicity": -0.35, "unknown_metallicity": -0.65,
    "mismatched": 0.006,
    "min_probability": 0.75, "nearly_certain": 0.9,
    "part_of_a_colour": 0.4, "half_resolved": 0.23, "max_error": 2.5, "picked": 1e6,
    "gaia_error_factor": 1.25, "gaia_floor": 0.03, "field_motion": 5.0, "field_parallax": 0.7, "host_speed": 350.0,
    "spurious": 0.002, "poor_error_factor": 5.0, "hubble_constant": 70.0, "disc_lag": 20.0, "disc_dispersion": 40.0,
    "halo_lag": 230.0, "halo_dispersion": 110.0, "halo_stars": 0.1, "galaxy_size": 0.5,
    "crowded_shape": 0.08, "missed_shape": 0.03,
}  # fmt: skip
# Sources in a square degree and a magnitude, as powers of ten, by AB magnitude in J.
_MAGNITUDES = (5, 9, 11, 13, 15, 17, 19, 21, 23, 25, 30)
_COUNTS = (
    (-1.2, 0.4, 1.15, 1.85, 2.45, 2.7, 2.7, 2.7, 2.6, 2.5, 2.3),
    (-2.0, -0.9, -0.3, 0.7, 1.7, 2.5, 3.0, 3.2, 3.3, 3.3, 3.0),
    (-7.0, -5.5, -4.5, -3.2, -1.7, -0.3, 1.1, 2.0, 2.5, 2.7, 2.7),
    (-6.0, -4.0, -2.8, -1.5, 0.0, 1.5, 3.0, 3.8, 4.3, 4.6, 4.8),
)
# How many times more old stars a host has than the network saw, as a power of ten, by absolute magnitude in J. The
# young ones have the square root of that.
_FAINT = ((-6.5, -5.3, -4.4, -3.8, -2.0, 0.0, 4.0), (0.0, 0.5, 0.9, 1.8, 2.7, 3.8, 4.8))
# The copies of each kind outside the host, and the mismatches, were this share of all.
_OUTSIDE_SHARE = 0.06
# They were spread evenly over these absolute magnitudes.
_LUMINOSITIES = (-14.0, 0.0)
# The weight of the sources that ``host_density`` counts.
_REFERENCE_WEIGHT = 1150.0
# Without a distance: the factor on each kind of the host.
_HOST_ANYWHERE = (1, 1, 1, 1, 1, 0.26, 0.3, 1)
# Without a distance: the sources of each other kind, in a magnitude, for each of the host's stars.
_OUTSIDE_ANYWHERE = (0.005, 0.025, 0.005, 0.005)


def migrated(card: Card, arrays: Arrays) -> tuple[Card, Arrays]:
    """Return the card and the arrays in format 3."""
    nodes, magnitudes = np.arange(-14, 4.1, 0.25), np.arange(5, 30.1, 1.0)
    # The copies' luminosities weren't stored, but the mixtures describe them.
    rng, pivot = np.random.default_rng(0), arrays["sed.bands"].tolist().index("2mass.J")
    drawn = draw_sources(arrays, np.repeat(np.arange(_N_HOST), 500), rng)[:, pivot].reshape(_N_HOST, -1, 1)
    offsets = (np.clip(drawn, *_LUMINOSITIES) - np.clip(nodes, *_LUMINOSITIES)) / 0.4
    densities = np.exp(-0.5 * offsets**2).mean(axis=1) / (0.4 * np.sqrt(2 * np.pi)) + 1e-3
    totals, span = arrays["mixture.totals"], np.ptp(_LUMINOSITIES)
    shares = np.append((1 - 4 * _OUTSIDE_SHARE) * totals / totals.sum(), np.full(4, _OUTSIDE_SHARE))
    copies = shares[:, None] * np.vstack([densities, np.full((4, len(nodes)), 1 / span)])
    in_host = totals / _REFERENCE_WEIGHT
    excess = 10 ** np.outer([1 if kind.name == "AGB" else 0.5 for kind in _KINDS[:_N_HOST]], np.interp(nodes, *_FAINT))
    reference = _REFERENCE.split()
    kept = {name: array for name, array in arrays.items() if not name.startswith("prior.")}
    new = {
        "net.w0": np.vstack([arrays["net.w0"], np.zeros_like(arrays["net.w0"][:1])]),  # it knows no metallicity
        "sed.colours": np.column_stack([reference[:-1], reference[1:]]),
        "sed.magnitudes": np.array(["ps1.r", "2mass.J", "irac.1"]),
        "likelihood.worst_misfit": np.array(30.0),
        "sed.scatter": np.array(0.033),
        "likelihood.luminosities": np.array(_LUMINOSITIES),
        "likelihood.reddest": np.array(-0.5),
        "likelihood.metallicities": np.zeros(2),
        "likelihood.copies": np.log(np.vstack([copies, _OUTSIDE_SHARE * copies.sum(axis=0)])),
        "likelihood.all_copies": np.log(np.append(shares, _OUTSIDE_SHARE)),
        "prior.luminosities": nodes,
        "prior.in_host": np.log(in_host[:, None] * densities * excess),
        "prior.magnitudes": magnitudes,
        "prior.on_sky": np.log(10) * np.array([np.interp(magnitudes, _MAGNITUDES, counts) for counts in _COUNTS]),
        "prior.towards_plane": np.outer([1.4, 1.4, 0, 0], np.ones(len(magnitudes))),
        "prior.lowest_sine": np.array(0.05),
        "prior.shared_range": np.array([-14.0, -4.0]),
        "prior.anywhere": np.append(in_host * _HOST_ANYWHERE, span * np.array(_OUTSIDE_ANYWHERE)),
        "mixture.totals": shares,
        "mixture.slopes": np.zeros((len(_KINDS), len(arrays["sed.mean"]))),
    }
    constants = {name: {"value": value, "origin": "migrated"} for name, value in _CONSTANTS.items()}
    return card | {"method": "posterior", "kinds": list(map(asdict, _KINDS)), "constants": constants}, kept | new
