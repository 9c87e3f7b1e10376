"""Families of features. Nothing here recurses, since a line of descent can be very long."""

from collections import defaultdict
from collections.abc import Iterator

from ..model.errors import InputError
from ..store import FeatureRecord
from .results import Relative
from .view import View
from .words import Edits

Children = dict[int | None, list[int]]


def descendants(view: View, id: int) -> set[int]:
    children = _children(view)
    return {each for each, _ in _walk(children, children[id], 0)}


def lineage(view: View, id: int | None, depth: int | None, limit: int | None) -> list[Relative]:
    if (depth is not None and depth < 0) or (limit is not None and limit < 1):
        raise InputError("A lineage needs a depth of 0 or more and a limit of 1 or more.")
    children = _children(view)
    stem = [] if id is None else _ancestors(view, view.find(id).id)
    depths = {each: level for level, each in enumerate(stem)}
    depths.update(_walk(children, children[id], len(stem)))
    shown = set(depths)
    if depth is not None:
        shown = {each for each, level in depths.items() if level < max(len(stem), 1) + depth}
    if limit is not None and len(shown) > limit:
        shown = _foremost(view, shown, set(stem), limit)
    hidden = _hidden(view, list(depths), shown)
    records = {record.id: record for record in view.store.features(view.record, shown)}
    edits = Edits(view.vocabulary)
    return [
        Relative(
            **vars(view.describe(records[each])),
            depth=level,
            added=added(edits, records[each], records),
            hidden=hidden[each],
        )
        for each, level in depths.items()
        if each in shown
    ]


def added(edits: Edits, record: FeatureRecord, records: dict[int, FeatureRecord]) -> str:
    """What a feature's rule has over that of its parent, which is among `records`."""
    parent = None if record.parent is None else records[record.parent]
    # Ancestors from before a fork may have no pattern in this run's bits.
    if parent is None or not parent.pattern or not record.pattern:
        return record.rule
    return edits.between(parent.pattern, record.pattern)


def _ancestors(view: View, id: int) -> list[int]:
    """From the root down to the feature itself."""
    line = [id]
    while (parent := view.parents[line[-1]]) is not None:
        line.append(parent)
    return line[::-1]


def _children(view: View) -> Children:
    """Youngest first."""
    children: Children = defaultdict(list)
    for id in sorted(view.parents, reverse=True):
        children[view.parents[id]].append(id)
    return children


def _walk(children: Children, tops: list[int], depth: int) -> Iterator[tuple[int, int]]:
    """Each feature with its depth, parents first and elder siblings' families before younger."""
    stack = [(top, depth) for top in tops]
    while stack:
        id, depth = stack.pop()
        yield id, depth
        if id in children:
            stack.extend([(child, depth + 1) for child in children[id]])


def _foremost(view: View, among: set[int], chosen: set[int], limit: int) -> set[int]:
    """Add to `chosen` the most important features, with their ancestors, while they fit."""
    live = sorted(view.importance, key=view.importance.__getitem__, reverse=True)
    too_far: set[int] = set()
    for id in [*filter(among.__contains__, live), *sorted(among.difference(live))]:
        if len(chosen) >= limit:
            break
        line: list[int] = []
        link: int | None = id
        while link is not None and link not in chosen and link not in too_far:
            line.append(link)
            link = view.parents[link]
        room = 0 if link in too_far else limit - len(chosen)
        if len(line) <= room:
            chosen.update(line)
        else:
            too_far.update(line[: len(line) - room])
    return chosen


def _hidden(view: View, order: list[int], shown: set[int]) -> dict[int | None, int]:
    """For each shown feature, how many were left out below it before any other shown one."""
    hidden: dict[int | None, int] = defaultdict(int)
    parents = view.parents
    for id in reversed(order):
        if id not in shown:
            hidden[parents[id]] += 1 + hidden.get(id, 0)
    return hidden
