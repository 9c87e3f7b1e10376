"""What a command returns, and its forms for programs: JSON and CSV."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from typing import Any, cast

from ..export.text import csv_text


@dataclass(frozen=True)
class Result:
    data: Any = None
    """What `--json` prints, or a function that makes it."""
    view: Callable[[], Any] | None = None
    """Makes what a person sees: a renderable, or a list of them."""
    rows: Iterable[Any] | None = None
    """What `--csv` prints, if not `data`."""
    columns: Iterable[str] = ()
    """The CSV's header, should there be no rows."""
    raw: str | None = None
    """Text to write as it is, instead of a view."""
    status: int = 0
    then: Callable[[], None] | None = None
    """What to do once the result has been shown to a person."""


@cache
def field_names(row_type: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(row_type))


def plain(value: Any) -> Any:
    """`value` in JSON's own types. JSON has no NaN or infinity, so they become null."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, bytes):
        return value.hex()
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if is_dataclass(value):
        return {name: plain(getattr(value, name)) for name in field_names(cast(Any, type(value)))}
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, Iterable) else str(value)


def as_json(data: Any) -> str:
    return json.dumps(plain(data)) + "\n"


def as_csv(rows: Iterable[Any], header: Iterable[str]) -> str:
    records = [_flat(record) for record in plain(rows)]
    columns = list({column: None for record in records for column in record} or header)
    cells = ([record.get(column) for column in columns] for record in records)
    return csv_text(columns, cells) if columns else ""


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """A weight for each class, or a value for each metric, gets a column of its own."""
    flat: dict[str, Any] = {}
    for column, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{column}({key})": each for key, each in value.items()}
        else:
            flat[column] = json.dumps(value, ensure_ascii=False) if type(value) is list else value
    return flat
