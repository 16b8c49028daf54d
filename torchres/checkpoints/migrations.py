"""Bringing a checkpoint of an earlier format up to the present one."""

from typing import Any

import torch

FORMAT_VERSION = 2
_EXTRA = "_extra_state"


def migrate(checkpoint: dict[str, Any]) -> None:
    """In place. Models are known by their entries, since a user's own may hold one of ours."""
    if checkpoint["format_version"] == 1:
        state = checkpoint["state_dict"]
        for prefix in [key.removesuffix(_EXTRA) for key in state if key.endswith(_EXTRA)]:
            if {f"{prefix}tail", f"{prefix}bounds"} <= state.keys():
                _forecaster_to_2(state, prefix)
            elif f"{prefix}pipeline.{_EXTRA}" in state:
                _estimator_to_2(state, prefix)
    checkpoint["format_version"] = FORMAT_VERSION


def _forecaster_to_2(state: dict[str, Any], prefix: str) -> None:
    weight, bounds = state.pop(f"{prefix}weight"), state.pop(f"{prefix}bounds")
    if extra := state[prefix + _EXTRA]:
        extra["inputs"] = extra.pop("drives")
        rule = {"readout.weight": weight, "bounds": bounds, _EXTRA: extra.pop("statistics")}
        state.update({f"{prefix}rule.{key}": value for key, value in rule.items()})


def _estimator_to_2(state: dict[str, Any], prefix: str) -> None:
    stages, extra = state.pop(f"{prefix}pipeline.{_EXTRA}"), state[prefix + _EXTRA]
    scaling = torch.empty(4, 0, dtype=torch.float64)
    if extra:
        rows = [extra.pop(key) for key in ("offset", "scale", "lowest", "highest")]
        # The targets' channels move before the inputs'.
        scaling = scaling.new_tensor(rows).roll(len(extra["targets"]["names"]), 1)
        extra["pipeline"] = stages
    state[f"{prefix}offset"], state[f"{prefix}scale"] = scaling[:2]
    state[f"{prefix}extremes"] = scaling[2:]
    for name in filter(stages.get, ("first", "second")):
        blocks = [{"class": "Block", "arguments": own} for own in stages[name].pop("blocks")]
        stages[name]["reservoir"] = {
            "class": "PolynomialReservoir",
            "arguments": {"blocks": blocks},
        }
        stage = f"{prefix}pipeline.{name}"
        state[f"{stage}.readout.weight"] = state.pop(f"{stage}.weight")
