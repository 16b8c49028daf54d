"""A map's step around kernels that read constant arrays, which one compilation serves at any size."""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from torchres.compiled import load_generated
from torchres.dynamics.stepper import LANES, Stepper
from torchres.dynamics.system import System

_SOURCE = """
# The kernels' source, which Numba's cache would not watch: {digest}
import numpy as np
from numba import carray

from torchres.dynamics.stepper import pointer_to, step_callback
{imports}

@step_callback
def step(pointer, width, lanes, group, table):
    size, rows, count = table[2], table[3], table[4]
    work = carray(pointer, (rows + 1 + count, width))
    constants = ({constants})
{body}
"""


class LaneMap(System):
    """A map whose kernel steps many lanes at once, with the layout of `stepper.py`."""

    advance: Callable[..., None] | None = None

    def set_step(self, advance: Callable[..., None], constants: Sequence[np.ndarray]) -> None:
        """`advance(work, lanes, group, size, rows, *constants)` moves `size` states on. They fill
        `rows` rows of `work`, which with a displacement is twice as many."""
        self.advance, self.constants = advance, tuple(np.array(own, order="C") for own in constants)

    def stepper(self, scheme: str = "rk4", tangent: bool = False) -> Stepper:
        if self.advance is None:
            return super().stepper(scheme, tangent)
        body = "    advance(work, lanes, group, size, rows, *constants)"
        return kernel_stepper(self, tangent, body, advance=self.advance)


def kernel_stepper(system: System, tangent: bool, body: str, **kernels: Any) -> Stepper:
    """`body` is indented source. It sees `kernels` by name, and the variables of `_SOURCE`."""
    size, kinds = len(system.states), tuple((own.dtype.name, own.ndim) for own in system.constants)
    # The step reads its counts from the shape of this leading constant.
    counts = np.empty((size, size * (1 + tangent), len(system.parameters), 0))
    callback = _callback(body, tuple(kernels.items()), kinds)
    return Stepper(callback, counts.shape[1], max(LANES, size), (counts, *system.constants))


@cache
def _callback(body: str, kernels: tuple[Any, ...], kinds: tuple[tuple[str, int], ...]) -> Any:
    constants, entry = "", 6
    for dtype, ndim in kinds:
        shape = "".join(f"table[{entry + 1 + axis}], " for axis in range(ndim))
        constants += f"carray(pointer_to(table[{entry}]), ({shape}), np.{dtype}), "
        entry += 1 + ndim
    files = "".join(inspect.getsource(inspect.getmodule(own) or own) for _, own in kernels)
    imports = "".join(f"from {k.__module__} import {k.__name__} as {name}\n" for name, k in kernels)
    digest = hashlib.sha256(files.encode()).hexdigest()
    source = _SOURCE.format(digest=digest, imports=imports, constants=constants, body=body)
    return load_generated(source).step
