"""Maps too large to trace, such as trained networks: two kernels and the arrays that they read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from torchres.dynamics.kernel_step import kernel_stepper
from torchres.dynamics.stepper import Stepper
from torchres.dynamics.system import System

_STEP = """
    scratch = np.empty(2 * size + count)
    state, out, parameters = scratch[:size], scratch[size : 2 * size], scratch[2 * size :]
    for lane in range(0, lanes, group):
        for row in range(size):
            state[row] = work[row, lane]
        for row in range(count):
            parameters[row] = work[rows + 1 + row, lane]
        advance(state, parameters, out, *constants)
        for row in range(size):
            work[row, lane] = out[row]
"""

_MATRICES = """
    slopes, before, after = np.empty((size, size)), np.empty((size, group)), np.empty((size, group))
"""
_TANGENT = """
        jacobian(state, parameters, slopes, *constants)
        for row in range(size):
            for vector in range(group):
                before[row, vector] = work[size + row, lane + vector]
        is_small = size * size * group <= 256  # A call to BLAS costs more than such a product.
        if not is_small:
            np.dot(slopes, before, after)
        for row in range(size):
            for vector in range(group):
                total = 0.0 if is_small else after[row, vector]
                for column in range(size if is_small else 0):
                    total += slopes[row, column] * before[column, vector]
                work[size + row, lane + vector] = total
"""


class KernelMap(System):
    """A map given by two module-level `@kernel` functions and the constant arrays that they read.

    `advance(state, parameters, out, *constants)` fills `out` with the next state, and
    `jacobian(state, parameters, out, *constants)` fills the whole matrix `out` with its derivative.
    Sizes and constants are read at run time, so one compilation serves every trained model.
    """

    def __init__(
        self,
        advance: Callable[..., None],
        jacobian: Callable[..., None],
        *,
        constants: Sequence[np.ndarray],
        states: Sequence[str],
        start: Any,
        parameters: Mapping[str, Any] | None = None,
        dt: float = 1.0,
        drive: str | None = None,
        observables: Mapping[str, tuple[Any, float]] | None = None,
        name: str = "KernelMap",
    ) -> None:
        super().__init__(name, states, parameters or {}, start, dt, drive, (), observables)
        self.advance, self.jacobian = advance, jacobian
        self.constants = tuple(np.array(array, order="C", ndmin=1) for array in constants)

    def stepper(self, scheme: str = "rk4", tangent: bool = False) -> Stepper:
        body = _MATRICES + _STEP + _TANGENT if tangent else _STEP
        return kernel_stepper(self, tangent, body, advance=self.advance, jacobian=self.jacobian)
