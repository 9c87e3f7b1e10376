from itertools import pairwise

import numpy as np
import pytest
from checkers_samples import prepared, random_game
from elfkb_tasks.checkers import Checkers, squares
from elfkb_tasks.checkers.masters import agreement, read_archive

import elfkb
from elfkb import InputError, Model

TASK = prepared()
MOVES = "1. 11-15 22-18 2. 15x22 25x18 3. 12-16 29-25 4. 10-14 24-19 5. 7-10 19x12"
GAME = f'[Event "A"]\n[Result "1-0"]\n{MOVES} 1-0\n'
FORK = '[FEN "B:W6,7,14,15,32:B2"]\n'


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "games.pdn").write_bytes(text.encode(encoding))
        return read_archive(tmp_path / "games.pdn")

    return read


def played(archive):
    moves = TASK.expand(archive.positions)
    reached = moves.positions[moves.starts[:-1] + archive.played]
    return [TASK.move_name(*pair) for pair in zip(archive.positions, reached, strict=True)]


CHOICES = ["11-15", "22-18", "25x18", "12-16", "29-25", "10-14", "24-19", "7-10"]


@pytest.mark.parametrize(
    "text",
    [
        GAME,
        MOVES,
        "\ufeff" + GAME.replace("\n", "\r\n"),
        GAME.replace("\n", "\r"),
        "My games of 1998\n\n" + GAME,
        GAME.replace("x", "-"),
        GAME.replace("12-16", "12x16").replace("15x22", "15X22").replace("25x18", "25:18"),
        GAME.replace("15x22", "15x\n22").replace("7-10", "07 - 10"),
        GAME.replace(". ", ".").replace("22-18", "1... 22-18"),
        GAME.replace("12-16", '12-16!? $3 {or 9-13 (1-0) [Event "B"]}'),
        GAME.replace("12-16", "12-16(!) (3. 9-13 (3. 8-11 1-0) {a )} 29-25)"),
        GAME.replace("12-16", "12-16* ; 9-13\n% 8-11\n"),
        GAME.replace('"A"', '"The \\"big\\" one [1-0] {é"'),
        GAME.replace(" 1-0", " 1/2-1/2"),
        GAME.replace(" 1-0", " *"),
        '[GameType "21,B,8,8,N1,0"]' + GAME,
    ],
)
def test_ways_of_writing_one_game(read, text):
    archive = read(text)
    assert (played(archive), archive.replayed, archive.skipped) == (CHOICES, 1, {})


def test_games_part_at_a_result_a_first_move_or_the_next_tags(read):
    archive = read(f"{MOVES} 0-1 {MOVES}\n\n{MOVES}\n{GAME}{GAME}")
    assert (archive.replayed, played(archive), len(set(archive.games))) == (5, CHOICES * 5, 1)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_files_saved_on_windows_read_the_same(read, encoding):
    archive = read(GAME.replace("A", "Zoë").replace(" 1-0", " ½-½"), encoding)
    assert (played(archive), archive.skipped) == (CHOICES, {})


def test_set_up_positions_and_shortened_jumps(read):
    archive = read('[SetUp "1"]\n[FEN "W:W30,31:B10,18,26,27"]\n1... 30x7 *')
    assert played(archive) == ["30x23x14x7"]
    assert played(read(FORK + "1. 2x11x18 *")) == ["2x11x18"]


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        (GAME.replace("12-16", "12-19"), "move 3, 12-19, cannot be played, as the legal moves"),
        (GAME.replace("15x22", "9-13"), "a jump must be made: 15x22"),
        (GAME.replace("12-16", "12-61"), "move 3, 12-61"),
        (GAME.replace("12-16", "e4"), "'e4' is not a move"),
        (GAME.replace("12-16", "(12-16"), "parentheses"),
        (GAME.replace("12-16", "{12-16"), "'{' is not a move"),
        ('[GameType "20"]\n1. 32-28 *', "GameType is '20'"),
        ('[FEN "B:W40:B1"]\n1. 1-5 *', "FEN is wrong"),
        (FORK + "1. 2x18 *", "could be any of 2x9x18, 2x11x18"),
        (FORK + "1. 2x10x18 *", "a jump must be made"),
        ('[FEN "B:W6:B1"]\n1. 1x10 6-2 *', "the game is over"),
        ('[Event "B"]\n1. e4 e5 2. Nf3 *', "'e4' is not a move"),
    ],
)
def test_a_bad_game_is_skipped_whole_with_its_number(read, game, reason):
    archive = read(f"{GAME}\n{game}\n{GAME}")
    assert list(archive.skipped) == [2] and reason in archive.skipped[2]
    assert played(archive) == CHOICES * 2
    assert archive.notices()[0] == "2 of 3 games replay."


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("", "utf-8", "no moves"),
        ("1. 9-18", "utf-8", "Game 1: move 1"),
        ("PK\3\4\0\0\0\0", "utf-8", "not plain text"),
    ],
)
def test_unusable_files_are_refused(read, text, encoding, cause):
    with pytest.raises(InputError, match=cause):
        read(text, encoding)


def pdn(lines):
    games = ([TASK.move_name(a[0], b[0]) for a, b in pairwise(line)] for line in lines)
    return "".join(f'[Event ""]\n{" ".join(moves)} *\n' for moves in games)


def test_copies_of_a_game_are_held_out_together(read):
    rng = np.random.default_rng(0)
    kept, held = read(pdn(random_game(TASK, rng) for _ in range(20)) * 2).split(0.25, seed=0)
    assert (len(set(kept.games)), len(set(held.games))) == (15, 5)


@pytest.fixture(scope="module")
def games_file(tmp_path_factory):
    """Games of a player who wants to hold the centre, after a random start."""
    wishes = {"s14 != o": 4, "s15 != o": 3, "s18 != o": 2, "s19 != o": 1}
    teacher = Model.from_rules(TASK.vocabulary(), wishes)
    rng, lines = np.random.default_rng(0), []
    for _ in range(100):
        line = random_game(TASK, rng, 2)
        while len(line) < 24 and np.isnan(TASK.outcome(line[-1])[0]):
            children = TASK.expand(line[-1]).positions
            scores = teacher.score(TASK.encode(children)) + 0.1 * rng.random(len(children))
            line.append(children[[scores.argmin()]])
        lines.append(line)
    file = tmp_path_factory.mktemp("pdn") / "games.pdn"
    file.write_text(pdn(lines))
    return file


@pytest.mark.parametrize(("method", "steps"), [("refit", None), ("paper", 50_000)])
def test_a_players_habits_are_learned(games_file, method, steps):
    task = Checkers(games_file=games_file, held_out=0.3)
    run = elfkb.fit(task, method=method, steps=steps, max_features=16)
    assert run.metrics["games_replayed"] == 100
    assert run.metrics["agreement"] > run.metrics["chance_agreement"] + 0.15
    assert Checkers().evaluate_file(run.model, games_file)["agreement"] > 0.35


def test_a_model_of_masters_values_moves_as_it_learned_them(games_file):
    task = Checkers(games_file=games_file)
    model = Model.from_rules(task.vocabulary(), {"s19 = o": -1})
    best = task.decision(model, "B:W18,32:B9").successors[0]
    assert (best.move, best.value) == ("9-14", 1)


def test_agreement_takes_values_to_be_the_next_movers(read):
    choices = read('[FEN "B:W14,15,22,32:B10"] 10x26 *').preferences(as_report=False)
    assert agreement(squares.material(), choices) == {
        "agreement": 1,
        "chance_agreement": 0.5,
        "positions": 1,
    }
