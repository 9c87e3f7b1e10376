"""What the schedules for streams and for datasets have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from ...model.events import Snapshot
from .losses import Slopes
from .options import DEFAULT_FEATURES, RefitOptions
from .pricing import Noise, noise_of, prices_for
from .sample import Sample
from .scan import Prices
from .search import Plan, rotation
from .tune import T
from .workbench import Workbench

STRICT_COST = 12.0
"""The feature cost where no held-out lessons say when to stop: chance rarely reaches it."""


class Schedule(ABC):
    """Decides which lessons each round sees, and when learning is over."""

    def __init__(self, bench: Workbench, options: RefitOptions) -> None:
        self.bench, self.options = bench, options
        self.limit = DEFAULT_FEATURES if options.max_features is None else options.max_features

    @property
    @abstractmethod
    def done(self) -> bool: ...

    @abstractmethod
    def sample(self) -> Sample | None:
        """The lessons that the model was last fitted to."""

    @abstractmethod
    def study(self) -> None: ...

    @abstractmethod
    def finish(self) -> Iterator[None]: ...

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @abstractmethod
    def restore(self, snapshot: Snapshot) -> None: ...

    def prices(self, sample: Sample, noise: Noise, cost: float) -> Prices:
        return prices_for(sample, noise, self.bench.size, self.options, cost)

    def plan(self, prices: Prices, noise: Noise, most: int) -> Plan:
        """A round that lets the model grow by a share of its size, up to `most`."""
        size = self.bench.size
        births = self.options.births or max(T.first, int(T.growth * size))
        moves = self.options.births or int(T.exch * births) + 2
        return Plan(prices, min(most, size + births), moves, 0.05 * noise.variance)

    def strict_round(self, sample: Sample, noise: Noise) -> tuple[bool, Noise]:
        """A round judged by its own lessons. Returns whether it gained, and the noise left."""
        plan = self.plan(self.prices(sample, noise, STRICT_COST), noise, self.limit)
        gain, slopes = self.bench.round(sample, plan)
        return gain > noise.variance, self.own_noise(sample, slopes)

    def own_noise(self, sample: Sample, slopes: Slopes) -> Noise:
        """The noise in lessons that were fitted, allowing for what the features absorbed."""
        noise = noise_of(sample, slopes)
        optimism = sample.lessons / max(
            sample.lessons - 2 * self.bench.size, 1 + sample.lessons / 4
        )
        variance = noise.variance * (1.0 if sample.loss.calibrated else optimism)
        return Noise(variance, min(noise.share * optimism, 1.0))

    def settled(self, idle_rounds: int) -> bool:
        """Whether every feature has been scanned, and a scout tried, since the last gain."""
        return idle_rounds > rotation(self.bench.size)
