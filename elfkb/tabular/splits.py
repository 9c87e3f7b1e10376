"""Choosing the rows to hold out. Each function returns a mask of them."""

import numpy as np
from numpy.typing import NDArray

from ..model.errors import InputError
from .columns import Numeric, Rows
from .kinds import infer
from .table import Table

Mask = NDArray[np.bool_]


def at_random(strata: Rows, share: float, seed: int) -> Mask:
    """That share of each stratum, rounded down, so that a rare class stays in training."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    sizes = np.bincount(strata)
    place = np.arange(len(strata)) - np.repeat(sizes.cumsum() - sizes, sizes)
    held = np.empty(len(strata), np.bool_)
    held[order] = place < np.repeat(np.floor(sizes * share), sizes)
    return held


def by_cluster(clusters: Rows, share: float, seed: int) -> Mask:
    """Whole clusters, at random: at least one, and as near that share of the rows as can be."""
    sizes = np.bincount(clusters)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(sizes))
    count = _nearest(sizes[order], share * len(clusters))
    return np.isin(clusters, order[:count])


def latest(times: NDArray, share: float) -> Mask:
    """The last rows in time. Rows of one moment stay together."""
    _, moments, sizes = np.unique(times, return_inverse=True, return_counts=True)
    return moments >= len(sizes) - _nearest(sizes[::-1], share * len(times))


def _nearest(sizes: Rows, wanted: float) -> int:
    """How many leading parts come nearest to `wanted` rows, leaving at least one part."""
    if not wanted or len(sizes) < 2:
        return 0
    return 1 + int(np.abs(sizes.cumsum()[:-1] - wanted).argmin())


def read_clusters(table: Table, name: str) -> Rows:
    """A column's values, numbered from 0 in order of first appearance."""
    column = table.text(name)
    _refuse_gaps(table, name, column.codes < 0)
    _, first, inverse = np.unique(column.codes, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def read_times(table: Table, name: str) -> NDArray:
    column = infer(table, name)
    if not isinstance(column, Numeric):
        raise InputError(
            f"Column {name!r} holds text such as {column.labels[0]!r}, which has no order in "
            "time. Split by a column of dates or numbers."
        )
    _refuse_gaps(table, name, np.isnan(column.values))
    return column.values


def _refuse_gaps(table: Table, name: str, missing: Mask) -> None:
    if missing.any():
        place = table.place(name, int(missing.argmax()))
        raise InputError(f"The value in {place} is missing, and every row needs one. Fill it in.")
