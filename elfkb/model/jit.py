"""The one way functions are compiled: cached on disk, and free of the interpreter lock."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic, is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """Numba's cache watches only a function's own file; this one watches its callees' too."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        files = sorted({callee.__code__.co_filename for callee in _reach(self._py_func, set())})
        stamps = tuple(Path(file).stat().st_mtime_ns for file in files)
        return super()._index_key(signature, codegen), stamps

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports its whole compiler and SciPy, which cached code never needs.

        It needs only the symbols of the runtime and of hashing. Compiling loads the rest.
        """
        import numba.cpython.hashing  # noqa: F401

        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _reach(function: Any, seen: set[Any]) -> set[Any]:
    seen.add(function)
    for name in function.__code__.co_names:
        callee: Any = function.__globals__.get(name)
        if is_jitted(callee) and callee.py_func not in seen:
            _reach(callee.py_func, seen)
    return seen


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function on first call. `options` go to `numba.njit`."""

    def compiled(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
            function
        )
        # With nowhere to write a cache, Numba raises; compiling each time still works.
        with suppress(RuntimeError):
            dispatcher._cache = _Cache(function)
        return cast(Function, dispatcher)

    return compiled if function is None else compiled(function)


inner = numba.njit(
    nogil=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
"""For a function that only kernels call and that allocates nothing: it compiles faster."""


@intrinsic
def popcount(context: Any, word: Any) -> Any:
    """The number of ones in an integer, inside a kernel."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.ctpop(arguments[0]), context.get_value_type(numba.int64))

    return numba.int64(word), emit


@intrinsic
def trailing_zeros(context: Any, word: Any) -> Any:
    """The position of a non-zero integer's lowest one, inside a kernel."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = builder.cttz(arguments[0], context.get_constant(numba.boolean, True))
        return builder.zext(count, context.get_value_type(numba.int64))

    return numba.int64(word), emit


@intrinsic
def without_lowest(context: Any, word: Any) -> Any:
    """`word & (word - 1)`, inside a kernel. Numba's signed arithmetic must not overflow."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.and_(arguments[0], builder.sub(arguments[0], context.get_constant(word, 1)))

    return word(word), emit
