"""Mixtures of regressions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from . import _checks
from ._attributes import Editable
from ._estimator import Estimator
from ._fitted import frozen
from ._table import Table


@dataclass(eq=False, repr=False, kw_only=True)
class RegressionMixture(RegressorMixin, Estimator):  # type: ignore[misc]
    """A mixture of regressions of `y` on `X`. It has the parameters of `Estimator`.

    Columns go by name, and an array's are "x1", "x2", … A response may be NaN, and a predictor may not.

    Parameters
    ----------
    family
        "gaussian", "poisson", "bernoulli" or "binomial", each with its usual link.
    predictors
        By default, every column that has no other role. Text and a data frame's categories are dummy-coded.
    shared
        The predictors that have one coefficient for all components.
    covariance_type
        "tied" gives Gaussian components one variance.
    exposure
        The column that multiplies a Poisson rate.
    trials
        The number of a binomial's trials, or their column.

    >>> X = [[x] for x in range(20)]
    >>> y = [(x if x % 2 else 50 - x) + x % 7 / 10 for x in range(20)]
    >>> RegressionMixture(2).fit(X, y).coef_.round(1).tolist()
    [[1.0], [-1.0]]
    """

    family: str = "gaussian"
    predictors: str | Sequence[str] | None = None
    shared: str | Sequence[str] = ()
    covariance_type: str = "full"
    exposure: str | None = None
    trials: int | str | None = None

    _has_text = True

    intercept_ = Editable(
        "intercept", lambda self: self._stored.parameter("intercept"), "The intercept of each component."
    )

    def fit(self, X: Any, y: Any, sample_weight: Any = None, labels: Any = None) -> Self:
        """Fits the mixture. `sample_weight` and `labels` are those of `Mixture.fit`."""
        return self._fit(self._data(self._table(X, y), sample_weight, labels, self._warm()))

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The expected response of each row, over all components."""
        return self._fitted.model.expected(self._unanswered(super()._table(X)))

    def predict_weights(self, X: Any) -> NDArray[Any]:
        """The probability of each component before the response is seen."""
        return self._fitted.model.predict_proba(self._unanswered(super()._table(X)))

    def memberships(self, X: Any, y: Any) -> NDArray[Any]:
        """The probability of each component for each row, given its response and those of its group."""
        return self._fitted.model.predict_proba(self._rows(X, y=y))

    def log_likelihood(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The log-likelihood of `y` given `X`. `score` is R², as for any regressor."""
        return self._score(X, sample_weight, y)["log_likelihood"]

    def bic(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._score(X, sample_weight, y)["bic"]

    def aic(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return self._score(X, sample_weight, y)["aic"]

    def bootstrap(
        self, X: Any, y: Any, replicates: int = 200, sample_weight: Any = None, labels: Any = None
    ) -> list[dict[str, Any]]:
        """As `Mixture.bootstrap`. Groups are drawn whole."""
        return self._bootstrap(self._rows(X, sample_weight, labels, y), replicates)

    @property
    def coef_(self) -> NDArray[np.float64]:
        """The coefficient of each of `terms_`: (n_components, terms)."""
        return frozen([[*each["coefficients"].values()] for each in self._fitted.file["components"]])

    @property
    def terms_(self) -> list[str]:
        """The terms of the predictors, such as "dose" and "arm=placebo"."""
        return list(self._fitted.file["components"][0]["coefficients"])

    @property
    def variances_(self) -> NDArray[np.float64]:
        """The variance about each Gaussian regression."""
        if self._fitted.file["family"] != "gaussian":
            raise AttributeError("only a Gaussian regression has a variance")
        return frozen(self._fitted.parameter("variance"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags

    def _families(self) -> dict[str, Any]:
        return {
            "single": _checks.choice("family", self.family, ("gaussian", "poisson", "bernoulli", "binomial"))
        }

    def _options(self) -> dict[str, Any]:
        is_tied = _checks.choice("covariance_type", self.covariance_type, ("full", "tied")) == "tied"
        is_number = not isinstance(self.trials, str | None)
        trials = _checks.whole("trials", self.trials) if is_number else self.trials
        return {"covariance": ["tied"] if is_tied else [], "trials": trials}

    def _given(self, features: list[str]) -> dict[str, Any]:
        given = super()._given(features)
        given["exposure"] = None if self.exposure is None else _checks.name("exposure", self.exposure)
        taken = [*given["covariates"], self.group, self.exposure, self.trials]
        predictors = (
            [name for name in features if name not in taken] if self.predictors is None else self.predictors
        )
        given |= {"predictors": _checks.names("predictors", predictors)}
        if not given["predictors"] and self.exposure is None:
            raise ValueError("there is no predictor; name some in `predictors`")
        return given | {"shared": _checks.names("shared", self.shared)}

    def _table(self, X: Any, y: Any = None) -> Table:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        table = super()._table(X)
        table.answer(y)
        return table
