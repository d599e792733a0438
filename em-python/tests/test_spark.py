"""Real jobs on local Spark, against the same fits in memory. With EM_CONNECT set, through Spark Connect."""

import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyspark import TaskContext
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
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
    builder = SparkSession.builder.config(map=settings | {"spark.connect.grpc.binding.address": "127.0.0.1"})
    session = (builder.remote if "EM_CONNECT" in os.environ else builder.master)("local[2,2]").getOrCreate()
    yield session
    session.stop()


def upload(session: SparkSession, rows: pd.DataFrame) -> DataFrame:
    cells = rows.astype(object).where(rows.notna(), None)
    return session.createDataFrame(cells.to_numpy().tolist(), list(rows)).coalesce(2)


def test_sorted_vectors_with_an_empty_partition_and_a_retried_task(
    session: SparkSession, tmp_path: Path
) -> None:
    # Enough rows that the search takes a sample.
    rows = np.random.default_rng(0).normal(size=(30_000, 2)) + np.repeat([0, 6, 12], 10_000)[:, None]
    parts = [rows[:17_000], rows[:0], rows[17_000:]]

    def fill(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        cells = parts[next(batches)[0][0].as_py()].tolist()
        yield pa.record_batch({"cells": pa.array(cells, pa.list_(pa.float64()))})

    frame = session.range(3, numPartitions=3).mapInArrow(fill, "cells array<double>")
    failed = tmp_path / "failed"

    def fail_once(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield from batches
        if TaskContext.get().partitionId() == 2 and not failed.exists():
            failed.touch()
            raise OSError("a simulated failure")

    estimator = em.GaussianMixture(3, random_state=0)
    vectors = frame.mapInArrow(fail_once, frame.schema).select(array_to_vector("cells").alias("features"))
    fit, expected = spark.fit(clone(estimator), vectors), estimator.fit(rows)
    assert failed.exists()
    assert fit.report_["sample_rows"] == expected.report_["sample_rows"] < 30_000
    assert_allclose(fit.means_, expected.means_, atol=1e-9)
    assert fit.lower_bound_ == pytest.approx(expected.lower_bound_, rel=1e-12)

    added = spark.predict(expected, frame, "cells").toPandas()
    assert list(added) == ["cells", "component", "probabilities", "log_density"]
    assert_array_equal(added["component"], expected.predict(rows))
    assert_allclose(added["probabilities"].tolist(), expected.predict_proba(rows))


def test_mixed_columns_with_gaps_weights_and_labels(session: SparkSession, people: pd.DataFrame) -> None:
    people = people.assign(pet=people.pet.mask(people.index % 7 == 0), height=people.height.shift())
    weights, labels = np.arange(600) % 3, ["short"] * 9 + [None] * 582 + ["tall"] * 9
    frame = upload(session, people.assign(weight=weights, **{"known.group": labels}))
    estimator = em.MixedMixture(
        2, families={"visits": "poisson", "hits": "binomial"}, trials="tries", random_state=0
    )
    expected = clone(estimator).fit(people, sample_weight=weights, labels=labels)
    fit = spark.fit(estimator, frame, weights="weight", labels="known.group")
    assert fit.classes_.tolist() == ["short", "tall"]
    assert_allclose(
        spark.predict(fit, frame).select("log_density").toPandas()["log_density"],
        expected.score_samples(people),
    )
    assert spark.score(fit, frame)["bic"] == pytest.approx(expected.bic(people))


def test_choice_among_structures(session: SparkSession, faithful: pd.DataFrame) -> None:
    for winner, structures in (("full", ["full", "diag"]), ("diag", ["diag", "spherical"])):
        choice = em.MixtureSelector(
            em.GaussianMixture(random_state=0), n_components=[2], covariance_types=structures
        )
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
        spark.fit(em.GaussianMixture(), session.createDataFrame([[[1.0]], [[2.0, 3.0]]], ["cells"]))


def test_a_partition_that_changes_stops_the_fit(
    session: SparkSession, monkeypatch: pytest.MonkeyPatch
) -> None:
    # With nothing cached, each pass computes the partition again, as after the loss of an executor.
    draws = session.range(50, numPartitions=1).selectExpr("double(reflect('java.lang.Math', 'random')) as x")
    monkeypatch.setattr(type(draws), "persist", lambda frame, level: frame)
    with pytest.raises(ValueError, match="partition changed"):
        spark.fit(em.GaussianMixture(), draws)


def test_long_codes_times_and_vectors_beside_nulls(session: SparkSession) -> None:
    # The two times are one on the clocks of New York, which went back between them.
    codes, times = (
        [2**53, 2**53 + 1, None],
        [datetime(2021, 11, 7, hour, 30, tzinfo=UTC) for hour in (5, 6)] + [None],
    )
    frame = session.createDataFrame([*zip(codes, times, strict=True)] * 4, "code long, time timestamp")
    session.conf.set("spark.sql.session.timeZone", "America/New_York")
    fit = spark.fit(em.CategoricalMixture(), frame.coalesce(1))
    assert fit.categories_ == {"code": codes[:2], "time": ["2021-11-07 05:30:00", "2021-11-07 06:30:00"]}
    assert_allclose([*fit.probabilities_.values()], 0.5)
    session.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    densities = spark.predict(fit, frame.coalesce(1)).select("log_density").toPandas().log_density
    assert_allclose(np.exp(densities), [0.25, 0.25, 1] * 4)

    arrays = session.createDataFrame([[[1.0]], [None], [[3.0]], [[8.0]]], "cells array<double>").coalesce(1)
    vectors = arrays.select(sql.when(arrays.cells.isNotNull(), array_to_vector("cells")).alias("features"))
    fit = spark.fit(em.GaussianMixture(), vectors)
    assert_allclose(fit.means_, [[4]], rtol=1e-2)
    assert [row.log_density == 0 for row in spark.predict(fit, vectors).collect()] == [
        False,
        True,
        False,
        False,
    ]
