"""The models whose layout is new in format 2. The files beside this one are never rewritten."""

from pathlib import Path

import numpy as np
import pytest

import torchres

FOLDER = Path(__file__).parent / "format_2"
SIGNAL = np.sin(np.arange(400) / 7)[:, None] * np.cos(np.arange(400) / 31)[:, None]


def output_of(model):
    if isinstance(model, torchres.StateEstimator):
        return model.predict(SIGNAL)
    return model.forecast(SIGNAL[:60] / 2, 40, drive=SIGNAL[100:200])


@pytest.mark.parametrize(
    "name", ["Forecaster", "Forecaster_esn", "StateEstimator", "StateEstimator_esn"]
)
def test_a_checkpoint_gives_its_recorded_output(name):
    expected = np.load(FOLDER / f"{name}.npy")
    assert np.nanstd(expected) > 1e-3
    np.testing.assert_allclose(
        output_of(torchres.load(FOLDER / f"{name}.ckpt")), expected, rtol=1e-4, atol=1e-4
    )
