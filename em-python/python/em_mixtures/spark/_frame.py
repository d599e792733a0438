"""How the columns of a Spark frame become the library's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from .. import _checks, _core
from .._columns import Columns, Rows
from .._mixture import Mixture
from .._table import Table


def cell(frame: DataFrame, name: str) -> Column:
    """A column in a type that Arrow hands to NumPy."""
    if name not in frame.columns:
        raise ValueError(f"the frame has no column {name!r}; choose among {frame.columns}")
    column, kind = frame["`" + name.replace("`", "``") + "`"], frame.schema[name].dataType
    match kind:
        case VectorUDT():
            return sql.when(column.isNotNull(), vector_to_array(column))
        case types.DecimalType():
            return column.cast("double")
        case types.ArrayType(elementType=types.DecimalType()):
            return column.cast("array<double>")
        case types.TimestampType():
            # A level must be spelt alike in every time zone, so this is the time in UTC.
            seconds = sql.unix_micros(column).cast("decimal(19, 0)") / 10**6
            days = sql.floor(seconds / 86_400)
            since = sql.make_dt_interval(days.cast("int"), sql.lit(0), sql.lit(0), seconds - days * 86_400)
            return (sql.lit("1970-01-01").cast("timestamp_ntz") + since).cast("string")
        case types.TimestampNTZType() | types.DateType():
            return column.cast("string")
    return column


def distinct(frame: DataFrame, cells: list[Column]) -> list[list[Any]]:
    """The values of each of `cells`. Where they are far too many, only enough to be refused."""
    if not cells:
        return []
    counts, most = frame.select([*map(sql.approx_count_distinct, cells)]).collect()[0], 2 * _core.MAX_LEVELS
    few = [sql.collect_set(each) for each, count in zip(cells, counts, strict=True) if count <= most]
    sets = iter(frame.select(few).collect()[0] if few else ())
    return [
        sorted(next(sets), key=str)
        if count <= most
        else [row[0] for row in frame.select(each).distinct().take(most)]
        for each, count in zip(cells, counts, strict=True)
    ]


def refuse_given(mixture: Mixture) -> None:
    if not isinstance(mixture, Mixture) or any(mixture._given([]).values()):
        raise ValueError("Spark takes no regression, covariates or groups; collect the rows and fit those")


def learn_columns(mixture: Mixture, frame: DataFrame, names: list[str]) -> Columns:
    refuse_given(mixture)
    if not names or len(set(names)) < len(names):
        raise ValueError(f"columns must be one or more different names, not {names}")
    features: dict[str, Column] = {}
    for name in names:
        column = cell(frame, name)
        if isinstance(frame.schema[name].dataType, types.ArrayType | VectorUDT):
            first = frame.where(column.isNotNull()).select(sql.size(column)).take(1)
            if not first or not first[0][0]:
                raise ValueError(f"column {name!r} has no values; leave it out")
            features |= {f"{name}[{place}]": sql.get(column, place) for place in range(first[0][0])}
        else:
            features[name] = column
    holds = dict(zip(features, map(_holds, frame.select(list(features.values())).schema), strict=True))

    def values(columns: list[tuple[str, bool]]) -> list[list[Any]]:
        return distinct(frame, [features[name] for name, _ in columns])

    return Columns.learn(mixture._families(), mixture._options(), holds, True, values, mixture._matching())


def _holds(field: types.StructField) -> str:
    if isinstance(field.dataType, types.BooleanType):
        return "booleans"
    return "numbers" if isinstance(field.dataType, types.NumericType) else "text"


@dataclass(frozen=True)
class Reader:
    """What an executor needs to turn a batch into rows."""

    names: list[str]
    """The frame's columns to read."""
    columns: Columns
    unknown_is_missing: bool

    @classmethod
    def of(cls, mixture: Mixture, frame: DataFrame, names: Sequence[str] | None) -> Self:
        """The reader of a fitted mixture."""
        refuse_given(mixture)
        columns, present = mixture._fitted.columns, set(frame.columns)
        if names is None:
            names = [name if name in present else name.rsplit("[", 1)[0] for name in columns.features]
        return cls([*dict.fromkeys(_checks.names("columns", names))], columns, mixture._unknown_is_missing())

    def cells(self, frame: DataFrame) -> list[Column]:
        return [cell(frame, name).alias(f"c{place}") for place, name in enumerate(self.names)]

    def spelt_cells(self, frame: DataFrame) -> list[Column]:
        """The cells for pandas, which would round long codes beside a null."""
        levelled = {name.rsplit("[", 1)[0] for name in self.columns.levels} | set(self.columns.levels)
        spelt = {"bigint": "string", "array<bigint>": "array<string>"}
        kinds = (
            frame.schema[name].dataType.simpleString() if name in levelled else "" for name in self.names
        )
        return [
            cell.cast(spelt[kind]).alias(f"c{place}") if kind in spelt else cell
            for place, (cell, kind) in enumerate(zip(self.cells(frame), kinds, strict=True))
        ]

    def rows(self, arrays: Sequence[pa.Array]) -> Rows:
        table: dict[str, Any] = {}
        for name, array in zip(self.names, arrays, strict=True):
            if pa.types.is_null(array.type):
                # pandas cannot tell what a batch of nulls would have held.
                array = array.cast(pa.float64() if name in self.columns.features else pa.list_(pa.float64()))
            is_list = pa.types.is_list(array.type) or pa.types.is_large_list(array.type)
            table |= self._spread(name, array) if is_list else {name: array}
        batch = Table(pa.table(table), has_text=True, estimator="the model")
        return Rows(self.columns.encode(batch, unknown_is_missing=self.unknown_is_missing))

    def _spread(self, name: str, lists: pa.Array) -> dict[str, pa.Array]:
        """A column for each place in `lists`. A null list is missing in all."""
        lengths = lists.value_lengths().drop_null().to_numpy()
        width = sum(feature.startswith(name + "[") for feature in self.columns.features)
        width = width or int(lengths.max(initial=0))
        if (lengths != width).any():
            raise ValueError(
                f"column {name!r} has a row of {lengths[lengths != width][0]} values; give every row {width}"
            )
        values, starts = lists.values, lists.offsets.to_numpy()[:-1]
        null = np.asarray(lists.is_null()) if lists.null_count else None
        return {f"{name}[{at}]": values.take(pa.array(starts + at, mask=null)) for at in range(width)}
