import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from pgsgate.stats.regression import (
    Collinearity,
    FitError,
    Separation,
    expit,
    independent_columns,
    linear,
    logistic,
)


@pytest.fixture
def data():
    """More people than one block, and predictors on very different scales."""
    rng, n = np.random.default_rng(3), 20_000
    age = rng.uniform(40, 70, n)
    X = np.column_stack([age, age**2, rng.normal(0, 1e-3, n)])
    offset = rng.normal(0, 0.5, n)
    y = (rng.random(n) < expit(-5 + 0.05 * age + 500 * X[:, 2] + offset)).astype(float)
    return y, X, offset, rng.uniform(0.2, 3, n)


def assert_same(ours, theirs):
    assert_allclose(ours.coefficients, theirs.params, rtol=1e-7)
    assert_allclose(ours.covariance, theirs.cov_params(), rtol=1e-6)


@pytest.mark.parametrize("start", [None, [5, 0, 0, -3000]])
def test_logistic_matches_statsmodels_from_any_start(data, start):
    y, X, offset, _ = data
    ours = logistic(y, X, offset, start=start)
    theirs = sm.Logit(y, sm.add_constant(X), offset=offset).fit(disp=False)
    assert_same(ours, theirs)
    assert ours.log_likelihood == pytest.approx(theirs.llf, rel=1e-10)
    assert_allclose(expit(ours.predict(X) + offset), theirs.predict(), rtol=1e-7)


def test_sampling_weights_give_a_sandwich(data):
    y, X, _, weights = data
    design = sm.add_constant(X)
    model = sm.GLM(y, design, sm.families.Binomial(), var_weights=weights)
    assert_same(logistic(y, X, weights=weights), model.fit(cov_type="HC0", tol=1e-12))
    assert_same(linear(y, X, weights=weights), sm.WLS(y, design, weights).fit(cov_type="HC0"))


def test_linear_matches_statsmodels(data):
    y, X, offset, _ = (values[:30] for values in data)
    ours, theirs = linear(y, X, offset), sm.OLS(y - offset, sm.add_constant(X)).fit()
    assert_same(ours, theirs)
    assert (ours.estimate(3).low, ours.r2) == pytest.approx(
        (theirs.conf_int()[3, 0], theirs.rsquared)
    )


@pytest.mark.parametrize("n", [12, 300, 20_000])
def test_complete_separation_is_named(data, n):
    X = data[1][:n, [0, 2]]
    with pytest.raises(Separation, match=r"do not overlap on.* score"):
        logistic(X[:, 1] > 0, X, names=["age", "score"])


def test_a_site_with_no_cases_is_separation_unless_it_is_a_nuisance(data):
    y, X, _, _ = data
    site = (np.arange(len(y)) < 50) & (y == 0)
    design = np.column_stack([site, X[:, 2]])
    with pytest.raises(Separation, match="overlap on site,"):
        logistic(y, design, names=["site", "score"])
    limit = logistic(y[~site], X[~site, 2]).estimate(1).model_dump()
    assert logistic(y, design, nuisance=[0]).estimate(2).model_dump() == pytest.approx(limit)


def test_a_nuisance_that_separates_everyone_is_still_refused(data):
    y, X, _, _ = data
    with pytest.raises(Separation):
        logistic(y, np.column_stack([y, X[:, 2]]), nuisance=[0])


def test_a_strong_effect_is_not_mistaken_for_separation():
    x = np.linspace(-1, 1, 2000)
    y = x + np.random.default_rng(0).logistic(0, 0.01, 2000) > 0
    assert_same(logistic(y, x), sm.Logit(y, sm.add_constant(x)).fit(disp=False))


@pytest.mark.parametrize("fit", [logistic, linear])
def test_redundant_columns_are_named(data, fit):
    y, X, _, _ = data
    design = np.column_stack([X[:, 0], np.full(len(y), 0.1), 2020 - X[:, 0], X[:, 2]])
    assert independent_columns(design) == [0, 3]
    with pytest.raises(Collinearity, match="batch, born"):
        fit(y, design, names=["age", "batch", "born", "score"])


@pytest.mark.parametrize(
    ("y", "x", "cause"),
    [
        ([0, 0, 0, 0], [1, 2, 3, 4], "no cases"),
        ([0, 1, 0, 1], [1, 2, np.nan, 4], "missing"),
        ([0, 1], [1, 2], "too few"),
    ],
)
def test_what_cannot_be_fitted_says_why(y, x, cause):
    with pytest.raises(FitError, match=cause):
        logistic(y, x)
