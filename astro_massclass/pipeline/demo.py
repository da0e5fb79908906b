"""A simulated field, for trying the package without data. It backs no claim of accuracy."""

from __future__ import annotations

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..io.values import measured
from ..models.load import load_model
from ..sky.geometry import moved

DISTANCE = 0.8 * u.Mpc
NOTE = "This field is simulated: its stars are drawn around the model's templates, so it says nothing about accuracy."

# The number of stars, and the mean and scatter of their z magnitude.
_POPULATIONS = {
    "BSG": (150, 18.9, 0.7),
    "YSG": (60, 18.0, 0.7),
    "RSG": (260, 18.0, 0.6),
    "BeBR": (8, 18.4, 0.5),
    "WR": (12, 20.3, 0.5),
    "GAL": (20, 19.6, 0.6),
}
# For each band: its column, and the magnitude at which the error reaches 0.2.
_BANDS = {"gmag": 22.6, "rmag": 22.4, "imag": 22.2, "zmag": 21.5, "ymag": 20.6, "[3.6]": 18.9, "[4.5]": 18.7}


def simulated_field(seed: int = 0) -> Table:
    """Return a made-up galaxy at `DISTANCE`, with noise and missing bands. ``simulated_as`` holds the class drawn."""
    rng, templates = np.random.default_rng(seed), load_model("massive").card["templates"]
    parts = []
    for name, (count, mean, scatter) in _POPULATIONS.items():
        low, middle, high = np.transpose(templates[name])
        tilt = rng.normal(0, 0.8, (count, 1)) * (high - low) / 2 * np.sign(3 - np.arange(len(middle)))
        parts.append(rng.normal(mean, scatter, (count, 1)) + middle + tilt)
    order = rng.permutation(sum(map(len, parts)))
    true = np.concatenate(parts)[order]
    err = np.hypot(0.02, 0.2 * 10 ** (0.4 * (true - list(_BANDS.values()))))
    mag = np.where((err > 0.35) | (rng.random(true.shape) < 0.08), np.nan, rng.normal(true, err))

    table = Table({"id": np.arange(1, len(mag) + 1)}, meta={"name": "simulated field", "MC_NOTE": NOTE})
    along, across = rng.normal(0, (0.05, 0.025), (len(mag), 2)).T
    ra, dec = moved(180.0, 20.0, 0.8 * along - 0.6 * across, 0.6 * along + 0.8 * across)
    table["ra"] = measured(ra.round(6), u.deg, "Simulated right ascension", "pos.eq.ra;meta.main")
    table["dec"] = measured(dec.round(6), u.deg, "Simulated declination", "pos.eq.dec;meta.main")
    for k, name in enumerate(_BANDS):
        table[name] = measured(mag[:, k].round(3), u.mag, "Simulated magnitude", "phot.mag")
        table[f"e_{name}"] = measured(
            (err[:, k] + 0 * mag[:, k]).round(3), u.mag, "Simulated error", "stat.error;phot.mag"
        )
    table["simulated_as"] = np.repeat(list(_POPULATIONS), list(map(len, parts)))[order]
    return table
