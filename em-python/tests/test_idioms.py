"""How programs use scikit-learn's mixtures, with those as the independent answer."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import mixture as theirs

import em_mixtures as em

FORMS = ["full", "tied", "diag", "spherical"]

# Their tests that fail here, and why.
UNMET = {
    "test_monotonic_likelihood": "it wants a plateau, 1.1 below the maximum, called converged",
    "test_compare_covar_type": "it calls private steps",
    "test_gaussian_mixture_precisions_init": "it calls private steps",
    "test_gaussian_mixture_all_init_does_not_estimate_gaussian_parameters": "it mocks a private step",
}


def test_their_own_tests_pass(tmp_path):
    words = ["-m", "pytest", "-p", "in_their_place", "-p", "no:cacheprovider", "--pyargs", "sklearn.mixture"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    run = subprocess.run(
        [sys.executable, *words], capture_output=True, text=True, cwd=tmp_path, env=environment
    )
    assert set(re.findall(r"^FAILED .*::(\w+)", run.stdout, re.MULTILINE)) == set(UNMET), run.stdout


@pytest.mark.parametrize("form", FORMS)
def test_a_ridge_ends_where_theirs_does(blobs, form):
    settings = {
        "covariance_type": form,
        "reg_covar": 0.4,
        "tol": 1e-13,
        "means_init": [[0, 0, 0], [4, 3, 0], [9, 0, 4]],
    }
    ours, expected = (
        em.GaussianMixture(3, **settings).fit(blobs),
        theirs.GaussianMixture(3, **settings).fit(blobs),
    )
    assert ours.converged_
    assert_allclose(ours.covariances_, expected.covariances_, atol=1e-5)
    assert_allclose(ours._estimate_log_prob(blobs), expected._estimate_log_prob(blobs), atol=1e-3)
    assert_allclose(
        ours._estimate_log_prob_resp(blobs)[1], expected._estimate_log_prob_resp(blobs)[1], atol=1e-3
    )


@pytest.mark.parametrize("ridge", [0, 0.01])
@pytest.mark.parametrize("prior", ["dirichlet_process", "dirichlet_distribution"])
@pytest.mark.parametrize("form", FORMS)
def test_a_variational_fit_is_a_fixed_point_of_theirs(blobs, form, prior, ridge):
    settings = {
        "covariance_type": form,
        "weight_concentration_prior_type": prior,
        "reg_covar": ridge,
        "tol": 1e-12,
    }
    rows = blobs[:500]
    ours = em.BayesianGaussianMixture(5, random_state=0, **settings).fit(rows)
    expected = theirs.BayesianGaussianMixture(n_components=5, **settings)
    expected._check_parameters(rows)
    expected._initialize(rows, ours.predict_proba(rows))
    expected._set_parameters(expected._get_parameters())
    for name in (name for name in vars(expected) if name.endswith("_")):
        assert_allclose(getattr(ours, name), getattr(expected, name), rtol=1e-4, atol=1e-4, err_msg=name)
    assert_allclose(ours.score_samples(rows), expected.score_samples(rows), atol=1e-4)
    # Theirs is the bound only without a ridge.
    bound = np.sum(expected._compute_lower_bound(expected._e_step(rows)[1], None))
    assert ridge or ours.lower_bound_ == pytest.approx(bound, abs=1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_predictions_follow_assignments_and_edits(blobs, form):
    known = theirs.GaussianMixture(3, covariance_type=form, random_state=0).fit(blobs)
    for spread in "covariances_", "precisions_", "precisions_cholesky_":
        ours = em.GaussianMixture(3, covariance_type=form)
        for name in "weights_", "means_", spread:
            setattr(ours, name, getattr(known, name).copy())
        assert_allclose(ours.score_samples(blobs), known.score_samples(blobs))

    means = ours.means_
    for shift in 1, 2:
        means += 1
        assert_allclose(pickle.loads(pickle.dumps(ours)).score(blobs + shift), known.score(blobs))
    ours.covariances_ *= 4
    ours.predict(blobs)
    assert_allclose(ours.precisions_, known.precisions_ / 4)


def test_some_components_can_be_kept(blobs):
    model = em.GaussianMixture(3).fit(blobs)
    before = model._estimate_weighted_log_prob(blobs)[:, 1:].argmax(axis=1)
    model.weights_, model.means_ = model.weights_[1:], model.means_[1:]
    with pytest.raises(ValueError, match="covariance"):
        model.predict(blobs)
    model.covariances_ = model.covariances_[1:]
    assert (model.predict(blobs) == before).all()


def test_a_step_that_would_never_be_called_is_refused():
    with pytest.raises(TypeError, match="_m_step"):
        type("Centred", (em.GaussianMixture,), {"_m_step": lambda self: None})


def test_no_seed_follows_numpys(blobs):
    def means(seed):
        np.random.seed(seed)
        return em.GaussianMixture(7, init_params="random").fit(blobs).means_.tolist()

    assert means(0) == means(0) != means(1)


def test_omp_num_threads_limits_the_threads():
    count = "len(os.listdir('/proc/self/task'))"
    program = (
        f"import os, em_mixtures as em; a = {count}; em.PoissonMixture().fit([[1], [2]]); print({count} - a)"
    )
    if not Path("/proc/self/task").exists():
        pytest.skip("it counts threads as Linux lists them")
    environment = {name: value for name, value in os.environ.items() if name != "RAYON_NUM_THREADS"}
    for threads in "1", "3":
        run = subprocess.run(
            [sys.executable, "-c", program],
            capture_output=True,
            env=environment | {"OMP_NUM_THREADS": threads},
        )
        assert run.stdout.decode().strip() == threads


def test_one_row_at_a_time_in_sorted_order_reaches_the_batch_fit(blobs):
    online = em.GaussianMixture(3, random_state=0)
    for row in blobs[blobs[:, 0].argsort()]:
        online.partial_fit([row])
    assert em.GaussianMixture(3).fit(blobs).score(blobs) - online.score(blobs) < 0.02


def test_long_codes_stay_apart_beside_a_gap():
    codes = pd.DataFrame({"code": pd.array([2**53, 2**53 + 1, None] * 4, dtype="Int64")})
    assert em.CategoricalMixture().fit(codes).categories_ == {"code": [2**53, 2**53 + 1]}
