"""Variational Bayes."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks, _core
from ._columns import Columns
from ._data import Data
from ._elliptical import Normal
from ._fitted import frozen

_WEIGHT_PRIORS = {"dirichlet_process": "sticks", "dirichlet_distribution": "dirichlet"}


def _prior(key: str, meaning: str) -> Any:
    return property(lambda self: frozen(self._posterior["prior"][key])[()], doc=meaning)


@dataclass(eq=False, repr=False, kw_only=True)
class BayesianGaussianMixture(Normal):
    """Gaussians by variational Bayes, with the interface of scikit-learn's and the parameters of `Estimator`.

    `n_components` is an upper bound. Components come largest first, and those that the data does not need
    are empty. As in scikit-learn, `predict`, `predict_proba`, `score_samples` and `score` are those of the
    E-step, which allows for the doubt about each component. The other methods, and a saved model, are of
    the posterior means.

    Parameters
    ----------
    covariance_type, reg_covar
        "full", "diag", "spherical" or "tied", and the ridge, as in `GaussianMixture`.
    weight_concentration_prior_type, weight_concentration_prior
        "dirichlet_process" or "dirichlet_distribution", and its concentration: by default 1 / `n_components`.
    mean_prior, mean_precision_prior
        The centre of the means and the rows that it is worth: by default the column means, and 1.
    covariance_prior, degrees_of_freedom_prior
        The Wishart's inverse scale and degrees of freedom: by default the sample covariance, and the
        number of columns.

    >>> rows = [[at % 2 * 30 + at % 7 + at % 11] for at in range(200)]
    >>> BayesianGaussianMixture(5).fit(rows).weights_.round(1).tolist()
    [0.5, 0.5, 0.0, 0.0, 0.0]
    """

    weight_concentration_prior_type: str = "dirichlet_process"
    weight_concentration_prior: float | None = None
    mean_precision_prior: float | None = None
    mean_prior: ArrayLike | None = None
    degrees_of_freedom_prior: float | None = None
    covariance_prior: ArrayLike | None = None

    mean_prior_ = _prior("mean", "The centre of the means.")
    mean_precision_prior_ = _prior("mean_precision", "The rows that it is worth.")
    degrees_of_freedom_prior_ = _prior("degrees_of_freedom", "The degrees of freedom of the Wishart prior.")
    covariance_prior_ = _prior("covariance", "Its inverse scale.")

    @property
    def partial_fit(self) -> Any:
        raise AttributeError("variational Bayes has no online form; call fit")

    @property
    def weight_concentration_prior_(self) -> float:
        """The concentration of the prior on the weights."""
        return float(self._posterior["concentration"])

    @property
    def weight_concentration_(self) -> Any:
        """The parameters of the weights' Dirichlet posterior, or the two of each stick's Beta."""
        firsts, seconds = frozen(self._posterior["betas"]).T
        return (firsts, seconds) if "sticks" in self._fitted_settings()["variational"] else firsts

    @property
    def mean_precision_(self) -> NDArray[np.float64]:
        """The rows that each mean is worth."""
        return frozen(np.add(self.mean_precision_prior_, self._posterior["rows"]))

    @property
    def degrees_of_freedom_(self) -> Any:
        """The degrees of freedom of each Wishart posterior, or of the tied one."""
        return np.add(
            self.degrees_of_freedom_prior_, self._posterior["prior"]["tied_rows"] or self._posterior["rows"]
        )

    @property
    def elbo_(self) -> float:
        """The lower bound on the log-evidence, with every constant."""
        return float(self._posterior["elbo"])

    @property
    def lower_bound_(self) -> float:
        """`elbo_` without the constants that scikit-learn leaves out."""
        return self.elbo_ - float(self._posterior["constants"])

    @property
    def lower_bounds_(self) -> NDArray[np.float64]:
        """That after each iteration."""
        return frozen(np.subtract(self.report_["trace"], self._posterior["constants"]))

    def predict(self, X: Any) -> NDArray[np.intp]:
        """The likeliest component of each row."""
        return self._tilted()[0].predict(self._rows(X))

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """The responsibility of each component for each row."""
        return self._tilted()[0].predict_proba(self._rows(X))

    def score_samples(self, X: Any) -> NDArray[Any]:
        """What each row adds to the bound, which is a little under its log-density."""
        model, log_total = self._tilted()
        return model.score_samples(self._rows(X)) + log_total

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean of `score_samples`."""
        model, log_total = self._tilted()
        score = json.loads(model.score(self._rows(X, sample_weight)))
        return float(score["mean_log_likelihood"] + log_total)

    @property
    def _posterior(self) -> dict[str, Any]:
        return dict(self.report_["posterior"])

    def _offsets(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """What the E-step takes for ln of each weight, and adds to each log-density, unless edited."""
        report, weights = self._fitted.report, self._fitted.file["weights"]
        if report and report["weights"] == weights:
            return np.array(report["posterior"]["log_weights"]), np.array(report["posterior"]["tilts"])
        return super()._estimate_log_weights(), np.zeros(len(weights))

    def _estimate_log_weights(self) -> NDArray[Any]:
        return self._offsets()[0]

    def _estimate_log_prob(self, X: Any) -> NDArray[Any]:
        return np.asarray(super()._estimate_log_prob(X) + self._offsets()[1])

    def _tilted(self) -> tuple[_core.Model, float]:
        """The mixture of the E-step, and ln of the total that its weights had."""
        offsets = np.add(*self._offsets())
        log_total = float(np.logaddexp.reduce(offsets))
        return self._fitted.model.with_weights(np.exp(offsets - log_total).tolist()), log_total

    def _families(self) -> dict[str, Any]:
        return {"single": "gaussian"}

    def _settings(self, columns: Columns) -> dict[str, Any]:
        def optional(name: str, is_array: bool = False) -> Any:
            value = getattr(self, name)
            return (
                value
                if value is None
                else _checks.array(name, value)
                if is_array
                else _checks.number(name, value)
            )

        kind = _checks.choice(
            "weight_concentration_prior_type", self.weight_concentration_prior_type, _WEIGHT_PRIORS
        )
        return super()._settings(columns) | {
            "variational": {_WEIGHT_PRIORS[kind]: optional("weight_concentration_prior")},
            "belief": {
                "mean": optional("mean_prior", is_array=True),
                "mean_precision": optional("mean_precision_prior"),
                "degrees_of_freedom": optional("degrees_of_freedom_prior"),
                "covariance": optional("covariance_prior", is_array=True),
            },
        }

    def _fit(self, data: Data) -> Any:
        super()._fit(data)
        self.report_["weights"] = self._fitted.file["weights"]
        return self

    def _start(self, data: Data, settings: dict[str, Any]) -> _core.Model | None:
        """A fit goes on from the shares of the rows, and not from the posterior means."""
        warm = self._warm()
        if not (warm and warm.report and warm.report["weights"] == warm.file["weights"]):
            return super()._start(data, settings)
        rows = np.array(warm.report["posterior"]["rows"])
        return warm.model.with_weights((rows / rows.sum()).tolist())
