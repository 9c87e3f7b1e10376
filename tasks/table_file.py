"""What the tasks that learn from a table in a file have in common."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from elfkb import (
    Dataset,
    InputError,
    Model,
    Preferences,
    States,
    Targets,
    Task,
    Vocabulary,
    option,
    tabular,
)

Batch = Targets | Preferences
Mask = NDArray[np.bool_]
Indexes = NDArray[np.int64]

FEWEST_TO_SPLIT = 10


class TableFile(Task):
    """Reads the file, holds lessons out, fits the vocabulary on the rest, and scores."""

    data: Path = option(help="A CSV, TSV, Parquet or xlsx file.")
    weight: str | None = option(None, help="The column that says how much each row counts.")
    ignore: tuple[str, ...] = option((), help="Columns to leave out.")
    categorical: tuple[str, ...] = option((), help="Columns whose numbers are categories.")
    numeric: tuple[str, ...] = option((), help="Columns of numbers, despite leading zeros.")
    keep: tuple[str, ...] = option((), help="Columns to use although they look like identifiers.")
    test: Path | None = option(None, help="Score on this file, and never learn from it.")
    split_by: str | None = option(None, help="Hold out all rows of some values of this column.")
    split_time: str | None = option(None, help="Hold out the latest rows by this column.")
    hold_out: float = option(0.2, help="The share of rows to hold out.", low=0, high=0.9)
    sheet: str | None = option(None, help="The sheet of a workbook to read.")
    decimal: Literal["point", "comma"] | None = option(
        None, help="The decimal mark, where a number like 1.234 leaves it open."
    )
    dates: Literal["day-first", "month-first"] | None = option(
        None, help="The order, where a date like 01/02/2024 leaves it open."
    )
    encoding: str | None = option(
        None, help="The text encoding, if neither Unicode nor Windows-1252."
    )

    def roles(self) -> dict[str, str]:
        """The columns that make the lessons, by option."""
        raise NotImplementedError

    def learn_from(self, table: "tabular.Table", seed: int) -> None:
        """Set up the dataset, by way of `hold`, `fit_states` and `divide`."""
        raise NotImplementedError

    def lessons_in(self, table: "tabular.Table", model: Model) -> Batch:
        """The lessons in another file, encoded as `model` encodes."""
        raise NotImplementedError

    def scores(self, model: Model, lessons: Any) -> dict[str, float]:
        raise NotImplementedError

    def prepare(self, method: str, seed: int) -> None:
        if self.split_time and (self.split_by or self.test):
            raise InputError("--split-time goes with neither --split-by nor --test. Choose one.")
        table = self._read()
        self._refuse_double_roles(table)
        self._notices = list(table.notices)
        self.learn_from(table, seed)
        self._scored = self._dataset.held_out
        if self.test:
            model = Model.empty(self._vocabulary, self.output())
            self._scored = self._file_lessons(model, self.test)

    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    def dataset(self) -> Dataset:
        return self._dataset

    def defaults(self) -> dict[str, Any]:
        return tabular.drawing_limits(len(self._dataset.lessons))

    def notices(self) -> Sequence[str]:
        return self._notices

    def evaluate(self, model: Model) -> dict[str, float]:
        if self._scored is not None:
            return self.scores(model, self._scored)
        found = self.scores(model, self._dataset.lessons)
        return {f"training_{name}": value for name, value in found.items()}

    def evaluate_file(self, model: Model, file: Path) -> dict[str, float]:
        return self.scores(model, self._file_lessons(model, file))

    def row(self, number: int) -> "tabular.Table":
        """One row of the file, counted from 1 below the header."""
        table = self._read()
        if not 1 <= number <= len(table):
            raise InputError(f"{table.source} has the rows 1 to {len(table):,}, not {number}.")
        return table.take([number - 1])

    def snapshot(self) -> dict[str, Any]:
        return {"held_out": np.packbits(self._held)}

    def restore(self, snapshot: dict[str, Any]) -> None:
        if not np.array_equal(snapshot["held_out"], np.packbits(self._held)):
            raise InputError(
                f"{self.data.name} no longer splits as it did in this run. Train a new one."
            )

    def hold(
        self, strata: Indexes, clusters: Indexes | None, times: NDArray | None, seed: int
    ) -> Mask:
        """Which lessons are held out. Each argument has an entry for each lesson."""
        share = 0.0 if self.test else self.hold_out
        if clusters is not None:
            held = tabular.splits.by_cluster(clusters, share, seed)
        elif times is not None:
            held = tabular.splits.latest(times, share)
        else:
            held = tabular.splits.at_random(strata, share * (len(strata) >= FEWEST_TO_SPLIT), seed)
        if share and not held.any():
            if column := self.split_by or self.split_time:
                raise InputError(f"Cannot split by {column!r}: it has only one value.")
            self._notices.append("Too few rows to hold any out: scores are on the training rows.")
        return held

    def fit_states(self, table: "tabular.Table", training_rows: Indexes) -> States:
        """Fit the vocabulary, and encode every row."""
        unused = [*self._special_columns().values(), *self.ignore]
        columns = table.without(unused)
        if not columns.names:
            raise InputError(f"Cannot learn from {table.source}: it has no other column to go by.")
        categorical, numeric, keep = (
            [name for name in map(table.find, names) if name in columns.names]
            for names in (self.categorical, self.numeric, self.keep)
        )
        fitted = tabular.fit_vocabulary(
            columns,
            training_rows,
            categorical=categorical,
            numeric=numeric,
            keep=keep,
            threads=self.threads.count,
        )
        if not fitted.vocabulary.variables:
            cause = "its other columns are all constant or identifiers"
            raise InputError(
                f"Cannot learn from {table.source}: "
                f"{'it has only one row' if len(table) == 1 else cause}."
            )
        self._vocabulary = fitted.vocabulary
        self._notices += fitted.notices
        # Stored with the options, so that a later file of a few rows is read as this one was.
        self.dates = self.dates or fitted.spelling.dates
        self.decimal = self.decimal or fitted.spelling.decimal
        return fitted.states

    def divide(self, lessons: Batch, held: Mask, clusters: Indexes | None) -> None:
        self._held = held
        self._dataset: Dataset = Dataset(lessons, None, clusters)
        if held.any():
            self._dataset = replace(
                self._dataset,
                lessons=lessons.take(np.flatnonzero(~held)),
                held_out=lessons.take(np.flatnonzero(held)),
                clusters=None if clusters is None else clusters[~held],
            )

    def left_out(self, count: int, noun: str, reason: str) -> None:
        if count:
            self._notices.append(f"Left out {count:,} {noun}{'s' * (count > 1)} with {reason}.")

    def _special_columns(self) -> dict[str, str]:
        named = self.roles() | {"weight": self.weight, "split-by": self.split_by}
        return {role: name for role, name in named.items() if name is not None}

    def _refuse_double_roles(self, table: "tabular.Table") -> None:
        role_of: dict[str, str] = {}
        for role, name in self._special_columns().items():
            first = role_of.setdefault(table.find(name), role)
            if first != role and (first, role) != ("group", "split-by"):
                raise InputError(f"Column {name!r} cannot be both --{first} and --{role}.")

    def _read(self) -> "tabular.Table":
        return tabular.read_table(
            self.data,
            expected=list(self._special_columns().values()),
            sheet=self.sheet,
            spelling=tabular.Spelling(self.decimal, self.dates),
            encoding=self.encoding,
        )

    def _file_lessons(self, model: Model, file: Path) -> Batch:
        expected = [*model.vocabulary.names, *self.roles().values()]
        table = tabular.read_like(file, vars(self), expected, empty_rows=False)
        return self.lessons_in(table, model)
