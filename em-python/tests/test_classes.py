"""Tables of fit, classifiers, clusters and figures, against NumPy, SciPy and scikit-learn."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import DATA
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import entr
from scipy.stats import multivariate_normal, power_divergence

from em_mixtures import CategoricalMixture, GaussianMixture, MixtureClassifier, MixtureSelector, load

pytestmark = pytest.mark.filterwarnings("ignore::em_mixtures.FitNotice")


def test_the_table_agrees_with_scipy_where_cells_are_missing() -> None:
    answers = pd.read_csv(DATA / "election.csv")[["self", "clinton", "dole", "party"]]
    answers.loc[::7, "dole"] = None
    choice = MixtureSelector(CategoricalMixture(), n_components=[1, 2], ratio_test=4).fit(answers)
    observed = answers.dropna().value_counts()
    for record, model in zip(choice.candidates_, choice.estimators_, strict=True):
        expected = observed.sum() * model.pdf(observed.index.to_frame())
        deviance = power_divergence(observed, expected * observed.sum() / expected.sum(), lambda_=0).statistic
        # SciPy wants the totals to agree, which leaves out the patterns that never occur.
        assert_allclose(
            record["g_squared"], deviance + 2 * observed.sum() * np.log(observed.sum() / expected.sum())
        )
        assert record["df"] == 3**4 - 1 - model.n_parameters_
        assert_allclose(record["bic"], model.bic(answers))
    chances = model.predict_proba(answers)
    assert_allclose(record["entropy"], 1 - entr(chances).sum() / len(answers) / np.log(2))
    assert record["p_value"] == 0.2
    table = [chances[chances.argmax(1) == j].mean(0) for j in range(2)]
    assert_allclose(model.classification(answers)["table"], table)


def test_one_component_each_is_quadratic_discriminant_analysis(iris: pd.DataFrame) -> None:
    X, y = iris.drop(columns="species"), iris["species"].replace("virginica", "Virginica")
    classifier = MixtureClassifier(n_components=1).fit(X, y)
    assert_array_equal(classifier.classes_, np.unique(y))
    groups = [X[y == label] for label in classifier.classes_]
    densities = np.array([multivariate_normal(own.mean(), own.cov(ddof=0)).pdf(X) for own in groups]).T
    assert_allclose(classifier.predict_proba(X), densities / densities.sum(1, keepdims=True), atol=1e-6)
    assert classifier.score(X, y) == 0.98


def test_a_classifier_learns_from_few_labels_and_keeps(iris: pd.DataFrame, tmp_path: Path) -> None:
    X, y = iris.drop(columns="species"), (iris["species"] == "versicolor").astype(int)
    classifier = MixtureClassifier(n_components=range(1, 3)).fit(X, y.where(y.index % 5 == 0, -1))
    assert classifier.best_estimator_.component_labels_.tolist() == [0, 0, 1]
    assert classifier.score(X, y) == (classifier.predict(X) == y).mean() > 0.95
    assert classifier.score(X, y.where(y.index < 50, -1)) == 1
    with pytest.raises(ValueError, match="resamples need them"):
        classifier.plot(X, bootstrap=5)
    classifier.save(tmp_path / "model.json")
    assert_array_equal(load(tmp_path / "model.json").predict_labels(X).astype(int), classifier.predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(classifier)).predict(X), classifier.predict(X))


def test_merging_keeps_the_density_and_the_original(faithful: pd.DataFrame) -> None:
    mixture = GaussianMixture(3, covariance_type="tied").fit(faithful)
    merged, chances = mixture.merge(faithful), mixture.predict_proba(faithful)
    assert merged.component_labels_.tolist() == ["A", "B", "B"] and not hasattr(mixture, "classes_")
    assert_array_equal(merged.score_samples(faithful), mixture.score_samples(faithful))
    assert_allclose(merged.predict_label_proba(faithful)[:, 1], chances[:, 1:].sum(1))
    assert_allclose(merged.mergers_[0]["entropy"], entr(merged.predict_label_proba(faithful)).sum())
    with pytest.raises(ValueError, match="from 1 to the 3 components"):
        mixture.merge(faithful, 4)


def test_a_figure_has_what_is_asked_for(faithful: pd.DataFrame, tmp_path: Path) -> None:
    choice = MixtureSelector(n_components=[1, 2]).fit(faithful)
    assert "BIC chooses k = 2" in choice.plot(faithful).to_svg()
    picture = choice.plot(faithful, panels=["intervals", "trace"], columns="waiting", bootstrap=9).to_svg()
    assert "mean: waiting" in picture and "eruptions" not in picture and "plain EM" in picture
    choice.plot(faithful).save(tmp_path / "fit.png")
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="not one of data, profiles"):
        choice.plot(faithful, panels="pie")
