"""How the binary network's regime and activity depend on its settings."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from torchres.analysis import classify_regime
from torchres.checks import one_of, whole
from torchres.datasets.pump import Pump
from torchres.dynamics import simulate
from torchres.errors import ConvergenceError
from torchres.models.networks import BinaryNetwork
from torchres.models.networks.survey import pump_and_measure, survey
from torchres.nn.smooth_mrnn import SmoothMRNN
from torchres.plots.activity import plot_mean_activity, plot_regime_shares, plot_search
from torchres.plots.tables import plot_heatmap
from torchres.progress import progress
from torchres.runs.run import Run

_RATES = ("forgetting", "learning_rate")
_MOST_CANDIDATES = 10_000_000
_OSCILLATING = ("periodic", "clustered", "non-periodic")


def compare_variants(
    run: Run, model: BinaryNetwork, data: Pump, variants: dict[str, dict[str, Any]], seeds: int
) -> None:
    """Run every member under each variant and seed. The first variant is the one compared with."""
    model.to(run.device)
    seeds = whole("seeds", seeds)
    tables = [
        pump_and_measure(_variant(model, seed, **variants[name]), data, seed).assign(
            variant=name, seed=seed
        )
        for name, seed in progress(
            list(product(variants, range(run.seed, run.seed + seeds))), "Variants"
        )
    ]
    table = pd.concat(tables, ignore_index=True)
    behaviour = (table["regime"] + table["cluster_periods"]).to_numpy().reshape(len(variants), -1)
    table["regime_kept"] = (behaviour == behaviour[0]).ravel()
    for name, rows in table.groupby("variant", sort=False):
        shares = rows.assign(
            silent=rows.regime == "silent", oscillating=rows.regime.isin(_OSCILLATING)
        )
        means = shares[["regime_kept", "silent", "oscillating"]].mean()
        run.record(means, name + "/{}", largest_weight=rows["largest_weight"].max())
    run.table("variants", table)
    run.figure("variants", plot_regime_shares(table))


def _variant(
    model: BinaryNetwork,
    seed: int,
    jitter: float = 0.0,
    random_weights: float = 0.0,
    **changes: Any,
) -> BinaryNetwork:
    """`jitter` moves each synaptic constant by up to that share; `random_weights` is their top."""
    generator = np.random.default_rng(seed)
    for name, value in vars(model.synapses).items():
        scale = generator.uniform(1 - jitter, 1 + jitter, model.batch_shape)
        changes[name] = np.asarray(changes.get(name, value)) * scale
    if random_weights:
        changes["initial_weights"] = generator.uniform(0, random_weights, (model.neurons,) * 2)
    return model.varied(**changes)


def search_parameters(
    run: Run,
    model: BinaryNetwork,
    data: Pump,
    ranges: dict[str, list[float]],
    levels: int,
    rounds: int,
    balance: dict[str, float],
    efficacy_tolerance: float,
    separation: float,
) -> BinaryNetwork:
    """A coarse-to-fine grid search for the least J: the sum of the measures in `balance`.

    A candidate must rest at an efficacy near 1, keep oscillating, and have weights that drift at
    most `separation` times as fast as its efficacies.
    """
    model.to(run.device)

    def scored(candidates: pd.DataFrame) -> pd.DataFrame:
        table = survey(model, data, candidates, run.seed)
        table["objective"] = sum(weight * table[name] for name, weight in balance.items())
        slow = table["weight_drift"] <= separation * table["efficacy_drift"]
        return table.assign(accepted=slow & table["regime"].isin(_OSCILLATING))

    given = scored(pd.DataFrame({name: [_own(model, name)] for name in ranges}))
    table, spans = pd.DataFrame(), ranges
    for number in range(whole("rounds", rounds)):
        grid = _grid(spans, levels)
        at = model.settings | {name: grid[name] for name in grid}
        resting = (
            at["activator_supply"] / at["activator_decay"]
            + at["depressant_supply"] / at["depressant_decay"]
        )
        grid = grid[np.broadcast_to(abs(resting - 1) <= efficacy_tolerance, len(grid))]
        run.say(
            f"Round {number + 1}: {len(grid):,} of {levels ** len(ranges):,} rest near efficacy 1."
        )
        if len(grid):
            table = pd.concat([table, scored(grid).assign(round=number + 1)], ignore_index=True)
        if not len(table) or not table["accepted"].any():
            raise ConvergenceError(
                "No candidate passed the search's tests. Raise levels, or change ranges."
            )
        accepted = table[table["accepted"]]
        best = accepted.loc[accepted["objective"].idxmin()]
        spans = {name: _around(best[name], name, span, levels) for name, span in spans.items()}
    run.record(
        {f"best/{name}": best[name] for name in (*ranges, "objective", "entropy_rate")},
        given_objective=given["objective"][0],
        share_better_than_given=(accepted["objective"] < given["objective"][0]).mean(),
        candidates=len(table),
        accepted=len(accepted),
    )
    run.table("search", table)
    run.figure("search", plot_search(accepted, given, ranges, _RATES))
    return model.varied(**{name: float(best[name]) for name in ranges}).fit(data, seed=run.seed)


def _own(model: BinaryNetwork, name: str) -> float:
    return np.ravel(model.settings[one_of("parameter", name, model.settings)])[0]


def _grid(ranges: dict[str, list[float]], levels: int) -> pd.DataFrame:
    """The centres of a grid's cells. The two rates are spaced by their logarithms."""
    whole("The grid's size", whole("levels", levels) ** len(ranges), most=_MOST_CANDIDATES)
    axes = [
        (np.geomspace if name in _RATES else np.linspace)(low, high, 2 * levels + 1)[1::2]
        for name, (low, high) in ranges.items()
    ]
    return pd.MultiIndex.from_product(axes, names=list(ranges)).to_frame(index=False)


def _around(centre: float, name: str, span: list[float], levels: int) -> list[float]:
    """A range one cell wide."""
    if name in _RATES:
        factor = (span[1] / span[0]) ** (0.5 / levels)
        return [centre / factor, centre * factor]
    reach = (span[1] - span[0]) / (2 * levels)
    return [centre - reach, centre + reach]


def sensitivities(
    run: Run,
    model: BinaryNetwork,
    data: Pump,
    parameters: list[str],
    measures: list[str],
    change: float,
    seeds: int,
) -> None:
    """∂ ln(measure) / ∂ ln(parameter), by central differences of `change`, averaged over seeds."""
    model.to(run.device)
    own = np.array([_own(model, name) for name in parameters])
    steps = change * np.eye(len(parameters))
    settings = pd.DataFrame(own * (1 + np.vstack([steps, -steps])), columns=parameters)
    tables = [
        survey(model, data, settings, run.seed + k)
        for k in progress(range(whole("seeds", seeds)), "Seeds")
    ]
    runs = pd.concat(tables)
    living = runs[runs["regime"].isin(_OSCILLATING)]
    if len(living) < len(runs):
        run.say(
            f"{len(runs) - len(living)} of {len(runs)} networks stopped oscillating, and are left out."
        )
    above, below = np.split(
        living[measures].groupby(level=0).mean().reindex(settings.index).to_numpy(), 2
    )
    middle = (np.abs(above) + np.abs(below)) / 2
    elasticity = (above - below) / (2 * change) / np.where(middle > 0, middle, 1)
    table = pd.DataFrame(elasticity, index=parameters, columns=measures)
    run.record(table.abs().mean(axis=1), "{}/mean_sensitivity")
    run.table("sensitivity", table.reset_index(names="parameter"))
    run.figure("sensitivity", plot_heatmap(table, "∂ ln(measure) / ∂ ln(parameter)", signed=True))


def mean_activity(
    run: Run, system: SmoothMRNN, cases: list[dict[str, float]], steps: int, transient: int
) -> None:
    """The mean of tanh(x) over the neurons, with the regime, for each case's gain and dissipation."""
    traces = {}
    for case in cases:
        network = system.as_system().with_parameters(**case)
        name = " ".join(f"{key}={value:g}" for key, value in case.items())
        regime = classify_regime(network)
        run.say(f"{name}: {regime}")
        if regime.exponent is not None:
            run.record({f"{name}/exponent".replace("=", "_").replace(" ", "_"): regime.exponent})
            traces[f"{name}: {regime}"] = np.tanh(
                simulate(network, steps, transient=transient)
            ).mean(1)
    if traces:
        run.figure("mean_activity", plot_mean_activity(traces))
