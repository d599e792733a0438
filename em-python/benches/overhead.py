"""The speed of a call from Python, as a share of the same call from Rust.

    pip install ./em-python && python em-python/benches/overhead.py

The two take turns, and each counts its best time.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile
from time import perf_counter

import numpy as np
from numpy.typing import NDArray
from simulated import groups, options

from em_mixtures import GaussianMixture


def from_rust(file: str, d: int, k: int, profile: str) -> list[float]:
    command = ["cargo", "run", "-q", "--profile", profile, "--example", "native", file, str(d), str(k)]
    environment = os.environ | {"PYO3_PYTHON": sys.executable, "PYO3_BUILD_EXTENSION_MODULE": "1"}
    return [*map(float, subprocess.check_output(command, cwd=Path(__file__).parent, env=environment).split())]


def from_python(rows: NDArray[np.float64], k: int) -> list[float]:
    start = perf_counter()
    mixture = GaussianMixture(k).fit(rows)
    fitted = perf_counter()
    mixture.predict_proba(rows)
    return [fitted - start, perf_counter() - fitted, mixture.report_["score"]["log_likelihood"]]


def main() -> None:
    parser = options(__doc__, rows=1_000_000)
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--profile", default="release", help="the Cargo profile of the installed package")
    shape = parser.parse_args()
    rows = groups(shape)
    with NamedTemporaryFile() as file:
        rows.tofile(file.name)
        turns = [
            (from_rust(file.name, shape.d, shape.k, shape.profile), from_python(rows, shape.k))
            for _ in range(shape.turns)
        ]
    rust, python = np.min(turns, axis=0)
    if rust[2] != python[2]:
        sys.exit(f"the log-likelihoods differ ({rust[2]} and {python[2]}); install the package again")
    print(f"{shape.rows:,} rows, d = {shape.d}, k = {shape.k}")
    for at, call in enumerate(["fit", "predict_proba"]):
        print(
            f"{call:14} Rust {rust[at]:.3f} s   Python {python[at]:.3f} s   speed {rust[at] / python[at]:.0%}"
        )


if __name__ == "__main__":
    main()
