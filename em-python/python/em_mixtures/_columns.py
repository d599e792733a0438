"""How a table's columns become the library's rows, and back. The library decides what a level is."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._table import Table, default_names, floats, is_missing

# How a model file spells the levels of an array of bits.
_BITS = ["0", "1"], ["False", "True"]


class Rows(NamedTuple):
    """What the library reads: contiguous floats, weights, and labels with -1 for unknown ones."""

    cells: NDArray[Any]
    weights: NDArray[np.float64] | None = None
    labels: NDArray[np.int64] | None = None
    relative: bool = False

    def wide(self) -> "Rows":
        return self._replace(cells=self.cells.astype(np.float64, copy=False))


# Rows, or a function that puts the library's questions to their partitions.
Source = Rows | Callable[[bytes], list[bytes]]


def spelling(value: Any) -> str:
    """A value as a text file would hold it."""
    if is_missing(value):
        return ""
    return str(value).removesuffix(".0") if isinstance(value, Real) else str(value)


def numbers(schema: _core.Schema, place: int, values: NDArray[Any]) -> NDArray[np.float64]:
    """The level of each value in one column of `schema`: NaN if it is missing, and -1 if it is not known."""
    if values.dtype.kind in "biuf":
        distinct, inverse = np.unique(values, return_inverse=True)
        return np.array(schema.numbers(place, [*map(spelling, distinct.tolist())]))[inverse]
    cells = values.tolist()
    met = dict.fromkeys(cells)
    known = dict(zip(met, schema.numbers(place, [*map(spelling, met)]), strict=True))
    return np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))


def learn(
    schema: _core.Schema, values: dict[int, Iterable[Any]], matching: str
) -> tuple[_core.Schema, dict[int, list[Any]]]:
    """`schema` with the levels of some columns, and those as the objects among `values` that they are."""
    spelt = {
        place: {spelling(value): value for value in dict.fromkeys(cells)} for place, cells in values.items()
    }
    schema = schema.learn({place: list(met) for place, met in spelt.items()}, matching)
    levels = schema.levels()
    return schema, {
        place: [met.get(level, level) for level in levels[place] or []] for place, met in spelt.items()
    }


@dataclass(frozen=True)
class Columns:
    schema: _core.Schema
    features: list[str]
    """The columns in the user's order, with any that are given and not modelled."""
    named: bool
    """Whether those names are the user's own."""
    levels: dict[str, list[Any]]
    """The levels of each column whose cells are not their own numbers."""
    response: str | None = None
    """The column that comes as `y`, and so is not among the features."""

    @classmethod
    def learn(
        cls,
        families: dict[str, Any],
        options: dict[str, Any],
        holds: dict[str, str],
        named: bool,
        values: Callable[[list[tuple[str, bool]]], Iterable[Iterable[Any]]],
        matching: str,
    ) -> Self:
        """From what each column `holds`, and the `values` of those with levels, which may be two-valued."""
        schema = _core.Schema.choose(json.dumps([families, list(holds.items()), options]))
        for name in [*families.get("mixed", ()), *schema.row()]:
            if name not in holds:
                raise ValueError(f"{name!r} is not among the columns {list(holds)}; correct the name")
        row, places = schema.row(), dict(schema.unlearnt())
        cells = values([(row[place], is_two_valued) for place, is_two_valued in places.items()])
        schema, levels = learn(schema, dict(zip(places, cells, strict=True)), matching)
        spelt = {
            row[place]: own
            for place, own in levels.items()
            if not schema.holds_bits(place) or any(isinstance(level, str) for level in own)
        }
        return cls(schema, list(holds), named, spelt)

    @classmethod
    def of_model(cls, model: _core.Model, response: str | None = None) -> Self:
        schema = _core.Schema.of(model)
        row = schema.row()
        features = [name for name in dict.fromkeys(row) if name != response]
        named = set(features) != set(unnamed := default_names(len(features)))
        levels = {
            row[place]: own
            for place, own in enumerate(schema.levels())
            if own and not (schema.holds_bits(place) and own in _BITS)
        }
        return cls(schema, features if named else unnamed, named, levels, response)

    def part(self, model: _core.Model) -> Self:
        """Those of a `model` that has some of them."""
        schema = _core.Schema.of(model)
        features = [name for name in self.features if name in schema.row()]
        levels = {name: own for name, own in self.levels.items() if name in features}
        return type(self)(schema, features, self.named, levels)

    @cached_property
    def row(self) -> list[str]:
        """The name of each cell of the library's rows: each family's columns, then any that it is given."""
        return self.schema.row()

    @cached_property
    def families(self) -> dict[str, str]:
        """The family of each modelled column, in the library's order."""
        return dict(self.schema.families())

    def _places(self, table: Table, needed: Iterable[str]) -> dict[str, int]:
        """Where each feature is in `table`: by name if both have names, or else by position."""
        if table.names is not None and (self.named or set(self.features) <= set(table.names)):
            places = {name: place for place, name in enumerate(table.names)}
            if absent := [name for name in needed if name not in places and name != self.response]:
                raise ValueError(f"X lacks the columns {absent}; give those that the model was fitted to")
            return places
        if table.width != len(self.features):
            raise ValueError(
                f"X has {table.width} features, but {table.estimator} is expecting "
                f"{len(self.features)} features as input"
            )
        return {name: place for place, name in enumerate(self.features)}

    def encode(
        self, table: Table, *, unknown_is_missing: bool, only: list[int] | None = None
    ) -> NDArray[Any]:
        """The library's cells, or `only` some. A contiguous array of floats is passed on as it is."""
        wanted = {place: self.row[place] for place in (range(len(self.row)) if only is None else only)}
        places, has_levels = self._places(table, wanted.values()), self.schema.levels()
        is_plain = not self.levels and [] not in has_levels
        as_it_lies = is_plain and [places.get(name) for name in wanted.values()] == list(range(table.width))
        if as_it_lies and (cells := table.whole()) is not None:
            return cells if cells.flags.forc and cells.flags.aligned else cells.copy()

        def column(place: int, name: str) -> NDArray[Any]:
            own = table.response if name == self.response else None
            values = own[1].column(0) if own else table.column(places[name])
            is_bit = self.schema.holds_bits(place) and name not in self.levels
            if has_levels[place] is None or (is_bit and values.dtype.kind in "biuf"):
                return floats(values, name)
            levels = numbers(self.schema, place, values)
            unknown = levels < 0
            if unknown.any() and name not in self.families:
                # The library says why that is not an event, or a level with a coefficient.
                self.schema.learn({place: [spelling(values[unknown][0])]}, "loose")
            if unknown.any() and not unknown_is_missing:
                raise ValueError(
                    f"column {name!r}: {spelling(values[unknown][0])!r} is not one of the model's "
                    "levels; correct it, or set handle_unknown='missing'"
                )
            return np.where(unknown, np.nan, levels)

        return np.stack([column(*each) for each in wanted.items()]).T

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
