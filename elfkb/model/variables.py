"""Variables: how raw values become codes.

A state is one code per variable, the index of its category or of its interval.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, unknown

MAX_CODES = 256
EPOCH = datetime(1970, 1, 1)

States = NDArray[np.uint8]
"""Codes, of shape (states, variables)."""

Unit = Literal["number", "date", "time"]
EXAMPLES = {"number": "a number", "date": "a date like 2024-01-31", "time": "a time like 17:30"}

# Without seconds, 45:30 would be minutes.
_CLOCK = re.compile(
    r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?)|(?<![3-9]\d...)(?<!2[5-9]...)) ?([AP]M)?",
    re.IGNORECASE,
)


def is_missing(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value)


def category_text(value: Any) -> str:
    """The one spelling of a category, so that 2, 2.0 and "2" are the same value."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def read_time(text: str) -> float:
    """The seconds in 17:30, 5:30 PM or 41:05:09.5, or NaN."""
    if not (parts := _CLOCK.fullmatch(text.strip())):
        return math.nan
    hour, minute, second, half = parts.groups("")
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    return 3600 * hours + 60 * int(minute) + float(second or 0)


@dataclass(frozen=True)
class Categories:
    """A variable with named values.

    Its codes are the values in order, then missing if `missing`, then one for every
    other value if `open`. Values are kept as text.
    """

    name: str
    values: Sequence[Any]
    missing: bool = False
    open: bool = False
    aliases: Sequence[str] = ()
    atoms: Sequence[str] = ()
    """A predicate per value, such as `at(1,9)`, for rules to use instead of `name = value`."""
    one_bit: bool = False
    """Encode two values as one bit instead of one bit each."""

    def __post_init__(self) -> None:
        for field in ("values", "aliases", "atoms"):
            object.__setattr__(self, field, tuple(map(category_text, getattr(self, field))))
        if not 0 < self.size <= MAX_CODES:
            raise InputError(f"Variable {self.name!r} needs 1 to {MAX_CODES} values.")
        if len(self._codes) < len(self.values):
            raise InputError(f"Variable {self.name!r} lists a value twice.")

    @property
    def size(self) -> int:
        return len(self.values) + self.missing + self.open

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.values)}

    def code(self, value: Any) -> int:
        if is_missing(value):
            if self.missing:
                return len(self.values)
        elif (code := self._codes.get(category_text(value))) is not None:
            return code
        if self.open:
            return self.size - 1
        raise unknown(f"value of {self.name} named", category_text(value), self.values)

    def label(self, code: int) -> str:
        if code < len(self.values):
            return str(self.values[code])
        return "missing" if self.missing and code == len(self.values) else "other"


@dataclass(frozen=True)
class Numbers:
    """A number, cut at ascending thresholds. Dates and times are seconds since 1970 or 00:00.

    Its code counts the thresholds below the value. A missing value has the last code,
    or is read as `fill` where training met none to learn from.
    """

    name: str
    thresholds: Sequence[float]
    fill: float | None = None
    unit: Unit = "number"
    aliases: Sequence[str] = ()
    pair: Sequence[float] = ()
    """The only two values met, one each side of the one threshold. Rules name them instead."""
    mark: str = ""
    """What stood beside the numbers in training, such as $, % or kg."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "thresholds", tuple(map(float, self.thresholds)))
        object.__setattr__(self, "aliases", tuple(self.aliases))
        object.__setattr__(self, "pair", tuple(map(float, self.pair)))
        if self.size > MAX_CODES:
            raise InputError(f"Variable {self.name!r} has over {MAX_CODES - 2} thresholds.")
        if not all(low < high for low, high in pairwise((-math.inf, *self.thresholds, math.inf))):
            raise InputError(f"The thresholds of {self.name!r} must be finite and ascending.")
        sides = [bisect_left(self.thresholds, value) for value in self.pair]
        if sides and (sides != [0, 1] or len(self.thresholds) > 1):
            raise InputError(f"The pair of {self.name!r} must lie either side of one threshold.")

    @property
    def missing(self) -> bool:
        return self.fill is None

    @property
    def size(self) -> int:
        return len(self.thresholds) + 1 + self.missing

    def code(self, value: Any) -> int:
        number = math.nan if is_missing(value) else self.number(value)
        if math.isnan(number):
            if self.fill is None:
                return self.size - 1
            number = self.fill
        return bisect_left(self.thresholds, number)

    def number(self, value: Any) -> float:
        """Read a value. A bare number is no date or time: it may be a spreadsheet's serial."""
        try:
            if self.unit == "number":
                return float(value)
            if self.unit == "time":
                if math.isnan(seconds := read_time(str(value))):
                    raise ValueError
                return seconds
            moment = datetime.fromisoformat(value) if isinstance(value, str) else value
            if not isinstance(moment, datetime):
                moment = datetime.combine(moment, time())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (TypeError, ValueError):
            raise InputError(f"{self.name} takes {EXAMPLES[self.unit]}, not {value!r}.") from None

    def text(self, number: float) -> str:
        """The shortest spelling that `number` reads back from."""
        if self.unit == "date":
            return (EPOCH + timedelta(seconds=number)).isoformat().removesuffix("T00:00:00")
        if self.unit == "time":
            hours, rest = divmod(number, 3600)
            clock = f"{hours:02.0f}{(EPOCH + timedelta(seconds=rest)).time().isoformat()[2:]}"
            return clock.removesuffix(":00") if hours < 24 else clock
        return repr(float(number)).removesuffix(".0")

    def label(self, code: int) -> str:
        last = len(self.thresholds)
        if code > last:
            return "missing"
        if self.pair:
            return self.text(self.pair[code])
        above = [f"> {self.text(self.thresholds[code - 1])}"] if code else []
        up_to = [f"<= {self.text(self.thresholds[code])}"] if code < last else []
        return ", ".join(above + up_to) or "present"


Variable = Categories | Numbers


def flag(name: str) -> Categories:
    """A variable that is a single bit, 0 or 1."""
    return Categories(name, (0, 1), one_bit=True)
