"""The eight-puzzle as a decision domain."""

import re
from itertools import combinations
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from elfkb import (
    Board,
    Categories,
    Domain,
    InputError,
    Learning,
    Model,
    Moves,
    Positions,
    States,
    Vocabulary,
    option,
)

from .space import manhattan, ranks, space, successors
from .tiles import GOAL, GOAL_RANK, scramble

LONGEST_SCRAMBLE = 30
UNTAUGHT_MOVES = 3
"""A poor policy goes round in circles, so long episodes would repeat the same few lessons."""
DIRECTIONS = {-3: "up", 3: "down", -1: "left", 1: "right"}


class EightPuzzle(Domain):
    """Slide eight tiles into row order, in as few moves as possible."""

    teacher: Literal["optimal", "none"] = option(
        "optimal", help="Whether the learner is told the optimal moves."
    )

    def prepare(self, method: str, seed: int) -> None:
        super().prepare(method, seed)
        if self.teacher == "none":
            self.max_moves = UNTAUGHT_MOVES

    def vocabulary(self) -> Vocabulary:
        cells = [
            Categories(f"cell{cell}", range(9), atoms=[f"at({t},{cell})" for t in "b12345678"])
            for cell in range(1, 10)
        ]
        rows = [[cell.name for cell in cells[first : first + 3]] for first in (0, 3, 6)]
        return Vocabulary(cells, Board(rows, glyphs={"0": "·"}))

    def learning(self) -> Learning:
        taught, relative = self.teacher == "optimal", self.backup == "preference"
        explore = 0.0 if taught else 0.1
        if self.method == "paper":
            return Learning(explore=explore, episodes=512)
        # From the grandchildren alone, preferences settle on a policy that only confirms itself.
        depth = 5 if relative and not taught else 1
        return Learning(explore=explore, episodes=256, depth=depth, easy_share=0.1 if taught else 1)

    def defaults(self) -> dict[str, Any]:
        if self.method == "paper":
            return {"steps": 5_000_000, "batch": self.settings.episodes}
        # A small window that turns over quickly leaves time for many rounds of exchanges.
        settings: dict[str, float] = {"batch": 4096, "window": 70_000, "round_steps": 8_000}
        if self.settings.easy_share < 1 and self.backup == "preference":
            # The weights of thinned lessons raise the noise level that costs are measured in.
            settings |= {"feature_cost": 2, "length_cost": 0.25}
        return settings | {"patience": 0, "steps": 200_000}

    def start(self, rng: np.random.Generator, count: int) -> Positions:
        if self.teacher == "optimal":
            return space().boards[rng.integers(1, len(space().boards), size=count)]
        # From a uniform start, a learner without a teacher would all but never meet the goal.
        boards = np.tile(GOAL, (count, 1))
        lengths = rng.integers(1, LONGEST_SCRAMBLE + 1, size=count)
        scramble(boards, lengths, rng.random((count, LONGEST_SCRAMBLE)))
        if (solved := ~np.isnan(self.outcome(boards))).any():
            boards[solved] = self.start(rng, int(solved.sum()))
        return boards

    def successors(self, positions: Positions) -> Moves:
        return successors(positions)

    def outcome(self, positions: Positions) -> NDArray[np.float64]:
        return np.where(ranks(positions) == GOAL_RANK, 0.0, np.nan)

    def advise(self, positions: Positions, moves: Moves) -> NDArray[np.bool_] | None:
        if self.teacher == "none":
            return None
        # States are numbered by distance, and every move changes the distance by one.
        return space().numbers(moves.positions) < moves.spread(space().numbers(positions))

    def curves(self, model: Model) -> dict[str, float]:
        return super().curves(model) | space().routes.errors(model.predict(space().boards))

    def evaluate(self, model: Model) -> dict[str, float]:
        routes, values = space().routes, model.predict(space().boards)
        baseline = routes.errors(-manhattan(space().boards).astype(float), "manhattan_error")
        return routes.errors(values) | {"solved": routes.solved(values)} | baseline

    def notation(self, position: Positions) -> str:
        return "".join(map(str, position))

    def parse_position(self, text: str) -> Positions:
        digits = re.sub(r"[\s,/]", "", text)
        if len(digits) == 8 and "0" not in digits:
            digits = f"0{digits}"  # A spreadsheet drops the leading zero.
        if sorted(digits) != list("012345678"):
            raise InputError(
                f"Cannot read {text!r} as a puzzle. Write each of the digits 0 to 8 once, in row "
                "order and with 0 for the blank, like 123456708."
            )
        return self.decode(np.array([list(map(int, digits))], np.uint8))

    def decode(self, states: States) -> Positions:
        for board in states.tolist():
            if sorted(board) != list(range(9)):
                raise InputError("A puzzle holds each of the tiles 0 to 8 once.")
            if sum(a > b > 0 for a, b in combinations(board, 2)) % 2:
                raise InputError(
                    f"No moves lead from {self.notation(board)} to the goal. "
                    "Swap any two tiles to get a puzzle that can be solved."
                )
        return states

    def move_name(self, position: Positions, successor: Positions) -> str:
        blank, vacated = int(position.argmin()), int(successor.argmin())
        return f"{successor[blank]} {DIRECTIONS[blank - vacated]}"

    def picture(self, state: States) -> str:
        return "\n".join(" ".join(str(tile or "·") for tile in row) for row in state.reshape(3, 3))
