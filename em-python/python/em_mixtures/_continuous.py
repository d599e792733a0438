"""Mixtures of times, shares and angles. Columns are independent within a component."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _checks
from ._attributes import parameter
from ._mixture import Mixture


@dataclass(eq=False, repr=False, kw_only=True)
class WithEvents(Mixture):
    """Times that may be right-censored.

    Parameters
    ----------
    event
        The name of the column that is 1 where a time was observed and 0 where it is censored, or a name for
        each column of times. An array's columns are "x1", "x2", …
    """

    event: str | Sequence[str] | None = None

    _has_text = True

    def _options(self) -> dict[str, Any]:
        return super()._options() | {
            "events": [] if self.event is None else _checks.names("event", self.event)
        }


class ExponentialMixture(WithEvents):
    """A mixture of times with a constant hazard.

    It has the parameters of `Estimator`, and `event`, which `WithEvents` describes.
    """

    _family = "exponential"

    rates_ = parameter("rate", "The events in a unit of time")


class GammaMixture(WithEvents):
    """A mixture of gamma times, whose mean is shape / rate.

    It has the parameters of `Estimator`, and `event`, which `WithEvents` describes.
    """

    _family = "gamma"

    shapes_ = parameter("shape", "The shapes")
    rates_ = parameter("rate", "The rates")


class WeibullMixture(WithEvents):
    """A mixture of times that pass t with the chance exp(-(t / scale) ** shape).

    It has the parameters of `Estimator`, and `event`, which `WithEvents` describes.
    """

    _family = "weibull"

    shapes_ = parameter("shape", "The shapes")
    scales_ = parameter("scale", "The scales")


class LogNormalMixture(WithEvents):
    """A mixture of times whose logarithm is Gaussian.

    It has the parameters of `Estimator`, and `event`, which `WithEvents` describes.
    """

    _family = "lognormal"

    log_means_ = parameter("log_mean", "The means of the logarithms")
    log_sds_ = parameter("log_sd", "The standard deviations of the logarithms")


class BetaMixture(Mixture):
    """A mixture of shares between 0 and 1. It has the parameters of `Estimator`."""

    _family = "beta"

    alphas_ = parameter("alpha", "The first shapes")
    betas_ = parameter("beta", "The second shapes")


class VonMisesMixture(Mixture):
    """A mixture of angles in radians. It has the parameters of `Estimator`."""

    _family = "von-mises"

    means_ = parameter("mean", "The mean directions, from -π to π")
    concentrations_ = parameter("concentration", "The concentrations, which are about 1 / variance")
