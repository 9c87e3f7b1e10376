"""Weights over many frames.

Births and deaths tell where a feature stands in each frame's arrays, so frames are read
in blocks without unpacking their ids.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from ..model.output import Floats
from . import blobs
from .records import RunRecord, StoreError, Traces
from .schema import among, features, frame_weights

_BLOCK = 64


class Lives(NamedTuple):
    """When each of a run's features was alive, by ascending id."""

    ids: NDArray[np.int64]
    born: NDArray[np.int64]
    died: NDArray[np.int64]

    @classmethod
    def of(cls, connection: Connection, run: RunRecord) -> "Lives":
        columns = features.c.id, features.c.born, func.coalesce(features.c.died, run.frames)
        lists = select(*map(func.group_concat, columns)).where(features.c.run_id == run.id)
        table = np.array(
            [np.fromstring(t, np.int64, sep=",") for t in connection.execute(lists).one()]
        )
        return cls(*table[:, table[0].argsort()])


class _Block(NamedTuple):
    rows: slice  # of the frames asked for
    ids: NDArray[np.int64]  # of the features alive in any of them
    alive: NDArray[np.bool_]  # (frames, ids)
    weights: Floats  # (trues of alive, outputs)
    warps: NDArray[np.float32]  # (trues of alive,)


def traces(
    connection: Connection, run: RunRecord, ids: Sequence[int], frames: Iterable[int] | None
) -> Traces:
    asked = np.arange(run.frames) if frames is None else np.fromiter(frames, np.int64)
    numbers, order = np.unique(asked, return_inverse=True)
    wanted = np.asarray(ids, np.int64)
    weights = np.full((len(numbers), len(wanted), run.output.width), np.nan)
    warps = np.full(weights.shape[:2], np.nan)
    for block in _blocks(connection, run, numbers, with_warps=True):
        columns, found = _places(block.ids, wanted)
        present = block.alive[:, columns] & found
        places = block.alive.cumsum(dtype=np.int32).reshape(block.alive.shape)[:, columns] - 1
        weights[block.rows][present] = block.weights[places[present]]
        warps[block.rows][present] = block.warps[places[present]]
    if np.array_equal(numbers, asked):
        return Traces(asked, weights, warps)
    return Traces(asked, weights[order], warps[order])


def sums(connection: Connection, run: RunRecord, ids: Sequence[int]) -> Floats:
    totals = np.zeros((run.frames, run.output.width))
    wanted = np.sort([-1, *ids])  # Never empty.
    for block in _blocks(connection, run, np.arange(run.frames), with_warps=False):
        chosen = _places(wanted, block.ids)[1].astype(np.float64)
        spread = np.zeros(block.alive.shape)
        for output in range(run.output.width):
            spread[block.alive] = block.weights[:, output]
            totals[block.rows, output] = spread @ chosen
    return totals


def _places(ascending: NDArray[np.int64], ids: NDArray[np.int64]) -> tuple[np.ndarray, np.ndarray]:
    """Where each id is among `ascending`, and whether it is there at all."""
    places = np.minimum(ascending.searchsorted(ids), len(ascending) - 1)
    return places, ascending[places] == ids


def _blocks(
    connection: Connection, run: RunRecord, numbers: NDArray[np.int64], with_warps: bool
) -> Iterator[_Block]:
    connection.exec_driver_sql(f"PRAGMA mmap_size = {2**30}").close()  # Twice as fast to scan.
    lives, stored = Lives.of(connection, run), frame_weights.c
    query = select(stored.weights, *[stored.warps] * with_warps).order_by(stored.frame)
    result = connection.execute(query.where(stored.run_id == run.id, among(stored.frame, numbers)))
    for start in range(0, len(numbers), _BLOCK):
        these = numbers[start : start + _BLOCK, None].astype(np.int32)
        rows = result.fetchmany(_BLOCK)
        some = (lives.born <= these[-1]) & (lives.died > these[0])
        born, died = lives.born[some].astype(np.int32), lives.died[some].astype(np.int32)
        alive = (born <= these) & (died > these)
        weights = np.frombuffer(b"".join([row[0] for row in rows]), blobs.WEIGHT)
        warps = np.frombuffer(b"".join([row[1] for row in rows if with_warps]), blobs.WARP)
        if len(rows) != len(these) or len(weights) != np.count_nonzero(alive) * run.output.width:
            raise StoreError(f"The frames of {run.name!r} have changed or are damaged. Try again.")
        span = slice(start, start + _BLOCK)
        yield _Block(span, lives.ids[some], alive, weights.reshape(-1, run.output.width), warps)
