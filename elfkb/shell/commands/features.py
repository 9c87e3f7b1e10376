"""Finding features, and looking into one."""

from typing import Any

import click
from rich.text import Text

from ...history.results import BitError, Feature, VariableRank
from .. import feature_views, render, views
from ..charts import bar
from ..params import CONDITION, FEATURE, STATEMENT, VARIABLE, Count
from ..registry import command
from ..result import Result, field_names
from ..session import Session

RANK_KEYS = ("importance", "weight", "coverage", "warp", "age", "offspring", "variable")
COLUMNS = field_names(Feature)
SCREENFUL = 20
QUERY_ROWS = 200
SQL_ROWS = 1000


@command("Features", "rank", "rank --by coverage --top 5", "rank --by variable", table=True)
@click.option("--by", type=click.Choice(RANK_KEYS), default="importance", help="The order.")
@click.option("--top", type=Count(1), help=f"How many to list. Default: {SCREENFUL}.")
@click.option("--all", "everything", is_flag=True, help="List them all, with the root.")
def rank(session: Session, by: str, top: int | None, everything: bool) -> Result:
    """List the live features, the most important first.

    A state's score is the sum of the weights of the features that cover it. Importance is the
    weight's size times √(c(1−c)), where c is the share of lessons covered.
    """
    if top and everything:
        raise click.UsageError("Choose one of --top and --all.")
    run = session.at()
    # A program gets every row that it didn't ask to be spared.
    top = top or (None if everything or session.format != "view" else SCREENFUL)
    none = render.hint("No features yet, but the root.")
    if by == "variable":
        ranks = run.rank_variables()
        lines = [
            {"variable": each.variable, "features": each.features}
            | {"share": render.percent(each.share), "": bar(each.share / (ranks[0].share or 1), 30)}
            for each in ranks[:top]
        ]
        rest = views.more(len(lines), len(ranks), "variable", "--all lists them all")
        body = render.table(lines) if lines else none
        return Result(
            ranks[:top], lambda: [views.place(run), body, rest], columns=field_names(VariableRank)
        )
    found = run.rank(by, top, root=everything)
    rest = views.more(len(found), run.model.size, "feature", "--all lists them all")
    return Result(
        found,
        lambda: [views.place(run), views.features(found, by) if found else none, rest],
        columns=COLUMNS,
    )


@command(
    "Features",
    "query 'weight > 0 and conditions <= 2'",
    "query --descendants-of 1",
    "query --deleted",
    table=True,
)
@click.argument("expr", type=CONDITION, nargs=-1)
@click.option("--variable", type=VARIABLE, help="Only rules that mention this variable.")
@click.option("--descendants-of", type=FEATURE, help="Only this feature's descendants.")
@click.option("--deleted", is_flag=True, help="Look among the deleted features instead.")
@click.option("--all", "everything", is_flag=True, help=f"Show more than the first {QUERY_ROWS}.")
def query(
    session: Session,
    expr: tuple[str, ...],
    variable: str | None,
    descendants_of: int | None,
    deleted: bool,
    everything: bool,
) -> Result:
    """Filter features by an SQL condition.

    It may use id, parent, rule, weight, coverage, importance, warp, conditions, kind, born,
    died, age and offspring. In the REPL it needs no quotes around it.
    """
    top = None if everything or session.format != "view" else QUERY_ROWS + 1
    found = session.at().query(
        " ".join(expr), variable=variable, descendants_of=descendants_of, deleted=deleted, top=top
    )
    shown, count = found, render.hint(render.counted(len(found), "feature"))
    if len(found) == top:
        shown, count = found[:-1], render.hint(f"The first {QUERY_ROWS}; --all lists them all.")
    also = "died" if deleted else "born"
    return Result(
        found, lambda: [views.features(shown, also) if found else None, count], columns=COLUMNS
    )


@command(
    "Features",
    "sql 'select name, steps from runs'",
    "sql 'select frame, weight from weights where feature = 1 limit 5'",
    table=True,
)
@click.argument("statement", type=STATEMENT, nargs=-1, required=True)
def sql(session: Session, statement: tuple[str, ...]) -> Result:
    """Run read-only SQL on the knowledge base. Ctrl-C stops it.

    The view `current` holds the features as of the current frame; `weights` and `bit_errors`
    hold their histories as rows. `select name from sqlite_schema` lists the tables. On screen,
    only the first 1,000 rows show.
    """
    limit = SQL_ROWS + 1 if session.format == "view" else None
    knowledge = session.knowledge()
    source = session.at() if session.selector or knowledge.runs() else knowledge
    answer = source.sql(" ".join(statement), limit=limit)
    rows = [dict(zip(_distinct(answer.columns), row, strict=True)) for row in answer.rows]

    def view() -> list[Any]:
        cut = len(rows) > SQL_ROWS
        note = f"The first {SQL_ROWS:,} rows; --csv gives them all." if cut else None
        shown = [[_exact(value) for value in row] for row in answer.rows[:SQL_ROWS]]
        return [
            render.grid(answer.columns, shown),
            render.hint(note or render.counted(len(rows), "row")),
        ]

    return Result(rows, view, columns=answer.columns)


def _distinct(columns: tuple[str, ...]) -> list[str]:
    """A join may repeat a column's name, which a JSON object cannot."""
    repeats = [columns[:index].count(name) for index, name in enumerate(columns)]
    return [f"{name}:{n}" if n else name for name, n in zip(columns, repeats, strict=True)]


def _exact(value: object) -> object:
    if isinstance(value, float):
        return Text(f"{value:.8g}", justify="right")
    return render.hint(f"({len(value):,} bytes)") if isinstance(value, bytes) else value


@command("Features", "show 1")
@click.argument("id", type=FEATURE)
def show(session: Session, id: int) -> Result:
    """Show a feature: its rule, pattern, coverage and weight over time."""
    run = session.at()
    profile = run.show(id)
    data = vars(profile.feature) | {k: v for k, v in vars(profile).items() if k != "feature"}
    return Result(data, lambda: feature_views.profile(run.vocabulary, profile))


@command("Features", "xray 0", "xray 1 --top 20", table=True)
@click.argument("id", type=FEATURE)
@click.option("--top", type=Count(1), default=8, help="How many bits to spell out.")
def xray(session: Session, id: int, top: int) -> Result:
    """Draw a feature's bit errors as a heat map.

    They show where, among the states that it covers, predictions were too low (+) or too high
    (-). They are stored at the last checkpoint and whenever the feature has a child; the
    nearest to the current frame is drawn. With more than two classes, a bit has the error of
    whichever class it is largest for.
    """
    run = session.at()
    found = run.xray(id)
    if found is None:
        none = f"No bit errors are stored for feature {id}: it died childless, between checkpoints."
        return Result(None, lambda: render.text(none), [], field_names(BitError))
    several = run.output.width > 1
    return Result(
        found, lambda: feature_views.xray(run.vocabulary, found, top, several), rows=found.bits
    )


@command("Features", "why 1")
@click.argument("id", type=FEATURE)
def why(session: Session, id: int) -> Result:
    """Tell why a feature was born, what it beat, and why it died."""
    found = session.at().why(id)
    return Result(found, lambda: feature_views.why(found))


@command("Features", "lineage", "lineage 1 --depth 2", table=True)
@click.argument("id", type=FEATURE, required=False)
@click.option("--depth", type=Count(0), help="How many generations of descendants.")
@click.option("--top", type=Count(1), help="Keep the N most important features. Default: 30.")
@click.option("--all", "everything", is_flag=True, help="Leave none out.")
def lineage(
    session: Session, id: int | None, depth: int | None, top: int | None, everything: bool
) -> Result:
    """Draw the family tree, or one feature's ancestors and descendants.

    What a rule adds to its parent's is in bold. Deleted features are dimmed, with † and the
    frame of their death.
    """
    run = session.at()
    top = top or (None if everything or session.format != "view" else 30)
    family = run.lineage(id, depth=depth, limit=top)
    return Result(family, lambda: [views.place(run), *feature_views.lineage(family, id)])
