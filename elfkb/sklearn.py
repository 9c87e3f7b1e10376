"""scikit-learn estimators: a thin face on the run loop."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted

from .learn.lessons import Batch, Dataset, Preferences, Targets
from .model.errors import InputError
from .model.output import Floats, Output
from .model.variables import States, category_text
from .model.vocabulary import Vocabulary
from .tabular import Groups, Predictor, Table, as_table, choice_scores, fit_vocabulary, read_choices
from .tabular.columns import Numeric
from .tabular.frames import as_column, frame_names, is_frame, positional_names
from .tabular.limits import drawing_limits
from .tabular.metrics import choice_probabilities
from .tabular.targets import class_output
from .train import Task, train

__all__ = ["ELFClassifier", "ELFRanker", "ELFRegressor", "Rule"]

SMALL_TABLE = 100
"""Up to this many rows, their order never matters, and whole weights count as repeats."""

_cores = cache(joblib.cpu_count)


class Rule(NamedTuple):
    """A feature of a fitted estimator. With over two classes, `weight` has one for each."""

    id: int
    rule: str
    weight: float | tuple[float, ...]
    coverage: float
    importance: float


class Estimator(Task):
    """Rows that were handed to an estimator. They are not stored, so the run cannot resume."""

    def hold(self, vocabulary: Vocabulary, output: Output, lessons: Batch) -> Self:
        self._vocabulary, self._output, self._dataset = vocabulary, output, Dataset(lessons)
        return self

    def prepare(self, method: str, seed: int) -> None:
        if not hasattr(self, "_dataset"):
            raise InputError("This run's rows came from Python and were not stored. Fit it again.")

    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    def output(self) -> Output:
        return self._output

    def dataset(self) -> Dataset:
        return self._dataset

    def defaults(self) -> dict[str, Any]:
        return drawing_limits(len(self._dataset.lessons))


class _ELF(BaseEstimator):
    def __init__(
        self,
        max_features: int | None = None,
        *,
        method: str = "refit",
        random_state: Any = 0,
        n_jobs: int | None = None,
        kb: str | Path | None = None,
        name: str | None = None,
        categorical: Sequence[str | int] = (),
        start_with: Sequence[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.max_features = max_features
        self.method = method
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.kb = kb
        self.name = name
        self.categorical = categorical
        self.start_with = start_with
        self.options = options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def rules_(self) -> list[Rule]:
        """The features, most important first, and last the root."""
        check_is_fitted(self)
        model, coverage = self.model_, self.coverage_
        importance = np.abs(model.weights).max(axis=1) * np.sqrt(coverage * (1 - coverage))
        weights = [tuple(row) if len(row) > 1 else row[0] for row in model.weights.tolist()]
        fields = model.ids.tolist(), model.rules, weights, coverage.tolist(), importance.tolist()
        root, *rules = map(Rule._make, zip(*fields, strict=True))
        return [*sorted(rules, key=lambda rule: -rule.importance), root]

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the rules' importance; a rule's is divided among its columns."""
        by_id = {rule.id: rule.importance for rule in self.rules_}
        shares = dict.fromkeys(self._names, 0.0)
        vocabulary = self.model_.vocabulary
        for feature, pattern in zip(self.model_.ids, self.model_.patterns, strict=True):
            for index in (variables := vocabulary.allowed(pattern)):
                shares[vocabulary.names[index]] += by_id[feature] / len(variables)
        return np.array(list(shares.values())) / (sum(shares.values()) or 1)

    @property
    def _threads(self) -> int:
        """As in joblib, -1 is every core and -2 all but one. None is every core too."""
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise InputError(f"n_jobs must be a whole number other than 0, not {self.n_jobs!r}.")
        jobs = int(self.n_jobs or -1)
        return jobs if jobs > 0 else max(_cores() + 1 + jobs, 1)

    def _training_table(self, X: Any, y: Any) -> Table:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        for stale in {"model_", "feature_names_in_"}.intersection(vars(self)):
            delattr(self, stale)
        X = self._checked(X)
        self.n_features_in_ = X.shape[1]
        self._names = positional_names(X.shape[1])
        if names := _own_names(X):
            self._names, self.feature_names_in_ = names, np.array(names, object)
        return as_table(X, self._names)

    def _checked(self, X: Any) -> Any:
        if is_frame(X) and all(X.shape):
            return X
        if issparse(X):
            X = X.toarray()
        dtype = object if isinstance(X, list | tuple) else None
        return check_array(X, dtype=dtype, ensure_all_finite=False, estimator=self, input_name="X")

    def _encode(self, table: Table) -> tuple[Vocabulary, States]:
        declared = [self.categorical] if isinstance(self.categorical, str) else self.categorical
        fitted = fit_vocabulary(
            table,
            categorical=[self._column_name(name) for name in declared],
            identifiers=False,
            threads=self._threads,
        )
        if not fitted.vocabulary.variables:
            raise InputError(f"No column of X varies over its {len(table)} sample(s).")
        self.notices_, self._spelling = fitted.notices, fitted.spelling
        return fitted.vocabulary, fitted.states

    def _column_name(self, column: str | int) -> str:
        known = isinstance(column, Integral) and 0 <= int(column) < len(self._names)
        return self._names[int(column)] if known else str(column)

    def _fit_targets(self, table: Table, output: Output, targets: Floats, weights: Any) -> Self:
        check_consistent_length(range(len(table)), targets)
        if weights is not None:
            weights = _weights(weights, targets)
            rows = np.flatnonzero(weights)
            if weights.sum() <= SMALL_TABLE and not (weights % 1).any():
                rows, weights = rows.repeat(weights[rows].astype(np.int64)), None
            table, targets = table.take(rows), targets[rows]
            weights = None if weights is None else weights[rows]
        vocabulary, states = self._encode(table)
        lessons = Targets(states, targets, weights)
        if len(lessons) <= SMALL_TABLE:
            lessons = lessons.take(np.lexsort([targets, *states.T]))
        return self._train(vocabulary, output, lessons)

    def _train(self, vocabulary: Vocabulary, output: Output, lessons: Batch) -> Self:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        outcome = train(
            Estimator().hold(vocabulary, output, lessons),
            self.kb,
            name=self.name,
            method=self.method,
            seed=int(seed),
            threads=self._threads,
            start_with=self.start_with,
            **{"max_features": self.max_features, **(self.options or {})},
        )
        self.run_name_ = outcome.name if self.kb else None
        self.coverage_ = outcome.frame.coverage.clip(0, 1)
        self.model_ = outcome.model
        self._predictor = Predictor(outcome.model)
        return self

    def _scores(self, X: Any) -> Floats:
        """Columns are matched by name if both tables have names, and otherwise by position."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = self._checked(X)
        names = _own_names(X) if hasattr(self, "feature_names_in_") else []
        if not names and X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        table = replace(as_table(X, names or self._names), spelling=self._spelling)
        return self._predictor.score(table, self._threads)


class ELFRegressor(RegressorMixin, _ELF):
    """A short sum of weighted rules that predicts a number."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table = self._training_table(X, y)
        targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        targets = column_or_1d(targets, warn=True)
        return self._fit_targets(table, Output(_target_name(y)), targets, sample_weight)

    def predict(self, X: Any) -> Floats:
        return self._scores(X)


class ELFClassifier(ClassifierMixin, _ELF):
    """A short sum of weighted rules that gives each class's log-odds."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table = self._training_table(X, y)
        self.classes_, targets = _classes(y)
        output = class_output(_target_name(y), list(map(category_text, self.classes_)))
        return self._fit_targets(table, output, targets, sample_weight)

    def decision_function(self, X: Any) -> Floats:
        """The scores: the second class's log-odds or, with more classes, a column each."""
        return self._scores(X)

    def predict_proba(self, X: Any) -> Floats:
        scores = self._scores(X)
        return self.model_.output.probabilities(scores)

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self._scores(X)
        return self.classes_.take(scores.argmax(axis=1) if scores.ndim > 1 else scores > 0)


class ELFRanker(_ELF):
    """A short sum of weighted rules under which the chosen option of a group scores highest.

    `y` marks the chosen rows, and `groups` labels each row with its group.
    """

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """A group weighs as much as its chosen row's `sample_weight`."""
        table = self._training_table(X, y)
        grouped, chosen = read_choices(_grouping(len(table), groups, y=y), "groups", "y")
        if grouped.sizes.max() < 2:
            raise InputError("No group has two options. `groups` labels each row with its group.")
        vocabulary, states = self._encode(table)
        weights = _group_weights(sample_weight, grouped, chosen)
        lessons = Preferences(states[grouped.rows], grouped.starts, chosen, weights)
        return self._train(vocabulary, Output("utility"), lessons)

    def predict(self, X: Any) -> Floats:
        """Each option's utility. Only differences within a group mean anything."""
        return self._scores(X)

    def predict_proba(self, X: Any, groups: Any) -> Floats:
        """Each option's probability of being chosen in its group."""
        scores = self._scores(X)
        grouped = Groups.read(_grouping(len(scores), groups), "groups")
        scores[grouped.rows] = choice_probabilities(scores[grouped.rows], grouped.starts)
        return scores

    def score(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> float:
        """The share of groups whose chosen option scores highest."""
        scores = self._scores(X)
        grouped, chosen = read_choices(_grouping(len(scores), groups, y=y), "groups", "y")
        weights = _group_weights(sample_weight, grouped, chosen)
        return choice_scores(scores[grouped.rows], grouped.starts, chosen, weights)["accuracy"]


def _own_names(X: Any) -> list[str]:
    """A frame's column names, if they are all strings."""
    names = frame_names(X) if is_frame(X) else []
    return names if all(isinstance(name, str) for name in names) else []


def _target_name(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if name and isinstance(name, str) else "y"


def _classes(y: Any) -> tuple[NDArray[Any], Floats]:
    """The sorted classes, and each row's place among them."""
    labels = column_or_1d(y, warn=True)
    column = as_column(labels, "y")
    if isinstance(column, Numeric):
        check_array(column.values, ensure_2d=False, input_name="y")
    text = column.text()
    if (text.codes < 0).any():
        raise InputError(f"y is missing at position {text.codes.argmin()}. Drop such rows.")
    # Sorting one row of each class is far quicker than sorting a column of strings.
    examples = np.zeros(len(text.labels), np.int64)
    examples[text.codes] = np.arange(len(labels))
    examples = examples[text.counts()[:-1] > 0]
    classes, places = np.unique(labels[examples], return_inverse=True)
    if isinstance(column, Numeric):
        check_classification_targets(classes.astype(np.float64).repeat(2))
    indexes = np.full(len(text.labels), math.nan)
    indexes[text.codes[examples]] = places
    return classes, indexes[text.codes]


def _weights(sample_weight: Any, rows: NDArray[Any]) -> Floats:
    weights: Floats = _check_sample_weight(sample_weight, rows, ensure_non_negative=True)
    if not weights.any():
        raise InputError("Every sample weight is zero.")
    return weights.astype(np.float64)


def _grouping(rows: int, groups: Any, **others: Any) -> Table:
    if groups is None:
        raise InputError("Pass groups: a label for each row, shared by the options of one choice.")
    table = as_table({"groups": groups, **others})
    check_consistent_length(range(rows), range(len(table)))
    return table


def _group_weights(sample_weight: Any, groups: Groups, chosen: NDArray[np.bool_]) -> Floats | None:
    return None if sample_weight is None else _weights(sample_weight, chosen)[groups.rows[chosen]]
