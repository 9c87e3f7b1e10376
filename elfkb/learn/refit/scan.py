"""Proposing candidates: rules one edit away from a parent, screened by histogram gain."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...model.jit import inner, kernel
from ...model.output import Floats
from ...model.variables import States
from .columns import select
from .histograms import accumulate, copy_into
from .pricing import Prices
from .sample import Sample
from .slots import MAX_SLOTS, Ints, Layout, edited, invert, passes, slot_count
from .splits import best_shift, best_split

_ROOT_SPLITS, _OWN_SPLITS, _WIDER_SPLITS = 32, 4, 2
"""How many variables' best splits are proposed for the root, for any other parent, and for
a live parent less one test."""


class _Found(NamedTuple):
    edits: Ints  # (proposals, 7), as `edited` takes them
    merits: Floats  # (proposals,)
    errors: Floats  # (proposals, outputs), summed over the cover


@dataclass(frozen=True)
class Proposals:
    rules: Ints
    parents: Ints  # positions among the scanned parents
    errors: Floats


def propose(
    sample: Sample,
    values: Floats,
    whole: Floats,
    parents: Ints,
    histograms: Floats,
    weights: Floats,
    prices: Prices,
    count: int,
) -> Proposals:
    """The `count` most promising edits of `parents`. Those with `weights` of 0 are not live,
    so they are only specialised, or proposed as they are."""
    slots = (parents[:, :, 0] >= 0).sum(axis=1)
    room = 1 + 2 * np.where(slots, _OWN_SPLITS, _ROOT_SPLITS) + slots * (3 + 2 * _WIDER_SPLITS)
    starts = np.concatenate([[0], np.cumsum(room)])
    found = _Found(
        np.empty((starts[-1], 7), np.int64),
        np.full(starts[-1], -np.inf),
        np.zeros((starts[-1], weights.shape[1])),
    )
    columns, states = sample.columns, sample.states
    given = (columns.layout, states, columns.planes, columns.present, values, whole, prices)
    columns.threads.split(
        len(parents),
        states.size / 2 + 10 * whole.size,
        lambda part: _scan(
            *given, parents, histograms, weights, starts, part.start, part.stop, found
        ),
    )
    best = np.argsort(-found.merits, kind="stable")[:count]
    best = best[found.merits[best] > -np.inf]
    return Proposals(edited(parents, found.edits[best]), found.edits[best, 0], found.errors[best])


@kernel
def _scan(
    layout: Layout,
    states: States,
    planes: Ints,
    present: Ints,
    values: Floats,
    whole: Floats,
    prices: Prices,
    parents: Ints,
    histograms: Floats,
    weights: Floats,
    starts: Ints,
    first: int,
    last: int,
    found: _Found,
) -> None:
    passing = np.empty((parents.shape[1] + 1, len(present)), np.int64)
    rows = passing[-1]
    wider = np.empty(whole.shape)
    tests = np.empty((_ROOT_SPLITS + 1, 5), np.int64)
    scratch = np.empty(256, np.int64), np.empty((weights.shape[1] + 2, 513)), tests
    curvature = 0.0
    for code in range(layout.offsets[1]):
        curvature += whole[0, code, 0]
    for parent in range(first, last):
        rule, own, at = parents[parent], histograms[parent], starts[parent]
        slots = slot_count(rule)
        for proposal in range(at, starts[parent + 1]):
            found.edits[proposal, 0], found.edits[proposal, 1] = parent, -1
        if slots < MAX_SLOTS:
            most = _OWN_SPLITS if slots else _ROOT_SPLITS
            at = _splits(layout, own, prices, curvature, most, scratch, found, at)
        live = False
        for output in range(weights.shape[1]):
            live |= weights[parent, output] != 0.0
        test = tests[0]
        if not live:
            test[0] = -1
            found.merits[at] = _record(layout, own, test, prices.ridge, found, at) + prices.feature
            continue
        for slot in range(slots):
            select(layout, planes, rule[slot], passing[slot], rows)
        for slot in range(slots):
            before = at
            copy_into(own if slots > 1 else whole, wider, 1.0)
            if slots > 1:
                _failing_only(passing, slots, slot, present, rows)
                accumulate(layout.offsets, states, values, rows, 1.0, wider)
                at = _splits(
                    layout, wider, prices, curvature, np.int64(_WIDER_SPLITS), scratch, found, at
                )
            for word in range(5):
                test[word] = rule[slot, word]
            invert(layout, test)
            # The opposite and the wider rule may each stand in for two live ones.
            merit = _record(layout, wider, test, prices.ridge, found, at) + prices.feature
            found.merits[at] = found.merits[at + 1] = merit
            invert(layout, test)
            saving = best_shift(layout, wider, weights[parent], prices.length, test)
            _record(layout, wider, test, prices.ridge, found, at + 2)
            found.merits[at + 2] = 2 * saving + prices.feature
            test[0] = -1
            _record(layout, wider, test, prices.ridge, found, at + 1)
            if slots == 1:
                found.merits[at + 1] = -np.inf
            at += 3
            for proposal in range(before, at):
                found.edits[proposal, 1] = slot


@kernel(inline="always")
def _failing_only(passing: Ints, slots: int, failed: int, present: Ints, rows: Ints) -> None:
    for word in range(len(rows)):
        rows[word] = present[word]
    for slot in range(slots):
        flip = -1 if slot == failed else 0
        for word in range(len(rows)):
            rows[word] &= passing[slot, word] ^ flip


@inner
def _splits(
    layout: Layout,
    histogram: Floats,
    prices: Prices,
    curvature: float,
    most: int,
    scratch: tuple[Ints, Floats, Ints],
    found: _Found,
    at: int,
) -> int:
    """Propose both sides of the best splits on `most` variables; returns the next free place."""
    codes, sides, tests = scratch
    outputs, test = found.errors.shape[1], tests[0]
    weakest = at
    for variable in range(len(layout.ordered)):
        gain = best_split(
            layout,
            histogram,
            outputs,
            variable,
            prices.ridge,
            prices.length,
            curvature,
            test,
            codes,
            sides,
        )
        if gain > found.merits[weakest]:
            found.merits[weakest] = found.merits[weakest + 1] = gain
            for word in range(5):
                tests[1 + (weakest - at) // 2, word] = test[word]
            for place in range(at, at + 2 * most, 2):
                if found.merits[place] < found.merits[weakest]:
                    weakest = place
    for place in range(at, at + 2 * most, 2):
        if found.merits[place] > -np.inf:
            test = tests[1 + (place - at) // 2]
            _record(layout, histogram, test, prices.ridge, found, place)
            invert(layout, test)
            _record(layout, histogram, test, prices.ridge, found, place + 1)
    return at + 2 * most


@inner
def _record(
    layout: Layout, histogram: Floats, test: Ints, ridge: float, found: _Found, at: int
) -> float:
    """Store a test and the error of the rows that pass it; returns what they alone would save."""
    for word in range(5):
        found.edits[at, 2 + word] = test[word]
    variable = max(test[0], 0) >> 2
    start, curvature, squares = layout.offsets[variable], ridge, 0.0
    for channel in range(found.errors.shape[1] + 1):
        total = 0.0
        for code in range(layout.offsets[variable + 1] - start):
            if test[0] < 0 or passes(test, code):
                total += histogram[channel >> 1, start + code, channel & 1]
        if channel:
            found.errors[at, channel - 1] = total
            squares += total * total
        else:
            curvature += total
    return 0.5 * squares / curvature
