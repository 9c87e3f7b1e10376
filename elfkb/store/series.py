"""Weights over many frames.

Births and deaths tell where a feature stands in each frame's arrays, so frames are read
without unpacking their ids.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, CursorResult, func, select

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
        """Read once for each snapshot of the file."""
        if known := connection.info.get(key := (cls, run.id, run.frames)):
            return known
        columns = features.c.id, features.c.born, func.coalesce(features.c.died, run.frames)
        lists = select(*map(func.group_concat, columns)).where(features.c.run_id == run.id)
        table = np.array(
            [np.fromstring(t, np.int64, sep=",") for t in connection.execute(lists).one()]
        )
        return connection.info.setdefault(key, cls(*table[:, table[0].argsort()]))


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
    for block in _blocks(connection, run, numbers):
        columns, found = _places(block.ids, wanted)
        present = block.alive[:, columns] & found
        places = block.alive.cumsum(dtype=np.int32).reshape(block.alive.shape)[:, columns] - 1
        weights[block.rows][present] = block.weights[places[present]]
        warps[block.rows][present] = block.warps[places[present]]
    if np.array_equal(numbers, asked):
        return Traces(asked, weights, warps)
    return Traces(asked, weights[order], warps[order])


def sums(connection: Connection, run: RunRecord, ids: Sequence[int], last: int) -> Floats:
    """One product for each frame up to `last`, with a mask that follows the births and deaths."""
    lives, width = Lives.of(connection, run), run.output.width
    lives = Lives(*(column[lives.born < lives.died] for column in lives))
    if (np.diff(lives.born) < 0).any():  # Ids rise with time, so the newborn come last.
        raise _changed(run)
    wanted, dying = np.isin(lives.ids, ids).tolist(), lives.died.argsort().tolist()
    counts = (np.sort(each).searchsorted(range(last + 1), "right").tolist() for each in lives[1:])
    rows = _arrays(connection, run, frame_weights.c.frame <= last).partitions(_BLOCK)
    weight = np.dtype((blobs.WEIGHT, (width,))) if width > 1 else blobs.WEIGHT
    totals, live, mask, born, died = [], list[int](), array("d"), 0, 0
    try:
        for [stored], births, deaths in zip(chain.from_iterable(rows), *counts, strict=True):
            while born < births:
                live.append(born)
                mask.append(wanted[born])
                born += 1
            while died < deaths:
                place = bisect_left(live, dying[died])
                del live[place], mask[place]
                died += 1
            totals.append(np.frombuffer(mask).dot(np.frombuffer(stored, weight)))
    except ValueError:
        raise _changed(run) from None
    return np.reshape(totals, (-1, width))


def _places(ascending: NDArray[np.int64], ids: NDArray[np.int64]) -> tuple[np.ndarray, np.ndarray]:
    """Where each id is among `ascending`, and whether it is there at all."""
    places = np.minimum(ascending.searchsorted(ids), len(ascending) - 1)
    return places, ascending[places] == ids


def _blocks(connection: Connection, run: RunRecord, numbers: NDArray[np.int64]) -> Iterator[_Block]:
    lives = Lives.of(connection, run)
    result = _arrays(connection, run, among(frame_weights.c.frame, numbers), frame_weights.c.warps)
    for start in range(0, len(numbers), _BLOCK):
        these = numbers[start : start + _BLOCK, None].astype(np.int32)
        rows = result.fetchmany(_BLOCK)
        some = (lives.born <= these[-1]) & (lives.died > these[0])
        born, died = lives.born[some].astype(np.int32), lives.died[some].astype(np.int32)
        alive = (born <= these) & (died > these)
        weights = np.frombuffer(b"".join([row.weights for row in rows]), blobs.WEIGHT)
        warps = np.frombuffer(b"".join([row.warps for row in rows]), blobs.WARP)
        if len(rows) != len(these) or len(weights) != np.count_nonzero(alive) * run.output.width:
            raise _changed(run)
        span = slice(start, start + _BLOCK)
        yield _Block(span, lives.ids[some], alive, weights.reshape(-1, run.output.width), warps)


def _arrays(
    connection: Connection, run: RunRecord, condition: Any, *more: Any
) -> CursorResult[Any]:
    """The weights, and `more` columns, of the frames that meet a condition."""
    connection.exec_driver_sql(f"PRAGMA mmap_size = {2**30}").close()  # Quicker to scan.
    query = select(frame_weights.c.weights, *more).order_by(frame_weights.c.frame)
    return connection.execute(query.where(frame_weights.c.run_id == run.id, condition))


def _changed(run: RunRecord) -> StoreError:
    return StoreError(f"The frames of {run.name!r} have changed or are damaged. Try again.")
