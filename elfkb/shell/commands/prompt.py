"""The REPL, and finding your way."""

from pathlib import Path
from typing import TextIO

import click

from ...model.errors import InputError
from .. import help_views, registry, render, views
from ..params import COMMAND, EXISTING_FILE
from ..registry import command
from ..result import Result
from ..session import Session


@command("Session", "repl", "repl --script tour.elf")
@click.option(
    "--script",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="Run this file's commands, a line each, and stop at the first that fails.",
)
def repl(session: Session, script: TextIO | None) -> Result:
    """Open the REPL, as `elfkb` alone does, or run a script of commands."""
    from ..repl import converse, perform

    if session.format != "view":
        raise InputError("The REPL takes no --json. Put it after the commands that you type.")
    if "run" in session.given:
        session.move(session.at())
    elif session.kb != session.place.kb:
        session.place.kb, session.place.selector = session.kb, None
    if script:
        with script:
            return Result(status=perform(session.place, script.readlines(), script.name))
    if session.place.in_repl:
        raise InputError("This is the REPL already. `repl --script FILE` runs a file from here.")
    return Result(status=converse(session.place))


@command("Session", "open other.db", name="open", run=False)
@click.argument("file", type=EXISTING_FILE)
def open_file(session: Session, file: Path) -> Result:
    """Move the REPL to another knowledge base."""
    session.given["kb"] = file
    runs = session.knowledge().runs()
    if not runs:
        session.place.kb, session.place.selector = file, None
        return Result(runs, lambda: render.hint("It has no runs yet."))
    run = session.at()
    session.move(run)
    return Result(runs, lambda: views.place(run))


@command("Session", "pager off", run=False)
@click.argument("setting", type=click.Choice(["on", "off"]))
def pager(session: Session, setting: str) -> Result:
    """Say whether the REPL shows long output through $PAGER."""
    session.place.paging = setting == "on"
    return Result({"pager": setting}, lambda: f"The pager is {setting}.")


@command("Session", "help", "help rank", "help train table", name="help", run=False)
@click.argument("words", type=COMMAND, nargs=-1, metavar="[COMMAND]")
def get_help(session: Session, words: tuple[str, ...]) -> Result:
    """List the commands, or explain one with examples."""
    lead = "" if session.place.in_repl else "elfkb "
    if not words:
        pages = [help_views.Page.of(each) for each in registry.commands().values()]
        return Result(pages, lambda: help_views.overview(pages, lead))
    found = registry.find(words[0])
    try:
        further = found.options_for(words[1:], session)
    except InputError:
        if words[1:]:
            raise
        further = []  # Help is wanted most when there is no run yet.
    page = help_views.Page.of(found, further)
    return Result(page, lambda: help_views.page(page, lead))


@command("Session", "version", run=False)
def version(session: Session) -> Result:
    """Print elfkb's version."""
    from importlib.metadata import version

    return Result({"version": version("elfkb")}, lambda: f"elfkb {version('elfkb')}")


@command("Session", "quit", name="quit", run=False)
def leave(session: Session) -> Result:
    """Leave the REPL, as `exit` and Ctrl-D do."""
    session.place.leaving = True
    return Result()
