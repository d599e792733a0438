"""One function for each tool's time of an EM iteration."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture
from stepmix.stepmix import StepMix
from timing import SHORT, fastest, ours, output, per_step
from workloads import PEERS, Workload, logistic

warnings.simplefilter("ignore")


@dataclass
class Timing:
    seconds: float
    # After SHORT steps, for a tool that takes our start.
    log_likelihood: float | None = None


def em(load: Workload, **options: Any) -> Timing:
    task = "exponential" if load.family == "exponential" else "iteration"
    return Timing(**ours(task, load.rows, load.model(), count=SHORT, **options))


def scikit_learn_model(load: Workload, **settings: Any) -> GaussianMixture:
    return GaussianMixture(
        load.k, covariance_type=load.family.replace("diagonal", "diag"), random_state=0, **settings
    )


def scikit_learn_from_start(load: Workload, steps: int) -> GaussianMixture:
    precisions = {
        "full": np.tile(np.eye(load.d), (load.k, 1, 1)),
        "tied": np.eye(load.d),
        "diagonal": np.ones((load.k, load.d)),
        "spherical": np.ones(load.k),
    }
    start = {
        "weights_init": [1 / load.k] * load.k,
        "means_init": load.start,
        "precisions_init": precisions[load.family],
    }
    # The cheapest initialisation, since the start overrides it.
    settings = {"init_params": "random_from_data", "tol": 0, "reg_covar": 0, "max_iter": steps}
    return scikit_learn_model(load, **settings, **start).fit(load.rows)


def scikit_learn(load: Workload) -> Timing:
    seconds = per_step(lambda steps: fastest(lambda: scikit_learn_from_start(load, steps)))
    return Timing(seconds, scikit_learn_from_start(load, SHORT).score(load.rows) * load.n)


def armadillo(load: Workload) -> Timing:
    load.rows.tofile(PEERS / "rows.f64")
    load.start.tofile(PEERS / "means.f64")

    def run(steps: int) -> list[float]:
        words = output(
            PEERS / "armadillo", load.family, PEERS / "rows.f64", PEERS / "means.f64", load.d, steps
        )
        return [float(word) for word in words.split()]

    # It stops early on separate groups, so the short run is one step.
    first, short = run(1), run(SHORT)
    long = run(SHORT + (4 if short[0] > 0.3 else 20))
    return Timing((long[0] - first[0]) / (long[1] - first[1]), short[2])


def linfa(load: Workload) -> Timing:
    load.rows.tofile(PEERS / "rows.f64")
    program = PEERS / "linfa/release/linfa-peer"
    return Timing(per_step(lambda steps: float(output(program, PEERS / "rows.f64", load.d, load.k, steps))))


def numpy(load: Workload) -> Timing:
    """A vectorised EM of two matrix products, for Bernoulli or exponential rows."""
    rows, bits = load.rows, load.family == "bernoulli"

    def run(steps: int) -> float:
        """Returns the log-likelihood before the last step."""
        weights, means = np.full(load.k, 1 / load.k), logistic(load.start) if bits else np.exp(-load.start)
        for _ in range(steps):
            slopes = np.log(means / (1 - means)) if bits else -1 / means
            terms = slopes @ rows.T
            terms += (np.log(weights) + (np.log1p(-means) if bits else -np.log(means)).sum(1))[:, None]
            top = terms.max(0)
            terms -= top
            totals = np.exp(terms, out=terms).sum(0)
            terms /= totals
            counts = terms.sum(1)
            weights, means = counts / load.n, terms @ rows / counts[:, None]
            log_likelihood = float(top.sum() + np.log(totals).sum())
        return log_likelihood

    return Timing(per_step(lambda steps: fastest(lambda: run(steps))), run(SHORT + 1))


def stepmix(load: Workload) -> Timing:
    parts = {
        "measured": {"model": "gaussian_diag", "n_columns": load.measured},
        "levels": {"model": "categorical", "n_columns": load.d - load.measured},
    }
    measurement = {"bernoulli": "binary", "categorical": "categorical", "mixed": parts}[load.family]

    def run(steps: int) -> None:
        settings = {"max_iter": steps, "abs_tol": 0, "rel_tol": 0, "progress_bar": 0, "random_state": 0}
        model = StepMix(load.k, measurement=measurement, **settings).fit(load.rows)
        assert model.n_iter_ == steps

    return Timing(per_step(lambda steps: fastest(lambda: run(steps))))


PEERS_OF: dict[str, list[Callable[[Workload], Timing]]] = {
    "full": [scikit_learn, armadillo, linfa],
    "diagonal": [scikit_learn, armadillo],
    "spherical": [scikit_learn],
    "tied": [scikit_learn],
    "bernoulli": [numpy, stepmix],
    "exponential": [numpy],
    "categorical": [stepmix],
    "mixed": [stepmix],
}
