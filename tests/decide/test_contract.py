import numpy as np
import pytest
from small_domains import FirstPlayersNim, Nim

from elfkb import ContractError, Targets, Task, Vocabulary, check_task, flag


class Counting(Task):
    def prepare(self, method, seed):
        self.calls = np.zeros(1)

    def vocabulary(self):
        return Vocabulary([flag("bit")])

    def lessons(self, model, rng, count):
        self.calls += 1
        return Targets(rng.integers(2, size=(count, 1)), self.calls.repeat(count))

    def snapshot(self):
        return {"calls": self.calls.copy()}

    def restore(self, snapshot):
        self.calls = snapshot["calls"]


@pytest.mark.parametrize("kind", [Counting, Nim, FirstPlayersNim])
def test_sound_plug_ins_pass(kind):
    check_task(kind, "paper")


def unseeded(self, model, rng, count):
    return Counting.lessons(self, model, np.random.default_rng(), count)


def meddling(self, model):
    self.calls += 1
    return {}


def overwriting(self, positions):
    moves = Nim.successors(self, positions)
    positions[:] = 0
    return moves


def by_first_row(self, positions):
    return np.repeat(positions[:1, 1], len(positions))


def for_the_mover(self, model, positions, depth):
    values = Nim().search(model, positions, depth)
    return np.where(np.isnan(self.outcome(positions)), values * self.signs(positions), values)


@pytest.mark.parametrize(
    ("base", "method", "body", "message"),
    [
        (Counting, "vocabulary", Task.vocabulary, "must define vocabulary"),
        (Counting, "lessons", unseeded, "from its `rng`"),
        (Counting, "lessons", lambda *_: Targets([[2]], [0]), "codes 0 to 1"),
        (Counting, "restore", Task.restore, "all of the task's own state"),
        (Counting, "snapshot", lambda self: {"calls": self.calls}, "must copy"),
        (Counting, "snapshot", lambda self: {"calls": {1}}, "plain JSON"),
        (Counting, "evaluate", meddling, "changed the lessons"),
        (Counting, "curves", lambda *_: {"score": "high"}, "names to numbers"),
        (Counting, "rules", lambda self: ["byte = 1"], "byte"),
        (Counting, "defaults", lambda self: {"stepz": 5}, "stepz"),
        (Nim, "successors", overwriting, "must not change"),
        (Nim, "player", by_first_row, "on its own"),
        (Nim, "turn", lambda self, position: 1 + position[1], "0 or 1"),
        (Nim, "payoff", lambda *_: np.nan, "finite number"),
        (Nim, "notation", lambda self, position: f"{position[0]},0", "read back"),
        (Nim, "search", for_the_mover, "first player's minimax"),
    ],
)
def test_each_broken_promise_is_named(base, method, body, message):
    with pytest.raises(ContractError, match=message):
        check_task(type("Broken", (base,), {method: body}), "paper")
