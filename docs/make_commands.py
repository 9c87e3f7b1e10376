"""Write docs/commands.md from the commands' own declarations."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from elfkb.shell.help_views import Page
from elfkb.shell.registry import commands

PAGE = Path(__file__).with_name("commands.md")

INTRODUCTION = """\
# Commands

`elfkb [--kb FILE] COMMAND ...`. With no command, [the REPL](repl.md) opens; every command works
in both. `python docs/make_commands.py` writes this page from the same text as `elfkb help`.

```sh
elfkb demo
elfkb rank --top 3 --json
elfkb --run demo@1 explain --row 100
```

These options may come before or after the command's name.

| Option | Meaning |
|---|---|
| `--kb FILE` | The knowledge base. The default is `$ELFKB`, else `elfkb.db`. |
| `--run NAME[@FRAME]` | The run and moment. The default is the REPL's place, or the latest run's \
last frame. `@FRAME` is a frame of that run, and a negative one counts from the end. |
| `--json` | Print one JSON value, with numbers at full precision. NaN and infinity are `null`. |
| `--csv` | Print a table as CSV. Text that a spreadsheet would run gets a leading `'`. |

Results go to standard output, and progress and notices to standard error. Long lists are cut
short only in the view for people: `--json` and `--csv` give every row. Commands that only read
never create or change a file.

| Exit status | Meaning |
|---|---|
| 0 | Success. |
| 2 | Bad input or usage. |
| 130 | Ctrl-C, or SIGTERM during training. The run is saved first, and the command that resumes \
it is printed. |
| 1 | Any other failure. `ELFKB_DEBUG=1` shows the traceback of an unforeseen one. |
"""


def section(page: Page) -> Iterator[str]:
    yield f"### {page.name}"
    yield f"`{page.usage}`"
    yield from (page.summary, *page.details)
    own = [option for option in page.options if option.owner != "every command"]
    if own:
        rows = [(f"`{option.usage}`", option.words) for option in own]
        lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows]
        yield "\n".join(f"| {line} |" for line in ["Option | Meaning", "--- | ---", *lines])
    yield "\n".join(["```console", *(f"$ elfkb {line}" for line in page.examples), "```"])


def text() -> str:
    pages = [Page.of(command) for command in commands().values()]
    index, body = ["| Topic | Commands |", "|---|---|"], []
    for title, group in groupby(pages, lambda page: page.section):
        own = list(group)
        index.append(f"| {title} | {', '.join(f'[{p.name}](#{p.name})' for p in own)} |")
        body += [f"## {title}", *(part for page in own for part in section(page))]
    return "\n\n".join([INTRODUCTION.rstrip(), "\n".join(index), *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
