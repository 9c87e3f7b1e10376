"""What a model predicts, and the link from its score to that prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

Floats = NDArray[np.float64]
Link = Literal["identity", "logistic", "softmax", "squash"]


@dataclass(frozen=True)
class Output:
    """`logistic` gives the probability of the second of two `classes`, `softmax` one for
    each class, and `squash` the score's hyperbolic tangent."""

    name: str = "value"
    link: Link = "identity"
    classes: Sequence[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", tuple(self.classes))
        count = len(self.classes)
        fits = {"identity": not count, "squash": not count, "logistic": count == 2}
        if not fits.get(self.link, self.link == "softmax" and count > 1):
            raise InputError(f"The link {self.link!r} cannot predict {count} classes.")

    @property
    def width(self) -> int:
        """How many weights a feature has."""
        return len(self.classes) if self.link == "softmax" else 1

    def predict(self, scores: Floats) -> Floats:
        """Apply the link. Under softmax the classes lie along the last axis."""
        if self.link == "logistic":
            return 1 / (1 + np.exp(-np.maximum(scores, -700.0)))
        if self.link == "softmax":
            odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
            return odds / odds.sum(axis=-1, keepdims=True)
        return np.tanh(scores) if self.link == "squash" else scores

    def probabilities(self, scores: Floats) -> Floats:
        """A column per class; shape (states, classes)."""
        if self.link == "logistic":
            return np.column_stack([self.predict(-scores), self.predict(scores)])
        return self.predict(scores)
