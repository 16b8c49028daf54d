"""The one compiled function that each system supplies, and the memory that it works on.

The time loops call a step by its address. So they compile once for all systems and stay in
Numba's cache, and a new system compiles only its own few lines.

A step advances the first `lanes` columns of `work` in place. The rows of `work` are the state, the
step size, then the parameters at each of the three stages. A tangent step's state is followed by
a displacement, and each `group` of neighbouring lanes shares one orbit.
"""

from dataclasses import dataclass, field
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from torchres.compiled import OPTIONS
from torchres.compiled.thread_limits import torch_threads
from torchres.compiled.vectors import aligned_zeros
from torchres.dynamics.schemes import STAGES
from torchres.progress import progress

# Callers do not pass an intrinsic's first argument, which type checkers cannot know.
_intrinsic: Any = intrinsic

#: Members that advance together: enough to fill the vector units, and few enough for the L1 cache.
LANES = 64

# step(work, width, lanes, group, constants)
_SIGNATURE = types.void(
    types.CPointer(types.float64), *[types.int64] * 3, types.CPointer(types.int64)
)


@dataclass(frozen=True)
class Stepper:
    """A step for `size` rows of state, `width` lanes at a time: compiled, or a Python function."""

    callback: Any
    size: int
    width: int
    constants: tuple[np.ndarray, ...] = ()
    #: The callback's address, then the address and the shape of each constant.
    handle: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        entries = [entry for array in self.constants for entry in (array.ctypes.data, *array.shape)]
        address = getattr(self.callback, "address", 0)
        object.__setattr__(self, "handle", np.array([address, *entries], np.int64))

    @property
    def is_compiled(self) -> bool:
        return hasattr(self.callback, "address")

    def run(self, loop: Any, *arguments: Any) -> None:
        """Call a kernel whose first argument is the handle; around a Python step, uncompiled."""
        if self.is_compiled:
            return loop(self.handle, *arguments)
        with (
            np.errstate(all="ignore"),
            torch_threads(1),
            progress(None, "Stepping in torch") as bar,
        ):
            loop.py_func(lambda *step: (self.callback(*step), bar.update()), *arguments)

    def work(self, states: np.ndarray, parameters: np.ndarray, step: Any = 0.0) -> np.ndarray:
        """The work array with one lane for each row of `states` and `parameters`."""
        rows = self.size + 1 + len(STAGES) * parameters.shape[1]
        work = aligned_zeros(rows * self.width).reshape(rows, self.width)
        lanes = len(states)
        work[: self.size, :lanes] = states.T
        work[self.size, :lanes] = step
        work[self.size + 1 :, :lanes] = np.tile(parameters.T, (len(STAGES), 1))
        return work


def step_callback(function: Any, cache: bool = True) -> Any:
    """Compile `function` as a step."""
    return numba.cfunc(_SIGNATURE, cache=cache, **OPTIONS)(function)


def take_step(handle: Any, work: np.ndarray, lanes: int, group: int) -> None:
    """Call the step that `handle` names: by its address inside a kernel, or else as it is."""
    handle(work, lanes, group)


@overload(take_step, inline="always")
def _in_a_kernel(handle, work, lanes, group):  # type: ignore[no-untyped-def]
    return lambda handle, work, lanes, group: _call_address(handle, work, lanes, group)


@_intrinsic
def _call_address(_: Any, handle: Any, work: Any, lanes: Any, group: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        table, rows = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args[:2], arguments[:2], strict=True)
        )
        values = [rows.data, builder.extract_value(rows.shape, 1), *arguments[2:], table.data]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(builder.load(table.data), kind.as_pointer()), values)

    return types.void(handle, work, types.int64, types.int64), generate


@_intrinsic
def pointer_to(_: Any, address: Any) -> Any:
    """Inside a step, turn a constant's address back into a pointer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), generate
