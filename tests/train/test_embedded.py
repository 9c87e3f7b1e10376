"""The embedded interface."""

import signal
import time

import numpy as np
import pytest
from toy_tasks import ALL_STATES, METHODS, VOCABULARY, stored_model, toy_run, truth

import elfkb
from benchmarks.durability import contents, processes
from elfkb import InputError, Output, TrainingError
from elfkb.learn.paper import Paper
from elfkb.store import Store, StoreError
from elfkb.store.writer import RunWriter
from elfkb.train import journal

STATES = np.random.default_rng(0).integers(3, size=(1500, 4))
QUICK = {"paper": {"weight_patience": 20, "error_patience": 20, "error_window": 30}, "refit": {}}


@pytest.fixture
def kb(tmp_path):
    return tmp_path / "kb.db"


def embed(kb, method, name="embedded"):
    return elfkb.embed(VOCABULARY, kb, name=name, method=method, **QUICK[method])


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("method", METHODS)
def test_single_lessons_arrays_and_reopening_all_learn_the_same(kb, method):
    with embed(kb, method, "arrays") as elf:
        elf.teach(STATES, truth(STATES))
        elf.prefer(STATES[:50], STATES[50:100])
    for part in np.split(STATES, [1, 777]):
        with embed(kb, method, "singly") as elf:
            for state, target in zip(part, truth(part), strict=True):
                elf.teach(dict(zip("abcd", state.tolist(), strict=True)), target)
    with embed(kb, method, "singly") as elf:
        for better, worse in zip(STATES[:50], STATES[50:100], strict=True):
            elf.prefer(better.tolist(), worse)
        assert elf.steps == 1550
    assert contents(kb, "singly") == contents(kb, "arrays")
    assert elf.predict(ALL_STATES).tolist() == stored_model(kb).predict(ALL_STATES).tolist()
    assert elfkb.check(kb) == []


@pytest.mark.parametrize("method", METHODS)
def test_single_errors_are_strictly_on_line(method):
    single, batched = embed(None, method), embed(None, method)
    for state, target in zip(STATES, truth(STATES), strict=True):
        prediction = single.predict(state)
        assert [prediction] == batched.predict(state[None]).tolist()
        single.correct(state, target - prediction)
        batched.correct(state[None], [target - prediction])
    assert np.abs(single.predict(ALL_STATES) - truth(ALL_STATES)).mean() < 1


@pytest.mark.parametrize("method", METHODS)
def test_it_goes_on_learning_after_it_was_exact(method):
    states = np.tile(STATES, (100, 1))
    with elfkb.embed(
        VOCABULARY, method=method, **{"window": 3000} if method == "refit" else {}
    ) as elf:
        elf.teach(states, np.full(len(states), 2.0))
        elf.teach(states[:9000], np.full(9000, 5.0))
    assert elf.steps == len(states) + 9000
    assert elf.predict(STATES[0]) == pytest.approx(5, abs=0.01)


def test_preferences_among_siblings_and_classes():
    with elfkb.embed(VOCABULARY) as elf:
        for siblings in STATES.reshape(-1, 3, 4):
            best = truth(siblings).argmax()
            elf.prefer(siblings[best], np.delete(siblings, best, axis=0))
    assert elf.predict([1, 1, 0, 0]) > elf.predict([0, 0, 2, 1])
    with elfkb.embed(VOCABULARY.variables, output=Output("y", "softmax", "xyz")) as elf:
        for state in STATES:
            elf.teach(state, state[0])
        with pytest.raises(InputError, match="classes 0 to 2"):
            elf.teach(state, 3)
    assert elf.predict({"a": 2, "b": 0, "c": 0, "d": 0}).argmax() == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda elf: elf.teach([0, 0, 0, 0], np.nan), "NaN"),
        (lambda elf: elf.correct([0, 0, 0, 0], np.inf), "infinity"),
        (lambda elf: elf.correct([0, 0, 0, 0], "big"), "must be numbers"),
        (lambda elf: elf.teach([0, 0, 0, 3], 1), "codes 0 to 2"),
        (lambda elf: elf.teach({"a": 1}, 1), "no value for 'b'"),
        (lambda elf: elf.teach(STATES, [1, 2]), "shape"),
        (lambda elf: elf.predict([[0, 0, 0, 0], [0]]), "one code for each"),
        (lambda elf: elf.predict("a=1"), "shape"),
        (lambda elf: elf.prefer(STATES[:2], STATES[:3]), "as many"),
    ],
)
def test_a_refused_lesson_changes_nothing(call, message):
    elf = embed(None, "paper")
    elf.teach(STATES[0], 1)
    with pytest.raises(InputError, match=message):
        call(elf)
    elf.teach(STATES[0], 1)
    assert (elf.steps, elf.predict(STATES[0])) == (2, 0.75)


def test_reopening_must_agree_with_the_run(kb):
    with embed(kb, "paper") as elf:
        with pytest.raises(InputError, match="being trained"):
            embed(kb, "paper")
        assert Store(kb).run().state == "running"
    with pytest.raises(InputError, match="closed"):
        elf.teach(STATES[0], 1)
    toy_run(kb, steps=0)
    for changes, message in [
        ({"vocabulary": VOCABULARY.variables[1:]}, "another vocabulary"),
        ({"method": "refit"}, "another method"),
        ({"step_size": 0.1}, "another step_size"),
        ({"name": "toy"}, "belongs to the task"),
    ]:
        with pytest.raises(InputError, match=message):
            elfkb.embed(**{"vocabulary": VOCABULARY, "kb": kb} | changes)
    with pytest.raises(InputError, match=r"elfkb\.embed again"):
        elfkb.resume(kb, "embedded")


def test_a_fork_of_it_opens_too(kb):
    with embed(kb, "paper") as elf:
        elf.teach(STATES, truth(STATES))
    elfkb.fork(kb, name="better", method="refit")
    with elfkb.embed(VOCABULARY, kb, name="better") as fork:
        assert fork.predict(ALL_STATES) == pytest.approx(elf.predict(ALL_STATES))
        fork.teach(STATES, truth(STATES))
    assert fork.predict(ALL_STATES) == pytest.approx(truth(ALL_STATES), abs=1e-6)
    assert elfkb.check(kb) == []


def test_an_idle_program_has_its_lessons_saved(kb, monkeypatch):
    monkeypatch.setattr(journal, "SHORTEST_INTERVAL", 0.01)
    with embed(kb, "paper") as elf:
        for state in STATES[:5]:
            elf.teach(state, 1)
        wait_for(lambda: Store(kb).run().steps == 5)


def test_a_forgotten_close_loses_nothing(kb):
    embed(kb, "paper", "dropped").teach(STATES, truth(STATES))
    code = (
        f"import sys, elfkb; sys.elf = elfkb.embed([elfkb.flag('x')], {str(kb)!r}, method='paper');"
        "sys.elf.teach([1], 1); sys.elf.teach([0], 2)"
    )
    worker = processes().Process(target=exec, args=(code,))
    worker.start()
    worker.join()
    assert [(run.state, run.steps) for run in Store(kb).runs()] == [
        ("finished", 1500),
        ("finished", 2),
    ]


def test_a_failure_to_save_is_reported_and_can_pass(kb, monkeypatch):
    attempts = []

    def full(*_, **__):
        attempts.append(None)
        raise StoreError("The disk is full.")

    monkeypatch.setattr(journal, "SHORTEST_INTERVAL", 0.01)
    with embed(kb, "paper") as elf, monkeypatch.context() as patch:
        patch.setattr(RunWriter, "save", full)
        elf.teach(STATES, truth(STATES))
        wait_for(lambda: attempts)
        with pytest.raises(TrainingError, match="disk is full"):
            elf.teach(STATES[0], 1)
    assert Store(kb).run().steps == 1500
    assert elfkb.check(kb) == []


def test_ctrl_c_waits_for_the_lesson_under_way(kb, monkeypatch):
    def interrupted(learner, batch, learn=Paper.learn):
        signal.raise_signal(signal.SIGINT)
        learn(learner, batch)

    monkeypatch.setattr(Paper, "learn", interrupted)
    with pytest.raises(KeyboardInterrupt), embed(kb, "paper") as elf:
        elf.teach(STATES, truth(STATES))
    assert (Store(kb).run().state, Store(kb).run().steps) == ("finished", 1500)


def test_a_preference_over_nothing_is_refused():
    with elfkb.embed([elfkb.flag("a")], method="paper") as elf:
        with pytest.raises(elfkb.InputError, match="at least one worse"):
            elf.prefer([1], [])
        assert elf.steps == 0
