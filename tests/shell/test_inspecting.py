"""The commands that read, checked against the data file and the Python interface."""

import csv
import io
import json
import shlex
import subprocess
import sys

import numpy as np
import pytest
from shell_driver import run

import elfkb

pytestmark = pytest.mark.usefixtures("here")

STATES = {
    "demo": "--row 100",
    "classes": "--row 5",
    "mux": "a0=0 a1=1 d0=0 d1=1 d2=0 d3=1",
}
READING = [
    "status",
    "variables",
    "rank",
    "rank --all",
    "rank --by variable",
    "rank --by offspring",
    "query weight > -1",
    "query --deleted",
    "sql 'select * from current'",
    "show 0",
    "show 1",
    "xray 0",
    "why 1",
    "lineage",
    "lineage 1",
    "explain {state}",
    "blame {state}",
    "goto 1",
    "next",
    "back --event",
    "diff 0",
    "plot",
    "plot features weights",
    "events",
    "replay",
    "watch",
    "evaluate",
]


def sh(line, **settings):
    return run(*shlex.split(line), **settings)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("where", ["demo", "classes", "mux", "classes@1"])
def test_reading_commands_fit_80_columns_give_json_and_change_no_file(here, where):
    before = files(here)
    for line in READING:
        line = f"--run {where} {line}".format(state=STATES[where.partition("@")[0]])
        shown = sh(line, COLUMNS="80")
        assert shown.status == 0 and shown.out.strip(), (line, shown.err)
        assert max(map(len, shown.out.splitlines())) <= 80 and "\x1b" not in shown.out, line
        assert sh(f"{line} --json").json is not None, line
    assert files(here) == before


def test_the_root_alone_can_be_looked_at():
    for line in READING:
        if not line.endswith(" 1"):
            shown = sh(f"--run demo@0 {line}".format(state=STATES["demo"]))
            assert shown.status == 0, (line, shown.err)


def test_shared_options_go_before_or_after_the_name(here):
    (here / "elfkb.db").rename("moved.db")
    expected = sh("--kb moved.db --run mux@2 --json rank").json
    assert sh("rank --kb=moved.db --run mux@2 --json").json == expected
    assert sh("--run mux@2 rank --json", ELFKB="moved.db").json == expected


def test_rank_is_the_python_ranking_at_full_precision():
    ranked = elfkb.open().run("demo").rank("coverage")
    assert sh("rank --by coverage --json").json == [vars(feature) for feature in ranked]
    rows = records(sh("rank --by coverage --csv").out)
    assert [float(row["weight"]) for row in rows] == [feature.weight for feature in ranked]
    assert len(sh("rank --top 2 --json").json) == 2
    assert 0 in [row["id"] for row in sh("rank --all --json").json]


def test_csv_gives_each_class_a_column():
    first = sh("rank --run classes --json").json[0]
    row = records(sh("rank --run classes --csv").out)[0]
    assert {name: float(row[f"weight({name})"]) for name in "abcd"} == first["weight"]


def test_demo_finds_what_it_hid():
    def cups(state):
        return sh(f"explain {state} till=A --json").json["prediction"]

    plain = "weather=cloud temperature=10 promotion=no"
    assert cups(f"day=Tue hour=12 {plain}") == pytest.approx(30, abs=2)
    assert cups(f"day=Mon hour=8 {plain}") == pytest.approx(75, abs=2)
    assert cups(f"day=Sat hour=19 {plain}") == pytest.approx(60, abs=2)


def test_a_row_its_values_and_predict_agree(here):
    row = records((here / "elfkb-demo.csv").read_text())[99]
    found = sh("explain --row 100 --json").json
    assert sum(each["weight"] for each in found["contributions"]) == pytest.approx(found["score"])
    pairs = [f"{name}={value}" for name, value in row.items() if name != "cups"]
    assert run("explain", *pairs, "--json").json == found
    assert run("explain", " ".join(pairs), "--json").json == found
    predicted = records(sh("predict elfkb-demo.csv").out)
    assert len(predicted) == 4000
    assert float(predicted[99]["prediction"]) == pytest.approx(found["prediction"], rel=1e-12)


def test_the_column_on_screen_adds_up_when_cut_short():
    lines = sh("explain --row 100 hour=8 weather=rain --top 1").out.splitlines()
    weights = [float(w) for line in lines[3:] for w in line.split()[:2] if w[0] in "+-"]
    assert len(weights) == 3 and sum(weights[:-1]) == pytest.approx(weights[-1], abs=0.02)


def test_versus_changes_only_the_values_named():
    found = sh("explain --row 100 --versus hour=8 --json").json
    assert found["second"] == sh("explain --row 100 hour=8 --json").json
    assert found["difference"] == pytest.approx(found["first"]["score"] - found["second"]["score"])
    both = sh("explain --row 100 --versus hour=8 day=Sat --json").json
    assert (both["first"], both["second"]["state"]["day"]) == (found["first"], "Sat")
    shown = sh("explain --row 100 --versus hour=8").out
    assert ["hour", "12", "8"] in [line.split() for line in shown.splitlines()]
    assert sh("explain --run classes --row 1 --versus-row 9").status == 0


def test_predict_gives_classes_and_their_probabilities(here):
    rows = records(sh("predict classes.csv --run classes").out)
    labels = [row["label"] for row in records((here / "classes.csv").read_text())]
    assert [row["prediction"] for row in rows] == labels
    assert list(rows[0]) == ["prediction", "p(a)", "p(b)", "p(c)", "p(d)"]
    assert np.allclose([sum(float(row[f"p({c})"]) for c in "abcd") for row in rows], 1)
    assert sh("predict classes.csv --run classes --json").json[0]["prediction"] == "a"


def test_predict_writes_a_file_but_never_over_data(here):
    assert sh("predict elfkb-demo.csv -o out.csv").out == ""
    assert (here / "out.csv").read_text() == sh("predict elfkb-demo.csv").out
    before = files(here)
    for precious in ("elfkb-demo.csv", "classes.csv", "elfkb.db"):
        assert sh(f"predict elfkb-demo.csv -o {precious}").status == 2
    assert files(here) == before


def test_evaluate_gives_the_held_out_score_and_its_frame(here):
    status = sh("status --json").json
    assert sh("evaluate --json").json == status["metrics"] | {"frame": status["metrics_frame"]}
    assert sh("evaluate --run demo@1 --json").json["r2"] < status["metrics"]["r2"]
    cups = [float(row["cups"]) for row in records((here / "elfkb-demo.csv").read_text())]
    predicted = [row["prediction"] for row in sh("predict elfkb-demo.csv --json").json]
    mae = np.abs(np.subtract(cups, predicted)).mean()
    assert sh("evaluate elfkb-demo.csv --json").json["mae"] == pytest.approx(mae)


def test_a_decision_shows_the_board_and_every_move(here):
    assert sh("train eight-puzzle --method paper --backup preference --steps 2000 --json").json
    found = sh("explain 123406758 --json").json
    moves = {each["state"] for each in found["decision"]["successors"]}
    assert moves == {"103426758", "123046758", "123460758", "123456708"}
    assert "│ 4  ·  6 │" in sh("explain 123406758").out
    (here / "states.csv").write_text("state\n012345678\n123406758\n")
    assert sh("predict states.csv --json").json[1]["prediction"] == pytest.approx(found["score"])
    (here / "states.csv").write_text("state\n123406758\n1234\n")
    assert "Row 2" in sh("predict states.csv").err


def test_an_empty_table_keeps_its_header():
    assert sh("query id < 0 --csv").out == sh("rank --csv").out.splitlines(keepends=True)[0]


def test_sql_keeps_repeated_column_names():
    assert sh("sql 'select 1 as a, 2 as a' --json").json == [{"a": 1, "a:1": 2}]


def test_negative_numbers_are_not_options():
    assert sh("goto -2 --json").json["frame"] == sh("status --json").json["frames"] - 2
    assert all(row["weight"] < -1 for row in sh("query weight < -1 --json").json)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("rnak", "Did you mean 'rank'"),
        ("rank --tpo 3", "--top"),
        ("rank --top 0", "--top"),
        ("rank --top many", "whole number"),
        ("rank --top 3 --all", "Choose one"),
        ("rank --json --csv", "Choose one"),
        ("--csv status", "takes no --csv"),
        ("rank --run dmeo", "Did you mean 'demo'"),
        ("rank --run demo@9999", "frames 0 to"),
        ("rank --kb absent.db", "absent.db"),
        ("rank --kb classes.csv", "classes.csv"),
        ("show 99999", "99999"),
        ("show 99999999999999999999999", "99999999999999999999999"),
        ("show seven", "seven"),
        ("goto", "frame"),
        ("goto soon", "not a frame"),
        ("goto --step 1e30", "--step"),
        ("query wieght > 0", "wieght"),
        ("sql 'delete from runs'", "read"),
        ("explain", "Give a state"),
        ("explain hour=8", "day"),
        ("explain 100", "--row N"),
        ("explain --row 100 huor=8", "Did you mean 'hour'"),
        ("explain --row 4001", "1 to 4,000"),
        ("explain --run mux --row 1", "has no rows"),
        ("plot eror", "Did you mean 'error'"),
        ("predict absent.csv", "absent.csv"),
        ("predict classes.csv", "day"),
        ("diff demo classes", "classes"),
        ("help rnak", "Did you mean 'rank'"),
    ],
)
def test_a_mistake_gets_one_message(here, line, words):
    before = files(here)
    outcome = sh(line)
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err and outcome.err.count("Error") == 1
    assert files(here) == before


def test_markup_and_escape_codes_stay_text(here):
    column, value, label = "[red]c\x1b[2J:smile:", "[/bold]\x1b]0;x\x07", "=A1\x1b[31m"
    with (here / "odd.csv").open("w", newline="") as file:
        rows = [(value, label) if n % 2 else ("plain", "other") for n in range(60)]
        csv.writer(file).writerows([(column, "[b]y"), *rows])
    lines = [line.format(state="--row 2") for line in READING]
    lines += ["runs", "explain --row 1 --versus-row 2"]
    shown = [
        run("train", "table", "--data", "odd.csv", "--target", "[b]y"),
        *map(sh, lines),
    ]
    assert all(each.status == 0 for each in shown), [each.err for each in shown]
    text = "".join(each.out + each.err for each in shown)
    assert "\x1b" not in text and "\x07" not in text
    assert "[red]c" in text and ":smile:" in text and "[/bold]" in text and "[b]y" in text
    assert records(sh("predict odd.csv").out)[1]["prediction"] == f"'{label}"


@pytest.mark.parametrize("command", ["runs", "rank", "explain --run mux " + STATES["mux"], "help"])
def test_looking_loads_nothing_heavy(command):
    program = (
        "import sys, json; from elfkb.shell.main import execute; "
        "status = execute(sys.argv[1:]); print(json.dumps([status, *sys.modules]))"
    )
    out = subprocess.check_output([sys.executable, "-c", program, *command.split()], text=True)
    status, *modules = json.loads(out.splitlines()[-1])
    heavy = {"numba", "sklearn", "scipy", "polars", "alembic", "prompt_toolkit", "plotext"}
    assert status == 0 and not heavy.intersection(modules)


def test_a_long_query_is_cut_short_only_on_screen(monkeypatch):
    monkeypatch.setattr("elfkb.shell.commands.features.QUERY_ROWS", 2)
    every = [feature.id for feature in elfkb.open().run().query()]
    for condition in ("", "id >= 0"):
        assert [row["id"] for row in run("query", condition, "--json").json] == every
        _, first, second, note = run("query", condition).out.splitlines()
        assert [int(first.split()[0]), int(second.split()[0])] == every[:2] and "--all" in note
        assert len(run("query", condition, "--all").out.splitlines()) == len(every) + 2


def test_xray_says_whose_errors_it_shows():
    assert "of the class with the largest" in run("xray", 0, "--run", "classes@1").out


@pytest.mark.parametrize(
    ("empty", "full"),
    [
        ("events --from 9999", "events"),
        ("diff 1 1", "diff 0 1"),
        ("blame --row 1 --run @0", "blame --row 1"),
        ("explain --row 1 --versus-row 1", "explain --row 1 --versus-row 2"),
        ("rank --by variable --run @0", "rank --by variable"),
    ],
)
def test_a_csv_without_rows_keeps_its_header(empty, full):
    header = run(*full.split(), "--csv").out.splitlines()[0]
    assert run(*empty.split(), "--csv").out.splitlines() == [header]


def test_a_number_with_two_values_is_named_by_them(here):
    (here / "two.csv").write_text("flag,y\n" + "2,1.5\n7,9.5\n7,9\n" * 30)
    assert run("train", "table", "--data", "two.csv", "--target", "y", "--json").json
    assert run("variables", "--json").json[0]["values"] == ["2", "7"]
    bits = run("xray", 0, "--json").json["bits"]
    assert {(bit["value"], bit["condition"]) for bit in bits[:2]} == {
        ("7", "flag = 2"),
        ("2", "flag = 7"),
    }


def test_a_state_may_be_spelled_as_the_file_spells_it(here):
    rows = [f'"${n},205.50",{n % 28 + 1:02}/03/2023,{n + n % 28 / 2}' for n in range(1, 200)]
    (here / "bank.csv").write_text("\n".join(["balance,day,y", *rows]))
    assert run("train", "table", "--data", "bank.csv", "--target", "y", "--json").json
    row = run("explain", "--row", 150, "--json").json
    for base in ([], ["--row", 1]):
        assert run("explain", *base, "balance=$150,205.50", "day=11/03/2023", "--json").json == row
    assert "balance takes a number" in run("explain", "--row", 1, "balance=lots").err
