"""How long each command takes.

Start-up is the least wall time of several fresh processes, beside that of a process that only
imports SQLAlchemy, NumPy and rich's console. Each command is then timed as the REPL runs it: in a
process that has run it before, reading the file anew and drawing its view at 80 columns; the
figure is the median of five, without colours. The small run is the demo's, and the large one is
made up, with 1,000 live features and 10,000 frames. A look-up answers a question about one frame,
feature or state; commands that list a whole history, read data or write have no target. `match`,
`play` and the commands for many runs take as long as they are told to, and have benchmarks of
their own.
"""

import io
import os
import shlex
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import elfkb
from elfkb.shell.main import execute

from .harness import Figure, Settings, main, timed
from .storage import VARIABLES, large_run

LIBRARIES = "import sqlalchemy, numpy, rich.console"
LOOK_UPS = (
    "runs",
    "status",
    "use {run}",
    "variables",
    "rank",
    "rank --by offspring",
    "rank --by variable",
    "rank --all",
    "query 'weight > 1 and conditions <= 2'",
    "query --descendants-of {id}",
    "query --deleted",
    "sql 'select count(*) from frames'",
    "show {id}",
    "xray {id}",
    "why {id}",
    "lineage",
    "lineage {id}",
    "explain {state}",
    "blame {state}",
    "goto {middle}",
    "next --run @{middle}",
    "back --event",
    "diff {middle}",
    "plot",
    "plot weights",
    "watch",
    "help",
)
WHOLE_RUN = ("replay", "check", "predict {rows}", "export json", "report -o report.html")
WRITING = ("merge {kb} --kb copy.db", "rename other --kb copy.db", "delete other -y --kb copy.db")
TRAINING = (
    "evaluate",
    "evaluate {rows}",
    "tasks",
    "fork --run demo@1 --name fork",
    "resume",
    "train table --data {rows} --target cups",
)


def seconds(line: str) -> float:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        status, took = timed(lambda: execute(shlex.split(line)))
    if status:
        raise RuntimeError(f"{line}: {errors.getvalue()}")
    return took


def process(*arguments: str, **environment: str) -> float:
    call = partial(subprocess.run, check=True, capture_output=True, env=os.environ | environment)
    return timed(lambda: call([sys.executable, *arguments]))[1]


def start_up(repeats: int) -> dict[str, float]:
    kinds = {name: ("-m", "elfkb", name) for name in ("runs", "rank")}
    kinds["libraries"] = "-c", LIBRARIES
    # In turns, so that a busy moment is shared out.
    rounds = [{name: process(*words) for name, words in kinds.items()} for _ in range(repeats)]
    return {name: min(each[name] for each in rounds) for name in kinds}


def timings(kb: str, run: str, state: str, rows: str, repeats: int) -> dict[str, float]:

    at = elfkb.open(kb).run(run)
    eldest = min(at.rank(), key=lambda feature: feature.id)
    words = {"kb": kb, "run": run, "state": state, "rows": rows}
    words |= {"id": str(eldest.id), "middle": str(at.frame // 2)}
    found = {}
    with patch.dict(os.environ, ELFKB=kb):
        for line in LOOK_UPS + WHOLE_RUN + WRITING + TRAINING * (run == "demo"):
            times = repeats + 1 if line in LOOK_UPS else 1 + (line in WHOLE_RUN and run == "demo")
            took = [seconds(line.format_map(words)) for _ in range(times)]
            found[line] = statistics.median(took[1:] or took)
    return found


def compared(settings: Settings) -> Iterator[Figure]:
    repeats = 1 if settings.quick else 5
    seconds("demo")
    started = start_up(2 * repeats + 1)
    for name in ("runs", "rank"):
        ratio = started["libraries"] / started[name]
        peer = "importing SQLAlchemy, NumPy and rich", started["libraries"]
        target = "at most 1.5 times the peer's"
        yield Figure(
            f"`{name}` from start to end (s)", started[name], *peer, ratio, target, ratio >= 1 / 1.5
        )

    large_run(Path("large.db"), frames=200 if settings.quick else 10_000)
    names = [f"v{k}" for k in range(VARIABLES)]
    Path("rows.csv").write_text(",".join(names) + f"\n{','.join('1' * VARIABLES)}" * 4000)
    values = "day=Sat hour=12 weather=sun temperature=28 promotion=no till=A"
    small = timings("elfkb.db", "demo", values, "elfkb-demo.csv", repeats)
    Path("copy.db").unlink()
    large = timings("large.db", "large", " ".join(f"{v}=1" for v in names), "rows.csv", repeats)
    budget = 1000 * started["runs"] / 5
    for line, took in small.items():
        name = "`" + line.replace("{", "").replace("}", "") + "`"
        if line not in large:
            yield Figure(name, 1000 * took, table="Commands on the small run (ms)")
            continue
        yield Figure(
            name,
            1000 * large[line],
            "small run",
            1000 * took,
            target=f"at most {budget:.0f}, a fifth of start-up" if line in LOOK_UPS else "",
            met=1000 * large[line] <= budget if line in LOOK_UPS else None,
            table="Commands on the large run (ms)",
        )


def measure(settings: Settings) -> Iterator[Figure]:
    with TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ, COLUMNS="80"):
        # Both sides start from bytecode, as they do once installed.
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=f"{folder}/bytecode")
        os.environ.pop("ELFKB", None)
        figures = list(compared(settings))
        if not settings.quick:
            process("-m", "elfkb", "demo")  # For its bytecode alone.
            demo = partial(process, "-m", "elfkb", "demo", NUMBA_CACHE_DIR=f"{folder}/cache")
            figures.insert(2, Figure("`demo` the first time, with compilation (s)", demo()))
            figures.insert(3, Figure("`demo` after that (s)", demo()))
    yield from figures


if __name__ == "__main__":
    main(measure)
