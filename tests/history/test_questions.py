"""Each question's answer on a known history, and what bad questions are told."""

import json
import subprocess
import sys
from dataclasses import asdict, replace
from datetime import date

import numpy as np
import pytest
from scripted_runs import OUTPUTS, SQUARES, WEATHER, write_run

import elfkb
from elfkb import Board, Categories, InputError, Vocabulary
from elfkb.history.boards import error_grid, pattern_grid, state_grid
from elfkb.history.words import Edits, bit_words
from elfkb.model.rules import format_rule, parse_rule

ROW = {
    "hour": 7,
    "wind speed": 0.2,
    "day": date(2024, 1, 1),
    "sky": "rain",
    "doors": 2,
    "lit": "no",
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("kb") / "k.db"


@pytest.fixture(scope="module")
def script(path):
    return write_run(path)


@pytest.fixture
def run(script):
    return script.run


def deaths(script):
    return {death.id: at for at, frame in enumerate(script.frames) for death in frame.deaths}


def test_runs_and_moments_are_picked_by_name(script, path):
    kb = elfkb.open(path)
    assert [(each.name, each.frames, each.metrics) for each in kb.runs()] == [
        ("run", 30, {"r2": 0.75})
    ]
    assert [kb.run(spec).frame for spec in (None, "run", "run@4", "@7", "@-2")] == [
        29,
        29,
        4,
        7,
        28,
    ]
    early = kb.run("run@4").status()
    assert (early.steps, early.metrics, early.metrics_frame) == (400, {}, None)


@pytest.mark.parametrize(
    ("spec", "message"),
    [("rnu", "Did you mean 'run'"), ("run@30", "frames 0 to 29"), ("run@x", "NAME@FRAME")],
)
def test_a_bad_selector_names_the_remedy(script, path, spec, message):
    with pytest.raises(InputError, match=message):
        elfkb.open(path).run(spec)


def test_opening_a_missing_file_creates_nothing(tmp_path):
    with pytest.raises(InputError):
        elfkb.open(tmp_path / "none.db")
    assert not list(tmp_path.iterdir())


def test_moving(script, run):
    eventful = [
        at for at, frame in enumerate(script.frames) if at and (frame.births or frame.deaths)
    ]
    assert [run.goto(step=step).frame for step in (0, 250, 300, 10**30)] == [0, 2, 3, 29]
    assert run.goto(0).goto(birth=5).frame == script.births[5][0]
    assert (run.next().frame, run.back(3).frame, run.back(99).frame) == (29, 26, 0)
    assert run.goto(0).next(6, event=True).frame == eventful[5]
    assert run.goto(eventful[6]).back(2, event=True).frame == eventful[4]
    assert run.goto(0).next(10**9, event=True).frame == eventful[-1]
    assert isinstance(run.back(), elfkb.Run)
    with pytest.raises(InputError, match="one of"):
        run.goto(1, step=2)


@pytest.mark.parametrize("at", [12, 29])
def test_ranks(script, run, at):
    frame, born = script.frames[at], script.births
    ids, weights, shares = frame.model.ids, np.abs(frame.model.weights[:, 0]), frame.coverage
    parents = [birth.parent for when, birth in born.values() if when <= at]
    keys = {
        "importance": weights * np.sqrt(shares * (1 - shares)),
        "weight": weights,
        "coverage": shares,
        "warp": frame.warps,
        "age": np.array([at - born[id][0] for id in ids]),
        "offspring": np.array([parents.count(id) for id in ids]),
    }
    for by, values in keys.items():
        order = ids[np.argsort(-values, kind="stable")].tolist()
        assert [each.id for each in run.goto(at).rank(by, root=True)] == order
        assert [each.id for each in run.goto(at).rank(by, 3)] == [id for id in order if id][:3]


def test_variables_share_out_the_importance(run):
    ranked = run.rank_variables()
    assert sum(each.share for each in ranked) == pytest.approx(1)
    total = sum(each.importance for each in run.rank())
    assert sum(each.importance for each in ranked) == pytest.approx(total)
    assert all(each.features == len(run.query(variable=each.variable)) for each in ranked)


def test_queries(script, run):
    then = run.goto(20)
    wanted = [each for each in then.features() if each.weight > 0 and each.conditions < 3]
    assert wanted
    assert then.query("weight > 0 and conditions < 3 -- short ones") == wanted
    dead = sorted(id for id, at in deaths(script).items() if at <= 20)
    assert [each.id for each in then.query("reason like '%paying'", deleted=True)] == dead
    assert then.query(variable="light") == [each for each in then.features() if "lit" in each.rule]
    heirs = [each.id for each in then.lineage(1) if each.id > 1 and each.died is None]
    assert [each.id for each in then.query(descendants_of=1)] == sorted(heirs)
    assert then.sql("select count(*) from current where alive").rows == [(then.model.size + 1,)]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda run: run.query("wieght > 0"), "Did you mean 'weight'"),
        (lambda run: run.query("hour > 6"), "--variable hour"),
        (lambda run: run.query("weight >"), "SQL error"),
        (lambda run: run.query("1; delete from runs"), "one"),
        (lambda run: run.sql("delete from runs"), "only reads"),
        (lambda run: run.query(variable="skye"), "Did you mean 'sky'"),
        (lambda run: run.rank("wight"), "Did you mean 'weight'"),
        (lambda run: run.rank(top=-1), "0 or more"),
        (lambda run: run.show(10**30), "no feature"),
        (lambda run: run.goto(0).why(5), r"born at frame \d+, after frame 0"),
        (lambda run: run.series("skil"), "Did you mean 'skill'"),
        (lambda run: run.explain("hour=3"), "no value for wind speed, day, sky"),
        (lambda run: run.explain("hour=3 hour=4"), "twice"),
        (lambda run: run.explain("123"), "variable=value"),
        (lambda run: run.explain(ROW | {"lit": "maybe"}), "maybe"),
        (lambda run: run.explain(ROW | {"hour": "noon"}), "takes a number"),
        (lambda run: run.explain([9, 0, 0, 0, 0, 0]), "codes 0 to 4"),
        (lambda run: run.explain([0]), "6 whole-number codes"),
    ],
)
def test_mistakes_name_their_cause(run, ask, message):
    with pytest.raises(InputError, match=message):
        ask(run)


def test_a_state_reads_the_same_in_every_form(run):
    codes = WEATHER.encode([ROW])[0].tolist()
    text = '"wind speed"=0.2 hour=7 day=2024-01-01T00:00 sky=RAIN doors=2.0 light="no"'
    assert run.state(ROW).tolist() == run.state(text).tolist() == run.state(codes).tolist() == codes
    changed = WEATHER.encode([ROW | {"sky": None, "wind speed": None, "doors": "a b"}])[0]
    assert run.state("wind speed=NA sky=missing doors=a b", base=ROW).tolist() == changed.tolist()


def test_traces_and_series_stop_at_the_frame(script, run):
    then = run.goto(20)
    ids = [each.id for each in then.features(deleted=True)]
    for id, trace in zip(ids, then.traces(ids, points=None), strict=True):
        models = [(at, frame.model) for at, frame in enumerate(script.frames[:21])]
        lived = [(at, m.weights[m.ids == id].item()) for at, m in models if id in m.ids]
        assert list(zip(trace.frames, trace.values, strict=True)) == lived
        assert trace.steps == [100 * at for at, _ in lived]
    assert then.traces([0], points=3)[0].frames == [0, 10, 20]
    assert then.series().values == [None, *(1 / at for at in range(1, 21))]
    assert then.series("skill").steps == list(range(0, 2100, 300))
    assert then.series_names()[-1] == "skill"


def test_xray_shows_the_nearest_stored_vector(script, run):
    at, birth = script.births[1]
    past, now = run.goto(at).xray(0), run.xray(0)
    assert (past.frame, past.source) == (at, "birth of 1")
    assert [bit.error for bit in past.bits] == birth.evidence.bit_errors.tolist()
    assert (now.frame, now.source, now.warp) == (29, "checkpoint", WEATHER.bit_count - 1)
    parents = {birth.parent for _, birth in script.births.values()}
    assert run.xray(next(id for id in deaths(script) if id not in parents)) is None


def test_why_tells_the_birth_and_only_a_past_death(script, run):
    id, died = next((id, at) for id, at in deaths(script).items() if at > script.births[id][0] > 1)
    born, birth = script.births[id]
    why = run.why(id)
    assert (why.merit, why.bit, why.step) == (1.0 + id, birth.bit, 100 * born)
    assert why.condition == format_rule(WEATHER, (birth.bit,))
    assert (why.error_before, why.error_after) == (1 / born, 1 / (born + 1))
    assert [(each.rule, each.merit) for each in why.runners_up] == [("hour <= -2.5", 0.5)]
    assert why.story[-1] == f"It was deleted at frame {died} because it stopped paying."
    assert "still alive" in run.goto(died - 1).why(id).story[-1]


def test_a_bit_is_worded_as_its_rule_is():
    for bit in range(WEATHER.bit_count):
        assert bit_words(WEATHER, bit)[2] == format_rule(WEATHER, (bit,))
    rules = ("hour > 6", "sky != rain", "sky = snow", '"wind speed" is missing')
    values = [bit_words(WEATHER, *parse_rule(WEATHER, rule))[1] for rule in rules]
    assert values == ["<= 6", "rain", "not snow", "not missing"]


def test_edits_name_only_what_changed():
    rules = "hour > 6 and sky = rain and doors = 2", "6 < hour <= 18 and doors = 2"
    old, new = (parse_rule(WEATHER, rule) for rule in rules)
    assert Edits(WEATHER).between(old, new) == "6 < hour <= 18, any sky"


def test_boards():
    def drawn(grid):
        return [[cell and (cell.text, cell.heat) for cell in row] for row in grid]

    pattern = parse_rule(SQUARES, "a = X and c != e")
    assert drawn(pattern_grid(SQUARES, pattern)) == [[("X", 1), None], [("", None), ("¬.", 1)]]
    assert drawn(state_grid(SQUARES, np.array([0, 1, 2])))[1] == [("x", None), ("X", None)]
    errors = np.zeros(SQUARES.bit_count)
    errors[[0, 1, 5]] = 1, -4, 2
    assert drawn(error_grid(SQUARES, errors)) == [[("x", -1), None], [("X", 0.5), ("", None)]]
    axes = [Categories("row", range(2)), Categories("column", range(2))]
    world = Vocabulary(axes, Board([".G", "#."], axes=("row", "column")))
    covered = drawn(pattern_grid(world, parse_rule(world, "row = 1")))
    assert covered == [[(".", None), ("G", None)], [("#", 1), (".", 1)]]


def test_runs_are_compared_by_rule_and_by_class(tmp_path):
    sizes = OUTPUTS[3]
    first = write_run(tmp_path / "k.db", output=sizes, name="a").run
    turned = replace(sizes, classes=sizes.classes[::-1])
    second = write_run(tmp_path / "k.db", output=turned, name="b").run
    root = next(each for each in first.diff(second).changed if each.rule == "always")
    assert root.weight_b == second.feature(0).weight
    assert root.change["medium"] == 0
    assert first.diff(first).unchanged == len(set(first.model.rules))
    with pytest.raises(InputError, match="different classes"):
        first.diff(write_run(tmp_path / "k.db", name="c").run)


def test_answers_are_plain_data(tmp_path):
    run = write_run(tmp_path / "k.db", SQUARES, OUTPUTS[3]).run
    state = np.array([0, 1, 2])
    answers = [run.status(), run.moment, run.show(np.int64(1)), run.xray(0), run.why(1)]
    answers += [run.contrast(state, state), run.diff(run.back()), run.series(), *run.rank()]
    answers += [*run.blame(state), *run.events(), *run.lineage(), *run.rank_variables()]
    for answer in map(asdict, answers):
        assert json.loads(json.dumps(answer, allow_nan=False)) == answer


def test_looking_loads_no_compiler_and_changes_nothing(script, path):
    before = path.read_bytes()
    program = f"""
import sys, elfkb
run = elfkb.open({str(path)!r}).run()
state = [0] * 6
run.rank(), run.query("weight > 0"), run.show(1), run.xray(0), run.why(1), run.lineage()
run.explain(state), run.blame(state), run.diff(run.back()), run.events(), run.export("c")
print(*{{"numba", "sklearn", "polars", "alembic"}} & sys.modules.keys())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stderr, done.stdout.strip()) == ("", "")
    assert path.read_bytes() == before


def test_a_forks_lineage_runs_on_through_its_dead_ancestors(tmp_path):
    kb = tmp_path / "k.db"
    elfkb.fit("artificial", kb, name="old", method="paper", steps=60_000)
    old = elfkb.open(kb).run()
    heir = max(old.rank(), key=lambda each: each.conditions)
    elfkb.fork(kb, "old", name="new", method="refit", drop=[heir.parent], add=["v0 = 1"])
    new = elfkb.open(kb).run("new")
    line = [each.rule for each in new.lineage(heir.id, depth=0)]
    assert line == [each.rule for each in old.lineage(heir.id, depth=0)]
    assert "before this run's fork" in new.why(heir.parent).story[0]
    assert new.show(heir.parent).trace.values == []
    assert {event.id for event in new.events() if event.id is not None} == set(new.model.ids)
    changes = old.diff(new)
    assert [each.rule for each in changes.added] == ["v0 = 1"]
    assert [each.id_a for each in changes.removed] == [heir.parent]
    new.report(tmp_path / "new.html")
