"""Lyapunov spectra, by carrying displacements along an orbit and keeping them orthonormal."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from torchres.analysis.ensemble import Ensemble, Length, affordable_steps
from torchres.checks import whole
from torchres.compiled import kernel
from torchres.dynamics.stepper import take_step
from torchres.dynamics.system import SystemLike, as_array, as_system
from torchres.errors import InputError

#: The orbit is cut into this many stretches, whose scatter gives the error.
STRETCHES = 20


@dataclass(frozen=True)
class LyapunovSpectrum:
    """Exponents per unit of time, largest first. For a batch, every field has a leading axis.

    Attributes:
        stretches: The exponents within each consecutive stretch of the orbit, (stretches, count).
        duration: The time over which they were measured.
        dt: The step.
        diverged: Whether the orbit left every bound. Only a member of a batch can be so marked,
            and its numbers are NaN.
    """

    stretches: np.ndarray
    duration: Any
    dt: Any
    diverged: Any

    @property
    def exponents(self) -> np.ndarray:
        return self.stretches.mean(-2)

    @property
    def errors(self) -> np.ndarray:
        """The standard error of each exponent."""
        with np.errstate(invalid="ignore"):
            return self.stretches.std(-2, ddof=1) / np.sqrt(STRETCHES)

    @property
    def kaplan_yorke_dimension(self) -> Any:
        """The attractor's dimension, with any exponent that is zero within its error taken as zero."""
        is_zero = np.abs(self.exponents) < np.fmax(
            self.errors, 1 / np.asarray(self.duration)[..., None]
        )
        return kaplan_yorke_dimension(np.where(is_zero, 0, self.exponents))


def lyapunov_spectrum(
    system: SystemLike,
    count: int | None = None,
    *,
    duration: float | None = None,
    transient: float | None = None,
    dt: float | None = None,
    method: str = "rk4",
) -> LyapunovSpectrum:
    """The `count` largest Lyapunov exponents of a system, or of each in a batch.

    By default that is all of them, and for an echo state network eight.
    This is Benettin's method, on the exact derivative of the integrator's step.

    Args:
        duration: The time to average over. By default 2 million steps; fewer for a large system.
        transient: The time to discard first. By default a tenth of the duration.
        dt: A flow's fixed step. By default, the one that a pilot run shows to be accurate.

    Raises:
        DivergenceError: The orbit is unbounded. In a batch, the member is marked instead.
    """
    system = as_system(system)
    size = len(system.states)
    count = min(size, system.leading_exponents or size) if count is None else whole("count", count)
    if count > size:
        raise InputError(f"{system.name} has {size} exponents, so count cannot be {count}.")
    length = Length(duration, affordable_steps(system, count))
    ensemble = Ensemble(system, dt, method)
    if transient is None and duration is not None:
        transient = duration / 10
    ensemble.skip(Length(transient, length.default_steps // 10))
    spectrum = measure_spectrum(ensemble, count, length)
    ensemble.require_bounded()
    if system.batch_shape:
        return spectrum
    return LyapunovSpectrum(spectrum.stretches[0], spectrum.duration[0], spectrum.dt[0], False)


def kaplan_yorke_dimension(exponents: Any) -> Any:
    """How many directions, counted fractionally from the most expanding, keep their volume.

    If the exponents given sum to more than zero, this is their count, which is a lower bound.
    """
    ordered = -np.sort(-as_array(exponents), -1)
    before = np.cumsum(np.insert(ordered[..., :-1], 0, 0, -1), -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.where(ordered >= 0, 1, np.clip(np.maximum(before, 0) / -ordered, 0, 1))
    return shares.sum(-1)[()]


def measure_spectrum(ensemble: Ensemble, count: int, length: Length) -> LyapunovSpectrum:
    """The spectra of an ensemble from where it stands. The ensemble moves on."""
    stepper = ensemble.system.stepper(ensemble.method, tangent=True)
    members, size = ensemble.states.shape
    stretches, durations = np.empty((members, STRETCHES, count)), np.full(members, np.nan)
    # Not the axes, which may lie in an invariant subspace.
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((size, count)))[0].T
    # One step of a map can all but align two displacements; one step of a flow cannot.
    every = 16 if ensemble.system.is_flow else 8 if count == 1 else 1

    def run(step: float, block: np.ndarray) -> None:
        steps = length.steps(step) // STRETCHES
        if steps < 5:
            raise InputError(f"The duration is too short: give at least {5 * STRETCHES * step:g}.")
        lanes = np.hstack(
            [ensemble.states[block].repeat(count, 0), np.tile(basis, (len(block), 1))]
        )
        work = stepper.work(lanes, ensemble.parameters[block].repeat(count, 0), step)
        # One stretch more, in which the displacements find their directions.
        growth = np.zeros((STRETCHES + 1, len(lanes)))
        stepper.run(_stretch, work, size, count, steps, every, growth)
        rates = growth[1:].reshape(STRETCHES, -1, count).swapaxes(0, 1) / (steps * step)
        order = np.argsort(-rates.mean(1, keepdims=True))
        stretches[block] = np.take_along_axis(rates, order, -1)
        durations[block] = STRETCHES * steps * step
        ensemble.move(block, work[:size, : len(lanes) : count].T)

    ensemble.in_blocks(run, stepper.width // count)
    ensemble.mark_drifters(length)
    stretches[ensemble.diverged] = np.nan
    return LyapunovSpectrum(stretches, durations, ensemble.step.copy(), ensemble.diverged.copy())


@kernel
def _stretch(
    handle: np.ndarray,
    work: np.ndarray,
    size: int,
    count: int,
    steps: int,
    every: int,
    growth: np.ndarray,
) -> None:
    """Add up, for each stretch and lane, the logarithm of the displacement's growth."""
    lanes, overlaps = growth.shape[1], np.empty(count)
    for stretch in range(len(growth)):
        for done in range(0, steps, every):
            for _ in range(min(every, steps - done)):
                take_step(handle, work, lanes, count)
            for first in range(0, lanes, count):
                _orthonormalise(work, size, first, count, overlaps, growth[stretch])


@kernel
def _orthonormalise(
    work: np.ndarray, size: int, first: int, count: int, overlaps: np.ndarray, growth: np.ndarray
) -> None:
    """Modified Gram–Schmidt on one member's lanes, along rows so that it vectorises."""
    for lane in range(first, first + count):
        square = 0.0
        for row in range(size):
            square += work[size + row, lane] ** 2
            # Copies of a chaotic orbit would part on the first difference in rounding.
            work[row, lane] = work[row, first]
        growth[lane] += 0.5 * np.log(square)
        shrink = 1 / np.sqrt(square)
        for row in range(size, 2 * size):
            # A singular Jacobian can wipe a displacement out. Its exponent is then minus infinity.
            work[row, lane] = work[row, lane] * shrink if square else 0.0
        later = first + count - lane - 1
        if later:
            overlaps[:] = 0.0
            for row in range(size, 2 * size):
                own, others = work[row, lane], work[row, lane + 1 :]
                for other in range(later):
                    overlaps[other] += own * others[other]
            for row in range(size, 2 * size):
                own, others = work[row, lane], work[row, lane + 1 :]
                for other in range(later):
                    others[other] -= own * overlaps[other]
