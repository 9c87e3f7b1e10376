"""The grid world of the second report."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elfkb import (
    Board,
    Categories,
    Domain,
    InputError,
    Learning,
    Lessons,
    Model,
    Moves,
    Positions,
    States,
    Vocabulary,
    option,
)

from .routes import Routes

EMPTY, OBSTACLE, GOAL = ".", "#", "G"
DEFAULT_MAP = """\
........
......G.
...#....
...#....
...#.##.
........
.G......
........
"""
STEPS = {"north": (-1, 0), "south": (1, 0), "west": (0, -1), "east": (0, 1)}
MAX_SIDE = 256
MAX_FILE_BYTES = 1_000_000
MAX_LOOKUP_CELLS = 2_500


class GridWorld(Domain):
    """Walk to the nearest goal of a grid. A state is a row and a column, counted from 0."""

    map: Path | None = option(None, help="A text file of . (empty), # (obstacle) and G (goal).")
    lookup: bool = option(False, help="Keep one fixed feature per cell: the report's table.")

    _checked_at = 0
    _optimal_after: int | None = None

    def prepare(self, method: str, seed: int) -> None:
        super().prepare(method, seed)
        self.max_moves = max(1000, 4 * len(self._cells))
        if self.lookup and method != "paper":
            raise InputError("The lookup table learns on line. Add --method paper.")
        if self.lookup and len(self._cells) > MAX_LOOKUP_CELLS:
            raise InputError(
                f"A lookup table holds at most {MAX_LOOKUP_CELLS:,} cells, and this map has "
                f"{len(self._cells):,}. Leave out --lookup."
            )

    def vocabulary(self) -> Vocabulary:
        rows, columns = self._grid.shape
        return Vocabulary(
            [Categories("row", range(rows)), Categories("column", range(columns))],
            Board(self._grid.tolist(), axes=("row", "column")),
        )

    def rules(self) -> Sequence[str]:
        cells = self._cells.tolist() if self.lookup else []
        return [f"row = {row} and column = {column}" for row, column in cells]

    def learning(self) -> Learning:
        return Learning(discount=0.9, episodes=1 if self.method == "paper" else 16)

    def defaults(self) -> dict[str, Any]:
        if self.method != "paper":
            return super().defaults()
        return {"steps": 20_000, "batch": 1} | (
            {"frozen": True, "root_learns": False} if self.lookup else {}
        )

    def start(self, rng: np.random.Generator, count: int) -> Positions:
        return self._cells[rng.choice(self.routes.parents, count)]

    def successors(self, positions: Positions) -> Moves:
        reached = self._ahead[positions[:, 0], positions[:, 1]].reshape(-1, 2)
        return Moves(reached, np.arange(0, len(reached) + 1, len(STEPS)))

    def outcome(self, positions: Positions) -> NDArray[np.float64]:
        return self._outcomes[positions[:, 0], positions[:, 1]]

    def lessons(self, model: Model, rng: np.random.Generator, count: int) -> Lessons:
        if self._optimal_after is None and self.played > self._checked_at:
            self._checked_at = self.played
            if not self.routes.mistakes(model.predict(self._cells)).any():
                self._optimal_after = self.played
        return super().lessons(model, rng, count)

    def curves(self, model: Model) -> dict[str, float]:
        return super().curves(model) | self.routes.errors(model.predict(self._cells))

    def evaluate(self, model: Model) -> dict[str, float]:
        values = model.predict(self._cells)
        scores = self.routes.errors(values) | {"solved": self.routes.solved(values)}
        if self._optimal_after is not None:
            scores["trials_to_optimal"] = self._optimal_after
        elif self.played and not scores["policy_error"]:
            scores["trials_to_optimal"] = self.played
        return scores

    def snapshot(self) -> dict[str, Any]:
        return super().snapshot() | {"checked": self._checked_at, "optimal": self._optimal_after}

    def restore(self, snapshot: dict[str, Any]) -> None:
        super().restore(snapshot)
        self._checked_at, self._optimal_after = snapshot["checked"], snapshot["optimal"]

    def parse_position(self, text: str) -> Positions:
        return self.decode(self.vocabulary().checked(super().parse_position(text)))

    def decode(self, states: States) -> Positions:
        for row, column in states.tolist():
            if self._grid[row, column] == OBSTACLE:
                raise InputError(f"Row {row}, column {column} is an obstacle. Name a free cell.")
        return states

    def move_name(self, position: Positions, successor: Positions) -> str:
        step = tuple(successor.astype(int) - position)
        return next((name for name in STEPS if STEPS[name] == step), "stay")

    def picture(self, state: States) -> str:
        grid = self._grid.copy()
        grid[tuple(state)] = "@"
        return "\n".join(" ".join(row) for row in grid)

    @cached_property
    def _grid(self) -> NDArray[np.str_]:
        return parse_map(read_map(self.map) if self.map else DEFAULT_MAP)

    @cached_property
    def _cells(self) -> States:
        """The cells that can be stood on."""
        return np.ascontiguousarray(np.argwhere(self._grid != OBSTACLE), np.uint8)

    @cached_property
    def _outcomes(self) -> NDArray[np.float64]:
        return np.where(self._grid == GOAL, 1.0, np.nan)

    @cached_property
    def _ahead(self) -> States:
        """Where each step leads; shape (rows, columns, steps, 2). A blocked one stays put."""
        here = np.moveaxis(np.indices(self._grid.shape), 0, -1)[:, :, None]
        there = here + list(STEPS.values())
        walled = np.pad(self._grid == OBSTACLE, 1, constant_values=True)
        blocked = walled[there[..., 0] + 1, there[..., 1] + 1]
        return np.where(blocked[..., None], here, there).astype(np.uint8)

    @cached_property
    def routes(self) -> Routes:
        numbers = np.zeros(self._grid.shape, np.int64)
        numbers[tuple(self._cells.T)] = np.arange(len(self._cells))
        ahead = numbers[tuple(self.successors(self._cells).positions.T)].reshape(-1, len(STEPS))
        distances = np.where(np.isnan(self.outcome(self._cells)), -1, 0)
        frontier = np.flatnonzero(distances == 0)
        while len(frontier):
            distance, near = distances[frontier[0]] + 1, np.unique(ahead[frontier])
            frontier = near[distances[near] < 0]
            distances[frontier] = distance
        if distances.min() < 0:
            row, column = self._cells[distances.argmin()]
            raise InputError(
                f"No goal can be reached from row {row}, column {column} of the map. "
                f"Open a way, or fill the cell with {OBSTACLE}."
            )
        parents = np.flatnonzero(distances)
        starts = np.arange(len(parents) + 1) * len(STEPS)
        return Routes(distances, parents, ahead[parents].ravel(), starts)


def read_map(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is too large for a map of {MAX_SIDE} by {MAX_SIDE} cells.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the map {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"The map {path} is not UTF-8 text. Save it as UTF-8.") from None


def parse_map(text: str) -> NDArray[np.str_]:
    """A row of cells on each line. Letter case, separators and empty lines don't matter."""
    rows: list[list[str]] = []
    for number, line in enumerate(text.upper().splitlines(), 1):
        row = [mark for mark in line if not mark.isspace() and mark not in ',;|"']
        if strange := [mark for mark in row if mark not in (EMPTY, OBSTACLE, GOAL)]:
            raise InputError(
                f"Line {number} of the map holds {strange[0]!r}. Use only {EMPTY} for an empty "
                f"cell, {OBSTACLE} for an obstacle and {GOAL} for a goal."
            )
        if row and rows and len(row) != len(rows[0]):
            raise InputError(
                f"Line {number} of the map has {len(row)} cells, and the first has "
                f"{len(rows[0])}. Make them equal, writing each empty cell as '{EMPTY}'."
            )
        rows += [row] * bool(row)
    grid = np.array(rows, str)
    if max(grid.shape) > MAX_SIDE:
        raise InputError(f"A map has at most {MAX_SIDE} rows and columns, not {max(grid.shape)}.")
    if GOAL not in grid or EMPTY not in grid:
        raise InputError(f"A map needs at least one goal ({GOAL}) and one empty cell ({EMPTY}).")
    return grid
