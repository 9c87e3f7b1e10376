"""Curves and bars in the terminal."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from ..model.output import Floats
from . import render
from .columns import Columns

WIDEST = 110
COLOURS = ("cyan", "magenta", "green", "red", "blue", "yellow")
MARKS = "•x+o*#"

_ANSI = {"red": 1, "green": 2, "yellow": 3, "blue": 4, "magenta": 5, "cyan": 6}
_LEVELS = "▁▂▃▄▅▆▇█"
_EIGHTHS = " ▏▎▍▌▋▊▉"

Curve = tuple[Sequence[float], Sequence[float | None]]


def sparkline(values: Sequence[float | None], width: int = 40) -> str:
    known = np.array([value for value in values if value is not None], float)
    if len(known) > width:
        known = known[np.linspace(0, len(known) - 1, width).round().astype(int)]
    if not len(known):
        return ""
    levels = (known - known.min()) / (np.ptp(known) or 1) * (len(_LEVELS) - 1)
    return "".join(_LEVELS[round(level)] for level in levels)


def bar(share: float, width: int, style: str = "cyan") -> Text:
    whole, part = divmod(round(min(abs(share), 1) * width * 8), 8)
    return Text(("█" * whole + _EIGHTHS[part]).rstrip(), style)


@dataclass(frozen=True)
class Plot:
    """Labelled curves, as wide as there is room. `cursor` marks a place on the x axis."""

    curves: Mapping[str, Curve]
    title: str = ""
    x_label: str = ""
    log_y: bool = False
    height: int = 16
    cursor: float | None = None
    legend: bool = True

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = min(options.max_width, WIDEST)
        points = {label: self._points(curve, width) for label, curve in self.curves.items()}
        points = {label: each for label, each in points.items() if each.size}
        if self.title:
            yield render.heading(self.title)
        if not points:
            yield render.hint("Nothing to plot yet.")
            return
        # Without colour, curves are told apart by their marks.
        marked = len(points) > 1 and (console.no_color or not console.is_terminal)
        drawing = Text.from_ansi(self._draw(list(points.values()), width, marked), no_wrap=True)
        for line in drawing.split():
            line.rstrip()
            yield line
        if self.x_label:
            yield render.hint(self.x_label.center(width).rstrip())
        if self.legend and list(points) != [self.title]:
            yield Columns(
                [
                    (Text(_cycle(MARKS, i) if marked else "━", _cycle(COLOURS, i)), render.rule(s))
                    for i, s in enumerate(points)
                ]
            )

    def _points(self, curve: Curve, width: int) -> Floats:
        """What can be drawn, on the axes' scales; shape (2, points)."""
        points = np.array(curve, float).reshape(2, -1)
        if self.log_y:
            with np.errstate(all="ignore"):
                points[1] = np.log10(points[1])
        points = points[:, np.isfinite(points).all(axis=0)]
        if points.shape[1] <= 4 * width:
            return points
        # The extremes of each half column look the same as all the points.
        xs, ys = points
        column = ((xs - xs.min()) / (np.ptp(xs) or 1) * 2 * width).astype(int)
        order = np.lexsort((ys, column))
        edges = np.flatnonzero(np.diff(column[order]))
        return points[:, np.unique([0, len(xs) - 1, *order[[0, -1, *edges, *(edges + 1)]]])]

    def _draw(self, curves: list[Floats], width: int, marked: bool) -> str:
        import plotext

        figure = plotext.figure
        figure.clear()
        plotext.terminal.limit(False, False)
        figure.plot_size(width, self.height)
        figure.theme("colorless")
        for index, (xs, ys) in enumerate(curves):
            colour = plotext.pixel(foreground=_ANSI[_cycle(COLOURS, index)])
            marker = plotext.marker(_cycle(MARKS, index) if marked else "braille", colour)
            figure.draw(figure.signal(xs.tolist(), ys.tolist(), marker=marker).lines())
        xs, ys = np.concatenate(curves, axis=1)
        _rule(figure.ruler("x"), xs, False, width // 16)
        _rule(figure.ruler("y"), ys, self.log_y, max(self.height // 3, 2))
        if self.cursor is not None:
            figure.line(self.cursor, orientation="vertical", pixel=plotext.pixel(foreground=3))
        return str(figure.build().string()).rstrip("\n")


def _cycle(choices: Sequence[str], index: int) -> str:
    return choices[index % len(choices)]


def _rule(ruler: Any, values: Floats, log: bool, most: int) -> None:
    """Put ticks at round numbers."""
    low, high = float(values.min()), float(values.max())
    if high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    rough = (high - low) / max(most, 2)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * multiple for multiple in (1, 2, 5, 10, 20) if unit * multiple >= rough)
    if log and high - low >= 2:
        step = max(step, 1)
    ticks = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    ticks = ticks if len(ticks) > 1 else [low, high]
    ruler.lim(low, high)
    ruler.ticks(ticks, [render.number(10**tick if log else tick) for tick in ticks])
