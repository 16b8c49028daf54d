import math

import pytest
from omegaconf import OmegaConf

import torchres
from torchres.runs.configs import group_options


@pytest.mark.parametrize("name", group_options("experiment"))
def test_a_small_run_leaves_a_whole_folder(name, small_run):
    run = small_run(name)
    assert run.metrics and all(map(math.isfinite, run.metrics.values()))
    assert OmegaConf.load(run.folder / "config.yaml").name == name
    assert list(run.folder.glob("events.out.tfevents.*")) and list(run.folder.glob("figures/*.png"))
    if run.model is not None:
        for checkpoint in ("best", "last"):
            assert type(torchres.load(run.folder / f"checkpoints/{checkpoint}.ckpt")) is type(
                run.model
            )
