"""The schedule for a dataset.

probe    At strict prices, is there anything but noise? A tiny table gets no further.
explore  Grow at lenient prices, past a small limit, since pruning beats greedy growth.
fit      Within the limit, until the set-aside lessons stop improving.
distil   Try strict prices on the result, in case a few rules are the whole truth.
polish   Bring in the set-aside lessons, and keep the size.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Literal

import numpy as np

from ...model.events import Snapshot
from ...model.output import Floats
from ..lessons import Batch, Dataset, joined
from .fit import Fit
from .losses import Slopes
from .options import RefitOptions
from .partition import Partition
from .pricing import Noise, Prices, noise_of
from .sample import Sample
from .schedule import Schedule
from .search import place, solve
from .workbench import Workbench

_MOST_ROUNDS, _DISTIL_ROUNDS, _POLISH_ROUNDS = 200, 8, 2
_EXPLORED, _PRUNED_TO = 48, 0.7
"""The size that exploring may reach, and the share of it that each round then keeps."""
_PROGRESS, _GAIN = 0.001, 0.01
"""The shares by which a round must lower the set-aside loss, and the fitted loss, to count."""
_DOUBTS = 2.0
"""A later model is kept unless it is worse than the best by this many standard errors."""
_HOPE = 2.5
"""The standard errors by which further strict rounds may yet better a short model."""
_CLEAR = 6.0
"""If its middling rule earns this many times its price, a short model is as likely true as not."""
_CLEAN, _SEPARABLE = 0.15, 0.3
"""If the classes separate and under the first share of the set-aside loss is left, no lesson is
noise. Only the second share of the strict prices is then asked, so that rare cases count."""
_THINNED = np.inf, 16, 10, 4
"""Where classes separate, the loss is flat and a short model easily missed. It is sought again
after pruning gradually to each of these sizes."""

Stage = Literal["start", "probe", "explore", "fit", "distil", "polish", "done"]


@dataclass
class _State:
    stage: Stage = "start"
    strict: bool = True
    best_loss: float | None = None
    relaxed: float = 1.0  # a factor on the ridge of the final weights
    separable: bool = False
    stale_rounds: int = 0
    rounds_left: int = _MOST_ROUNDS


class Table(Schedule):
    def __init__(self, bench: Workbench, options: RefitOptions, data: Dataset, seed: int) -> None:
        super().__init__(bench, options)
        self.parts = Partition(data.lessons, data.clusters, seed, bench.sample)
        self.awaits_last_fit = data.held_out is not None
        self.state, self.best, self.kept = _State(), bench.fit, bench.fit
        bench.clock.steps = len(data.lessons)

    @property
    def done(self) -> bool:
        return self.state.stage == "done"

    def sample(self) -> Sample:
        return self.parts.searched if self.state.stage in ("polish", "done") else self.parts.fitted

    def prices(self, sample: Sample, *, strict: bool) -> Prices:
        prices = super().prices(sample, strict=strict)
        if not strict:
            return prices
        # A stream soon refutes a condition that fits by chance. A table never does.
        length = prices.length + self.options.length_cost * self.noise.variance
        share = _SEPARABLE if self.state.separable else 1.0
        return prices._replace(feature=share * prices.feature, length=share * length)

    def study(self) -> None:
        state = self.state
        if state.stage == "start":
            self._start()
        stage = state.stage
        rounds = {"probe": self._probe, "distil": self._distil, "polish": self._polish}
        rounds.get(stage, self._grow)()
        if state.stage != stage:
            return
        state.rounds_left -= 1
        stale = 0 < self.options.patience <= state.stale_rounds
        if stage == "polish":
            state.stage = "polish" if state.rounds_left else "done"
        elif stale or self.settled or state.rounds_left <= 0:
            self._end_growth()

    def finish(self) -> Iterator[None]:
        if self.state.stage == "start":
            self._start()
        if self.state.stage in ("probe", "explore", "fit"):
            self._end_growth()
        self.state.stage = "done" if self.done else "polish"
        if self.bench.size > self.limit:
            self._polish()
        yield from self._complete(consolidated=not self.awaits_last_fit)

    def last_fit(self, held_out: Batch) -> Iterator[None]:
        lessons = joined([self.parts.lessons, held_out])
        self.parts = Partition(lessons, None, self.parts.seed, self.bench.sample)
        self.bench.clock.steps = len(lessons)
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

    def _start(self) -> None:
        self.bench.centre(self.parts.probed)
        self.noise = self.own_noise(self.parts.probed, self.bench.measure(self.parts.probed))
        self.kept, self.state.stage = self.bench.fit, "probe"

    def _probe(self) -> None:
        self.strict_round(self.parts.probed, self.parts.judge)
        self.kept = self.bench.fit
        if self.parts.splits and self.bench.size:
            self.state.stage = "explore" if self.limit < _EXPLORED else "fit"
            self.state.strict = False
            self._judge()

    def _grow(self) -> None:
        state, fitted, size = self.state, self.parts.fitted, self.bench.size
        room = _EXPLORED if state.stage == "explore" else int(_PRUNED_TO * size)
        plan = self.plan(fitted, max(self.limit, room), strict=False)
        gain = self.bench.round(fitted, plan, self.parts.judge).gain
        loss = self.noise.stake * fitted.unexplained.loss
        self.count_round(gain > max(_GAIN * loss, 0.5 * self.noise.variance))
        before = state.best_loss
        self._judge()
        if self.bench.size <= self.limit:
            return
        self.kept = self.bench.fit
        slowing = self.bench.size >= _EXPLORED and (state.best_loss or 0) > 0.9 * (before or 0)
        if state.stage == "fit" or slowing or self.idle_rounds or state.stale_rounds > 1:
            state.stage, state.best_loss, state.stale_rounds, self.idle_rounds = "fit", None, 0, 0

    def _judge(self) -> None:
        state, judge = self.state, self.parts.judge
        now = place(judge, self.bench.fit)[1]
        loss, best = now.slopes.loss, np.inf if state.best_loss is None else state.best_loss
        state.stale_rounds = 0 if loss < (1 - _PROGRESS) * best else state.stale_rounds + 1
        if loss < best:
            state.best_loss, self.best, self.kept = loss, self.bench.fit, self.bench.fit
            self.noise = _unshrunk_noise(judge, now.scores, now.slopes)
        elif self._within(self.bench.fit, self.best, _DOUBTS):
            self.kept = self.bench.fit

    def _within(self, fit: Fit, rival: Fit, doubts: float) -> bool:
        """Whether `fit` is worse than `rival` by at most so many standard errors."""
        other, own = (place(self.parts.judge, each)[1] for each in (rival, fit))
        change = own.scores - other.scores
        expected = self.noise.variance * (change**2 @ own.slopes.curvatures).sum()
        # With heavy tails, a few lessons make the difference, and it is less certain.
        seen = ((change * (own.slopes.errors + other.slopes.errors) / 2).sum(axis=0) ** 2).sum()
        return own.slopes.loss - other.slopes.loss <= doubts * np.sqrt(max(expected, seen))

    def _end_growth(self) -> None:
        self.bench.go_back(self.kept, "the set-aside lessons were predicted better without it")
        self.state.stage = "polish" if self.state.strict else "distil"
        self.state.rounds_left = _POLISH_ROUNDS

    def _distil(self) -> None:
        before = self.noise, self.idle_rounds
        self.state.separable = self.noise.share < _CLEAN and self._separates(self.parts.fitted)
        self.state.relaxed, grown = self._relax()
        try:
            self.state.strict = any(
                self.bench.attempt(partial(self._strict_does_as_well, grown, before[0], size))
                for size in _THINNED[: None if self.state.separable else 1]
            )
        finally:
            if not self.state.strict:
                self.noise, self.idle_rounds = before
        self.state.stage = "polish"

    def _relax(self) -> tuple[float, Fit]:
        """Hard shrinkage finds good features, but their weights may do better with less."""
        factor, fit, prices = 1.0, self.bench.fit, self.prices(self.parts.fitted, strict=False)
        while self.options.shrinkage is None and factor > 0.01:
            looser = prices._replace(ridge=prices.ridge * factor / 3)
            bolder = solve(self.parts.fitted, fit, looser, 0.1 * prices.length)
            if not self._within(bolder, fit, -0.5):
                break
            factor, fit = factor / 3, bolder
        return factor, fit

    def _strict_does_as_well(self, grown: Fit, noise: Noise, thinned: float) -> bool:
        fitted, self.noise, self.idle_rounds = self.parts.fitted, noise, 0
        while self.bench.size > thinned:
            most = int(_PRUNED_TO * self.bench.size)
            self.bench.round(fitted, self.plan(fitted, most, strict=False), self.parts.judge)
        for _ in range(_DISTIL_ROUNDS):
            result = self.strict_round(fitted, self.parts.judge, self.bench.size)
            # Where strict prices prune little, the rules are strong and nothing is to be gained.
            if self.bench.size > min(_EXPLORED, 0.7 * self.limit):
                return False
            doubts = self._benefit_of_doubt(result.earnings)
            hope = _HOPE + (_DOUBTS if self.state.separable else doubts)
            if not self._within(self.bench.fit, grown, hope):
                return False
            if self.idle_rounds:
                break
        return self._within(self.bench.fit, grown, doubts)

    def _benefit_of_doubt(self, earnings: Floats) -> float:
        """A few true rules separate the classes, or each stand far above chance. The strongest
        of many weak effects do neither, and must beat the grown model clearly."""
        if self._separates(self.parts.fitted):
            return _DOUBTS
        middling = np.quantile(earnings, 0.5, method="lower") if len(earnings) else 0.0
        return float(_DOUBTS * np.log2(np.clip(middling / _CLEAR, 0.65, 2.0)))

    def _separates(self, sample: Sample) -> bool:
        scores = place(sample, self.bench.fit)[1].scores
        return sample.loss.calibrated and bool(sample.loss.misses(scores).max() < 0.5)

    def _polish(self) -> None:
        sample, most = self.parts.searched, min(self.bench.size, self.limit)
        self.bench.round(sample, self.plan(sample, most, strict=self.state.strict))

    def _complete(self, consolidated: bool) -> Iterator[None]:
        sample = self.parts.whole()
        prices = self.prices(sample, strict=self.state.strict)
        relaxed = 1.0 if self.state.strict else self.state.relaxed
        self.bench.solve(sample, prices._replace(ridge=relaxed * prices.ridge))
        if consolidated:
            yield from self.consolidate(sample, strict=self.state.strict)


def _unshrunk_noise(sample: Sample, scores: Floats, slopes: Slopes) -> Noise:
    """The noise with the scores stretched as far as helps. What shrinkage itself costs
    must not be taken for noise, which would call for yet more shrinkage."""
    centre = (scores @ slopes.curvatures)[:, None] / (slopes.curvatures.sum() or 1.0)
    best = 1.0
    for stretch in (1.2, 1.5, 2.0, 3.0, 5.0):
        bolder = sample.loss.slopes(centre + stretch * (scores - centre))
        if bolder.loss >= slopes.loss:
            break
        best, slopes = stretch, bolder
    return noise_of(sample, slopes)._replace(stretch=best)
