"""The models that benchmarks/tables.py compares, and how each is fitted, scored and sized."""

import multiprocessing
import os
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import psutil
from sklearn import metrics
from threadpoolctl import threadpool_limits

from .harness import timed

THREADS = 2


@dataclass(frozen=True)
class Split:
    """Text columns are pandas categories, and `y` holds class numbers or a quantity."""

    X: pd.DataFrame
    y: np.ndarray
    classes: int
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Trial:
    score: float
    """R², AUC or, with over two classes, accuracy."""
    seconds: float
    features: int
    conditions: int | None
    accuracy: float | None = None
    log_loss: float | None = None


def build(name: str, classifies: bool) -> Any:
    """`name` is a peer's, "ELF" for our default size, or "ELF-30" for 30 features."""
    role = "Classifier" if classifies else "Regressor"
    if name.startswith("ELF"):
        import elfkb.sklearn

        size = int(name[4:]) if name[4:] else None
        return getattr(elfkb.sklearn, f"ELF{role}")(max_features=size, n_jobs=THREADS)
    if name == "LightGBM":
        import lightgbm

        return getattr(lightgbm, f"LGBM{role}")(n_jobs=THREADS, verbose=-1, random_state=0)
    if name == "EBM":
        from interpret import glassbox

        return getattr(glassbox, f"ExplainableBoosting{role}")(n_jobs=THREADS, random_state=0)
    import imodels

    return getattr(imodels, f"{name}{role}")(max_rules=30, random_state=0)


def predictions(model: Any, X: Any, classes: int) -> np.ndarray:
    return model.predict_proba(X) if classes else model.predict(X)


def attempt(name: str, split: Split) -> tuple[Trial, Any]:
    """Fit and score one model. Preparing a peer's input is not timed."""
    X = split.X
    if name in ("RuleFit", "FIGS"):
        medians = X.iloc[split.train].median(numeric_only=True)
        X = pd.get_dummies(X.fillna(medians), dtype=float).astype(float)
        X = X.set_axis([f"x{index}" for index in range(X.shape[1])], axis=1)
    model = build(name, bool(split.classes))
    rows, truth = X.iloc[split.train], split.y[split.test]
    _, seconds = timed(lambda: model.fit(rows, split.y[split.train]))
    predicted = predictions(model, X.iloc[split.test], split.classes)
    size = _size(name, model)
    if not split.classes:
        return Trial(metrics.r2_score(truth, predicted), seconds, *size), model
    probabilities = np.zeros((len(truth), split.classes))
    probabilities[:, np.unique(split.y[split.train])] = predicted
    accuracy = metrics.accuracy_score(truth, probabilities.argmax(axis=1))
    loss = -np.log(probabilities[np.arange(len(truth)), truth].clip(1e-15)).mean()
    score = metrics.roc_auc_score(truth, predicted[:, 1]) if split.classes == 2 else accuracy
    return Trial(score, seconds, *size, accuracy, loss), model


def _size(name: str, model: Any) -> tuple[int, int | None]:
    """Features and conditions. A tree's split is one rule, as long as the path to it."""
    if name.startswith("ELF"):
        from elfkb.model.conditions import rule_length

        ours = model.model_
        return ours.size, sum(rule_length(ours.vocabulary, pattern) for pattern in ours.patterns)
    if name == "EBM":
        return len(model.term_names_), None
    if name == "RuleFit":
        terms = model._get_rules(exclude_zero_coef=True)
        return len(terms), int((terms["rule"].str.count(" and ") + 1).sum())
    if name == "FIGS":
        depths = [d for tree in model.trees_ for d in _depths(tree, vars, "left", "right")]
    else:
        trees = [tree["tree_structure"] for tree in model.booster_.dump_model()["tree_info"]]
        depths = [d for tree in trees for d in _depths(tree, dict, "left_child", "right_child")]
    return len(depths), sum(depths)


def _depths(node: Any, fields: Any, *sides: str) -> Iterator[int]:
    children = [fields(node).get(side) for side in sides]
    if None not in children:
        yield 1
        for child in children:
            yield from (depth + 1 for depth in _depths(child, fields, *sides))


class Worker:
    """Fits one slow peer in a process of its own, which is ended if a fit takes too long."""

    def __init__(self, name: str, limit: float) -> None:
        self.name, self.limit = name, limit
        self._pool: ProcessPoolExecutor | None = None

    def attempt(self, split: Split) -> Trial | None:
        """None if the time limit passed."""
        if self._pool is None:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            self._process = psutil.Process(self._pool.submit(os.getpid).result())
            self._pool.submit(_warm_up, self.name).result()
        try:
            return self._pool.submit(_quiet_attempt, self.name, split).result(self.limit)
        except TimeoutError:
            self.close()
            return None

    def close(self) -> None:
        if self._pool is not None:
            for process in [*self._process.children(recursive=True), self._process]:
                process.terminate()
            self._pool.shutdown()
            self._pool = None


def _quiet_attempt(name: str, split: Split) -> Trial:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(THREADS):
        return attempt(name, split)[0]


def _warm_up(name: str) -> None:
    model, split = build(name, classifies=False), warm_up_split(0)
    if name == "EBM":
        model.set_params(max_rounds=2, smoothing_rounds=0, interactions=0)
        model.fit(split.X, split.y)  # Starts its own workers.


def warm_up_split(classes: int) -> Split:
    """A tiny table, on which imports, compilation and worker start-up are paid for."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(200), "b": pd.Categorical(rng.choice(list("pqr"), 200))})
    y = (X["a"].to_numpy() + rng.random(200) / 4) / 1.25
    return Split(
        X, (y * classes).astype(int) if classes else y, classes, *np.split(np.arange(200), [160])
    )
