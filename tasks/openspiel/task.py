"""The OpenSpiel task. A position is one of OpenSpiel's states."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elfkb import (
    Contestant,
    Domain,
    InputError,
    Learning,
    Limit,
    Model,
    Moves,
    Output,
    Positions,
    States,
    Tree,
    Vocabulary,
    option,
)

from . import search
from .games import load_game
from .mcts import Mcts
from .observation import Observer

START = "start"
SCORED_MOVES = 60_000
"""Bounds the work of scoring a run: from 2 games of go to 100 of tic-tac-toe."""
FEW_ACTIONS = 20
SUCCESSORS = 1024
"""About how many to make for each move of all episodes, so that a run can stop promptly."""
MAX_OPENING = 12
SECONDS = 420


class OpenSpiel(Domain):
    """Any deterministic, perfect-information, turn-taking game of OpenSpiel."""

    game: str = option(
        "tic_tac_toe", help="Its name, with any parameters: connect_four, 'hex(board_size=5)'."
    )

    settle: bool | None = option(
        None,
        help="Play out wins in one move instead of learning to see them (default: in long games "
        "with few actions).",
    )

    perspective = "first"
    opponents = ("random", "mcts")

    @cached_property
    def _game(self) -> Any:
        return load_game(self.game)

    @cached_property
    def _observer(self) -> Observer:
        return Observer(self._game)

    @property
    def players(self) -> int:  # type: ignore[override]
        return self._game.num_players()

    @property
    def scored_episodes(self) -> int:  # type: ignore[override]
        return 2 * min(max(SCORED_MOVES // (self._breadth * self._length), 1), 50)

    @cached_property
    def _pays_on_the_way(self) -> bool:
        kind = self._game.get_type()
        return kind.reward_model == kind.RewardModel.REWARDS

    @cached_property
    def _even(self) -> float:
        """The first player's return in a draw."""
        return self._game.utility_sum() / 2 if self.players == 2 else 0.0

    @cached_property
    def _length(self) -> int:
        """The most moves in a game, as far as that says how big it is."""
        return min(max(self._game.max_game_length(), 9), 100)

    @cached_property
    def _breadth(self) -> int:
        return len(self._game.new_initial_state().legal_actions())

    @cached_property
    def _prize(self) -> float | None:
        """The return of a win, if wins in one move are played out."""
        cheap = self._game.num_distinct_actions() <= FEW_ACTIONS < self._length
        possible = self.players == 2 and not self._pays_on_the_way and self.backup == "value"
        wanted = cheap if self.settle is None else self.settle
        return self._game.max_utility() if wanted and possible else None

    def vocabulary(self) -> Vocabulary:
        return self._observer.vocabulary

    def output(self) -> Output:
        stakes = self._game.max_utility() - self._even
        squashed = self.players == 2 and stakes <= 1 and self.method != "paper"
        return Output(link="squash" if squashed else "identity")

    def learning(self) -> Learning:
        return Learning(
            trace=0.7,
            # A short game can be learned whole. In a long one, blunders drown the slow advantages.
            explore=max(40 / self._length**2, 0.03),
            # From its one start, self-play would keep to a few lines and learn only those.
            opening=min(self._length // 3, MAX_OPENING) if self.players == 2 else 0,
            temperature=0.02,
            episodes=min(max(SUCCESSORS // self._breadth, 4), 128),
        )

    def defaults(self) -> dict[str, Any]:
        """Longer games get more lessons and features, up to a time limit."""
        limits = {
            "steps": 3000 * self._length**2,
            "time": SECONDS,
            "batch": 16 * self.settings.episodes,
        }
        if self.method == "paper":
            return limits
        window = min(300 * self._length**2, 500_000)
        return limits | {
            "window": window,
            "least_steps": 1000,
            "max_features": min(50 * self._length, 1200),
            "feature_cost": 12,
            "length_cost": 2,
        }

    def start(self, rng: np.random.Generator, count: int) -> Positions:
        return _positions([self._game.new_initial_state()] * count)

    def successors(self, positions: Positions) -> Moves:
        families = [list(map(state.child, state.legal_actions())) for state in positions]
        children = _positions(list(chain.from_iterable(families)))
        starts = np.cumsum([0, *map(len, families)])
        if not self._pays_on_the_way:
            return Moves(children, starts)
        return Moves(children, starts, np.array([child.player_reward(0) for child in children]))

    def outcome(self, positions: Positions) -> NDArray[np.float64]:
        paid = self._pays_on_the_way
        finals = [
            (0.0 if paid else state.player_return(0)) if state.is_terminal() else math.nan
            for state in positions
        ]
        return np.array(finals, np.float64) - self._even

    def player(self, positions: Positions) -> NDArray[np.int64]:
        return np.array([state.current_player() == 1 for state in positions], np.int64)

    def encode(self, positions: Positions) -> States:
        return self._observer.encode(positions.tolist())

    def _wins_at_once(self, state: Any) -> bool:
        return self._prize is not None and search.winning_action(state, self._prize) is not None

    def quiet(self, positions: Positions) -> NDArray[np.bool_]:
        """Searches know an ending's outcome, so features that recognise one would be wasted."""
        settled = [state.is_terminal() or self._wins_at_once(state) for state in positions]
        return ~np.array(settled, np.bool_)

    def move_values(
        self, model: Model, positions: Positions, moves: Moves, depth: int
    ) -> NDArray[np.float64]:
        """Only moves that are in the running are checked for a win in reply, which is costly."""
        values = super().move_values(model, positions, moves, depth)
        if self._prize is None or depth > 1:
            return values
        stakes, slack = self._prize - self._even, 4 * self.settings.temperature
        order = np.lexsort((-values, moves.spread(np.arange(len(positions))))).tolist()
        for parent, (start, end) in zip(positions, pairwise(moves.starts.tolist()), strict=True):
            best = -math.inf
            for row in order[start:end]:
                if values[row] < best - slack:
                    break
                if self._wins_at_once(child := moves.positions[row]):
                    again = child.current_player() == parent.current_player()
                    values[row] = stakes if again else -stakes
                best = max(best, values[row])
        return values

    def tree(self, model: Model) -> Tree:
        if self._pays_on_the_way or self.settings.discount != 1:
            return super().tree(model)
        return search.tree(self._observer, model, self._even, self._prize)

    def opponent(self, name: str, limit: Limit) -> Contestant:
        return Mcts(self, self._game, limit) if name == "mcts" else super().opponent(name, limit)

    def pack(self, positions: Positions) -> NDArray[np.int64]:
        """Each state's actions, padded with -1."""
        histories = [state.history() for state in positions]
        width = max(map(len, histories), default=0)
        return np.array([[*each, *[-1] * (width - len(each))] for each in histories], np.int64)

    def unpack(self, packed: NDArray[np.int64]) -> Positions:
        states = [self._game.new_initial_state() for _ in packed]
        for state, actions in zip(states, packed, strict=True):
            for action in actions[actions >= 0].tolist():
                state.apply_action(action)
        return _positions(states)

    def notation(self, position: Any) -> str:
        return ",".join(map(str, position.history())) or START

    def parse_position(self, text: str) -> Positions:
        state = self._game.new_initial_state()
        for word in [] if text.strip() == START else text.replace(",", " ").split():
            legal = {str(action): action for action in state.legal_actions()}
            if word not in legal:
                raise InputError(
                    f"Cannot play {word!r} after {self.notation(state)}. Write a state as "
                    f"{START}, or as action numbers with commas between them. "
                    f"Legal here: {', '.join(legal) or 'none, as the game is over'}."
                )
            state.apply_action(legal[word])
        return _positions([state])

    def move_name(self, position: Any, successor: Any) -> str:
        return position.action_to_string(successor.history()[-1])

    def read_move(self, position: Any, moves: Moves, text: str) -> int:
        """By its name, or by its action's number."""
        numbers = list(map(str, position.legal_actions()))
        if text in numbers and text not in (self.move_name(position, s) for s in moves.positions):
            return numbers.index(text)
        return super().read_move(position, moves, text)

    def identity(self) -> str:
        return f"{self._game.get_type().short_name} {self._game.get_parameters()}"

    def diagram(self, position: Any) -> str:
        return str(position).rstrip()


def _positions(states: Sequence[Any]) -> Positions:
    return np.fromiter(states, object, len(states))
