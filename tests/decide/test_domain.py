import numpy as np
import pytest
from small_domains import NIM_POSITIONS, Lamps, Nim, graph, lessons, nim_value, table

import elfkb
from elfkb import InputError, Moves
from elfkb.decide.decision import Difference, Successor

FORK = {0: [1, 2], 1: [3], 2: [3]}


@pytest.mark.parametrize("method", ["paper", "refit"])
@pytest.mark.parametrize("backup", ["value", "preference", "both"])
def test_self_play_finds_the_winning_moves(method, backup):
    rules = [f"stones = {stones} and player = {player}" for stones, player in NIM_POSITIONS]
    model = elfkb.fit(Nim(backup=backup), method=method, steps=3000, start_with=rules).model
    domain = Nim(backup=backup)
    for position in NIM_POSITIONS[2:]:
        best = domain.decision(model, np.array([position])).successors[0].state
        assert nim_value(tuple(domain.parse_position(best)[0])) == nim_value(position)


def test_a_run_stops_after_its_trials():
    outcome = elfkb.fit(graph(FORK, {3: 1}, trials=10), method="paper", batch=1)
    assert (outcome.state, outcome.steps) == ("finished", 30)


def test_the_chance_of_a_random_move_falls_through_the_opening():
    edges = {0: [1, 2], 1: [3, 4], 2: [3, 4], 3: [5, 6], 4: [5, 6], 5: [7], 6: [7]}
    domain = graph(edges, {7: 0.0}, opening=2, episodes=1000)
    (batch,) = lessons(domain, {1: 1, 3: 1, 5: 1}, 4000)
    visits = np.bincount(batch.states[:, 0]) / 1000
    assert visits[[2, 4, 6]] == pytest.approx([0.5, 0.25, 0], abs=0.05)


def test_options_override_the_domains_own_settings():
    assert (Nim().settings.explore, Nim(explore=0.0).settings.explore) == (0.3, 0.0)


def test_a_decision_lists_the_moves_and_what_separates_the_best_two():
    domain = graph({0: [1, 2, 3]}, {3: -4.0}, 1)
    found = domain.decision(table(domain, {1: -1, 2: 3, 3: 99}), "0")
    assert found.successors == (
        Successor("2", "2", 2.0, False),
        Successor("1", "1", -2.0, False),
        Successor("3", "3", -5.0, True),
    )
    assert found.differences == (
        Difference(2, "node = 2", 3.0, "best", 3.0),
        Difference(1, "node = 1", -1.0, "next", 1.0),
    )
    assert domain.decision(table(domain, {}), "3") is None


@pytest.mark.parametrize("player", [0, 1])
def test_the_differences_add_up_to_the_lead_across_an_extra_turn(player):
    domain = Nim()
    model = elfkb.Model.from_rules(domain.vocabulary(), {"always": 0.25, "stones = 6": 0.5})
    found = domain.decision(model, f"9,{player}")
    best, following = found.successors[:2]
    assert (best.state, best.value, following.value) == (f"6,{player}", 0.75, -0.25)
    assert [(each.covers, each.effect) for each in found.differences] == [
        ("both", 0.5),
        ("best", 0.5),
    ]


def test_under_preferences_a_goal_comes_first_whatever_its_relative_value():
    domain = graph({0: [1, 2], 1: [2]}, {2: 1.0}, backup="preference")
    found = domain.decision(table(domain, {1: 50}), "0")
    assert [each.state for each in found.successors] == ["2", "1"]


def test_one_player_is_scored_by_the_return_of_its_policy():
    domain = graph({0: [1, 2], 1: [3], 2: [2, 3]}, {3: 10.0}, 1)
    domain.max_moves = 5
    assert domain.evaluate(table(domain, {1: 1})) == {"return": 8, "ended": 1}
    assert domain.evaluate(table(domain, {2: 99})) == {"return": -5, "ended": 0}


@pytest.mark.parametrize("backup", ["value", "preference"])
def test_two_players_are_scored_against_random_moves_on_both_sides(backup):
    class FromThree(Nim):
        scored_episodes = 600

        def begin(self, rng):
            return 3, 0

    # It always wins as the first player. As the second it wins unless chance takes all three.
    domain = FromThree(backup=backup)
    assert domain.evaluate(table(domain, {})) == {
        "score_against_random": pytest.approx((1 + 2 / 3) / 2, abs=0.04)
    }


def test_a_move_is_named_by_what_it_changes_and_read_from_enough_of_that():
    domain = Lamps()
    position = domain.start(None, 1)
    moves = domain.expand(position)
    names = [domain.move_name(position[0], each) for each in moves.positions]
    assert names[:2] == ["a=on turn=1", "b=on turn=1"]
    assert domain.read_move(position[0], moves, "C=on") == 2
    with pytest.raises(InputError, match="could be several moves"):
        domain.read_move(position[0], moves, "turn=1")


@pytest.mark.parametrize(("text", "message"), [("10,0", "codes 0 to 9"), ("3,2", "0 or 1")])
def test_a_position_outside_the_game_is_refused(text, message):
    class Unseen(Nim):
        def codes(self, position):
            return position[0], 0

    with pytest.raises(InputError, match=message):
        Unseen().parse_position(text)


class Dice(Nim):
    rolls = np.random.default_rng(0)

    def moves(self, position):
        return [(int(self.rolls.integers(position[0])), 1 - position[1])]


class Declared(Nim):
    chance = True


@pytest.mark.parametrize("kind", [Dice, Declared])
def test_chance_is_refused_before_a_run_is_made(kind, tmp_path):
    with pytest.raises(InputError, match="involve chance"):
        elfkb.fit(kind(), tmp_path / "kb.db", method="paper")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("method", "body", "message"),
    [
        ("moves", lambda self, p: [], "neither a move nor an outcome"),
        ("moves", lambda self, p: [(0, 0), (0,)], "all of one length"),
        ("moves", lambda self, p: [(0.5, 0)], "whole numbers"),
        ("begin", lambda self, rng: 3, "tuples"),
        ("begin", lambda self, rng: (0, 0), "have not ended"),
        ("advice", lambda self, p: [], "at least one move"),
        ("codes", lambda self, p: (10, 0), "codes 0 to 9"),
        ("successors", lambda self, p: (p, None), "must return Moves"),
        ("successors", lambda self, p: Moves(p, np.arange(len(p) + 1) * 2), "starts"),
    ],
)
def test_a_faulty_domain_gets_a_message(method, body, message):
    with pytest.raises(InputError, match=message):
        lessons(type("Faulty", (Nim,), {method: body})(), {})
