"""Ctrl-C, the GIL, and processes."""

import multiprocessing
import signal
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import em_mixtures as em

ENDLESS = {"tol": 0, "max_iter": 10**15}
JOBS = {
    "fit": lambda rows: em.GaussianMixture(3, **ENDLESS).fit(rows),
    "starts": lambda rows: em.GaussianMixture(60, init_params="random", n_init=100_000).fit(rows),
    "choice": lambda rows: em.MixtureSelector(em.GaussianMixture(**ENDLESS)).fit(rows),
    "first batch": lambda rows: em.GaussianMixture(3, **ENDLESS).partial_fit(rows),
    "bootstrap": lambda rows: em.GaussianMixture(6).fit(rows).bootstrap(rows.repeat(200, 0), 100_000),
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_ctrl_c_stops_a_job_of_hours(blobs: np.ndarray, job: Callable[[np.ndarray], Any]) -> None:
    # The timer's thread can run only if the job releases the GIL.
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        job(blobs)


def fitted_means(rows: np.ndarray) -> list[list[float]]:
    return em.GaussianMixture(3, random_state=0).fit(rows).means_.tolist()


def test_threads_do_not_change_the_result(blobs: np.ndarray) -> None:
    expected = fitted_means(blobs)
    em.set_threads(3)
    assert fitted_means(blobs) == expected
    em.set_threads(0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_fit(blobs: np.ndarray) -> None:
    expected = fitted_means(blobs)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(fitted_means, [blobs]) == expected
