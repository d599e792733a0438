"""Real jobs on local Spark, against the same fits in memory."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyspark import RDD, TaskContext
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame, SparkSession
from sklearn.base import clone

import em_mixtures as em
from em_mixtures import spark


@pytest.fixture(scope="module")
def session() -> Iterator[SparkSession]:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": 2,
    }
    # Two cores, and two tries for each task.
    with SparkSession.builder.master("local[2,2]").config(map=settings).getOrCreate() as session:
        yield session


def upload(session: SparkSession, rows: pd.DataFrame | pa.Table) -> DataFrame:
    return session.createDataFrame(pa.table(rows)).coalesce(2)


def test_sorted_vectors_with_an_empty_partition_and_a_retried_task(
    session: SparkSession, tmp_path: Path
) -> None:
    # Enough rows that the search takes a sample.
    rows = np.random.default_rng(0).normal(size=(30_000, 2)) + np.repeat([0, 6, 12], 10_000)[:, None]
    parts = [rows[:17_000, None].tolist(), [], rows[17_000:, None].tolist()]
    frame = session.sparkContext.parallelize(parts, 3).flatMap(list).toDF("cells array<double>")
    failed = tmp_path / "failed"

    def fail_once(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield from batches
        if TaskContext.get().partitionId() == 2 and not failed.exists():
            failed.touch()
            raise OSError("a simulated failure")

    vectors = frame.mapInArrow(fail_once, frame.schema).select(array_to_vector("cells").alias("features"))
    fit, expected = spark.fit(em.GaussianMixture(3), vectors), em.GaussianMixture(3).fit(rows)
    assert failed.exists()
    assert fit.report_["sample_rows"] == expected.report_["sample_rows"] < 30_000
    assert_allclose(fit.means_, expected.means_, atol=1e-9)
    assert fit.lower_bound_ == pytest.approx(expected.lower_bound_, rel=1e-12)

    added = spark.predict(expected, frame, "cells").toArrow()
    assert added.column_names == ["cells", "component", "probabilities", "log_density"]
    assert_array_equal(added["component"], expected.predict(rows))
    assert_allclose(added["probabilities"].to_pylist(), expected.predict_proba(rows))


def test_mixed_columns_with_gaps_weights_and_labels(session: SparkSession, people: pd.DataFrame) -> None:
    people = people.assign(pet=people.pet.mask(people.index % 7 == 0), height=people.height.shift())
    weights, labels = np.arange(600) % 3, ["short"] * 9 + [None] * 582 + ["tall"] * 9
    frame = upload(session, people.assign(weight=weights, **{"known.group": labels}))
    estimator = em.MixedMixture(2, families={"visits": "poisson", "hits": "binomial"}, trials="tries")
    expected = clone(estimator).fit(people, sample_weight=weights, labels=labels)
    fit = spark.fit(estimator, frame, weights="weight", labels="known.group")
    assert fit.classes_.tolist() == ["short", "tall"]
    assert_allclose(spark.predict(fit, frame).toArrow()["log_density"], expected.score_samples(people))
    assert spark.score(fit, frame)["bic"] == pytest.approx(expected.bic(people))


def test_choice_among_structures(session: SparkSession, faithful: pd.DataFrame) -> None:
    for winner, structures in (("full", ["full", "diag"]), ("diag", ["diag", "spherical"])):
        choice = em.MixtureSelector(n_components=[2], covariance_types=structures)
        expected = clone(choice).fit(faithful).best_estimator_
        assert spark.fit(choice, upload(session, faithful)).best_params_["covariance_type"] == winner
        assert_allclose(choice.best_estimator_.covariances_, expected.covariances_)


def test_refusals_reach_the_driver(session: SparkSession) -> None:
    counts = session.range(10, numPartitions=2).selectExpr("7 - id as calls")
    with pytest.raises(ValueError, match="row 8, column 'calls'"):
        spark.fit(em.PoissonMixture(), counts)
    with pytest.raises(ValueError, match="no column 'visits'"):
        spark.fit(em.PoissonMixture(), counts, ["visits"])
    with pytest.raises(ValueError, match="give every row 1"):
        spark.fit(em.GaussianMixture(), upload(session, pa.table({"cells": [[1.0], [2.0, 3.0]]})))


def test_a_partition_that_changes_stops_the_fit(
    session: SparkSession, monkeypatch: pytest.MonkeyPatch
) -> None:
    # With nothing cached, each pass computes the partition again, as after the loss of an executor.
    monkeypatch.setattr(RDD, "persist", lambda rdd, level: rdd)
    draws = session.range(50, numPartitions=1).selectExpr("double(reflect('java.lang.Math', 'random')) as x")
    with pytest.raises(ValueError, match="partition changed"):
        spark.fit(em.GaussianMixture(), draws)
