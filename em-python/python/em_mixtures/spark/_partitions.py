"""A frame as cached partitions of NumPy pieces, which answer the library's questions."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, groupby
from operator import itemgetter
from typing import Any, NamedTuple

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


# Pieces travel in chunks of so many bytes. Spark puts 10,000 records in a batch, however long they are.
_CHUNK = 1 << 13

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
        task = TaskContext.get()
        for whole in (pickle.dumps(piece(batch)) for batch in batches if len(batch)):
            # A short chunk, which may be empty, ends the piece.
            chunks = [whole[first : first + _CHUNK] for first in range(0, len(whole) + 1, _CHUNK)]
            yield pa.record_batch(
                {"part": [task.partitionId() if task else 0] * len(chunks), "chunk": chunks}
            )

    pieces = hashed.mapInArrow(pack, "part long, chunk binary").persist(StorageLevel.MEMORY_AND_DISK)
    try:
        counts = _on_partitions(pieces, _count)
        for entry in counts.values():
            if isinstance(entry, ValueError):
                raise entry
        firsts = dict(zip(counts, [0, *accumulate(census.rows for census in counts.values())], strict=False))

        def ask(question: bytes) -> list[bytes]:
            replies = _on_partitions(pieces, partial(_answer, question, schema, firsts))
            if {part: census for part, (census, _) in replies.items()} != counts:
                raise ValueError("a partition changed when Spark computed it again; checkpoint the frame")
            return [reply for _, reply in replies.values()]

        yield ask
    finally:
        pieces.unpersist()


def _on_partitions(pieces: DataFrame, work: Callable[[int, Iterable[_Piece]], Any]) -> dict[int, Any]:
    """What `work` makes of each partition that has rows, in their order. Connect has no RDDs."""

    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, _Piece]]:
        held = []
        for batch in batches:
            for part, chunk in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                held.append(chunk)
                if len(chunk) < _CHUNK:
                    yield part, pickle.loads(b"".join(held))
                    held.clear()

    def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for part, own in groupby(unpack(batches), itemgetter(0)):
            yield pa.record_batch(
                {"part": [part], "result": [pickle.dumps(work(part, map(itemgetter(1), own)))]}
            )

    results = pieces.mapInArrow(task, "part long, result binary").collect()
    return {part: pickle.loads(result) for part, result in sorted(results)}


def _count(part: int, pieces: Iterable[_Piece]) -> _Census | ValueError:
    """The census of a partition, or its first refusal."""
    total = _Census()
    for census, rows in pieces:
        if isinstance(rows, ValueError):
            return rows
        total = total.plus(census)
    return total


def _answer(
    question: bytes, schema: _core.Schema, firsts: dict[int, int], part: int, pieces: Iterable[_Piece]
) -> tuple[_Census, bytes]:
    total = _Census()

    def numbered() -> Iterator[tuple[int, Rows]]:
        nonlocal total
        for census, rows in pieces:
            # A refusal here is of a row that the first census did not have.
            if isinstance(rows, Rows):
                yield firsts.get(part, 0) + total.rows, rows
            total = total.plus(census)

    share_cores()
    reply = _core.answer(question, numbered(), schema)
    return total, reply
