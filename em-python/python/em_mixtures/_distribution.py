"""A fitted mixture as a distribution, with SciPy's names where it has them."""

import json
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._columns import spelling
from ._estimator import Estimator
from ._fitted import Fitted

Column = str | int


class Distribution(Estimator):
    """Columns go by name or by position. Noise has no location, and so no part in a moment or a quantile."""

    def mean(self) -> NDArray[np.float64]:
        """The mean of each modelled column; NaN where there is none."""
        return np.take(self._fitted.model.moments()[0], self._modelled())

    def var(self) -> NDArray[np.float64]:
        """The variance of each modelled column."""
        return np.take(self._fitted.model.moments()[1], self._modelled())

    def std(self) -> NDArray[np.float64]:
        """The standard deviation of each modelled column."""
        return np.sqrt(self.var())

    def cov(self) -> NDArray[np.float64]:
        """The covariance of each two modelled columns."""
        return self._fitted.model.covariance()[np.ix_(self._modelled(), self._modelled())]

    def cdf(self, x: ArrayLike, column: Column | None = None) -> Any:
        """The probability that `column`, or the only one, is at most `x`."""
        return self._at(self._fitted.model.cdf, x, column)

    def ppf(self, q: ArrayLike, column: Column | None = None) -> Any:
        """The quantiles of `column`, or of the only one, at the probabilities `q`."""
        return self._at(self._fitted.model.quantiles, q, column)

    def cutoffs(self, column: Column | None = None) -> list[dict[str, Any]]:
        """Each value `at` which, by that column, the likeliest component turns from `below` to `above`."""
        return list(json.loads(self._fitted.model.cutoffs(self._place(column))))

    def marginal(self, columns: Column | Iterable[Column]) -> Self:
        """The fitted estimator of some of the columns, in their order in the data."""
        listed = [columns] if isinstance(columns, str | int | np.integer) else columns
        return self._part(self._fitted.model.marginal([*map(self._name, listed)]))

    def conditional(self, given: Mapping[Column, Any]) -> Self:
        """The fitted estimator of the other columns, `given` a value of some."""
        values = [(self._name(column), spelling(value)) for column, value in given.items()]
        return self._part(self._fitted.model.conditional(values))

    def _part(self, model: _core.Model) -> Self:
        return self._of(Fitted(model, self._fitted.columns.part(model), self._fitted.labels))

    def _modelled(self) -> list[int]:
        """The place of each modelled column in the library's rows, in the user's order."""
        columns = self._fitted.columns
        places = {name: place for place, name in enumerate(columns.row)}
        return [places[name] for name in columns.features if name in columns.families]

    def _name(self, column: Column) -> str:
        features = self._fitted.columns.features
        if isinstance(column, Integral) and -len(features) <= int(column) < len(features):
            return features[int(column)]
        if column not in features:
            raise ValueError(f"{column!r} is not among the columns {features}; correct it")
        return str(column)

    def _place(self, column: Column | None) -> int:
        if column is not None:
            return self._fitted.columns.row.index(self._name(column))
        if len(modelled := self._modelled()) > 1:
            raise ValueError(f"the model has {len(modelled)} columns; name one as `column`")
        return modelled[0]

    def _at(
        self, function: Callable[[int, list[float]], list[float]], x: ArrayLike, column: Column | None
    ) -> Any:
        values = np.asarray(x, dtype=np.float64)
        return np.reshape(function(self._place(column), values.ravel().tolist()), values.shape)[()]
