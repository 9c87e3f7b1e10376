"""Why a feature was born, and why it died, told from the stored evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..model.events import Evidence
from ..model.rules import format_rule
from ..store import FeatureRecord, FrameRecord
from .results import RunnerUp, Why
from .view import View, inherited
from .words import Edits, bit_words, counted, number

AFTERMATH = 100
"""How many frames after a birth are searched for its effect on the error."""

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


def merit_name(method: str) -> str:
    return "warp" if method == "paper" else "loss saved"


def whys(view: View, records: Sequence[FeatureRecord]) -> Iterator[Why]:
    """Reads what all the records need at once, since a report asks about thousands."""
    store, run = view.store, view.record
    elders = store.features(run, {each.parent for each in records if each.parent is not None})
    parents = {each.id: each for each in elders}
    evidence = store.all_evidence(run, [each.id for each in records])
    first = max(min(each.born for each in records) - 1, 0)
    last = min(max(each.born for each in records) + AFTERMATH, view.frame)
    frames, edits = store.frames(run, first, last), Edits(view.vocabulary)
    for record in records:
        around = frames[max(record.born - 1, 0) - first : record.born + AFTERMATH + 1 - first]
        parent = None if record.parent is None else parents[record.parent]
        yield _why(view, record, parent, evidence.get(record.id), around, edits)


def _why(
    view: View,
    record: FeatureRecord,
    parent: FeatureRecord | None,
    evidence: Evidence | None,
    around: list[FrameRecord],
    edits: Edits,
) -> Why:
    feature = view.describe(record)
    before, after = _errors_around(view, record, around)
    facts = Why(
        feature=feature,
        parent_rule=parent.rule if parent else None,
        kind=record.kind,
        bit=record.bit,
        condition=_condition(view, record, parent, edits),
        origin=record.origin,
        step=around[record.born - around[0].number].step,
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
        story = [f"Feature {record.id} is an ancestor from before this run's fork."]
    else:
        story = [*_birth(facts), *_choice(view, facts, evidence), *_sequel(facts, after)]
    return replace(facts, story=story)


def _condition(
    view: View, record: FeatureRecord, parent: FeatureRecord | None, edits: Edits
) -> str | None:
    if record.born == 0:  # Its bit, if it has one, belongs to the run that it was forked from.
        return None
    if record.bit is not None:
        return format_rule(view.vocabulary, (record.bit,))
    if parent is None or parent.pattern == record.pattern:
        return None
    return edits.between(parent.pattern, record.pattern)


def _errors_around(
    view: View, record: FeatureRecord, around: list[FrameRecord]
) -> tuple[FrameRecord | None, FrameRecord | None]:
    """The last frame whose error the feature had no part in, and the one that shows its effect."""
    if record.born in (0, record.died):
        return None, None
    earlier, birth, *later = around
    if any(each.step == birth.step and each.error != birth.error for each in [earlier, *later[:1]]):
        return earlier, birth  # The error is measured on kept lessons, after each round.
    # It is measured on fresh lessons, so the effect shows only later.
    fresh = [each for each in later if each.step > birth.step]
    if fresh and view.record.method == "paper":  # The weight has settled by the next event.
        return birth, next((each for each in fresh if each.births or each.deaths), fresh[-1])
    return birth, fresh[0] if fresh else None


def _birth(why: Why) -> Iterator[str]:
    feature = why.feature
    yield f"Feature {feature.id} was born at frame {feature.born:,}, step {why.step:,}."
    parent = f"feature {feature.parent} ({why.parent_rule})"
    sentence = _BIRTHS[why.kind]
    if "{condition}" in sentence and (why.bit is None or why.condition is None):
        sentence = "It came from {parent}" + (", now with {condition}." if why.condition else ".")
    yield sentence.format(parent=parent, condition=why.condition)
    if why.origin:
        yield f"Its origin: {why.origin}."


def _choice(view: View, why: Why, evidence: Evidence | None) -> Iterator[str]:
    if evidence is None:
        return
    if view.record.method != "paper":
        yield f"It promised to save {number(evidence.merit)} of the loss, net of its own cost."
    else:
        yield (
            f"That parent had the largest warp, {number(evidence.merit)}, "
            "of those that could be specialised."
        )
    if why.bit is not None and why.kind == "specialised":
        variable, value, _ = bit_words(view.vocabulary, why.bit)
        error = float(evidence.bit_errors[why.bit])
        where = f"{variable} {value}" if value.startswith(("<", ">")) else f"{variable} is {value}"
        # With several classes, the sign doesn't say which of them it is for.
        wish = f": it wanted {'more' if error > 0 else 'less'} weight there"
        yield (
            f"Where {where}, the parent had accumulated a bit error of "
            f"{number(error)}{wish * (view.output.width == 1)}."
        )
    if why.runners_up:
        rival = why.runners_up[0]
        standing = "The runner-up" if rival.merit <= evidence.merit else "Its strongest rival"
        yield (
            f"{standing} was {rival.rule}, from feature {rival.parent} "
            f"({why.merit_name} {number(rival.merit)})."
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
