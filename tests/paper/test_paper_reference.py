"""The compiled method against plain reference code, event for event."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paper_reference import Reference, events, flags, learner

from elfkb import Categories, Numbers, Output, Preferences, Targets, Vocabulary
from elfkb.learn.paper import PaperOptions

HASTY = {"step_size": 0.5, "weight_patience": 6, "error_patience": 4, "error_window": 20}


def stream(vocabulary, rng, count):
    """Random states, and a noisy function of their first and last bits."""
    sizes = np.diff(vocabulary.offsets)
    states = rng.integers(sizes, size=(count, len(sizes))).astype(np.uint8)
    bits = vocabulary.unpack(states)
    return states, bits, 3.0 * bits[:, 0] * bits[:, -1] - bits[:, -1] + rng.normal(size=count)


def assert_same(paper, reference):
    assert events(paper.drain()) == reference.events
    assert paper.model.patterns == tuple(tuple(sorted(f.zeros)) for f in reference.features)
    assert paper.frame().corrections == reference.corrections
    weights = [f.weight for f in reference.features]
    np.testing.assert_allclose(paper.model.weights[:, 0], weights, atol=1e-9)
    bit_errors = [f.bit_errors for f in reference.features]
    np.testing.assert_allclose(paper.bit_errors(), bit_errors, atol=1e-9)


def compare(vocabulary, seed, count, link="identity", meaning=frozenset, **options):
    options = HASTY | options
    states, bits, targets = stream(vocabulary, np.random.default_rng(seed), count)
    targets = {"identity": targets, "logistic": 1.0 * (targets > 0), "squash": np.tanh(targets)}
    output = Output(link=link, classes="ny" if link == "logistic" else ())
    paper = learner(vocabulary, output, **options)
    reference = Reference(vocabulary.bit_count, PaperOptions(**options), meaning)
    paper.learn(Targets(states, targets[link]))
    for x, target in zip(bits, targets[link], strict=True):
        reference.teach(x, target, link)
    assert_same(paper, reference)
    return reference


@pytest.mark.parametrize("bits", [1, 2, 3, 8, 9, 25, 63, 64, 65, 128, 129, 300])
def test_streams_of_any_width(bits):
    reference = compare(flags(bits), seed=bits, count=1500, deletion=0.7)
    assert reference.created >= min(bits, 10)
    assert bits < 3 or len(reference.features) <= reference.created


@settings(max_examples=12)
@given(st.integers(1, 300), st.integers(0, 1000), st.floats(0.05, 1), st.floats(0, 1))
def test_random_streams_and_constants(bits, seed, step_size, deletion):
    compare(flags(bits), seed, 500, step_size=step_size, deletion=deletion)


def test_more_features_than_fit_a_word():
    reference = compare(flags(12), 0, 5000, deletion=0, weight_patience=1, error_patience=25)
    assert len(reference.features) > 70


@pytest.mark.parametrize("link", ["logistic", "squash"])
def test_links(link):
    assert compare(flags(10), 1, 1500, link).created > 10


def test_thresholds_and_categories_never_repeat_a_meaning_or_contradict():
    vocabulary = Vocabulary(
        [Numbers("n", [1, 2, 3]), Categories("c", "abc"), Categories("d", "xy")]
    )
    every_state = np.indices(np.diff(vocabulary.offsets), np.uint8).reshape(3, -1).T
    every_bit = vocabulary.unpack(every_state)

    def covered(zeros):
        return frozenset(np.flatnonzero(~every_bit[:, list(zeros)].any(axis=1))) or None

    assert compare(vocabulary, 2, 3000, meaning=covered, deletion=0.2).created > 25


@pytest.mark.parametrize("own_margins", [False, True])
def test_preferences(own_margins):
    vocabulary, rng = flags(14), np.random.default_rng(3)
    starts = np.cumsum([0, *rng.integers(1, 5, 1500)])
    states, bits, worth = stream(vocabulary, rng, starts[-1])
    groups = np.split(np.arange(starts[-1]), starts[1:-1])
    preferred = np.concatenate([worth[rows] > worth[rows].max() - 0.3 for rows in groups])
    margins = rng.uniform(0.1, 2, len(groups)) if own_margins else np.full(len(groups), 0.8)

    options = HASTY | {"margin": 0.8, "epsilon": 0.7}
    paper, reference = learner(vocabulary, **options), Reference(14, PaperOptions(**options))
    paper.learn(Preferences(states, starts, preferred, margins=margins if own_margins else None))
    for rows, margin in zip(groups, margins, strict=True):
        better, worse = bits[rows[preferred[rows]]], bits[rows[~preferred[rows]]]
        reference.prefer(list(better), list(worse), margin)
    assert reference.created > 10
    assert_same(paper, reference)
