"""Warp, and the specialisations that it points to."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...model.events import Candidate
from ...model.output import Floats
from .features import Features

TIE = 1e-9
"""Values this close, as a share of the largest, are equal: rounding must not pick a winner."""


def warps(bit_errors: Floats, free: NDArray[np.bool_]) -> Floats:
    """The spread of each feature's bit errors over its `#` positions."""
    highest = np.where(free, bit_errors, -np.inf).max(axis=1, initial=-np.inf)
    lowest = np.where(free, bit_errors, np.inf).min(axis=1, initial=np.inf)
    return np.maximum(highest - lowest, 0.0)


def candidates(
    features: Features, bit_errors: Floats, warp: Floats, parents: NDArray[np.bool_]
) -> Iterator[Candidate]:
    """Each parent's best specialisation that is no duplicate, the most warped parent first."""
    for index in _descending(warp, parents):
        errors, free = bit_errors[index], features.free[index]
        if not (count := np.count_nonzero(free)):
            continue
        for bit in _descending(np.abs(errors - errors[free].sum() / count), free):
            pattern = tuple(sorted((*features.patterns[index], bit)))
            if features.is_new(pattern):
                yield Candidate(int(features.ids[index]), bit, pattern, float(warp[index]))
                break


def _descending(values: Floats, among: NDArray[np.bool_]) -> Iterator[int]:
    """Positions from the largest value down; of tied ones, the earliest first."""
    left = np.where(among, values, -1.0)
    while (largest := left.max()) >= 0:
        position = int((left >= largest * (1 - TIE)).argmax())
        left[position] = -1.0
        yield position
