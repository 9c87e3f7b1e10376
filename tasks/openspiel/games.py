"""Loading OpenSpiel's games, and refusing those that the learners can't play."""

import re
from types import ModuleType
from typing import Any

from elfkb import InputError, unknown


def spiel() -> ModuleType:
    try:
        import pyspiel
    except ImportError:
        raise InputError("This needs OpenSpiel. Run: pip install 'elfkb[games]'") from None
    return pyspiel


def load_game(text: str) -> Any:
    """A game from its name and any parameters, such as `hex(board_size=5)`."""
    pyspiel = spiel()
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    name, *parameters = re.split(r"(?=\()", "".join(text.split()), maxsplit=1)
    name = name.lower().replace("-", "_")
    if name not in kinds:
        raise unknown("OpenSpiel game", name, [n for n, kind in kinds.items() if not _faults(kind)])
    # A wrapper's registered type says nothing of the game inside it.
    if kinds[name].default_loadable:
        _refuse(name, _faults(kinds[name]))
    try:
        game = pyspiel.load_game(name + "".join(parameters))
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"OpenSpiel cannot load {text!r}: {error}") from None
    kind, faults = game.get_type(), _faults(game.get_type())
    if game.num_players() > 2:
        faults.append(f"it has {game.num_players()} players, and the learners take one or two")
    opposed = kind.utility in (kind.Utility.ZERO_SUM, kind.Utility.CONSTANT_SUM)
    if game.num_players() == 2 and not opposed:
        faults.append("one player's gain is not the other's loss")
    _refuse(name, faults)
    return game


def _faults(kind: Any) -> list[str]:
    holds = {
        "it involves chance": kind.chance_mode != kind.ChanceMode.DETERMINISTIC,
        "it hides information": kind.information == kind.Information.IMPERFECT_INFORMATION,
        "its players don't take turns": kind.dynamics != kind.Dynamics.SEQUENTIAL,
        "it has no observation tensor to learn from": not kind.provides_observation_tensor,
    }
    return [fault for fault, applies in holds.items() if applies]


def _refuse(name: str, faults: list[str]) -> None:
    if faults:
        raise InputError(
            f"Cannot learn {name}: {', and '.join(faults)}. Choose a deterministic, "
            "perfect-information, turn-taking game, such as connect_four or breakthrough."
        )
