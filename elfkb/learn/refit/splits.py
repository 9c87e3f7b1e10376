"""The best test on one variable, read off a histogram."""

import numpy as np

from ...model.jit import inner, kernel
from ...model.output import Floats
from .slots import AMONG, AT_MOST, Ints, Layout, passes, set_range, toggle

_EMPTY = 1e-11
"""The share of a variable's curvature below which a bin holds only rounding."""


@inner
def best_split(
    layout: Layout,
    histogram: Floats,
    outputs: int,
    variable: int,
    ridge: float,
    length_cost: float,
    whole: float,
    test: Ints,
    codes: Ints,
    sides: Floats,
) -> float:
    """Write into `test` the split of the rows that saves most loss, and return that saving.

    `codes` (256,) and `sides` (outputs + 2, 513) are scratch space.
    """
    start, ordered = layout.offsets[variable], layout.ordered[variable]
    size = layout.offsets[variable + 1] - start
    count = 0
    for code in range(size):
        codes[count] = code
        count += histogram[0, np.uint64(start + code), 0] > _EMPTY * whole
    if count < 2:
        return -np.inf
    gains = sides[outputs + 1]
    if not ordered and count > 3:
        _sort_by_error(histogram, start, outputs, ridge, codes, count, gains)
    # Sides 0..count-1 are prefixes. After them come single categories or, where a number
    # is missing, the prefixes with the missing rows added.
    missing = ordered > 0 and codes[count - 1] >= ordered
    tried = 2 * count if missing or not ordered else count
    for channel in range(outputs + 1):
        bins, side, total = histogram[channel >> 1], sides[channel], 0.0
        for place in range(count):
            total += bins[np.uint64(start + codes[place]), channel & 1]
            side[place] = total
        for place in range(tried - count):
            alone = bins[start + codes[count - 1 if missing else place], channel & 1]
            side[count + place] = alone + side[place] if missing else alone
    _gains(sides, outputs, count, tried, ridge)
    gains[count - 1] = -np.inf
    if missing:
        gains[tried - 2] = gains[tried - 1] = -np.inf
    if not ordered:
        value_cost = length_cost * layout.value_lengths[variable]
        for place in range(count - 1):
            gains[place] -= value_cost * (min(place + 1, count - 1 - place) - 1)
    best, gain = 0, -np.inf
    for place in range(tried):
        if gains[place] > gain:
            best, gain = place, gains[place]
    if missing and best == count - 2:
        set_range(test, 4 * variable + AMONG, ordered, size)
    elif ordered:
        cut = (codes[best % count] + codes[best % count + 1] + 1) // 2
        set_range(test, 4 * variable + AT_MOST, 0, cut)
    else:
        # The shorter side is listed, so categories that no row has fall on the other.
        set_range(test, 4 * variable + AMONG, 0, 0)
        for place in range(count):
            listed = (place <= best) == (2 * best + 2 <= count)
            if listed if best < count else place == best - count:
                toggle(test, codes[place])
    return gain


@kernel(inline="always")
def _gains(sides: Floats, outputs: int, count: int, tried: int, ridge: float) -> None:
    curvatures, gains = sides[0], sides[outputs + 1]
    curvature = curvatures[count - 1]
    for place in range(tried):
        gains[place] = 0.0
    for channel in range(1, outputs + 1):
        errors = sides[channel]
        error = errors[count - 1]
        unsplit = error * error / (curvature + ridge)
        for place in range(tried):
            inside, outside = curvatures[place] + ridge, curvature - curvatures[place] + ridge
            split = errors[place] ** 2 * outside + (error - errors[place]) ** 2 * inside
            gains[place] += 0.5 * (split / (inside * outside) - unsplit)


@kernel(inline="always")
def _sort_by_error(
    histogram: Floats, start: int, outputs: int, ridge: float, codes: Ints, count: int, keys: Floats
) -> None:
    """Order categories by the mean error of the output in which they differ most."""
    lead, most = 1, 0.0
    for channel in range(1, outputs + 1):
        spread = 0.0
        for place in range(count):
            code = start + codes[place]
            spread += histogram[channel >> 1, code, channel & 1] ** 2 / (
                histogram[0, code, 0] + ridge
            )
        if spread > most:
            lead, most = channel, spread
    for place in range(count):
        code = codes[place]
        key = histogram[lead >> 1, start + code, lead & 1] / (histogram[0, start + code, 0] + ridge)
        hole = place
        while hole > 0 and keys[hole - 1] > key:
            keys[hole], codes[hole] = keys[hole - 1], codes[hole - 1]
            hole -= 1
        keys[hole], codes[hole] = key, code


@inner
def best_shift(
    layout: Layout, histogram: Floats, weights: Floats, length_cost: float, test: Ints
) -> float:
    """Move a live rule's bound, or toggle one of its categories, at its present weights.

    The histogram is of the rule without this test. Returns the loss that the move saves.
    """
    variable, kind = test[0] >> 2, test[0] & 3
    start, ordered = layout.offsets[variable], layout.ordered[variable]
    size = layout.offsets[variable + 1] - start
    if kind == AMONG:
        if ordered or size - layout.open[variable] <= 2:
            return -np.inf
        passing = 0
        for code in range(size):
            passing += passes(test, code)
        lists_passing = not passes(test, size - 1) if layout.open[variable] else 2 * passing <= size
        best, most = 0, -np.inf
        for code in range(size - layout.open[variable]):
            shortens = 1.0 if passes(test, code) == lists_passing else -1.0
            saving = _toggle_saving(histogram, weights, start + code, passes(test, code))
            saving += shortens * length_cost * layout.value_lengths[variable]
            if saving > most and 0 < passing + 1 - 2 * passes(test, code) < size:
                best, most = code, saving
        toggle(test, best)
        return most
    cut = 1
    while passes(test, cut) == passes(test, 0):
        cut += 1
    best, most = cut, -np.inf
    for direction in (-1, 1):
        saving = 0.0
        for moved in range(cut + direction, ordered if direction > 0 else 0, direction):
            code = moved - 1 if direction > 0 else moved
            change = _toggle_saving(histogram, weights, start + code, passes(test, code))
            saving += change
            if saving > most and change != 0.0:
                best, most = moved, saving
    set_range(test, test[0], 0 if kind == AT_MOST else best, best if kind == AT_MOST else ordered)
    return most


@inner
def _toggle_saving(histogram: Floats, weights: Floats, code: int, covered: int) -> float:
    saving = 0.0
    for output in range(len(weights)):
        change = -weights[output] if covered else weights[output]
        error = histogram[(output + 1) >> 1, code, (output + 1) & 1]
        saving += change * (error - 0.5 * change * histogram[0, code, 0])
    return saving
