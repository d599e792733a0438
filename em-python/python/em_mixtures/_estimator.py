"""What every estimator has: its parameters, and how it reads data and calls the library."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from . import _checks, _core
from ._attributes import Attributes
from ._columns import Columns, Rows
from ._data import Data, label_numbers, label_values, learn_labels, row_weights
from ._fitted import Fitted, warn
from ._table import Table

SCORE = "log_likelihood", "n", "n_parameters", "bic", "aic", "icl", "abic", "caic"

_STARTS = {
    "search": None,
    "kmeans": "kmeans",
    "k-means++": "kmeans",
    "random": "random",
    "random_from_data": "random",
}


@dataclass(eq=False, repr=False)
class Estimator(Attributes, BaseEstimator):  # type: ignore[misc]
    """The parameters of every mixture.

    Parameters
    ----------
    n_components
        The number of components.
    tol
        Stop when the mean log-likelihood of a row is projected to gain less than this. None chooses
        a bound far below its statistical noise, and 0 never stops.
    max_iter
        The most iterations of any run. Under 12 are too few for the search, which is then `n_init` starts.
    n_init
        The number of starts. For the search, the multiple of its usual effort.
    init_params
        "search" races varied starts and then moves components. "kmeans" and "k-means++" start from
        k-means, and "random" and "random_from_data" from random rows.
    random_state
        A number or a NumPy generator. None draws from NumPy's global one.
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
    covariates
        The columns of which the mixing weights are a multinomial logit. An array's are "x1", "x2", … Text and
        a data frame's categories are dummy-coded.
    two_step
        Fit the components without the covariates, and then hold them and fit the logit.
    group
        The column whose rows of one value share a component.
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
    covariates: str | Sequence[str] = ()
    two_step: bool = False
    group: str | None = None

    _has_text: ClassVar[bool] = False

    def predict_weights(self, X: Any) -> NDArray[Any]:
        """The probability of each component from the covariates alone, so `X` needs no modelled column."""
        table, fitted = self._table(X), self._fitted
        if "covariates" not in fitted.file:
            return np.tile(self.weights_, (table.n_rows, 1))
        return fitted.model.predict_proba(self._unanswered(table))

    def classification(self, X: Any, y: Any = None, sample_weight: Any = None) -> dict[str, Any]:
        """How clearly the model sorts the rows into its `classes`. Only a regression takes `y`.

        `shares` are those of the rows that are assigned to each class, and `table` has, for those rows,
        their mean probability of each. The relative `entropy` is 1 if no row is in doubt.
        """
        return dict(json.loads(self._fitted.model.classification(self._rows(X, sample_weight, y=y))))

    def plot(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        panels: str | Sequence[str] = (),
        columns: str | Sequence[str] = (),
        bootstrap: int | None = None,
        labels: Any = None,
    ) -> _core.Figure:
        """The command line's figure of the model over the rows. Only a regression takes `y`.

        `panels` are among "data", "profiles", "shares", "intervals", "merging", "choice", "iterations" and
        "trace"; by default, those that fit a page. `columns` are those to draw. `bootstrap` is the number of
        resamples for the intervals, which need any `labels` of the fit.
        """
        fitted, rows = self._fitted, self._rows(X, sample_weight, labels, y)
        request = {
            "panels": _checks.names("panels", panels),
            "columns": _checks.names("columns", columns),
            "table": fitted.table,
            "merging": fitted.merging,
            "bootstrap": None if bootstrap is None else json.loads(self._resample(rows, bootstrap)[1]),
        }
        cells = np.ascontiguousarray(rows.cells, np.float64)
        return _core.Figure(fitted.model, cells, rows.weights, fitted.start, json.dumps(request))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the command line's model file, which `load` reads."""
        self._fitted.model.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = not self.noise
        tags.input_tags.string = self._takes_text()
        return tags

    # What a family may replace.

    def _options(self) -> dict[str, Any]:
        """The family's own settings."""
        return {}

    def _families(self) -> dict[str, Any]:
        raise NotImplementedError

    def _given(self, features: list[str]) -> dict[str, Any]:
        """The columns that the model is conditional on."""
        group = None if self.group is None else _checks.name("group", self.group)
        return {"covariates": _checks.names("covariates", self.covariates), "group": group}

    def _given_start(self, data: Data, settings: dict[str, Any]) -> _core.Model | None:
        """The model to start from, if the parameters give one."""
        return None

    # Reading the data.

    def _unknown_is_missing(self) -> bool:
        return False

    def _takes_text(self) -> bool:
        return self._has_text or np.size(self.covariates) > 0 or self.group is not None

    def _table(self, X: Any, y: Any = None) -> Table:
        return Table(X, has_text=self._takes_text(), estimator=type(self).__name__)

    def _learn_columns(self, table: Table, counted: NDArray[np.bool_]) -> Columns:
        families, given = self._families(), self._given(table.features)
        conditions = {name for own in given.values() for name in np.ravel(own).tolist()}
        sources = {name: (table, place) for place, name in enumerate(table.features)}
        options = self._options() | {"given": given}
        if table.response:
            used = conditions | {options["trials"]}
            sources = {table.response[0]: (table.response[1], 0)} | {
                n: sources[n] for n in sources if n in used
            }
        holds = {
            name: own.holds(place) if "mixed" in families or name in conditions else "numbers"
            for name, (own, place) in sources.items()
        }

        def values(columns: list[tuple[str, bool]]) -> Iterator[list[Any]]:
            return (sources[name][0].values(sources[name][1], counted, is_two) for name, is_two in columns)

        columns = Columns.learn(families, options, holds, table.names is not None, values, self._matching())
        return replace(columns, features=table.features, response=table.response and table.response[0])

    def _matching(self) -> str:
        return "careful" if self.levels is None else _checks.choice("levels", self.levels, ("exact", "loose"))

    def _warm(self) -> Fitted | None:
        is_warm = _checks.flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__()
        return self._fitted if is_warm else None

    def _data(self, table: Table, sample_weight: Any, labels: Any, like: Fitted | None) -> Data:
        """Reads `table` as the model `like` does, or else learns its columns and labels."""
        weights = row_weights(sample_weight, table.n_rows)
        counted = np.ones(table.n_rows, bool) if weights is None else weights != 0
        columns = like.columns if like else self._learn_columns(table, counted)
        # In a new fit, the only unknown levels are those of rows of weight 0.
        cells = columns.encode(table, unknown_is_missing=self._unknown_is_missing() or not like)
        values = None if labels is None else label_values(labels, counted)
        schema, classes = learn_labels(
            columns,
            like,
            None if values is None else values.tolist,
            self._matching(),
            getattr(labels, "name", None),
        )
        numbers = None if values is None else label_numbers(schema, values)
        return Data(Rows(cells, weights, numbers, self._is_relative()), columns, schema, classes)

    def _is_relative(self) -> bool:
        return _checks.flag("relative_weights", self.relative_weights)

    def _rows(self, X: Any, sample_weight: Any = None, labels: Any = None, y: Any = None) -> Rows:
        if labels is not None and self._fitted.labels is None:
            raise ValueError("the model was fitted without labels; leave them out, or fit with them")
        rows = self._data(self._table(X, y), sample_weight, labels, self._fitted).source
        assert isinstance(rows, Rows)
        return rows

    def _unanswered(self, table: Table) -> Rows:
        """Rows that have only the model's predictors and covariates."""
        model, columns = self._fitted.model, self._fitted.columns
        cells = columns.encode(table, unknown_is_missing=False, only=model.conditions())
        return Rows(model.unanswered(cells.astype(np.float64, copy=False).ravel()))

    # Calling the library.

    def _score(self, X: Any, sample_weight: Any, y: Any = None) -> dict[str, float]:
        return self._fitted.score(self._rows(X, sample_weight, y=y))

    def _resample(self, rows: Rows, replicates: int) -> tuple[str, str]:
        """The library's account of a bootstrap: by name, and as a figure takes it."""
        fitted, count = self._fitted, _checks.whole("replicates", replicates)
        if rows.labels is None and "label_column" in fitted.file and fitted.start is None:
            raise ValueError("the model was fitted to labels, so its resamples need them; give `labels`")
        named, raw, notice = fitted.plan(self._fitted_settings()).bootstrap(fitted.model, rows.wide(), count)
        if notice:
            warn(notice)
        return named, raw

    def _bootstrap(self, rows: Rows, replicates: int) -> list[dict[str, Any]]:
        return self._fitted.records(self._resample(rows, replicates)[0])

    def _settings(self, columns: Columns) -> dict[str, Any]:
        """The fields of the library's `Settings`."""
        starts = _STARTS[_checks.choice("init_params", self.init_params, _STARTS)]
        tries = _checks.whole("n_init", self.n_init, 1)
        is_volume = not isinstance(self.noise, bool | np.bool_)
        return self._options() | {
            "k": [_checks.whole("n_components", self.n_components, 1)],
            "given": self._given(columns.features),
            "two_step": _checks.flag("two_step", self.two_step),
            "prior": _checks.flag("prior", self.prior),
            "weight_prior": _checks.number("weight_prior", self.weight_prior),
            "fixed": _checks.fixed(self.fixed),
            "noise": not is_volume and bool(self.noise),
            "noise_volume": _checks.number("noise", self.noise) if is_volume else None,
            "starts": starts and {starts: tries},
            "effort": None if starts else tries,
            "seed": _checks.seed(self.random_state),
            "tolerance_per_row": None if self.tol is None else _checks.number("tol", self.tol),
            "max_iterations": _checks.whole("max_iter", self.max_iter),
            "max_passes": sys.maxsize,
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
        if isinstance(data.source, Rows) and len(data.source.cells) == 1:
            raise ValueError("1 sample is too few to fit; give a row for each observation")
        settings = self._settings(data.columns)
        start = self._start(data, settings)
        plan = _core.Plan(json.dumps(settings), data.schema, start)
        model, report, running = plan.fit(data.source, self._progress())
        return self._keep(
            Fitted(model, data.columns, data.classes, settings, json.loads(report), running, None, start)
        )

    def _start(self, data: Data, settings: dict[str, Any]) -> _core.Model | None:
        return warm.model if (warm := self._warm()) else self._given_start(data, settings)

    def _keep(self, fitted: Fitted) -> Self:
        report = fitted.report or {}
        report |= {"score": {key: report[key] for key in SCORE}, "sample_rows": report.get("sample_rows")}
        report |= report.pop("data")
        if fitted.labels and fitted.model.classes() != fitted.file["labels"]:
            # The search of online EM gives each label one component.
            fitted.running = None
        self._set(fitted)
        if self.verbose:
            print(f"{report['stop'].replace('_', ' ')} after {report['passes']} passes")
        fitted.give_notice()
        return self

    @classmethod
    def _of(cls, fitted: Fitted) -> Self:
        """The estimator of a model that was not fitted here."""
        file = fitted.file
        parameters = {
            "n_components": len(file["weights"]),
            "covariance_type": file.get("covariance", "full").replace("diagonal", "diag"),
            "noise": file.get("noise", {"volume": False})["volume"],
            "zero_inflated": "zero_weight" in file,
            "reg_covar": file.get("ridge", 0.0),
            "n_factors": file.get("factors"),
            "prior": file.get("prior", False),
            "trials": file.get("trials"),
            "event": file.get("events"),
            "df": file.get("df"),
            "covariates": file.get("covariates", ()),
            "predictors": file.get("predictors", ()),
            "shared": file.get("shared", ()),
            "exposure": file.get("exposure"),
            "group": file.get("group"),
            "family": file["family"],
            "families": fitted.columns.families,
        }
        own = {field.name for field in fields(cls)}
        estimator = cls(**{name: value for name, value in parameters.items() if name in own})
        estimator._set(fitted)
        return estimator
