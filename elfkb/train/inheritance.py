"""Carrying a frame's features, and their ancestry, into a fork.

The fork gets its own copy of everything, under the same ids, so it outlives the run that
it came from.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..model.conditions import Condition, Interval, conditions
from ..model.errors import InputError
from ..model.events import Birth, Evidence
from ..model.model import ROOT
from ..model.rules import format_condition, parse_rule
from ..model.variables import Numbers
from ..model.vocabulary import Pattern, Vocabulary
from ..store.reader import Store
from ..store.records import Ancestor, FeatureRecord, RunRecord
from .origin import Origin


def inherit(origin: Origin, store: Store, run: RunRecord, frame: int, drop: Iterable[int]) -> None:
    """Fill a blank origin from a frame, leaving out the features in `drop`."""
    with store.reading():
        moment, old = store.moment(run, frame), store.vocabulary(run)
        born = {feature.id: feature for feature in store.features(run) if feature.born <= frame}
        live = moment.model.ids.tolist()
        family = _family(born, live)
        same_bits = replace(old, board=None) == replace(origin.vocabulary, board=None)
        evidence = store.all_evidence(run, family) if same_bits else {}
    heir = _Heir(origin, old, f"{run.name}@{frame}", evidence)
    origin.next_id, origin.step = max(born) + 1, moment.frame.step
    homes = {ROOT: ROOT}
    leaving = _dropped(drop, live, heir.source)
    changing = []
    for feature in (born[id] for id in sorted(family - {ROOT})):
        if feature.id in leaving:
            heir.bury(feature, "it was dropped by hand at the fork")
        elif feature.died is not None and feature.died <= frame:
            heir.bury(feature, feature.reason or "")
        elif heir.fits(feature.pattern):
            homes[feature.id] = heir.keep(feature)
        else:
            changing.append(feature)
    for feature in changing:
        if (home := heir.translate(feature)) is not None:
            homes[feature.id] = home
    if lost := len(live) - len(leaving) - len(homes):
        origin.notices.append(f"Left out {lost} of the rules, which the fork cannot express.")
    if origin.output != run.output:
        origin.notices.append("The fork predicts something else, so its weights start at 0.")
        return
    for feature, weights in zip(moment.features, moment.model.weights, strict=True):
        if (home := homes.get(feature.id)) is not None:
            origin.weights[home] = (
                origin.weights[home] + weights if home in origin.weights else weights
            )
            origin.coverage[home] = feature.coverage


def _family(features: dict[int, FeatureRecord], live: list[int]) -> set[int]:
    """The live features, and all their ancestors."""
    family: set[int] = set()
    for start in live:
        id: int | None = start
        while id is not None and id not in family:
            family.add(id)
            id = features[id].parent
    return family


def _dropped(drop: Iterable[int], live: Collection[int], source: str) -> set[int]:
    ids = set(drop)
    if ROOT in ids:
        raise InputError("The root cannot be dropped.")
    for id in ids - set(live):
        raise InputError(f"Feature {id} is not alive at {source}. Run rank to see those that are.")
    return ids


class _Heir:
    def __init__(
        self, origin: Origin, old: Vocabulary, source: str, evidence: dict[int, Evidence]
    ) -> None:
        self.source = source
        self._origin, self._old, self._evidence = origin, old, evidence
        new = origin.vocabulary
        # Complement bits come last, so with the same variables the first bits agree.
        self._shared_bits = min(old.bit_count, new.bit_count) * (old.variables == new.variables)

    def fits(self, bits: Iterable[int]) -> bool:
        return all(bit < self._shared_bits for bit in bits)

    def keep(self, feature: FeatureRecord) -> int:
        id, pattern, kind, parent = feature.id, feature.pattern, feature.kind, feature.parent
        bit, note, evidence = self._bit(feature), self._note(feature), self._evidence.get(id)
        self._origin.add(Birth(id, pattern, kind, parent, bit, note, evidence))
        return id

    def bury(self, feature: FeatureRecord, reason: str) -> None:
        pattern = feature.pattern if self.fits(feature.pattern) else self._reworded(feature)
        record = feature._replace(born=0, died=0, reason=reason, pattern=pattern or ())
        record = record._replace(bit=self._bit(feature), origin=self._note(feature))
        self._origin.ancestors.append(Ancestor(record, self._evidence.get(feature.id)))

    def translate(self, feature: FeatureRecord) -> int | None:
        """The id of the feature that stands for this one in the fork's bits, if any can."""
        origin = self._origin
        if (pattern := self._reworded(feature)) is None:
            self.bury(feature, "the fork's bits cannot express it")
            return None
        if (home := origin.twin(pattern)) is None:
            home = origin.next_id
            origin.add(Birth(home, pattern, "translated", feature.id, origin=self.source))
        self.bury(feature, f"feature {home} took its place in the fork's bits")
        return home

    def _reworded(self, feature: FeatureRecord) -> Pattern | None:
        new = self._origin.vocabulary
        try:
            nearest = (_nearest(each, new) for each in conditions(self._old, feature.pattern))
            return parse_rule(new, " and ".join(map(format_condition, nearest)))
        except InputError:
            return None

    def _bit(self, feature: FeatureRecord) -> int | None:
        return feature.bit if feature.bit is not None and self.fits([feature.bit]) else None

    def _note(self, feature: FeatureRecord) -> str:
        return feature.origin or f"{self.source.rpartition('@')[0]}@{feature.born}"


def _nearest(condition: Condition, vocabulary: Vocabulary) -> Condition:
    """A condition with its bounds moved to the closest of a vocabulary's thresholds."""
    variable = vocabulary.variables[vocabulary.index(condition.variable.name)]
    if isinstance(condition, Interval) and isinstance(variable, Numbers) and variable.thresholds:
        cuts = variable.thresholds

        def closest(bound: float | None) -> float | None:
            return None if bound is None else min(cuts, key=lambda cut: abs(cut - bound))

        return Interval(variable, closest(condition.low), closest(condition.high))
    return condition
