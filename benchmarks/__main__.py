"""Run the benchmarks, and rewrite docs/benchmarks.md from their figures."""

import ast
import json
import subprocess
import sys
from itertools import groupby
from pathlib import Path

from .harness import RESULTS, Figure, parser
from .papers import fill_page

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"

TITLES = {
    "tables": "Real tables",
    "scale": "A million rows",
    "refit": "`refit` on streams",
    "paper": "The `paper` method",
    "choices": "Observed choices",
    "decisions": "The grid world and the eight-puzzle",
    "checkers_rules": "The rules of checkers",
    "checkers_paper": "Checkers in the first report's setting",
    "checkers": "Checkers by default",
    "masters": "Learning from masters",
    "openspiel": "OpenSpiel games",
    "durability": "Killing and resuming",
    "sharing": "Many processes on one file",
    "storage": "Storage",
    "commands": "Commands",
    "exports": "Model exports",
    "report": "The report",
    "sweeps": "Sweeps",
}
NAMES = [*TITLES, "papers"]

INTRODUCTION = """\
# Benchmarks

Every figure on this page and in [the papers, reproduced](papers.md) is written by one command,
which takes over an hour:

```console
pip install -e ".[bench,test]"
python -m benchmarks --data DIR           # or name some: python -m benchmarks --data DIR tables
```

`DIR` holds the folders `tables`, `choices`, `puzzle` and `checkers`, each with an `index.json`
that gives every file's target, source and credit. The data are public, and are not part of this
project. Peers are measured in the same run, on the same splits and threads. A ratio above 1 is in
elfkb's favour.
"""

HEADER = ["| Figure | elfkb | Peer | Ratio | Target |", "|---|---|---|---|---|"]


def section(name: str) -> list[str]:
    kept = json.loads((RESULTS / f"{name}.json").read_text())
    method = ast.get_docstring(ast.parse(Path(__file__).with_name(f"{name}.py").read_text()))
    lines = [f"## {TITLES[name]}", "", method or "", "", f"`{name}`, on {kept['machine']}.", ""]
    figures = [Figure(**fields) for fields in kept["figures"]]
    tables = list(dict.fromkeys(["", *(figure.table for figure in figures)]))
    figures.sort(key=lambda figure: tables.index(figure.table))
    for table, rows in groupby(figures, lambda figure: figure.table):
        lines += [f"### {table}", ""] if table else []
        cells = ([cell.replace("|", r"\|") for cell in row.cells()] for row in rows)
        lines += [*HEADER, *(f"| {' | '.join(row)} |" for row in cells), ""]
    return lines


def main() -> None:
    options = parser(__doc__)
    options.add_argument("names", nargs="*", help=f"of {', '.join(NAMES)}; all if none")
    options.add_argument("--page-only", action="store_true", help="use the figures already kept")
    given = options.parse_args()
    if unknown := set(given.names) - set(NAMES):
        options.error(f"no benchmark named {', '.join(sorted(unknown))}")
    for name in [] if given.page_only else given.names or NAMES:
        print(f"== {name}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", "--data", str(given.data)]
        subprocess.run(command + ["--quick"] * given.quick, check=True)
    measured = [name for name in TITLES if (RESULTS / f"{name}.json").exists()]
    PAGE.write_text("\n".join([INTRODUCTION, *(line for n in measured for line in section(n))]))
    if (RESULTS / "papers.json").exists():
        fill_page()


if __name__ == "__main__":
    main()
