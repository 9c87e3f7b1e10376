"""Eight trainers and two readers, released together on a file that doesn't exist yet.

The trainers checkpoint many times a second. The readers check every run's last frame, and the
whole file, for as long as any trainer works. Afterwards each run must equal one trained alone.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import elfkb
from elfkb.store import Store
from elfkb.train import journal

from .durability import contents, processes
from .harness import Figure, Settings, main

TRAINERS, READERS, TRIALS = 8, 2, 20


def train(kb: Path, seed: int, steps: int) -> None:
    elfkb.fit("artificial", kb, name=f"seed-{seed}", method="paper", seed=seed, steps=steps)


def _trainer(kb: Path, seed: int, steps: int, start: Any) -> None:
    journal.SHORTEST_INTERVAL, journal.WORK_PER_SAVE = 0.02, 1
    start.wait()
    train(kb, seed, steps)


def _reader(kb: Path, start: Any, over: Any) -> None:
    store = Store(kb)
    start.wait()
    while not over.is_set():
        if kb.exists():
            for run in store.runs():
                moment = store.moment(run, run.frames - 1)
                assert run.state in ("running", "finished"), run.state
                assert moment.model.size == run.features == run.created - run.deleted
            assert store.check() == []
        time.sleep(0.005)


def share(kb: Path, trainers: int, steps: int) -> int:
    """How many of the processes failed."""
    context = processes()
    start, over = context.Barrier(trainers + READERS), context.Event()
    jobs = [(_trainer, (kb, seed, steps, start)) for seed in range(trainers)]
    jobs += [(_reader, (kb, start, over))] * READERS
    workers = [context.Process(target=job, args=arguments) for job, arguments in jobs]
    for worker in workers:
        worker.start()
    for worker in workers[:trainers]:
        worker.join()
    over.set()
    for worker in workers:
        worker.join()
    return sum(worker.exitcode != 0 for worker in workers)


def lost(kb: Path, alone: Path) -> int:
    """How many of the runs in `alone` are missing from `kb`, or differ."""
    found = {run.name: contents(kb, run.name) for run in Store(kb).runs()}
    return sum(found.get(run.name) != contents(alone, run.name) for run in Store(alone).runs())


def measure(settings: Settings) -> Iterator[Figure]:
    trials, steps = (1 if settings.quick else TRIALS), 500_000
    failures = losses = 0
    with TemporaryDirectory() as folder:
        alone = Path(folder, "alone.db")
        for seed in range(TRAINERS):
            train(alone, seed, steps)
        for trial in range(trials):
            kb = Path(folder, f"{trial}.db")
            failures += share(kb, TRAINERS, steps)
            losses += lost(kb, alone)
    name = f"Processes that met an error, of {trials * (TRAINERS + READERS)}"
    yield Figure(name, failures, target="0", met=not failures)
    yield Figure(
        f"Runs lost or changed, of {trials * TRAINERS}", losses, target="0", met=not losses
    )


if __name__ == "__main__":
    main(measure)
