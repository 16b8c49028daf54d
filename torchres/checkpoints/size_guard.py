"""A checkpoint holds every weight of its model, so it cannot describe one far larger than itself."""

import math
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from torchres.errors import InputError

_FACTORIES = {"empty", "zeros", "ones", "full", "rand", "randn", "eye"}
# Work space and tables, which are not saved.
_SPARE_VALUES = 5_000_000
# Many tiny layers cost memory too.
_LEAST_VALUES = 1000


class SizeGuard(TorchFunctionMode):
    """Refuses a tensor before it is made, once those made so far outgrow `file`."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.file, self.room = file, _SPARE_VALUES + 8 * file.stat().st_size

    def __torch_function__(
        self, function: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        if name.removeprefix("new_") in _FACTORIES:
            sizes = [own for own in arguments if not isinstance(own, torch.Tensor)]
            shape = sizes[0] if sizes and not isinstance(sizes[0], int) else sizes
            self.room -= max(math.prod(shape) ** (2 if name == "eye" else 1), _LEAST_VALUES)
            if self.room < 0:
                raise InputError(
                    f"{self.file} does not hold a whole torchres model: it describes one far larger "
                    "than the weights that it has."
                )
        return function(*arguments, **keywords or {})


def require_shapes(holder: Any, **shapes: tuple[int, ...]) -> None:
    """For what a checkpoint replaces whole, which torch therefore does not compare. Kernels check
    no index, so a wrong shape would read or write beyond an array.
    """
    for name, shape in shapes.items():
        if (own := tuple(getattr(holder, name).shape)) != shape:
            raise ValueError(f"Its {name} has the shape {own}, where its settings need {shape}.")
