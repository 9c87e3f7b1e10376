"""The size of a knowledge base, the time to reach a frame, and memory over a long run.

The large run is written through the store with random weights, which don't compress. Each frame
has a birth with its evidence and, once 1,000 features are alive, a death. The long runs learn a
noisy multiplexer, in a process whose resident memory is read as it goes.
"""

import statistics
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import elfkb
from elfkb import Categories, Model, Output, Vocabulary
from elfkb.model.events import Birth, Candidate, Death, Evidence, Frame
from elfkb.store import Store
from elfkb.store.records import Clock, Entry, Setup
from elfkb.store.writer import RunWriter
from elfkb.train.journal import Journal

from .durability import processes
from .harness import Figure, Settings, main, timed

VARIABLES, VALUES = 32, 5


def large_run(kb: Path, features: int = 1_000, frames: int = 10_000, name: str = "large") -> Path:
    """Add a made-up run over 160 bits that has so many live features from frame 1 on."""
    vocabulary = Vocabulary([Categories(f"v{k}", range(VALUES)) for k in range(VARIABLES)])
    setup = Setup(
        task="embedded",
        method="paper",
        seed=0,
        output=Output(),
        task_options={},
        method_options={},
        batch=1,
    )
    entries = (Entry(frame, {}, {}) for frame in _frames(vocabulary, features, frames))
    with closing(RunWriter(kb, create=True)) as writer:
        writer.create(name, name, setup, next(entries), {})
        while some := list(islice(entries, 500)):
            last = some[-1].frame
            clock = Clock(last.step, 0, 0.0)
            writer.save(some, clock, snapshot={})
        errors = np.random.default_rng(0).normal(size=(len(last.model.ids), vocabulary.bit_count))
        writer.save([], clock, bit_errors=(last.model, errors), state="finished")
    return kb


def _frames(vocabulary: Vocabulary, features: int, count: int) -> Iterator[Frame]:
    rng = np.random.default_rng(0)
    live: dict[int, tuple[int, ...]] = {0: ()}
    births, deaths = [Birth(0, (), "root", None)], []
    newest = 0
    for number in range(count):
        ids, size = np.fromiter(live, np.int64), len(live)
        model = Model(vocabulary, Output(), ids, (*live.values(),), rng.normal(size=(size, 1)))
        error = (1 + rng.random()) / (1 + number) ** 0.3
        figures = rng.random(size), rng.random(size), error, error**2
        yield Frame(1000 * number, 0, 1000 * number, model, *figures, (*births,), (*deaths,))
        births, deaths = [], []
        if size > features:
            deaths = [Death(int(rng.choice(ids[1:])), "its weight stayed small", rng.random())]
            del live[deaths[0].id]
        while len(live) <= features:
            newest += 1
            births.append(_birth(newest, live, rng))
            live[newest] = births[-1].pattern


def _birth(id: int, live: dict[int, tuple[int, ...]], rng: np.random.Generator) -> Birth:
    parent = list(live)[rng.integers(len(live))]
    parent = parent if len(live[parent]) < 6 else 0
    bits = [
        bit for bit in rng.permutation(VARIABLES * VALUES)[:10].tolist() if bit not in live[parent]
    ]
    best, *others = (
        Candidate(parent, bit, tuple(sorted((*live[parent], bit))), 1 / place)
        for place, bit in enumerate(bits[:4], start=1)
    )
    evidence = Evidence(rng.normal(size=VARIABLES * VALUES), best.merit, tuple(others))
    return Birth(id, best.pattern, "specialised", parent, best.bit, "", evidence)


def _seconds_to_a_frame(kb: Path) -> float:
    """The median over 50 frames, with the file opened anew for each."""

    def go(share: float) -> None:
        store = Store(kb)
        with store.reading():
            run = store.run()
            store.moment(run, 1 + int(share * (run.frames - 2)))

    return statistics.median(timed(partial(go, share))[1] for share in np.linspace(0, 1, 50))


def _long_run(kb: Path, steps: int, options: dict[str, Any], results: Any) -> None:
    import psutil

    process, memory, saving = psutil.Process(), [], []
    checkpoint = Journal.checkpoint

    def timed_checkpoint(journal: Journal, **how: Any) -> None:
        saving.append(timed(partial(checkpoint, journal, **how))[1])

    Journal.checkpoint = timed_checkpoint  # type: ignore[method-assign, assignment]
    outcome = elfkb.fit(
        "multiplexer",
        kb,
        steps=steps,
        noise=0.25,
        progress=lambda now: memory.append((now.steps, process.memory_info().rss)),
        **options,
    )
    early = max(resident for step, resident in memory if step <= steps // 5)
    results.send((early, max(resident for _, resident in memory), sum(saving) / outcome.seconds))


def _long_run_figures(kb: Path, steps: int, **options: Any) -> Iterator[Figure]:
    context = processes()
    results, sender = context.Pipe(duplex=False)
    trainer = context.Process(target=_long_run, args=(kb, steps, options, sender))
    trainer.start()
    sender.close()
    early, peak, saving = results.recv()
    trainer.join()
    what = f"{options['method']}, {steps:,} steps"
    growth = peak / early
    name = f"Peak memory over that of the first fifth ({early / 1e6:.0f} MB): {what}"
    yield Figure(name, growth, target="at most 1.1", met=growth <= 1.1)
    name = f"Share of the time spent saving: {what}"
    yield Figure(name, saving, target="at most 0.05", met=saving <= 0.05)
    store = Store(kb)
    frames = store.frames(store.run())
    quiet = [frame.step for frame in frames if not (frame.births or frame.deaths)]
    yield Figure(f"File in MB, with {len(frames) - len(quiet):,} events: {what}", _megabytes(kb))
    for share in (100, 10, 1):
        name = f"Frames without events, up to step {steps // share:,}: {options['method']}"
        yield Figure(name, sum(step <= steps // share for step in quiet))


def _megabytes(kb: Path) -> float:
    return kb.stat().st_size / 1e6


def measure(settings: Settings) -> Iterator[Figure]:
    frames, scale = (500, 200) if settings.quick else (10_000, 1)
    with TemporaryDirectory() as name:
        folder = Path(name)
        long = large_run(folder / "long.db", frames=frames)
        short = large_run(folder / "short.db", frames=frames // 10)
        name, size = f"File in MB: 1,000 live features, {frames:,} frames", _megabytes(long)
        yield Figure(name, size, target="under 150", met=size < 150)
        near, far = _seconds_to_a_frame(short), _seconds_to_a_frame(long)
        yield Figure(f"Milliseconds to go to one of {frames:,} frames", 1000 * far)
        name = "The same, over the time with a tenth of the history"
        yield Figure(name, far / near, target="at most 2", met=far <= 2 * near)
        paper = {"method": "paper", "stop_early": False}
        yield from _long_run_figures(folder / "paper.db", 10**9 // scale, **paper)
        refit = {"method": "refit", "patience": 0, "window": 1_500_000 // scale}
        yield from _long_run_figures(folder / "refit.db", 30_000_000 // scale, **refit)


if __name__ == "__main__":
    main(measure)
