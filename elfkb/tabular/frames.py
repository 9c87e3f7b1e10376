"""Tables from data in memory. Neither pandas nor polars is imported unless it made the data."""

import math
import sys
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..model.errors import InputError
from ..model.variables import category_text
from .columns import Column, Numeric, Text
from .table import Table

if TYPE_CHECKING:
    import polars as pl

_TRUTHS = ("false", "true")
_SECOND = np.timedelta64(1, "s")


def as_table(data: Any, names: Sequence[str] | None = None) -> Table:
    """A pandas or polars frame, a mapping of names to columns, or a 2-D array.

    `names` replace a frame's own, in order. An array's are x0, x1 and so on without them.
    """
    if isinstance(data, Table):
        return data
    if is_frame(data):
        names = names or [str(name) for name in frame_names(data)]
        position = dict(zip(names, range(data.shape[1]), strict=True))
        return Table(names, len(data), lambda name: _from_frame(data, position[name], name))
    if isinstance(data, Mapping):
        columns = {str(name): values for name, values in data.items()}
        if len(heights := {len(values) for values in columns.values()}) != 1:
            raise InputError(f"Columns must have one length, not {sorted(heights)}.")
        return Table(list(columns), heights.pop(), lambda name: as_column(columns[name], name))
    array = _as_array(data)
    if array.ndim != 2:
        raise InputError(f"A table has rows and columns, not the shape {array.shape}.")
    names = names or positional_names(array.shape[1])
    index_of = dict(zip(names, range(array.shape[1]), strict=True))
    return Table(names, len(array), lambda name: as_column(array[:, index_of[name]], name))


def positional_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def is_frame(data: Any) -> bool:
    return _is(data, "pandas", "DataFrame") or _is(data, "polars", "DataFrame")


def frame_names(frame: Any) -> list[Any]:
    names = frame.columns
    return names if isinstance(names, list) else names.tolist()


def _from_frame(frame: Any, position: int, name: str) -> Column:
    if not _is(frame, "pandas", "DataFrame"):
        return from_polars(frame.to_series(position))
    labels = frame.columns  # A label finds its column sooner than `iloc` does.
    return as_column(frame[labels[position]] if labels.is_unique else frame.iloc[:, position], name)


def as_column(values: Any, name: str) -> Column:
    if _is(values, "pandas", "Series"):
        plain = isinstance(values.dtype, np.dtype)
        return _from_pandas(values.to_numpy() if plain else values.array, name)
    if _is(values, "polars", "Series"):
        return from_polars(values)
    return _from_array(_as_array(values), name)


def _is(data: Any, library: str, kind: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(library), kind, ()))


def _as_array(values: Any) -> NDArray[Any]:
    """Lists keep their objects, where NumPy would turn a NaN among words into "nan"."""
    return np.asarray(values, object if isinstance(values, list | tuple) else None)


def _from_array(values: NDArray[Any], name: str) -> Column:
    kind = values.dtype.kind
    if values.ndim != 1 or kind in "cV":
        raise _unsupported(name, "complex numbers" if kind == "c" else "nested values")
    if kind in "fiu":
        return Numeric(values)
    if kind == "b":
        return Text(values.astype(np.int8), _TRUTHS)
    if kind == "M":
        return Numeric((values - np.datetime64(0, "s")) / _SECOND, "date")
    if kind == "m":
        return Numeric(values / _SECOND)
    return _from_objects((values.astype(str) if kind == "S" else values).tolist(), name)


def _from_objects(values: list[Any], name: str) -> Column:
    seen: dict[Any, int] = {}
    try:
        codes = np.array([seen.setdefault(value, len(seen)) for value in values], np.intp)
    except TypeError:
        raise _unsupported(name, "nested values") from None
    return _from_distinct(codes, list(seen))


def _from_distinct(codes: NDArray[np.integer], values: list[Any], declared: bool = False) -> Column:
    """A column from its distinct Python objects."""
    if all(type(value) is str for value in values):
        return Text.of(codes, values, declared)
    values = [None if _is_missing(value) else value for value in values]
    if not declared and all(value is None or _is_number(value) for value in values):
        numbers = [math.nan if value is None else float(value) for value in values]
        return Numeric(np.array([*numbers, math.nan]).take(codes))
    return Text.of(codes, [_label(value) for value in values], declared)


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value


def _is_number(value: Any) -> bool:
    """Truth values are categories, and so are whole numbers too long for a float."""
    if isinstance(value, int):
        return not isinstance(value, bool) and abs(value) <= 2**53
    return isinstance(value, Real | Decimal)


def _label(value: Any) -> str:
    if isinstance(value, date | datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else category_text(value)


def _from_pandas(array: Any, name: str) -> Column:
    """From the NumPy or extension array behind a Series."""
    dtype = array.dtype
    if isinstance(dtype, np.dtype):
        if dtype.kind != "O":
            return _from_array(np.asarray(array), name)
    elif dtype.name == "category":
        return _from_distinct(array.codes, dtype.categories.tolist(), declared=True)
    elif dtype.kind in "iu" and not array.isna().any():
        return Numeric(array.to_numpy(np.dtype(f"{dtype.kind}8")))
    elif dtype.kind in "fiu":
        return Numeric(array.to_numpy(np.float64, na_value=np.nan))
    elif getattr(dtype, "tz", None):
        return _from_array(np.asarray(array.tz_convert(None)), name)
    try:
        codes, distinct = sys.modules["pandas"].factorize(array)
    except (TypeError, NotImplementedError):
        raise _unsupported(name, "nested values") from None
    return _from_distinct(codes, distinct.tolist())


def from_polars(series: "pl.Series") -> Column:
    import polars as pl

    dtype = series.dtype
    if dtype.is_nested():
        raise _unsupported(series.name, "nested values")
    if dtype.is_decimal() or dtype in (pl.Null, pl.Int128):
        return Numeric(series.cast(pl.Float64).to_numpy())
    if dtype.is_numeric() or dtype in (pl.Date, pl.Datetime, pl.Duration):
        return _from_array(series.to_numpy(), series.name)
    if dtype == pl.Boolean:
        return Text(series.cast(pl.Int8).fill_null(-1).to_numpy(), _TRUTHS)
    if isinstance(dtype, pl.Enum):
        return Text.of(_codes(series), dtype.categories.to_list(), declared=True)
    if dtype not in (pl.String, pl.Categorical):
        return _from_objects(series.to_list(), series.name)
    categories = pl.Categories.random()
    coded = series.cast(pl.String).cast(pl.Categorical(categories))
    return Text.of(_codes(coded), categories.to_series().to_list(), dtype != pl.String)


def _codes(series: "pl.Series") -> NDArray[np.integer]:
    codes = series.to_physical()
    return (codes.cast(int).fill_null(-1) if codes.has_nulls() else codes).to_numpy()


class _UnsupportedValuesError(InputError, TypeError):
    """NumPy and scikit-learn report such values as a TypeError."""


def _unsupported(name: str, content: str) -> InputError:
    return _UnsupportedValuesError(
        f"Column {name!r} holds {content}, but each cell of the argument must be a string, "
        "a date or a number. Convert the column or leave it out."
    )
