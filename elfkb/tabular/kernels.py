"""The compiled loops of fitting thresholds and of encoding."""

import math

import numpy as np
from numpy.typing import NDArray

from ..model.jit import kernel
from ..model.output import Floats

_BLOCK = 256


@kernel
def find_windows(values: Floats, ends: NDArray[np.int64], lows: Floats, highs: Floats) -> int:
    """Where thresholds belong: one in each `lows[i] <= t < highs[i]`. Returns how many.

    `values` are sorted, and `ends` holds the position of the last of each run of equal ones.
    A value that would fill two bins is set apart, and 0 is always a threshold. The other
    values share the remaining bins evenly, and each window reaches a quarter of a bin
    either side of its quantile.
    """
    bins = len(lows) + 1
    heavy = 0 if len(ends) <= bins else 2 * len(values) // (bins - 1)
    light, shared, previous = 0, bins - 1, -1
    for end in ends:
        if end - previous > heavy:
            shared -= 2
        else:
            light += end - previous
        previous = end
    found, below, quantile, previous, widening = 0, 0, 0, -1, False
    for run in range(len(ends) - 1):
        end = ends[run]
        count, previous = end - previous, end
        below += count if count <= heavy else 0
        apart = count > heavy or ends[run + 1] - end > heavy or values[end] <= 0 < values[end + 1]
        position = below * shared / light
        if widening and not apart and position <= quantile + 0.25:
            highs[found - 1] = values[end + 1]
        elif apart or (quantile + 1 < shared and position >= quantile + 0.75):
            lows[found], highs[found] = values[end], values[end + 1]
            found += 1
            quantile, widening = int(position + 0.25) if light else 0, not apart
        else:
            widening = False
    return found


@kernel
def shorten(lows: Floats, highs: Floats, powers: Floats) -> None:
    """Replace each low by the decimal of fewest digits in its window, nearest the middle.

    `powers` are the powers of ten that floats hold exactly. One product or quotient with
    such a power rounds correctly, so the result prints as short as it was meant.
    """
    for i in range(len(lows)):
        low = lows[i]
        # Staying clear of the high end keeps 0.2 from parting 0.1 and a float32 0.2.
        high = highs[i] - (highs[i] / 1024 - low / 1024)
        if low <= 0 < high:
            lows[i] = 0.0
            continue
        middle = low / 2 + high / 2
        first = min(int(math.log10(max(abs(low), abs(high)))), len(powers) - 1)
        for exponent in range(first, max(first - 16, -len(powers)), -1):
            power = powers[abs(exponent)]
            if exponent >= 0:
                short = np.rint(middle / power) * power
            else:
                short = np.rint(middle * power) / power
            if low <= short < high:
                lows[i] = short
                break


@kernel
def cut(values: Floats, tree: Floats, codes: NDArray[np.uint8], out: NDArray[np.uint8]) -> bool:
    """Give each value the code of the leaf it reaches. Returns whether any is infinite.

    `tree` holds thresholds in breadth-first order from position 1, so node n leads to 2n
    and 2n + 1. `codes[0]` is for NaN. A block descends level by level with no branches,
    which is six times as fast as searching for one value after another.
    """
    infinite = False
    nodes = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(values), _BLOCK):
        block, found = values[start : start + _BLOCK], out[start : start + _BLOCK]
        root, width = tree[1], 2
        for i in range(len(block)):
            nodes[i] = np.uint64(2) + np.uint64(block[i] > root)
            infinite |= abs(block[i]) == np.inf
        while width < len(tree):
            for i in range(len(block)):
                nodes[i] += nodes[i] + np.uint64(block[i] > tree[nodes[i]])
            width *= 2
        for i in range(len(block)):
            found[i] = codes[nodes[i] * np.uint64(block[i] == block[i])]
    return infinite
