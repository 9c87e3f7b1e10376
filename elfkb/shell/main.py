"""The `elfkb` program."""

import io
import os
import sys
from collections.abc import Sequence


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = execute(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    sys.exit(status)


def execute(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        # Imported here, so that an early Ctrl-C leaves no traceback.
        from .dispatch import dispatch
        from .session import Place, default_kb

        return dispatch(arguments, Place(default_kb()))
    except KeyboardInterrupt:
        return 130
