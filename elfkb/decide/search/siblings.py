"""The tree of any two-player domain, grown through its array methods."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...model.model import Model
from ...model.output import Floats
from ..world import Positions, World
from .alphabeta import Tree, TreeRules, bind_search


class _Game(NamedTuple):
    world: World
    model: Model


class _Siblings:
    """Positions examined together, since a call costs a domain more than a row does.

    `paid` is what the moves on the way to each have paid, and `scale` the discount so far.
    """

    def __init__(self, game: _Game, positions: Positions, paid: Floats, scale: float) -> None:
        self.world, self.model = game
        self.positions, self.paid, self.scale = positions, paid, scale
        self.outcomes = paid + scale * self.world.outcome(positions)
        self.going = np.isnan(self.outcomes)
        self.first = np.zeros(len(positions), np.bool_)
        self.first[self.going] = self.world.player(positions[self.going]) == 0
        self.quiet = self.world.quiet(positions)
        self.children: dict[int, _Siblings] = {}

    @cached_property
    def estimates(self) -> Floats:
        values = np.zeros(len(self.positions))
        live = self.positions[self.going]
        values[self.going] = self.model.predict(self.world.encode(live))
        values[self.going] *= self.world.model_signs(live)
        return self.paid + self.scale * values


_Node = tuple[_Siblings, int]


def _node(game: _Game, positions: Positions, row: int) -> _Node:
    return _Siblings(game, positions[row : row + 1], np.zeros(1), 1.0), 0


def _moves(game: _Game, node: _Node, ply: int, depth: int) -> list[int]:
    siblings, row = node
    moves = game.world.expand(siblings.positions[row : row + 1])
    paid = np.full(len(moves.positions), siblings.paid[row])
    if moves.payoffs is not None:
        paid += siblings.scale * moves.payoffs
    scale = siblings.scale * game.world.settings.discount
    # Only the line being searched is kept.
    siblings.children = {row: _Siblings(game, moves.positions, paid, scale)}
    return list(range(len(paid)))


_SEARCH = bind_search(
    "siblings",
    TreeRules(
        node=_node,
        moves=_moves,
        after=lambda game, node, move: (node[0].children[node[1]], move),
        first=lambda game, node: node[0].first[node[1]],
        outcome=lambda game, node: node[0].outcomes[node[1]],
        quiet=lambda game, node, *window: node[0].quiet is None or node[0].quiet[node[1]],
        estimate=lambda game, node: node[0].estimates[node[1]],
    ),
)


def sibling_tree(world: World, model: Model) -> Tree:
    return Tree(_SEARCH, _Game(world, model))
