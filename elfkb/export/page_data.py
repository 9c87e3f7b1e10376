"""The data behind a report's charts, thinned to keep the page small and quick."""

import base64
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..history.births import merit_name, whys
from ..history.boards import error_grid, pattern_grid
from ..history.lineage import added
from ..history.results import Grid
from ..history.run import Run
from ..history.view import View, thinned
from ..history.words import Edits, bit_words
from ..model.output import Floats
from ..model.variables import Numbers
from ..store import FeatureRecord, FrameRecord
from .summary import metric_label

# What a page may hold, shared among its runs.
WEIGHTS = 480_000
CURVE_POINTS = 10_000
FEATURE_BYTES = 3_500_000
DETAIL_BYTES = 3_000_000
DETAILS = 2_000

MAX_STOPS = 1_000
"""The most frames on the slider."""
XRAY_BITS = 10
_CHUNK = 50


def page_data(runs: Sequence[Run]) -> list[dict[str, Any]]:
    found = []
    for run in runs:
        with run.view.store.reading():
            found.append(_run_data(run, len(runs)))
    return found


def _run_data(run: Run, share: int) -> dict[str, Any]:
    view, record = run.view, run.record
    frames = view.store.frames(record, 0, run.frame)
    stops, features = _stops_and_features(view, frames, share)
    points = thinned(0, run.frame, max(CURVE_POINTS // share, 100))
    edits = Edits(run.vocabulary)
    blank = pattern_grid(run.vocabulary, ())
    return {
        "name": run.name if run.frame == run.last_frame else view.label,
        "group": _group(run),
        "frame": run.frame,
        "classes": run.output.classes if run.output.width > 1 else [],
        "meritName": merit_name(record.method),
        "born": len(view.born),
        "stops": [
            [at, frames[at].step, _finite(frames[at].error), frames[at].note] for at in stops
        ],
        "curves": _curves(view, frames, points, alone=share == 1),
        "features": [
            [
                *(each.id, each.parent, each.rule, added(edits, each, view.born), each.kind),
                *(each.born, each.died if view.is_dead(each) else None),
                *(each.coverage, each.conditions),
            ]
            for each in features
        ],
        "weights": _weights(view, features, stops),
        "board": blank and [[cell and [cell.name, cell.text] for cell in row] for row in blank],
        "details": _details(run, features, share),
    }


def _group(run: Run) -> str | None:
    """Runs of a sweep that differ only in their seeds share a colour."""
    setting = run.record.setting
    return ", ".join(f"{name}={value}" for name, value in setting.items()) if setting else None


def _stops_and_features(
    view: View, frames: list[FrameRecord], share: int
) -> tuple[list[int], list[FeatureRecord]]:
    """The slider's frames, and the features that fit, among them all that live at those."""
    widest = (1 + max(frame.features for frame in frames)) * view.output.width
    count = min(max(WEIGHTS // share // widest, 2), MAX_STOPS)
    features = list(view.born.values())
    while True:
        stops = thinned(0, view.frame, count)
        if _bytes(features) > FEATURE_BYTES // share:
            features = _living_at(view, stops)
        if count == 2 or _bytes(features) <= FEATURE_BYTES // share:
            return stops, features
        count = max(count // 2, 2)


def _bytes(features: list[FeatureRecord]) -> int:
    return sum(len(each.rule) + 120 for each in features)


def _living_at(view: View, stops: list[int]) -> list[FeatureRecord]:
    """The features alive at any of the stops, with their ancestors."""
    records = list(view.born.values())
    born = np.searchsorted(stops, [each.born for each in records])
    died = np.searchsorted(stops, [view.frame + 1 if e.died is None else e.died for e in records])
    kept: set[int | None] = {None}
    for index in np.flatnonzero(born < died):
        link: int | None = records[index].id
        while link is not None and link not in kept:
            kept.add(link)
            link = view.born[link].parent
    return [each for each in records if each.id in kept]


def _weights(view: View, features: list[FeatureRecord], stops: list[int]) -> str:
    """Feature by feature, the weights at each stop of its life, as doubles in base 64."""
    owners, values = [], []
    for start in range(0, len(stops), _CHUNK):
        some = stops[start : start + _CHUNK]
        ids = [
            e.id for e in features if e.born <= some[-1] and (e.died is None or e.died > some[0])
        ]
        weights = view.store.traces(view.record, ids, some).weights
        alive = ~np.isnan(weights[:, :, 0])
        owners.append(np.broadcast_to(ids, alive.shape)[alive])
        values.append(weights[alive])
    order = np.concatenate(owners).argsort(kind="stable")
    return base64.b64encode(np.concatenate(values)[order].astype("<f8").tobytes()).decode()


def _curves(
    view: View, frames: list[FrameRecord], points: list[int], alone: bool
) -> list[dict[str, Any]]:
    own = {
        "error": "Error",
        "squared_error": "Squared error",
        "features": "Live rules",
        "corrections": "Corrections delivered",
    }
    if alone and all(frame.corrections == frame.step for frame in frames):
        del own["corrections"]  # It would only repeat the steps.
    curves = {name: [(at, getattr(frames[at], name)) for at in points] for name in own}
    for name, curve in view.store.curves(view.record).items():
        if so_far := [point for point in curve if point[0] <= view.frame]:
            kept = thinned(0, len(so_far) - 1, max(len(points) // 10, 100))
            curves.setdefault(name, [so_far[at] for at in kept])
    return [
        {
            "name": name,
            "label": own.get(name) or metric_label(name),
            "points": [
                [at, frames[at].step, _short(value)]
                for at, value in curve
                if _finite(value) is not None
            ],
        }
        for name, curve in curves.items()
    ]


def _details(run: Run, features: list[FeatureRecord], share: int) -> dict[int, dict[str, Any]]:
    """The evidence on as many features as fit: the important first, then the eldest dead."""
    order = dict.fromkeys([0, *(each.id for each in run.rank()), *(each.id for each in features)])
    wanted = list(order)[: max(DETAILS // share, 10)]
    evidence = run.view.store.all_evidence(run.record, wanted)
    details, room = {}, DETAIL_BYTES // share
    for id, why in zip(wanted, whys(run.view, [run.view.born[id] for id in wanted]), strict=True):
        detail: dict[str, Any] = {
            "story": why.story,
            "merit": _finite(why.merit),
            "runnersUp": [[each.rule, _finite(each.merit)] for each in why.runners_up[:3]],
            "board": _marks(pattern_grid(run.vocabulary, run.view.born[id].pattern)),
        }
        if id in evidence and len(errors := evidence[id].bit_errors) == run.vocabulary.bit_count:
            errors = np.nan_to_num(errors).astype(np.float64)
            detail["xray"] = _xray(run, errors, None if why.kind == "generalised" else why.bit)
            detail["xrayBoard"] = _marks(error_grid(run.vocabulary, errors))
        if (room := room - len(json.dumps(detail))) < 0:
            break
        details[id] = detail
    return details


def _xray(run: Run, errors: Floats, chosen: int | None) -> list[list[Any]]:
    """The chosen bit, and the most stressed bit of each of the most stressed variables."""
    variable_of = run.vocabulary.bits.variable
    numeric = np.array([isinstance(each, Numbers) for each in run.vocabulary.variables])
    # A category's complement bits only mirror its own.
    sizes = np.abs(errors) * (run.vocabulary.bits.negated | numeric[variable_of])
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    firsts = np.unique(variable_of[by_size], return_index=True)[1]
    bits = by_size[np.sort(firsts)][:XRAY_BITS].tolist()
    if chosen is not None and chosen not in bits:
        bits = sorted([*bits[: XRAY_BITS - 1], chosen], key=lambda bit: -abs(errors[bit]))
    return [
        [*bit_words(run.vocabulary, bit)[:2], _short(errors.item(bit)), bit == chosen]
        for bit in bits
    ]


def _marks(grid: Grid | None) -> list[list[Any]]:
    """The squares that differ from a blank board's, by position in row order."""
    cells = enumerate(cell for row in grid or () for cell in row)
    return [[at, cell.text, round(cell.heat, 2)] for at, cell in cells if cell and cell.heat]


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _short(value: float) -> float:
    return value if isinstance(value, int) else float(f"{value:.8g}")
