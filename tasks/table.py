"""Predicting one column of a table from the others."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from elfkb import InputError, Model, Output, Targets, option, tabular

from .table_file import TableFile

Floats = NDArray[np.float64]


class Table(TableFile):
    """Predict one column of a table from the others."""

    target: str = option(help="The column to predict.")
    kind: Literal["regression", "classes"] | None = option(
        None, help="What the target is. By default text and any two numbers are classes."
    )

    def roles(self) -> dict[str, str]:
        return {"target": self.target}

    def output(self) -> Output:
        return self._output

    def learn_from(self, table: "tabular.Table", seed: int) -> None:
        kind = self.kind
        if table.find(self.target) in map(table.find, self.categorical):
            kind = kind or "classes"
        self._output, targets = tabular.fit_output(table, self.target, kind)
        self._notices += tabular.target_notices(self._output, targets, guessed=not kind)
        everything = len(table)
        table, targets, weights = self._usable(table, targets, self.weight)
        self.left_out(everything - len(table), "row", "no target or no weight")
        strata = (targets if self._output.classes else np.zeros(len(table))).astype(np.int64)
        clusters = tabular.splits.read_clusters(table, self.split_by) if self.split_by else None
        times = tabular.splits.read_times(table, self.split_time) if self.split_time else None
        held = self.hold(strata, clusters, times, seed)
        states = self.fit_states(table, np.flatnonzero(~held))
        self.divide(Targets(states, targets, weights), held, clusters)

    def lessons_in(self, table: "tabular.Table", model: Model) -> Targets:
        weight = self.weight if self.weight and self.weight in table else None
        targets = tabular.encode_targets(table, model.output)
        table, targets, weights = self._usable(table, targets, weight)
        return Targets(tabular.encode(table, model.vocabulary), targets, weights)

    def scores(self, model: Model, lessons: Targets) -> dict[str, float]:
        raw = model.score(lessons.states)
        return tabular.scores(model.output, raw, lessons.targets, lessons.weights)

    def _usable(
        self, table: "tabular.Table", targets: Floats, weight: str | None
    ) -> tuple["tabular.Table", Floats, Floats | None]:
        """The rows that have a target and some weight."""
        if (unknown := np.isnan(targets)).all():
            raise InputError(f"The target {self.target!r} is empty in every row of {table.source}.")
        if unknown.any():
            table, targets = table.take(~unknown), targets[~unknown]
        if weight is None:
            return table, targets, None
        weights = tabular.read_weights(table, weight)
        counted = weights > 0
        return table.take(counted), targets[counted], weights[counted]
