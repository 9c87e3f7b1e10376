"""The five experiments of the two ELF reports, beside the reports' own figures.

This runs `elfkb papers` at full size on every core, with storage on. Our figures are means over
the seeds, ± half their 95% interval; the reports give one run of each experiment.
[The papers, reproduced](papers.md) gives the seeds and settings.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from .harness import RESULTS, Figure, Settings, main, show, timed

PAGE = Path(__file__).parents[1] / "docs" / "papers.md"
_TABLE = re.compile(r"^\| Experiment \| Figure \|.*\n(\|.*\n)*", re.MULTILINE)


def measure(settings: Settings) -> Iterator[Figure]:
    command = [sys.executable, "-m", "elfkb", "--kb", "papers.db", "papers", "--json"]
    command += ["artificial", "gridworld", "--small", "--workers", "1"] * settings.quick
    with TemporaryDirectory() as folder:
        printed, seconds = timed(lambda: subprocess.check_output(command, cwd=folder))
    for each in json.loads(printed):
        yield Figure(
            each["figure"], each["ours"], "the report", each["report"], table=each["experiment"]
        )
    yield Figure("`papers` from start to end (s)", seconds)


def fill_page(results: Path = RESULTS / "papers.json", page: Path = PAGE) -> None:
    """Replace the table of figures in docs/papers.md by the one last measured."""
    kept = json.loads(results.read_text())
    lines, last = ["| Experiment | Figure | The report | Ours |", "|---|---|---|---|"], ""
    for figure in (Figure(**fields) for fields in kept["figures"]):
        if figure.table:
            experiment, last = f"`{figure.table}`" * (figure.table != last), figure.table
            cells = experiment, figure.name, show(figure.peer_value), show(figure.value)
        else:
            cells = "all", f"{figure.name}, on {kept['machine']}", "", show(figure.value)
        lines.append(f"| {' | '.join(cells)} |")
    page.write_text(_TABLE.sub(lambda _: "\n".join(lines) + "\n", page.read_text(), count=1))


if __name__ == "__main__":
    main(measure)
