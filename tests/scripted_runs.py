"""Runs whose random histories are known in full, written without a learner."""

from dataclasses import dataclass

import numpy as np

import elfkb
from elfkb import Board, Categories, Model, Numbers, Output, Vocabulary
from elfkb.model.events import Birth, Candidate, Death, Evidence, Frame
from elfkb.store.records import Clock, Entry, Setup
from elfkb.store.writer import RunWriter

WEATHER = Vocabulary(
    [
        Numbers("hour", [-2.5, 6, 12, 18], fill=12),
        Numbers("wind speed", [0.1, 1e-7 + 0.3, 40]),
        Numbers("day", [1_700_006_400, 1_710_000_000.5], unit="date"),
        Categories("sky", ["Clear", "rain", "snow"], missing=True, open=True),
        Categories("doors", [2, 3, 4], open=True),
        Categories("lit", ["no", "yes"], aliases=["light"]),
    ],
    complements=True,
)
SQUARES = Vocabulary(
    [Categories(name, ["e", "x", "X"]) for name in ("a", "b", "c")],
    Board([["a", ""], ["b", "c"]], glyphs={"e": "."}, caption="Seen from the side to move."),
    complements=True,
)
HOSTILE_TEXTS = [
    'it\'s "so"',
    "</script><img src=x onerror=\"document.title='owned'\">",
    "<!--<script>",
    "=1+1",
    "two\nlines",
    "back\\slash\\",
    "*/ ??/ %s {{ 7 * 7 }}",
    "a|b `c` [d](http://e) &amp; #35;",
    "'); DROP TABLE t; --",
    "\x1b[31m\u202eשלום 日本語",
]
HOSTILE = Vocabulary(
    [Categories(name, HOSTILE_TEXTS, missing=True, open=True) for name in HOSTILE_TEXTS],
    Board([HOSTILE_TEXTS[:5], HOSTILE_TEXTS[5:]], caption=" ".join(HOSTILE_TEXTS)),
    complements=True,
)
OUTPUTS = [
    Output("sales"),
    Output("value", "squash"),
    Output("bought", "logistic", ["no", "yes"]),
    Output("size", "softmax", ["small", "medium", "large"]),
]


@dataclass
class Script:
    run: elfkb.Run
    frames: list[Frame]

    @property
    def births(self):
        """Each birth by id, with its frame."""
        return {b.id: (at, b) for at, frame in enumerate(self.frames) for b in frame.births}


def write_run(path, vocabulary=WEATHER, output=OUTPUTS[0], seed=0, length=30, name="run", **setup):
    frames = list(random_frames(vocabulary, output, np.random.default_rng(seed), length))
    entries = [
        Entry(
            frame,
            {"skill": at / 10} if at % 3 == 0 else {},
            {"r2": 0.75} if at == length - 2 else {},
        )
        for at, frame in enumerate(frames)
    ]
    defaults = {"task": "scripted", "method": "refit", "task_options": {}, "method_options": {}}
    writer = RunWriter(path, create=True)
    whole_setup = Setup(seed=seed, output=output, batch=1, **defaults | setup)
    writer.create(name, "run", whole_setup, entries[0], {})
    last = frames[-1]
    errors = np.arange(len(last.model.ids))[:, None] + np.arange(vocabulary.bit_count)[None] - 3.0
    clock = Clock(last.step, last.round, 1.0)
    writer.save(entries[1:], clock, snapshot={}, bit_errors=(last.model, errors), state="finished")
    writer.close()
    return Script(elfkb.open(path).run(name), frames)


def random_frames(vocabulary, output, rng, length):
    """Parents may be dead, and a feature may be born and die in one frame."""
    patterns, live, coverage = {0: ()}, [0], {0: 1.0}
    for at in range(length):
        births, deaths = ([Birth(0, (), "root", None)], []) if at == 0 else ([], [])
        for _ in range(rng.integers(4) if at and at % 5 else 0):
            parent, bit = int(rng.integers(len(patterns))), int(rng.integers(vocabulary.bit_count))
            pattern = tuple(sorted({*patterns[parent], bit}))
            if pattern not in patterns.values():
                id = len(patterns)
                patterns[id], coverage[id] = pattern, rng.uniform(0.05, 0.95)
                rival = Candidate(0, 0, (0,), 0.5)
                errors = rng.integers(-99, 100, vocabulary.bit_count) / 4
                proof = Evidence(errors, 1.0 + id, (rival,))
                births.append(Birth(id, pattern, "specialised", parent, bit, evidence=proof))
                live.append(id)
        if at % 5 and len(live) > 1 and rng.random() < 0.4:
            id = live.pop(rng.integers(1, len(live)))
            deaths.append(Death(id, "it stopped paying", coverage[id]))
        weights = rng.normal(size=(len(live), output.width))
        model = Model(vocabulary, output, np.array(live), tuple(map(patterns.get, live)), weights)
        yield Frame(
            *(100 * at, at, 50 * at, model, rng.integers(99, size=len(live)) / 8),
            np.array([coverage[id] for id in live]),
            *((1 / at, 1 / at**2) if at else (None, None)),
            tuple(births),
            tuple(deaths),
            "halfway" if at == length // 2 else "",
        )


def random_states(vocabulary, count, seed=0):
    sizes = np.diff(vocabulary.offsets)
    return np.random.default_rng(seed).integers(sizes, size=(count, len(sizes))).astype(np.uint8)
