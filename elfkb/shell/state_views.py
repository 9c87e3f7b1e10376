"""How a state's prediction, and the reasons for it, are shown."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rich.console import Group
from rich.text import Text

from ..history.results import magnitude
from ..model.variables import category_text, is_missing
from . import boards, render, views
from .charts import bar
from .columns import Columns

if TYPE_CHECKING:
    from ..decide.decision import Decision
    from ..history.results import Change, Contrast, Contribution, Explanation, Weight
    from ..history.run import Run

MOST_VARIABLES = 40
LONGEST_NOTATION = 40


def explanation(
    run: "Run", found: "Explanation", record: Mapping[str, Any], picture: str | None, top: int
) -> list[Any]:
    drawn = boards.board(found.board) or (render.lines(picture) if picture else None)
    outcome = {"prediction": _prediction(run, found)}
    if run.output.name in record:
        outcome["in the file"] = render.text(_raw(record[run.output.name]))
    return [
        views.place(run),
        drawn or _values(found, record),
        boards.caption(run.vocabulary),
        "",
        _sum(found.contributions, found.score, "score", _likeliest(found), top),
        "",
        render.fields(outcome),
    ]


def _raw(value: Any) -> str:
    return "missing" if is_missing(value) else category_text(value).removesuffix(" 00:00:00")


def _value(name: str, found: "Explanation", record: Mapping[str, Any]) -> str:
    return _raw(record[name]) if name in record else found.state[name]


def _values(found: "Explanation", record: Mapping[str, Any]) -> Columns:
    pairs = []
    for name in list(found.state)[:MOST_VARIABLES]:
        value = _value(name, found, record).replace(", <=", " and <=")
        sign = " " if value[:1] in "<>" else "="
        pairs.append(Text.assemble(render.hint(name + sign), render.text(value)))
    if hidden := len(found.state) - len(pairs):
        pairs.append(render.hint(f"and {hidden:,} more"))
    return Columns([[render.listed(pairs)]])


def _likeliest(found: "Explanation") -> list[str]:
    chances = found.probabilities or {}
    return sorted(chances, key=lambda name: -chances[name])[: views.CLASSES_ACROSS]


def _prediction(run: "Run", found: "Explanation") -> Text:
    words = Text.assemble(render.text(f"{run.output.name} = "), render.cell(found.prediction))
    words.stylize("bold")
    if chances := found.probabilities:
        listed = ", ".join(f"{name} {render.percent(chances[name])}" for name in _likeliest(found))
        words.append_text(render.text(f"  ({listed})"))
    links = {"squash": "tanh of the score"}
    if run.output.link == "logistic":
        links["logistic"] = f"the score is the log-odds of {run.output.classes[1]}"
    if run.output.link in links:
        words.append_text(render.hint(f"  {links[run.output.link]}"))
    return words


def _sum(
    terms: "Sequence[Contribution]", total: "Weight", name: str, classes: list[str], top: int
) -> Any:
    """The largest terms, then the rest in one line, so that the column adds up."""

    def cells(weight: "Weight", style: str = "") -> dict[str, Any]:
        if isinstance(weight, dict):
            return views.class_cells(weight, classes, style)
        return views.weight_cells(weight, style=style)

    ordered = sorted(terms, key=lambda term: (term.id != 0, -magnitude(term.weight)))
    shown, rest = (ordered, []) if len(ordered) <= top + 1 else (ordered[:top], ordered[top:])
    largest = max((magnitude(term.weight) for term in shown), default=0) or 1
    lines = [
        {"id": term.id, **cells(term.weight), **_bar(term.weight, largest), "rule": term.rule}
        for term in shown
    ]
    if rest:
        others = render.hint(f"{len(rest):,} smaller features; --top lists more")
        lines.append({"id": None, **cells(_total([term.weight for term in rest])), "rule": others})
    lines.append({"id": None, **cells(total, "bold"), "rule": render.heading(f"= {name}")})
    return render.table(lines, lines[0].keys())


def _bar(weight: "Weight", largest: float) -> dict[str, Text]:
    if isinstance(weight, dict):
        return {}
    return {"": bar(weight / largest, 8, "green" if weight > 0 else "red")}


def _total(weights: list[Any]) -> "Weight":
    if isinstance(weights[0], dict):
        return {name: sum(weight[name] for weight in weights) for name in weights[0]}
    return sum(weights)


def _negated(term: "Contribution") -> "Contribution":
    weight = term.weight
    return replace(
        term, weight={k: -v for k, v in weight.items()} if isinstance(weight, dict) else -weight
    )


def contrast(
    run: "Run", found: "Contrast", records: Sequence[Mapping[str, Any]], top: int
) -> list[Any]:
    sides = list(zip((found.first, found.second), records, strict=True))
    differing = [
        name for name, label in found.first.state.items() if label != found.second.state[name]
    ]
    rows: list[list[Any]] = [[name, *(_value(name, *side) for side in sides)] for name in differing]
    rows.append([render.heading("prediction"), *(_verdict(side) for side, _ in sides)])
    terms = [replace(term, rule=f"first: {term.rule}") for term in found.only_first]
    terms += [replace(_negated(term), rule=f"second: {term.rule}") for term in found.only_second]
    classes = list(dict.fromkeys(_likeliest(found.first)[:2] + _likeliest(found.second)[:1]))
    head = [views.place(run), render.grid(["", "first", "second"], rows), ""]
    if not terms:
        return [*head, "The same features cover both."]
    return [
        *head,
        render.hint("The features that cover only one of them, as they count for the first:"),
        _sum(terms, found.difference, "first score less second", classes, top),
    ]


def _verdict(found: "Explanation") -> Text:
    if not isinstance(found.prediction, str) or not found.probabilities:
        return render.heading(str(render.cell(found.prediction)))
    return render.heading(
        f"{found.prediction} {render.percent(found.probabilities[found.prediction])}"
    )


def decision(found: "Decision", top: int) -> list[Any]:
    brief = all(len(each.state) <= LONGEST_NOTATION for each in found.successors)
    moves = [
        {"": Text("" if index else "best", "green"), "move": each.move + " (the end)" * each.ended}
        | {"value": render.signed(each.value)}
        | ({"leads to": each.state} if brief else {})
        for index, each in enumerate(found.successors)
    ]
    parts: list[Any] = ["", render.table(moves, title="Moves, valued for the player to move")]
    if not found.differences:
        return parts
    best, second = (each.move for each in found.successors[:2])
    after = {"best": best, "next": second, "both": "both"}
    lines = [
        {"id": each.id, "effect": render.signed(each.effect), "after": after[each.covers]}
        | {"rule": each.rule}
        for each in found.differences[:top]
    ]
    rest = views.more(len(lines), len(found.differences), "feature", "--top lists more")
    title = f"Why {best} rather than {second} (+ favours {best})"
    return [*parts, "", render.table(lines, title=title), rest]


def blame(changes: "Sequence[Change]") -> Any:
    if not changes:
        return render.hint("The prediction has not changed since frame 0.")
    largest = max(abs(change.change) for change in changes) or 1
    parts: list[Any] = []
    for change in changes:
        what = f"p({change.label})" if change.label else "prediction"
        jump = f"{what} {render.number(change.before)} → {render.number(change.after)} "
        colour = "green" if change.change > 0 else "red"
        head = (f"frame {change.frame}  ", "bold"), render.text(jump)
        parts.append(Text.assemble(*head, bar(change.change / largest, 16, colour)))
        causes = [
            (
                Text(f"  {cause.id:>4}"),
                render.signed(_for(cause.change, change.label)),
                render.hint(f"{cause.event:<10}"),
                render.rule(cause.rule),
            )
            for cause in change.causes[:3]
        ]
        parts.append(Columns(causes, right=frozenset({0, 1})))
    return Group(*parts)


def _for(weight: "Weight", label: str | None) -> float:
    return weight[str(label)] if isinstance(weight, dict) else weight
