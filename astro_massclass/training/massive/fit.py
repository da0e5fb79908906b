"""Train the bundled ``massive``: its likelihood from real and simulated sources, and its prior from their numbers."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from ...hints import Arrays, Floats, Ints, Singles
from ...models.card import Card
from ...models.massive.likelihood import PIVOT
from ...models.model import Model
from ...models.schemes import CLASSES, MASSIVE_STARS
from ...version import __version__
from ..export import perceptron_arrays
from ..perceptron import Trainer
from .catalogues import CROWDED, SPECTRA, TABLES
from .constants import fitted_constants, sky_tables, stated_constants
from .filters import MAGNITUDES, NAMES, J, joint_gaussian
from .host_counts import NODES, count_sources, luminosity_tables, shares_anywhere
from .kinds import KIND_NAMES, KINDS, N_HOST
from .mock_observations import TEACHER_BANDS, Copies, Observer
from .populations import for_covariance, simulate
from .sources import SIMULATED, Sources, concatenated, real_sources, simulated_sources


@dataclass(frozen=True)
class MassiveSettings:
    """The size of the work. Tests make it small.

    Attributes
    ----------
    n_simulated
        Sources of each kind.
    n_real
        If given, at most this many of each table.
    rates
        The learning rate of the first round, and that of the last.
    """

    n_simulated: int = 2000
    n_real: int | None = None
    n_copies: int = 1_600_000
    n_epochs: int = 9
    hidden_layer_sizes: Sequence[int] = (128, 64)
    alpha: float = 0.002
    batch_size: int = 512
    rates: tuple[float, float] = (4e-3, 6e-5)


@dataclass(frozen=True)
class TrainingSet:
    """All that training takes from the data. Nothing here has learnt from any label but a source's own."""

    arrays: Arrays
    constants: Card
    sources: Sources


# The share of the M31 and M33 copies of the common classes that is relabelled.
_RELABELLED = 0.75
# That of the rare classes is less, since a forest would thin them out.
_RARE_RELABELLED = 0.4
# Spectroscopy went deep there only for the rare classes, but the common ones go on, and are as blended. So their blue
# and yellow stars are repeated with this weight, dimmed. Else every faint one is a WR star.
_DIMMED_WEIGHT = 0.05
# They are dimmed by between these magnitudes.
_DIMMING = (1.5, 3.5)
# The principal components in which the kinds are described.
_N_COMPONENTS = 20
# The Gaussians that describe each kind.
_N_GAUSSIANS = 8
# A class is too faint or too bright beyond all but this share of its training sources.
_STRAYS = 0.002
# It gets this many magnitudes more, for the errors of the distance and the reddening.
_LEEWAY = 0.3
# This share of the labelled massive stars is brighter than the end of what they can check.
_FAINT_END = 0.95


def prepare(data: Path, settings: MassiveSettings = MassiveSettings(), seed: int = 0) -> TrainingSet:
    """Simulate the populations, and read and complete the real sources."""
    rng = np.random.default_rng(seed)
    with threadpool_limits(1):
        populations = simulate(data, settings.n_simulated, seed)
        real = real_sources(data, populations, rng, settings.n_real)
        sources = concatenated([real, simulated_sources(populations, rng)])
        arrays = joint_gaussian(for_covariance(populations)) | sky_tables(data)
    supergiants = populations["RSG"].magnitudes
    arrays |= {
        "mixture.slopes": np.array([populations[name].slope for name in KIND_NAMES]),
        "likelihood.luminosities": NODES[[0, -1]],
        "likelihood.metallicities": np.array([-1.3, 0.3]),  # the range of the model atmospheres
        "likelihood.reddest": np.array(np.median(supergiants[:, J] - supergiants[:, NAMES.index(MAGNITUDES[-1])])),
    }
    return TrainingSet(arrays, stated_constants() | fitted_constants(data), sources)


def _with_dimmed(sources: Sources, rng: np.random.Generator) -> Sources:
    is_common = np.isin(sources.kind, [KIND_NAMES.index("BSG"), KIND_NAMES.index("YSG")])
    again = sources[(sources.table == CROWDED) & is_common]
    dimming = rng.uniform(*_DIMMING, (len(again), 1, 1)).astype(np.float32)
    return concatenated(
        [sources, replace(again, magnitudes=again.magnitudes + dimming, weight=_DIMMED_WEIGHT * again.weight)]
    )


def _teacher_inputs(mag: Floats) -> Floats:
    g, r, i, z, _, first, _ = mag.T
    return np.column_stack([-np.diff(mag), r - z, i - first, g - i, r, first])


def relabelled(copies: Copies, sources: Sources, chance: Floats, rng: np.random.Generator) -> Ints:
    """Draw most copies' kinds, for the M31 and M33 stars, from a forest of extra trees that is fitted to those stars.

    Many are blends that lie among another class. The forest smooths over them, where a network would learn each.
    """
    is_taught = (sources.table == CROWDED) & (sources.kind < len(MASSIVE_STARS))
    mag = sources.magnitudes[is_taught][:, :, [NAMES.index(name) for name in TEACHER_BANDS]].mean(axis=1)
    forest = ExtraTreesClassifier(100, min_samples_leaf=2, max_features=0.4, random_state=int(rng.integers(2**31)))
    forest.fit(_teacher_inputs(mag), sources.kind[is_taught], chance[is_taught])
    share = np.where(np.isin([*KIND_NAMES, ""], ("BSG", "YSG", "RSG")), _RELABELLED, _RARE_RELABELLED)[copies.kind]
    rows = np.flatnonzero(is_taught[copies.source] & np.isfinite(copies.clean[:, 0]) & (rng.random(len(share)) < share))
    below = forest.predict_proba(_teacher_inputs(copies.clean[rows].astype(float))).cumsum(axis=1)[:, :-1]
    kinds = copies.kind.copy()
    kinds[rows] = forest.classes_[(below < rng.random((len(rows), 1))).sum(axis=1)]
    return kinds


def fit_network(x: Singles, y: Ints, settings: MassiveSettings, seed: int, start: Arrays | None = None) -> Arrays:
    """Fit the network to copies, from scratch or from the weights of `start`."""
    rng = np.random.default_rng(seed)
    trainer = Trainer(settings.hidden_layer_sizes, settings.alpha, settings.batch_size, start)
    rounds = [part for _ in range(settings.n_epochs) for part in np.array_split(rng.permutation(len(y)), 4)]
    with threadpool_limits(1):
        for rate, rows in zip(np.geomspace(*settings.rates, len(rounds)), rounds, strict=True):
            trainer.round(x[rows], y[rows], rate, rng)
    return {name: array.astype(np.float32) for name, array in perceptron_arrays(trainer.network, "net").items()}


def _mixtures(sources: Sources, chance: Floats, rng: np.random.Generator) -> Arrays:
    """Describe each kind by a few Gaussians, for templates and so that later training can rehearse it."""
    drawn = []
    for kind in range(len(KINDS)):
        own = chance * (sources.kind == kind)
        rows = rng.choice(len(sources), 1500, p=own / own.sum())
        mag = sources.magnitudes[rows, rng.integers(sources.magnitudes.shape[1], size=len(rows))].astype(float)
        drawn.append(mag - (mag[:, [J]] + 7) * (kind >= N_HOST))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        axes = PCA(_N_COMPONENTS, random_state=0).fit(np.concatenate(drawn))
        # The floor on the variance keeps a part from shrinking onto one star.
        mixture = GaussianMixture(_N_GAUSSIANS, reg_covar=0.15**2, max_iter=20, random_state=0)
        fits = [vars(mixture.fit(axes.transform(mag))).copy() for mag in drawn]
    return {
        "mixture.centre": axes.mean_,
        "mixture.axes": axes.components_,
        "mixture.weights": np.array([fit["weights_"] for fit in fits]),
        "mixture.means": np.array([fit["means_"] for fit in fits]),
        "mixture.roots": np.linalg.cholesky([fit["covariances_"] for fit in fits]).astype(np.float32),
        "mixture.totals": np.bincount(sources.kind, chance),
    }


def _limits(sources: Sources, chance: Floats) -> Floats:
    """Return, for each class, which reference magnitude varies least, and its faintest and brightest value."""
    classes = np.array([kind.class_name for kind in KINDS])[sources.kind]
    magnitudes = sources.magnitudes[:, 0, [NAMES.index(name) for name in MAGNITUDES]].astype(float)
    limits = np.array([(0, np.inf, -np.inf)] * len(CLASSES))
    for name in (*MASSIVE_STARS, "AGB"):
        own, shares = magnitudes[classes == name], [1 - _STRAYS, _STRAYS]
        ends = np.quantile(own, shares, axis=0, weights=chance[classes == name], method="inverted_cdf")
        band = np.argmin(ends[0] - ends[1])
        limits[CLASSES.index(name)] = band, ends[0, band] + _LEEWAY, ends[1, band] - _LEEWAY
    # Hardly any labelled star is fainter than this, so what these classes look like there has not been checked.
    is_labelled = (sources.table != SIMULATED) & (sources.kind < len(MASSIVE_STARS))
    for name in ("GAL", "CL", "LOW"):
        limits[CLASSES.index(name), :2] = PIVOT, np.quantile(magnitudes[is_labelled, PIVOT], _FAINT_END)
    return limits.T


def fit_massive(training_set: TrainingSet, settings: MassiveSettings = MassiveSettings(), seed: int = 0) -> Model:
    """Train on the sources of a training set."""
    rng = np.random.default_rng(seed)
    observer, sources = Observer(training_set.arrays, N_HOST, rng), _with_dimmed(training_set.sources, rng)
    luminosity = observer.luminosities(sources)
    counts = count_sources(sources, luminosity)
    as_measured = {k: about.as_measured for k, about in enumerate(TABLES) if about.as_measured}
    with threadpool_limits(1):
        copies = observer.copies(sources, counts.chance, settings.n_copies, as_measured)
        copies = replace(copies, kind=relabelled(copies, sources, counts.chance, rng))
        arrays = training_set.arrays | luminosity_tables(counts, copies) | _mixtures(sources, counts.chance, rng)
    arrays |= fit_network(copies.x, copies.kind, settings, seed) | {"limits": _limits(sources, counts.chance)}
    arrays["likelihood.worst_misfit"] = np.array(np.quantile(copies.misfit[copies.kind < len(KINDS)], 1 - _STRAYS))

    real = sources.table != SIMULATED
    is_massive = real & (sources.kind < len(MASSIVE_STARS))
    arrays["prior.shared_range"] = np.array([NODES[0], np.round(np.quantile(luminosity[is_massive], 0.75))])
    arrays["prior.anywhere"] = anywhere = shares_anywhere(arrays, training_set.constants)
    return Model(_card(training_set, anywhere, settings, seed), arrays, "massive")


def _card(training_set: TrainingSet, shares: Floats, settings: MassiveSettings, seed: int) -> Card:
    sources, class_names = training_set.sources, np.array([kind.class_name for kind in KINDS])
    real = sources[sources.table != SIMULATED]
    is_massive = real.kind < len(MASSIVE_STARS)
    measured = np.isfinite(real.errors[is_massive, : len(NAMES)]).sum(axis=0)
    constants = dict(training_set.constants)
    return {
        "recipe": "massive",
        "method": "posterior",
        "version": __version__,
        "seed": seed,
        "settings": {name: np.asarray(value).tolist() for name, value in asdict(settings).items()},
        "bands": [],
        "parameters": [],
        "classes": list(CLASSES),
        "kinds": [asdict(kind) for kind in KINDS],
        "constants": constants,
        "members": [],
        "priors": {name: float(shares[class_names == name].sum() / shares.sum()) for name in CLASSES},
        "min_bands": 2,
        "min_probability": constants["min_probability"]["value"],
        "extragalactic": True,
        "uses_distance": True,
        "training": {
            "stars": len(real),
            "counts": {name: int(np.sum(class_names[real.kind] == name)) for name in CLASSES},
            "ebv": 0.0,
            "credit": " ".join(dict.fromkeys(f"{TABLES[k].origin}." for k in np.unique(real.table))),
            "tables": {TABLES[k].path: int(np.sum(real.table == k)) for k in np.unique(real.table)},
            "simulated": {"sources": len(sources) - len(real), "spectra": SPECTRA},
            "real_bands": [name for name, count in zip(NAMES, measured, strict=True) if count],
            "synthetic_bands": [name for name, count in zip(NAMES, measured, strict=True) if not count],
        },
        "scores": {},
    }
