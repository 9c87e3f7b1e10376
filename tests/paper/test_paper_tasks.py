"""The first report's experiments on its two stream tasks."""

import numpy as np
import pytest
from elfkb_tasks.artificial import Artificial
from elfkb_tasks.multiplexer import Multiplexer

import elfkb
from elfkb import Targets, check_task

EVERY_STATE = np.indices([4] * 10, np.uint8).reshape(10, -1).T


def test_the_target_is_table_2():
    target = Artificial().target
    assert dict(zip(target.rules, target.weights[:, 0], strict=True))[
        "v4 != 3 and v5 != 2"
    ] == pytest.approx(-93.952735)
    assert len(np.unique(target.predict(EVERY_STATE).round(6))) == 112


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_lessons_are_uniform_states_with_the_targets_values(seed):
    task = Artificial(target_seed=seed)
    lessons = task.lessons(None, np.random.default_rng(0), 20_001)
    np.testing.assert_allclose(lessons.targets, task.target.predict(lessons.states), atol=1e-12)
    np.testing.assert_allclose(task.vocabulary().unpack(lessons.states).mean(axis=0), 0.25, 0.06)
    assert task.target.size == 9
    assert task.target.covers(lessons.states).any(axis=0).all()
    assert task.evaluate(task.target)["max_error"] < 1e-12


def test_defaults_solve_the_artificial_task_with_about_the_reports_63_features():
    runs = [elfkb.fit("artificial", method="paper", seed=seed) for seed in range(10)]
    assert sum(run.metrics["mean_error"] < 1e-6 for run in runs) >= 9
    assert 50 < np.median([run.created for run in runs]) < 80


def test_errors_alone_solve_it_in_batches():
    run = elfkb.fit("artificial", method="paper", errors_only=True, batch=1000)
    assert run.metrics["mean_error"] < 1e-6


def test_errors_one_at_a_time_teach_what_targets_do():
    errors, targets = (
        elfkb.fit("artificial", method="paper", errors_only=only, batch=1, steps=15_000).model
        for only in (True, False)
    )
    assert errors.size > 1
    assert errors.patterns == targets.patterns
    np.testing.assert_allclose(errors.weights, targets.weights)


class Scaled(Artificial):
    scale: float = 1.0

    def lessons(self, model, rng, count):
        lessons = super().lessons(model, rng, count)
        return Targets(lessons.states, self.scale * lessons.targets)


@pytest.mark.parametrize("scale", [1e6, 1e-6])
def test_the_targets_unit_changes_nothing_else(scale):
    plain, scaled = (elfkb.fit(Scaled, method="paper", scale=each) for each in (1, scale))
    assert (scaled.steps, scaled.created) == (plain.steps, plain.created)
    assert scaled.model.patterns == plain.model.patterns
    np.testing.assert_allclose(scaled.model.weights / scale, plain.model.weights, atol=1e-9)


@pytest.mark.parametrize("bits", [6, 11, 20])
def test_the_address_picks_the_data_bit(bits):
    task = Multiplexer(bits=bits, noise=0)
    lessons = task.lessons(None, np.random.default_rng(0), 200)
    for state, target in zip(lessons.states, lessons.targets, strict=True):
        row = dict(zip(task.vocabulary().names, state, strict=True))
        address = int("".join(str(row[name]) for name in row if name[0] == "a"), 2)
        assert target == row[f"d{address}"]


def test_noise_leaves_an_error_near_a_quarter_and_few_features():
    run = elfkb.fit("multiplexer", method="paper")
    assert run.metrics["mean_error"] == pytest.approx(0.25, abs=0.01)
    assert run.frame.error == pytest.approx(0.25, abs=0.02)
    assert run.metrics["accuracy"] == 1
    assert run.model.size < 40 < run.deleted


def test_without_noise_the_multiplexer_is_learned_exactly():
    assert elfkb.fit("multiplexer", method="paper", noise=0).metrics["noise_free_error"] < 1e-6


@pytest.mark.parametrize("task", [Artificial, Multiplexer])
def test_the_contract_holds(task):
    check_task(task, method="paper")
