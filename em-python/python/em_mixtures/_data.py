"""Data that is ready for the library, whether in memory or on a cluster."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from . import _levels
from ._columns import Columns, Rows
from ._table import series_values

# Rows, or a function that puts the library's questions to their partitions.
Source = Rows | Callable[[bytes], list[bytes]]


@dataclass(frozen=True)
class Data:
    source: Source
    columns: Columns
    labels: list[Any] | None = None


def row_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; give one weight for each of {n_rows} rows"
        )
    if not weights.any():
        raise ValueError("every sample_weight is zero; give at least one row a weight above 0")
    return np.require(weights, np.float64, ["C", "A"])


def distinct_labels(values: Iterable[Any]) -> list[Any]:
    """The labels in sorted order. As in scikit-learn, the number -1 is unknown."""
    return _levels.distinct("labels", (value for value in values if value != -1))


def label_numbers(labels: Any, known: list[Any]) -> NDArray[np.int64]:
    values = label_values(labels)
    numbers = _levels.numbers(values, known)
    if strange := distinct_labels(values[numbers < 0].tolist()):
        raise ValueError(f"the label {strange[0]!r} is not one of the model's, {known}; correct it")
    return np.nan_to_num(numbers, nan=-1).astype(np.int64)


def label_values(labels: Any) -> NDArray[Any]:
    values = series_values(labels)
    if values.ndim != 1:
        raise ValueError(f"labels has shape {values.shape}; give one label for each row")
    return values
