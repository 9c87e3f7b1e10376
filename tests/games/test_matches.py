import io
import re

import numpy as np
import pytest
import small_domains
from checkers_samples import prepared
from elfkb_tasks.checkers import squares
from scipy.stats import binomtest
from shell_driver import run
from small_domains import NIM_POSITIONS, Nim, nim_value, table

import elfkb
from elfkb import Contestant, Limit, play_match
from elfkb.decide.match.referee import wilson


class FirstMover(Contestant):
    def choose(self, turn, rng):
        return turn.moves.starts[:-1]


@pytest.mark.parametrize("wins", [0, 1, 17, 40])
def test_the_interval_is_wilsons(wins):
    expected = binomtest(wins, 40).proportion_ci(method="wilson")
    assert wilson(wins / 40, 40) == pytest.approx((expected.low, expected.high))


def test_repeated_games_do_not_narrow_the_interval():
    player = FirstMover(prepared())
    once, thrice = play_match(player, player), play_match(player, player, 3 * 348)
    assert (once.games, once.distinct, thrice.distinct, once.score) == (348, 348, 348, 0.5)
    assert (thrice.wins, thrice.low, thrice.high) == (3 * once.wins, once.low, once.high)


def test_any_two_player_domain_can_play():
    class FromSix(Nim):
        def begin(self, rng):
            return 6, 0

    nim = FromSix()
    exact = {(n, player): nim_value((n, player)) * (1 - 2 * player) for n, player in NIM_POSITIONS}
    perfect = nim.contestant(table(nim, exact), Limit(1))
    result = play_match(perfect, nim.opponent("random", Limit(1)), 60)
    assert result.wins + result.losses == 60 and result.score > 0.6
    assert play_match(perfect, perfect).score == 0.5


def test_deeper_search_wins_and_a_seed_repeats():
    task = prepared()
    pair = task.contestant(squares.material(), Limit(4)), task.opponent("material", Limit(1))
    result = play_match(*pair, games=30, seed=1)
    assert result.low > 0.7 and result == play_match(*pair, games=30, seed=1)


def test_checkers_plays_openspiels_mcts():
    pytest.importorskip("pyspiel")
    task = prepared()
    result = play_match(task.opponent("random", Limit(1)), task.opponent("mcts", Limit(1)), 2)
    assert result.losses == 2


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    path = tmp_path_factory.mktemp("games") / "games.db"
    elfkb.fit("multiplexer", path, name="other", method="paper", steps=10)
    elfkb.fit("checkers", path, name="report", method="paper", steps=20_000)
    elfkb.fit("checkers", path, name="self", steps=30_000, depth=2)
    return path


def test_self_play_soon_beats_chance_and_its_own_beginnings(kb):
    for opponent in ("random", "@0", "report"):
        result = run(
            "--kb", kb, "match", "--against", opponent, "--depth", 2, "--games", 41, "--json"
        )
        wins, draws, losses = (result.json[key] for key in ("wins", "draws", "losses"))
        assert wins + draws + losses == 41
        assert result.json["score"] == (wins + draws / 2) / 41 > 0.8


def test_predictions_are_for_the_side_to_move(kb):
    black, white = (
        run("--kb", kb, "explain", f"{side}:W32:BK10,K14,K15,K18,K19", "--json").json["prediction"]
        for side in "BW"
    )
    assert black > 0 > white


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--against", "materiel"], "Did you mean 'material'"),
        (["--against", "other"], "not a game"),
        (["--against", "random", "--run", "other"], "not a game"),
        (["--against", "random", "--depth", 2, "--move-time", 1], "not both"),
        (["--against", "random", "--depth", 41], "from 1 to 40"),
        (["--against", "random", "--move-time", "nan"], "above 0"),
    ],
)
def test_mistakes_name_their_cause(kb, arguments, cause):
    result = run("--kb", kb, "match", *arguments)
    assert result.status == 2 and cause in result.err


@pytest.fixture
def play(kb, monkeypatch):
    def play(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return run("--kb", kb, "play", "--depth", 3, *arguments)

    return play


def test_a_person_plays_errs_and_takes_back(play):
    result = play("why\n11-17\n11-15\nundo\nc2-d1\nquit\n", "--json")
    assert "has not moved yet" in result.err and "the legal moves are" in result.err
    assert result.json["moves"][0] == "9-13" and len(result.json["moves"]) == 2
    assert result.json["result"] == "unfinished"


def test_the_program_says_why(play):
    shown = play("why\n", "--side", "white").out
    move = shown.partition("The program plays ")[2].partition(".")[0]
    assert f"What favours {move} over" in shown


@pytest.mark.parametrize("name", ["self", "report"])
def test_the_lines_that_it_shows_play_out_the_jumps(play, name):
    shown = play("hint\n", "--run", name, "--from", "B:W18,32:B1,9", "--depth", 1).out
    assert re.search(r"9-14 +\S+ +18x9", shown)


def test_no_features_are_blamed_for_a_value_that_came_from_playing_on():
    task = prepared()
    model = elfkb.Model.from_rules(task.vocabulary(), {"s19 = o": 1, "s20 = o": 0.5})
    found = task.decision(model, "B:W18,32:B9")
    assert ({each.move for each in found.successors}, found.differences) == ({"9-13", "9-14"}, ())
    assert task.decision(model, "B:W32:B9").differences


@pytest.mark.parametrize(("side", "verdict"), [("black", "You win."), ("white", "program wins")])
def test_a_game_is_played_to_its_end(play, side, verdict):
    assert verdict in play("9x18\n", "--from", "B:W14:B9", "--side", side).out


def test_a_game_without_a_diagram_is_played_on_its_board(tmp_path, monkeypatch):
    kb = tmp_path / "kb.db"
    run("--kb", kb, "train", f"{small_domains.__file__}:Lamps", "--method", "paper", "--steps", 50)
    monkeypatch.setattr("sys.stdin", io.StringIO("b=on\n"))
    shown = run("--kb", kb, "play", "--depth", 1).out
    assert "The program plays a=on turn=0." in shown and " *  *  - " in shown


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("checkers", {"method": "paper", "episodes": 16}),
        ("checkers", {"episodes": 16, "depth": 1, "max_features": 20}),
        ("checkers", {"episodes": 16, "depth": 1, "max_features": 20, "backup": "both"}),
        ("openspiel", {"game": "connect_four", "episodes": 8, "max_features": 20}),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, task, options):
    if task == "openspiel":
        pytest.importorskip("pyspiel")
    whole = elfkb.fit(task, steps=4000, **options).model
    elfkb.fit(task, tmp_path / "kb.db", steps=1234, **options)
    resumed = elfkb.resume(tmp_path / "kb.db", steps=4000).model
    assert whole.size and resumed.patterns == whole.patterns
    assert np.array_equal(resumed.weights, whole.weights)
