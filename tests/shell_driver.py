"""Runs the `elfkb` command in this process."""

import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

from elfkb.shell.main import execute


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def run(*arguments, typed=None, **environment):
    """`typed` is standard input. An unforeseen exception reaches the test."""
    with (
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        patch("sys.stdin", sys.stdin if typed is None else io.StringIO(typed)),
        patch.dict(os.environ, {"ELFKB_DEBUG": "1"} | environment),
    ):
        status = execute([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())
