"""The estimators as scikit-learn sees them, with its own GaussianMixture as the independent answer."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import mixture as theirs
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from em_mixtures import (
    BayesianGaussianMixture,
    FactorMixture,
    FitNotice,
    GaussianMixture,
    MixedMixture,
    MixtureClassifier,
    MixtureSelector,
    RegressionMixture,
    StudentTMixture,
)

FORMS = ["full", "tied", "diag", "spherical"]


def expected_failures(estimator: Any) -> dict[str, str]:
    if isinstance(estimator, FactorMixture):
        return {"check_fit2d_1feature": "one column is refused, in other words than it looks for"}
    if getattr(estimator, "covariance_type", "full") != "full" or isinstance(
        estimator, BayesianGaussianMixture
    ):
        return {}
    reason = "its 27 rows cannot determine a model of 30 columns, so the fit is refused"
    unknown = {"check_classifiers_classes": "-1 marks an unknown class"}
    own = unknown if isinstance(estimator, MixtureClassifier) else {}
    return own | {"check_sample_weight_equivalence_on_dense_data": reason}


# The checks feed real numbers, which the families of counts and bits refuse.
@parametrize_with_checks(
    [
        GaussianMixture(),
        GaussianMixture(covariance_type="diag"),
        StudentTMixture(),
        MixedMixture(),
        RegressionMixture(),
        BayesianGaussianMixture(),
        FactorMixture(),
        MixtureSelector(n_components=(1, 2)),
        MixtureClassifier(n_components=(1, 2)),
    ],
    expected_failed_checks=expected_failures,
    xfail_strict=True,
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_estimator_checks(estimator: Any, check: Callable[[Any], None]) -> None:
    check(estimator)


def test_takes_every_argument_of_theirs() -> None:
    assert set(inspect.signature(theirs.GaussianMixture).parameters) <= set(GaussianMixture().get_params())


@pytest.mark.parametrize("form", FORMS)
def test_agrees_with_theirs_from_one_start(blobs: np.ndarray, form: str) -> None:
    precisions = {
        "full": [np.eye(3)] * 3,
        "tied": np.eye(3),
        "diag": np.ones((3, 3)),
        "spherical": np.ones(3),
    }
    settings = {
        "covariance_type": form,
        "weights_init": [0.2, 0.3, 0.5],
        "means_init": [[8, 0, 4], [1, 0, 0], [4, 2, 0]],
        "precisions_init": 0.5 * np.array(precisions[form]),
        "reg_covar": 0,
        "tol": 0,
        "max_iter": 3,
    }
    with pytest.warns(ConvergenceWarning):
        expected = theirs.GaussianMixture(3, **settings).fit(blobs)
    with pytest.warns(ConvergenceWarning):
        ours = GaussianMixture(3, accelerate=False, **settings).fit(blobs)
    for name in ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_", "n_iter_"):
        assert_allclose(getattr(ours, name), getattr(expected, name), rtol=1e-8, atol=1e-12, strict=True)
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        assert_allclose(getattr(ours, name)(blobs), getattr(expected, name)(blobs), rtol=1e-8, atol=1e-12)
    assert not ours.converged_
    assert ours.lower_bound_ == ours.lower_bounds_[-1] == pytest.approx(expected.score(blobs))


@pytest.mark.parametrize("form", FORMS)
def test_means_alone_give_the_start_and_the_order(blobs: np.ndarray, form: str) -> None:
    means = [[9, 0, 4], [0, 0, 0], [4, 3, 0]]
    assert_allclose(
        GaussianMixture(3, covariance_type=form, means_init=means).fit(blobs).means_, means, atol=0.3
    )


@pytest.mark.parametrize("init", ["search", "kmeans", "k-means++", "random", "random_from_data"])
def test_every_kind_of_start_finds_the_known_maximum(faithful: pd.DataFrame, init: str) -> None:
    fit = GaussianMixture(2, init_params=init, n_init=3, random_state=np.random.RandomState(0)).fit(faithful)
    assert fit.converged_
    assert fit.lower_bound_ * 272 == pytest.approx(-1130.264, abs=1e-3)


def test_warm_start_goes_on_where_it_stopped(blobs: np.ndarray) -> None:
    plain = {"init_params": "random", "accelerate": False, "tol": 0, "random_state": 0}
    with pytest.warns(ConvergenceWarning):
        twice = GaussianMixture(3, max_iter=2, warm_start=True, **plain).fit(blobs).fit(blobs)
        once = GaussianMixture(3, max_iter=4, **plain).fit(blobs)
    assert twice.lower_bound_ == pytest.approx(once.lower_bound_, rel=1e-12)


def test_notices_and_verbose_speak(blobs: np.ndarray, capsys: pytest.CaptureFixture[str]) -> None:
    with pytest.warns(FitNotice, match="constant") as caught:
        GaussianMixture(3, verbose=2).fit(blobs * [1, 1, 0])
    assert caught[0].filename == __file__
    assert "objective" in capsys.readouterr().out


def test_pipeline_and_grid_search(blobs: np.ndarray) -> None:
    pipeline = make_pipeline(StandardScaler(), GaussianMixture())
    search = GridSearchCV(pipeline, {"gaussianmixture__n_components": [1, 2, 3]}, cv=3).fit(blobs)
    assert search.best_params_ == {"gaussianmixture__n_components": 3}
    assert_array_equal(search.predict(blobs), GaussianMixture(3).fit_predict(blobs))
