"""The vocabulary: a variable for each square, under both of its names."""

from elfkb import Board, Categories, Model, States, Vocabulary

from .notation import PLACES, REPORT_NAMES

VALUES = ("e", "x", "X", "o", "O")
MATERIAL = {"x": 5, "X": 7, "o": -5, "O": -7}
"""A king is worth 1.4 men. Whole numbers make equal counts tie exactly."""

_BLACKS_VIEW = (
    "Squares a2, a4, ... h7 are the standard squares 1 to 32, with Black starting on rows a to c. "
    "x and X are Black's men and kings, o and O are White's, and e is empty. "
    "The prediction is Black's value, whoever is to move."
)
_MOVERS_VIEW = (
    "x and X are the men and kings of the side to move, o and O the other side's, and e is empty. "
    "With Black to move, sN is the standard square N; with White to move it is square 33 - N. "
    "The prediction is the mover's value, and is meant for positions with no jump to make."
)


def vocabulary(as_report: bool) -> Vocabulary:
    variables, cells = [], [[""] * 8 for _ in range(8)]
    for number, (row, column) in PLACES.items():
        names = [f"s{number}", REPORT_NAMES[number]]
        name, alias = reversed(names) if as_report else names
        variables.append(Categories(name, VALUES, aliases=(alias, str(number))))
        cells[row][column] = name
    caption = _BLACKS_VIEW if as_report else _MOVERS_VIEW
    return Vocabulary(variables, Board(cells, glyphs={"e": "."}, caption=caption))


def pieces(state: States) -> dict[int, str]:
    """What stands on each occupied square."""
    return {index + 1: VALUES[code] for index, code in enumerate(state) if code}


def is_reports(model: Model) -> bool:
    """Whether a model sees the board as the report does."""
    return model.vocabulary.names[0] == REPORT_NAMES[1]


def material() -> Model:
    """The count of material, for the side to move."""
    squares = vocabulary(as_report=False)
    weights = {
        f"{name} != {piece}": -worth for name in squares.names for piece, worth in MATERIAL.items()
    }
    return Model.from_rules(squares, weights)
