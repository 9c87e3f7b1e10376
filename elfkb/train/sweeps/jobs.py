"""A sweep's runs, checked and named before any of them starts."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from ...model.errors import InputError, unknown
from ...store.records import Location, check_name
from ..options import OptionSpec, build, describe, flag, given, names
from ..outcome import ShouldStop
from ..plan import Limits, divide
from ..plugins import DEFAULT_METHOD, METHODS, label, load_method, load_task
from ..sources import fingerprint, make_task, versions
from ..starting import train

MAX_RUNS = 100_000
LONGEST_LABEL = 80

Grid = Mapping[str, Iterable[Any]]


@dataclass(frozen=True)
class SweepRun:
    """What became of one run. `earlier` means that it had finished before this call."""

    name: str
    seed: int
    setting: dict[str, Any]
    state: Literal["finished", "earlier", "failed"]
    message: str = ""


@dataclass(frozen=True)
class Job:
    task: str
    sweep: str
    name: str
    seed: int
    setting: dict[str, Any]
    options: dict[str, Any]
    files: dict[str, Path]
    """The options that name a file on the client's machine."""
    begun: bool = False
    """Whether the knowledge base holds an unfinished run of this name."""

    def train(self, kb: Location, stop: ShouldStop) -> None:
        own: dict[str, Any] = {"seed": self.seed, "sweep": self.sweep, "setting": self.setting}
        train(self.task, kb, name=self.name, stop=stop, **own, **self.options)

    def ended(self, failure: str = "") -> SweepRun:
        state: Any = "failed" if failure else "finished"
        return SweepRun(self.name, self.seed, self.setting, state, failure)


def plan(
    task: str, name: str | None, seeds: Sequence[int], grid: Grid, options: Mapping[str, Any]
) -> list[Job]:
    """The jobs, seed by seed, so that a sweep cut short has covered its settings evenly.

    The sweep's name ends in a digest of all that its runs share. So the same request always
    meets its own runs again, and a changed one never mistakes them for its own.
    """
    axes = {key.replace("-", "_"): _values(key, values) for key, values in grid.items()}
    if (count := len(seeds) * math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise InputError(f"That is {count:,} runs, and a sweep takes at most {MAX_RUNS:,}.")
    options = given(options)
    for key in axes.keys() & options.keys():
        raise InputError(f"{flag(key)} is both an option and part of the grid. Give it once.")
    methods = axes.get("method") or [options.get("method", DEFAULT_METHOD)]
    settings: dict[str, dict[str, Any]] = {}
    for values in product(*axes.values()):
        chosen = _checked(task, options | dict(zip(axes, values, strict=True)), methods)
        settings[_json({key: chosen[key] for key in axes if key in chosen})] = chosen

    task, everything = label(task), list(settings.values())
    shared = {k: v for each in everything for k, v in each.items() if k not in {*axes, "threads"}}
    files = {file for each in everything for file in _files(each).values()}
    contents = [fingerprint(file)["sha256"] for file in sorted(files)]
    identity = [task, versions(task).get("plug-in"), shared, sorted(axes), contents]
    sweep = f"{name or task.rpartition(':')[2].lower()}-{_digest(_json(identity))}"
    jobs = [
        Job(task, sweep, stem, 0, json.loads(key), chosen, _files(chosen))
        for stem, (key, chosen) in zip(_stems(sweep, settings), settings.items(), strict=True)
    ]
    jobs = [replace(job, name=f"{job.name}-{seed}", seed=seed) for seed in seeds for job in jobs]
    for job in jobs:
        check_name(job.name)
    return jobs


def key_of(setting: Mapping[str, Any] | None, seed: int) -> tuple[str, int]:
    """What tells a sweep's runs apart, whatever they are renamed to."""
    return _json(setting or {}), seed


def _values(key: str, values: Iterable[Any]) -> list[Any]:
    listed = [] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
    if not listed:
        raise InputError(f"The grid needs a list of values for {key}, not {values!r}.")
    if key == "seed":
        raise InputError("Seeds are no part of the grid. Give --seeds.")
    return listed


def _checked(task: str, options: dict[str, Any], methods: list[str]) -> dict[str, Any]:
    """One setting's options, converted. Those that only the other method takes are dropped."""
    options = given(options)
    options.setdefault("threads", 1)
    method, kind = options.pop("method", DEFAULT_METHOD), load_task(task)
    method_type = load_method(method).options_type
    owners: Any = method_type, kind, Limits
    specs = {each.name: each for owner in owners for each in describe(owner)}
    others = {n for m in methods if m in METHODS for n in names(load_method(m).options_type)}
    rules = options.pop("start_with", None)
    options = {key: value for key, value in options.items() if key in specs or key not in others}
    for key in options.keys() - specs.keys():
        divide({key: options[key]}, kind, method)  # This names the method that has the option.
        raise unknown("option", flag(key), map(flag, specs))
    options = {key: _converted(specs[key], value) for key, value in options.items()}
    own = {key: value for key, value in options.items() if key not in names(Limits)}
    task_options, method_options = divide(own, kind, method)
    plugin = make_task(task, task_options)
    build(method_type, method_options)
    if rules:
        is_file = isinstance(rules, str | PathLike)
        options["start_with"] = Path(rules).expanduser().absolute() if is_file else list(rules)
    # A file that an option names by default has to travel too.
    own_files = _files({name: getattr(plugin, name) for name in names(kind)})
    return (
        options | {name: file.absolute() for name, file in own_files.items()} | {"method": method}
    )


def _files(options: Mapping[str, Any]) -> dict[str, Path]:
    return {name: v for name, v in options.items() if isinstance(v, Path) and v.is_file()}


def _converted(spec: OptionSpec, value: Any) -> Any:
    """In a grid, "none" asks for an option's default."""
    return None if spec.default is None and value == "none" else spec.convert(value)


def _stems(sweep: str, settings: Iterable[str]) -> list[str]:
    """A start for the names of each setting's runs: its values, where those read well."""
    keys = list(settings)
    labels = ["-".join(map(_word, json.loads(key).values())) for key in keys]
    if len(set(labels)) < len(labels) or max(map(len, labels)) > LONGEST_LABEL:
        labels = list(map(_digest, keys))
    return [f"{sweep}-{each}".rstrip("-") for each in labels]


def _word(value: Any) -> str:
    return re.sub(r"[^\w.]+", "_", Path(str(value)).name).strip("_").lower()


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6]
