"""The checkers task."""

import math
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elfkb import (
    Contestant,
    Dataset,
    Domain,
    Effort,
    InputError,
    Learning,
    Lessons,
    Limit,
    Line,
    Model,
    Moves,
    Output,
    Positions,
    Preferences,
    States,
    Tree,
    Vocabulary,
    option,
    play_match,
)

from . import bitboards, evaluation, masters, mcts, notation, squares

Floats = NDArray[np.float64]

DRAW_AFTER = 200
PRACTICE_DRAW_AFTER = 60
"""A shorter rule wastes fewer lessons on kings that shuffle, and rewards making progress."""
KEPT = 0.25
"""Positions of one game share their luck, so a few from each of many games teach more."""
KEPT_CHOICES = 150_000
"""Enough to choose 500 features by; each further one only slows the rounds."""
OPENING_PLIES = 3
OPENING_DEPTH = 4
SCORED_GAMES = 100
LEAF_NANOSECONDS = 35


class Checkers(Domain):
    """English draughts, by self-play or from a PDN file of games."""

    games_file: Path | None = option(None, help="Learn the moves of the games in this PDN file.")
    held_out: float = option(0.1, help="The share of its games kept to score on.", low=0, high=0.9)
    draw_after: int | None = option(
        None,
        help=f"In self-play, so many moves without a jump draw (paper: {DRAW_AFTER}; refit: "
        f"{PRACTICE_DRAW_AFTER}).",
        low=2,
        high=bitboards.MAX_DRAW_AFTER,
    )
    keep: float | None = option(
        None,
        help=f"The share of positions to learn from (paper: all; refit: {KEPT}; of a file: up to "
        f"{KEPT_CHOICES:,}).",
        low=0.01,
        high=1,
    )

    draw_rule = DRAW_AFTER
    players = 2
    sides = ("black", "white")
    opponents = ("random", "material", "mcts")
    max_moves = 24 * bitboards.MAX_DRAW_AFTER  # The draw rule always comes first.

    def prepare(self, method: str, seed: int) -> None:
        super().prepare(method, seed)
        self.seed = seed

    @property
    def as_report(self) -> bool:
        """Whether this is the first report's setting: Black's value, and its rewards."""
        return self.method == "paper"

    @property
    def perspective(self) -> str:  # type: ignore[override]
        return "first" if self.as_report else "mover"

    @property
    def _settles(self) -> bool:
        """Whether the model learns only positions with no jump to make."""
        return not self.as_report and not self.games_file

    def vocabulary(self) -> Vocabulary:
        return squares.vocabulary(self.as_report)

    def output(self) -> Output:
        return Output(link="identity" if self.as_report or self.games_file else "squash")

    def learning(self) -> Learning:
        if self.as_report:
            return Learning(explore=0.0, temperature=10.0, depth=2, episodes=4096)
        return Learning(trace=0.8, explore=0.02, temperature=0.02, depth=3, episodes=256)

    def defaults(self) -> dict[str, Any]:
        if self.games_file:
            return {} if self.as_report else {"max_features": 500, "length_cost": 0.3}
        batch = {"batch": (1 if self.as_report else 4) * self.settings.episodes}
        if self.as_report:
            return batch | {
                "steps": None if self.trials else 30_000_000,
                "step_size": 0.1,
                "deletion": 0.1,
                "weight_patience": 1000,
                "error_patience": 1000,
            }
        return batch | {
            "steps": None,
            "time": None if self.trials else 600,
            "max_features": 500,
            "window": 400_000,
            "round_steps": 50_000,
            "least_steps": 1000,
            "feature_cost": 20,
            "length_cost": 3,
        }

    def start(self, rng: np.random.Generator, count: int) -> Positions:
        return self._start.repeat(count, axis=0)

    @cached_property
    def _start(self) -> Positions:
        usual = DRAW_AFTER if self.as_report else PRACTICE_DRAW_AFTER
        return notation.read_fen(notation.START, self.draw_after or usual)

    def successors(self, positions: Positions) -> Moves:
        children, _, starts = bitboards.expand(positions)
        return Moves(children, starts)

    def outcome(self, positions: Positions) -> Floats:
        return evaluation.payoffs(positions, self.as_report)

    def player(self, positions: Positions) -> NDArray[np.int64]:
        return positions[:, 3] >> bitboards.PLY_SHIFT & 1

    def quiet(self, positions: Positions) -> NDArray[np.bool_] | None:
        return bitboards.without_jumps(positions) if self._settles else None

    def encode(self, positions: Positions) -> States:
        return evaluation.encode(positions, self.as_report)

    def decode(self, states: States) -> Positions:
        """Takes x to be Black, and to move."""
        fens = (notation.fen_of(squares.pieces(state), white=False) for state in states)
        return np.concatenate([self.parse_position(fen) for fen in fens])

    def tree(self, model: Model) -> Tree:
        return evaluation.tree(model, squares.is_reports(model))

    def search(self, model: Model, positions: Positions, depth: int) -> Floats:
        """Any discount is taken for `depth` plies, however long the line."""
        squashed = model.output.link == "squash"
        values = np.empty(len(positions))

        def search(rows: slice) -> None:
            effort = Effort.fresh(decisive=squashed, settle=self._settles)
            values[rows] = self.tree(model).values(positions[rows], depth, effort)

        self.threads.split(len(positions), LEAF_NANOSECONDS * 4**depth, search)
        return model.output.predict(values) * self.settings.discount**depth

    def notation(self, position: Positions) -> str:
        return notation.write_fen(position)

    def parse_position(self, text: str) -> Positions:
        return notation.read_fen(text, self.draw_rule)

    def move_name(self, position: Positions, successor: Positions) -> str:
        return notation.write_move(bitboards.move_between(position, successor))

    def read_move(self, position: Positions, moves: Moves, text: str) -> int:
        try:
            return notation.find_move(bitboards.expand(position[None])[1], notation.read_path(text))
        except InputError as error:
            raise InputError(f"{text!r} cannot be played, as {error}.") from None

    def picture(self, state: States) -> str:
        return notation.diagram(squares.pieces(state))

    def diagram(self, position: Positions) -> str:
        return notation.diagram(notation.contents(position))

    def openings(self, rng: np.random.Generator) -> list[Line]:
        """The three-move openings in which neither side is seen to lose material by force."""
        lines = self.lines_from(self.parse_position(notation.START), OPENING_PLIES)
        ends = np.concatenate([line[-1] for line in lines])
        leads = self.tree(squares.material()).values(ends, OPENING_DEPTH, Effort.fresh())
        return [line for line, lead in zip(lines, leads, strict=True) if lead == 0]

    def opponent(self, name: str, limit: Limit) -> Contestant:
        if name == "material":
            return self.contestant(squares.material(), limit)
        if name == "mcts":
            return mcts.CheckersMcts(self.under_rule(mcts.DRAW_AFTER), limit)
        return super().opponent(name, limit)

    def under_rule(self, draw_after: int) -> "Checkers":
        """The same game, but for how soon a match or a position read from text is drawn."""
        variant = copy(self)
        variant.draw_rule = draw_after
        return variant

    @cached_property
    def _archive(self) -> masters.Archive:
        assert self.games_file
        return masters.read_archive(self.games_file)

    @cached_property
    def _dataset(self) -> Dataset:
        kept, held = self._archive.split(self.held_out, self.seed)
        count = math.ceil(self.keep * len(kept.games)) if self.keep else KEPT_CHOICES
        kept = kept.sample(count, self.seed)
        held_out = held.preferences(self.as_report) if len(held.games) else None
        return Dataset(kept.preferences(self.as_report), held_out, kept.games)

    def dataset(self) -> Dataset | None:
        return self._dataset if self.games_file else None

    def lessons(self, model: Model, rng: np.random.Generator, count: int) -> Lessons:
        share = self.keep or (1 if self.as_report else KEPT)
        batches: Any = super().lessons(model, rng, math.ceil(count / share))
        if share == 1:
            return batches
        return [batch.take(np.flatnonzero(rng.random(len(batch)) < share)) for batch in batches]

    def notices(self) -> Sequence[str]:
        if not self.games_file:
            return super().notices()
        notices = self._archive.notices()
        if not self.keep and len(self._dataset.lessons) == KEPT_CHOICES:
            notices.append(f"Learning from {KEPT_CHOICES:,} positions. Use --keep 1 for them all.")
        if self.backup == "both":
            notices.append("Recorded games teach preferences only, so --backup has no effect.")
        return notices

    def curves(self, model: Model) -> dict[str, float]:
        return {} if self.games_file else super().curves(model)

    def evaluate(self, model: Model) -> dict[str, float]:
        if not self.games_file:
            return {
                "score_against_random": self._score(model, "random", Limit(depth=2)),
                "score_against_material": self._score(model, "material", Limit(depth=4)),
            }
        scores = self._archive.counts()
        if isinstance(held_out := self._dataset.held_out, Preferences):
            scores |= masters.agreement(model, held_out)
        return scores

    def evaluate_file(self, model: Model, file: Path) -> dict[str, float]:
        archive = masters.read_archive(file)
        choices = archive.preferences(squares.is_reports(model))
        return archive.counts() | masters.agreement(model, choices)

    def _score(self, model: Model, opponent: str, limit: Limit) -> float:
        player = self.contestant(model, limit)
        return play_match(player, self.opponent(opponent, limit), SCORED_GAMES).score
