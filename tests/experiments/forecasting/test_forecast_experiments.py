import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import torchres
from torchres.cli.predict import predict
from torchres.errors import InputError
from torchres.models.forecasting import Forecaster
from torchres.training.update_rules import ClosedFormModule

SETTINGS = ("data.targets=[level]", "data.drives=[valve]", "model.delays=1", "model.order=2")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    valve = np.random.default_rng(0).uniform(0, 1, 2500)
    level = np.zeros(2500)
    for t in range(1, 2500):
        level[t] = level[t - 1] - 0.2 * level[t - 1] ** 2 + 0.1 * valve[t - 1]
    path = tmp_path_factory.mktemp("table") / "tank.csv"
    pd.DataFrame({"time_s": np.arange(2500) / 2, "valve": valve, "level": level}).to_csv(
        path, index=False
    )
    return path


@pytest.fixture(scope="module")
def run(table):
    torchres.train("forecast", f"data.path={table}", *SETTINGS, run_dir=table.parent / "run")
    return table.parent / "run"


def test_lightning_gives_the_weights_of_fit(run, table):
    series = torchres.read_series(table)
    alone = Forecaster(delays=1, order=2).fit(series[["level"]], series[["valve"]])
    loaded = ClosedFormModule.load_from_checkpoint(run / "checkpoints/last.ckpt").model
    assert torch.equal(loaded.weight, alone.weight)


def test_two_processes_give_the_weights_of_one(run, table, tmp_path):
    command = ["train", "experiment=forecast", f"data.path={table}", *SETTINGS, "trainer=ddp"]
    environment = os.environ | {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(
        [sys.executable, "-m", "torchres", *command, f"run_dir={tmp_path}"],
        env=environment,
        check=True,
        timeout=600,
    )
    assert torch.equal(torchres.load(tmp_path).weight, torchres.load(run).weight)


def test_predict_reads_only_the_drive_after_the_history(run, table, tmp_path):
    rows = pd.read_csv(table)
    rows.assign(level=rows.level.where(rows.index < 30)).to_csv(tmp_path / "in.csv", index=False)
    files = [f"checkpoint={run}", f"input={tmp_path / 'in.csv'}", f"output={tmp_path / 'out.csv'}"]
    for options, expected in (([], rows[30:]), (["history=10", "steps=100"], rows[10:110])):
        predict([*files, *options])
        written = pd.read_csv(tmp_path / "out.csv")
        np.testing.assert_allclose(written, expected[["time_s", "level"]], atol=1e-7)
    assert list(written) == ["time_s", "level"] and (tmp_path / "out.png").exists()
    with pytest.raises(InputError, match="drive ends 2,490 rows after the history"):
        predict([*files, "history=10", "steps=5000"])


def test_predict_goes_past_the_file_under_a_constant_drive(run, table, tmp_path):
    predict([f"checkpoint={run}", f"input={table}", f"output={tmp_path / 'out.csv'}", "drive=0.5"])
    last = pd.read_csv(tmp_path / "out.csv").iloc[-1]
    assert (last.time_s, last.level) == pytest.approx((1749.5, 0.5))


def test_the_small_studies_forecast_well(small_run):
    assert small_run("lorenz").metrics["vpt_lyapunov_times"] > 10
    assert small_run("neuron_twin").metrics["vpt_s_at_7.8V"] > 3
