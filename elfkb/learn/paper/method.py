"""The learner: weight updates, broken off by reviews of the feature set."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ...model.errors import ElfError, InputError
from ...model.events import Birth, Death, Evidence, Frame, Snapshot
from ...model.model import Model
from ...model.output import Floats
from ..learner import Learner
from ..lessons import Batch, Dataset, Targets
from . import kernels
from .features import Features
from .options import PaperOptions
from .warp import candidates, warps

STREAM_STEP_SIZE = 0.5
TABLE_STEP_SIZE = 0.1
TABLE_FEATURES = 300
SETTLING_ROUNDS = 20
LEAST_FRAME_GAP = 100
WORK_AT_ONCE = 50_000_000
"""Steps times features times groups in one `learn`: well under a second, so Ctrl-C is heard."""

_LINKS = {"identity": kernels.IDENTITY, "logistic": kernels.LOGISTIC, "squash": kernels.SQUASH}
_COUNTERS = kernels.DIALS.names[kernels.DIALS.names.index("error_floor") :]  # type: ignore
_NONE = np.empty(0)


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
        if model.output.link not in _LINKS:
            raise InputError(
                f"The paper method predicts a number or one of two classes, and "
                f"{model.output.name} has {len(model.output.classes)} classes. Use --method refit."
            )
        self._options = options
        self._seed = seed
        self._dataset = dataset
        self._next_id = next_id
        self._born = 0
        self._next_frame = LEAST_FRAME_GAP
        self._had_targets = False
        self._model: Model | None = None
        self._features = Features(model, dataset.lessons.states if dataset else None)
        self._limit = math.inf if options.max_features is None else options.max_features
        self._weight_unit = 1.0
        if dataset:
            if options.max_features is None:
                self._limit = min(TABLE_FEATURES, round(2 * math.sqrt(len(dataset.lessons))))
            if dataset.lessons.weights is not None:
                self._weight_unit = float(dataset.lessons.weights.mean()) or 1.0
        dials = self._dials = self._features.dials
        dials["link"] = _LINKS[model.output.link]
        dials["step_size"] = options.step_size or (TABLE_STEP_SIZE if dataset else STREAM_STEP_SIZE)
        for name in (
            "root_learns",
            "margin",
            "epsilon",
            "error_window",
            "weight_patience",
            "error_patience",
        ):
            dials[name] = getattr(options, name)

    @property
    def model(self) -> Model:
        if self._model is None:
            self._model = self._features.model()
        return self._model

    @property
    def wanted(self) -> int:
        space = self._features.space
        return max(WORK_AT_ONCE // (space.ledger.shape[1] * (len(space.cells) + 4)), 1)

    def learn(self, batch: Batch) -> None:
        self._had_targets |= isinstance(batch, Targets)
        position, count = 0, len(batch)
        while position < count and not self.done:
            stop = min(count, position + self._next_frame - self.steps)
            reached = self._update(batch, position, stop)
            self.steps += reached - position
            position = reached
            if self._dials["review_due"]:
                self._review(batch.bootstrapped)
            if self.steps >= self._next_frame:
                self._emit(self.frame())

    def _update(self, batch: Batch, start: int, stop: int) -> int:
        self._model = None
        space = self._features.space
        weights = _NONE if batch.weights is None else batch.weights / self._weight_unit
        if isinstance(batch, Targets):
            stop = kernels.learn_targets(space, batch.states, batch.targets, weights, start, stop)
        else:
            margins = _NONE if batch.margins is None else batch.margins
            stop = kernels.learn_preferences(
                space, batch.states, batch.starts, batch.preferred, margins, weights, start, stop
            )
        if not math.isfinite(self._dials["error"]):
            raise ElfError(
                "The weights diverged. Lower --step-size, or scale the targets down if they "
                "come near the largest floating-point number."
            )
        return stop

    def _review(self, bootstrapped: bool) -> None:
        """Act on stable weights and error: delete, specialise and reset."""
        features, options = self._features, self._options
        sizes = np.abs(features.weights)
        # The root holds any constant offset, which says little about the scale.
        floor = options.tolerance * max(sizes[1:].max(initial=0.0), 1e-4 * sizes[0])
        vanished = self._dials["error"] <= max(floor, self._dials["error_floor"])
        self._dials["error_floor"] = 0.0 if vanished else floor
        if vanished:
            self.done = options.stop_early and not bootstrapped and floor > 0
            self.done |= options.stop_early and not bootstrapped and self.steps > 100_000
        revised = not (vanished or options.frozen) and self._revise()
        if self._dataset and options.stop_early:
            self.done |= not (revised or vanished) or self._born >= 3 * self._limit
        if not (revised or self.done):
            features.reset()

    def _revise(self) -> bool:
        """Delete idle features and specialise the most warped; whether anything changed."""
        features, options = self._features, self._options
        keep = features.reach() >= options.deletion * self._dials["error"]
        keep[0] = True
        bit_errors = features.bit_errors()
        warp = warps(bit_errors, features.free)
        births = []
        if np.count_nonzero(keep) - 1 < self._limit:
            found = candidates(features, bit_errors, warp, keep)
            if ranked := tuple(islice(found, 1 + options.runners_up)):
                best = ranked[0]
                parent = features.ids.searchsorted(best.parent)
                evidence = Evidence(bit_errors[parent].copy(), best.merit, ranked[1:])
                births.append(
                    Birth(
                        self._next_id,
                        best.pattern,
                        "specialised",
                        best.parent,
                        best.bit,
                        "",
                        evidence,
                    )
                )
        deaths = []
        if not keep.all():
            reason = f"its weight stayed within {options.deletion * self._dials['error']:.3g} of 0"
            dead = zip(
                features.ids[~keep].tolist(), features.coverage()[~keep].tolist(), strict=True
            )
            deaths = [Death(id, reason, coverage) for id, coverage in dead]
        if not (births or deaths):
            return False
        self._next_id += len(births)
        self._born += len(births)
        features.revise(keep, {birth.id: birth.pattern for birth in births})
        self._model = None
        warp = np.append(warp[keep], np.zeros(len(births)))
        self._emit(self._frame(warp, tuple(births), tuple(deaths)))
        return True

    def _emit(self, frame: Frame) -> None:
        self._frames.append(frame)
        gap = int(self.steps * self._options.frame_spacing)
        self._next_frame = self.steps + max(gap, LEAST_FRAME_GAP)

    def frame(self, note: str = "") -> Frame:
        return self._frame(warps(self.bit_errors(), self._features.free), note=note)

    def _frame(
        self,
        warp: Floats,
        births: tuple[Birth, ...] = (),
        deaths: tuple[Death, ...] = (),
        note: str = "",
    ) -> Frame:
        dials = self._dials
        error = squared = None
        if self._had_targets and dials["corrections"]:
            error, squared = float(dials["error"]), float(dials["squared_error"])
        elif dials["choices"]:
            error = float(dials["wrong"])
        corrections, coverage = int(dials["corrections"]), self._features.coverage()
        return Frame(
            self.steps,
            0,
            corrections,
            self.model,
            warp,
            coverage,
            error,
            squared,
            births,
            deaths,
            note,
        )

    def bit_errors(self) -> Floats:
        return self._features.bit_errors()

    def finish(self) -> Iterator[None]:
        if self._dataset and self.steps:
            yield from self._settle([self._dataset.lessons], "settled")

    def last_fit(self, held_out: Batch) -> Iterator[None]:
        parts = [self._dataset.lessons, held_out] if self._dataset else [held_out]
        yield from self._settle(parts, "last fit")

    def _settle(self, parts: list[Batch], note: str) -> Iterator[None]:
        """Reread lessons with a step size that falls to nothing, so that noise averages out."""
        if not self._options.settling_steps:
            return
        rng = np.random.default_rng(self._seed)
        dials, rows = self._dials, sum(map(len, parts))
        step_size, corrections = dials["step_size"], dials["corrections"]
        for left in range(SETTLING_ROUNDS, 0, -1):
            dials["step_size"] = step_size * (left / SETTLING_ROUNDS) ** 2
            for part in parts:
                count = self._options.settling_steps * len(part) // (rows * SETTLING_ROUNDS)
                batch = Dataset(part).draw(rng, count)
                position = 0
                while position < count:
                    position = self._update(batch, position, count)
            dials["step_size"], dials["corrections"] = step_size, corrections
            yield
        self._frames.append(self.frame(note))

    def snapshot(self) -> Snapshot:
        return self._features.snapshot() | {
            "counters": {name: self._dials[name].item() for name in _COUNTERS},
            "steps": self.steps,
            "done": bool(self.done),
            "next_id": self._next_id,
            "born": self._born,
            "next_frame": self._next_frame,
            "had_targets": self._had_targets,
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._features.restore(snapshot)
        for name, value in snapshot["counters"].items():
            self._dials[name] = value
        self.steps, self.done = snapshot["steps"], snapshot["done"]
        self._next_id, self._born = snapshot["next_id"], snapshot["born"]
        self._next_frame, self._had_targets = snapshot["next_frame"], snapshot["had_targets"]
        self._model = None
