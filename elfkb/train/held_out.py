"""Keeping a fork's held-out scores honest, or else saying that they are not."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..learn.lessons import Batch
from ..model.errors import ElfError
from ..store.reader import Store
from ..store.records import OPTIMISTIC, RunRecord, StoreError
from .sources import task_of
from .task import Task


def last_unseen_frame(
    store: Store, parent: RunRecord, task: Task, changed: bool, files: dict[str, Any]
) -> int:
    """The parent's last frame that knows nothing of the lessons that `task` holds out, or -1.

    `changed` says that the task has another seed or other options than the parent's had.
    """
    dataset = task.dataset()
    if dataset is None or dataset.held_out is None:
        return parent.frames - 1
    if parent.optimistic:
        return -1
    held_out = dataset.held_out
    if changed and not (_same_files(parent, files) and _same_split(store, parent, task, held_out)):
        return -1 if parent.forked_from else 0
    return parent.frames - 1 if parent.metrics_frame is None else parent.metrics_frame


def warning(parent: RunRecord, frame: int, unseen: int) -> str:
    remedy = f"fork {parent.name}@{unseen}" if unseen > 0 else "train a new run"
    return (
        f"{OPTIMISTIC}: {parent.name}@{frame} may have learned from the rows that it holds out. "
        f"For honest ones, {remedy}, or evaluate another file."
    )


def _same_files(parent: RunRecord, files: dict[str, Any]) -> bool:
    then, now = ({k: v["sha256"] for k, v in each.items()} for each in (parent.files, files))
    return then == now


def _same_split(store: Store, parent: RunRecord, task: Task, held_out: Batch) -> bool:
    """A task may list its held-out lessons in its snapshot. If not, the lessons are compared."""
    with suppress(KeyError, StoreError):
        then = store.checkpoint(parent)["feed"]["task"]["held_out"]
        return np.array_equal(then, task.snapshot()["held_out"])
    with suppress(ElfError):
        dataset = task_of(parent, type(task)).dataset()
        if dataset and dataset.held_out:
            return np.array_equal(dataset.held_out.states, held_out.states)
    return False
