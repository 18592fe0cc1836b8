"""A Numba number type that holds 32 floats, on which each operation is a few SIMD instructions.

It is a plain LLVM vector, so it compiles to whatever the machine has: AVX-512, AVX2, SSE or NEON.
Vectors take + - *, `abs`, `min` and `max`, with each other or with numbers. Nothing is fused or
reordered, so a lane holds the same bits as the same steps on one float32 would give.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Callable[[Any], Any] = extending.intrinsic  # callers omit the first argument

WIDTH = 32
Vector = Any  # exists only inside kernels
_INDEX = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_VECTOR = _VectorType()
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _lanes(builder: Any, vector: Any, lanes: Any) -> Any:
    chosen = ir.VectorType(_INDEX, len(lanes))(list(lanes))
    return builder.shuffle_vector(vector, vector, chosen)


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments of a call, with each number repeated in every lane."""
    vectors = []
    for kind, value in zip(signature.args, values, strict=True):
        if kind != _VECTOR:
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(_FLOATS(None), number, _INDEX(0))
            value = _lanes(builder, first, [0] * WIDTH)
        vectors.append(value)
    return vectors


def _row_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, row = signature.args[:2]
    assert (kind.dtype, kind.layout) == (types.float32, "C")
    data = context.make_array(kind)(context, builder, values[0]).data
    offset = context.cast(builder, values[1], row, types.intp)
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [offset])


def _call_llvm(builder: Any, name: str, vector: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, [vector])


@intrinsic
def load(_: Any, table: Any, row: Any) -> Any:
    """A row of a contiguous float32 array, seen as rows of `WIDTH`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, values), align=4)

    return _VECTOR(table, row), build


@intrinsic
def store(_: Any, table: Any, row: Any, vector: Any) -> Any:
    """Write what `load` reads."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _row_address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.void(table, row, _VECTOR), build


@intrinsic
def full(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _VECTOR(number), lambda *call: _as_vectors(*call)[0]


@intrinsic
def floor(_: Any, vector: Any) -> Any:
    """Each lane rounded down."""
    return _VECTOR(_VECTOR), lambda _, builder, __, values: _call_llvm(builder, "floor", *values)


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, yes, no = _as_vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", a, b), yes, no)

    return _VECTOR(left, right, then, otherwise), build


@intrinsic
def if_bit(_: Any, bits: Any, then: Any, otherwise: Any) -> Any:
    """`then` in each lane whose bit is set, and `otherwise` in the rest."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, yes, no = _as_vectors(context, builder, signature, values)
        word = context.cast(builder, values[0], bits, types.uint32)
        return builder.select(builder.bitcast(word, ir.VectorType(ir.IntType(1), WIDTH)), yes, no)

    return _VECTOR(bits, then, otherwise), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, by adding halves, which is the same order on every machine."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (sums,), width = values, WIDTH
        while width > 1:
            width //= 2
            low, high = (_lanes(builder, sums, range(k, k + width)) for k in (0, width))
            sums = builder.fadd(low, high)
        return builder.fpext(builder.extract_element(sums, _INDEX(0)), ir.DoubleType())

    return types.float64(_VECTOR), build


def _define_binary(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    def result_type(x: Any, y: Any) -> Any:
        return _VECTOR if _VECTOR in (x, y) else None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature, values))

    type_callable(function)(lambda _: result_type)
    for kinds in (_VECTOR, _VECTOR), (_VECTOR, types.Number), (types.Number, _VECTOR):
        lower_builtin(function, *kinds)(build)


for _name in "add", "sub", "mul":
    for _operator in _name, f"i{_name}":
        _define_binary(getattr(operator, _operator), getattr(ir.IRBuilder, f"f{_name}"))
_define_binary(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define_binary(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
type_callable(abs)(lambda _: lambda x: _VECTOR if x == _VECTOR else None)
lower_builtin(abs, _VECTOR)(lambda _, builder, __, values: _call_llvm(builder, "fabs", *values))
