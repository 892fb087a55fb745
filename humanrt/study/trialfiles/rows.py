"""Which rows of a file are real trials, where the user has not said."""

import re
from pathlib import Path

import pandas as pd

from ...errors import InputError, count, some
from ..tables import all_text
from .conventions import Convention, fits

HOW_TO_MARK = "in study.toml or as a keyword of read_trials"

_PRACTICE = re.compile(r"(?i:practi[cs]e)|(?<![a-zA-Z])(?:[Pp]rac|PRAC)(?![a-z])")
_LONGEST_MARK = 40  # anything longer is an instruction


def refuse_mixed_kinds(
    table: pd.DataFrame, convention: Convention, rts: list[str], source: Path
) -> None:
    """Stop if some of these rows may be practice, or belong to another task."""
    advice = (
        f"Mark the real trials with where, {HOW_TO_MARK}: {{}}. "
        "If all are real, say where = {{}}."
    )
    for name in table:
        cells = table[name]
        is_kind = fits(name, convention.kinds) and len(rts) == 1
        if is_kind and name.lower().endswith(".thisn"):
            if 0 < (inside := int((cells != "").sum())) < len(table):
                raise InputError(
                    f"Only {inside:,} of {count(len(table), 'trial')} in {source} are in the loop "
                    f"{name[:-6]}, so some may be practice. "
                    + advice.format('where = "`LOOP.thisN` >= 0", with the real loop\'s name')
                )
        elif (is_kind and cells.nunique() > 1) or _is_partly_practice(cells):
            kinds = cells.value_counts()
            listed = some((f"{kind!r} ({number:,})" for kind, number in kinds.items()), 8)
            raise InputError(
                f"The trials in {source} are of several kinds: {name} is {listed}. "
                + advice.format(f'where = {{ "{name}" = "{kinds.index[0]}" }}')
            )


def _is_partly_practice(cells: pd.Series) -> bool:
    if "prac" not in all_text(cells):
        return False
    marks = [len(t) <= _LONGEST_MARK and _PRACTICE.search(t) for t in cells.unique()]
    return any(marks) and not all(marks)
