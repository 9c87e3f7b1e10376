"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class ElfError(Exception):
    """A failure whose message names its cause; the shell shows it without a traceback."""


class InputError(ElfError, ValueError):
    """A mistake in what the user supplied."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that isn't among `known`, with the likeliest remedy."""
    names = list(known)
    by_lower_case = {each.lower(): each for each in names}
    if close := get_close_matches(name.lower(), by_lower_case, n=1):
        return InputError(f"No {kind} {name!r}. Did you mean {by_lower_case[close[0]]!r}?")
    if not names:
        return InputError(f"No {kind} {name!r}.")
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return InputError(f"No {kind} {name!r}. Choose from {', '.join(map(repr, names[:12]))}{more}.")
