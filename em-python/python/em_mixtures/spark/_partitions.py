"""A frame as cached partitions of NumPy pieces, which answer the library's questions."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel, TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from .. import _core
from .._columns import Rows, Source
from .._data import label_numbers
from ._frame import Reader, cell


class _Census(NamedTuple):
    """A number of rows, and the sum of their hashes modulo 2⁶⁴, which does not depend on their order."""

    rows: int = 0
    digest: int = 0

    def plus(self, other: "_Census") -> "_Census":
        return _Census(self.rows + other.rows, (self.digest + other.digest) % 2**64)


# Raising a refusal in a task would only make Spark try the task again.
_Piece = tuple[_Census, Rows | ValueError]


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
    hashed = chosen.withColumn("hash", sql.xxhash64(*chosen.columns))

    def piece(batch: pa.RecordBatch) -> _Piece:
        *cells, weight, label, hashes = batch.columns
        census = _Census(len(batch), int(hashes.to_numpy().view(np.uint64).sum()))
        try:
            return census, Rows(
                reader.rows(cells).cells,
                None if weights is None else weight.to_numpy(zero_copy_only=False),
                None if labels is None else label_numbers(schema, np.array(label.to_pylist(), object)),
                relative,
            )
        except ValueError as refusal:
            return census, refusal

    def pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            yield pa.record_batch({"piece": [pickle.dumps(piece(batch))]})

    pieces = hashed.mapInArrow(pack, "piece binary").rdd.map(lambda row: pickle.loads(row[0]))
    pieces.persist(StorageLevel.MEMORY_AND_DISK)
    try:
        counts = []
        for entry in pieces.mapPartitions(_count).collect():
            if isinstance(entry, ValueError):
                raise entry
            counts.append(entry)
        firsts = [0, *accumulate(census.rows for census in counts)]

        def ask(question: bytes) -> list[bytes]:
            replies = pieces.mapPartitionsWithIndex(partial(_answer, question, schema, firsts)).collect()
            if [census for census, _ in replies] != counts:
                raise ValueError("a partition changed when Spark computed it again; checkpoint the frame")
            return [reply for _, reply in replies]

        yield ask
    finally:
        pieces.unpersist()


def _count(pieces: Iterable[_Piece]) -> list[_Census | ValueError]:
    """The census of a partition, or its first refusal."""
    total = _Census()
    for census, rows in pieces:
        if isinstance(rows, ValueError):
            return [rows]
        total = total.plus(census)
    return [total]


def _answer(
    question: bytes, schema: _core.Schema, firsts: list[int], index: int, pieces: Iterable[_Piece]
) -> list[tuple[_Census, bytes]]:
    total = _Census()

    def numbered() -> Iterator[tuple[int, Rows]]:
        nonlocal total
        for census, rows in pieces:
            # A refusal here is of a row that the first census did not have.
            if isinstance(rows, Rows):
                yield firsts[index] + total.rows, rows
            total = total.plus(census)

    share_cores()
    reply = _core.answer(question, numbered(), schema)
    return [(total, reply)]
