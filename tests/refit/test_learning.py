"""What refit finds, and the records it leaves."""

import itertools

import numpy as np
import pytest
from refit_driver import TRUTH, VOCABULARY, fitted, learner, states, stream

import elfkb
from elfkb import Categories, Dataset, Model, Output, Preferences, Targets, Vocabulary, flag
from elfkb.learn.refit import Refit, RefitOptions, partition


def noisy(count, spread=3.0, seed=0):
    rows = states(count, seed)
    return Targets(
        rows, TRUTH.score(rows) + spread * np.random.default_rng(seed).normal(size=count)
    )


def diffuse(count):
    rows = states(count)
    smooth = np.sin(rows[:, 0] / 4) * rows[:, 1] + rows[:, 2] * rows[:, 5] / 4
    return Targets(rows, smooth + np.random.default_rng(0).normal(size=count))


def gap(model, other):
    rows = states(5000, seed=99)
    return np.abs(model.score(rows) - other.score(rows)).max()


@pytest.mark.parametrize("options", [{}, {"errors_only": True}, {"target_seed": 3}])
def test_the_artificial_target_is_exact_in_nine_features(options):
    outcome = elfkb.fit("artificial", steps=2000, **options)
    assert outcome.metrics["max_error"] < 1e-6
    assert outcome.model.size == 9


@pytest.mark.parametrize("seed", [6, 18, 24, 40])
def test_a_rule_learned_in_pieces_or_upside_down_is_put_right(seed):
    outcome = elfkb.fit("artificial", steps=2000, seed=seed, target_seed=seed)
    assert outcome.metrics["max_error"] < 1e-6
    assert outcome.model.size <= 9


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e6, 0), (1e-6, 0), (1, 1e6)])
def test_a_noise_free_table_is_exact_in_any_unit(scale, shift):
    lessons = noisy(3000, spread=0)
    model = fitted(Targets(lessons.states, scale * lessons.targets + shift)).model
    rows = states(5000, seed=99)
    np.testing.assert_allclose((model.score(rows) - shift) / scale, TRUTH.score(rows), atol=1e-6)
    assert model.size == 5


def test_planted_rules_come_out_of_noise_alone():
    model = fitted(noisy(6000)).model
    assert model.size == 5
    assert gap(model, TRUTH) < 1.5


@pytest.mark.parametrize("spread", [0.0, 1.0])
def test_noise_and_constants_get_no_features(spread):
    targets = 0.1 + spread * np.random.default_rng(0).normal(size=1000)
    model = fitted(Targets(states(1000), targets)).model
    assert model.size == 0
    assert model.weights[0, 0] == pytest.approx(targets.mean())


def test_a_stream_of_noise_ends_by_itself():
    outcome = elfkb.fit("multiplexer", steps=10**7)
    assert outcome.steps < 10**6
    assert outcome.model.size <= 12
    assert outcome.metrics["noise_free_error"] < 0.02


def test_parity_is_found_though_neither_bit_helps_alone():
    rows = np.array(list(itertools.product([0, 1], repeat=9)), np.uint8)
    vocabulary = Vocabulary([flag(f"b{i}") for i in range(9)], complements=True)
    targets = (rows[:, 2] ^ rows[:, 7]).astype(float)
    model = fitted(Targets(rows, targets), vocabulary=vocabulary).model
    assert model.size == 2
    np.testing.assert_allclose(model.score(rows), targets, atol=1e-6)


def test_tic_tac_toe_takes_its_eight_lines():
    lines = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
    ends, boards = {}, {"." * 9}
    for player in "xoxoxoxox":
        moved = {b[:i] + player + b[i + 1 :] for b in boards for i in range(9) if b[i] == "."}
        won = {b for b in moved if any(all(b[i] == player for i in line) for line in lines)}
        ends |= dict.fromkeys(won, player == "x")
        boards = moved - won
    ends = dict(sorted((ends | dict.fromkeys(boards, False)).items()))
    vocabulary = Vocabulary([Categories(f"s{i}", "xo.") for i in range(9)], complements=True)
    rows = np.array([["xo.".index(mark) for mark in board] for board in ends], np.uint8)
    lessons = Targets(rows, np.array(list(ends.values()), float))
    output = Output("won", "logistic", ("no", "yes"))
    model = fitted(lessons, vocabulary=vocabulary, output=output).model
    assert sorted(tuple(vocabulary.allowed(zeros)) for zeros in model.patterns[1:]) == sorted(lines)
    assert ((model.score(rows) > 0) == lessons.targets).all()


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_preferences_recover_the_order(sign):
    rows = states(9000)
    values = TRUTH.score(rows).reshape(-1, 3)
    best = (values == values.max(axis=1, keepdims=True)).ravel()
    model = fitted(Preferences(rows, np.arange(0, 9001, 3), best, signs=np.full(9000, sign))).model
    fresh = states(3000, seed=1)
    picks = (sign * model.score(fresh)).reshape(-1, 3).argmax(axis=1)
    truth = TRUTH.score(fresh).reshape(-1, 3)
    assert (truth[np.arange(1000), picks] == truth.max(axis=1)).mean() > 0.98


def test_preferences_that_say_nothing_teach_nothing():
    refit = stream(learner(), Preferences(states(100), np.arange(0, 101, 2), np.ones(100, bool)))
    list(refit.finish())
    assert refit.model.size == 0


def test_a_column_of_identifiers_earns_no_condition():
    lessons, rng = noisy(1500), np.random.default_rng(1)
    names = Categories("customer", range(200), open=True)
    vocabulary = Vocabulary([*VOCABULARY.variables, names], complements=True)
    rows = np.column_stack([lessons.states, rng.integers(200, size=1500).astype(np.uint8)])
    model = fitted(Targets(rows, lessons.targets), vocabulary=vocabulary).model
    assert model.size == 5
    assert not [rule for rule in model.rules if "customer" in rule]


@pytest.mark.parametrize("seed", range(3))
def test_very_unequal_weights_still_give_the_exact_model(seed):
    lessons = noisy(4000, spread=0)
    weights = np.exp(3 * np.random.default_rng(seed).normal(size=4000))
    assert gap(fitted(Targets(lessons.states, lessons.targets, weights)).model, TRUTH) < 1e-6


def test_lessons_of_no_weight_are_ignored():
    lessons = noisy(4000, spread=0)
    ignored = np.arange(4000) % 2 == 0
    spoiled = Targets(lessons.states, np.where(ignored, 1e3, lessons.targets), 1.0 - ignored)
    assert gap(fitted(spoiled).model, TRUTH) < 1e-6


@pytest.mark.parametrize("limit", [0, 1, 7, 60])
def test_the_limit_holds_wherever_a_run_stops(limit):
    for rounds in (0, 3, 6):
        refit = learner(diffuse(1500), max_features=limit)
        while rounds and not refit.done:
            refit.study()
            rounds -= 1
        list(refit.finish())
        assert refit.model.size <= limit


def test_consolidation_keeps_scores_and_shortens_rules():
    pieces = {
        "size = s and on = 1": 2.0,
        "size = l and on = 1": 2.0,
        "x0 > 0.5 and x1 <= 0.5": 1.0,
        "x0 > 0.5 and x1 > 0.5": 1.0,
    }
    start, rows = Model.from_rules(VOCABULARY, pieces), states(800)
    refit = Refit(
        start, RefitOptions(), next_id=5, dataset=Dataset(Targets(rows, start.score(rows)))
    )
    list(refit.finish())
    assert set(refit.model.rules) == {"always", "size != m and on = 1", "x0 > 0.5"}
    assert gap(refit.model, start) < 1e-6
    assert [birth.kind for frame in refit.drain() for birth in frame.births] == ["merged"] * 2


def test_every_birth_names_a_parent_and_how_it_differs():
    refit = fitted(diffuse(3000), max_features=20)
    patterns, alive, kinds = {0: ()}, {0}, set()
    for frame in refit.drain():
        for birth in frame.births:
            assert birth.id == len(patterns)
            parent, meaning = patterns[birth.parent], VOCABULARY.allowed(birth.pattern)
            if birth.kind == "specialised":
                assert meaning == VOCABULARY.allowed([*parent, birth.bit])
            elif birth.kind == "generalised":
                assert set(parent) - set(birth.pattern) == {birth.bit}
            elif birth.kind == "revived":
                assert birth.pattern == parent
                assert birth.parent not in alive
            patterns[birth.id] = birth.pattern
            alive.add(birth.id)
            kinds.add(birth.kind)
        alive -= {death.id for death in frame.deaths}
        assert frame.model.ids.tolist() == sorted(alive)
        assert frame.model.patterns == tuple(patterns[id] for id in sorted(alive))
        covers = frame.model.covers(states(3000))
        assert np.unique(covers, axis=1).shape == covers.shape
        np.testing.assert_allclose(frame.coverage, covers.mean(axis=0), atol=0.03)
    assert kinds >= {"specialised", "swapped"}


def test_results_do_not_depend_on_threads_or_recording():
    lessons = diffuse(30_000)
    classes = Targets(lessons.states, (lessons.targets > 3).astype(float))
    settings = {"output": Output("y", "logistic", "ab"), "max_features": 20}
    one = fitted(classes, **settings).model
    many = learner(classes, threads=3, **settings)
    many.recorded = False
    while not many.done:
        many.study()
    list(many.finish())
    assert many.model.patterns == one.patterns
    assert many.model.weights.tobytes() == one.weights.tobytes()


def test_a_table_resumes_exactly_after_every_round():
    lessons = diffuse(1200)
    whole, resumed = fitted(lessons, max_features=12), learner(lessons, max_features=12)
    while not resumed.done:
        resumed.study()
        snapshot, resumed = resumed.snapshot(), learner(lessons, max_features=12)
        resumed.restore(snapshot)
    list(resumed.finish())
    assert resumed.model.ids.tolist() == whole.model.ids.tolist()
    assert resumed.model.weights.tobytes() == whole.model.weights.tobytes()


def test_a_stream_ignores_how_batches_are_cut_and_keeps_a_bounded_window():
    lessons = diffuse(1500)
    whole, cut = (stream(learner(window=700), lessons, size) for size in (3000, 37))
    assert cut.model.weights.tobytes() == whole.model.weights.tobytes()
    assert len(cut.snapshot()["window.targets.states"]) == 700


def test_an_abandoned_round_leaves_no_trace(monkeypatch):
    monkeypatch.setattr("elfkb.model.threads._LONGEST_PART", 20_000)
    lessons, polls = diffuse(1200), itertools.count()
    whole, hindered = fitted(lessons, max_features=12), learner(lessons, max_features=12)
    hindered.stopping = lambda: next(polls) in (3, 50, 100)
    while not hindered.done:
        hindered.study()
    list(hindered.finish())
    assert next(polls) > 100
    assert hindered.model.weights.tobytes() == whole.model.weights.tobytes()


def test_a_large_table_is_searched_in_part_and_weighted_in_full(monkeypatch):
    monkeypatch.setattr(partition, "_MOST_SEARCHED", 1500)
    lessons = noisy(9000)
    model = fitted(lessons, shrinkage=0.0).model
    residuals = lessons.targets - model.score(lessons.states)
    np.testing.assert_allclose(residuals @ model.covers(lessons.states), 0, atol=1e-3)
