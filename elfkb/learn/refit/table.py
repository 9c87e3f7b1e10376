"""The schedule for a dataset: grow while set-aside lessons improve, then polish on all."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...model.events import Snapshot
from ...model.output import Floats
from ..lessons import Batch, Dataset, Indexes, joined
from .fit import Fit
from .losses import Slopes
from .options import RefitOptions
from .pricing import noise_of
from .sample import Sample
from .schedule import Schedule
from .search import place
from .workbench import Workbench

_SET_ASIDE = 0.15
_FEWEST_TO_SPLIT = 60
_MOST_SEARCHED = 200_000
"""More lessons than this barely change which features are found. Weights are fitted to all."""
_MOST_ROUNDS, _POLISH_ROUNDS = 200, 2
_PROGRESS, _GAIN = 0.001, 0.01
"""The shares by which a round must lower the set-aside loss, and the fitted loss, to count."""
_DOUBTS = 2.0
"""A later model is kept unless it is worse than the best by this many standard errors."""


@dataclass
class _State:
    stage: Literal["start", "probe", "grow", "polish", "done"] = "start"
    best_loss: float | None = None
    stale_rounds: int = 0
    rounds_left: int = _MOST_ROUNDS


class Table(Schedule):
    """Probing at strict prices tells signal from noise, and is all that a tiny table gets."""

    def __init__(self, bench: Workbench, options: RefitOptions, data: Dataset, seed: int) -> None:
        super().__init__(bench, options)
        self.dataset, self.seed = data, seed
        self.state, self.best, self.kept = _State(), bench.fit, bench.fit
        self._all_lessons = data.lessons
        bench.clock.steps = len(data.lessons)

    @property
    def done(self) -> bool:
        return self.state.stage == "done"

    def sample(self) -> Sample:
        early = self.state.stage in ("start", "probe", "grow")
        return self._split[0] if early and self._split else self._searched

    def study(self) -> None:
        state = self.state
        if state.stage == "start":
            self._start()
        {"probe": self._probe, "grow": self._grow, "polish": self._polish}[state.stage]()
        state.rounds_left -= 1
        stale = 0 < self.options.patience <= state.stale_rounds
        if state.stage == "polish":
            state.stage = "polish" if state.rounds_left else "done"
        elif stale or self.settled or not state.rounds_left:
            self._end_growth()

    def finish(self) -> Iterator[None]:
        if self.state.stage == "start":
            self._start()
        if self.state.stage in ("probe", "grow"):
            self._end_growth()
        yield from self._complete(consolidated=self.dataset.held_out is None)

    def last_fit(self, held_out: Batch) -> Iterator[None]:
        self._all_lessons = joined([self.dataset.lessons, held_out])
        self.bench.clock.steps = len(self._all_lessons)
        del self._searched
        self._polish()
        yield
        yield from self._complete(consolidated=True)

    def snapshot(self) -> Snapshot:
        fits = self.best.snapshot("best") | self.kept.snapshot("kept")
        return super().snapshot() | {"table": asdict(self.state)} | fits

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self.state = _State(**snapshot["table"])
        self.best, self.kept = Fit.restored(snapshot, "best"), Fit.restored(snapshot, "kept")

    @cached_property
    def _split(self) -> tuple[Sample, Sample] | None:
        """The lessons to fit and those to judge by, unless there are too few."""
        lessons, clusters = self.dataset.lessons, self.dataset.clusters
        units = np.arange(len(lessons))
        if clusters is not None:
            units = np.unique(clusters, return_inverse=True)[1]
        count = int(units.max()) + 1
        if len(lessons) < _FEWEST_TO_SPLIT or count < 4:
            return None
        aside = np.random.default_rng(self.seed).permutation(count)[units] < _SET_ASIDE * count
        return self._sample_of(np.flatnonzero(~aside)), self._sample_of(np.flatnonzero(aside))

    @cached_property
    def _searched(self) -> Sample:
        return self._sample_of(np.arange(len(self._all_lessons)))

    def _sample_of(self, lessons: Indexes) -> Sample:
        if len(lessons) > _MOST_SEARCHED:
            rng = np.random.default_rng(self.seed)
            lessons = np.sort(rng.choice(lessons, _MOST_SEARCHED, replace=False))
        return self.bench.sample([self._all_lessons.take(lessons)])

    def _start(self) -> None:
        self.bench.centre(self.sample())
        self.noise = self.own_noise(self.sample(), self.bench.measure(self.sample()))
        self.kept, self.state.stage = self.bench.fit, "probe"

    def _probe(self) -> None:
        self.strict_round(self.sample(), self._split[1] if self._split else self.sample())
        self.kept = self.bench.fit
        if self._split and self.bench.size:
            self.state.stage = "grow"
            self._judge(self._split[1])

    def _grow(self) -> None:
        assert self._split is not None
        fitted, judge = self._split
        gain = self.bench.round(fitted, self.plan(fitted, self.limit, strict=False), judge)
        loss = self.noise.share * fitted.unexplained.loss
        self.count_round(gain > max(_GAIN * loss, 0.5 * self.noise.variance))
        self._judge(judge)

    def _judge(self, judge: Sample) -> None:
        state, now = self.state, place(judge, self.bench.fit, 0.0)[1]
        loss, best = now.slopes.loss, np.inf if state.best_loss is None else state.best_loss
        state.stale_rounds = 0 if loss < (1 - _PROGRESS) * best else state.stale_rounds + 1
        if loss < best:
            state.best_loss, self.best, self.kept = loss, self.bench.fit, self.bench.fit
            self.noise = noise_of(judge, _unshrunk(judge, now.scores, now.slopes))
            return
        change = now.scores - place(judge, self.best, 0.0)[1].scores
        doubt = np.sqrt(self.noise.variance * (change**2 @ now.slopes.curvatures).sum())
        if loss - best <= _DOUBTS * doubt:
            self.kept = self.bench.fit

    def _end_growth(self) -> None:
        self.bench.go_back(self.kept, "the set-aside lessons were predicted better without it")
        self.state.stage, self.state.rounds_left = "polish", _POLISH_ROUNDS

    def _polish(self) -> None:
        most = min(self.bench.size, self.limit)
        self.bench.round(self._searched, self.plan(self._searched, most, strict=self._strict))

    def _complete(self, consolidated: bool) -> Iterator[None]:
        sample = self._searched
        if sample.lessons < len(self._all_lessons):
            sample = self.bench.sample([self._all_lessons])
        self.bench.solve(sample, self.prices(sample, strict=self._strict))
        if consolidated:
            yield from self.bench.consolidate(sample)

    @property
    def _strict(self) -> bool:
        return self.state.best_loss is None


def _unshrunk(sample: Sample, scores: Floats, slopes: Slopes) -> Slopes:
    """The loss with the scores stretched as far as helps, so that what shrinkage itself
    costs is not taken for noise, which would call for yet more shrinkage."""
    centre = (scores @ slopes.curvatures)[:, None] / (slopes.curvatures.sum() or 1.0)
    for stretch in (1.2, 1.5, 2.0, 3.0, 5.0):
        bolder = sample.loss.slopes(centre + stretch * (scores - centre))
        if bolder.loss >= slopes.loss:
            break
        slopes = bolder
    return slopes
