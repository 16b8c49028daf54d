"""A polynomial that is fed its own outputs, on the compiled kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from torchres.compiled import in_parallel
from torchres.nn.monomials import MonomialTable
from torchres.nn.polynomial_kernels import LANES, run_closed_loop_alone, run_closed_loop_together

# Fewer members than this are faster one by one than in a vector with idle lanes.
_FEWEST_TOGETHER = 8
_WORK_PER_THREAD = 2_000_000


@dataclass(frozen=True, eq=False)
class ClosedLoop:
    """The next row is `features @ weights`, held within `bounds` (2, outputs); all are scaled."""

    table: MonomialTable
    weights: np.ndarray
    bounds: np.ndarray

    @property
    def weight_count(self) -> int:
        return self.weights.size

    @property
    def is_linear(self) -> bool:
        return bool(self.table.degree[-1] == 1)

    def run(
        self, history: np.ndarray, drive: np.ndarray, every: int = 1, units: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `Loop.run`."""
        table, (members, steps, _) = self.table, drive.shape
        outputs = self.weights.shape[1]
        history = np.array(history[:, -table.warmup :], order="C")
        # Each layout, and a read-only array, would cost a compilation of its own.
        drive = drive if drive.flags.c_contiguous and drive.flags.writeable else drive.copy()
        back = table.channel - history.shape[2] * table.lag
        shared = np.array(self.weights.T, order="C"), table.families, back, self.bounds
        units = np.repeat([[0.0], [1.0]], outputs, 1) if units is None else units
        out, peak = np.empty((members, steps // every, outputs)), np.zeros(members)
        size = LANES if members >= _FEWEST_TOGETHER else 1

        def work(first: int, last: int) -> None:
            for start in range(first * size, last * size, size):
                own = slice(start, start + size)
                together = len(peak[own]) >= _FEWEST_TOGETHER
                loop = run_closed_loop_together if together else run_closed_loop_alone
                loop(history[own], drive[own], shared, (units, out[own], peak[own]))

        if out.size:
            grain = 1 + _WORK_PER_THREAD // (size * steps * self.weights.size)
            in_parallel(work, -(-members // size), grain)
        return out, peak
