import numpy as np
import pytest

from torchres.datasets.rhythms import draw_pair
from torchres.datasets.synchrony import coupled_trains, synchrony_stream, synchrony_windows
from torchres.signals.labels import ANTI_PHASE, IN_PHASE, UNSYNCHRONISED


def locking(leader, follower):
    """The mean unit vector of the follower's burst onsets, placed on the leader's cycle."""
    first, second = (t[np.diff(t, prepend=-1) > 0.04] for t in (leader, follower))
    return np.exp(2j * np.pi * np.interp(second, first, np.arange(len(first)))).mean()


# A wrapped normal of standard deviation s cycles has a mean vector of exp(-2 (pi s)^2).
LOCKED = np.exp(-2 * (np.pi * 0.1) ** 2)


@pytest.mark.parametrize(
    ("coupling", "expected"),
    [
        (IN_PHASE, [LOCKED] * 3),
        (ANTI_PHASE, [-LOCKED, LOCKED, -LOCKED]),
        (UNSYNCHRONISED, [0] * 3),
    ],
)
def test_bursts_keep_their_phase_to_a_tenth_of_a_period(coupling, expected):
    leader, *others = coupled_trains(coupling, 600, np.random.default_rng(0), members=4)
    assert [locking(leader, other) for other in others] == pytest.approx(expected, abs=0.06)


def test_a_windows_edges_do_not_give_its_class_away():
    trains, labels = synchrony_windows(3000, np.random.default_rng(0))
    counts = np.array([np.histogram(t, [-0.3, -0.2, 0.8, 0.9])[0] for t in trains]).reshape(
        -1, 2, 3
    )
    means = np.array([counts[labels == label].mean(0) for label in range(3)])
    assert means / means.mean((0, 1)) == pytest.approx(1, abs=0.1)


def test_a_stream_may_start_in_any_class_and_changes_at_each_switch():
    streams = [synchrony_stream(20, np.random.default_rng(seed))[0] for seed in range(20)]
    assert {stream.labels[0] for stream in streams} == {0, 1, 2}
    assert all(np.diff(stream.labels).all() for stream in streams)


def test_drawn_pairs_are_sorted_and_lie_within_their_episodes():
    rng = np.random.default_rng(0)
    for trains, episodes in (draw_pair(rng) for _ in range(200)):
        assert len(trains) == 2 and all((np.diff(train) >= 0).all() for train in trains)
        assert 0 <= np.concatenate(trains).min() <= np.concatenate(trains).max() <= episodes[-1].end
