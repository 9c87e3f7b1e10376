"""Eight floats at once, for use inside kernels.

A step loops over a few dozen features, too few to repay the checks and remainders of a loop
that the compiler vectorises. These operations map to whatever vector registers a machine
has, and add in a fixed order, so that every machine gets the same sums.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_ZEROS = ir.Constant(_VECTOR, [0.0] * LANES)


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes("Lanes")


def _emitter(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, values: emit(builder, *values)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), _VECTOR.as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    indexes = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, vector, indexes)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The lanes of a contiguous float array from the flat position `start` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _LANES(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.none(array, types.intp, _LANES), emit


@intrinsic
def repeat(typing: Any, number: Any) -> Any:
    def emit(builder: Any, number: Any) -> Any:
        first = builder.insert_element(_ZEROS, number, ir.IntType(32)(0))
        return _shuffled(builder, first, [0] * LANES)

    return _LANES(types.float64), _emitter(emit)


@intrinsic
def masked(typing: Any, lanes: Any, byte: Any) -> Any:
    """Lane k where bit k of `byte` is set, and 0 elsewhere."""

    def emit(builder: Any, lanes: Any, byte: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), LANES)
        first = builder.insert_element(ir.Constant(words, None), byte, ir.IntType(32)(0))
        places = ir.Constant(words, [1 << lane for lane in range(LANES)])
        bits = builder.and_(_shuffled(builder, first, [0] * LANES), places)
        return builder.select(builder.icmp_unsigned("==", bits, places), lanes, _ZEROS)

    return _LANES(_LANES, types.uint64), _emitter(emit)


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    def emit(builder: Any, lanes: Any) -> Any:
        while (half := lanes.type.count // 2) > 0:
            low = _shuffled(builder, lanes, list(range(half)))
            lanes = builder.fadd(low, _shuffled(builder, lanes, list(range(half, 2 * half))))
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return types.float64(_LANES), _emitter(emit)


def _pairwise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    return intrinsic(lambda typing, left, right: (_LANES(_LANES, _LANES), _emitter(emit)))


def _extreme(name: str, builder: Any, left: Any, right: Any) -> Any:
    # Comparing and selecting instead would turn into masked stores, which some chips do slowly.
    kind = ir.FunctionType(_VECTOR, [_VECTOR, _VECTOR])
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, [left, right], fastmath=("nnan",))


add = _pairwise(lambda builder, a, b: builder.fadd(a, b))
subtract = _pairwise(lambda builder, a, b: builder.fsub(a, b))
lesser = _pairwise(partial(_extreme, "minnum"))
greater = _pairwise(partial(_extreme, "maxnum"))
