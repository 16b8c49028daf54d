import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from torchres.errors import InputError
from torchres.nn.ridge import RidgeReadout, RidgeStatistics

random = np.random.default_rng(0)
FEATURES, TARGETS = random.normal(size=(200, 11)), random.normal(size=(200, 2))


def closed_form(features, targets, ridge):
    gram = features.T @ features + ridge * np.eye(features.shape[1])
    return np.linalg.solve(gram, features.T @ targets)


@given(st.lists(st.integers(0, 200), max_size=4), st.booleans(), st.integers(1, 11))
def test_any_blocks_and_any_leading_features_give_the_closed_form(cuts, exact, size):
    parts = zip(np.split(FEATURES, sorted(cuts)), np.split(TARGETS, sorted(cuts)), strict=True)
    merged = RidgeStatistics.merged(RidgeStatistics.empty(11, 2, exact).add(*own) for own in parts)
    expected = closed_form(FEATURES[:, :size], TARGETS, 0.3)
    errors = np.square(FEATURES[:, :size] @ expected - TARGETS).sum(0)
    np.testing.assert_allclose(merged.factorise(0.3).weights(size), expected, atol=1e-12)
    np.testing.assert_allclose(merged.squared_error(expected), errors)
    assert merged.rows == 200


def test_the_exact_form_recovers_what_the_normal_equations_lose():
    powers = np.vander(np.linspace(0, 1, 2000), 13)
    weights = np.ones((13, 1))
    solved = RidgeStatistics.empty(13, 1).add(powers, powers @ weights).solve(0)
    assert np.abs(solved - weights).max() < 1e-5
    assert np.abs(closed_form(powers, powers @ weights, 0) - weights).max() > 1e-2


@pytest.mark.parametrize("exact", [True, False])
def test_a_repeated_feature_needs_no_ridge(exact):
    features = np.hstack([FEATURES, FEATURES[:, :1], np.zeros((200, 1))])
    targets = FEATURES[:, :2]
    solved = RidgeStatistics.empty(13, 2, exact).add(features, targets).solve(0)
    np.testing.assert_allclose(features @ solved, targets, atol=1e-6)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_readout_that_is_updated_equals_one_fitted_at_once(device):
    features, targets = (torch.tensor(own, device=device) for own in (FEATURES, TARGETS))
    readout = RidgeReadout(11, 2, ridge=0.3).to(device)
    readout.update(features[:5], targets[:5]).update(features[5:], targets[5:])
    expected = FEATURES @ closed_form(FEATURES, TARGETS, 0.3)
    np.testing.assert_allclose(readout(features).cpu(), expected, atol=1e-12)


def test_a_readout_refuses_nan_and_keeps_its_weights():
    readout = RidgeReadout(11, 2).update(torch.tensor(FEATURES), torch.tensor(TARGETS))
    before = readout.weight.clone(), readout.factor.clone()
    with pytest.raises(InputError, match="NaN"):
        readout.update(torch.full((1, 11), torch.nan), torch.zeros(1, 2))
    assert torch.equal(readout.weight, before[0]) and torch.equal(readout.factor, before[1])


@pytest.mark.parametrize("unit", [1e-12, 1e-9, 1, 1e6])
@pytest.mark.parametrize("form", [np.asarray, torch.tensor])
def test_the_default_readout_is_exact_on_a_linear_target_in_any_unit(unit, form):
    currents = np.random.default_rng(0).uniform(0, 1, (200, 4))
    features, targets = (
        form(np.insert(unit * currents, 0, 1, axis=1)),
        form(currents @ [[1], [2], [-3], [4]] + 5),
    )
    readout = (
        RidgeReadout(5, 1)
        .update(features[:100], targets[:100])
        .update(features[100:], targets[100:])
    )
    assert type(readout(features)) is type(features)
    np.testing.assert_allclose(readout(features), targets, atol=1e-6)
