"""What the estimators that choose among models share."""

import json
import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from . import _checks, _core
from ._columns import Rows
from ._data import Data
from ._elliptical import GaussianMixture
from ._estimator import Estimator
from ._fitted import Fitted

# One more than the library takes, so that it refuses a longer list.
_TOO_MANY = 10_001


def counts(name: str, values: Any) -> list[int]:
    each = islice(values if np.iterable(values) else [values], _TOO_MANY)
    return [_checks.whole(f"each of {name}", value, 1) for value in each]


@dataclass(eq=False, repr=False)
class Chooser(BaseEstimator):  # type: ignore[misc]
    estimator: Estimator | None = None
    _: KW_ONLY
    covariance_types: Sequence[str] | None = None
    n_factors: Sequence[int] | None = None
    criterion: str = "bic"

    def plot(self, X: Any, y: Any = None, sample_weight: Any = None, **options: Any) -> _core.Figure:
        """The winner's `plot`, which shows the choice too."""
        figure: _core.Figure = self._best().plot(X, y, sample_weight, **options)
        return figure

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the winner's model file."""
        self._best().save(path)

    @property
    def estimators_(self) -> list[Any]:
        """The estimator of each of `candidates_`, or None if it failed. Only the winner has a `report_`."""
        best = self._best()

        def estimator(params: dict[str, Any], fitted: Fitted) -> Any:
            own = clone(best).set_params(**params)
            own._set(fitted)
            return best if params == self.best_params_ else own

        return [fit and estimator(*fit) for fit in self._fits]

    @property
    def n_features_in_(self) -> int:
        return int(self._best().n_features_in_)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return np.asarray(self._best().feature_names_in_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._template()).input_tags
        return tags

    def _best(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_

    def _template(self) -> Estimator:
        if not isinstance(self.estimator, Estimator | None):
            raise ValueError(f"estimator must be one of em_mixtures', not {self.estimator!r}")
        return GaussianMixture() if self.estimator is None else clone(self.estimator)

    def _structures(self) -> list[str]:
        names = (
            [] if self.covariance_types is None else _checks.names("covariance_types", self.covariance_types)
        )
        return _core.structures() if names == ["all"] else names

    def _choices(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The library's settings for what is chosen beside the number of components."""
        criteria = "bic", "aic", "abic", "caic", "icl"
        choices: dict[str, Any] = {"criterion": _checks.choice("criterion", self.criterion, criteria)}
        if self.n_factors is not None:
            if "factors" not in settings:
                raise ValueError(
                    "n_factors needs a FactorMixture as the estimator; give one, or leave it out"
                )
            choices["factors"] = counts("n_factors", self.n_factors)
        return choices | ({"covariance": self._structures()} if self._structures() else {})

    def _choose(self, data: Data, sizes: dict[str, Any], replicates: int | None = None) -> Self:
        """Chooses among the numbers of components that `sizes` sets."""
        best = self._template()
        settings = best._settings(data.columns)
        if best.warm_start or best._given_start(data, settings) is not None:
            raise ValueError("a choice of model makes its own starts; give the estimator none")
        plan = _core.Plan(json.dumps(settings | sizes | self._choices(settings)), data.schema, None)
        source = data.source.wide() if replicates and isinstance(data.source, Rows) else data.source
        (winner, text, running), models, table = plan.choose(source, best._progress(), replicates)
        report = json.loads(text)

        # The user's name for each structure's code.
        names = {_core.structure(name): name for name in reversed(self._structures())}
        self.candidates_ = []
        self._fits: list[tuple[dict[str, Any], Fitted] | None] = []
        for candidate, model in zip(report.pop("candidates"), models, strict=True):
            k, code, factors = (candidate.pop(key, None) for key in ("k", "covariance", "factors"))
            params = {"n_components": k} | ({"covariance_type": names[code]} if names else {})
            params |= {} if self.n_factors is None else {"n_factors": factors}
            own = settings | {
                "k": [k],
                "covariance": [code] if code else [],
                "factors": [factors] if factors else [],
            }
            self.candidates_.append(params | candidate | {"error": candidate.get("error")})
            self._fits.append(model and (params, Fitted(model, data.columns, data.classes, own)))
            if candidate["chosen"]:
                self.best_params_, fitted = (
                    params,
                    Fitted(winner, data.columns, data.classes, own, report, running),
                )
        self.best_estimator_: Any = best.set_params(**self.best_params_)._keep(
            replace(fitted, table=json.loads(table))
        )
        return self
