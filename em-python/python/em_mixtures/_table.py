"""An array or a data frame, read by column."""

from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d

_FLOATS = np.float64, np.float32
_CACHED_CELLS = 1 << 17


def is_missing(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def floats(values: NDArray[Any], name: str) -> NDArray[np.floating[Any]]:
    if values.dtype.kind in "Mmc":
        raise ValueError(f"column {name!r} holds {values.dtype}; convert it to real numbers or leave it out")
    try:
        return values.astype(np.float32 if values.dtype == np.float32 else np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"column {name!r}: {error}; leave it out, or model it as categorical") from None


def default_names(width: int) -> list[str]:
    """The command line's names for columns that have none."""
    return [f"x{place + 1}" for place in range(width)]


def series_values(series: Any) -> NDArray[Any]:
    """The cells of a series or a sequence. Missing ones are NaN among floats, or else None."""
    series = nw.from_native(series, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return series if isinstance(series, np.ndarray) else np.array(series, dtype=object)
    # NaN would turn whole numbers into floats, which cannot tell long codes apart.
    has_gaps = series.dtype.is_integer() and 0 < series.null_count() < len(series)
    is_long = has_gaps and max(int(series.max()), -int(series.min())) >= 2**53
    if (series.dtype.is_numeric() and not is_long) or not series.null_count():
        return np.asarray(series.to_numpy())
    values = np.array(series.to_list(), dtype=object)
    values[series.is_null().to_numpy()] = None
    return values


def _array(X: Any, has_text: bool, estimator: str) -> Any:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float), np.nan) if X.dtype.kind in "biuf" else X.tolist()
    # scikit-learn's check takes longer than predicting a few rows.
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _FLOATS:
        return X
    # NumPy would turn a list of words and numbers into words alone.
    dtype = (object if isinstance(X, list | tuple) else None) if has_text else _FLOATS
    return check_array(X, dtype=dtype, ensure_all_finite=False, estimator=estimator)


def _are_bits(cells: NDArray[Any]) -> NDArray[np.bool_]:
    parts = np.array_split(cells, cells.size // _CACHED_CELLS + 1)
    return np.asarray(np.all([((part == 0) | (part == 1) | (part != part)).all(0) for part in parts], axis=0))


class Table:
    """A user's `X`. Nothing is copied until it is asked for."""

    def __init__(self, X: Any, *, has_text: bool, estimator: str) -> None:
        frame = None if isinstance(X, np.ndarray) else nw.from_native(X, eager_only=True, pass_through=True)
        self._frame = frame if isinstance(frame, nw.DataFrame) else None
        self.estimator = estimator
        if self._frame is None:
            self._array = _array(X, has_text, estimator)
        shape: tuple[int, int] = self._array.shape if self._frame is None else self._frame.shape
        self.n_rows, self.width = shape
        if not self.width:
            raise ValueError("X has no columns; give at least one")
        given = [] if self._frame is None else self._frame.columns
        self.names = given if given and all(isinstance(name, str) for name in given) else None
        self.response: tuple[str, Table] | None = None

    @property
    def features(self) -> list[str]:
        return self.names or default_names(self.width)

    def answer(self, y: Any) -> None:
        """Gives the rows a response, which has the name of its series unless a column has that."""
        name = getattr(y, "name", None)
        name = name if name and isinstance(name, str) else "y"
        while name in self.features:
            name += "_"
        values = column_or_1d(series_values(y), warn=True)
        if len(values) != self.n_rows:
            raise ValueError(f"y has {len(values)} values; give one for each of {self.n_rows} rows")
        self.response = name, Table(values[:, None], has_text=True, estimator=self.estimator)

    def column(self, place: int) -> NDArray[Any]:
        return self._array[:, place] if self._frame is None else series_values(self._frame[:, place])

    def holds(self, place: int) -> str:
        """Whether a column holds "booleans", "numbers" or "text", which is anything else."""
        if self._frame is not None and self._frame[:, place].dtype in (nw.Categorical, nw.Enum):
            return "text"
        values = self.column(place)
        if values.dtype != object:
            return "booleans" if values.dtype == bool else "numbers" if values.dtype.kind in "iuf" else "text"
        types = {type(value) for value in values.tolist() if not is_missing(value)}
        if types and types <= {bool, np.bool_}:
            return "booleans"
        is_number = all(hasattr(kind, "__float__") and kind is not np.str_ for kind in types)
        return "numbers" if is_number else "text"

    def values(self, place: int, rows: NDArray[np.bool_], is_two_valued: bool) -> list[Any]:
        """The values of some `rows` of a column, each at least once. Bits are known without sorting them."""
        column = self.column(place)
        if column.dtype.kind not in "biuf":
            return list(column[rows].tolist())
        if is_two_valued and self._holds_bits[place]:
            return [False, True] if column.dtype == bool else [0, 1]
        return list(np.unique(column[rows]).tolist())

    @cached_property
    def _holds_bits(self) -> NDArray[np.bool_]:
        """Whether each column holds only 0, 1 and NaN. One sweep over an array finds it for all."""
        if self._frame is None:
            return _are_bits(self._array)
        return np.array([_are_bits(self.column(place)) for place in range(self.width)])

    def whole(self) -> NDArray[Any] | None:
        """All the cells as they lie, if they are floats of one precision."""
        if self._frame is None:
            cells = self._array
        elif set(self._frame.schema.dtypes()) in ({nw.Float64()}, {nw.Float32()}):
            cells = np.asarray(self._frame.to_native())
        else:
            return None
        return cells if cells.dtype in _FLOATS else None
