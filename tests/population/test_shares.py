import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.optimize import approx_fprime

from astro_massclass.population.outskirts import cell_counts
from astro_massclass.population.shares import _WIDTHS, Cells, FittedRows, ShareFit, thinned

CENTRES, PRIOR = np.array([0.0, 2.5, 5.0]), np.array([0.1, 0.6, 0.3])


def fitted(x, rng, is_cut=False, classes=("FG", "YSG", "RSG"), errors=0):
    """Fit rows of three overlapping normal classes in four cells. The log-likelihoods are off by `errors`."""
    joint = PRIOR * np.exp(errors - 0.5 * (x[:, None] - CENTRES) ** 2)
    stated, cell = joint / joint.sum(axis=1, keepdims=True), rng.integers(4, size=len(x))
    kept, weight = thinned(cell, stated.argmax(axis=1), stated.max(axis=1))
    sample = FittedRows(stated[kept], np.tile(PRIOR, (len(kept), 1)), cell[kept], weight)
    fit = ShareFit(sample, Cells(*np.divmod(np.arange(4), 2), np.ones((4, 3), bool)), list(classes), is_cut)
    return fit, sample


def totals(sample, factors):
    return cell_counts(sample, factors).sum(axis=1)


@given(st.integers(0, 1000))
def test_the_slope_and_the_curvature_are_those_of_the_sums(seed):
    rng = np.random.default_rng(seed)
    _, sample = fitted(rng.normal(np.repeat(CENTRES, [30, 5, 10])), rng)

    def sums(logs):
        return sample.sums(sample.probabilities, logs.reshape(4, 3))

    point = rng.normal(size=12)
    np.testing.assert_allclose(sums(point).slope.ravel(), approx_fprime(point, lambda x: sums(x).value), atol=1e-4)
    expected = approx_fprime(point, lambda x: sums(x).slope.ravel())
    np.testing.assert_allclose(block_diag(*sums(point).curvature), expected, atol=1e-4)


@pytest.mark.parametrize("scale", [1, 20])
def test_the_shares_are_the_fields_own(scale):
    rng, truth = np.random.default_rng(1), scale * np.array([3000, 300, 300])
    fit, sample = fitted(rng.normal(np.repeat(CENTRES, truth)), rng, classes="AFG")
    assert sample.weight @ sample.probabilities[:, 1] > 3 * truth[1]
    np.testing.assert_allclose(totals(sample, fit.factors()[None])[0], truth, rtol=0.15)


def test_the_draws_spread_as_the_errors_do():
    rng, errors = np.random.default_rng(2), []
    for _ in range(60):
        # The draws allow for likelihoods that are off by these widths, so the trials must have such errors too.
        off = rng.normal(0, [_WIDTHS[name].likelihood for name in ("FG", "YSG", "RSG")])
        fit, sample = fitted(rng.normal(np.repeat(CENTRES, [300, 60, 60])), rng, errors=off)
        drawn = totals(sample, fit.draws(60, rng))[:, 1]
        errors.append((drawn.mean() - 60) / drawn.std())
    assert 0.6 < np.sqrt(np.mean(np.square(errors))) < 1.4


def test_rows_that_were_picked_for_leaning_one_way_are_not_all_given_to_that_class():
    rng = np.random.default_rng(3)
    kind = rng.choice(3, 40_000, p=PRIOR)
    x = rng.normal(CENTRES[kind])
    is_kept = np.abs(x - 3.5) < 0.2
    fit, sample = fitted(x[is_kept], rng, is_cut=True)
    low, high = np.percentile(totals(sample, fit.draws(200, rng))[:, 2], [5, 95])
    assert low < np.sum(kind[is_kept] == 2) < high
