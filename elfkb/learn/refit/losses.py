"""Losses, each with its slope and an estimate of its curvature.

Scores and errors have the shape (outputs, rows). Errors point downhill.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...model.jit import kernel
from ...model.output import Floats, Link
from ...model.threads import Threads
from ..lessons import Batch, Preferences, Targets
from .slots import Ints

_LEAST_CURVATURE = 1e-4
"""Keeps Newton steps finite where the data are separable."""
_BLOCK = 512
_SATISFIED_CURVATURE = 0.1
"""Of a preference that holds by its margin, since a step may undo it."""


class Contrasts(NamedTuple):
    """Curvature along the score of a first row less that of a second; -1 is no row."""

    first: Ints
    second: Ints
    weights: Floats


@dataclass(frozen=True)
class Slopes:
    loss: float
    errors: Floats
    curvatures: Floats  # (rows,), shared by the outputs
    contrasts: Contrasts | None = None


class Loss(ABC):
    calibrated = False
    """Whether the loss is a log-likelihood as it stands, with no noise level to estimate."""
    quadratic = False
    newtonian = False
    """Whether the curvature is the true one, so that a Newton step needs no refining."""

    def __init__(self, batch: Batch) -> None:
        # Only the weights' ratios matter: significance rests on the number of lessons.
        given = batch.weights
        self.weights = np.ones(len(batch)) if given is None else given / (given.mean() or 1.0)
        self.rows = len(batch.states)

    @abstractmethod
    def slopes(self, scores: Floats) -> Slopes: ...

    @abstractmethod
    def misses(self, scores: Floats) -> Floats:
        """The size of each lesson's error, for the error curve."""

    def row_weights(self) -> Floats:
        return self.weights

    @property
    def most_curvature(self) -> float:
        """About the most that all rows together can have, whatever the scores."""
        return self.rows * (0.25 if self.calibrated else 1.0)

    def baseline(self, outputs: int) -> Floats:
        """The best constant score; shape (outputs,)."""
        return np.zeros(outputs)


class _Pointwise(Loss):
    def __init__(self, batch: Targets) -> None:
        super().__init__(batch)
        self.targets = batch.targets

    def _mean(self) -> float:
        return float(self.weights @ self.targets) / self.rows


class Squared(_Pointwise):
    def __init__(self, batch: Targets) -> None:
        super().__init__(batch)
        # Unequal weights are rounded in the curvature.
        self.quadratic = self.newtonian = batch.weights is None

    def baseline(self, outputs: int) -> Floats:
        return np.array([self._mean()])

    def slopes(self, scores: Floats) -> Slopes:
        residuals = self.targets - scores
        errors = self.weights * residuals
        return Slopes(0.5 * float(np.vdot(errors, residuals)), errors, self.weights)

    def misses(self, scores: Floats) -> Floats:
        return np.abs(self.targets - scores[0])


class Logistic(_Pointwise):
    """Cross-entropy. The squash link is the same curve, stretched from (0, 1) to (-1, 1)."""

    newtonian = True

    def __init__(self, batch: Targets, squash: bool, threads: Threads) -> None:
        super().__init__(batch)
        self.threads = threads
        self.stretch = 2.0 if squash else 1.0
        if squash:
            self.targets = np.clip((self.targets + 1) / 2, 0.0, 1.0)
        soft = (self.targets > 0) & (self.targets < 1)
        self.calibrated = not squash and not soft.any()
        # Less the targets' own entropy, the loss of an exact fit is 0.
        shares = np.array([self.targets[soft], 1 - self.targets[soft]])
        self.entropy = -float((self.weights[soft] * shares * np.log(shares)).sum())

    def baseline(self, outputs: int) -> Floats:
        share = (self._mean() * self.rows + 0.5) / (self.rows + 1)
        return np.array([np.log(share / (1 - share)) / self.stretch])

    def slopes(self, scores: Floats) -> Slopes:
        errors, curvatures = np.empty((1, self.rows)), np.empty(self.rows)
        losses = np.empty(-(-self.rows // _BLOCK))
        given = scores[0], self.stretch, self.targets, self.weights, errors[0], curvatures, losses
        self.threads.split(len(losses), 15 * _BLOCK, lambda p: _logistic(*given, p.start, p.stop))
        return Slopes(max(float(losses.sum()) - self.entropy, 0.0), errors, curvatures)

    def misses(self, scores: Floats) -> Floats:
        chances = 0.5 + 0.5 * np.tanh(0.5 * self.stretch * scores[0])
        return self.stretch * np.abs(self.targets - chances)


@kernel(_nrt=False)
def _logistic(
    scores: Floats,
    stretch: float,
    targets: Floats,
    weights: Floats,
    errors: Floats,
    curvatures: Floats,
    losses: Floats,
    start: int,
    stop: int,
) -> None:
    for block in range(start, stop):
        loss, product = 0.0, 1.0
        for row in range(block * _BLOCK, min((block + 1) * _BLOCK, len(scores))):
            logit, weight = stretch * scores[row], weights[row]
            likelier = 1 / (1 + np.exp(-abs(logit)))
            errors[row] = (
                stretch * weight * (targets[row] - 0.5 - np.copysign(likelier - 0.5, logit))
            )
            curvatures[row] = stretch**2 * weight * max(likelier * (1 - likelier), _LEAST_CURVATURE)
            loss += weight * (max(logit, 0.0) - targets[row] * logit)
            if weight == 1.0:
                product *= likelier  # one logarithm then serves the whole block
            else:
                loss -= weight * np.log(likelier)
        losses[block] = loss - np.log(product)


class Softmax(_Pointwise):
    calibrated = True

    def __init__(self, batch: Targets) -> None:
        super().__init__(batch)
        self.truth = self.targets.astype(np.int64), np.arange(self.rows)

    def baseline(self, outputs: int) -> Floats:
        logs = np.log(np.bincount(self.truth[0], self.weights, outputs) + 0.5)
        return logs - logs.mean()

    def _probabilities(self, scores: Floats) -> Floats:
        odds = np.exp(np.maximum(scores - scores.max(axis=0), -700.0))
        return odds / odds.sum(axis=0)

    def slopes(self, scores: Floats) -> Slopes:
        chances = self._probabilities(scores)
        errors = -self.weights * chances
        errors[self.truth] += self.weights
        # A bound on the curvature in any direction, and exact when two classes compete.
        curvatures = np.maximum(2 * (chances * (1 - chances)).max(axis=0), _LEAST_CURVATURE)
        loss = -float(self.weights @ np.log(chances[self.truth]))
        return Slopes(loss, errors, self.weights * curvatures)

    def misses(self, scores: Floats) -> Floats:
        return 1 - self._probabilities(scores)[self.truth]


class _Siblings(Loss):
    """Contrasts each group's best preferred state with each state that isn't preferred."""

    def __init__(self, batch: Preferences) -> None:
        super().__init__(batch)
        self.starts, self.preferred = batch.starts[:-1], batch.preferred
        self.groups = np.repeat(np.arange(len(batch)), np.diff(batch.starts))
        self.rivals = np.flatnonzero(~batch.preferred)
        self.rival_groups = self.groups[self.rivals]

    def row_weights(self) -> Floats:
        return self.weights[self.groups]

    def _leaders(self, scores: Floats) -> Ints:
        wanted = np.where(self.preferred, scores[0], -np.inf)
        leads = wanted == np.maximum.reduceat(wanted, self.starts)[self.groups]
        return np.maximum.reduceat(leads * np.arange(self.rows), self.starts)

    def _contrasted(self, loss: float, errors: Floats, leaders: Ints, bends: Floats) -> Slopes:
        first, weights = leaders[self.rival_groups], self.weights[self.rival_groups] * bends
        curvatures = np.bincount(first, weights, self.rows).astype(float)
        curvatures[self.rivals] = weights
        contrasts = Contrasts(first, self.rivals, weights)
        return Slopes(loss, (self.row_weights() * errors)[None], curvatures, contrasts)

    def misses(self, scores: Floats) -> Floats:
        rivals = np.maximum.reduceat(np.where(self.preferred, -np.inf, scores[0]), self.starts)
        return (rivals >= scores[0, self._leaders(scores)]).astype(float)


class Choice(_Siblings):
    """Minus the log of the chance that a softmax over the group picks a preferred state."""

    calibrated = True

    def slopes(self, scores: Floats) -> Slopes:
        top = np.maximum.reduceat(scores[0], self.starts)
        odds = np.exp(np.maximum(scores[0] - top[self.groups], -700.0))
        wanted = odds * self.preferred
        total, right = np.add.reduceat(odds, self.starts), np.add.reduceat(wanted, self.starts)
        chances = odds / total[self.groups]
        rivals = chances[self.rivals]
        return self._contrasted(
            -float(self.weights @ np.log(right / total)),
            wanted / right[self.groups] - chances,
            self._leaders(scores),
            np.maximum(rivals * (1 - rivals), _LEAST_CURVATURE),
        )


class Margin(_Siblings):
    """Half the square of what each lead lacks of its margin, so it adds to a squared loss."""

    def __init__(self, batch: Preferences, margins: Floats) -> None:
        super().__init__(batch)
        self.margins = margins[self.rival_groups]

    def slopes(self, scores: Floats) -> Slopes:
        leaders = self._leaders(scores)
        first = leaders[self.rival_groups]
        lacking = np.maximum(self.margins - scores[0, first] + scores[0, self.rivals], 0.0)
        errors = np.bincount(first, lacking, self.rows).astype(float)
        errors[self.rivals] = -lacking
        loss = 0.5 * float(self.weights[self.rival_groups] @ lacking**2)
        bends = np.where(lacking > 0, 1.0, _SATISFIED_CURVATURE)
        return self._contrasted(loss, errors, leaders, bends)


class Signed(Loss):
    """Preferences among scores that are each multiplied by a sign."""

    def __init__(self, orders: Loss, signs: Floats) -> None:
        self.orders, self.signs = orders, signs
        self.weights, self.rows, self.calibrated = orders.weights, orders.rows, orders.calibrated

    def row_weights(self) -> Floats:
        return self.orders.row_weights()

    def slopes(self, scores: Floats) -> Slopes:
        slopes = self.orders.slopes(self.signs * scores)
        assert slopes.contrasts is not None
        first, second, weights = slopes.contrasts
        # Opposite signs make a sum, not a contrast. Two rows apart bound its curvature.
        summed = self.signs[first] != self.signs[second]
        contrasts = Contrasts(
            np.concatenate([first, second[summed]]),
            np.concatenate([np.where(summed, -1, second), np.full(summed.sum(), -1)]),
            np.concatenate([weights * (1 + summed), 2 * weights[summed]]),
        )
        return Slopes(slopes.loss, self.signs * slopes.errors, slopes.curvatures, contrasts)

    def misses(self, scores: Floats) -> Floats:
        return self.orders.misses(self.signs * scores)


class Mixed(Loss):
    """Targets on the first rows and preferences on the rest."""

    def __init__(self, values: Loss, orders: Loss) -> None:
        self.values, self.orders = values, orders
        self.weights = np.concatenate([values.weights, orders.weights])
        self.rows = values.rows + orders.rows

    def baseline(self, outputs: int) -> Floats:
        return self.values.baseline(outputs)

    def row_weights(self) -> Floats:
        return np.concatenate([self.values.row_weights(), self.orders.row_weights()])

    def slopes(self, scores: Floats) -> Slopes:
        edge = self.values.rows
        values, orders = self.values.slopes(scores[:, :edge]), self.orders.slopes(scores[:, edge:])
        assert orders.contrasts is not None
        first, second, weights = orders.contrasts
        return Slopes(
            values.loss + orders.loss,
            np.concatenate([values.errors, orders.errors], axis=1),
            np.concatenate([values.curvatures, orders.curvatures]),
            Contrasts(
                np.concatenate([np.arange(edge), first + edge]),
                np.concatenate([np.full(edge, -1), second + edge]),
                np.concatenate([values.curvatures, weights]),
            ),
        )

    def misses(self, scores: Floats) -> Floats:
        edge = self.values.rows
        return np.concatenate(
            [self.values.misses(scores[:, :edge]), self.orders.misses(scores[:, edge:])]
        )


def loss_for(batch: Batch, link: Link, threads: Threads) -> Loss:
    if isinstance(batch, Preferences):
        orders = Choice(batch) if batch.margins is None else Margin(batch, batch.margins)
        return orders if batch.signs is None else Signed(orders, batch.signs)
    if link == "identity":
        return Squared(batch)
    return Softmax(batch) if link == "softmax" else Logistic(batch, link == "squash", threads)
