"""Learning what people prefer by watching them choose."""

from dataclasses import replace

import numpy as np

from elfkb import InputError, Model, Output, Preferences, option, tabular

from .table_file import Indexes, TableFile


class Choices(TableFile):
    """Learn from a table of options, of which someone chose one in each group."""

    group: str = option(help="The column whose value the options of one choice share.")
    chosen: str = option(help="The column that marks the chosen option with 1, true or yes.")

    def roles(self) -> dict[str, str]:
        return {"group": self.group, "chosen": self.chosen}

    def output(self) -> Output:
        return Output("utility")

    def learn_from(self, table: "tabular.Table", seed: int) -> None:
        groups, lessons, usable = self._choices(table, self.weight)
        self.left_out(len(lessons) - len(usable), "group", "one option or no weight")
        clusters = times = None
        if name := self.split_by:
            clusters = groups.shared(table, name, tabular.splits.read_clusters(table, name))[usable]
        if name := self.split_time:
            times = tabular.splits.read_times(table, name)[groups.rows[lessons.preferred]][usable]
        held = self.hold(np.zeros(len(usable), np.int64), clusters, times, seed)
        states = self.fit_states(table, groups.rows_of(usable[~held]))
        self.divide(replace(lessons, states=states[groups.rows]).take(usable), held, clusters)

    def lessons_in(self, table: "tabular.Table", model: Model) -> Preferences:
        weight = self.weight if self.weight and self.weight in table else None
        groups, lessons, usable = self._choices(table, weight)
        states = tabular.encode(table, model.vocabulary)
        return replace(lessons, states=states[groups.rows]).take(usable)

    def scores(self, model: Model, lessons: Preferences) -> dict[str, float]:
        raw = model.score(lessons.states)
        return tabular.choice_scores(raw, lessons.starts, lessons.preferred, lessons.weights)

    def _choices(
        self, table: "tabular.Table", weight: str | None
    ) -> tuple["tabular.Groups", Preferences, Indexes]:
        """The groups, their lessons as yet without variables, and those that teach anything."""
        groups, chosen = tabular.read_choices(table, self.group, self.chosen)
        usable = groups.sizes > 1
        weights = None
        if weight:
            weights = tabular.read_weights(table, weight)[groups.rows[chosen]]
            usable &= weights > 0
        if not usable.any():
            raise InputError(
                f"No group in {table.source} has two options to choose from. "
                f"The options of one choice must share their value of {self.group!r}."
            )
        blank = np.empty((len(table), 0), np.uint8)
        return groups, Preferences(blank, groups.starts, chosen, weights), np.flatnonzero(usable)
