import shlex

import numpy as np
import pandas as pd
import pytest

import torchres
from torchres.cli import main
from torchres.cli.handlers.devices import drive_device
from torchres.errors import InputError
from torchres.io import read_series
from torchres.models.devices.columns import measurement_in
from torchres.runs.results import Request


def test_the_default_device_has_its_calibrated_characteristics(small_run):
    metrics = small_run("paper/device").metrics
    expected = {
        "pulse_first_current_a": (0.01e-9, 0.001e-9),
        "pulse_last_current_a": (20.0e-9, 0.05e-9),
        "rest_resistance_ohm": (1.01e10, 0.005e10),
        "set_resistance_ohm": (0.99e7, 0.005e7),
        "set_voltage_v": (0.0801, 0.00005),
        "share_left_after_relaxing": (0.08, 0.005),
        "gain_from_one_old": (0.019, 0.0005),
        "gain_from_six_old": (0.05, 0.005),
        "short_pulse_current_a": (2.6e-9, 0.05e-9),
        "short_pulse_energy_j": (66e-15, 0.5e-15),
    }
    for name, (value, within) in expected.items():
        assert metrics[name] == pytest.approx(value, abs=within), name


def test_the_nanowire_is_followed_and_then_drives_a_burst_detector(small_run, public_data):
    fit = small_run("device_fit", f"data.path={public_data}/systems/nanowire_step_response.txt")
    assert fit.metrics["r2_conductance"] >= 0.99
    assert min(fit.metrics["r2_conductance_rise"], fit.metrics["r2_conductance_decay"]) >= 0.9
    assert "switching_slope" in fit.model.undetermined
    bursts = small_run("bursts", f"device.checkpoint={fit.folder}")
    assert bursts.model.reservoir.memristor.values() == fit.model.memristor.values()
    assert bursts.metrics["error"] < 1.2 * small_run("bursts").metrics["error"]


def test_predict_applies_a_files_voltage(small_run, tmp_path):
    pd.DataFrame({"time_ms": np.linspace(0, 5, 11), "V (mV)": 100.0}).to_csv(
        tmp_path / "v.csv", index=False
    )
    request = Request(tmp_path / "v.csv", tmp_path / "i.csv")
    drive_device(small_run("device_fit").model, request, initial_state=0)
    request.finish()
    assert pd.read_csv(tmp_path / "i.csv").current_A.iloc[-1] == pytest.approx(20e-9, rel=0.02)


def table(columns):
    return read_series(pd.DataFrame({"time": np.arange(30.0), **columns}))


@pytest.mark.parametrize(
    "columns",
    [
        {"Current": 2e-9, "Voltage": 0.1},
        {"V": 0.1, "I": 2e-9, "temperature": 300.0},
        {"a (mV)": 100.0, "b (nA)": 2.0},
        {"current_µA": 0.002, "bias_mV": 100.0},
        {"I [pA]": 2000.0, "ch1": 0.1},
        {"left": 2e-9, "right": 0.1},
    ],
)
def test_voltage_and_current_are_found_and_converted(columns):
    measured = measurement_in(table(columns))
    assert (measured.voltage[0], measured.current[0]) == pytest.approx(
        (0.1, 2e-9), abs=0, rel=1e-12
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"V1": 0.1, "V2": 0.1, "I": 1e-9}, "voltage_column"),
        ({"a": 1.0, "b": 2.0, "c": 3.0}, "voltage_column"),
        ({"V": 0.1}, "current_column"),
        ({"V": 0.1, "R (ohm)": 5.0}, "no unit of current"),
    ],
)
def test_doubtful_columns_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        measurement_in(table(columns))


OWN_DEVICE = """
from torchres.nn.memristor import VolatileMemristor

class Own(VolatileMemristor):
    pass
"""


def test_the_suggested_predict_command_opens_a_model_of_the_users_own_device(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_device.py").write_text(OWN_DEVICE)
    (tmp_path / "YOUR_SPIKES.csv").write_text("unit,time\na,0.5\n")
    brief = ["training.trains=10", "training.batches=5", "trainer.max_epochs=1"]
    torchres.train("bursts", *brief, "device.equations=own_device.Own", run_dir="run")
    suggested = next(line for line in caplog.text.splitlines() if "checkpoint=run" in line)
    assert main(["predict", *shlex.split(suggested[suggested.index("checkpoint=") :])]) == 0
