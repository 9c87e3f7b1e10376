"""How one feature and its family are shown."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rich.constrain import Constrain
from rich.text import Text

from ..model.variables import Numbers
from . import boards, render, views
from .charts import sparkline
from .columns import Branch

if TYPE_CHECKING:
    from ..history.results import Feature, Profile, Relative, Weight, Why, Xray
    from ..model.vocabulary import Vocabulary

DEEPEST = 12
"""The most generations that a family tree indents."""
LONGEST_PATTERN = 160


def _title(id: int, rule: str) -> Text:
    return Text.assemble((f"Feature {id}: ", "bold"), render.rule(rule))


def profile(vocabulary: "Vocabulary", found: "Profile") -> list[Any]:
    feature, trace = found.feature, found.trace
    long = vocabulary.bit_count > LONGEST_PATTERN
    values = {
        "weight": _weights(feature.weight),
        "covers": f"{render.percent(feature.coverage)} of lessons",
        "importance": feature.importance,
        "warp": feature.warp,
        "born": _birth(feature),
        "deleted": None if feature.died is None else f"at frame {feature.died}",
        "children": feature.offspring,
        "trace": _trace(trace.frames, trace.values),
        "pattern": _runs(found.pattern, "#", long),
        "hex": _runs(found.hex, "f", long),
    }
    drawn = boards.board(found.board), boards.caption(vocabulary)
    return [_title(feature.id, feature.rule), *drawn, render.fields(values)]


def _weights(weight: "Weight | None") -> Text | None:
    if not isinstance(weight, dict):
        return None if weight is None else render.signed(weight)
    return render.listed(
        Text.assemble(render.text(f"{name} "), render.signed(each)) for name, each in weight.items()
    )


def _birth(feature: "Feature") -> str:
    origin = "" if feature.parent is None else f" from {feature.parent}"
    return f"at frame {feature.born}, {feature.kind}{origin}"


def _trace(frames: list[int], values: list[float | None]) -> Text | None:
    known = [(f, value) for f, value in zip(frames, values, strict=True) if value is not None]
    if len(known) < 2:
        return None
    (first, start), (last, end) = known[0], known[-1]
    return Text.assemble(
        f"{render.number(start, signed=True)} ",
        (sparkline(values, 28), "cyan"),
        f" {render.number(end, signed=True)}",
        (f"  frames {first}-{last}", "dim"),
    )


def _runs(marks: str, blank: str, long: bool) -> Text:
    """A long pattern with its stretches of `blank` counted, as in `#{120}0#{7}`."""
    if long:
        marks = re.sub(f"{blank}{{8,}}", lambda run: f"{blank}{{{len(run[0])}}}", marks)
    result = Text(marks)
    result.highlight_regex(rf"({blank}(\{{\d+\}})?)+", "dim")
    return result


def xray(vocabulary: "Vocabulary", found: "Xray", top: int, several: bool) -> list[Any]:
    when = f"Bit errors at frame {found.frame} ({found.source}); warp {render.number(found.warp)}"
    parts: list[Any] = [_title(found.id, found.rule), render.hint(when)]
    legend = "+ predictions were too low there, - too high"
    if several:
        legend = "Each is the error of the class with the largest there: + too low, - too high"
    # The other bits mirror these: `<= t` for `> t`, and `not v` for `v`.
    _, low, _, negated = vocabulary.bits
    numeric = {each.name for each in vocabulary.variables if isinstance(each, Numbers)}
    bits = [b for b in found.bits if negated[b.bit] or (b.variable in numeric and not low[b.bit])]
    hottest = sorted((bit for bit in bits if bit.error), key=lambda bit: -abs(bit.error))
    if not hottest:
        return [*parts, "They are all zero: nothing is left to correct in the states it covers."]
    lines = [
        {"bit": Text(str(bit.bit), justify="right"), "error": render.signed(bit.error)}
        | {"where": f"{bit.variable}: {bit.value}", "a 0 there demands": render.rule(bit.condition)}
        for bit in hottest[:top]
    ]
    return [
        *parts,
        boards.board(found.board, heat=True) or boards.heat_map(bits, most=2 * top),
        render.hint(legend),
        "",
        render.table(lines),
    ]


def why(found: "Why") -> list[Any]:
    feature = found.feature
    story = [Constrain(render.text(sentence), render.PROSE) for sentence in found.story]
    parts: list[Any] = [_title(feature.id, feature.rule), *story]
    if found.runners_up:
        field = [(feature.parent, feature.rule, found.merit, "won")]
        field += [(each.parent, each.rule, each.merit, "") for each in found.runners_up]
        rows = [(Text(mark, "green"), merit, parent, rule) for parent, rule, merit, mark in field]
        parts += ["", render.grid(["", found.merit_name, "parent", "rule"], rows)]
        if found.merit is not None and found.runners_up[0].merit > found.merit:
            parts.append(
                render.hint("Rivals are rated after the round's births, so may rate higher.")
            )
    return parts


def lineage(family: "Sequence[Relative]", chosen: int | None) -> list[Any]:
    lines = []
    for relative, (first, rest) in zip(family, _guides(family), strict=True):
        style = "reverse" if relative.id == chosen else "" if relative.died is None else "dim"
        words = render.rule(relative.rule, "" if relative.died is None else "dim")
        if relative.died is not None:
            words.append(f" †{relative.died}", "dim")
        elif relative.parent:
            words.highlight_words(re.split(", | and ", render.visible(relative.added)), "bold")
        if relative.hidden:
            words.append(f"  (+{relative.hidden:,} more)", "dim")
        lines.append(
            {"id": Text(str(relative.id), style, justify="right")}
            | views.weight_cells(relative.weight)
            | {"born": relative.born, "rule": Branch(first, rest, words)}
        )
    hidden = any(relative.hidden for relative in family)
    table = render.table(lines, max(lines, key=len).keys())
    notes = ["† gives the frame of a deletion."] * any(each.died is not None for each in family)
    notes += ["`lineage ID` opens a branch."] * hidden
    return [table, render.hint(" ".join(notes)) if notes else None]


def _guides(family: "Sequence[Relative]") -> Iterator[tuple[str, str]]:
    """The lines to the left of each relative's first row of text, and of its other rows."""
    last_child = {relative.parent: relative.id for relative in family}
    trunk: list[str] = []
    for relative in family:
        if not relative.depth:
            yield "", ""
            continue
        is_last = last_child[relative.parent] == relative.id
        trunk[relative.depth - 1 :] = ["  " if is_last else "│ "]
        above = "".join(trunk[-DEEPEST:-1])
        if relative.depth > DEEPEST:
            above = f"…{relative.depth:<3}{above[4:]}"
        below = "".join(trunk[-DEEPEST:]) + ("│ " if relative.id in last_child else "  ")
        yield f"{above}{'└' if is_last else '├'}─ ", below
