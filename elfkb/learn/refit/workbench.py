"""The features under search, with the operations that both schedules are made of."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...model.events import Frame, Snapshot
from ...model.model import Model
from ...model.output import Floats
from ...model.threads import Threads
from ..lessons import Batch
from .consolidate import consolidate
from .fit import UNNAMED, Change, Fit, Parents
from .ledger import Ledger
from .losses import Slopes
from .pricing import Prices
from .sample import Sample
from .search import Plan, Round, place, search, solve
from .slots import layout_of, to_rules

_CODES_AT_ONCE = 2**22
_CONSOLIDATIONS, _CONSOLIDATED_CELLS = 30, 100_000_000
"""Passes after the second stop at either limit. A pass reads each feature on each row."""


@dataclass
class Clock:
    steps: int = 0
    rounds: int = 0
    error: float | None = None
    squared_error: float | None = None


class Workbench:
    """Changes the features, and emits a frame whenever their set changes."""

    def __init__(
        self, model: Model, next_id: int, threads: int, emit: Callable[[Frame], None]
    ) -> None:
        self.layout, self.threads, self.emit = layout_of(model.vocabulary), Threads(threads), emit
        self.ledger, self.clock = Ledger(model, next_id), Clock()
        self.stopping: Callable[[], bool] = bool
        rules = to_rules(model.vocabulary, model.patterns)
        self.fit = replace(Fit.newborn(rules, np.array(model.weights)), ids=np.array(model.ids))
        self.fit.coverage[0] = 1.0
        self.spares = Parents.of(self.fit).take(slice(0))

    @property
    def size(self) -> int:
        return len(self.fit) - 1

    def sample(self, batches: Sequence[Batch]) -> Sample:
        return Sample(batches, self.layout, self.ledger.model.output, self.threads)

    def slopes(self, sample: Sample, fit: Fit | None = None) -> Slopes:
        return place(sample, fit or self.fit)[1].slopes

    def measure(self, sample: Sample, fit: Fit | None = None) -> Slopes:
        """The loss on `sample`, whose errors become the ones that frames show."""
        solution = place(sample, fit or self.fit)[1]
        misses, weights = sample.loss.misses(solution.scores), sample.loss.weights
        self.clock.error = float(weights @ misses) / sample.lessons
        self.clock.squared_error = float(weights @ misses**2) / sample.lessons
        return solution.slopes

    def centre(self, sample: Sample) -> None:
        """Start an untrained model from the best constant."""
        if not self.fit.weights.any():
            weights = self.fit.weights.copy()
            weights[0] = sample.baseline
            self.reweigh(replace(self.fit, weights=weights))

    def round(self, sample: Sample, plan: Plan, judge: Sample | None = None) -> Round:
        """Search once. The frame's error is measured on `judge`."""
        with self.threads.abandoning(self.stopping):
            result = search(sample, self.fit, self.spares, plan)
        self.clock.rounds += 1
        self.spares = result.spares
        if judge:
            self.measure(judge, result.change.fit)
        self._apply(result.change)
        return result

    def attempt(self, changes: Callable[[], bool]) -> bool:
        """Make changes, which leave no trace unless they return True."""
        before, emit, kept = self.snapshot(), self.emit, False
        frames: list[Frame] = []
        self.emit = frames.append
        try:
            kept = changes()
        finally:
            self.emit = emit
            if not kept:
                self.restore(before)
                frames.clear()
        for frame in frames:
            emit(frame)
        return kept

    def solve(self, sample: Sample, prices: Prices) -> None:
        self.reweigh(solve(sample, self.fit, prices, 1e-3 * prices.length))

    def reweigh(self, fit: Fit) -> None:
        self.fit = fit
        self.ledger.adopt(fit)

    def consolidate(self, sample: Sample, price: float, exact: bool) -> Iterator[None]:
        outside: set[bytes] = set()
        affordable = _CONSOLIDATED_CELLS // (len(self.fit) * len(sample.states))
        for _ in range(min(2 + affordable, _CONSOLIDATIONS)):
            if (change := consolidate(sample, self.fit, price, exact, outside)) is None:
                return
            self._apply(change)
            yield

    def go_back(self, earlier: Fit, reason: str) -> None:
        """Return to an earlier fit, reviving those of its features that have died."""
        alive = np.isin(earlier.ids, self.fit.ids)
        dead = earlier.take(~alive)
        fit = earlier.take(alive).joined(replace(dead, ids=np.full(len(dead), UNNAMED)))
        self._apply(Change(fit, reason, Parents.of(dead), np.arange(len(dead))))

    def bit_errors(self, sample: Sample) -> NDArray[np.float32]:
        covers, solution = place(sample, self.fit)
        chunks = (
            1 + len(covers) * self.fit.weights.shape[1] * self.layout.offsets[-1] // _CODES_AT_ONCE
        )
        return np.concatenate([
            self.ledger.bit_errors(sample.histograms(solution.slopes, chunk)[2])
            for chunk in np.array_split(covers, chunks)
        ])  # fmt: skip

    def warps(self, places: Sequence[int], bit_errors: NDArray[np.floating]) -> Floats:
        """The spread of some live features' bit errors over their `#` positions."""
        patterns = [self.ledger.model.patterns[place] for place in places]
        owners = np.repeat(np.arange(len(patterns)), [len(pattern) for pattern in patterns])
        errors = bit_errors.copy()
        errors[owners, np.array([bit for each in patterns for bit in each], np.int64)] = np.nan
        highest = np.fmax.reduce(errors, axis=1, initial=-np.inf)
        return np.maximum(highest - np.fmin.reduce(errors, axis=1, initial=np.inf), 0.0)

    def frame(self, note: str = "") -> Frame:
        clock, fit = self.clock, self.fit
        return Frame(
            clock.steps, clock.rounds, clock.steps, self.ledger.model, fit.warps, fit.coverage,
            clock.error, clock.squared_error, note=note,
        )  # fmt: skip

    def _apply(self, change: Change) -> None:
        if self.ledger.detailed and change.scan:
            scanned = change.parents.ids[: change.scan.live]
            errors = self.ledger.bit_errors(change.scan.histograms[: len(scanned)])
            warps = self.warps(np.searchsorted(self.fit.ids, scanned).tolist(), errors)
            kept = np.isin(scanned, change.fit.ids)
            known = change.fit.ids[change.fit.ids != UNNAMED]
            change.fit.warps[np.searchsorted(known, scanned[kept])] = warps[kept]
        self.fit, births, deaths = self.ledger.record(self.fit, change)
        if births or deaths:
            self.emit(replace(self.frame(), births=births, deaths=deaths))

    def snapshot(self) -> Snapshot:
        own = {"clock": asdict(self.clock), "next_id": self.ledger.next_id}
        patterns = {"patterns": [list(pattern) for pattern in self.ledger.model.patterns]}
        return own | patterns | self.fit.snapshot("fit") | self.spares.snapshot("spares")

    def restore(self, snapshot: Snapshot) -> None:
        self.clock, self.ledger.next_id = Clock(**snapshot["clock"]), snapshot["next_id"]
        self.fit, self.spares = Fit.restored(snapshot, "fit"), Parents.restored(snapshot, "spares")
        patterns = tuple(map(tuple, snapshot["patterns"]))
        self.ledger.model = replace(
            self.ledger.model, ids=self.fit.ids, patterns=patterns, weights=self.fit.weights
        )
