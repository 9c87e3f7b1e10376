"""Families of features. Nothing here recurses, since a line of descent can be very long."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..model.errors import InputError
from ..store import FeatureRecord
from .results import Relative
from .view import View
from .words import Edits

Children = dict[int | None, list[int]]


def ancestors(view: View, id: int) -> list[int]:
    """From the root down to the feature itself."""
    line = [id]
    while (parent := view.born[line[-1]].parent) is not None:
        line.append(parent)
    return line[::-1]


def descendants(view: View, id: int) -> set[int]:
    children = _children(view.born.values())
    return {each for each, _ in _walk(children, children[id])}


def family(view: View, id: int | None) -> list[FeatureRecord]:
    """A feature with its ancestors and descendants, or everyone, in order of id."""
    if id is None:
        return list(view.born.values())
    members = descendants(view, view.find(id).id).union(ancestors(view, id))
    return [view.born[member] for member in sorted(members)]


def lineage(view: View, id: int | None, depth: int | None, limit: int | None) -> list[Relative]:
    if (depth is not None and depth < 0) or (limit is not None and limit < 1):
        raise InputError("A lineage needs a depth of 0 or more and a limit of 1 or more.")
    children = _children(family(view, id))
    depths = dict(_walk(children, children[None]))
    stem = children[None] if id is None else ancestors(view, id)
    deepest = len(depths) if depth is None else depths[stem[-1]] + depth
    shown = {each for each, level in depths.items() if level <= deepest}
    if limit is not None and len(shown) > limit:
        shown = _foremost(view, shown, set(stem), limit)
    hidden = _hidden(view, list(depths), shown)
    edits = Edits(view.vocabulary)
    return [
        Relative(
            **vars(view.describe(view.born[each])),
            depth=level,
            added=added(view, edits, view.born[each]),
            hidden=hidden[each],
        )
        for each, level in depths.items()
        if each in shown
    ]


def added(view: View, edits: Edits, record: FeatureRecord) -> str:
    """What a feature's rule has over its parent's."""
    parent = None if record.parent is None else view.born[record.parent]
    # Ancestors from before a fork may have no pattern in this run's bits.
    if parent is None or not parent.pattern or not record.pattern:
        return record.rule
    return edits.between(parent.pattern, record.pattern)


def _children(records: Iterable[FeatureRecord]) -> Children:
    children: Children = defaultdict(list)
    for record in records:
        children[record.parent].append(record.id)
    return children


def _walk(children: Children, tops: list[int]) -> Iterator[tuple[int, int]]:
    """Each feature with its depth, parents first and elder siblings' families before younger."""
    stack = [(top, 0) for top in reversed(tops)]
    while stack:
        id, depth = stack.pop()
        yield id, depth
        stack.extend([(child, depth + 1) for child in reversed(children.get(id, ()))])


def _foremost(view: View, among: set[int], chosen: set[int], limit: int) -> set[int]:
    """Add to `chosen` the most important features, with their ancestors, while they fit."""
    importance = {feature.id: feature.importance or 0.0 for feature in view.live()}
    too_far: set[int] = set()
    for id in sorted(among, key=lambda id: (-importance.get(id, -1.0), id)):
        if len(chosen) >= limit:
            break
        line: list[int] = []
        link: int | None = id
        while link is not None and link not in chosen and link not in too_far:
            line.append(link)
            link = view.born[link].parent
        room = 0 if link in too_far else limit - len(chosen)
        if len(line) <= room:
            chosen.update(line)
        else:
            too_far.update(line[: len(line) - room])
    return chosen


def _hidden(view: View, order: list[int], shown: set[int]) -> dict[int | None, int]:
    """For each shown feature, how many were left out below it before any other shown one."""
    hidden: dict[int | None, int] = defaultdict(int)
    for id in reversed(order):
        if id not in shown:
            hidden[view.born[id].parent] += 1 + hidden[id]
    return hidden
