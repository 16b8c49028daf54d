import numpy as np
import pytest
import torch

from torchres import InputError, analysis
from torchres.dynamics import Henon, Lorenz, TorchFlow, TorchMap, simulate


def lorenz(state, rho):
    x, y, z = state.unbind(-1)
    return torch.stack([10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z], -1)


def henon_of_one_state(state, a):
    return torch.stack([1 - a * state[0] ** 2 + state[1], 0.3 * state[0]])


def test_a_flow_in_torch_has_the_orbits_and_equilibria_of_its_equations():
    flow = TorchFlow(lorenz, start=[1, 1, 20.0], rho=28.0)
    np.testing.assert_allclose(
        simulate(flow, 50), simulate(Lorenz(), 50, 0.01, start=[1, 1, 20.0]), atol=1e-6
    )
    heights = sorted(point.state[2] for point in analysis.fixed_points(flow))
    np.testing.assert_allclose(heights, [0, 27, 27], atol=1e-8)
    orbit = analysis.periodic_orbit(flow, (-13.7, -19.5, 27), 1.56)
    assert orbit.period == pytest.approx(1.5586522, abs=1e-5)


def test_a_rule_for_one_state_is_not_handed_a_batch():
    system = TorchMap(henon_of_one_state, start=[0.1, 0.1], a=[1.4, 1.0])
    np.testing.assert_allclose(
        simulate(system, 20), simulate(Henon(a=[1.4, 1.0], start=[0.1, 0.1]), 20), atol=1e-9
    )
    exponents = analysis.lyapunov_spectrum(system.with_parameters(a=1.4), duration=3000).exponents
    np.testing.assert_allclose(exponents, [0.419, -1.623], atol=0.03)


def test_a_rule_of_the_wrong_size_is_named():
    with pytest.raises(InputError, match="each of 2 states"):
        TorchMap(lambda state: state[..., :1], start=[0.1, 0.1])
