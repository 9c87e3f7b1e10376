"""The answers to questions about a run, as plain Python values."""

from dataclasses import dataclass
from typing import Literal

Weight = float | dict[str, float]
"""A number, or one for each class where a run has several outputs."""


def magnitude(weight: Weight) -> float:
    """A weight's size: its absolute value, or the largest among its classes'."""
    return max(map(abs, weight.values())) if isinstance(weight, dict) else abs(weight)


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: list[tuple[object, ...]]


@dataclass(frozen=True)
class Status:
    """A run at `frame`. Its `metrics` were measured at `metrics_frame`."""

    name: str
    task: str
    method: str
    seed: int
    state: str
    steps: int
    frames: int
    features: int
    created: int
    deleted: int
    metrics: dict[str, float]
    metrics_frame: int | None
    frame: int
    rounds: int
    error: float | None
    forked_from: str | None


@dataclass(frozen=True)
class Moment:
    frame: int
    step: int
    round: int
    corrections: int
    features: int
    error: float | None
    squared_error: float | None
    note: str


@dataclass(frozen=True)
class Feature:
    """A feature at one frame. A deleted one has no weight, importance or warp.

    `born` and `died` are frames, and `age` counts the frames lived.
    """

    id: int
    parent: int | None
    rule: str
    weight: Weight | None
    coverage: float
    born: int
    importance: float | None
    warp: float | None
    conditions: int
    kind: str
    died: int | None
    age: int
    offspring: int


@dataclass(frozen=True)
class Relative(Feature):
    """A line of a family tree. `added` is what its rule has over its parent's, and `hidden`
    counts the descendants that were left out directly below it."""

    depth: int
    added: str
    hidden: int


@dataclass(frozen=True)
class VariableRank:
    """A feature's importance is divided equally among the variables that it mentions."""

    variable: str
    importance: float
    share: float
    features: int


@dataclass(frozen=True)
class Series:
    name: str
    frames: list[int]
    steps: list[int]
    values: list[float | None]


@dataclass(frozen=True)
class Cell:
    """A square of a board: a short `text` to draw, its `detail` in words, and a `heat` from
    -1 to 1, or None where there is nothing to mark."""

    name: str
    text: str
    detail: str
    heat: float | None


Grid = list[list[Cell | None]]
"""A board's rows, with None for an unused square."""


@dataclass(frozen=True)
class Profile:
    feature: Feature
    pattern: str
    hex: str
    trace: Series
    board: Grid | None
    frame: int


@dataclass(frozen=True)
class BitError:
    """The correction accumulated in states where `variable` is `value`. A 0 at this bit
    would demand `condition`, and `fixed` says that the pattern has one already."""

    bit: int
    variable: str
    value: str
    condition: str
    error: float
    heat: float
    fixed: bool


@dataclass(frozen=True)
class Xray:
    """A feature's bit errors as stored at `frame`, by a checkpoint or a child's birth."""

    id: int
    rule: str
    frame: int
    source: str
    warp: float
    bits: list[BitError]
    board: Grid | None


@dataclass(frozen=True)
class RunnerUp:
    parent: int
    rule: str
    merit: float


@dataclass(frozen=True)
class Why:
    """The stored evidence on a feature's birth and death. `story` tells it in sentences."""

    feature: Feature
    parent_rule: str | None
    kind: str
    bit: int | None
    condition: str | None
    origin: str
    step: int
    merit: float | None
    merit_name: str
    runners_up: list[RunnerUp]
    error_before: float | None
    error_after: float | None
    error_after_frame: int | None
    died: int | None
    death_reason: str | None
    story: list[str]


@dataclass(frozen=True)
class Contribution:
    id: int
    rule: str
    weight: Weight


@dataclass(frozen=True)
class Explanation:
    """The `contributions` sum to `score`. For classes, `prediction` is the likeliest one."""

    score: Weight
    prediction: float | str
    contributions: list[Contribution]
    probabilities: dict[str, float] | None
    state: dict[str, str]
    frame: int
    board: Grid | None


@dataclass(frozen=True)
class Contrast:
    """Two states side by side. `difference` is the first score less the second."""

    first: Explanation
    second: Explanation
    difference: Weight
    only_first: list[Contribution]
    only_second: list[Contribution]


@dataclass(frozen=True)
class Cause:
    id: int
    rule: str
    change: Weight
    event: Literal["born", "deleted", "reweighted"]


@dataclass(frozen=True)
class Change:
    """A jump in a state's prediction or, for classes, in the probability of `label`.

    The changes of its `causes` sum to the jump in the score.
    """

    frame: int
    step: int
    before: float
    after: float
    change: float
    label: str | None
    causes: list[Cause]


@dataclass(frozen=True)
class Event:
    """`detail` is the kind of a birth, the reason for a deletion, or a frame's note."""

    frame: int
    step: int
    event: Literal["born", "deleted", "note"]
    id: int | None
    parent: int | None
    rule: str
    detail: str


@dataclass(frozen=True)
class Difference:
    rule: str
    id_a: int | None
    id_b: int | None
    weight_a: Weight | None
    weight_b: Weight | None
    change: Weight


@dataclass(frozen=True)
class Diff:
    """What turns model `a` into model `b`, with features matched by rule."""

    a: str
    b: str
    added: list[Difference]
    removed: list[Difference]
    changed: list[Difference]
    unchanged: int
