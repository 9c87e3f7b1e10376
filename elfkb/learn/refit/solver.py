"""Solving the weights of a fixed set of features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.output import Floats
from .losses import Slopes
from .sample import Sample
from .slots import Ints


@dataclass(frozen=True)
class Solution:
    weights: Floats  # (features, outputs)
    scores: Floats  # (outputs, rows)
    slopes: Slopes
    ridges: Floats  # (features,)

    @cached_property
    def objective(self) -> float:
        """The loss and the ridge's penalty."""
        return self.slopes.loss + 0.5 * float((self.ridges @ self.weights**2).sum())


def evaluate(sample: Sample, scores: Floats, weights: Floats, ridges: Floats) -> Solution:
    return Solution(weights, scores, sample.loss.slopes(scores), ridges)


def downhill(sample: Sample, covers: Ints, solution: Solution) -> Floats:
    """Minus the objective's gradient."""
    errors = sample.columns.sums(covers, solution.slopes.errors)
    return errors - solution.ridges[:, None] * solution.weights


def descend(
    sample: Sample,
    covers: Ints,
    start: Solution,
    inverse: Floats,
    steps: int,
    tolerance: float,
) -> Solution:
    """Take L-BFGS steps from `inverse`, an estimate of the inverse curvature.

    Each step is halved until it helps, so separable data cannot make it diverge.
    """
    best, slope = start, None
    memory: list[tuple[Floats, Floats]] = []
    move = np.zeros_like(start.weights)
    for _ in range(steps):
        previous, slope = slope, downhill(sample, covers, best)
        if previous is not None and np.vdot(move, previous - slope) > 0:
            memory.append((move, previous - slope))
        move = _direction(slope, inverse, memory)
        if 0.5 * np.vdot(move, slope) <= tolerance:
            break
        change = sample.scores(covers, move)
        for _ in range(12):
            trial = evaluate(sample, best.scores + change, best.weights + move, best.ridges)
            if trial.objective < best.objective:
                best = trial
                break
            move, change = move / 2, change / 2
        else:
            break
    return best


def _direction(slope: Floats, inverse: Floats, memory: list[tuple[Floats, Floats]]) -> Floats:
    shares = []
    for move, bend in reversed(memory):
        shares.append(np.vdot(move, slope) / np.vdot(move, bend))
        slope = slope - shares[-1] * bend
    direction = inverse @ slope
    for (move, bend), share in zip(memory, reversed(shares), strict=True):
        direction += (share - np.vdot(bend, direction) / np.vdot(move, bend)) * move
    return direction
