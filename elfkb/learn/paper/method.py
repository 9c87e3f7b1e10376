"""The learner: weight updates, broken off by reviews of the feature set."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ...model.events import Birth, Death, Evidence, Frame, Snapshot
from ...model.model import Model
from ...model.output import Floats
from ..learner import Learner
from ..lessons import Batch, Dataset, Targets, joined
from .features import Features
from .options import PaperOptions
from .updater import Updater
from .warp import XRay

STREAM_STEP_SIZE = 0.5
TABLE_STEP_SIZE = 0.1
TABLE_FEATURES = 300
SETTLING_ROUNDS = 20
LEAST_FRAME_GAP = 100
SILENT_STEPS = 100_000
"""A target that has only ever been 0 may be a rare event; after this long it is taken as 0."""
WORK_AT_ONCE = 200_000_000
"""Lessons times features times groups in one `learn`: short enough for Ctrl-C to be heard."""


class Paper(Learner):
    """ELF as the reports describe it."""

    options_type = PaperOptions
    complements = False

    def __init__(
        self,
        model: Model,
        options: PaperOptions,
        *,
        next_id: int,
        seed: int = 0,
        threads: int = 1,
        dataset: Dataset | None = None,
    ) -> None:
        super().__init__(model, options, next_id=next_id)
        self._options = options
        self._seed = seed
        self._dataset = dataset
        self._next_id = next_id
        self._born = 0
        self._next_frame = LEAST_FRAME_GAP
        self._had_targets = False
        self._model: Model | None = None
        step_size, limit, unit = STREAM_STEP_SIZE, math.inf, 1.0
        if dataset:
            step_size = TABLE_STEP_SIZE
            limit = min(TABLE_FEATURES, round(2 * math.sqrt(len(dataset.lessons))))
            if dataset.lessons.weights is not None:
                unit = float(dataset.lessons.weights.mean()) or 1.0
        self._limit = limit if options.max_features is None else options.max_features
        self._updater = Updater(model.output, options, options.step_size or step_size, unit)
        self._dials = self._updater.dials
        self._features = Features(model, dataset.lessons.states if dataset else None)

    @property
    def model(self) -> Model:
        if self._model is None:
            self._model = self._features.model()
        return self._model

    @property
    def wanted(self) -> int:
        features = self._features
        return max(WORK_AT_ONCE // (features.ledger.shape[1] * features.cells.groups), 1)

    def learn(self, batch: Batch) -> None:
        position, count = 0, len(batch)
        while position < count and not self.done:
            self._had_targets |= isinstance(batch, Targets)
            stop = min(count, position + self._next_frame - self.steps)
            taken = self._updater.update(self._features, batch, position, stop)
            self._model = None
            position += taken
            self.steps += taken
            if self._dials["review_due"]:
                self._review(batch.bootstrapped)
            if self.steps >= self._next_frame:
                self._emit(self.frame())

    def _review(self, bootstrapped: bool) -> None:
        """Act on stable weights and error: delete, specialise and reset."""
        options = self._options
        sizes = np.abs(self._features.weights)
        # The root holds any constant offset, which says little about the scale.
        floor = options.tolerance * max(sizes[1:].max(initial=0.0), 1e-4 * sizes[0])
        vanished = self._dials["error"] <= max(floor, self._dials["error_floor"])
        self._dials["error_floor"] = 0.0 if vanished else floor
        revised = not (vanished or options.frozen) and self._revise()
        if vanished:
            finished = not bootstrapped and (sizes.any() or self.steps >= SILENT_STEPS)
        else:
            finished = bool(self._dataset) and (not revised or self._born >= 3 * self._limit)
        self.done = bool(finished and options.stop_early)
        if not (revised or self.done):  # A finished run keeps its bit errors, to be looked at.
            self._features.reset()
        self._updater.reset()

    def _revise(self) -> bool:
        """Delete idle features and specialise the most warped; whether anything changed."""
        features = self._features
        near_zero = self._options.deletion * float(self._dials["error"])
        keep = features.reach() >= near_zero
        keep[0] = True
        deaths = self._deaths(~keep, f"its weight stayed within {near_zero:.3g} of 0")
        xray = XRay(features)
        has_room = len(features) - 1 - len(deaths) < self._limit
        births = self._births(xray, keep) if has_room else ()
        if not (births or deaths):
            return False
        self._next_id += len(births)
        self._born += len(births)
        features.revise(keep, {birth.id: birth.pattern for birth in births})
        self._model = None
        warps = np.concatenate([xray.warps[keep], np.zeros(len(births))])
        self._emit(self._frame(warps, births, deaths))
        return True

    def _deaths(self, dead: NDArray[np.bool_], reason: str) -> tuple[Death, ...]:
        if not dead.any():
            return ()
        ids, coverage = self._features.ids[dead], self._features.coverage()[dead]
        return tuple(Death(int(id), reason, float(c)) for id, c in zip(ids, coverage, strict=True))

    def _births(self, xray: XRay, parents: NDArray[np.bool_]) -> tuple[Birth, ...]:
        """The one specialisation, unless every one would be a duplicate."""
        ranked = tuple(islice(xray.candidates(parents), 1 + self._options.runners_up))
        if not ranked:
            return ()
        best = ranked[0]
        bit_errors = xray.bit_errors[self._features.ids.searchsorted(best.parent)].copy()
        evidence = Evidence(bit_errors, best.merit, ranked[1:])
        return (
            Birth(self._next_id, best.pattern, "specialised", best.parent, best.bit, "", evidence),
        )

    def _emit(self, frame: Frame) -> None:
        self._frames.append(frame)
        gap = int(self.steps * self._options.frame_spacing)
        self._next_frame = self.steps + max(gap, LEAST_FRAME_GAP)

    def frame(self, note: str = "") -> Frame:
        return self._frame(XRay(self._features).warps, note=note)

    def _frame(
        self,
        warps: Floats,
        births: tuple[Birth, ...] = (),
        deaths: tuple[Death, ...] = (),
        note: str = "",
    ) -> Frame:
        dials = self._dials
        error = squared_error = None
        if self._had_targets and dials["corrections"]:
            error, squared_error = float(dials["error"]), float(dials["squared_error"])
        elif dials["choices"]:
            error = float(dials["wrong"])
        return Frame(
            step=self.steps,
            round=0,
            corrections=int(dials["corrections"]),
            model=self.model,
            warps=warps,
            coverage=self._features.coverage(),
            error=error,
            squared_error=squared_error,
            births=births,
            deaths=deaths,
            note=note,
        )

    def bit_errors(self) -> Floats:
        return XRay(self._features).bit_errors

    def finish(self) -> Iterator[None]:
        if self._dataset and self.steps:
            yield from self._settle(self._dataset, "settled")

    def last_fit(self, held_out: Batch) -> Iterator[None]:
        lessons = joined([self._dataset.lessons, held_out]) if self._dataset else held_out
        yield from self._settle(Dataset(lessons), "last fit")

    def _settle(self, dataset: Dataset, note: str) -> Iterator[None]:
        """Reread lessons with a step size that falls to nothing, so that noise averages out."""
        if not (count := self._options.settling_steps // SETTLING_ROUNDS):
            return
        rng, dials = np.random.default_rng(self._seed), self._dials
        step_size, corrections = dials["step_size"], dials["corrections"]
        for left in range(SETTLING_ROUNDS, 0, -1):
            dials["step_size"] = step_size * (left / SETTLING_ROUNDS) ** 2
            batch, position = dataset.draw(rng, count), 0
            while position < count:
                self._updater.reset()
                position += self._updater.update(self._features, batch, position, count)
            dials["step_size"], dials["corrections"] = step_size, corrections
            self._model = None
            yield
        self._frames.append(self.frame(note))

    def snapshot(self) -> Snapshot:
        return {
            **self._features.snapshot(),
            **self._updater.snapshot(),
            "steps": self.steps,
            "done": self.done,
            "next_id": self._next_id,
            "born": self._born,
            "next_frame": self._next_frame,
            "had_targets": self._had_targets,
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._features.restore(snapshot)
        self._updater.restore(snapshot)
        self.steps, self.done = snapshot["steps"], snapshot["done"]
        self._next_id, self._born = snapshot["next_id"], snapshot["born"]
        self._next_frame, self._had_targets = snapshot["next_frame"], snapshot["had_targets"]
        self._model = None
