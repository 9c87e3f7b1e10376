"""Verifying a knowledge base: the file, and each run's frames, lineage and checkpoint."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np
from sqlalchemy import Connection, func, select

from ..model.errors import ElfError
from ..model.model import ROOT
from ..model.rules import format_rule
from ..model.vocabulary import Vocabulary
from . import blobs, checkpoint, schema
from .connection import explained
from .reader import Store
from .records import FeatureRecord, FrameRecord, Location, RunRecord

MAX_PROBLEMS = 20
"""Reported for each run; one fault tends to bring many."""


def check(kb: Location) -> list[str]:
    """What is wrong with the file or any run's history. Empty if all is sound."""
    store = Store(kb)
    if not store.runs():
        return []
    with store.reading() as connection:
        if problems := list(islice(_file_problems(connection), MAX_PROBLEMS)):
            return problems
        for run in store.runs():
            found = islice(_run_problems(store, connection, run), MAX_PROBLEMS)
            problems += [f"Run {run.name!r}: {problem}" for problem in found]
    return problems


def _file_problems(connection: Connection) -> Iterator[str]:
    for report in connection.exec_driver_sql("PRAGMA integrity_check").scalars().all():
        if report != "ok":
            yield f"The file is damaged: {report}"
    orphans = connection.exec_driver_sql("PRAGMA foreign_key_check")
    for (table, target), count in Counter((row[0], row[2]) for row in orphans).items():
        yield f"{count} of the rows in {table} refer to missing rows of {target}."


def _run_problems(store: Store, connection: Connection, run: RunRecord) -> Iterator[str]:
    try:
        with explained(store.path):
            frames, features = store.frames(run), store.features(run)
            vocabulary = store.vocabulary(run)
            if not frames or len(frames) != run.frames:
                yield "Frames are missing."
                return
            yield from _lineage_problems(features, vocabulary, run)
            yield from _frame_problems(frames)
            yield from _weight_problems(connection, run, frames, features)
            yield from _vector_problems(connection, run, vocabulary)
            checkpoint.read(connection, run.id)
    except ElfError as error:
        yield str(error)
    except (LookupError, TypeError, ValueError) as error:
        yield f"A stored value cannot be read ({error})."


def _lineage_problems(
    features: list[FeatureRecord], vocabulary: Vocabulary, run: RunRecord
) -> Iterator[str]:
    by_id = {feature.id: feature for feature in features}
    root = by_id.get(ROOT)
    if not root or root.pattern or root.parent is not None or root.died is not None:
        yield "The root is missing, deleted or changed."
    for feature in features:
        parent = None if feature.parent is None else by_id.get(feature.parent)
        # Parents with lower ids rule out cycles, so every lineage reaches the root.
        if feature.id != ROOT and not (parent and parent.id < feature.id):
            yield f"The lineage of feature {feature.id} does not reach the root."
        elif parent and parent.born > feature.born:
            yield f"Feature {feature.id} was born before its parent."
        end = feature.born if feature.died is None else feature.died
        if not 0 <= feature.born <= end < run.frames:
            yield f"The birth or death of feature {feature.id} lies outside the run's frames."
        if feature.died != 0 and feature.rule != format_rule(vocabulary, feature.pattern):
            yield f"The rule of feature {feature.id} is not what its pattern says."


def _frame_problems(frames: list[FrameRecord]) -> Iterator[str]:
    for before, frame in pairwise(frames):
        if frame.step < before.step:
            yield f"The steps run backwards at frame {frame.number}."
    for frame in frames:
        if frame.features != frame.created - frame.deleted:
            yield f"The counts of features at frame {frame.number} do not add up."


def _weight_problems(
    connection: Connection, run: RunRecord, frames: list[FrameRecord], features: list[FeatureRecord]
) -> Iterator[str]:
    ids, born, died = np.array(
        [(each.id, each.born, run.frames if each.died is None else each.died) for each in features]
    ).T
    table, seen = schema.frame_weights, 0
    for row in connection.execute(select(table).where(table.c.run_id == run.id)):
        seen += 1
        if blobs.checksum(row.ids, row.weights, row.warps) != row.checksum:
            yield f"The weights of frame {row.frame} are damaged."
            continue
        alive = ids[(born <= row.frame) & (died > row.frame)]
        if not np.array_equal(blobs.unpack_ids(row.ids), alive):
            yield f"The features of frame {row.frame} disagree with the births and deaths."
        elif frames[row.frame].features != len(alive) - 1:
            yield f"Frame {row.frame} miscounts its features."
    if seen != run.frames:
        yield f"Only {seen} of its {run.frames} frames have weights."


def _vector_problems(
    connection: Connection, run: RunRecord, vocabulary: Vocabulary
) -> Iterator[str]:
    for table in (schema.evidence, schema.last_bit_errors):
        size = func.iif(table.c.scale.is_(None), 4, 2) * vocabulary.bit_count
        wrong = table.c.run_id == run.id, func.length(table.c.bit_errors) != size
        for feature in connection.scalars(select(table.c.feature).where(*wrong)).all():
            yield f"The bit errors stored with feature {feature} have the wrong length."
