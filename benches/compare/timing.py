"""How a run is timed, and the call to our own side."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from workloads import PEERS, ROOT, Array

# Every tool takes this many steps from the start before the likelihoods are compared.
SHORT = 2
# The seconds for which a peer's idle threads may keep a core busy.
SPINNING = 0.3


def fastest(work: Callable[[], object]) -> float:
    """The shortest of at least two runs, unless they are long, and of as many as fit in half a second."""
    times: list[float] = []
    while sum(times) < (0.5 if len(times) >= 2 else 2):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def product_rate() -> float:
    """The multiply-adds a second of a large matrix product."""
    square = np.ones((2000, 2000))
    return 2000**3 / fastest(lambda: square @ square)


def per_step(seconds_for: Callable[[int], float]) -> float:
    """The difference between a long and a short run, which leaves out the set-up."""
    short = seconds_for(SHORT)
    extra = 4 if short > 0.3 else 20
    return (seconds_for(SHORT + extra) - short) / extra


def output(*words: object, text: str = "", threads: int = 0) -> str:
    environment = os.environ | ({"RAYON_NUM_THREADS": str(threads)} if threads else {})
    command = [str(word) for word in words]
    return subprocess.run(
        command, input=text, stdout=subprocess.PIPE, text=True, check=True, env=environment
    ).stdout


def saved(rows: Array, name: str = "rows.npy") -> Path:
    PEERS.mkdir(parents=True, exist_ok=True)
    np.save(PEERS / name, rows)
    return PEERS / name


def ours(
    task: str, data: Array | Path, model: dict[str, Any], threads: int = 0, **job: Any
) -> dict[str, float]:
    data = data if isinstance(data, Path) else saved(data)
    time.sleep(SPINNING)
    text = json.dumps({"task": task, "data": str(data), "model": model, **job})
    result: dict[str, float] = json.loads(
        output(ROOT / "target/release/em-benches", text=text, threads=threads)
    )
    return result
