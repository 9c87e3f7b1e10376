import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics

from elfkb import Output
from elfkb.tabular import choice_scores, scores, splits

SEEDS = st.integers(0, 1000)


@pytest.fixture(params=["even", "weighted"])
def weights(request):
    return None if request.param == "even" else np.random.default_rng(1).random(200)


def test_regression_scores_match_scikit_learns(weights):
    raw, targets = np.random.default_rng(0).normal(size=(2, 200))
    assert scores(Output(), raw, targets, weights) == pytest.approx(
        {
            "r2": metrics.r2_score(targets, raw, sample_weight=weights),
            "rmse": metrics.root_mean_squared_error(targets, raw, sample_weight=weights),
            "mae": metrics.mean_absolute_error(targets, raw, sample_weight=weights),
        }
    )


def test_two_class_scores_match_scikit_learns_despite_ties(weights):
    rng = np.random.default_rng(0)
    targets = rng.integers(2, size=200)
    raw = rng.integers(-2, 2, size=200) + targets + 0.5
    assert scores(Output("y", "logistic", "ab"), raw, targets, weights) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(targets, raw, sample_weight=weights),
            "accuracy": metrics.accuracy_score(targets, raw > 0, sample_weight=weights),
            "log_loss": metrics.log_loss(targets, expit(raw), sample_weight=weights),
        }
    )


def test_many_class_scores_match_scikit_learns(weights):
    rng = np.random.default_rng(0)
    raw, targets = rng.normal(size=(200, 3)), rng.integers(3, size=200)
    assert scores(Output("y", "softmax", "abc"), raw, targets, weights) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(targets, raw.argmax(1), sample_weight=weights),
            "log_loss": metrics.log_loss(targets, softmax(raw, 1), sample_weight=weights),
        }
    )


def test_undefined_scores_are_left_out_and_an_unknown_class_is_wrong():
    assert set(scores(Output(), np.zeros(3), np.full(3, 0.1))) == {"rmse", "mae"}
    found = scores(Output("y", "logistic", "ab"), np.ones(2), np.array([1.0, -1.0]))
    assert "auc" not in found
    assert found["accuracy"] == 0.5


def test_tied_options_share_the_credit():
    raw = np.log([2, 2, 1, 1, 3])
    found = choice_scores(raw, np.array([0, 3, 5]), np.array([1, 0, 0, 0, 1], bool))
    expected = {"accuracy": 0.75, "log_loss": -np.log([0.4, 0.75]).mean(), "chance": 5 / 12}
    assert found == pytest.approx(expected)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), SEEDS)
def test_a_fifth_of_each_class_is_held_out(sizes, seed):
    strata = np.random.default_rng(seed).permutation(np.repeat(range(len(sizes)), sizes))
    held = splits.at_random(strata, 0.2, seed)
    assert np.bincount(strata[held], minlength=len(sizes)).tolist() == [n // 5 for n in sizes]


@given(st.lists(st.integers(0, 9), min_size=2).filter(lambda xs: len(set(xs)) > 1), SEEDS)
def test_clusters_and_moments_are_never_divided(values, seed):
    values = np.array(values)
    held = splits.by_cluster(values, 0.2, seed)
    assert 0 < held.sum() < len(values)
    assert not set(values[held]) & set(values[~held])
    late = splits.latest(values, 0.2)
    assert values[late].min() > values[~late].max()
