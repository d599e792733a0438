"""Mixtures of columns of several kinds."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _checks, _core
from ._discrete import WithLevels, WithTrials
from ._elliptical import Structured, WithDf

_BY_TYPE = {float: "gaussian", bool: "bernoulli", str: "categorical"}


@dataclass(eq=False, repr=False, kw_only=True)
class MixedMixture(Structured, WithDf, WithTrials, WithLevels):
    """A mixture with a family for each column. It has the parameters of `Mixture`.

    Families are independent within a component.

    Parameters
    ----------
    families
        The family of some columns, by name: "gaussian", "student-t", "poisson", "bernoulli",
        "categorical" or "binomial". An array's columns are "x1", "x2", … Of the others, numbers are
        Gaussian, booleans Bernoulli, and the rest categorical.
    covariance_type, df, trials, handle_unknown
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

    def _families(self, features: list[str], holds: Callable[[int], type]) -> dict[str, str]:
        modelled = super()._families(features, holds)
        if not isinstance(given := self.families or {}, Mapping):
            raise ValueError(f"families must map names of columns to families, not {given!r}")
        if strange := [name for name in given if name not in modelled]:
            raise ValueError(f"families names {strange}, which are not among the columns {list(modelled)}")

        def family(place: int, name: str) -> str:
            if name not in given:
                return _BY_TYPE[holds(place)]
            return _checks.choice(f"the family of {name!r}", given[name], _core.families())

        families = {name: family(place, name) for place, name in enumerate(features) if name in modelled}
        for option, owner in (("trials", "binomial"), ("df", "student-t")):
            if getattr(self, option) is not None and owner not in families.values():
                raise ValueError(f"{option} is set and no column is {owner}; name one in families")
        return families
