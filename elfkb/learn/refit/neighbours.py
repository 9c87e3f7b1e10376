"""Rules close to the live ones, which consolidation may put in their place.

Most are edits, as `edited` takes them: a parent, a slot to drop, and a test to add.
"""

from functools import reduce

import numpy as np

from ...model.output import Floats
from .fit import Fit
from .sample import Sample
from .slots import AMONG, MAX_SLOTS, Ints, Layout, edited, invert

_MOST_BORROWED = 4_000


def neighbours(layout: Layout, fit: Fit, doubts: Floats) -> Ints:
    """`doubts` says how far each live weight may be from the truth."""
    parents, slots = np.nonzero(fit.rules[:, :, 0] >= 0)
    tests = np.column_stack([parents, slots, fit.rules[parents, slots]])
    dropped, inverted = tests.copy(), tests.copy()
    dropped[:, 2] = -1
    for edit in inverted:
        invert(layout, edit[2:])
    return np.concatenate(
        [dropped, inverted, _toggled(layout, tests), _borrowed(fit, doubts, tests, inverted)]
    )


def _toggled(layout: Layout, tests: Ints) -> Ints:
    """Each set without one of its listed values or, if there are few, with one more."""
    variables = tests[:, 2] >> 2
    sizes = np.diff(layout.offsets)[variables] * (layout.ordered[variables] == 0)
    which, codes = np.nonzero(
        np.arange(256) < np.where(sizes - layout.open[variables] > 2, sizes, 0)[:, None]
    )
    passing = (tests[which, 3 + (codes >> 6)] >> (codes & 63)) & 1 == 1
    few_pass = 2 * np.bincount(which, passing, len(tests)) <= sizes
    useful = (passing == few_pass[which]) | (sizes[which] <= 5)
    edits, codes = tests[which[useful]], codes[useful]
    edits[np.arange(len(edits)), 3 + (codes >> 6)] ^= 1 << (codes & 63)
    return edits


def _borrowed(fit: Fit, doubts: Floats, tests: Ints, inverted: Ints) -> Ints:
    """Each rule with a test, or its opposite, from a rule whose weight is the same in size:
    the sign of one true rule that was learned in pieces."""
    sizes = np.abs(fit.weights).max(axis=1)
    alike = np.abs(sizes[:, None] - sizes[tests[:, 0]]) <= (doubts + 1e-6 * sizes)[:, None]
    alike[tests[:, 0], np.arange(len(tests))] = False
    alike[fit.rules[:, MAX_SLOTS - 1, 0] >= 0] = False
    takers, lent = (each[:_MOST_BORROWED] for each in np.nonzero(alike))
    narrowed = np.concatenate([tests[lent], inverted[lent]])
    narrowed[:, 0], narrowed[:, 1] = np.tile(takers, 2), -1
    pairs, slots = np.nonzero(fit.rules[takers, :, 0] == tests[lent, 2:3])
    widened = np.column_stack([takers[pairs], slots, fit.rules[takers[pairs], slots]])
    widened[:, 3:] |= tests[lent[pairs], 3:]
    return np.concatenate([narrowed, widened[widened[:, 2] & 3 == AMONG]])


def wholes(sample: Sample, fit: Fit) -> tuple[Ints, Ints]:
    """Rules that may each be several live ones with weights of one size, and the place of
    one of those. Such a rule has every test of theirs, or opposite, that holds where they
    don't cancel."""
    sizes = np.abs(fit.weights[:, 0])
    alike = np.abs(sizes[:, None] - sizes[1:]) <= 1e-6 * sizes[:, None]
    found, parents = [fit.rules[:0]], []
    for group in np.unique(alike[alike.sum(axis=1) > 2], axis=0):
        pieces = fit.take(1 + np.flatnonzero(group))
        tests = pieces.rules[pieces.rules[:, :, 0] >= 0]
        tests = np.concatenate([tests, tests])
        for test in tests[len(tests) // 2 :]:
            invert(sample.layout, test)
        edits = np.column_stack([np.zeros(len(tests), int), np.full(len(tests), -1), tests])
        scores = sample.scores(sample.columns.covers(pieces.rules), pieces.weights)[:1]
        left = (np.abs(scores) > sizes[1:][group][0] / 2).astype(float)
        passing = sample.columns.sums(sample.columns.covers(edited(fit.rules, edits)), left)
        held = np.unique(edits[passing[:, 0] == left.sum()], axis=0)
        if len(np.unique(held[:, 2])) <= MAX_SLOTS:
            found.append(reduce(lambda rule, edit: edited(rule, edit[None]), held, fit.rules[:1]))
            parents.append(1 + group.argmax())
    return np.concatenate(found), np.array(parents, np.int64)
