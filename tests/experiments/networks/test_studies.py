import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import torchres
from torchres.cli import main
from torchres.datasets.peaks import recorded_peaks
from torchres.datasets.pump import Pump
from torchres.dynamics import Lorenz, simulate
from torchres.errors import InputError
from torchres.signals import Series
from torchres.training.update_rules import BogdanovHebbModule, TeacherForcingModule


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("series") / "lorenz.csv"
    Series(simulate(Lorenz(), 30_000, 0.02, transient=30), ["x", "y", "z"], 0.02).to_frame().to_csv(
        path, index=False
    )
    return path


def test_training_the_binary_network_is_running_it(small_run):
    run = small_run("mrnn_regimes")
    plain = run.model.varied()
    plain(Pump().stimulus(seed=0), 8000)
    torch.testing.assert_close(torchres.load(run.folder).state, plain.state)
    assert run.metrics["leak_0.5_inhibition_1/period"] == 8
    assert run.metrics["leak_0.2_inhibition_4/lifetime"] < 2100


@pytest.mark.parametrize(
    ("name", "module"),
    [("mrnn_regimes", BogdanovHebbModule), ("mrnn_peak_map", TeacherForcingModule)],
)
def test_an_interrupted_run_resumes_to_the_same_result(
    name, module, small_run, small_overrides, tmp_path, monkeypatch
):
    whole, update = small_run(name), module.update

    def failing(self, batch):
        if self.current_epoch == 2:
            raise OSError("The disk is full")
        update(self, batch)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="full"):
        patch.setattr(module, "update", failing)
        torchres.train(name, *small_overrides[name], run_dir=tmp_path)
    assert torch.load(tmp_path / "checkpoints/last.ckpt")["global_step"] == 2
    torchres.train(name, resume=tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text()) == whole.metrics
    assert type(module.load_from_checkpoint(tmp_path / "checkpoints/best.ckpt").model) is type(
        whole.model
    )


def test_the_emulator_learns_a_users_series_and_predicts_its_peaks(small_run, recording, tmp_path):
    run = small_run("mrnn_peak_map", f"data.path={recording}", "data.channel=z")
    assert run.metrics["one_step_error"] < 0.01
    assert run.metrics["exponent"] == pytest.approx(0.68, abs=0.03)
    output = tmp_path / "peaks.csv"
    assert not main(
        ["predict", f"checkpoint={run.folder}", f"input={recording}", f"output={output}", "steps=3"]
    )
    table = pd.read_csv(output)
    assert (table["predicted"] - table["peak"]).abs().mean() < 0.01
    assert table["peak"].isna().sum() == 3
    assert table["predicted"].iloc[-3] == pytest.approx(run.model(table["peak"].iloc[-4]))


def test_peaks_that_the_emulator_never_saw_are_refused(small_run, recording, tmp_path, capsys):
    arguments = [
        f"checkpoint={small_run('mrnn_peak_map').folder}",
        f"input={recording}",
        f"output={tmp_path / 'peaks.csv'}",
    ]
    assert main(["predict", *arguments, "channel=x"])
    assert "the range that the emulator learned" in capsys.readouterr().err


def test_an_emulators_checkpoint_goes_through_analyze(small_run, tmp_path):
    checkpoint = small_run("mrnn_peak_map").folder
    assert not main(
        ["analyze", "analysis=peak_map", f"checkpoint={checkpoint}", f"run_dir={tmp_path}"]
    )
    assert json.loads((tmp_path / "metrics.json").read_text())["cusp"] == pytest.approx(
        38.553, abs=0.02
    )


def test_predict_runs_a_binary_network_through_a_stimulus(small_run, tmp_path):
    run, stimulus = small_run("mrnn_regimes"), Pump(steps=20).stimulus()
    np.save(tmp_path / "stimulus.npy", stimulus)
    arguments = [
        f"checkpoint={run.folder}",
        f"input={tmp_path / 'stimulus.npy'}",
        f"output={tmp_path / 'out.csv'}",
    ]
    assert not main(["predict", *arguments, "steps=100"])
    written = (
        pd.read_csv(tmp_path / "out.csv").filter(like="neuron_").to_numpy().reshape(3, 120, 64)
    )
    np.testing.assert_array_equal(written, run.model.members()(stimulus, 100))


def test_a_gap_is_never_bridged_and_test_peaks_come_last():
    times = np.append(np.arange(1000), np.arange(1000) + 5000) * 0.1
    peaks = recorded_peaks(Series(times * np.sin(times), times=times))
    assert [len(run) for run in peaks.train.sequences + peaks.test.sequences] == [16, 10, 6]
    assert peaks.train.peaks.max() < peaks.test.peaks.min()
    with pytest.raises(InputError, match=r"data\.channel"):
        recorded_peaks(Series(np.ones((50, 2))))


def test_only_the_whole_rule_learns_the_map(small_run):
    metrics = small_run("paper/rule_ablations").metrics
    assert metrics["full/one_step_error"] < 0.02
    for rule in ("no_delay", "no_whitening", "as_printed", "readout_only"):
        assert metrics[f"{rule}/one_step_error"] > 1


def test_ablations_are_scored_against_the_full_network(small_run):
    metrics = small_run("paper/hebb_ablations").metrics
    assert (metrics["full/regime_kept"], metrics["full/silent"]) == (1, 0)
    assert (metrics["no_normalisation/regime_kept"], metrics["no_normalisation/silent"]) == (0, 1)


def test_the_search_returns_its_best_accepted_candidate(small_run):
    run = small_run("paper/parameter_search")
    table = pd.read_csv(run.folder / "tables/search.csv")
    best = table[table["accepted"]].nsmallest(1, "objective").iloc[0]
    assert best["regime"] != "silent"
    assert run.model.plasticity.learning_rate == pytest.approx(best["learning_rate"])


def test_potentials_grow_with_the_learning_rate_and_shrink_with_forgetting(small_run):
    table = pd.read_csv(small_run("paper/parameter_sensitivity").folder / "tables/sensitivity.csv")
    assert table["peak_potential"].tolist() == pytest.approx([-1, 1], abs=0.3)


def test_the_slopes_sensitivities_have_their_closed_forms(small_run):
    slopes = pd.read_csv(small_run("paper/slope_sensitivity").folder / "tables/slopes.csv")
    np.testing.assert_allclose(slopes["by_dissipation"], -1)
    np.testing.assert_allclose(slopes["by_log_gain"], slopes["slope"] - 0.25, atol=1e-6)


def test_too_small_a_network_is_not_selected(small_run):
    assert small_run("paper/network_size").model.neurons == 32


def test_each_short_cycle_is_unstable_in_the_map_and_in_the_network(small_run):
    metrics = small_run("paper/stability_correspondence").metrics
    assert (metrics["cycles"], metrics["stable_cycles"], metrics["cycles_not_emulated"]) == (
        4,
        0,
        0,
    )
    assert metrics["largest_radius_error"] < 0.05


@pytest.mark.parametrize(("scheme", "order"), [("euler", 1), ("midpoint", 2), ("rk4", 4)])
def test_peaks_converge_at_the_schemes_order(small_run, scheme, order):
    metrics = small_run("paper/convergence_orders").metrics
    found = [
        metrics[f"{scheme}/{name}_order"] for name in ("peak_height", "peak_time", "step_doubling")
    ]
    assert found == pytest.approx([order, order, order + 1], abs=0.3)


def test_a_step_that_diverges_marks_only_its_own_row(small_run):
    table = pd.read_csv(small_run("paper/step_sweep").folder / "tables/steps.csv")
    assert table["diverged"].tolist() == [False, True, False, False]
    assert table["exponent"].isna().equals(table["diverged"])


def test_two_processes_that_share_out_the_members_reach_one_processs_state(
    small_run, small_overrides, tmp_path
):
    settings = [
        *small_overrides["mrnn_regimes"],
        "regime_map.points=0",
        "trainer=ddp",
        f"run_dir={tmp_path}",
    ]
    subprocess.run(
        [sys.executable, "-m", "torchres", "train", "experiment=mrnn_regimes", *settings],
        check=True,
        env=os.environ | {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"},
    )
    torch.testing.assert_close(torchres.load(tmp_path).state, small_run("mrnn_regimes").model.state)
