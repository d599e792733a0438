"""Mixture models by expectation-maximization, as scikit-learn estimators.

>>> from em_mixtures import PoissonMixture
>>> PoissonMixture(2).fit([[0], [1], [2], [38], [42]]).rates_.round(3).tolist()
[[1.0], [40.0]]
"""

from ._core import set_threads
from ._discrete import BernoulliMixture, BinomialMixture, CategoricalMixture, PoissonMixture
from ._elliptical import GaussianMixture, StudentTMixture
from ._fitted import FitNotice
from ._load import load
from ._mixed import MixedMixture
from ._mixture import Mixture
from ._selector import MixtureSelector

__all__ = [
    "BernoulliMixture",
    "BinomialMixture",
    "CategoricalMixture",
    "FitNotice",
    "GaussianMixture",
    "MixedMixture",
    "Mixture",
    "MixtureSelector",
    "PoissonMixture",
    "StudentTMixture",
    "load",
    "set_threads",
]
