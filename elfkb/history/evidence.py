"""One feature up close: its profile, its bit errors, and the story of its birth and death."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..model.events import Evidence
from ..model.rules import format_hex, format_pattern, format_rule
from ..store import FeatureRecord, FrameRecord
from .boards import error_grid, pattern_grid
from .results import BitError, Profile, RunnerUp, Why, Xray
from .timeline import traces
from .view import View, inherited
from .words import Edits, bit_words, counted, number

TRACE_POINTS = 200

_BIRTHS = {
    "specialised": "It specialised {parent} by adding {condition}.",
    "generalised": "It generalised {parent} by dropping {condition}.",
    "swapped": "It came from {parent}, with a condition exchanged for {condition}.",
    "grouped": "It limited {parent} to {condition}.",
    "merged": "It was merged from {parent} and others.",
    "revived": "It revived the deleted {parent}.",
    "translated": "It was carried across a fork from {parent}.",
    "supplied": "It was supplied by the user.",
    "root": "It is the root, which covers every state and is never deleted.",
}


def profile(view: View, id: int) -> Profile:
    record, vocabulary = view.find(id), view.vocabulary
    return Profile(
        view.describe(record),
        format_pattern(vocabulary, record.pattern),
        format_hex(vocabulary, record.pattern),
        traces(view, [id], TRACE_POINTS)[0],
        pattern_grid(vocabulary, record.pattern),
        view.frame,
    )


def xray(view: View, id: int) -> Xray | None:
    record = view.find(id)
    if not (stored := view.store.bit_errors(view.record, id)):
        return None
    # Errors are reset at a birth, so a checkpoint soon after one may hold only zeros.
    nearest = min(stored, key=lambda each: (not each.values.any(), abs(each.frame - view.frame)))
    errors = nearest.values.astype(np.float64)
    scale = float(np.abs(errors).max(initial=0)) or 1.0
    bits = [
        BitError(bit, *bit_words(view.vocabulary, bit), error, error / scale, bit in record.pattern)
        for bit, error in enumerate(errors.tolist())
    ]
    free = np.delete(errors, record.pattern)
    return Xray(
        id,
        record.rule,
        nearest.frame,
        "checkpoint" if nearest.child is None else f"birth of {nearest.child}",
        float(np.ptp(free)) if len(free) else 0.0,
        bits,
        error_grid(view.vocabulary, errors),
    )


def merit_name(method: str) -> str:
    return "warp" if method == "paper" else "loss saved"


def why(view: View, id: int) -> Why:
    record = view.find(id)
    feature = view.describe(record)
    parent = None if record.parent is None else view.store.feature(view.record, record.parent)
    evidence = view.store.evidence(view.record, id)
    before, after = _errors_around(view, record)
    facts = Why(
        feature=feature,
        parent_rule=parent.rule if parent else None,
        kind=record.kind,
        bit=record.bit,
        condition=_condition(view, record, parent),
        origin=record.origin,
        step=view.store.frame(view.record, record.born).step,
        merit=evidence.merit if evidence else None,
        merit_name=merit_name(view.record.method),
        runners_up=[
            RunnerUp(each.parent, format_rule(view.vocabulary, each.pattern), each.merit)
            for each in sorted(evidence.runners_up if evidence else (), key=lambda c: -c.merit)
        ],
        error_before=before.error if before else None,
        error_after=after.error if after else None,
        error_after_frame=after.number if after else None,
        died=feature.died,
        death_reason=None if feature.died is None else record.reason,
        story=[],
    )
    if inherited(record):
        return replace(facts, story=[f"Feature {id} is an ancestor from before this run's fork."])
    story = [*_birth(facts), *_choice(view, facts, evidence), *_sequel(facts, after)]
    return replace(facts, story=story)


def _condition(view: View, record: FeatureRecord, parent: FeatureRecord | None) -> str | None:
    if record.born == 0:  # Its bit, if it has one, belongs to the run that it was forked from.
        return None
    if record.bit is not None:
        return format_rule(view.vocabulary, (record.bit,))
    if parent is None or parent.pattern == record.pattern:
        return None
    return Edits(view.vocabulary).between(parent.pattern, record.pattern)


def _errors_around(
    view: View, record: FeatureRecord
) -> tuple[FrameRecord | None, FrameRecord | None]:
    """The last frame whose error the feature had no part in, and the one that shows its effect."""
    if record.born in (0, record.died):
        return None, None
    store, run = view.store, view.record
    earlier, birth, *later = store.frames(run, record.born - 1, record.born + 1)
    if any(each.step == birth.step and each.error != birth.error for each in [earlier, *later]):
        return earlier, birth  # The error is measured on kept lessons, after each round.
    # It is measured on fresh lessons, so the effect shows only later.
    settled = store.frame_at_step(run, birth.step) + 1
    if run.method == "paper":
        settled = max(settled, min(store.next_event(run, record.born) or view.frame, view.frame))
    return birth, store.frame(run, settled) if settled <= view.frame else None


def _birth(why: Why) -> Iterator[str]:
    feature = why.feature
    yield f"Feature {feature.id} was born at frame {feature.born:,}, step {why.step:,}."
    parent = f"feature {feature.parent} ({why.parent_rule})"
    sentence = _BIRTHS[why.kind]
    if "{condition}" in sentence and (why.bit is None or why.condition is None):
        sentence = "It was {kind} from {parent}" + (
            ", now with {condition}." if why.condition else "."
        )
    yield sentence.format(parent=parent, condition=why.condition, kind=why.kind)
    if why.origin:
        yield f"Its origin: {why.origin}."


def _choice(view: View, why: Why, evidence: Evidence | None) -> Iterator[str]:
    if evidence is None:
        return
    if view.record.method != "paper":
        yield f"It was chosen because it would save {number(evidence.merit)} of the loss."
    else:
        yield (
            f"That parent had the largest warp, {number(evidence.merit)}, "
            "of those that could be specialised."
        )
    if why.bit is not None and why.kind == "specialised":
        variable, value, _ = bit_words(view.vocabulary, why.bit)
        error = float(evidence.bit_errors[why.bit])
        yield (
            f"Where {variable} {'' if value.startswith(('<', '>')) else 'is '}{value}, the parent had accumulated a bit error of "
            f"{number(error)}: it wanted {'more' if error > 0 else 'less'} weight there."
        )
    if why.runners_up:
        second = why.runners_up[0]
        yield (
            f"The runner-up was {second.rule}, from feature {second.parent} "
            f"({why.merit_name} {number(second.merit)})."
        )


def _sequel(why: Why, after: FrameRecord | None) -> Iterator[str]:
    feature = why.feature
    if after and why.error_before is not None and after.error is not None:
        change = f"from {number(why.error_before)} to {number(after.error)}"
        trend = f"{'fell' if after.error < why.error_before else 'rose'} {change}"
        if number(after.error) == number(why.error_before):
            trend = f"stayed at {number(after.error)}"
        if after.number > feature.born:
            yield f"By frame {after.number:,} the error {trend}."
        elif after.births > 1:
            yield f"With it and {counted(after.births - 1, 'other birth')}, the error {trend}."
        else:
            yield f"With it the error {trend}."
    if why.died is not None:
        yield f"It was deleted at frame {why.died:,} because {why.death_reason}."
    elif feature.parent is not None:
        children = {0: "no children", 1: "1 child"}.get(feature.offspring)
        yield f"It is still alive, with {children or f'{feature.offspring:,} children'}."
