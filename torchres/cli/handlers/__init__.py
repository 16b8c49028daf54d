"""What `predict` does with each type of model."""

from collections.abc import Callable
from pkgutil import resolve_name

from torchres import models
from torchres.errors import InputError

Handler = Callable[..., None]

# By name, so that a command imports only the model and the figures that it needs.
_OURS = {
    "SpikeClassifier": "spikes:label_units",
    "BurstDetector": "spikes:mark_bursts",
    "SynchronyClassifier": "spikes:label_groups",
    "WindowClassifier": "spikes:label_groups",
    "Forecaster": "series:forecast",
    "StateEstimator": "series:estimate",
    "FittedDevice": "devices:drive_device",
    "BinaryNetwork": "networks:stimulate",
    "PeakMapEmulator": "networks:predict_peaks",
}
_REGISTERED: dict[type, Handler] = {}


def register_handler(kind: type) -> Callable[[Handler], Handler]:
    """Decorate what `predict` is to call for models of this `kind` and its subclasses.

    A handler is `handler(model, request, *, option=default, ...)`. Its keyword arguments are the
    command's options, and its docstring is their help. Register it in the module of the class,
    which `classes=[your_module.YourClass]` imports.
    """

    def register(handler: Handler) -> Handler:
        _REGISTERED[kind] = handler
        return handler

    return register


def handler_of(kind: type) -> Handler:
    """That of the class, or of its nearest base that has one."""
    for base in kind.__mro__:
        if base in _REGISTERED:
            return _REGISTERED[base]
        if base.__name__ in _OURS and getattr(models, base.__name__) is base:
            return resolve_name(f"{__name__}.{_OURS[base.__name__]}")
    raise InputError(
        f"predict has no handler for a {kind.__name__}. Give it one with "
        "torchres.register_handler, or use torchres.load."
    )
