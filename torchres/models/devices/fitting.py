"""Fitting a device's parameters and initial state to a measurement, from several starts."""

import numpy as np
import torch

from torchres.checks import whole
from torchres.compiled.thread_limits import torch_threads
from torchres.errors import ConvergenceError
from torchres.models.devices.coordinates import Coordinates, coordinates_for
from torchres.models.devices.measurement import Measurement
from torchres.models.devices.uncertainty import Noise, redundancy, standard_errors
from torchres.nn.memristor import Memristor
from torchres.nn.memristor.device import check_memristor
from torchres.nn.memristor.kinetics import pieces_needed
from torchres.nn.memristor.waveform import waveform_states
from torchres.progress import progress

_SEARCH_SAMPLES = 3000
_CANDIDATES_PER_START = 24
# In the logarithm. It holds an undetermined parameter near its start, and moves no other.
_PRIOR_WIDTH = 3.0


@torch.no_grad()
@torch_threads(1)
def search_device(
    measured: Measurement, device: Memristor, starts: int, seed: int
) -> tuple[Memristor, float, float, dict[str, tuple[float, float]]]:
    """Return a `FittedDevice`'s arguments.

    The best of many random candidates start searches on a thinned copy of the data. The best
    result is refined on all of it, while the noise's size is estimated from the residuals.
    """
    starts = whole("starts", starts)
    check_memristor(device)
    device = device.with_values().cpu()
    coordinates = coordinates_for(device, measured)

    search = _Problem(device, coordinates, measured.thinned(_SEARCH_SAMPLES))
    candidates = search.candidates(starts * _CANDIDATES_PER_START, np.random.default_rng(seed))
    rough = [search.descend(point, 30) for point in progress(candidates[:starts], "Fitting")]
    rough.sort(key=search.cost)
    ends = [search.refine(rough[0]), *(search.descend(point, 30) for point in rough[1:3])]
    ends.sort(key=search.cost)

    problem = _Problem(device, coordinates, measured)
    best = problem.refine(ends[0])
    errors = standard_errors(problem.residuals, problem.quantities, best, ends[1:])
    fitted = device.with_values(**problem.values(best))
    names = [*coordinates.names, *coordinates.products(), "initial_state"]
    values = [*np.exp(problem.quantities(best)[:-1]), best[-2]]
    estimates = {n: (float(v), float(e)) for n, v, e in zip(names, values, errors, strict=True)}
    return fitted, float(best[-2]), float(best[-1]), estimates


class _Problem:
    """A point holds the device's coordinates, its initial state, and each sample's `hold`."""

    def __init__(self, device: Memristor, coordinates: Coordinates, measured: Measurement) -> None:
        self.device, self.coordinates, self.measured = device.with_values(), coordinates, measured
        self.seconds, self.volts = device.tensor(measured.time), device.tensor(measured.voltage)
        self.pieces = pieces_needed(device, self.volts)
        self.low = np.append(coordinates.low, [0, 0])
        self.high = np.append(coordinates.high, [1, 1])
        self.bounds = (
            np.append(coordinates.bounds[0], [0, 0]),
            np.append(coordinates.bounds[1], [1, 1]),
        )
        self.floor = Noise.floor_of(measured.current)
        self.scatter: np.ndarray | None = None

    def values(self, point: np.ndarray) -> dict[str, float]:
        values = np.exp(self.coordinates.log_values(point[:-2]))
        return dict(zip(self.coordinates.names, values.tolist(), strict=True))

    def quantities(self, point: np.ndarray) -> np.ndarray:
        """Return the logarithms of the parameters and their products, then the initial state."""
        logs = dict(
            zip(self.coordinates.names, self.coordinates.log_values(point[:-2]), strict=True)
        )
        products = [
            sum(map(logs.__getitem__, names)) for names in self.coordinates.products().values()
        ]
        return np.array([*logs.values(), *products, point[-2]])

    def current(self, point: np.ndarray) -> np.ndarray:
        for parameter, value in zip(
            self.device.parameters(), self.values(point).values(), strict=True
        ):
            parameter.fill_(value)
        initial, hold = self.device.tensor(point[-2]).clamp(0, 1), min(max(point[-1], 0), 1)
        states = waveform_states(
            self.device, self.seconds, self.volts, initial, hold, pieces=self.pieces
        )
        return np.nan_to_num(self.device.current(states, self.volts).numpy(), nan=1e30).clip(
            -1e30, 1e30
        )

    def residuals(self, point: np.ndarray) -> np.ndarray:
        """Return each sample's misfit, then the pull of the prior on each coordinate."""
        modelled, measured = self.current(point), self.measured.current
        if self.scatter is None:
            # Far from the answer, ratios of currents guide a search better than differences.
            misfit = 10 * (np.arcsinh(modelled / self.floor) - np.arcsinh(measured / self.floor))
        else:
            misfit = (modelled - measured) / self.scatter
        return np.concatenate([misfit, (point - (self.low + self.high) / 2) / _PRIOR_WIDTH])

    def cost(self, point: np.ndarray) -> float:
        return float(np.square(self.residuals(point)).sum())

    def candidates(self, count: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Return random points, the best first. One is the middle of the starting ranges."""
        shares = rng.random((count, len(self.low)))
        shares[0] = 0.5
        # Most measurements begin near rest.
        shares[:, -2] = rng.random(count) ** 6
        return sorted(self.low + shares * (self.high - self.low), key=self.cost)

    def descend(self, point: np.ndarray, steps: int) -> np.ndarray:
        from scipy.optimize import least_squares

        return least_squares(self.residuals, point, bounds=self.bounds, max_nfev=steps, ftol=1e-6).x

    def refine(self, point: np.ndarray) -> np.ndarray:
        """Alternate between estimating the noise and fitting under it."""
        for _ in range(3):
            modelled = self.current(point)
            if np.abs(modelled).max() >= 1e30:
                raise ConvergenceError(
                    "No start gave a finite current. Give the device's parameters values nearer "
                    "to this measurement's, as in +device.NAME=VALUE."
                )
            scatter = Noise.of(modelled, self.measured.current).scatter(modelled)
            self.scatter = scatter * redundancy((modelled - self.measured.current) / scatter) ** 0.5
            point = self.descend(point, 60)
        return point
