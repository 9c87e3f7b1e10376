import shutil
import sqlite3
from contextlib import closing

import pytest
from toy_tasks import VOCABULARY, after, toy_run

import elfkb
from benchmarks.durability import contents
from elfkb import ElfError, InputError
from elfkb.store import Store, housekeeping, relocate


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("housekeeping") / "original.db"
    toy_run(path)
    elfkb.fork(path, name="child", steps=500)
    return path


@pytest.fixture
def kb(original, tmp_path):
    return shutil.copy(original, tmp_path / "kb.db")


def names(kb):
    return [run.name for run in Store(kb).runs()]


def test_forks_follow_a_rename(kb):
    elfkb.rename(kb, "toy", "naïve 'one'")
    assert names(kb) == ["naïve 'one'", "child"]
    assert Store(kb).run("child").forked_from == "naïve 'one'"


@pytest.mark.parametrize("name", ["child", "", "a@1", " a", "a\nb", "\x1b[2J", "x" * 201])
def test_a_bad_name_is_refused(kb, name):
    with pytest.raises(InputError, match="named"):
        elfkb.rename(kb, "toy", name)
    with pytest.raises(InputError, match="named"):
        toy_run(kb, name)
    assert names(kb) == ["toy", "child"]


def test_delete_spares_forks_and_shrinks_the_file(kb):
    child, size = contents(kb, "child"), kb.stat().st_size
    elfkb.delete(kb, "toy")
    assert names(kb) == ["child"]
    assert contents(kb, "child") == child
    assert elfkb.check(kb) == []
    assert kb.stat().st_size < size
    assert elfkb.resume(kb, steps=900).steps == 900


def test_a_live_run_is_not_deleted_but_may_be_renamed(kb):
    with elfkb.embed(VOCABULARY, kb, name="live", method="paper") as elf:
        with pytest.raises(InputError, match="being trained"):
            elfkb.delete(kb, "live")
        elfkb.rename(kb, "live", "lively")
    assert (elf.name, Store(kb).run("lively").state) == ("lively", "finished")


def test_merge_copies_whole_runs_and_numbers_clashes(kb, tmp_path):
    target = tmp_path / "target.db"
    toy_run(target, seed=1)
    before = kb.read_bytes()
    assert [each.new_name for each in elfkb.merge(target, [kb])] == ["toy-2", "child"]
    assert contents(target, "toy-2") == contents(kb, "toy")
    assert Store(target).run("child").forked_from == "toy-2"
    assert elfkb.check(target) == []
    assert kb.read_bytes() == before


def test_merge_skips_a_run_only_if_it_has_not_moved_on(kb, tmp_path):
    target = tmp_path / "target.db"
    elfkb.merge(target, kb)
    elfkb.resume(kb, "child", steps=600)
    assert [each.new_name for each in elfkb.merge(target, kb)] == [None, "child-2"]
    with pytest.raises(InputError, match="into itself"):
        elfkb.merge(target, target)


def test_a_merged_run_resumes_exactly(original, tmp_path):
    toy_run(tmp_path / "part.db", stop=after(9))
    elfkb.merge(tmp_path / "kb.db", tmp_path / "part.db", run="toy")
    elfkb.resume(tmp_path / "kb.db")
    assert contents(tmp_path / "kb.db", "toy") == contents(original, "toy")


def test_an_interrupted_merge_adds_nothing(kb, tmp_path, monkeypatch):
    def copy_and_stop(*arguments, copy=housekeeping._copy, **changes):
        copy(*arguments, **changes)
        raise KeyboardInterrupt

    monkeypatch.setattr(housekeeping, "_copy", copy_and_stop)
    with pytest.raises(KeyboardInterrupt):
        elfkb.merge(tmp_path / "target.db", kb)
    assert names(tmp_path / "target.db") == []


def test_relocate_replaces_paths(kb):
    file = Store(kb).run().task.rpartition(":")[0]
    relocate(kb, {file: "/é/other.py"})
    assert Store(kb).run().task == "/é/other.py:Toy"


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ("DELETE FROM features WHERE id = 0", "missing rows of features"),
        ("UPDATE features SET parent = id WHERE id = 2", "does not reach the root"),
        ("UPDATE features SET parent = NULL WHERE id = 2", "does not reach the root"),
        ("UPDATE features SET died = 3 WHERE id = 0", "root is missing, deleted"),
        ("UPDATE features SET born = born + 1 WHERE id = 1", "disagree with the births"),
        ("UPDATE features SET born = 9999 WHERE id = 1", "outside the run's frames"),
        ("UPDATE features SET rule = 'a = 7' WHERE id = 1", "not what its pattern says"),
        ("UPDATE features SET pattern = '[999]' WHERE id = 1", "cannot be read"),
        ("UPDATE features SET pattern = '[' WHERE id = 1", "not JSON"),
        ("DELETE FROM frames WHERE number = 2", "Frames are missing"),
        ("DELETE FROM frames", "Frames are missing"),
        ("UPDATE frames SET step = 0 WHERE number = 4", "run backwards"),
        ("UPDATE frames SET created = 99 WHERE number = 4", "do not add up"),
        ("DELETE FROM frame_weights WHERE frame = 2", "frames have weights"),
        ("UPDATE frame_weights SET weights = zeroblob(length(weights))", "are damaged"),
        ("UPDATE evidence SET bit_errors = x'00'", "wrong length"),
        ("DELETE FROM vocabularies", "damaged"),
        ("DELETE FROM checkpoints", "checkpoint is damaged"),
        ("DELETE FROM checkpoint_arrays", "checkpoint is damaged"),
        ("UPDATE checkpoint_arrays SET data = zeroblob(length(data))", "checkpoint is damaged"),
        ("UPDATE checkpoints SET frame = 9999", "checkpoint is damaged"),
    ],
)
def test_check_finds(kb, damage, problem):
    with closing(sqlite3.connect(kb)) as connection, connection:
        connection.execute(damage)
    assert problem in " ".join(elfkb.check(kb))
    if "checkpoint" in damage:
        with pytest.raises(ElfError, match="checkpoint is damaged"):
            elfkb.resume(kb, steps=10_000)
