"""Mixtures of factor analysers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _checks
from ._attributes import Editable
from ._elliptical import Elliptical


@dataclass(eq=False, repr=False, kw_only=True)
class FactorMixture(Elliptical):
    """A mixture of Gaussians whose covariances are a few factors plus noise, for rows too wide for full ones.

    It has the parameters of `Estimator`.

    Parameters
    ----------
    n_factors
        The factors of each component, fewer than the columns.
    covariance_type
        The noise: "diag" gives factor analysers, and "spherical" probabilistic principal components.

    >>> random = np.random.default_rng(0)
    >>> rows = random.normal(size=(40, 1)) + random.normal(size=(40, 100))
    >>> model = FactorMixture(n_factors=2).fit(rows)
    >>> model.loadings_.shape, model.factor_scores(rows).shape
    ((1, 100, 2), (40, 2))
    """

    n_factors: int = 1
    covariance_type: str = "diag"

    _family = "gaussian"

    loadings_ = Editable(
        "loadings",
        lambda self: self._stored.parameter("loadings"),
        "The loadings, with the strongest factor first: (n_components, columns, n_factors).",
    )
    noise_variance_ = Editable(
        "noise", lambda self: self._spreads("noise"), "The noise: (k, d) for diag, (k,) for spherical."
    )

    def factor_scores(self, X: Any, component: int | None = None) -> NDArray[np.float64]:
        """The expected factors of each row in one `component`, or else in its likeliest."""
        fitted = self._fitted
        if component is not None and _checks.whole("component", component) >= len(self.weights_):
            raise ValueError(f"component must be under {len(self.weights_)}, not {component}")
        return fitted.model.factor_scores(self._rows(X), component)

    def _options(self) -> dict[str, Any]:
        count = _checks.whole("n_factors", self.n_factors, 1)
        return super()._options() | {"covariance": [str(self.covariance_type)], "factors": [count]}
