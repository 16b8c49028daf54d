"""Checkpoints that a release wrote still open, and give what they gave then.

The files beside this one are never rewritten. A new format adds a folder and a migration.
"""

from pathlib import Path

import numpy as np
import pytest
import torch

import torchres

FOLDER = Path(__file__).parent / "format_1"

STEPS = np.arange(60)
SPIKES = torchres.SpikeTrains(
    {"a": STEPS * 0.07, "b": STEPS // 5 * 0.35 + STEPS % 5 * 0.01 + 0.002 * np.sin(STEPS)}
)
SIGNAL = np.sin(np.arange(400) / 7)[:, None] * np.cos(np.arange(400) / 31)[:, None]

OUTPUTS = {
    "SpikeClassifier": lambda model: model(SPIKES),
    "SynchronyClassifier": lambda model: model([SPIKES["a"], SPIKES["b"]], [50, 100, 150]),
    "WindowClassifier": lambda model: model(list(SPIKES.values())),
    "BurstDetector": lambda model: model(SPIKES).exp(),
    "FittedDevice": lambda model: model.predict(STEPS * 1e-4, np.full(60, 0.1)) * 1e9,
    "Forecaster": lambda model: model.forecast(SIGNAL[:60] / 2, 40, drive=SIGNAL[100:200]),
    "StateEstimator": lambda model: model.predict(SIGNAL),
    "BinaryNetwork": lambda model: model(steps=40),
    "PeakMapEmulator": lambda model: model.forecast(36.0, 8),
}


def output_of(kind):
    model = torchres.load(FOLDER / f"{kind}.ckpt")
    assert type(model).__name__ == kind
    with torch.no_grad():
        return np.asarray(OUTPUTS[kind](model), dtype=float)


@pytest.mark.parametrize("kind", OUTPUTS)
def test_a_released_checkpoint_gives_its_recorded_output(kind):
    expected = np.load(FOLDER / f"{kind}.npy")
    assert np.nanstd(expected) > 1e-3
    np.testing.assert_allclose(output_of(kind), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("kind", OUTPUTS)
def test_lightning_opens_it_too_and_saving_again_loses_nothing(kind, tmp_path):
    from torchres.training.module import ModelModule

    ModelModule.load_from_checkpoint(FOLDER / f"{kind}.ckpt").model.save(tmp_path / "again.ckpt")
    with torch.no_grad():
        again = OUTPUTS[kind](torchres.load(tmp_path / "again.ckpt"))
    np.testing.assert_array_equal(np.asarray(again, dtype=float), output_of(kind))
