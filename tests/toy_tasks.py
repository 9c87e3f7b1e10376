"""Small tasks for the tests of the store and the run loop."""

from itertools import count, product
from pathlib import Path
from typing import Literal

import numpy as np

import elfkb
from elfkb import Categories, Errors, Preferences, Targets, Task, Vocabulary, option
from elfkb.store import Store

METHODS = ["paper", "refit"]
VOCABULARY = Vocabulary([Categories(name, range(3)) for name in "abcd"])
ALL_STATES = np.array(list(product(range(3), repeat=4)), np.uint8)


def truth(states):
    a, b, c, d = states.T
    return 4.0 * ((a == 1) & (b != 0)) - 2.0 * (c == 2) + 1.0 * (d != 1)


class Toy(Task):
    """A noisy stream with a count of its own, so a resume that forgets it goes astray."""

    kind: Literal["targets", "errors", "mixed"] = "targets"
    noise: float = option(0.3, low=0, high=10)

    calls = 0

    def vocabulary(self):
        return VOCABULARY

    def defaults(self):
        return {"steps": 6000, "batch": 170, "weight_patience": 30, "error_patience": 30} | {
            "error_window": 50,
            "stop_early": False,
            "patience": 0,
            "window": 2000,
        }

    def lessons(self, model, rng, count):
        self.calls += 1
        states = rng.integers(3, size=(count, 4))
        targets = truth(states) + self.noise * rng.normal(size=count) + 0.01 * (self.calls % 3)
        if self.kind == "errors":
            return Errors(states, targets - model.predict(states))
        if self.kind == "targets":
            return Targets(states, targets)
        pairs = targets.reshape(-1, 2)
        better = (pairs == pairs.max(axis=1, keepdims=True)).ravel()
        return [Targets(states, targets), Preferences(states, np.arange(0, count + 1, 2), better)]

    def evaluate(self, model):
        return {"error": np.abs(model.predict(ALL_STATES) - truth(ALL_STATES)).mean()}

    def curves(self, model):
        return {"calls": self.calls, "size": model.size}

    def snapshot(self):
        return {"calls": self.calls}

    def restore(self, snapshot):
        self.calls = snapshot["calls"]


TOY = f"{Path(__file__).resolve()}:Toy"


def toy_run(kb, name="toy", **options):
    return elfkb.fit(TOY, kb, name=name, **{"method": "paper"} | options)


def after(polls):
    """A `stop` that says yes from some call on."""
    calls = count()
    return lambda: next(calls) >= polls


def stored_model(kb, name=None, frame=-1):
    store = Store(kb)
    run = store.run(name)
    return store.moment(run, frame % run.frames).model


def weights_by_rule(model):
    return dict(zip(model.rules, model.weights.tolist(), strict=True))
