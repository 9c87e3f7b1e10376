"""`refit` as the run loop sees it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from ...model.errors import InputError
from ...model.events import Frame, Snapshot
from ...model.model import Model
from ...model.threads import Abandoned
from ..learner import Learner
from ..lessons import Batch, Dataset
from .options import RefitOptions
from .stream import Stream
from .table import Table
from .workbench import Workbench


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently on different numbers of threads. The controller's own `limit`
    takes as long as a tenth of a small round."""
    before = [(library, library.get_num_threads()) for library in _blas_libraries()]
    for library, _ in before:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, threads in before:
            library.set_num_threads(threads)


class Refit(Learner):
    options_type = RefitOptions
    complements = True

    def __init__(
        self,
        model: Model,
        options: RefitOptions,
        *,
        next_id: int,
        seed: int = 0,
        threads: int = 1,
        dataset: Dataset | None = None,
    ) -> None:
        super().__init__(model, options, next_id=next_id)
        if not model.vocabulary.variables:
            raise InputError("refit needs at least one variable to build rules from.")
        self._bench = Workbench(model, next_id, threads, lambda frame: self._frames.append(frame))
        self._schedule = (
            Table(self._bench, options, dataset, seed) if dataset else Stream(self._bench, options)
        )
        self._bit_errors: tuple[Model, int, NDArray[np.floating]] | None = None

    @property
    def model(self) -> Model:
        return self._bench.ledger.model

    @property
    def wanted(self) -> int:
        return self._schedule.wanted if isinstance(self._schedule, Stream) else 0

    def learn(self, batch: Batch) -> None:
        assert isinstance(self._schedule, Stream)
        self._schedule.learn(batch)
        self._report()

    def study(self) -> None:
        with self._working():
            self._schedule.study()

    def finish(self) -> Iterator[None]:
        return self._stepwise(self._schedule.finish())

    def last_fit(self, held_out: Batch) -> Iterator[None]:
        assert isinstance(self._schedule, Table)
        return self._stepwise(self._schedule.last_fit(held_out))

    def frame(self, note: str = "") -> Frame:
        if not self.recorded:
            return self._bench.frame(note)
        warps = self._bench.warps(range(len(self.model.ids)), self.bit_errors())
        return replace(self._bench.frame(note), warps=warps)

    def bit_errors(self) -> NDArray[np.floating]:
        moment = self.model, self._bench.clock.rounds
        if self._bit_errors is None or self._bit_errors[:2] != moment:
            errors = np.zeros((len(self.model.ids), self.model.vocabulary.bit_count), np.float32)
            if self._bench.clock.rounds and (sample := self._schedule.sample()):
                with _one_blas_thread():
                    errors = self._bench.bit_errors(sample)
            self._bit_errors = (*moment, errors)
        return self._bit_errors[2]

    def snapshot(self) -> Snapshot:
        return self._bench.snapshot() | self._schedule.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        self._bench.restore(snapshot)
        self._schedule.restore(snapshot)
        self._report()

    def _stepwise(self, work: Iterator[None]) -> Iterator[None]:
        while True:
            finished = True
            with self._working():
                finished = next(work, True) is True
            if finished:
                return
            yield

    @contextmanager
    def _working(self) -> Iterator[None]:
        self._bench.ledger.detailed, self._bench.stopping = self.recorded, self.stopping
        with _one_blas_thread(), suppress(Abandoned):
            yield
        self._report()

    def _report(self) -> None:
        self.steps, self.done = self._bench.clock.steps, self._schedule.done
