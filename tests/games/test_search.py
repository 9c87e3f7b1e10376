import math

import numpy as np
import pytest
from checkers_samples import after, prepared, random_game, random_model
from elfkb_tasks.checkers import squares
from hypothesis import given
from hypothesis import strategies as st
from small_domains import NIM_POSITIONS, Nim, nim_value, table

from elfkb import Effort, Limit, Turn
from elfkb.decide.match.reasons import reasons
from elfkb.decide.search.siblings import sibling_tree
from elfkb.decide.world import World

SEEDS = st.integers(0, 10_000)


def minimax(task, model, position, depth):
    """With captures played out, and no pruning."""
    if not np.isnan(outcome := task.outcome(position)[0]):
        return outcome
    sign = task.signs(position)[0]
    if depth <= 0 and task.quiet(position)[0]:
        return sign * model.predict(task.encode(position))[0]
    children = task.expand(position).positions
    return sign * max(sign * minimax(task, model, child[None], depth - 1) for child in children)


def sample(task, seed, count=3):
    rng = np.random.default_rng(seed)
    line = np.concatenate(random_game(task, rng, 90)[:-1])
    return random_model(task, rng), line[rng.integers(len(line), size=count)], rng


def chosen(player, positions, rng):
    moves = player.world.expand(positions)
    return player.choose(Turn([], positions, moves), rng), moves


@given(SEEDS, st.integers(0, 2))
def test_compiled_and_interpreted_searches_equal_minimax(seed, depth):
    task = prepared()
    model, positions, _ = sample(task, seed, 2)
    expected = [minimax(task, model, position[None], depth) for position in positions]
    interpreted = sibling_tree(task, model).values(positions, depth, Effort.fresh(decisive=False))
    assert interpreted == pytest.approx(expected)
    assert task.search(model, positions, depth) == pytest.approx(expected)


@given(SEEDS, st.integers(0, 5))
def test_the_reports_search_is_plain_minimax(seed, depth):
    task = prepared("paper")
    model, positions, _ = sample(task, seed)
    expected = World.search(task, model, positions, depth)
    assert task.search(model, positions, depth).tolist() == expected.tolist()


@given(SEEDS, st.integers(1, 5))
def test_the_move_chosen_is_a_best_one(seed, depth):
    task = prepared()
    model, positions, rng = sample(task, seed, 8)
    rows, moves = chosen(task.contestant(model, Limit(depth)), positions, rng)
    values = task.tree(model).values(moves.positions, depth - 1, Effort.fresh())
    values *= moves.spread(task.signs(positions))
    assert values[rows].tolist() == moves.highest(values).tolist()


def test_ties_are_split_evenly():
    task, rng = prepared(), np.random.default_rng(0)
    rows, moves = chosen(task.contestant(squares.material(), Limit(1)), task.start(rng, 1400), rng)
    assert np.bincount(rows - moves.starts[:-1]).tolist() == pytest.approx([200] * 7, abs=45)


@pytest.mark.parametrize("limit", [Limit(9), Limit(seconds=30)])
def test_moving_twice_running_is_searched_rightly(limit):
    nim, rng = Nim(), np.random.default_rng(0)
    positions = np.array([position for position in NIM_POSITIONS if position[0]])
    rows, moves = chosen(nim.contestant(table(nim, {}), limit), positions, rng)
    assert [nim_value(tuple(row)) for row in moves.positions[rows].tolist()] == [
        nim_value(tuple(row)) for row in positions.tolist()
    ]


def test_payoffs_and_discounts_on_the_way_count():
    class Taxed(Nim):
        def payoff(self, position, successor):
            return 0.3 * (position[0] - successor[0]) ** 2 * (2 * position[1] - 1)

    game, positions = Taxed(discount=0.8), np.array(NIM_POSITIONS)
    model = table(game, {position: math.sin(sum(position)) for position in NIM_POSITIONS})
    found = game.tree(model).values(positions, 4, Effort.fresh(decisive=False))
    assert found == pytest.approx(game.search(model, positions, 4))


@pytest.mark.parametrize("limit", [Limit(7), Limit(seconds=30)])
def test_the_nearest_win_is_taken(limit):
    task = prepared()
    position = task.parse_position("B:WK29:BK18,K10")
    for seed in range(5):
        player = task.contestant(squares.material(), limit)
        rows, moves = chosen(player, position, np.random.default_rng(seed))
        assert task.move_name(position[0], moves.positions[rows[0]]) == "18-22"


def test_with_no_time_a_move_is_still_searched_one_ply():
    task, rng = prepared(), np.random.default_rng(0)
    position = task.parse_position("B:W14,15,22,32:B10")
    player = task.contestant(squares.material(), Limit(seconds=1e-9))
    rows, moves = chosen(player, position, rng)
    assert task.move_name(position[0], moves.positions[rows[0]]) == "10x17x26"


@given(SEEDS)
def test_reasons_account_for_the_lead_of_the_move_chosen(seed):
    task = prepared()
    model, position, rng = sample(task, seed, 1)
    player = task.contestant(model, Limit(3))
    why = reasons(player, model, position, chosen(player, position, rng)[0][0], 3)
    values = [line.value for line in why.variations]
    assert values == sorted(values, reverse=True)
    for line in why.variations:
        searched = task.search(model, after(task, position, line.moves[0]), 2)
        assert line.value == pytest.approx(searched[0] * task.signs(position)[0])
    if why.differences:
        lead = math.atanh(values[0]) - math.atanh(values[1])
        assert sum(each.effect for each in why.differences) == pytest.approx(lead)
