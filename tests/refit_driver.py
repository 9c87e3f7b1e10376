"""Runs the refit learner by hand, on small planted problems."""

import numpy as np

from elfkb import Categories, Dataset, Model, Numbers, Output, Vocabulary, flag
from elfkb.learn.refit import Refit, RefitOptions

CUTS = np.round(np.linspace(0.05, 0.95, 19), 2)
VOCABULARY = Vocabulary(
    [
        *(Numbers(f"x{i}", CUTS, fill=0.5) for i in range(3)),
        Numbers("gappy", CUTS),
        Categories("colour", "abcdef", open=True),
        Categories("size", "sml"),
        flag("on"),
    ],
    complements=True,
)
PLANTED = {
    "always": 3.0,
    "x0 > 0.5": 10.0,
    "x1 <= 0.3 and colour = a": -15.0,
    "0.2 < x2 <= 0.7 and on = 1": 8.0,
    "gappy is missing and size != m": 12.0,
    "colour in {b, e}": 5.0,
}
TRUTH = Model.from_rules(VOCABULARY, PLANTED)


def states(count, seed=0):
    return (
        np.random.default_rng(seed)
        .integers([20, 20, 20, 21, 6, 3, 2], size=(count, 7))
        .astype(np.uint8)
    )


def learner(lessons=None, *, output=None, vocabulary=VOCABULARY, threads=1, **options):
    dataset = lessons if lessons is None or isinstance(lessons, Dataset) else Dataset(lessons)
    model = Model.empty(vocabulary, output or Output())
    return Refit(model, RefitOptions(**options), next_id=1, threads=threads, dataset=dataset)


def fitted(lessons, **settings):
    refit = learner(lessons, **settings)
    while not refit.done:
        refit.study()
    list(refit.finish())
    return refit


def stream(refit, lessons, cut=10**9):
    given = 0
    while given < len(lessons) or not refit.wanted:
        if count := min(refit.wanted, cut, len(lessons) - given):
            refit.learn(lessons.take(slice(given, given + count)))
            given += count
        else:
            refit.study()
    return refit
