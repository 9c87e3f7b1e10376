"""The column to predict, and the rows' weights."""

import math
from typing import Literal

import numpy as np

from ..model.errors import InputError
from ..model.labels import MISSING_MARKS, in_order, positions
from ..model.output import Floats, Output
from .columns import Numeric, Text
from .kinds import as_numbers, infer, refuse_infinite, usual_spellings
from .table import Table

Kind = Literal["regression", "classes"]

MOST_CLASSES = 100


def fit_output(table: Table, name: str, kind: Kind | None = None) -> tuple[Output, Floats]:
    """What a column asks to have predicted, and its targets, with NaN where it is missing.

    Without a `kind`, text and any two numbers are classes, and other numbers a regression.
    """
    name = table.find(name)
    column = Numeric(as_numbers(table, name)) if kind == "regression" else infer(table, name)
    if isinstance(column, Numeric):
        values = column.floats()
        refuse_infinite(table, name, values)
        if column.unit != "number" and kind is None:
            raise InputError(
                f"The target {name!r} holds {column.unit}s. Predict a number instead, such as "
                "a duration in minutes, or use --kind classes."
            )
        if np.isnan(values).all():
            raise InputError(f"The target {name!r} is empty in every row of {table.source}.")
        if kind == "regression" or (kind is None and not _has_two_values(values)):
            return Output(name), values
    text = column.text()
    output = class_output(name, in_order(usual_spellings(text.census()[0])))
    return output, _class_indexes(text, output)


def target_notices(output: Output, targets: Floats, guessed: bool) -> list[str]:
    """Where the target may have been misunderstood. `guessed` says that no kind was given."""
    if marks := [label for label in output.classes if label in MISSING_MARKS]:
        listed = ", ".join(map(repr, marks))
        return [f"Predicting {listed} as a class. If that means unknown, empty those cells."]
    values = np.unique(targets[~np.isnan(targets)]) if guessed and not output.classes else ()
    if 2 < len(values) <= 10 and not np.mod(values, 1).any():
        return [
            f"Predicting {output.name!r} as a number. If its values are labels, use --kind classes."
        ]
    return []


def class_output(name: str, classes: list[str]) -> Output:
    if len(classes) < 2:
        held = f"one class, {classes[0]!r}" if classes else "no values"
        raise InputError(f"The target {name!r} has {held}. Telling classes apart takes two.")
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The target {name!r} has {len(classes):,} classes, over the limit of {MOST_CLASSES}. "
            "Merge the rare ones or, if it holds numbers, make it a regression."
        )
    return Output(name, "logistic" if len(classes) == 2 else "softmax", classes)


def encode_targets(table: Table, output: Output) -> Floats:
    """Another table's targets: NaN where missing, and -1 for a class that `output` lacks."""
    if not output.classes:
        values = as_numbers(table, output.name)
        refuse_infinite(table, output.name, values)
        return values
    column = table[output.name]
    text = table.text(output.name)
    targets = _class_indexes(text, output)
    if isinstance(column, Numeric):
        targets[np.isnan(column.values) & (targets < 0)] = math.nan
    if not (targets >= 0).any():
        raise InputError(
            f"Column {output.name!r} in {table.source} holds none of the model's classes: "
            f"{', '.join(map(repr, output.classes)):.200}."
        )
    return targets


def read_weights(table: Table, name: str) -> Floats:
    weights = as_numbers(table, name)
    refuse_infinite(table, name, weights)
    if (bad := ~(weights >= 0)).any():
        place = table.place(name, int(bad.argmax()))
        raise InputError(f"The weight in {place} is missing or negative. Weights are 0 or more.")
    if not weights.any():
        raise InputError(f"Every weight in column {name!r} of {table.source} is zero.")
    return weights


def _has_two_values(values: Floats) -> bool:
    low, high = np.nanmin(values), np.nanmax(values)
    return bool(low < high) and not ((low < values) & (values < high)).any()


def _class_indexes(column: Text, output: Output) -> Floats:
    return column.spread(positions(column.labels, output.classes), math.nan)
