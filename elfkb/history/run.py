"""A run at one frame, and every question that can be asked of it."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Self, TypeVar, cast

from ..model.errors import InputError
from ..model.model import Model
from ..model.output import Output
from ..model.variables import States
from ..model.vocabulary import Vocabulary
from ..store import RunRecord, Store
from . import births, evidence, lineage, predictions, ranking, results, timeline
from .states import State, read_state
from .status import status
from .view import View

Method = TypeVar("Method", bound=Callable[..., Any])


def _question(method: Method) -> Method:
    """Answer from one snapshot of the file, whatever a trainer writes meanwhile."""

    @wraps(method)
    def ask(run: "Run", /, *args: Any, **kwargs: Any) -> Any:
        with run.view.store.reading():
            return method(run, *args, **kwargs)

    return cast(Method, ask)


class Run:
    """A run as it stood at one frame. Moving returns another `Run`."""

    def __init__(self, store: Store, record: RunRecord, frame: int = -1) -> None:
        if not -record.frames <= frame < record.frames:
            raise InputError(f"{record.name} has the frames 0 to {record.frames - 1}, not {frame}.")
        self.record = record
        self.name = record.name
        self.frame = int(frame) % record.frames
        self.last_frame = record.frames - 1
        self.view = View(store, record, self.frame)

    def __repr__(self) -> str:
        return f"<Run {self.view.label}>"

    @property
    def vocabulary(self) -> Vocabulary:
        return self.view.vocabulary

    @property
    def output(self) -> Output:
        return self.view.output

    @property
    def model(self) -> Model:
        """The model of this frame, which predicts as the live one did then."""
        return self.view.model

    @property
    def moment(self) -> results.Moment:
        at = self.view.store.frame(self.record, self.frame)
        counts = at.number, at.step, at.round, at.corrections, at.features
        return results.Moment(*counts, at.error, at.squared_error, at.note)

    @_question
    def status(self) -> results.Status:
        return status(self.view)

    @_question
    def goto(
        self, frame: int | None = None, *, step: int | None = None, birth: int | None = None
    ) -> Self:
        """Go to a frame (from the end if negative), a step, or the birth of a feature."""
        if [frame, step, birth].count(None) != 2:
            raise InputError("Give goto one of a frame, a step and a feature's birth.")
        if step is not None:
            if step < 0:
                raise InputError(f"Steps count from 0, so there is no step {step}.")
            frame = min(self.view.store.frame_at_step(self.record, step), self.last_frame)
        if birth is not None:
            frame = self.view.store.feature(self.record, birth).born
        assert frame is not None
        return type(self)(self.view.store, self.record, frame)

    @_question
    def next(self, count: int = 1, *, event: bool = False) -> Self:
        """Go forward by frames, or by frames with a birth or death, stopping at the end."""
        frame = self.frame if event else self.frame + count
        for _ in range(abs(count) if event else 0):
            found = self.view.store.next_event(self.record, frame, backwards=count < 0)
            if found is None or found > self.last_frame:
                break
            frame = found
        return self.goto(min(max(frame, 0), self.last_frame))

    def back(self, count: int = 1, *, event: bool = False) -> Self:
        return self.next(-count, event=event)

    @_question
    def feature(self, id: int) -> results.Feature:
        return self.view.describe(self.view.find(id))

    @_question
    def features(self, deleted: bool = False) -> list[results.Feature]:
        """The live features by id, the root first; with `deleted`, the dead among them."""
        if deleted:
            return [self.view.describe(record) for record in self.view.born.values()]
        return self.view.live()

    @_question
    def rank(
        self, by: str = "importance", top: int | None = None, root: bool = False
    ) -> list[results.Feature]:
        """Live features by importance, weight, coverage, warp, age or offspring, highest first."""
        return ranking.rank(self.view, by, top, root)

    @_question
    def rank_variables(self, top: int | None = None) -> list[results.VariableRank]:
        """The variables that live features mention, by their share of the importance."""
        return ranking.rank_variables(self.view, top)

    @_question
    def query(
        self,
        condition: str | None = None,
        *,
        variable: str | None = None,
        descendants_of: int | None = None,
        deleted: bool = False,
        top: int | None = None,
    ) -> list[results.Feature]:
        """The live features, or else the `deleted`, that meet an SQL condition and the filters."""
        return ranking.query(self.view, condition, variable, descendants_of, deleted, top)

    @_question
    def sql(self, statement: str, limit: int | None = None) -> results.Table:
        """Read-only SQL, in which the table `current` holds every feature born by this frame."""
        return ranking.sql(self.view, statement, limit)

    @_question
    def show(self, id: int) -> results.Profile:
        """A feature with its patterns, its weight's trace and its board."""
        return evidence.profile(self.view, id)

    @_question
    def xray(self, id: int) -> results.Xray | None:
        """A feature's stored bit errors nearest to this frame, or None if none were stored."""
        return evidence.xray(self.view, id)

    @_question
    def why(self, id: int) -> results.Why:
        """Why a feature was born, what it beat, what the error did next, and why it died."""
        return next(births.whys(self.view, [self.view.find(id)]))

    @_question
    def lineage(
        self, id: int | None = None, *, depth: int | None = None, limit: int | None = None
    ) -> list[results.Relative]:
        """The family tree, or one feature's ancestors and descendants, in depth-first order.

        `depth` limits the generations of descendants. `limit` keeps the most important
        branches that fit in so many lines, though always the feature's own ancestors.
        """
        return lineage.lineage(self.view, id, depth, limit)

    def state(self, state: State, base: State | None = None) -> States:
        """A state's codes, from raw values by name, from `var=value ...` text or from codes.

        Variables that `state` doesn't name keep their values in `base`.
        """
        return read_state(self.vocabulary, state, None if base is None else self.state(base))

    @_question
    def explain(self, state: State) -> results.Explanation:
        """The features that cover a state, largest first, and what they add up to."""
        return predictions.explain(self.view, self.state(state))

    @_question
    def contrast(self, state: State, other: State) -> results.Contrast:
        """Two states explained, with the features that tell them apart."""
        return predictions.contrast(self.view, self.state(state), self.state(other))

    @_question
    def blame(self, state: State, top: int | None = 10) -> list[results.Change]:
        """The frames so far at which a state's prediction changed most, and through what."""
        return predictions.blame(self.view, self.state(state), top)

    @_question
    def events(self, start: int = 0, stop: int | None = None) -> list[results.Event]:
        """Births, deletions and notes from frame `start` to `stop` or this one, inclusive."""
        first, last = max(start, 0), self.frame if stop is None else min(stop, self.last_frame)
        return timeline.events(self.view, first, last) if first <= last else []

    @_question
    def diff(self, other: "Run") -> results.Diff:
        """What turns this model into another frame's or run's, matched by rule."""
        return timeline.diff(self.view, other.view)

    @_question
    def series(self, name: str = "error") -> results.Series:
        """A curve up to this frame; `series_names` lists them."""
        return timeline.series(self.view, name)

    def series_names(self) -> list[str]:
        return timeline.series_names(self.view)

    @_question
    def traces(self, ids: Iterable[int], points: int | None = 200) -> list[results.Series]:
        """Features' weights over their lives, at about `points` frames or, with None, at all."""
        return timeline.traces(self.view, ids, points)
