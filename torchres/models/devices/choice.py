"""Which memristor an experiment uses: the default, a fitted one, or the user's own class."""

import os
from pkgutil import resolve_name

from torchres.checkpoints.files import load
from torchres.errors import InputError
from torchres.nn.memristor import Memristor, VolatileMemristor


def choose_device(
    checkpoint: str | os.PathLike[str] | None = None,
    equations: str | None = None,
    **parameters: float,
) -> Memristor:
    """Return the device that the ``device`` section of a config describes.

    Args:
        checkpoint: A ``device_fit`` run, or any other checkpoint with a memristor in it.
        equations: A subclass of `Memristor`, as ``module.Class``.
        parameters: Values that replace the class's defaults, or the checkpoint's.
    """
    kind = VolatileMemristor if equations is None else _user_class(equations)
    if checkpoint is None:
        try:
            device = kind()
        except TypeError as error:
            raise InputError(
                f"device.equations={equations} cannot be built: {error}. The class needs rate, "
                "current, and a default for each parameter."
            ) from error
    else:
        parts = load(checkpoint, classes=[kind]).modules()
        found = next((part for part in parts if isinstance(part, Memristor)), None)
        if found is None:
            raise InputError(f"{checkpoint} holds no memristor. Give a device_fit run.")
        if equations is not None and not isinstance(found, kind):
            raise InputError(
                f"{checkpoint} holds a {type(found).__name__}, not a {kind.__name__}. Leave out "
                "device.equations, or run device_fit with it."
            )
        device = found.train()
    return device.with_values(**parameters)


def _user_class(name: str) -> type[Memristor]:
    try:
        kind = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"device.equations={name} cannot be imported: {error}. Give module.Class, with the "
            "module in the working folder or on the Python path."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, Memristor)):
        raise InputError(f"device.equations={name} must be a subclass of torchres.nn.Memristor.")
    return kind
