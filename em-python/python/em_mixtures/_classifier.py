"""Classification by a mixture for each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from . import _core
from ._chooser import Chooser, counts
from ._columns import numbers
from ._mixture import Mixture
from ._table import series_values


@dataclass(eq=False, repr=False, kw_only=True)
class MixtureClassifier(ClassifierMixin, Chooser):  # type: ignore[misc]
    """A classifier in which each class is a mixture, of as many components as a criterion chooses.

    In `y`, None, NaN and -1 mark a row whose class is unknown. Such rows help to fit the classes.

    Parameters
    ----------
    estimator, covariance_types, n_factors, criterion
        As in `MixtureSelector`. A covariance that is tied is so across all classes.
    n_components
        The number of components of each class, or a range to choose from.

    Attributes
    ----------
    classes_
        The labels.
    best_estimator_, best_params_, candidates_, estimators_
        As in `MixtureSelector`. Their `n_components` is the total of all classes.

    >>> from em_mixtures import PoissonMixture
    >>> counts = [[0], [1], [2], [20], [22], [19], [80], [85], [78]]
    >>> y = ["odd"] * 3 + ["usual"] * 3 + ["odd"] * 3
    >>> classifier = MixtureClassifier(PoissonMixture()).fit(counts, y)
    >>> classifier.predict([[1], [21], [90]]).tolist()
    ['odd', 'usual', 'odd']
    """

    n_components: int | Sequence[int] = (1, 2, 3, 4, 5)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits every candidate and keeps the best."""
        template, each = self._template(), sorted(set(counts("n_components", self.n_components)))
        if not isinstance(template, Mixture) or template.noise or getattr(template, "zero_inflated", False):
            raise ValueError(
                "estimator must be a mixture of densities with no noise or point mass, which have no class"
            )
        if not each or each[-1] - each[0] >= len(each):
            raise ValueError(
                f"n_components must be a number or a range with no gaps, not {self.n_components!r}"
            )
        if y is None:
            raise ValueError("MixtureClassifier requires y to be passed, but the target y is None")
        values = series_values(y)
        labels = y if values.ndim == 1 else column_or_1d(y, warn=True)
        values = values.ravel()
        if values.dtype.kind in "fc":
            check_classification_targets(values[values == values])
        data = template._data(template._table(X), sample_weight, labels, None)
        if len(data.classes or ()) < 2:
            raise ValueError(f"y has {len(data.classes or ())} class; give rows of at least two")
        self._choose(data, {"k": [], "per_class": [each[0], each[-1]]})
        # scikit-learn's metrics expect NumPy's order, in which capitals come first.
        self._order = np.argsort(self.best_estimator_.classes_)
        self.classes_ = self.best_estimator_.classes_[self._order]
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row."""
        return np.asarray(self._best().predict_labels(X))

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """The probability of each of `classes_`, for each row."""
        return np.asarray(self._best().predict_label_proba(X)[:, self._order])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows with a known class that are predicted to be in it."""
        best, values = self._best(), series_values(y).ravel()
        model, schema = best._fitted.model, best._fitted.columns.schema
        truth = numbers(schema.labelled(model), len(schema.row()), values)
        predicted, is_known = model.predict_classes(best._rows(X))[0], ~np.isnan(truth)
        check_consistent_length(predicted, truth, sample_weight)
        if not is_known.any():
            raise ValueError("y has no known class; give at least one")
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_known]
        return float(np.average((predicted == truth)[is_known], weights=weights))

    def plot(self, X: Any, y: Any = None, sample_weight: Any = None, **options: Any) -> _core.Figure:
        """The winner's `plot`, with `y` for its `labels`."""
        return super().plot(X, None, sample_weight, **{"labels": y} | options)
