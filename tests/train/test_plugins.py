"""Finding plug-ins, and reading their options."""

from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_tasks import Toy, stored_model

import elfkb
from elfkb import InputError, Task, option
from elfkb.store import Store
from elfkb.train import describe, load_task, task_names, task_of
from elfkb.train.options import build, values_of


class Everything(Task):
    count: int = option(3, help="How many.", low=1, high=2**70)
    share: float | None = None
    most: float = float("inf")
    loud: bool = False
    word: str = "a"
    file: Path | None = None
    size: Literal[6, 11] = 6
    columns: tuple[str, ...] = ()


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("count", "1e6", 1_000_000),
        ("count", "1_000", 1000),
        ("count", "9007199254740993", 2**53 + 1),
        ("count", 4.0, 4),
        ("share", "1e-3", 0.001),
        ("share", 2, 2.0),
        ("loud", "Yes", True),
        ("loud", False, False),
        ("size", "11", 11),
        ("columns", 'a, b,"c,d"', ("a", "b", "c,d")),
        ("columns", ["a,b"], ("a,b",)),
        ("file", "/data/x.csv", Path("/data/x.csv")),
    ],
)
def test_text_becomes_the_options_type(name, text, value):
    task = build(Everything, {name: text})
    assert getattr(task, name) == value
    assert type(getattr(task, name)) is type(value)
    assert values_of(build(Everything, values_of(task))) == values_of(task)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"count": "1.5"}, "--count takes a whole number"),
        ({"count": True}, "whole number"),
        ({"count": None}, "whole number"),
        ({"count": 0}, "at least 1"),
        ({"count": 2**71}, "at most"),
        ({"share": "nan"}, "finite"),
        ({"loud": "maybe"}, "true or false"),
        ({"size": 7}, "one of 6, 11"),
        ({"cuont": 1}, "Did you mean '--count'"),
    ],
)
def test_a_bad_value_is_named(values, message):
    with pytest.raises(InputError, match=message):
        build(Everything, values)


@given(st.sampled_from(describe(Everything)), st.text() | st.floats() | st.integers())
def test_any_value_converts_or_is_refused(spec, value):
    try:
        assert type(spec.convert(value)) is spec.type or spec.type is Path
    except InputError as error:
        assert spec.flag in str(error)


def test_an_annotation_that_is_no_option_is_refused():
    class Odd(Task):
        table: dict | None = None

    with pytest.raises(InputError, match=r"Odd\.table is annotated"):
        describe(Odd)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "artifical"}, "Did you mean 'artificial'"),
        ({"task": "table"}, "needs --data"),
        ({"task": int}, "not a task"),
        ({"task": Toy(), "noise": 1}, "Set noise on the Toy"),
        ({"task": Toy(noise=11)}, "at most 10"),
        ({"task": Toy, "method": "papre"}, "Did you mean 'paper'"),
        ({"task": Toy, "step_size": 0.1}, "needs --method paper"),
        ({"task": Toy, "seed": -1}, "--seed must be at least 0"),
        ({"task": Toy, "seed": 2**63}, "--seed must be at most"),
        ({"task": Toy, "max_features": -1}, "at least 0"),
    ],
)
def test_bad_arguments_make_no_file(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        elfkb.fit(kb=tmp_path / "kb.db", **arguments)
    assert list(tmp_path.iterdir()) == []


def test_an_installed_class_is_stored_by_its_name(tmp_path):
    assert "artificial" in task_names()
    elfkb.fit(load_task("artificial")(target_seed=4), tmp_path / "kb.db", method="paper", steps=9)
    assert task_of(Store(tmp_path / "kb.db").run()).target_seed == 4


PLUG_IN = """
from __future__ import annotations
from pathlib import Path
import elfkb

Path(__file__).with_name("ran").touch()

class Coin(elfkb.Task):
    bias: float = 0.5

    def vocabulary(self):
        return elfkb.Vocabulary([elfkb.flag("x")])

    def lessons(self, model, rng, count):
        states = rng.integers(2, size=(count, 1))
        return elfkb.Targets(states, states[:, 0] * self.bias)
"""


@pytest.fixture
def coin(tmp_path):
    (tmp_path / "coin.py").write_text(PLUG_IN)
    elfkb.fit(f"{tmp_path}/coin.py", tmp_path / "kb.db", method="paper", steps=50, bias="2")
    return tmp_path / "coin.py", tmp_path / "kb.db"


def test_a_file_that_this_user_never_named_is_not_run(coin, monkeypatch):
    file, kb = coin
    assert elfkb.resume(kb, steps=60).notices == ()
    monkeypatch.setenv("XDG_STATE_HOME", str(kb.with_name("stranger")))
    file.write_text(PLUG_IN + "# edited")
    file.with_name("ran").unlink()
    for use in (
        lambda: elfkb.resume(kb, steps=70),
        lambda: elfkb.fork(kb, name="fork"),
        lambda: task_of(Store(kb).run(), prepare=False),
    ):
        with pytest.raises(InputError, match=f"add --task {file}:Coin"):
            use()
    assert elfkb.check(kb) == []
    assert not file.with_name("ran").exists()
    assert "plug-in" in elfkb.resume(kb, steps=70, task=f"{file}:Coin").notices[0]
    assert elfkb.resume(kb, steps=80).steps == 80


def test_a_moved_plug_in_can_be_named_again(coin):
    file, kb = coin
    moved = file.rename(file.with_name("moved.py"))
    assert stored_model(kb).rules[0] == "always"
    with pytest.raises(InputError, match="is gone"):
        elfkb.resume(kb, steps=60)
    elfkb.resume(kb, task=f"{moved}:Coin")
    assert task_of(Store(kb).run()).bias == 2


def test_a_plug_in_with_other_variables_does_not_resume(coin):
    file, kb = coin
    file.write_text(PLUG_IN.replace('"x"', '"y"'))
    with pytest.raises(InputError, match="no longer those"):
        elfkb.resume(kb, steps=60)
    assert Store(kb).run().state == "finished"


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (PLUG_IN, "Con", "Did you mean 'Coin'"),
        (PLUG_IN, "Path", "not a task"),
        ("def broken(:", "Coin", "SyntaxError.*line 1"),
        ("\nimport nowhere", "Coin", r"ModuleNotFoundError.*bad.py, line 2"),
    ],
    ids=range(4),
)
def test_a_bad_file_is_explained(tmp_path, text, name, message):
    (tmp_path / "bad.py").write_text(text)
    with pytest.raises(InputError, match=message):
        load_task(f"{tmp_path}/bad.py:{name}")


def test_two_plug_ins_each_import_their_own_helper(tmp_path):
    for size in (1, 2):
        (folder := tmp_path / f"version-{size}").mkdir()
        (folder / "twin_helper.py").write_text(f"SIZE = {size}\n")
        (folder / "twin.py").write_text(
            "import elfkb, twin_helper\nclass Twin(elfkb.Task):\n    size = twin_helper.SIZE\n"
        )
        assert load_task(str(folder / "twin.py")).size == size
