"""How a table's columns become the library's rows, and back."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core, _levels
from ._table import Table, default_names


class Rows(NamedTuple):
    """What the library reads: contiguous floats, weights, and labels with -1 for unknown ones."""

    cells: NDArray[Any]
    weights: NDArray[np.float64] | None = None
    labels: NDArray[np.int64] | None = None
    relative: bool = False


@dataclass(frozen=True)
class Columns:
    features: list[str]
    """The columns in the user's order, with any column of trials."""
    named: bool
    """Whether those names are the user's own."""
    families: dict[str, str]
    """The family of each modelled column, in the library's order."""
    levels: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def learn(
        cls,
        features: list[str],
        named: bool,
        families: dict[str, str],
        holds: Callable[[int], type],
        values: Callable[[list[int]], Iterable[Iterable[Any]]],
    ) -> Self:
        """Orders the columns by family and finds their levels, from the `values` of those that have any."""
        places = [
            place
            for place, family in enumerate(map(families.get, features))
            if family == "categorical" or (family == "bernoulli" and holds(place) is str)
        ]
        order = _core.families()
        columns = cls(features, named, dict(sorted(families.items(), key=lambda item: order.index(item[1]))))
        for place, cells in zip(places, values(places), strict=True):
            name = features[place]
            levels = columns.levels[name] = _levels.distinct(columns.caption(name), cells)
            if families[name] == "bernoulli" and len(levels) != 2:
                raise ValueError(
                    f"{columns.caption(name)} has {len(levels)} distinct values, not 2; "
                    "code it as 0 and 1, or model it as categorical"
                )
        return columns

    @classmethod
    def of_file(cls, file: dict[str, Any]) -> Self:
        kinds = file.get("families") or [file["family"]] * len(file["columns"])
        features = file["columns"] + ([file["trials"]] if isinstance(file.get("trials"), str) else [])
        named = set(features) != set(unnamed := default_names(len(features)))
        families = dict(zip(file["columns"], kinds, strict=True))
        return cls(features if named else unnamed, named, families, file.get("levels", {}))

    @cached_property
    def row(self) -> list[str]:
        """The name of each cell of the library's rows: the modelled columns, then the trials."""
        return [*self.families, *(name for name in self.features if name not in self.families)]

    def caption(self, name: str) -> str:
        return f"column {name!r}" if self.named else f"column {int(name[1:]) - 1}"

    def explain(self, message: str) -> str:
        """A message of the library, with columns as the user knows them."""
        row = self.row
        return re.sub(r"\bcolumn (\d+)\b", lambda found: self.caption(row[int(found[1])]), message)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            error.args = (self.explain(str(error)),)
            raise

    def _places(self, table: Table) -> dict[str, int]:
        """Where each feature is in `table`: by name if both have names, or else by position."""
        if table.names is not None and (self.named or set(self.features) <= set(table.names)):
            places = {name: place for place, name in enumerate(table.names)}
            if absent := [name for name in self.features if name not in places]:
                raise ValueError(f"X lacks the columns {absent}; give those that the model was fitted to")
            return places
        if table.width != len(self.features):
            raise ValueError(
                f"X has {table.width} features, but {table.estimator} is expecting "
                f"{len(self.features)} features as input"
            )
        return {name: place for place, name in enumerate(self.features)}

    def encode(self, table: Table, *, unknown_is_missing: bool) -> NDArray[Any]:
        """The library's cells. A contiguous array of floats is passed on as it is."""
        places, row = self._places(table), self.row
        as_it_lies = not self.levels and [places[name] for name in row] == list(range(table.width))
        if as_it_lies and (cells := table.whole()) is not None:
            return cells if cells.flags.forc and cells.flags.aligned else cells.copy()

        def column(name: str) -> NDArray[Any]:
            if name not in self.levels:
                return table.numbers(places[name], self.caption(name))
            values = table.column(places[name])
            numbers = _levels.numbers(values, self.levels[name])
            unknown = numbers < 0
            if unknown.any() and not unknown_is_missing:
                raise ValueError(
                    f"{self.caption(name)}: {_levels.text(values[unknown][0])!r} is not one of the model's "
                    "levels; correct it, or set handle_unknown='missing'"
                )
            return np.where(unknown, np.nan, numbers)

        return np.stack([column(name) for name in row]).T

    def decode(self, cells: NDArray[np.float64]) -> NDArray[Any]:
        """The library's cells in the user's order and levels."""
        row = self.row
        if row != self.features:
            places = {name: place for place, name in enumerate(row)}
            cells = cells[:, [places[name] for name in self.features]]
        has_text = not all(isinstance(level, int | float) for each in self.levels.values() for level in each)
        decoded: NDArray[Any] = cells.astype(object) if has_text else cells
        for place, name in enumerate(self.features):
            if name in self.levels:
                decoded[:, place] = np.array(self.levels[name], dtype=object)[cells[:, place].astype(int)]
        return decoded
