"""Many runs, as they are shown."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rich.text import Text

from . import render
from .charts import bar

if TYPE_CHECKING:
    from ..history.compare import Comparison, Estimate
    from ..history.stability import Stability
    from ..train.sweeps import Sweep

AXIS = 30
"""The width of an interval's drawing."""
SIDE_BY_SIDE = 3
"""Up to this many settings are columns; more are rows."""


def sweep(done: "Sweep", found: "Comparison | None", spelled: Callable[..., str]) -> list[Any]:
    earlier = sum(run.state == "earlier" for run in done.runs)
    line = f"{done.name}: {len(done.runs) - len(done.failed):,} of {len(done.runs):,} runs finished"
    view: list[Any] = [render.heading(line + f", {earlier:,} of them earlier" * bool(earlier))]
    if done.failed:
        view += ["", render.table(done.failed, {"name": "failed", "message": "why"})]
    if found:
        steps = f"Next: {spelled('stability', done.name)}"
        view += ["", *comparison(found), "", render.hint(steps)]
    return view


def comparison(found: "Comparison") -> list[Any]:
    table = found.table()
    lines: list[Any] = [table.columns, *table.rows]
    if len(found.settings) <= SIDE_BY_SIDE:
        labels, *rows = zip(*lines, strict=True)
        tables: list[Any] = [render.grid(["", *labels[1:]], rows)]
    else:  # A few metrics at a time, so that each table fits a narrow screen.
        tables = []
        for start in range(1, len(table.columns), SIDE_BY_SIDE):
            labels, *rows = [(line[0], *line[start : start + SIDE_BY_SIDE]) for line in lines]
            tables += [Text()] * (start > 1) + [render.grid(labels, rows)]
    return [*tables, render.hint("Means over the seeds, ± half their 95% interval.")]


def intervals(found: "Comparison", metric: str) -> list[Any]:
    """Each setting's interval and mean, on one axis."""
    drawn = {each.label: each.metrics[metric] for each in found.settings if metric in each.metrics}
    ends = [value for each in drawn.values() for value in _ends(each)]
    low, high = min(ends), max(ends)
    rows = []
    for label, estimate in drawn.items():
        left, middle, right = (
            round((value - low) / (high - low or 1) * (AXIS - 1)) for value in _ends(estimate)
        )
        line = " " * left + "─" * (middle - left) + "●" + "─" * (right - middle)
        rows.append([label, estimate.mean, Text(line, "cyan", no_wrap=True)])
    first, last = render.number(low), render.number(high)
    return [render.grid([metric, "mean", first + last.rjust(AXIS - len(first))], rows)]


def _ends(estimate: "Estimate") -> tuple[float, float, float]:
    mean, low, high = estimate.mean, estimate.low, estimate.high
    return mean if low is None else low, mean, mean if high is None else high


def stability(found: "Stability", total: int) -> list[Any]:
    if not found.rules:
        return [render.hint("These runs hold no rules but the root.")]
    rows = [
        {
            "runs": Text.assemble(f"{each.runs}/{len(found.runs)} ", bar(each.share, 5)),
            "weight": render.signed(each.weight),
            "sd": each.deviation,
            **({"class": each.label} if each.label else {}),
            "coverage": render.percent(each.coverage),
            "rule": each.rule,
        }
        for each in found.rules
    ]
    more = [render.hint(f"{len(rows):,} of {total:,} rules. --all shows the rest.")]
    return [render.table(rows), *more * (total > len(rows))]
