"""What holds for every history."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted_runs import OUTPUTS, SQUARES, WEATHER, random_states, write_run

import elfkb
from elfkb.learn.learner import Learner

histories = given(
    vocabulary=st.sampled_from([WEATHER, SQUARES]),
    output=st.sampled_from(OUTPUTS),
    seed=st.integers(0, 10**6),
    length=st.integers(2, 25),
    data=st.data(),
)
few = settings(max_examples=10)


def numbers(weight):
    return np.array(list(weight.values()) if isinstance(weight, dict) else [weight])


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    def write(vocabulary, output, seed, length, data):
        script = write_run(tmp_path_factory.mktemp("kb") / "k.db", vocabulary, output, seed, length)
        return script, script.run.goto(data.draw(st.integers(0, length - 1)))

    return write


@pytest.mark.parametrize("method", ["paper", "refit"])
def test_each_frame_predicts_exactly_as_the_live_model_did(tmp_path, monkeypatch, method):
    vocabulary = elfkb.Vocabulary([elfkb.Categories(f"v{k}", range(3)) for k in range(4)])
    patient = {"weight_patience": 20, "error_patience": 20, "error_window": 20}
    probes, live = random_states(vocabulary, 60), {}
    drain = Learner.drain

    def watched(learner):
        if frames := drain(learner):
            live[frames[-1].step, frames[-1].round] = learner.model.predict(probes)
        return frames

    monkeypatch.setattr(Learner, "drain", watched)
    options = patient if method == "paper" else {}
    with elfkb.embed(vocabulary, tmp_path / "k.db", method=method, **options) as elf:
        for state in random_states(vocabulary, 1500, seed=1):
            elf.teach([state], [5.0 * (state[0] == 1 and state[2] != 0) - 2.0 * (state[1] == 2)])
        taught = dict(live)
    run = elfkb.open(tmp_path / "k.db").run()
    earlier = map(run.goto, reversed(range(run.frame)))
    moments = {(at.moment.step, at.moment.round): at for at in earlier}
    assert max(moments[key].model.size for key in taught) > 1
    for key, predictions in taught.items():
        assert moments[key].model.predict(probes).tolist() == predictions.tolist()
        assert moments[key].explain(probes[0]).prediction == pytest.approx(predictions[0])
    for feature in run.features(deleted=True):
        assert run.lineage(feature.id, depth=0)[0].kind == "root"
        assert run.why(feature.id).story


@few
@histories
def test_a_rebuilt_model_is_the_one_that_was_stored(scripted, **history):
    script, run = scripted(**history)
    states, then = random_states(run.vocabulary, 30), script.frames[run.frame].model
    assert run.model.predict(states).tolist() == then.predict(states).tolist()
    assert [feature.id for feature in run.features()] == then.ids.tolist()
    status = run.status()
    assert status.created - status.deleted == status.features == then.size


@few
@histories
def test_contributions_sum_to_the_score(scripted, **history):
    script, run = scripted(**history)
    states, then = random_states(run.vocabulary, 5), script.frames[run.frame].model
    for state, score, covers in zip(states, then.score(states), then.covers(states), strict=True):
        found = run.explain(state)
        assert sum(numbers(each.weight) for each in found.contributions) == pytest.approx(score)
        assert numbers(found.score) == pytest.approx(score)
        assert {each.id for each in found.contributions} == set(then.ids[covers])
        if classes := run.output.classes:
            chances = run.output.probabilities(np.array([score]))[0]
            assert found.probabilities == pytest.approx(dict(zip(classes, chances, strict=True)))
            assert found.prediction == classes[chances.argmax()]
        else:
            assert found.prediction == pytest.approx(run.output.predict(score))
    both = run.contrast(states[0], states[1])
    gained = sum(numbers(each.weight) for each in both.only_first)
    lost = sum(numbers(each.weight) for each in both.only_second)
    assert numbers(both.difference) == pytest.approx(gained - lost + np.zeros(run.output.width))


@few
@histories
def test_every_lineage_reaches_the_root(scripted, **history):
    script, run = scripted(**history)
    born = {id: birth for id, (at, birth) in script.births.items() if at <= run.frame}
    assert sorted(each.id for each in run.lineage()) == sorted(born)

    def line(id):
        return [] if id is None else [*line(born[id].parent), id]

    for id in born:
        family = run.lineage(id)
        assert [each.id for each in family[: len(line(id))]] == line(id)
        assert {each.id for each in family} == {e for e in born if id in line(e)} | {*line(id)}
        assert all(each.depth == len(line(each.id)) - 1 for each in family)


@few
@histories
def test_a_shortened_lineage_stays_joined_and_counts_the_rest(scripted, **history):
    _, run = scripted(**history)
    total = len(run.lineage())
    for limit in 1, 3, 8:
        shown = run.lineage(limit=limit)
        assert len(shown) == min(limit, total)
        assert {each.parent for each in shown} <= {None, *(each.id for each in shown)}
        assert len(shown) + sum(each.hidden for each in shown) == total


@few
@histories
def test_blame_finds_the_largest_jumps_and_accounts_for_them(scripted, **history):
    script, run = scripted(**history)
    state = random_states(run.vocabulary, 1)
    scores = np.concatenate([frame.model.score(state) for frame in script.frames[: run.frame + 1]])
    if classes := run.output.classes:
        label = classes.index(run.explain(state).prediction)
        values = run.output.probabilities(scores)[:, label]
    else:
        values = run.output.predict(scores)
    changes = run.blame(state, top=3)
    largest = sorted(np.abs(np.diff(values)), reverse=True)[:3]
    assert [abs(change.change) for change in changes] == pytest.approx(largest)
    for change in changes:
        assert (change.before, change.after) == pytest.approx(values[change.frame - 1 :][:2])
        jump = scores[change.frame] - scores[change.frame - 1]
        assert sum(numbers(cause.change) for cause in change.causes) == pytest.approx(jump)
        newborn = {birth.id for birth in script.frames[change.frame].births}
        assert all((cause.event == "born") == (cause.id in newborn) for cause in change.causes)


@few
@histories
def test_events_replay_to_the_live_features(scripted, **history):
    script, run = scripted(**history)
    live = set()
    for event in run.events():
        assert event.step == script.frames[event.frame].step
        {"born": live.add, "deleted": live.remove, "note": lambda _: None}[event.event](event.id)
    assert live == set(run.model.ids)


@few
@histories
def test_a_diff_turns_one_model_into_the_other(scripted, **history):
    script, run = scripted(**history)

    def by_rule(model):
        return {
            rule: model.weights[[each == rule for each in model.rules]].sum(axis=0)
            for rule in model.rules
        }

    weights, diff = by_rule(run.model), run.diff(script.run)
    for each in diff.added + diff.changed:
        weights[each.rule] = weights.get(each.rule, 0) + numbers(each.change)
    for each in diff.removed:
        del weights[each.rule]
    goal = by_rule(script.frames[-1].model)
    assert weights.keys() == goal.keys()
    assert all(weights[rule] == pytest.approx(goal[rule]) for rule in goal)
