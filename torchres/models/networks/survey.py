"""Running batches of binary networks, and measuring each member."""

import numpy as np
import pandas as pd
import torch

from torchres.analysis.activity import (
    activity_regime,
    desynchronisation_entropy,
    entropy_rate,
    weight_entropy,
)
from torchres.datasets.pump import Pump
from torchres.models.networks import BinaryNetwork
from torchres.progress import progress

_LINKS_AT_ONCE = 2**18
_TRACED_STEPS = 60


def survey(model: BinaryNetwork, pump: Pump, settings: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A row of measures for each row of `settings`. The others are those of the first member."""
    first = {name: np.ravel(value)[0] for name, value in model.settings.items()}
    size, tables = max(_LINKS_AT_ONCE // model.neurons**2, 1), []
    for start in progress(range(0, len(settings), size), "Running networks"):
        rows = settings.iloc[start : start + size]
        network = model.varied(**first | rows.to_dict("list"), batch=None)
        tables.append(pump_and_measure(network, pump, seed))
    return pd.concat(tables, ignore_index=True)


def pump_and_measure(network: BinaryNetwork, pump: Pump, seed: int) -> pd.DataFrame:
    network(pump.stimulus(network.neurons, seed), pump.free_steps, keep=0)
    return watch(network, pump.window)[1]


def watch(model: BinaryNetwork, steps: int) -> tuple[np.ndarray, pd.DataFrame]:
    """The next `steps` of activity, and a row of measures for each member. `model` stays as it is."""
    network, disturbed = model.members(), model.members()
    disturbed.potential[:, 0] *= -1
    activity = network(steps=steps).cpu().numpy()
    damaged = disturbed(steps=steps, keep=steps // 2).cpu().numpy()
    weights, regimes = network.weights.cpu().numpy(), [activity_regime(one) for one in activity]
    lifetimes = network.lifetime.cpu().numpy()
    table = {
        name: np.broadcast_to(value, len(activity)) for name, value in network.settings.items()
    } | {
        "regime": np.where(np.isinf(lifetimes), [regime.name for regime in regimes], "silent"),
        "period": [regime.period or np.nan for regime in regimes],
        "mean_cycle": [_mean_cycle(one) for one in activity],
        "cluster_periods": [" ".join(map(str, regime.cluster_periods)) for regime in regimes],
        "lifetime": lifetimes,
        "mean_activity": [regime.mean_activity for regime in regimes],
        "entropy_rate": [entropy_rate(one) for one in activity],
        "desynchronisation_entropy": [desynchronisation_entropy(one) for one in activity],
        "weight_entropy": [weight_entropy(one) for one in weights],
        "largest_weight": weights.max((1, 2)),
        # What stands in for an exponent: how much still differs long after one neuron is flipped.
        "damage": (damaged != activity[:, -damaged.shape[1] :]).mean((1, 2)),
    }
    return activity, pd.DataFrame(table | _fluctuations(network))


def _mean_cycle(activity: np.ndarray) -> float:
    """The steps from one onset of firing to the next, which a non-periodic network has too."""
    onsets = np.count_nonzero(activity[1:] > activity[:-1])
    return activity[1:].size / onsets if onsets else np.nan


def _fluctuations(network: BinaryNetwork) -> dict[str, np.ndarray]:
    """How the analogue variables move. A drift is the mean step as a share of the range."""
    potentials, efficacies = [], []
    for _ in range(_TRACED_STEPS):
        network(steps=1)
        potentials.append(network.potential.clone())
        efficacies.append(network.activator + network.depressant)
    before = network.weights.clone()
    network(steps=1)
    potential, efficacy = torch.stack(potentials, 1), torch.stack(efficacies, 1)

    def drift(change: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        spread = values.amax((1, 2)) - values.amin((1, 2))
        return torch.where(spread > 0, change.abs().mean((1, 2)) / spread, torch.nan)

    measures = {
        "peak_potential": potential.amax(1).mean(-1),
        "potential_variance": potential.var(1).mean(-1),
        "efficacy_variance": efficacy.var(1).mean(-1),
        "efficacy_drift": drift(efficacy.diff(dim=1), efficacy),
        "weight_drift": drift(network.weights - before, before),
    }
    return {name: values.cpu().numpy() for name, values in measures.items()}
