"""Firing patterns, from a whole recording or live."""

from torchres.models.spikes.classifier import SpikeClassifier
from torchres.models.spikes.summary import summarise_units

__all__ = ["SpikeClassifier", "summarise_units"]
