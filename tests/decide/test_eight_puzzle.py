from collections import Counter
from functools import cache

import numpy as np
import pytest
from elfkb_tasks.eight_puzzle import EightPuzzle
from elfkb_tasks.eight_puzzle.space import space

import elfkb
from elfkb import InputError, Model

GOAL = "123456780"


def slides(state):
    blank = state.index("0")
    for cell, tile in enumerate(state):
        if abs(cell // 3 - blank // 3) + abs(cell % 3 - blank % 3) == 1:
            yield state.replace("0", "x").replace(tile, "0").replace("x", tile)


@cache
def distances():
    found, queue = {GOAL: 0}, [GOAL]
    for state in queue:
        for near in slides(state):
            if near not in found:
                found[near] = found[state] + 1
                queue.append(near)
    return found


def texts(boards):
    return (boards + ord("0")).view("S9")[:, 0].astype(str).tolist()


def manhattan_model(task):
    weights = {
        f"at({tile},{cell + 1})": -abs(cell // 3 - (tile - 1) // 3) - abs(cell % 3 - (tile - 1) % 3)
        for tile in range(1, 9)
        for cell in range(9)
    }
    return Model.from_rules(task.vocabulary(), weights)


def test_distances_match_a_plain_search_and_the_published_counts():
    assert dict(zip(texts(space().boards), space().distances, strict=True)) == distances()
    assert len(distances()) == 181_440
    assert {s for s, d in distances().items() if d == 31} == {"647850321", "867254301"}


def test_every_move_is_optimal_in_25077_states():
    assert (~space().routes.mistakes(np.zeros(181_440))).sum() == 25_077


def test_manhattan_distance_scores_as_the_baseline_says():
    scores = (task := EightPuzzle()).evaluate(manhattan_model(task))
    assert scores["policy_error"] == scores["manhattan_error"] == pytest.approx(0.451, abs=5e-4)
    assert scores["policy_error_unweighted"] == pytest.approx(0.654, abs=5e-4)


def test_exact_values_make_no_mistake_and_solve_every_puzzle():
    values = -1.0 * space().distances
    assert set(space().routes.errors(values).values()) == {0.0}
    assert (space().routes.solved(values), space().routes.solved(-values)) == (1, 0)


def test_the_teachers_lessons_visit_states_as_the_error_weighs_them():
    task = EightPuzzle(episodes=64)
    (batch,) = task.lessons(Model.empty(task.vocabulary()), np.random.default_rng(0), 64_000)
    seen = Counter(text for text in texts(batch.states) if text != GOAL)
    for state, share in zip(texts(space().boards[1:20]), space().routes.visits, strict=False):
        assert seen[state] / seen.total() == pytest.approx(share, abs=0.003)


def test_the_teacher_prefers_exactly_the_optimal_moves():
    task = EightPuzzle(backup="preference")
    (batch,) = task.lessons(Model.empty(task.vocabulary()), np.random.default_rng(0), 3000)
    far = np.array([distances()[text] for text in texts(batch.states)])
    for group, marks in zip(
        *(np.split(each, batch.starts[1:-1]) for each in (far, batch.preferred)), strict=True
    ):
        assert (marks == (group == group.min())).all()


def test_learning_without_a_teacher_never_consults_the_distances(monkeypatch):
    monkeypatch.setattr("elfkb_tasks.eight_puzzle.task.space", None)
    task = EightPuzzle(backup="both", teacher="none")
    values, _ = task.lessons(Model.empty(task.vocabulary()), np.random.default_rng(0), 3000)
    assert GOAL in texts(values.states)
    assert set(texts(values.states)) <= distances().keys()


def test_rules_read_as_in_the_report():
    vocabulary = EightPuzzle().vocabulary()
    assert vocabulary.bit_count == 81
    model = Model.from_rules(vocabulary, {"~at(b,8), ~at(1,9)": 1})
    assert model.rules[1] == "~at(b,8), ~at(1,9)"
    states = np.concatenate([EightPuzzle().parse_state(s) for s in (GOAL, "123456708")])
    assert model.predict(states).tolist() == [1, 0]


def test_a_decision_names_the_tile_that_moves():
    found = (task := EightPuzzle()).decision(manhattan_model(task), "123 405 786")
    assert [(each.move, each.state, each.value) for each in found.successors[:1]] == [
        ("5 left", "123450786", -2.0)
    ]
    assert {each.state for each in found.successors} == set(slides("123405786"))


@pytest.mark.parametrize(
    ("text", "message"),
    [("213456780", "Swap any two"), ("113456780", "once"), ("1234", "once"), ("", "once")],
)
def test_impossible_puzzles_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        EightPuzzle().parse_state(text)


def test_a_leading_zero_that_a_spreadsheet_dropped_is_put_back():
    assert texts(EightPuzzle().parse_state("13425786")) == ["013425786"]


@pytest.mark.parametrize("teacher", ["optimal", "none"])
@pytest.mark.parametrize("backup", ["value", "preference", "both"])
def test_the_contract_holds(backup, teacher):
    elfkb.check_task(lambda: EightPuzzle(backup=backup, teacher=teacher), "paper")
