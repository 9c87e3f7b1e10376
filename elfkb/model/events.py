"""What a learner tells of its progress: the records that the run loop stores."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .model import Model
from .output import Floats
from .vocabulary import Pattern

Snapshot = dict[str, Any]
"""State to checkpoint. Each value is a numeric NumPy array or plain JSON data."""

BirthKind = Literal[
    "root",
    "specialised",  # the parent with `bit` set to 0
    "generalised",  # the parent with `bit` set back to #
    "swapped",  # the parent with a condition exchanged for `bit`
    "grouped",  # the parent limited to a set of one variable's categories
    "merged",  # stands for the parent and other features, named in `origin`
    "revived",  # the pattern of its dead parent
    "translated",  # carried across a fork
    "supplied",  # written by the user
]


@dataclass(frozen=True)
class Candidate:
    """A specialisation that was considered. `merit` is the warp under `paper`, and the
    loss it would save, less its price, under `refit`."""

    parent: int
    bit: int | None
    pattern: Pattern
    merit: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """Why a feature was born: what its parent had accumulated, and what it beat."""

    bit_errors: NDArray[np.floating]  # (bits,), the parent's
    merit: float
    runners_up: tuple[Candidate, ...] = ()


@dataclass(frozen=True)
class Birth:
    id: int
    pattern: Pattern
    kind: BirthKind
    parent: int | None
    bit: int | None = None
    origin: str = ""
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Death:
    id: int
    reason: str  # completes "It was deleted because ..."
    coverage: float


@dataclass(frozen=True, eq=False)
class Frame:
    """One moment of a run, after its births and deaths. The store numbers it."""

    step: int
    round: int
    corrections: int
    model: Model
    warps: Floats  # (features,), before any reset
    coverage: Floats  # (features,)
    error: float | None  # recent mean absolute error; the share wrong, for preferences
    squared_error: float | None
    births: tuple[Birth, ...] = ()
    deaths: tuple[Death, ...] = ()
    note: str = ""  # what a frame without events marks, such as "last fit"
