"""Reading a model file."""

import json
import os
from pathlib import Path
from typing import Any

from . import _core
from ._columns import Columns
from ._factors import FactorMixture
from ._fitted import Fitted
from ._mixture import Mixture
from ._regression import RegressionMixture


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator of a model file that `em fit -o` or `Mixture.save` wrote."""
    if Path(path).stat().st_size > _core.MAX_MODEL_BYTES:
        raise ValueError(f"{path} is over the limit of {_core.MAX_MODEL_BYTES} bytes for a model file")
    model = _core.Model(Path(path).read_text(encoding="utf-8"))
    file = json.loads(model.to_json())
    if "predictors" in file or "exposure" in file:
        return RegressionMixture._of(
            Fitted(model, Columns.of_model(model, *file["columns"]), model.classes())
        )
    kind = FactorMixture if "factors" in file else Mixture._by_family[file["family"]]
    return kind._of(Fitted(model, Columns.of_model(model), model.classes()))
