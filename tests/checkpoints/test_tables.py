"""`predict` writes, from a released checkpoint, the tables that the release wrote."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from torchres.cli.predict import predict

FOLDER = Path(__file__).parent / "format_1"

ROWS = np.arange(300)
WAVE = np.sin(ROWS / 7) * np.cos(ROWS / 31)
TRAINS = {
    "steady": ROWS[:170] * 0.07,
    "bursts": ROWS[:170] // 5 * 0.35 + ROWS[:170] % 5 * 0.01 + 0.002 * np.sin(ROWS[:170]),
    "partner": ROWS[:120] // 4 * 0.35 + ROWS[:120] % 4 * 0.012 + 0.175,
    "ragged": np.cumsum(0.005 + 0.2 * np.sin(ROWS[:110] ** 2) ** 2),
}
SPIKES = pd.concat(pd.DataFrame({"unit": unit, "time_s": own}) for unit, own in TRAINS.items())
LIVE = ["reads=true", "start=3", "end=4"]

CASES = {
    "SpikeClassifier": (SPIKES, LIVE),
    "SynchronyClassifier": (SPIKES, LIVE),
    "WindowClassifier": (SPIKES, LIVE),
    "BurstDetector": (SPIKES, []),
    "FittedDevice": (pd.DataFrame({"time_s": ROWS * 1e-3, "voltage_V": 0.1 * WAVE**2}), []),
    "Forecaster": (pd.DataFrame({"time_s": ROWS * 0.01, "V": WAVE / 2, "I": WAVE[::-1]}), []),
    "StateEstimator": (pd.DataFrame({"x": WAVE}), ["smoothing=kalman"]),
    "BinaryNetwork": (pd.DataFrame(0.5 * np.eye(24)).add_prefix("n"), ["steps=20"]),
    "PeakMapEmulator": (pd.DataFrame({"z": (38 + 4 * WAVE) * np.sin(ROWS / 2) ** 2}), ["steps=4"]),
}


@pytest.mark.parametrize("kind", CASES)
def test_predict_writes_the_recorded_tables(kind, tmp_path):
    table, options = CASES[kind]
    table.to_csv(tmp_path / "input.csv", index=False)
    files = f"input={tmp_path / 'input.csv'}", f"output={tmp_path / kind}.csv"
    predict([f"checkpoint={FOLDER / kind}.ckpt", *files, *options])
    recorded = sorted(path.name for path in (FOLDER / "tables").glob(f"{kind}*.csv"))
    assert recorded == sorted(path.name for path in tmp_path.glob(f"{kind}*.csv"))
    for name in recorded:
        written, expected = pd.read_csv(tmp_path / name), pd.read_csv(FOLDER / "tables" / name)
        written = written.iloc[:, : expected.shape[1]].copy()  # A table may gain columns.
        # Confidences are float32 sums rounded to three places, so the last may differ.
        for column in expected.filter(regex="^confidence$|^p_"):
            np.testing.assert_allclose(written.pop(column), expected.pop(column), atol=0.0011)
        pd.testing.assert_frame_equal(written, expected, rtol=1e-4, atol=1e-18)
