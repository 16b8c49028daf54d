"""The fixed-step schemes, written once: they run on tensors, and on source code to make kernels.

Each takes `rule(x, stage)`, which evaluates the system with its drive at the step's START, MIDDLE
or END; the state `x`; the step `h`; and `solve(update, guess)`, which iterates to a fixed point.
"""

from collections.abc import Callable
from typing import Any

import torch

START, MIDDLE, END = STAGES = range(3)

#: The implicit rule's iteration stops at this relative change, or fails after this many rounds.
SOLVE_TOLERANCE = 1e-14
SOLVE_ROUNDS = 200

Rule = Callable[[Any, int], Any]
Solve = Callable[[Callable[[Any], Any], Any], Any]


def iterate(rule: Rule, x: Any, h: Any, solve: Solve) -> Any:
    """One iteration of a map."""
    return rule(x, START)


def euler(rule: Rule, x: Any, h: Any, solve: Solve) -> Any:
    """Euler's method: order 1, one evaluation."""
    return x + h * rule(x, START)


def midpoint(rule: Rule, x: Any, h: Any, solve: Solve) -> Any:
    """The implicit midpoint (centroid) rule: order 2, and it keeps quadratic invariants."""
    return solve(lambda new: x + h * rule((x + new) * 0.5, MIDDLE), x)


def rk4(rule: Rule, x: Any, h: Any, solve: Solve) -> Any:
    """The classical Runge–Kutta method: order 4, four evaluations."""
    k1 = rule(x, START)
    k2 = rule(x + h * 0.5 * k1, MIDDLE)
    k3 = rule(x + h * 0.5 * k2, MIDDLE)
    k4 = rule(x + h * k3, END)
    return x + h * (1 / 6) * (k1 + (k2 + k3) * 2.0 + k4)


def solve_in_torch(
    update: Callable[[torch.Tensor], torch.Tensor], guess: torch.Tensor
) -> torch.Tensor:
    """NaN for a member that does not settle."""
    for _ in range(SOLVE_ROUNDS):
        guess, previous = update(guess), guess
        is_settled = (guess - previous).abs().sum(-1) <= SOLVE_TOLERANCE * guess.abs().sum(-1)
        if (is_settled | guess.isnan().any(-1)).all():
            break
    return guess.where(is_settled[..., None], torch.nan)


SCHEMES = {scheme.__name__: scheme for scheme in (iterate, euler, midpoint, rk4)}
ORDERS = {"euler": 1, "midpoint": 2, "rk4": 4}
