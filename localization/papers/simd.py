"""A Numba number type of eight SIMD lanes, for solving eight small problems in step.

A 30 x 30 eigenproblem is too short and too serial to vectorize. Eight of them side by side are not:
the code reads as if for one, and LLVM emits whatever vector instructions the machine has.
Lanes take + - * /, `abs`, `max`, `math.sqrt` and `math.copysign`, with each other or with floats.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

intrinsic: Callable[[Any], Any] = extending.intrinsic  # callers omit the first argument

WIDTH = 8  # two AVX2 registers, or one of AVX-512
_BYTES = 8 * WIDTH
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def empty(*shape: int) -> NDArray[np.float64]:
    """Storage for lanes, of shape (*shape, WIDTH), aligned as vector loads need."""
    size = math.prod(shape) * WIDTH
    memory = np.empty(size + WIDTH)
    start = -memory.ctypes.data % _BYTES // 8
    return memory[start : start + size].reshape(*shape, WIDTH)


@intrinsic
def as_lanes(_: Any, storage: Any) -> Any:
    """An array from `empty`, seen as an array of lanes with one axis less."""
    kind = types.Array(_LANES, storage.ndim - 1, "A")

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(storage)(context, builder, arguments[0])
        result = context.make_array(kind)(context, builder)
        context.populate_array(
            result,
            data=builder.bitcast(source.data, result.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=_BYTES,
            meminfo=None,
        )
        return result._getvalue()

    return kind(storage), build


def _broadcast(builder: Any, value: Any) -> Any:
    """A float copied to every lane. Lanes stay as they are."""
    if value.type == _VECTOR:
        return value
    index = ir.IntType(32)
    first = builder.insert_element(_VECTOR(None), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, WIDTH)(None))


@intrinsic
def full(_: Any, value: Any) -> Any:
    """The same float in every lane."""
    return _LANES(types.float64), lambda _, builder, __, values: _broadcast(builder, values[0])


@intrinsic
def any_above(_: Any, left: Any, right: Any) -> Any:
    """Whether `left > right` in some lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = ir.IntType(WIDTH)
        above = builder.bitcast(builder.fcmp_ordered(">", *values), bits)
        return builder.icmp_unsigned("!=", above, bits(0))

    return types.boolean(_LANES, _LANES), build


def _instruction(name: str) -> Callable[..., Any]:
    return lambda builder, *values: getattr(builder, name)(*values, flags=["contract"])


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(values))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, values)

    return emit


def _define(function: Any, count: int, emit: Callable[..., Any]) -> None:
    """Teach Numba that `function` of `count` arguments, on lanes, is the code of `emit`."""
    number = types.float64
    cases = [(_LANES,)] if count == 1 else [(_LANES, _LANES), (_LANES, number), (number, _LANES)]

    def unary(x: Any) -> Any:
        return _LANES if (x,) in cases else None

    def binary(x: Any, y: Any) -> Any:
        return _LANES if (x, y) in cases else None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_broadcast(builder, value) for value in values))

    type_callable(function)(lambda _: unary if count == 1 else binary)
    for case in cases:
        lower_builtin(function, *case)(build)


for _name, _code in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _define(getattr(operator, _name), 2, _instruction(_code))
    _define(getattr(operator, f"i{_name}"), 2, _instruction(_code))
_define(abs, 1, _llvm_function("fabs"))
_define(max, 2, _llvm_function("maxnum"))
_define(math.sqrt, 1, _llvm_function("sqrt"))
_define(math.copysign, 2, _llvm_function("copysign"))
