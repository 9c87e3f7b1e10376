"""Running the part of a sweep that its knowledge base still lacks."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from ...model.errors import InputError
from ...store import Store
from ...store.records import Location
from ...store.writer import check_room
from ..outcome import Stopped
from ..plan import checked_limits
from ..plugins import trust
from ..signals import Interruption
from .jobs import MAX_RUNS, Grid, Job, SweepRun, key_of, plan


@dataclass(frozen=True)
class Sweep:
    name: str
    runs: list[SweepRun]

    @property
    def failed(self) -> list[SweepRun]:
        return [run for run in self.runs if run.state == "failed"]


def sweep(
    task: str,
    kb: Location,
    *,
    seeds: int | Iterable[int] = 5,
    grid: Grid | None = None,
    name: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[SweepRun, int, int], None] | None = None,
    **options: Any,
) -> Sweep:
    """Train `task`, a name or `FILE.py:Class`, with each seed and each combination in `grid`.

    `seeds` is a count from 0, or the seeds themselves. `options` are those of `fit`. Runs go to
    `workers` local processes, or to the Dask cluster at `scheduler`. Calling it again repeats
    no finished run. `progress` is told of each run that ends, how many have, and the total.
    """
    if not isinstance(task, str):
        raise InputError("Other processes load a sweep's task, so give its name or FILE.py:Class.")
    if workers is not None and (scheduler or workers < 1):
        raise InputError("--workers takes a count of local processes, without --scheduler.")
    if "seed" in options:
        raise InputError("A sweep takes seeds, not one seed.")
    jobs = plan(task, name, _seeds(seeds), grid or {}, options)
    check_room(kb, None)
    trust(task)
    jobs, ended = _against_stored(jobs, Path(kb))
    if missing := [job for job in jobs if job.name not in ended]:
        if scheduler:
            from .cluster import on_cluster

            endings = on_cluster(missing, Path(kb), scheduler)
        else:
            from .local import on_processes

            endings = on_processes(missing, Path(kb).absolute(), workers)
        with Interruption(ctrl_c_only=False) as interruption, closing(endings):
            interruption.expendable = False
            for run in endings:
                if run:
                    ended[run.name] = run
                    if progress:
                        progress(run, len(ended), len(jobs))
                if interruption.number:
                    raise Stopped(jobs[0].sweep, interruption.number)
    return Sweep(jobs[0].sweep, [ended[job.name] for job in jobs])


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    listed = list(islice(range(seeds) if isinstance(seeds, int) else seeds, MAX_RUNS + 1))
    if len(listed) > MAX_RUNS:
        raise InputError(f"A sweep takes at most {MAX_RUNS:,} runs. Give fewer seeds.")
    if not (checked := dict.fromkeys(checked_limits(seed=seed).seed for seed in listed)):
        raise InputError("A sweep needs at least one seed.")
    return list(checked)


def _against_stored(jobs: list[Job], kb: Path) -> tuple[list[Job], dict[str, SweepRun]]:
    """The jobs under the names that their runs have now, and those that are finished."""
    records = Store(kb).runs(jobs[0].sweep) if kb.exists() and kb.stat().st_size else []
    stored = {key_of(run.setting, run.seed): run for run in records}
    current, finished = [], {}
    for job in jobs:
        if run := stored.get(key_of(job.setting, job.seed)):
            job = replace(job, name=run.name, begun=True)
            if run.state == "finished":
                finished[run.name] = replace(job.ended(), state="earlier")
        current.append(job)
    return current, finished
