from itertools import pairwise

import numpy as np
import pytest
from small_domains import NIM_POSITIONS, FirstPlayersNim, Nim, graph, lessons, nim_value

from elfkb import InputError

FORK = {0: [1, 2], 1: [3, 4], 2: [5], 3: [6], 4: [6], 5: [6]}


def preferred(edges, endings, values, cost=0.0, **options):
    (batch,) = lessons(graph(edges, endings, cost, backup="preference", **options), values)
    return batch.states[batch.preferred, 0].tolist()


def test_the_child_with_the_best_grandchild_is_preferred():
    assert preferred(FORK, {6: 1}, {1: -9, 2: 9, 3: 0, 4: 2, 5: 1}) == [1]
    assert preferred(FORK, {6: 1}, {1: 9, 2: -9, 3: 0, 4: 2, 5: 3}) == [2]


def test_one_of_the_children_that_tie_on_estimates_is_preferred():
    domain = graph(FORK, {6: 1}, backup="preference", episodes=100)
    (batch,) = lessons(domain, {4: 2, 5: 2}, 100)
    marks = batch.preferred.reshape(100, 2)
    assert (marks.sum(axis=1) == 1).all() and marks.mean(axis=0) == pytest.approx(0.5, abs=0.15)


def test_all_the_children_that_are_sure_of_a_goal_are_preferred():
    assert preferred(FORK, {4: 1, 5: 1, 6: 1}, {}) == [1, 2]


def test_a_goal_child_needs_no_look_ahead():
    edges = {0: [1, 2], 2: [3, 4], 4: [3]}
    assert preferred(edges, {1: 0.001, 3: 500}, {1: -1e9, 2: 1e9, 4: 1e9}) == [1]


def test_a_goal_grandchild_beats_any_relative_value():
    assert preferred(FORK, {5: 0.001, 6: 1}, {4: 1e9, 5: -1e9}) == [2]


def test_endings_rank_by_payoff_and_a_loss_is_no_goal():
    assert preferred({0: [1, 2, 3]}, {1: 1, 2: 3, 3: 2}, {1: 9}) == [2]
    assert preferred({0: [1, 2]}, {1: -2, 2: -1}, {1: 9}) == [2]
    assert preferred({0: [1, 2], 2: [3], 3: [1]}, {1: -0.001}, {1: 1e9, 3: -1e9}) == [2]


def test_a_win_beats_a_draw_and_a_draw_a_loss():
    assert preferred({0: [1, 2], 2: [3]}, {1: 0, 3: 1}, {}) == [2]
    assert preferred({0: [1, 2], 2: [3]}, {1: 0, 3: -1}, {}) == [1]


@pytest.mark.parametrize(("cost", "value", "expected"), [(1, 1e9, [1]), (-1, -1e9, [2])])
def test_an_unpaid_ending_is_a_goal_where_moves_cost(cost, value, expected):
    assert preferred({0: [1, 2], 2: [3], 3: [1]}, {1: 0}, {3: value}, cost) == expected


def test_the_nearer_of_two_goals_is_preferred():
    assert preferred({0: [1, 2], 1: [3], 2: [4], 3: [4]}, {4: 1}, {}, depth=2) == [2]


def test_step_payoffs_that_vary_are_refused_naming_both():
    with pytest.raises(InputError, match="--backup both"):
        graph({0: [1], 1: {2: -1.0, 3: -2.0}}, {2: 0, 3: 0}, 1, backup="preference").notices()


def test_step_payoffs_that_vary_only_far_from_the_start_are_refused_when_met():
    edges = {node: [node + 1] for node in range(50)} | {50: {51: -2.0}}
    with pytest.raises(InputError, match="--backup both"):
        lessons(graph(edges, {51: 0}, 1, backup="preference"), {}, 60)


def test_a_teachers_preferences_do_not_go_stale():
    domain = graph(FORK, {6: 1}, backup="preference")
    type(domain).advice = lambda self, position: self.moves(position)[-1:]
    (batch,) = lessons(domain, {4: 9})
    assert batch.preferred.tolist() == [False, True]
    assert not batch.bootstrapped
    assert lessons(graph(FORK, {6: 1}, backup="preference"), {})[0].bootstrapped


@pytest.mark.parametrize("kind", [Nim, FirstPlayersNim])
@pytest.mark.parametrize("backup", ["preference", "both"])
def test_a_games_true_values_agree_with_all_its_preferences(kind, backup):
    flips = kind.perspective == "mover"
    truth = {p: nim_value(p) * (-1 if flips and p[1] else 1) for p in NIM_POSITIONS}
    batch = lessons(kind(backup=backup), truth, 400)[-1]
    scores = batch.signs * [truth[tuple(state)] for state in batch.states.tolist()]
    assert not batch.preferred.all()
    for first, end in pairwise(batch.starts):
        group, marks = scores[first:end], batch.preferred[first:end]
        assert (group[marks] == group.max()).all()


@pytest.mark.parametrize("unit", [0.01, 1, 1000])
def test_under_both_the_margin_is_half_the_value_gap_in_any_unit(unit):
    domain = graph(FORK, {6: 1}, backup="both", discount=0.5)
    values, preferences = lessons(domain, {4: 8 * unit, 5: 2 * unit})
    assert values.targets == pytest.approx([2 * unit])
    assert preferences.preferred.tolist() == [True, False]
    assert preferences.margins == pytest.approx([(4 - 1) * unit / 2])


def test_under_both_a_toll_sways_the_move_but_not_the_order_of_the_states():
    domain = graph(FORK | {0: {1: -100.0, 2: 0.0}}, {6: 1}, backup="both")
    values, preferences = lessons(domain, {4: 8, 5: 2}, 4)
    assert (values.states[:2, 0].tolist(), values.targets[0]) == ([0, 2], 2)
    assert np.flatnonzero(preferences.preferred[:2]).tolist() == [0]


def test_thinning_keeps_the_hard_groups_and_the_total_weight_of_the_easy():
    domain = graph(FORK, {6: 1}, backup="preference", easy_share=0.2, episodes=100)
    (batch,) = lessons(domain, {1: 9, 3: 5, 4: -5, 5: 1}, 30_000)
    firsts = batch.states[batch.starts[:-1], 0]
    assert set(batch.weights[firsts == 1]) == {5}
    assert batch.weights[firsts == 1].sum() == pytest.approx(10_000, rel=0.05)
    (batch,) = lessons(domain, {2: 9, 3: 5}, 30_000)
    assert batch.weights[batch.states[batch.starts[:-1], 0] == 1].tolist() == [1] * 10_000
