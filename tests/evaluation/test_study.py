import numpy as np
import pytest
from sklearn import metrics

import astro_massclass as mc
from astro_massclass.pipeline.demo import simulated_field
from astro_massclass.surveys.registry import band_named

from ..helpers import QUICK, QUICK_PAPER

CLASSES = ["BSG", "YSG", "RSG"]


@pytest.fixture(scope="module", params=[("massive", QUICK), ("massive-paper", QUICK_PAPER)], ids=lambda case: case[0])
def study(request):
    recipe, settings = request.param
    table = simulated_field()
    table["ra"][::2], table["dec"][::2] = 23.46, 30.66
    return mc.Study(
        table, "simulated_as", recipe, folds=2, repeats=2, jobs=1, classes=CLASSES, distance="0.8Mpc", **settings
    )


def test_scores_are_scikit_learns(study):
    result = study.cross_validate()
    scores, predicted = result.scores(), result.probabilities.argmax(axis=1)
    assert np.bincount(result.rows)[study.sample.rows].tolist() == [2] * len(study.sample)
    assert scores["accuracy"] == metrics.accuracy_score(result.truth, predicted)
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(result.truth, result.probabilities))
    assert scores["macro_auc"] == pytest.approx(
        metrics.roc_auc_score(result.truth, result.probabilities, multi_class="ovr")
    )
    assert [list(row)[1:] for row in result.confusion()] == metrics.confusion_matrix(result.truth, predicted).tolist()
    assert result.recall_table().colnames[1::2] == [*result.members, "combined"]


def test_shuffled_labels_score_no_better_than_chance(field):
    field["noise"] = np.random.default_rng(0).permutation(np.arange(len(field)) % 2).astype(str)
    assert mc.evaluate(field, "noise", "massive-paper", repeats=1, jobs=1, **QUICK_PAPER).accuracy < 0.6


def test_parallel_folds_give_the_same_result(field):
    one, two = (mc.evaluate(field, "simulated_as", folds=2, repeats=1, jobs=jobs, **QUICK) for jobs in (1, 2))
    np.testing.assert_array_equal(one.probabilities, two.probabilities)


def test_missing_data_costs_accuracy(study):
    table = study.missing_data()
    assert set(table["method"]) == {"mean", "iterative", "bands removed"}
    mean = table[table["method"] == "mean"]["accuracy"]
    assert mean[-1] < mean[0]


def test_importance_finds_the_only_colour_that_tells(field):
    field["kind"] = np.where(np.arange(len(field)) % 2, "a", "b")
    field["[4.5]"] -= 2.0 * (np.arange(len(field)) % 2)
    study = mc.Study(field, "kind", "massive-paper", folds=2, repeats=1, jobs=1, **QUICK_PAPER)
    shuffled, dropped = study.permutation_importance(), study.drop_importance()
    assert (
        shuffled["colour"][shuffled["loss"].argmax()]
        == dropped["dropped"][dropped["accuracy"].argmin()]
        == "[3.6]-[4.5]"
    )


def test_train_accepts_the_best_of_a_grid(study):
    grid = study.grid_search({"alpha": [1000.0, 0.01], "hidden_layer_sizes": [(8,), (8, 8)]})
    assert grid.meta["best"]["alpha"] == grid["alpha"][grid["accuracy"].argmax()]
    model = mc.train(study.table, "simulated_as", study.sample.recipe.name, classes=CLASSES, **grid.meta["best"])
    assert model.card["settings"]["alpha"] == grid.meta["best"]["alpha"]


def test_leave_one_galaxy_out(study):
    results = study.leave_one_out()
    assert {name: set(result.rows % 2) for name, result in results.items()} == {"M33": {0}, "elsewhere": {1}}


def test_a_saved_model_on_an_independent_table():
    table = simulated_field(seed=5)
    out = mc.classify(table)
    assert mc.evaluate(table, "simulated_as", model="massive").accuracy == np.ma.mean(
        out["mc_class"] == out["simulated_as"]
    )


def test_counts_of_the_real_training_set(m31_m33):
    study = mc.Study(m31_m33, "newCC", "massive-paper")
    counts = study.resampling()
    assert counts["none"].sum() == 932
    assert counts["smote-enn"].min() > 0.5 * counts["smote-enn"].max()
    assert study.availability()["[3.6]"].min() == 100


def test_every_experiment_goes_on_the_page(study, tmp_path):
    names = [
        "colours",
        "availability",
        "resampling",
        "correlations",
        "missing_data",
        "permutation_importance",
        "drop_importance",
    ]
    tables = [
        *(getattr(study, name)() for name in names),
        study.learning_curve([0.5, 1]),
        study.validation_curve("alpha", [0.1, 1]),
    ]
    result = study.cross_validate()
    mc.write_evaluation_report(result, tmp_path / "page.html", tables)
    assert (tmp_path / "page.html").read_text().count("<img") == len(tables) + 5 + len(result.members)


def test_a_star_listed_twice_is_not_in_both_parts_of_a_fold(field):
    study = mc.Study(field[np.tile(np.arange(len(field)), 2)], "simulated_as", classes=CLASSES, repeats=1)
    stars = study.sample.rows % len(field)
    assert [set(stars[train]) & set(stars[test]) for train, test in study.splits] == [set()] * 5


def test_resampling_is_counted_with_a_small_class(field):
    field["label"] = np.where(np.arange(len(field)) % 2, "even", "other")
    field["label"][mc.Study(field, "label", "massive-paper").sample.rows[:2]] = "rare"
    counts = mc.Study(field, "label").resampling()
    assert counts[counts["class"] == "rare"]["none"] == 2


def test_own_bands_may_hold_hyphens(field):
    columns = {"2MASS-J": "gmag", "2MASS-H": "imag", "2MASS-K": "zmag"}
    out = mc.classify(field, mc.train(field, "simulated_as", columns=columns, **QUICK))
    assert out.massclass.plot("cmd").axes[0].get_xlabel() == "2MASS-J − 2MASS-K (mag)"
    assert out.massclass.plot("cmd", x="2MASS-J-2MASS-H").axes[0].get_xlabel() == "2MASS-J − 2MASS-H (mag)"


def test_survey_and_system_are_passed_on(field):
    in_ab = field.copy()
    for column, band in (("[3.6]", "irac.1"), ("[4.5]", "irac.2")):
        in_ab[column] += band_named(band).vega_to_ab
        in_ab[column].description = None
    options = {"folds": 2, "repeats": 1, "jobs": 1, **QUICK}
    for measure in (
        lambda table, **given: mc.evaluate(table, "simulated_as", model="massive", **given),
        lambda table, **given: mc.evaluate(table, "simulated_as", **options, **given),
        lambda table, **given: mc.compare(table, "simulated_as", ["massive"], **options, **given)[0],
    ):
        np.testing.assert_allclose(
            measure(in_ab, system={"irac": "ab"}).probabilities, measure(field).probabilities, atol=0.01
        )
        with pytest.raises(mc.MassclassError, match="nonesuch"):
            measure(field, survey="nonesuch")
    for option in ("survey", "system"):
        with pytest.raises(mc.MassclassError, match="nonesuch"):
            mc.sdss_grid(field, "simulated_as", **{option: "nonesuch"})
