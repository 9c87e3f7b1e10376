"""The compiled pieces of refit against dense linear algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from refit_driver import TRUTH, VOCABULARY, fitted, states
from sklearn.linear_model import LogisticRegression, Ridge

from elfkb import Categories, Model, Numbers, Output, Preferences, Targets, Vocabulary
from elfkb.learn.refit.gram import Gram
from elfkb.learn.refit.sample import Sample
from elfkb.learn.refit.slots import layout_of, to_rules
from elfkb.learn.refit.stepwise import improve, tableau
from elfkb.model.threads import Threads

WIDE = Vocabulary(
    [Numbers("n", range(254)), Categories("c", range(200), True, True), *VOCABULARY.variables],
    complements=True,
)


def sample_of(*batches, output=None, vocabulary=VOCABULARY):
    return Sample(batches, layout_of(vocabulary), output or Output(), Threads(1))


def random_model(rng, count, vocabulary=VOCABULARY, longest=3):
    sizes = rng.integers(1, longest + 1, count)
    zeros = [
        tuple(sorted(rng.choice(vocabulary.bit_count, n, replace=False).tolist())) for n in sizes
    ]
    weights = rng.normal(size=(count + 1, 1))
    return Model(vocabulary, Output(), np.arange(count + 1), ((), *zeros), weights)


def siblings(rng, groups, **fields):
    starts = np.concatenate([[0], np.cumsum(rng.integers(1, 5, groups))])
    preferred = rng.random(starts[-1]) < 0.2
    preferred[starts[:-1]] = True
    fields = {name: make(starts) for name, make in fields.items()}
    return Preferences(states(starts[-1], 3), starts, preferred, **fields)


@given(st.integers(0, 10**6), st.integers(1, 200))
def test_bit_sliced_covers_match_the_patterns(seed, rows):
    rng = np.random.default_rng(seed)
    codes = rng.integers(np.diff(WIDE.offsets), size=(rows, len(WIDE.names))).astype(np.uint8)
    model = random_model(rng, 12, WIDE, longest=5)
    sample = sample_of(Targets(codes, np.zeros(rows)), vocabulary=WIDE)
    covers = sample.columns.covers(to_rules(WIDE, model.patterns))
    unpacked = np.unpackbits(covers.view(np.uint8), axis=1, bitorder="little")
    assert (unpacked[:, :rows] == model.covers(codes).T).all()
    assert not unpacked[:, rows:].any()


def losses():
    rng = np.random.default_rng(0)
    rows, weights = states(40), rng.random(40)
    values = Targets(rows, rng.normal(size=40), weights)
    margins = {"margins": lambda starts: rng.random(len(starts) - 1)}
    signs = {"signs": lambda starts: rng.choice([-1.0, 1.0], starts[-1])}
    classes = rng.integers(3, size=40).astype(float)
    return {
        "squared": sample_of(values),
        "logistic": sample_of(Targets(rows, classes % 2), output=Output("y", "logistic", "ab")),
        "squash": sample_of(
            Targets(rows, np.tanh(values.targets), weights), output=Output("y", "squash")
        ),
        "softmax": sample_of(Targets(rows, classes, weights), output=Output("y", "softmax", "abc")),
        "choice": sample_of(siblings(rng, 15, weights=lambda starts: rng.random(15))),
        "signed": sample_of(siblings(rng, 15, **signs)),
        "mixed": sample_of(values, siblings(rng, 15, **margins, **signs)),
    }


@pytest.mark.parametrize(
    "name", ["squared", "logistic", "squash", "softmax", "choice", "signed", "mixed"]
)
def test_errors_are_the_slope_of_the_loss(name):
    sample = losses()[name]
    scores = np.random.default_rng(1).normal(size=(len(sample.baseline), len(sample.states)))
    nudges = 1e-6 * np.eye(scores.size).reshape(-1, *scores.shape)
    rises = [
        sample.loss.slopes(scores + n).loss - sample.loss.slopes(scores - n).loss for n in nudges
    ]
    np.testing.assert_allclose(
        sample.loss.slopes(scores).errors.ravel(), np.divide(rises, -2e-6), atol=1e-6
    )


@pytest.mark.parametrize("paired", [False, True])
def test_popcounts_approximate_the_true_curvature(paired):
    rng = np.random.default_rng(2)
    rows, model = states(8000), random_model(rng, 10, longest=2)
    design = model.covers(rows).astype(float)
    if paired:
        sample = sample_of(Preferences(rows, np.arange(0, 8001, 2), np.arange(8000) % 2 == 0))
        design = design[::2] - design[1::2]
    else:
        sample = sample_of(Targets(rows, np.zeros(8000)), output=Output("y", "logistic", "ab"))
    chances = 1 / (1 + np.exp(-design @ model.weights[:, 0]))
    gram = Gram.of(sample, sample.loss.slopes(model.score(rows)[None]))
    products = gram.between(gram.vectors(to_rules(VOCABULARY, model.patterns)), 11)
    expected = design.T @ (design * (chances * (1 - chances))[:, None])
    np.testing.assert_allclose(products, expected, rtol=0.03, atol=1.0)


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_stepwise_ends_where_no_single_move_helps(seed, most):
    rng = np.random.default_rng(seed)
    rows, model = states(150, seed), random_model(rng, 14, longest=2)
    design = model.covers(rows).astype(float)
    targets = design @ model.weights[:, 0] + rng.normal(size=150)
    ridges, costs = np.r_[1e-9, np.full(14, 0.5)], np.r_[0, rng.random(14)]

    def optimum(chosen):
        columns = design[:, chosen]
        weights = np.linalg.solve(
            columns.T @ columns + np.diag(ridges[chosen]), columns.T @ targets
        )
        return costs[chosen].sum() - 0.5 * weights @ columns.T @ targets, weights

    sample = sample_of(Targets(rows, targets))
    gram = Gram.plain(sample)
    vectors = gram.vectors(to_rules(VOCABULARY, model.patterns))
    errors = (design.T @ targets)[:, None]
    table = tableau(
        gram.between(vectors, 4), design.sum(axis=0), errors, np.zeros((4, 1)), ridges, 99
    )
    improve(table, vectors, gram.levels, 1.0, 1e-9, costs, most + 1, 99, 1e-9, 99)

    chosen = table.chosen[: table.size[0]].tolist()
    value, weights = optimum(chosen)
    assert len(chosen) <= most + 1
    np.testing.assert_allclose(table.weights[0, : len(chosen)], weights, atol=1e-7)
    for dropped in [None, *chosen[1:]]:
        for added in [[], *([rule] for rule in range(15) if rule not in chosen)]:
            other = [rule for rule in chosen if rule != dropped] + added
            assert len(other) > most + 1 or optimum(other)[0] > value - 1e-6


def test_weights_are_the_weighted_ridge_solution():
    rng, rows = np.random.default_rng(4), states(900)
    targets, weights = TRUTH.score(rows) + rng.normal(size=900), rng.uniform(0.5, 1.5, 900)
    model = fitted(Targets(rows, targets, 7 * weights), shrinkage=3.0, max_features=4).model
    design = model.covers(rows)[:, 1:]
    reference = Ridge(alpha=3.0).fit(design, targets, weights / weights.mean())
    np.testing.assert_allclose(model.score(rows), reference.predict(design), atol=0.02)


@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_weights_are_the_penalised_likelihood_solution(classes):
    rng, rows = np.random.default_rng(5), states(1500)
    noisy = TRUTH.score(rows) + 4 * rng.logistic(size=1500)
    labels = np.digitize(noisy, [8, 16][: len(classes) - 1]).astype(float)
    output = Output("y", "logistic" if len(classes) == 2 else "softmax", classes)
    model = fitted(Targets(rows, labels), output=output, shrinkage=2.0, max_features=4).model
    design = model.covers(rows)[:, 1:]
    reference = LogisticRegression(C=0.5, tol=1e-8).fit(design, labels).predict_proba(design)
    np.testing.assert_allclose(output.probabilities(model.score(rows)), reference, atol=0.005)


def test_bit_errors_sum_the_residuals_of_covered_rows():
    rows = states(500)
    targets = TRUTH.score(rows) + np.random.default_rng(6).normal(size=500)
    refit = fitted(Targets(rows, targets), max_features=3)
    model, residuals = refit.model, targets - refit.model.score(rows)
    expected = (model.covers(rows).T * residuals) @ VOCABULARY.unpack(rows)
    np.testing.assert_allclose(refit.bit_errors(), expected, atol=1e-3)
    spreads = [
        np.ptp(np.delete(errors, zeros))
        for errors, zeros in zip(expected, map(list, model.patterns), strict=True)
    ]
    np.testing.assert_allclose(refit.frame().warps, spreads, atol=1e-3)
