"""Shortest routes through a small one-player domain, and how far a policy strays from them."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
Floats = NDArray[np.float64]


class Routes:
    """States are numbered. `parents` are those that aren't goals, and the moves of
    `parents[i]` lead to `children[starts[i]:starts[i + 1]]`."""

    def __init__(
        self, distances: Numbers, parents: Numbers, children: Numbers, starts: Numbers
    ) -> None:
        self.distances, self.parents, self.children = distances, parents, children
        self._firsts, self._sizes = starts[:-1], np.diff(starts)
        self._sources = parents.repeat(self._sizes)
        self._optimal = distances[children] < distances[self._sources]

    @cached_property
    def visits(self) -> Floats:
        """Each parent's share of the moves, starting anywhere and splitting ties evenly."""
        sources, targets = self._sources[self._optimal], self.children[self._optimal]
        ways, levels = np.bincount(sources), self.distances[sources]
        visits = np.ones(len(self.distances))
        for level in range(levels.max(), 0, -1):
            here = levels == level
            np.add.at(visits, targets[here], visits[sources[here]] / ways[sources[here]])
        return visits[self.parents] / visits[self.parents].sum()

    def mistakes(self, values: Floats) -> NDArray[np.bool_]:
        """The parents where a bad move has the highest value, or ties for it."""
        return np.logical_or.reduceat(self._greedy(values) & ~self._optimal, self._firsts)

    def errors(self, values: Floats, name: str = "policy_error") -> dict[str, float]:
        mistakes = self.mistakes(values)
        return {
            name: float(self.visits[mistakes].sum()),
            f"{name}_unweighted": float(mistakes.mean()),
        }

    def solved(self, values: Floats) -> float:
        """The share of parents from which always taking the first best move reaches a goal."""
        rows = np.where(self._greedy(values), np.arange(len(self.children)), len(self.children))
        ahead = np.arange(len(self.distances))
        ahead[self.parents] = self.children[np.minimum.reduceat(rows, self._firsts)]
        for _ in range(len(ahead).bit_length()):
            ahead = ahead[ahead]
        return float((self.distances[ahead[self.parents]] == 0).mean())

    def _greedy(self, values: Floats) -> NDArray[np.bool_]:
        found = values[self.children]
        return found == np.maximum.reduceat(found, self._firsts).repeat(self._sizes)
