"""A run that is stopped anywhere, in any way, ends as one that never was."""

import random
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_tasks import METHODS, TOY, Toy, after, stored_model, toy_run, weights_by_rule

import elfkb
from benchmarks import sharing
from benchmarks.durability import contents, kill_and_resume, write_table
from elfkb import InputError
from elfkb.store import Store, checkpoint
from elfkb.train import journal, task_of


@pytest.fixture
def kb(tmp_path):
    return tmp_path / "kb.db"


@pytest.fixture
def table(tmp_path):
    return {"data": write_table(tmp_path / "t.csv", 400), "target": "price", "ignore": "group"}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["errors", "mixed"])
@settings(max_examples=3)
@given(cuts=st.lists(st.integers(0, 3000), min_size=1, max_size=3).map(sorted))
def test_any_step_limits_on_the_way_change_nothing(tmp_path_factory, method, kind, cuts):
    kb = tmp_path_factory.mktemp("cuts") / "kb.db"
    toy_run(kb, "twin", method=method, kind=kind, steps=3000)
    assert toy_run(kb, method=method, kind=kind, steps=cuts[0]).steps == cuts[0]
    for steps in [*cuts[1:], 3000]:
        assert elfkb.resume(kb, steps=steps).steps == steps
    assert contents(kb, "toy") == contents(kb, "twin")
    assert elfkb.check(kb) == []


@pytest.mark.parametrize("method", METHODS)
def test_pauses_anywhere_in_a_table_change_nothing(kb, table, method):
    options = table | {"method": method, "max_features": 5}
    elfkb.fit("table", kb, name="twin", **options)
    outcome, polls = elfkb.fit("table", kb, name="paused", stop=after(1), **options), 1
    while outcome.state == "paused":
        assert elfkb.check(kb) == []
        polls *= 2
        outcome = elfkb.resume(kb, stop=after(polls))
    assert polls > 2
    assert contents(kb, "paused") == contents(kb, "twin")


@pytest.mark.parametrize("method", METHODS)
def test_neither_checkpoints_nor_storage_change_what_is_learned(kb, method, monkeypatch):
    toy_run(kb, "twin", method=method)
    monkeypatch.setattr(journal, "LONGEST_INTERVAL", 0)
    monkeypatch.setattr(journal, "SHORTEST_INTERVAL", 0)
    toy_run(kb, method=method)
    assert contents(kb, "toy") == contents(kb, "twin")
    outcome, run = toy_run(None, method=method), Store(kb).run()
    assert weights_by_rule(outcome.model) == weights_by_rule(stored_model(kb))
    for figure in ("metrics", "steps", "rounds", "created", "deleted"):
        assert getattr(outcome, figure) == getattr(run, figure)


@pytest.mark.parametrize(("method", "steps"), [("paper", 200_000), ("refit", 15_000)])
def test_killed_runs_equal_their_twins(tmp_path, method, steps):
    tally = kill_and_resume(tmp_path, TOY, {"method": method, "steps": steps}, 2, random.Random(3))
    assert (tally.kills, tally.unsound, tally.unequal) == (2, 0, 0)


def test_trainers_and_readers_share_a_new_file(kb, tmp_path):
    for seed in range(3):
        sharing.train(tmp_path / "alone.db", seed, 100_000)
    assert sharing.share(kb, 3, 100_000) == 0
    assert sharing.lost(kb, tmp_path / "alone.db") == 0


def test_limits(kb):
    assert toy_run(kb, stop=after(3)).state == "paused"
    spell = elfkb.resume(kb, time=0)
    assert (spell.state, spell.steps) == ("paused", 510)
    assert elfkb.resume(kb).steps == 6000
    before = kb.read_bytes()
    again = elfkb.resume(kb)
    assert "is finished" in again.notices[0]
    assert again.metrics == Store(kb).run().metrics
    assert kb.read_bytes() == before
    with pytest.raises(InputError, match="6,000 steps already"):
        elfkb.resume(kb, steps=5999)
    assert elfkb.resume(kb, time=1000, stop=after(2)).steps > 6000
    assert Store(kb).run().step_limit is None
    assert elfkb.resume(kb, steps=7000).state == "finished"
    assert Store(kb).run().time_limit is None


def test_a_time_limit_replaces_the_tasks_own_steps(kb):
    assert toy_run(kb, time=1000, stop=after(50)).steps > 6000
    assert toy_run(kb, "brief", time=0.01).state == "finished"


def test_a_task_may_end_its_run(kb):
    class Brief(Toy):
        def lessons(self, model, rng, count):
            return super().lessons(model, rng, count) if self.calls < 3 else []

    outcome = elfkb.fit(Brief, kb, method="paper")
    assert (outcome.name, outcome.state, outcome.steps) == ("brief-1", "finished", 510)


def test_options_stay_as_they_were(kb):
    toy_run(kb, steps=100)
    for changes in ({"noise": 1}, {"max_features": 3}, {"task": Toy(noise=1)}):
        with pytest.raises(InputError, match="fork it"):
            elfkb.resume(kb, steps=200, **changes)


def test_a_data_file_may_move_but_not_change(kb, table):
    options = table | {"method": "paper"}
    elfkb.fit("table", kb, name="twin", steps=5000, **options)
    elfkb.fit("table", kb, name="run", steps=2500, **options)
    moved = shutil.move(table["data"], kb.with_name("moved.csv"))
    with pytest.raises(InputError, match=r"t\.csv, which is missing.*--data"):
        elfkb.resume(kb, steps=5000)
    assert stored_model(kb).predict(np.zeros((1, 4), int)).shape == (1,)
    assert task_of(Store(kb).run(), prepare=False).target == "price"
    write_table(table["data"], 404)
    with pytest.raises(InputError, match="has changed"):
        elfkb.resume(kb, steps=5000)
    elfkb.resume(kb, steps=4000, data=moved)
    elfkb.resume(kb, steps=5000)
    assert contents(kb, "run") == contents(kb, "twin")


@pytest.mark.parametrize("method", METHODS)
def test_no_row_of_a_table_is_stored(kb, table, method):
    elfkb.fit("table", kb, method=method, batch=1000, steps=500, max_features=5, **table)
    store = Store(kb)
    targets = task_of(store.run()).dataset().lessons.targets
    with store.reading() as connection:
        feed = checkpoint.read(connection, 1)[1]["feed"]
    assert not feed.get("pending")
    stored = kb.read_bytes()
    assert not any(target.tobytes() in stored for target in targets[targets % 0.125 != 0])
