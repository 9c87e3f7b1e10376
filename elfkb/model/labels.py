"""When two spellings of a name or a category mean the same."""

import re
import unicodedata
from collections.abc import Sequence

_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")

MISSING_MARKS = frozenset(
    spelled
    for mark in (
        *("NA", "N/A", "n.a.", "NaN", "NaT", "<NA>", "Null", "None", "Missing", "\\N"),
        *("?", "-", "--", "–", "—", "."),
        *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
    )
    for spelled in (mark, mark.lower(), mark.upper())
)
"""Missing among numbers or dates. Among words they are categories like any other."""


def tidy(label: str) -> str:
    """A cell of a file, without the differences that nobody means."""
    label = unicodedata.normalize("NFC", label.strip(" \t\r\n\0\xa0\ufeff"))
    return label.lower() if label.lower() in ("true", "false") else label


def loose(label: str) -> str | float:
    """What is left of a name or a value once case and the spelling of numbers are ignored."""
    folded = tidy(label).casefold()
    if len(folded) < 16 and _DECIMAL.fullmatch(folded):
        return float(folded)
    return {"true": 1.0, "false": 0.0}.get(folded, folded)


def in_order(labels: Sequence[str]) -> list[str]:
    """Numbers by value, then words alphabetically."""
    return sorted(labels, key=lambda s: (0, float(s), s) if _DECIMAL.fullmatch(s) else (1, 0.0, s))


def positions(wanted: Sequence[str], known: Sequence[str]) -> list[int]:
    """Where each wanted label is among the known ones, or -1.

    A label that matches only loosely counts, unless the known ones show that case or
    spelling matters by differing in nothing else.
    """
    exact = {label: position for position, label in enumerate(known)}
    found = [exact.get(label, -1) for label in wanted]
    if -1 in found:
        near = {loose(label): position for label, position in exact.items()}
        if len(near) == len(exact):
            pairs = zip(found, wanted, strict=True)
            return [near.get(loose(label), -1) if at < 0 else at for at, label in pairs]
    return found
