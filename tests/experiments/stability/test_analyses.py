import json

import numpy as np
import pandas as pd
import pytest

from torchres.dynamics import Logistic, Lorenz, RandomSteps, simulate
from torchres.errors import DivergenceError, InputError
from torchres.models.forecasting import Forecaster
from torchres.runs.configs import compose
from torchres.runs.launch import launch


@pytest.fixture
def analyze(tmp_path):
    def run(name, *overrides):
        folder = tmp_path / "run"
        launch(
            compose(
                "analyze", [f"analysis={name}", *overrides, f"run_dir={folder}", "overwrite=true"]
            )
        )
        assert list(folder.glob("figures/*.png")) and list(folder.glob("tables/*.csv"))
        return json.loads((folder / "metrics.json").read_text())

    return run


def test_lyapunov_records_the_exponents_by_rank(analyze):
    metrics = analyze("lyapunov", "system=henon")
    assert [metrics["exponent_1"], metrics["exponent_2"]] == pytest.approx(
        [0.41922, -1.62319], abs=0.005
    )


def test_orbits_records_periods_and_multipliers(analyze):
    metrics = analyze("orbits", "system=lorenz", "longest=2")
    assert (metrics["fixed_points"], metrics["orbits"]) == (3, 1)
    assert metrics["orbit_1_period"] == pytest.approx(1.5586522107162, abs=1e-8)


def test_a_regime_map_goes_on_past_cells_that_diverge(analyze):
    metrics = analyze("regime_map", "system=henon", "limits=[0,2]", "points=8")
    assert metrics["share_diverged"] > 0 and metrics["share_steady"] > 0


def test_a_recording_gives_its_exponent_per_second_and_its_peak_map(analyze, tmp_path):
    path = tmp_path / "Lorenz, é.csv"
    table = pd.DataFrame(
        simulate(Lorenz(), 20_000, 0.025, transient=20), columns=["x", "y", "z (mV)"]
    )
    table.assign(time=0.025 * table.index).to_csv(path, index=False)
    assert analyze("lyapunov", f"input={path}", "variable=x")["exponent_1"] == pytest.approx(
        0.9056, rel=0.15
    )
    metrics = analyze("peak_map", f"input={path}", "variable=z (mV)")
    assert metrics["cycle_1_multiplier"] == pytest.approx(-2.171, rel=0.02)
    with pytest.raises(InputError, match="experiment=forecast"):
        analyze("bifurcation", f"input={path}")


def test_a_users_own_file_is_analysed(analyze, tmp_path):
    path = tmp_path / "my model.py"
    path.write_text(
        "def brusselator(x, y, a, b=1):\n    return a - (b + 1) * x + x * x * y, b * x - x * x * y\n"
    )
    own = "system=flow", f"system.path={path}", "+system.a=1.5", "parameter=b"
    assert analyze("bifurcation", *own, "limits=[2,4]", "points=8")["hopf_1"] == pytest.approx(
        1 + 1.5**2
    )
    with pytest.raises(InputError, match=r"limits=\[LOW,HIGH\]"):
        analyze("bifurcation", *own)


def test_a_checkpoint_is_swept_along_its_drive_and_compared_with_the_truth(analyze, tmp_path):
    drive, path = RandomSteps(2.8, 4, hold=20).sample(2000, 1), tmp_path / "model.ckpt"
    rows = simulate(Logistic(), 2000, drive=drive)
    Forecaster(1, order=3, ridge=1e-14, drive_lags=(1,)).fit(rows, drive).save(path)
    assert (
        analyze("bifurcation", f"checkpoint={path}", "system=logistic", "points=20")[
            "regimes_as_true"
        ]
        == 1
    )
    metrics = analyze("lyapunov", f"checkpoint={path}", "drive=3.2", "duration=1000")
    assert metrics["exponent_1"] == pytest.approx(np.log(0.16) / 2, abs=1e-3)


def test_mistakes_are_named(analyze):
    with pytest.raises(InputError, match="one of system="):
        analyze("lyapunov")
    with pytest.raises(InputError, match="two distinct parameters"):
        analyze("regime_map", "system=logistic")
    with pytest.raises(DivergenceError):
        analyze("peak_map", "system=logistic", "system.r=5")


def test_a_system_at_rest_still_gets_a_figure_of_its_fixed_points(analyze):
    metrics = analyze("orbits", "system=lorenz", "system.rho=10")
    assert (metrics["fixed_points"], metrics["stable_fixed_points"]) == (3, 2)


def test_a_mistake_in_the_users_equations_is_named_with_its_line(analyze, tmp_path):
    (tmp_path / "model.py").write_text("def swing(x, v):\n    return v, -stiffness * x\n")
    with pytest.raises(InputError, match=r"stiffness.*model.py, line 2"):
        analyze("lyapunov", "system=flow", f"system.path={tmp_path / 'model.py'}")
