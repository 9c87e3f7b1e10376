"""Signals, rival trainers, faulty plug-ins and full disks."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from toy_tasks import METHODS, TOY, VOCABULARY, Toy, toy_run

import elfkb
from benchmarks.durability import contents, processes
from elfkb import Dataset, InputError, Stopped, Targets, TrainingError
from elfkb.store import Store, connection
from elfkb.train import journal, signals


@pytest.fixture
def kb(tmp_path):
    return tmp_path / "kb.db"


@pytest.fixture
def frequent_checkpoints(monkeypatch):
    monkeypatch.setattr(journal, "SHORTEST_INTERVAL", 0)
    monkeypatch.setattr(journal, "LONGEST_INTERVAL", 0)


def at_fifth_call(action):
    """A task whose fifth lessons go through `action`, which may replace them."""

    class Eventful(Toy):
        def lessons(self, model, rng, count):
            lessons = super().lessons(model, rng, count)
            replacement = action(lessons) if self.calls == 5 else None
            return lessons if replacement is None else replacement

    return Eventful


def assert_resumes_as_its_twin(kb, method="paper"):
    assert elfkb.check(kb) == []
    elfkb.resume(kb, "toy", task=Toy)
    toy_run(kb, "twin", method=method)
    assert contents(kb, "toy") == contents(kb, "twin")
    assert list(kb.parent.iterdir()) == [kb]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_checkpoints_and_stops(kb, number, monkeypatch):
    monkeypatch.setattr(signals, "GRACE", 1000)
    handler = signal.getsignal(number)
    twice = at_fifth_call(lambda _: signal.raise_signal(number) or signal.raise_signal(number))
    with pytest.raises(Stopped) as stopped:
        elfkb.fit(twice, kb, name="toy", method="paper")
    assert (stopped.value.name, stopped.value.signal) == ("toy", number)
    assert (Store(kb).run().state, Store(kb).run().steps) == ("paused", 5 * 170)
    assert signal.getsignal(number) is handler
    assert_resumes_as_its_twin(kb)


def test_a_signal_does_not_wait_for_a_stuck_plug_in(kb, monkeypatch, frequent_checkpoints):
    monkeypatch.setattr(signals, "GRACE", 0.01)
    stuck = at_fifth_call(lambda _: signal.raise_signal(signal.SIGINT) or time.sleep(3600))
    with pytest.raises(Stopped):
        elfkb.fit(stuck, kb, name="toy", method="paper")
    assert (Store(kb).run().state, Store(kb).run().steps) == ("paused", 4 * 170)
    assert_resumes_as_its_twin(kb)


def test_threads_train_side_by_side(kb):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: toy_run(kb, name), ["a", None, None]))
    assert contents(kb, "a") == contents(kb, "toy-1") == contents(kb, "toy-2")


def test_a_sleeping_trainer_is_alive_and_a_killed_one_is_not(kb):
    context = processes()
    progress, sender = context.Pipe(duplex=False)
    options = {"name": "toy", "method": "paper", "steps": 10**12, "progress": sender.send}
    trainer = context.Process(target=elfkb.fit, args=(TOY, kb), kwargs=options)
    trainer.start()
    sender.close()
    try:
        progress.recv()
        os.kill(trainer.pid, signal.SIGSTOP)
        assert Store(kb).run().state == "running"
        with pytest.raises(InputError, match=f"being trained by process {trainer.pid}"):
            elfkb.resume(kb)
    finally:
        trainer.kill()
        trainer.join()
    before = kb.read_bytes()
    assert Store(kb).run().state == "interrupted"
    assert kb.read_bytes() == before
    assert elfkb.resume(kb, steps=Store(kb).run().steps + 1).state == "finished"
    assert list(kb.parent.iterdir()) == [kb]


def test_a_trainer_that_was_replaced_writes_nothing(kb):
    def take_over(_):
        [lock] = kb.parent.glob("*-trainer-*")
        lock.unlink()
        elfkb.resume(kb, task=Toy)

    with pytest.raises(TrainingError, match="taken it over"):
        elfkb.fit(at_fifth_call(take_over), kb, name="toy", method="paper")
    assert Store(kb).run().state == "finished"
    assert_resumes_as_its_twin(kb)


def test_a_reader_keeps_its_moment_and_holds_up_nothing(kb, frequent_checkpoints):
    toy_run(kb, steps=500)
    store = Store(kb)
    with store.reading():
        before = store.run()
        assert elfkb.resume(kb, steps=2000).steps == 2000
        assert store.run() == before
    assert store.run().steps == 2000


def test_training_goes_on_while_another_writer_has_the_file(kb, frequent_checkpoints):
    class Locking(Toy):
        def lessons(self, model, rng, count):
            if self.calls in (3, 4):
                other.execute("BEGIN IMMEDIATE" if self.calls == 3 else "ROLLBACK")
            return super().lessons(model, rng, count)

    with closing(sqlite3.connect(kb, isolation_level=None)) as other:
        elfkb.fit(Locking, kb, name="toy", method="paper")
    assert_resumes_as_its_twin(kb)


def spoiled(value):
    return lambda lessons: Targets(lessons.states, np.where(lessons.targets > 0, value, 0))


FAULTS = {
    r"ZeroDivisionError: division by zero \(test_stopping.py, line \d+": lambda _: 1 / 0,
    "NaN": spoiled(np.nan),
    "infinity": spoiled(np.inf),
    "shape": lambda lessons: Targets(lessons.states, lessons.targets[1:]),
    "codes 0 to 2": lambda lessons: Targets(lessons.states + 1, lessons.targets),
    "not str": lambda _: "lessons",
}


@pytest.mark.parametrize(
    ("message", "method"), [*zip(FAULTS, ["refit", *["paper"] * 5], strict=True)]
)
def test_a_faulty_plug_in_stops_at_the_last_checkpoint(kb, frequent_checkpoints, message, method):
    with pytest.raises(TrainingError, match=message):
        elfkb.fit(at_fifth_call(FAULTS[message]), kb, name="toy", method=method)
    run = Store(kb).run()
    assert (run.state, run.steps) == ("failed", 4 * 170)
    assert run.message
    assert_resumes_as_its_twin(kb, method)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", METHODS)
def test_diverging_weights_are_never_stored(kb, frequent_checkpoints, method):
    class Runaway(Toy):
        def lessons(self, model, rng, count):
            states = rng.integers(3, size=(count, 4))
            return Targets(states, 1e30 * model.predict(states) + 1, bootstrapped=True)

    with pytest.raises(TrainingError, match="diverged"):
        elfkb.fit(Runaway, kb, method=method, steps=100_000)
    assert Store(kb).sql("SELECT max(abs(weight)) < 1e150 FROM weights").rows == [(1,)]
    assert elfkb.check(kb) == []


def test_a_task_with_no_lessons_does_not_spin(kb):
    class Silent(Toy):
        def lessons(self, model, rng, count):
            return Targets(np.empty((0, 4), np.uint8), [])

    with pytest.raises(TrainingError, match="gave no lesson"):
        elfkb.fit(Silent, kb, method="paper")


def test_a_failure_to_score_loses_no_learning(kb):
    class Unscored(Toy):
        def evaluate(self, model):
            return {"error": "small"}

    with pytest.raises(TrainingError, match="dict of numbers"):
        elfkb.fit(Unscored, kb, name="toy", method="paper")
    assert Store(kb).run().steps == 6000
    assert_resumes_as_its_twin(kb)


@pytest.mark.parametrize(
    ("hook", "result", "message"),
    [
        ("prepare", lambda: {}["x"], "KeyError"),
        ("vocabulary", lambda: VOCABULARY.variables, "must be an elfkb.Vocabulary"),
        ("output", lambda: "value", "must be an elfkb.Output"),
        ("dataset", lambda: Dataset(Targets([[0, 0, 0, 3]], [1])), "codes 0 to 2"),
        ("dataset", lambda: Dataset(Targets([[0, 0, 0, 0]], [np.nan])), "NaN"),
        ("dataset", lambda: Dataset(Targets([[0, 0, 0, 0]], [1]), clusters=[]), "a cluster"),
        ("dataset", lambda: Targets([[0, 0, 0, 0]], [1]), "must return an elfkb.Dataset"),
        ("defaults", lambda: {"stpes": 5}, "No option '--stpes'"),
        ("snapshot", lambda: {"seen": {1, 2}}, "Cannot checkpoint the set"),
    ],
)
def test_a_plug_in_that_cannot_start_leaves_no_run(kb, hook, result, message):
    broken = type("Broken", (Toy,), {hook: lambda *_: result()})
    with pytest.raises(elfkb.ElfError, match=message):
        elfkb.fit(broken, kb, method="paper")
    assert not kb.exists() or Store(kb).runs() == []


def test_a_full_disk(kb, frequent_checkpoints, monkeypatch):
    def cramped(*arguments, open_sqlite=connection.open_sqlite):
        opened = open_sqlite(*arguments)
        opened.execute("PRAGMA max_page_count = 1")  # No more than it has.
        return opened

    toy_run(kb, steps=6000, stop=lambda: True)
    with monkeypatch.context() as patch, pytest.raises(TrainingError, match="is full"):
        patch.setattr(connection, "open_sqlite", cramped)
        elfkb.resume(kb)
    assert 0 < Store(kb).run().steps < 6000
    assert_resumes_as_its_twin(kb)


def test_a_disk_that_refuses_every_write(kb, frequent_checkpoints):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    refusing = at_fifth_call(lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1])))
    with pytest.raises(TrainingError, match="may be full"):
        try:
            elfkb.fit(refusing, kb, name="toy", method="paper")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (Store(kb).run().state, Store(kb).run().steps) == ("interrupted", 4 * 170)
    assert_resumes_as_its_twin(kb)


def test_training_without_a_file_loads_no_sqlalchemy(tmp_path):
    code = (
        "import sys, elfkb; elfkb.fit('artificial', method='paper', steps=10);"
        "assert 'sqlalchemy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []
