"""Volatile memristors, and the reservoir that spikes drive through them."""

from torchres.nn.memristor.device import Memristor, VolatileMemristor
from torchres.nn.memristor.events import FlatTrains
from torchres.nn.memristor.reservoir import MemristorReservoir
from torchres.nn.memristor.waveform import drive

__all__ = ["FlatTrains", "Memristor", "MemristorReservoir", "VolatileMemristor", "drive"]
