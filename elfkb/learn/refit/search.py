"""One round: scan parents, rescore the best candidates exactly, choose, and solve."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...model.output import Floats
from .fit import Change, Fit, Parents, Scan
from .gram import Gram
from .pricing import Prices
from .sample import Sample
from .scan import Proposals, propose
from .slots import Ints, lengths_of
from .solver import Solution, descend, downhill, evaluate
from .stepwise import Tableau, earnings, improve, tableau

_DAMPING = 1e-10
"""Of the total curvature: keeps the equations solvable when features are dependent."""
_SCAN_BYTES = 200e6
_EXCHANGES = 8
_RIVALS, _SPARES = 3, 64
_SCOUTS, _SCOUTS_IF_STUCK = 4, 24


@dataclass(frozen=True)
class Plan:
    """What one round may do."""

    prices: Prices
    most: int  # features afterwards, apart from the root
    moves: int
    least_gain: float


@dataclass(frozen=True)
class Round:
    change: Change
    spares: Parents
    gain: float  # how far the objective fell
    earnings: Floats  # what each feature saves, as a multiple of its price


def place(sample: Sample, fit: Fit, prices: Prices | None = None) -> tuple[Ints, Solution]:
    """A fit's covers and loss on a sample."""
    if sample.placed is None or sample.placed[0] is not fit.weights:
        covers = sample.columns.covers(fit.rules)
        scores = sample.scores(covers, fit.weights)
        sample.placed = fit.weights, covers, scores, sample.loss.slopes(scores)
    weights, covers, scores, slopes = sample.placed
    ridges = prices.ridges(weights) if prices else np.zeros(len(weights))
    return covers, Solution(weights, scores, slopes, ridges)


def solve(sample: Sample, fit: Fit, prices: Prices, tolerance: float) -> Fit:
    """The same features with their best weights."""
    covers, solution = place(sample, fit, prices)
    for _ in range(8):
        gram, before = Gram.of(sample, solution.slopes), solution.objective
        products = gram.between(gram.vectors(fit.rules), len(fit))
        curvature = products + np.diag(solution.ridges + _damping(solution))
        inverse = np.asarray(np.linalg.inv(curvature), np.float64)
        solution = descend(sample, covers, solution, inverse, 6, tolerance)
        if sample.loss.quadratic or before - solution.objective <= 100 * tolerance:
            break
    return replace(fit, weights=solution.weights, coverage=sample.coverage(covers))


def search(sample: Sample, fit: Fit, spares: Parents, plan: Plan) -> Round:
    """Improve `fit`. `spares` are further parents: scouts, then dead features."""
    covers, start = place(sample, fit, plan.prices)
    are_scouts = spares.scouts
    scanned, tried = _to_scan(sample, fit, are_scouts)
    parents = Parents.of(fit).take(scanned).joined(spares.take(slice(tried)))
    parent_covers = np.concatenate([covers[scanned], sample.columns.covers(spares.rules[:tried])])
    values, whole, histograms = sample.histograms(start.slopes, parent_covers)
    weights = np.zeros((len(parents), fit.weights.shape[1]))
    weights[: len(scanned)] = fit.weights[scanned]
    count = 100 + 4 * min(plan.moves, len(fit) * 2 // 3 + 12)
    proposals = propose(
        sample, values, whole, parents.rules, histograms, weights, plan.prices, count
    )
    idle = fit.idle + 1
    idle[scanned] = 0
    pool = _Pool(sample, replace(fit, idle=idle), covers, start, proposals, plan)

    # The quadratic model can mislead, so a choice stands only if the true objective agrees.
    moves = plan.moves
    while True:
        table = pool.choose(moves)
        chosen, chosen_fit, solution = pool.realise(table)
        gain = start.objective - solution.objective + pool.costs[: len(fit)].sum()
        gain -= pool.costs[chosen].sum()
        if gain >= -plan.least_gain or not moves or len(fit) > plan.most + 1:
            break
        moves //= 3

    live = len(fit)
    merits = table.savings - pool.costs
    left_out = np.ones(len(pool.rules), bool)
    left_out[chosen] = False
    born, missed = chosen[chosen >= live], live + np.flatnonzero(left_out[live:])
    missed = missed[np.argsort(-merits[missed], kind="stable")[:_SPARES]]
    origins = pool.parents[missed - live]
    rivals = Parents(pool.rules[missed], parents.ids[origins], parents.sources[origins])
    scouts = rivals.take(
        np.flatnonzero(origins < len(scanned))[: _SCOUTS if len(born) else _SCOUTS_IF_STUCK]
    )
    dead = Parents.of(fit).take(left_out[:live])
    turn = np.arange(tried, tried + len(spares)) % max(len(spares), 1)
    older = spares.take(turn[~are_scouts[turn]])
    scan = Scan(
        len(scanned),
        histograms,
        sample.coverage(parent_covers),
        merits[born],
        rivals.take(slice(_RIVALS)),
        merits[missed[:_RIVALS]],
    )
    change = Change(
        chosen_fit, "it no longer paid for its place", parents, pool.parents[born - live], scan
    )
    spares = scouts.joined(dead, older).take(slice(_SPARES))
    return Round(change, spares, gain, earnings(table, pool.costs))


def rotation(size: int) -> int:
    """The rounds that it takes to scan each of `size` features."""
    return -(-size // _scan_count(size))


def _scan_count(size: int) -> int:
    return 16 + size // 4


def _to_scan(sample: Sample, fit: Fit, are_scouts: NDArray[np.bool_]) -> tuple[Ints, int]:
    """The root and the live features that have waited longest, and how many spares."""
    histogram_bytes = 8 * (fit.weights.shape[1] + 2) * sample.layout.offsets[-1]
    room = max(int(_SCAN_BYTES / histogram_bytes), 4)
    count = min(_scan_count(len(fit) - 1), room)
    scouts = int(are_scouts.sum())
    waited = 1 + np.argsort(-fit.idle[1:], kind="stable")[:count]
    return np.concatenate([[0], waited]), min(
        len(are_scouts), _SCOUTS + max(scouts, _SCOUTS), room // 2
    )


def _damping(solution: Solution) -> float:
    return _DAMPING * float(solution.slopes.curvatures.sum() or 1.0)


class _Pool:
    """The live features, then the candidates that differ in cover from them and each other."""

    def __init__(
        self, sample: Sample, fit: Fit, covers: Ints, start: Solution, new: Proposals, plan: Plan
    ) -> None:
        self.sample, self.fit, self.covers, self.start, self.plan = sample, fit, covers, start, plan
        live, prices = len(fit), plan.prices
        self.gram = Gram.of(sample, start.slopes)
        rules = np.concatenate([fit.rules, new.rules])
        vectors = self.gram.vectors(rules)
        squares, hashes = self.gram.describe(vectors)
        lengths = lengths_of(sample.layout, rules)
        order = np.argsort(np.where(np.arange(len(rules)) < live, -1.0, lengths), kind="stable")
        distinct = np.sort(order[np.unique(hashes[order], return_index=True)[1]])
        fresh = distinct[(distinct >= live) & (squares[distinct] > 0)]
        kept = np.concatenate([np.arange(live), fresh])
        self.rules, self.vectors, self.squares = rules[kept], vectors[kept], squares[kept]
        self.parents = new.parents[fresh - live]
        self.costs = prices.feature + prices.length * np.maximum(lengths[kept] - 1, 0.0)
        self.errors = np.concatenate([downhill(sample, covers, start), new.errors[fresh - live]])
        self.products = self.gram.between(self.vectors, live)
        self.ridges = np.concatenate([start.ridges, np.full(len(fresh), prices.ridge)])

    def choose(self, moves: int) -> Tableau:
        plan, gram, damping = self.plan, self.gram, _damping(self.start)
        table = tableau(
            self.products, self.squares, self.errors, self.fit.weights, self.ridges + damping, moves
        )
        improve(
            table, self.vectors, gram.levels, gram.unit, 100 * damping, self.costs,
            plan.most + 1, moves, plan.least_gain, _EXCHANGES,
        )  # fmt: skip
        return table

    def realise(self, table: Tableau) -> tuple[Ints, Fit, Solution]:
        """The chosen rules' places in the pool, their fit, and its true loss."""
        sample, live = self.sample, len(self.fit)
        order = np.argsort(table.chosen[: table.size[0]])
        chosen, weights = table.chosen[order], np.ascontiguousarray(table.weights[:, order].T)
        kept, born, ridges = chosen[chosen < live], chosen[chosen >= live], self.ridges[chosen]
        covers = np.concatenate([self.covers[kept], sample.columns.covers(self.rules[born])])
        fit = self.fit.take(kept).joined(Fit.newborn(self.rules[born], 0 * weights[len(kept) :]))
        solution = evaluate(sample, sample.scores(covers, weights), weights, ridges)
        sample.placed = weights, covers, solution.scores, solution.slopes
        steps = 0 if sample.loss.newtonian else 2
        if solution.objective > self.start.objective and not sample.loss.quadratic:
            # A full Newton step overshot: start again from the weights that are known.
            known = evaluate(sample, sample.scores(covers, fit.weights), fit.weights, ridges)
            solution, steps = min(known, solution, key=lambda each: each.objective), 6
        if steps:
            inverse, tolerance = table.inverse[np.ix_(order, order)], self.plan.least_gain
            solution = descend(sample, covers, solution, inverse, steps, tolerance)
        fit = replace(fit, weights=solution.weights, coverage=sample.coverage(covers))
        return chosen, fit, solution
