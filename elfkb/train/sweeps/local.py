"""Jobs on local processes, which write straight into the knowledge base."""

import os
import signal
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from pathlib import Path

from loky import BrokenProcessPool, ProcessPoolExecutor, cpu_count

from ...store import Store
from ..plugins import cause
from ..resuming import resume
from .jobs import Job, SweepRun

ATTEMPTS = 3
TICK = 0.1

_stopping = threading.Event()


def on_processes(jobs: list[Job], kb: Path, count: int | None) -> Generator[SweepRun | None]:
    """Yields each run as it ends, and None every moment between. Closing it pauses the rest.

    Each process is a pool of its own, so that a crash costs only the run that it hit.
    """
    count = count or cpu_count()
    waiting, attempts = deque(jobs), Counter[str]()
    idle: list[ProcessPoolExecutor] = []
    busy: dict[Future[str], tuple[Job, ProcessPoolExecutor]] = {}
    with tempfile.TemporaryDirectory(prefix="elfkb-") as folder:
        try:
            while waiting or busy:
                while waiting and len(busy) < count:
                    job, pool = waiting.popleft(), idle.pop() if idle else _process(Path(folder))
                    attempts[job.name] += 1
                    busy[_submit(pool, job, kb)] = job, pool
                for future in wait(busy, TICK, FIRST_COMPLETED).done:
                    job, pool = busy.pop(future)
                    if not isinstance(future.exception(), BrokenProcessPool):
                        idle.append(pool)
                        yield job.ended(future.result())
                    elif attempts[job.name] < ATTEMPTS:
                        waiting.appendleft(replace(job, begun=_is_stored(job, kb)))
                    else:
                        yield job.ended(f"Its process died {ATTEMPTS} times. Is memory short?")
                yield None
        finally:
            Path(folder, "stop").touch()
            for pool in [*idle, *(pool for _, pool in busy.values())]:
                pool.shutdown()


def _process(folder: Path) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, initializer=_start, initargs=(os.getpid(), folder / "stop"))


def _submit(pool: ProcessPoolExecutor, job: Job, kb: Path) -> Future[str]:
    try:
        return pool.submit(_work, job, kb)
    except BrokenProcessPool as error:  # It died while idle.
        future: Future[str] = Future()
        future.set_exception(error)
        return future


def _is_stored(job: Job, kb: Path) -> bool:
    return kb.exists() and any(run.name == job.name for run in Store(kb).runs(job.sweep))


def _start(client: int, flag: Path) -> None:
    """Leave Ctrl-C to the client, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == client:
            if flag.exists():
                _stopping.set()
            time.sleep(TICK)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _work(job: Job, kb: Path) -> str:
    """Returns why the run failed, if it did."""
    try:
        if job.begun:
            threads = job.options["threads"]
            resume(kb, job.name, task=job.task, threads=threads, stop=_stopping.is_set)
        else:
            job.train(kb, _stopping.is_set)
    except KeyboardInterrupt:  # This process alone was told to end; another takes over the run.
        os._exit(1)
    except (Exception, SystemExit) as error:
        return cause(error)
    return ""
