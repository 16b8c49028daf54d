"""SIMD values for kernels whose loop over a table would hide the batch from the vectoriser.

A vector of any width stays in registers, which LLVM splits to fit the processor. The intrinsics
here can only be called from a kernel, and index C-contiguous float64 arrays as if flattened.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, register_jitable, register_model

# Numba's own annotations count the typing context among a caller's arguments.
intrinsic: Any = _intrinsic


@register_jitable
def aligned_zeros(size: int) -> np.ndarray:
    """Zeros that start on a cache line: a vector that straddles two costs twice as much."""
    spare = np.zeros(size + 8)
    skip = -np.int64(spare.ctypes.data) % 64 // 8
    return spare[skip : skip + size]


class Vector(types.Type):
    """The Numba type of `width` float64 lanes."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector({width})")

    @property
    def lowered(self) -> Any:
        return ir.VectorType(ir.DoubleType(), self.width)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.lowered)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), lanes.as_pointer())


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, start: Any, width: Any) -> Any:
    """`array[start : start + width]`, for a constant `width`."""
    vector = Vector(width.literal_value)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, vector.lowered)
        return builder.load(address, align=8, typ=vector.lowered)

    return vector(array, types.intp, width), lower


@intrinsic(prefer_literal=True)
def broadcast(typing: Any, array: Any, position: Any, width: Any) -> Any:
    """`array[position]` in each of `width` lanes."""
    vector = Vector(width.literal_value)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.DoubleType())
        value = builder.load(address, typ=ir.DoubleType())
        first = builder.insert_element(vector.lowered(None), value, cgutils.int32_t(0))
        return builder.shuffle_vector(
            first, first, ir.VectorType(cgutils.int32_t, vector.width)(None)
        )

    return vector(array, types.intp, width), lower


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """`array[start : start + width] = vector`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, vector.lowered)
        builder.store(arguments[2], address, align=8)

    return types.void(array, types.intp, vector), lower


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`, rounded alike at every width."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(left.lowered, [left.lowered] * 3)
        name = f"llvm.fmuladd.v{left.width}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return left(left, right, addend), lower


@intrinsic
def clip(typing: Any, vector: Any, low: Any, high: Any) -> Any:
    """Each lane held between `low` and `high`. NaN stays NaN."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, floor, ceiling = arguments
        value = builder.select(builder.fcmp_ordered("<", value, floor), floor, value)
        return builder.select(builder.fcmp_ordered(">", value, ceiling), ceiling, value)

    return vector(vector, low, high), lower
