"""Scores of predictions. One that the rows leave undefined is left out."""

import numpy as np
from numpy.typing import NDArray

from ..model.output import Floats, Output
from .columns import Rows

_LEAST_PROBABILITY = 1e-15


def scores(
    output: Output, raw: Floats, targets: Floats, weights: Floats | None = None
) -> dict[str, float]:
    """`r2`, `rmse` and `mae`; or `auc` (of two classes), `accuracy` and `log_loss`.

    `raw` holds the model's scores, before the link. A target of -1 is a class that the
    model lacks, and counts as wrong.
    """
    shares = _shares(weights, len(targets))
    if not output.classes:
        return _regression_scores(output.predict(raw), targets, shares)
    classes = targets.astype(np.int64)
    probabilities = output.probabilities(raw)
    given = np.where(classes < 0, 0.0, probabilities[np.arange(len(classes)), classes])
    found = _auc(raw, classes, shares) if output.link == "logistic" else {}
    return found | {
        "accuracy": float(np.average(probabilities.argmax(axis=1) == classes, weights=weights)),
        "log_loss": _log_loss(given, shares),
    }


def choice_scores(
    raw: Floats, starts: Rows, chosen: NDArray[np.bool_], weights: Floats | None = None
) -> dict[str, float]:
    """`accuracy` and `log_loss` over groups, beside the accuracy of `chance`.

    Options that tie for the best score share the credit, so their order never matters.
    """
    first, sizes = starts[:-1], np.diff(starts)
    shares = _shares(weights, len(sizes))
    best = raw == np.repeat(np.maximum.reduceat(raw, first), sizes)

    def totals(values: NDArray) -> Floats:
        return np.add.reduceat(values.astype(np.float64), first)

    return {
        "accuracy": float(np.average(totals(best & chosen) / totals(best), weights=weights)),
        "log_loss": _log_loss(totals(choice_probabilities(raw, starts) * chosen), shares),
        "chance": float(shares @ (totals(chosen) / sizes)),
    }


def choice_probabilities(raw: Floats, starts: Rows) -> Floats:
    """The softmax of each group's scores."""
    first, sizes = starts[:-1], np.diff(starts)
    odds = np.exp(raw - np.repeat(np.maximum.reduceat(raw, first), sizes))
    return odds / np.repeat(np.add.reduceat(odds, first), sizes)


def _shares(weights: Floats | None, count: int) -> Floats:
    return np.full(count, 1 / count) if weights is None else weights / weights.sum()


def _regression_scores(predictions: Floats, targets: Floats, shares: Floats) -> dict[str, float]:
    errors = targets - predictions
    squared = float(shares @ errors**2)
    found = {"rmse": squared**0.5, "mae": float(shares @ np.abs(errors))}
    if np.ptp(targets[shares > 0]) > 0:
        return {"r2": 1 - squared / float(shares @ (targets - shares @ targets) ** 2)} | found
    return found


def _auc(raw: Floats, classes: Rows, shares: Floats) -> dict[str, float]:
    _, ranks = np.unique(raw, return_inverse=True)
    negative, positive = (np.bincount(ranks, shares * (classes == each)) for each in (0, 1))
    if not (pairs := negative.sum() * positive.sum()):
        return {}
    return {"auc": min(1.0, float(positive @ (negative.cumsum() - negative / 2) / pairs))}


def _log_loss(probabilities: Floats, shares: Floats) -> float:
    return float(shares @ -np.log(np.maximum(probabilities, _LEAST_PROBABILITY)))
