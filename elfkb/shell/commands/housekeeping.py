"""Keeping a knowledge base in order."""

import sys
from pathlib import Path

import click

from ...model.errors import InputError
from .. import render
from ..params import EXISTING_FILE, RUN_NAME
from ..registry import command
from ..result import Result
from ..session import Session


@command("Runs", "rename early first-steps")
@click.argument("names", type=RUN_NAME, nargs=-1, required=True, metavar="[OLD] NEW")
def rename(session: Session, names: tuple[str, ...]) -> Result:
    """Rename a run, by default the current one."""
    from ...store import rename

    if len(names) > 2:
        raise click.UsageError("Give the old name and the new. Quote a name that has spaces.")
    old, new = session.at(*names[:-1]).name, names[-1]
    rename(session.kb, old, new)
    if session.stands_in(old):
        session.place.selector = str(session.place.selector).replace(old, new, 1)
    return Result({"old": old, "name": new}, lambda: render.text(f"Renamed {old} to {new}."))


@command("Runs", "delete mine --yes")
@click.argument("names", type=RUN_NAME, nargs=-1, metavar="NAME...")
@click.option("--yes", "-y", is_flag=True, help="Don't ask.")
def delete(session: Session, names: tuple[str, ...], yes: bool) -> Result:
    """Delete runs for good, after asking. Their forks stay whole."""
    from ...store import delete

    if not (names := names or tuple(filter(None, [session.given.get("run")]))):
        raise InputError("Name the run to delete. `runs` lists them.")
    if any("@" in name for name in names):
        raise InputError("Only a whole run can be deleted. Leave out the @FRAME.")
    doomed = {run.name: run.record.frames for run in map(session.at, names)}
    listed = ", ".join(f"{name} ({render.counted(n, 'frame')})" for name, n in doomed.items())
    if not yes and not _agrees(session, f"Delete {listed} for good? [y/N] "):
        return Result({"deleted": []}, lambda: "Nothing was deleted.", status=1)
    for name in doomed:
        delete(session.kb, name)
        if session.stands_in(name):
            session.place.selector = None
    return Result({"deleted": list(doomed)}, lambda: render.text(f"Deleted {listed}."))


def _agrees(session: Session, question: str) -> bool:
    refusal = InputError("Nothing was deleted, as nobody answered. Add --yes to delete unasked.")
    # In a piped REPL, the next line is a command and not an answer.
    if session.place.in_repl and not sys.stdin.isatty():
        raise refusal
    try:
        return session.ask(question).strip().lower() in ("y", "yes")
    except EOFError:
        raise refusal from None


@command("Runs", "check", run=False)
def check(session: Session) -> Result:
    """Verify the file, and every run's frames and lineage. Exits with 1 if it finds a fault."""
    with session.progress("Checking"):
        problems = session.knowledge().store.check()
    verdict = f"has {render.counted(len(problems), 'problem')}:" if problems else "is sound."
    return Result(
        {"ok": not problems, "problems": problems},
        lambda: [render.text(f"{session.kb} {verdict}"), *map(render.text, problems)],
        status=1 if problems else 0,
    )


@command("Runs", "merge other.db", "merge other.db --only demo", run=False, table=True)
@click.argument("files", type=EXISTING_FILE, nargs=-1, required=True, metavar="FILE...")
@click.option("--only", metavar="NAME", help="Copy just this run.")
def merge(session: Session, files: tuple[Path, ...], only: str | None) -> Result:
    """Copy the runs of other knowledge bases into this one.

    A run that is already here is skipped, and one whose name is taken gets a suffix.
    """
    from ...store import merge

    with session.progress("Merging"):
        merged = merge(session.kb, files, only)
    rows = [
        (str(each.source), each.name, each.new_name or render.hint("already here"))
        for each in merged
    ]
    return Result(merged, lambda: render.grid(["from", "run", "copied as"], rows))
