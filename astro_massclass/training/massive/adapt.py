"""Add a user's labelled stars to a model for any filters, without its training tables and without forgetting them.

The model rehearses what it knows: sources are drawn from its own description of each class, and labelled by its own
network. The user's stars are mixed in, and the network is trained on for a little while.
"""

from __future__ import annotations

import copy

import numpy as np
from astropy import log
from astropy.table import Table
from threadpoolctl import threadpool_limits

from ...errors import ColumnError, MassclassError, listed
from ...hints import Ints
from ...models.card import Card
from ...models.massive.kinds import HOST, kinds_of
from ...models.massive.mixtures import draw_sources
from ...models.model import Model
from ...models.predictor import perceptron_scores
from ...models.reading import Options, Reading, map_columns, read_mapped
from ...models.schemes import HOST_CLASSES, class_from_spectral_type, class_named
from ...sed.conditioning import band_weights
from ...values import column_named, texts
from ...version import __version__
from .fit import MassiveSettings, fit_network
from .mock_observations import TEACHER_BANDS, Observer
from .populations import METALLICITY
from .sources import DRAWS, SIMULATED, USUAL_ERROR, Completer, Sources, concatenated, filters_of, in_all_filters

#: With more stars than this, a model is to be trained from scratch.
MAX_STARS = 20_000
# The copies of what the model knows: a quarter of those of its first training.
_COPIES = 400_000
# The sources that they are made from.
_REHEARSED = 12_000
# The first and last learning rates, far below those of the first training, so that little is forgotten.
_RATES = (6e-4, 3e-5)
# Each of the user's stars gets this share of the copies: about three times that of one of the model's own, since it is
# from the field that the model is wanted for.
_SHARE_OF_EACH = 5e-4
# All together they get at most this share.
_SHARE_OF_ALL = 0.35
# The `Sources.table` of the rehearsed sources that have the bands of the M31 and M33 stars.
_CROWDED_TABLE = 0
# That of the user's stars.
_OWN_TABLE = 1
# The weights move this share of the way to the retrained ones. In the benchmark that keeps three quarters of the gain
# in the new field, and halves the loss in the old ones.
_TOWARDS_RETRAINED = 0.7


def adapt(start: Model, table: Table, label: str, options: Options, seed: int, credit: str, quiet: bool) -> Model:
    """Return a model that has learnt the labelled stars of `table` besides all that `start` knows."""
    if not start.reads_any_band:
        raise MassclassError(f"start_from must be 'massive' or a model that was started from it, not {start.name}.")
    labels = texts(table[column_named(table, label, "label")])
    known = {text: class_named(text, start.classes) or class_from_spectral_type(text) for text in set(labels.tolist())}
    known = {text: name if name in start.classes else "" for text, name in known.items()}
    classes = np.array([known[text] for text in labels.tolist()], str)
    reading = read_mapped(start, table, map_columns(table, (), (), options), options)
    usable = (classes != "") & (reading.stars.n_bands >= start.min_bands)
    if (usable & np.isin(classes, HOST_CLASSES) & np.isnan(reading.stars.distmod)).any():
        raise MassclassError("Some labelled stars have no distance. Give their galaxy or distance with --distance.")
    left_out = sorted(text for text, name in known.items() if text and not name)
    if not usable.any():
        raise ColumnError(
            f"No row has two bands and a label in '{label}' that is one of {listed(start.classes)}, or a spectral "
            f"type. Labels without a class: {listed(left_out, 10)}."
        )
    if usable.sum() > MAX_STARS:
        raise MassclassError(
            f"start_from takes at most {MAX_STARS:,} stars. With {usable.sum():,}, train from scratch."
        )
    counts = {name: int(np.sum(classes[usable] == name)) for name in start.classes}
    if not quiet:
        added = listed(f"{name} {count}" for name, count in counts.items() if count)
        log.info(f"Adding {added} to {start.name}, with {reading.column_map.bands}.")
        log.info(f"Labels without a class: {listed(left_out, 12)}.")

    rng, arrays = np.random.default_rng(seed), start.arrays
    n_host = sum(kind.place == HOST for kind in kinds_of(start.card))
    with threadpool_limits(1):
        observer = Observer(arrays, n_host, rng)
        own = _own_sources(start, reading, np.flatnonzero(usable), classes, rng)
        n_new = max(int(min(_SHARE_OF_EACH * len(own), _SHARE_OF_ALL) * _COPIES), 10)
        new = observer.copies(own, own.weight, n_new, {_OWN_TABLE: 0.5})
        rehearsed = _rehearsal(start, rng)
        old = observer.copies(rehearsed, rehearsed.weight, _COPIES, {_CROWDED_TABLE: 0.3})
        scores = perceptron_scores(arrays, "net", old.x.T)
    # Adding Gumbel's noise to the scores draws each label with the probability that the network gives it.
    old.kind[:] = (scores + rng.gumbel(size=scores.shape)).argmax(axis=0)
    both = concatenated([old, new])

    settings = MassiveSettings(hidden_layer_sizes=start.card["settings"]["hidden_layer_sizes"], rates=_RATES)
    # The rehearsal's mixtures stay those of the first model; the network that labels them now knows the added stars.
    retrained = fit_network(both.x, both.kind, settings, seed, arrays)
    moved = {name: arrays[name] + _TOWARDS_RETRAINED * (new - arrays[name]) for name, new in retrained.items()}
    return Model(_card(start, label, counts, seed, credit), arrays | moved)


def _card(start: Model, label: str, counts: dict[str, int], seed: int, credit: str) -> Card:
    """Return the card of `start`, with the added stars and without its scores."""
    n_added = sum(counts.values())
    card = copy.deepcopy(start.card)
    training = card["training"]
    training["counts"] = {name: training["counts"][name] + counts[name] for name in start.classes}
    training["stars"] += n_added
    training["credit"] = f"{training['credit']} Added to those: {n_added:,} labelled stars. {credit}".strip()
    training.setdefault("added", []).append(
        {"to": start.name, "sha256": start.sha256, "label": label, "counts": counts}
    )
    return card | {"version": __version__, "seed": seed, "scores": {}}


def _rehearsal(model: Model, rng: np.random.Generator) -> Sources:
    totals = model.arrays["mixture.totals"]
    each = _REHEARSED // len(totals)
    kinds = np.repeat(np.arange(len(totals)), each)
    spectra = draw_sources(model.arrays, kinds, rng)
    # The added stars may lie anywhere, so the network is held in place around its classes too.
    spectra += rng.normal(0, 0.3, (len(kinds), 1))
    # Some are rehearsed in the bands of the M31 and M33 stars, where the network knows the most.
    errors, is_crowded = np.full(spectra.shape, np.nan, np.float32), rng.random(len(kinds)) < 0.1
    errors[np.ix_(is_crowded, np.flatnonzero(np.isin(model.arrays["sed.bands"], TEACHER_BANDS)))] = USUAL_ERROR
    table = np.where(is_crowded, _CROWDED_TABLE, SIMULATED)
    return Sources(spectra[:, None].astype(np.float32), errors, kinds, totals[kinds] / each, table, kinds)


def _own_sources(model: Model, reading: Reading, rows: Ints, classes: np.ndarray, rng: np.random.Generator) -> Sources:
    """Complete the user's stars in all the model's filters, with the model's own kinds as templates."""
    arrays, all_kinds, filters = model.arrays, kinds_of(model.card), filters_of(model.arrays)
    nearest = band_weights(arrays, reading.stars.bands)[0].argmax(axis=1).tolist()
    mag, err = (values[rows] for values in in_all_filters(reading, nearest, len(filters)))
    mag -= np.where(np.isin(classes[rows], HOST_CLASSES), reading.stars.distmod[rows], 0)[:, None]
    completer = Completer(filters)
    templates = [draw_sources(arrays, np.full(600, kind), rng) for kind in range(len(all_kinds))]
    spectra, kinds = np.empty((len(rows), DRAWS, len(filters)), np.float32), np.empty(len(rows), np.intp)
    for k, name in enumerate(classes[rows]):
        possible = [place for place, kind in enumerate(all_kinds) if kind.class_name == name]
        kinds[k] = min(possible, key=lambda kind: completer.misfits(mag[k], err[k], templates[kind])[0].min())
        spectra[k] = completer.complete(mag[k], err[k], templates[kinds[k]], rng)
    richer = np.nan_to_num(reading.sightline.metallicity[rows] - METALLICITY)
    spectra -= (arrays["mixture.slopes"][kinds] * richer[:, None])[:, None]
    err[:, len(arrays["sed.bands"]) :] = np.nan
    return Sources(spectra, err.astype(np.float32), kinds, np.ones(len(rows)), np.full(len(rows), _OWN_TABLE), rows)
