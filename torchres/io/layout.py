"""Finding the table in a text file: its separator, its header, and the line where data starts."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from torchres.errors import InputError
from torchres.io.cells import is_unit, is_value, kind_of
from torchres.io.headers import as_time_unit, heads_a_time_column, mentions_time, words
from torchres.io.options import Options

COMMENT = r'[ \t"]*(?:#(?![A-Z/0]+[!?]|N/A|REF\b)|%|//)'
"""How a comment line starts. A spreadsheet's #N/A and #DIV/0! are cells."""
BLANK = r'[ \t\u00a0,;|"]*(?:[-=]{3}[-= \t,;|]*)?'
"""A line with nothing in it, or a rule of dashes."""
NAME_THEN_NUMBER = r'[^\s#%].*[,;\t][" +-]*\.?\d'
"""What follows the # of a unit that is named `#3`, and so is no comment."""
NO_SEPARATOR = "\x1f"

Row = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    """A space stands for any run of spaces and tabs."""
    names: Row | None
    units: Row
    first_line: int
    """The line, counted from 0, at which the data starts."""
    width: int
    value_columns: tuple[int, ...]
    """The columns in which a typical row has numbers or dates."""


def split(line: str, separator: str) -> Row:
    text = line.replace("\t", " ").strip() if separator == " " else line
    return [
        cell.strip()
        for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    ]


def find_layout(source: str, lines: list[str], options: Options) -> Layout:
    """The layout that the first `lines` of a file show."""
    content = {
        number: line
        for number, line in enumerate(lines)
        if not re.fullmatch(BLANK, line) and not re.match(f"{COMMENT}(?!{NAME_THEN_NUMBER})", line)
    }
    separator = options.separator or _separator(list(content.values()))
    layout = _layout(source, lines, content, separator, options)
    if separator == "," and not options.separator and _may_be_one_column(layout, lines):
        single = _layout(source, lines, content, NO_SEPARATOR, options)
        if options.decimal is None and not (single.names and _is_one_name(single.names[0])):
            raise InputError(
                f"{source}: {lines[layout.first_line]!r} may be two whole numbers or one with a "
                "decimal comma. Add separator=',' or decimal=','."
            )
        if options.decimal != ".":
            return single
    return layout


def _separator(lines: list[str]) -> str:
    """The first separator, rarest first, that puts a value in a cell of its own on most lines."""
    sample = lines[-100:]

    def score(separator: str) -> int:
        rows = (split(line, separator) for line in sample if separator in line)
        return sum(len(row) > 1 and any(map(is_value, row[:20])) for row in rows)

    scores = {separator: score(separator) for separator in "\t;|, "}
    whole_lines = sum(is_value(line.strip()) and "," not in line for line in sample)
    if whole_lines > max(scores.values()) and not any(scores[s] for s in "\t;|,"):
        return NO_SEPARATOR
    # Commas inside numbers that stand apart by spaces, as in "0,5 1,5".
    if (
        sum(bool(re.fullmatch(r"(\s*[-+]?\d+,\d+([eE]\S+)?(\s+|$)){2,}", x)) for x in sample)
        > len(sample) / 2
    ):
        return " "
    best = max(scores.values())
    return next(s for s, count in scores.items() if count >= best / 2) if best else NO_SEPARATOR


def _may_be_one_column(layout: Layout, lines: list[str]) -> bool:
    if layout.width != 2 or (layout.names is not None and len(layout.names) > 1):
        return False
    data = [x.strip() for x in lines[layout.first_line :] if x.strip() and not re.match(COMMENT, x)]
    return all(re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", line) for line in data)


def _layout(
    source: str, lines: list[str], content: dict[int, str], separator: str, options: Options
) -> Layout:
    numbers = list(content)
    rows = [split(line, separator) for line in content.values()]
    columns = _value_columns(source, rows)
    header, unit_row, first = _top_of_table(source, rows, columns, options)
    width = max(map(len, rows[first:]), default=0)
    names = rows[header] if header is not None else None
    if names is None and options.header is not False:
        names = _commented_header(lines[: numbers[first]], separator, rows[first])
    if names and separator == " " and len(names) > width:
        names = _with_units_attached(names)
    return Layout(
        separator,
        names,
        [] if unit_row is None else [cell.strip("()[]-") for cell in rows[unit_row]],
        numbers[first - 1] + 1 if header is not None else numbers[first],
        max(width, len(names or ())),
        columns,
    )


def _value_columns(source: str, rows: list[Row]) -> tuple[int, ...]:
    weights: Counter[tuple[int, ...]] = Counter()
    # Wide tables show their shape in few rows.
    for row in rows[-max(5, 2000 // max(map(len, rows), default=1)) :]:
        if columns := tuple(k for k, cell in enumerate(row) if is_value(cell)):
            weights[columns] += len(columns) + sum(map(bool, row))
    if not weights:
        raise InputError(f"{source} holds no rows of numbers or times.")
    return weights.most_common(1)[0][0]


def _top_of_table(
    source: str, rows: list[Row], columns: tuple[int, ...], options: Options
) -> tuple[int | None, int | None, int]:
    """Positions of the header, of the row of units, and of the first data row."""

    def cells(row: int) -> Row:
        return [rows[row][k] if k < len(rows[row]) else "" for k in columns]

    def is_data(row: int) -> bool:
        # A header may hold whole numbers; a row with any other value is data, however dirty.
        kinds = set(map(kind_of, cells(row)))
        return "text" not in kinds or any(is_value(c) and not c.isdecimal() for c in cells(row))

    def is_header(row: int) -> bool:
        # The first column may be an index without a name.
        named = [
            bool(cell)
            for cell, k in zip(cells(row), columns, strict=True)
            if k or len(columns) == 1
        ]
        return row >= 0 and not is_data(row) and sum(named) > len(named) / 2

    def is_unit_row(row: int) -> bool:
        filled = list(filter(None, cells(row))) if row < len(rows) - 1 else []
        return (
            bool(filled)
            and not any(map(is_value, filled))
            and (all(map(is_unit, filled)) or bool(as_time_unit(filled[0].strip("()[]"))))
        )

    def names_time(cell: str) -> bool:
        return heads_a_time_column(cell) or cell.lower() == str(options.time_column).lower()

    first = next(row for row in range(len(rows)) if all(map(is_value, cells(row))))
    # Some instruments tag every line, and their settings look like rows but for that tag.
    tagged = next(row for row in range(len(rows)) if rows[row][:1] == rows[-1][:1])
    if first < tagged and is_header(tagged - 1) and not is_value(rows[-1][0]):
        settings = sum(not is_data(row) or not any(cells(row)) for row in range(tagged))
        if settings > max(tagged / 2, 3) and rows[-1][0] and len(rows) - tagged > 3:
            return tagged - 1, None, tagged
    if options.header is False:
        return None, None, first
    # Notes above a table can look like its rows, so a header that names a time is trusted first.
    headers = [
        row
        for row in range(min(first + 100, len(rows) - 1))
        if is_header(row) and not (is_unit_row(row) and is_header(row - 1))
    ]
    named = [row for row in headers if any(map(names_time, cells(row)))]
    named = named or [row for row in headers if any(map(names_time, rows[row]))]
    if header := [row for row in named if row + 1 not in named][:1]:
        units = header[0] + 1 if is_unit_row(header[0] + 1) else None
        return header[0], units, (units or header[0]) + 1
    while first and is_data(first - 1) and any(cells(first - 1)):
        first -= 1
    if first > 1 and is_unit_row(first - 1) and is_header(first - 2):
        return first - 2, first - 1, first
    if first and is_header(first - 1):
        return first - 1, None, first
    if options.header or _numbered_header(source, rows[first:]):
        return first, None, first + 1
    return None, None, first


def _numbered_header(source: str, rows: list[Row]) -> bool:
    """Whether whole numbers above columns of fractions are those columns' names."""
    top = [(k, cell) for k, cell in enumerate(rows[0]) if cell]
    if len(top) < 2 or len(rows) < 3 or not all(cell.isdecimal() for _, cell in top):
        return False
    below = ([row[k] for row in rows[1:20] if k < len(row) and row[k]] for k, _ in top)
    if len({cell for _, cell in top}) < len(top) or any(
        all(map(str.isdecimal, c)) for c in below if c
    ):
        return False
    counted = [int(cell) - int(top[0][1]) for _, cell in top] == [*range(len(top))]
    if not rows[0][0] or (counted and len(top) > 2 and int(top[0][1]) <= 1):
        return True
    raise InputError(
        f"{source}: the first row ({', '.join(rows[0][:6])}) may be column names or data. "
        "Add header=true or header=false."
    )


def _commented_header(above: list[str], separator: str, first_row: Row) -> Row | None:
    """NumPy and gnuplot write the names in the last comment line."""
    last = next((line for line in reversed(above) if line.strip()), "")
    if not re.match(COMMENT, last) or re.search("[:=]", last):
        return None
    names = split(last.lstrip("#%/ \t"), separator)
    names = _with_units_attached(names) if separator == " " else names
    fits = len(names) == len(first_row) and (len(names) > 1 or _is_one_name(names[0]))
    return names if fits and not any(map(is_value, names)) else None


def _is_one_name(line: str) -> bool:
    """Whether a line above a single column is its name and not a remark."""
    return len(words(line)) == 1 or mentions_time(line)


def _with_units_attached(names: Row) -> Row:
    """Undo the split of `Time (ms)` at its space."""
    return re.split(r" (?![(\[])", " ".join(names))
