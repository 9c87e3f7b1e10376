"""Lessons: what a task hands the learner, always many at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model.errors import InputError
from ..model.model import Model
from ..model.output import Floats
from ..model.variables import States

Indexes = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Errors:
    """Point-wise errors: each state's target minus the current prediction."""

    states: States
    errors: Floats
    weights: Floats | None = None
    bootstrapped: bool = False


@dataclass(frozen=True, eq=False)
class Targets:
    """What each state's prediction should be: a number, a probability under the logistic
    link, or a class index under softmax.

    `bootstrapped` targets came from the model's own estimates, so they go stale.
    """

    states: States
    targets: Floats
    weights: Floats | None = None
    bootstrapped: bool = False

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, which: slice | Indexes) -> "Targets":
        return replace(
            self,
            states=self.states[which],
            targets=self.targets[which],
            weights=_take(self.weights, which),
        )


@dataclass(frozen=True, eq=False)
class Preferences:
    """Groups of sibling states, in each of which the `preferred` ones should score highest.

    Group g is `states[starts[g]:starts[g + 1]]`, and counts as one lesson. `weights` and
    `margins` have one entry per group. A margin, in the units of the score, is the lead that
    the preferred state should have; without it the method's own applies. `signs` has a 1 or
    -1 per state that multiplies its score first, for states valued from an opponent's side.
    """

    states: States
    starts: Indexes
    preferred: NDArray[np.bool_]
    weights: Floats | None = None
    margins: Floats | None = None
    bootstrapped: bool = False
    signs: Floats | None = None

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, which: slice | Indexes) -> "Preferences":
        rows, starts = group_rows(self.starts, which)
        return replace(
            self,
            states=self.states[rows],
            starts=starts,
            preferred=self.preferred[rows],
            weights=_take(self.weights, which),
            margins=_take(self.margins, which),
            signs=_take(self.signs, rows),
        )


Batch = Targets | Preferences
"""Lessons as learners take them: checked, and with errors turned into targets."""

Lessons = Errors | Batch | Sequence[Errors | Batch]


@dataclass(frozen=True, eq=False)
class Dataset:
    """All the lessons of a task that has only so many, such as a table.

    `held_out` lessons lie behind the reported score, and join only the last fit.
    Lessons of one cluster stay on one side when a method sets some aside to validate on.
    """

    lessons: Batch
    held_out: Batch | None = None
    clusters: Indexes | None = None

    def draw(self, rng: np.random.Generator, count: int) -> Batch:
        return self.lessons.take(rng.integers(len(self.lessons), size=count))


def group_rows(starts: Indexes, which: slice | Indexes) -> tuple[Indexes, Indexes]:
    """The rows of some groups, and where those groups start among those rows."""
    first = starts[:-1][which]
    sizes = starts[1:][which] - first
    packed = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
    return np.repeat(first - packed[:-1], sizes) + np.arange(packed[-1]), packed


def joined(parts: list[Any]) -> Batch:
    """Batches of one kind as one. Where only some have weights, margins or signs, the rest
    count as 1."""

    def optional(name: str, per_state: bool = False) -> Any:
        given = [getattr(part, name) for part in parts]
        if all(values is None for values in given):
            return None
        sizes = [len(part.states if per_state else part) for part in parts]
        return np.concatenate(
            [np.ones(n) if v is None else v for v, n in zip(given, sizes, strict=True)]
        )

    states = np.concatenate([part.states for part in parts])
    bootstrapped = any(part.bootstrapped for part in parts)
    if isinstance(parts[0], Targets):
        return Targets(states, optional("targets"), optional("weights"), bootstrapped)
    starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]))
    return Preferences(
        states,
        starts,
        np.concatenate([part.preferred for part in parts]),
        optional("weights"),
        optional("margins"),
        bootstrapped,
        optional("signs", per_state=True),
    )


def receive(lessons: Lessons, model: Model) -> list[Batch]:
    """Check a plug-in's lessons, and turn errors into targets against `model`."""
    batches = lessons if isinstance(lessons, list | tuple) else [lessons]
    return [_received(batch, model) for batch in batches]


def _received(batch: Any, model: Model) -> Batch:
    if not isinstance(batch, Errors | Targets | Preferences):
        raise InputError(
            f"Lessons must be Errors, Targets or Preferences, not {type(batch).__name__}."
        )
    states = model.vocabulary.checked(batch.states)
    if model.output.link == "softmax" and not isinstance(batch, Targets):
        raise InputError("A run with several outputs learns from Targets only.")
    if isinstance(batch, Preferences):
        return _checked_preferences(batch, states)
    if isinstance(batch, Errors):
        targets = model.predict(states) + _numbers("errors", batch.errors, len(states))
    else:
        targets = _numbers("targets", batch.targets, len(states))
        _check_classes(targets, model)
    weights = _amounts("weights", batch.weights, len(states))
    return Targets(states, targets, weights, batch.bootstrapped)


def _check_classes(targets: Floats, model: Model) -> None:
    if count := len(model.output.classes):
        bad = (targets < 0) | (targets > count - 1)
        if model.output.link == "softmax":
            bad |= targets % 1 != 0
        if bad.any():
            raise InputError(f"Targets must be classes 0 to {count - 1}, not {targets[bad][0]:g}.")


def _checked_preferences(batch: Preferences, states: States) -> Preferences:
    starts = np.ascontiguousarray(batch.starts, np.int64)
    spans = starts.ndim == 1 and len(starts) and starts[0] == 0 and starts[-1] == len(states)
    if not spans or (np.diff(starts) < 1).any():
        raise InputError(f"Group starts must rise from 0 to the {len(states)} states.")
    preferred = _numbers("preferred marks", batch.preferred, len(states)) != 0
    groups = len(starts) - 1
    if groups and not (chosen := np.logical_or.reduceat(preferred, starts[:-1])).all():
        raise InputError(f"Group {chosen.argmin()} has no preferred state.")
    weights = _amounts("weights", batch.weights, groups)
    margins = _amounts("margins", batch.margins, groups)
    signs = None if batch.signs is None else _numbers("signs", batch.signs, len(states))
    if signs is not None and (np.abs(signs) != 1).any():
        raise InputError("The signs must each be 1 or -1.")
    return Preferences(states, starts, preferred, weights, margins, batch.bootstrapped, signs)


def _numbers(name: str, values: Any, count: int) -> Floats:
    try:
        numbers = np.ascontiguousarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be numbers: {error}.") from None
    if numbers.shape != (count,):
        raise InputError(f"The {name} must have the shape ({count},), not {numbers.shape}.")
    if not (finite := np.isfinite(numbers)).all():
        kind = "NaN" if np.isnan(numbers[finite.argmin()]) else "infinity"
        raise InputError(f"The {name} hold {kind} at position {finite.argmin()}.")
    return numbers


def _amounts(name: str, values: Any, count: int) -> Floats | None:
    if values is None:
        return None
    numbers = _numbers(name, values, count)
    if (numbers < 0).any():
        raise InputError(f"The {name} must not be negative, as {numbers.min():g} is.")
    return numbers


def _take(values: Floats | None, which: slice | Indexes) -> Floats | None:
    return None if values is None else values[which]
