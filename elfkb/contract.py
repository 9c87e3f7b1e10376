"""The checks that every plug-in should pass, for use in its own tests."""

import json
from collections.abc import Callable
from dataclasses import fields, replace
from numbers import Real
from typing import Any

import numpy as np

from .decide.world import Positions, World
from .domain import Domain
from .learn.lessons import receive
from .model.errors import ElfError, InputError
from .model.events import Snapshot
from .model.model import Model
from .model.rules import parse_rule
from .model.vocabulary import Vocabulary
from .train import load_method, train
from .train.task import Task

LESSONS = 50
FEATURES = 20
EPISODES = 8
MOVES = 200
SAMPLED = 30


class ContractError(ElfError, AssertionError):
    """A plug-in breaks a promise that elfkb relies on."""


def check_task(make: Callable[[], Task], method: str = "refit") -> None:
    """Raise `ContractError` at the first promise that a task or a domain breaks.

    `make` builds a new task each time, as the task's class does.
    """

    def prepared() -> Task:
        task = make()
        task.prepare(method, 0)
        return task

    try:
        model = _random_model(prepared(), method)
        _check_vocabulary(prepared)
        if isinstance(task := prepared(), Domain):
            _check_domain(task, model)
        _check_lessons(prepared, model)
        _check_resuming(prepared, model)
        _check_scores(prepared, model)
        train(make(), method=method, steps=LESSONS, max_features=FEATURES + len(task.rules()))
    except (InputError, NotImplementedError) as error:
        raise ContractError(str(error)) from error


def _require(kept: Any, promise: str) -> None:
    if not kept:
        raise ContractError(promise)


def _random_model(task: Task, method: str) -> Model:
    """A model that tells states apart, since an empty one hides most faults."""
    vocabulary, output = task.vocabulary(), task.output()
    _require(isinstance(vocabulary, Vocabulary), "vocabulary() must return a Vocabulary.")
    if load_method(method).complements:
        vocabulary = replace(vocabulary, complements=True)
    rng = np.random.default_rng(0)
    bits = rng.permutation(vocabulary.bit_count)[:FEATURES].tolist()
    patterns = ((), *((bit,) for bit in bits))
    weights = rng.normal(0, 0.1, (len(patterns), output.width))
    return Model(vocabulary, output, np.arange(len(patterns)), patterns, weights)


def _check_vocabulary(prepared: Callable[[], Task]) -> None:
    task = prepared()
    vocabulary = task.vocabulary()
    _require(vocabulary == prepared().vocabulary(), "vocabulary() must be the same every time.")
    stored = Vocabulary.from_json(json.loads(json.dumps(vocabulary.to_json())))
    _require(stored == vocabulary, "The vocabulary must read back as it was stored.")
    if board := vocabulary.board:
        for name in board.axes or filter(None, (name for row in board.cells for name in row)):
            vocabulary.index(name)
    for rule in task.rules():
        parse_rule(vocabulary, rule)


def _draw(task: Task, model: Model, seed: int) -> list[list[Any]]:
    """A few calls' lessons, checked, in a form that can be compared."""
    rng = np.random.default_rng(seed)
    batches = [each for _ in range(3) for each in receive(task.lessons(model, rng, LESSONS), model)]
    return [[np.asarray(getattr(b, f.name)).tolist() for f in fields(b)] for b in batches]


def _check_lessons(prepared: Callable[[], Task], model: Model) -> None:
    lessons = _draw(task := prepared(), model, 1)
    _require(any(batch[0] for batch in lessons), "lessons() must give some lessons.")
    _require(
        lessons == _draw(prepared(), model, 1),
        "lessons() gave different lessons from the same seed. Draw all chance from its `rng`.",
    )
    picture = task.picture(np.array(next(batch[0][0] for batch in lessons if batch[0]), np.uint8))
    _require(isinstance(picture, str | None), "picture() must return text or None.")


def _check_resuming(prepared: Callable[[], Task], model: Model) -> None:
    task, resumed = prepared(), prepared()
    _draw(task, model, 1)
    snapshot = task.snapshot()
    stored = _stored(snapshot)
    expected = _draw(task, model, 2)
    _require(
        _plain(_stored(snapshot)) == _plain(stored),
        "A snapshot changed as the task went on. snapshot() must copy its arrays and lists.",
    )
    resumed.restore(stored)
    _require(
        _draw(resumed, model, 2) == expected,
        "A restored task gave other lessons than the original. snapshot() and restore() must "
        "cover all of the task's own state.",
    )


def _stored(snapshot: Snapshot) -> Snapshot:
    """A snapshot as it would come back from a knowledge base."""
    stored = {}
    for name, value in snapshot.items():
        try:
            numeric = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
            stored[name] = value.copy() if numeric else json.loads(json.dumps(value))
        except TypeError:
            raise ContractError(
                f"The snapshot's {name!r} must be a numeric array or plain JSON data."
            ) from None
    return stored


def _plain(snapshot: Snapshot) -> str:
    return json.dumps(snapshot, default=np.ndarray.tolist)


def _check_scores(prepared: Callable[[], Task], model: Model) -> None:
    task, unscored = prepared(), prepared()
    _draw(task, model, 1)
    _draw(unscored, model, 1)
    for name in ("evaluate", "curves"):
        scores = getattr(task, name)(model)
        _require(
            isinstance(scores, dict)
            and all(isinstance(k, str) and isinstance(v, Real) for k, v in scores.items()),
            f"{name}() must return a dict of names to numbers.",
        )
    _require(
        _draw(task, model, 2) == _draw(unscored, model, 2),
        "evaluate() or curves() changed the lessons that followed. They must leave the task's "
        "own state as it was.",
    )


def _check_domain(domain: Domain, model: Model) -> None:
    positions = _random_play(domain)
    domain.notices()
    outcomes = np.asarray(domain.outcome(positions))
    going = positions[np.isnan(outcomes)]
    _require(not np.isinf(outcomes).any(), "outcome() must be finite, or NaN as play goes on.")
    model.vocabulary.checked(domain.encode(positions))
    _require(np.isin(domain.signs(positions), (1, -1)).all(), "player() must give 0 or 1.")
    for name in ("outcome", "encode", "signs"):
        _check_rows(domain, name, getattr(domain, name), positions)
    _check_rows(
        domain, "successors", lambda rows: _notations(domain, domain.expand(rows)[0]), going
    )
    if (quiet := domain.quiet(positions)) is not None:
        _require(quiet.dtype == np.bool_, "quiet() must give true or false for each position.")
        _check_rows(domain, "quiet", domain.quiet, positions)
    _check_moves(domain, going)
    _check_notation(domain, positions)
    _check_search(domain, model, positions)


def _random_play(domain: Domain) -> Positions:
    """A sample of the positions that random play meets, with its endings."""
    rng = np.random.default_rng(1)
    positions = domain.start(rng, EPISODES)
    met: list[Positions] = []
    endings = []
    while len(positions) and len(met) < MOVES:
        met.append(positions)
        before = domain.pack(positions)
        moves = domain.expand(positions)
        _require(
            np.array_equal(domain.pack(positions), before),
            "successors() must not change the positions that it is given.",
        )
        reached = moves.positions[rng.integers(moves.starts[:-1], moves.starts[1:])]
        going = np.isnan(domain.outcome(reached))
        positions = reached[going]
        endings.append(reached[~going])
    everything = np.concatenate(met)
    return np.concatenate([everything[rng.permutation(len(everything))[:SAMPLED]], *endings])


def _notations(domain: Domain, positions: Positions) -> list[str]:
    return [domain.notation(position) for position in positions]


def _check_rows(
    domain: Domain, name: str, answer: Callable[[Positions], Any], positions: Positions
) -> None:
    """Asked of many positions at once, a method says what it would say of each alone."""
    together = np.array(answer(positions))
    alone = [np.array(answer(positions[row : row + 1])) for row in range(len(positions))]
    _require(
        np.array_equal(together, np.concatenate(alone), equal_nan=together.dtype.kind == "f"),
        f"{type(domain).__name__}.{name}() must treat each position on its own, whatever "
        "others come with it and whatever was asked before.",
    )


def _check_moves(domain: Domain, positions: Positions) -> None:
    moves = domain.expand(positions)
    if moves.payoffs is not None:
        _require(
            np.shape(moves.payoffs) == (len(moves.positions),) and np.isfinite(moves.payoffs).all(),
            "Moves.payoffs must hold a finite number for each successor.",
        )
    domain.advised(positions, moves)
    kept = domain.pack(moves.positions)
    domain.expand(positions[::-1].copy())
    _require(
        np.array_equal(domain.pack(moves.positions), kept),
        "successors() must return new arrays, not a buffer that it fills again.",
    )


def _check_notation(domain: Domain, positions: Positions) -> None:
    states = domain.encode(positions)
    for text, state in zip(_notations(domain, positions), states, strict=True):
        _require(
            np.array_equal(domain.parse_state(text), state[None]),
            f"parse_position() must read back what notation() writes, such as {text!r}.",
        )
    _require(
        np.array_equal(domain.encode(domain.unpack(domain.pack(positions))), states),
        "unpack() must give back what pack() was given.",
    )


def _check_search(domain: Domain, model: Model, positions: Positions) -> None:
    """A search of the domain's own must agree with minimax, where it has no reason not to."""
    outcomes = domain.outcome(positions)
    ended = ~np.isnan(outcomes)
    # A domain that tells quiet positions from others may search on past the depth.
    comparable = domain.quiet(positions) is None
    for depth in range(3):
        values = domain.search(model, positions, depth)
        _require(
            np.isfinite(values).all() and np.allclose(values[ended], outcomes[ended]),
            "search() must give finite values, and an ended position's outcome.",
        )
        _require(
            not comparable or np.allclose(values, World.search(domain, model, positions, depth)),
            f"search() must give the first player's minimax values; at depth {depth} it doesn't.",
        )
