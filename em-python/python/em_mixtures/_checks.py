"""Checks of parameters' types. The library checks what they mean."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def whole(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, Integral) and least <= int(value) < 2**63:
        return int(value)
    raise ValueError(f"{name} must be a whole number from {least} to 2**63 - 1, not {value!r}")


def number(name: str, value: Any) -> float:
    if isinstance(value, Real) and 0 <= float(value) < math.inf:
        return float(value)
    raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}")


def array(name: str, value: Any) -> Any:
    """Finite numbers of any shape, as lists."""
    values = np.asarray(value, dtype=np.float64)
    if np.isfinite(values).all():
        return values.tolist()
    raise ValueError(f"{name} must hold finite numbers, not {value!r}")


def flag(name: str, value: Any) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {value!r}")


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if isinstance(value, str) and value in options:
        return value
    raise ValueError(f"{name} must be one of {', '.join(options)}, not {value!r}")


def name(parameter: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    raise ValueError(f"{parameter} must be the name of a column of X, not {value!r}")


def names(name: str, value: Any) -> list[str]:
    """A list of names, from one or from several."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, Collection) and all(isinstance(each, str) for each in value):
        return list(value)
    raise ValueError(f"{name} must be a name or a list of names, not {value!r}")


def seed(random_state: Any) -> int:
    """The number given, or one drawn from a NumPy generator; from the global one for None."""
    if isinstance(random_state, Integral):
        return whole("random_state", random_state)
    is_generator = isinstance(random_state, np.random.Generator)
    return int.from_bytes((random_state if is_generator else check_random_state(random_state)).bytes(7))


def fixed(value: Any) -> list[tuple[str, int | None]]:
    """Each parameter with its component, or None for all: from names, or a map of names to components."""
    if not isinstance(value, Mapping):
        return [(name, None) for name in names("fixed", value)]
    return [
        (name, whole(f"each component of fixed[{name!r}]", component))
        for name in names("fixed", value)
        for component in np.ravel(value[name]).tolist()
    ]


def no_unused_steps(cls: type) -> None:
    """Refuses a subclass that replaces a private step of scikit-learn's mixtures."""
    foreign = [
        base
        for base in cls.__mro__
        if base.__module__.split(".")[0] not in (__package__, "sklearn", "builtins")
    ]
    if not foreign:
        return
    from sklearn.base import BaseEstimator
    from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

    theirs = {*dir(GaussianMixture), *dir(BayesianGaussianMixture)} - {*dir(BaseEstimator)}
    own = {name for base in foreign for name, value in vars(base).items() if callable(value)}
    if steps := sorted(name for name in theirs & own if name.startswith("_") and not name.endswith("__")):
        raise TypeError(
            f"{cls.__name__} overrides {', '.join(steps)}, which the Rust library would never call; "
            "use fixed=, prior= or reg_covar=, or write the family in Rust"
        )
