"""What a readout is trained on, and for how long."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from types import MappingProxyType
from typing import NamedTuple

from numpy.random import Generator
from torch import Tensor

from torchres.checks import positive, whole
from torchres.signals.labels import Labelled

Examples = tuple[Tensor, Tensor]
"""Features, and their integer labels or `UNMARKED`. The first axis of each counts the examples."""

Draw = Callable[[Generator, int], Examples]
"""Gives at least about so many examples."""


@dataclass(frozen=True, kw_only=True)
class Training:
    """An epoch is so many `batches`. A model adds settings of its own, and its defaults."""

    epochs: int = 1
    batch_size: int
    batches: int
    learning_rate: float
    threads: int = 1
    """More pay only for a larger readout on idle cores, and they change the rounding."""

    def __post_init__(self) -> None:
        positive("training.learning_rate", self.learning_rate)
        for name in (field.name for field in fields(self) if field.type is int):
            object.__setattr__(self, name, whole(f"training.{name}", getattr(self, name)))


class Course(NamedTuple):
    """`calibration` scales the readout's input. `held_out` is what `validation` came from."""

    draw: Draw
    validation: Examples
    training: Training
    calibration: Tensor | None = None
    held_out: Labelled = MappingProxyType({})
