"""Recorded games as preferences: each move played is preferred to the other legal ones."""

import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from elfkb import InputError, Model, Preferences

from .bitboards import MAX_DRAW_AFTER, PLY_SHIFT, Words, expand
from .evaluation import encode
from .notation import START, find_move, move_ends, read_fen, read_path
from .pdn import Record, read_records

MAX_PLIES = 2000
NAMED_FAULTS = 10


@dataclass(frozen=True)
class Archive:
    """Every position, in the games that replay, at which there was a choice."""

    positions: Words
    played: Words
    """The index of the move played, among the legal ones."""
    games: Words
    """A fingerprint of each position's game, which copies of that game share."""
    replayed: int
    skipped: dict[int, str]
    """Reasons, by the game's number in the file."""

    def split(self, share: float, seed: int) -> tuple["Archive", "Archive"]:
        """The games to learn from, and a share of them held out. Copies stay together."""
        distinct = np.random.default_rng(seed).permutation(np.unique(self.games))
        held = np.isin(self.games, distinct[: int(share * len(distinct))])
        return self._take(~held), self._take(held)

    def sample(self, count: int, seed: int) -> "Archive":
        """At most `count` of the positions."""
        return self._take(np.random.default_rng(seed).permutation(len(self.games)) < count)

    def _take(self, mask: NDArray[np.bool_]) -> "Archive":
        positions, played, games = self.positions[mask], self.played[mask], self.games[mask]
        return replace(self, positions=positions, played=played, games=games)

    def preferences(self, as_report: bool) -> Preferences:
        """A group for each position: what it can become, with the move played preferred."""
        children, _, starts = expand(self.positions)
        preferred = np.zeros(len(children), np.bool_)
        preferred[starts[:-1] + self.played] = True
        # The mover wants the next mover's value low; in the report, Black wants Black's high.
        black_moved = children[:, 3] >> PLY_SHIFT & 1
        signs = 2.0 * black_moved - 1 if as_report else np.full(len(children), -1.0)
        return Preferences(encode(children, as_report), starts, preferred, signs=signs)

    def counts(self) -> dict[str, float]:
        return {"games_replayed": self.replayed, "games_skipped": len(self.skipped)}

    def notices(self) -> list[str]:
        total, faults = self.replayed + len(self.skipped), list(self.skipped.items())
        notices = [f"{self.replayed:,} of {total:,} games replay."]
        notices += [f"Skipped game {number}: {fault}." for number, fault in faults[:NAMED_FAULTS]]
        if others := [str(number) for number, _ in faults[NAMED_FAULTS:]]:
            more = f" and {len(others) - 200:,} more" * (len(others) > 200)
            notices.append(f"Also skipped: games {', '.join(others[:200])}{more}.")
        return notices


def agreement(model: Model, choices: Preferences) -> dict[str, float]:
    """How often the model's first choice is the move played, beside what guessing achieves."""
    assert choices.signs is not None
    return {
        "agreement": top_share(model.score(choices.states) * choices.signs, choices),
        "chance_agreement": top_share(np.zeros(len(choices.states)), choices),
        "positions": len(choices),
    }


def top_share(scores: NDArray[np.float64], choices: Preferences) -> float:
    """The share of groups whose preferred state scores highest. Ties share the credit."""
    firsts = choices.starts[:-1]
    top = scores == np.maximum.reduceat(scores, firsts).repeat(np.diff(choices.starts))
    return float(np.mean(top[choices.preferred] / np.add.reduceat(top, firsts, dtype=np.int64)))


def read_archive(file: Path) -> Archive:
    records = read_records(file)
    starts = np.zeros((len(records), 4), np.int64)
    start_of = cache(lambda fen: read_fen(fen, MAX_DRAW_AFTER))
    for row, record in enumerate(records):
        try:
            starts[row] = start_of(record.tags.get("fen", START))
        except InputError as error:
            record.fault = record.fault or f"its FEN is wrong ({error})"
        if len(record.moves) > MAX_PLIES:
            record.fault = f"it has over {MAX_PLIES:,} moves"
    positions, played, rows = _replay(records, starts)
    skipped = {record.number: record.fault for record in records if record.fault}
    kept = np.array([not record.fault for record in records], np.bool_)[rows]
    if not kept.any():
        reason = next((f" Game {n}: {fault}." for n, fault in skipped.items()), "")
        raise InputError(f"{file} holds no moves of English draughts in PDN.{reason}")
    positions, played, rows = positions[kept], played[kept], rows[kept]
    order = rows.argsort(kind="stable")
    positions, played, rows = positions[order], played[order], rows[order]
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    prints = [zlib.crc32(game.tobytes()) for game in np.split(positions, firsts[1:])]
    games = np.repeat(prints, np.diff(firsts, append=len(rows)))
    return Archive(positions, played, games, len(records) - len(skipped), skipped)


def _replay(records: list[Record], positions: Words) -> tuple[Words, ...]:
    """Play all the games side by side, marking those with an illegal move.

    Gives each position with a choice, the index of the move played, and its game's row.
    """
    path_of = cache(read_path)
    rows, ply = np.arange(len(records)), 0
    found = [(positions[:0], rows[:0], rows[:0])]
    while True:
        going = [len(records[row].moves) > ply and not records[row].fault for row in rows.tolist()]
        if not any(going):
            return tuple(map(np.concatenate, zip(*found, strict=True)))
        rows, positions = rows[going], positions[going]
        positions[:, 3] |= MAX_DRAW_AFTER  # No recorded game is cut short by the draw rule.
        paths = [path_of(records[row].moves[ply]) for row in rows.tolist()]
        children, moves, starts = expand(positions)
        chosen = _plain_matches(moves, starts, paths)
        for game in np.flatnonzero(chosen < 0):
            legal = moves[starts[game] : starts[game + 1]]
            chosen[game] = _careful_match(records[rows[game]], ply, legal, paths[game])
        choice, sound = np.diff(starts) > 1, chosen >= 0
        found.append((positions[choice], chosen[choice], rows[choice]))
        rows, positions, ply = rows[sound], children[(starts[:-1] + chosen)[sound]], ply + 1


def _plain_matches(moves: Words, starts: Words, paths: list[tuple[int, ...]]) -> Words:
    """The index of the one move between each path's two squares, or -1 if it is not so simple."""
    ends = np.array([path if len(path) == 2 else (0, 0) for path in paths])
    games = np.repeat(np.arange(len(paths)), np.diff(starts))
    origins, destinations = move_ends(moves)
    hits = np.flatnonzero((origins == ends[games, 0]) & (destinations == ends[games, 1]))
    chosen = np.full(len(paths), -1)
    chosen[games[hits]] = hits - starts[games[hits]]
    return np.where(np.bincount(games[hits], minlength=len(paths)) == 1, chosen, -1)


def _careful_match(record: Record, ply: int, legal: Words, path: tuple[int, ...]) -> int:
    try:
        return find_move(legal, path)
    except InputError as error:
        written = "".join(record.moves[ply].split())
        record.fault = f"move {ply // 2 + 1}, {written}, cannot be played, as {error}"
        return -1
