"""Histograms of curvature and error by code: bit errors, kept with their counts.

A histogram has the shape (pairs, codes, 2). Its channels, two to a pair, are the
curvature and then the error of each output.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from ...model.jit import inner, kernel, trailing_zeros, without_lowest
from ...model.output import Floats
from ...model.variables import States
from ...model.vocabulary import Bits
from .columns import count_ones
from .slots import Ints


def channels(errors: Floats, curvatures: Floats) -> Floats:
    """Each row's contribution to a histogram; shape (pairs, rows, 2)."""
    paired = np.zeros((len(errors) // 2 + 1, len(curvatures), 2))
    for channel, values in enumerate((curvatures, *errors)):
        paired[channel >> 1, :, channel & 1] = values
    return paired


@intrinsic
def _add_pair(context: Any, array: Any, index: Any, first: Any, second: Any) -> Any:
    """`array[index] += first, second` as one vector add, which Numba doesn't make itself."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pair = ir.VectorType(ir.DoubleType(), 2)
        address = builder.gep(builder.bitcast(data, pair.as_pointer()), [arguments[1]])
        addend = ir.Constant(pair, None)
        for lane in range(2):
            addend = builder.insert_element(addend, arguments[2 + lane], ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(address, align=8), addend), address, align=8)

    return numba.void(array, numba.int64, numba.float64, numba.float64), emit


@kernel(_nrt=False)
def accumulate(
    offsets: Ints, states: States, values: Floats, rows: Ints, sign: float, histogram: Floats
) -> None:
    """Add the rows in a bitset to a histogram, or with `sign` -1 take them out."""
    for pair in range(len(values)):
        bins = histogram[pair]
        for word in range(len(rows)):
            bits = rows[word]
            while bits:
                row = np.uint64(64 * word + trailing_zeros(bits))
                bits = without_lowest(bits)
                first, second = sign * values[pair, row, 0], sign * values[pair, row, 1]
                for variable in range(states.shape[1]):
                    _add_pair(bins, offsets[variable] + states[row, variable], first, second)


@inner
def copy_into(source: Floats, target: Floats, scale: float) -> None:
    for index in range(target.size):
        target.flat[index] = scale * source.flat[index]


@kernel
def fill(
    offsets: Ints,
    states: States,
    values: Floats,
    present: Ints,
    whole: Floats,
    covers: Ints,
    histograms: Floats,
) -> None:
    """The histogram of each cover. A wide one is the `whole` less the rows it leaves out."""
    rows = np.empty(len(present), np.int64)
    for index in range(len(covers)):
        wide = 2 * count_ones(covers[index]) > len(states)
        for word in range(len(rows)):
            rows[word] = covers[index, word] ^ (present[word] if wide else 0)
        copy_into(whole, histograms[index], 1.0 if wide else 0.0)
        accumulate(offsets, states, values, rows, -1.0 if wide else 1.0, histograms[index])


@kernel
def bit_errors(
    offsets: NDArray[np.integer], bits: Bits, histograms: Floats, errors: NDArray[np.float32]
) -> None:
    """The error on each bit: of several outputs', the largest in size."""
    variables, lows, highs, negated = bits
    running = np.zeros(histograms.shape[2] + 1)
    for index in range(len(histograms)):
        for channel in range(1, 2 * histograms.shape[1]):
            bins, total = histograms[index, channel >> 1], 0.0
            for code in range(len(bins)):
                total += bins[code, channel & 1]
                running[code + 1] = total
            for bit in range(len(variables)):
                variable = np.uint64(variables[bit])
                start, stop = offsets[variable], offsets[variable + np.uint64(1)]
                error = running[np.uint64(start + highs[bit] + 1)]
                error -= running[np.uint64(start + lows[bit])]
                if not negated[bit]:
                    error = running[np.uint64(stop)] - running[np.uint64(start)] - error
                if channel == 1 or abs(error) > abs(errors[index, bit]):
                    errors[index, bit] = error
