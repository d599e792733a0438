"""The values of categorical columns and labels, and their numbers."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The most levels of a column, and the most labels.
MOST_LEVELS = 10_000


def is_missing(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def text(value: Any) -> str:
    """A level as the model file spells it."""
    return str(value).removesuffix(".0") if isinstance(value, Real) else str(value).strip()


def _key(value: Any) -> tuple[float, str]:
    """What all spellings of a level share, as at the command line. Numbers sort before words."""
    word = unicodedata.normalize("NFKC", text(value)).lower()
    try:
        quantity = float({"false": "0", "true": "1"}.get(word, word))
    except ValueError:
        return math.inf, word
    # Longer codes would collide when rounded.
    return (quantity, "") if abs(quantity) < 1e15 and "_" not in word else (math.inf, word)


def distinct(name: str, values: Iterable[Any]) -> list[Any]:
    """The levels among `values`, sorted, each in its first spelling."""
    spellings = [value for value in dict.fromkeys(values) if not is_missing(value)]
    if len(spellings) > MOST_LEVELS:
        raise ValueError(f"{name} has over {MOST_LEVELS} distinct values; group them or leave it out")
    first = {_key(value): value for value in reversed(spellings)}
    return [first[key] for key in sorted(first)]


def numbers(values: NDArray[Any], levels: Sequence[Any]) -> NDArray[np.float64]:
    """The place of each value in `levels`: NaN if it is missing, and -1 if it is not there."""
    places = {_key(level): place for place, level in enumerate(levels)}

    def place(value: Any) -> float:
        return math.nan if is_missing(value) else places.get(_key(value), -1)

    if values.dtype.kind in "biuf":
        spellings, inverse = np.unique(values, return_inverse=True)
        return np.array([place(value) for value in spellings.tolist()], np.float64)[inverse]
    cells = values.tolist()
    known = {value: place(value) for value in dict.fromkeys(cells)}
    return np.fromiter(map(known.__getitem__, cells), np.float64, len(cells))
