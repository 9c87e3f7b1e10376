"""The REPL without a terminal: splitting, completing, moving and scripts."""

import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from shell_driver import run

from elfkb.shell.completion import Completions
from elfkb.shell.line import split
from elfkb.shell.session import Place


@given(st.lists(st.text()))
def test_quoted_words_come_back(words):
    assert split(shlex.join(["explain", *words])) == ["explain", *words]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("query rule like '%a  b%' --json", ["query", "--json", "--", "rule like '%a  b%'"]),
        ("query 'weight > 0'", ["query", "--", "weight > 0"]),
        ("query --variable 'a b' born < -1", ["query", "--variable", "a b", "--", "born < -1"]),
        ("sql select '--csv' from \"runs\"", ["sql", "--", "select '--csv' from \"runs\""]),
        ("elfkb rank --top 3", ["rank", "--top", "3"]),
        ("  # it's a comment", []),
    ],
)
def test_split(line, words):
    assert split(line) == words


def offered(line):
    found = Completions(Place(Path("elfkb.db"))).get_completions(Document(line), CompleteEvent())
    return [each.text for each in found]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("lin", ["lineage"]),
        ("help xr", ["xray"]),
        ("rank --b", ["--by"]),
        ("rank --by w", ["weight", "warp"]),
        ("rank --run m", ["mux"]),
        ("use ", ["demo", "classes", "mux"]),
        ("use demo ", []),
        ("explain we", ["weather="]),
        ("explain hour=8 weather=", ["weather=cloud", "weather=rain", "weather=sun"]),
        ("explain --run classes s", ["size=", "shape="]),
        ("query --variable t", ["temperature", "till"]),
        ("query abs(wei", ["weight"]),
        ("sql select * from bit_e", ["bit_errors"]),
        ("plot sq", ["squared_error"]),
        ("train mu", ["multiplexer"]),
        ("train multiplexer --bit", ["--bits"]),
        ("train multiplexer --bits ", ["6", "11", "20"]),
        ("train table --data cl", ["classes.csv"]),
        ("train table --data classes.csv --target l", ["label"]),
        ("show --run absent ", []),
        ("nonsense ", []),
    ],
)
def test_completion(here, line, words):
    assert offered(line) == words


def test_feature_ids_complete_in_order_of_importance(here):
    ranked = [str(row["id"]) for row in run("rank", "--all", "--json").json]
    assert offered("show ")[: len(ranked)] == ranked


def test_completion_never_runs_a_file(here):
    (here / "mine.py").write_text("open('ran', 'w')")
    assert "--seed" in offered("train mine.py --") and "--seed" in offered("train mine.py:Mine --")
    assert not (here / "ran").exists()


def test_the_repl_keeps_its_place(here):
    lines = """
        use mux
        goto 2
        status --json
        next 2
        status --run demo@1 --json
        nonsense 'unclosed
        status --json
        status --run @1 --json
        rename other
        status --json
        delete other --yes
        status --json
        exit
        status --json
    """
    outcome = run(typed=lines)
    found = [json.loads(line) for line in outcome.out.splitlines() if line.startswith("{")]
    places = [(each["name"], each["frame"]) for each in found]
    assert places[:-1] == [("mux", 2), ("demo", 1), ("mux", 4), ("mux", 1), ("other", 4)]
    assert places[-1][0] == "demo" and outcome.status == 2


def test_a_script_stops_at_its_first_failure(here):
    (here / "a.elf").write_bytes(b"\xef\xbb\xbf# Windows\r\nruns\r\nshow 9999\r\ndelete mux -y\r\n")
    outcome = run("repl", "--script", "a.elf")
    assert outcome.status == 2 and "line 3 of a.elf" in outcome.err and "mux" in outcome.out
    assert run("status", "mux").status == 0


def test_a_script_that_runs_itself_is_refused(here):
    (here / "a.elf").write_text("repl --script a.elf")
    assert "nested 16 deep" in run("repl", "--script", "a.elf").err
