"""Numbers and dates as people write them.

Some texts have two readings: 1.234 may be a little over one or over a thousand, and
01/02/2024 may be in January or February. Each reader returns both, with NaN for a reading
that doesn't fit, and the rest of the column decides between them.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from typing import Any, Literal

Readings = tuple[float, float]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]

UNREADABLE = (math.nan, math.nan)


@dataclass(frozen=True)
class Spelling:
    """How to read a column whose own values leave it open."""

    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    doubt_points: bool = False
    """Whether the file comes from where 1.234 may well mean 1234."""
    borrowed: bool = False
    """Whether this was said of another file, so that the file's own decimal mark prevails."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Spelling":
        """For a later file, from the options of the task that was trained."""
        return cls(options.get("decimal"), options.get("dates"), borrowed=True)

    @classmethod
    def agreed(cls, spellings: Collection["Spelling"]) -> "Spelling":
        """For later data: what these say, where they don't contradict each other."""
        marks = {each.decimal for each in spellings} - {None}
        orders = {each.dates for each in spellings} - {None}
        decimal = marks.pop() if len(marks) == 1 else None
        return cls(decimal, orders.pop() if len(orders) == 1 else None, borrowed=True)


_AMOUNT = re.compile(
    r"""(?P<bracket>\()? (?P<sign>[-+]?) (?P<currency>(?:[A-Z]{0,2}\$|[€£¥₹₩₽])\ ?)? (?P<inner>-?)
    (?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?) (?P<exponent>[eE][-+]?\d+)? (?P<trailing>-?)
    \ ?(?P<unit>[%$€£¥₹₩₽]|°?[^\W\d_]{1,8}(?:/[^\W\d_]{1,3})?[23]?|°)? (?(bracket)\))""",
    re.VERBOSE,
)
_POINT = re.compile(r"(\d*|[1-9]\d{0,2}(([,' ]\d{3})+|(,\d\d)+,\d{3}))(\.\d*)?")
_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?")
_FROM_POINT = str.maketrans("", "", ",' ")
_FROM_COMMA = str.maketrans(",", ".", ".' ")
_TYPOGRAPHY = str.maketrans("−–’", "--'")
_INFINITY = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)


def read_number(text: str) -> tuple[Readings, str]:
    """The value with a decimal point and with a decimal comma, and any unit beside it."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    if not (parts := _AMOUNT.fullmatch(text.strip())):
        return (math.inf, math.inf) if _INFINITY.fullmatch(text) else UNREADABLE, ""
    bracket, sign, currency, inner, digits, exponent, trailing, unit = parts.groups("")
    signed = "-{}" if bracket or inner or trailing or sign == "-" else "{}"
    point, comma = (
        float(signed.format(digits.translate(plain) + exponent))
        if form.fullmatch(digits)
        else math.nan
        for form, plain in ((_POINT, _FROM_POINT), (_COMMA, _FROM_COMMA))
    )
    return (point, comma), currency.strip() + unit


def is_number(text: str) -> bool:
    return not all(map(math.isnan, read_number(text)[0]))


_CLOCK = re.compile(
    r"(?:T|,? +)(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?(Z|UTC|GMT|[-+]\d\d:?\d\d)?$",
    re.IGNORECASE,
)
_NUMERIC_DAY = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_DAY_SHAPE = re.compile(
    r"\d{4}([-/.]\d\d?){2}|\d{4}-\d\d|(?=.*[A-Za-z]{3})(?=.*\d\d)[\w ,./-]{8,30}"
)
_DAY_FORMATS = (
    *("%Y %m %d", "%Y %m", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y"),
    *("%b %Y", "%B %Y", "%a %d %b %Y", "%A %B %d %Y", "%A %d %B %Y"),
)


def read_date(text: str) -> Readings:
    """Seconds since 1970 with the day first and with the month first. No zone means UTC."""
    text = text.strip()
    if not (clock := _CLOCK.search(text)):
        return _read_day(text)
    hour, rest, half, zone = clock.groups("")
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    try:
        moment = time.fromisoformat(f"{hours:02}{rest}{zone if zone[1:2].isdigit() else ''}")
    except ValueError:
        return UNREADABLE
    seconds = 3600 * moment.hour + 60 * moment.minute + moment.second + moment.microsecond / 1e6
    seconds -= (moment.utcoffset() or timedelta()).total_seconds()
    day_first, month_first = _read_day(text[: clock.start()])
    return day_first + seconds, month_first + seconds


@lru_cache(maxsize=1 << 14)
def _read_day(text: str) -> Readings:
    if parts := _NUMERIC_DAY.fullmatch(text):
        first, mark, second, year = parts.groups()
        if mark == "." and len(text) < 8:  # A version, such as 1.2.10.
            return UNREADABLE
        form = "%d %m %Y" if len(year) == 4 else "%d %m %y"
        day_first = _seconds(f"{first} {second} {year}", form)
        month_first = _seconds(f"{second} {first} {year}", form)
        # Those who write dates with dots put the day first.
        return day_first, day_first if mark == "." and day_first == day_first else month_first
    if _DAY_SHAPE.fullmatch(text):
        words = re.sub(r"(?<=\d)(st|nd|rd|th)\b|[-/.,]", " ", text).strip()
        for form in _DAY_FORMATS:
            if not math.isnan(seconds := _seconds(words, form)):
                return seconds, seconds
    return UNREADABLE


def _seconds(text: str, form: str) -> float:
    with suppress(ValueError):
        return datetime.strptime(text, form).replace(tzinfo=UTC).timestamp()
    return math.nan
