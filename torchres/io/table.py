"""One table, whatever it came from: named columns that give numbers or names on request."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl

from torchres.errors import InputError, listed, unknown_name
from torchres.io.cells import Kind, is_value, proven_decimal_mark, usual_kind
from torchres.io.headers import bracketed_unit, meaning
from torchres.io.limits import require_within_limit
from torchres.io.numbers import is_filled, parse_numbers
from torchres.io.writing import as_typed


class Table:
    """Columns of cells, with what their header and their first cells say about them.

    `names` is None for a table without a header. `locate` words a row's place for a message.
    `decimal` is the mark that the user gave, and `likely_decimal` the one that the separator implies.
    `top` is the file's first lines, and `blank_rows` the rows before which one of empty cells stood.
    """

    def __init__(
        self,
        source: str,
        columns: Sequence[pl.Series | pd.Series],
        names: Sequence[str] | None,
        units: Sequence[str] = (),
        *,
        locate: Callable[[int], str] = lambda row: f"row {row}",
        decimal: str | None = None,
        likely_decimal: str | None = None,
        top: Sequence[str] = (),
        blank_rows: Sequence[int] | np.ndarray = (),
    ) -> None:
        self.top, self.blank_rows = top, blank_rows
        self.source, self.locate, self._columns = source, locate, columns
        if not columns or not len(columns[0]):
            raise InputError(f"{source} holds no rows of numbers or times.")
        width = len(columns)
        self.has_header = names is not None
        self.headers = [_tidy(name) for name in [*(names or ()), *[""] * width][:width]]
        self.names = _distinct(name or str(k) for k, name in enumerate(self.headers))
        given = [*units, *[""] * width]
        self.units = [given[k] or bracketed_unit(name) for k, name in enumerate(self.headers)]
        self._samples = [_first_cells(cells, min(max(2000 // width, 20), 200)) for cells in columns]
        self.kinds: list[Kind] = [usual_kind(cells) for cells in self._samples]
        self._decimal, self._likely_decimal = decimal, likely_decimal

    @classmethod
    def from_frame(cls, source: str, frame: pd.DataFrame, decimal: str | None = None) -> Self:
        """An index is kept as a column if it has a name or holds times."""
        if any(frame.index.names) or holds_times(frame.index):
            index_names = [name or "time" for name in frame.index.names]
            frame = frame.reset_index(names=index_names, allow_duplicates=True)
        require_within_limit(source, frame.shape[1], "columns")
        names = None if isinstance(frame.columns, pd.RangeIndex) else list(map(str, frame.columns))
        units = ["s" if kind.kind == "m" else "" for kind in frame.dtypes]
        columns = [own if _is_native(own) else _cells(own) for _, own in frame.items()]
        return cls(source, columns, names, units, decimal=decimal)

    def columns_of(self, *kinds: Kind) -> list[int]:
        """Columns of these kinds, without a row counter that a library wrote as its index."""
        return [k for k, kind in enumerate(self.kinds) if kind in kinds and not self._is_index(k)]

    def columns_named(self, meanings: Iterable[str]) -> list[int]:
        wanted = set(meanings)
        return [k for k, name in enumerate(self.headers) if meaning(name) in wanted]

    def column(self, key: str | int) -> int:
        """The column that the user means, by name, in any letter case, or by position."""
        text = _tidy(str(key))
        for spelled in (str, str.lower, meaning):
            found = [k for k, name in enumerate(self.names) if spelled(name) == spelled(text)]
            if len(found) == 1 and isinstance(key, str):
                return found[0]
        if text.isdecimal() and int(text) < len(self.names):
            return int(text)
        raise unknown_name(f"column in {self.source} named", key, self.names)

    def ambiguity(self, what: str, columns: Sequence[int], cure: str) -> InputError:
        names = listed(self.names[k] for k in columns)
        return InputError(f"{self.source}: {what} could be any of {names}. Add {cure}.")

    def numbers(self, column: int) -> np.ndarray:
        """Float64, NaN where a cell is missing. Any other text is an error."""
        cells = self._columns[column]
        if isinstance(cells, pd.Series) and self.kinds[column] != "date":
            seconds = cells.dt.total_seconds() if cells.dtype.kind == "m" else cells
            return seconds.to_numpy(np.float64, na_value=np.nan)
        if (cells := self._in_polars(column)).dtype.is_numeric():
            return cells.cast(pl.Float64).to_numpy()
        numbers = parse_numbers(cells.cast(pl.String), self._decimal_mark(column))
        if numbers.null_count() > cells.null_count():
            for row in (numbers.is_null() & is_filled(cells)).arg_true().head(1):
                raise InputError(
                    f"{self.source}, {self.locate(row)}: {str(cells[row]).strip()!r} in column "
                    f"{self.names[column]!r} is not a number like the others there. Correct or clear it."
                )
        return numbers.to_numpy()

    def texts(self, column: int) -> tuple[np.ndarray, list[str]]:
        """Each row's position in the column's distinct texts, -1 where blank; and those texts."""
        cells = self._in_polars(column)
        if cells.dtype != pl.Categorical:
            cells = self._as_text(column).cast(pl.Categorical(pl.Categories.random()))
        cells = cells.fill_null("")
        distinct = cells.unique()
        tidy, texts = pd.factorize(
            np.array([_tidy(text) or None for text in distinct], dtype=object)
        )
        own_codes = distinct.to_physical().to_numpy()
        positions = np.empty(own_codes.max() + 1, np.int32)
        positions[own_codes] = tidy
        return positions.take(cells.to_physical().to_numpy()), list(texts)

    def is_categorical(self, column: int) -> bool:
        """Whether its first cells are text or whole numbers, and so may name something."""
        if self.kinds[column] != "number":
            return self.kinds[column] == "text"
        if self.native(column) is not None:
            return not (self.numbers(column)[:1000] % 1 > 0).any()
        return not any(re.search(r"[.,]\d*[1-9]|e-", cell) for cell in self._samples[column])

    def repeats_itself(self, column: int) -> bool:
        """Whether its first cells have few different values."""
        first = self._in_polars(column).head(200)
        return 10 * first.n_unique() <= len(first)

    def by_group(self, column: int, groups: np.ndarray, firsts: np.ndarray) -> Any:
        """The value in each of the rows `firsts`; None unless all rows of its group share it."""
        cells = self._in_polars(column)
        for rows in (slice(1000), slice(None)):
            if cells[rows].ne_missing(cells.gather(firsts[groups[rows]])).any():
                return None
        own = Table(self.source, [cells.gather(firsts)], None, decimal=self._decimal)
        with suppress(InputError):
            if self.kinds[column] == "number":
                return pd.to_numeric(own.numbers(0), downcast="integer")
        codes, texts = own.texts(0)
        return np.array([*texts, None], object)[codes]

    def strings(self, column: int) -> pd.Series:
        """The cells as they are, for a column whose cells all differ."""
        return pd.Series(self._as_text(column).str.strip_chars().to_numpy(), dtype=object)

    def native(self, column: int) -> pd.Series | None:
        """A DataFrame's own column of numbers, dates or durations."""
        cells = self._columns[column]
        return cells if isinstance(cells, pd.Series) else None

    def _in_polars(self, column: int) -> pl.Series:
        cells = self._columns[column]
        return _cells(cells) if isinstance(cells, pd.Series) else cells

    def _as_text(self, column: int) -> pl.Series:
        cells = self._in_polars(column)
        if cells.dtype.is_float():
            # Unit 3 is stored as 3.0 wherever its array also holds times.
            return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return cells.cast(pl.String)

    def _decimal_mark(self, column: int) -> str:
        own = self._samples[column]
        others = (
            cell
            for k in self.columns_of("number")[:20]
            for cell in self._samples[k]
            if self.native(k) is None
        )
        if mark := self._decimal or proven_decimal_mark(own) or proven_decimal_mark(others):
            return mark
        cells = self._as_text(column).str.strip_chars()
        has_mark = cells.str.contains_any([".", ","])
        marked = cells.filter(has_mark)
        sample = marked.gather_every(1 + len(marked) // 1000).to_list()
        if mark := proven_decimal_mark(sample):
            return mark
        points = [cell for cell in sample if "." in cell and is_value(cell)]
        doubtful = [] if self._likely_decimal else [cell for cell in sample if "," in cell]
        if points:
            # A writer that puts 980 beside 1.010 is grouping thousands, or else is careless.
            bare = cells.filter(~has_mark).cast(pl.Float64, strict=False).abs().drop_nulls()
            is_padded = any(cell.endswith("0") for cell in points)
            doubtful = points * bool(bare.is_between(1 if is_padded else 500, 999).any())
        if doubtful and self.kinds[column] == "number":
            raise InputError(
                f"{self.source}: in column {self.names[column]!r}, the "
                f"{'point' if points else 'comma'} of {doubtful[0]!r} may mark decimals or "
                "thousands. Add decimal=',' or decimal='.'."
            )
        return "." if points else self._likely_decimal or "."

    def _is_index(self, column: int) -> bool:
        unnamed = self.has_header and self.headers[column] in ("", "Unnamed: 0")
        return column == 0 and unnamed and all(map(str.isdecimal, self._samples[0]))


def holds_times(values: pd.Index | pd.Series) -> bool:
    return values.dtype.kind in "Mm" or isinstance(values.dtype, pd.PeriodDtype)


def _is_native(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf" or holds_times(column)


def _first_cells(cells: pl.Series | pd.Series, count: int) -> list[str]:
    if isinstance(cells, pd.Series):
        example = (
            "0"
            if cells.dtype.kind in "biu"
            else "0.5"
            if cells.dtype.kind in "fm"
            else "1970-01-01"
        )
        return [example] if cells.iloc[:1].notna().any() or cells.notna().any() else []
    first = cells.head(count)
    if not is_filled(first).any():
        first = cells.filter(is_filled(cells)).head(count)
    return first.cast(pl.String).drop_nulls().str.strip_chars().to_list()


def _tidy(text: str) -> str:
    # The same accent is typed in two ways, depending on the operating system.
    return as_typed(unicodedata.normalize("NFC", text).strip())


def _distinct(names: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}.{seen[name]}")
    return distinct


def _cells(column: pd.Series) -> pl.Series:
    if column.dtype.kind == "c":
        raise InputError(f"Column {column.name!r} is complex; give its two parts as two columns.")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(
            np.ascontiguousarray(column, np.float64 if column.dtype.kind == "f" else np.int64)
        )
    codes, values = pd.factorize(column)
    return pl.Series([*map(str, values), None], dtype=pl.String).gather(codes)
