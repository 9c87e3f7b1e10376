"""A set of lessons, laid out for fitting."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...model.output import Floats, Output
from ...model.threads import Threads
from ..lessons import Batch
from .columns import Columns
from .histograms import accumulate, channels, fill
from .losses import Mixed, Slopes, loss_for
from .slots import Ints, Layout


class Sample:
    """`batches` holds targets, preferences, or one batch of each in that order."""

    def __init__(
        self, batches: Sequence[Batch], layout: Layout, output: Output, threads: Threads
    ) -> None:
        self.layout, self.threads = layout, threads
        self.lessons = sum(map(len, batches))
        losses = [loss_for(batch, output.link, threads) for batch in batches]
        self.loss = losses[0] if len(losses) == 1 else Mixed(*losses)
        self.weighted = any(batch.weights is not None for batch in batches)
        self.baseline = self.loss.baseline(output.width)
        states = [batch.states for batch in batches]
        self.states = np.ascontiguousarray(states[0] if len(states) == 1 else np.vstack(states))
        self.columns = self.columns_of(np.arange(len(self.states)))
        self.placed: tuple[Floats, Ints, Floats, Slopes] | None = None
        """The weights last placed on these lessons, with their covers, scores and slopes."""

    @cached_property
    def unexplained(self) -> Slopes:
        """The loss of the best constant, which gives the scale of everything else."""
        return self.loss.slopes(np.repeat(self.baseline[:, None], len(self.states), axis=1))

    def columns_of(self, rows: Ints) -> Columns:
        return Columns(self.layout, self.states, rows, self.threads)

    def scores(self, covers: Ints, weights: Floats) -> Floats:
        return self.columns.scores(covers, weights)[:, : len(self.states)]

    def coverage(self, covers: Ints) -> Floats:
        if not self.weighted:
            return np.bitwise_count(covers.view(np.uint64)).sum(axis=1) / len(self.states)
        weights = self.loss.row_weights()
        return np.minimum(self.columns.sums(covers, weights[None])[:, 0] / weights.sum(), 1.0)

    def histograms(self, slopes: Slopes, covers: Ints) -> tuple[Floats, Floats, Floats]:
        """The rows' channels, their histogram, and each cover's histogram."""
        values = channels(slopes.errors, slopes.curvatures)
        whole = np.zeros((len(values), self.layout.offsets[-1], 2))
        given = self.layout.offsets, self.states, values, self.columns.present
        accumulate(*given, 1.0, whole)
        histograms = np.empty((len(covers), *whole.shape))
        self.threads.split(
            len(covers),
            self.states.size / 5 + whole.size,
            lambda part: fill(*given, whole, covers[part], histograms[part]),
        )
        return values, whole, histograms
