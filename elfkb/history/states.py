"""Reading the one state that a question is about."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..model.errors import InputError
from ..model.labels import MISSING_MARKS, positions, tidy
from ..model.variables import Numbers, States, Variable, category_text, is_missing
from ..model.vocabulary import Vocabulary

State = Mapping[str, Any] | str | Sequence[int] | States
"""Raw values by variable name, the same as `var=value ...` text, or a code per variable."""

_QUOTED = r'"(?:[^"\\]|\\.)*"'
# An unquoted value runs up to the next word that holds an equals sign.
_NEXT = rf'(?=\s+(?:{_QUOTED}|[^\s="]+)=|\s*\Z)'
_PAIR = re.compile(rf'\s*({_QUOTED}|[^="]+)=({_QUOTED}|.*?){_NEXT}', re.DOTALL)


def read_state(vocabulary: Vocabulary, state: State, base: States | None = None) -> States:
    """The state's codes, of shape (variables,)."""
    if isinstance(state, str):
        return _from_values(vocabulary, assignments(vocabulary, state), base)
    if hasattr(state, "keys"):
        return _from_values(vocabulary, state, base)
    # Vocabulary.checked would load the compiler to look at one row.
    codes, sizes = np.ravel(state), np.diff(vocabulary.offsets)
    if codes.shape != sizes.shape or codes.dtype.kind not in "biu":
        raise InputError(f"Give a state as values by name, or as {len(sizes)} whole-number codes.")
    if (bad := (codes < 0) | (codes >= sizes)).any():
        at = int(bad.argmax())
        raise InputError(
            f"{vocabulary.names[at]} has the codes 0 to {sizes[at] - 1}, not {codes[at]}."
        )
    return codes.astype(np.uint8)


def _from_values(vocabulary: Vocabulary, values: Any, base: States | None) -> States:
    codes = np.zeros(len(vocabulary.variables), np.uint8) if base is None else base.copy()
    absent = []
    for index, variable in enumerate(vocabulary.variables):
        if names := [name for name in (variable.name, *variable.aliases) if name in values]:
            codes[index] = _code(variable, values[names[0]])
        elif base is None:
            absent.append(variable)
    if absent:
        more = f" and {len(absent) - 8} more" if len(absent) > 8 else ""
        optional = isinstance(absent[0], Numbers) or absent[0].missing or absent[0].open
        raise InputError(
            f"The state has no value for {', '.join(each.name for each in absent[:8])}{more}. "
            f"Give every variable{f', or write {absent[0].name}=missing' * optional}."
        )
    return codes


def _code(variable: Variable, value: Any) -> int:
    """The code that the value would get in a file."""
    if isinstance(variable, Numbers):
        return variable.code(None if isinstance(value, str) and value in MISSING_MARKS else value)
    if is_missing(value) or not (label := tidy(category_text(value))):
        return variable.code(None)
    exact = category_text(value) in variable.values
    if not exact and (near := positions([label], variable.values)[0]) >= 0:
        return near
    return variable.code(value)


def assignments(vocabulary: Vocabulary, text: str) -> dict[str, str | None]:
    """The raw values in `var=value ...` text, by variable name, with None for missing."""
    values: dict[str, str | None] = {}
    position = 0
    while text[position:].strip():
        if not (pair := _PAIR.match(text, position)):
            raise InputError(f"Cannot read {text[position:].strip()!r} as variable=value.")
        variable = vocabulary.variables[vocabulary.index(_unquoted(pair[1]))]
        if variable.name in values:
            raise InputError(f"The state gives {variable.name} twice.")
        named = not isinstance(variable, Numbers) and "missing" in variable.values
        values[variable.name] = None if pair[2] == "missing" and not named else _unquoted(pair[2])
        position = pair.end()
    return values


def _unquoted(word: str) -> str:
    if not re.fullmatch(_QUOTED, word):
        return word.strip()
    try:
        return str(json.loads(word, strict=False))
    except ValueError:
        raise InputError(f"Cannot read {word}: write a backslash as \\\\.") from None
