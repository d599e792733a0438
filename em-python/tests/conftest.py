from pathlib import Path

import numpy as np
import pandas as pd
import pytest

DATA = Path(__file__).parents[2] / "em-cli" / "data"


@pytest.fixture(autouse=True)
def seeded() -> None:
    """An estimator with no `random_state` draws from NumPy's global generator."""
    np.random.seed(0)


@pytest.fixture
def faithful() -> pd.DataFrame:
    return pd.read_csv(DATA / "faithful.csv").astype(float)


@pytest.fixture
def iris() -> pd.DataFrame:
    return pd.read_csv(DATA / "iris.csv")


@pytest.fixture
def blobs() -> np.ndarray:
    """Three simulated groups of 200 rows, in random order."""
    random = np.random.default_rng(1)
    centres = np.array([[0, 0, 0], [4, 3, 0], [9, 0, 4]])
    return random.permutation(np.repeat(centres, 200, axis=0) + random.normal(size=(600, 3)))


@pytest.fixture
def people() -> pd.DataFrame:
    """Two simulated groups, with a column of each kind. The first 300 rows are the first group."""
    random, group = np.random.default_rng(2), np.repeat([0, 1], 300)
    tries = random.integers(5, 12, 600)
    return pd.DataFrame(
        {
            "pet": np.where(group, random.choice(["dog", "fish"], 600), random.choice(["cat", "dog"], 600)),
            "tries": tries,
            "hits": random.binomial(tries, 0.2 + 0.6 * group),
            "visits": random.poisson(2 + 10 * group),
            "height": random.normal(150 + 40 * group, 4),
            "smokes": np.where(random.random(600) < 0.1 + 0.7 * group, "yes", "no"),
            "votes": random.random(600) < 0.3 + 0.5 * group,
        }
    )
