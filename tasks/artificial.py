"""Section 3 of the first report: a target that is itself a sum of nine features."""

from functools import cached_property
from typing import Any

import numpy as np

from elfkb import (
    Categories,
    Errors,
    Lessons,
    Model,
    Output,
    States,
    Targets,
    Task,
    Vocabulary,
    option,
)

VARIABLES, VALUES = 10, 4
BITS = VARIABLES * VALUES

TABLE_2 = {
    "ffffedffff": -93.9527350,
    "feeedfedde": -76.8096050,
    "ffef79d3fe": 74.4897340,
    "fefbefff5b": 74.0239410,
    "edfef7efdf": 45.6317710,
    "fffffff7ff": -30.6775870,
    "bfbfdfe6de": 14.2437830,
    "ff3f3ff7fd": -10.0314590,
    "ffffdffffe": 1.9227300,
}
"""Weights by pattern, in hexadecimal with `#` as 1."""

TEST_STATES = 50_000


class Artificial(Task):
    """The first report's target: nine weighted features over ten variables of four values."""

    target_seed: int | None = option(
        None, help="Draw a random target of the same kind, in place of the report's.", low=0
    )
    errors_only: bool = option(False, help="Hand the learner errors, and never the target.")

    def vocabulary(self) -> Vocabulary:
        return Vocabulary([Categories(f"v{k}", range(VALUES)) for k in range(VARIABLES)])

    @cached_property
    def target(self) -> Model:
        """The function to learn."""
        if self.target_seed is None:
            features = {_zeros(digits): weight for digits, weight in TABLE_2.items()}
        else:
            features = _random_features(np.random.default_rng(self.target_seed))
        weights = np.array([0.0, *features.values()])[:, None]
        return Model(self.vocabulary(), Output(), np.arange(len(weights)), ((), *features), weights)

    def lessons(self, model: Model, rng: np.random.Generator, count: int) -> Lessons:
        states = _draw(rng, count)
        targets = self.target.predict(states)
        if self.errors_only:
            return Errors(states, targets - model.predict(states))
        return Targets(states, targets)

    def defaults(self) -> dict[str, Any]:
        return {"steps": 20_000_000}

    def evaluate(self, model: Model) -> dict[str, float]:
        # A stream of its own, which no run's seed gives.
        states = _draw(np.random.default_rng([1997, 4]), TEST_STATES)
        errors = np.abs(self.target.predict(states) - model.predict(states))
        return {"mean_error": float(errors.mean()), "max_error": float(errors.max())}


def _draw(rng: np.random.Generator, count: int) -> States:
    """Uniform states. A random word gives eight codes, many times faster than one draw each."""
    codes = count * VARIABLES
    words = rng.bit_generator.random_raw(-(-codes // 8))
    words &= np.uint64(0x0303030303030303)
    return words.view(np.uint8)[:codes].reshape(count, VARIABLES)


def _zeros(digits: str) -> tuple[int, ...]:
    return tuple(bit for bit, mark in enumerate(f"{int(digits, 16):0{BITS}b}") if mark == "0")


def _random_features(rng: np.random.Generator) -> dict[tuple[int, ...], float]:
    """Patterns as long as the report's that each cover some state, with weights within 100."""
    features: dict[tuple[int, ...], float] = {}
    lengths = [len(_zeros(digits)) for digits in TABLE_2]
    while len(features) < len(lengths):
        zeros = np.sort(rng.choice(BITS, lengths[len(features)], replace=False))
        if np.bincount(zeros // VALUES).max() < VALUES:
            features[tuple(zeros.tolist())] = rng.uniform(-100, 100)
    return features
