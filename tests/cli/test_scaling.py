"""Several processes, all on this machine's loopback."""

import json

import pytest
import torch

import torchres

FIXED = ["experiment=forecast", "model.delays=2", "model.order=3", "model.ridge=1e-6"]
LOOPBACK = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}


def test_a_readout_trains_across_two_processes(
    in_new_process, small_overrides, small_run, tmp_path
):
    sizes = small_overrides["paper/firing_patterns"]
    in_new_process(
        "train",
        "experiment=paper/firing_patterns",
        *sizes,
        "trainer=ddp",
        "run_dir=two",
        **LOOPBACK,
    )
    alone = small_run("paper/firing_patterns")
    accuracy = json.loads((tmp_path / "two/metrics.json").read_text())["accuracy"]
    assert accuracy == pytest.approx(alone.metrics["accuracy"], abs=0.1) and accuracy > 0.5
    # Each process drew its own half of every batch, so the weights are not those of one process.
    weights = torchres.load(tmp_path / "two").readout.parameters()
    assert not all(map(torch.equal, weights, alone.model.readout.parameters()))


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_a_sweep_gives_each_point_its_own_run(in_new_process, circuit, tmp_path, launcher):
    in_new_process(
        "train",
        "--multirun",
        *FIXED[:2],
        FIXED[3],
        *circuit,
        "model.order=1,2",
        f"hydra/launcher={launcher}",
    )
    runs = (tmp_path / "lightning_logs/forecast").iterdir()
    assert sorted(torchres.load(run).order for run in runs) == [1, 2]
    assert {path.name for path in tmp_path.iterdir()} == {"lightning_logs", "données, rig [2]"}


def test_two_devices_make_one_run_without_naming_the_strategy(in_new_process, circuit, tmp_path):
    in_new_process("train", *FIXED, *circuit, "trainer.devices=2", **LOOPBACK)
    [run] = (tmp_path / "lightning_logs/forecast").iterdir()
    assert torchres.load(run).order == 3


def test_a_sweep_takes_lists_reading_options_and_several_processes(
    in_new_process, circuit, tmp_path
):
    sweep = ["data.targets=[V (mV)],[I (nA)]", "time_unit=ms", "trainer=ddp", "run_dir=sweep"]
    in_new_process("train", "--multirun", *FIXED, circuit[0], *sweep, **LOOPBACK)
    targets = [torchres.load(tmp_path / f"sweep/{number}").targets for number in range(2)]
    assert [own.names for own in targets] == [("V (mV)",), ("I (nA)",)]
    assert targets[0].step == pytest.approx(1e-6)
