"""Mixtures of regressions beside flexmix, and latent classes with covariates beside StepMix."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from stepmix.stepmix import StepMix
from tables import header, line, ms, times
from threadpoolctl import threadpool_limits
from timing import SHORT, fastest, ours, output, per_step
from workloads import PEERS, Array, logistic

ROWS = 20_000
SEEDS = 3

# The rows with the response first, and a model file to start from.
Drawn = tuple[Array, dict[str, Any]]


def named(stem: str, count: int) -> list[str]:
    return [f"{stem}{place}" for place in range(count)]


def written(coefficients: Array, names: list[str]) -> dict[str, Any]:
    return {"intercept": coefficients[0], "coefficients": dict(zip(names, coefficients[1:], strict=True))}


def lines(family: str, random: np.random.Generator, k: int = 3, d: int = 5) -> Drawn:
    terms = np.column_stack([np.ones(ROWS), random.normal(size=(ROWS, d))])
    truth = random.normal(size=(k, d + 1)) * (1 if family == "gaussian" else 0.3)
    truth[:, 0] += 1.5
    means = (terms * truth[random.integers(k, size=ROWS)]).sum(axis=1)
    response = random.normal(means) if family == "gaussian" else random.poisson(np.exp(means))
    variance = {"variance": 1} if family == "gaussian" else {}
    start = [written(own / 2, named("x", d)) | variance for own in truth]
    model = {"family": family, "columns": ["y"], "predictors": named("x", d), "components": start}
    return np.column_stack([response, terms[:, 1:]]), model


def classes(random: np.random.Generator, k: int = 4, items: int = 10, d: int = 3) -> Drawn:
    covariates, chances = random.normal(size=(ROWS, d)), logistic(1.5 * random.normal(size=(k, items)))
    odds = covariates @ random.normal(scale=0.7, size=(d, k))
    answers = random.random((ROWS, items)) < chances[(odds + random.gumbel(size=(ROWS, k))).argmax(axis=1)]
    model = {
        "family": "bernoulli",
        "columns": named("y", items),
        "covariates": named("z", d),
        "weight_model": [written(np.zeros(d + 1), named("z", d))] * k,
        "components": [{"p": list(0.25 + own / 2)} for own in chances],
    }
    return np.column_stack([answers, covariates]), model


def flexmix(rows: Array, model: dict[str, Any], seed: int) -> list[float]:
    """The seconds of an iteration, and the seconds and the log-likelihood of the default fit."""
    pd.DataFrame(rows, columns=["y", *model["predictors"]]).to_csv(PEERS / "rows.csv", index=False)
    script, k = Path(__file__).with_name("flexmix.R"), len(model["components"])
    words = output(PEERS / "conda/bin/Rscript", script, model["family"], PEERS / "rows.csv", k, seed)
    return [float(word) for word in words.split()]


def stepmix(rows: Array, model: dict[str, Any], seed: int) -> list[float]:
    """As `flexmix`, on one thread or on all, whichever is quicker."""
    answers, covariates = np.hsplit(rows, [len(model["columns"])])

    def fit(**settings: Any) -> StepMix:
        parts = {"measurement": "bernoulli", "structural": "covariate", "progress_bar": 0}
        own = StepMix(len(model["components"]), random_state=seed, **parts, **settings)
        return own.fit(answers, covariates)

    def timed() -> list[float]:
        step = per_step(lambda steps: fastest(lambda: fit(max_iter=steps, abs_tol=0.0, rel_tol=0.0)))
        began, fitted = time.perf_counter(), fit()
        return [step, time.perf_counter() - began, fitted.score(answers, covariates) * len(rows)]

    with threadpool_limits(1):
        alone = timed()
    return list(np.minimum(alone, timed()))


def regressions() -> None:
    """Regressions beside flexmix, and covariates beside StepMix: an iteration, and the whole default fit."""
    header("Model", "Peer", "Iteration: peer", "em", "Ratio", "Fit: peer", "em", "Ratio", "Least gain")
    loads: list[tuple[str, str, Callable[..., Drawn], Callable[..., list[float]]]] = [
        ("Linear, 5 predictors, k=3", "flexmix", partial(lines, "gaussian"), flexmix),
        ("Poisson, the same", "flexmix", partial(lines, "poisson"), flexmix),
        ("10 items, 3 covariates, k=4", "StepMix", classes, stepmix),
    ]
    for name, peer_name, draw, peer in loads:
        figures = []
        for seed in range(SEEDS):
            rows, model = draw(np.random.default_rng(seed))
            k = len(model["components"])
            model |= {"format": 1, "weights": [1 / k] * k}
            step, seconds, reached = peer(rows, model, seed)
            own_step, own = ours("iteration", rows, model, count=SHORT), ours("fit", rows, model)
            figures.append(
                [step, own_step["seconds"], seconds, own["seconds"], own["log_likelihood"] - reached]
            )
        pairs = np.exp(np.log(np.array(figures)[:, :4]).mean(axis=0)).reshape(2, 2)
        cells = [cell for theirs, own in pairs for cell in (ms(theirs), ms(own), times(theirs / own))]
        line(name, peer_name, *cells, f"{min(own[-1] for own in figures):+.3f}")
