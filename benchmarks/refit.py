"""`refit` on streams, with its defaults, over 20 seeds.

A model counts as exact if its largest error on 50,000 fresh states is under 1e-6.
"""

from collections.abc import Iterator
from statistics import median
from typing import Any

import elfkb

from .harness import Figure, Settings, main

TARGET_FEATURES = 9


def measure(settings: Settings) -> Iterator[Figure]:
    seeds = range(2 if settings.quick else 20)
    cases: dict[str, tuple[Any, float]] = {
        "Table 2's target": (lambda seed: {}, 0.95),
        "Table 2's target, from errors alone": (lambda seed: {"errors_only": True}, 0.95),
        "Random targets": (lambda seed: {"target_seed": seed}, 0.8),
    }
    for name, (options, share) in cases.items():
        runs = [elfkb.fit("artificial", steps=2000, seed=seed, **options(seed)) for seed in seeds]
        exact = sum(r.metrics["max_error"] < 1e-6 and r.model.size <= TARGET_FEATURES for r in runs)
        yield Figure(
            f"{name}: seeds exact in at most 9 features after 2,000 points",
            f"{exact} of {len(runs)}",
            target=f"{share * len(runs):.0f}",
            met=exact >= share * len(runs),
        )
    runs = [elfkb.fit("multiplexer", steps=10**8, seed=seed) for seed in seeds]
    worst = max(run.metrics["noise_free_error"] for run in runs)
    yield Figure(
        "Noisy 11-multiplexer: error against the noise-free target, worst seed",
        worst,
        target="under 0.02",
        met=worst < 0.02,
    )
    yield Figure(
        "Noisy 11-multiplexer: median steps when it stopped itself", median(r.steps for r in runs)
    )
    yield Figure("Noisy 11-multiplexer: most features", max(run.model.size for run in runs))


if __name__ == "__main__":
    main(measure)
