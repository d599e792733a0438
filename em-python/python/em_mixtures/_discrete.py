"""Mixtures of bits, counts and categories. Columns are independent within a component."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _checks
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
    trials: int | str | None = None

    def _options(self) -> dict[str, Any]:
        is_number = not (self.trials is None or isinstance(self.trials, str))
        return super()._options() | {
            "trials": _checks.whole("trials", self.trials) if is_number else self.trials
        }


class _Successes(Mixture):
    @property
    def probabilities_(self) -> NDArray[np.float64]:
        """The chance of a success (a 1, or the second level): (n_components, modelled columns)."""
        return self._fitted.array("p")


class BernoulliMixture(WithLevels, _Successes):
    """A mixture of columns of two values, such as 0 and 1, or no and yes. It has the parameters of `Mixture`.

    Parameters
    ----------
    handle_unknown
        Whether a word that the fit did not see is an "error" or "missing".
    """

    _family = "bernoulli"


class BinomialMixture(WithTrials, _Successes):
    """A mixture of counts of successes. It has the parameters of `Mixture`.

    Parameters
    ----------
    trials
        The number of trials, or the name of the column that holds it. An array's are "x1", "x2", …
    """

    _family = "binomial"


class PoissonMixture(Mixture):
    """A mixture of counts. It has the parameters of `Mixture`."""

    _family = "poisson"

    @property
    def rates_(self) -> NDArray[np.float64]:
        """The mean counts: (n_components, n_features)."""
        return self._fitted.array("rate")


class CategoricalMixture(WithLevels):
    """Latent classes of text or codes. It has the parameters of `Mixture`.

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
