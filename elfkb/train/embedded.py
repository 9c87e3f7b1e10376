"""The papers' own interface: a program asks for predictions, and hands back errors."""

import math
from collections.abc import Mapping, Sequence
from multiprocessing.util import Finalize
from typing import Any, Self

import numpy as np

from ..learn.lessons import Errors, Lessons, Preferences, Targets
from ..model.errors import InputError
from ..model.model import Model
from ..model.output import Output
from ..model.variables import States, Variable
from ..model.vocabulary import Vocabulary
from ..store.records import EMBEDDED, Location, RunRecord
from .journal import Journal
from .options import build, given, values_of
from .origin import Origin, Rules
from .plan import Plan, checked_limits, divide, vocabulary_for
from .plugins import DEFAULT_METHOD, load_method
from .pupil import Pupil

_NUMBERS = float, int, np.floating, np.integer


class Embedded:
    """A run that learns from its caller. Made by `embed`.

    A state is a dict of raw values or a sequence of codes. A list of dicts or a
    two-dimensional array is many states, and takes an array wherever one takes a number.
    """

    def __init__(self, journal: Journal) -> None:
        self._pupil = Pupil(journal)
        self._vocabulary = journal.learner.model.vocabulary
        self._output = journal.learner.model.output
        self._last: tuple[Model | None, bytes, float] = None, b"", 0.0
        # Unlike weakref.finalize, this also runs as a worker process exits, and never in a fork.
        self._close = Finalize(self, self._pupil.close, exitpriority=0)

    @property
    def name(self) -> str:
        return self._pupil.journal.name

    @property
    def model(self) -> Model:
        return self._pupil.model

    @property
    def steps(self) -> int:
        return self._pupil.steps

    def predict(self, state: Any) -> Any:
        """The prediction: a number, or under softmax the probability of each class."""
        states, single = self._states(state)
        if not single:
            return self.model.predict(states)
        if self._output.link == "softmax":
            return self.model.predict(states)[0]
        return self._predict_one(states)

    def correct(self, state: Any, error: Any, *, bootstrapped: bool = False) -> None:
        """Learn that the prediction should be higher by `error`.

        Say that it is `bootstrapped` if it came from other predictions, as in TD learning.
        """
        states, single = self._states(state)
        if single and _is_number(error) and self._output.link != "softmax":
            target = self._predict_one(states) + float(error)
            self._pupil.learn_one((Targets, bootstrapped), states.tobytes(), target)
        else:
            errors: Any = [error] if single else error
            self.learn(Errors(states, errors, bootstrapped=bootstrapped))

    def teach(self, state: Any, target: Any, *, bootstrapped: bool = False) -> None:
        """Learn what the prediction should be. With classes, the target is a class's position."""
        (states, single), classes = self._states(state), range(len(self._output.classes))
        if single and _is_number(target) and (not classes or target in classes):
            self._pupil.learn_one((Targets, bootstrapped), states.tobytes(), target)
        else:
            targets: Any = [target] if single else target
            self.learn(Targets(states, targets, bootstrapped=bootstrapped))

    def prefer(self, better: Any, worse: Any, *, bootstrapped: bool = False) -> None:
        """Learn that one state beats one or several others, or that many do, pair by pair."""
        (winners, single), (losers, _) = self._states(better), self._states(worse)
        if self._output.link == "softmax":
            raise InputError("A run with several outputs cannot learn preferences. Use teach.")
        if single:
            if not len(losers):
                raise InputError("A preference needs at least one worse state.")
            codes = winners.tobytes() + losers.tobytes()
            self._pupil.learn_one((Preferences, bootstrapped), codes, 1 + len(losers))
            return
        if len(winners) != len(losers):
            raise InputError(f"{len(winners)} better states need as many worse, not {len(losers)}.")
        states = np.stack([winners, losers], axis=1).reshape(-1, winners.shape[1])
        starts, preferred = np.arange(0, len(states) + 1, 2), np.tile([True, False], len(winners))
        self.learn(Preferences(states, starts, preferred, bootstrapped=bootstrapped))

    def learn(self, lessons: Lessons) -> None:
        """Learn from Errors, Targets or Preferences. If they are refused, nothing changes."""
        self._pupil.learn(lessons)

    def checkpoint(self) -> None:
        """Save now. This also happens unasked, within seconds of every lesson."""
        self._pupil.checkpoint()

    def close(self) -> None:
        """Save, tidy the model and let go of the run. It can still predict."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Embedded {self.name!r}: {self.steps:,} steps, {self.model.size} features>"

    def _predict_one(self, states: States) -> float:
        """An error mostly follows the prediction that it is about, so the last is kept."""
        model, codes = self.model, states.tobytes()
        last_model, last_codes, prediction = self._last
        if model is not last_model or codes != last_codes:
            prediction = model.predict(states).item()
            self._last = model, codes, prediction
        return prediction

    def _states(self, state: Any) -> tuple[States, bool]:
        """The states as checked codes, and whether just one was given."""
        if isinstance(state, np.ndarray):
            single = state.ndim == 1
            return self._vocabulary.checked(state[None] if single else state), single
        if hasattr(state, "columns"):
            raise InputError("Give a data frame's rows as a list of dicts.")
        if hasattr(state, "keys"):
            return self._vocabulary.encode([state]), True
        if isinstance(state, Sequence) and (not state or isinstance(state[0], Mapping)):
            return self._vocabulary.encode(state), False
        try:
            codes = np.array(state)
        except ValueError:
            raise InputError("Every state must have one code for each variable.") from None
        return self._states(codes)


def _is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and math.isfinite(value)


def embed(
    vocabulary: Vocabulary | Sequence[Variable],
    kb: Location | None = None,
    *,
    name: str = EMBEDDED,
    method: str | None = None,
    output: Output | None = None,
    seed: int | None = None,
    threads: int | None = None,
    start_with: Rules | None = None,
    **options: Any,
) -> Embedded:
    """Open a run that learns from this program, or go on with the one of this name in `kb`.

    `options` are the method's. Close the run when done, or use it in a `with` block.
    """
    words = Vocabulary(vocabulary) if isinstance(vocabulary, Sequence) else vocabulary
    limits = checked_limits(seed=seed, threads=threads)
    if kb is not None:
        from ..store.writer import existing
        from .resuming import reopen

        if found := existing(kb, name):
            store, run = found
            same_words = words.variables == store.vocabulary(run).variables
            _check_same(run, same_words, options, method=method, output=output, seed=seed)
            limits.seed = run.seed
            return Embedded(reopen(store, run, None, limits, {}))
    method = method or DEFAULT_METHOD
    origin = Origin(vocabulary_for(method, words), output or Output())
    origin.start_with(start_with or ())
    method_options = divide(options, None, method)[1]
    plan = Plan(None, method, method_options, limits, origin, {"task": EMBEDDED})
    return Embedded(plan.begin(kb, name))


def _check_same(run: RunRecord, same_words: bool, options: dict[str, Any], **asked: Any) -> None:
    """Refuse to go on with a run that was set up otherwise than the caller now asks."""
    if run.task != EMBEDDED:
        raise InputError(f"The run {run.name!r} belongs to the task {run.task}. Use another name.")
    differing = [] if same_words else ["vocabulary"]
    differing += [key for key, value in given(asked).items() if value != getattr(run, key)]
    if not differing:
        options = run.method_options | divide(options, None, run.method)[1]
        options = values_of(build(load_method(run.method).options_type, options))
        differing = [key for key, then in run.method_options.items() if options[key] != then]
    if differing:
        raise InputError(
            f"The run {run.name!r} was made with another {differing[0]}. "
            "Use a new name, or fork the run."
        )
