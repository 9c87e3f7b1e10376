"""The rules of checkers, against published counts, OpenSpiel and the Open Checker Archive.

Perft counts move sequences through the plug-in's own successor arrays. In the random games,
every position's complete moves and board are compared with OpenSpiel's.
"""

import csv
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from elfkb_tasks.checkers import Checkers
from elfkb_tasks.checkers.bitboards import expand, perft
from elfkb_tasks.checkers.masters import read_archive
from elfkb_tasks.checkers.mcts import DRAW_AFTER, apply_path, hop
from elfkb_tasks.checkers.notation import PLACES, START, Path, contents, paths
from elfkb_tasks.openspiel.games import load_game

from .harness import Figure, Settings, main, timed

_PIECES = {"o": "x", "8": "X", "+": "o", "*": "O"}


def _their_moves(state: Any) -> Iterator[Path]:
    for action in state.legal_actions():
        first, child = hop(state, action), state.child(action)
        if child.current_player() == state.current_player():
            yield from (first + rest[1:] for rest in _their_moves(child))
        else:
            yield first


def _their_board(state: Any) -> dict[int, str]:
    rows = str(state).splitlines()
    drawn = {number: rows[7 - row][8 - column] for number, (row, column) in PLACES.items()}
    return {number: _PIECES[piece] for number, piece in drawn.items() if piece != "."}


def disagreements(games: int) -> tuple[int, int]:
    """The positions at which moves, boards or outcomes differ, and the positions compared."""
    task, game = Checkers().under_rule(DRAW_AFTER), load_game("checkers")
    rng = np.random.default_rng(0)
    wrong = compared = 0
    for _ in range(games):
        position, state = task.parse_position(START), game.new_initial_state()
        while np.isnan(outcome := task.outcome(position)[0]):
            children, moves, _ = expand(position)
            ours = {path for move in moves.tolist() for path in paths(move)}
            wrong += ours != set(_their_moves(state)) or contents(position[0]) != _their_board(
                state
            )
            compared += 1
            row = rng.integers(len(moves))
            position = children[[row]]
            apply_path(state, paths(int(moves[row]))[0])
        wrong += not state.is_terminal() or outcome != state.returns()[0]
    return wrong, compared


def _ballot(task: Checkers, file: Any) -> set[str]:
    ends = set()
    for row in csv.DictReader(file.read_text().splitlines()):
        position = task.parse_position(START)
        for text in row["moves"].split():
            moves = task.expand(position)
            position = moves.positions[[task.read_move(position[0], moves, text)]]
        ends.add(task.notation(position[0]))
    return ends


def measure(settings: Settings) -> Iterator[Figure]:
    task, folder = Checkers(), settings.data / "checkers"
    published = json.loads((folder / "perft.json").read_text())
    start, deepest = task.parse_position(published["fen"]), 7 if settings.quick else 11
    counts = [timed(lambda depth=depth: perft(start, depth)) for depth in range(1, deepest + 1)]
    same = all(count == published["nodes"][str(d + 1)] for d, (count, _) in enumerate(counts))
    nodes, seconds = counts[-1]
    yield Figure(f"Perft at depth {deepest}", nodes, target="as published, at each depth", met=same)
    yield Figure("Perft, positions a second", nodes / seconds)

    games = 20 if settings.quick else 1000
    wrong, compared = disagreements(games)
    name = f"Disagreements with OpenSpiel in {games:,} random games ({compared:,} positions)"
    yield Figure(name, wrong, target="0", met=not wrong)

    ours = {task.notation(line[-1][0]) for line in task.openings(np.random.default_rng(0))}
    listed = _ballot(task, folder / "three_move_ballots.csv")
    name = f"Of the {len(ours)} generated openings, those among the federation's {len(listed)}"
    yield Figure(name, len(ours & listed))

    archive, seconds = timed(lambda: read_archive(folder / "OCA_2.0.pdn"))
    yield Figure("Archive games that replay", archive.replayed)
    yield Figure("Archive games skipped", "; ".join(archive.notices()[1:]) or 0)
    yield Figure("Seconds to read and replay the archive", seconds)


if __name__ == "__main__":
    main(measure)
