"""Jobs on a Dask cluster. Files go out as bytes, and each run returns as a knowledge base."""

import hashlib
import secrets
import tempfile
import threading
import warnings
from collections.abc import Generator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from ...model.errors import ElfError, InputError
from ...store import Store, delete, merge, relocate
from ..plugins import cause, locate, modules_in
from .jobs import Job, SweepRun

CONNECT_SECONDS = 10
TICK = 0.1

Code = Mapping[str, bytes]
"""A plug-in's files, by their paths from its folder, its own first."""

_unpacking = threading.Lock()


def on_cluster(jobs: list[Job], kb: Path, address: str) -> Generator[SweepRun | None]:
    """Yields each run once it is stored, and None every moment between."""
    with _connect(address) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        if not client.nthreads():
            warnings.warn(f"{address} has no workers yet. Waiting for one.", stacklevel=1)
        token = secrets.token_hex(4)
        # The scheduler keeps a submitted file, whereas a scattered one dies with its worker.
        files = {
            path: client.submit(bytes, path.read_bytes(), key=f"file-{token}-{number}")
            for number, path in enumerate({path for job in jobs for path in job.files.values()})
        }
        code = client.submit(partial(dict, _code_of(jobs[0].task)), key=f"code-{token}")
        arrived: SimpleQueue[Any] = SimpleQueue()
        pending = {}
        for number, job in enumerate(jobs):
            contents = [files[path] for path in job.files.values()]
            key = f"run-{token}-{number}"
            future = client.submit(partial(_work, job), code, *contents, key=key, priority=-number)
            future.add_done_callback(arrived.put)
            pending[key] = job, future
        while pending:
            future = _next(arrived)
            if client.status != "running" or (future and future.cancelled()):
                raise ElfError(f"Lost the scheduler at {address}. Run the sweep again to go on.")
            yield future and _receive(*pending.pop(future.key), kb)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'elfkb[cluster]'.") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {error}. Start one with `dask scheduler`."
        ) from None


def _next(arrived: SimpleQueue[Any]) -> Any:
    with suppress(Empty):
        return arrived.get(timeout=TICK)
    return None


def _receive(job: Job, future: Any, kb: Path) -> SweepRun:
    try:
        content, failure = future.result()
    except Exception as error:  # Such as a run that killed one worker after another.
        return job.ended(f"{type(error).__name__}: {error}")
    finally:
        future.release()
    if content:
        with tempfile.TemporaryDirectory(prefix="elfkb-") as folder:
            (source := Path(folder, "run.db")).write_bytes(content)
            if job.begun:
                delete(kb, job.name)
            merge(kb, source)
    return job.ended(failure)


def _code_of(task: str) -> dict[str, bytes]:
    """A file plug-in, and the modules beside it that it has imported."""
    if not (located := locate(task)):
        return {}
    folder = located[0].parent
    files = [located[0], *modules_in(folder).values()]
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def _work(job: Job, code: Code, *contents: bytes) -> tuple[bytes, str]:
    """On a worker: the run's knowledge base if it got so far, and why it failed if it did."""
    from distributed import get_worker

    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    with tempfile.TemporaryDirectory(dir=worker.local_directory) as made:
        folder, originals, copies = Path(made), {}, {}
        for (option, path), content in zip(job.files.items(), contents, strict=True):
            copies[option] = folder / option / path.name
            _write(copies[option], content)
            originals[str(copies[option])] = str(path)
        if code:
            original, _, class_name = job.task.rpartition(":")
            file = _unpack(code, Path(worker.local_directory)) / next(iter(code))
            originals[str(file)] = original
            job = replace(job, task=f"{file}:{class_name}")
        kb, failure = folder / "run.db", ""
        try:
            # Dask cancels the tasks of a client that has gone, but cannot end their threads.
            replace(job, options=job.options | copies).train(kb, lambda: state.state == "cancelled")
        except (Exception, SystemExit) as error:
            failure = cause(error)
        for copy, original in originals.items():
            failure = failure.replace(copy, original)
        if not (kb.exists() and Store(kb).runs()):
            return b"", failure
        relocate(kb, originals)
        return kb.read_bytes(), failure


def _unpack(code: Code, home: Path) -> Path:
    """A folder for each version of a plug-in, so that what it compiles serves all its runs."""
    digest = hashlib.sha256(repr(sorted(code.items())).encode()).hexdigest()[:16]
    folder = (home / f"elfkb-code-{digest}").resolve()
    with _unpacking:
        if not folder.exists():
            for name, content in code.items():
                _write(folder / name, content)
    return folder


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
