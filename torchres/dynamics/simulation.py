"""`simulate`: check the request, choose an integrator and a back end, and report failures."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from torchres.checks import not_negative, one_of, whole
from torchres.compiled import runs_in_torch, wants_gradients
from torchres.dynamics.compiled_backend import run_compiled
from torchres.dynamics.equations import Equations
from torchres.dynamics.schedule import Schedule, held_values
from torchres.dynamics.schemes import ORDERS
from torchres.dynamics.stimuli import Constant, Function, Stimulus
from torchres.dynamics.system import (
    System,
    SystemLike,
    as_array,
    as_system,
    common_batch,
)
from torchres.dynamics.torch_backend import TorchRun
from torchres.errors import ConvergenceError, DivergenceError, InputError, listed

DEFAULT_TOLERANCE = 1e-10
#: The most numbers in one result: 8 GB.
MOST_VALUES = 1_000_000_000
#: A GPU spends its time launching kernels unless the batch is at least this large.
SMALLEST_GPU_BATCH = 4096


def simulate(
    system: SystemLike,
    samples: int,
    dt: float | None = None,
    *,
    start: Any = None,
    drive: Any = None,
    transient: float = 0.0,
    method: str = "auto",
    substeps: int | None = None,
    tolerance: float | None = None,
    device: torch.device | str | None = None,
    backend: str = "auto",
) -> Any:
    """The states at times 0, dt, 2·dt, ..., in float64: (samples, states), or a batch of those.

    Args:
        system: A system, or a model that has `as_system()`.
        samples: The number of rows, the start included.
        dt: The time between rows. By default, the system's own.
        start: A state, or one for each member of a batch, in place of the system's own.
        drive: The system's driven parameter over time, or a dict of them by name. Each is a number,
            a stimulus, a function of time, a list of those for a batch, or an array (samples,) or
            (batch, samples) whose row t holds from sample t to sample t + 1.
        transient: A time to run and discard before row 0, under the drive's first value.
        method: "auto" is RK4 in steps sized to meet `tolerance`. "euler", "midpoint" and "rk4" take
            `substeps` equal steps between rows, or size their steps if `tolerance` is given.
            "adaptive" is torchdiffeq's Dormand–Prince method.
        tolerance: The error allowed in one step, relative to each state's range.
        device: Where the result goes. With it, or with any tensor among the inputs, the result is
            a tensor; otherwise an array.
        backend: "compiled" or "torch". By default, torch serves gradients, "adaptive" and large
            batches on a GPU, and then torchdiffeq sizes any steps that are not fixed.

    Raises:
        DivergenceError: A member left every bound. The message names it and the row.
    """
    system = as_system(system)
    system = system if start is None else system.with_start(start)
    samples = whole("samples", samples)
    integrator = _integrator(system, dt, method, substeps, tolerance)
    transient = not_negative("transient", transient)
    constants, drives = _drives(system, drive, samples, integrator.dt)
    system = system.with_parameters(**constants)
    shapes = {name: _batch_shape(values) for name, values in drives.items()}
    batch = common_batch({"the system": system.batch_shape, **shapes})
    (members,) = batch or (1,)
    rows = max(samples, int(transient / integrator.dt))
    if members * rows * len(system.states) > MOST_VALUES:
        raise InputError(
            f"{members:,} × {rows:,} × {len(system.states)} values are over the limit of "
            f"{MOST_VALUES:,}. Sample less often, or simulate in parts."
        )
    inputs = [system.start, *system.parameters.values(), *drives.values()]
    tensors = [value for value in inputs if isinstance(value, torch.Tensor)]
    place = torch.device(device or next((t.device for t in tensors if not t.is_cpu), "cpu"))
    run = _Run(integrator, place, _uses_torch(system, backend, method, tensors, place, members))
    states = run.trajectory(_widened(system, members), drives, samples, transient)
    states = states if batch else states[0]
    return torch.as_tensor(states, device=place) if tensors or device else as_array(states)


@dataclass(frozen=True)
class _Integrator:
    dt: float
    scheme: str
    substeps: int
    tolerance: float | None


@dataclass(frozen=True)
class _Run:
    integrator: _Integrator
    device: torch.device
    uses_torch: bool

    def trajectory(
        self, system: System, drives: dict[str, Any], samples: int, transient: float
    ) -> Any:
        dt = self.integrator.dt
        if transient:
            settling = system.with_parameters(**{n: _first(d) for n, d in drives.items()})
            rows, _ = self._rows(settling, Schedule.even(int(np.ceil(transient / dt - 1e-9)), dt))
            self._check(settling, rows, False, " of the transient")
            system = system.with_start(rows[:, -1])
        if any(isinstance(drive, list) for drive in drives.values()):
            # Each member's stimulus has edges of its own, so the members cannot share steps.
            runs = [
                self._driven(*_member(system, drives, index), samples)
                for index in range(system.batch_shape[0])
            ]
            rows = (torch.cat if self.uses_torch else np.concatenate)([rows for rows, _ in runs])
            has_stalled = any(stalled for _, stalled in runs)
        else:
            rows, has_stalled = self._driven(system, drives, samples)
        self._check(system, rows, has_stalled)
        return rows

    def _driven(self, system: System, drives: dict[str, Any], samples: int) -> tuple[Any, bool]:
        dt = self.integrator.dt
        if not drives:
            return self._rows(system, Schedule.even(samples - 1, dt))
        held = {}
        for name, drive in drives.items():
            if isinstance(drive, Stimulus):
                held[name] = drive if system.is_flow else drive.sample(samples, dt)[None]
            else:
                held[name] = drive.reshape(-1, samples)
        return self._rows(system, Schedule.driven(samples, dt, held))

    def _rows(self, system: System, schedule: Schedule) -> tuple[Any, bool]:
        """The rows, and whether step control stalled on a member that is still finite."""
        how = self.integrator
        if not self.uses_torch:
            rows, last = run_compiled(system, schedule, how.scheme, how.substeps, how.tolerance)
            return rows, bool((np.isfinite(last) & np.isnan(rows[:, -1])).any())
        run = TorchRun(system, schedule, self.device)
        if how.tolerance is None:
            return run.fixed(how.scheme, how.substeps), False
        return run.adaptive(how.dt, how.tolerance), False

    def _check(self, system: System, rows: Any, has_stalled: bool, stage: str = "") -> None:
        # A flow never comes back from infinity or NaN, but a map can.
        if (
            self.device.type == "meta"
            or np.isfinite(as_array(rows[:, -1] if system.is_flow else rows)).all()
        ):
            return
        is_lost = ~np.isfinite(as_array(rows)).all(-1)
        row, members = is_lost.any(0).argmax(), np.flatnonzero(is_lost.any(1)).tolist()
        place = f"at step {row}{stage} (time {row * self.integrator.dt:g})"
        place += f", in members {listed(members)}" if len(rows) > 1 else ""
        if has_stalled:
            raise ConvergenceError(
                f"{system!r} could not be followed {place}: it needs millions of steps between two "
                "samples. It is diverging, chattering on a jump, or too stiff for this dt."
            )
        is_fixed = system.is_flow and self.integrator.tolerance is None
        cure = " The step may be too long: raise substeps, or use method='auto'." * is_fixed
        raise DivergenceError(f"{system!r} diverged {place}.{cure}")


def _integrator(
    system: System, dt: float | None, method: str, substeps: int | None, tolerance: float | None
) -> _Integrator:
    dt = system.checked_dt(dt)
    if not system.is_flow:
        if method != "auto" or substeps or tolerance:
            raise InputError(f"{system.name} is a map: leave out method, substeps and tolerance.")
        return _Integrator(dt, "iterate", 1, None)
    one_of("method", method, ["auto", *ORDERS, "adaptive"])
    if substeps is not None and (tolerance is not None or method == "adaptive"):
        raise InputError("substeps fixes the step, so it cannot go with a tolerance or 'adaptive'.")
    if tolerance is None and substeps is None and method not in ORDERS:
        tolerance = DEFAULT_TOLERANCE
    if tolerance is not None and not 1e-16 <= tolerance < 1:
        raise InputError(f"tolerance must lie between 1e-16 and 1, not {tolerance!r}.")
    substeps = 1 if substeps is None else whole("substeps", substeps)
    return _Integrator(dt, method if method in ORDERS else "rk4", substeps, tolerance)


def _uses_torch(
    system: System,
    backend: str,
    method: str,
    tensors: list[torch.Tensor],
    device: torch.device,
    members: int,
) -> bool:
    one_of("backend", backend, ["auto", "compiled", "torch"])
    if wants_gradients(*tensors) or method == "adaptive":
        if backend == "compiled":
            raise InputError("Gradients and method='adaptive' need the torch backend.")
        return True
    is_large = runs_in_torch(device, fills_gpu=members >= SMALLEST_GPU_BATCH)
    return backend == "torch" or (backend == "auto" and is_large and isinstance(system, Equations))


def _drives(
    system: System, drive: Any, samples: int, dt: float
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that are constant, and those that are stimuli, lists of stimuli or arrays."""
    if drive is None:
        return {}, {}
    if not isinstance(drive, Mapping):
        if system.drive is None:
            raise InputError(
                f"{system.name} has no default drive. Name the parameter, as in "
                f"drive={{name: stimulus}}. Its parameters: {listed(system.parameters)}."
            )
        drive = {system.drive: drive}

    def stimulus(value: Any) -> Stimulus:
        if isinstance(value, Stimulus):
            return value
        return Function(value, dt) if callable(value) else Constant(value)

    constants: dict[str, Any] = {}
    varying: dict[str, Any] = {}
    for name, value in drive.items():
        system.parameter_index(name)
        if callable(value):
            varying[name] = stimulus(value)
        elif isinstance(value, list | tuple) and any(map(callable, value)):
            varying[name] = [stimulus(member) for member in value]
        elif np.isscalar(value) or getattr(value, "ndim", None) == 0:
            constants[name] = value
        else:
            varying[name] = held_values(name, value, samples)
    return constants, varying


def _batch_shape(drive: Any) -> tuple[int, ...]:
    if isinstance(drive, Stimulus):
        return ()
    return (len(drive),) if isinstance(drive, list) else tuple(drive.shape[:-1])


def _first(drive: Any) -> Any:
    if isinstance(drive, list):
        return [_first(member) for member in drive]
    return drive(0.0) if isinstance(drive, Stimulus) else drive[..., 0]


def _widened(system: System, members: int) -> System:
    """The system with a start for every member."""
    start = system.start
    widen = torch.broadcast_to if isinstance(start, torch.Tensor) else np.broadcast_to
    return system.with_start(widen(start, (members, len(system.states))))


def _member(system: System, drives: dict[str, Any], index: int) -> tuple[System, dict[str, Any]]:
    def pick(values: Any, is_batch: object) -> Any:
        return values[index % len(values)] if is_batch else values

    parameters = {name: pick(value, np.ndim(value)) for name, value in system.parameters.items()}
    own = {name: pick(drive, _batch_shape(drive)) for name, drive in drives.items()}
    return system.with_start(system.start[index]).with_parameters(**parameters), own
