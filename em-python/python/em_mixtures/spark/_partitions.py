"""A frame as cached partitions of NumPy pieces, which answer the library's questions."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel, TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from .. import _core
from .._columns import Rows, Source
from .._data import label_numbers
from ._frame import Reader, cell


def share_cores() -> None:
    """Keeps a task to the cores that Spark gave it."""
    if task := TaskContext.get():
        _core.set_threads(task.cpus())


@contextmanager
def packed(
    frame: DataFrame,
    reader: Reader,
    schema: _core.Schema,
    weights: str | None,
    relative: bool,
    labels: str | None = None,
) -> Iterator[Source]:
    """Reads `frame` once, and keeps it cached until the block ends."""
    weight = sql.lit(1) if weights is None else cell(frame, weights)
    label = sql.lit(-1) if labels is None else sql.when(weight != 0, cell(frame, labels))
    chosen = frame.select(*reader.cells(frame), weight.cast("double").alias("weight"), label.alias("label"))

    def piece(batch: pa.RecordBatch) -> Rows | ValueError:
        *cells, weight, label = batch.columns
        try:
            return Rows(
                reader.rows(cells).cells,
                None if weights is None else weight.to_numpy(zero_copy_only=False),
                None if labels is None else label_numbers(schema, np.array(label.to_pylist(), object)),
                relative,
            )
        except ValueError as refusal:
            # Raising it here would only make Spark try the task again.
            return refusal

    def pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            yield pa.record_batch({"piece": [pickle.dumps(piece(batch))]})

    pieces = chosen.mapInArrow(pack, "piece binary").rdd.map(lambda row: pickle.loads(row[0]))
    pieces.persist(StorageLevel.MEMORY_AND_DISK)
    try:
        census = []
        for entry in pieces.mapPartitions(_census).collect():
            if isinstance(entry, ValueError):
                raise entry
            census.append(entry)
        bounds = [0, *accumulate(census)]

        def ask(question: bytes) -> list[bytes]:
            return pieces.mapPartitionsWithIndex(partial(_answer, question, schema, bounds)).collect()

        yield ask
    finally:
        pieces.unpersist()


def _census(pieces: Iterable[Rows | ValueError]) -> list[int | ValueError]:
    """The rows of a partition, or its first refusal."""
    rows = 0
    for piece in pieces:
        if isinstance(piece, ValueError):
            return [piece]
        rows += len(piece.cells)
    return [rows]


def _answer(
    question: bytes, schema: _core.Schema, bounds: list[int], index: int, pieces: Iterable[Rows]
) -> list[bytes]:
    def numbered() -> Iterator[tuple[int, Rows]]:
        row = bounds[index]
        for piece in pieces:
            yield row, piece
            row += len(piece.cells)
        if row != bounds[index + 1]:
            raise ValueError(f"partition {index} changed when Spark computed it again; checkpoint the frame")

    share_cores()
    return [_core.answer(question, numbered(), schema)]
