"""Exported models against `elfkb predict`.

Each table is learned with the default settings, and all its rows then go through the Python
export as text, the compiled C export, and the SQL export in SQLite (columns of text, as its
`.import` makes) and in DuckDB (its own `read_csv`). The figure is the largest difference
from `predict`: as a share of the target's standard deviation, or in a probability. One wrong
class would make it infinite. SQL gives the class and the last class's probability.

The puzzle and checkers are learned briefly and compared on positions from random play, which
`predict` reads in the task's notation. The exports' rows are built here from that notation,
for checkers by the recipe in the export's own header, with each colour to move.
"""

import csv
import io
import json
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import pstdev
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np

import elfkb
from elfkb.train import load_task

from .exported import Outcome, largest_gap, load_sqlite, run_c, run_python, run_sql
from .harness import Figure, Settings, main

TOLERANCE = 1e-9
POSITIONS = 2_000
QUICK_TABLES = ("auto_mpg", "car")

Row = dict[str, str]


def measure(settings: Settings) -> Iterator[Figure]:
    index = json.loads((settings.data / "tables" / "index.json").read_text())
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        gaps = {
            name: _table_gaps(settings.data / "tables" / f"{name}.csv", about["target"], folder)
            for name, about in index.items()
            if not settings.quick or name in QUICK_TABLES
        }
        for engine in "Python", "C", "SQLite", "DuckDB":
            worst = max(gaps, key=lambda name: gaps[name][engine])
            yield _figure(f"{engine}, worst of {len(gaps)} tables ({worst})", gaps[worst][engine])
        steps, count = (4_000, 100) if settings.quick else (100_000, POSITIONS)
        for task, method in ("eight-puzzle", "refit"), ("checkers", "refit"), ("checkers", "paper"):
            more = 10 if task == "checkers" else 1
            yield from _game_figures(task, method, steps * more, count, folder)


def _figure(name: str, gap: float) -> Figure:
    return Figure(f"Export against predict: {name}", gap, target="1e-9", met=gap <= TOLERANCE)


def _table_gaps(file: Path, target: str, folder: Path) -> dict[str, float]:
    kb = folder / f"{file.stem}.db"
    elfkb.fit("table", kb, data=file, target=target)
    run, wanted = elfkb.open(kb).run(), _predicted(kb, file)
    with file.open(newline="", encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines))
    classes = run.output.classes
    scale = 1.0 if classes else pstdev(float(row[target]) for row in rows)
    gaps = _code_gaps(run, rows, wanted, folder, scale)
    duck = duckdb.connect()
    duck.execute("CREATE TABLE data AS SELECT * FROM read_csv(?, sample_size = -1)", [str(file)])
    databases = {"SQLite": load_sqlite(sqlite3.connect(":memory:"), rows, "TEXT"), "DuckDB": duck}
    last_class = [run.export("sql", probability=label) for label in classes[-1:]]
    in_brief: list[Outcome] = [each and (each[0], each[1][-1:]) for each in wanted]
    for name, database in databases.items():
        gaps[name] = largest_gap(run_sql(database, run.export("sql"), last_class), in_brief, scale)
    return gaps


def _code_gaps(
    run: elfkb.Run, rows: list[Row], wanted: list[Outcome], folder: Path, scale: float = 1.0
) -> dict[str, float]:
    return {
        "Python": largest_gap(run_python(run.export("python"), rows), wanted, scale),
        "C": largest_gap(run_c(run.export("c"), rows, folder), wanted, scale),
    }


def _predicted(kb: Path, file: Path) -> list[Outcome]:
    elfkb_command = Path(sys.executable).with_name("elfkb")
    printed = subprocess.check_output([elfkb_command, "--kb", kb, "predict", file], text=True)
    _, *lines = csv.reader(io.StringIO(printed))
    return [(first if rest else float(first), list(map(float, rest))) for first, *rest in lines]


def _game_figures(task: str, method: str, steps: int, count: int, folder: Path) -> Iterator[Figure]:
    kb, file = folder / f"{task}-{method}.db", folder / "states.csv"
    elfkb.fit(task, kb, method=method, steps=steps)
    run, states = elfkb.open(kb).run(), _random_play(task, method, count)
    with file.open("w", newline="") as lines:
        csv.writer(lines).writerows([["state"], *([state] for state in states)])
    if task == "checkers":
        assert {state[0] for state in states} == {"B", "W"}
        rows = [_checkers_row(state, turned=method != "paper") for state in states]
    else:
        rows = [{f"cell{at}": tile for at, tile in enumerate(state, 1)} for state in states]
    for language, gap in _code_gaps(run, rows, _predicted(kb, file), folder).items():
        yield _figure(f"{language}, {task} under {method} ({run.model.size} features)", gap)


def _random_play(task: str, method: str, count: int) -> list[str]:
    world: Any = load_task(task)()
    world.prepare(method, 0)
    rng = np.random.default_rng(0)
    position, states = world.start(rng, 1), []
    for _ in range(count):
        states.append(world.notation(position[0]))
        moves = world.successors(position).positions
        position = moves[[rng.integers(len(moves))]]
        if not np.isnan(world.outcome(position)[0]):
            position = world.start(rng, 1)
    return states


def _checkers_row(fen: str, turned: bool) -> Row:
    """x is Black or, where the board is `turned` to the side to move, that side."""
    mover, *sides = fen.split(":")
    flipped = turned and mover == "W"
    row = {f"s{square}": "e" for square in range(1, 33)}
    for side in sides:
        mark = "x" if side[0] == ("W" if flipped else "B") else "o"
        for piece in filter(None, side[1:].split(",")):
            square = int(piece.removeprefix("K"))
            row[f"s{33 - square if flipped else square}"] = mark.upper() if "K" in piece else mark
    return row


if __name__ == "__main__":
    main(measure)
