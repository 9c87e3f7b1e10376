import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import elfkb
from elfkb import InputError
from elfkb.sklearn import ELFClassifier, ELFRanker, ELFRegressor
from elfkb.store import Store


@parametrize_with_checks([ELFRegressor(), ELFClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def flats(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": rng.integers(20, 120, rows),
            "floor": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(6, size=rows)),
            "town": rng.choice(np.array(["Ely", "Rye", "Hay", None]), rows),
        }
    )
    y = 100.0 + 50 * ((X["area"] > 70) & (X["town"] == "Ely")) + 20 * X["floor"].isna()
    return X, y.rename("rent")


@pytest.fixture(scope="module")
def fitted():
    return ELFRegressor().fit(*flats())


def test_rules_read_in_the_frames_own_words(fitted):
    found = {rule.rule: rule.weight for rule in fitted.rules_}
    expected = {"area > 70 and town = Ely": 50, "floor is missing": 20, "always": 100}
    assert found == pytest.approx(expected, abs=0.1)
    assert list(found) == list(expected)
    assert fitted.feature_importances_.sum() == pytest.approx(1)
    assert fitted.feature_importances_[0] == fitted.feature_importances_[2]


def test_frames_are_matched_by_name_and_arrays_by_position(fitted):
    X, y = flats(seed=1)
    expected = fitted.predict(X)
    assert expected == pytest.approx(y.to_numpy(), abs=0.1)
    reordered = X[["town", "area", "floor"]].assign(extra=1)
    for same in (reordered, pl.from_pandas(X), X.to_numpy(), X.to_numpy().tolist()):
        assert np.array_equal(fitted.predict(same), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), expected)
    with pytest.raises(InputError, match="'floor'"):
        fitted.predict(X.drop(columns="floor"))


def test_unseen_and_missing_values_predict_the_ordinary_case(fitted):
    X = pd.DataFrame({"area": [None, 100], "floor": [1, 1], "town": ["Rye", "Oslo"]})
    assert fitted.predict(X) == pytest.approx([100, 100], abs=0.1)


def test_polars_gives_the_same_model(fitted):
    X, y = flats()
    assert ELFRegressor().fit(pl.from_pandas(X), pl.from_pandas(y)).rules_ == fitted.rules_


def test_pandas_needs_neither_pyarrow_nor_polars():
    program = (
        "import sys; sys.modules['pyarrow'] = sys.modules['polars'] = None\n"
        "import pandas as pd; from elfkb.tabular import as_table\n"
        "table = as_table(pd.DataFrame({'a': ['x', None], 'b': [1, 2]}))\n"
        "assert table.record(1) == {'a': None, 'b': 2} and table.texts('a') == ['x', None]"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("labels", [["dear", "cheap"], [True, False], [10, 2], [1.0, -1.0]])
@pytest.mark.parametrize("column", [np.array, pd.Series, pd.Categorical, pl.Series, list])
def test_a_classifier_answers_in_the_given_labels(labels, column):
    X, rent = flats(120)
    y = [labels[bool(cheap)] for cheap in rent <= 100]
    model = ELFClassifier().fit(X[["floor"]].assign(cheap=rent <= 100), column(y))
    assert model.classes_.tolist() == sorted(labels)
    assert model.predict(X[["floor"]].assign(cheap=rent <= 100)).tolist() == y


def test_weights_decide_between_rows_that_disagree():
    X = np.tile([[0], [1]], (200, 1))
    y = X[:, 0] * np.repeat([10.0, 20.0], 200)
    model = ELFRegressor().fit(X, y, sample_weight=np.repeat([0.9, 0.1], 200))
    assert model.predict([[0], [1]]) == pytest.approx([0, 11], abs=0.2)


def test_pipelines_and_grid_searches():
    X, y = flats()
    pipeline = make_pipeline(StandardScaler(), ELFRegressor())
    search = GridSearchCV(pipeline, {"elfregressor__max_features": [0, 3]}, cv=2)
    assert search.fit(X[["area", "floor"]], y).best_params_ == {"elfregressor__max_features": 3}


def test_fits_are_kept_in_a_knowledge_base(fitted, tmp_path):
    model = clone(fitted).set_params(kb=tmp_path / "kb.db")
    names = [model.fit(*flats()).run_name_ for _ in range(2)]
    store = Store(tmp_path / "kb.db")
    assert [run.name for run in store.runs()] == names
    run = store.run()
    assert run.output.name == "rent"
    assert store.moment(run, run.frames - 1).model.rules == fitted.model_.rules


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_features": -1}, "max.features"),
        ({"method": "forest"}, "forest"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"categorical": ["size"]}, "size"),
        ({"categorical": [7]}, "7"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    with pytest.raises(InputError, match=message):
        ELFRegressor(**options).fit(*flats(20))


def test_a_ranker_learns_from_scattered_groups():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(200), 3)).astype(str)
    X = pd.DataFrame({"price": pd.Series(rng.random(600)).groupby(groups).rank()})
    X["colour"] = rng.choice(["red", "blue"], 600)
    chosen = X["price"] == 1
    ranker = pickle.loads(pickle.dumps(clone(ELFRanker(5)).fit(X, chosen, groups)))
    assert ranker.score(X, chosen, groups) == 1
    probabilities = pd.Series(ranker.predict_proba(X, groups))
    assert probabilities.groupby(groups).sum().to_numpy() == pytest.approx(1)
    assert (probabilities[chosen] > 0.9).all()
    with pytest.raises(InputError, match=r"Group '7' .* no choice"):
        ELFRanker().fit(X, chosen & (groups != "7"), groups)
    with pytest.raises(InputError, match="Pass groups"):
        ELFRanker().fit(X, chosen)


def test_a_later_row_is_read_as_the_training_rows_were_spelled():
    frame = pl.DataFrame({"day": ["01/13/2024", "06/01/2024"] * 20})
    model = ELFRegressor().fit(frame, [0, 1] * 20)
    assert model.predict(pl.DataFrame({"day": ["06/01/2024"]})) == pytest.approx(1)
    frame = pl.DataFrame({"price": ["2,5", "1.000"] * 20})
    model = ELFRegressor().fit(frame, [0, 1] * 20)
    assert model.predict(pl.DataFrame({"price": ["1.000"]})) == pytest.approx(1)


def test_the_report_of_a_fit_offers_no_command_that_cannot_run(tmp_path):
    ELFRegressor(1, kb=tmp_path / "kb.db", name="fit").fit([[0], [1]] * 9, [0, 1] * 9)
    elfkb.open(tmp_path / "kb.db").run("fit").report(tmp_path / "fit.md")
    text = (tmp_path / "fit.md").read_text()
    assert "elfkb learned them in 18 steps" in text
    assert "elfkb train" not in text
