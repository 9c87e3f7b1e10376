"""What every benchmark shares: its settings, its figures and how they are kept."""

import argparse
import json
import os
import platform
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

RESULTS = Path(__file__).parent / "results"

Result = TypeVar("Result")


@dataclass(frozen=True)
class Settings:
    data: Path
    """The folder that holds tables/, choices/, puzzle/ and checkers/."""
    quick: bool
    """A smoke run of a few seconds, whose figures are not kept."""


@dataclass(frozen=True)
class Figure:
    """One measurement, as a row of docs/benchmarks.md.

    `ratio` is how many times better than `peer` we are, and `met` whether `target` is reached.
    Figures with a `table` name are set apart under that heading.
    """

    name: str
    value: float | str
    peer: str = ""
    peer_value: float | str | None = None
    ratio: float | None = None
    target: str = ""
    met: bool | None = None
    table: str = ""

    def cells(self) -> list[str]:
        verdict = {True: " (met)", False: " (**missed**)", None: ""}[self.met]
        peer = f"{self.peer}: {show(self.peer_value)}" if self.peer else ""
        return [self.name, show(self.value), peer, show(self.ratio), self.target + verdict]


Measure = Callable[[Settings], Iterator[Figure]]


def show(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """What `work` returns, and the seconds that it took."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, default=Path("data"), help="the data folder")
    arguments.add_argument("--quick", action="store_true", help="a smoke run; keeps nothing")
    return arguments


def record(name: str, measure: Measure, settings: Settings) -> None:
    """Print a benchmark's figures as they come, and keep them for the docs."""
    figures = []
    for figure in measure(settings):
        figures.append(asdict(figure))
        print(" | ".join(figure.cells()), flush=True)
    if not settings.quick:
        RESULTS.mkdir(exist_ok=True)
        kept = {"machine": _machine(), "figures": figures}
        text = json.dumps(kept, indent=1, default=lambda number: number.item())
        (RESULTS / f"{name}.json").write_text(text + "\n")


def _machine() -> str:
    system = f"{platform.machine()} {platform.system()}"
    return f"{os.cpu_count()} cores of {system}, Python {platform.python_version()}"


def main(measure: Measure) -> None:
    """Run one benchmark module, whose docstring states its method."""
    arguments = parser(sys.modules["__main__"].__doc__).parse_args()
    record(Path(sys.argv[0]).stem, measure, Settings(arguments.data, arguments.quick))
