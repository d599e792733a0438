"""Mixtures of bits, counts and categories. Columns are independent within a component."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _checks
from ._attributes import parameter
from ._fitted import frozen
from ._mixture import Mixture


@dataclass(eq=False, repr=False, kw_only=True)
class WithLevels(Mixture):
    handle_unknown: str = "error"

    _has_text = True

    @property
    def categories_(self) -> dict[str, list[Any]]:
        """The levels of each column that has any, in the order of their probabilities."""
        return {name: list(levels) for name, levels in self._fitted.columns.levels.items()}

    def _unknown_is_missing(self) -> bool:
        return _checks.choice("handle_unknown", self.handle_unknown, ("error", "missing")) == "missing"


@dataclass(eq=False, repr=False, kw_only=True)
class WithTrials(Mixture):
    trials: int | str | Sequence[str] | None = None

    def _options(self) -> dict[str, Any]:
        trials: Any = self.trials
        if isinstance(trials, Collection):
            trials = _checks.names("trials", trials)
            trials = trials[0] if len(trials) == 1 else trials
        elif trials is not None:
            trials = _checks.whole("trials", trials)
        return super()._options() | {"trials": trials}


@dataclass(eq=False, repr=False, kw_only=True)
class WithZeros(Mixture):
    zero_inflated: bool = False

    @property
    def zero_weight_(self) -> float:
        """The mixing weight of the point mass at 0, or 0."""
        return float(self._fitted.file.get("zero_weight", 0))

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"zero_inflated": _checks.flag("zero_inflated", self.zero_inflated)}


class _Successes(Mixture):
    probabilities_ = parameter("p", "The chance of a success (a 1, or the second level)")


class BernoulliMixture(WithLevels, _Successes):
    """A mixture of columns of two values, such as no and yes. It has the parameters of `Estimator`.

    Parameters
    ----------
    handle_unknown
        Whether a word that the fit did not see is an "error" or "missing".
    """

    _family = "bernoulli"


@dataclass(eq=False, repr=False, kw_only=True)
class BinomialMixture(WithZeros, WithTrials, _Successes):
    """A mixture of counts of successes. It has the parameters of `Estimator`.

    Parameters
    ----------
    trials
        The number of trials, the name of the column that holds it, or a name for each column of counts.
        An array's are "x1", "x2", …
    zero_inflated
        Add a point mass at 0. Predictions number it `n_components`.
    """

    _family = "binomial"


class MultinomialMixture(WithTrials):
    """A mixture of counts that share each row's total. It has the parameters of `Estimator`.

    Parameters
    ----------
    trials
        The total of a row that `sample` draws.
    """

    _family = "multinomial"

    probabilities_ = parameter("p", "Each column's share of the total")


class NegativeBinomialMixture(WithZeros):
    """A mixture of counts whose variance is mean + mean² / size. It has the parameters of `Estimator`.

    Parameters
    ----------
    zero_inflated
        Add a point mass at 0. Predictions number it `n_components`.
    """

    _family = "negative-binomial"

    means_ = parameter("mean", "The mean counts")
    sizes_ = parameter("size", "The sizes, which are large where counts are like Poisson's")


class PoissonMixture(WithZeros):
    """A mixture of counts. It has the parameters of `Estimator`.

    Parameters
    ----------
    zero_inflated
        Add a point mass at 0. Predictions number it `n_components`.
    """

    _family = "poisson"

    rates_ = parameter("rate", "The mean counts")


class CategoricalMixture(WithLevels):
    """Latent classes of text or codes. It has the parameters of `Estimator`.

    Parameters
    ----------
    handle_unknown
        Whether a level that the fit did not see is an "error" or "missing".
    """

    _family = "categorical"

    @property
    def probabilities_(self) -> dict[str, NDArray[np.float64]]:
        """For each column, the chances of its `categories_`: (n_components, levels)."""
        columns = zip(*(component["p"] for component in self._fitted.file["components"]), strict=True)
        return dict(zip(self._fitted.columns.families, map(frozen, columns), strict=True))
