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


def handler_of(kind: type) -> Handler:
    """That of the class, or of its nearest base that has one."""
    for base in kind.__mro__:
        if base.__name__ in _OURS and getattr(models, base.__name__) is base:
            return resolve_name(f"{__name__}.{_OURS[base.__name__]}")
    raise InputError(f"predict has nothing to do with a {kind.__name__}; use torchres.load.")
