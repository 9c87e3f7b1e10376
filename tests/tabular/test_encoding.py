import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_samples import HEADER, sales

from elfkb import Categories, InputError, Model, Output, Vocabulary, flag
from elfkb.tabular import Predictor, as_table, encode, fit_vocabulary
from elfkb.tabular.thresholds import thresholds

FLOATS = st.floats(allow_nan=False, allow_infinity=False)


def variable_of(values, name="a", **options):
    variables = fit_vocabulary(as_table({name: values}), **options).vocabulary.variables
    return variables[0] if variables else None


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([15, 16, 17], (15, 16)),
        ([-3.5, 4.2, 6], (0, 5)),
        ([28, 56, 365], (40, 200)),
        ([0.123, 0.127, 0.31], (0.125, 0.2)),
        ([1.5e-9, 2.5e-9], (2e-9,)),
        (np.array([0.1, 0.2, 2], np.float32), (0.15, 1)),
        ([1.0, math.nextafter(1, 2)], (1,)),
    ],
)
def test_thresholds_are_the_shortest_numbers_that_part_the_rows(values, expected):
    assert variable_of(values).thresholds == expected


def test_dates_are_cut_at_round_moments():
    moments = [datetime(2023, 7, 9), datetime(2024, 2, 3), datetime(2024, 3, 20, 8, 5)]
    variable = variable_of([*moments, moments[-1] + timedelta(hours=3)])
    cuts = [variable.text(threshold) for threshold in variable.thresholds]
    assert cuts == ["2024-01-01", "2024-03-01", "2024-03-20T09:00:00"]


@given(st.lists(FLOATS, min_size=2, max_size=32, unique=True))
def test_few_values_are_all_told_apart(values):
    ordered = np.sort(values)
    cuts = thresholds(ordered, 32, "number")
    assert np.searchsorted(cuts, ordered).tolist() == list(range(len(values)))


@given(
    st.lists(st.sampled_from([1, 1, 1, 2, 5, 40, 900]), min_size=1, max_size=200),
    st.integers(2, 40),
)
def test_bins_are_within_the_limit_and_never_empty(counts, bins):
    ordered = np.repeat(np.sqrt(np.arange(len(counts))), counts)
    cuts = thresholds(ordered, bins, "number")
    assert len(cuts) < bins
    assert len(set(np.searchsorted(cuts, ordered))) == len(cuts) + 1


def test_bins_are_even_and_a_common_value_has_its_own():
    values = np.random.default_rng(0).normal(size=20_000)
    values[:12_000] = 0
    sizes = np.bincount(fit_vocabulary(as_table({"a": values})).states[:, 0])
    assert sizes.max() == 12_000
    assert len(sizes) > 245
    assert np.sort(sizes)[-2] <= 1.6 * 8_000 / 250


@given(
    st.lists(FLOATS | st.none(), min_size=2, max_size=300), st.lists(FLOATS | st.none(), min_size=1)
)
def test_numbers_are_encoded_as_the_variable_says(seen, later):
    fitted = fit_vocabulary(as_table({"a": seen}))
    vocabulary = fitted.vocabulary
    assert np.array_equal(fitted.states, vocabulary.encode({"a": value} for value in seen))
    expected = vocabulary.encode({"a": value} for value in later)
    assert np.array_equal(encode(as_table({"a": later}), vocabulary), expected)


def test_the_vocabulary_comes_from_the_given_rows_alone():
    table = as_table({"a": [1, 2, 4, 100, None], "b": ["x", "y", "x", "z", None]})
    fitted = fit_vocabulary(table, np.arange(3))
    vocabulary, states = fitted.vocabulary, fitted.states
    numbers, words = vocabulary.variables
    assert (numbers.thresholds, numbers.fill) == ((1, 3), 2)
    assert (words.values, words.missing, words.open) == (("x", "y"), False, True)
    assert states[3:].tolist() == [[2, 2], [1, 2]]


def test_only_the_commonest_of_very_many_categories_are_kept():
    values = [f"c{number}" for number in range(10_000)] * 3 + ["c9999"] * 5
    fitted = fit_vocabulary(as_table({"a": values}))
    vocabulary, states, notices = fitted.vocabulary, fitted.states, fitted.notices
    (variable,) = vocabulary.variables
    assert len(variable.values) == 254
    assert variable.label(states[-1, 0]) == "c9999"
    assert variable.label(states[9998, 0]) == "other"
    assert "254 commonest" in notices[0]


ROWS = np.arange(50)
SHUFFLED = np.random.default_rng(0).permutation(1000)[:50]


@pytest.mark.parametrize(
    ("name", "values", "left_out"),
    [
        ("customer", [f"C-{row}" for row in ROWS], True),
        ("instant", ROWS + 1, True),
        ("customer_id", SHUFFLED, True),
        ("PassengerId", SHUFFLED, True),
        ("Order #", SHUFFLED, True),
        ("invoice number", SHUFFLED, True),
        ("constant", np.ones(50), True),
        ("empty", [None] * 50, True),
        ("price", SHUFFLED, False),
        ("paid", SHUFFLED, False),
        ("price_index", SHUFFLED / 7, False),
        ("store_id", ROWS % 5, False),
        ("year", ROWS + 1970, False),
        ("day", ROWS + 1, False),
        ("when", [str(date(2024, 1, 1) + timedelta(int(row))) for row in ROWS], False),
        ("sometimes", [1, None] * 25, False),
    ],
)
def test_identifiers_and_constants_are_left_out_but_measurements_stay(name, values, left_out):
    fitted = fit_vocabulary(as_table({name: values}))
    vocabulary, notices = fitted.vocabulary, fitted.notices
    assert (not vocabulary.variables, any(name in text for text in notices)) == (left_out, left_out)


def test_guesses_can_be_overruled():
    assert variable_of(SHUFFLED, "id", keep=["id"]).size == 50
    assert variable_of(["0830", "1415"], numeric=["a"]).pair == (830, 1415)
    assert variable_of([10.0, 2.0, None], categorical=["A"]).values == ("2", "10")


def test_case_is_merged_in_words_but_not_in_short_codes():
    fitted = fit_vocabulary(as_table({"a": ["Paris", "paris", "Paris", "Rome"]}))
    assert fitted.vocabulary.variables[0].values == ("Paris", "Rome")
    assert fitted.states[:, 0].tolist() == [0, 0, 0, 1]
    assert variable_of(["AA", "Aa", "aa"]).values == ("AA", "Aa", "aa")


def test_a_word_among_few_numbers_makes_categories_and_a_notice():
    fitted = fit_vocabulary(as_table({"doors": ["2", "3", "4", "5more"]}))
    assert fitted.vocabulary.variables[0].values == ("2", "3", "4", "5more")
    assert "'doors' (has '5more' among its numbers)" in fitted.notices[0]


def test_a_column_of_dates_that_is_left_out_is_told_why():
    days = [str(date(2024, 1, 1) + timedelta(day)) for day in range(30)]
    (notice,) = fit_vocabulary(as_table({"day": [*days, *map(str, range(45300, 45310))]})).notices
    assert "'day' (has '45300' among its dates)" in notice


def test_among_many_categories_the_rare_ones_are_pooled():
    rare = [f"c{number}" for number in range(60)] * 2
    assert variable_of([*rare, "c7"]).values == ("c7",)
    assert variable_of([*rare, None]).missing
    assert variable_of(rare) is None
    assert len(variable_of(rare, keep=["a"]).values) == 60
    assert len(variable_of(rare[:50] * 2).values) == 50


def test_two_numbers_are_named_and_any_other_is_read_as_the_nearer():
    vocabulary = Vocabulary([variable_of([0, 1, 1, None])])
    model = Model.from_rules(vocabulary, {"a > 0": 1.0, "a = 0": 2.0})
    assert list(model.rules[1:]) == ["a = 1", "a = 0"]
    for values in [0, 1, 0.2, 7, None], ["false", "true", "0", "1", ""]:
        assert Predictor(model).score(as_table({"a": values})).tolist() == [2, 1, 2, 1, 0]


def test_a_third_number_in_a_held_out_row_keeps_the_comparison():
    assert variable_of([0, 1, 2], rows=np.arange(2)).pair == ()


def frames():
    polars = pl.DataFrame(sales(), HEADER, orient="row")
    pandas = polars.to_pandas()
    words = ["city", "zip", "note"]
    yield "polars", polars
    yield "polars categorical", polars.cast(dict.fromkeys(words, pl.Categorical))
    yield "polars enum", polars.cast({"note": pl.Enum(["unused", "None", "NA", '5" pipe'])})
    yield "polars chunks", pl.concat([polars[:7], polars[7:]], rechunk=False)
    zoned = pl.col("day").cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone("Asia/Tokyo")
    yield "polars zone", polars.with_columns(zoned)
    yield "pandas", pandas
    yield "pandas zone", polars.with_columns(zoned).to_pandas()
    yield "pandas objects", pandas.astype(object)
    yield "pandas category", pandas.astype(dict.fromkeys(words, "category"))
    yield "pandas nullable", pandas.convert_dtypes()
    yield "pandas arrow", polars.to_pandas(use_pyarrow_extension_array=True)
    yield "pandas python strings", pandas.astype(dict.fromkeys(words, "string[python]"))


@pytest.mark.parametrize("frame", [pytest.param(frame, id=name) for name, frame in frames()])
def test_every_kind_of_frame_is_understood_alike(frame):
    expected = fit_vocabulary(as_table(sales(), HEADER))
    found = fit_vocabulary(as_table(frame))
    assert found.vocabulary == expected.vocabulary
    assert np.array_equal(found.states, expected.states)


def test_rarer_types_are_numbers_or_dates():
    assert variable_of([Decimal("1.5"), Decimal("2.5")]).thresholds == (2,)
    assert variable_of(pl.Series([time(8), time(17, 30)])).thresholds == (8 * 3600,)
    assert variable_of(pl.Series([timedelta(seconds=1), timedelta(seconds=3)])).thresholds == (2,)
    assert variable_of(
        pd.Series([datetime(2023, 5, 1, tzinfo=UTC), None, datetime(2024, 5, 1, tzinfo=UTC)])
    ).missing


CLOSED = Vocabulary([Categories("cell", "xo", aliases=["c"]), flag("on")])


def test_any_tasks_variables_are_read_by_name_or_alias():
    table = as_table({"on": [True, False], "c": ["o", "x"]})
    assert encode(table, CLOSED).tolist() == [[1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"cell": ["x"]}, "needs the column 'on'"),
        ({"cell": ["x", "q"], "on": [0, 1]}, "'q' in row 2 of column 'cell' .* Choose from x, o"),
        ({"cell": ["x", None], "on": [0, 1]}, "An empty cell in row 2"),
        ({"cell": [["x"], ["o", "x"]], "on": [0, 1]}, "nested values"),
    ],
)
def test_what_a_vocabulary_cannot_hold_is_named(columns, message):
    with pytest.raises(InputError, match=message):
        encode(as_table(columns), CLOSED)


@pytest.mark.parametrize(
    ("seen", "later", "message"),
    [
        ([1, 2], ["3", "many"], "'many' in row 2 .* not a number"),
        ([1, 2], [1, math.inf], "row 2 .* infinite"),
        (["2024-01-01", "2024-02-01"], [45300], "'45300' in row 1 .* not a date"),
        (["$1", "$2"], ["€1"], "is in €, and the model learned it in [$]"),
        ([f"{n} kg" for n in range(3, 30)], ["3 lb"], "is in lb"),
        (["5%", "12%"], [0.05, None], "seems to hold fractions"),
        ([0.05, 0.12], ["5%"], "holds percentages"),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(seen, later, message):
    with pytest.raises(InputError, match=message):
        encode(as_table({"a": later}), Vocabulary([variable_of(seen)]))


@pytest.mark.parametrize(
    ("seen", "later"), [(["5%", "12%"], [0, 12]), ([5, 12], ["5%", "12%"]), (["$0", "$1"], [0, 1])]
)
def test_a_mark_may_come_or_go(seen, later):
    assert encode(as_table({"a": later}), Vocabulary([variable_of(seen)])).tolist() == [[0], [1]]


@given(st.data(), st.booleans())
def test_the_predictor_scores_as_the_model_does(data, several_classes):
    variables = fit_vocabulary(as_table(sales(), HEADER)).vocabulary.variables
    vocabulary = Vocabulary(variables, complements=True)
    pattern = st.sets(st.integers(0, vocabulary.bit_count - 1), min_size=1, max_size=3)
    patterns = ((), *(tuple(sorted(bits)) for bits in data.draw(st.lists(pattern, max_size=20))))
    output = Output("y", "softmax", "abc") if several_classes else Output()
    weights = np.random.default_rng(0).normal(size=(len(patterns), output.width))
    model = Model(vocabulary, output, np.arange(len(patterns)), patterns, weights)
    table = as_table([*sales(40, seed=1), [None] * len(HEADER)], HEADER)
    assert np.array_equal(Predictor(model).score(table), model.score(encode(table, vocabulary)))


def test_threads_change_nothing():
    table = as_table(np.random.default_rng(0).normal(size=(70_000, 4)))
    fitted = fit_vocabulary(table)
    vocabulary, states = fitted.vocabulary, fitted.states
    threaded = fit_vocabulary(table, threads=2)
    assert threaded.vocabulary == vocabulary
    assert np.array_equal(threaded.states, states)
    model = Model.from_rules(vocabulary, {"x0 > 0": 1.0, "x1 <= 0 and x3 > 1": 2.0})
    assert np.array_equal(Predictor(model).score(table, threads=2), model.score(states))
