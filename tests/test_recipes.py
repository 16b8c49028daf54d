"""The architecture page's recipes, followed as a contributor would."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import torchres
from torchres.cli import main
from torchres.errors import InputError
from torchres.models.forecasting import families

PAGE = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")


def recipe(heading):
    return re.search(rf"### {heading}.*?```python\n(.*?)```", PAGE, re.DOTALL)[1]


def test_one_new_module_is_a_whole_kind_of_forecaster(tmp_path, monkeypatch):
    (tmp_path / "linear.py").write_text(recipe("A kind of forecaster"))
    monkeypatch.setattr(families, "__path__", [*families.__path__, str(tmp_path)])
    drive = np.random.default_rng(0).uniform(-1, 1, 600)
    level = np.zeros(600)
    for t in range(2, 600):
        level[t] = 1.2 * level[t - 1] - 0.64 * level[t - 2] + drive[t - 1]

    torchres.Forecaster(family="linear").fit(level[:500], drive[:500]).save(tmp_path / "own.ckpt")
    model = torchres.load(tmp_path / "own.ckpt")
    np.testing.assert_allclose(model.forecast(level[:500], 100, drive), level[500:], atol=1e-8)
    [point] = torchres.analysis.fixed_points(model.as_system().with_parameters(drive=0.22))
    assert point.state[0] == pytest.approx(0.5)
    history = torch.tensor(level[:500], requires_grad=True)
    model.forecast(history, 1, drive[:501]).sum().backward()
    assert history.grad.abs().sum() > 0


def test_predict_serves_a_users_model_once_it_has_a_handler(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    Path("mine.py").write_text(recipe("A model of your own"))
    Path("scope.csv").write_text("time,V\n0,1\n1,5\n2,7\n")
    __import__("mine").Threshold(2.0).save("level.ckpt")
    command = "predict checkpoint=level.ckpt classes=[mine.Threshold] input=scope.csv output="
    for option, count in (("above.csv", 2), ("below.csv below=true", 1)):
        main((command + option).split())
        assert pd.read_csv(option.split()[0])["count"].tolist() == [count]


def test_a_model_without_a_handler_is_told_how_to_get_one():
    from torchres.cli.handlers import handler_of

    with pytest.raises(InputError, match="register_handler"):
        handler_of(type("Own", (torchres.models.Model,), {}))
