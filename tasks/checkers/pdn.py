"""Reading games in Portable Draughts Notation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..text_files import read_text

MAX_BYTES = 200_000_000

_TOKEN = re.compile(
    r"""
      \[\s*(?P<tag>\w+)\s*"(?P<value>[^\n]*?)"\s*\]
    | \{[^{}]*\} | [%;][^\n]* | \$\d+ | (?P<first>1\s*\.+) | \d+\s*\.+
    | (?P<result>(?:1/2\s*-\s*1/2|½-½|[012]-[012])(?![-x:\d]) | (?<!\S)\*)
    | (?P<move>\d\d?(?:[ \t]*[-x:–×]\s*\d\d?)+)(?!\d)
    | (?P<open>\() | (?P<close>\))
    | (?P<stray>[^\s.,!?*+(){}\[][^\s(){}\[]* | [{}\[])
    """,
    re.VERBOSE | re.IGNORECASE,
)


@dataclass
class Record:
    """One game as written. `number` counts from 1."""

    number: int
    tags: dict[str, str] = field(default_factory=dict)
    moves: list[str] = field(default_factory=list)
    fault: str = ""
    """Why it cannot be used, if it cannot."""


def read_records(file: Path) -> list[Record]:
    """The games of a file, without their comments and variations."""
    return list(_records(read_text(file, MAX_BYTES)))


def _records(text: str) -> Iterator[Record]:
    record, nesting = Record(1), 0
    for token in _TOKEN.finditer(text):
        kind, ended = token.lastgroup, False
        if kind == "value":
            ended = bool(record.moves) or token["tag"].lower() in record.tags
        elif kind in ("open", "close"):
            nesting += 1 if kind == "open" else -1
        elif kind and not nesting:
            ended = kind == "result" and bool(record.moves or record.tags)
            ended |= kind == "first" and len(record.moves) > 1
            if kind == "move":
                record.moves.append(token[0])
            elif kind == "stray" and (record.moves or record.tags) and not record.fault:
                record.fault = f"{token[0][:20]!r} is not a move"
        if ended:
            yield _closed(record, nesting)
            record, nesting = Record(record.number + 1), 0
        if kind == "value":
            record.tags[token["tag"].lower()] = token["value"]
            nesting = 0
    if record.moves or record.tags:
        yield _closed(record, nesting)


def _closed(record: Record, nesting: int) -> Record:
    game_type = record.tags.get("gametype", "21").split(",")[0].strip()
    if game_type != "21":
        record.fault = f"its GameType is {game_type[:20]!r}, and English draughts is 21"
    elif nesting:
        record.fault = "its parentheses don't pair up"
    return record
