"""Factor analysers beside an EM in NumPy's matrix products, and beside diagonal components on digits."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from real import RealData, mnist
from scipy.special import logsumexp
from tables import header, line, ms, times
from timing import SHORT, fastest, ours, per_step, product_rate, saved
from workloads import Array

# The means, the loadings and the noise of all components.
Parameters = tuple[Array, Array, Array]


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


def numpy_em(products: Callable[..., Any], rows: Array, start: Parameters, steps: int) -> float:
    """The log-likelihood after some steps of the same parameter-expanded EM."""
    (means, loadings, noise), (k, _, q) = start, start[1].shape
    weights = np.full(k, 1 / k)
    for step in range(steps + 1):
        weighted = loadings / noise[:, :, None]
        doubts = np.linalg.inv(np.eye(q) + loadings.mT @ weighted)
        evidence, squares, moments = products(rows, means, weighted, noise)
        scores = doubts @ evidence
        constants = np.log(2 * np.pi * noise).sum(1) - np.linalg.slogdet(doubts)[1]
        distances = squares - np.einsum("kqn,kqn->kn", evidence, scores)
        terms = (np.log(weights) - constants / 2)[:, None] - distances / 2
        densities = logsumexp(terms, axis=0)
        if step == steps:
            break
        shares = np.exp(terms - densities)
        shares[shares < 1e-100] = 0  # Subnormal numbers are slow.
        weights = shares.mean(1)
        shares /= shares.sum(1, keepdims=True)
        both = np.concatenate([scores * shares[:, None], shares[:, None]], axis=1)
        origins, sums, seconds = moments(both)
        shifts, centres = sums[:, q], both[:, :q].sum(2, keepdims=True)
        spreads = both[:, :q] @ scores.mT + doubts - centres @ centres.mT
        loadings = np.linalg.solve(np.linalg.cholesky(spreads), sums[:, :q] - centres * shifts[:, None]).mT
        means, noise = origins + shifts, seconds - shifts**2 - (loadings**2).sum(2)
    return float(densities.sum())


def centred(rows: Array, means: Array, weighted: Array, noise: Array) -> Any:
    """Products for one component after another, about its own mean. They are as accurate as ours."""
    offsets = np.empty_like(rows)

    def each(linear: Callable[[int], Array], quadratic: Callable[[int], Array]) -> tuple[Array, Array]:
        firsts, seconds = [], []
        for j, mean in enumerate(means):
            np.subtract(rows, mean, out=offsets)
            firsts.append(linear(j))
            np.square(offsets, out=offsets)
            seconds.append(quadratic(j))
        return np.array(firsts), np.array(seconds)

    def moments(both: Array) -> Any:
        return means, *each(lambda j: both[j] @ offsets, lambda j: both[j, -1] @ offsets)

    return *each(lambda j: (offsets @ weighted[j]).T, lambda j: offsets @ (1 / noise[j])), moments


def stacked(squared: Array, rows: Array, means: Array, weighted: Array, noise: Array) -> Any:
    """Four products for all components, about 0. They need the `squared` rows too, and cancel far from 0."""
    (n, d), k = rows.shape, len(means)
    maps = np.concatenate([weighted, (means / noise)[:, :, None]], axis=2)
    products = (maps.mT.reshape(-1, d) @ rows.T).reshape(k, -1, n)
    squares = 1 / noise @ squared.T - 2 * products[:, -1] + (means**2 / noise).sum(1, keepdims=True)

    def moments(both: Array) -> Any:
        return 0, (both.reshape(-1, n) @ rows).reshape(k, -1, d), both[:, -1] @ squared

    return products[:, :-1] - weighted.mT @ means[:, :, None], squares, moments


def simulated(n: int, d: int, k: int, q: int) -> tuple[Array, Parameters]:
    random = np.random.default_rng(0)
    start = random.normal(size=(k, d)), random.normal(size=(k, d, q)), random.uniform(0.5, 1.5, (k, d))
    groups = random.integers(k, size=n)
    rows = random.normal(size=(n, d))
    for j, (mean, loadings, noise) in enumerate(zip(*start, strict=True)):
        own = rows[groups == j]
        rows[groups == j] = mean + random.normal(size=(len(own), q)) @ loadings.T + own * np.sqrt(noise)
    return rows, start


def iteration(n: int, d: int, k: int, q: int) -> None:
    header("n", "d", "k", "Q", "em", "Floor", "NumPy, centred", "Ratio", "NumPy, stacked", "Ratio")
    rows, start = simulated(n, d, k, q)
    found = ours("iteration", rows, model_file(*start), count=SHORT)
    cells = [ms(found["seconds"]), ms(n * k * d * (2 * q + 4) / product_rate())]
    for products in centred, partial(stacked, rows**2):
        peer = partial(numpy_em, products, rows, start)
        if not math.isclose(reached := peer(SHORT), found["log_likelihood"], rel_tol=1e-8):
            raise SystemExit(f"NumPy reaches {reached} and em {found['log_likelihood']}")
        seconds = per_step(lambda steps, peer=peer: fastest(partial(peer, steps)))
        cells += [ms(seconds), times(seconds / found["seconds"])]
    line(f"{n:,}", d, k, q, *cells)


def widths() -> None:
    """What ten times the columns cost, with 8 factors."""
    header("n", "k", "d", "em", "With 10 d", "Ratio")
    for n, k, d in (50_000, 32, 77), (5000, 32, 768), (2000, 8, 768):
        loads = (simulated(n, width, k, 8) for width in (d, 10 * d))
        narrow, wide = (ours("iteration", rows, model_file(*start))["seconds"] for rows, start in loads)
        line(f"{n:,}", k, d, ms(narrow), ms(wide), times(wide / narrow))


def digits() -> None:
    """The default fit of ten components to 4,000 whole images, and its score on the other 1,000."""
    header("Covariance", "Seconds", "Mean log-density of unseen rows")
    data = RealData("handwritten digits", "diagonal", 10, mnist)
    means, unseen = np.zeros((data.k, data.seen.shape[1])), saved(data.unseen, "unseen.npy")
    factored = model_file(means, np.ones((*means.shape, 10)), means + 1)
    diagonal = {
        "covariance": "diagonal",
        "components": [{"mean": means[0].tolist(), "covariance": 1}] * data.k,
    }
    for name, model in (("diagonal", factored | diagonal | {"factors": None}), ("10 factors", factored)):
        fit = ours("first_fit", data.seen, model, unseen=str(unseen))
        line(name, f"{fit['seconds']:.1f}", f"{fit['score']:,.1f}")


def factors() -> None:
    """Milliseconds an iteration of factor analysers, and a fit of digits."""
    iteration(50_000, 768, 32, 8)
    widths()
    digits()
