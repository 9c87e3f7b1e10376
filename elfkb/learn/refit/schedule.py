"""What the schedules for streams and for datasets have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from ...model.events import Snapshot
from .losses import Slopes
from .options import DEFAULT_FEATURES, RefitOptions
from .pricing import EXACT, Noise, Prices, noise_of, prices_for
from .sample import Sample
from .search import Plan, Round, rotation
from .workbench import Workbench

_GROWTH, _FEWEST_BIRTHS = 0.4, 6


class Schedule(ABC):
    """Decides which lessons each round sees, at what prices, and when learning is over."""

    def __init__(self, bench: Workbench, options: RefitOptions) -> None:
        self.bench, self.options = bench, options
        self.limit = DEFAULT_FEATURES if options.max_features is None else options.max_features
        self.noise = Noise(0.0, 1.0)
        self.idle_rounds = 0

    @property
    @abstractmethod
    def done(self) -> bool: ...

    @abstractmethod
    def sample(self) -> Sample | None:
        """The lessons that rounds now see."""

    @abstractmethod
    def study(self) -> None: ...

    @abstractmethod
    def finish(self) -> Iterator[None]: ...

    def snapshot(self) -> Snapshot:
        return {"noise": list(self.noise), "idle_rounds": self.idle_rounds}

    def restore(self, snapshot: Snapshot) -> None:
        self.noise, self.idle_rounds = Noise(*snapshot["noise"]), snapshot["idle_rounds"]

    def prices(self, sample: Sample, *, strict: bool) -> Prices:
        return prices_for(sample, self.noise, self.bench.size, self.options, strict=strict)

    def plan(self, sample: Sample, most: int, *, strict: bool) -> Plan:
        """A round that lets the model grow by a share of its size, up to `most`."""
        size = self.bench.size
        births = self.options.births or max(_FEWEST_BIRTHS, int(_GROWTH * size))
        moves = self.options.births or births * 3 // 2 + 2
        prices = self.prices(sample, strict=strict)
        return Plan(prices, min(most, size + births), moves, 0.05 * self.noise.variance)

    def strict_round(self, sample: Sample, judge: Sample | None = None, drops: int = 0) -> Round:
        """A round whose own lessons say how much noise is left, with `drops` more moves."""
        plan = self.plan(sample, self.limit, strict=True)
        result = self.bench.round(sample, replace(plan, moves=plan.moves + drops), judge)
        self.count_round(result.gain > self.noise.variance)
        self.noise = self.own_noise(sample, self.bench.slopes(sample))
        return result

    def consolidate(self, sample: Sample, *, strict: bool) -> Iterator[None]:
        """At strict prices, weights that differ by no more than chance count as equal."""
        before, prices = self.bench.fit, self.prices(sample, strict=True)
        exact = self.noise.share <= EXACT
        noisy = strict and not exact
        yield from self.bench.consolidate(sample, prices.feature if noisy else 0.0, exact)
        if noisy and self.bench.fit is not before:
            self.bench.solve(sample, prices)

    def own_noise(self, sample: Sample, slopes: Slopes) -> Noise:
        """The noise in lessons that were fitted, allowing for what the features absorbed."""
        noise, lessons = noise_of(sample, slopes), sample.lessons
        optimism = lessons / max(lessons - 2 * self.bench.size, lessons / 4)
        variance = noise.variance * (1.0 if sample.loss.calibrated else optimism)
        return noise._replace(variance=variance, share=min(noise.share * optimism, 1.0))

    def count_round(self, gained: bool) -> None:
        self.idle_rounds = 0 if gained else self.idle_rounds + 1

    @property
    def settled(self) -> bool:
        """Whether every feature has been scanned, and scouts tried, since the last gain."""
        return self.idle_rounds > max(rotation(self.bench.size), 1)
