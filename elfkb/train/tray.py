"""Single lessons, gathered so that the learner can take many in one call."""

from itertools import accumulate

import numpy as np

from ..learn.lessons import Batch, Preferences, Targets

Kind = tuple[type[Batch], bool]
"""The type of some lessons, and whether they are bootstrapped."""


class Tray:
    """Checked lessons of one kind. Each is its states' codes, and one number: the target,
    or the size of a group whose first state is preferred."""

    def __init__(self, variables: int) -> None:
        self.kind: Kind = (Targets, False)
        self.lessons: list[tuple[bytes, float]] = []
        self._variables = variables

    def empty(self) -> Batch:
        codes, numbers = zip(*self.lessons, strict=True)
        self.lessons = []
        states = np.frombuffer(bytearray().join(codes), np.uint8).reshape(-1, self._variables)
        kind, bootstrapped = self.kind
        if kind is Targets:
            return Targets(states, np.array(numbers, np.float64), bootstrapped=bootstrapped)
        starts = np.array([0, *accumulate(numbers)], np.int64)
        preferred = np.zeros(len(states), np.bool_)
        preferred[starts[:-1]] = True
        return Preferences(states, starts, preferred, bootstrapped=bootstrapped)
