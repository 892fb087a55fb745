"""Which rows of a file are real trials, where the user has not said."""

import re
from pathlib import Path

import pandas as pd

from ...errors import InputError, count, some
from ..tables import as_numbers, map_text
from .conventions import PRACTICE_FLAG, YES, Convention, fits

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
            continue
        practice = practice_rows(cells)
        if (is_kind and cells.nunique() > 1) or practice is not None:
            kinds, answered = cells.value_counts(), as_numbers(table[rts[0]]) > 0
            likely = (answered if practice is None else ~practice).groupby(cells).sum().idxmax()
            listed = some((f"{kind!r} ({number:,})" for kind, number in kinds.items()), 8)
            raise InputError(
                f"The trials in {source} are of several kinds: {name} is {listed}. "
                + advice.format(f'where = {{ "{name}" = "{likely}" }}')
            )


def practice_rows(cells: pd.Series) -> pd.Series | None:
    """Return the rows that this column marks as practice, unless that is none of them, or all."""
    if fits(str(cells.name), PRACTICE_FLAG):
        rows = map_text(cells, lambda text: fits(text, YES), bool)
    elif not _is_text(cells) or "prac" not in str(list(cells.unique())).lower():
        return None
    else:
        rows = map_text(
            cells, lambda t: len(t) <= _LONGEST_MARK and bool(_PRACTICE.search(t)), bool
        )
    return rows if rows.nunique() > 1 else None


def _is_text(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells) in ("string", "categorical")
