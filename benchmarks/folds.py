"""The bundled recipe of ``massive``, trained on folds that go by sky position. The models are cached on disk."""

from __future__ import annotations

import hashlib
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import joblib
import numpy as np
from astropy.table import Table
from sklearn.model_selection import StratifiedGroupKFold

import astro_massclass as mc
from astro_massclass.sky.geometry import unit_vectors
from astro_massclass.sky.positions import find_positions
from astro_massclass.sky.registry import GALAXIES, hosts
from astro_massclass.sky.same_source import close_pairs, linked_groups
from astro_massclass.training.massive.catalogues import TABLES
from astro_massclass.training.massive.fit import TrainingSet, fit_massive, prepare
from astro_massclass.training.massive.kinds import KINDS

N_FOLDS = 5
#: Rows within this many arcseconds, in any tables, are one star and stay in one fold.
SAME_STAR = 3.0
#: The parts of the package that training can't import, as `lint-imports` checks. Any other file may decide a fold.
DOWNSTREAM = ("pipeline", "population", "observing", "report", "bridge", "cli")


@dataclass(frozen=True)
class Fold:
    """A model, and by their path the rows of the real tables that it never saw.

    Each has the added columns ``truth`` (its class), ``host`` (a registry galaxy, or empty) and ``fold``.
    """

    model: mc.Model
    tables: dict[str, Table]


@cache
def _tables(data: Path) -> dict[str, Table]:
    tables, classes = {about.path: about.read(data) for about in TABLES}, {kind.name: kind.class_name for kind in KINDS}
    for table in tables.values():
        table["truth"] = [classes[kind] for kind in table["kind"]]
        positions = find_positions(table) or np.full((2, len(table)), np.nan)
        table["host"] = np.array([*(galaxy.name for galaxy in GALAXIES), ""])[hosts(*positions)]
    return tables


@cache
def labelled_tables(data: Path, seed: int = 0) -> dict[str, Table]:
    """Return the real tables, with the fold of each row. All the clusters of one galaxy are in one fold."""
    tables, points = {path: table.copy() for path, table in _tables(data).items()}, []
    rng = np.random.default_rng(seed)
    for table in tables.values():
        vectors = unit_vectors(*(find_positions(table) or np.full((2, len(table)), np.nan)))
        points.append(np.where(np.isnan(vectors), rng.uniform(2, 3, vectors.shape), vectors))
    everywhere = np.concatenate(points)
    stars = linked_groups(close_pairs(everywhere, SAME_STAR), len(everywhere))
    strata = np.concatenate([np.char.add(path, table["truth"]) for path, table in tables.items()])
    folds = np.empty(len(stars), int)
    splits = StratifiedGroupKFold(N_FOLDS, shuffle=True, random_state=seed).split(stars, strata, stars)
    for k, (_, test) in enumerate(splits):
        folds[test] = k
    ends = np.cumsum([len(table) for table in tables.values()])
    for table, part in zip(tables.values(), np.split(folds, ends[:-1]), strict=True):
        table["fold"] = part
        if np.all(table["truth"] == "CL"):
            galaxy = np.unique(table["distmod" if "distmod" in table.colnames else "kind"], return_inverse=True)[1]
            table["fold"] = rng.permutation(galaxy.max() + 1)[galaxy] % N_FOLDS
    return tables


def _files(folder: Path) -> Iterator[Path]:
    """Yield all files beneath a folder, also those in linked folders, but no compiled code."""
    for path in sorted(folder.iterdir()):
        if path.is_file():
            yield path
        elif path.is_dir() and path.name != "__pycache__":
            yield from _files(path)


def _environment() -> list[str]:
    """Name the interpreter and all installed libraries, since some hold filter curves, dust maps or further surveys."""
    return [sys.version, platform.machine(), *sorted({f"{one.name} {one.version}" for one in distributions()})]


def cache_key(package: Path, data: Path) -> str:
    """Hash all that decides a fold, but for its seed and the rows that it leaves out: those are in its file's name."""
    # The bundled models are what training writes.
    unread = [package / "models" / "bundled", *(package / name for name in DOWNSTREAM)]
    digest = hashlib.sha256(Path(__file__).read_bytes() + repr(_environment()).encode())
    for folder in (package, data):
        for path in _files(folder):
            if not any(map(path.is_relative_to, unread)):
                # Names count too: a spectrum's temperature and a track's mass are read from them.
                digest.update(path.relative_to(folder).as_posix().encode())
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:12]


@cache
def cache_folder(data: Path) -> Path:
    """Return the folder for today's code, data and libraries. It lies in ``MASSCLASS_FOLDS``, if that is set."""
    parent = os.environ.get("MASSCLASS_FOLDS") or tempfile.gettempdir()
    folder = Path(parent, f"massclass-folds-{cache_key(Path(mc.__file__).parent, data)}")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


_training_set = cache(prepare)


def _train(training_set: TrainingSet, kept: np.ndarray, seed: int, path: Path) -> None:
    fit_massive(replace(training_set, sources=training_set.sources[kept]), seed=seed).save(path, overwrite=True)


def _models(data: Path, seed: int, left_out: dict[str, dict[str, list]]) -> list[mc.Model]:
    """Return a model for each name, which saw no real row that has one of the values in any of the columns."""
    paths = {name: cache_folder(data) / f"{name}-seed-{seed}.mcmodel" for name in left_out}
    jobs = []
    for place, (name, path) in enumerate(paths.items()):
        if path.exists():
            continue
        sources = _training_set(data).sources
        kept = np.ones(len(sources), bool)
        for k, table in enumerate(labelled_tables(data, seed).values()):
            is_out = np.any([np.isin(table[column], values) for column, values in left_out[name].items()], axis=0)
            kept[sources.table == k] = ~is_out[sources.row[sources.table == k]]
        jobs.append(joblib.delayed(_train)(_training_set(data), kept, 100 * seed + place, path))
    joblib.Parallel(-1 if len(jobs) > 1 else 1)(jobs)
    return [mc.load_model(path) for path in paths.values()]


def held_out(data: Path, seed: int = 0) -> list[Fold]:
    """Return the folds. Training them takes some minutes, the first time."""
    models = _models(data, seed, {f"fold-{k}": {"fold": [k]} for k in range(N_FOLDS)})
    tables = labelled_tables(data, seed)
    return [
        Fold(model, {name: table[table["fold"] == k] for name, table in tables.items()})
        for k, model in enumerate(models)
    ]


def without(data: Path, galaxies: list[str], fold: int | None = None, seed: int = 0) -> mc.Model:
    """Return a model that saw no source in these galaxies, nor any of `fold`."""
    return _models(data, seed, {f"no-{'-'.join(galaxies)}-{fold}": {"host": galaxies, "fold": [fold]}})[0]
