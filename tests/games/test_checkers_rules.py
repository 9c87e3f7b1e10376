import numpy as np
import pytest
from checkers_samples import after, move_names, prepared, random_game
from elfkb_tasks.checkers import squares
from elfkb_tasks.checkers.bitboards import perft
from elfkb_tasks.checkers.notation import START
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.checkers_rules import disagreements
from elfkb import InputError, Model, check_task, parse_rule

TASK = prepared()
RNG = np.random.default_rng(0)


def place(number):
    row = (number - 1) // 4
    return row, 2 * ((number - 1) % 4) + (row + 1) % 2


NUMBER_AT = {place(number): number for number in range(1, 33)}


def fen(board, white):
    def listed(side):
        return ",".join(
            "K" * piece.isupper() + str(n) for n, piece in sorted(board.items()) if piece in side
        )

    return f"{'W' if white else 'B'}:W{listed('oO')}:B{listed('xX')}"


def reference_successors(board, white):
    """The rules again, on a grid and by recursion."""
    own, other = ("oO", "xX") if white else ("xX", "oO")

    def neighbours(number, piece, distance):
        row, column = place(number)
        for down in (1, -1) if piece.isupper() else (-1 if white else 1,):
            for right in (1, -1):
                to = NUMBER_AT.get((row + distance * down, column + distance * right))
                if to:
                    yield NUMBER_AT[row + down, column + right], to

    def landed(rest, number, piece):
        return rest | {number: piece.upper() if place(number)[0] == 7 * (not white) else piece}

    def jumps(rest, number, piece):
        for over, to in neighbours(number, piece, 2):
            if rest.get(over, ".") in other and to not in rest:
                left = {n: each for n, each in rest.items() if n != over}
                yield from list(jumps(left, to, piece)) or [landed(left, to, piece)]

    captures, steps = [], []
    for number, piece in board.items():
        if piece in own:
            rest = {n: each for n, each in board.items() if n != number}
            captures += jumps(rest, number, piece)
            steps += [
                landed(rest, to, piece) for _, to in neighbours(number, piece, 1) if to not in rest
            ]
    return sorted(fen(each, not white) for each in captures or steps)


@st.composite
def boards(draw):
    numbers = draw(st.permutations(range(1, 33)))
    blacks, whites = draw(st.integers(1, 12)), draw(st.integers(1, 12))
    board = {}
    for index, number in enumerate(numbers[: blacks + whites]):
        piece = "x" if index < blacks else "o"
        crowned = number > 28 if piece == "x" else number < 5
        board[number] = piece.upper() if crowned or draw(st.booleans()) else piece
    return board


def test_perft_matches_the_published_counts():
    published = [7, 49, 302, 1469, 7361, 36768, 179740, 845931]
    assert [perft(TASK.start(RNG, 1), depth) for depth in range(1, 9)] == published


@settings(max_examples=300)
@given(boards(), st.booleans())
def test_moves_agree_with_a_plain_reference(board, white):
    position, expected = TASK.parse_position(fen(board, white)), reference_successors(board, white)
    assert TASK.notation(position[0]) == fen(board, white)
    assert sorted(map(TASK.notation, TASK.successors(position).positions)) == expected
    assert np.isnan(TASK.outcome(position)[0]) == bool(expected)
    for name in move_names(TASK, position):
        assert name in move_names(TASK, position)[TASK.read_move(position[0], None, name)]


def test_moves_agree_with_openspiel():
    pytest.importorskip("pyspiel")
    wrong, positions = disagreements(games=20)
    assert wrong == 0 and positions > 1000


def test_crowning_ends_the_move():
    position = TASK.parse_position("B:W26,27:B22")
    assert move_names(TASK, position) == ["22x31"]
    assert TASK.notation(after(TASK, position, "22x31")[0]) == "W:W27:BK31"


def test_a_king_may_jump_round_to_where_it_began():
    position = TASK.parse_position("B:W6,7,14,15:BK2")
    assert TASK.notation(after(TASK, position, "2x11x18x9x2")[0]) == "W:W:BK2"
    assert TASK.notation(after(TASK, position, "2x2")[0]) == "W:W:BK2"


def test_two_hundred_moves_without_a_jump_draw():
    shuffle = ["1-5", "32-28", "5-1", "28-32"] * 50
    position = after(TASK, TASK.parse_position("B:WK32:BK1"), *shuffle[:-1])
    assert np.isnan(TASK.outcome(position)[0])
    assert TASK.outcome(after(TASK, position, shuffle[-1]))[0] == 0


def test_a_jump_restarts_the_count():
    task = TASK.under_rule(10)
    position = task.parse_position("B:WK32,18:BK1,10")
    position = after(task, position, "10-15", "18x11", *["1-5", "32-28", "5-1", "28-32"] * 2, "1-5")
    assert np.isnan(task.outcome(position)[0])
    assert task.outcome(after(task, position, "32-28"))[0] == 0


def test_the_reports_reward_is_blacks_and_shrinks_with_the_games_length():
    task = prepared("paper")
    won = after(task, task.parse_position("B:W18:B6"), "6-10", "18-14", "10x17")
    lost = after(task, task.parse_position("B:W18:B10"), "10-14", "18x9")
    assert task.outcome(np.concatenate([won, lost])).tolist() == [100 + 1 / 3, -100.5]


def test_the_report_has_160_bits_and_both_namings_read_alike():
    for method in ("paper", "refit"):
        vocabulary = prepared(method).vocabulary()
        assert vocabulary.bit_count == 160
        report, standard = "a2 != O and h7 != x", "s1 != O and 32 != x"
        assert parse_rule(vocabulary, report) == parse_rule(vocabulary, standard)
    assert Model.from_rules(prepared("paper").vocabulary(), {"s5 != o": 1}).rules[1] == "b1 != o"


def test_each_method_sees_the_board_its_own_way():
    def seen(method, text):
        return squares.pieces(prepared(method).parse_state(text)[0])

    blacks_view = {3: "x", 10: "X", 18: "o", 30: "O"}
    assert seen("paper", "W:W18,K30:B3,K10") == seen("refit", "B:W18,K30:B3,K10") == blacks_view
    assert seen("refit", "W:W18,K30:B3,K10") == {30: "o", 23: "O", 15: "x", 3: "X"}


def test_material_counts_a_king_as_1_4_men():
    man, king = (
        squares.material().score(TASK.parse_state(text))[0] for text in ("W:W9:B", "B:WK9:B")
    )
    assert king == -1.4 * man < 0


def test_the_openings_are_the_174_that_lose_no_piece():
    openings = TASK.openings(RNG)
    ends = {TASK.notation(line[-1][0]) for line in openings}
    start = TASK.start(RNG, 1)
    assert len(ends) == len(openings) == 174
    assert TASK.notation(after(TASK, start, "11-15", "23-19", "8-11")[0]) in ends
    assert TASK.notation(after(TASK, start, "9-13", "23-18", "13-17")[0]) not in ends


@pytest.mark.parametrize(
    "text", [' [FEN "B:W21-32:B1-12"] ', "b:b1-12:w21-32.", "B:W21-31, 32:B1-12:H0:F1"]
)
def test_spellings_of_a_position(text):
    assert (TASK.parse_position(text) == TASK.parse_position(START)).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "side to move"),
        ("B:W1", "side to move"),
        ("B:W21:W22", "side to move"),
        ("B:W33:B1", "'33' is not a square"),
        ("B:W9:B9", "two pieces on square 9"),
        ("B:W2:B9", "Write K2"),
        ("B:W30:B1-13", "at most 12"),
    ],
)
def test_bad_positions_name_their_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        TASK.parse_position(text)


def test_states_decode_to_positions_that_encode_alike():
    states = TASK.encode(np.concatenate(random_game(TASK, np.random.default_rng(1))))
    assert (TASK.encode(TASK.decode(states)) == states).all()


@pytest.mark.parametrize("method", ["refit", "paper"])
def test_contract(method):
    check_task(lambda: type(TASK)(episodes=8), method)
