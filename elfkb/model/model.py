"""A model: a sum of weighted features, at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .output import Floats, Output
from .rules import format_rule, parse_rule
from .variables import States
from .vocabulary import Pattern, Vocabulary

if TYPE_CHECKING:
    from .scoring import Admission, Scorer

ROOT = 0
"""The root's feature id."""


@dataclass(frozen=True, eq=False)
class Model:
    """Features in ascending order of id, the root first. Never changed once made."""

    vocabulary: Vocabulary
    output: Output
    ids: NDArray[np.int64]  # (features,)
    patterns: tuple[Pattern, ...]
    weights: Floats  # (features, outputs)

    @classmethod
    def empty(cls, vocabulary: Vocabulary, output: Output | None = None) -> "Model":
        """The root alone, with no weight."""
        output = output or Output()
        return cls(vocabulary, output, np.array([ROOT]), ((),), np.zeros((1, output.width)))

    @classmethod
    def from_rules(cls, vocabulary: Vocabulary, rules: Mapping[str, float]) -> "Model":
        """A model of one plain output, written by hand as weights by rule."""
        weights: dict[Pattern, float] = {(): 0.0}
        for rule, weight in rules.items():
            pattern = parse_rule(vocabulary, rule)
            weights[pattern] = weights.get(pattern, 0.0) + weight
        column = np.array([[weight] for weight in weights.values()])
        return cls(vocabulary, Output(), np.arange(len(weights)), tuple(weights), column)

    @property
    def size(self) -> int:
        """The number of features, not counting the root."""
        return len(self.patterns) - 1

    @cached_property
    def rules(self) -> tuple[str, ...]:
        return tuple(format_rule(self.vocabulary, pattern) for pattern in self.patterns)

    def with_weights(self, weights: Floats) -> "Model":
        """The same features with other weights, sharing what was compiled for them."""
        model = replace(self, weights=weights)
        if "_admission" in vars(self):
            vars(model)["_admission"] = self._admission
        return model

    def covers(self, states: States) -> NDArray[np.bool_]:
        """Which features cover which states; shape (states, features)."""
        bits = self.vocabulary.unpack(states)
        return np.column_stack([~bits[:, list(pattern)].any(axis=1) for pattern in self.patterns])

    def score(self, states: Any) -> Floats:
        """Sums of covering weights; shape (states,), or (states, classes) under softmax."""
        from .scoring import score_states

        states = self.vocabulary.checked(states)
        scores = np.empty((len(states), self.output.width))
        score_states(self.scorer, states, scores)
        return scores if self.output.link == "softmax" else scores[:, 0]

    def predict(self, states: Any) -> Floats:
        """The link applied to the scores."""
        return self.output.predict(self.score(states))

    # Numba loads on first use, since most inspection never needs it.
    @cached_property
    def scorer(self) -> "Scorer":
        from .scoring import scorer

        return scorer(self._admission, np.ascontiguousarray(self.weights))

    @cached_property
    def _admission(self) -> "Admission":
        from .scoring import admission

        return admission(self.vocabulary, self.patterns)
