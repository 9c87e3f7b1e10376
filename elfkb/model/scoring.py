"""Compiled scoring.

Each (variable, code) has a bitset of the features that admit it, so ANDing a state's
bitsets gives its covering features. Each byte of that result then looks up the sum of
its eight features' weights.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from .jit import kernel, trailing_zeros
from .output import Floats
from .variables import States
from .vocabulary import Pattern, Vocabulary

BLOCK = 256  # Four words of features: one vector register.
_ALL = np.uint64(2**64 - 1)


class Admission(NamedTuple):
    """The part of a scorer that depends on the patterns alone."""

    variables: NDArray[np.uint32]  # (used,): those that some pattern restricts
    offsets: NDArray[np.uint32]  # (used,): where each one's codes start
    bitsets: NDArray[np.uint64]  # (blocks, codes, 4)


class Scorer(NamedTuple):
    """A model as flat arrays, to pass into kernels."""

    variables: NDArray[np.uint32]
    offsets: NDArray[np.uint32]
    bitsets: NDArray[np.uint64]
    sums: Floats  # (outputs, bytes, 256)


def admission(vocabulary: Vocabulary, patterns: tuple[Pattern, ...]) -> Admission:
    zeros = np.array([bit for pattern in patterns for bit in pattern], np.int64)
    owners = np.repeat(np.arange(len(patterns)), [len(pattern) for pattern in patterns])
    bitsets = np.full((-(-len(patterns) // BLOCK), vocabulary.offsets[-1], 4), _ALL)
    _forbid(bitsets, owners, zeros, vocabulary.offsets, *vocabulary.bits)
    used = np.unique(vocabulary.bits.variable[zeros])
    return Admission(used.astype(np.uint32), vocabulary.offsets[used].astype(np.uint32), bitsets)


def scorer(admitted: Admission, weights: Floats) -> Scorer:
    sums = np.empty((weights.shape[1], -(-len(weights) // 64) * 8, 256))
    _sum_subsets(weights, sums)
    return Scorer(*admitted, sums)


@kernel
def _forbid(
    bitsets: NDArray[np.uint64],
    owners: NDArray[np.int64],
    zeros: NDArray[np.int64],
    offsets: NDArray[np.int32],
    variable: NDArray[np.int32],
    low: NDArray[np.int32],
    high: NDArray[np.int32],
    negated: NDArray[np.bool_],
) -> None:
    for i in range(len(zeros)):
        feature, bit = owners[i], zeros[i]
        start = offsets[variable[bit]]
        others = ~(np.uint64(1) << np.uint64(feature % 64))
        for code in range(offsets[variable[bit] + 1] - start):
            if (low[bit] <= code <= high[bit]) == negated[bit]:
                bitsets[feature // BLOCK, start + code, feature % BLOCK // 64] &= others


@kernel
def _sum_subsets(weights: Floats, sums: Floats) -> None:
    for output in range(sums.shape[0]):
        for byte in range(sums.shape[1]):
            table = sums[output, byte]
            table[0] = 0.0
            for subset in range(1, 256):
                feature = 8 * byte + trailing_zeros(subset)
                weight = weights[feature, output] if feature < len(weights) else 0.0
                table[subset] = table[subset & (subset - 1)] + weight


@intrinsic
def _covering(context: Any, bitsets: Any, variables: Any, offsets: Any, state: Any) -> Any:
    """The AND of a state's bitsets in one vector register, which Numba doesn't use itself."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, used, starts, codes = (
            context.make_array(kind)(context, builder, argument)
            for kind, argument in zip(signature.args, arguments, strict=True)
        )
        word = ir.IntType(64)
        block = ir.VectorType(word, 4)

        def item(array: Any, index: Any) -> Any:
            return builder.zext(builder.load(builder.gep(array.data, [index])), word)

        running = cgutils.alloca_once_value(builder, ir.Constant(block, [-1] * 4))
        with cgutils.for_range(builder, used.nitems) as loop:
            row = builder.add(item(starts, loop.index), item(codes, item(used, loop.index)))
            address = builder.gep(builder.bitcast(table.data, block.as_pointer()), [row])
            builder.store(
                builder.and_(builder.load(running), builder.load(address, align=8)), running
            )
        lanes = [builder.extract_element(builder.load(running), word(lane)) for lane in range(4)]
        return context.make_tuple(builder, signature.return_type, lanes)

    if state.layout != "C":
        return None
    return types.UniTuple(types.uint64, 4)(bitsets, variables, offsets, state), emit


@kernel(inline="always")
def _word_sum(sums: Floats, output: int, word: int, covering: np.uint64) -> float:
    total = 0.0
    if 8 * word < sums.shape[1]:
        for byte in range(8):
            subset = (covering >> np.uint64(8 * byte)) & np.uint64(255)
            total += sums[np.uint64(output), np.uint64(8 * word + byte), subset]
    return total


@kernel(_nrt=False, forceinline=True)
def score_state(model: Scorer, states: States, row: int, output: int) -> float:
    """The score of `states[row]`, for use inside other kernels. Codes must be in range."""
    variables, offsets, bitsets, sums = model
    total = 0.0
    for block in range(len(bitsets)):
        a, b, c, d = _covering(bitsets[block], variables, offsets, states[np.uint64(row)])
        first = 4 * block
        total += _word_sum(sums, output, first, a) + _word_sum(sums, output, first + 1, b)
        total += _word_sum(sums, output, first + 2, c) + _word_sum(sums, output, first + 3, d)
    return total


@kernel
def score_states(model: Scorer, states: States, scores: Floats) -> None:
    for row in range(len(states)):
        for output in range(scores.shape[1]):
            scores[row, output] = score_state(model, states, row, output)


@kernel
def first_bad_code(states: States, offsets: NDArray[np.int32]) -> int:
    """The flat position of a code beyond its variable's last, or -1."""
    flat = states.reshape(-1)
    largest = np.uint8(0)
    for position in range(len(flat)):
        largest = max(largest, flat[position])
    # That scan is vectorised, and it clears every column whose size exceeds its result.
    for column in range(states.shape[1]):
        size = offsets[column + 1] - offsets[column]
        if largest >= size:
            for row in range(len(states)):
                if states[row, column] >= size:
                    return row * states.shape[1] + column
    return -1
