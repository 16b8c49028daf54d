import os
import pickle

import numpy as np
import pytest
import torch

import torchres
from torchres import InputError
from torchres.models.model import Model
from torchres.training.module import ModelModule


class Scaled(Model):
    def __init__(self, gains, options=None):
        super().__init__()
        self.gains, self.options = gains, options
        self.layer = torch.nn.Linear(64, 64)


@pytest.fixture
def saved(tmp_path):
    series = np.sin(np.arange(200) / 5)
    torchres.Forecaster(delays=2, order=1, ridge=1e-9).fit(series).save(tmp_path / "model.ckpt")
    return tmp_path / "model.ckpt"


def test_lightning_opens_a_saved_model(saved):
    history = np.array([0.0, 0.2, 0.4])
    through_lightning = ModelModule.load_from_checkpoint(saved, weights_only=True).model
    assert np.array_equal(
        through_lightning.forecast(history, 9), torchres.load(saved).forecast(history, 9)
    )


def test_a_users_class_loads_only_when_it_is_passed(tmp_path):
    model = Scaled(np.array([1.5, 2.0]), {"class": ("os.system", None)})
    model.save(tmp_path / "own.ckpt")
    with pytest.raises(InputError, match=r"classes=\[Scaled\]"):
        torchres.load(tmp_path / "own.ckpt")
    loaded = torchres.load(tmp_path / "own.ckpt", classes=[Scaled])
    assert (loaded.gains.tolist(), loaded.options) == ([1.5, 2.0], model.options)
    assert torch.equal(loaded.layer.weight, model.layer.weight)


@pytest.mark.parametrize("kept", [0, 0.1, 0.5, 0.99])
def test_a_truncated_checkpoint_is_refused_by_name(saved, kept):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(InputError, match=r"model\.ckpt is not a torchres checkpoint"):
        torchres.load(saved)


def test_a_flipped_bit_among_the_weights_is_noticed(tmp_path):
    Scaled([]).save(path := tmp_path / "own.ckpt")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        torchres.load(path, classes=[Scaled])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "newer torchres"),
        ({"format_version": None}, "no format_version"),
        ({"state_dict": {}}, "whole"),
    ],
)
def test_a_newer_foreign_or_partial_checkpoint_is_refused(saved, change, cause):
    torch.save(torch.load(saved) | change, saved)
    with pytest.raises(InputError, match=cause):
        torchres.load(saved)


@pytest.mark.parametrize(
    "write", [torch.save, lambda content, path: path.write_bytes(pickle.dumps(content))]
)
def test_loading_runs_no_code(tmp_path, write):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    write({"format_version": 1, "hyper_parameters": MakesAFolder()}, tmp_path / "model.ckpt")
    with pytest.raises(InputError, match="Nothing in it was run"):
        torchres.load(tmp_path / "model.ckpt")
    assert not (tmp_path / "ran").exists()
