"""A short vector of numbers that a kernel keeps in registers.

The compiler vectorises simple loops by itself, but will not hold several accumulators across
one. Lanes of floats support ``+``, ``-`` and ``*``, also with scalars, and lanes of integers can
be put in order. LLVM maps them to whatever the processor has.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

from xysieve.core.jit import intrinsic

# Kernels are right at any width, and fastest at that of the processor's registers. It is read
# from the key of numba's cache, so that a cached kernel never meets another width than its own.
VECTOR_BYTES = 64 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 32


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        number = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number, lanes.width))


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, lanes: Lanes) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), context.get_value_type(lanes).as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, at: Any, width: Any) -> Any:
    """``array.flat[at : at + width]`` of a C-contiguous array. The width is a constant 2ᵏ."""
    lanes = Lanes(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], lanes), align=4)

    return lanes(array, types.intp, width), emit


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], lanes), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, lanes), emit


@intrinsic(prefer_literal=True)
def transpose_square(
    _: Any, source: Any, at: Any, step: Any, target: Any, to: Any, target_step: Any, width: Any
) -> Any:
    """`load` so many rows, a `step` apart, and `store` their columns, a `target_step` apart."""
    lanes = Lanes(source.dtype, width.literal_value)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def addresses(kind: Any, array: Any, first: Any, apart: Any) -> list[Any]:
            places = (
                builder.add(first, builder.mul(apart, apart.type(i))) for i in range(lanes.width)
            )
            return [_address(context, builder, kind, array, place, lanes) for place in places]

        rows = [builder.load(address, align=4) for address in addresses(source, *args[:3])]
        columns = _transposed(builder, rows)
        for column, address in zip(columns, addresses(target, *args[3:6]), strict=True):
            builder.store(column, address, align=4)
        return context.get_dummy_value()

    place = types.intp
    return types.void(source, place, place, target, place, place, width), emit


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Each round trades one bit of a cell's row number for the same bit of its lane number."""
    width, rows = len(rows), list(rows)
    picks = ir.VectorType(ir.IntType(32), width)
    for bit in (2**k for k in range(width.bit_length() - 1)):
        # A shuffle numbers the lanes of its second vector on from those of its first.
        low = picks([width + lane - bit if lane & bit else lane for lane in range(width)])
        high = picks([width + lane if lane & bit else lane + bit for lane in range(width)])
        for i in (i for i in range(width) if not i & bit):
            a, b = rows[i], rows[i + bit]
            rows[i], rows[i + bit] = (builder.shuffle_vector(a, b, x) for x in (low, high))
    return rows


def _define(function: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        lanes = a if isinstance(a, Lanes) else b

        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            vector = context.get_value_type(lanes)
            operands = [x if x.type == vector else _broadcast(builder, x, vector) for x in args]
            return getattr(builder, instruction)(*operands, flags=["contract"])

        return lanes(*(x if x == lanes else types.float64 for x in (a, b))), emit

    @overload(function)
    def _(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda a, b: apply(a, b)) if isinstance(a, Lanes) or isinstance(b, Lanes) else None


def _broadcast(builder: Any, scalar: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _call(builder: Any, name: str, args: Any) -> Any:
    """One of LLVM's own functions, on vectors of one type."""
    vector = args[0].type
    shape = ir.FunctionType(vector, [vector] * len(args))
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)


@intrinsic
def absolute(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda _, builder, __, args: _call(builder, "fabs", args)


@intrinsic
def ordered(_: Any, a: Any, b: Any) -> Any:
    """The lesser and the greater of two integers, in each lane."""
    pair = types.UniTuple(a, 2)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        both = [_call(builder, name, args) for name in ("smin", "smax")]
        return context.make_tuple(builder, pair, both)

    return pair(a, b), emit
