"""The schedule for a stream: take in lessons, test on them, then study the window."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from ...model.events import Snapshot
from ..lessons import Batch
from .fit import Fit
from .options import RefitOptions
from .pricing import EXACT, noise_of
from .sample import Sample
from .schedule import Schedule
from .window import Window
from .workbench import Workbench

_CONVINCING = 2_000
"""Lessons that must come in before the stream can be called exact, or stale."""
_PROGRESS = 0.002
"""The share by which the loss on new lessons must fall to count as progress."""
_ROWS_PER_INTAKE, _ROWS_TO_FINISH = 400_000, 4_000_000
"""Rounds are repeated until they have read this many rows, or have settled."""
_LARGE = 400


@dataclass
class _State:
    due: int
    rounds_left: int = 0
    exact_lessons: int = 0
    stale_intakes: int = 0
    framed_at: int = 0
    bootstrapped: bool = False


class Stream(Schedule):
    def __init__(self, bench: Workbench, options: RefitOptions) -> None:
        super().__init__(bench, options)
        self.state, self.window, self.fresh = _State(options.least_steps), Window(), Window()
        self.anchor = bench.fit  # the last fit that made progress
        self._sample: Sample | None = None

    @property
    def wanted(self) -> int:
        return 0 if self.state.rounds_left else self.state.due - self.bench.clock.steps

    @property
    def done(self) -> bool:
        state, patience = self.state, self.options.patience
        if state.bootstrapped or state.rounds_left or not patience:
            return False
        return state.exact_lessons >= 2 * _CONVINCING or state.stale_intakes >= patience

    def learn(self, batch: Batch) -> None:
        self.fresh.add(batch)
        self.bench.clock.steps += len(batch)
        self.state.bootstrapped |= batch.bootstrapped

    def sample(self) -> Sample | None:
        if self._sample is None and (batches := self.window.batches()):
            self._sample = self.bench.sample(batches)
        return self._sample

    def study(self) -> None:
        state, clock = self.state, self.bench.clock
        if not state.rounds_left:
            # A large model's rounds are dear, and fresher self-play is then worth more.
            few = 3 if self.bench.size < _LARGE else 1
            self._take_in(_ROWS_PER_INTAKE, few if state.bootstrapped else 12)
        before = self.bench.fit.ids
        self._round()
        if self.bench.fit.ids.tolist() != before.tolist():
            state.framed_at = clock.steps
        elif not state.rounds_left and clock.steps >= 1.25 * state.framed_at:
            state.framed_at = clock.steps
            self.bench.emit(self.bench.frame())

    def finish(self) -> Iterator[None]:
        if not self.bench.clock.steps:
            return
        self._take_in(0 if self.state.bootstrapped else _ROWS_TO_FINISH, 100)
        while self.state.rounds_left:
            self._round()
            yield
        sample = self.sample()
        assert sample is not None
        self.bench.solve(sample, self.prices(sample, strict=True))
        yield from self.consolidate(sample, strict=True)

    def _take_in(self, rows: int, most_rounds: int) -> None:
        state, steps, size = self.state, self.bench.clock.steps, self.options.window
        if batches := self.fresh.batches():
            self._test(self.bench.sample(batches))
            for batch in batches:
                self.window.add(batch)
            # Bootstrapped targets go stale, soonest while the model is young.
            self.window.trim(min(size, max(steps // 2, 256)) if state.bootstrapped else size)
            self.fresh, self._sample = Window(), None
        sample = self.sample()
        assert sample is not None
        self.bench.centre(sample)
        self.noise = self.own_noise(sample, self.bench.slopes(sample))
        state.rounds_left = min(max(rows // len(sample.states), 1), most_rounds)
        self.idle_rounds = 0
        gap = min(steps // (8 if state.bootstrapped else 2), self.options.round_steps or size // 4)
        state.due = steps + max(gap, self.options.least_steps)

    def _test(self, fresh: Sample) -> None:
        state, slopes = self.state, self.bench.measure(fresh)
        exact = noise_of(fresh, slopes).share <= EXACT
        state.exact_lessons = state.exact_lessons + fresh.lessons if exact else 0
        if state.bootstrapped:
            return
        if slopes.loss < (1 - _PROGRESS) * self.bench.slopes(fresh, self.anchor).loss:
            self.anchor, state.stale_intakes = self.bench.fit, 0
        elif self.bench.clock.steps >= _CONVINCING:
            state.stale_intakes += 1

    def _round(self) -> None:
        state, sample = self.state, self.sample()
        assert sample is not None
        self.strict_round(sample)
        state.rounds_left -= 1
        if self.noise.share <= EXACT:
            list(self.consolidate(sample, strict=True))
        if self.noise.share <= EXACT or self.settled:
            state.rounds_left = 0

    def snapshot(self) -> Snapshot:
        lessons = self.window.snapshot("window") | self.fresh.snapshot("fresh")
        own = {"stream": asdict(self.state)} | self.anchor.snapshot("anchor")
        return super().snapshot() | own | lessons

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self.state, self.anchor = _State(**snapshot["stream"]), Fit.restored(snapshot, "anchor")
        self.window.restore(snapshot, "window")
        self.fresh.restore(snapshot, "fresh")
        self._sample = None
