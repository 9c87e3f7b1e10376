"""The paper method on the first report's stream tasks: what it learns, and how fast.

Our rates are wall-clock, from the call that starts a run to its return, so they include making
the stream, storing the run and scoring it. Vowpal Wabbit's plain linear learner reads the same
stream from a text file that is already written, with numbered features and its own reader thread,
on one core or all. River's Hoeffding tree gets ready-made dicts. Each peer keeps its best pass.
Storage's cost compares runs of equal steps, about ten seconds long, with and without a file.
"""

import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from elfkb_tasks.artificial import Artificial

import elfkb
from elfkb import Errors, Lessons, Model, Outcome, Targets

from .harness import Figure, Settings, main, timed

EXACT = 1e-6


class Scaled(Artificial):
    scale: float = 1.0

    def lessons(self, model: Model, rng: np.random.Generator, count: int) -> Lessons:
        lessons: Any = super().lessons(model, rng, count)
        return Targets(lessons.states, self.scale * lessons.targets)


class Plain(Artificial):
    """The same task as a plug-in that works on one state at a time, in plain Python."""

    def lessons(self, model: Model, rng: np.random.Generator, count: int) -> Lessons:
        features = list(zip(self.target.patterns, self.target.weights[:, 0].tolist(), strict=True))
        states, targets = rng.integers(4, size=(count, 10)), []
        for state in states.tolist():
            ones = {4 * variable + value for variable, value in enumerate(state)}
            targets.append(sum(weight for zeros, weight in features if ones.isdisjoint(zeros)))
        return Errors(states, np.array(targets) - model.predict(states))


def fit(task: Any = "artificial", kb: Path | None = None, **options: Any) -> Outcome:
    return elfkb.fit(task, kb, method="paper", **options)


def learning(quick: bool) -> Iterator[Figure]:
    runs = [fit(seed=seed) for seed in range(10)]
    solved = sum(run.metrics["mean_error"] < EXACT for run in runs)
    yield Figure("Artificial: seeds of 10 solved", solved, target="at least 9", met=solved >= 9)
    for name, theirs, values in (
        ("features created", 63, [run.created for run in runs]),
        ("features deleted", 20, [run.deleted for run in runs]),
        ("steps", None, [run.steps for run in runs]),
    ):
        spread = f"{statistics.median(values):,.0f} ({min(values):,} to {max(values):,})"
        yield Figure(f"Artificial: median {name}", spread, "the report" if theirs else "", theirs)
    for batch in (1000,) if quick else (1000, 1):
        error = fit(errors_only=True, batch=batch).metrics["mean_error"]
        name = f"Artificial, errors only in batches of {batch:,}: mean error"
        yield Figure(name, error, target="under 1e-6", met=error < EXACT)
    for scale in (1e6, 1e-6):
        same = 0
        for seed, plain in enumerate(runs):
            run = fit(Scaled, scale=scale, seed=seed)
            same += (run.steps, run.model.patterns) == (plain.steps, plain.model.patterns)
        name = f"Artificial times {scale:g}: seeds with the same steps and rules"
        yield Figure(name, same, target="all 10", met=same == 10)
    run = fit("multiplexer")
    error = run.metrics["mean_error"]
    name = "Noisy 11-multiplexer"
    yield Figure(f"{name}: mean error", error, target="near 0.25", met=abs(error - 0.25) < 0.01)
    yield Figure(f"{name}: features alive, of created", f"{run.model.size} of {run.created}")


def stream(count: int) -> tuple[list[list[int]], list[float]]:
    task = Artificial()
    lessons: Any = task.lessons(task.target, np.random.default_rng(0), count)
    return lessons.states.tolist(), lessons.targets.tolist()


def vowpal_wabbit_rate(folder: Path, count: int) -> float:
    from vowpalwabbit import Workspace

    file = folder / "stream.vw"
    with file.open("w") as text:
        for state, target in zip(*stream(count), strict=True):
            ones = " ".join(str(4 * variable + value) for variable, value in enumerate(state))
            text.write(f"{target:.6f} | {ones}\n")

    def learn() -> None:
        learner = Workspace(arg_list=["--data", str(file), "--quiet"])
        assert learner.get_weighted_examples() == count
        learner.finish()

    # Its two threads can do better on one core than on several, where they contend.
    cores = os.sched_getaffinity(0)
    times = []
    for allowed in [{min(cores)}, cores] * 3:
        os.sched_setaffinity(0, allowed)
        times.append(timed(learn)[1])
    return count / min(times)


def river_rate(count: int) -> float:
    from river.tree import HoeffdingTreeRegressor

    states, targets = stream(count)
    rows = [dict(enumerate(state)) for state in states]

    def learn() -> None:
        tree = HoeffdingTreeRegressor(nominal_attributes=list(range(10)))
        for row, target in zip(rows, targets, strict=True):
            tree.learn_one(row, target)

    return count / min(timed(learn)[1] for _ in range(3))


def storage_cost(task: str, folder: Path, seconds: float, **options: Any) -> tuple[float, float]:
    """The steps a second with storage, and the share of time that storage adds."""
    steps = fit(task, time=seconds, **options).steps
    kb = folder / f"{task}.db"
    pairs = [
        [timed(lambda kb=each: fit(task, kb, steps=steps, **options))[1] for each in (kb, None)]
        for _ in range(2)
    ]
    stored, bare = np.min(pairs, axis=0)
    return steps / stored, stored / bare - 1


def speed(folder: Path, quick: bool) -> Iterator[Figure]:
    kb = folder / "runs.db"
    fit(kb=kb, steps=1000)
    peers = {
        "Vowpal Wabbit": (vowpal_wabbit_rate(folder, 100_000 if quick else 1_000_000), 8),
        "river's Hoeffding tree": (river_rate(5_000 if quick else 100_000), 100),
    }
    steps, seconds = timed(lambda: sum(fit(kb=kb, seed=seed).steps for seed in range(10)))
    length = 0.5 if quick else 10
    long_rate, cost = storage_cost("artificial", folder, length, stop_early=False)
    for what, rate in (("a ten-second run", long_rate), ("ten runs until exact", steps / seconds)):
        for peer, (theirs, target) in peers.items():
            ratio = rate / theirs
            name = f"Steps a second with storage, {what}"
            yield Figure(name, rate, peer, theirs, ratio, f"{target} times", ratio >= target)
    costs = {
        "artificial": cost,
        "noisy multiplexer": storage_cost("multiplexer", folder, length)[1],
    }
    for task, share in costs.items():
        name = f"Time that storage adds to a ten-second run, {task}"
        yield Figure(name, f"{share:.1%}", target="at most 5%", met=share <= 0.05)

    count = 5_000 if quick else 100_000
    _, seconds = timed(lambda: fit(Plain, kb, steps=4 * count, batch=1000))
    yield Figure("Steps a second, a plain-Python plug-in", 4 * count / seconds)
    yield from single_calls(kb, count)


def single_calls(kb: Path, count: int) -> Iterator[Figure]:
    states, targets = stream(count)
    codes = np.array(states, np.uint8)
    with elfkb.embed(Artificial().vocabulary(), kb, method="paper") as elf:

        def learn() -> None:
            for state, target in zip(codes, targets, strict=True):
                elf.correct(state, target - elf.predict(state))

        both = timed(learn)[1]
        alone = timed(lambda: [elf.predict(state) for state in codes])[1]
    yield Figure("Embedded: microseconds for one predict", 1e6 * alone / count)
    yield Figure("Embedded: microseconds for one predict and one correct", 1e6 * both / count)


def measure(settings: Settings) -> Iterator[Figure]:
    yield from learning(settings.quick)
    with tempfile.TemporaryDirectory() as folder:
        yield from speed(Path(folder), settings.quick)


if __name__ == "__main__":
    main(measure)
