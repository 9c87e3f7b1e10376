"""Warp, and the specialisations that it points to."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...model.events import Candidate
from ...model.output import Floats
from . import blocks
from .features import Features

TIE = 1e-9
"""Values this close, as a share of the larger, are equal: rounding must not pick a winner."""


class XRay:
    """The features' bit errors at one moment. Warps and means span the `#` positions only."""

    def __init__(self, features: Features) -> None:
        self._features = features
        errors = features.cells.bit_errors(features.ledger)
        self.bit_errors: Floats = errors.T[: len(features)]
        self.warps, self._means = np.empty(len(features)), np.empty(len(features))
        blocks.spread(errors, features.free, self.warps, self._means)

    def candidates(self, parents: NDArray[np.bool_]) -> Iterator[Candidate]:
        """Each parent's best specialisation that is no duplicate, the most warped parent first."""
        features = self._features
        warps = np.where(parents, self.warps, -1.0)
        while (index := blocks.take_largest(warps, TIE)) >= 0:
            distances = np.abs(self.bit_errors[index] - self._means[index])
            distances = np.where(features.free[index], distances, -1.0)
            while (bit := blocks.take_largest(distances, TIE)) >= 0:
                if features.can_specialise(index, bit):
                    pattern = tuple(sorted((*features.patterns[index], bit)))
                    yield Candidate(
                        int(features.ids[index]), bit, pattern, float(self.warps[index])
                    )
                    break
