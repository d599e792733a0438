"""Mixtures of measurements: Gaussian and Student t."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import NotFittedError

from . import _checks, _core
from ._attributes import Editable, parameter
from ._data import Data
from ._mixture import Mixture
from ._table import default_names


@dataclass(eq=False, repr=False, kw_only=True)
class Structured(Mixture):
    covariance_type: str = "full"
    reg_covar: float = 0.0

    def _options(self) -> dict[str, Any]:
        ridge = _checks.number("reg_covar", self.reg_covar)
        return super()._options() | {"covariance": [str(self.covariance_type)], "ridge": ridge}


@dataclass(eq=False, repr=False, kw_only=True)
class WithDf(Mixture):
    df: float | None = None

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"df": None if self.df is None else _checks.number("df", self.df)}


def _form(structure: str) -> str:
    """Which of scikit-learn's four shapes holds the covariances of a structure."""
    if structure.endswith("I"):
        return "spherical" if structure.endswith("II") else "diag"
    return "tied" if structure == "EEE" else "full"


class Elliptical(Mixture):
    covariance_type: str

    means_ = parameter("mean", "The mean of each component")

    def _form(self) -> str:
        stored = vars(self).get("_state")
        return _form(stored.model.structure if stored else _core.structure(self.covariance_type))

    def _spreads(self, key: str) -> Any:
        """The covariances or scales of the model, in scikit-learn's shapes."""
        spreads, means = self._stored.parameter(key), np.array(self._stored.parameter("mean"))
        match self._form():
            case "tied":
                return spreads[0]
            case "spherical":
                # Beside a constant column, a sphere is written as a list. That column's mean is the
                # same in every component, and its variance is that of a fine rounding.
                varies = ~np.isclose(means, means[0]).all(axis=0)
                return [
                    max(zip(varies, np.broadcast_to(each, varies.shape), strict=True))[1] for each in spreads
                ]
            case "diag":
                return [np.broadcast_to(each, means.shape[1]) for each in spreads]
            case _:
                return spreads

    def _written(self, edits: dict[str, NDArray[np.float64]], k: int) -> dict[str, NDArray[np.float64]]:
        written = super()._written(edits, k)
        for key in written.keys() & {"covariance", "scale"} if self._form() == "tied" else ():
            written[key] = np.stack([written[key]] * k)
        return written


class Normal(Structured, Elliptical):
    """The attributes that both of scikit-learn's mixtures have."""

    covariances_: Any = Editable(
        "covariance",
        lambda self: self._spreads("covariance"),
        "The covariances: (k, d, d) for full, (d, d) for tied, (k, d) for diag, (k,) for spherical.",
    )
    precisions_: Any = Editable(
        "covariance", lambda self: self._square(self._roots()), "The inverses of `covariances_`."
    )
    precisions_cholesky_: Any = Editable(
        "covariance", lambda self: self._roots(), "The upper triangular U for which each precision is U Uᵀ."
    )

    def _has_matrices(self) -> bool:
        return self._form() in ("full", "tied")

    def _roots(self) -> Any:
        covariances = np.array(self._spreads("covariance"))
        return (
            np.triu(np.linalg.inv(np.linalg.cholesky(covariances).swapaxes(-1, -2)))
            if self._has_matrices()
            else covariances**-0.5
        )

    def _square(self, roots: NDArray[np.float64]) -> Any:
        return roots @ roots.swapaxes(-1, -2) if self._has_matrices() else roots**2

    def _blank_file(self, edits: dict[str, NDArray[np.float64]]) -> dict[str, Any]:
        if not {"weights_", "means_"} < edits.keys():
            raise NotFittedError(
                "This mixture is not fitted yet; call fit, or set weights_, means_ and covariances_"
            )
        columns = default_names(np.atleast_2d(edits["means_"]).shape[1])
        return {
            "format": 1,
            "family": "gaussian",
            "covariance": self.covariance_type,
            "columns": columns,
            "components": [],
        }

    def _written(self, edits: dict[str, NDArray[np.float64]], k: int) -> dict[str, NDArray[np.float64]]:
        """Of several forms of the covariances, that which scikit-learn predicts by counts."""
        roots, precisions = edits.pop("precisions_cholesky_", None), edits.pop("precisions_", None)
        if roots is not None or (precisions is not None and "covariances_" not in edits):
            inverses: Any = precisions if roots is None else self._square(roots)
            edits["covariances_"] = np.linalg.inv(inverses) if self._has_matrices() else 1 / inverses
        return super()._written(edits, k)


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianMixture(Normal):
    """A mixture of Gaussians, with the interface of scikit-learn's and the parameters of `Estimator`.

    Parameters
    ----------
    covariance_type
        "full", "diag", "spherical", "tied", or one of the 14 codes from "EII" to "VVV".
    reg_covar
        What each M-step adds to every variance. With 0, a regular maximum is returned exactly, and no
        variance is narrower than the rounding of the data.
    weights_init, means_init, precisions_init
        A start, in place of `init_params` and `n_init`. Means that are not given come from
        k-means, covariances are those pooled over its clusters, and weights are equal.

    >>> rows = [[0.0, 0.1], [0.4, -0.2], [-0.3, 0.0], [9.0, 9.2], [9.5, 8.7], [8.6, 9.1]]
    >>> GaussianMixture(2, covariance_type="tied").fit_predict(rows).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    precisions_init: ArrayLike | None = None

    _family = "gaussian"

    def _start_part(self, name: str, shape: tuple[int, ...]) -> NDArray[np.float64] | None:
        if getattr(self, name) is None:
            return None
        values = np.asarray(getattr(self, name), dtype=np.float64)
        if values.shape != shape or not np.isfinite(values).all():
            raise ValueError(f"{name} must be finite numbers of shape {shape}; its shape is {values.shape}")
        return values

    def _start_covariances(self, form: str, k: int, d: int) -> NDArray[np.float64] | None:
        shape = {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[form]
        precisions = self._start_part("precisions_init", shape)
        if precisions is None:
            return None
        try:
            if form in ("full", "tied"):
                np.linalg.cholesky(precisions)
                return np.broadcast_to(np.linalg.inv(precisions), (k, d, d))
            if (precisions > 0).all():
                return 1 / precisions
        except np.linalg.LinAlgError:
            pass
        raise ValueError("precisions_init must be positive definite")

    def _given_start(self, data: Data, settings: dict[str, Any]) -> _core.Model | None:
        if self.weights_init is None and self.means_init is None and self.precisions_init is None:
            return None
        (k,), (structure,), d = settings["k"], settings["covariance"], len(data.columns.row)
        form = _form(_core.structure(structure))
        weights, means = self._start_part("weights_init", (k,)), self._start_part("means_init", (k, d))
        covariances = self._start_covariances(form, k, d)
        if means is None or covariances is None:
            pooled = {"diag": "EEI", "spherical": "EII"}.get(form, "EEE")
            plain = {"covariance": [pooled], "starts": {"kmeans": 1}, "max_passes": 0, "fixed": []}
            model = _core.Plan(json.dumps(settings | plain), data.schema, None).fit(data.source, None)[0]
            clusters = json.loads(model.to_json())["components"]
        else:
            clusters = [{} for _ in range(k)]
        for key, given in (("mean", means), ("covariance", covariances)):
            for cluster, value in zip(clusters, [] if given is None else given.tolist(), strict=False):
                cluster[key] = value
        start = {"format": 1, "family": "gaussian", "covariance": structure, "columns": data.columns.row}
        shares = [1 / k] * k if weights is None else weights.tolist()
        return _core.Model(json.dumps(start | {"weights": shares, "components": clusters}))


@dataclass(eq=False, repr=False, kw_only=True)
class StudentTMixture(WithDf, Structured, Elliptical):
    """A mixture of Student t distributions, which resists outliers. It has the parameters of `Estimator`.

    Parameters
    ----------
    covariance_type, reg_covar
        The structure of the scale matrices and their ridge, as in `GaussianMixture`.
    df
        The degrees of freedom; None estimates those of each component.
    """

    _family = "student-t"

    scales_ = Editable(
        "scale",
        lambda self: self._spreads("scale"),
        "The scale matrices, in the shapes of `GaussianMixture.covariances_`.",
    )
    df_ = Editable(
        "df", lambda self: self._stored.parameter("df"), "The degrees of freedom of each component."
    )
