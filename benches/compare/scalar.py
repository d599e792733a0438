"""The families of times, shares, angles and counts, each beside a vectorised EM in NumPy and SciPy."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import optimize, special, stats
from tables import header, line, ms, times
from timing import SHORT, fastest, ours, per_step
from workloads import Array

ROWS = 500_000
K = 3
# A component has a row of each parameter, and a column a column of it.
Parameters = dict[str, Array]


@dataclass
class Case:
    family: str
    rows: Array
    start: Parameters
    log_densities: Callable[..., Array]
    """From the parameters, (k, n)."""
    estimate: Callable[..., tuple[Array, ...]]
    """The next parameters, from the responsibilities and the last ones."""
    same_steps: int = SHORT
    """The steps for which it is our very algorithm. Newton's steps differ."""
    keys: dict[str, Any] = field(default_factory=dict)

    def run(self, steps: int) -> float:
        """Returns the log-likelihood before the last step."""
        parameters, zero = tuple(self.start.values()), self.keys.get("zero_weight", 0)
        weights, zeros = np.full(K, (1 - zero) / K), ~self.rows.any(axis=1) if zero else slice(0)
        for _ in range(steps):
            terms = self.log_densities(*parameters)
            terms += np.log(weights)[:, None]
            top = terms.max(0)
            terms -= top
            totals = np.exp(terms, out=terms).sum(0)
            totals[zeros] += zero * np.exp(-top[zeros])
            terms /= totals
            weights = terms.sum(1) / ROWS
            zero = zero and 1 - weights.sum()
            parameters = self.estimate(terms, *parameters)
            log_likelihood = float(top.sum() + np.log(totals).sum())
        return log_likelihood

    def model(self) -> dict[str, Any]:
        d = next(iter(self.start.values())).shape[1]
        return self.keys | {
            "format": 1,
            "family": self.family,
            "columns": [f"x{column}" for column in range(d)],
            "weights": [(1 - self.keys.get("zero_weight", 0)) / K] * K,
            "components": [{name: own[j].tolist() for name, own in self.start.items()} for j in range(K)],
        }


def column(*values: float) -> Array:
    return np.array(values)[:, None]


def draw(distribution: Any, *parameters: Array) -> Array:
    random = np.random.default_rng(0)
    groups = random.integers(K, size=ROWS)
    return np.asarray(distribution.rvs(*(own[groups] for own in parameters), random_state=random), np.float64)


def means(shares: Array, *statistics: Array) -> list[Array]:
    """For each component, the weighted mean of statistics that all share, or of its own."""
    totals = [shares @ own if own.ndim == 1 else np.einsum("kn,kn->k", shares, own) for own in statistics]
    counts = shares.sum(1)
    return [(total / counts)[:, None] for total in totals]


def lifetimes(censored: float) -> Iterator[Case]:
    """The censored rows come last, so that each formula takes a slice."""
    t = draw(stats.weibull_min, column(1, 2, 4), column(0, 0, 0), column(1, 5, 15))[:, 0]
    seen = round(ROWS * (1 - censored))
    event, y, late = (np.arange(ROWS) < seen).astype(float), np.log(t), slice(seen, None)
    rows, keys = (np.c_[t, event], {"events": ["event"]}) if censored else (t[:, None], {})

    def expected(shares: Array, observed: list[Array], hidden: list[Array]) -> list[Array]:
        totals = [
            shares[:, :seen] @ own[:seen] + np.einsum("kn,kn->k", shares[:, late], rest)
            for own, rest in zip(observed, hidden, strict=True)
        ]
        counts = shares.sum(1)
        return [(total / counts)[:, None] for total in totals]

    both = np.stack([event, t])
    yield Case(
        "exponential",
        rows,
        {"rate": column(1, 0.3, 0.1)},
        lambda rate: np.c_[np.log(rate), -rate] @ both,
        lambda shares, _: (np.divide(*means(shares, event, t)),),
        keys=keys,
    )

    features, kept = np.stack([np.ones(ROWS), y, t, y * y]), {}

    def gamma_densities(shape: Array, rate: Array) -> Array:
        terms = np.c_[shape * np.log(rate) - special.gammaln(shape), shape - 1, -rate] @ features[:3]
        kept["density"] = terms[:, late].copy()
        terms[:, late] = kept["survival"] = np.log(special.gammaincc(shape, rate * t[late]))
        return np.asarray(terms)

    def gamma_estimate(shares: Array, shape: Array, rate: Array) -> tuple[Array, ...]:
        slope = (np.log(special.gammaincc(shape + 1e-7, rate * t[late])) - kept["survival"]) / 1e-7
        mean = (shape + t[late] * np.exp(kept["density"] - kept["survival"])) / rate
        mean, mean_log = expected(shares, [t, y], [mean, slope + special.digamma(shape) - np.log(rate)])
        gap = np.log(mean) - mean_log
        shape = optimize.newton(lambda a: np.log(a) - special.digamma(a) - gap, 0.6 / gap, tol=1e-11)
        return shape, shape / mean

    start = {"shape": column(1, 3, 9), "rate": column(1, 0.7, 0.7)}
    yield Case("gamma", rows, start, gamma_densities, gamma_estimate, keys=keys)

    def weibull_densities(shape: Array, scale: Array) -> Array:
        z = kept["z"] = np.c_[-shape * np.log(scale), shape] @ features[:2]
        kept["hazard"] = np.exp(z)
        terms = -kept["hazard"]
        terms[:, :seen] += z[:, :seen] + np.log(shape) - y[:seen]
        return np.asarray(terms)

    def weibull_estimate(shares: Array, shape: Array, scale: Array) -> tuple[Array, ...]:
        """One Newton step in the shape and shape × ln scale."""
        events, event_logs = (shares[:, :seen] @ features[:2, :seen].T).T[..., None]
        total, first, _, second = ((shares * kept["hazard"]) @ features.T).T[..., None]
        bend, slopes = events / shape**2 + second, (events / shape + event_logs - first, total - events)
        step = (slopes[0] + slopes[1] * first / total) / (bend - first**2 / total)
        return shape + step, np.exp(
            (shape * np.log(scale) + (slopes[1] + first * step) / total) / (shape + step)
        )

    start = {"shape": column(1, 2, 4), "scale": column(1.2, 5.5, 16)}
    yield Case("weibull", rows, start, weibull_densities, weibull_estimate, 0, keys)

    def lognormal_densities(centre: Array, sd: Array) -> Array:
        constant = -np.log(sd * math.sqrt(math.tau)) - (centre / sd) ** 2 / 2
        terms = np.c_[constant, centre / sd**2 - 1, 0 * sd, -0.5 / sd**2] @ features
        kept["density"] = terms[:, late] + y[late]
        terms[:, late] = kept["survival"] = special.log_ndtr((centre - y[late]) / sd)
        return np.asarray(terms)

    def lognormal_estimate(shares: Array, centre: Array, sd: Array) -> tuple[Array, ...]:
        shift = sd**2 * np.exp(kept["density"] - kept["survival"])
        hidden = [centre + shift, centre**2 + sd**2 + shift * (y[late] + centre)]
        centre, square = expected(shares, [y, features[3]], hidden)
        return centre, np.sqrt(square - centre**2)

    start = {"log_mean": column(-0.5, 1.3, 2.6), "log_sd": column(1.2, 0.7, 0.4)}
    yield Case("lognormal", rows, start, lognormal_densities, lognormal_estimate, keys=keys)


def beta() -> Case:
    start = {"alpha": column(2, 6, 9), "beta": column(9, 6, 2)}
    x = draw(stats.beta, *start.values())
    features = np.c_[np.log(x), np.log1p(-x), np.ones(ROWS)].T.copy()

    def estimate(shares: Array, *last: Array) -> tuple[Array, ...]:
        logs = np.concatenate(means(shares, *features[:2]), axis=1)
        both = np.concatenate(last, axis=1)
        for _ in range(5):
            total = both.sum(1, keepdims=True)
            bend = special.polygamma(1, both)[..., None] * np.eye(2) - special.polygamma(1, total)[..., None]
            slope = logs - special.digamma(both) + special.digamma(total)
            both = both + np.linalg.solve(bend, slope[..., None])[..., 0]
        return both[:, :1], both[:, 1:]

    return Case(
        "beta", x, start, lambda a, b: np.c_[a - 1, b - 1, -special.betaln(a, b)] @ features, estimate
    )


def von_mises() -> Case:
    start = {"mean": column(-2, 0, 2), "concentration": column(2, 4, 8)}
    x = draw(stats.vonmises, start["concentration"], start["mean"])
    features = np.c_[np.cos(x), np.sin(x), np.ones(ROWS)].T.copy()

    def densities(mean: Array, kappa: Array) -> Array:
        constant = -kappa - np.log(math.tau * special.i0e(kappa))
        return np.asarray(np.c_[kappa * np.cos(mean), kappa * np.sin(mean), constant] @ features)

    def estimate(shares: Array, _: Array, kappa: Array) -> tuple[Array, ...]:
        cos, sin = means(shares, *features[:2])
        length = np.hypot(cos, sin)
        kappa = optimize.newton(lambda own: special.i1e(own) / special.i0e(own) - length, kappa, tol=1e-11)
        return np.arctan2(sin, cos), kappa

    return Case("von-mises", x, start, densities, estimate)


def counts(zero: float) -> Iterator[Case]:
    """Four columns, since the rows of one would collapse to a few distinct ones, and cost nothing."""
    rates, sizes = column(8, 14, 22) * np.array([1, 1.5, 0.7, 2]), np.full((K, 4), 5.0)
    x = draw(stats.nbinom, sizes, sizes / (sizes + rates))
    x[: round(zero * ROWS)] = 0
    columns, constants = x.T.copy(), -special.gammaln(x + 1).sum(1)
    keys = {"zero_weight": zero} if zero else {}

    def average(shares: Array) -> Array:
        return np.asarray(shares @ x / shares.sum(1, keepdims=True))

    def densities(mean: Array, size: Array) -> Array:
        terms = np.log(mean / (mean + size)) @ columns + constants
        terms -= (size * np.log1p(mean / size) + special.gammaln(size)).sum(1, keepdims=True)
        for own, r in zip(whole, size.T, strict=True):
            terms += special.gammaln(values + r[:, None]).take(own, axis=1)
        return np.asarray(terms)

    def estimate(shares: Array, _: Array, size: Array) -> tuple[Array, ...]:
        """One Newton step in the size, from the histogram of each column in each component."""
        tables = np.array([[np.bincount(own, share, len(values)) for own in whole] for share in shares])
        tables /= tables.sum(2, keepdims=True)
        mean, shifted = tables @ values, values + size[..., None]
        slope = (tables * special.digamma(shifted)).sum(2) - special.digamma(size) - np.log1p(mean / size)
        bend = (tables * special.polygamma(1, shifted)).sum(2) - special.polygamma(1, size)
        return mean, size - slope / (bend + 1 / size - 1 / (size + mean))

    whole, values = columns.astype(np.intp), np.arange(x.max() + 1)
    yield Case("negative-binomial", x, {"mean": rates, "size": sizes}, densities, estimate, 0, keys)
    if zero:
        yield Case(
            "poisson",
            x,
            {"rate": rates},
            lambda rate: np.log(rate) @ columns + constants - rate.sum(1, keepdims=True),
            lambda shares, _: (average(shares),),
            keys=keys,
        )
    else:
        coefficients = constants + special.gammaln(x.sum(1) + 1)
        yield Case(
            "multinomial",
            x,
            {"p": np.random.default_rng(1).dirichlet([30] * 4, K)},
            lambda p: np.log(p) @ columns + coefficients,
            lambda shares, _: ((totals := shares @ x) / totals.sum(1, keepdims=True),),
        )


def more_families() -> None:
    """One iteration of the families of times, shares, angles and counts."""
    header("Family", "d", "em", "NumPy and SciPy", "Ratio")
    for case in [*lifetimes(0), *lifetimes(0.3), beta(), von_mises(), *counts(0), *counts(0.3)]:
        model = case.model()
        own, reached = (
            ours("iteration", case.rows, model, count=case.same_steps),
            case.run(case.same_steps + 1),
        )
        if not math.isclose(reached, own["log_likelihood"], rel_tol=1e-8):
            raise SystemExit(f"{case.family}: NumPy reaches {reached} and em {own['log_likelihood']}")
        seconds = per_step(lambda steps, case=case: fastest(lambda: case.run(steps)))  # type: ignore[misc]
        name = case.family + ", censored" * ("events" in model) + ", zero-inflated" * ("zero_weight" in model)
        line(name, len(model["columns"]), ms(own["seconds"]), ms(seconds), times(seconds / own["seconds"]))
