"""The real `elfkb` process on a pseudo-terminal, seen through a terminal emulator."""

import os
import sys
import time

import pexpect
import pyte

PATIENCE = 180
"""Seconds to wait for the screen: a first run has to compile."""


class Terminal:
    def __init__(self, *arguments, folder, rows=30, columns=80, **environment):
        inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES", "ELFKB")}
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.Stream(self.screen)
        self.received = ""
        self.process = pexpect.spawn(
            sys.executable,
            ["-m", "elfkb", *map(str, arguments)],
            cwd=str(folder),
            env=inherited | {"TERM": "xterm-256color"} | environment,
            dimensions=(rows, columns),
            encoding="utf-8",
        )
        self.process.delaybeforesend = None
        # The prompt asks where the cursor is before it draws its status bar.
        self.screen.write_process_input = self.process.send

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.close(force=True)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    @property
    def line(self):
        """The line that the cursor is on, up to the cursor."""
        return self.screen.display[self.screen.cursor.y][: self.screen.cursor.x]

    def until(self, holds):
        deadline = time.monotonic() + PATIENCE
        while not holds():
            assert time.monotonic() < deadline, f"Waited in vain. The screen:\n{self.text}"
            try:
                self._read()
            except pexpect.EOF:
                assert holds(), f"The process ended. The screen:\n{self.text}"

    def _read(self):
        try:
            data = self.process.read_nonblocking(65536, timeout=0.2)
        except pexpect.TIMEOUT:
            return
        self.received += data
        self.stream.feed(data)

    def see(self, *words):
        self.until(lambda: all(each in self.text for each in words))

    def press(self, keys):
        self.process.send(keys)

    def ready(self):
        """Wait for an empty prompt above the status bar."""
        self.until(lambda: self.line.startswith("elfkb") and self.line.endswith("> "))
        self.until(lambda: " │ " in self.screen.display[-1])

    def enter(self, line):
        """Type a line at the prompt, and wait until it has been taken."""
        self.ready()
        self.press(line)
        self.until(lambda: self.line.endswith(line[-20:]))
        self.press("\r")
        self.until(lambda: not self.line.endswith(line[-20:]))

    def status(self):
        """Wait for the process to end, and return its exit status."""
        self.process.expect(pexpect.EOF, timeout=PATIENCE)
        self.stream.feed(self.process.before)
        self.process.close()
        return self.process.exitstatus
