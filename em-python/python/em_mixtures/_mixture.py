"""What every mixture of densities does."""

import copy
import json
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import DensityMixin

from . import _checks, _core
from ._columns import Rows
from ._distribution import Distribution
from ._fitted import Fitted


class Mixture(DensityMixin, Distribution):  # type: ignore[misc]
    """The base of the density estimators. It has the parameters of `Estimator`.

    `X` is an array or a data frame with a row for each observation, and NaN is a missing cell.
    `y` is ignored, as in scikit-learn's mixtures; known memberships go in `labels`.
    """

    _family: ClassVar[str]
    _by_family: ClassVar[dict[str, type["Mixture"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _checks.no_unused_steps(cls)
        if "_family" in vars(cls):
            cls._by_family.setdefault(cls._family, cls)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, labels: Any = None) -> Self:
        """Fits the mixture.

        A row counts `sample_weight` times. Unless all are whole, the weights are relative, and are
        scaled to a mean of 1. `labels` gives one component to each label, in sorted order; None, NaN
        and -1 are unknown. If none is unknown, the labels share any further components.
        """
        return self._fit(self._data(self._table(X), sample_weight, labels, self._warm()))

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, labels: Any = None
    ) -> NDArray[np.intp]:
        """Fits the mixture and predicts the component of each row."""
        return self.fit(X, y, sample_weight, labels).predict(X)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None, labels: Any = None) -> Self:
        """Learns from one batch by online EM, with the parameters of the first call or of `fit`.

        Batches may have any size and come in any order, but the first must show every level and label. The
        estimator keeps a sample of up to 16,384 rows, and searches it again as more arrive.
        """
        old = self._fitted if self.__sklearn_is_fitted__() else None
        if old and (old.online or old.running):
            rows, settings = self._rows(X, sample_weight, labels), self._fitted_settings()
            columns, classes, start = old.columns, old.labels, old.start
            schema = columns.schema.labelled(old.model) if classes else columns.schema
            online = old.online or _core.Plan(json.dumps(settings), schema, start).online(
                (old.model, old.running or b"")
            )
        elif old and not self.warm_start:
            raise ValueError(
                "a loaded, edited or merged model, or a classifier, has no running statistics; "
                "set warm_start=True to go on from it"
            )
        else:
            data = self._data(self._table(X), sample_weight, labels, old)
            assert isinstance(data.source, Rows)
            rows, settings = data.source, self._settings(data.columns)
            columns, classes, start = data.columns, data.classes, self._start(data, settings)
            online = _core.Plan(json.dumps(settings), data.schema, start).online(None)
        online, model = online.learn(rows)
        self._set(Fitted(model, columns, classes, settings, None, None, online, start))
        return self

    def predict(self, X: Any) -> NDArray[np.intp]:
        """The likeliest component of each row."""
        return self._fitted.model.predict(self._rows(X))

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """The probability of each component, and then of any noise or point mass, for each row."""
        return self._fitted.model.predict_proba(self._rows(X))

    def predict_labels(self, X: Any) -> NDArray[Any]:
        """The likeliest label of each row, over all its components; None for a term that has none."""
        likeliest, labels = self._fitted.model.predict_classes(self._rows(X))[0], self.classes_
        if likeliest.max(initial=0) >= len(labels):
            labels = np.append(labels.astype(object), np.array(None))
        return labels[np.minimum(likeliest, len(labels) - 1)]

    def predict_label_proba(self, X: Any) -> NDArray[Any]:
        """The probability of each of `classes_`, and then of any term that has no label, for each row."""
        return self._fitted.model.predict_classes(self._rows(X))[1]

    def merge(self, X: Any, n_clusters: int | None = None, sample_weight: Any = None) -> Self:
        """A copy whose components are merged by entropy into clusters, which are labelled "A", "B", …

        By default, those that overlap are merged. The density stays, and `predict_labels` gives the clusters.
        """
        count = None if n_clusters is None else _checks.whole("n_clusters", n_clusters, 1)
        model, merging = self._fitted.model.merged(self._rows(X, sample_weight), count)
        merged, changes = copy.copy(self), {"labels": model.classes(), "merging": json.loads(merging)}
        merged._set(replace(self._fitted, model=model, running=None, online=None, **changes))
        return merged

    def score_samples(self, X: Any) -> NDArray[Any]:
        """The log-density of each row."""
        return self._fitted.model.score_samples(self._rows(X))

    def pdf(self, X: Any) -> NDArray[np.float64]:
        """The density at each row, or its probability if it is discrete: 0 outside the support."""
        return self._fitted.model.densities(self._rows(X))

    def impute(self, X: Any) -> NDArray[Any]:
        """`X` with each missing cell replaced by its conditional mean, or its likeliest level."""
        return self._fitted.columns.decode(self._fitted.model.impute(self._rows(X)))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of a row."""
        score = self._score(X, sample_weight)
        return score["log_likelihood"] / score["n"]

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._score(X, sample_weight)["bic"]

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return self._score(X, sample_weight)["aic"]

    def icl(self, X: Any, sample_weight: Any = None) -> float:
        """BIC with a penalty for doubtful memberships. Lower is better."""
        return self._score(X, sample_weight)["icl"]

    def sample(self, n_samples: int = 1) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Draws rows in random order. Returns them, and the component of each."""
        fitted, n = self._fitted, _checks.whole("n_samples", n_samples, 1)
        cells, components = fitted.model.sample(n, _checks.seed(self.random_state))
        return fitted.columns.decode(cells), components

    def bootstrap(
        self, X: Any, replicates: int = 200, sample_weight: Any = None, labels: Any = None
    ) -> list[dict[str, Any]]:
        """Standard errors and 95% intervals, from refits to resamples of the rows that were fitted.

        Returns a record for each parameter, as `pandas.DataFrame` takes them.
        """
        return self._bootstrap(self._rows(X, sample_weight, labels), replicates)

    def likelihood_ratio_test(
        self, X: Any, replicates: int = 99, sample_weight: Any = None
    ) -> dict[str, Any]:
        """Tests `n_components` against one more, on data sets drawn from a fit of `n_components`.

        Returns `k`, the `statistic`, its `replicates` and the `p_value`. A small one calls for more
        components. The estimator need not be fitted, and does not change.
        """
        data = self._data(self._table(X), sample_weight, None, None)
        assert isinstance(data.source, Rows)
        settings = self._settings(data.columns)
        plan = _core.Plan(json.dumps(settings), data.schema, self._given_start(data, settings))
        return dict(json.loads(plan.ratio_test(data.source.wide(), _checks.whole("replicates", replicates))))

    # The helpers of scikit-learn's mixtures that programs call.

    def _n_parameters(self) -> int:
        return self.n_parameters_

    def _estimate_log_weights(self) -> NDArray[Any]:
        with np.errstate(divide="ignore"):
            return np.log(np.array(self._fitted.file["weights"], dtype=np.float64))

    def _estimate_log_prob(self, X: Any) -> NDArray[Any]:
        return self._fitted.model.component_log_densities(self._rows(X))

    def _estimate_weighted_log_prob(self, X: Any) -> NDArray[Any]:
        return np.asarray(self._estimate_log_prob(X) + self._estimate_log_weights())

    def _estimate_log_prob_resp(self, X: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        densities = self.score_samples(X)
        return densities, self._estimate_weighted_log_prob(X) - densities[:, None]

    def _families(self) -> dict[str, Any]:
        return {"single": self._family}
