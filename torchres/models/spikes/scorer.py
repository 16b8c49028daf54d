"""The classifier's probabilities at each spike, a block at a time."""

import numpy as np
import torch

from torchres.compiled.thread_limits import torch_threads
from torchres.models.trains.clock import Chunk, check_unit_count
from torchres.models.trains.stream import Answers
from torchres.nn.causal_cnn import CausalCNN
from torchres.nn.memristor import FlatTrains, MemristorReservoir
from torchres.progress import progress

# A block's activations stay in the processor's cache. A GPU wants more work in each call.
_BLOCK = {"cpu": 4096}
_LARGE_BLOCK = 1 << 19


class SpikeScorer:
    """The bank and the readout, with their memory of each unit."""

    def __init__(self, reservoir: MemristorReservoir, readout: CausalCNN, units: int) -> None:
        check_unit_count(units)
        self._readout = readout
        self._banks, self._memory = reservoir.stream(units), readout.start(units)

    @torch_threads(1)
    def __call__(self, times: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The probabilities (spikes, classes) at each of the units' next spikes."""
        device = self._memory.seen.device
        size = _BLOCK.get(device.type, _LARGE_BLOCK)
        shares = np.empty((len(times), self._readout.classes), np.float32)
        starts = range(0, len(times), size)
        for start in progress(starts, "Reading spikes") if len(starts) > 100 else starts:
            block = times[start : start + size]
            edges = (offsets - start).clip(0, len(block))
            reads = self._banks.before_spikes(FlatTrains(block, edges))
            counts = torch.from_numpy(np.diff(edges)).to(device)
            logits = self._readout.advance(reads, counts, self._memory)
            shares[start : start + size] = logits.T.softmax(0).T.cpu().numpy()
        return shares

    def answers(self, chunk: Chunk) -> Answers:
        return chunk.times, chunk.offsets, self(chunk.times, chunk.offsets)
