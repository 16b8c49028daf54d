"""The MNGRC layouts that an estimator chooses among."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import ceil

from torchres.checks import one_each
from torchres.nn.monomials import Block, count_features

Blocks = tuple[Block, ...]

_ORDERS = (1, 2, 3, 4)
# Products of different instants, of a higher order than this, run wild on unseen trajectories.
_HIGHEST_MIXED_ORDER = 3
_REACHES = (0, 1, 2, 4, 8, 16, 32)
# (delays, strides) of the blocks that multiply samples of different instants.
_DELAY_LINES = ((2, (1, 2)), (3, (1,)), (3, (4,)), (3, (16,)), (5, (2,)), (8, (2,)))
# Lags this near the estimated row are never thinned out.
_NEAR = 8


@dataclass(frozen=True)
class LayoutSpace:
    """Layouts over `channels` that estimate the row `centre` rows behind the newest.

    They reach at most `history` rows further back, and have at most `features` features.
    """

    channels: int
    centre: int
    history: int
    features: int

    def layouts(
        self, delays: int | None, strides: Sequence[int] | None, order: int | None
    ) -> list[Blocks]:
        """Those that agree with the settings given, smallest first. There is always one."""
        orders = _ORDERS if order is None else (order,)
        if delays is None and strides is None:
            found = [layout for degree in orders for layout in self._of_order(degree)]
        else:
            counts = (2, 3, 5, 8) if delays is None else (delays,)
            spacings = [(1,), (1, 2), (4,)] if strides is None else [strides]
            found = [self._delay_lines(*own) for own in product(counts, spacings, orders)]
        sized = sorted(dict.fromkeys(found), key=count_features)
        return [layout for layout in sized if self.allows(layout)] or sized[:1]

    def allows(self, layout: Blocks) -> bool:
        return (
            count_features(layout) <= self.features
            and oldest_lag(layout) <= self.centre + self.history
        )

    def _of_order(self, order: int) -> Iterator[Blocks]:
        if order == 1:
            reaches = [0, *(2**k for k in range(self.history.bit_length())), self.history]
            yield from ((self._linear(reach),) for reach in reaches)
            return
        # Each row's own monomials, filtered over time: a differential equation solved for one
        # of its terms has this form, and few features.
        for reach in _REACHES:
            yield tuple(self._block([lag], order) for lag in self._lags(reach))
        for delays, strides in _DELAY_LINES if order <= _HIGHEST_MIXED_ORDER else ():
            yield *self._delay_lines(delays, strides, order), self._linear(min(_NEAR, self.history))

    def _linear(self, reach: int) -> Block:
        lags = self._lags(reach)
        near = [lag for lag in lags if abs(lag - self.centre) <= _NEAR]
        room = max((self.features - 1) // self.channels - len(near), 1)
        far = [lag for lag in reversed(lags) if lag not in near]
        return self._block(sorted(near + far[:: max(ceil(len(far) / room), 1)]), 1)

    def _delay_lines(self, delays: int, strides: Sequence[int], order: int) -> Blocks:
        """The paper's MNGRC, moved to lie around the estimated row where look-ahead allows."""
        counts = one_each("delays", delays, len(strides), of="stride")
        return tuple(
            Block.evenly(self.channels, k, s, order, max(self.centre - (k - 1) // 2 * s, 0))
            for k, s in zip(counts, strides, strict=True)
        )

    def _lags(self, reach: int) -> range:
        return range(max(self.centre - reach, 0), self.centre + reach + 1)

    def _block(self, lags: Sequence[int], order: int) -> Block:
        return Block((tuple(lags),) * self.channels, order)


def oldest_lag(layout: Blocks) -> int:
    return max(lag for block in layout for lag, _ in block.taps)
