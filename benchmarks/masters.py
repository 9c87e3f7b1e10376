"""Predicting the moves of the Open Checker Archive, against LightGBM's ranker.

A tenth of the games is held out, copies of a game together. We learn with the task's defaults,
from 150,000 positions of the other games; LightGBM, with its defaults, from all of them. Both
use one thread and see the same 160 bits of each successor.
Agreement is over held-out positions with a choice; ties share the credit.
"""

from collections.abc import Iterator

import lightgbm
import numpy as np
from elfkb_tasks.checkers.masters import read_archive, top_share
from scipy.sparse import csr_matrix

import elfkb
from elfkb import States

from .harness import Figure, Settings, main, timed


def _bits(states: States) -> csr_matrix:
    ones = (states + 5 * np.arange(32, dtype=np.int32)).ravel()
    return csr_matrix(
        (np.ones(len(ones), np.float32), ones, np.arange(0, len(ones) + 1, 32)), (len(states), 160)
    )


def measure(settings: Settings) -> Iterator[Figure]:
    file = settings.data / "checkers" / "OCA_2.0.pdn"
    options = {"held_out": 0.002, "keep": 0.01, "max_features": 20} if settings.quick else {}
    run = elfkb.fit("checkers", games_file=file, threads=1, **options)
    rest, held_out = read_archive(file).split(options.get("held_out", 0.1), seed=0)
    rest = rest.sample(2000, seed=0) if settings.quick else rest
    train, test = rest.preferences(as_report=False), held_out.preferences(as_report=False)
    assert len(test) == run.metrics["positions"]
    ranker = lightgbm.LGBMRanker(n_jobs=1, verbose=-1)
    _, seconds = timed(
        lambda: ranker.fit(_bits(train.states), train.preferred, group=np.diff(train.starts))
    )
    ours, theirs = run.metrics["agreement"], top_share(ranker.predict(_bits(test.states)), test)
    name = f"Agreement on {len(test):,} held-out positions"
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
