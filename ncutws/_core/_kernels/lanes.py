"""Sixteen floats, or four, as one value, which stays in vector registers on any processor.

Numba vectorises only innermost loops, whose sums must then pass through memory. Uncompiled, a
value is a small array.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

LANES = 16

_intrinsic: Any = extending.intrinsic


class _Lanes(types.Type):
    def __init__(self, real: Any, count: int) -> None:
        self.real, self.count = real, count
        super().__init__(f"{count} lanes of {real}")


@extending.register_model(_Lanes)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        element = manager.lookup(kind.real).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


def _like(first: Any, count: int = LANES) -> Any:
    """The lanes of an array's elements, of a number, or of other lanes."""
    return first if isinstance(first, _Lanes) else _Lanes(getattr(first, "dtype", first), count)


def _compiled_as(result: Any, emit: Callable[..., Any], count: int = LANES) -> Callable[[Any], Any]:
    """In compiled code, replace a function by ``emit(context, builder, types, *values)``.

    Without a type for the `result`, it is lanes like the first argument.
    """

    @_intrinsic
    def instruction(typing_context: Any, arguments: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = (builder.extract_value(packed[0], index) for index in range(len(arguments)))
            return emit(context, builder, arguments, *values)

        return (result or _like(arguments[0], count))(arguments), lower

    def register(function: Any) -> Any:
        options: Any = {"strict": False, "jit_options": {"forceinline": True, "_nrt": False}}
        extending.overload(function, **options)(lambda *_: lambda *_: instruction(_))
        return function

    return register


def _address(context: Any, builder: Any, kinds: Any, array: Any, index: Any, count: int) -> Any:
    data = context.make_array(kinds[0])(context, builder, array).data
    vector = context.get_value_type(_like(kinds[0], count))
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _loading(count: int) -> Callable[..., Any]:
    return lambda c, builder, *rest: builder.load(_address(c, builder, *rest, count), align=4)  # type: ignore[call-arg]


def _emit_store(context: Any, builder: Any, kinds: Any, array: Any, index: Any, value: Any) -> Any:
    builder.store(value, _address(context, builder, kinds, array, index, kinds[2].count), align=4)
    return context.get_dummy_value()


def _repeating(count: int) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, kinds: Any, value: Any) -> Any:
        zero = ir.IntType(32)(0)
        vector = builder.insert_element(ir.VectorType(value.type, count)(None), value, zero)
        return builder.shuffle_vector(vector, vector, ir.VectorType(zero.type, count)(None))

    return emit


def _emit_multiply_add(context: Any, builder: Any, kinds: Any, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [values[0].type] * 3)
    return builder.call(
        builder.module.declare_intrinsic(
            f"llvm.fmuladd.v{kinds[0].count}f{kinds[0].real.bitwidth}", fnty=kind
        ),
        values,
    )


def _choosing(comparison: str) -> Callable[..., Any]:
    return lambda _, builder, __, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _emit_any_above(context: Any, builder: Any, kinds: Any, first: Any, second: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", first, second), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, ir.IntType(LANES)(0))


@_compiled_as(None, _loading(LANES))
def load(array: np.ndarray, index: int) -> Any:
    """From a flat array."""
    return array[index + np.arange(LANES)]


@_compiled_as(types.void, _emit_store)
def store(array: np.ndarray, index: int, value: Any) -> None:
    array[index + np.arange(len(value))] = value


@_compiled_as(None, _repeating(LANES))
def repeat(value: float) -> Any:
    return np.full(LANES, value)


@_compiled_as(None, lambda _, builder, __, first, second: builder.fadd(first, second))
def add(first: Any, second: Any) -> Any:
    return first + second


@_compiled_as(None, lambda _, builder, __, first, second: builder.fmul(first, second))
def multiply(first: Any, second: Any) -> Any:
    return first * second


@_compiled_as(None, _emit_multiply_add)
def add_product(first: Any, second: Any, total: Any) -> Any:
    return first * second + total


@_compiled_as(None, _choosing("<"))
def minimum(first: Any, second: Any) -> Any:
    return np.minimum(first, second)


@_compiled_as(None, _choosing(">"))
def maximum(first: Any, second: Any) -> Any:
    return np.maximum(first, second)


@_compiled_as(types.boolean, _emit_any_above)
def any_above(first: Any, second: Any) -> bool:
    return bool((first > second).any())


@_compiled_as(None, _loading(4), 4)
def load_four(array: np.ndarray, index: int) -> Any:
    return array[index + np.arange(4)]


@_compiled_as(None, _repeating(4), 4)
def repeat_four(value: float) -> Any:
    return np.full(4, value)
