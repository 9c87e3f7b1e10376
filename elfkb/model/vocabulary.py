"""The vocabulary: a run's variables and the bits that patterns are written over."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, unknown
from .variables import Categories, Numbers, States, Variable

MAX_VARIABLES = 20_000

Pattern = tuple[int, ...]
"""The ascending positions of a feature's `0`s; every other position is `#`."""

Allowed = dict[int, frozenset[int]]
"""A pattern's meaning: the codes it admits, for each variable that it restricts."""

_KINDS = {"categories": Categories, "numbers": Numbers}


class Bits(NamedTuple):
    """What each bit stands for, as arrays of shape (bits,).

    A `0` at a bit demands that its variable's code lie in `low..high`, or outside that
    range if `negated`. The bit is 1 in exactly the states that fail this demand.
    """

    variable: NDArray[np.int32]
    low: NDArray[np.int32]
    high: NDArray[np.int32]
    negated: NDArray[np.bool_]


@dataclass(frozen=True)
class Board:
    """How to draw states and features on a grid.

    `cells` holds rows of variable names, with "" for an unused square. With `axes`, the
    names of a row and a column variable, a state is one square instead, and `cells` holds
    the scenery. `glyphs` maps a value to the character that draws it. `caption` says how to
    read the board, such as whose view it takes.
    """

    cells: Sequence[Sequence[str]]
    axes: Sequence[str] = ()
    glyphs: Mapping[str, str] = field(default_factory=dict, hash=False)
    caption: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "cells", tuple(map(tuple, self.cells)))
        object.__setattr__(self, "axes", tuple(self.axes))


@dataclass(frozen=True)
class Vocabulary:
    """Variables and their bits.

    A category has a bit per value, and a number two per threshold. Patterns test only
    for 0, so `complements` appends the bits that say `variable = value`.
    """

    variables: Sequence[Variable]
    board: Board | None = None
    complements: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "variables", tuple(self.variables))
        if len(self.variables) > MAX_VARIABLES:
            raise InputError(
                f"{len(self.variables):,} variables are over the limit of {MAX_VARIABLES:,}."
            )
        for name, count in Counter(self.names).items():
            if count > 1:
                raise InputError(f"Two variables are named {name!r}.")

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def offsets(self) -> NDArray[np.int32]:
        """Where each variable's codes start among all codes; shape (variables + 1,)."""
        return np.cumsum([0, *(variable.size for variable in self.variables)], dtype=np.int32)

    @cached_property
    def bits(self) -> Bits:
        base, complements = [], []
        for index, variable in enumerate(self.variables):
            base.append(_demands(index, *_base_bits(variable)))
            if self.complements:
                complements.append(_demands(index, *_complement_bits(variable)))
        rows = np.concatenate([np.empty((4, 0), np.int32), *base, *complements], axis=1)
        return Bits(rows[0], rows[1], rows[2], rows[3].astype(np.bool_))

    @property
    def bit_count(self) -> int:
        return len(self.bits.variable)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        aliases = {a: i for i, variable in enumerate(self.variables) for a in variable.aliases}
        return aliases | {name: index for index, name in enumerate(self.names)}

    def index(self, name: str) -> int:
        """The position of the variable with this name or alias."""
        if name not in self._indexes:
            raise unknown("variable", name, self._indexes)
        return self._indexes[name]

    def encode(self, rows: Iterable[Mapping[str, Any]]) -> States:
        """Encode states given as raw values by variable name; other keys are ignored."""
        codes = [[each.code(_value(row, each)) for each in self.variables] for row in rows]
        return np.array(codes, np.uint8).reshape(len(codes), len(self.variables))

    def checked(self, codes: Any) -> States:
        """`codes` as states, refusing anything that compiled code would read out of bounds."""
        from .scoring import first_bad_code

        given = np.asarray(codes)
        if given.ndim != 2 or given.shape[1] != len(self.variables):
            raise InputError(
                f"States must have the shape (n, {len(self.variables)}), a code per variable, "
                f"not {given.shape}."
            )
        if given.dtype.kind not in "biu":
            raise InputError(f"States must be whole-number codes, not {given.dtype}.")
        states = np.ascontiguousarray(given, np.uint8)
        bad = first_bad_code(states, self.offsets)
        if given.dtype != np.uint8 and (wrapped := states != given).any():
            bad = int(wrapped.argmax())
        if bad >= 0:
            variable = self.variables[bad % len(self.variables)]
            raise InputError(
                f"{variable.name} has the codes 0 to {variable.size - 1}, not {given.flat[bad]}."
            )
        return states

    def unpack(self, states: States) -> NDArray[np.bool_]:
        """The bits of each state; shape (states, bits)."""
        variable, low, high, negated = self.bits
        codes = states[:, variable]
        return ((low <= codes) & (codes <= high)) == negated

    def allowed(self, pattern: Iterable[int]) -> Allowed:
        """What a pattern admits, in the order of the variables."""
        admitted: Allowed = {}
        for bit in pattern:
            index, low, high, negated = (int(column[bit]) for column in self.bits)
            codes = admitted.get(index, frozenset(range(self.variables[index].size)))
            span = range(low, high + 1)
            admitted[index] = codes.difference(span) if negated else codes.intersection(span)
        return dict(sorted(admitted.items()))

    def pattern(self, allowed: Allowed) -> Pattern:
        """The shortest pattern that admits exactly `allowed`."""
        zeros = [
            bit for index, codes in allowed.items() for bit in self.zeros(index, sorted(codes))
        ]
        return tuple(sorted(zeros))

    @cached_property
    def _bit_of(self) -> dict[tuple[int, int, int, bool], int]:
        demands = zip(*(column.tolist() for column in self.bits), strict=True)
        return dict(zip(demands, range(self.bit_count), strict=True))

    def zeros(self, index: int, codes: Sequence[int]) -> list[int]:
        """The fewest bits that admit just these codes of one variable, given in order."""
        variable = self.variables[index]
        if len(codes) == variable.size:
            return []
        if not codes:
            raise InputError(f"No value of {variable.name} meets all of its conditions.")
        low, high = codes[0], codes[-1]
        unbroken = len(codes) == high - low + 1
        if unbroken and (index, low, high, False) in self._bit_of:
            return [self._bit_of[index, low, high, False]]
        if isinstance(variable, Numbers) and unbroken and len(codes) < len(variable.thresholds):
            demands = [(index, 0, high, False), (index, low, len(variable.thresholds), False)]
        else:
            demands = [(index, c, c, True) for c in range(variable.size) if c not in codes]
        if not all(demand in self._bit_of for demand in demands):
            raise InputError(f"This run's bits cannot express that condition on {variable.name}.")
        return [self._bit_of[demand] for demand in demands]

    def to_json(self) -> dict[str, Any]:
        return {
            "variables": [{"kind": type(v).__name__.lower()} | asdict(v) for v in self.variables],
            "board": asdict(self.board) if self.board else None,
            "complements": self.complements,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Vocabulary":
        variables = [
            _KINDS[fields["kind"]](**{k: v for k, v in fields.items() if k != "kind"})
            for fields in data["variables"]
        ]
        return cls(variables, data["board"] and Board(**data["board"]), data["complements"])


def _value(row: Mapping[str, Any], variable: Variable) -> Any:
    for name in (variable.name, *variable.aliases):
        if name in row:
            return row[name]
    raise InputError(f"The state has no value for {variable.name!r}.")


_Ranges = tuple[list[int], list[int], list[bool]]


def _base_bits(variable: Variable) -> _Ranges:
    if isinstance(variable, Categories):
        codes = [1] if variable.one_bit else list(range(variable.size))
        return codes, codes, [True] * len(codes)
    last = len(variable.thresholds)
    missing = [last + 1] * (2 * variable.missing)
    return (
        [*[0] * last, *range(1, last + 1), *missing],
        [*range(last), *[last] * last, *missing],
        [False] * (2 * last) + [True, False] * variable.missing,
    )


def _complement_bits(variable: Variable) -> _Ranges:
    codes: list[int] = []
    if isinstance(variable, Categories) and (variable.one_bit or variable.size > 2):
        codes = [1] if variable.one_bit else list(range(variable.size - variable.open))
    return codes, codes, [False] * len(codes)


def _demands(index: int, low: list[int], high: list[int], negated: list[bool]) -> NDArray[np.int32]:
    return np.array([[index] * len(low), low, high, negated], np.int32)
