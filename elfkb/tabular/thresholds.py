"""Where to cut a column of numbers, dates or times."""

import numpy as np

from ..model.output import Floats
from ..model.variables import MAX_CODES, Unit
from .kernels import find_windows, shorten

BIN_BUDGET = 4096
"""The bins that a table's numeric columns share."""
FEWEST_BINS = 32
MOST_BINS = MAX_CODES - 2

_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(23)])


def bins_per_column(numeric_columns: int) -> int:
    return min(max(BIN_BUDGET // max(numeric_columns, 1), FEWEST_BINS), MOST_BINS)


def thresholds(ordered: Floats, bins: int, unit: Unit) -> Floats:
    """Round numbers near the quantiles of sorted, finite values; at most `bins - 1`."""
    last_of_run = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[:-1], ordered[1:], out=last_of_run[:-1])
    lows, highs = np.empty((2, bins - 1))
    found = find_windows(ordered, last_of_run.nonzero()[0], lows, highs)
    lows, highs = lows[:found], highs[:found]
    if unit != "number":
        return _round_dates(lows, highs)
    shorten(lows, highs, _POWERS_OF_TEN)
    return lows


def halfway(low: float, high: float) -> float:
    """The threshold that reads any number as the nearer of two."""
    middle = float(f"{low / 2 + high / 2:.15g}")
    return middle if low <= middle < high else low


def _round_dates(lows: Floats, highs: Floats) -> Floats:
    """The start of a year in each window, or else of a month, a day, and so on."""
    microseconds = np.rint(lows * 1e6).astype(np.int64)
    before = (microseconds - 1).view("datetime64[us]")
    rounded = microseconds / 1e6
    for period in ("s", "m", "h", "D", "M", "Y"):
        start = before.astype(f"datetime64[{period}]") + np.timedelta64(1, period)
        seconds = start.astype("datetime64[s]").astype(np.int64)
        rounded = np.where(seconds < highs, seconds, rounded)
    return np.unique(rounded)
