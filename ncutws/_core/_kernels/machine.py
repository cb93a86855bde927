"""Single processor instructions that Numba does not expose. All also run uncompiled."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from ncutws._core.jit import inline

# A call from compiled code leaves out an intrinsic's first argument, which its type does not say.
intrinsic: Any = extending.intrinsic


def highest_bit(word: int) -> int:
    """Place of the highest set bit of a non-zero int64."""
    return (int(word) % 2**64).bit_length() - 1


def lowest_bit(word: int) -> int:
    """Place of the lowest set bit of a non-zero int64."""
    return (int(word) & -int(word)).bit_length() - 1


def precedes(high: int, low: int, other_high: int, other_low: int) -> bool:
    """Compare two pairs of int64, whose low halves are not negative, without a branch."""
    return (high, low) < (other_high, other_low)


def multiply_add(first: Any, second: Any, third: Any) -> Any:
    """``first * second + third`` for floats of one type, rounded once if the processor can."""
    return first * second + third


def prefetch(array: np.ndarray, index: int | np.integer) -> None:
    """Start loading an element into the cache. An index out of range is harmless."""


def _counting(instruction: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(arguments[0], ir.IntType(1)(0))

    return intrinsic(lambda typing_context, word: (word(word), emit))


_leading_zeros, _trailing_zeros = _counting("ctlz"), _counting("cttz")


@extending.overload(highest_bit, strict=False)
def _highest_bit(word: Any) -> Any:
    return lambda word: 63 - _leading_zeros(word)


@extending.overload(lowest_bit, strict=False)
def _lowest_bit(word: Any) -> Any:
    return lambda word: _trailing_zeros(word)


@extending.overload(multiply_add, strict=False)
def _multiply_add(first: Any, second: Any, third: Any) -> Any:
    return lambda first, second, third: _emit_multiply_add(first, second, third)


@intrinsic
def _emit_multiply_add(typing_context: Any, first: Any, second: Any, third: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        real = arguments[0].type
        kind = ir.FunctionType(real, [real] * 3)
        return builder.call(
            builder.module.declare_intrinsic("llvm.fmuladd", [real], kind), arguments
        )

    return first(first, first, first), emit


@extending.overload(prefetch, strict=False)
def _prefetch(array: Any, index: Any) -> Any:
    return lambda array, index: _emit_prefetch(array, index)


@intrinsic
def _emit_prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, *[number] * 3])
        instruction = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        read, keep_close, is_data = map(number, (0, 3, 1))
        builder.call(instruction, [address, read, keep_close, is_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), emit


@extending.overload(precedes, strict=False)
def _precedes(high: Any, low: Any, other_high: Any, other_low: Any) -> Any:
    return lambda high, low, other_high, other_low: _emit_less(high, low, other_high, other_low)


@intrinsic
def _emit_less(typing_context: Any, high: Any, low: Any, other_high: Any, other_low: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        halves = [builder.zext(half, wide) for half in arguments]
        first, second = (
            builder.or_(builder.shl(halves[i], wide(64)), halves[i + 1]) for i in (0, 2)
        )
        return builder.icmp_signed("<", first, second)

    return types.boolean(*[types.int64] * 4), emit


@inline
def greater(first: Any, second: Any) -> Any:
    """`max` without its care for NaN, which is slow."""
    return first if first > second else second


@inline
def lesser(first: Any, second: Any) -> Any:
    return first if first < second else second
