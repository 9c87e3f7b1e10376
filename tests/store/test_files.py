"""Files that aren't what they should be, read-only places, and formats."""

import json
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from alembic.config import Config
from alembic.script import ScriptDirectory
from toy_tasks import ALL_STATES, VOCABULARY, stored_model, toy_run

import elfkb
from elfkb import InputError
from elfkb.store import Store, is_knowledge_base, migrate, schema

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture
def kb(tmp_path):
    return Path(shutil.copy(FORMATS / f"{schema.FORMATS[-1]}.elfkb", tmp_path / "kb.db"))


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def everything_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def foreign(path):
    path.unlink()
    execute(path, "CREATE TABLE alembic_version (version_num)")


SPOILERS = {
    "newer format": lambda path: execute(path, "UPDATE elfkb_version SET version_num = '0099'"),
    "another program's database": foreign,
    "truncated or": lambda path: os.truncate(path, 8192),
    "truncated": lambda path: os.truncate(path, path.stat().st_size - 100),
    "is truncated": lambda path: os.truncate(path, 1000),
    "not a database": lambda path: path.write_text("a,b\n1,2\n" * 200),
    "is not a database": lambda path: path.write_text("x"),
}


@pytest.mark.parametrize("message", SPOILERS)
def test_a_wrong_file_gets_its_own_message_and_stays_untouched(kb, message):
    SPOILERS[message](kb)
    before = everything_in(kb.parent)
    for use in (
        lambda: Store(kb).runs(),
        lambda: toy_run(kb),
        lambda: elfkb.resume(kb),
        lambda: elfkb.check(kb),
        lambda: elfkb.rename(kb, "first", "b"),
        lambda: elfkb.embed(VOCABULARY, kb),
        lambda: elfkb.merge(kb.with_name("new.db"), kb),
    ):
        with pytest.raises(InputError, match=message):
            use()
    assert everything_in(kb.parent) == before
    assert is_knowledge_base(kb) == ("database" not in message)


def test_reading_creates_nothing(tmp_path):
    for use in (Store.runs, Store.check, lambda store: elfkb.delete(store.path, "a")):
        with pytest.raises(InputError, match="does not exist"):
            use(Store(tmp_path / "none.db"))
    with pytest.raises(InputError, match=r"folder .* does not exist"):
        toy_run(tmp_path / "no" / "kb.db")
    assert everything_in(tmp_path) == {}


def test_an_empty_file_with_an_odd_name_becomes_a_knowledge_base(tmp_path):
    kb = tmp_path / "a b?#%20é.db"
    kb.touch()
    assert Store(kb).runs() == []
    toy_run(kb)
    assert [run.name for run in Store(kb).runs()] == ["toy"]
    assert list(tmp_path.iterdir()) == [kb]


@contextmanager
def unprivileged():
    """Permissions mean nothing to root."""
    if os.getuid():
        yield
        return
    os.setresuid(65534, 65534, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)


@pytest.mark.parametrize(("folder_mode", "file_mode"), [(0o555, 0o666), (0o777, 0o444)])
def test_read_only_places_open_for_inspection(kb, folder_mode, file_mode):
    expected = stored_model(kb).weights.tolist()
    assert elfkb.check(kb) == []
    rename = elfkb.rename
    with TemporaryDirectory() as name:
        copy = Path(shutil.copy(kb, name))
        copy.chmod(file_mode)
        copy.parent.chmod(folder_mode)
        with unprivileged():
            assert stored_model(copy).weights.tolist() == expected
            assert elfkb.check(copy) == []
            with pytest.raises(InputError, match="read-only"):
                rename(copy, "first", "other")
        assert everything_in(copy.parent) == {"kb.db": kb.read_bytes()}


def test_a_read_only_copy_of_a_killed_run_shows_what_is_in_its_log(kb):
    with TemporaryDirectory() as name:
        with elfkb.embed(VOCABULARY, kb, name="newest", method="paper"):
            for suffix in ("", "-wal", "-shm"):
                Path(name, f"kb.db{suffix}").write_bytes(Path(f"{kb}{suffix}").read_bytes())
        Path(name).chmod(0o555)
        with unprivileged():
            run = Store(Path(name, "kb.db")).run()
        assert (run.name, run.state) == ("newest", "interrupted")


def test_the_code_and_the_migrations_agree(tmp_path):
    config = Config()
    config.set_main_option("script_location", migrate.SCRIPTS)
    revisions = [each.revision for each in ScriptDirectory.from_config(config).walk_revisions()]
    assert revisions[::-1] == list(schema.FORMATS)
    toy_run(kb := tmp_path / "new.db", steps=0)
    for table in (schema.runs, *schema.PARTS):
        assert {row[1] for row in execute(kb, f"PRAGMA table_info({table.name})")} == {
            *table.c.keys()
        }
    tables = execute(kb, "SELECT name FROM sqlite_master WHERE sql LIKE '%run_id INTEGER%'")
    assert {name for (name,) in tables} == {table.name for table in schema.PARTS}
    frozen = shutil.copy(FORMATS / f"{schema.FORMATS[-1]}.elfkb", tmp_path)
    definitions = "SELECT sql FROM sqlite_master ORDER BY name"
    assert execute(kb, definitions) == execute(frozen, definitions), "Add a revision instead."


@pytest.mark.parametrize("revision", schema.FORMATS)
def test_the_frozen_file_of_each_format_still_works(tmp_path, revision):
    kb = shutil.copy(FORMATS / f"{revision}.elfkb", tmp_path)
    elfkb.fork(kb, "second", name="third")
    assert elfkb.check(kb) == []
    for name, predictions in json.loads((FORMATS / f"{revision}.json").read_text()).items():
        assert stored_model(kb, name).predict(ALL_STATES[::9]) == pytest.approx(predictions)


@pytest.fixture
def next_format(tmp_path_factory, monkeypatch):
    """Adds a second revision, with the given body."""

    def add(body):
        scripts = shutil.copytree(files("elfkb_migrations"), tmp_path_factory.mktemp("next") / "m")
        head = f"from alembic import op\nrevision, down_revision = 'next', {schema.FORMATS[-1]!r}\n"
        (scripts / "versions" / "next.py").write_text(f"{head}def upgrade():\n    {body}\n")
        monkeypatch.setattr(migrate, "SCRIPTS", str(scripts))
        monkeypatch.setattr(schema, "FORMATS", (*schema.FORMATS, "next"))

    return add


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def test_writing_migrates_after_a_backup_and_keeps_child_rows(kb, next_format):
    before, revision = dump(kb), schema.FORMATS[-1]
    # Rebuilding a table drops it, which foreign keys would turn into deleting its children.
    next_format(
        "op.execute('CREATE TABLE kept AS SELECT * FROM runs');"
        "ask = op.get_bind().exec_driver_sql;"
        "sql = ask('SELECT sql FROM sqlite_master WHERE name = ?', ('runs',)).scalar();"
        "op.execute('DROP TABLE runs'); ask(sql);"
        "op.execute('INSERT INTO runs SELECT * FROM kept')"
    )
    with pytest.raises(InputError, match="older format"):
        Store(kb).runs()
    elfkb.rename(kb, "first", "renamed")
    assert dump(f"{kb}.format-{revision}.backup") == before
    assert execute(kb, "SELECT * FROM elfkb_version") == [("next",)]
    assert elfkb.check(kb) == []
    assert Store(kb).run("renamed").frames > 1


@pytest.mark.parametrize(
    "body", ["op.execute('DROP TABLE metrics'); op.execute('?!')", "op.execute('DELETE FROM runs')"]
)
def test_a_migration_that_fails_changes_nothing(kb, next_format, body):
    before = dump(kb)
    next_format(body)
    with pytest.raises(elfkb.ElfError):
        toy_run(kb)
    assert dump(kb) == before
