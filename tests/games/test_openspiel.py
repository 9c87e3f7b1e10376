import numpy as np
import pytest
from elfkb_tasks.openspiel import OpenSpiel

import elfkb
from benchmarks.openspiel import losing_endings
from elfkb import Effort, InputError, Limit, Model, check_task, play_match

pyspiel = pytest.importorskip("pyspiel")


def prepared(game, **options):
    task = OpenSpiel(game=game, **options)
    task.prepare("refit", 0)
    return task


def labels(task, text):
    state = task.parse_state(text)[0]
    variables = task.vocabulary().variables
    return {each.name: each.label(code) for each, code in zip(variables, state, strict=True)}


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        ("backgammon", "involves chance"),
        ("dark_hex", "hides information"),
        ("oshi_zumo", "don't take turns"),
        ("morpion_solitaire", "no observation"),
        ("chinese_checkers(players=3)", "3 players"),
        ("conect_four", "Did you mean 'connect_four'"),
        ("hex(size=3)", "cannot load"),
        ("hex(board_size=3", "cannot load"),
    ],
)
def test_other_games_are_refused_with_the_reason(game, reason):
    with pytest.raises(InputError, match=reason):
        prepared(game).vocabulary()


def test_cells_are_variables_valued_as_the_game_draws_them():
    task = prepared("Tic-Tac-Toe")
    assert labels(task, "4,0,5") == dict.fromkeys(task.vocabulary().names, ".") | {
        "r1c1": "x",
        "r0c0": "o",
        "r1c2": "x",
        "to_move": "second",
    }
    assert task.vocabulary().board.cells[1] == ("r1c0", "r1c1", "r1c2")


def test_counts_become_thresholds():
    task = prepared("mancala")
    states = np.concatenate([task.parse_state(text) for text in ("start", "1")])
    emptied = Model.from_rules(task.vocabulary(), {"v1 <= 0.5": 1})
    assert emptied.predict(states).tolist() == [0, 1]


@pytest.mark.parametrize(
    "game", ["tic_tac_toe", "dots_and_boxes", "nim", "misere(game=tic_tac_toe())", "cliff_walking"]
)
def test_contract(game):
    check_task(lambda: OpenSpiel(game=game, episodes=4))


@pytest.mark.parametrize("game", ["connect_four", "dots_and_boxes", "mancala"])
def test_alpha_beta_equals_minimax(game):
    task, rng = prepared(game), np.random.default_rng(0)
    vocabulary = task.vocabulary()
    patterns = ((), *((bit,) for bit in range(vocabulary.bit_count)))
    weights = rng.normal(0, 0.01, (len(patterns), 1))
    model = Model(vocabulary, elfkb.Output(), np.arange(len(patterns)), patterns, weights)
    positions = np.concatenate([line[-1] for line in task.lines_from(task.start(rng, 1), 2)[:5]])
    found = task.tree(model).values(positions, 3, Effort.fresh(decisive=False))
    assert found == pytest.approx(task.search(model, positions, 3))


def test_tic_tac_toe_is_learned_so_that_one_ply_never_loses():
    task = prepared("tic_tac_toe")
    assert losing_endings(task, Model.empty(task.vocabulary())) > 0
    model = elfkb.fit(task, steps=100_000).model
    assert losing_endings(task, model) == 0


def test_no_lesson_is_spent_on_what_the_search_knows():
    task = prepared("connect_four")
    texts = ("0,1,0,1,0", "0,1,0,1,0,1", "0,1,0,1,0,1,0")
    positions = np.concatenate([task.parse_position(text) for text in texts])
    assert task.quiet(positions).tolist() == [True, False, False]


def test_a_game_of_one_player_is_learned():
    assert elfkb.fit(OpenSpiel(game="cliff_walking"), steps=60_000).metrics["return"] == -9


def test_mcts_beats_a_random_player_and_draws_with_a_perfect_one():
    task = prepared("tic_tac_toe")
    mcts = task.opponent("mcts", Limit(depth=9))
    assert play_match(task.opponent("random", Limit(1)), mcts, 10).score < 0.3
    assert play_match(task.contestant(Model.empty(task.vocabulary()), Limit(9)), mcts, 4).draws == 4
    assert play_match(mcts, task.opponent("mcts", Limit(seconds=1e-9)), 2).losses == 0


def test_a_state_names_its_illegal_action():
    with pytest.raises(InputError, match="Cannot play '4' after 4"):
        prepared("tic_tac_toe").parse_position("4,4")
