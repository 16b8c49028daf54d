"""A model's training recordings, cut at their gaps and scaled as they are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from torchres.errors import InputError
from torchres.io.recordings import Recordings, unbroken
from torchres.models.series.scaling import Scaling
from torchres.models.series.splits import Piece, count_rows

Stretch = tuple[np.ndarray, ...]
"""The targets over rows without a gap and, if there are any, the inputs at the same rows."""


def stretches_of(targets: Recordings, inputs: Recordings | None) -> list[Stretch]:
    given = [targets, inputs] if inputs else [targets]
    for recordings in reversed(given):
        if not any(own.values.size for own in recordings.series):
            raise InputError(f"{recordings.what} is empty: its shape is {recordings.first.shape}.")
        recordings.require_finite()
    targets.first.at_step(given[-1].first.step)
    return unbroken(*given)


@dataclass(frozen=True, eq=False)
class Stretches:
    """The user's arrays, not copied. `scaling` has the targets' channels and then the inputs'."""

    stretches: Sequence[Stretch]
    scaling: Scaling

    @property
    def outputs(self) -> int:
        return self.stretches[0][0].shape[1]

    @cached_property
    def whole(self) -> list[Piece]:
        """Each stretch as one piece."""
        return [Piece(k, 0, len(own[0])) for k, own in enumerate(self.stretches) if len(own[0])]

    @cached_property
    def rows(self) -> int:
        return count_rows(self.whole)

    def of_targets(self, targets: Sequence[int]) -> "Stretches":
        """With only these of the targets."""
        if len(targets) == self.outputs:
            return self
        kept = [*targets, *range(self.outputs, len(self.scaling.scale))]
        fewer = [(own[0][:, targets], *own[1:]) for own in self.stretches]
        return Stretches(fewer, Scaling(*(own[..., kept] for own in self.scaling)))

    def columns(self, piece: Piece, history: int = 0) -> np.ndarray:
        """The scaled rows of `piece`, after so many before it, as (channels, rows)."""
        offset, scale, _ = self.scaling
        columns = np.concatenate(
            [part[piece.start - history : piece.stop].T for part in self.stretches[piece.stretch]],
            out=np.empty((len(scale), piece.rows + history)),
        )
        columns -= offset[:, None]
        columns /= scale[:, None]
        return columns

    def targets(self, piece: Piece) -> np.ndarray:
        """Scaled, as (rows, outputs)."""
        return self.columns(piece)[: self.outputs].T

    def inputs(self, piece: Piece, history: int) -> np.ndarray:
        """Scaled, as (history + rows, inputs)."""
        return self.columns(piece, history)[self.outputs :].T

    def spread(self, pieces: Sequence[Piece]) -> np.ndarray:
        """Each scaled target's standard deviation over `pieces`, or 1 for a constant one."""
        sample = np.hstack([self.targets(piece).T for piece in pieces])
        return np.where(sample.std(1) > 1e-9 * np.abs(sample).max() + 1e-12, sample.std(1), 1.0)
