"""Model choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import DensityMixin
from sklearn.utils import get_tags

from . import _checks
from ._chooser import Chooser, counts
from ._data import Data


@dataclass(eq=False, repr=False, kw_only=True)
class MixtureSelector(DensityMixin, Chooser):  # type: ignore[misc]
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
        "bic", "aic", "abic" (BIC adjusted for the sample size), "caic" or "icl".
    ratio_test
        The replicates of a likelihood-ratio test of each number of components against one fewer.

    Attributes
    ----------
    best_estimator_, best_params_
        The fitted winner, and its values of what was chosen.
    candidates_
        A record for each candidate, as `pandas.DataFrame` takes them: its criteria, `entropy`,
        `smallest_class`, and any `g_squared`, `df` and `p_value`.
    estimators_
        The fitted estimator of each.

    >>> from em_mixtures import PoissonMixture
    >>> counts = [[0], [1], [2], [38], [42]]
    >>> MixtureSelector(PoissonMixture(), n_components=[1, 2, 3]).fit(counts).best_params_
    {'n_components': 2}
    """

    n_components: Sequence[int] = tuple(range(1, 10))
    ratio_test: int | None = None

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

    def __sklearn_tags__(self) -> Any:
        tags, own = super().__sklearn_tags__(), get_tags(self._template())
        tags.target_tags, tags.estimator_type, tags.regressor_tags = (
            own.target_tags,
            own.estimator_type,
            own.regressor_tags,
        )
        return tags

    def _fit(self, data: Data) -> Self:
        replicates = None if self.ratio_test is None else _checks.whole("ratio_test", self.ratio_test, 2)
        return self._choose(data, {"k": counts("n_components", self.n_components)}, replicates)
