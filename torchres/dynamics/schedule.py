"""Cut time at every sample and at every edge of the drives, so that no step straddles a jump."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from torchres.dynamics.stimuli import MOST_EDGES, SAME_INSTANT, Stimulus
from torchres.dynamics.system import as_array
from torchres.errors import InputError


@dataclass(frozen=True)
class Schedule:
    """Intervals within which every drive is a polynomial. All integrators read their drives here.

    Attributes:
        spans: The length of each interval.
        is_sample: Whether each interval ends on a sample.
        is_edge: Whether a drive may jump or bend at its end.
        drives: For each driven parameter, (members or 1, intervals, terms) coefficients of the
            powers of the elapsed share of the interval.
    """

    spans: np.ndarray
    is_sample: np.ndarray
    is_edge: np.ndarray
    drives: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def even(cls, intervals: int, dt: float) -> "Schedule":
        """Equal intervals with no drive."""
        return cls(np.full(intervals, dt), np.ones(intervals, bool), np.zeros(intervals, bool))

    @classmethod
    def driven(cls, samples: int, dt: float, drives: Mapping[str, Any]) -> "Schedule":
        """For drives that are stimuli, or (members or 1, samples) values held between samples."""
        stimuli = [drive for drive in drives.values() if isinstance(drive, Stimulus)]
        # In units of dt, so that samples are whole numbers.
        edges = _edges(stimuli, samples - 1, dt)
        knots = np.union1d(_grid(stimuli, samples - 1, dt), edges)
        is_sample = knots[1:] % 1 == 0
        is_edge = is_sample & (len(stimuli) < len(drives))
        is_edge[np.searchsorted(knots, edges) - 1] = True
        coefficients = {
            name: _polynomials(name, drive, knots * dt)
            if isinstance(drive, Stimulus)
            else drive[:, knots[:-1].astype(int), None]
            for name, drive in drives.items()
        }
        return cls(np.diff(knots) * dt, is_sample, is_edge, coefficients)

    def plan(self, recorded: Any = (), driven: Any = (), block: slice = slice(None)) -> Any:
        """For the compiled loops: the `recorded` states, the `driven` parameters, and so on."""
        drives = self._stacked_drives
        indices = np.array(driven, np.int64), np.array(recorded, np.int64)
        return (
            self.spans,
            self.is_sample,
            indices[0],
            drives[block] if len(drives) > 1 else drives,
            indices[1],
        )

    @cached_property
    def _stacked_drives(self) -> np.ndarray:
        """All coefficients as one (members or 1, intervals, drives, terms) array."""
        shapes = [(1, 0, 1), *(drive.shape for drive in self.drives.values())]
        members, intervals, terms = np.max(shapes, axis=0)
        stacked = np.zeros((members, intervals, len(self.drives), terms))
        for index, drive in enumerate(self.drives.values()):
            stacked[:, :, index, : drive.shape[2]] = as_array(drive)
        return stacked


def held_values(name: str, values: Any, samples: int) -> Any:
    """A drive given as an array, checked, with shape (samples,) or (batch, samples)."""
    try:
        values = values if isinstance(values, torch.Tensor) else as_array(values)
    except (TypeError, ValueError):
        raise InputError(f"The drive {name} must be a stimulus or numbers: {values!r}") from None
    if values.ndim > 1 and values.shape[-2:] == (samples, 1):
        values = values[..., 0]
    if values.ndim > 2 or values.shape[-1] != samples:
        raise InputError(
            f"The drive {name} has shape {tuple(values.shape)}, but there are {samples} samples. "
            "Give one value for each, or use Sampled(values, dt) for a drive at another rate."
        )
    if len(bad := np.argwhere(~np.isfinite(as_array(values)))):
        raise InputError(f"The drive {name} is not finite at row {bad[0, -1]}.")
    return values


def _edges(stimuli: list[Stimulus], last: int, dt: float) -> np.ndarray:
    edges = np.concatenate([[], *(stimulus.edges(last * dt) for stimulus in stimuli)]) / dt
    edges = np.where(np.abs(edges - edges.round()) <= SAME_INSTANT * edges, edges.round(), edges)
    edges = np.sort(edges[(edges > 0) & (edges < last)])
    return edges[np.diff(edges, prepend=0) > SAME_INSTANT * edges]


def _grid(stimuli: list[Stimulus], last: int, dt: float) -> np.ndarray:
    parts = max([1, *(math.ceil(dt / stimulus.resolution) for stimulus in stimuli)])
    if parts > 1 and parts * last > MOST_EDGES:
        raise InputError(
            f"The stimulus is so fast that it needs {parts * last:.3g} steps; the limit is "
            f"{MOST_EDGES:,}. Check that its period is in the system's unit."
        )
    return np.arange(last * parts + 1) / parts


def _polynomials(name: str, stimulus: Stimulus, knots: np.ndarray) -> np.ndarray:
    # Chebyshev nodes lie inside the interval, so the side of a jump is never in doubt.
    terms = stimulus.degree + 1
    nodes = (1 - np.cos(np.pi * (np.arange(terms) + 0.5) / terms)) / 2
    values = stimulus.values(knots[:-1, None] + np.diff(knots)[:, None] * nodes)
    if len(bad := np.argwhere(~np.isfinite(values))):
        raise InputError(f"The drive {name} is not finite at time {knots[bad[0, 0]]:g}.")
    return (values @ np.linalg.inv(np.vander(nodes, increasing=True)).T)[None]
