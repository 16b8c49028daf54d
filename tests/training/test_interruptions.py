import json
import subprocess
import sys

import pytest
import torch

import torchres
from torchres.training import plugins

# Forks of one warm process, so that twenty kills do not pay for twenty start-ups.
KILLER = """
import os, random, signal, sys, time, torchres
def start(folder):
    if child := os.fork():
        return child
    torchres.train("paper/firing_patterns", *sys.argv[2:], run_dir=folder)
    os._exit(0)
warm_up = [*sys.argv[2:], "trainer.max_epochs=1"]
torchres.train("paper/firing_patterns", *warm_up, run_dir=f"{sys.argv[1]}/warm")
random.seed(0)
for number in range(20):
    folder = f"{sys.argv[1]}/killed_{number}"
    child = start(folder)
    while not os.path.exists(f"{folder}/checkpoints") and not os.waitpid(child, os.WNOHANG)[0]:
        time.sleep(0.001)
    time.sleep(random.uniform(0, 0.1))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
"""


def test_a_killed_run_leaves_checkpoints_that_load_or_none(tmp_path, small_overrides):
    sizes = [*small_overrides["paper/firing_patterns"], "trainer.max_epochs=1000"]
    subprocess.run([sys.executable, "-c", KILLER, tmp_path, *sizes], check=True, timeout=300)
    assert len(list(tmp_path.glob("killed_*"))) == 20
    assert list(tmp_path.glob("killed_*/metrics.json")) == []
    left = [torchres.load(path) for path in tmp_path.glob("killed_*/checkpoints/*.ckpt")]
    assert len(left) >= 5


@pytest.mark.parametrize("name", ["paper/firing_patterns", "synchrony", "bursts"])
def test_an_interrupted_run_resumes_to_the_same_result(
    name, small_overrides, small_run, tmp_path, monkeypatch
):
    whole = small_run(name, "trainer.max_epochs=2")
    write = plugins.write_checkpoint

    def write_then_fail(checkpoint, path):
        write(checkpoint, path)
        if str(path).endswith("last.ckpt"):
            raise InterruptedError

    with monkeypatch.context() as patched, pytest.raises(InterruptedError):
        patched.setattr(plugins, "write_checkpoint", write_then_fail)
        torchres.train(name, *small_overrides[name], "trainer.max_epochs=2", run_dir=tmp_path)
    assert torch.load(tmp_path / "checkpoints/last.ckpt")["epoch"] == 0

    resumed = torchres.train(name, resume=tmp_path)
    assert all(map(torch.equal, resumed.parameters(), whole.model.parameters()))
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics == whole.metrics
