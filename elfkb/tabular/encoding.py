"""Turning columns into codes, by a vocabulary alone."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..model.errors import InputError
from ..model.labels import positions
from ..model.output import Floats
from ..model.variables import Categories, Numbers, States, Variable
from ..model.vocabulary import Vocabulary
from .columns import Numeric, Text
from .kernels import cut
from .kinds import as_numeric, refuse_infinite
from .table import Table

Codes = NDArray[np.uint8]
Item = TypeVar("Item")
Result = TypeVar("Result")

ROWS_WORTH_THREADS = 20_000
CHUNK = 8192
"""Rows whose codes fit in the processor's cache while they are transposed."""


class NumberEncoder:
    """Encodes by all of a variable's thresholds, or by those at the positions `only`.

    With `only`, a value gets the lowest code that those thresholds cannot tell from its own.
    """

    def __init__(self, variable: Numbers, only: NDArray[np.integer] | None = None) -> None:
        kept = np.arange(len(variable.thresholds)) if only is None else only
        self.variable = variable
        leaves = 1 << max(len(kept), 1).bit_length()
        padded = np.full(leaves, np.inf)
        padded[: len(kept)] = np.array(variable.thresholds)[kept]
        self.tree = padded[_breadth_first(leaves)]
        self.codes = np.zeros(2 * leaves, np.uint8)
        self.codes[0] = variable.code(None)
        self.codes[leaves + 1 : leaves + 1 + len(kept)] = kept + 1

    def __call__(self, table: Table, name: str, out: Codes) -> None:
        column = as_numeric(table, name, self.variable.unit)
        if column.mark != self.variable.mark:
            _refuse_other_scale(f"Column {name!r} in {table.source}", column, self.variable)
        self.write(table, name, column.floats(), out)

    def write(self, table: Table, name: str, values: Floats, out: Codes) -> None:
        if cut(values, self.tree, self.codes, out):
            refuse_infinite(table, name, values)


def _refuse_other_scale(place: str, column: Numeric, variable: Numbers) -> None:
    """A mark may come or go, except where 12% may have turned into 0.12, as workbooks store it."""
    if column.mark and variable.mark:
        if column.mark.casefold() != variable.mark.casefold():
            raise InputError(
                f"{place} is in {column.mark}, and the model learned it in {variable.mark}. "
                "Convert it."
            )
    elif variable.mark == "%" and _are_fractions(column.floats()):
        raise InputError(
            f"{place} seems to hold fractions, and the model learned it as percentages. "
            "Write 0.12 as 12%, with the sign."
        )
    elif column.mark == "%" and _are_fractions(np.array(variable.thresholds)):
        raise InputError(
            f"{place} holds percentages, and the model learned it as fractions. Write 12% as 0.12."
        )


def _are_fractions(values: Floats) -> bool:
    return bool(0 < np.nanmax(np.abs(values), initial=0) <= 1)


@cache
def _breadth_first(leaves: int) -> NDArray[np.int64]:
    """For each node of a full search tree, from position 1, its place in sorted order."""
    steps = [leaves >> level for level in range(leaves.bit_length() - 1)]
    return np.concatenate([[0], *(np.arange(step // 2 - 1, leaves, step) for step in steps)])


class CategoryEncoder:
    def __init__(self, variable: Categories) -> None:
        self.variable = variable

    def __call__(self, table: Table, name: str, out: Codes) -> None:
        self.write(table, name, table.text(name), out)

    def write(self, table: Table, name: str, column: Text, out: Codes) -> None:
        variable = self.variable
        found = positions(column.labels, variable.values)
        found.append(len(variable.values) if variable.missing else -1)
        if not variable.open and -1 in found:
            self._refuse_unknown(table, name, column, np.array(found))
        codes = np.array([variable.size - 1 if at < 0 else at for at in found], np.uint8)
        codes.take(column.codes, out=out, mode="wrap")

    def _refuse_unknown(self, table: Table, name: str, column: Text, found: NDArray) -> None:
        if (strange := found[column.codes] < 0).any():
            row = int(strange.argmax())
            cell = "An empty cell" if column.cell(row) is None else repr(column.cell(row))
            raise InputError(
                f"{cell} in {table.place(name, row)} is not a value of {self.variable.name}. "
                f"Choose from {', '.join(self.variable.values):.200}."
            )


Encoder = NumberEncoder | CategoryEncoder


def encoder(variable: Variable) -> Encoder:
    return NumberEncoder(variable) if isinstance(variable, Numbers) else CategoryEncoder(variable)


def encode(table: Table, vocabulary: Vocabulary, threads: int = 1) -> States:
    """The table's rows as states. Columns that are no variable are ignored."""
    encoders = [encoder(variable) for variable in vocabulary.variables]
    return transposed(encode_columns(table, column_names(table, vocabulary), encoders, threads))


def column_names(table: Table, vocabulary: Vocabulary) -> list[str]:
    """The column that holds each variable, under its name or an alias."""
    if table.has_exactly(vocabulary.names):
        return list(vocabulary.names)
    names = []
    for variable in vocabulary.variables:
        name = variable.name
        if name not in table:
            name = next((alias for alias in variable.aliases if alias in table), name)
        names.append(name)
    if absent := [name for name in names if name not in table]:
        listed = ", ".join(map(repr, absent[:8])) + f" and {len(absent) - 8} more" * (
            len(absent) > 8
        )
        raise InputError(
            f"The model needs the column{'s' * (len(absent) > 1)} {listed}, missing from "
            f"{table.source}. Its columns are {', '.join(map(repr, table.names)):.200}."
        )
    return names


def encode_columns(
    table: Table, names: Sequence[str], encoders: Sequence[Encoder], threads: int
) -> Codes:
    """Shape (columns, rows)."""
    codes = np.empty((len(names), len(table)), np.uint8)
    each(lambda i: encoders[i](table, names[i], codes[i]), range(len(names)), threads, len(table))
    return codes


def transposed(codes: Codes) -> States:
    states = np.empty(codes.shape[::-1], np.uint8)
    for start in range(0, len(states), CHUNK):
        states[start : start + CHUNK] = codes[:, start : start + CHUNK].T
    return states


def each(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int, rows: int
) -> list[Result]:
    """`work` on every item, in threads if there are enough rows to pay for them."""
    if threads < 2 or rows < ROWS_WORTH_THREADS:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
