"""Opening any file that holds a table: text, gzip, Excel or Parquet."""

import csv
import gzip
import io
import logging
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from bs4 import UnicodeDammit

from torchres.errors import InputError, listed, unknown_name
from torchres.io.delimited import table_from_text
from torchres.io.files import optional, reading_as
from torchres.io.limits import LIMITS, require_within_limit
from torchres.io.options import Options
from torchres.io.table import Table

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
TABLE_SUFFIXES = (
    *_SPREADSHEETS,
    *PARQUET_SUFFIXES,
    ".gz",
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".asc",
    "",
)


_OTHER_FORMATS = {
    b"\x89HDF": "an HDF5 file. Of those, torchres reads the units table of an .nwb file, with "
    "read_spikes, and the arrays of a MATLAB .mat file. Save other data as a table or an .npz",
    b"ABF": "an ABF recording of sampled signals. Open it with read_series, or a model of series",
    b"PK\x03\x04": "a zip archive. Unpack it; or, if it is a workbook, name it .xlsx",
}
# It reports replacement characters, which `_text` turns into an error of its own.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def open_table(source: Path | pd.DataFrame, options: Options) -> Table:
    if isinstance(source, pd.DataFrame):
        return Table.from_frame("The DataFrame", source, options.decimal)
    if source.is_dir():
        raise InputError(f"{source} is a folder; name a file in it.")
    if source.suffix.lower() in PARQUET_SUFFIXES:
        return parquet_table(str(source), parquet_columns(source))
    is_spreadsheet = source.suffix.lower() in _SPREADSHEETS
    with reading_as(source, "a table"):
        # The text gets no name here, so that the reader can let go of it.
        return table_from_text(
            str(source),
            _sheet_as_text(source, options.sheet) if is_spreadsheet else _text(source),
            options,
        )


def _text(path: Path) -> bytes:
    """The file as UTF-8."""
    require_within_limit(path, path.stat().st_size, "bytes of text")
    with reading_as(path, "text"):
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as file:
                content = file.read(LIMITS["bytes of text"] + 1)
        else:
            content = path.read_bytes()
    require_within_limit(path, len(content), "bytes of text")
    if content.isascii() and b"\0" not in content:
        return content
    for signature, kind in _OTHER_FORMATS.items():
        if content.startswith(signature):
            raise InputError(f"{path} is {kind}.")
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or decoded.contains_replacement_characters or "\0" in text:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252, nor a known format."
        )
    return text.encode()


def _sheet_as_text(path: Path, sheet: str | None) -> bytes:
    """A sheet goes the way of text, since it has the same titles, units and notes."""
    calamine = optional("python_calamine", "excel", "Spreadsheets")
    with reading_as(path, "a spreadsheet"):
        book = calamine.CalamineWorkbook.from_path(path)
        if sheet is not None and str(sheet) not in book.sheet_names:
            raise unknown_name("sheet", sheet, book.sheet_names)
        names = book.sheet_names if sheet is None else [str(sheet)]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in names
        }
    tables = [name for name, rows in sheets.items() if _has_rows_of_numbers(rows)]
    if len(tables) > 1:
        raise InputError(f"{path} has tables on the sheets {listed(tables)}. Add sheet=NAME.")
    text = io.StringIO()
    rows = sheets[(tables or names)[0]]
    csv.writer(text, delimiter="\t").writerows(map(_as_shown, row) for row in rows)
    return text.getvalue().encode()


def _has_rows_of_numbers(rows: list[list[Any]]) -> bool:
    return sum(any(not isinstance(cell, str) for cell in row) for row in rows[:1000]) > 1


def _as_shown(cell: Any) -> Any:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def parquet_columns(path: Path) -> pl.DataFrame:
    with reading_as(path, "Parquet"):
        file = pl.scan_parquet(path.resolve(), glob=False)
        rows = file.select(pl.len()).collect().item()
        require_within_limit(path, rows * file.collect_schema().len(), "values")
        return file.collect()


def parquet_table(source: str, frame: pl.DataFrame) -> Table:
    columns = [column for column in frame if not column.dtype.is_nested()]
    units = ["s" * (column.dtype == pl.Duration) for column in columns]
    names = [
        "time" * bool(unit) if column.name.startswith("__index_level") else column.name
        for column, unit in zip(columns, units, strict=True)
    ]
    columns = [c.dt.total_nanoseconds() / 1e9 if c.dtype == pl.Duration else c for c in columns]
    return Table(source, columns, names, units)
