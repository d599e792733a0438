"""A Gaussian mixture on local Spark, against MLlib's on the same cached frame.

    pip install './em-python[spark]' && python em-python/benches/spark.py

An iteration is the difference between a long and a short run of plain EM. Each side's default fit is
then timed to its end, and ours also to the first iteration that reaches MLlib's final likelihood.
"""

import os
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from io import StringIO
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import pyarrow as pa
import pyarrow.parquet as parquet
from pyspark.ml import clustering
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame, SparkSession
from simulated import groups, options
from sklearn.exceptions import ConvergenceWarning

from em_mixtures import GaussianMixture, spark


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = perf_counter()
    result = work()
    return perf_counter() - start, result


class Trace(StringIO):
    """Takes a fit's verbose output, and keeps the time and the objective of each iteration."""

    def __init__(self) -> None:
        super().__init__()
        self.start = perf_counter()
        self.points: list[tuple[float, float]] = []

    def write(self, text: str) -> int:
        if text.startswith("iteration"):
            self.points.append((perf_counter() - self.start, float(text.split()[-1])))
        return len(text)


def compare(frame: DataFrame, k: int, steps: int) -> None:
    def ours(**settings: Any) -> tuple[float, int, float]:
        seconds, mixture = timed(lambda: spark.fit(GaussianMixture(k, **settings), frame))
        return seconds, mixture.report_["passes"], mixture.report_["score"]["log_likelihood"]

    def theirs(**settings: Any) -> tuple[float, int, float]:
        seconds, model = timed(lambda: clustering.GaussianMixture(k=k, seed=0, **settings).fit(frame))
        return seconds, model.summary.numIter, model.summary.logLikelihood

    def iteration(run: Callable[[int], tuple[float, int, float]]) -> float:
        run(1)  # Warms up the workers and the JVM.
        short, long = run(2), run(2 + steps)
        return (long[0] - short[0]) / (long[1] - short[1])

    # Spark stops Python workers that idle for a minute, so each side's runs follow its own warm-up.
    each = iteration(lambda n: ours(init_params="kmeans", accelerate=False, tol=0, max_iter=n))
    with redirect_stdout(Trace()) as trace:
        whole = ours(verbose=2, verbose_interval=1)
    their_each = iteration(lambda n: theirs(tol=0, maxIter=n))
    print(
        f"an iteration   em {each:.2f} s   MLlib {their_each:.2f} s   ratio {their_each / each:.1f}",
        flush=True,
    )
    their_whole = theirs()
    for name, (seconds, passes, likelihood) in (("em", whole), ("MLlib", their_whole)):
        print(f"{name:14} {seconds:.1f} s   {passes} passes   log-likelihood {likelihood:.2f}")
    # Both stop a little short of a maximum, so two fits at the same one differ by up to about 1.
    passed = next((seconds for seconds, height in trace.points if height >= their_whole[2] - 1), inf)
    print(f"to MLlib's final likelihood   em {passed:.1f} s   ratio {their_whole[0] / passed:.1f}")
    print(f"to the end of each fit   ratio {their_whole[0] / whole[0]:.1f}")


def main() -> None:
    parser = options(__doc__, rows=2_000_000)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--steps", type=int, default=10, help="iterations that the long run adds")
    shape = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {"spark.driver.memory": "4g", "spark.ui.enabled": False, "spark.ui.showConsoleProgress": False}
    builder = SparkSession.builder.master(f"local[{shape.cores}]").config(map=settings)
    with builder.getOrCreate() as session, TemporaryDirectory() as folder:
        session.sparkContext.setLogLevel("ERROR")
        file, lists = str(Path(folder, "rows.parquet")), pa.FixedSizeListArray.from_arrays
        parquet.write_table(pa.table({"cells": lists(groups(shape).ravel(), shape.d)}), file, 10_000)
        vectors = session.read.parquet(file).select(array_to_vector("cells").alias("features"))
        frame = vectors.repartition(shape.cores).cache()
        print(f"{frame.count():,} rows, d = {shape.d}, k = {shape.k}, local[{shape.cores}]", flush=True)
        compare(frame, shape.k, shape.steps)


if __name__ == "__main__":
    main()
