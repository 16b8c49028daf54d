"""Memristors as users hold them: chosen by a config, or fitted to a measurement."""

from torchres.models.devices.choice import choose_device
from torchres.models.devices.fitted import FittedDevice, fit_device

__all__ = ["FittedDevice", "choose_device", "fit_device"]
