"""The schedule for a dataset: grow while set-aside lessons improve, then polish on all."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...model.events import Snapshot
from ..lessons import Batch, Dataset, joined
from .fit import Fit
from .options import RefitOptions
from .pricing import EXACT, Noise, noise_of
from .sample import Sample
from .scan import Prices
from .schedule import STRICT_COST, Schedule
from .losses import Slopes
from .search import place
from .tune import T
from .workbench import Workbench

_FEWEST_TO_SPLIT = 60
_MOST_ROUNDS = 200


@dataclass
class _State:
    stage: Literal["grow", "polish", "done"] = "grow"
    variance: float = 0.0
    share: float = 1.0
    best_loss: float | None = None
    stale_rounds: int = 0
    idle_rounds: int = 0
    rounds_left: int = _MOST_ROUNDS


class Table(Schedule):
    def __init__(
        self, bench: Workbench, options: RefitOptions, dataset: Dataset, seed: int
    ) -> None:
        super().__init__(bench, options)
        self.dataset, self.seed = dataset, seed
        self.state, self.best, self.kept = _State(), bench.fit, bench.fit
        self._last: Sample | None = None
        bench.clock.steps = len(dataset.lessons)

    @property
    def done(self) -> bool:
        return self.state.stage == "done"

    @cached_property
    def _all(self) -> Sample:
        return self.bench.sample([self.dataset.lessons])

    @cached_property
    def _split(self) -> tuple[Sample, Sample] | None:
        """The lessons to fit and those to judge by, unless there are too few."""
        lessons, clusters = self.dataset.lessons, self.dataset.clusters
        units = (
            np.arange(len(lessons))
            if clusters is None
            else np.unique(clusters, return_inverse=True)[1]
        )
        count = int(units.max()) + 1
        if len(lessons) < _FEWEST_TO_SPLIT or count < 4:
            return None
        ranks = np.random.default_rng(self.seed).permutation(count)
        aside = ranks[units] < max(T.val * count, 1)
        fitted, judged = (lessons.take(np.flatnonzero(side)) for side in (~aside, aside))
        return self.bench.sample([fitted]), self.bench.sample([judged])

    def sample(self) -> Sample:
        if self.state.stage == "grow" and self._split:
            return self._split[0]
        return self._last or self._all

    @property
    def _noise(self) -> Noise:
        return Noise(self.state.variance, self.state.share)

    def _prices(self) -> Prices:
        return self.prices(self.sample(), self._noise, T.cost if self._split else STRICT_COST)

    def study(self) -> None:
        state = self.state
        if state.best_loss is None:
            self._start()
        if state.stage == "polish":
            self._polish()
            state.rounds_left -= 1
            state.stage = "polish" if state.rounds_left else "done"
            return
        gained = self._grow()
        state.idle_rounds = 0 if gained else state.idle_rounds + 1
        state.rounds_left -= 1
        stale = 0 < self.options.patience <= state.stale_rounds
        if stale or self.settled(state.idle_rounds) or not state.rounds_left:
            self._end_growth()

    def _start(self) -> None:
        state, sample = self.state, self.sample()
        self.bench.centre(sample)
        judge = self._split[1] if self._split else sample
        slopes = self.bench.measure(judge)
        state.variance, state.share = noise_of(judge, slopes)
        state.best_loss, self.best, self.kept = slopes.loss, self.bench.fit, self.bench.fit
        if self.bench.size > self.limit:
            state.best_loss = 1e300

    def _grow(self) -> bool:
        state = self.state
        if not self._split:
            gained, (state.variance, state.share) = self.strict_round(self._all, self._noise)
            self.kept = self.bench.fit
            return gained
        fitted, judge = self._split
        gain, slopes = self.bench.round(
            fitted, self.plan(self._prices(), self._noise, self.limit), judge
        )
        assert state.best_loss is not None
        progress = slopes.loss < (1 - T.tol) * state.best_loss
        state.stale_rounds = 0 if progress else state.stale_rounds + 1
        if T.trace:
            print(
                self.bench.size,
                round(slopes.loss / judge.unexplained.loss, 4),
                round(gain / state.variance, 1),
                self._prices(),
            )
        if slopes.loss < state.best_loss:
            state.best_loss, self.best = slopes.loss, self.bench.fit
            state.variance, state.share = noise_of(judge, slopes)
        if self.best is self.bench.fit or slopes.loss - state.best_loss <= T.slack * self._doubt(
            judge, slopes
        ):
            self.kept = self.bench.fit
        return gain > max(T.stop * state.share * fitted.unexplained.loss, 0.5 * state.variance)

    def _doubt(self, judge: Sample, slopes: Slopes) -> float:
        """The standard error of the difference between the present loss and the best."""
        now, best = (place(judge, fit, 0.0)[1].scores for fit in (self.bench.fit, self.best))
        return float(np.sqrt(self.state.variance * ((now - best) ** 2 @ slopes.curvatures).sum()))

    def _end_growth(self) -> None:
        self.bench.go_back(self.kept, "the set-aside lessons were predicted better without it")
        self.state.stage, self.state.rounds_left = "polish", T.polish

    def _polish(self) -> None:
        self.bench.round(self.sample(), self.plan(self._prices(), self._noise, self.bench.size))

    def finish(self) -> Iterator[None]:
        if self.state.best_loss is None:
            self._start()
        if self.state.stage == "grow":
            self._end_growth()
        self.bench.solve(self._all, self._prices())
        if self.dataset.held_out is None:
            yield from self.bench.consolidate(self._all)

    def last_fit(self, held_out: Batch) -> Iterator[None]:
        self._last = self.bench.sample([joined([self.dataset.lessons, held_out])])
        self.bench.clock.steps = self._last.lessons
        self._polish()
        yield
        self.bench.solve(self._last, self._prices())
        yield from self.bench.consolidate(self._last)

    def snapshot(self) -> Snapshot:
        return (
            {"table": asdict(self.state)} | self.best.snapshot("best") | self.kept.snapshot("kept")
        )

    def restore(self, snapshot: Snapshot) -> None:
        self.state, self.best = _State(**snapshot["table"]), Fit.restored(snapshot, "best")
        self.kept = Fit.restored(snapshot, "kept")
