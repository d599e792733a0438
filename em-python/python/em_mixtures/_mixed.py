"""Mixtures of columns of several kinds."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._columns import Columns
from ._continuous import WithEvents
from ._discrete import WithLevels, WithTrials, WithZeros
from ._elliptical import Structured, WithDf


@dataclass(eq=False, repr=False, kw_only=True)
class MixedMixture(Structured, WithDf, WithTrials, WithEvents, WithZeros, WithLevels):
    """A mixture with a family for each column. It has the parameters of `Estimator`.

    Families are independent within a component.

    Parameters
    ----------
    families
        The family of some columns, by the command line's name for it, such as "student-t" or
        "weibull". An array's columns are "x1", "x2", … Of the others, numbers are
        Gaussian, booleans Bernoulli, and the rest categorical.
    covariance_type, reg_covar, df, trials, event, zero_inflated, handle_unknown
        As in the estimators of those families.
    """

    families: Mapping[str, str] | None = None

    _family = "mixed"

    @property
    def families_(self) -> dict[str, str]:
        """The family of each modelled column, in the order of `components_`."""
        return dict(self._fitted.columns.families)

    @property
    def components_(self) -> list[dict[str, Any]]:
        """The parameters of each component by family, as in the model file."""
        return copy.deepcopy(list(self._fitted.file["components"]))

    def _families(self) -> dict[str, Any]:
        if not isinstance(given := self.families or {}, Mapping):
            raise ValueError(f"families must map names of columns to families, not {given!r}")
        return {"mixed": {str(name): str(family) for name, family in given.items()}}

    def _settings(self, columns: Columns) -> dict[str, Any]:
        # The parameter always has a value, though no column may have a covariance.
        has_covariance = {"gaussian", "student-t"} & set(columns.families.values())
        return super()._settings(columns) | ({} if has_covariance else {"covariance": []})
