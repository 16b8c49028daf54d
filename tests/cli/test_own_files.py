"""The commands touch only their own files, and a run knows whether it finished."""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import torchres
from torchres.runs.record import RunRecord
from torchres.runs.run import Run
from torchres.training import plugins
from torchres.training.module import ModelModule

RELEASED = Path(__file__).parents[1] / "checkpoints/format_1"
FIXED = ["train", "experiment=forecast", "model.delays=1", "model.order=1", "model.ridge=1e-9"]
SPIKES = "unit,time\n" + "".join(f"{u},{k // 5 + k % 5 / 100}\n" for u in "ab" for k in range(50))


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write_table(name, rate=0.3):
    pd.DataFrame({"x": np.sin(rate * np.arange(200)), "y": np.cos(rate * np.arange(200))}).to_csv(
        name, index=False
    )


@pytest.fixture
def bursts(in_process):
    Path("spikes.csv").write_text(SPIKES)
    return lambda *more: in_process(
        "predict", f"checkpoint={RELEASED}/BurstDetector.ckpt", "input=spikes.csv", *more
    )


@pytest.mark.parametrize("option", ["labels", "epochs"])
def test_a_file_that_predict_reads_is_never_written(bursts, option):
    Path("day1_summary.csv").write_text("unit,start_s,end_s\na,0,3\n")
    before = contents()
    for output in ("day1_summary.csv", "day1.csv"):
        status, error = bursts(f"{option}=./day1_summary.csv", f"output={output}", "overwrite=true")
        assert status == 1 and "would replace the input" in error
    assert contents() == before


@pytest.mark.parametrize("name", ["day1.csv", "day1_summary.csv", "day1_raster.png"])
def test_only_an_unchanged_earlier_output_is_replaced_unasked(bursts, name):
    assert bursts("output=day1.csv")[0] == bursts("output=day1.csv", "threshold=0.9")[0] == 0
    Path(name).write_bytes(Path(name).read_bytes() + b"my correction\n")
    before = contents()
    status, error = bursts("output=day1.csv")
    assert status == 1 and name in error and "overwrite=true" in error and contents() == before
    assert bursts("output=day1.csv", "overwrite=true")[0] == 0
    assert b"my correction" not in Path(name).read_bytes()


def test_another_models_output_is_not_replaced(bursts, in_process):
    bursts("output=day1.csv")
    status, error = in_process(
        "predict",
        f"checkpoint={RELEASED}/SpikeClassifier.ckpt",
        "input=spikes.csv",
        "output=day1.csv",
    )
    assert status == 1 and "this kind of model" in error


def test_predict_takes_a_span_epochs_and_a_selection(bursts):
    assert bursts("output=a.csv", "span=600", "select=b*")[0] == 0
    assert bursts("output=b.csv", "epochs=[[0,2.5],[7,9.5]]", "select=[a,rate_hz>1]")[0] == 0
    first, second = (pd.read_csv(f"{name}_summary.csv").iloc[-1] for name in "ab")
    assert (first.unit, first.observed_s, first.bursts_per_minute) == (
        "b",
        600,
        first.burst_count / 10,
    )
    assert (second.unit, second.spike_count, second.rate_hz) == ("a", 30, 6)


def test_a_run_in_a_users_folder_leaves_their_files(in_process):
    write_table("scope.csv")
    for name in ("mine/figures/forecast.png", "mine/tables/notes.csv"):
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text("mine")
    before = contents("mine")
    for more in ([], ["overwrite=true"], ["resume=true"]):
        assert in_process(*FIXED, "data.path=scope.csv", "run_dir=mine", *more)[0] == 0
        assert before.items() <= contents("mine").items()
    assert set(contents("mine")) - set(before) == set(RunRecord.of(Path("mine")).own_files())
    Path("theirs").mkdir()
    Path("theirs/config.yaml").write_text("rig: 2")
    for more in ("overwrite=true", "resume=true"):
        assert in_process(*FIXED, "data.path=scope.csv", "run_dir=theirs", more)[0] == 1
    assert contents("theirs") == {Path("theirs/config.yaml"): b"rig: 2"}


@pytest.mark.parametrize(
    "change", ["data.path=other.csv", "model.order=2", "seed=5", "time_unit=ms"]
)
def test_a_run_does_not_resume_with_other_settings(in_process, change):
    write_table("scope.csv"), write_table("other.csv", 0.5)
    in_process(*FIXED, "data.path=scope.csv", "run_dir=run")
    before = contents()
    status, error = in_process("train", "resume=run", change)
    assert status == 1 and change in error and contents() == before
    assert in_process("train", "resume=run", "model.order=1")[0] == 0
    write_table("scope.csv", 0.4)
    assert "data.path has changed" in in_process("train", "resume=run")[1]


@pytest.mark.parametrize("name", ["${run}.csv", "Jo's ${oc.env:HOME}.csv"])
def test_a_users_text_stays_text(in_process, name):
    write_table(name)
    Path(name).write_text(Path(name).read_text().replace("x,y", "${oc.env:HOME},y"))
    text = [f"data.path={name}", "data.targets=[${oc.env:HOME},y]", "run_dir=Jo's ${run}"]
    assert in_process(*FIXED, *text)[0] == 0
    assert in_process("train", "resume=Jo's ${run}")[0] == 0
    assert in_process("train", "run_dir=Jo's ${run}", "resume=True")[0] == 0
    assert (
        in_process("predict", "checkpoint=Jo's ${run}", f"input={name}", "output=${out}.csv")[0]
        == 0
    )
    assert "${oc.env:HOME}" in pd.read_csv("${out}.csv")


def test_lightning_opens_the_last_checkpoint_of_a_closed_form_fit(in_process):
    write_table("scope.csv")
    in_process(*FIXED, "data.path=scope.csv", "run_dir=run")
    model = ModelModule.load_from_checkpoint("run/checkpoints/last.ckpt").model
    assert torch.equal(model.weight, torchres.load("run").weight)


def test_a_moved_run_resumes_from_its_own_files(small_overrides, small_run, tmp_path, monkeypatch):
    name, write = "firing_patterns", plugins.write_checkpoint
    on_interrupt = signal.getsignal(signal.SIGINT)

    def write_then_stop(checkpoint, path):
        write(checkpoint, path)
        if str(path).endswith("last.ckpt"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(plugins, "write_checkpoint", write_then_stop)
        torchres.train(
            name, *small_overrides[name], "trainer.max_epochs=2", run_dir=tmp_path / "here"
        )
    assert signal.getsignal(signal.SIGINT) is on_interrupt
    for file in (tmp_path / "here").glob("checkpoints/*"):
        assert os.fsencode(tmp_path) not in file.read_bytes()
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    (tmp_path / "here/checkpoints/best_epoch.ckpt").write_text("another run's")
    resumed = torchres.train(name, resume=tmp_path / "there")
    whole = small_run(name, "trainer.max_epochs=2").model
    assert all(map(torch.equal, resumed.parameters(), whole.parameters()))


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_run_says_how_to_go_on_and_gives_no_labels(in_process, small_overrides, stop):
    sizes = [*small_overrides["bursts"], "trainer.max_epochs=100000"]
    command = [
        sys.executable,
        "-m",
        "torchres",
        "train",
        "experiment=bursts",
        *sizes,
        "run_dir=run",
    ]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not Path("run/checkpoints/last.ckpt").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(stop)
        assert "train resume=run" in process.communicate(timeout=60)[0]
    assert process.returncode == 128 + stop
    Path("spikes.csv").write_text(SPIKES)
    for place in ("run", "run/checkpoints/best.ckpt"):
        status, error = in_process(
            "predict", f"checkpoint={place}", "input=spikes.csv", "output=a.csv"
        )
        assert status == 1 and "run has not finished" in error


def test_a_metric_that_is_not_finite_is_recorded(tmp_path):
    Run(RunRecord(tmp_path), 0, {}).record(error=math.nan)
    assert math.isnan(json.loads((tmp_path / "metrics.json").read_text())["error"])


def test_a_reservoirs_pulse_can_be_set_in_every_spike_experiment(small_run):
    from torchres.runs.configs import compose

    for name in ("firing_patterns", "synchrony", "transitions", "noise_sweep", "paper/synchrony"):
        assert compose("train", [f"experiment={name}", "model.reservoir.pulse_voltage=0.09"])
    assert (
        small_run("bursts", "model.reservoir.pulse_voltage=0.09").model.reservoir.pulse_voltage
        == 0.09
    )
