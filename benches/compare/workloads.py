"""The simulated data that every tool is timed on."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "target" / "peers"
LEVELS = 4


@dataclass
class Workload:
    """k groups of equal size and unit variance, with centres about `gap` apart.

    At a gap of 3 every row has weight in every component, and at 15 in one. For discrete families
    the centres are log-odds. A mixed row is half diagonal Gaussian and half categorical.
    """

    family: str
    n: int
    d: int
    k: int
    gap: float = 3
    missing: float = 0

    def __str__(self) -> str:
        return f"{self.family} | {self.n:,} | {self.d} | {self.k} | {self.gap}"

    @property
    def measured(self) -> int:
        """The number of Gaussian columns."""
        return {"bernoulli": 0, "categorical": 0, "mixed": self.d // 2}.get(self.family, self.d)

    @cached_property
    def centres(self) -> Array:
        return np.random.default_rng(0).normal(size=(self.k, self.d)) * self.gap / np.sqrt(2 * self.d)

    @cached_property
    def start(self) -> Array:
        """Centres about one standard deviation from the true ones."""
        return self.centres + np.random.default_rng(1).normal(size=(self.k, self.d)) / np.sqrt(self.d)

    @cached_property
    def rows(self) -> Array:
        random = np.random.default_rng(2)
        centres = self.centres[random.integers(self.k, size=self.n)]
        if self.family == "exponential":
            return random.exponential(np.exp(-centres))
        if self.family == "bernoulli":
            return (random.random(centres.shape) < logistic(centres)).astype(np.float64)
        rows = centres + random.normal(size=centres.shape)
        shares = np.cumsum(level_shares(centres[:, self.measured :]), axis=-1)
        rows[:, self.measured :] = (random.random((*shares.shape[:2], 1)) > shares[..., :-1]).sum(-1)
        if self.missing:
            rows[random.random(rows.shape) < self.missing] = np.nan
        return rows

    def model(self) -> dict[str, Any]:
        """The start, as a model file."""
        gaussian = self.measured == self.d and self.family != "exponential"
        return {
            "format": 1,
            "family": "gaussian" if gaussian else self.family.replace("exponential", "poisson"),
            "covariance": self.family if gaussian else "diagonal",
            "columns": [f"x{column}" for column in range(self.d)],
            "families": ["gaussian"] * self.measured + ["categorical"] * (self.d - self.measured),
            "weights": [1 / self.k] * self.k,
            "components": [self.component(centre) for centre in self.start],
        }

    def component(self, centre: Array) -> dict[str, Any]:
        gaussian = {"mean": centre[: self.measured].tolist(), "covariance": 1.0}
        categorical = {"p": level_shares(centre[self.measured :]).tolist()}
        others: dict[str, dict[str, Any]] = {
            "exponential": {"rate": np.exp(centre).tolist()},
            "bernoulli": {"p": logistic(centre).tolist()},
            "categorical": categorical,
            "mixed": {"gaussian": gaussian, "categorical": categorical},
        }
        return others.get(self.family, gaussian)


def logistic(odds: Array) -> Array:
    return 1 / (1 + np.exp(-odds))


def level_shares(centres: Array) -> Array:
    """Probabilities of the levels that tilt with the centre."""
    odds = np.exp(centres[..., None] * np.linspace(-1, 1, LEVELS))
    return odds / odds.sum(-1, keepdims=True)


HEADLINE = [
    ("full", 1_000_000, 1, 3, 3),
    ("full", 500_000, 2, 8, 3),
    ("full", 100_000, 16, 16, 3),
    ("full", 100_000, 16, 16, 15),
    ("full", 30_000, 64, 16, 3),
    ("diagonal", 500_000, 4, 8, 3),
    ("diagonal", 100_000, 39, 64, 3),
    ("diagonal", 100_000, 39, 64, 15),
    ("diagonal", 30_000, 128, 256, 15),
    ("spherical", 100_000, 32, 32, 3),
    ("bernoulli", 60_000, 784, 10, 15),
    ("bernoulli", 500_000, 24, 5, 3),
    ("full", 300, 2, 3, 3),
]

OTHER_SHAPES = [
    ("full", 400_000, 3, 2, 3),
    ("full", 200_000, 7, 5, 3),
    ("full", 20_000, 3, 500, 15),
    ("full", 100_000, 23, 5, 3),
    ("full", 30_000, 100, 5, 3),
    ("full", 10_000, 300, 2, 3),
    ("tied", 200_000, 7, 5, 3),
    ("tied", 50_000, 23, 20, 3),
    ("tied", 30_000, 100, 5, 3),
    ("diagonal", 400_000, 7, 2, 3),
    ("diagonal", 20_000, 23, 500, 3),
    ("diagonal", 50_000, 300, 5, 3),
    ("spherical", 100_000, 100, 5, 3),
]
