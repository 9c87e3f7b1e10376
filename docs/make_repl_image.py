"""Write docs/images/repl.svg: the screen of the real REPL, after a few commands on the demo.

It needs the `test` extra, for the terminal emulator.
"""

import io
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich.console import Console
from rich.style import Style
from rich.terminal_theme import MONOKAI
from rich.text import Text

DOCS = Path(__file__).parent
COLUMNS, ROWS = 80, 40


def colour(name: str) -> str:
    """The emulator's name for a colour, as rich spells it."""
    if re.fullmatch("[0-9a-f]{6}", name):
        return f"#{name}"
    return name.replace("brown", "yellow").replace("bright", "bright_")


def styled(cell: Any) -> tuple[str, Style]:
    background = None if cell.bg == "default" else colour(cell.bg)
    looks = {"bold": cell.bold, "underline": cell.underscore, "reverse": cell.reverse}
    return cell.data, Style(color=colour(cell.fg), bgcolor=background, **looks)


def screen() -> list[Text]:
    sys.path.append(str(DOCS.parent / "tests"))
    from shell_terminal import Terminal

    with TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "elfkb", "demo"], cwd=folder, check=True)
        with Terminal(folder=folder, rows=ROWS, columns=COLUMNS, XDG_STATE_HOME=folder) as terminal:
            terminal.enter("rank")
            terminal.enter("explain --row 100 hour=8")
            terminal.enter("plot --height 8")
            terminal.ready()
            terminal.press("why ")
            terminal.until(lambda: terminal.screen.display[-2].strip() and "why" in terminal.line)
            terminal.until(lambda: " │ " in terminal.screen.display[-1])
            lines = terminal.screen.buffer
    return [Text.assemble(*(styled(lines[y][x]) for x in range(COLUMNS))) for y in range(ROWS)]


def main() -> None:
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    for line in screen():
        console.print(line, no_wrap=True)
    svg = console.export_svg(title="elfkb", theme=MONOKAI, unique_id="repl")
    # Without its web fonts, the picture asks nothing of the network.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    (DOCS / "images" / "repl.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
