"""A checkpoint whose numbers disagree is refused, or works. It never gets as far as a kernel."""

from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch

import torchres
from torchres.errors import InputError, TorchresError

resource = pytest.importorskip("resource")

FILES = sorted(Path(__file__).parent.glob("format_*/*.ckpt"))
WAVE = np.sin(np.arange(400) / 7)[:, None] / 3
SPIKES = {"a": np.arange(60) * 0.07, "b": np.arange(60) * 0.05}
USES = {
    "Forecaster": lambda model: model.update(WAVE, WAVE).forecast(WAVE[:200], 5, WAVE[:205], "nan"),
    "StateEstimator": lambda model: model.predict(WAVE),
    "FittedDevice": lambda model: model.predict(np.arange(9.0), np.full(9, 0.1)),
    "BinaryNetwork": lambda model: model(steps=5),
    "PeakMapEmulator": lambda model: model.forecast(36.0, 3),
}


def places(node, path=()):
    """Each whole number and each tensor, but for the later items of a long list."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from places(value, (*path, key))
    elif isinstance(node, list | tuple):
        for key, value in enumerate(node[:2]):
            yield from places(value, (*path, key))
    elif type(node) is int or (torch.is_tensor(node) and node.ndim):
        yield path, node


def edited(node, path, value):
    if not path:
        return value
    items = dict(node) if isinstance(node, dict) else list(node)
    items[path[0]] = edited(node[path[0]], path[1:], value)
    return type(node)(items)


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_no_single_edit_crashes_or_exhausts_memory(file, tmp_path):
    checkpoint = torch.load(file)
    torchres.load(file)
    before, refused = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, 0
    for path, old in places({key: checkpoint[key] for key in ("hyper_parameters", "state_dict")}):
        for new in (old + 1, 30_000, 10**9) if type(old) is int else (old[:-1].clone(),):
            torch.save(edited(checkpoint, path, new), tmp_path / "edited.ckpt")
            try:
                model = torchres.load(tmp_path / "edited.ckpt")
            except InputError:
                refused += 1
                continue
            with suppress(TorchresError):
                USES.get(type(model).__name__, lambda own: own.predict(SPIKES))(model)
    assert refused or file.stem == "FittedDevice"  # It has no size to edit.
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 1_000_000


def test_an_order_that_disagrees_with_the_weights_is_refused(tmp_path):
    checkpoint = deepcopy(torch.load(Path(__file__).parent / "format_1/Forecaster.ckpt"))
    checkpoint["state_dict"]["model._extra_state"]["settings"]["order"] += 1
    torch.save(checkpoint, tmp_path / "edited.ckpt")
    with pytest.raises(InputError, match="does not hold a whole"):
        torchres.load(tmp_path / "edited.ckpt")
