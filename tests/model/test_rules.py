import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elfkb import Categories, InputError, Model, Numbers, Output, Vocabulary, flag
from elfkb.model.conditions import Interval, conditions
from elfkb.model.rules import format_hex, format_rule, parse_rule

texts = st.text(min_size=1, max_size=6) | st.sampled_from(["and", "missing", "a b", "f(x)", "<0"])


@st.composite
def vocabularies(draw):
    variables = []
    for name in draw(st.lists(texts, min_size=1, max_size=4, unique=True)):
        kind = draw(st.sampled_from(["flag", "categories", "numbers", "pair"]))
        if kind == "flag":
            variables.append(flag(name))
        elif kind == "pair":
            fill = draw(st.sampled_from([None, 0.0]))
            variables.append(Numbers(name, [0.5], fill, pair=(-1, 2)))
        elif kind == "categories":
            values = draw(st.lists(texts, min_size=2, max_size=5, unique=True))
            variables.append(Categories(name, values, draw(st.booleans()), draw(st.booleans())))
        else:
            cuts = draw(st.sets(st.floats(-1e20, 1e20), min_size=1, max_size=5))
            variables.append(Numbers(name, sorted(cuts), draw(st.sampled_from([None, 0.0]))))
    return Vocabulary(variables, complements=draw(st.booleans()))


def patterns(vocabulary):
    zeros = st.sets(st.integers(0, vocabulary.bit_count - 1), max_size=4)
    return zeros.map(lambda bits: tuple(sorted(bits)))


def raw_values(variable):
    if isinstance(variable, Numbers):
        around = [np.nextafter(t, np.inf) for t in variable.thresholds]
        return st.sampled_from([*variable.thresholds, *around, *[None] * variable.missing])
    extras = [None] * (variable.missing or variable.open) + ["never seen"] * variable.open
    return st.sampled_from([*variable.values, *extras])


def holds(condition, value):
    if isinstance(condition, Interval):
        low = -np.inf if condition.low is None else condition.low
        high = np.inf if condition.high is None else condition.high
        return value is not None and low < value <= high
    return (value in condition.values) != condition.negated


@given(vocabularies(), st.data())
def test_printed_rules_parse_back(vocabulary, data):
    pattern = data.draw(patterns(vocabulary))
    allowed = vocabulary.allowed(pattern)
    rule = format_rule(vocabulary, pattern)
    assert rule.isprintable()
    if all(allowed.values()):
        assert vocabulary.allowed(parse_rule(vocabulary, rule)) == allowed
    else:
        with pytest.raises(InputError, match="No value"):
            parse_rule(vocabulary, rule)


@given(vocabularies(), st.data())
def test_conditions_select_exactly_the_covered_rows(vocabulary, data):
    pattern = data.draw(patterns(vocabulary))
    row = st.fixed_dictionaries({v.name: raw_values(v) for v in vocabulary.variables})
    rows = data.draw(st.lists(row, min_size=1, max_size=8))
    model = Model(vocabulary, Output(), np.arange(2), ((), pattern), np.array([[0.0], [1.0]]))
    found = conditions(vocabulary, pattern)
    expected = [all(holds(c, row[c.variable.name]) for c in found) for row in rows]
    assert model.score(vocabulary.encode(rows)).tolist() == expected


@pytest.mark.parametrize("features", [1, 64, 65, 256, 700])
def test_scores_are_sums_of_covering_weights(features):
    rng = np.random.default_rng(features)
    vocabulary = Vocabulary([Categories(f"v{i}", range(5)) for i in range(7)], complements=True)
    zeros = [tuple(sorted(rng.choice(70, 2, replace=False))) for _ in range(features - 1)]
    weights = rng.normal(size=(features, 3))
    output = Output("y", "softmax", "abc")
    model = Model(vocabulary, output, np.arange(features), ((), *zeros), weights)
    states = rng.integers(5, size=(200, 7), dtype=np.uint8)
    np.testing.assert_allclose(model.score(states), model.covers(states) @ weights, atol=1e-12)


def test_rules_read_as_words():
    hour = Numbers("hour", [6, 16, 19.5])
    weather = Categories("weather", ["sun", "rain", "heavy snow"], open=True)
    day = Numbers("day", [86_400], unit="date")
    tile = Categories("p9", "12b", atoms=["at(1,9)", "at(2,9)", "at(b,9)"])
    start = Numbers("start", [30_600, 61_205.5, 108_000], unit="time")
    term = Numbers("term", [48], pair=(36, 60))
    vocabulary = Vocabulary([hour, weather, day, tile, start, term], complements=True)
    for rule in [
        "always",
        "hour > 16 and weather != rain",
        '6 < hour <= 19.5 and weather in {rain, "heavy snow"}',
        "hour is missing and day <= 1970-01-02",
        "~at(b,9)",
        "08:30 < start <= 17:00:05.500000 and term = 60",
        "start > 30:00:00 and term = 36",
    ]:
        assert format_rule(vocabulary, parse_rule(vocabulary, rule)) == rule


def test_predicates_are_used_where_they_are_brief():
    tile = Categories("p", "12345", atoms=[f"at({value})" for value in "12345"])
    vocabulary = Vocabulary([tile], complements=True)
    for rule in "at(1)", "~at(1), ~at(2)", "p in {1, 2}":
        assert format_rule(vocabulary, parse_rule(vocabulary, rule)) == rule


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("huor > 6", "Did you mean 'hour'"),
        ("hour > 7", "Use 6 or 16"),
        ("hour = 6", "compare it with <= or >"),
        ("hour > 16 and", "found the end"),
        ("hour > 16 and hour <= 6", "No value of hour"),
    ],
)
def test_a_bad_rule_names_its_fault(rule, message):
    with pytest.raises(InputError, match=message):
        parse_rule(Vocabulary([Numbers("hour", [6, 16])]), rule)


def test_hex_follows_the_first_report():
    vocabulary = Vocabulary([Categories(f"v{i}", range(4)) for i in range(10)])
    assert format_hex(vocabulary, parse_rule(vocabulary, "v4 != 3 and v5 != 2")) == "ffffedffff"


@pytest.mark.parametrize("code", [-1, 2, 256])
def test_codes_out_of_range_are_refused(code):
    model = Model.empty(Vocabulary([Categories("a", range(9)), flag("b")]))
    with pytest.raises(InputError, match=f"b has the codes 0 to 1, not {code}"):
        model.score([[8, 0], [0, code]])
