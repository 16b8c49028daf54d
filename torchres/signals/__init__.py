"""Spike trains and sampled series: checked once, trusted everywhere above."""

from torchres.signals.series import Series
from torchres.signals.spike_trains import SpikeTrains

__all__ = ["Series", "SpikeTrains"]
