"""What training tells its caller."""

from collections.abc import Callable
from dataclasses import dataclass

from ..model.errors import ElfError
from ..model.events import Frame
from ..model.model import Model
from ..store.records import RunState


@dataclass(frozen=True, kw_only=True)
class _Tally:
    name: str
    steps: int
    rounds: int
    seconds: float
    created: int
    deleted: int
    notices: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Progress(_Tally):
    """A run under way."""

    features: int
    error: float | None
    step_limit: int | None
    time_limit: float | None


@dataclass(frozen=True, kw_only=True)
class Outcome(_Tally):
    """A run that has stopped. `metrics` are from before any last fit."""

    state: RunState
    frame: Frame
    metrics: dict[str, float]

    @property
    def model(self) -> Model:
        return self.frame.model

    def __repr__(self) -> str:
        return (
            f"<Outcome of {self.name!r}: {self.state}, {self.steps:,} steps, "
            f"{self.model.size} features, metrics {self.metrics}>"
        )


OnProgress = Callable[[Progress], object]
ShouldStop = Callable[[], bool]


class TrainingError(ElfError):
    """Training failed. A stored run stays at its last good checkpoint."""


class Stopped(KeyboardInterrupt):
    """A signal stopped the run, which was checkpointed first."""

    def __init__(self, name: str, signal: int) -> None:
        super().__init__(name, signal)
        self.name, self.signal = name, signal
