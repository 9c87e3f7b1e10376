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
from .text_files import read_text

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
DIRECTIONS = {(-1, 0): "north", (1, 0): "south", (0, -1): "west", (0, 1): "east"}
_STEPS = np.array(list(DIRECTIONS))
MAX_SIDE = 256
MAX_FILE_BYTES = 1_000_000
MAX_LOOKUP_CELLS = 2_500


class GridWorld(Domain):
    """Walk to the nearest goal of a grid. A state is a row and a column, counted from 0."""

    map: Path | None = option(None, help="A text file of . (empty), # (obstacle) and G (goal).")
    lookup: bool = option(False, help="Keep one fixed feature per cell: the report's table.")
    until_optimal: bool = option(False, help="Stop once the policy is optimal.")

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
        if self.lookup:
            return Learning(discount=0.9, episodes=1)
        if self.method == "paper":
            return Learning(discount=0.9, explore=0.3)
        # From the grandchildren alone, preferences settle on a policy that only confirms itself.
        depth = 5 if self.backup == "preference" else 1
        return Learning(discount=0.9, explore=0.3, episodes=16, depth=depth)

    def defaults(self) -> dict[str, Any]:
        cells = len(self._cells)
        if self.lookup:
            table = {"frozen": True, "root_learns": False, "step_size": 1.0}
            return table | {"steps": 200 * cells, "batch": 1}
        if self.method == "paper":
            return {"steps": 10_000 * cells, "batch": self.settings.episodes}
        return super().defaults() | {"steps": 300 * cells, "window": min(50 * cells, 200_000)}

    def start(self, rng: np.random.Generator, count: int) -> Positions:
        return self._cells[rng.choice(self.routes.parents, count)]

    def successors(self, positions: Positions) -> Moves:
        # A blocked step has no effect, so it gives no successor.
        parents, steps = self._open[positions[:, 0], positions[:, 1]].nonzero()
        reached = (positions[parents] + _STEPS[steps]).astype(np.uint8)
        return Moves(reached, parents.searchsorted(np.arange(len(positions) + 1)))

    def outcome(self, positions: Positions) -> NDArray[np.float64]:
        return self._outcomes[positions[:, 0], positions[:, 1]]

    def lessons(self, model: Model, rng: np.random.Generator, count: int) -> Lessons:
        if self._optimal_after is None and self.played > self._checked_at:
            self._checked_at = self.played
            if not self.routes.mistakes(model.predict(self._cells)).any():
                self._optimal_after = self.played
        if self.until_optimal and self._optimal_after is not None:
            return []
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
        return self.decode(super().parse_position(text))

    def decode(self, states: States) -> Positions:
        for row, column in states.tolist():
            if self._grid[row, column] == OBSTACLE:
                raise InputError(f"Row {row}, column {column} is an obstacle. Name a free cell.")
        return states

    def move_name(self, position: Positions, successor: Positions) -> str:
        return DIRECTIONS[tuple(successor.astype(int) - position)]

    def picture(self, state: States) -> str:
        grid = self._grid.copy()
        grid[tuple(state)] = "@"
        return "\n".join(" ".join(row) for row in grid)

    @cached_property
    def _grid(self) -> NDArray[np.str_]:
        return parse_map(read_text(self.map, MAX_FILE_BYTES) if self.map else DEFAULT_MAP)

    @cached_property
    def _cells(self) -> States:
        """The cells that can be stood on."""
        return np.ascontiguousarray(np.argwhere(self._grid != OBSTACLE), np.uint8)

    @cached_property
    def _outcomes(self) -> NDArray[np.float64]:
        return np.where(self._grid == GOAL, 1.0, np.nan)

    @cached_property
    def _open(self) -> NDArray[np.bool_]:
        """Which steps aren't blocked; shape (rows, columns, steps)."""
        free = np.pad(self._grid != OBSTACLE, 1)
        return np.stack([np.roll(free, -step, (0, 1))[1:-1, 1:-1] for step in _STEPS], axis=-1)

    @cached_property
    def routes(self) -> Routes:
        numbers = np.zeros(self._grid.shape, np.int64)
        numbers[tuple(self._cells.T)] = np.arange(len(self._cells))
        distances = np.where(np.isnan(self.outcome(self._cells)), -1, 0)
        frontier = np.flatnonzero(distances == 0)
        while len(frontier):
            near = np.unique(numbers[tuple(self.successors(self._cells[frontier]).positions.T)])
            distance, frontier = distances[frontier[0]] + 1, near[distances[near] < 0]
            distances[frontier] = distance
        if distances.min() < 0:
            row, column = self._cells[distances.argmin()]
            raise InputError(
                f"No goal can be reached from row {row}, column {column} of the map. "
                f"Open a way, or fill the cell with {OBSTACLE}."
            )
        parents = np.flatnonzero(distances)
        moves = self.successors(self._cells[parents])
        return Routes(distances, parents, numbers[tuple(moves.positions.T)], moves.starts)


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
