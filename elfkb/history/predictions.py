"""Why a state gets its prediction, and how that came about."""

import numpy as np

from ..model.output import Floats
from ..model.variables import States
from ..store import FeatureRecord
from .boards import state_grid
from .ranking import checked_top
from .results import Cause, Change, Contrast, Contribution, Explanation, magnitude
from .view import View


def explain(view: View, state: States) -> Explanation:
    ones = _ones(view, state)
    covering = [record for record in view.moment.features if ones.isdisjoint(record.pattern)]
    weights = view.model.weights[np.searchsorted(view.model.ids, [each.id for each in covering])]
    contributions = [
        Contribution(record.id, record.rule, view.weight(row))
        for record, row in zip(covering, weights.tolist(), strict=True)
    ]
    contributions.sort(key=lambda contribution: -magnitude(contribution.weight))
    score = weights.sum(axis=0)
    shown = _predictions(view, score[None])[0].tolist()
    classes = view.output.classes
    variables = zip(view.vocabulary.variables, state.tolist(), strict=True)
    return Explanation(
        score=view.weight(score),
        prediction=classes[shown.index(max(shown))] if classes else shown[0],
        contributions=contributions,
        probabilities=dict(zip(classes, shown, strict=True)) if classes else None,
        state={variable.name: variable.label(code) for variable, code in variables},
        frame=view.frame,
        board=state_grid(view.vocabulary, state),
    )


def contrast(view: View, state: States, other: States) -> Contrast:
    first, second = explain(view, state), explain(view, other)
    shared = {c.id for c in first.contributions} & {c.id for c in second.contributions}
    scores = [
        list(each.score.values()) if isinstance(each.score, dict) else [each.score]
        for each in (first, second)
    ]
    return Contrast(
        first,
        second,
        view.weight(np.subtract(scores[0], scores[1])),
        [each for each in first.contributions if each.id not in shared],
        [each for each in second.contributions if each.id not in shared],
    )


def blame(view: View, state: States, top: int | None) -> list[Change]:
    ones, patterns = _ones(view, state), view.store.patterns(view.record, view.frame)
    ids = sorted(id for id, pattern in patterns.items() if ones.isdisjoint(pattern))
    shown = _predictions(view, view.store.scores(view.record, ids, view.frame))
    followed = int(shown[-1].argmax())
    values = shown[:, followed]
    jumps = np.abs(np.diff(values))
    order = np.argsort(-jumps, kind="stable")[: checked_top(top)]
    frames = [int(index) + 1 for index in order if jumps[index]]
    around = sorted({*frames, *(frame - 1 for frame in frames)})
    traced = view.store.traces(view.record, ids, around).weights
    present = ~np.isnan(traced[:, :, 0]).all(axis=0)
    covering = view.store.features(view.record, np.array(ids)[present].tolist())
    weights = dict(zip(around, traced[:, present], strict=True))
    changes = [
        Change(
            frame,
            view.store.frame(view.record, frame).step,
            values.item(frame - 1),
            values.item(frame),
            values.item(frame) - values.item(frame - 1),
            view.output.classes[followed] if view.output.classes else None,
            _causes(view, covering, frame, weights[frame - 1], weights[frame]),
        )
        for frame in frames
    ]
    return [change for change in changes if change.causes]  # The others are rounding.


def _causes(
    view: View, records: list[FeatureRecord], frame: int, before: Floats, after: Floats
) -> list[Cause]:
    changes = np.nan_to_num(after) - np.nan_to_num(before)
    sizes = np.abs(changes).max(axis=1)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return [
        Cause(
            record.id,
            record.rule,
            view.weight(change),
            "born" if record.born == frame else "deleted" if record.died == frame else "reweighted",
        )
        for record, change in zip((records[i] for i in order), changes[order].tolist(), strict=True)
    ]


def _ones(view: View, state: States) -> set[int]:
    """The state's bits that are 1. A feature covers it if its pattern has a 0 at none of them."""
    return set(np.flatnonzero(view.vocabulary.unpack(state[None])[0]).tolist())


def _predictions(view: View, scores: Floats) -> Floats:
    """From scores of shape (n, outputs): a column for each class, or the one prediction."""
    if view.output.link == "logistic":
        return view.output.probabilities(scores[:, 0])
    return view.output.predict(scores)
