"""OpenSpiel's Monte Carlo tree search as an opponent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from elfkb import Contestant, Domain, Limit, Line, Turn

from .games import spiel

SIMULATIONS_PER_PLY = 250
"""What a depth stands for, since this search has none."""
EXPLORATION = 2.0
MEMORY_MB = 1000


class Mcts(Contestant):
    """The compiled bot, with one random rollout a simulation, and its solver on."""

    slow = True

    def __init__(self, world: Domain, game: Any, limit: Limit) -> None:
        super().__init__(world)
        self.game, self.limit = game, limit

    def choose(self, turn: Turn, rng: np.random.Generator) -> NDArray[np.int64]:
        indexes = np.array([self.move(line, rng) for line in turn.lines], np.int64)
        return turn.moves.starts[:-1] + indexes

    def move(self, line: Line, rng: np.random.Generator) -> int:
        """The index of its move among the legal ones."""
        state = line[-1][0]
        return state.legal_actions().index(self.action(state, rng))

    def action(self, state: Any, rng: np.random.Generator) -> int:
        if len(legal := state.legal_actions()) == 1:
            return legal[0]
        pyspiel, seeds = spiel(), rng.integers(2**31, size=2).tolist()
        bot = pyspiel.MCTSBot(
            self.game,
            pyspiel.RandomRolloutEvaluator(1, seeds[0]),
            uct_c=EXPLORATION,
            max_simulations=SIMULATIONS_PER_PLY * self.limit.depth if self.limit.depth else 2**30,
            max_memory_mb=MEMORY_MB,
            solve=True,
            seed=seeds[1],
            verbose=False,
            max_wall_clock_time=self.limit.seconds or -1.0,
        )
        # Given very little time, the bot has tried no move, and `step` would fail.
        tried = bot.mcts_search(state)
        return tried.best_child().action if tried.children else int(rng.choice(legal))
