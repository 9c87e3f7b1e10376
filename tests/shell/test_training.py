"""The commands that write."""

import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from shell_driver import run

pytestmark = pytest.mark.usefixtures("here")

PLUGIN = """
from pathlib import Path
from typing import Literal

import elfkb

Path("loaded").touch()


class Coin(elfkb.Task):
    \"\"\"Pays for heads.\"\"\"

    prize: float = elfkb.option(1.0, help="What heads pays.", low=0)
    side: Literal["heads", "tails"] = "heads"
    fair: bool = True
    tags: tuple[str, ...] = ()

    def vocabulary(self):
        return elfkb.Vocabulary([elfkb.Categories("side", ["heads", "tails"])])

    def lessons(self, model, rng, count):
        states = rng.integers(2, size=(count, 1))
        return elfkb.Targets(states, self.prize * (states[:, 0] == 0))

    def parse_state(self, text):
        return 1 / 0

    def evaluate(self, model):
        return {"prize": self.prize, "fair": float(self.fair), "tags": len(self.tags)}
"""
COIN = "coin.py:Coin --method paper --steps 1e3"


def sh(line, **settings):
    return run(*shlex.split(line), **settings)


def names():
    return [each["name"] for each in sh("runs --json").json]


@pytest.fixture
def coin(here):
    (here / "coin.py").write_text(PLUGIN)


def test_a_tasks_options_are_command_options(coin):
    status = sh(f"train {COIN} --prize 2.5 --no-fair --tags a,b --tags c --json").json
    assert status["metrics"] == {"prize": 2.5, "fair": 0, "tags": 3}
    assert sh(f"train --prize 4 {COIN} --json").json["metrics"]["prize"] == 4
    assert sh("fork --name richer --prize 9 --steps 2000 --json").json["metrics"]["prize"] == 9
    page = sh("train coin.py:Coin --help").out
    assert "What heads pays. Default: 1.0." in page and "--side heads|tails" in page
    assert sh("tasks coin.py:Coin --json").json[0]["summary"] == "Pays for heads."


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train", "TASK"),
        ("train tabel --data x.csv", "Did you mean 'table'"),
        ("train table --target cups", "--data"),
        (f"train {COIN} --prize -1", "at least 0"),
        (f"train {COIN} --side edge", "heads, tails"),
        (f"train {COIN} --prise 1", "--prize"),
        ("train artificial --step-size 0.5", "needs --method paper"),
        ("train artificial --method papre", "paper"),
        ("train artificial --time nan", "--time"),
        ("train artificial --name demo", "demo"),
        ("resume --run mux@1", "fork"),
        ("fork", "--name"),
        ("fork --name x --add 'huor > 9'", "Did you mean 'hour'"),
        ("rename mux demo", "demo"),
        ("delete", "Name the run"),
        ("delete mux absent --yes", "absent"),
        ("delete mux@1 --yes", "whole run"),
        ("merge classes.csv", "classes.csv"),
    ],
)
def test_a_mistake_leaves_the_runs_as_they_were(coin, line, words):
    before = sh("runs --json").json
    outcome = sh(line)
    assert outcome.status == 2 and words in outcome.err
    assert sh("runs --json").json == before


def test_someone_elses_plugin_runs_only_when_named(coin, here):
    assert sh(f"train {COIN} --json").json
    (here / "loaded").unlink()
    (here / "coin.py").write_text(PLUGIN + "\n")  # So that loading it would run it anew.
    stranger = {"XDG_STATE_HOME": str(here / "another-user")}
    for line in ("resume --steps 2000", "evaluate --run @0", "explain H", "fork --name copy"):
        outcome = sh(line, **stranger)
        assert outcome.status == 2 and "--task" in outcome.err, line
    for line in ("rank", "explain side=heads", "help fork"):
        assert sh(line, **stranger).status == 0
    assert not (here / "loaded").exists()
    assert sh("evaluate --run @0 --task coin.py:Coin --json", **stranger).json["prize"] == 1


def test_a_plugins_exception_is_a_message_and_the_repl_goes_on(coin):
    outcome = run(typed=f"train {COIN}\nexplain H\nversion\n", ELFKB_DEBUG="")
    assert outcome.status == 1 and "ZeroDivisionError" in outcome.err and "coin.py" in outcome.err
    assert "Traceback" not in outcome.err and outcome.out.splitlines()[-1].startswith("elfkb ")


def test_resume_reaches_a_new_total_as_an_unbroken_run_does():
    assert sh("resume mux --steps 80,000 --json").json["steps"] == 80_000
    assert sh("train multiplexer --bits 6 --method paper --steps 8e4 --json").json
    assert sh("rank --json").json == sh("rank --run mux --json").json


def test_a_moved_file_is_named_again(here):
    assert sh("train table --data classes.csv --target label --json").json
    expected = sh("evaluate --run @1 --json").json
    (here / "classes.csv").rename("moved.csv")
    assert "--data" in sh("evaluate --run @1").err
    assert sh("evaluate --run @1 --data moved.csv --json").json == expected
    assert sh("explain --row 1 --data moved.csv --json").json["prediction"] == "a"


def test_fork_adds_and_drops_rules():
    before = {row["id"]: row["rule"] for row in sh("rank --json").json}
    dropped = before.pop(id := next(iter(before)))
    status = sh(f"fork --name mine --add 'till = A' --drop {id} --json").json
    rules = {row["rule"] for row in sh("rank --run mine --json").json}
    assert status["state"] == "paused" and dropped not in rules
    assert rules == {*before.values(), "till = A"}


def test_housekeeping(here):
    shutil.copy("elfkb.db", "other.db")
    assert sh("rename mux kept --json").json
    assert sh("delete demo", typed="n\n").status == 1
    assert "--yes" in sh("delete demo", typed="").err
    assert names() == ["kept", "classes", "demo"]
    assert sh("delete demo", typed="y\n").status == sh("delete --run classes -y").status == 0
    assert names() == ["kept"]
    assert sh("merge other.db --json").json
    assert sorted(names()) == ["classes", "demo", "kept"]
    assert sh("check --json").json == {"ok": True, "problems": []}


def test_demo_spares_a_file_and_a_run_of_its_name(here):
    (here / "elfkb-demo.csv").write_text("mine")
    assert sh("demo --json").json["name"] == "demo-2"
    assert (here / "elfkb-demo.csv").read_text() == "mine"


def test_sigterm_saves_the_run_for_a_watcher_and_prints_how_to_resume(here):
    endless = "--kb long.db train multiplexer --method paper --noise 0.25 --steps 1e12 --name 'a b'"
    command = [sys.executable, "-m", "elfkb", *shlex.split(endless)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as trainer:
        try:
            while sh("--kb long.db show 1").status:
                with pytest.raises(subprocess.TimeoutExpired):
                    trainer.wait(0.2)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr("time.sleep", lambda _: (trainer.terminate(), trainer.wait()))
                watched = sh("--kb long.db watch --json").json
        finally:
            trainer.send_signal(signal.SIGKILL)
        advice = trainer.stderr.read().splitlines()[-1]
    assert (trainer.returncode, watched["state"]) == (130, "paused")
    resume = advice.partition(": elfkb ")[2]
    assert sh(f"{resume} --time 0.1 --json").json["steps"] > watched["steps"]
