"""Commands that write a run out for others: export and report."""

import json
from pathlib import Path

import click

from ...model.errors import InputError
from .. import render
from ..params import FEATURE, FILE, RUN
from ..registry import command
from ..result import Result
from ..session import Session

FORMATS = ("json", "csv", "dot", "mermaid", "graphml", "python", "sql", "c")


@command("Sharing", "export python -o model.py", "export dot --family 3", "export sql")
@click.argument("format", type=click.Choice(FORMATS, case_sensitive=False), metavar="FORMAT")
@click.option("-o", "--output", type=FILE, help="The file to write. Default: standard output.")
@click.option("--family", type=FEATURE, help="Only this feature, its ancestors and descendants.")
@click.option("--limit", type=click.IntRange(1), help="Only the most important of the lineage.")
@click.option("--probability", metavar="CLASS", help="For sql: this class's probability.")
def export(
    session: Session,
    format: str,
    output: Path | None,
    family: int | None,
    limit: int | None,
    probability: str | None,
) -> Result:
    """Write the lineage as data or a graph, or the model as code.

    FORMAT is json, csv, dot, mermaid or graphml for the lineage, and python, sql or c for
    the model. The sql export is one expression over the table's own columns.
    """
    from ...export.files import write_whole
    from ...export.formats import export_text

    run = session.at()
    text = export_text(run, format, family=family, limit=limit, probability=probability)
    if output is None or str(output) == "-":
        data = json.loads(text) if format == "json" else {"format": format, "text": text}
        return Result(data, raw=text)
    write_whole(output, text, [run])
    return _written(output)


@command("Sharing", "report -o run.html", "report -o runs.md first second@10")
@click.argument("runs", nargs=-1, type=RUN)
@click.option("-o", "--output", type=FILE, required=True, help="A .html or .md file.")
@click.option("--sweep", metavar="NAME", help="Add every run of this sweep.")
def report(session: Session, runs: tuple[str, ...], output: Path, sweep: str | None) -> Result:
    """Write a report to send on: one offline web page, or Markdown.

    Given several RUNS, it compares them and overlays their curves.
    """
    from ...export.report import write_report

    names = [*filter(None, [session.given.get("run")]), *runs]
    if sweep is not None:
        if not (members := session.knowledge().store.runs(sweep)):
            raise InputError(f"No sweep {sweep!r}. Run runs to see what there is.")
        names += [member.name for member in members]
    write_report([session.at(name) for name in dict.fromkeys(names)] or session.at(), output)
    return _written(output)


def _written(file: Path) -> Result:
    return Result({"file": file}, view=lambda: render.text(f"Wrote {file}."))
