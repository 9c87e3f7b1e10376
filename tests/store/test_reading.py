"""What is read is what was written, through every way of reading it."""

import _thread
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from toy_tasks import VOCABULARY, toy_run

from elfkb import InputError, Model, Output
from elfkb.model.events import Birth, Candidate, Death, Evidence, Frame
from elfkb.store import Rows, Store, blobs, checkpoint
from elfkb.store.connection import Database
from elfkb.store.records import Clock, Entry, Setup
from elfkb.store.writer import RunWriter


def random_history(rng, length, output):
    """Frames with NumPy integers in their events, and features that die as they are born."""
    live, frames, newest = {0: ()}, [], 0
    for number in range(length):
        births, deaths = [] if number else [Birth(0, (), "root", None)], []
        for _ in range(rng.integers(3) * bool(number)):
            newest, bit, parent = newest + 1, rng.integers(12), rng.choice(list(live))
            beaten = (Candidate(parent, bit, (bit,), 0.5), Candidate(parent, None, (), 0.25))
            evidence = Evidence(rng.normal(size=12).astype(np.float32), 1.0, beaten)
            births.append(Birth(newest, (bit,), "specialised", parent, bit, "", evidence))
            live[newest] = (int(bit),)
        if len(live) > 1 and rng.random() < 0.6:
            deaths.append(Death(rng.choice(list(live)[1:]), "it was idle", 0.125))
            del live[deaths[0].id]
        weights = rng.normal(size=(len(live), output.width)) * rng.choice([-0.0, 1e-300, 1e100])
        model = Model(VOCABULARY, output, np.array(list(live)), tuple(live.values()), weights)
        warps, coverage = rng.random(len(live)).astype(np.float32), rng.random(len(live))
        frame = 10 * number, 0, number, model, warps, coverage, None, None
        frames.append(Frame(*frame, tuple(births), tuple(deaths)))
    return frames


def written(kb, frames, name):
    output = frames[0].model.output
    setup = Setup(
        task="t", method="paper", seed=0, output=output, task_options={}, method_options={}, batch=1
    )
    first, *rest = [Entry(frame, {}, {}) for frame in frames]
    with closing(RunWriter(kb, create=True)) as writer:
        writer.create(None, name, setup, first, {})
        writer.save(rest[:3], Clock(0, 0, 0.0), snapshot={})
        writer.save(rest[3:], Clock(0, 0, 0.0), snapshot={}, state="finished")
    return Store(kb), Store(kb).run(writer.name)


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "kb.db"
    toy_run(path)
    return path


@settings(max_examples=8)
@given(seed=st.integers(0, 999), length=st.sampled_from([1, 7, 70]), classes=st.booleans())
def test_any_history_reads_back_exactly(tmp_path_factory, seed, length, classes):
    output = Output("y", "softmax", "xyz") if classes else Output()
    frames = random_history(np.random.default_rng(seed), length, output)
    store, run = written(tmp_path_factory.mktemp("history") / "kb.db", frames, "h")
    births = [birth for frame in frames for birth in frame.births]
    weights = np.full((length, len(births), output.width), np.nan)
    warps = np.full((length, len(births)), np.nan)
    with store.reading():
        for number, frame in enumerate(frames):
            model = store.moment(run, number).model
            assert model.weights.tobytes() == frame.model.weights.tobytes()
            assert (model.ids.tolist(), model.patterns) == (
                [*frame.model.ids],
                frame.model.patterns,
            )
            weights[number, model.ids], warps[number, model.ids] = model.weights, frame.warps
            assert store.frame_at_step(run, 10 * number + 9) == number
        for birth in births[1:]:
            evidence = store.all_evidence(run, [birth.id]).get(birth.id)
            assert evidence.runners_up == birth.evidence.runners_up
            assert np.array_equal(evidence.bit_errors, birth.evidence.bit_errors)
    some, when = list(range(len(births)))[::-2], list(range(length))[::-3]
    traces = store.traces(run, some, when)
    np.testing.assert_array_equal(traces.weights, weights[when][:, some])
    np.testing.assert_array_equal(traces.warps, warps[when][:, some])
    for last in (0, run.frames - 1):
        sums = np.nansum(weights[: last + 1, some], axis=1)
        np.testing.assert_allclose(store.scores(run, some, last), sums)
    rows = store.sql("SELECT frame, feature, weight FROM weights ORDER BY 1, 2, output").rows
    assert rows == [(f, id, weights[f, id, k]) for f, id, k in np.argwhere(~np.isnan(weights))]
    assert store.parents(run, length) == {birth.id: birth.parent for birth in births}
    assert store.patterns(run, 0) == {0: []}
    assert store.patterns(run, length) == {birth.id: [*birth.pattern] for birth in births}
    assert store.offspring(run, length) == Counter(birth.parent for birth in births[1:])
    assert store.steps(run, when) == [10 * number for number in when]
    assert (run.created, run.features) == (len(births) - 1, frames[-1].model.size)
    assert store.check() == []


def test_the_view_of_bit_errors_holds_every_stored_vector(kb):
    store = Store(kb)
    vectors = store.bit_errors(store.run(), 0)
    assert len(vectors) > 1
    assert vectors[-1].child is None
    for frame, values, child in vectors:
        query = "SELECT frame, error FROM bit_errors WHERE feature = 0 AND child IS ? ORDER BY bit"
        assert store.sql(query, [child]).rows == [(frame, value) for value in values]
    assert store.sql("SELECT variable, condition FROM bits WHERE bit = 4").rows == [("b", "b != 1")]


def test_wide_bit_errors_take_two_bytes_and_stay_close():
    values = np.random.default_rng(0).normal(size=8000) * 1e-9
    scale, data = blobs.pack_bit_errors(values)
    assert len(data) == 16_000
    error = blobs.unpack_bit_errors(scale, data) - values
    assert np.abs(error).max() < 2e-5 * np.abs(values).max()


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM runs",
        "UPDATE sqlite_master SET name = 'x'",
        "DROP TABLE frames",
        "CREATE TEMP TABLE t (x)",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = DELETE",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "COMMIT",
        "SELECT 1; DELETE FROM runs",
        "SELEKT",
        "",
    ],
)
def test_sql_only_reads(kb, statement, monkeypatch):
    monkeypatch.chdir(kb.parent)
    before = kb.read_bytes()
    with pytest.raises(InputError):
        Store(kb).sql(statement)
    assert kb.read_bytes() == before
    assert list(kb.parent.iterdir()) == [kb]


def test_sql_sees_the_callers_tables_for_one_statement(kb):
    store = Store(kb)
    with store.reading():
        for value in (1, 2):
            assert store.sql("SELECT x FROM t", tables={"t": Rows(("x",), [(value,)])}).rows == [
                (value,)
            ]


def test_ctrl_c_interrupts_sql(kb):
    store = Store(kb)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    assert len(store.sql(endless.format("i"), limit=5).rows) == 5
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, _thread.interrupt_main).start()
        store.sql(endless.format("count(*)"))
    assert store.sql("SELECT 1").rows == [(1,)]


def test_what_does_not_exist_is_named(kb):
    store = Store(kb)
    with pytest.raises(InputError, match="Did you mean 'toy'"):
        store.run("tou")
    with pytest.raises(InputError, match="has the frames 0 to"):
        store.moment(store.run(), 10**30)
    with pytest.raises(InputError, match="has no feature"):
        store.feature(store.run(), 10**30)


def test_reading_loads_neither_numba_nor_alembic(kb):
    code = (
        "import sys; from elfkb.store import Store; s = Store(sys.argv[1]); s.moment(s.run(), 1);"
        "s.check(); assert not {'numba', 'alembic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, kb], check=True)


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.sampled_from(["a", "$tuple", "$array", 1, (2, 3)]), inner)
    ),
    max_leaves=8,
)
NUMERIC = arrays.arrays(
    arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes(),
    arrays.array_shapes(min_dims=0, min_side=0),
)


@given(plain=PLAIN, first=NUMERIC, second=NUMERIC)
def test_a_snapshot_reads_back_exactly(kb, plain, first, second):
    with closing(Database(kb)) as database, pytest.MonkeyPatch.context() as patch:
        patch.setattr(checkpoint, "PIECE", 16)
        checkpoint.write(database.connection, 1, 0, {"plain": plain, "many": [first, second.T]})
        _, snapshot = checkpoint.read(database.connection, 1)
    assert repr(snapshot["plain"]) == repr(plain)
    for read, array in zip(snapshot["many"], [first, second.T], strict=True):
        assert (read.dtype, read.shape, read.tobytes()) == (
            array.dtype,
            array.shape,
            array.tobytes(),
        )
        assert read.flags.writeable
