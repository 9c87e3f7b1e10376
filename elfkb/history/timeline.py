"""A run through time: its events, its curves, and the difference between two moments."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ..model.errors import InputError, unknown
from ..model.output import Floats
from .results import Diff, Difference, Event, Series, magnitude
from .view import View, inherited, thinned

FRAME_SERIES = ("error", "squared_error", "features", "corrections")

_EVENT_ORDER = {"born": 0, "deleted": 1, "note": 2}


def events(view: View, first: int, last: int) -> list[Event]:
    frames = {frame.number: frame for frame in view.store.frames(view.record, first, last)}
    found = [
        Event(number, frame.step, "note", None, None, "", frame.note)
        for number, frame in frames.items()
        if frame.note
    ]
    for record in view.store.events(view.record, first, last):
        if inherited(record):
            continue
        who = record.id, record.parent, record.rule
        if record.born in frames:
            found.append(Event(record.born, frames[record.born].step, "born", *who, record.kind))
        if record.died is not None and record.died in frames:
            step = frames[record.died].step
            found.append(Event(record.died, step, "deleted", *who, record.reason or ""))
    return sorted(found, key=lambda event: (event.frame, _EVENT_ORDER[event.event], event.id))


def series_names(view: View) -> list[str]:
    return list(dict.fromkeys([*FRAME_SERIES, *view.store.curves(view.record)]))


def series(view: View, name: str) -> Series:
    frames = view.store.frames(view.record, 0, view.frame)
    if name in FRAME_SERIES:
        values = [getattr(frame, name) for frame in frames]
        return Series(name, list(range(len(frames))), [frame.step for frame in frames], values)
    curves = view.store.curves(view.record)
    if name not in curves:
        raise unknown("curve", name, series_names(view))
    points = {frame: value for frame, value in curves[name] if frame <= view.frame}
    return Series(name, list(points), [frames[at].step for at in points], list(points.values()))


def traces(view: View, ids: Iterable[int], points: int | None) -> list[Series]:
    records = [view.find(id) for id in ids]
    if not records:
        return []
    lives = [
        (record.born, view.frame if record.died is None else min(record.died - 1, view.frame))
        for record in records
    ]
    first, last = min(born for born, _ in lives), max(end for _, end in lives)
    # Each life's two ends are kept, so that thinning never loses a short one.
    ends = [frame for life in lives if life[0] <= life[1] for frame in life]
    frames = sorted({*thinned(first, last, points), *ends})
    steps = view.store.steps(view.record, frames)
    weights = view.store.traces(view.record, [record.id for record in records], frames).weights
    found = []
    for column, record in enumerate(records):
        alive = np.flatnonzero(~np.isnan(weights[:, column, 0]))
        name, values = _leading(view, record.id, weights[alive, column])
        found.append(Series(name, [frames[i] for i in alive], [steps[i] for i in alive], values))
    return found


def _leading(view: View, id: int, weights: Floats) -> tuple[str, list[float | None]]:
    """The name and values of a trace, for the class whose weight ends largest in size."""
    if view.output.width == 1 or not len(weights):
        return str(id), weights[:, 0].tolist()
    output = int(np.abs(weights[-1]).argmax())
    return f"{id} ({view.output.classes[output]})", weights[:, output].tolist()


def diff(a: View, b: View) -> Diff:
    if set(a.output.classes) != set(b.output.classes):
        raise InputError(
            f"{a.record.name} and {b.record.name} predict different classes, "
            "so their weights cannot be compared."
        )
    before, after = _by_rule(a, a.output.classes), _by_rule(b, a.output.classes)
    nothing = (None, [0.0] * a.output.width)
    added: list[Difference] = []
    removed: list[Difference] = []
    changed: list[Difference] = []
    for rule in before | after:
        (id_a, old), (id_b, new) = before.get(rule, nothing), after.get(rule, nothing)
        if id_a is not None and id_b is not None and old == new:
            continue
        difference = Difference(
            rule,
            id_a,
            id_b,
            None if id_a is None else a.weight(old),
            None if id_b is None else a.weight(new),
            a.weight([y - x for x, y in zip(old, new, strict=True)]),
        )
        (added if id_a is None else removed if id_b is None else changed).append(difference)
    for differences in added, removed, changed:
        differences.sort(key=lambda difference: -magnitude(difference.change))
    unchanged = len(before) - len(removed) - len(changed)
    return Diff(a.label, b.label, added, removed, changed, unchanged)


def _by_rule(view: View, classes: Sequence[str]) -> dict[str, tuple[int, list[float]]]:
    """Each rule's eldest feature and total weight, with outputs in the order of `classes`."""
    weights, own = view.model.weights, list(view.output.classes)
    if own != list(classes):
        logistic = view.output.width == 1
        weights = -weights if logistic else weights[:, [own.index(name) for name in classes]]
    found: dict[str, tuple[int, list[float]]] = {}
    for record, row in zip(view.moment.features, weights.tolist(), strict=True):
        if record.rule in found:  # Different patterns can read as one rule.
            id, earlier = found[record.rule]
            found[record.rule] = id, list(map(math.fsum, zip(earlier, row, strict=True)))
        else:
            found[record.rule] = record.id, row
    return found
