"""The fitted attributes of every estimator. They are views of the model, so they cannot be set."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from ._fitted import Fitted, frozen


def parameter(name: str, meaning: str) -> Any:
    """The attribute that has one parameter of every component."""
    return property(
        lambda self: self._fitted.array(name), doc=f"{meaning}: (n_components, modelled columns)."
    )


class Attributes:
    _state: Fitted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")
        return self._state

    @property
    def weights_(self) -> NDArray[np.float64]:
        """The mixing weights. With `noise_weight_` or `zero_weight_` they sum to 1."""
        return self._fitted.array("weights", lambda: self._fitted.file["weights"])

    @property
    def noise_weight_(self) -> float:
        """The mixing weight of the noise, or 0."""
        return float(self._fitted.file.get("noise", {"weight": 0})["weight"])

    @property
    def weight_intercept_(self) -> NDArray[np.float64]:
        """With covariates, each component's log-odds against component 0 where all terms are 0."""
        return frozen([each["intercept"] for each in self._weight_model()])

    @property
    def weight_coef_(self) -> NDArray[np.float64]:
        """The log of the odds ratio of each of `weight_terms_`: (n_components, terms)."""
        return frozen([[*each["coefficients"].values()] for each in self._weight_model()])

    @property
    def weight_terms_(self) -> list[str]:
        """The terms of the covariates, such as "age" and "sex=male"."""
        return list(self._weight_model()[0]["coefficients"])

    def _weight_model(self) -> list[dict[str, Any]]:
        if "weight_model" not in self._fitted.file:
            raise AttributeError("the model was fitted without covariates")
        return list(self._fitted.file["weight_model"])

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters."""
        return int(self._fitted.file["n_parameters"])

    @property
    def classes_(self) -> NDArray[Any]:
        """The label of each of the first components, after a fit with `labels`."""
        if self._fitted.labels is None:
            raise AttributeError("the model was fitted without labels")
        return np.array(self._fitted.labels)

    @property
    def n_features_in_(self) -> int:
        """The number of columns, with any that are given and not modelled."""
        return len(self._fitted.columns.features)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the columns, if they had any."""
        if not self._fitted.columns.named:
            raise AttributeError("the columns had no names")
        return np.array(self._fitted.columns.features, dtype=object)

    @property
    def report_(self) -> dict[str, Any]:
        """The library's account of the fit: its score, passes, notices and the maxima that it met."""
        if self._fitted.report is None:
            raise AttributeError("a loaded or partially fitted model has no account of a fit")
        return self._fitted.report

    @property
    def converged_(self) -> bool:
        """Whether the stop test was met."""
        return bool(self.report_["converged"])

    @property
    def n_iter_(self) -> int:
        """The accepted iterations of the winning run on all rows."""
        return len(self.report_["trace"])

    @property
    def lower_bound_(self) -> float:
        """The mean log-likelihood of a row under exactly the fitted parameters."""
        return float(self.report_["score"]["log_likelihood"] / self.report_["score"]["n"])

    @property
    def lower_bounds_(self) -> NDArray[np.float64]:
        """The objective for each row (with any log prior) after each of those iterations."""
        return frozen(np.divide(self.report_["trace"], self.report_["score"]["n"]))
