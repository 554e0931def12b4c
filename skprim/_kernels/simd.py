"""Vector registers for numba.

An atom is often under a hundred values long. Loops that short spend their time in the scalar tail
of an auto-vectorised loop, and LLVM does not hold a tile of a matrix product in registers by
itself. These operations compile to portable LLVM vector instructions. Arrays must be C-contiguous,
indices are flat, and nothing is bounds-checked.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# The same choice of target as numba's, whose cache is keyed by it.
_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32
intrinsic: Any = extending.intrinsic  # numba's own hints count the typing context as an argument
_INT = ir.IntType(32)
_FAST = ("contract", "nsz")


def aligned_zeros(n_rows: int, n_columns: int, dtype: Any, make: Any = np.zeros) -> np.ndarray:
    """Return zeros whose rows start on vector boundaries and are padded to whole vectors."""
    itemsize = np.dtype(dtype).itemsize
    per_vector = VECTOR_BYTES // itemsize
    width = -(-n_columns // per_vector) * per_vector
    flat = make(n_rows * width + per_vector, dtype)
    skip = -flat.ctypes.data % VECTOR_BYTES // itemsize
    return flat[skip : skip + n_rows * width].reshape(n_rows, width)


class Vector(types.Type):
    """numba's type for one register of floats."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.lanes})")

    @property
    def llvm(self) -> Any:
        element = ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType()
        return ir.VectorType(element, self.lanes)

    @property
    def suffix(self) -> str:
        return f"v{self.lanes}f{self.dtype.bitwidth}"


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _vector_of(array: Any) -> Vector:
    if array.layout != "C":
        raise TypeError("Vector operations need C-contiguous arrays.")
    return Vector(array.dtype)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), Vector(array.dtype).llvm.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(order))(order))


def _spread(builder: Any, scalar: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, _INT(0))
    return _shuffle(builder, first, [0] * count)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """The number of `array`'s values in a vector, as a constant."""
    count = _vector_of(array).lanes
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def splat(_: Any, array: Any, value: Any) -> Any:
    """`value` in every lane, as `array`'s type."""
    vector = _vector_of(array)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalar = context.cast(builder, args[1], signature.args[1], vector.dtype)
        return _spread(builder, scalar, vector.lanes)

    return vector(array, value), build


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Any:
    """The value at `index` in every lane."""
    vector = _vector_of(array)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        scalar = builder.load(builder.bitcast(address, vector.llvm.element.as_pointer()))
        return _spread(builder, scalar, vector.lanes)

    return vector(array, types.intp), build


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at `index`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _vector_of(array)(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector at `index`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _vector_of(array)), build


def _first_lanes(builder: Any, count: Any, n_lanes: int) -> Any:
    positions = ir.VectorType(_INT, n_lanes)(list(range(n_lanes)))
    return builder.icmp_signed(
        "<", positions, _spread(builder, builder.trunc(count, _INT), n_lanes)
    )


def _call(builder: Any, name: str, result: Any, args: list[Any]) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def load_first(_: Any, array: Any, index: Any, count: Any) -> Any:
    """As `load`, with zeros after the first `count` lanes, which alone are read."""
    vector = _vector_of(array)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        operands = [address, _INT(4), _first_lanes(builder, args[2], vector.lanes)]
        name = f"llvm.masked.load.{vector.suffix}.p0"
        return _call(builder, name, vector.llvm, [*operands, vector.llvm(None)])

    return vector(array, types.intp, types.intp), build


@intrinsic
def store_first(_: Any, array: Any, index: Any, value: Any, count: Any) -> Any:
    """As `store`, for the first `count` lanes alone."""
    vector = _vector_of(array)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        operands = [args[2], address, _INT(4), _first_lanes(builder, args[3], vector.lanes)]
        _call(builder, f"llvm.masked.store.{vector.suffix}.p0", ir.VoidType(), operands)

    return types.void(array, types.intp, vector, types.intp), build


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    """The square root of each lane."""
    name = f"llvm.sqrt.{vector.suffix}"
    return vector(vector), lambda _, builder, __, args: _call(builder, name, vector.llvm, args)


@intrinsic
def split_power(_: Any, vector: Any) -> Any:
    """`m` between the square roots of 1/2 and 2, and whole `e`, with ``vector = m * 2**e``."""
    bits = vector.dtype.bitwidth
    integers, n_fraction = ir.VectorType(ir.IntType(bits), vector.lanes), 23 if bits == 32 else 52
    least = int(np.array(0.5**0.5, f"f{bits // 8}").view(f"i{bits // 8}"))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        raw, shift = builder.bitcast(args[0], integers), integers([n_fraction] * vector.lanes)
        exponent = builder.ashr(builder.sub(raw, integers([least] * vector.lanes)), shift)
        mantissa = builder.bitcast(builder.sub(raw, builder.shl(exponent, shift)), vector.llvm)
        parts = [mantissa, builder.sitofp(exponent, vector.llvm)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(vector, 2)(vector), build


def _lane_wise(emit: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, args: emit(builder, *args)

    return apply


def _reduction(emit: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value, half = args[0], vector.lanes // 2
            while half:
                low = _shuffle(builder, value, list(range(half)))
                value = emit(builder, low, _shuffle(builder, value, list(range(half, 2 * half))))
                half //= 2
            return builder.extract_element(value, _INT(0))

        return vector.dtype(vector), build

    return apply


def _define(function: Any, instruction: str) -> None:
    apply = _lane_wise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FAST))

    @overload(function)
    def _(a, b):  # type: ignore[no-untyped-def]  # numba matches this with the lambda's signature
        return (lambda a, b: apply(a, b)) if isinstance(a, Vector) and a == b else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
maximum = _lane_wise(_larger)
# 1.0 in the lanes where the first is larger, and 0.0 in the others.
exceeds = _lane_wise(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), a.type))
total = _reduction(lambda builder, a, b: builder.fadd(a, b))
largest = _reduction(_larger)
