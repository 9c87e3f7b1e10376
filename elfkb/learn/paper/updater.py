"""Weight updates: hands lessons to the kernels, and keeps the averages that they maintain."""

import math

import numpy as np

from ...model.errors import ElfError, InputError
from ...model.events import Snapshot
from ...model.output import Floats, Output
from ..lessons import Batch, Preferences, Targets
from . import updates
from .features import Features
from .layout import BLOCK, COUNTERS, DIALS, IDENTITY, LOGISTIC, SETTINGS, SQUASH
from .options import PaperOptions

_LINKS = {"identity": IDENTITY, "logistic": LOGISTIC, "squash": SQUASH}
_NONE = np.empty(0)


class Updater:
    """`unit` is the lesson weight that counts as one lesson."""

    def __init__(
        self, output: Output, options: PaperOptions, step_size: float, unit: float
    ) -> None:
        if output.link not in _LINKS:
            raise InputError(
                f"The paper method predicts a number or one of two classes, but {output.name} "
                f"has {len(output.classes)} classes. Use --method refit."
            )
        self._unit = unit
        self._record = np.zeros(1, DIALS)
        self.dials = self._record[0]
        settings = vars(options) | {"link": _LINKS[output.link], "step_size": step_size}
        for name, _ in SETTINGS:
            self.dials[name] = settings[name]
        self.reset()

    def reset(self) -> None:
        """Start both tests of stability afresh."""
        self.dials["lowest_error"] = np.finfo(np.float64).max
        self.dials["weights_quiet"] = self.dials["error_quiet"] = self.dials["review_due"] = 0

    def update(self, features: Features, batch: Batch, start: int, stop: int) -> int:
        """Learn from the first few of the lessons `start..stop`; returns how many."""
        lessons = slice(start, min(stop, start + BLOCK))
        weights = _NONE if batch.weights is None else batch.weights[lessons] / self._unit
        if isinstance(batch, Targets):
            taken = self._targets(features, batch, lessons, weights)
        else:
            taken = self._preferences(features, batch, lessons, weights)
        if not math.isfinite(self.dials["error"]):
            raise ElfError("The weights diverged. Lower --step-size, or scale the targets down.")
        return taken

    def _targets(self, features: Features, batch: Targets, lessons: slice, weights: Floats) -> int:
        states = batch.states[lessons]
        places, covers = features.match(states)
        taken = updates.learn_targets(
            self._record, features.ledger, places, covers, batch.targets[lessons], weights
        )
        features.count(states[:taken], covers)
        return taken

    def _preferences(
        self, features: Features, batch: Preferences, lessons: slice, weights: Floats
    ) -> int:
        starts = batch.starts[lessons.start : lessons.stop + 1]
        rows = slice(starts[0], starts[-1])
        places, covers = features.match(batch.states[rows])
        taken = updates.learn_preferences(
            self._record,
            features.ledger,
            places,
            covers,
            starts,
            batch.preferred[rows],
            _NONE if batch.signs is None else batch.signs[rows],
            _NONE if batch.margins is None else batch.margins[lessons],
            weights,
        )
        features.count(batch.states[starts[0] : starts[taken]], covers)
        return taken

    def snapshot(self) -> Snapshot:
        return {name: self.dials[name].item() for name, _ in COUNTERS}

    def restore(self, snapshot: Snapshot) -> None:
        for name, _ in COUNTERS:
            self.dials[name] = snapshot[name]
