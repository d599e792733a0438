"""Mixtures of measurements: Gaussian and Student t."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks, _core
from ._columns import Columns
from ._data import Data
from ._fitted import warn
from ._mixture import Mixture


@dataclass(eq=False, repr=False, kw_only=True)
class Structured(Mixture):
    covariance_type: str = "full"

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"covariance": [str(self.covariance_type)]}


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


class _Elliptical(Structured):
    @property
    def means_(self) -> NDArray[np.float64]:
        """The mean of each component: (n_components, n_features)."""
        return self._fitted.array("mean")

    def _spreads(self, key: str) -> NDArray[np.float64]:
        def make() -> Any:
            spreads = [component[key] for component in self._fitted.file["components"]]
            match _form(self._fitted.model.structure):
                case "tied":
                    return spreads[0]
                case "spherical":
                    # Beside a constant column, a sphere is written as a list. That column's mean is the
                    # same in every component, and its variance is that of a fine rounding.
                    varies = ~np.isclose(self.means_, self.means_[0]).all(axis=0)
                    lists = [np.broadcast_to(each, varies.shape) for each in spreads]
                    return [max(zip(varies, each, strict=True))[1] for each in lists]
                case "diag":
                    return [np.broadcast_to(each, self.n_features_in_) for each in spreads]
                case _:
                    return spreads

        return self._fitted.array(key, make)


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianMixture(_Elliptical):
    """A mixture of Gaussians, with the interface of scikit-learn's and the parameters of `Estimator`.

    Parameters
    ----------
    covariance_type
        "full", "diag", "spherical", "tied", or one of the 14 codes from "EII" to "VVV".
    reg_covar
        No ridge is added: where a regular maximum exists it is returned exactly, and no variance is
        narrower than the rounding of the data. A value above 0 gets a warning. To regularise,
        use `prior`.
    weights_init, means_init, precisions_init
        A start, in place of `init_params` and `n_init`. Means that are not given come from
        k-means, covariances are those pooled over its clusters, and weights are equal.

    >>> rows = [[0.0, 0.1], [0.4, -0.2], [-0.3, 0.0], [9.0, 9.2], [9.5, 8.7], [8.6, 9.1]]
    >>> GaussianMixture(2, covariance_type="tied").fit_predict(rows).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    reg_covar: float = 0.0
    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    precisions_init: ArrayLike | None = None

    _family = "gaussian"

    @property
    def covariances_(self) -> NDArray[np.float64]:
        """The covariances: (k, d, d) for full, (d, d) for tied, (k, d) for diag, (k,) for spherical."""
        return self._spreads("covariance")

    @property
    def precisions_(self) -> NDArray[np.float64]:
        """The inverses of `covariances_`."""
        root = self.precisions_cholesky_
        return self._fitted.array("precisions", lambda: root @ root.mT if self._has_matrices() else root**2)

    @property
    def precisions_cholesky_(self) -> NDArray[np.float64]:
        """The upper triangular U for which each precision is U Uᵀ."""

        def make() -> Any:
            if not self._has_matrices():
                return self.covariances_**-0.5
            return np.triu(np.linalg.inv(np.linalg.cholesky(self.covariances_).mT))

        return self._fitted.array("precisions_cholesky", make)

    def _has_matrices(self) -> bool:
        return _form(self._fitted.model.structure) in ("full", "tied")

    def _settings(self, columns: Columns) -> dict[str, Any]:
        if _checks.number("reg_covar", self.reg_covar) > 0:
            warn("reg_covar has no effect: no ridge is added; leave it out, or regularise with prior=True")
        return super()._settings(columns)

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
            model = _core.Plan(json.dumps(settings | plain), data.schema, None).fit(data.source, None, False)[
                0
            ]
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
class StudentTMixture(WithDf, _Elliptical):
    """A mixture of Student t distributions, which resists outliers. It has the parameters of `Estimator`.

    Parameters
    ----------
    covariance_type
        The structure of the scale matrices, as in `GaussianMixture`.
    df
        The degrees of freedom; None estimates those of each component.
    """

    _family = "student-t"

    @property
    def scales_(self) -> NDArray[np.float64]:
        """The scale matrices, in the shapes of `GaussianMixture.covariances_`."""
        return self._spreads("scale")

    @property
    def df_(self) -> NDArray[np.float64]:
        """The degrees of freedom of each component."""
        return self._fitted.array("df")
