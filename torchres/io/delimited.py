"""Delimited text, as instruments write it and spreadsheets save it, into a Table."""

import io
import re
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from torchres.errors import InputError
from torchres.io.cells import proven_decimal_mark
from torchres.io.headers import may_name_units
from torchres.io.layout import Layout, find_layout, split
from torchres.io.limits import require_within_limit
from torchres.io.notes import SUMMARY, without_notes
from torchres.io.options import Options
from torchres.io.table import Table

_LINES_SEARCHED = 1000


def table_from_text(source: str, content: bytes, options: Options) -> Table:
    """`content` is UTF-8."""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    lines = [line.decode().rstrip("\n") for line in islice(io.BytesIO(content), _LINES_SEARCHED)]
    longest = max(lines, key=len, default="")
    require_within_limit(source, max(map(longest.count, ",;\t")) + 1, "columns")
    layout = find_layout(source, lines, options)
    require_within_limit(source, layout.width, "columns")
    cells, blank_rows = _typed_rows(content, lines, layout, options), np.empty(0, int)
    if cells is None:
        content = without_notes(
            source, content.decode(), lines[: layout.first_line], layout
        ).encode()
        cells = _text_rows(source, content, layout)
        blank_rows = _blank_rows(content, layout, cells["line"].to_numpy())
    *columns, spare, line_numbers = cells.get_columns()
    # A comma typed into a number makes a row longer than its header.
    for beyond in (*columns[len(layout.names or columns) :], spare):
        if beyond.null_count() < len(beyond):
            for line in line_numbers.filter(beyond.cast(pl.String).str.strip_chars() != "").head(1):
                raise InputError(
                    f"{source}, line {line}: the row has more cells than the table has columns. "
                    "Name every column, and put quotes around a cell that holds the separator."
                )
    return Table(
        source,
        columns,
        layout.names,
        layout.units,
        locate=lambda row: f"line {line_numbers[int(row)]}",
        decimal=options.decimal,
        likely_decimal="," if layout.separator == ";" else None,
        top=lines,
        blank_rows=blank_rows,
    )


def _typed_rows(
    content: bytes, lines: list[str], layout: Layout, options: Options
) -> pl.DataFrame | None:
    """A long, tidy table straight into numbers, at a third of the cost. None for any other table."""
    if (
        len(lines) < _LINES_SEARCHED
        or not layout.names
        or layout.separator == " "
        or options.decimal
    ):
        return None
    top = sum(len(line.encode()) + 1 for line in lines[: layout.first_line])
    last = content[-10_000:].rstrip().rpartition(b"\n")[2].decode(errors="ignore")
    marks = [b"#", b"%"] + [b"//"] * (b"/" in content) + [b' "', b'" '] * (b'"' in content)
    if any(content.find(mark, top) >= 0 for mark in marks) or SUMMARY.match(last.lstrip('" ')):
        return None
    sample = [split(line, layout.separator) for line in lines[-20:]]
    types: list[Any] = [pl.Categorical(pl.Categories.random())] * (layout.width + 1)
    for column in layout.value_columns:
        name = layout.names[column] if column < len(layout.names) else ""
        cells = [row[column] for row in sample if column < len(row)]
        # As a number, unit 1.10 would be unit 1.1.
        if not may_name_units(name):
            is_number = proven_decimal_mark(cells) == "." and options.unit_column is None
            types[column] = pl.Float64 if is_number else pl.String
    if pl.Float64 not in types:
        return None
    try:
        rows = _parsed(content, layout, types, skip_lines=layout.first_line)
    except pl.exceptions.PolarsError:
        return None
    rows = rows.head(
        len(rows) - content[-10_000:].count(b"\n", len(content[-10_000:].rstrip()) + 1)
    )
    # A rule, a note or a row of separators shows as a row without its number.
    return None if rows.to_series(types.index(pl.Float64)).has_nulls() else rows


def _text_rows(source: str, body: bytes, layout: Layout) -> pl.DataFrame:
    """The rows that hold anything, as text."""
    try:
        rows = _parsed(body, layout, [pl.String] * (layout.width + 1))
    except pl.exceptions.PolarsError as error:
        stray = next((k for k, line in enumerate(body.split(b"\n")) if line.count(b'"') % 2), None)
        if stray is None:
            raise
        line = layout.first_line + stray + 1
        raise InputError(f"{source}, line {line}: a quotation mark is never closed.") from error
    if (rows["c0"].str.strip_chars_start().str.len_bytes() > 0).all(ignore_nulls=False):
        return rows
    return rows.filter(pl.any_horizontal(pl.col(pl.String).str.strip_chars() != ""))


def _blank_rows(body: bytes, layout: Layout, kept: np.ndarray) -> np.ndarray:
    """Where among the `kept` lines a row of empty cells stood. An empty line is no such row."""
    if not len(kept) or kept[-1] - layout.first_line == len(kept):
        return np.empty(0, int)
    blanks = f'""|("")?({re.escape(layout.separator)}("")?)+'.encode()
    lines = body.split(b"\n")
    dropped = np.setdiff1d(np.arange(len(lines)), kept - layout.first_line - 1)
    found = [k + layout.first_line + 1 for k in dropped if re.fullmatch(blanks, lines[k])]
    # One under the header, or after every row, only spaces them out.
    rows = kept.searchsorted(found * (len(found) < len(kept) - 1))
    return np.asarray(rows[rows > 0])


def _parsed(content: bytes, layout: Layout, types: list[Any], skip_lines: int = 0) -> pl.DataFrame:
    """The table's columns, one to spare, and the line numbers."""
    opening = f'(^|{re.escape(layout.separator)})"'.encode()
    # A mark that opens no cell is an inch or a second, not a quote.
    is_quoted = b'"' in content and re.search(opening, content, re.MULTILINE)
    rows = pl.read_csv(
        content,
        has_header=False,
        skip_lines=skip_lines,
        separator=layout.separator,
        quote_char='"' if is_quoted else None,
        schema={f"c{k}": kind for k, kind in enumerate(types)},
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
    )
    first = layout.first_line + 1
    return rows.with_columns(line=pl.int_range(first, first + len(rows), dtype=pl.UInt32))
