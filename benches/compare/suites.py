"""Times em beside its peers, on the same data with the same threads, and prints Markdown tables."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import tools
from factors import factors
from real import REAL, RealData
from regressions import regressions
from scalar import more_families
from sklearn.mixture import BayesianGaussianMixture
from tables import SHAPE, header, line, ms, run_suites, times
from threadpoolctl import threadpool_limits
from timing import SHORT, fastest, ours, output, product_rate, saved
from workloads import HEADLINE, OTHER_SHAPES, PEERS, ROOT, Array, Workload

NAMES = {"scikit_learn": "scikit-learn", "armadillo": "Armadillo", "numpy": "NumPy", "stepmix": "StepMix"}


def dense_floor(load: Workload, rate: float) -> float | None:
    """Seconds for the multiply-adds when no row is skipped, with 20 for each exponential."""
    d = load.d
    full = d * d + 3 * d
    each = {"full": full, "tied": full / load.k + 2 * d, "diagonal": 4 * d, "spherical": 2 * d}.get(
        load.family
    )
    return each and load.n * load.k * (each + 20) / rate


def against_peers(shapes: Iterable[tuple[str, int, int, int, int]]) -> dict[str, float]:
    rate = product_rate()
    print(f"\nMilliseconds an iteration. The floor is at the {2e-9 * rate:.0f} GFLOP/s of a matrix product.")
    header(SHAPE, "em", "Floor", "Fastest peer", "Ratio", "Other peers")
    ratios = {}
    for load in (Workload(*shape) for shape in shapes):
        peers = {NAMES.get(peer.__name__, peer.__name__): peer(load) for peer in tools.PEERS_OF[load.family]}
        own = tools.em(load)
        for name, peer in peers.items():
            if peer.log_likelihood and not math.isclose(
                peer.log_likelihood, own.log_likelihood or 0, rel_tol=1e-8
            ):
                raise SystemExit(f"{load}: {name} reaches {peer.log_likelihood} and em {own.log_likelihood}")
        ranked = sorted((peer.seconds, name) for name, peer in peers.items())
        best, *others = [f"{ms(seconds)} {name}" for seconds, name in ranked]
        ratio, floor = ranked[0][0] / own.seconds, dense_floor(load, rate)
        ratios[f"{load.family}, n={load.n:,}, d={load.d}, k={load.k}, gap {load.gap}"] = ratio
        line(load, ms(own.seconds), ms(floor) if floor else "", best, times(ratio), ", ".join(others))
    print(f"\nGeometric mean {times(geometric_mean(ratios.values()))}, least {times(min(ratios.values()))}.")
    return ratios


def headline() -> None:
    """One iteration on the 13 workloads. Draws target/peers/speed.svg."""
    ratios = against_peers(HEADLINE)
    plt.rcParams.update({"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False})
    figure, axes = plt.subplots(figsize=(8, 4), layout="constrained")
    axes.bar_label(axes.barh(list(ratios), list(ratios.values()), color="#0072b2"), fmt="%.1f×", padding=3)
    axes.invert_yaxis()
    axes.set_xlabel("Speed of one EM iteration, over the fastest peer's")
    figure.savefig(PEERS / "speed.svg", metadata={"Date": None})


def shapes() -> None:
    """One iteration on other shapes."""
    against_peers(OTHER_SHAPES)


def families() -> None:
    """One iteration of the guide's exponential, and of the categorical and mixed families."""
    against_peers(
        [
            ("exponential", 1_000_000, 1, 3, 3),
            ("categorical", 100_000, 12, 5, 3),
            ("mixed", 100_000, 12, 5, 3),
        ]
    )


def scaling() -> None:
    """em against itself: f32, one thread, ten times the rows."""
    header(SHAPE, "f64 over f32", "One thread over two", "Ten times the rows")
    for family, n, d, k, gap in (HEADLINE[index] for index in (1, 2, 6, 9)):
        load = Workload(family, n, d, k, gap)
        base = tools.em(load, threads=2).seconds
        narrow, alone = tools.em(load, threads=2, f32=True).seconds, tools.em(load, threads=1).seconds
        longer = tools.em(Workload(family, 10 * n, d, k, gap), threads=2).seconds
        line(load, times(base / narrow), times(alone / base), times(longer / base))


def gaps() -> None:
    """A full-covariance iteration with a fifth of the cells missing at random, beside a complete one."""
    header(SHAPE, "Complete", "With gaps", "Ratio")
    for n, d in ((100_000, 10), (50_000, 20), (30_000, 36), (20_000, 64), (10_000, 100)):
        complete, gapped = (tools.em(Workload("full", n, d, 5, 3, missing)).seconds for missing in (0, 0.2))
        line(Workload("full", n, d, 5), ms(complete), ms(gapped), times(gapped / complete))


def vectors() -> None:
    """On an x86 processor with AVX-512, the speed of AVX2 as a share of it. Elsewhere that means nothing."""
    header(SHAPE, "AVX2", "AVX-512", "Share")
    for load in (Workload(*shape) for shape in HEADLINE):
        own = ours("instruction_sets", load.rows, load.model(), threads=1, count=SHORT)
        line(load, ms(own["next"]), ms(own["widest"]), f"{own['widest'] / own['next']:.0%}")


def operations() -> None:
    """predict, predict_proba, score_samples, sample and a k-means start, over scikit-learn."""
    header(SHAPE, "predict", "predict_proba", "score_samples", "sample", "k-means start")
    for index in (1, 2, 6, 9):
        line(load := Workload(*HEADLINE[index]), *map(times, operation_ratios(load)))


def operation_ratios(load: Workload) -> list[float]:
    model, own = tools.scikit_learn_from_start(load, 1), ours("operations", load.rows, load.model())
    theirs: dict[str, Callable[[], object]] = {
        "predict": lambda: model.predict(load.rows),
        "predict_proba": lambda: model.predict_proba(load.rows),
        "score_samples": lambda: model.score_samples(load.rows),
        "sample": lambda: model.sample(load.n),
        "k-means start": lambda: tools.scikit_learn_model(load, max_iter=0).fit(load.rows),
    }
    return [fastest(work) / own[name] for name, work in theirs.items()]


def on_best_threads(work: Callable[[], object]) -> float:
    """Seconds on one thread or on all, whichever is quicker."""
    with threadpool_limits(1):
        alone = fastest(work)
    return min(alone, fastest(work))


def real() -> None:
    """The default fit of real data beside scikit-learn's default, and their scores on unseen rows."""
    header("Data | Family | n | d | k", "em", "scikit-learn", "Ratio", "Score: em", "scikit-learn")
    ratios = []
    for data in REAL:
        load = Workload(data.family, *data.seen.shape, data.k)
        seconds, theirs, *scores = np.median([real_fits(data, load, seed) for seed in range(3)], axis=0)
        ratios.append(theirs / seconds)
        shape = data.name, load.family, f"{load.n:,}", load.d, load.k
        line(*shape, ms(seconds), ms(theirs), times(ratios[-1]), *(f"{score:,.2f}" for score in scores))
    print(f"\nGeometric mean {times(geometric_mean(ratios))}, least {times(min(ratios))}.")


def real_fits(data: RealData, load: Workload, seed: int) -> list[float]:
    """Our seconds and theirs, then our score and theirs."""
    model = tools.scikit_learn_model(load).set_params(random_state=seed)
    theirs = on_best_threads(lambda: model.fit(data.seen))
    own = ours("first_fit", data.seen, load.model(), seed=seed, unseen=str(saved(data.unseen, "unseen.npy")))
    return [own["seconds"], theirs, own["score"], model.score(data.unseen)]


def default_fit(name: object, load: Workload, rows: Array) -> None:
    model = tools.scikit_learn_model(load)
    theirs = on_best_threads(lambda: model.fit(rows))
    reached = model.score(rows) * len(rows)
    # Where both find one maximum, their sums differ by rounding.
    own = ours("fit", rows, load.model(), target=reached - 1e-10 * abs(reached))
    gain = own["log_likelihood"] - reached
    line(
        name,
        ms(theirs),
        ms(own["passed"]),
        times(theirs / own["passed"]),
        ms(own["seconds"]),
        f"{gain:+,.1f}",
    )


FIT_COLUMNS = ("scikit-learn", "em to its likelihood", "Ratio", "em to convergence", "Gain in log-likelihood")


def fits() -> None:
    """The default fit, search included, beside scikit-learn's default."""
    header(SHAPE, *FIT_COLUMNS)
    for load in (Workload(*shape) for shape in HEADLINE if shape[0] != "bernoulli"):
        default_fit(load, load, load.rows)


def own_files(files: list[str]) -> None:
    header("Data", *FIT_COLUMNS)
    for path, k in (file.rsplit(":", 1) for file in files):
        rows = pd.read_csv(path).to_numpy(np.float64)
        default_fit(f"{Path(path).stem}, k={k}", Workload("full", *rows.shape, int(k)), rows)


def variational() -> None:
    """The default variational fit beside scikit-learn's, and the bound that it gains."""
    header(
        "Data | Family | n | d | k",
        "scikit-learn",
        "em",
        "Ratio",
        "Gain in the bound",
        "In use: scikit-learn",
        "em",
    )
    sets = [(f"8 groups, gap {gap}", "full", Workload("full", 50_000, 8, 8, gap).rows, 20) for gap in (3, 6)]
    sets += [
        (data.name, data.family, data.seen, 2 * data.k)
        for data in REAL
        if data.seen.shape[1] <= 5 and len(data.seen) < 50_000
    ]
    for name, family, rows, k in sets:
        model = BayesianGaussianMixture(n_components=k, covariance_type=family, reg_covar=0, random_state=0)
        theirs = on_best_threads(partial(model.fit, rows))
        load = Workload(family, *rows.shape, k)
        own = ours("variational", rows, load.model())
        gain = own["elbo"] - own["constants"] - model.lower_bound_
        used = (model.weights_ > 0.01).sum(), own["used"]
        line(
            name,
            family,
            f"{load.n:,}",
            load.d,
            k,
            ms(theirs),
            ms(own["seconds"]),
            times(theirs / own["seconds"]),
            f"{gain:+,.1f}",
            *used,
        )


def mclust() -> None:
    """The sweep of 126 models, and a bootstrap of 999 replicates."""
    sets = {
        "5,000 × 5, simulated": (pd.DataFrame(Workload("full", 5000, 5, 4, 5).rows), 4),
        "Old Faithful": (pd.read_csv(ROOT / "em-cli/data/faithful.csv"), 2),
        "iris": (pd.read_csv(ROOT / "em-cli/data/iris.csv").iloc[:, :4], 3),
    }
    header("Task", "Data", "mclust", "em", "Ratio", "Best BIC: mclust", "em")
    for task in ("sweep", "bootstrap"):
        for name, (frame, k) in sets.items():
            frame.to_csv(PEERS / "rows.csv", index=False)
            words = output(
                PEERS / "conda/bin/Rscript",
                Path(__file__).with_name("mclust.R"),
                task,
                PEERS / "rows.csv",
                k,
                999,
            )
            seconds, bic = map(float, words.split())
            own = ours(task, frame.to_numpy(np.float64), Workload("full", *frame.shape, k).model(), count=999)
            bics = [f"{bic:,.1f}", f"{own['bic']:,.1f}"] if task == "sweep" else ["", ""]
            line(task, name, ms(seconds), ms(own["seconds"]), times(seconds / own["seconds"]), *bics)


def table() -> None:
    """Reading and writing a CSV of 200 MB, beside pandas."""
    header("Numbers", "read_csv", "em", "Ratio", "to_csv", "em", "Ratio")
    table_line("all digits", pd.DataFrame(Workload("full", 1_290_000, 8, 3).rows))
    table_line("4 decimals", pd.DataFrame(Workload("full", 3_400_000, 8, 3).rows.round(4)))


def table_line(name: str, frame: pd.DataFrame) -> None:
    path = PEERS / "rows.csv"
    write = fastest(lambda: frame.add_prefix("x").to_csv(path, index=False))
    read, own = fastest(lambda: pd.read_csv(path)), ours("table", path, Workload("full", 1, 8, 1).model())
    line(
        name,
        ms(read),
        ms(own["read"]),
        times(read / own["read"]),
        ms(write),
        ms(own["write"]),
        times(write / own["write"]),
    )


if __name__ == "__main__":
    run_suites(
        __doc__,
        [
            headline,
            shapes,
            families,
            more_families,
            regressions,
            factors,
            scaling,
            gaps,
            vectors,
            operations,
            real,
            fits,
            variational,
            mclust,
            table,
        ],
        own_files,
    )
