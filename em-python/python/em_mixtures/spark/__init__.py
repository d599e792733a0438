"""Mixtures on Spark data frames. It needs the extra `spark`.

The library's one driver runs here, and searches on a sample. For each of its passes, the executors
run the Rust E-step on their cached partitions, and only statistics travel.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.functions import pandas_udf

from .. import _checks
from .._data import Data, learn_labels
from .._mixture import Mixture
from .._selector import MixtureSelector
from ._frame import Reader, cell, distinct, learn_columns
from ._partitions import packed, share_cores

__all__ = ["fit", "predict", "score"]

Estimator = TypeVar("Estimator", Mixture, MixtureSelector)

_PREDICTIONS = {"component": "int", "probabilities": "array<double>", "log_density": "double"}


def fit(
    estimator: Estimator,
    frame: DataFrame,
    columns: Sequence[str] | None = None,
    *,
    weights: str | None = None,
    labels: str | None = None,
) -> Estimator:
    """Fits `estimator` to `frame` and returns it.

    `columns` defaults to all but those named by `weights` and `labels`. A column of arrays or
    vectors, such as MLlib's `features`, stands for `features[0]`, `features[1]`, …
    """
    mixture: Any = estimator._template() if isinstance(estimator, MixtureSelector) else estimator
    # In a new fit, the only unknown levels are those of rows of weight 0.
    counted = frame if weights is None else frame.where(cell(frame, weights) != 0)
    if warm := mixture._warm():
        reader = Reader.of(mixture, frame, columns)
    else:
        others = [name for name in frame.columns if name not in (weights, labels)]
        names = others if columns is None else _checks.names("columns", columns)
        reader = Reader(names, learn_columns(mixture, counted, names), True)
    values = None if labels is None else lambda: distinct(counted, [cell(frame, labels)])[0]
    schema, classes = learn_labels(reader.columns, warm, values, mixture._matching(), labels)
    with packed(frame, reader, schema, weights, mixture._is_relative(), labels) as source:
        return estimator._fit(Data(source, reader.columns, schema, classes))


def score(
    estimator: Estimator,
    frame: DataFrame,
    columns: Sequence[str] | None = None,
    *,
    weights: str | None = None,
) -> dict[str, float]:
    """The `log_likelihood` of `frame`, with `n`, `n_parameters`, `bic`, `aic` and `icl`."""
    mixture = _fitted(estimator)
    reader = Reader.of(mixture, frame, columns)
    with packed(frame, reader, reader.columns.schema, weights, mixture._is_relative()) as source:
        return mixture._fitted.score(source)


def predict(
    estimator: Estimator, frame: DataFrame, columns: Sequence[str] | None = None, *, prefix: str = ""
) -> DataFrame:
    """`frame` with the columns `component`, `probabilities` and `log_density`, each after `prefix`.

    Columns are matched by name. For a model that was fitted to an array, list them in `columns`.
    """
    mixture = _fitted(estimator)
    model, reader = mixture._fitted.model, Reader.of(mixture, frame, columns)
    new = {(prefix + name).lower() for name in _PREDICTIONS}
    if taken := [name for name in frame.columns if name.lower() in new]:
        raise ValueError(f"the frame already has the columns {taken}; give a prefix for the new ones")

    def evaluate(batch: pd.DataFrame) -> pd.DataFrame:
        share_cores()
        components, shares, densities = model.predict_all(
            reader.rows([pa.Array.from_pandas(batch[name]) for name in batch])
        )
        results = (
            components.astype(np.int32),
            list(shares.astype(np.float64, order="C")),
            densities.astype(np.float64),
        )
        return pd.DataFrame(dict(zip(_PREDICTIONS, results, strict=True)))

    schema = ", ".join(map(" ".join, _PREDICTIONS.items()))
    result = pandas_udf(evaluate, schema)(sql.struct(*reader.spelt_cells(frame)))  # type: ignore[call-overload]
    return frame.withColumns({prefix + name: result[name] for name in _PREDICTIONS})


def _fitted(estimator: Estimator) -> Mixture:
    mixture: Mixture = estimator._best() if isinstance(estimator, MixtureSelector) else estimator
    return mixture
