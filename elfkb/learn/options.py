"""Typed options: the fields of tasks and methods that become command options."""

from dataclasses import MISSING, dataclass, field
from typing import Any, dataclass_transform


def option(
    default: Any = MISSING,
    *,
    help: str = "",
    low: float | None = None,
    high: float | None = None,
) -> Any:
    """Declare an option, with its help text and, for a number, its inclusive range."""
    return field(default=default, metadata={"help": help, "low": low, "high": high})


@dataclass_transform(kw_only_default=True)
class Options:
    """A class whose annotated attributes are options, set by keyword.

    An option is an int, float, bool, str, Path, Literal or tuple of str, or one of
    those or None.
    """

    def __init_subclass__(cls) -> None:
        dataclass(kw_only=True, eq=False)(cls)
