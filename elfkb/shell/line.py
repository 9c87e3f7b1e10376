"""A line typed in the REPL, as the words of a command line."""

import os
import re
import shlex

from ..model.errors import InputError
from . import registry
from .params import Verbatim

WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"?|'[^']*'?|\\.|[^\s"'])+""")
"""A word with its quotes, which may still be open."""


def split(line: str) -> list[str]:
    """Split as a shell does, except that SQL is taken as it stands, quotes and all."""
    if line.lstrip().startswith("#"):
        return []
    line = re.sub(r"^\s*elfkb(\s+|$)", "", line)
    words = list(WORD.finditer(line))
    command = registry.commands().get(words[0][0]) if words else None
    if not command or not any(isinstance(each.type, Verbatim) for each in command.params):
        return [_unquoted(word[0]) for word in words]
    options, text = [str(command.name)], ""
    end, expects_value = words[0].end(), False
    for word in words[1:]:
        if expects_value or re.match(r"--[a-z]", word[0]):
            options.append(_unquoted(word[0]))
            expects_value = not expects_value and command.takes_value(word[0])
        else:
            text += line[end : word.end()]
        end = word.end()
    text = text.strip()
    if WORD.fullmatch(text):
        text = _unquoted(text)
    return [*options, "--", text] if text else options


def _unquoted(word: str) -> str:
    try:
        plain = "".join(shlex.split(word))
        return os.path.expanduser(plain) if word.startswith("~/") else plain  # noqa: PTH111
    except ValueError as error:
        raise InputError(f"{error} in {word}. Close the quote, or put \\ before it.") from None
