"""Factor analysers beside an EM in NumPy's matrix products, and beside diagonal components on digits."""

import math
from functools import partial
from typing import Any

import numpy as np
from real import RealData, mnist
from scipy.special import logsumexp
from tables import header, line, ms, times
from timing import SHORT, fastest, ours, per_step, product_rate, saved
from workloads import Array


def model_file(means: Array, loadings: Array, noise: Array) -> dict[str, Any]:
    k, d, q = loadings.shape
    each = zip(means.tolist(), loadings.tolist(), noise.tolist(), strict=True)
    return {
        "format": 1,
        "family": "gaussian",
        "factors": q,
        "columns": [f"x{column}" for column in range(d)],
        "weights": [1 / k] * k,
        "components": [dict(zip(("mean", "loadings", "noise"), own, strict=True)) for own in each],
    }


def numpy_em(rows: Array, squares: Array, start: tuple[Array, Array, Array], steps: int) -> float:
    """The log-likelihood after some steps of the same expanded EM, each in four large products."""
    means, loadings, noise = start
    (n, d), (k, _, q) = rows.shape, loadings.shape
    weights = np.full(k, 1 / k)
    for step in range(steps + 1):
        weighted = loadings / noise[:, :, None]
        doubts = np.linalg.inv(np.eye(q) + loadings.mT @ weighted)
        maps = np.concatenate([weighted, (means / noise)[:, :, None]], axis=2)
        products = (maps.mT.reshape(-1, d) @ rows.T).reshape(k, q + 1, n)
        evidence = products[:, :q] - weighted.mT @ means[:, :, None]
        scores = doubts @ evidence
        distances = 1 / noise @ squares.T - 2 * products[:, q] - np.einsum("kqn,kqn->kn", evidence, scores)
        constants = (np.log(2 * np.pi * noise) + means**2 / noise).sum(1) - np.linalg.slogdet(doubts)[1]
        terms = (np.log(weights) - constants / 2)[:, None] - distances / 2
        densities = logsumexp(terms, axis=0)
        if step == steps:
            break
        shares = np.exp(terms - densities)
        shares[shares < 1e-100] = 0  # Subnormal numbers are slow.
        weights = shares.mean(1)
        shares /= n * weights[:, None]
        both = np.concatenate([scores * shares[:, None], shares[:, None]], axis=1)
        sums = (both.reshape(-1, n) @ rows).reshape(k, q + 1, d)
        means, centres = sums[:, q], both[:, :q].sum(2, keepdims=True)
        spreads = both[:, :q] @ scores.mT + doubts - centres @ centres.mT
        loadings = np.linalg.solve(np.linalg.cholesky(spreads), sums[:, :q] - centres * means[:, None]).mT
        noise = shares @ squares - means**2 - (loadings**2).sum(2)
    return float(densities.sum())


def iteration(n: int, d: int, k: int, q: int, rate: float) -> None:
    random = np.random.default_rng(0)
    start = random.normal(size=(k, d)), random.normal(size=(k, d, q)), random.uniform(0.5, 1.5, (k, d))
    groups = random.integers(k, size=n)
    rows = random.normal(size=(n, d))
    for j, (mean, loadings, noise) in enumerate(zip(*start, strict=True)):
        own = rows[groups == j]
        rows[groups == j] = mean + random.normal(size=(len(own), q)) @ loadings.T + own * np.sqrt(noise)
    peer = partial(numpy_em, rows, rows**2, start)
    theirs = per_step(lambda steps: fastest(partial(peer, steps)))
    found = ours("iteration", rows, model_file(*start), count=SHORT)
    if not math.isclose(peer(SHORT), found["log_likelihood"], rel_tol=1e-8):
        raise SystemExit(f"NumPy reaches {peer(SHORT)} and em {found['log_likelihood']}")
    floor, seconds = n * k * d * (2 * q + 4) / rate, found["seconds"]
    line(f"{n:,}", d, k, q, ms(seconds), ms(floor), ms(theirs), times(theirs / seconds))


def digits() -> None:
    """The default fit of ten components to 4,000 whole images, and its score on the other 1,000."""
    header("Covariance", "Seconds", "Mean log-density of unseen rows")
    data = RealData("handwritten digits", "diagonal", 10, mnist)
    means, unseen = np.zeros((data.k, data.seen.shape[1])), saved(data.unseen, "unseen.npy")
    factored = model_file(means, np.ones((*means.shape, 10)), means + 1)
    diagonal = {"covariance": "diagonal", "components": [{"mean": means[0].tolist(), "covariance": 1}] * data.k}
    for name, model in (("diagonal", factored | diagonal | {"factors": None}), ("10 factors", factored)):
        fit = ours("first_fit", data.seen, model, unseen=str(unseen))
        line(name, f"{fit['seconds']:.1f}", f"{fit['score']:,.1f}")


def factors() -> None:
    """Milliseconds an iteration of factor analysers, and a fit of digits."""
    rate = product_rate()
    header("n", "d", "k", "Q", "em", "Floor", "NumPy", "Ratio")
    for shape in (50_000, 768, 32, 8), (2000, 768, 8, 8), (2000, 7680, 8, 8):
        iteration(*shape, rate)
    digits()
