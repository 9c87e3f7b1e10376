"""The plug-in contract."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..learn.lessons import Dataset, Lessons
from ..learn.options import Options
from ..model.errors import InputError
from ..model.events import Snapshot
from ..model.model import Model
from ..model.output import Output
from ..model.threads import Threads
from ..model.variables import States
from ..model.vocabulary import Vocabulary


class Task(Options):
    """A source of lessons. Annotated attributes are its options.

    Only `vocabulary` and one of `lessons` and `dataset` are required. Building a task must
    be cheap and read nothing: `prepare` is the place for that.
    """

    threads = Threads(1)
    """Those that the run may use."""

    def prepare(self, method: str, seed: int) -> None:
        """Called once before training or resuming, and before any method below."""

    def vocabulary(self) -> Vocabulary:
        raise NotImplementedError(f"{type(self).__name__} must define vocabulary().")

    def output(self) -> Output:
        return Output()

    def lessons(self, model: Model, rng: np.random.Generator, count: int) -> Lessons:
        """About `count` lessons. All chance must come from `rng`, or resuming won't be exact."""
        if (dataset := self.dataset()) is None:
            raise NotImplementedError(f"{type(self).__name__} must define lessons() or dataset().")
        return dataset.draw(rng, count)

    def dataset(self) -> Dataset | None:
        """All the lessons, for a task that has only so many."""
        return None

    def defaults(self) -> dict[str, Any]:
        """This task's defaults for `steps`, `time`, `batch` and the method's options."""
        return {}

    def rules(self) -> Sequence[str]:
        """Rules that a new run starts with."""
        return ()

    def notices(self) -> Sequence[str]:
        """What the user should know before training, such as columns left out."""
        return ()

    def evaluate(self, model: Model) -> dict[str, float]:
        """The task's scores. Must leave the task's own state as it was."""
        return {}

    def evaluate_file(self, model: Model, file: Path) -> dict[str, float]:
        """The scores on another file. Called without `prepare`."""
        raise InputError("This task has no scores for a file. Run evaluate without one.")

    def curves(self, model: Model) -> dict[str, float]:
        """Figures to record as the run goes. Must leave the task's own state as it was."""
        return {}

    def parse_state(self, text: str) -> States:
        """Read the task's notation for one state; shape (1, variables)."""
        raise InputError(f"Cannot read {text!r} as a state. Write it as variable=value ...")

    def picture(self, state: States) -> str | None:
        """One state, of shape (variables,), drawn in plain text."""
        return None

    def snapshot(self) -> Snapshot:
        """A copy of the task's own state, to checkpoint."""
        return {}

    def restore(self, snapshot: Snapshot) -> None:
        """Continue from `snapshot`."""
