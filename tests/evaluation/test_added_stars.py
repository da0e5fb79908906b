from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.table import vstack

import astro_massclass as mc
from astro_massclass.evaluation import added_stars

from ..helpers import QUICK_PAPER, run

WARNING = "among the training stars"


@pytest.fixture
def trainings(monkeypatch):
    """The tables that are added. Adding takes a minute and is tested with `train`, so here it changes nothing."""
    seen = []

    def train(table, label, *, start_from, distance, **options):
        seen.append((table, distance))
        return start_from

    monkeypatch.setattr(added_stars, "train", train)
    return seen


def test_each_star_is_scored_once_by_a_model_that_saw_no_row_of_it(field, trainings):
    twins = field[:40].copy()
    twins["imag"] += 0.05
    table = vstack([field[:120], twins])
    distance = np.linspace(0.79, 0.81, len(table)) * u.Mpc
    before, after = mc.compare(table, "simulated_as", start_from="massive", distance=distance, folds=3, jobs=1)
    assert list(before.rows) == list(after.rows)
    assert len(set(after.rows)) == len(after.rows) > 100
    for k, (seen, its_distance) in enumerate(trainings):
        assert set(seen["id"]).isdisjoint(table["id"][after.rows[after.fold == k]])
        assert its_distance.to("Mpc").shape == (len(seen),)
    assert len(trainings) == 3


def test_the_command_says_whether_the_stars_help(field, trainings, tmp_path, capsys):
    mc.write_table(field[:100], tmp_path / "spectra.fits")
    command = ("evaluate", tmp_path / "spectra.fits", "--label", "simulated_as", "--distance", "0.8Mpc", "--jobs", 1)
    assert run(*command, "--start-from", "massive", "--folds", 2) == 0
    said = capsys.readouterr().out
    assert "massive + your stars" in said
    assert "with 0 of the stars put right and 0 put wrong. That could be chance" in said
    assert (
        run(*command, "--start-from", "massive-paper") == run(*command, "--start-from", "massive", "--model", "x") == 1
    )


def test_the_verdict_follows_the_stars_that_change():
    rows, right, wrong = np.arange(40), [1.0, 0.0], [0.0, 1.0]
    good = mc.Evaluation("", "", ("A", "B"), rows, 0 * rows, 0 * rows, np.array([right] * 40), rows >= 0)
    poor, nearly = (replace(good, probabilities=np.array([wrong] * n + [right] * (40 - n))) for n in (10, 2))
    assert "helps" in added_stars.verdict(poor, good)
    assert "does harm" in added_stars.verdict(good, poor)
    assert "could be chance" in added_stars.verdict(nearly, good)


@pytest.mark.parametrize("name", ["massive", "massive-paper"])
def test_the_bundled_models_know_their_own_stars(m31_m33, field, caplog, name):
    mc.evaluate(field, "simulated_as", model=name, distance="0.8Mpc")
    assert WARNING not in caplog.text
    mc.evaluate(m31_m33[::20], "newCC", model=name)
    assert WARNING in caplog.text


def test_scoring_a_model_on_its_training_stars_is_warned_of(field, tmp_path, caplog):
    seen, unseen = field[np.arange(len(field)) % 3 > 0], field[::3]
    mc.train(seen, "simulated_as", "massive-paper", classes=["BSG", "RSG"], **QUICK_PAPER).save(
        tmp_path / "own.mcmodel"
    )
    single = seen[::-7].copy()
    single.remove_columns(["ra", "dec"])
    single["imag"] = single["imag"].astype(np.float32)
    remeasured = seen[:100].copy()
    remeasured["imag"] += 0.02
    for table, is_warned in ((unseen, False), (single, True), (remeasured, True), (vstack([unseen, seen[:40]]), True)):
        caplog.clear()
        mc.evaluate(table, "simulated_as", model=tmp_path / "own.mcmodel")
        assert (WARNING in caplog.text) == is_warned
    assert "fingerprints" not in mc.classify(field, tmp_path / "own.mcmodel").meta["MC_CARD"]
