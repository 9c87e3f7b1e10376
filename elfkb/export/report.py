"""Reports for people: a web page, a Markdown note, and a notebook's display."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..history.results import Table
from ..history.run import Run
from ..history.words import counted
from ..model.errors import InputError
from .files import write_whole
from .graphs import to_mermaid
from .page_data import page_data
from .summary import metric_names, summarise
from .templating import render

MAX_RUNS = 500
MARKDOWN_LINEAGE = 25
"""The most features in a Markdown report's diagram."""

_STATIC = Path(__file__).parent / "static"
_SCRIPTS = ("story.js", "charts.js", "tree.js", "feature.js", "table.js", "page.js")


def write_report(
    runs: Run | Sequence[Run],
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    table: Table | None = None,
) -> None:
    """Report on a run, or on several overlaid, in a .html or .md file.

    A `title` and a `table` of the caller's own stand at the top.
    """
    chosen = [runs] if isinstance(runs, Run) else list(runs)
    if not 0 < len(chosen) <= MAX_RUNS:
        raise InputError(f"A report takes 1 to {MAX_RUNS} runs, not {len(chosen)}.")
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".md"):
        raise InputError(f"Cannot tell what kind of report {path} is. End it with .html or .md.")
    summaries = [summarise(run) for run in chosen]
    if not title and (table or len(chosen) > 1):
        title = f"{counted(len(chosen), 'run')} compared"
    template, values = _markdown(chosen) if suffix == ".md" else _page(chosen)
    metrics = metric_names(summaries)
    text = render(
        template, summaries=summaries, metrics=metrics, title=title, table=table, **values
    )
    write_whole(path, text, chosen)


def _page(runs: Sequence[Run]) -> tuple[str, dict[str, Any]]:
    return "report.html", {
        "data": page_data(runs),
        "style": _static("report.css"),
        "library": f"/*\n{_static('d3.LICENSE')}*/\n{_static('d3.min.js')}",
        "script": "\n".join(map(_static, _SCRIPTS)),
    }


def _markdown(runs: Sequence[Run]) -> tuple[str, dict[str, Any]]:
    diagrams = [to_mermaid(run, run.lineage(limit=MARKDOWN_LINEAGE)) for run in runs]
    return "report.md", {"diagrams": diagrams}


def notebook_html(run: Run) -> str:
    return render("notebook.html", summary=summarise(run))


def _static(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")
