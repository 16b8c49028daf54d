import numpy as np
import pytest

from torchres import Forecaster


def lag(drive, pole=0.7, ceiling=np.inf):
    level = np.zeros(len(drive))
    for row in range(1, len(drive)):
        level[row] = min(pole * level[row - 1] + (1 - pole) * drive[row - 1], ceiling)
    return level


def steps(levels, hold=60, seed=0):
    return np.random.default_rng(seed).choice(levels, 40).repeat(hold)


@pytest.mark.parametrize(("pole", "digits", "hold"), [(0.7, 3, 60), (0.3, 2, 30), (0.9, 3, 150)])
def test_settling_is_no_ceiling(pole, digits, hold):
    drive = steps(np.linspace(0, 1, 5), hold)
    level = lag(drive, pole).round(digits)
    model = Forecaster().fit(level, drive)
    for held in (1.2, -0.2):
        assert model.forecast(level[:100], 200, held)[-1] == pytest.approx(held, abs=0.02)


def test_a_true_ceiling_holds_until_an_update_goes_past_it():
    drive = steps(np.linspace(0.1, 1.3, 7))
    level = lag(drive, ceiling=1.0)
    model = Forecaster().fit(level, drive)
    assert model.forecast(level, 100, 1.3).max() == pytest.approx(1.0, abs=1e-9)
    higher = steps(np.linspace(0, 2, 5), seed=1)
    assert model.update(lag(higher), higher).forecast(level, 100, 2.0)[-1] == pytest.approx(
        2, abs=0.02
    )


def test_an_update_takes_a_constant_drive_and_a_single_row():
    drive = np.append(steps([0, 1, 2]), np.full(60, 3.0))
    level = lag(drive)
    settings = {"delays": 1, "order": 1, "ridge": 1e-9, "scaling": "none"}
    model = Forecaster(**settings).fit(level[:-60], drive[:-60])
    model.update(level[-60:-59], 3.0).update(level[-60:], drive=3.0)
    assert model.forecast(level, 100, 4.0)[-1] == pytest.approx(4)
