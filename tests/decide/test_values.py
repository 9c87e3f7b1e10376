import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_domains import NIM_POSITIONS, FirstPlayersNim, Nim, graph, lessons, nim_value, table

from elfkb import Model, Output
from elfkb.decide.choice import choose

CHAIN = {0: {1: 1.0}, 1: {2: 2.0}, 2: {3: 3.0}}


def taught(domain, values, count=1):
    (batch,) = lessons(domain, values, count)
    assert batch.bootstrapped
    return list(zip(batch.states[:, 0].tolist(), batch.targets.tolist(), strict=True))


def test_td0_backs_up_the_best_move_with_its_payoff_and_discount():
    domain = graph({0: {1: -1.0, 2: -5.0}, 1: [3], 2: [3]}, {3: 0}, discount=0.5)
    assert taught(domain, {1: 4, 2: 10}) == [(0, -1 + 0.5 * 4)]


def test_an_ending_is_valued_at_its_outcome_and_taught_it():
    domain = graph({0: [1]}, {1: 7.0}, discount=0.5)
    assert taught(domain, {1: -100}, 2) == [(0, 3.5), (1, 7.0)] * 2


def test_exploring_moves_elsewhere_but_still_backs_up_the_best():
    domain = graph({0: [1, 2]}, {1: 1.0, 2: -1.0}, explore=1.0)
    assert set(taught(domain, {}, 50)) == {(0, 1.0), (1, 1.0), (2, -1.0)}


@given(st.floats(0.01, 1), st.floats(0.1, 1), st.floats(-9, 9), st.floats(-9, 9))
def test_lambda_return_is_the_weighted_mean_of_the_n_step_returns(trace, g, v1, v2):
    domain = graph(CHAIN, {3: 10.0}, trace=trace, discount=g)
    one, two, whole = 1 + g * v1, 1 + 2 * g + g**2 * v2, 1 + 2 * g + 3 * g**2 + 10 * g**3
    expected = (1 - trace) * (one + trace * two) + trace**2 * whole
    assert taught(domain, {1: v1, 2: v2})[0] == (0, pytest.approx(expected, abs=1e-9))


def test_random_moves_cut_the_trace():
    domain = graph(CHAIN, {3: 10.0}, trace=1.0, explore=1.0)
    assert taught(domain, {1: 5, 2: 6})[:3] == [(0, 6.0), (1, 8.0), (2, 13.0)]


def test_a_weaker_move_drawn_by_temperature_is_not_charged_to_the_position():
    domain = graph({0: [1, 2], 1: [3], 2: [4]}, {3: 1.0, 4: -1.0}, trace=0.9, temperature=99.0)
    found = set(taught(domain, {1: 1, 2: -1}))
    assert found == {(0, 1.0), (1, 1.0), (2, -1.0), (3, 1.0), (4, -1.0)}


def test_a_truncated_episode_is_bootstrapped_and_the_next_does_not_leak_into_it():
    domain = graph(CHAIN, {3: 10.0}, trace=1.0)
    domain.max_moves = 2
    assert taught(domain, {0: 99, 1: 5, 2: 6})[:4] == [(0, 9.0), (1, 8.0)] * 2
    assert domain.played == 100


def test_depth_looks_past_the_models_estimate():
    domain = graph(CHAIN, {3: 10.0}, depth=2)
    assert taught(domain, {1: -50, 2: 6}) == [(0, 9.0)]


def test_only_quiet_positions_are_taught_but_returns_pass_through_the_others():
    domain = graph(CHAIN, {3: 10.0}, trace=1.0)
    domain.quiet = lambda positions: positions[:, 0] == 0
    assert taught(domain, {})[:2] == [(0, 16.0)] * 2


def test_the_teachers_move_is_followed_and_backed_up():
    domain = graph({0: [1, 2], 1: [3], 2: [3]}, {3: 0.0})
    type(domain).advice = lambda self, position: self.moves(position)[-1:]
    assert taught(domain, {1: 9, 2: 4}, 2)[:2] == [(0, 4.0), (2, 0.0)]


def test_squashed_targets_stay_within_reach():
    domain = graph({0: [1]}, {1: 7.0})
    model = Model.empty(domain.vocabulary(), Output(link="squash"))
    assert domain.lessons(model, np.random.default_rng(0), 1)[0].targets.tolist() == [1, 1]


@pytest.mark.parametrize("kind", [Nim, FirstPlayersNim])
@pytest.mark.parametrize("options", [{}, {"trace": 0.7, "temperature": 1.0}, {"depth": 3}])
def test_the_true_values_of_a_game_with_extra_turns_are_a_fixed_point(kind, options):
    flips = kind.perspective == "mover"
    truth = {p: nim_value(p) * (-1 if flips and p[1] else 1) for p in NIM_POSITIONS}
    (batch,) = lessons(kind(**options), truth, 400)
    assert set(map(tuple, batch.states.tolist())) == set(NIM_POSITIONS)
    assert batch.targets == pytest.approx([truth[tuple(state)] for state in batch.states.tolist()])


def test_a_deep_search_solves_the_game_whatever_the_model():
    domain = Nim()
    found = domain.search(table(domain, {(4, 0): 50}), np.array(NIM_POSITIONS), 9)
    assert found.tolist() == list(map(nim_value, NIM_POSITIONS))


@pytest.mark.parametrize(
    ("explore", "temperature", "shares"),
    [
        (0.0, 0.0, [0.5, 0, 0.5]),
        (0.3, 0.0, [0.45, 0.1, 0.45]),
        (0.0, 1 / np.log(2), [0.4, 0.2, 0.4]),
    ],
)
def test_moves_are_drawn_in_the_stated_proportions(explore, temperature, shares):
    values, starts = np.tile([1001.0, 1000.0, 1001.0], 20_000), np.arange(20_001) * 3
    choice = choose(values, starts, np.random.default_rng(0), explore, temperature)
    assert np.bincount(choice.chosen % 3) / 20_000 == pytest.approx(shares, abs=0.015)
    assert (values[choice.best] == 1001).all()
    assert (choice.chosen // 3 == np.arange(20_000)).all()


def test_a_search_too_wide_to_expand_at_once_gives_the_same_values(monkeypatch):
    monkeypatch.setattr("elfkb.decide.world.SEARCH_WIDTH", 7)
    found = Nim().search(table(Nim(), {}), np.array(NIM_POSITIONS), 9)
    assert found.tolist() == list(map(nim_value, NIM_POSITIONS))
