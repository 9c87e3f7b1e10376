import os
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from shell_driver import run

import elfkb
from benchmarks.loopback import Cluster, contents, finished, wait_for
from elfkb import InputError
from elfkb.store import Store
from elfkb.train.sweeps.jobs import plan

PLUG_IN = """
import os, time
from pathlib import Path

import elfkb
from sweep_helper import SLOPE


class Line(elfkb.Task):
    data: Path
    fault: str = ""

    def prepare(self, method, seed):
        self.seed, self.offset, self.drawn = seed, float(self.data.read_text()), 0

    def vocabulary(self):
        return elfkb.Vocabulary([elfkb.flag("a"), elfkb.flag("b")])

    def lessons(self, model, rng, count):
        self.drawn += 1
        if self.seed == 1 and self.drawn == 3:
            self.misbehave(Path({folder!r}))
        states = rng.integers(2, size=(count, 2))
        return elfkb.Targets(states, self.offset + SLOPE * states[:, 0] + rng.normal(size=count))

    def misbehave(self, folder):
        if self.fault == "raise":
            raise RuntimeError("no luck")
        if self.fault == "crash":
            os._exit(3)
        if self.fault == "wait" and not (folder / "waited").exists():
            (folder / "waited").write_text(str(os.getpid()))
            while not (folder / "go").exists():
                time.sleep(0.01)
"""


@pytest.fixture
def line(tmp_path):
    """The arguments of a sweep whose plug-in needs a data file and a module beside it."""
    (home := tmp_path / "home").mkdir()
    (home / "line.py").write_text(PLUG_IN.format(folder=str(tmp_path)))
    (home / "sweep_helper.py").write_text("SLOPE = 3\n")
    (home / "offset.txt").write_text("10")
    return {
        "task": f"{home / 'line.py'}:Line",
        "data": home / "offset.txt",
        "method": "paper",
        "steps": 10_000,
    }


def waiting_process(folder):
    return int(wait_for(lambda: (folder / "waited").exists() and (folder / "waited").read_text()))


def test_a_sweep_trains_what_fit_does_and_repeats_nothing(tmp_path):
    kb, options = tmp_path / "kb.db", {"method": "paper", "steps": 20_000, "bits": 6}
    sweep = partial(elfkb.sweep, "multiplexer", kb, workers=1, **options)
    first = sweep(seeds=2, grid={"step-size": [0.1, "0.5"]})
    assert [(each.seed, each.setting["step_size"], each.state) for each in first.runs] == [
        (seed, size, "finished") for seed in (0, 1) for size in (0.1, 0.5)
    ]
    for each in first.runs:
        alone = elfkb.fit("multiplexer", seed=each.seed, **each.setting, **options).model
        np.testing.assert_array_equal(elfkb.open(kb).run(each.name).model.weights, alone.weights)

    elfkb.rename(kb, first.runs[0].name, "best")
    before = {record.uid for record in Store(kb).runs()}
    wider = sweep(seeds=3, grid={"step_size": [0.1]})
    assert wider.name == first.name
    assert [each.state for each in wider.runs] == ["earlier", "earlier", "finished"]
    assert len({record.uid for record in Store(kb).runs()} - before) == 1


def test_a_changed_request_is_another_sweep(line):
    def name(**changes):
        options = line | changes
        return plan(options.pop("task"), "mine", [0], {}, options)[0].sweep

    names = [name(), name(steps=5), name(step_size=0.2)]
    assert name(steps="1e4", threads=2) == names[0]
    line["data"].write_text("11")
    assert len({*names, name()}) == 4


def test_an_option_of_one_method_applies_to_that_method_alone():
    jobs = plan("artificial", None, [0], {"method": ["paper", "refit"], "deletion": [0, 1]}, {})
    assert [job.setting for job in jobs] == [
        {"method": "paper", "deletion": 0},
        {"method": "paper", "deletion": 1},
        {"method": "refit"},
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--grid noize=1,2", "Did you mean '--noise'"),
        ("--grid bits=6,7", "--bits must be one of"),
        ("--grid bits", "OPTION=VALUE"),
        ("--grid bits=6 --grid bits=11", "twice"),
        ("--grid bits=6 --bits 11", "Give it once"),
        ("--grid deletion=0,1", "needs --method paper"),
        ("--grid seed=1,2", "Give --seeds"),
        ("--name a@b", "cannot be named"),
        ("--seeds 1e9", "at most 100,000"),
        ("--workers 2 --scheduler inproc://none", "without --scheduler"),
    ],
)
def test_a_mistake_is_refused_before_any_run(tmp_path, words, message):
    outcome = run("--kb", tmp_path / "kb.db", "sweep", "multiplexer", *words.split())
    assert outcome.status == 2
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_task_has_to_be_named(tmp_path):
    with pytest.raises(InputError, match=r"FILE\.py:Class"):
        elfkb.sweep(elfkb.Task, tmp_path / "kb.db")


def test_failing_runs_are_reported_and_the_rest_kept(tmp_path, line, monkeypatch):
    monkeypatch.setattr("elfkb.train.sweeps.local.ATTEMPTS", 2)
    kb = tmp_path / "kb.db"
    words = [f"--{key}={value}" for key, value in line.items() if key != "task"]
    outcome = run(
        "--kb", kb, "sweep", line["task"], *words, "--seeds=2", "--grid=fault=raise,crash"
    )
    assert outcome.status == 1
    assert "RuntimeError: no luck (line.py" in outcome.err
    assert "process died 2 times" in outcome.err
    assert [record.seed for record in finished(kb)] == [0, 0]
    assert "Left out 2 unfinished runs" in run("--kb", kb, "compare").err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_local_sweep_goes_on_after_its_client_is_stopped(tmp_path, line, number):
    kb, options = tmp_path / "kb.db", line | {"fault": "wait", "seeds": 2, "workers": 1}
    words = [f"--{key}={value}" for key, value in options.items() if key != "task"]
    command = [sys.executable, "-m", "elfkb", "--kb", kb, "sweep", line["task"], *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as client:
        waiting_process(tmp_path)
        client.send_signal(number)
        if number == signal.SIGINT:
            (tmp_path / "go").touch()
        # The pipe closes only once the client's processes have ended too.
        told = client.stderr.read()
    if number == signal.SIGINT:
        assert client.returncode == 130
        assert "same command again" in told
    done = elfkb.sweep(kb=kb, **options)
    assert done.runs[0].state == "earlier"
    alone = elfkb.fit(**line, seed=1).model
    np.testing.assert_array_equal(
        elfkb.open(kb).run(done.runs[1].name).model.weights, alone.weights
    )


@pytest.mark.filterwarnings("ignore:.*no workers yet")
def test_a_cluster_gives_the_local_runs_though_a_worker_is_killed(tmp_path, line):
    options = line | {"seeds": 3, "grid": {"fault": ["wait", "raise"]}}
    local, remote = tmp_path / "local.db", tmp_path / "remote.db"

    def disturb(_, count, total):
        if count == 1:
            # From here on, workers can only have the data that travelled.
            line["data"].rename(tmp_path / "away.txt")
            os.kill(waiting_process(tmp_path), signal.SIGKILL)

    with Cluster(tmp_path) as cluster:
        workers = [cluster.add_worker() for _ in range(2)]
        done = elfkb.sweep(kb=remote, scheduler=cluster.address, progress=disturb, **options)
        assert [worker.poll() for worker in workers].count(None) == 1
    (tmp_path / "away.txt").rename(line["data"])
    assert done == elfkb.sweep(kb=local, workers=1, **options)
    assert [each.seed for each in done.failed] == [1]
    assert contents(remote) == contents(local)
    assert len(contents(remote)) == 6
    assert not elfkb.check(remote)
