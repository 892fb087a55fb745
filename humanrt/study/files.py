"""A CSV, TSV, xlsx or JSON file, as people save it, to a table of text."""

import csv
import io
import json
import os
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ..errors import InputError, some
from ..text import read_text
from .images import IMAGE_SUFFIXES

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json")

_DELIMITERS = ",;\t"
_MOST_TITLE_LINES = 50
_LONGEST_CELL = 1 << 26  # mouse paths and inline images exceed the csv module's own limit

IsKnown = Callable[[str], object]


def read_table(path: Path, is_known: IsKnown) -> pd.DataFrame:
    """Return every cell as stripped text, indexed by its place in the file.

    Parameters
    ----------
    is_known : says whether a name, in lower case, is that of an expected column. The header is the
        line with the most of them, so a title may precede it.
    """
    if path.suffix.lower() == ".xlsx":
        return _read_workbook(path, is_known)
    if path.suffix.lower() == ".json":
        return _read_records(path)
    return _read_delimited(path, is_known)


def json_records(path: Path) -> list[dict[str, Any]] | None:
    """Return jsPsych's list of trials, or None if the file describes something else."""
    try:
        content = json.loads(read_text(path), parse_float=str, parse_int=str)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    if isinstance(content, dict):
        # A list of trials that some server wrapped must not pass for a side file.
        lists = [value for value in content.values() if _are_records(value)]
        timed = [records for records in lists if any("rt" in record for record in records)]
        if len(timed) > 1:
            raise InputError(f"{path} holds {len(timed)} lists of trials. Save each on its own.")
        beside = {key: value for key, value in content.items() if isinstance(value, str)}
        return [beside | record for record in timed[0]] if timed else None
    if not _are_records(content):
        raise InputError(f"{path} is not a list of trials, as jsPsych saves them.")
    return content


def _are_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(record, dict) for record in value)


def _read_records(path: Path) -> pd.DataFrame:
    records = json_records(path)
    if records is None:
        raise InputError(f"{path} holds no list of trials.")
    header = list({name: None for record in records for name in record})
    rows = [[_spell(record.get(name)) for name in header] for record in records]
    return _table(path, header, rows, pd.RangeIndex(1, len(rows) + 1, name="entry"))


def _spell(value: object) -> str:
    return "" if value is None else str(value)


def _read_workbook(path: Path, is_known: IsKnown) -> pd.DataFrame:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # about styles
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs write wrong ones
                sheets[sheet.title] = [[*map(_spell, row)] for row in sheet.values]
    except (OSError, BadZipFile, KeyError, ValueError, ParseError) as error:
        raise InputError(f"{path} cannot be read as an Excel workbook: {error}.") from error
    found = {title: _find_header(rows, is_known) for title, rows in sheets.items()}
    if len(tables := [title for title, (_, known) in found.items() if known > 1]) > 1:
        raise InputError(f"{path} has tables on the sheets {some(tables)}. Save each on its own.")
    title = max(found, key=lambda title: found[title][1])
    start = found[title][0]
    header, *rows = sheets[title][start:] or [[]]
    header += [""] * (max(map(len, rows), default=0) - len(header))
    return _table(path, header, rows, pd.RangeIndex(start + 2, start + 2 + len(rows), name="row"))


def _read_delimited(path: Path, is_known: IsKnown) -> pd.DataFrame:
    lines = io.StringIO(read_text(path), newline=None).readlines()
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty.")
    if lines[0].startswith("*** Header Start ***"):
        raise InputError(
            f"{path} is E-Prime's raw log, not a table. Open the run's .edat file in E-DataAid, "
            "export it as tab-delimited text, and use that instead."
        )
    top = [line.replace('"', "") for line in lines[:_MOST_TITLE_LINES]]
    start, _ = _find_header([re.split(f"[{_DELIMITERS}]", line) for line in top], is_known)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    try:
        delimiter = csv.Sniffer().sniff(top[start], _DELIMITERS).delimiter
    except csv.Error as error:
        raise InputError(
            f"{path} has no header that names its columns, with commas, semicolons or tabs between."
        ) from error
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    rows, ends = [], []
    try:
        header = next(reader)
        for row in reader:
            rows.append(tuple(row))  # which the garbage collector need not visit
            ends.append(start + reader.line_num)
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}.") from error
    return _table(path, header, rows, pd.Index(ends, dtype=int, name="line"))


def _find_header(rows: Sequence[Iterable[str]], is_known: IsKnown) -> tuple[int, int]:
    """Return the header's position, and how many of its names are known."""
    names = [{cell.strip().lower() for cell in row} - {""} for row in rows[:_MOST_TITLE_LINES]]
    known = [sum(bool(is_known(name)) for name in row) for row in names]
    best = max(range(len(names)), key=lambda at: (known[at], len(names[at])), default=0)
    return best, max(known, default=0)


def _table(
    path: Path, header: list[str], rows: Sequence[Sequence[str]], index: pd.Index
) -> pd.DataFrame:
    header = [name.strip() for name in header]
    width = max(map(len, [header, *rows]))
    padded = [row if len(row) == width else [*row] + [""] * (width - len(row)) for row in rows]
    cells = np.array(padded, object)
    cells = np.frompyfunc(str.strip, 1, 1)(cells.reshape(len(rows), width))
    filled = cells != ""
    for row in np.flatnonzero(filled[:, len(header) :].any(axis=1)):
        raise InputError(
            f"{path}, {index.name} {index[row]}, has {len(rows[row])} cells, but the header has "
            f"{len(header)}. A cell that holds the separator needs quotes around it."
        )
    # Files that were joined end to end repeat their header.
    keep = filled.any(axis=1) & ~(cells[:, : len(header)] == header).all(axis=1)
    named = np.flatnonzero([*map(bool, header)])
    return pd.DataFrame(
        cells[keep][:, named], index[keep], [header[n] for n in named], dtype=object
    )


def files_under(folder: Path) -> list[Path]:
    """Return every file, relative to the folder. Unlike `rglob`, this follows linked folders."""
    walk = os.walk(folder, followlinks=True)
    return [Path(at, name).relative_to(folder) for at, _, names in walk for name in names]


def refuse_lookalikes(optional: Path, pattern: str) -> None:
    """A study's optional file must not be passed over for being misnamed, or one folder down."""
    if optional.exists():
        return
    for folder in (optional.parent, optional.parent / "trials", optional.parent / "images"):
        for path in folder.glob("[sS]*"):
            if re.fullmatch(pattern, path.name, re.IGNORECASE):
                raise InputError(
                    f"{path} would not be read. Rename it to {optional}, or else move it away."
                )


def is_clutter(relative: Path) -> bool:
    """Whether this is one of the files that operating systems and Office leave behind."""
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in relative.parts)
    return hidden or relative.name.lower() in ("thumbs.db", "desktop.ini")


def is_image(relative: Path) -> bool:
    return relative.suffix.lower() in IMAGE_SUFFIXES and not is_clutter(relative)
