"""Section 3 of the first report: a target that is itself a sum of nine features."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    kernel,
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

    def prepare(self, method: str, seed: int) -> None:
        self._method = method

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

    @cached_property
    def _sampler(self) -> "_Sampler":
        return _Sampler(self.target)

    def lessons(self, model: Model, rng: np.random.Generator, count: int) -> Lessons:
        states, targets = self._sampler.draw(rng, count)
        if self.errors_only:
            return Errors(states, targets - model.predict(states))
        return Targets(states, targets)

    def defaults(self) -> dict[str, Any]:
        # The paper method takes lessons so fast that small batches would slow it down.
        return {"steps": 20_000_000} | ({"batch": 16_384} if self._method == "paper" else {})

    def evaluate(self, model: Model) -> dict[str, float]:
        # A stream of its own, which no run's seed gives.
        states, targets = self._sampler.draw(np.random.default_rng([1997, 4]), TEST_STATES)
        errors = np.abs(targets - model.predict(states))
        return {"mean_error": float(errors.mean()), "max_error": float(errors.max())}


class _Sampler:
    """Uniform states and their targets. The fixed shape makes this far faster than `predict`."""

    def __init__(self, target: Model) -> None:
        self._barred = np.zeros((VARIABLES, VALUES), np.uint16)
        self._totals = np.zeros(1)
        for feature, pattern in enumerate(target.patterns):
            self._barred.flat[list(pattern)] |= 1 << feature
            self._totals = np.append(self._totals + target.weights[feature], self._totals)

    def draw(self, rng: np.random.Generator, count: int) -> tuple[States, NDArray[np.float64]]:
        words = rng.bit_generator.random_raw(-(-count * VARIABLES // 8))
        words &= np.uint64(0x0303030303030303)
        states = words.view(np.uint8)[: count * VARIABLES].reshape(count, VARIABLES)
        targets = np.empty(count)
        _look_up(states, self._barred, self._totals, targets)
        return states, targets


@kernel
def _look_up(
    states: States,
    barred: NDArray[np.uint16],
    totals: NDArray[np.float64],
    targets: NDArray[np.float64],
) -> None:
    """`barred` has the set of features that each value rules out, and `totals` the weight left."""
    for row in range(len(states)):
        features = np.uint64(0)
        for variable in range(VARIABLES):
            features |= barred[variable, states[row, variable]]
        targets[row] = totals[features]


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
