"""Both reports' algorithms in plain code, over unpacked bits, for the compiled ones to match."""

import math
from dataclasses import dataclass

import numpy as np

from elfkb import Model, Vocabulary, flag
from elfkb.learn.paper import Paper, PaperOptions


@dataclass
class Feature:
    id: int
    zeros: frozenset
    weight: float = 0.0


def descending(values):
    """Keys from the largest value down; of values equal but for rounding, the first."""
    values = dict(values)
    while values:
        largest = max(values.values())
        key = next(key for key, value in values.items() if value >= largest * (1 - 1e-9))
        del values[key]
        yield key


class Reference:
    def __init__(self, bits, options, meaning=frozenset):
        """`meaning` tells duplicates apart, and gives None for a pattern that nothing matches."""
        self.bits, self.options, self.meaning = bits, options, meaning
        self.features = [Feature(0, frozenset())]
        self.events, self.steps, self.corrections, self.error, self.created = [], 0, 0, 0.0, 0
        self.reset()

    def reset(self):
        for feature in self.features:
            feature.low = feature.high = feature.weight
            feature.bit_errors = np.zeros(self.bits)
        self.lowest_error, self.weights_quiet, self.error_quiet = math.inf, 0, 0

    def matching(self, x):
        return [f for f in self.features if not any(x[bit] for bit in f.zeros)]

    def score(self, x):
        return sum(f.weight for f in self.matching(x))

    def correct(self, x, error, gain=1):
        matching = self.matching(x)
        self.weights_quiet += 1
        for f in matching:
            change = gain * self.options.step_size * error / len(matching)
            f.weight += change
            f.bit_errors += change * x
            if not f.low <= f.weight <= f.high:
                f.low, f.high, self.weights_quiet = min(f.low, f.weight), max(f.high, f.weight), 0
        self.corrections += 1
        self.error += (abs(error) - self.error) / min(self.corrections, self.options.error_window)
        self.error_quiet = 0 if self.error < self.lowest_error else self.error_quiet + 1
        self.lowest_error = min(self.lowest_error, self.error)

    def teach(self, x, target, link="identity"):
        score = self.score(x)
        if link == "logistic":
            self.correct(x, target - 1 / (1 + math.exp(-score)), gain=4)
        else:
            self.correct(x, target - (math.tanh(score) if link == "squash" else score))
        self.end_lesson()

    def prefer(self, better, worse, margin):
        if worse:
            c, b = max(better, key=self.score), max(worse, key=self.score)
            if self.score(c) - self.score(b) < margin:
                error = (self.score(b) - self.score(c)) / 2 + self.options.epsilon * margin
                self.correct(c, error)
                self.correct(b, -error)
        self.end_lesson()

    def end_lesson(self):
        self.steps += 1
        o = self.options
        if self.weights_quiet >= o.weight_patience and self.error_quiet >= o.error_patience:
            taken = [None, *(self.meaning(f.zeros) for f in self.features)]
            for f in self.features[1:]:
                if max(-f.low, f.high) < o.deletion * self.error:
                    self.features.remove(f)
                    self.events.append((self.steps, "death", f.id))
            self.specialise(taken)
            self.reset()

    def specialise(self, taken):
        free = [
            {bit: f.bit_errors[bit] for bit in range(self.bits) if bit not in f.zeros}
            for f in self.features
        ]
        warps = {i: max(e.values()) - min(e.values()) for i, e in enumerate(free) if e}
        for i in descending(warps):
            parent, mean = self.features[i], np.mean(list(free[i].values()))
            for bit in descending({bit: abs(error - mean) for bit, error in free[i].items()}):
                if self.meaning(parent.zeros | {bit}) not in taken:
                    self.created += 1
                    self.features.append(Feature(self.created, parent.zeros | {bit}))
                    self.events.append((self.steps, "birth", self.created, parent.id, bit))
                    return


def events(frames):
    """A learner's frames in the form of `Reference.events`."""
    found = []
    for frame in frames:
        found += [(frame.step, "death", death.id) for death in frame.deaths]
        found += [(frame.step, "birth", b.id, b.parent, b.bit) for b in frame.births]
    return found


def flags(count):
    return Vocabulary([flag(f"x{k}") for k in range(count)])


def learner(vocabulary, output=None, dataset=None, **options):
    model = Model.empty(vocabulary, output)
    return Paper(model, PaperOptions(**options), next_id=1, dataset=dataset)
