"""Runs killed at random moments, against twins that were never stopped.

Each task and method is trained once without a break. Then the same run is trained in a process
that is killed with SIGKILL, checked, and resumed in another, until it ends. Its rows must then
equal the twin's, byte for byte. One kill in six may fall before training begins, while the file
is being made. The victims checkpoint nearly half the time, so that many kills cut a transaction.
"""

import hashlib
import multiprocessing
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import astuple, dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import elfkb
from elfkb.store import Store, schema
from elfkb.train import journal

from .harness import Figure, Settings, main

KILLS = 200
NAME = "run"


@dataclass
class Tally:
    kills: int = 0
    unsound: int = 0
    """Kills after which the file failed `check`, or the run showed as running."""
    runs: int = 0
    unequal: int = 0


def processes() -> Any:
    """Starts processes that have the libraries and the compiled code loaded already."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.warm"])
    return context


def contents(kb: Path, name: str) -> dict[str, str]:
    """A digest of each table's rows for one run, but for what depends on the time of day."""
    run = Store(kb).run(name)
    digests = {"runs": repr((run.state, run.steps, run.rounds, run.metrics_frame))}
    with closing(sqlite3.connect(kb)) as connection:
        for table in (part.name for part in schema.PARTS):
            if not table.startswith("checkpoint"):
                rows = connection.execute(f"SELECT * FROM {table} WHERE run_id = ?", [run.id])
                text = "".join(sorted(repr(row[1:]) for row in rows))
                digests[table] = hashlib.sha256(text.encode()).hexdigest()
    return digests


def go_on(kb: Path, task: str, options: dict[str, Any], **how: Any) -> None:
    if _exists(kb):
        elfkb.resume(kb, NAME, threads=1, **how)
    else:
        elfkb.fit(task, kb, name=NAME, threads=1, **options, **how)


def _exists(kb: Path) -> bool:
    return kb.exists() and bool(Store(kb).runs())


def _victim(kb: Path, task: str, options: dict[str, Any], progress: Any) -> None:
    journal.SHORTEST_INTERVAL, journal.WORK_PER_SAVE = 0.01, 1
    go_on(kb, task, options, progress=lambda _: progress.send(None))


def kill_and_resume(
    folder: Path, task: str, options: dict[str, Any], kills: int, rng: random.Random
) -> Tally:
    """Kill runs of one kind so many times, and see each of them through."""
    twin = folder / "twin.db"
    go_on(twin, task, options)
    expected, seconds = contents(twin, NAME), Store(twin).run().seconds
    tally = Tally()
    while tally.kills < kills:
        kb = folder / f"{tally.runs}.db"
        while tally.kills < kills and _killed(kb, task, options, seconds, rng):
            tally.kills += 1
            if _exists(kb):
                tally.unsound += bool(elfkb.check(kb)) or Store(kb).run().state == "running"
        go_on(kb, task, options)
        tally.runs += 1
        tally.unequal += bool(elfkb.check(kb)) or contents(kb, NAME) != expected
    return tally


def _killed(
    kb: Path, task: str, options: dict[str, Any], seconds: float, rng: random.Random
) -> bool:
    """Whether the victim was killed before it had finished the run."""
    context = processes()
    progress, sender = context.Pipe(duplex=False)
    victim = context.Process(target=_victim, args=(kb, task, options, sender))
    victim.start()
    sender.close()
    if rng.random() < 1 / 6:
        progress.poll(rng.uniform(0, 0.15))
    else:
        with suppress(EOFError):
            progress.recv()
        time.sleep(rng.uniform(0, seconds))
    victim.kill()
    victim.join()
    if victim.exitcode > 0:
        raise RuntimeError(f"Training {task} failed.")
    return not (_exists(kb) and Store(kb).run().state == "finished")


def write_table(file: Path, rows: int) -> Path:
    """Options in groups of four, with a noisy price and the one that was chosen."""
    rng = np.random.default_rng(0)
    size, age, kind = rng.normal(size=rows), rng.integers(50, size=rows), rng.integers(5, size=rows)
    price = np.sin(2 * size) + (age > 20) * (kind == 1) + 0.3 * rng.normal(size=rows)
    chosen = (price.reshape(-1, 4) == price.reshape(-1, 4).max(axis=1, keepdims=True)).ravel()
    lines = [
        f"{row // 4},{size[row]:.3f},{age[row]},k{kind[row]},{price[row]:.3f},{chosen[row]:d}"
        for row in range(rows)
    ]
    file.write_text("\n".join(["group,size,age,kind,price,chosen", *lines]))
    return file


def cases(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    data = write_table(folder / "table.csv", 20_000)
    table = {"data": data, "target": "price", "ignore": "group,chosen"}
    choices = {"data": data, "group": "group", "chosen": "chosen", "ignore": "price"}
    # Each task's options, and the steps that take paper and refit about half a second.
    tasks: list[tuple[str, dict[str, Any], int | None, int | None]] = [
        ("artificial", {"errors_only": True}, 2_000_000, 20_000),
        ("multiplexer", {"noise": 0.25}, 3_000_000, 50_000),
        ("table", table, None, None),
        ("choices", choices, None, None),
        ("gridworld", {"backup": "both"}, 5_000, 5_000),
        ("eight-puzzle", {"backup": "preference", "max_features": 30}, 100_000, 10_000),
        ("checkers", {"max_features": 30}, 100_000, 10_000),
    ]
    if find_spec("pyspiel"):
        tasks.append(("openspiel", {"game": "tic_tac_toe", "max_features": 30}, 10_000, 10_000))
    for task, options, paper_steps, refit_steps in tasks:
        yield task, options | {"method": "paper", "steps": paper_steps}
        yield task, options | {"method": "refit", "steps": refit_steps}


def measure(settings: Settings) -> Iterator[Figure]:
    rng, tallies = random.Random(0), []
    with TemporaryDirectory() as name:
        kinds = list(cases(Path(name)))[: 2 if settings.quick else None]
        kills = 1 if settings.quick else -(-KILLS // len(kinds))
        for task, options in kinds:
            with TemporaryDirectory() as folder:
                tallies.append(kill_and_resume(Path(folder), task, options, kills, rng))
    total = Tally(*map(sum, zip(*map(astuple, tallies), strict=True)))
    yield Figure(f"Kills, across {len(kinds) // 2} tasks and both methods", total.kills)
    yield Figure(
        "Kills that left an unsound file", total.unsound, target="0", met=not total.unsound
    )
    name = f"Resumed runs, of {total.runs}, that differ from their twins"
    yield Figure(name, total.unequal, target="0", met=not total.unequal)


if __name__ == "__main__":
    main(measure)
