from datetime import date, timedelta

import numpy as np
import pytest
from elfkb_tasks.choices import Choices
from elfkb_tasks.table import Table
from table_samples import as_text, saved

import elfkb
from elfkb import InputError, Model
from elfkb.store import Store
from elfkb.tabular import encode, read_like

HEADER = ["id", "shop", "day", "hour", "weather", "w", "sold", "busy", "level"]


def trade(rows=400, seed=0):
    """`sold` is 10, and 30 more on dry evenings. Each shop has one weight."""
    rng = np.random.default_rng(seed)
    for row in range(rows):
        hour, weather, shop = int(rng.integers(24)), rng.choice(["rain", "sun", "fog"]), row % 20
        busy = hour > 16 and weather != "rain"
        day = date(2024, 1, 1) + timedelta(row // 4)
        level = "high" if busy else "low" if hour < 8 else "mid"
        yield [
            row,
            f"s{shop}",
            day,
            hour,
            weather,
            shop + 1,
            10 + 30 * busy + (hour < 8),
            int(busy),
            level,
        ]


@pytest.fixture
def data(tmp_path):
    return saved(tmp_path, as_text(trade(), HEADER))


def prepared(task_class=Table, seed=0, **options):
    task = task_class(**options)
    task.prepare("refit", seed)
    return task


def test_the_rules_behind_a_table_are_found(data):
    outcome = elfkb.fit("table", data=data, target="sold", ignore="busy,level")
    assert outcome.metrics["r2"] > 0.999
    assert "hour > 16 and weather != rain" in outcome.model.rules
    assert any("'id'" in notice for notice in outcome.notices)


@pytest.mark.parametrize(
    ("target", "method"), [("busy", "refit"), ("level", "refit"), ("busy", "paper")]
)
def test_classes_are_learned(data, target, method):
    ignore = tuple({"sold", "busy", "level", "day", "shop", "w"} - {target})
    outcome = elfkb.fit("table", data=data, target=target, ignore=ignore, method=method)
    assert outcome.metrics["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("options", "link", "classes"),
    [
        ({"target": "hour"}, "identity", ()),
        ({"target": "BUSY"}, "logistic", ("0", "1")),
        ({"target": "busy", "kind": "regression"}, "identity", ()),
        ({"target": "sold", "kind": "classes"}, "softmax", ("10", "11", "40")),
        ({"target": "sold", "categorical": ("sold",)}, "softmax", ("10", "11", "40")),
        ({"target": "level"}, "softmax", ("high", "low", "mid")),
    ],
)
def test_the_kind_is_guessed_or_given(data, options, link, classes):
    output = prepared(data=data, **options).output()
    assert (output.link, output.classes) == (link, classes)


def test_the_split_follows_the_seed_and_is_checked_on_resuming(data):
    first, again, other = (prepared(data=data, target="sold", seed=seed) for seed in (1, 1, 2))
    assert (len(first.dataset().lessons), len(first.dataset().held_out)) == (320, 80)
    again.restore(first.snapshot())
    with pytest.raises(InputError, match="no longer splits"):
        other.restore(first.snapshot())


def test_a_split_by_column_keeps_its_values_apart(data):
    task = prepared(data=data, target="sold", split_by="shop", weight="w")
    dataset = task.dataset()
    assert not set(dataset.lessons.weights) & set(dataset.held_out.weights)
    assert np.array_equal(dataset.clusters + 1, dataset.lessons.weights)
    assert not {"shop", "w", "sold"} & set(task.vocabulary().names)


def test_a_split_in_time_holds_out_the_latest_and_learns_nothing_of_them(data):
    task = prepared(data=data, target="id", split_time="day")
    assert task.dataset().held_out.targets.tolist() == list(range(320, 400))
    day = task.vocabulary().variables[task.vocabulary().index("day")]
    assert day.text(day.thresholds[-1]) == "2024-03-19"


def test_a_test_file_is_scored_but_never_learned(data, tmp_path):
    rows = [[*row[:6], row[6] + 5, *row[7:]] for row in trade(100, seed=1)]
    test = saved(tmp_path, as_text([row[::-1] for row in rows], HEADER[::-1]), "test.csv")
    options = {"data": data, "target": "sold", "ignore": ("busy", "level"), "test": test}
    dataset = prepared(**options).dataset()
    assert (len(dataset.lessons), dataset.held_out) == (400, None)
    outcome = elfkb.fit("table", **options)
    assert outcome.metrics["mae"] == pytest.approx(5, abs=0.1)
    assert Table(**options).evaluate_file(outcome.model, test) == outcome.metrics


def test_a_later_file_takes_the_order_of_the_training_files_dates(tmp_path):
    rows = "".join(f"{month}/{day}/2024,{month}\n" for month in (1, 2, 3) for day in range(1, 29))
    elfkb.fit("table", tmp_path / "kb.db", data=saved(tmp_path, "day,y\n" + rows), target="y")
    store = Store(tmp_path / "kb.db")
    run = store.run()
    later = read_like(saved(tmp_path, "day\n2/3/2024\n", "later.csv"), run.task_options, ["day"])
    vocabulary = store.vocabulary(run)
    assert encode(later, vocabulary) == vocabulary.encode([{"day": date(2024, 2, 3)}])


def test_rows_without_a_target_are_left_out_but_keep_their_numbers(tmp_path):
    data = saved(tmp_path, "a,y\n1,5\n2,\n3,NA\n4,6\n5,8\n")
    task = prepared(data=data, target="y")
    assert task.dataset().lessons.targets.tolist() == [5, 6, 8]
    assert "Left out 2 rows with no target or no weight." in task.notices()
    assert "training_r2" in task.evaluate(Model.empty(task.vocabulary()))
    assert Table(data=data, target="y").row(4).record(0) == {"a": 4, "y": 6}
    with pytest.raises(InputError, match="rows 1 to 5, not 6"):
        task.row(6)


ROWS = range(100)


@pytest.mark.parametrize(
    ("columns", "features"),
    [
        ({"a": [r % 9 for r in ROWS], "y": [7] * 100}, 0),
        ({"a": [r % 2 for r in ROWS], "gaps": [None] * 100, "y": [r % 2 * 0.5 for r in ROWS]}, 1),
        ({"a": [r % 2 for r in ROWS], "y": ["rare"] * 2 + ["p", "q"] * 49}, 1),
    ],
    ids=["constant target", "only missing values", "class of two rows"],
)
def test_awkward_tables_give_plain_models(columns, features, tmp_path):
    data = saved(tmp_path, as_text(zip(*columns.values(), strict=True), list(columns)))
    outcome = elfkb.fit("table", data=data, target="y")
    assert outcome.model.size == features
    assert outcome.metrics.get("accuracy", 1) == 1
    assert outcome.metrics.get("rmse", 0) < 1e-6


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,y\n1,2\n", {}, "only one row"),
        ("y\n1\n2\n3\n", {}, "no other column"),
        ("a,y\n1,1\n1,2\n1,3\n", {}, "constant"),
        ("a,yy\n1,2\n", {}, "named 'y'. Did you mean 'yy'"),
        ("a,b\n1,y\n2,n\n3,y\n", {}, "No column .* named 'y'"),
        ("a,y\n1,p\n2,p\n", {}, "one class, 'p'"),
        ("a,y\n1,\n2,\n", {}, "empty in every row"),
        ("a,y\n1,1\n2,inf\n", {}, "row 2 of column 'y' .* infinite"),
        ("a,y\n1,2024-01-01\n2,2024-01-02\n", {}, "holds dates"),
        ("a,y\n1,p\n2,q\n", {"kind": "regression"}, "'p' in row 1 .* not a number"),
        ("a,y\n" + "".join(f"1,c{n}\n" for n in range(101)), {}, "101 classes"),
        ("a,w,y\n1,1,\n1,1,2\n2,-1,3\n", {"weight": "w"}, "weight in row 3"),
        ("a,y\n1,2\n2,3\n", {"weight": "y"}, "both --target and --weight"),
        ("a,y\n1,2\n2,3\n", {"ignore": ("b",)}, "named 'b'"),
        ("a,g,y\n1,k,2\n2,k,3\n", {"split_by": "g"}, "only one value"),
        ("a,g,y\n1,k,2\n2,,3\n", {"split_by": "g"}, "row 2 of column 'g' .* missing"),
        ("a,g,y\n1,k,2\n2,m,3\n", {"split_time": "g"}, "no order in time"),
        ("a,g,y\n1,k,2\n", {"split_time": "a", "split_by": "g"}, "Choose one"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_refusal_names_its_cause_and_leaves_no_run(content, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        elfkb.fit("table", tmp_path / "kb.db", data=saved(tmp_path, content), target="y", **options)
    assert not (tmp_path / "kb.db").exists()


def trips(seed=0):
    """Everyone takes the cheapest option that is not a bus. Rows come in no order."""
    rng = np.random.default_rng(seed)
    rows = []
    for trip in range(300):
        prices = rng.permutation(5)[: rng.integers(2, 5)]
        modes = ["rail", *rng.choice(["bus", "air"], len(prices) - 1)]
        best = np.argmin(prices + 10 * (np.array(modes) == "bus"))
        marks = np.where(np.arange(len(prices)) == best, "Yes", "No")
        rows += [[f"t{trip}", trip % 30 + 1, *o] for o in zip(modes, prices, marks, strict=True)]
    return as_text(
        [rows[i] for i in rng.permutation(len(rows))], ["trip", "who", "mode", "price", "took"]
    )


def test_choices_are_learned_from_scattered_groups_of_any_size(tmp_path):
    options = {"data": saved(tmp_path, trips()), "group": "trip", "chosen": "took"}
    outcome = elfkb.fit("choices", **options, split_by="who")
    assert outcome.model.vocabulary.names == ("mode", "price")
    assert outcome.metrics["accuracy"] > 0.97 > 0.5 > outcome.metrics["chance"]
    task = Choices(**options)
    fresh = saved(tmp_path, trips(seed=1), "fresh.csv")
    assert task.evaluate_file(outcome.model, fresh)["accuracy"] > 0.97
    assert encode(task.row(1), outcome.model.vocabulary).shape == (1, 2)


def test_people_stay_on_one_side_of_a_split(tmp_path):
    text = trips()
    weighted = "".join(
        f"{line},{line.split(',')[1].replace('who', 'w')}\n" for line in text.splitlines()
    )
    options = {"data": saved(tmp_path, weighted), "group": "trip", "chosen": "took"}
    dataset = prepared(Choices, **options, split_by="who", weight="w").dataset()
    assert (len(dataset.lessons), len(dataset.held_out)) == (240, 60)
    assert not set(dataset.lessons.weights) & set(dataset.held_out.weights)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("a,1,1\na,2,0\nb,1,0\nb,2,0", {}, "Group 'b' .* has no choice"),
        ("a,1,1\na,2,1", {}, "Group 'a' .* has 2 choices"),
        ("a,1,1\na,2,2", {}, "'2' in row 2 .* not a mark"),
        ("a,1,1\nb,2,1", {}, "No group .* has two options"),
        ("a,1,1\n,2,0", {}, "row 2 of column 'g' .* missing"),
        ("a,1,1\na,2,0", {"split_by": "x"}, "row 2 of column 'x' .* differs"),
    ],
)
def test_bad_choices_are_named(rows, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        prepared(Choices, data=saved(tmp_path, "g,x,c\n" + rows), group="g", chosen="c", **options)


def test_a_class_that_may_mean_unknown_gets_a_notice(tmp_path):
    task = Table(data=saved(tmp_path, "x,y\n" + "1,yes\n2,no\n3,NA\n" * 9), target="y")
    task.prepare("refit", 0)
    assert "Predicting 'NA' as a class" in task.notices()[0]


def test_a_later_file_takes_the_training_files_decimal_mark(tmp_path):
    task = Table(data=saved(tmp_path, "x\ty\n" + "2,5\t1\n1.500\t9\n" * 9), target="y")
    task.prepare("refit", 0)
    later = read_like(saved(tmp_path, "x\n1.500\n", "later.csv"), vars(task), ["x"])
    assert encode(later, task.vocabulary()).tolist() == [[1]]
