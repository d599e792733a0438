"""Model choice."""

import json
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, DensityMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from . import _checks, _core
from ._data import Data
from ._elliptical import GaussianMixture
from ._estimator import Estimator
from ._fitted import Fitted

# One more than the library takes, so that it refuses a longer list.
_TOO_MANY = 10_001


def _counts(name: str, values: Any) -> list[int]:
    each = islice(values if np.iterable(values) else [values], _TOO_MANY)
    return [_checks.whole(f"each of {name}", value, 1) for value in each]


@dataclass(eq=False, repr=False)
class MixtureSelector(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Chooses the number of components and the covariance structure by an information criterion.

    Every candidate is screened by short runs, and the leaders get the whole search.

    Parameters
    ----------
    estimator
        The family and its parameters; by default a `GaussianMixture`.
    n_components
        The numbers to choose among.
    covariance_types
        The structures to choose among, or "all" for the 14. None keeps the estimator's.
    n_factors
        The numbers of factors of a `FactorMixture` to choose among. None keeps the estimator's.
    criterion
        "bic", "aic" or "icl".

    Attributes
    ----------
    best_estimator_, best_params_
        The fitted winner, and its values of what was chosen.
    candidates_
        A record for each candidate, as `pandas.DataFrame` takes them.

    >>> from em_mixtures import PoissonMixture
    >>> counts = [[0], [1], [2], [38], [42]]
    >>> MixtureSelector(PoissonMixture(), n_components=[1, 2, 3]).fit(counts).best_params_
    {'n_components': 2}
    """

    estimator: Estimator | None = None
    _: KW_ONLY
    n_components: Sequence[int] = tuple(range(1, 10))
    covariance_types: Sequence[str] | None = None
    n_factors: Sequence[int] | None = None
    criterion: str = "bic"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, labels: Any = None) -> Self:
        """Fits every candidate and keeps the best. The arguments are those of the estimator's `fit`."""
        template = self._template()
        return self._fit(template._data(template._table(X, y), sample_weight, labels, None))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[np.intp]:
        """Chooses a model and predicts the component of each row."""
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """The winner's `predict`."""
        return np.asarray(self._best().predict(X))

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """The winner's `predict_proba`."""
        return np.asarray(self._best().predict_proba(X))

    def score_samples(self, X: Any) -> NDArray[Any]:
        """The winner's `score_samples`."""
        return np.asarray(self._best().score_samples(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The winner's `score`."""
        return float(self._best().score(X, y, sample_weight))

    @property
    def n_features_in_(self) -> int:
        return int(self._best().n_features_in_)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return np.asarray(self._best().feature_names_in_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        own = get_tags(self._template())
        tags.input_tags, tags.target_tags = own.input_tags, own.target_tags
        tags.estimator_type, tags.regressor_tags = own.estimator_type, own.regressor_tags
        return tags

    def _best(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_

    def _template(self) -> Estimator:
        if not isinstance(self.estimator, Estimator | None):
            raise ValueError(f"estimator must be one of em_mixtures', not {self.estimator!r}")
        return GaussianMixture() if self.estimator is None else clone(self.estimator)

    def _fit(self, data: Data) -> Self:
        best = self._template()
        settings = best._settings(data.columns)
        if best.warm_start or best._given_start(data, settings) is not None:
            raise ValueError("a choice of model makes its own starts; give the estimator none")
        choices: dict[str, Any] = {
            "k": _counts("n_components", self.n_components),
            "criterion": _checks.choice("criterion", self.criterion, ("bic", "aic", "icl")),
        }
        if self.n_factors is not None:
            if "factors" not in settings:
                raise ValueError(
                    "n_factors needs a FactorMixture as the estimator; give one, or leave it out"
                )
            choices["factors"] = _counts("n_factors", self.n_factors)
        # The user's name for each structure's code.
        names = {_core.structure(name): name for name in reversed(self._structures())}
        if names:
            choices["covariance"] = self._structures()
        plan = _core.Plan(json.dumps(settings | choices), data.schema, None)
        model, text, running = plan.fit(data.source, best._progress(), True)
        report = json.loads(text)

        self.candidates_ = []
        for candidate in report.pop("candidates"):
            k, code = candidate.pop("k"), candidate.pop("covariance", None)
            params = {"n_components": k} | ({"covariance_type": names[code]} if names else {})
            factors = candidate.pop("factors", None)
            params |= {"n_factors": factors} if "factors" in choices else {}
            self.candidates_.append(params | candidate | {"error": candidate.get("error")})
            if candidate["chosen"]:
                self.best_params_ = params
                settings |= {
                    "k": [k],
                    "covariance": [code] if code else [],
                    "factors": [factors] if factors else [],
                }
        fitted = Fitted(model, data.columns, data.classes, settings, report, running)
        self.best_estimator_: Any = best.set_params(**self.best_params_)._keep(fitted)
        return self

    def _structures(self) -> list[str]:
        names = (
            [] if self.covariance_types is None else _checks.names("covariance_types", self.covariance_types)
        )
        return _core.structures() if names == ["all"] else names
