"""RTs in a file's own unit, to seconds."""

import re
from pathlib import Path

import pandas as pd

from ...errors import InputError, some
from ..tables import refuse_rows
from ..trials import UNITS, as_rts, is_plausible
from .conventions import Convention, fits
from .rows import HOW_TO_MARK

_IN_THE_NAME = {"ms": r".*[\W_](ms|msec|milliseconds)\W?", "s": r"rt|.*[\W_](s|sec|seconds)\W?"}


def usual_units(name: str, convention: Convention, program: Convention | None) -> list[str]:
    """Return the units that this column's name, or the program that wrote it, implies."""
    stated = [unit for unit, pattern in _IN_THE_NAME.items() if fits(name, pattern)]
    writers = [each for each in (convention, program) if each and each.unit and fits(name, each.rt)]
    # Two only for humanrt's columns beside jsPsych's, whether or not someone has converted rt.
    return list(dict.fromkeys(each.unit for each in writers)) or stated


def to_seconds(cells: pd.Series, units: list[str], source: Path) -> tuple[pd.Series, str]:
    rt = as_rts(cells, str(source))
    advice = f'Say unit = "s" or unit = "ms", {HOW_TO_MARK}.'
    if not units:
        raise InputError(
            f"The unit of {cells.name} in {source} is not known. Its median is {rt.median():g}. "
            + advice
        )
    plausible = [unit for unit in units if is_plausible(rt / UNITS[unit])]
    if not plausible:
        raise InputError(
            f"The median of {cells.name} in {source} is {rt.median() / UNITS[units[0]]:g} s when "
            f"read as {some(units)}, so the unit or the column is probably wrong. {advice}"
        )
    if plausible[0] == "ms":
        _refuse_thousands(cells, source)
    return rt / UNITS[plausible[0]], plausible[0]


def _refuse_thousands(cells: pd.Series, source: Path) -> None:
    """Is 1,234 ms a little over a second, or a millisecond? Only other cells can tell."""
    for mark in map(re.escape, ",."):
        unclear = cells.str.fullmatch(rf"[1-9]\d?{mark}\d{{3}}")
        if unclear.any() and not cells.str.fullmatch(rf"\d{{3,}}{mark}\d+").any():
            refuse_rows(cells, unclear, str(source), "milliseconds with no thousands separator")
