"""Regressions, covariates and groups, with scikit-learn and SciPy as the independent answers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.model_selection import cross_val_score

from em_mixtures import CategoricalMixture, GaussianMixture, MixtureSelector, RegressionMixture, load


@pytest.fixture
def growth():
    """Six simulated weighings of 60 animals, whose feed makes fast growth likelier, in random order."""
    random = np.random.default_rng(3)
    feed = random.choice(["corn", "soy"], 60)
    fast = random.random(60) < np.where(feed == "soy", 0.8, 0.3)
    animal, day = np.repeat(np.arange(60), 6), np.tile(np.arange(6), 60)
    mass = 10 + (1 + fast[animal]) * day + random.normal(size=360)
    frame = pd.DataFrame(
        {"animal": [f"a{own}" for own in animal], "feed": feed[animal], "day": day, "mass": mass}
    )
    return frame.sample(frac=1, random_state=0)


def test_one_component_is_the_plain_regression(people):
    X = pd.get_dummies(people[["height", "pet"]], drop_first=True, dtype=float)
    exact = {"solver": "newton-cholesky", "tol": 1e-10}
    for family, y, theirs in [
        ("gaussian", people.hits, LinearRegression()),
        ("poisson", people.visits, PoissonRegressor(alpha=0, **exact)),
        ("bernoulli", people.smokes, LogisticRegression(C=np.inf, **exact)),
    ]:
        ours = RegressionMixture(family=family, tol=1e-12).fit(people[["height", "pet"]], y)
        assert ours.terms_ == ["height", "pet=dog", "pet=fish"]
        assert_allclose(ours.coef_[0], theirs.fit(X, y).coef_.ravel(), rtol=1e-4)
        expected = theirs.predict_proba(X)[:, 1] if family == "bernoulli" else theirs.predict(X)
        assert_allclose(ours.predict(people), expected, rtol=1e-4)


def test_groups_with_covariates_have_scipys_likelihood(growth, tmp_path):
    X, y = growth.drop(columns="mass"), growth.mass
    model = RegressionMixture(2, covariates="feed", group="animal").fit(X, y)
    means = model.intercept_ + np.outer(growth.day, model.coef_)
    densities = pd.DataFrame(stats.norm.logpdf(y.to_numpy()[:, None], means, np.sqrt(model.variances_)))
    is_soy = (growth.groupby("animal").feed.first() == "soy").to_numpy()
    priors = special.log_softmax(model.weight_intercept_ + np.outer(is_soy, model.weight_coef_), axis=1)
    terms = densities.groupby(growth.animal.to_numpy()).sum() + priors
    assert model.log_likelihood(X, y) == pytest.approx(special.logsumexp(terms, axis=1).sum())
    assert_allclose(
        model.memberships(X, y), terms.apply(special.softmax, axis=1, raw=True).loc[X.animal], atol=1e-12
    )
    assert_allclose(sorted(model.coef_.ravel()), [1, 2], atol=0.1)

    model.save(tmp_path / "model.json")
    for copy in load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert_allclose(copy.predict(X[["day", "feed"]]), (model.predict_weights(X) * means).sum(axis=1))
        assert copy.bic(X, y) == pytest.approx(model.bic(X, y))
    ratio = next(own for own in model.bootstrap(X, y, 20)[::-1] if own["parameter"] == "odds ratio")
    assert (ratio["column"], ratio["with"], ratio["value"]) == (
        "feed",
        "soy",
        np.exp(model.weight_coef_[1, 0]),
    )


def test_a_choice_and_cross_validation_take_the_response(growth):
    X, y = growth[["day", "animal"]], growth.mass
    choice = MixtureSelector(RegressionMixture(group="animal"), n_components=[1, 2, 3]).fit(X, y)
    assert choice.best_params_ == {"n_components": 2}
    assert cross_val_score(RegressionMixture(2), X[["day"]].to_numpy(), y).mean() > 0.6


def test_covariates_of_any_family(iris, people):
    X = iris[["petal_length", "petal_width", "sepal_width"]]
    model = GaussianMixture(3, covariance_type="diag", covariates="sepal_width").fit(X)
    # StepMix's maximum.
    assert model.score(X) * 150 == pytest.approx(-121.07266, abs=1e-3)
    assert_allclose(model.predict_weights(X[["sepal_width"]]).mean(axis=0), model.weights_, atol=1e-3)

    X = people[["pet", "smokes", "votes", "tries"]]
    plain = CategoricalMixture(2).fit(X.drop(columns="tries"))
    held = CategoricalMixture(2, covariates=["tries"], two_step=True).fit(X)
    assert_allclose(held.probabilities_["pet"], plain.probabilities_["pet"], atol=2e-3)


def test_bad_predictors_are_named(growth):
    X, y = growth[["day", "feed"]], growth.mass
    with pytest.raises(ValueError, match="'feed'.*no coefficient for 'oats'"):
        RegressionMixture(2).fit(X, y).predict(X.assign(feed="oats"))
    with pytest.raises(ValueError, match="'hours' is determined by"):
        RegressionMixture(2).fit(X.assign(hours=24 * X.day), y)
    with pytest.raises(ValueError, match="column 'day': expected a value"):
        RegressionMixture(2).fit(X.assign(day=X.day.where(X.day > 0)), y)
