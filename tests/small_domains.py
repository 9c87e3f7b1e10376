"""Domains small enough to solve by hand, and models that are tables over them."""

from functools import cache
from itertools import product

import numpy as np

from elfkb import Board, Categories, Learning, Model, PlainDomain, Vocabulary


class Graph(PlainDomain):
    """Numbered nodes. `edges` maps each to its successors and what the moves there pay."""

    def __init_subclass__(cls, edges, endings):
        super().__init_subclass__()
        cls.edges, cls.endings = edges, endings

    def vocabulary(self):
        return Vocabulary([Categories("node", range(max(*self.edges, *self.endings) + 1))])

    def learning(self):
        return Learning(explore=0.0, episodes=1)

    def begin(self, rng):
        return (0,)

    def moves(self, position):
        return [(node,) for node in self.edges[position[0]]]

    def payoff(self, position, successor):
        return self.edges[position[0]][successor[0]]

    def result(self, position):
        return self.endings.get(position[0])


def graph(edges, endings, cost=0.0, **options):
    """Successors given as a list all pay `-cost`."""
    paying = {
        node: ahead if isinstance(ahead, dict) else dict.fromkeys(ahead, -cost)
        for node, ahead in edges.items()
    }

    class Drawn(Graph, edges=paying, endings=endings):
        pass

    return Drawn(**options)


class Nim(PlainDomain):
    """Take one to three stones, and move again after taking three. The last stone wins.

    A position is the stones left and the player to move.
    """

    players = 2

    def vocabulary(self):
        return Vocabulary([Categories("stones", range(10)), Categories("player", range(2))])

    def learning(self):
        return Learning(explore=0.3, episodes=4)

    def begin(self, rng):
        return int(rng.integers(1, 10)), int(rng.integers(2))

    def moves(self, position):
        stones, player = position
        takes = range(1, min(stones, 3) + 1)
        return [(stones - n, player if n == 3 < stones else 1 - player) for n in takes]

    def result(self, position):
        return None if position[0] else (1.0 if position[1] else -1.0)

    def turn(self, position):
        return position[1]


class FirstPlayersNim(Nim):
    perspective = "first"


class Lamps(PlainDomain):
    """Players light a lamp in turn, and whoever lights the first of them wins."""

    players = 2

    def vocabulary(self):
        lamps = [Categories(name, ("off", "on")) for name in "abcdef"]
        board = Board(["abc", "def"], glyphs={"off": "-", "on": "*"})
        return Vocabulary([*lamps, Categories("turn", range(2))], board)

    def begin(self, rng):
        return (0,) * 7

    def moves(self, position):
        dark = [lamp for lamp in range(6) if not position[lamp]]
        return [(*position[:n], 1, *position[n + 1 : 6], 1 - position[6]) for n in dark]

    def result(self, position):
        return (1.0 if position[6] else -1.0) if position[0] else None

    def turn(self, position):
        return position[6]


@cache
def nim_value(position):
    """The first player's, by plain recursion."""
    if (result := Nim().result(position)) is not None:
        return result
    return (min if position[1] else max)(map(nim_value, Nim().moves(position)))


NIM_POSITIONS = list(product(range(10), range(2)))


def table(domain, values):
    """A model that gives each listed state its value, and the others 0."""
    vocabulary = domain.vocabulary()
    rules = {
        " and ".join(
            f"{name} = {code}"
            for name, code in zip(vocabulary.names, np.atleast_1d(state), strict=True)
        ): value
        for state, value in values.items()
    }
    return Model.from_rules(vocabulary, rules)


def lessons(domain, values, count=1, seed=0):
    return domain.lessons(table(domain, values), np.random.default_rng(seed), count)
