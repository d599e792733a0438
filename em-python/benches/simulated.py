"""The rows that the benchmarks share."""

import argparse

import numpy as np
from numpy.typing import NDArray


def options(description: str | None, rows: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=rows)
    parser.add_argument("-d", type=int, default=16, help="columns")
    parser.add_argument("-k", type=int, default=16, help="components")
    parser.add_argument("--gap", type=float, default=6, help="standard deviations between centres")
    return parser


def groups(shape: argparse.Namespace) -> NDArray[np.float64]:
    """Unit-variance groups of about equal size, in random order."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(shape.k, shape.d)) * shape.gap / np.sqrt(2 * shape.d)
    return centres[random.integers(shape.k, size=shape.rows)] + random.normal(size=(shape.rows, shape.d))
