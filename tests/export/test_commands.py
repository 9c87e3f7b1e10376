"""The export and report commands, and what they refuse to write over."""

import html
import os
import re
import shlex
import shutil

import pytest
import shell_driver
from scripted_runs import write_run

import elfkb
from elfkb.export import formats
from elfkb.shell.commands import exports


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    rows = [f"secret-{at},{at % 7},{'ab'[at % 2]},{at % 7 * (at % 2) + 0.5}" for at in range(120)]
    (folder / "my rows.csv").write_text("\n".join(["name,x,kind,y", *rows]))
    elfkb.fit("table", folder / "k.db", name="table", data=folder / "my rows.csv", target="y")
    write_run(folder / "k.db")
    return folder


def command(folder, *words):
    return shell_driver.run("--kb", folder / "k.db", *words)


def test_every_format_prints_what_it_writes(trained, tmp_path):
    assert exports.FORMATS == formats.FORMATS
    for format in formats.FORMATS:
        printed = command(trained, "export", format, "--run", "run@9").out
        assert printed == elfkb.open(trained / "k.db").run("run@9").export(format)
        written = command(
            trained, "export", format, "--run", "run@9", "-o", tmp_path / "out", "--json"
        )
        assert written.json == {"file": str(tmp_path / "out")}
        assert (tmp_path / "out").read_text(encoding="utf-8") == printed
    assert [*tmp_path.iterdir()] == [tmp_path / "out"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["export", "python", "--family", "1"], "whole model"),
        (["export", "dot", "--family", "999"], "no feature 999"),
        (["export", "c", "--probability", "yes"], "Only sql"),
        (["export", "sql", "--probability", "yes"], "no probabilities"),
        (["export", "c", "-o", "absent/model.c"], "Cannot write absent/model.c"),
        (["report", "-o", "run.pdf"], ".html or .md"),
        (["report", "-o", "run.md", "rnu"], "Did you mean 'run'"),
        (["report", "-o", "run.md", "--sweep", "none"], "No sweep"),
    ],
)
def test_mistakes_write_nothing(trained, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    outcome = command(trained, *words)
    assert (outcome.status, [*tmp_path.iterdir()]) == (2, [])
    assert message in outcome.err


def test_knowledge_bases_and_data_are_never_written_over(trained, tmp_path):
    shutil.copy(trained / "k.db", tmp_path / "other.html")
    (tmp_path / "cut.db").write_bytes((trained / "k.db").read_bytes()[:5000])
    shutil.copy(trained / "my rows.csv", tmp_path / "moved.csv")
    (tmp_path / "link.csv").symlink_to(trained / "my rows.csv")
    targets = [trained / "k.db", trained / "my rows.csv", *tmp_path.iterdir()]
    before = [target.read_bytes() for target in targets]
    for target in *targets, trained / "k.db-wal":
        outcome = command(trained, "export", "csv", "-o", target)
        assert outcome.status == 2
        assert "Choose another file" in outcome.err
    assert command(trained, "report", "-o", tmp_path / "other.html").status == 2
    assert [target.read_bytes() for target in targets] == before


def test_a_failed_write_leaves_the_old_file(trained, tmp_path, monkeypatch):
    target = tmp_path / "model.py"
    target.write_text("old")
    target.chmod(0o600)

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full)
        assert "No space left" in command(trained, "export", "python", "-o", target).err
    assert ([*tmp_path.iterdir()], target.read_text()) == ([target], "old")
    assert command(trained, "export", "python", "-o", target).status == 0
    assert "def predict(row" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("file", ["r.html", "r.md"])
def test_a_report_holds_no_rows_and_no_folders(trained, tmp_path, file):
    assert command(trained, "report", "-o", tmp_path / file, "table", "run").status == 0
    text = (tmp_path / file).read_text(encoding="utf-8")
    assert "2 runs compared" in text
    assert "my rows.csv" in text
    assert "held-out rows" in text
    assert "secret-" not in text
    assert "private-folder" not in text


def test_the_reports_command_repeats_the_run(trained, tmp_path, monkeypatch):
    command(trained, "report", "-o", tmp_path / "r.html", "--run", "table")
    line = re.search(r"<pre>(.*)</pre>", (tmp_path / "r.html").read_text(encoding="utf-8"))[1]
    monkeypatch.chdir(trained)
    outcome = command(tmp_path, *shlex.split(html.unescape(line))[1:])
    assert outcome.status == 0, outcome.err
    again, first = elfkb.open(tmp_path / "k.db").run(), elfkb.open(trained / "k.db").run("table")
    assert first.model.size
    assert again.features() == first.features()
