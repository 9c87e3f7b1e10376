"""The lineage: turning each change of the features into births, deaths and evidence."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...model.events import Birth, BirthKind, Candidate, Death, Evidence
from ...model.model import Model
from ...model.output import Floats
from ...model.vocabulary import Pattern
from .fit import UNNAMED, Change, Fit
from .histograms import bit_errors
from .slots import Ints, layout_of, to_pattern


class Ledger:
    """Names new features, and keeps the model that a fit stands for."""

    def __init__(self, model: Model, next_id: int) -> None:
        self.model, self.next_id = model, next_id
        self.vocabulary = model.vocabulary
        self.offsets = layout_of(model.vocabulary).offsets

    def adopt(self, fit: Fit, born: dict[int, Pattern] | None = None) -> None:
        """Make `model` that of `fit`."""
        if np.array_equal(fit.ids, self.model.ids):
            self.model = self.model.with_weights(fit.weights)
            return
        known = self._patterns() | (born or {})
        named = zip(fit.ids.tolist(), fit.rules, strict=True)
        patterns = tuple(known[id] if id in known else self._pattern(rule) for id, rule in named)
        self.model = replace(self.model, ids=fit.ids, patterns=patterns, weights=fit.weights)

    def record(self, before: Fit, change: Change) -> tuple[Fit, list[Birth], list[Death]]:
        """The changed fit with its newborns named, and the events that lead to it."""
        ids = change.fit.ids.copy()
        births: list[Birth] = []
        stones: dict[int, Birth] = {}
        evidence = self._evidence(change)
        live = self._patterns()
        for order, place in enumerate(np.flatnonzero(ids == UNNAMED)):
            assert change.parents is not None
            scanned = int(change.born_of[order])
            parent, rule = int(change.parents.ids[scanned]), change.parents.rules[scanned]
            source = change.parents.sources[scanned]
            origin = live[parent] if parent in live else self._pattern(source)
            if not np.array_equal(rule, source):
                if scanned not in stones:
                    stones[scanned] = self._birth(parent, origin, self._pattern(rule))
                    births.append(stones[scanned])
                parent, origin = stones[scanned].id, stones[scanned].pattern
            birth = self._birth(parent, origin, self._pattern(change.fit.rules[place]))
            if change.replaced and len(merged := change.replaced[order]) > 1:
                names = ", ".join(map(str, merged))
                birth = replace(birth, kind="merged", bit=None, origin=f"features {names}")
            births.append(replace(birth, evidence=evidence[order]) if evidence else birth)
            ids[place] = birth.id
        gone = before.take(~np.isin(before.ids, ids))
        lost = zip(gone.ids.tolist(), gone.coverage.tolist(), strict=True)
        deaths = [Death(id, change.reason, coverage) for id, coverage in lost]
        deaths += [
            Death(stone.id, "it was only a step towards its child", self._coverage(change, scanned))
            for scanned, stone in stones.items()
        ]
        fit = replace(change.fit, ids=ids)
        self.adopt(fit, {birth.id: birth.pattern for birth in births})
        return fit, births, deaths

    def bit_errors(self, histograms: Floats) -> NDArray[np.float32]:
        errors = np.zeros((len(histograms), self.vocabulary.bit_count), np.float32)
        bit_errors(self.offsets, self.vocabulary.bits, histograms, errors)
        return errors

    def _patterns(self) -> dict[int, Pattern]:
        return dict(zip(self.model.ids.tolist(), self.model.patterns, strict=True))

    def _pattern(self, rule: Ints) -> Pattern:
        return to_pattern(self.vocabulary, rule)

    @staticmethod
    def _coverage(change: Change, scanned: int) -> float:
        assert change.coverage is not None
        return float(change.coverage[scanned])

    def _birth(self, parent: int, origin: Pattern, pattern: Pattern) -> Birth:
        kind, bit = self._relation(origin, pattern)
        self.next_id += 1
        return Birth(self.next_id - 1, pattern, kind, parent, bit)

    def _relation(self, origin: Pattern, pattern: Pattern) -> tuple[BirthKind, int | None]:
        added = [bit for bit in pattern if bit not in origin]
        removed = [bit for bit in origin if bit not in pattern]
        if not added and len(removed) < 2:
            return ("generalised", removed[0]) if removed else ("revived", None)
        # A new condition can imply an old one, which the shortest pattern then leaves out.
        allowed = self.vocabulary.allowed
        narrower = not removed or allowed([*pattern, *removed]) == allowed(pattern)
        if len(added) == 1:
            return "specialised" if narrower else "swapped", added[0]
        return "grouped" if narrower else "swapped", None

    def _evidence(self, change: Change) -> list[Evidence]:
        if change.histograms is None or not len(change.born_of):
            return []
        assert change.savings is not None and change.rivals is not None
        rivals, savings = change.rivals
        runners_up = []
        for rule, id, source, saving in zip(
            rivals.rules, rivals.ids, rivals.sources, savings, strict=True
        ):
            pattern = self._pattern(rule)
            bit = self._relation(self._pattern(source), pattern)[1]
            runners_up.append(Candidate(int(id), bit, pattern, float(saving)))
        scanned, which = np.unique(change.born_of, return_inverse=True)
        errors = self.bit_errors(change.histograms[scanned])
        return [
            Evidence(errors[place], float(saving), tuple(runners_up))
            for place, saving in zip(which, change.savings, strict=True)
        ]
