"""Data that is ready for the library, whether in memory or on a cluster."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from . import _core
from ._columns import Columns, Source, learn, numbers
from ._fitted import Fitted
from ._table import series_values


@dataclass(frozen=True)
class Data:
    source: Source
    columns: Columns
    schema: _core.Schema
    """That of the columns, with any labels."""
    classes: list[Any] | None
    """The labels as the user's own objects."""


def learn_labels(
    columns: Columns,
    like: Fitted | None,
    values: Callable[[], Iterable[Any]] | None,
    matching: str,
    name: Any,
) -> tuple[_core.Schema, list[Any] | None]:
    """The `schema` and `classes` of data. Any labels are those of `like`, or the `values` called `name`."""
    if values is None:
        return columns.schema, like.labels if like else None
    if like and like.labels:
        return columns.schema.labelled(like.model), like.labels
    is_named = isinstance(name, str) and name and name not in columns.features
    place, unlearnt = len(columns.row), columns.schema.labelled(None, name if is_named else None)
    classes = learn(unlearnt, {place: values()}, matching)[1][place]
    # Learning from the classes alone leaves no notice of -1, which is how scikit-learn marks a row.
    return learn(unlearnt, {place: classes}, matching)[0], classes or None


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


def label_numbers(schema: _core.Schema, values: NDArray[Any]) -> NDArray[np.int64]:
    known = numbers(schema, len(schema.row()), values)
    if (known < 0).any():
        strange, own = values[known < 0].tolist()[0], schema.levels()[-1]
        raise ValueError(f"the label {strange!r} is not one of the model's, {own}; correct it")
    return np.nan_to_num(known, nan=-1).astype(np.int64)


def label_values(labels: Any, counted: NDArray[np.bool_]) -> NDArray[Any]:
    """The labels, with none for a row that is not `counted`."""
    values = series_values(labels)
    if values.shape != counted.shape:
        raise ValueError(f"labels has shape {values.shape}; give one label for each of {len(counted)} rows")
    return values if counted.all() else np.where(counted, values, np.array(None))
