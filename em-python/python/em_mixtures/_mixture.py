"""What every estimator does."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, DensityMixin

from . import _checks, _core
from ._columns import Columns, Rows
from ._data import Data, label_numbers, label_values, learn_labels, row_weights
from ._distribution import Distribution
from ._fitted import Fitted, warn
from ._table import Table, default_names

SCORE = "log_likelihood", "n", "n_parameters", "bic", "aic", "icl"

_STARTS = {
    "search": None,
    "kmeans": "kmeans",
    "k-means++": "kmeans",
    "random": "random",
    "random_from_data": "random",
}


@dataclass(eq=False, repr=False)
class Mixture(Distribution, DensityMixin, BaseEstimator):  # type: ignore[misc]
    """The base of the estimators.

    `X` is an array or a data frame with a row for each observation, and NaN is a missing cell.
    `y` is ignored, as in scikit-learn's mixtures; known memberships go in `labels`.

    Parameters
    ----------
    n_components
        The number of components.
    tol
        Stop when the mean log-likelihood of a row is projected to gain less than this. None chooses
        a bound far below its statistical noise, and 0 never stops.
    max_iter
        The most passes over the data in the final run.
    n_init
        The number of starts. For the search, the multiple of its usual effort.
    init_params
        "search" races varied starts and then moves components. "kmeans" and "k-means++" start from
        k-means, and "random" and "random_from_data" from random rows.
    random_state
        A number or a NumPy generator. With None a fit is still repeatable, and `sample` is not.
    warm_start
        Start each fit from the fitted model, with no search.
    verbose, verbose_interval
        Print progress; at 2, with the objective. Iterations are printed at this interval.
    prior
        Find the posterior mode under the family's conjugate prior.
    weight_prior
        The concentration A of a Dirichlet prior on the weights, worth A - 1 rows for each component.
    noise
        Add a uniform term for outliers, over this volume, or if True over the data's bounding box.
        Predictions number it `n_components`.
    fixed
        Parameters that stay as they start, such as "weight", "mean" or "covariance". A mapping, such
        as {"mean": [0, 2]}, keeps each in some components only.
    accelerate
        Extrapolate EM's steps.
    relative_weights
        Call `sample_weight` relative, as a survey's is, even if it holds whole numbers.
    levels
        Whether spellings such as "Aa" and "AA", or "2.5" and "2.50", are two levels or labels ("exact") or
        one ("loose"). With None, a column that has such a pair is refused.
    """

    n_components: int = 1
    _: KW_ONLY
    tol: float | None = None
    max_iter: int = 10_000
    n_init: int = 1
    init_params: str = "search"
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    warm_start: bool = False
    verbose: int = 0
    verbose_interval: int = 10
    prior: bool = False
    weight_prior: float = 1.0
    noise: bool | float = False
    fixed: Sequence[str] | Mapping[str, int | Sequence[int]] = ()
    accelerate: bool = True
    relative_weights: bool = False
    levels: str | None = None

    _family: ClassVar[str]
    _has_text: ClassVar[bool] = False
    _by_family: ClassVar[dict[str, type["Mixture"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_family" in vars(cls):
            cls._by_family.setdefault(cls._family, cls)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, labels: Any = None) -> Self:
        """Fits the mixture.

        A row counts `sample_weight` times. Unless all are whole, the weights are relative, and are
        scaled to a mean of 1. `labels` gives one component to each label, in sorted order; None, NaN
        and -1 are unknown.
        """
        return self._fit(self._data(X, sample_weight, labels, self._warm()))

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, labels: Any = None
    ) -> NDArray[np.intp]:
        """Fits the mixture and predicts the component of each row."""
        return self.fit(X, y, sample_weight, labels).predict(X)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None, labels: Any = None) -> Self:
        """Learns from one batch by online EM, with the parameters of the first call or of `fit`.

        The first batch gets a whole fit, so it must show every group, level and label. Batches
        must come in random order.
        """
        if not self.__sklearn_is_fitted__() or (self._fitted.running is None and self.warm_start):
            return self.fit(X, y, sample_weight, labels)
        old = self._fitted
        rows = self._rows(X, sample_weight, labels)
        if old.running is None:
            raise ValueError("a model file has no running statistics; set warm_start=True to refit from it")
        online = old.online or old.plan(self._fitted_settings()).resume(old.model, old.running)
        online, model, running = online.learn(rows)
        self._state = Fitted(model, old.columns, old.labels, old.settings, None, running, online)
        return self

    def predict(self, X: Any) -> NDArray[np.intp]:
        """The likeliest component of each row."""
        return self._fitted.model.predict(self._rows(X))

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """The probability of each component, and then of any noise or point mass, for each row."""
        return self._fitted.model.predict_proba(self._rows(X))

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
        fitted, rows = self._fitted, self._rows(X, sample_weight, labels)
        plan = fitted.plan(self._fitted_settings())
        errors, notice = plan.bootstrap(fitted.model, rows.wide(), _checks.whole("replicates", replicates))
        if notice:
            warn(notice)
        return fitted.records(errors)

    def likelihood_ratio_test(
        self, X: Any, replicates: int = 99, sample_weight: Any = None
    ) -> dict[str, Any]:
        """Tests `n_components` against one more, on data sets drawn from a fit of `n_components`.

        Returns `k`, the `statistic`, its `replicates` and the `p_value`. A small one calls for more
        components. The estimator need not be fitted, and does not change.
        """
        data = self._data(X, sample_weight, None, None)
        assert isinstance(data.source, Rows)
        settings = self._settings(data.columns)
        plan = _core.Plan(json.dumps(settings), data.schema, self._given_start(data, settings))
        return dict(json.loads(plan.ratio_test(data.source.wide(), _checks.whole("replicates", replicates))))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the command line's model file, which `load` reads."""
        self._fitted.model.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = not self.noise
        tags.input_tags.string = self._has_text
        return tags

    # What a family may replace.

    def _options(self) -> dict[str, Any]:
        """The family's own settings."""
        return {}

    def _families(self) -> dict[str, Any]:
        return {"single": self._family}

    def _given_start(self, data: Data, settings: dict[str, Any]) -> _core.Model | None:
        """The model to start from, if the parameters give one."""
        return None

    # Reading the data.

    def _unknown_is_missing(self) -> bool:
        return False

    def _table(self, X: Any) -> Table:
        return Table(X, has_text=self._has_text, estimator=type(self).__name__)

    def _learn_columns(self, table: Table, counted: NDArray[np.bool_]) -> Columns:
        if table.n_rows == 1:
            raise ValueError("1 sample is too few to fit; give a row for each observation")
        places = {name: place for place, name in enumerate(table.names or default_names(table.width))}
        families = self._families()
        holds = {
            name: table.holds(place) if "mixed" in families else "numbers" for name, place in places.items()
        }

        def values(kinds: dict[str, str]) -> Iterator[list[Any]]:
            return (table.values(places[name], counted, kind == "bernoulli") for name, kind in kinds.items())

        named = table.names is not None
        return Columns.learn(families, self._options(), holds, named, values, self._matching())

    def _matching(self) -> str:
        return "careful" if self.levels is None else _checks.choice("levels", self.levels, ("exact", "loose"))

    def _warm(self) -> Fitted | None:
        is_warm = _checks.flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__()
        return self._fitted if is_warm else None

    def _data(self, X: Any, sample_weight: Any, labels: Any, like: Fitted | None) -> Data:
        """Reads `X` as the model `like` does, or else learns its columns and labels."""
        table = self._table(X)
        weights = row_weights(sample_weight, table.n_rows)
        counted = np.ones(table.n_rows, bool) if weights is None else weights != 0
        columns = like.columns if like else self._learn_columns(table, counted)
        # In a new fit, the only unknown levels are those of rows of weight 0.
        cells = columns.encode(table, unknown_is_missing=self._unknown_is_missing() or not like)
        values = None if labels is None else label_values(labels, counted)
        schema, classes = learn_labels(
            columns, like, None if values is None else values.tolist, self._matching()
        )
        numbers = None if values is None else label_numbers(schema, values)
        return Data(Rows(cells, weights, numbers, self._is_relative()), columns, schema, classes)

    def _is_relative(self) -> bool:
        return _checks.flag("relative_weights", self.relative_weights)

    def _rows(self, X: Any, sample_weight: Any = None, labels: Any = None) -> Rows:
        if labels is not None and self._fitted.labels is None:
            raise ValueError("the model was fitted without labels; leave them out, or fit with them")
        rows = self._data(X, sample_weight, labels, self._fitted).source
        assert isinstance(rows, Rows)
        return rows

    # Calling the library.

    def _score(self, X: Any, sample_weight: Any) -> dict[str, float]:
        return self._fitted.score(self._rows(X, sample_weight))

    def _settings(self, columns: Columns) -> dict[str, Any]:
        """The fields of the library's `Settings`."""
        starts = _STARTS[_checks.choice("init_params", self.init_params, _STARTS)]
        tries = _checks.whole("n_init", self.n_init, 1)
        is_volume = not isinstance(self.noise, bool | np.bool_)
        return self._options() | {
            "k": [_checks.whole("n_components", self.n_components, 1)],
            "prior": _checks.flag("prior", self.prior),
            "weight_prior": _checks.number("weight_prior", self.weight_prior),
            "fixed": _checks.fixed(self.fixed),
            "noise": not is_volume and bool(self.noise),
            "noise_volume": _checks.number("noise", self.noise) if is_volume else None,
            "starts": starts and {starts: tries},
            "effort": None if starts else tries,
            "seed": 0 if self.random_state is None else _checks.seed(self.random_state),
            "tolerance_per_row": None if self.tol is None else _checks.number("tol", self.tol),
            "max_passes": _checks.whole("max_iter", self.max_iter),
            "accelerate": _checks.flag("accelerate", self.accelerate),
        }

    def _fitted_settings(self) -> dict[str, Any]:
        return self._fitted.settings or self._settings(self._fitted.columns)

    def _progress(self) -> Any:
        """What the library is to call with its progress, if anything."""
        verbose = _checks.whole("verbose", self.verbose)
        interval = _checks.whole("verbose_interval", self.verbose_interval, 1)

        def show(stage: str, count: int, objective: float) -> None:
            if stage != "iteration" or count % interval == 0:
                print(f"{stage} {count}" + (f": objective {objective:.5f}" if verbose > 1 else ""))

        return show if verbose else None

    def _fit(self, data: Data) -> Self:
        settings, warm = self._settings(data.columns), self._warm()
        start = warm.model if warm else self._given_start(data, settings)
        plan = _core.Plan(json.dumps(settings), data.schema, start)
        model, report, running = plan.fit(data.source, self._progress(), False)
        return self._keep(Fitted(model, data.columns, data.classes, settings, json.loads(report), running))

    def _keep(self, fitted: Fitted) -> Self:
        report = fitted.report or {}
        report |= {"score": {key: report[key] for key in SCORE}, "sample_rows": report.get("sample_rows")}
        report |= report.pop("data")
        self._state = fitted
        if self.verbose:
            print(f"{report['stop'].replace('_', ' ')} after {report['passes']} passes")
        fitted.give_notice()
        return self
