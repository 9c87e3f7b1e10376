import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paper_reference import events, flags, learner

from elfkb import Dataset, ElfError, InputError, Model, Output, Preferences, Targets, Vocabulary
from elfkb.learn.paper import Paper, PaperOptions

HASTY = {"weight_patience": 20, "error_patience": 20, "error_window": 50}


def noisy(count, seed=0, bits=8, noise=0.5):
    rng = np.random.default_rng(seed)
    states = rng.integers(2, size=(count, bits), dtype=np.uint8)
    truth = 2.0 * (1 - states[:, 0]) * (1 - states[:, 1]) - states[:, 2]
    return Targets(states, truth + rng.normal(0, noise, count))


def pairs(count):
    lessons = noisy(2 * count)
    first = lessons.targets[::2] > lessons.targets[1::2]
    preferred = np.column_stack([first, ~first]).ravel()
    return Preferences(lessons.states, np.arange(0, 2 * count + 1, 2), preferred)


def fingerprint(frames):
    return events(frames), [
        (f.step, f.error, f.model.weights.tobytes(), f.warps.tobytes(), f.coverage.tobytes())
        for f in frames
    ]


def train_on(paper, dataset, most=3_000_000):
    rng = np.random.default_rng(0)
    while not paper.done and paper.steps < most:
        paper.learn(dataset.draw(rng, 20_000))
    return paper


@settings(max_examples=15)
@given(st.lists(st.integers(0, 6000), max_size=6), st.booleans(), st.booleans())
def test_cuts_and_snapshots_change_nothing(cuts, preferences, weighted):
    lessons = pairs(6000) if preferences else noisy(6000)
    if weighted:
        lessons = replace(lessons, weights=np.arange(6000) % 4 / 2)
    whole = learner(flags(8), **HASTY)
    whole.learn(lessons)

    frames, paper = [], learner(flags(8), **HASTY)
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), 6000], strict=True):
        paper.learn(lessons.take(slice(start, stop)))
        frames += paper.drain()
        snapshot = {
            key: value if isinstance(value, np.ndarray) else json.loads(json.dumps(value))
            for key, value in paper.snapshot().items()
        }
        paper = learner(flags(8), **HASTY)
        paper.restore(snapshot)
    assert whole.model.size > 3
    assert fingerprint([*frames, paper.frame()]) == fingerprint([*whole.drain(), whole.frame()])


def test_a_birth_is_explained_by_its_evidence():
    paper = learner(flags(8), **HASTY)
    paper.learn(noisy(20_000))
    frames = [frame for frame in paper.drain() if frame.births]
    assert len(frames[-1].births[0].evidence.runners_up) == 3
    for frame in frames:
        [birth] = frame.births
        parent = frame.model.ids.tolist().index(birth.parent)
        errors = np.delete(birth.evidence.bit_errors, frame.model.patterns[parent])
        assert birth.evidence.merit == frame.warps[parent] == pytest.approx(np.ptp(errors))
        merits = [birth.evidence.merit, *(each.merit for each in birth.evidence.runners_up)]
        assert merits == sorted(merits, reverse=True)
        assert frame.model.weights[-1, 0] == 0


def test_coverage_follows_the_lessons_from_the_moment_of_birth():
    lessons = noisy(30_000)
    lessons.states[:, 0] &= lessons.states[:, 7]
    paper = learner(flags(8))
    paper.learn(lessons)
    for frame in (frame for frame in paper.drain() if frame.births):
        shares = frame.model.covers(lessons.states).mean(axis=0)
        np.testing.assert_allclose(frame.coverage, shares, atol=0.05)
    assert paper.model.size > 2


def test_coverage_before_any_lesson_is_over_all_states():
    model = Model.from_rules(flags(3), {"x0 = 0": 1.0, "x1 = 0 and x2 = 0": 1.0})
    assert Paper(model, PaperOptions(), next_id=3).frame().coverage.tolist() == [1, 0.5, 0.25]


def test_frames_without_events_widen_geometrically():
    paper = learner(flags(8), frozen=True)
    paper.learn(noisy(300_000))
    steps = np.array([frame.step for frame in paper.drain()])
    np.testing.assert_allclose(steps[21:] / steps[20:-1], 1.1, rtol=1e-3)


def test_max_features_holds_and_frozen_features_stay():
    paper = learner(flags(8), max_features=2, **HASTY)
    paper.learn(noisy(20_000))
    assert max(frame.model.size for frame in paper.drain()) == 2

    idle = Model.from_rules(flags(8), {"x7 = 0": 0.0})
    paper = Paper(idle, PaperOptions(frozen=True, deletion=100, **HASTY), next_id=2)
    paper.learn(noisy(20_000))
    assert not events(paper.drain())


def test_without_the_root_disjoint_features_are_a_lookup_table():
    vocabulary = replace(flags(1), complements=True)
    table = Model.from_rules(vocabulary, {"x0 = 0": 0.0, "x0 = 1": 0.0})
    paper = Paper(table, PaperOptions(frozen=True, root_learns=False, step_size=1), next_id=3)
    paper.learn(Targets(np.array([[0], [1]], np.uint8), np.array([3.0, 5.0])))
    assert paper.model.weights[:, 0].tolist() == [0, 3, 5]
    assert paper.frame().coverage.tolist() == [1, 0.5, 0.5]


def test_a_weight_counts_as_that_many_repeats():
    lessons, repeats = noisy(50), np.arange(50) % 4
    model = Model.from_rules(flags(8), {"x0 = 0": 0.0, "x1 = 0": 0.0})
    weighted, repeated = (Paper(model, PaperOptions(frozen=True), next_id=3) for _ in range(2))
    weighted.learn(replace(lessons, weights=1.0 * repeats))
    repeated.learn(lessons.take(np.repeat(np.arange(50), repeats)))
    np.testing.assert_allclose(weighted.model.weights, repeated.model.weights)


@pytest.mark.parametrize(("lead", "corrections"), [(-1, 2), (0, 2), (0.99, 2), (1, 0), (5, 0)])
def test_a_preference_is_corrected_until_it_leads_by_the_margin(lead, corrections):
    states = np.array([[0], [1]], np.uint8)
    paper = Paper(Model.from_rules(flags(1), {"x0 = 0": lead}), PaperOptions(), next_id=2)
    paper.learn(Preferences(states, np.array([0, 2]), np.array([True, False])))
    better, worse = paper.model.score(states)
    assert paper.frame().corrections == corrections
    assert paper.frame().error == (lead <= 0)
    assert (better - worse > lead) == bool(corrections)


def test_negative_signs_mirror_the_weights():
    plain, mirrored = learner(flags(8), **HASTY), learner(flags(8), **HASTY)
    plain.learn(pairs(2000))
    mirrored.learn(replace(pairs(2000), signs=np.full(4000, -1.0)))
    np.testing.assert_array_equal(mirrored.model.weights, -plain.model.weights)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_it_stops_when_the_error_vanishes(offset):
    lessons = noisy(200_000, noise=0)
    lessons = replace(lessons, targets=lessons.targets + offset)
    paper = learner(flags(8))
    paper.learn(lessons)
    assert paper.done
    assert paper.steps < 200_000
    np.testing.assert_allclose(paper.model.predict(lessons.states), lessons.targets, 0, 1e-6)


@pytest.mark.parametrize(("bootstrapped", "stop_early"), [(True, True), (False, False)])
def test_going_on_after_the_error_vanishes_adds_no_features(bootstrapped, stop_early):
    paper = learner(flags(8), stop_early=stop_early)
    paper.learn(replace(noisy(400_000, noise=0), bootstrapped=bootstrapped))
    assert not paper.done
    assert events(paper.drain())[-1][0] < 200_000


def test_a_rare_event_is_waited_for():
    lessons = replace(noisy(150_000), targets=np.zeros(150_000))
    paper = learner(flags(8))
    paper.learn(lessons.take(slice(50_000)))
    assert not paper.done
    paper.learn(lessons)
    assert paper.done


def test_a_noisy_table_stops_by_itself_and_settles_near_the_truth():
    dataset, fresh = Dataset(noisy(2000, noise=1)), noisy(2000, seed=1, noise=0)
    paper = train_on(learner(flags(8), dataset=dataset, max_features=6), dataset)
    assert paper.done

    def error():
        return np.abs(paper.model.predict(fresh.states) - fresh.targets).mean()

    before, steps = error(), paper.steps
    list(paper.finish())
    assert error() < min(before, 0.08)
    assert paper.steps == steps
    shares = paper.model.covers(dataset.lessons.states).mean(axis=0)
    np.testing.assert_array_equal(paper.frame().coverage, shares)
    assert paper.snapshot()["recent"].size == 0


def test_a_tables_weights_count_whatever_their_unit_and_the_last_fit_reads_held_out_rows():
    def rows(targets, weights):
        return Targets(np.zeros((2, 1), np.uint8), np.array(targets), 1e6 * np.array(weights))

    dataset = Dataset(rows([0.0, 1.0], [1, 3]), held_out=rows([4.0, 4.0], [2, 2]))
    paper = train_on(learner(flags(1), dataset=dataset, max_features=0), dataset)
    list(paper.finish())
    assert paper.model.weights[0, 0] == pytest.approx(0.75, abs=0.02)
    list(paper.last_fit(dataset.held_out))
    assert paper.model.weights[0, 0] == pytest.approx(19 / 8, abs=0.06)
    assert paper.drain()[-1].note == "last fit"


def test_no_variables_leave_the_root():
    paper = learner(Vocabulary([]), **HASTY)
    paper.learn(Targets(np.zeros((500, 0), np.uint8), noisy(500).targets))
    assert paper.model.size == 0


def test_three_classes_are_refused_naming_refit():
    with pytest.raises(InputError, match=r"3 classes.*refit"):
        learner(flags(2), Output("kind", "softmax", "abc"))


def test_overflow_is_reported():
    with pytest.raises(ElfError, match="diverged"):
        learner(flags(1)).learn(
            Targets(np.zeros((9, 1), np.uint8), np.resize([1e308, -1.7e308], 9))
        )
