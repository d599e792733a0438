"""The families of times, shares, angles and counts, and a fit as a distribution, against SciPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import em_mixtures as em


@pytest.mark.parametrize(
    ("estimator", "truth", "fitted"),
    [
        (em.ExponentialMixture, stats.expon(scale=3), lambda own: stats.expon(scale=1 / own.rates_)),
        (em.GammaMixture, stats.gamma(3), lambda own: stats.gamma(own.shapes_, scale=1 / own.rates_)),
        (em.WeibullMixture, stats.weibull_min(2), lambda own: stats.weibull_min(own.shapes_, 0, own.scales_)),
        (
            em.LogNormalMixture,
            stats.lognorm(1),
            lambda own: stats.lognorm(own.log_sds_, 0, np.exp(own.log_means_)),
        ),
    ],
)
def test_censored_times_reach_scipys_maximum(estimator, truth, fitted, tmp_path):
    times, limits = truth.rvs((2, 300), random_state=1)
    table = pd.DataFrame({"died": np.where(times < limits, "yes", "no"), "time": np.minimum(times, limits)})
    seen, censored = times[times < limits], limits[times >= limits]
    best = truth.dist(*truth.dist.fit(stats.CensoredData(seen, right=censored), floc=0))

    mixture = estimator(event="died").fit(table)
    for own in best, fitted(mixture):
        assert_allclose(
            300 * mixture.score(table), own.logpdf(seen).sum() + own.logsf(censored).sum(), atol=1e-3
        )
    mixture.save(tmp_path / "model.json")
    for again in em.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(mixture)):
        assert type(again) is estimator and again.score(table) == mixture.score(table)
    assert_allclose(mixture.ppf(0.5), fitted(mixture).median()[0, 0])
    with pytest.raises(ValueError, match="'lost' is not an event"):
        mixture.score(table.replace("no", "lost"))


def test_shares_angles_and_counts():
    shares = stats.beta(2, 5).rvs((400, 1), random_state=1)
    own = em.BetaMixture().fit(shares)
    assert_allclose([own.alphas_[0, 0], own.betas_[0, 0]], stats.beta.fit(shares, floc=0, fscale=1)[:2], 1e-6)
    own = em.VonMisesMixture().fit(angles := 6 * shares)
    assert_allclose([own.concentrations_[0, 0], own.means_[0, 0]], stats.vonmises.fit(angles)[:2], 1e-6)

    counts = stats.nbinom(3, 0.2).rvs((400, 1), random_state=1) * (np.arange(400) % 4 > 0)[:, None]
    own = em.NegativeBinomialMixture(zero_inflated=True).fit(counts)
    chances = stats.nbinom(own.sizes_, own.sizes_ / (own.sizes_ + own.means_)).pmf([0, 1])[0]
    assert_allclose(own.pdf([[0], [1], [-1]]), [*(own.weights_ * chances + [own.zero_weight_, 0]), 0])
    assert_allclose(own.pdf([[0]]), (counts == 0).mean(), 1e-3)

    own = em.MultinomialMixture(trials=7).fit([[1, 3], [2, 2]])
    assert_allclose(own.probabilities_, [[3 / 8, 5 / 8]])
    assert (own.sample(5)[0].sum(axis=1) == 7).all()
    own = em.BinomialMixture(trials=["x3", "x4"]).fit([[1, 1, 2, 10], [2, 3, 2, 10]])
    assert_allclose(own.probabilities_, [[0.75, 0.2]])


def test_a_fit_is_a_distribution(faithful):
    mixture = em.GaussianMixture(2).fit(faithful)
    # At a maximum, the first two moments are those of the rows.
    assert_allclose(mixture.mean(), faithful.mean(), 1e-5)
    assert_allclose(mixture.cov(), faithful.cov(ddof=0), 1e-4)
    parts = stats.norm(mixture.means_[:, 1], np.sqrt(mixture.covariances_[:, 1, 1]))
    assert_allclose(mixture.cdf(70, "waiting"), mixture.weights_ @ parts.cdf(70))
    assert_allclose(mixture.cdf(mixture.ppf([[0.1, 0.9]], 1), 1), [[0.1, 0.9]])
    [cutoff] = mixture.cutoffs("waiting")
    assert_allclose(*mixture.weights_ * parts.pdf(cutoff["at"]))

    # The joint density is the marginal times the conditional.
    first, second = mixture.marginal("eruptions"), mixture.conditional({"eruptions": 3.6})
    assert_allclose(first.pdf(faithful[:1]) * second.pdf([[79]]), mixture.pdf(faithful[:1]))
    with pytest.raises(ValueError, match="name one"):
        mixture.cdf(70)


def test_a_conditional_takes_levels(people):
    mixture = em.MixedMixture(2).fit(people[["pet", "height"]])
    assert_allclose(mixture.conditional({"pet": "cat"}).mean(), 150, atol=1)
