"""Mixture models by expectation-maximization, as scikit-learn estimators.

>>> from em_mixtures import PoissonMixture
>>> PoissonMixture(2).fit([[0], [1], [2], [38], [42]]).rates_.round(3).tolist()
[[1.0], [40.0]]
"""

from ._classifier import MixtureClassifier
from ._continuous import (
    BetaMixture,
    ExponentialMixture,
    GammaMixture,
    LogNormalMixture,
    VonMisesMixture,
    WeibullMixture,
)
from ._core import Figure, set_threads
from ._discrete import (
    BernoulliMixture,
    BinomialMixture,
    CategoricalMixture,
    MultinomialMixture,
    NegativeBinomialMixture,
    PoissonMixture,
)
from ._elliptical import GaussianMixture, StudentTMixture
from ._estimator import Estimator
from ._factors import FactorMixture
from ._fitted import FitNotice
from ._load import load
from ._mixed import MixedMixture
from ._mixture import Mixture
from ._regression import RegressionMixture
from ._selector import MixtureSelector
from ._variational import BayesianGaussianMixture

__all__ = [
    "BayesianGaussianMixture",
    "BernoulliMixture",
    "BetaMixture",
    "BinomialMixture",
    "CategoricalMixture",
    "Estimator",
    "ExponentialMixture",
    "FactorMixture",
    "Figure",
    "FitNotice",
    "GammaMixture",
    "GaussianMixture",
    "LogNormalMixture",
    "MixedMixture",
    "Mixture",
    "MixtureClassifier",
    "MixtureSelector",
    "MultinomialMixture",
    "NegativeBinomialMixture",
    "PoissonMixture",
    "RegressionMixture",
    "StudentTMixture",
    "VonMisesMixture",
    "WeibullMixture",
    "load",
    "set_threads",
]
