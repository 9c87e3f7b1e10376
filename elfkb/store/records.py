"""What goes into a knowledge base and comes out of it, as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.errors import ElfError, InputError
from ..model.events import BirthKind, Evidence, Frame
from ..model.model import Model
from ..model.output import Floats, Output
from ..model.vocabulary import Pattern

MAX_NAME_LENGTH = 200
EMBEDDED = "embedded"
"""The task of a run whose lessons come from the caller's own program."""
ESTIMATOR = "Estimator"
TASKLESS = (EMBEDDED, ESTIMATOR)
"""Runs that have no plug-in to load."""
OPTIMISTIC = "This run's scores are optimistic"
"""The start of the notice on a fork of a frame that may have seen the fork's held-out rows."""

Location = str | PathLike[str]
RunState = Literal["running", "paused", "interrupted", "finished", "failed"]


class StoreError(ElfError):
    """The file could not be read or written, through no mistake of the user's."""


class Busy(StoreError):
    """Another writer has held the file for longer than we would wait."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What it takes to repeat a run."""

    task: str
    method: str
    seed: int
    output: Output
    task_options: dict[str, Any]
    method_options: dict[str, Any]
    batch: int
    step_limit: int | None = None
    time_limit: float | None = None
    chosen: list[str] = field(default_factory=list)
    """Which of the method's options and the limits were set, and not left to a default."""
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The `path`, `size` and `sha256` of each file that the task reads, by option."""
    notices: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    forked_from: str | None = None
    forked_frame: int | None = None
    sweep: str | None = None
    setting: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class RunRecord(Setup):
    """A run as of its last frame."""

    id: int
    uid: str
    name: str
    state: RunState
    message: str
    steps: int
    rounds: int
    seconds: float
    started: str
    updated: str
    frames: int
    features: int
    created: int
    deleted: int
    metrics: dict[str, float]
    metrics_frame: int | None

    @property
    def optimistic(self) -> bool:
        return is_optimistic(self.notices)


def is_optimistic(notices: Iterable[str]) -> bool:
    return any(notice.startswith(OPTIMISTIC) for notice in notices)


def as_optimistic(figures: Mapping[str, float]) -> dict[str, float]:
    """Renamed, so that nothing takes them for held-out scores or averages them with those."""
    return {f"optimistic_{name}": value for name, value in figures.items()}


class FrameRecord(NamedTuple):
    number: int
    step: int
    round: int
    corrections: int
    features: int
    births: int
    deaths: int
    created: int  # so far, this frame's births included
    deleted: int
    error: float | None
    squared_error: float | None
    note: str


class FeatureRecord(NamedTuple):
    """Alive from the frame `born` up to, but not at, the frame `died`."""

    id: int
    parent: int | None
    kind: BirthKind
    bit: int | None
    pattern: Pattern
    rule: str
    conditions: int
    born: int
    died: int | None
    reason: str | None
    coverage: float
    origin: str


@dataclass(frozen=True, eq=False)
class Moment:
    """A run at one frame. `warps` and `features` are in the model's order."""

    frame: FrameRecord
    model: Model
    warps: Floats
    features: tuple[FeatureRecord, ...]


class Traces(NamedTuple):
    """Some features over time, with NaN where one is not alive."""

    frames: NDArray[np.int64]  # (frames,)
    weights: Floats  # (frames, features, outputs)
    warps: Floats  # (frames, features)


class BitErrors(NamedTuple):
    """A feature's bit errors: the evidence for `child`, or those of the last checkpoint."""

    frame: int
    values: Floats
    child: int | None


class Rows(NamedTuple):
    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]]


class Entry(NamedTuple):
    """A frame to store, with what the task measured at it."""

    frame: Frame
    curves: dict[str, float]
    scores: dict[str, float]


class Ancestor(NamedTuple):
    """A feature that a fork keeps for its lineage alone."""

    feature: FeatureRecord
    evidence: Evidence | None


class Clock(NamedTuple):
    steps: int
    rounds: int
    seconds: float


def check_name(name: str) -> None:
    """Refuse a name that `--run NAME@FRAME` could not pick out."""
    fits = isinstance(name, str) and 0 < len(name) <= MAX_NAME_LENGTH
    if not fits or not name.isprintable() or "@" in name or name != name.strip():
        raise InputError(
            f"A run cannot be named {name!r}. Use 1 to {MAX_NAME_LENGTH} printable characters, "
            "with no @ and no space at either end."
        )
