"""The recent lessons of a stream."""

from dataclasses import fields

import numpy as np

from ...model.events import Snapshot
from ..lessons import Batch, Preferences, Targets, joined

_KINDS: dict[str, type[Targets] | type[Preferences]] = {
    "targets": Targets,
    "preferences": Preferences,
}


class Window:
    """Lessons in the order of arrival, targets apart from preferences."""

    def __init__(self) -> None:
        self._batches: dict[type, list[Batch]] = {Targets: [], Preferences: []}

    def add(self, batch: Batch) -> None:
        # Indexing copies, and the task may reuse its arrays.
        self._batches[type(batch)].append(batch.take(np.arange(len(batch))))

    def batches(self) -> list[Batch]:
        for parts in self._batches.values():
            if len(parts) > 1:
                parts[:] = [joined(parts)]
        return [parts[0] for parts in self._batches.values() if parts]

    def trim(self, size: int) -> None:
        """Forget the oldest lessons beyond `size`, of each kind in proportion."""
        total = sum(map(len, self.batches()))
        for parts in self._batches.values():
            if parts and total > size:
                parts[0] = parts[0].take(slice(-max(len(parts[0]) * size // total, 1), None))

    def snapshot(self, prefix: str) -> Snapshot:
        return {
            f"{prefix}.{type(batch).__name__.lower()}.{each.name}": getattr(batch, each.name)
            for batch in self.batches()
            for each in fields(batch)
        }

    def restore(self, snapshot: Snapshot, prefix: str) -> None:
        for name, kind in _KINDS.items():
            if f"{prefix}.{name}.states" in snapshot:
                given = {
                    each.name: snapshot[f"{prefix}.{name}.{each.name}"] for each in fields(kind)
                }
                self._batches[kind] = [kind(**given).take(np.arange(len(kind(**given))))]
