"""Forks, and runs that start with rules."""

import shutil

import numpy as np
import pytest
from shell_driver import run
from toy_tasks import ALL_STATES, METHODS, stored_model, toy_run, weights_by_rule

import elfkb
from benchmarks.durability import contents, write_table
from elfkb import InputError
from elfkb.store import Store


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("fork") / "original.db"
    for method in METHODS:
        toy_run(path, method, method=method, max_features=12)
    return path


@pytest.fixture
def kb(original, tmp_path):
    return shutil.copy(original, tmp_path / "kb.db")


def ancestry(store, name, id):
    features = {feature.id: feature for feature in store.features(store.run(name))}
    rules = []
    while id is not None:
        rules.append(features[id].rule)
        id = features[id].parent
    return rules


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("parent", METHODS)
def test_a_fork_starts_as_its_frame_and_keeps_the_lineage(kb, parent, method):
    store, before = Store(kb), contents(kb, parent)
    frame = store.run(parent).frames - 2
    source = stored_model(kb, parent, frame)
    outcome = elfkb.fork(kb, parent, frame, name="fork", method=method)
    assert (outcome.state, outcome.steps) == ("paused", 0)
    start, fork = stored_model(kb, "fork"), store.run("fork")
    assert (fork.state, fork.forked_from, fork.forked_frame) == ("paused", parent, frame)
    assert fork.method_options["max_features"] == 12
    assert start.predict(ALL_STATES) == pytest.approx(source.predict(ALL_STATES))
    assert source.size
    for id in source.ids:
        assert ancestry(store, "fork", id) == ancestry(store, parent, id)
    assert elfkb.resume(kb, "fork").steps == 6000
    assert contents(kb, parent) == before
    assert elfkb.check(kb) == []


def test_training_a_fork_at_once_or_later_is_the_same(kb):
    elfkb.fork(kb, "refit", name="now", steps=800, noise=0.1)
    elfkb.fork(kb, "refit", name="later", noise=0.1)
    elfkb.resume(kb, steps=800)
    assert contents(kb, "now") == contents(kb, "later")
    assert Store(kb).run().task_options["noise"] == 0.1


def test_a_fork_of_the_first_frame_repeats_the_run(kb):
    again = elfkb.fork(kb, "paper", 0, name="again", steps=6000)
    assert weights_by_rule(again.model) == weights_by_rule(stored_model(kb, "paper"))


def test_rules_are_added_and_dropped_by_hand(kb):
    source, rule = stored_model(kb, "paper"), "a = 0 and b = 1 and c = 2 and d = 0"
    dropped = int(source.ids[1])
    outcome = elfkb.fork(kb, "paper", name="edited", add=[rule, source.rules[2]], drop=[dropped])
    expected = weights_by_rule(source) | {rule: [0.0]}
    del expected[source.rules[1]]
    assert weights_by_rule(stored_model(kb)) == expected
    assert "there already" in outcome.notices[0]
    store = Store(kb)
    assert "dropped by hand" in store.feature(store.run(), dropped).reason
    assert store.features(store.run())[-1].kind == "supplied"
    assert elfkb.check(kb) == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"drop": [0]}, "root cannot"),
        ({"drop": [9999]}, "not alive"),
        ({"add": ["e = 1"]}, "No variable 'e'"),
        ({"frame": 9999}, "has the frames"),
        ({"window": 100}, "needs --method refit"),
        ({"name": "refit"}, "already"),
    ],
)
def test_a_bad_fork_leaves_nothing(kb, changes, message):
    with pytest.raises(InputError, match=message):
        elfkb.fork(kb, "paper", **{"name": "bad"} | changes)
    assert len(Store(kb).runs()) == 2


def test_a_fork_onto_other_data_moves_rules_to_the_nearest_thresholds(tmp_path):
    kb, options = tmp_path / "kb.db", {"target": "price", "ignore": "group,chosen"}
    data, more = write_table(tmp_path / "a.csv", 400), write_table(tmp_path / "b.csv", 800)
    source = elfkb.fit("table", kb, data=data, max_features=6, **options).model
    fork = elfkb.fork(kb, name="more", data=more)
    assert any("optimistic" in notice for notice in fork.notices)
    store = Store(kb)
    assert {each.kind for each in store.moment(store.run(), 0).features} == {"root", "translated"}
    rows = [{"size": size, "age": 30, "kind": "k1"} for size in np.linspace(-2, 2, 200)]
    before, after = (each.predict(each.vocabulary.encode(rows)) for each in (source, fork.model))
    assert np.abs(before - after).mean() < 0.2 * before.std()
    narrow = elfkb.fork(kb, name="narrow", ignore="group,chosen,size")
    assert "Left out" in narrow.notices[-1]
    assert not any("size" in rule for rule in narrow.model.rules)
    assert elfkb.resume(kb).state == "finished"
    assert elfkb.check(kb) == []


@pytest.fixture
def table(tmp_path):
    data = write_table(tmp_path / "a.csv", 400)
    options = {"data": data, "target": "price", "ignore": "group,chosen", "max_features": 6}
    elfkb.fit("table", tmp_path / "kb.db", name="first", **options)
    return tmp_path / "kb.db"


@pytest.mark.parametrize("changes", [[], ["--max-features", 8], ["--categorical", "kind"]])
def test_a_table_is_forked_before_its_last_fit(table, changes):
    first = Store(table).run()
    assert first.metrics_frame < first.frames - 1
    made = run("--kb", table, "fork", "--name", "fork", "--json", *changes)
    assert made.json["forked_from"] == f"first@{first.metrics_frame}"
    assert "before the last fit" in made.err
    assert run("--kb", table, "evaluate", "--json").json["r2"] == pytest.approx(first.metrics["r2"])
    assert list(elfkb.resume(table).metrics) == list(first.metrics)


@pytest.mark.parametrize("changes", [["--run", "first@-1"], ["--seed", 1], ["--hold-out", 0.5]])
def test_scores_on_rows_that_were_seen_are_never_called_held_out(table, changes):
    last, names = Store(table).run().frames - 1, ["optimistic_r2", "optimistic_rmse"]
    made = run("--kb", table, "fork", "--name", "fork", "--json", *changes)
    assert made.json["forked_from"] == f"first@{last}"
    assert "scores are optimistic" in made.err
    assert list(run("--kb", table, "evaluate", "--json").json)[:2] == names
    assert "Held-out" not in run("--kb", table, "resume").out
    assert list(Store(table).run().metrics)[:2] == names
    assert list(elfkb.fork(table, "fork", 0, name="again", time=60).metrics)[:2] == names


class Split(elfkb.Task):
    """Holds out rows by its seed, and keeps no record of which."""

    scale: float = 1.0

    def prepare(self, method, seed):
        states = np.random.default_rng(seed).permutation(np.arange(100))[:, None]
        self.parts = [elfkb.Targets(rows, self.scale * rows[:, 0]) for rows in np.split(states, 2)]

    def vocabulary(self):
        return elfkb.Vocabulary([elfkb.Numbers("x", range(99))])

    def dataset(self):
        return elfkb.Dataset(*self.parts)

    def evaluate(self, model):
        return {"size": model.size}


@pytest.mark.parametrize(
    ("changes", "score"),
    [({"scale": 2}, "size"), ({"seed": 1}, "optimistic_size"), ({"frame": -1}, "optimistic_size")],
)
def test_any_task_with_held_out_lessons_is_forked_honestly(tmp_path, changes, score):
    elfkb.fit(Split, tmp_path / "kb.db", max_features=3)
    fork = elfkb.fork(tmp_path / "kb.db", name="fork", task=Split, time=60, **changes)
    assert list(fork.metrics) == [score]


def test_resuming_forgets_the_last_fit(table):
    first = Store(table).run().metrics
    assert elfkb.resume(table, time=60).metrics == first


def test_a_run_without_a_task_can_be_pruned_by_a_fork(tmp_path):
    from elfkb.sklearn import ELFRegressor

    kb, rows = tmp_path / "kb.db", np.arange(100.0)[:, None]
    ids = ELFRegressor(max_features=2, kb=kb).fit(rows, rows[:, 0]).model_.ids.tolist()
    for command in ("evaluate", "resume"):
        assert "scikit-learn estimator" in run("--kb", kb, command).err
    assert run("--kb", kb, "fork", "--name", "less", "--drop", ids[1]).status == 0
    assert stored_model(kb).ids.tolist() == [0, ids[2]]


@pytest.mark.parametrize("method", METHODS)
def test_a_run_starts_with_a_file_of_rules(tmp_path, method):
    rules = tmp_path / "rules.txt"
    rules.write_bytes("\ufeff# by hand\r\na = 1 and b != 0\r\n\r\n c = 2 \r\nd != 1".encode())
    outcome = toy_run(tmp_path / "kb.db", method=method, start_with=rules, noise=0.0)
    assert stored_model(tmp_path / "kb.db", frame=0).rules == (
        ("always", "a = 1 and b != 0", "c = 2", "d != 1")
    )
    assert outcome.metrics["error"] < 0.05
    assert elfkb.check(tmp_path / "kb.db") == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "Cannot read"),
        (b"# nothing\n", "holds no rules"),
        ("a = 1".encode("utf-16"), "not UTF-8"),
        (b"a = 1\nb = 7\n", "In the rule 'b = 7'"),
        (b"a = 1\n" * 5001, "over the limit"),
    ],
    ids=range(5),
)
def test_a_bad_file_of_rules_leaves_no_run(tmp_path, data, message):
    if data:
        (tmp_path / "rules.txt").write_bytes(data)
    with pytest.raises(InputError, match=message):
        toy_run(tmp_path / "kb.db", start_with=tmp_path / "rules.txt")
    assert not (tmp_path / "kb.db").exists()
