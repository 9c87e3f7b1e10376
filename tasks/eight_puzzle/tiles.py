"""Sliding tiles, compiled. A board is nine tiles in row order, with 0 for the blank."""

from math import factorial

import numpy as np
from numpy.typing import NDArray

from elfkb import States, kernel

GOAL = np.array([1, 2, 3, 4, 5, 6, 7, 8, 0], np.uint8)
ORDERS = factorial(9)
GOAL_RANK = sum(map(factorial, range(1, 9)))  # Each tile has one lower tile after it: the blank.

# The cells next to each cell, padded with -1.
_NEIGHBOURS = np.array(
    [
        [1, 3, -1, -1],
        [0, 2, 4, -1],
        [1, 5, -1, -1],
        [0, 4, 6, -1],
        [1, 3, 5, 7],
        [2, 4, 8, -1],
        [3, 7, -1, -1],
        [4, 6, 8, -1],
        [5, 7, -1, -1],
    ]
)


@kernel(_nrt=False)
def slide(boards: States, successors: States, starts: NDArray[np.int64]) -> None:
    """Fill in every board's successors, and where each board's begin."""
    count = starts[0] = 0
    for row in range(len(boards)):
        blank = 0
        for cell in range(9):
            if boards[row, cell] == 0:
                blank = cell
        for way in range(4):
            near = _NEIGHBOURS[blank, way]
            if near >= 0:
                for cell in range(9):
                    successors[count, cell] = boards[row, cell]
                successors[count, blank], successors[count, near] = boards[row, near], 0
                count += 1
        starts[row + 1] = count


@kernel(_nrt=False)
def rank(boards: States, ranks: NDArray[np.int64]) -> None:
    """Fill in each board's place among all orders of the tiles."""
    for row in range(len(boards)):
        place = 0
        for cell in range(8):
            place *= 9 - cell
            for later in range(cell + 1, 9):
                place += boards[row, later] < boards[row, cell]
        ranks[row] = place


@kernel(_nrt=False)
def scramble(boards: States, lengths: NDArray[np.int64], draws: NDArray[np.float64]) -> None:
    """Move each board from the goal at random, never straight back."""
    for row in range(len(boards)):
        blank, last = 8, -1
        for move in range(lengths[row]):
            ways = 2 + (_NEIGHBOURS[blank, 2] >= 0) + (_NEIGHBOURS[blank, 3] >= 0) - (last >= 0)
            near = _NEIGHBOURS[blank, int(draws[row, move] * ways)]
            if near == last:
                near = _NEIGHBOURS[blank, ways]
            boards[row, blank], boards[row, near] = boards[row, near], 0
            blank, last = near, blank
