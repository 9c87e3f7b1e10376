"""Predicting the moves of the Open Checker Archive, against LightGBM's ranker.

A tenth of the games is held out, copies of a game together. Both learners train on one
thread, on the same random sample of the other games, and see the same 160 bits of each
successor. Agreement is over held-out positions with a choice; ties share the credit.
"""

from collections.abc import Iterator

import lightgbm
import numpy as np
from elfkb_tasks.checkers import Checkers
from elfkb_tasks.checkers.masters import agreement, read_archive, top_share
from scipy.sparse import csr_matrix

import elfkb
from elfkb import Dataset, States

from .harness import Figure, Settings, main, timed

SAMPLED = 0.2
"""The share of the training games that is used, to keep this benchmark to minutes."""


def _bits(states: States) -> csr_matrix:
    ones = (states + 5 * np.arange(32, dtype=np.int32)).ravel()
    return csr_matrix(
        (np.ones(len(ones), np.float32), ones, np.arange(0, len(ones) + 1, 32)), (len(states), 160)
    )


def measure(settings: Settings) -> Iterator[Figure]:
    file = settings.data / "checkers" / "OCA_2.0.pdn"
    rest, held_out = read_archive(file).split(0.002 if settings.quick else 0.1, seed=0)
    sample = rest.split(0.002 if settings.quick else SAMPLED, seed=1)[1]
    train, test = sample.preferences(as_report=False), held_out.preferences(as_report=False)

    class Sampled(Checkers):
        def dataset(self) -> Dataset:
            return Dataset(train, clusters=sample.games)

        def evaluate(self, model: elfkb.Model) -> dict[str, float]:
            return agreement(model, test)

    run = elfkb.fit(Sampled(games_file=file), threads=1, time=3 if settings.quick else None)
    ranker = lightgbm.LGBMRanker(n_jobs=1, verbose=-1)
    _, seconds = timed(
        lambda: ranker.fit(_bits(train.states), train.preferred, group=np.diff(train.starts))
    )
    ours, theirs = run.metrics["agreement"], top_share(ranker.predict(_bits(test.states)), test)
    name = f"Agreement on {len(test):,} held-out positions, having learned {len(train):,}"
    yield Figure(name, ours, "LightGBM", theirs, target="at least the peer", met=ours >= theirs)
    yield Figure("Agreement by guessing", run.metrics["chance_agreement"])
    size, leaves = (
        run.model.size,
        int((ranker.booster_.trees_to_dataframe().left_child.isna()).sum()),
    )
    yield Figure(
        "Features", size, "LightGBM's leaves", leaves, target="at most 500", met=size <= 500
    )
    yield Figure("Seconds to fit", run.seconds, "LightGBM", seconds, seconds / run.seconds)


if __name__ == "__main__":
    main(measure)
