"""Reading a model file."""

import json
import os
from dataclasses import fields
from pathlib import Path

from . import _core
from ._columns import Columns
from ._discrete import BernoulliMixture, BinomialMixture, CategoricalMixture, PoissonMixture
from ._elliptical import GaussianMixture, StudentTMixture
from ._fitted import Fitted
from ._mixed import MixedMixture
from ._mixture import Mixture

_ESTIMATORS: list[type[Mixture]] = [
    GaussianMixture,
    StudentTMixture,
    PoissonMixture,
    BernoulliMixture,
    CategoricalMixture,
    BinomialMixture,
    MixedMixture,
]


def load(path: str | os.PathLike[str]) -> Mixture:
    """The fitted estimator of a model file that `em fit -o` or `Mixture.save` wrote."""
    if Path(path).stat().st_size > _core.MAX_MODEL_BYTES:
        raise ValueError(f"{path} is over the limit of {_core.MAX_MODEL_BYTES} bytes for a model file")
    model = _core.Model(Path(path).read_text(encoding="utf-8"))
    file = json.loads(model.to_json())
    fitted = Fitted(model, Columns.of_model(model), file.get("labels"))
    parameters = {
        "n_components": len(file["weights"]),
        "covariance_type": file.get("covariance", "full").replace("diagonal", "diag"),
        "noise": file.get("noise", {"volume": False})["volume"],
        "prior": file.get("prior", False),
        "trials": file.get("trials"),
        "df": file.get("df"),
        "families": fitted.columns.families,
    }
    kind = next(kind for kind in _ESTIMATORS if kind._family == file["family"])
    estimator = kind(
        **{field.name: parameters[field.name] for field in fields(kind) if field.name in parameters}
    )
    estimator._state = fitted
    return estimator
