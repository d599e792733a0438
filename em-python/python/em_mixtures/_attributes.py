"""The fitted attributes. The parameters may be assigned or edited, and the model follows them."""

import copy
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from . import _core
from ._columns import Columns
from ._fitted import Fitted, frozen


class View(NamedTuple):
    """An array that the user may hold, and what the model has in its place; None if it was assigned."""

    array: NDArray[np.float64]
    in_model: NDArray[np.float64] | None


class Editable(property):
    """An attribute that is `read` from the model, and goes back to this `key` of its components."""

    def __init__(self, key: str, read: Callable[[Any], Any], meaning: str) -> None:
        self.key, self.read, self.__doc__ = key, read, meaning

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is None:
            return self
        if self.name not in vars(estimator).get("_views", ()):
            values = np.array(self.read(estimator), dtype=np.float64)
            vars(estimator).setdefault("_views", {})[self.name] = View(values.copy(), values)
        return estimator._views[self.name].array

    def __set__(self, estimator: Any, values: Any) -> None:
        view = View(np.asarray(values, dtype=np.float64), None)
        estimator._views = vars(estimator).get("_views", {}) | {self.name: view}


def parameter(name: str, meaning: str) -> Any:
    """The attribute that has one parameter of every component."""
    return Editable(
        name, lambda self: self._stored.parameter(name), f"{meaning}: (n_components, modelled columns)."
    )


class Attributes:
    _state: Fitted
    _views: dict[str, View]

    weights_: Any = Editable(
        "weights",
        lambda self: self._stored.file["weights"],
        "The mixing weights. With `noise_weight_` or `zero_weight_` they sum to 1.",
    )

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self) or bool(vars(self).get("_views"))

    @property
    def _stored(self) -> Fitted:
        """The model without any edits that are under way."""
        return vars(self).get("_state") or self._fitted

    @property
    def _fitted(self) -> Fitted:
        """The model with all edits."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet; call fit first")
        views = vars(self).get("_views", {})
        edits = {
            name: view.array
            for name, view in views.items()
            if view.in_model is None or not np.array_equal(view.array, view.in_model)
        }
        if edits:
            keys = {getattr(type(self), name).key for name in edits}
            self._state = self._edited(edits)
            # Other forms of what was edited, such as the inverses of covariances, are out of date.
            kept = (name for name in views if name in edits or getattr(type(self), name).key not in keys)
            self._views = {name: View(views[name].array, views[name].array.copy()) for name in kept}
        return self._state

    def _set(self, fitted: Fitted) -> None:
        self._state, self._views = fitted, {}

    def _edited(self, edits: dict[str, NDArray[np.float64]]) -> Fitted:
        old: Fitted | None = vars(self).get("_state")
        file = copy.deepcopy(old.file) if old else self._blank_file(edits)
        if "weights_" in edits:
            # Some of the components are often kept, with their own weights.
            rest = file.get("zero_weight", 0) + file.get("noise", {"weight": 0})["weight"]
            file["weights"] = (edits["weights_"] * (1 - rest) / (edits["weights_"].sum() or 1)).tolist()
        k = len(file["weights"])
        if len(file["components"]) != k:
            file |= {
                "components": [{} for _ in range(k)],
                "labels": None,
                "label_column": None,
                "n_parameters": None,
            }
        for key, values in self._written(
            {name: edits[name] for name in edits if name != "weights_"}, k
        ).items():
            if len(values) != k or not np.isfinite(values).all():
                raise ValueError(
                    f"the {key} that was set must be finite, with an entry for each of {k} weights"
                )
            for component, value in zip(file["components"], values.tolist(), strict=True):
                component[key] = value
        model = _core.Model(json.dumps(file))
        if old is None:
            return Fitted(model, Columns.of_model(model), None)
        return replace(
            old, model=model, labels=old.labels if file.get("labels") else None, running=None, online=None
        )

    def _blank_file(self, edits: dict[str, NDArray[np.float64]]) -> dict[str, Any]:
        """The model file that assigned parameters fill in, if there was no fit."""
        raise NotFittedError(
            f"This {type(self).__name__} instance is not fitted yet; fit or load it before an edit"
        )

    def _written(self, edits: dict[str, NDArray[np.float64]], k: int) -> dict[str, NDArray[np.float64]]:
        """The value in each of `k` components of each key that `edits` change."""
        return {getattr(type(self), name).key: np.atleast_1d(values) for name, values in edits.items()}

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
        """The labels, after a fit with `labels` or a merger."""
        if self._fitted.labels is None:
            raise AttributeError("the model was fitted without labels")
        return np.array(self._fitted.labels)

    @property
    def component_labels_(self) -> NDArray[Any]:
        """The label of each component; "" for one beyond the labels."""
        own = dict(zip(self._fitted.model.classes() or (), self.classes_.tolist(), strict=False))
        return np.array([own.get(label, "") for label in self._fitted.file["labels"]], dtype=object)

    @property
    def mergers_(self) -> list[dict[str, Any]]:
        """After `merge`, each merger: the components that it `joins`, its `overlap`, the `entropy` left."""
        if self._fitted.merging is None:
            raise AttributeError("only a model that `merge` returns has them")
        return copy.deepcopy(list(self._fitted.merging["mergers"]))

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
        """The accepted iterations of the winning run on all rows, since its last move in the search."""
        return len(self.report_["trace"])

    @property
    def lower_bound_(self) -> float:
        """The mean log-likelihood of a row under exactly the fitted parameters."""
        return float(self.report_["score"]["log_likelihood"] / self.report_["score"]["n"])

    @property
    def lower_bounds_(self) -> NDArray[np.float64]:
        """The objective for each row (with any log prior) after each of those iterations."""
        return frozen(np.divide(self.report_["trace"], self.report_["score"]["n"]))
