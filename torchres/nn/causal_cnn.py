"""A causal convolutional readout, which scores each read once, from a whole file or live."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from torchres.checks import whole
from torchres.compiled import kernel, runs_in_torch
from torchres.nn.whitening import Whitening

# Each layer doubles the memory that a stream keeps for a unit.
_MOST_LAYERS = 12


@dataclass
class CausalMemory:
    """What a `CausalCNN` remembers of each sequence between chunks. Its size never grows."""

    seen: Tensor
    """How many reads each sequence has had."""
    rings: list[Tensor]
    """For each layer, its last `dilation` inputs: (sequences, dilation, channels)."""


class CausalCNN(nn.Module):
    """Residual convolutions of kernel 2 and dilations 1, 2, 4, ..., under a small perceptron.

    A read's scores depend on that read and the `receptive_field - 1` before it. Channels come
    last and each convolution is one matrix product, which is the fastest form on a CPU.
    """

    def __init__(self, features: int, classes: int, channels: int = 48, layers: int = 6) -> None:
        super().__init__()
        channels, layers = whole("channels", channels), whole("layers", layers, 0, _MOST_LAYERS)
        self.features, self.classes = features, classes
        self.channels, self.layers = channels, layers
        self.whitening = Whitening(features)
        self.embed = nn.Sequential(
            nn.Linear(features, channels), nn.ReLU(), nn.Linear(channels, channels)
        )
        self.convolutions = nn.ModuleList(nn.Linear(2 * channels, channels) for _ in range(layers))
        self.head = nn.Sequential(
            nn.Linear(channels, channels), nn.ReLU(), nn.Linear(channels, classes)
        )

    @property
    def receptive_field(self) -> int:
        """How many reads, the present one included, each score depends on."""
        return 1 << self.layers

    def calibrate(self, reads: Tensor) -> None:
        """Whiten the input as measured on sample `reads` (..., features), before training."""
        self.whitening.calibrate(reads)

    def forward(self, reads: Tensor) -> Tensor:
        """Logits (batch, reads, classes) for (batch, reads, features), with nothing before them."""
        hidden = self.embed(self.whitening(reads))
        for layer, convolution in enumerate(self.convolutions):
            past = nn.functional.pad(hidden, (0, 0, 1 << layer, 0))[..., : reads.shape[-2], :]
            hidden = hidden + convolution(torch.cat([past, hidden], -1)).relu_()
        logits: Tensor = self.head(hidden)
        return logits

    def start(self, sequences: int) -> CausalMemory:
        """The memory of `sequences` sequences that have had no read yet."""
        zeros = self.whitening.centre.new_zeros
        return CausalMemory(
            zeros(sequences, dtype=torch.int64),
            [zeros(sequences, 1 << n, self.channels) for n in range(self.layers)],
        )

    @torch.no_grad()
    def advance(self, reads: Tensor, counts: Tensor, memory: CausalMemory) -> Tensor:
        """Logits (reads, classes) for the next reads of every sequence; updates `memory`.

        `reads` (reads, features) holds the `counts[0]` reads of the first sequence, then those of
        the second, and so on. Counts may differ, and may be zero. However the sequences are cut
        into chunks, the result is that of `forward` on the whole of each.
        """
        hidden = self.embed(self.whitening(reads))
        with_past = _with_past if runs_in_torch(reads.device) else _with_past_compiled
        for convolution, ring in zip(self.convolutions, memory.rings, strict=True):
            hidden += convolution(with_past(hidden, counts, memory.seen, ring)).relu_()
        memory.seen += counts
        logits: Tensor = self.head(hidden)
        return logits


def _with_past(hidden: Tensor, counts: Tensor, seen: Tensor, ring: Tensor) -> Tensor:
    """Each row beside the one a ring's length earlier in its sequence. Updates `ring`."""
    dilation = ring.shape[1]
    sequence = torch.repeat_interleave(counts, output_size=len(hidden))
    after = counts.cumsum(0)[sequence] - torch.arange(1, len(hidden) + 1, device=hidden.device)
    before = counts[sequence] - 1 - after
    slot, last = (seen[sequence] + before) % dilation, after < dilation
    past = torch.where(before[:, None] < dilation, ring[sequence, slot], hidden.roll(dilation, 0))
    ring[sequence[last], slot[last]] = hidden[last]
    return torch.cat([past, hidden], -1)


def _with_past_compiled(hidden: Tensor, counts: Tensor, seen: Tensor, ring: Tensor) -> Tensor:
    return torch.from_numpy(_turn_rings(hidden.numpy(), counts.numpy(), seen.numpy(), ring.numpy()))


@kernel
def _turn_rings(
    hidden: np.ndarray, counts: np.ndarray, seen: np.ndarray, ring: np.ndarray
) -> np.ndarray:
    sequences, dilation, channels = ring.shape
    pairs = np.empty((len(hidden), 2 * channels), hidden.dtype)
    row = 0
    for sequence in range(sequences):
        for position in range(seen[sequence], seen[sequence] + counts[sequence]):
            slot, now = ring[sequence, position % dilation], hidden[row]
            past, present = pairs[row, :channels], pairs[row, channels:]
            for channel in range(channels):
                past[channel] = slot[channel]
            for channel in range(channels):
                present[channel] = slot[channel] = now[channel]
            row += 1
    return pairs
