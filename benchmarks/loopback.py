"""A real Dask cluster on this machine's loopback, and the means to check what it trained."""

import hashlib
import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from elfkb.store import Store

PATIENCE = 90
_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_for(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {PATIENCE} s in vain.")
        time.sleep(0.02)
    return result


class Cluster(ExitStack):
    """A scheduler, and any workers and clients started on it. Each has a folder of its own."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._started = 0

    def __enter__(self) -> "Cluster":
        file = self._folder / "scheduler.json"
        self._dask("scheduler", "--port", "0", "--scheduler-file", str(file))
        try:
            wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        except BaseException:
            self.close()
            raise
        self.address = json.loads(file.read_text())["address"]
        return self

    def add_worker(self) -> subprocess.Popen[bytes]:
        """Without a nanny, so that a worker that is killed stays dead."""
        options = "--nthreads", "1", "--no-nanny", "--local-directory", "."
        return self._dask("worker", self.address, *options)

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        """Run a Python module until the cluster closes."""
        self._started += 1
        (home := self._folder / f"process-{self._started}").mkdir()
        log = self.enter_context((home / "log").open("w"))
        command = [sys.executable, "-m", *arguments]
        process = self.enter_context(subprocess.Popen(command, cwd=home, stdout=log, stderr=log))
        self.callback(process.kill)
        return process

    def _dask(self, *arguments: str) -> subprocess.Popen[bytes]:
        return self.start("dask", *arguments, *_LOCAL)


def finished(kb: Path) -> list[Any]:
    return [run for run in Store(kb).runs() if run.state == "finished"] if kb.exists() else []


def contents(kb: Path) -> dict[str, str]:
    """A digest of each run, over all that it holds but for its clocks and its place in the file."""
    store, digests = Store(kb), {}
    for run in store.runs():
        varying = {"id", "uid", "seconds", "started", "updated"}
        parts: list[Any] = [{key: value for key, value in vars(run).items() if key not in varying}]
        with store.reading():
            parts += [store.frames(run), store.curves(run), features := store.features(run)]
            traces = store.traces(run, [feature.id for feature in features])
            parts += [traces.weights.tobytes(), traces.warps.tobytes()]
            for feature in features:
                parts += [each.values.tobytes() for each in store.bit_errors(run, feature.id)]
        digests[run.name] = hashlib.sha256(repr(parts).encode()).hexdigest()
    return digests
