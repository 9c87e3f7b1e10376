"""Exported code predicts as the product does."""

import ast
import csv
import shutil
import sqlite3
import sys
from contextlib import suppress
from datetime import UTC, date, datetime

import duckdb
import numpy as np
import pandas as pd
import pytest
from scripted_runs import HOSTILE, HOSTILE_TEXTS, OUTPUTS, SQUARES, WEATHER

from benchmarks.exported import (
    largest_gap,
    load_sqlite,
    product_outcomes,
    run_c,
    run_python,
    run_sql,
)
from elfkb import Categories, InputError, Model, Numbers, Output, Vocabulary, flag
from elfkb.export.as_c import to_c
from elfkb.export.as_python import to_python
from elfkb.export.as_sql import to_sql
from elfkb.export.program import Program
from elfkb.tabular import as_table, encode, read_table

CELLS = {
    "hour": ["-3", "-2.5", "6", "6.000001", " 12 ", "1.8e1", "19", "", "NA", "?"],
    "wind speed": ["0.1", repr(1e-7 + 0.3), "0.30000011", ".05", "+41", "", "#DIV/0!", "nan", "-"],
    "day": [
        *("2023-11-15", "2023-11-14T23:59:59Z", "2023-11-15 00:00:01", "2023-11-15T00:00"),
        *("2024-03-09T16:00:00.5", "2024-03-09 16:00:00.75+00:00", "1969-02-28", "", "N/A"),
    ],
    "sky": ["Clear", "clear", " RAIN ", "snow", "hail", "", "missing", "other", "NA"],
    "doors": ["2", "2.0", "3", "4", "5", "", "many"],
    "lit": ["no", "yes", "Yes"],
}


def random_program(vocabulary, output=OUTPUTS[0], extra=60):
    """Every single bit, and random conjunctions, among them some that nothing meets."""
    rng, bits = np.random.default_rng(0), vocabulary.bit_count
    mixed = [tuple(sorted({*rng.integers(bits, size=3).tolist()})) for _ in range(extra)]
    patterns = ((), *((bit,) for bit in range(bits)), *mixed)
    weights = rng.normal(size=(len(patterns), output.width)) / len(patterns) ** 0.5
    model = Model(vocabulary, output, np.arange(len(patterns)), patterns, weights)
    return Program(model, "coding: rot13 */ \\")


def random_rows(cells, count=150):
    rng = np.random.default_rng(1)
    return [{name: v[rng.integers(len(v))] for name, v in cells.items()} for _ in range(count)]


def expected(program, rows):
    model = program.model
    return product_outcomes(model.output, model.score(model.vocabulary.encode(rows)))


def in_sql(database, program):
    chances = [to_sql(program, label) for label in program.model.output.classes]
    return run_sql(database, to_sql(program), chances)


def duck(frame):
    database = duckdb.connect(config={"threads": 1, "enable_external_access": False})
    database.from_df(frame).create("data")
    return database


@pytest.fixture(params=["python", "c", "sqlite", "duckdb"])
def on_text(request, tmp_path):
    """Runs a program on rows of text."""
    if request.param == "c" and not shutil.which("cc"):
        pytest.skip("No C compiler is installed.")
    return {
        "python": lambda program, rows: run_python(to_python(program), rows),
        "c": lambda program, rows: run_c(to_c(program), rows, tmp_path),
        "sqlite": lambda program, rows: in_sql(
            load_sqlite(sqlite3.connect(":memory:"), rows, "TEXT"), program
        ),
        "duckdb": lambda program, rows: in_sql(duck(pd.DataFrame(rows)), program),
    }[request.param]


@pytest.mark.parametrize("output", OUTPUTS, ids=lambda output: output.link)
def test_cells_of_a_file_are_read_as_predict_reads_them(on_text, tmp_path, output):
    program, rows = random_program(WEATHER, output, extra=25), random_rows(CELLS)
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([list(CELLS), *(row.values() for row in rows)])
    scores = program.model.score(encode(read_table(tmp_path / "rows.csv"), WEATHER))
    assert largest_gap(on_text(program, rows), product_outcomes(output, scores)) < 1e-12


def test_what_cannot_be_read_is_refused(on_text):
    good = {name: values[0] for name, values in CELLS.items()}
    faults = {"lit": ["maybe", ""], "hour": ["noon", "inf", "5 o'clock"], "day": ["15/11/2023"]}
    rows = [good | {name: value} for name, values in faults.items() for value in values]
    found = on_text(random_program(WEATHER, extra=0), [good, *rows])
    assert [each is None for each in found] == [False, *[True] * len(rows)]


def test_values_that_differ_only_in_case_stay_apart(on_text):
    program, rows = random_program(SQUARES, extra=9), random_rows(dict.fromkeys("abc", "exX"))
    assert largest_gap(on_text(program, rows), expected(program, rows)) < 1e-12


def test_hostile_names_and_values_stay_text(on_text):
    output = Output(HOSTILE_TEXTS[6], "logistic", [HOSTILE_TEXTS[4], HOSTILE_TEXTS[8]])
    program = random_program(HOSTILE, output, extra=5)
    rows = random_rows({name: [*HOSTILE_TEXTS, "", "new"] for name in HOSTILE_TEXTS}, 40)
    assert largest_gap(on_text(program, rows), expected(program, rows)) < 1e-12


def test_names_that_are_keywords_or_clash_once_simplified(on_text):
    names = ["int", "score", "score_", "state", "a b", "a_b", "select", "NULL", "é", "x", "1"]
    program = random_program(Vocabulary(list(map(flag, names))), extra=5)
    rows = random_rows(dict.fromkeys(names, "01"), 30)
    assert largest_gap(on_text(program, rows), expected(program, rows)) < 1e-12


@pytest.mark.parametrize("output", OUTPUTS[::3], ids=lambda output: output.link)
def test_a_model_of_the_root_alone(on_text, output):
    program = Program(Model.empty(WEATHER, output), "run@0")
    rows = [{name: values[0] for name, values in CELLS.items()}]
    scores = np.zeros((1, 3) if output.classes else 1)
    assert largest_gap(on_text(program, rows), product_outcomes(output, scores)) < 1e-12


def test_typed_values():
    cells = {
        "hour": [-3, 6, 13, None],
        "wind speed": [0.1, 1e-7 + 0.3, 0.30000011, np.nan],
        "day": [datetime(2023, 11, 15), datetime(2024, 3, 9, 16, 0, 0, 750_000), None],
        "sky": ["Clear", "hail", None],
        "doors": [2.0, 4.0, 7.0],
        "lit": ["no", "yes"],
    }
    program, rows = random_program(WEATHER), random_rows(cells)
    frame = pd.DataFrame(rows)
    wanted = product_outcomes(OUTPUTS[0], program.model.score(encode(as_table(frame), WEATHER)))
    assert wanted == expected(program, rows)
    stored = [row | {"day": row["day"] and row["day"].isoformat()} for row in rows]
    for found in (
        run_python(to_python(program), rows),
        run_python(to_python(program), frame.to_dict("records")),
        in_sql(load_sqlite(sqlite3.connect(":memory:"), stored), program),
        in_sql(duck(frame), program),
        in_sql(duck(frame.assign(lit=frame.lit == "yes")), program),
    ):
        assert largest_gap(found, wanted) < 1e-12


def test_zones_and_aliases(tmp_path):
    program = random_program(WEATHER)
    base = {name: values[0] for name, values in CELLS.items() if name != "lit"} | {"light": "yes"}
    moments = ["2023-11-15T01:00:00+02:00", "2023-11-14T23:00:00-01:30"]
    rows = [base | {"doors": "2", "day": moment} for moment in moments]
    wanted = expected(program, rows)
    assert wanted[0] != wanted[1]
    typed = [
        rows[0] | {"day": date(2023, 11, 15)},
        rows[1] | {"day": datetime(2023, 11, 15, 0, 30, tzinfo=UTC)},
    ]
    assert largest_gap(run_python(to_python(program), rows + typed), wanted * 2) < 1e-12
    if shutil.which("cc"):
        assert largest_gap(run_c(to_c(program), rows, tmp_path), wanted) < 1e-12
    named = [row | {"lit": "yes"} for row in rows]
    assert in_sql(load_sqlite(sqlite3.connect(":memory:"), named), program) == [None, None]


@pytest.mark.parametrize("spell", [float, repr])
def test_a_value_on_a_threshold_that_sqlite_reads_inexactly(spell):
    cuts = [-0.906028, 0.005754, 0.843972, 113.570214]
    program = random_program(Vocabulary([Numbers("x", cuts)]), extra=0)
    rows = [{"x": spell(cut)} for cut in cuts]
    found = in_sql(load_sqlite(sqlite3.connect(":memory:"), rows), program)
    assert largest_gap(found, expected(program, rows)) < 1e-12


def test_thousands_of_rules_stay_within_sqlites_depth():
    vocabulary = Vocabulary([Numbers(f"n{at}", range(20)) for at in range(3)])
    program = random_program(vocabulary, extra=3000)
    rows = random_rows({name: [*range(21), None] for name in vocabulary.names}, 20)
    found = in_sql(load_sqlite(sqlite3.connect(":memory:"), rows), program)
    assert largest_gap(found, expected(program, rows)) < 1e-12


def test_each_rule_has_a_line_and_python_needs_nothing_installed():
    program = random_program(WEATHER)
    source = to_python(program)
    for text in source, to_c(program), to_sql(program):
        for rule in program.rules:
            digits = repr(rule.weights[0]).lstrip("-0.")[1:9].lstrip(".")
            assert sum(digits in line for line in text.splitlines()) == 1
        assert len(text.splitlines()) > len(program.rules)
    imports = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert {getattr(n, "module", n.names[0].name) for n in imports} <= sys.stdlib_module_names
    with pytest.raises(KeyError, match="hour"):
        run_python(source, [{}])


def test_what_sql_cannot_say_is_refused():
    with pytest.raises(InputError, match="'a' and 'A'"):
        to_sql(random_program(Vocabulary([flag("a"), flag("A")])))
    with pytest.raises(InputError, match="NUL"):
        to_sql(random_program(Vocabulary([Categories("a", ["x\0y", "z"])])))
    with pytest.raises(InputError, match="Did you mean 'yes'"):
        to_sql(random_program(WEATHER, OUTPUTS[2]), "yse")


def test_times_and_pairs(on_text):
    start = Numbers("start", [30_600, 61_205.5, 108_000], fill=40_000, unit="time")
    noted = Categories("note", [], missing=True, open=True)
    vocabulary = Vocabulary([start, Numbers("vip", [0.5], pair=(0, 1)), noted])
    cells = {
        "start": ["0:00", "8:30", "08:30:01", "17:00:05.5", "17:00:05.6", "30:00:01", "", "NA"],
        "vip": ["0", "1", "0.4", "7", "true", "false", ""],
        "note": ["", "late"],
    }
    program, rows = random_program(vocabulary, extra=5), random_rows(cells, 60)
    states = encode(as_table({name: [row[name] for row in rows] for name in cells}), vocabulary)
    wanted = product_outcomes(OUTPUTS[0], program.model.score(states))
    bad = [rows[0] | {"start": value} for value in ("0.35", "5:00 PM", "true")]
    assert largest_gap(on_text(program, rows + bad), [*wanted, None, None, None]) < 1e-12


@pytest.mark.parametrize("absent", CELLS)
def test_sqlite_gives_no_prediction_without_a_column(absent):
    row = {name: values[0] for name, values in CELLS.items() if name != absent}
    database = load_sqlite(sqlite3.connect(":memory:"), [row])
    with suppress(sqlite3.OperationalError):  # From builds that never take a name for text.
        assert in_sql(database, random_program(WEATHER, extra=0)) == [None]
