"""Objects as plain values that are safe to load: public classes by their constructor arguments,
and private records by keys that are spelled out, so that the code can change and they cannot.
"""

import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from importlib import import_module
from typing import Any, Generic, TypeVar

import numpy as np
import torch

from torchres.errors import InputError

# The only classes that a checkpoint can name. Their names are part of the format.
SAVED_MODELS = (
    "BinaryNetwork", "BurstDetector", "ESNFamily", "FittedDevice", "Forecaster", "PeakMapEmulator",
    "SpikeClassifier", "StateEstimator", "SynchronyClassifier", "WindowClassifier",
)  # fmt: skip
_SAVED_PARTS = (
    "Block", "BogdanovHebb", "CausalCNN", "ESN", "MNGRC", "MRNN", "MemristorReservoir", "NGRC",
    "PolynomialReservoir", "SmoothMRNN", "Synapses", "TeacherForcing", "VolatileMemristor",
)  # fmt: skip
Record = TypeVar("Record")


def describe(value: Any) -> Any:
    """`value` as tensors, numbers, text, lists, tuples and tagged dictionaries."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, torch.Tensor):
        return value.detach().cpu()
    if isinstance(value, np.ndarray):
        return {"array": torch.from_numpy(value.copy())}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {"mapping": {describe(key): describe(item) for key, item in value.items()}}
    if isinstance(value, Sequence | torch.nn.ModuleList):
        items = [describe(item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    arguments = {
        name: describe(_argument(value, name)) for name in constructor_arguments(type(value))
    }
    return {"class": type(value).__name__, "arguments": arguments}


def rebuild(description: Any, classes: Iterable[type] = ()) -> Any:
    """The inverse of `describe`. It builds our own classes and `classes`, nothing else."""
    extra = {cls.__name__: cls for cls in classes}

    def build(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(build, value))
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return value["array"].numpy()
        if "mapping" in value:
            return {key: build(item) for key, item in value["mapping"].items()}
        cls = extra.get(value["class"]) or _own_class(value["class"])
        return cls(**{name: build(item) for name, item in value["arguments"].items()})

    return build(description)


def constructor_arguments(cls: type) -> list[str]:
    parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]  # type: ignore[misc]
    return [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _argument(value: Any, name: str) -> Any:
    if not hasattr(value, name):
        raise InputError(
            f"{type(value).__name__} cannot be saved: it must keep its constructor argument "
            f"{name!r} as an attribute of the same name."
        )
    return getattr(value, name)


def _own_class(name: str) -> type:
    if name in SAVED_MODELS + _SAVED_PARTS:
        return getattr(
            import_module("torchres.models" if name in SAVED_MODELS else "torchres.nn"), name
        )
    raise InputError(
        f"The checkpoint needs the class {name!r}, which is not part of torchres. If it is yours, "
        f"pass it: torchres.load(path, classes=[{name}]), or classes=[your_module.{name}] on the "
        "command line."
    )


class Serialiser(Generic[Record]):
    """Each of `keys`, which spaces separate, holds the field of that name."""

    def __init__(self, kind: type[Record], keys: str) -> None:
        self.kind, self.keys = kind, keys.split()
        if set(self.keys) != {field.name for field in fields(kind)}:  # type: ignore[arg-type]
            raise TypeError(f"The fields of {kind.__name__} differ from its keys on disk: {keys}.")

    def write(self, record: Record) -> dict[str, Any]:
        state = {key: getattr(record, key) for key in self.keys}
        return state | {k: torch.from_numpy(v) for k, v in state.items() if type(v) is np.ndarray}

    def read(self, state: dict[str, Any]) -> Record:
        arrays = {k: v.numpy(force=True) for k, v in state.items() if torch.is_tensor(v)}
        return self.kind(**state | arrays)
