"""Factor analysers, against scikit-learn's single ones and SciPy's dense densities."""

import pickle

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import load_wine
from sklearn.decomposition import FactorAnalysis
from sklearn.preprocessing import scale

import em_mixtures as em

WINE = load_wine().data


def test_one_component_is_factor_analysis():
    rows = scale(WINE)
    theirs = FactorAnalysis(3, tol=1e-8, max_iter=100_000, svd_method="lapack").fit(rows)
    own = em.FactorMixture(n_factors=3, tol=1e-10).fit(rows)
    assert own.score(rows) == pytest.approx(theirs.score(rows), abs=1e-6)
    assert own.noise_variance_[0] == pytest.approx(theirs.noise_variance_, abs=1e-3)
    assert abs(own.factor_scores(rows)) == pytest.approx(abs(theirs.transform(rows)), abs=0.02)


def test_the_attributes_give_the_density_and_a_model_reloads(tmp_path):
    own = em.FactorMixture(2, n_factors=2, covariance_type="spherical", random_state=0).fit(WINE)
    parts = zip(own.weights_, own.means_, own.loadings_, own.noise_variance_, strict=True)
    density = sum(w * multivariate_normal(m, f @ f.T + v * np.eye(13)).pdf(WINE) for w, m, f, v in parts)
    assert own.score_samples(WINE) == pytest.approx(np.log(density))
    own.save(tmp_path / "model.json")
    for again in em.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(own)):
        assert (again.n_factors, again.covariance_type) == (2, "spherical")
        assert np.array_equal(again.factor_scores(WINE, 1), own.factor_scores(WINE, 1))
    with pytest.raises(ValueError, match="under 2"):
        own.factor_scores(WINE, 2)


@pytest.fixture
def groups():
    random = np.random.default_rng(0)
    parts = [random.normal(size=(150, 2)) @ random.normal(size=(2, 30)) + centre for centre in (0, 3)]
    return random.permutation(np.vstack(parts) + random.normal(size=(300, 30)))


def test_the_numbers_of_components_and_factors_are_chosen(groups):
    estimator = em.FactorMixture(random_state=0)
    choice = em.MixtureSelector(estimator, n_components=[1, 2, 3], n_factors=[1, 2, 3]).fit(groups)
    assert choice.best_params_ == {"n_components": 2, "n_factors": 2}


def test_batches_come_near_the_whole_fit(groups):
    online = em.FactorMixture(2, n_factors=2, random_state=0)
    for batch in np.split(groups, 6):
        online = pickle.loads(pickle.dumps(online.partial_fit(batch)))
    whole = em.FactorMixture(2, n_factors=2, random_state=0).fit(groups)
    assert online.score(groups) == pytest.approx(whole.score(groups), abs=0.1)
