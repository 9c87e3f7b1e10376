"""A person's game against a model, in the terminal."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from ..decide.match.contestants import Limit, Line, Turn
from ..decide.match.reasons import Reasons, reasons
from ..domain import Domain
from ..history.boards import state_grid
from ..model.errors import InputError
from ..model.model import Model
from . import boards, render
from .session import Session

SHOWN_FEATURES = 8
HELP = "Type a move, or: why, hint, moves, undo, quit."


class Sitting:
    def __init__(
        self,
        session: Session,
        game: Domain,
        model: Model,
        limit: Limit,
        side: int,
        start: str | None,
        seed: int,
    ) -> None:
        self.session, self.game, self.model, self.side = session, game, model, side
        self.program, self.rng = game.contestant(model, limit), np.random.default_rng(seed)
        self.line: Line = [game.parse_position(start) if start else game.openings(self.rng)[0][0]]
        self.payoffs = [0.0]
        self.explanations: dict[int, Callable[[], Reasons]] = {}
        """For the program's moves, by their number in the line."""

    def play(self) -> dict[str, Any]:
        """Play until the game ends or the person leaves, and give its record."""
        self._show(render.hint(f"You play {self.game.sides[self.side]}. {HELP}"))
        try:
            while self._lead() is None:
                self._move(self._ask() if self._is_yours(self.line[-1]) else self._reply())
            self._show_board()
        except EOFError:
            pass
        moves = [self.game.move_name(a[0], b[0]) for a, b in pairwise(self.line)]
        state = self.game.notation(self.line[-1][0])
        return {"moves": moves, "state": state, "result": self._result()}

    def verdict(self) -> str:
        state = self.game.notation(self.line[-1][0])
        verdicts = {"won": "You win.", "lost": "The program wins.", "drawn": "A draw."}
        return verdicts.get(self._result(), f"Left unfinished at {state}")

    def _result(self) -> str:
        lead = self._lead()
        return "unfinished" if lead is None else ("drawn", "won", "lost")[int(np.sign(lead))]

    def _lead(self) -> float | None:
        """The person's payoff, once the game has ended."""
        total = self.game.outcome(self.line[-1])[0] + sum(self.payoffs)
        return None if np.isnan(total) else total * (1 - 2 * self.side)

    def _is_yours(self, position: Any) -> bool:
        return self.game.player(position)[0] == self.side

    def _turn(self) -> Turn:
        return Turn([self.line], self.line[-1], self.game.expand(self.line[-1]))

    def _names(self) -> list[str]:
        return [self.game.move_name(self.line[-1][0], to) for to in self._turn().moves.positions]

    def _move(self, row: int) -> None:
        moves = self._turn().moves
        self.line.append(moves.positions[row : row + 1])
        self.payoffs.append(0.0 if moves.payoffs is None else moves.payoffs[row])

    def _think(self) -> tuple[int, Callable[[], Reasons]]:
        turn = self._turn()
        row, depth = int(self.program.choose(turn, self.rng)[0]), self.program.depth
        return row, lambda: reasons(self.program, self.model, turn.positions, row, depth)

    def _reply(self) -> int:
        row, self.explanations[len(self.line)] = self._think()
        self._show(render.heading(f"The program plays {self._names()[row]}."))
        return row

    def _ask(self) -> int:
        requests = {"why": self._why, "hint": self._hint, "moves": self._moves, "undo": self._undo}
        self._show_board()
        while True:
            text = self.session.ask("your move> ", [*self._names(), *requests, "quit"]).strip()
            if text.lower() in ("quit", "exit", "resign"):
                raise EOFError
            try:
                if text.lower() in ("", "help", "?"):
                    self._show(render.hint(HELP))
                elif text.lower() in requests:
                    requests[text.lower()]()
                else:
                    return self.game.read_move(self.line[-1][0], self._turn().moves, text)
            except InputError as error:
                self.session.notice(str(error))

    def _why(self) -> None:
        if not self.explanations:
            raise InputError("The program has not moved yet. Try hint.")
        self._show(_explanation(self.explanations[max(self.explanations)]()))

    def _hint(self) -> None:
        self._show(_explanation(self._think()[1]()))

    def _moves(self) -> None:
        self._show(render.text(" | ".join(self._names())))

    def _undo(self) -> None:
        yours = [number for number, past in enumerate(self.line[:-1]) if self._is_yours(past)]
        if not yours:
            raise InputError("You have made no move to take back.")
        del self.line[yours[-1] + 1 :], self.payoffs[yours[-1] + 1 :]
        self.explanations = {n: why for n, why in self.explanations.items() if n <= yours[-1]}
        self._show_board()

    def _show_board(self) -> None:
        position = self.line[-1]
        if diagram := self.game.diagram(position[0]):
            self._show(["", render.lines(diagram), ""])
            return
        state = self.game.encode(position)[0]
        drawn = boards.board(state_grid(self.model.vocabulary, state))
        if not drawn and (picture := self.game.picture(state)):
            drawn = render.lines(picture)
        self._show(["", *filter(None, [drawn]), render.text(self.game.notation(position[0])), ""])

    def _show(self, view: Any) -> None:
        if self.session.format == "view":
            self.session.show(view)


def _explanation(why: Reasons) -> list[Any]:
    first, *others = why.variations
    if not others:
        return [render.text(f"{first.moves[0]} is the only legal move.")]
    lines = [
        {
            "move": line.moves[0],
            "value": line.value,
            "expected to follow": ", ".join(line.moves[1:] + ("(the end)",) * line.ended),
        }
        for line in why.variations
    ]
    view = [render.table(lines, title=f"Looking {render.counted(why.depth, 'move')} ahead")]
    if not why.differences:
        return view
    ours, next_best = first.moves[0], others[0].moves[0]
    holds = {"best": ours, "next": next_best, "both": "both"}
    rows = [
        {"id": each.id, "effect": each.effect, "holds after": holds[each.covers], "rule": each.rule}
        for each in why.differences[:SHOWN_FEATURES]
    ]
    title = f"What favours {ours} over {next_best}, where their lines stop"
    view += ["", render.table(rows, title=title)]
    if rest := why.differences[SHOWN_FEATURES:]:
        total = render.number(sum(each.effect for each in rest), signed=True)
        view.append(render.hint(f"{render.counted(len(rest), 'more feature')}: {total} in all."))
    return view
