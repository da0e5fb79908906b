import numpy as np
import pytest
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.utils.estimator_checks import check_estimator

import astro_massclass as mc

from ..helpers import QUICK_PAPER

SMALL = {
    "massive": {"n_rounds": 2, "n_copies": 300, "hidden_layer_sizes": (8,)},
    "massive-paper": {"n_estimators": 3, "max_iter": 10, "hidden_layer_sizes": (8,)},
    "sdss": {"n_networks": 1, "n_rounds": 3, "n_copies": 2000, "batch_size": 64, "hidden_layer_sizes": (32,)},
    "sdss-paper": {"n_estimators": 4, "n_jobs": 1},
}
SKIPPED = {"check_array_api_input": "scikit-learn runs it only if SCIPY_ARRAY_API is set"}


@pytest.mark.filterwarnings("ignore:The cleaning of", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("recipe", SMALL)
def test_the_estimators_pass_scikit_learns_checks(recipe):
    results = check_estimator(mc.estimator(recipe, **SMALL[recipe]))
    assert len(results) > 40
    assert {result["check_name"] for result in results if result["status"] != "passed"} <= set(SKIPPED)


@pytest.mark.parametrize(
    ("recipe", "settings", "sampler"),
    [
        ("massive-paper", QUICK_PAPER, SMOTEENN),
        ("sdss-paper", {"n_estimators": 4, "balance": "smote"}, SMOTE),
        ("sdss-paper", {"n_estimators": 4, "balance": "under"}, RandomUnderSampler),
    ],
)
def test_resampling_is_a_step_of_the_pipeline(recipe, settings, sampler):
    y = np.repeat([0, 1], [90, 10])
    x = np.random.default_rng(0).normal(18, 0.1, (100, 5)) + np.outer(y, np.arange(5))
    estimator = mc.estimator(recipe, **settings).fit(x, y)
    assert isinstance(estimator.pipeline_, Pipeline)
    assert isinstance(estimator.pipeline_["resample"], sampler)
    assert estimator.priors_.tolist() == [0.5, 0.5]
    assert estimator.predict(x).tolist() == y.tolist()


def test_cleaning_never_loses_a_class():
    x = np.add.outer(np.arange(40) * 0.1, np.zeros(3)) * [0, 1, 2]
    with pytest.warns(UserWarning, match="would remove the classes a, b"):
        estimator = mc.estimator("massive-paper", **QUICK_PAPER).fit(x, ["a", "b"] * 20)
    assert estimator.predict_proba(x).shape == (40, 2)
