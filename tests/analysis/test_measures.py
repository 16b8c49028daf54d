import numpy as np
import pytest
import torch
from scipy.stats import pearsonr

from torchres.analysis.measures import correlation_time, nrmse, pearson, rmse, valid_prediction_time
from torchres.errors import InputError

TRUTH = np.sin(np.arange(1000)[:, None] * [2 * np.pi / 50, 2 * np.pi / 20]) * [1, 100]


def test_errors_match_their_definitions():
    prediction = TRUTH + np.array([0.1, 10])
    assert rmse(torch.tensor(prediction), TRUTH) == pytest.approx(np.sqrt((0.01 + 100) / 2))
    assert nrmse(prediction, TRUTH) == pytest.approx(0.1 * np.sqrt(2))


def test_correlation_matches_scipy_even_far_from_zero():
    prediction = TRUTH + np.random.default_rng(0).normal(size=TRUTH.shape)
    expected = np.mean([own.statistic for own in map(pearsonr, prediction.T, TRUTH.T)])
    assert pearson(prediction + 1e6, TRUTH + 1e6) == pytest.approx(expected)


def test_the_valid_time_ends_at_the_first_large_error_or_nan():
    batch = np.array([TRUTH] * 3)
    batch[0, 100] += TRUTH.std(0) * 0.41
    batch[0, 50] += TRUTH.std(0) * 0.39
    batch[1, 300:] = np.nan
    assert valid_prediction_time(batch, np.array([TRUTH] * 3), 0.5).tolist() == [50, 150, 500]


def test_correlation_holds_until_the_prediction_turns_over():
    flipped = TRUTH * np.where(np.arange(1000) < 400, 1, -1)[:, None]
    assert 400 <= correlation_time(flipped, TRUTH) <= 410
    assert correlation_time(TRUTH, TRUTH, step=0.1) == 100
    assert correlation_time(-TRUTH, TRUTH) == correlation_time(0 * TRUTH, TRUTH) == 0


def test_shapes_are_never_broadcast():
    assert rmse(TRUTH[:, 0], TRUTH[:, :1]) == 0
    with pytest.raises(InputError, match="same rows and channels"):
        rmse(TRUTH[:, :1], TRUTH)
