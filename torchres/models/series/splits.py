"""Training rows, cut into pieces for folds and for processes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Piece(NamedTuple):
    """Rows to be predicted. Their history reaches back into the same stretch, never another."""

    stretch: int
    start: int
    stop: int

    @property
    def rows(self) -> int:
        return self.stop - self.start


Folds = Sequence[Sequence[Piece]]


def count_rows(pieces: Sequence[Piece]) -> int:
    return sum(piece.rows for piece in pieces)


def after(pieces: Sequence[Piece], history: int) -> list[Piece]:
    """What is left of `pieces` where every row needs `history` rows before it."""
    return [Piece(own, max(start, history), stop) for own, start, stop in pieces if stop > history]


def chunks(pieces: Sequence[Piece], rows: int) -> list[Piece]:
    """Pieces of so many `rows`, and each one's remainder."""
    return [
        Piece(stretch, first, min(first + rows, stop))
        for stretch, start, stop in pieces
        for first in range(start, stop, rows)
    ]


def cut_evenly(pieces: Sequence[Piece], longest: int) -> list[Piece]:
    """Each piece in equal parts of about `longest` rows at most."""
    return [
        Piece(
            own.stretch, own.start + own.rows * k // count, own.start + own.rows * (k + 1) // count
        )
        for own in pieces
        for count in [-(-own.rows // longest)]
        for k in range(count)
    ]


def shards(pieces: Sequence[Piece], features: int) -> list[list[Piece]]:
    """Each shard holds a square of the features, and must have the rows to repay its merge."""
    rows = count_rows(pieces)
    wanted = min(32, 2**23 // features**2, rows * features**2 // 10**7)
    count = max(1, min(max(wanted, 2), rows // max(1000, 2 * features)))
    parts = cut_evenly(pieces, -(-rows // count))
    return [parts[k * len(parts) // count : (k + 1) * len(parts) // count] for k in range(count)]


def rotating_folds(pieces: Sequence[Piece], folds: int, least: int, most_rows: int) -> Folds:
    """Pieces dealt out in turn from the last, so that each fold sees every part of a recording.

    Beyond `most_rows`, an even sample of at `least` so many pieces is dealt.
    """
    kept = min(len(pieces), max(least, len(pieces) * most_rows // count_rows(pieces)))
    dealt = [pieces[-1 - k * len(pieces) // kept] for k in range(kept)]
    return [dealt[fold::folds] for fold in range(folds)]


def consecutive_folds(pieces: Sequence[Piece], folds: int, parts: int, most_rows: int) -> Folds:
    """Consecutive spans of time. Beyond `most_rows`, each is sampled in so many `parts`."""
    rows = count_rows(pieces)
    if rows <= most_rows:
        return [_span(pieces, rows * k // folds, rows * (k + 1) // folds) for k in range(folds)]
    size = most_rows // (folds * parts)
    starts = np.linspace(0, rows - size, folds * parts).astype(int).reshape(folds, -1).tolist()
    return [[p for start in own for p in _span(pieces, start, start + size)] for own in starts]


def other_folds(folds: Folds, held_out: int) -> list[Piece]:
    return [piece for k, fold in enumerate(folds) if k != held_out for piece in fold]


def _span(pieces: Sequence[Piece], first: int, end: int) -> list[Piece]:
    """Rows `first` to `end`, counted through all `pieces`."""
    parts = []
    for stretch, start, stop in pieces:
        parts.append(Piece(stretch, start + max(first, 0), min(start + end, stop)))
        first, end = first - (stop - start), end - (stop - start)
    return [part for part in parts if part.rows > 0]
