"""Delimited text as people save it, and checks that any table's columns go through."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError, some

_DELIMITERS = ",;\t"


def read_table(path: Path, required: Sequence[str]) -> pd.DataFrame:
    """Read every cell as text, indexed by line number. Column names come out in lower case.

    The header is the first line that names all the required columns, so a title may precede it.
    """
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as “CSV UTF-8”.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    start = _find_header(lines, required, path)
    delimiter = csv.Sniffer().sniff(lines[start].replace('"', ""), _DELIMITERS).delimiter
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        spelled, *rows = reader
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}.") from error
    header = [name.strip().lower() for name in spelled]
    width = max(map(len, [header, *rows]))
    cells = np.array([row + [""] * (width - len(row)) for row in rows], object).reshape(-1, width)
    cells = np.frompyfunc(str.strip, 1, 1)(cells)
    numbers, filled = start + 2 + np.arange(len(rows)), cells != ""
    for row in np.flatnonzero(filled[:, len(header) :].any(axis=1)):
        raise InputError(
            f"{path}, line {numbers[row]}, has {len(rows[row])} cells, but the header has "
            f"{len(header)}. A cell that holds {delimiter!r} needs quotes around it."
        )
    # Files that were joined end to end repeat their header.
    keep = filled.any(axis=1) & ~(
        cells[:, : len(header)] == [name.strip() for name in spelled]
    ).all(axis=1)
    named = np.flatnonzero([*map(bool, header)])
    index = pd.Index(numbers[keep], name="line")
    return pd.DataFrame(cells[keep][:, named], index, [header[n] for n in named], dtype=object)


def _find_header(lines: list[str], required: Sequence[str], path: Path) -> int:
    names = [
        {cell.strip().strip('"').strip().lower() for cell in re.split(f"[{_DELIMITERS}]", line)}
        for line in lines[:50]
    ]
    missing = [[column for column in required if column not in line] for line in names]
    fewest = min(missing, key=len, default=list(required))
    if fewest:
        raise InputError(
            f"{path} has no column {some(fewest)}. Its header must name {some(required)}, "
            "separated by commas, semicolons or tabs."
        )
    return missing.index([])


def with_columns(
    table: pd.DataFrame, required: Sequence[str], optional: Sequence[str], source: str
) -> pd.DataFrame:
    """Return a copy in which the columns that humanrt knows are named in lower case."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{source} must be a pandas DataFrame, not {type(table).__name__}.")
    known = {name: name for name in (*required, *optional)}
    table = table.rename(columns=lambda name: known.get(str(name).strip().lower(), name)).copy()
    if missing := [column for column in required if column not in table.columns]:
        raise InputError(
            f"{source} has no column {some(missing)}. It has {some(table.columns, 20)}."
        )
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()]
        raise InputError(f"{source} has more than one column called {some(twice)}.")
    if table.empty:
        raise InputError(f"{source} has no rows.")
    return table


def refuse_case_twins(column: pd.Series, source: str) -> None:
    """Cat and cat would be two labels, and P1 and p1 two people."""
    first: dict[str, str] = {}
    for name in column.unique():
        if first.setdefault(name.casefold(), name) != name:
            raise InputError(
                f"{source} spells one {column.name} in several ways: "
                f"{first[name.casefold()]}, {name}. Choose one."
            )


def as_text(column: pd.Series) -> pd.Series:
    """Return stripped text, empty where a value is missing."""
    codes, values = pd.factorize(column)
    text = np.array([*(str(value).strip() for value in values), ""], object)[codes]
    return pd.Series(text, column.index, name=column.name)


def refuse_rows(column: pd.Series, bad: pd.Series, source: str, wanted: str) -> None:
    """Name the first bad cell, if there is one."""
    if bad.any():
        row, value = next(iter(column[bad.to_numpy()].items()))
        others = f" ({bad.sum() - 1:,} more like it)" if bad.sum() > 1 else ""
        raise InputError(
            f"{source}, {column.index.name or 'row'} {row}: "
            f"{column.name} is {value!r}, but must be {wanted}{others}."
        )
