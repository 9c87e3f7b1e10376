"""The `elfkb` program."""

import gc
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
    gc.freeze()  # Or else the collector would walk every library's objects on the way out.
    sys.exit(status)


def execute(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    gc.set_threshold(100_000)  # At the default, collecting takes a third of a start or a look-up.
    try:
        # Imported here, so that an early Ctrl-C leaves no traceback.
        from .dispatch import dispatch
        from .session import Place, default_kb

        return dispatch(arguments, Place(default_kb()))
    except KeyboardInterrupt:
        return 130
