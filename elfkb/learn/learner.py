"""What the run loop asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ..model.events import Frame, Snapshot
from ..model.model import Model
from .lessons import Batch, Dataset
from .options import Options


class Learner(ABC):
    """A method, built as `Method(model, options, next_id=, seed=, threads=, dataset=)`.

    `model` holds the features to start from, and `next_id` is the first unused id. The loop
    calls `learn` while lessons are `wanted`, and `study` otherwise. What is learned never
    depends on how batches are cut, on `threads`, or on when the other methods are called.
    """

    options_type: ClassVar[type[Options]]
    complements: ClassVar[bool]
    """Whether the vocabulary should hold the bits that say `variable = value`."""

    def __init__(
        self,
        model: Model,
        options: Options,
        *,
        next_id: int,
        seed: int = 0,
        threads: int = 1,
        dataset: Dataset | None = None,
    ) -> None:
        self.steps = 0
        self.done = False
        """Set once the method sees nothing more to learn."""
        self.recorded = True
        """Cleared when frames are not stored, so that they need no evidence and no warps."""
        self.stopping: Callable[[], bool] = bool
        """Polled during a long round, which is abandoned without trace once this is true."""
        self._frames: list[Frame] = []

    @property
    @abstractmethod
    def model(self) -> Model:
        """The current model."""

    @property
    @abstractmethod
    def wanted(self) -> int:
        """The most lessons that the next `learn` may be given; 0 when a round is due."""

    @abstractmethod
    def learn(self, batch: Batch) -> None:
        """Take in lessons that `receive` has checked."""

    def study(self) -> None:
        """Do one short round over kept lessons. Methods that keep none have no rounds."""
        return

    def finish(self) -> Iterator[None]:
        """Tidy the model as a run stops, yielding between rounds so that it can be cut short.

        The loop takes its snapshot first, so none of this reaches a resumed run.
        """
        yield from ()

    @abstractmethod
    def last_fit(self, held_out: Batch) -> Iterator[None]:
        """After `finish` and scoring, learn from a dataset's held-out lessons too."""

    @abstractmethod
    def frame(self, note: str = "") -> Frame:
        """The present moment as a frame with no events. Changes nothing."""

    @abstractmethod
    def bit_errors(self) -> NDArray[np.floating]:
        """Of the live features; shape (features, bits)."""

    @abstractmethod
    def snapshot(self) -> Snapshot:
        """A copy of all that the future depends on, but for a dataset's rows."""

    @abstractmethod
    def restore(self, snapshot: Snapshot) -> None:
        """Continue from a snapshot, in a learner built with the same vocabulary and options."""

    def drain(self) -> list[Frame]:
        """The frames made since the last call."""
        frames, self._frames = self._frames, []
        return frames
