"""What a fit leaves behind."""

import inspect
import json
import warnings
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from . import _core
from ._columns import Columns, Source


class FitNotice(UserWarning):
    """Something to know about a fit, such as a constant column or a component as narrow as the rounding."""


def warn(message: str, category: type[Warning] = FitNotice) -> None:
    """Warns at the line that called into this package."""
    frame, level = inspect.currentframe(), 1
    while frame and Path(frame.f_code.co_filename).is_relative_to(Path(__file__).parent):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def frozen(values: Any) -> NDArray[np.float64]:
    """An array that refuses changes, which the model would not see."""
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


@dataclass
class Fitted:
    model: _core.Model
    columns: Columns
    labels: list[Any] | None
    settings: dict[str, Any] | None = None
    """What it was fitted with; None for a loaded model."""
    report: dict[str, Any] | None = None
    running: bytes | None = None
    """The statistics that online EM goes on from."""
    online: _core.Online | None = None

    start: _core.Model | None = None
    """What it was started from, in place of a search."""
    table: dict[str, Any] | None = None
    """The library's table of the choice that it won."""
    merging: dict[str, Any] | None = None
    """How its components were merged."""

    def __reduce__(self) -> tuple[Any, ...]:
        # The rest is rebuilt when it is needed.
        kept = replace(self, running=self.online.running() if self.online else self.running, online=None)
        return Fitted, tuple(getattr(kept, field.name) for field in fields(kept))

    @cached_property
    def file(self) -> dict[str, Any]:
        file: dict[str, Any] = json.loads(self.model.to_json())
        return file

    def parameter(self, name: str) -> list[Any]:
        """The parameter `name` of each component."""
        return [each[name] for each in self.file["components"]]

    def plan(self, settings: dict[str, Any]) -> _core.Plan:
        """The plan that starts from this model."""
        return _core.Plan(json.dumps(settings), self.columns.schema, self.model)

    def score(self, source: Source) -> dict[str, float]:
        score: dict[str, float] = json.loads(self.model.score(source))
        return score

    def records(self, bootstrap: str) -> list[dict[str, Any]]:
        """The library's account of a bootstrap, as a record for each parameter."""
        spelt = dict(zip(self.columns.row, self.columns.schema.levels(), strict=True))
        levels = {
            name: dict(zip(spelt[name] or [], own, strict=True)) for name, own in self.columns.levels.items()
        }

        def record(j: int, of: dict[str, Any]) -> dict[str, Any]:
            column, other = [*of["columns"], None, None][:2]
            if column and "level" in of and self.columns.families.get(column, "categorical") == "categorical":
                other = levels[column][of["level"]] if column in levels else int(of["level"])
            values = j, of["name"], column, other, of["value"], of["standard_error"], *of["interval"]
            keys = "component", "parameter", "column", "with", "value", "standard_error", "low", "high"
            return dict(zip(keys, values, strict=True))

        errors = json.loads(bootstrap)
        estimates = errors["estimates"] + ([[errors["extra_weight"]]] if "extra_weight" in errors else [])
        return [record(j, estimate) for j, each in enumerate(estimates) for estimate in each]

    def give_notice(self) -> None:
        if self.report is None:
            return
        for notice in self.report["notices"]:
            warn(notice)
        if self.report["stop"] == "pass_limit":
            warn(
                "the fit did not converge within max_iter iterations; raise max_iter or tol",
                ConvergenceWarning,
            )
