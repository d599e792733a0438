"""Families, inputs, refusals and model files."""

import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone

import em_mixtures as em

FAMILIES = {"visits": "poisson", "hits": "binomial", "smokes": "bernoulli"}
CASES = [
    (em.GaussianMixture(2, noise=True), ["height"]),
    (em.StudentTMixture(2, df=5), ["height", "visits"]),
    (em.PoissonMixture(2, prior=True), ["visits"]),
    (em.BernoulliMixture(2), ["smokes", "votes"]),
    (em.BinomialMixture(2, trials="tries"), ["tries", "hits"]),
    (em.CategoricalMixture(2), ["pet", "smokes", "tries"]),
    (em.MixedMixture(2, families=FAMILIES, trials="tries"), slice(None)),
]


@pytest.mark.parametrize(("estimator", "columns"), CASES)
def test_files_and_pickles_reload_exactly(
    people: pd.DataFrame, tmp_path: Path, estimator: em.Mixture, columns: Any
) -> None:
    fit = clone(estimator).fit(people.loc[:, columns])
    fit.save(tmp_path / "model.json")
    for copy in (em.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        assert type(copy) is type(fit)
        assert_array_equal(copy.score_samples(people.iloc[:, ::-1]), fit.score_samples(people))
        assert copy.bic(people) == fit.bic(people)


def test_mixed_density_is_the_product_of_its_families(people: pd.DataFrame) -> None:
    fit = em.MixedMixture(2, families=FAMILIES, trials="tries").fit(people)
    density = 0.0
    for weight, part in zip(fit.weights_, fit.components_, strict=True):
        pets = dict(zip(fit.categories_["pet"], part["categorical"]["p"][0], strict=True))
        density += (
            weight
            * stats.multivariate_normal(*part["gaussian"].values()).pdf(people.height)
            * stats.poisson(part["poisson"]["rate"][0]).pmf(people.visits)
            * stats.binom(people.tries, part["binomial"]["p"][0]).pmf(people.hits)
            * stats.bernoulli(part["bernoulli"]["p"][0]).pmf(people.smokes == "yes")
            * stats.bernoulli(part["bernoulli"]["p"][1]).pmf(people.votes)
            * people.pet.map(pets).astype(float)
        )
    assert_allclose(fit.score_samples(people), np.log(density))
    assert_array_equal(fit.predict(people), np.repeat([0, 1], 300))


def test_mixed_arrays_keep_the_users_order(people: pd.DataFrame, tmp_path: Path) -> None:
    rows = people[["pet", "height"]].to_numpy()
    em.MixedMixture(2, random_state=0).fit(rows).save(tmp_path / "model.json")
    fit = em.load(tmp_path / "model.json")
    assert set(fit.sample(200)[0][:, 0]) == {"cat", "dog", "fish"}
    filled = fit.impute([["fish", None], ["cat", np.nan]])
    assert_allclose(filled[:, 1].astype(float), [190, 150], atol=1)


def test_one_component_has_its_closed_form(people: pd.DataFrame) -> None:
    shares = people.pet.value_counts(normalize=True).sort_index()
    assert_allclose(em.CategoricalMixture().fit(people[["pet"]]).probabilities_["pet"], [shares])
    assert_allclose(em.PoissonMixture().fit(people[["visits"]]).rates_, people.visits.mean())
    assert_allclose(em.BernoulliMixture().fit(people[["votes"]]).probabilities_, people.votes.mean())
    assert_allclose(
        em.BinomialMixture(trials=11).fit(people[["hits"]]).probabilities_, people.hits.mean() / 11
    )


def test_student_density_is_scipys(blobs: np.ndarray) -> None:
    fit = em.StudentTMixture().fit(blobs)
    expected = stats.multivariate_t(fit.means_[0], fit.scales_[0], fit.df_[0]).logpdf(blobs)
    assert_allclose(fit.score_samples(blobs), expected)


def test_every_layout_gives_one_fit(blobs: np.ndarray) -> None:
    frame = pd.DataFrame(blobs, columns=["a", "b", "c"])
    expected = em.GaussianMixture(3, random_state=0).fit(blobs).means_
    strided, swapped = np.repeat(blobs, 2, axis=1)[:, ::2], blobs.astype(">f8")
    frames = frame, frame.convert_dtypes(), pa.table(frame), pd.DataFrame(blobs)
    for rows in (np.asfortranarray(blobs), strided, swapped, blobs.tolist(), *frames):
        assert_array_equal(em.GaussianMixture(3, random_state=0).fit(rows).means_, expected)
    narrow = em.GaussianMixture(3, random_state=0).fit(blobs.astype(np.float32))
    assert_allclose(narrow.means_, expected, atol=1e-3)
    assert narrow.predict_proba(blobs.astype(np.float32)).dtype == np.float32


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arrays_are_borrowed(blobs: np.ndarray, order: Any, dtype: type) -> None:
    rows = blobs.astype(dtype, order=order)
    assert np.shares_memory(em.GaussianMixture().fit(rows)._rows(rows).cells, rows)


def test_weights_are_repeats(blobs: np.ndarray) -> None:
    counts = np.arange(600) % 3
    weighted = em.GaussianMixture(3).fit(blobs, sample_weight=counts)
    assert_allclose(weighted.means_, em.GaussianMixture(3).fit(blobs.repeat(counts, 0)).means_, atol=1e-4)
    assert em.CategoricalMixture().fit([["a"], ["b"], ["c"]], sample_weight=[1, 1, 0]).n_parameters_ == 1


def test_missing_cells_are_imputed_by_regression(faithful: pd.DataFrame) -> None:
    gaps = faithful.astype("Float64")
    gaps.iloc[:50, 1] = pd.NA
    line = np.polyfit(faithful.iloc[50:, 0], faithful.iloc[50:, 1], 1)
    expected = np.polyval(line, faithful.iloc[:50, 0])
    for rows in (gaps, np.ma.masked_array(faithful, gaps.isna())):
        assert_allclose(em.GaussianMixture(tol=1e-12).fit(rows).impute(rows)[:50, 1], expected, rtol=1e-6)


def test_labels_name_the_components(iris: pd.DataFrame) -> None:
    rows, species = iris.iloc[:, :4], iris.iloc[:, 4]
    assert_allclose(em.GaussianMixture(3).fit(rows, labels=species).means_, rows.groupby(species).mean())
    fit = em.GaussianMixture(3).fit(rows, labels=species.where(iris.index % 5 == 0))
    assert (fit.classes_[fit.predict(rows)] == species).mean() > 0.95
    assert em.GaussianMixture(3).fit(rows, labels=[7] * 50 + [-1] * 100).classes_.tolist() == [7]


def test_partial_fit_learns_from_every_batch_and_survives_pickling(blobs: np.ndarray) -> None:
    first, *rest = np.split(blobs, 6)
    online = em.GaussianMixture(3).fit(first)
    early = online.score(blobs)
    for batch in rest:
        online = pickle.loads(pickle.dumps(online)).partial_fit(batch)
    best = em.GaussianMixture(3).fit(blobs).score(blobs)
    assert best - online.score(blobs) < (best - early) / 5


def test_bootstrap_gives_the_standard_error_of_a_mean(faithful: pd.DataFrame) -> None:
    table = pd.DataFrame(em.GaussianMixture().fit(faithful).bootstrap(faithful, 500))
    errors = table[table.parameter == "mean"].set_index("column").standard_error
    assert_allclose(errors[faithful.columns], faithful.sem(), rtol=0.1)


def test_selection_agrees_with_mclust_on_iris(iris: pd.DataFrame) -> None:
    rows = iris.iloc[:, :4]
    choice = em.MixtureSelector(n_components=range(1, 4), covariance_types="all").fit(rows)
    assert choice.best_params_ == {"n_components": 2, "covariance_type": "VEV"}
    assert choice.best_estimator_.bic(rows) == pytest.approx(561.73, abs=0.01)
    assert len(choice.candidates_) == 3 + 2 * 14  # With one component, the 14 are three models.


def test_a_notice_names_its_column(faithful: pd.DataFrame) -> None:
    plain = em.GaussianMixture(2, covariance_type="spherical").fit(faithful)
    with pytest.warns(em.FitNotice, match="constant.*: site"):
        fit = clone(plain).fit(faithful.assign(site=1.0).iloc[:, ::-1])
    assert_allclose(fit.covariances_, plain.covariances_, rtol=1e-3)


ROWS = [[1.0, 2.0], [2.0, 1.0], [4.0, 4.0], [5.0, 9.0]]


@pytest.mark.parametrize(
    ("estimator", "rows", "message"),
    [
        (em.GaussianMixture(0), ROWS, "n_components must be"),
        (em.GaussianMixture(5), ROWS, "only 4 distinct rows"),
        (em.GaussianMixture(tol=np.nan), ROWS, "tol must be"),
        (em.GaussianMixture(covariance_type="round"), ROWS, "is not full"),
        (em.GaussianMixture(means_init=[0, 0]), ROWS, r"shape \(1, 2\)"),
        (em.GaussianMixture(precisions_init=[[[1, 2], [2, 1]]]), ROWS, "positive definite"),
        (em.GaussianMixture(), [*ROWS, [1, np.inf]], "row 4, column 'x2': expected a finite"),
        (em.GaussianMixture(), pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), "column 'b': could not"),
        (em.GaussianMixture(), pd.DataFrame({"day": pd.date_range("2020", periods=3)}), "datetime64"),
        (em.PoissonMixture(), pd.DataFrame({"calls": [1, -2]}), "row 1, column 'calls'"),
        (em.BinomialMixture(), ROWS, "need their trials"),
        (em.BernoulliMixture(), [["a"], ["b"], ["c"]], "'c' is a third value"),
        (em.MixedMixture(families={"x1": "poisson"}), [[0.5, 1], [1, 2]], "row 0, column 'x1'"),
        (em.MixedMixture(families={"age": "poisson"}), ROWS, "not among the columns"),
        (em.MixtureSelector(n_components=range(1, 10**12)), ROWS, "10000"),
    ],
)
def test_refusals(estimator: Any, rows: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        estimator.fit(rows)


def test_relative_weights_count_the_rows() -> None:
    counts, weights = [[0], [1], [2], [5]], np.array([10.0, 40.0, 30.0, 20.0])
    log_likelihood = 4 * np.average(stats.poisson(2).logpmf([0, 1, 2, 5]), weights=weights)
    for own, relative in (weights / 100, False), (weights, True):
        mixture = em.PoissonMixture(relative_weights=relative).fit(counts, sample_weight=own)
        assert_allclose(mixture.bic(counts, own), np.log(4) - 2 * log_likelihood)
    assert em.PoissonMixture().fit(counts, sample_weight=weights).report_["score"]["n"] == 100


@pytest.mark.filterwarnings("error")
def test_two_values_and_unknown_labels_come_back_as_they_were_given() -> None:
    for low, high in (0, 1), (0, 0.5), (1, 2), ("false", "true"):
        rows = np.array([[low], [high], [high], [high]])
        fit = em.BernoulliMixture(random_state=0).fit(rows, labels=[7, 7, -1, -1])
        assert_allclose(fit.probabilities_, 0.75)
        assert set(fit.sample(50)[0].ravel()) == {low, high}


def test_codes_are_not_merged_unasked() -> None:
    genes = pd.DataFrame({"gene": ["aa", "Aa", "AA", "Aa", "."]})
    with pytest.raises(ValueError, match="set levels to exact"):
        em.CategoricalMixture().fit(genes)
    with pytest.warns(em.FitNotice):
        fit = em.CategoricalMixture(levels="exact").fit(genes)
    assert_allclose(np.exp(fit.score_samples(genes)), [0.25, 0.5, 0.25, 0.5, 1])


def test_single_precision_is_blamed() -> None:
    times = np.arange(1_700_000_000, 1_700_000_040).astype(np.float32)[:, None]
    with pytest.raises(ValueError, match="try float64"):
        em.GaussianMixture(2).fit(times)


def test_save_fills_a_pipe_and_spares_a_read_only_file(tmp_path: Path) -> None:
    fit, pipe, kept = em.PoissonMixture().fit([[1], [3]]), tmp_path / "pipe", tmp_path / "kept"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        fit.save(pipe)
        assert '"poisson"' in reader.read()
    kept.touch(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        fit.save(kept)
