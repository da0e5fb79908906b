"""Speed and memory. Large tables are real rows, repeated."""

from __future__ import annotations

import os
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
from astropy import units as u
from astropy.coordinates import SkyCoord, search_around_sky
from astropy.table import Table

import astro_massclass as mc
from astro_massclass.models.massive.mixtures import draw_sources
from astro_massclass.sed.conditioning import band_weights
from astro_massclass.sky.match import match
from astro_massclass.surveys.registry import bands_named
from astro_massclass.training.fit import fit_estimator
from astro_massclass.training.rebuild import training_data
from tests.bridge.peers import Peer, python_hub

from .massive import GRIZY_IRAC, JHK, only
from .measure import ratio, seconds

MILLION = 1_000_000
# Both sides of a ratio get the best of this many calls.
_TRIES = 3
_18_BANDS = f"johnson.U johnson.B johnson.V johnson.I {GRIZY_IRAC} {JHK} irac.3 irac.4 wise.W3 mips.24"


def repeated(table: Table, rows: int) -> Table:
    """Return so many rows of a table, drawn at random."""
    return table[np.random.default_rng(0).integers(len(table), size=rows)]


def _sextans(data: Path) -> Table:
    return mc.read_table(data / "fields/sextans_a.csv")


def _in_18_bands() -> Table:
    """Simulate sources in M33, each with errors of its own, and without a third of the bands."""
    arrays, rng, bands = mc.load_model("massive").arrays, np.random.default_rng(0), bands_named(_18_BANDS)
    sources = draw_sources(arrays, rng.integers(3, size=20_000), rng) @ band_weights(arrays, bands)[0].T + 24.6
    table = Table({"ra": np.full(MILLION, 23.5), "dec": np.full(MILLION, 30.7)})
    for band, mag in zip(bands, sources[rng.integers(len(sources), size=MILLION)].T, strict=True):
        err = rng.lognormal(-3, 0.7, MILLION)
        table[f"{band.name}_mag"] = np.where(rng.random(MILLION) < 1 / 3, np.nan, rng.normal(mag, err))
        table[f"{band.name}_mag"] -= band.to_ab(band.system)
        table[f"{band.name}_mag_err"] = err
    return table


def classify(data: Path) -> None:
    """A million rows in memory, table in and table out."""
    arguments = training_data(data, "massive-paper")[0]
    sample = mc.Study(**arguments).sample
    ensemble = fit_estimator(sample, 0, {})
    rows = np.random.default_rng(0).integers(len(sample), size=MILLION)
    x = sample.stars[rows].matrix()
    baseline = seconds(lambda: ensemble.predict_proba(x), _TRIES)
    stars = only(arguments["table"], GRIZY_IRAC)[sample.rows[rows]]
    tables = {
        "grizy + IRAC": stars,
        "18 bands, randomly missing": _in_18_bands(),
        "Sextans A, 18 bands and Gaia": repeated(_sextans(data), MILLION),
    }
    times = []
    for name, table in tables.items():
        times.append(seconds(table.massclass.classify, _TRIES))
        ratio(f"{name}, time", times[-1], baseline, "s", "predict_proba of the paper's ensemble")
        ratio(f"{name}, time", times[-1], times[0], "s", "grizy + IRAC")
        tracemalloc.start()
        table.massclass.classify()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        ratio(f"{name}, memory beyond the input", peak / 1e9, table.as_array().nbytes / 1e9, "GB", "the input")


def matching(data: Path) -> None:
    """A million random positions to a million, as dense as M31's."""
    rng, taken = np.random.default_rng(0), {}
    for rows in (MILLION // 10, MILLION):
        sources = rng.uniform(0, 2 * np.sqrt(rows / MILLION), (2, rows))
        others = rng.permutation(sources + rng.normal(0, 0.2 / 3600, sources.shape), axis=1)
        taken[rows] = seconds(lambda: match(tuple(sources), tuple(others)), _TRIES)  # noqa: B023
    places = [SkyCoord(*points, unit="deg") for points in (sources, others)]
    baseline = seconds(lambda: search_around_sky(*(one.copy() for one in places), 1 * u.arcsec), _TRIES)
    ratio("Time", taken[MILLION], baseline, "s", "search_around_sky")
    ratio("Growth", taken[MILLION], taken[MILLION // 10], "s", "a tenth of the rows")


@contextmanager
def bridge_with_peer() -> Iterator[tuple[mc.Bridge, Peer]]:
    """Start a hub of our own on loopback, with the bridge and a client that broadcasts to it."""
    with TemporaryDirectory() as folder, mock.patch.dict(os.environ, HOME=folder):
        os.environ["SAMP_HUB"] = f"std-lockurl:file://{folder}/.samp"
        with python_hub(), Peer(None) as peer, mc.Bridge(say=lambda text: None) as bridge:
            yield bridge, peer


def bridge(data: Path) -> None:
    """100,000 rows of VOTable, from the broadcast until the result is offered."""
    table, offers = repeated(_sextans(data), 100_000), []
    with TemporaryDirectory() as folder:
        mc.write_table(table, source := Path(folder, "in.vot"))
        copy = Path(folder, "out.vot")
        baseline = seconds(lambda: Table.read(source).write(copy, format="votable", overwrite=True), 2)
        with bridge_with_peer() as (_, peer):
            peer.client.bind_receive_message("table.load.votable", lambda *message: offers.append(message))
            ours = seconds(lambda: peer.call("table.load.votable", {"url": source.as_uri()}), 2)
    if not offers:
        raise RuntimeError("The bridge offered no result.")
    ratio(f"{len(table.colnames)} columns", ours, baseline, "s", "astropy's reading and writing")
