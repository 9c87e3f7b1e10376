"""Help, the page of commands and the tours stay true."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import click
import pytest
from shell_driver import run

from elfkb.history.ranking import RANK_KEYS
from elfkb.shell import registry
from elfkb.train import METHODS

ROOT = Path(__file__).parents[2]
COMMANDS = registry.commands()
TESTED_ELSEWHERE = ("Sharing", "Games", "Many runs")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_docs_and_an_example(here, name):
    command = COMMANDS[name]
    assert command.help and command.examples
    assert all(shlex.split(example)[0] == name for example in command.examples)
    assert all(each.help for each in command.params if isinstance(each, click.Option))
    assert f"### {name}\n" in (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    page = run(name, "--help", COLUMNS="80")
    assert page.status == 0 and f"elfkb {name}" in page.out.partition("Examples")[2]
    assert re.search(rf"^  {name} ", run("--help").out, re.MULTILINE)


def test_the_page_of_commands_is_current():
    expected = runpy.run_path(str(ROOT / "docs/make_commands.py"))["text"]()
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert page == expected, "Run python docs/make_commands.py"


def test_choices_match_the_librarys():
    def choices(name, option):
        return next(p.type.choices for p in COMMANDS[name].params if p.name == option)

    assert set(choices("rank", "by")) == {*RANK_KEYS, "variable"}
    assert tuple(choices("train", "method")) == METHODS


def test_the_examples_work(here):
    run("delete", "mux", "--yes")
    shutil.copy("elfkb.db", "other.db")
    (here / "tour.elf").write_text("runs")
    for command in COMMANDS.values():
        for example in command.examples * (command.section not in TESTED_ELSEWHERE):
            at_demo = any(each.name == "run" for each in command.params)
            outcome = run(*["--run", "demo"] * at_demo, *shlex.split(example), typed="")
            assert outcome.status == 0, (example, outcome.err)


@pytest.mark.parametrize(
    ("tour", "words"), [("tour", "= score"), ("table", "is sound"), ("decisions", "123456708")]
)
def test_tours(tour, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run("--kb", "tour.db", "repl", "--script", ROOT / f"sessions/{tour}.elf")
    assert outcome.status == 0, outcome.err
    assert words in outcome.out
