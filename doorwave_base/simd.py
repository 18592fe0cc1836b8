"""A Numba number type that holds several floats, and works on them with SIMD instructions.

It is a plain LLVM vector, so it compiles to whatever the machine has: AVX-512, AVX2, SSE or NEON.
Vectors take + - * /, `abs`, `min`, `max`, `math.sqrt` and `math.copysign`, with each other or with
numbers. They come in two kinds:

- `WIDTH` singles. Nothing is fused or reordered in a `kernel`, so a lane holds the same bits as the
  same steps on one float32 would give.
- `DOUBLES_WIDTH` doubles, whose multiplications and additions may be fused.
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

WIDTH = 32
DOUBLES_WIDTH = 8  # two AVX2 registers, or one of AVX-512
Vector = Any  # exists only inside kernels
_INDEX = ir.IntType(32)
_DOUBLES_BYTES = 8 * DOUBLES_WIDTH


class _VectorType(types.Type):
    def __init__(self, lane: Any, width: int, flags: tuple[str, ...]) -> None:
        self.lane, self.width, self.flags = lane, width, flags
        super().__init__(f"Vector({width} x {lane})")


@register_model(_VectorType)
def _model(manager: Any, kind: _VectorType) -> Any:
    lane = manager[kind.lane].get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(lane, kind.width))


_SINGLES = _VectorType(types.float32, WIDTH, flags=())
_DOUBLES = _VectorType(types.float64, DOUBLES_WIDTH, flags=("contract",))


def _lanes(builder: Any, vector: Any, lanes: Any) -> Any:
    chosen = ir.VectorType(_INDEX, len(lanes))(list(lanes))
    return builder.shuffle_vector(vector, vector, chosen)


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments of a call that returns a vector, with each number repeated in every lane."""
    result, vectors = signature.return_type, []
    for kind, value in zip(signature.args, values, strict=True):
        if kind != result:
            number = context.cast(builder, value, kind, result.lane)
            first = builder.insert_element(context.get_value_type(result)(None), number, _INDEX(0))
            value = _lanes(builder, first, [0] * result.width)
        vectors.append(value)
    return vectors


def _row_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, row = signature.args[:2]
    assert (kind.dtype, kind.layout) == (types.float32, "C")
    data = context.make_array(kind)(context, builder, values[0]).data
    offset = context.cast(builder, values[1], row, types.intp)
    rows = builder.bitcast(data, context.get_value_type(_SINGLES).as_pointer())
    return builder.gep(rows, [offset])


@intrinsic
def load(_: Any, table: Any, row: Any) -> Any:
    """A row of a contiguous float32 array, seen as rows of `WIDTH`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, values), align=4)

    return _SINGLES(table, row), build


@intrinsic
def store(_: Any, table: Any, row: Any, vector: Any) -> Any:
    """Write what `load` reads."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _row_address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.void(table, row, _SINGLES), build


def empty_doubles(*shape: int) -> NDArray[np.float64]:
    """Storage of shape (*shape, DOUBLES_WIDTH), aligned as `view_doubles` needs."""
    size = math.prod(shape) * DOUBLES_WIDTH
    memory = np.empty(size + DOUBLES_WIDTH)
    start = -memory.ctypes.data % _DOUBLES_BYTES // 8
    return memory[start : start + size].reshape(*shape, DOUBLES_WIDTH)


@intrinsic
def view_doubles(_: Any, storage: Any) -> Any:
    """An array from `empty_doubles`, seen as an array of vectors with one axis less."""
    kind = types.Array(_DOUBLES, storage.ndim - 1, "A")

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(storage)(context, builder, values[0])
        result = context.make_array(kind)(context, builder)
        context.populate_array(
            result,
            data=builder.bitcast(source.data, result.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=_DOUBLES_BYTES,
            meminfo=None,
        )
        return result._getvalue()

    return kind(storage), build


@intrinsic
def full(_: Any, number: Any) -> Any:
    """The same single in every lane."""
    return _SINGLES(number), lambda *call: _as_vectors(*call)[0]


@intrinsic
def full_doubles(_: Any, number: Any) -> Any:
    """The same double in every lane."""
    return _DOUBLES(number), lambda *call: _as_vectors(*call)[0]


@intrinsic
def floor(_: Any, vector: Any) -> Any:
    """Each lane rounded down."""
    return vector(vector), _lowering(_llvm_function("floor"))


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane, in singles."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, yes, no = _as_vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", a, b), yes, no)

    return _SINGLES(left, right, then, otherwise), build


@intrinsic
def if_bit(_: Any, bits: Any, then: Any, otherwise: Any) -> Any:
    """`then` in each lane whose bit is set, and `otherwise` in the rest, in singles."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, yes, no = _as_vectors(context, builder, signature, values)
        word = context.cast(builder, values[0], bits, types.uint32)
        return builder.select(builder.bitcast(word, ir.VectorType(ir.IntType(1), WIDTH)), yes, no)

    return _SINGLES(bits, then, otherwise), build


@intrinsic
def any_above(_: Any, left: Any, right: Any) -> Any:
    """Whether `left > right` in some lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = ir.IntType(left.width)
        above = builder.bitcast(builder.fcmp_ordered(">", *values), bits)
        return builder.icmp_unsigned("!=", above, bits(0))

    return types.boolean(left, left), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the singles, by adding halves, which is the same order on every machine."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (sums,), width = values, WIDTH
        while width > 1:
            width //= 2
            low, high = (_lanes(builder, sums, range(k, k + width)) for k in (0, width))
            sums = builder.fadd(low, high)
        return builder.fpext(builder.extract_element(sums, _INDEX(0)), ir.DoubleType())

    return types.float64(_SINGLES), build


# Each of these emits one operation, given the builder, the kind of vector and the operands.
Emit = Callable[..., Any]


def _instruction(name: str) -> Emit:
    return lambda builder, kind, a, b: getattr(builder, name)(a, b, flags=kind.flags)


def _first_if(comparison: str) -> Emit:
    return lambda builder, _, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _llvm_function(name: str) -> Emit:
    def emit(builder: Any, kind: _VectorType, *values: Any) -> Any:
        prototype = ir.FunctionType(values[0].type, [value.type for value in values])
        symbol = f"llvm.{name}.v{kind.width}f{kind.lane.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, prototype, symbol)
        return builder.call(function, values)

    return emit


def _lowering(emit: Emit) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = _as_vectors(context, builder, signature, values)
        return emit(builder, signature.return_type, *vectors)

    return build


def _define_unary(function: Any, emit: Emit) -> None:
    type_callable(function)(lambda _: lambda x: x if isinstance(x, _VectorType) else None)
    lower_builtin(function, _VectorType)(_lowering(emit))


def _define_binary(function: Any, emit: Emit) -> None:
    def result_type(x: Any, y: Any) -> Any:
        return next((kind for kind in (x, y) if isinstance(kind, _VectorType)), None)

    type_callable(function)(lambda _: result_type)
    vector, number = _VectorType, types.Number
    for kinds in (vector, vector), (vector, number), (number, vector):
        lower_builtin(function, *kinds)(_lowering(emit))


for _name, _code in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _define_binary(getattr(operator, _name), _instruction(_code))
    _define_binary(getattr(operator, f"i{_name}"), _instruction(_code))
_define_binary(min, _first_if("<"))
_define_binary(max, _first_if(">"))
_define_binary(math.copysign, _llvm_function("copysign"))
_define_unary(abs, _llvm_function("fabs"))
_define_unary(math.sqrt, _llvm_function("sqrt"))
