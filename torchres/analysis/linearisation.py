"""A system's rule and its Jacobian at given states, from the compiled tangent step."""

import numpy as np

from torchres.compiled import kernel
from torchres.dynamics.stepper import take_step
from torchres.dynamics.system import System


class Linearisation:
    """Applies one `scheme` of a system, and its derivative, to rows of states and parameters.

    The default scheme is the bare rule: a flow's rates of change, or a map's next state.
    """

    def __init__(self, system: System, scheme: str = "iterate") -> None:
        self.system = system
        self._stepper = system.stepper(scheme, tangent=True)

    def __call__(
        self, states: np.ndarray, parameters: np.ndarray, steps: int = 1, step: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The results (rows, states) of `steps` applications, and their Jacobians."""
        rows, size = states.shape
        parameters = np.broadcast_to(parameters, (rows, parameters.shape[-1]))
        lanes = np.hstack([states.repeat(size, 0), np.tile(np.eye(size), (rows, 1))])
        values = parameters.repeat(size, 0)
        width = self._stepper.width // size * size
        for first in range(0, len(lanes), width):
            block = lanes[first : first + width]
            work = self._stepper.work(block, values[first : first + width], step)
            self._stepper.run(_repeat, work, len(block), size, steps)
            block[:] = work[: 2 * size, : len(block)].T
        return lanes[::size, :size], lanes[:, size:].reshape(rows, size, size).transpose(0, 2, 1)

    def fastest_rate(self, states: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        """The size of the Jacobian's largest eigenvalue at each state; zero where it has none."""
        jacobians = np.nan_to_num(self(states, parameters)[1], posinf=0, neginf=0)
        return np.abs(np.linalg.eigvals(jacobians)).max(-1)


@kernel
def _repeat(handle: np.ndarray, work: np.ndarray, lanes: int, group: int, steps: int) -> None:
    for _ in range(steps):
        take_step(handle, work, lanes, group)
