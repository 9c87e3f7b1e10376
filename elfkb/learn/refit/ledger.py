"""The lineage: turning each change of the features into births, deaths and evidence."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...model.events import Birth, BirthKind, Candidate, Death, Evidence
from ...model.model import Model
from ...model.output import Floats
from ...model.vocabulary import Pattern, Vocabulary
from .fit import UNNAMED, Change, Fit
from .histograms import bit_errors
from .slots import Ints, passing_codes


class _Meaning(NamedTuple):
    pattern: Pattern
    codes: dict[int, int]


class Ledger:
    """Names new features, and keeps the model that a fit stands for."""

    def __init__(self, model: Model, next_id: int) -> None:
        self.model, self.next_id = model, next_id
        self.detailed = True  # whether births get evidence
        vocabulary = model.vocabulary
        zeros = lru_cache(4096)(partial(_zeros, vocabulary))
        self._meanings = lru_cache(1024)(partial(_meaning, zeros))

    def adopt(self, fit: Fit, births: tuple[Birth, ...] = ()) -> None:
        """Make `model` that of `fit`."""
        ids, known = fit.ids.tolist(), self.model.ids.tolist()
        if ids == known:
            self.model = self.model.with_weights(fit.weights)
            return
        patterns = dict(zip(known, self.model.patterns, strict=True))
        patterns |= {birth.id: birth.pattern for birth in births}
        self.model = replace(
            self.model, ids=fit.ids, patterns=tuple(patterns[id] for id in ids), weights=fit.weights
        )

    def record(
        self, before: Fit, change: Change
    ) -> tuple[Fit, tuple[Birth, ...], tuple[Death, ...]]:
        """The changed fit with its newborns named, and the events that lead to it."""
        ids, parents = change.fit.ids.copy(), change.parents
        births: list[Birth] = []
        stones: dict[int, Birth] = {}
        evidence, born_of = self._evidence(change), change.born_of.tolist()
        for order, place in enumerate(np.flatnonzero(ids == UNNAMED).tolist()):
            scanned = born_of[order]
            parent, origin = int(parents.ids[scanned]), self._meaning(parents.sources[scanned])
            meaning = self._meaning(change.fit.rules[place])
            if (scout := self._meaning(parents.rules[scanned])) not in (origin, meaning):
                if scanned not in stones:
                    stones[scanned] = self._birth(parent, origin, scout, None)
                    births.append(stones[scanned])
                parent, origin = stones[scanned].id, scout
            birth = self._birth(parent, origin, meaning, evidence[order] if evidence else None)
            if change.replaced and len(merged := change.replaced[order]) > 1:
                names = ", ".join(map(str, merged))
                birth = replace(birth, kind="merged", bit=None, origin=f"features {names}")
            births.append(birth)
            ids[place] = birth.id
        alive = set(ids.tolist())
        lives = zip(before.ids.tolist(), before.coverage.tolist(), strict=True)
        deaths = [Death(id, change.reason, coverage) for id, coverage in lives if id not in alive]
        for scanned, stone in stones.items():
            assert change.scan is not None
            coverage = float(change.scan.coverage[scanned])
            deaths.append(Death(stone.id, "it was only a step towards its child", coverage))
        fit = replace(change.fit, ids=ids)
        self.adopt(fit, tuple(births))
        return fit, tuple(births), tuple(deaths)

    def bit_errors(self, histograms: Floats) -> NDArray[np.float32]:
        vocabulary = self.model.vocabulary
        errors = np.empty((len(histograms), vocabulary.bit_count), np.float32)
        bit_errors(vocabulary.offsets, vocabulary.bits, histograms, errors)
        return errors

    def _meaning(self, rule: Ints) -> _Meaning:
        return self._meanings(rule.tobytes())

    def _birth(
        self, parent: int, origin: _Meaning, new: _Meaning, evidence: Evidence | None
    ) -> Birth:
        kind, bit = _relation(origin, new)
        self.next_id += 1
        return Birth(self.next_id - 1, new.pattern, kind, parent, bit, evidence=evidence)

    def _evidence(self, change: Change) -> list[Evidence]:
        scan = change.scan
        if not self.detailed or scan is None or not len(change.born_of):
            return []
        runners_up = []
        for place, merit in enumerate(scan.rival_merits.tolist()):
            meaning = self._meaning(scan.rivals.rules[place])
            bit = _relation(self._meaning(scan.rivals.sources[place]), meaning)[1]
            runners_up.append(Candidate(int(scan.rivals.ids[place]), bit, meaning.pattern, merit))
        scanned, which = np.unique(change.born_of, return_inverse=True)
        errors = self.bit_errors(scan.histograms[scanned])
        return [
            Evidence(errors[place], merit, tuple(runners_up))
            for place, merit in zip(which, scan.merits.tolist(), strict=True)
        ]


def _meaning(zeros: Callable[[int, int], Pattern], rule: bytes) -> _Meaning:
    codes = passing_codes(rule)
    bits = [bit for index, passing in codes.items() for bit in zeros(index, passing)]
    return _Meaning(tuple(sorted(bits)), codes)


def _zeros(vocabulary: Vocabulary, index: int, codes: int) -> Pattern:
    span = range((codes & -codes).bit_length() - 1, codes.bit_length())
    members = span if len(span) == codes.bit_count() else [c for c in span if codes >> c & 1]
    return tuple(vocabulary.zeros(index, members))


def _relation(origin: _Meaning, new: _Meaning) -> tuple[BirthKind, int | None]:
    added = [bit for bit in new.pattern if bit not in origin.pattern]
    removed = [bit for bit in origin.pattern if bit not in new.pattern]
    if not added and len(removed) < 2:
        return ("generalised", removed[0]) if removed else ("revived", None)
    # A new condition can imply an old one, which the shortest pattern then leaves out.
    narrower = not any(new.codes.get(index, -1) & ~codes for index, codes in origin.codes.items())
    if len(added) == 1:
        return "specialised" if narrower else "swapped", added[0]
    return "grouped" if narrower else "swapped", None
