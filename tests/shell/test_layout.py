"""Columns, plots and trees at any size."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console, Group

from elfkb.history.results import Cell
from elfkb.shell import boards, feature_views, render
from elfkb.shell.charts import Plot, sparkline
from elfkb.shell.columns import Columns


def lines(view, width=80):
    console = Console(width=width, markup=False, color_system=None)
    with console.capture() as capture:
        console.print(view, crop=False)
    return capture.get().splitlines()


clauses = st.lists(st.text("xy語 ,", min_size=1, max_size=40), min_size=1, max_size=6)


@given(st.lists(clauses.map(" and ".join), min_size=1, max_size=4), st.integers(30, 120))
def test_a_table_fits_and_loses_nothing(rules, width):
    shown = lines(render.table([{"id": 7, "rule": rule} for rule in rules]), width)
    assert max(map(cell_len, shown)) <= width
    assert "".join("".join(shown[1:]).split()) == "".join(f"7{'7'.join(rules)}".split())


def test_a_rule_breaks_between_conditions():
    shown = lines(render.table([{"rule": "hour > 16 and weather != rain and day = Mon"}]), 26)
    assert shown[1:] == ["hour > 16", "and weather != rain", "and day = Mon"]


def test_colours_survive_wrapping():
    rule = render.rule("hour > 16 and weather != rain and " + "x" * 30 + " = 1", "bold")
    console = Console(width=26, force_terminal=True)
    shown = list(console.render(Columns([[rule]])))
    styles = [(each.text, str(each.style)) for each in shown if each.text.strip()]
    assert styles[:3] == [("hour ", "bold"), (">", "bold cyan"), (" 16", "bold")]
    assert styles[3:6] == [("and", "bold dim"), (" weather ", "bold"), ("!=", "bold cyan")]
    assert styles[-2:] == [("=", "bold cyan"), (" 1", "bold")]


def test_too_many_columns_are_listed_downward():
    shown = lines(render.table([{f"column{n}": n for n in range(20)}]))
    assert [line.split() for line in shown] == [[f"column{n}", str(n)] for n in range(20)]


@pytest.mark.parametrize(
    "values", [[], [None], [5.0], [0.0, 0.0], [1e-300, 1e300], [-1e-12, 1e-12], [1, float("inf")]]
)
@pytest.mark.parametrize("log", [False, True])
def test_any_curve_can_be_drawn(values, log):
    shown = lines(Plot({"curve": (range(len(values)), values)}, log_y=log))
    assert shown and max(map(len, shown)) <= 80


def test_thinning_keeps_a_spike():
    values = [0.0] * 100_000
    values[54_321] = 1.0
    top_row = lines(Plot({"curve": (range(100_000), values)}))[1]
    assert any("⠁" <= character <= "⣿" for character in top_row)


@pytest.mark.parametrize(("text", "shown"), [("·", "□"), ("¬·", "¬□"), ("· 7", "□ 7")])
def test_a_board_shows_what_is_demanded_of_a_blank(text, shown):
    assert lines(boards.board([[Cell("a", text, "a rule", 1.0)]]))[1] == f"│ {shown} │"


def test_sparkline():
    assert sparkline([0, None, 7, 3]) == "▁█▄"


def test_a_line_of_a_thousand_generations_stays_readable():
    common = {"rule": "a = b", "added": "a = b", "weight": 1.0, "died": None, "hidden": 0}
    family = [
        SimpleNamespace(id=n, parent=n - 1 if n else None, depth=n, born=n, **common)
        for n in range(1000)
    ]
    shown = lines(Group(*filter(None, feature_views.lineage(family, None))))
    assert len(shown) == 1001 and max(map(len, shown)) <= 80 and "…999" in shown[-1]
