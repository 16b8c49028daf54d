"""Which products of delayed samples a polynomial reservoir forms, and in what order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement
from math import comb
from typing import Self

import numpy as np

from torchres.checks import one_each, whole
from torchres.errors import InputError

# A ridge solve holds a few square matrices of this side, 1.2 GB each.
MAX_FEATURES = 12_000
MAX_ORDER = 64
MAX_LAG = 1_000_000


@dataclass(frozen=True)
class Block:
    """Every product of up to `order` samples, where channel c offers those `lags[c]` rows back."""

    lags: tuple[tuple[int, ...], ...]
    order: int

    def __post_init__(self) -> None:
        lags = tuple(tuple(whole("A lag", lag, 0, MAX_LAG) for lag in own) for own in self.lags)
        object.__setattr__(self, "lags", lags)
        object.__setattr__(self, "order", whole("order", self.order, 1, MAX_ORDER))

    @classmethod
    def evenly(
        cls,
        channels: int,
        delays: int | Sequence[int],
        stride: int = 1,
        order: int = 1,
        offset: int | Sequence[int] = 0,
    ) -> Self:
        """`delays` samples, `stride` rows apart, of which the newest is `offset` rows back.

        `delays` and `offset` may differ by channel; a channel with no delays is left out.
        """
        stride = whole("stride", stride, 1, MAX_LAG)
        counts = [whole("delays", k, 0, MAX_FEATURES) for k in one_each("delays", delays, channels)]
        newest = one_each("offset", offset, channels)
        return cls(
            tuple(
                tuple(range(first, first + count * stride, stride))
                for first, count in zip(newest, counts, strict=True)
            ),
            order,
        )

    @property
    def taps(self) -> frozenset[tuple[int, int]]:
        """The block's samples, as (lag, channel)."""
        return frozenset((lag, channel) for channel, own in enumerate(self.lags) for lag in own)


def count_features(blocks: Sequence[Block]) -> int:
    """How many distinct monomials `blocks` hold, the constant included, without listing them."""
    # Inclusion and exclusion: what two blocks share is itself a block.
    signs: Counter[tuple[frozenset[tuple[int, int]], int]] = Counter()
    for block in blocks:
        own = block.taps
        for (taps, order), sign in list(signs.items()):
            signs[taps & own, min(order, block.order)] -= sign
        signs[own, block.order] += 1
    return sum(sign * comb(len(taps) + order, order) for (taps, order), sign in signs.items())


@dataclass(frozen=True, eq=False)
class MonomialTable:
    """Feature 0 is the constant 1. Feature j is feature `parent[j]` times one sample: that of
    `channel[j]`, `lag[j]` rows back.

    Features rise in `degree`, so those of a lower order are a leading block. The features of
    degree 1 are the delay line, sorted by lag and then channel. Those that extend one parent are
    consecutive: `families` has a row (parent, first child, end) for each, last parent first.
    """

    parent: np.ndarray
    channel: np.ndarray
    lag: np.ndarray
    degree: np.ndarray
    families: np.ndarray

    def __len__(self) -> int:
        return len(self.parent)

    @property
    def warmup(self) -> int:
        """The rows that come before the first with a full delay line."""
        return int(self.lag.max())

    def size_at(self, order: int) -> int:
        """How many features have a degree of at most `order`."""
        return int(np.searchsorted(self.degree, order, side="right"))

    def position(self, channel: int, lag: int) -> int:
        """The feature that is this one sample."""
        return int(np.flatnonzero((self.channel == channel) & (self.lag == lag))[0])


@lru_cache(maxsize=256)
def monomial_table(blocks: tuple[Block, ...]) -> MonomialTable:
    """The monomials of all `blocks`, each once. Refuses more than `MAX_FEATURES`."""
    count = count_features(blocks)
    if count > MAX_FEATURES:
        raise InputError(
            f"These delays and orders make {count:,} features, which would not fit in memory: "
            f"the limit is {MAX_FEATURES:,}. Lower the order or the delays."
        )
    distinct = {
        factors
        for block in blocks
        for degree in range(block.order + 1)
        for factors in combinations_with_replacement(sorted(block.taps), degree)
    }
    monomials = sorted(distinct, key=lambda factors: (len(factors), factors))
    position = {factors: index for index, factors in enumerate(monomials)}
    parent = np.array([position[factors[:-1]] for factors in monomials])
    lag, channel = np.array([(0, -1), *(factors[-1] for factors in monomials[1:])]).T.copy()
    parents, first, children = np.unique(parent[1:], return_index=True, return_counts=True)
    families = np.column_stack([parents, first + 1, first + 1 + children])[::-1]
    degree = np.array([len(factors) for factors in monomials])
    return MonomialTable(parent, channel, lag, degree, families.astype(np.uint32, order="C"))
