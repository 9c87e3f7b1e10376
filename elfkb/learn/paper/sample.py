"""The states on which a newborn feature's coverage is first counted."""

import numpy as np

from ...model.events import Snapshot
from ...model.variables import States
from ...model.vocabulary import Vocabulary

RECENT = 1024


class Sample:
    """All of a dataset's `rows`, or else the latest states of a stream."""

    def __init__(self, vocabulary: Vocabulary, rows: States | None) -> None:
        self._rows = rows
        self._ring = np.zeros((RECENT if rows is None else 0, len(vocabulary.names)), np.uint8)
        self.seen = 0

    def states(self) -> States:
        return self._ring[: self.seen] if self._rows is None else self._rows

    def add(self, states: States) -> bool:
        """Take in states that were learned from; whether they are new."""
        if self._rows is not None:
            return False
        self.seen += len(states)
        latest = states[-RECENT:]
        end = self.seen % RECENT
        if (start := end - len(latest)) >= 0:
            self._ring[start:end] = latest
        else:
            self._ring[start:], self._ring[:end] = latest[:-start], latest[-start:]
        return True

    def snapshot(self) -> Snapshot:
        return {"seen": self.seen, "recent": self._ring.copy()}

    def restore(self, snapshot: Snapshot) -> None:
        self.seen = snapshot["seen"]
        self._ring[:] = snapshot["recent"]
