"""The trial table: participant, image, rt in seconds, correct."""

import numpy as np
import pandas as pd

from ..errors import InputError
from .tables import as_text, refuse_case_twins, refuse_rows, with_columns

COLUMNS = ("participant", "image", "rt", "correct")
UNITS = {"s": 1.0, "ms": 1000.0}

_MISSING = ("", "na", "n/a", "#n/a", "nan", "none", "null", ".", "-")
# Not yes and no, or single letters: a column of those may hold the right answer, not correctness.
_TRUTH = dict.fromkeys(("1", "1.0", "1,0", "true"), True)
_TRUTH |= dict.fromkeys(("0", "0.0", "0,0", "false"), False)
_PLAUSIBLE_MEDIAN_S = (0.05, 60.0)


def clean_trials(trials: pd.DataFrame, source: str, unit: str = "s") -> pd.DataFrame:
    """Return a checked copy with text names, RTs in seconds or NaN, and true booleans."""
    clean = with_columns(trials, COLUMNS, ("condition", "label", "simulated"), source)
    for column in ("participant", "image"):
        clean[column] = as_text(clean[column])
        refuse_rows(clean[column], clean[column] == "", source, "a name")
    refuse_case_twins(clean["participant"], source)
    clean["rt"] = _seconds(clean["rt"], source, unit)
    clean["correct"] = _flags(clean["correct"], source, may_be_empty=clean["rt"].isna())
    if "simulated" in clean:
        clean["simulated"] = _flags(clean["simulated"], source, may_be_empty=True)
    return clean.reset_index(drop=True)


def _flags(column: pd.Series, source: str, may_be_empty: "pd.Series | bool") -> pd.Series:
    if column.dtype == bool:
        return column
    text = as_text(column).str.lower()
    understood = text.isin(_TRUTH) | (text.isin(_MISSING) & may_be_empty)
    refuse_rows(column, ~understood, source, "1 or 0 (or true or false)")
    return text.isin([word for word, truth in _TRUTH.items() if truth])


def _seconds(column: pd.Series, source: str, unit: str) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        rt = column.astype(float)
    else:
        text = as_text(column).str.lower()
        if unit == "ms":
            grouped = text.str.fullmatch(r"\d{1,2}[,.]\d{3}")
            refuse_rows(column, grouped, source, "milliseconds with no thousands separator")
        rt = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
        refuse_rows(column, rt.isna() & ~text.isin(_MISSING), source, "a number, or empty")
    refuse_rows(column, np.isinf(rt), source, "a finite number")
    # Experiment software writes 0 or -1 when nobody responded.
    rt = rt.where(rt > 0) / UNITS[unit]
    shortest, longest = _PLAUSIBLE_MEDIAN_S
    if rt.notna().any() and not shortest <= rt.median() <= longest:
        raise InputError(
            f"The median RT in {source} is {rt.median():g} s, so the unit is probably wrong. "
            'A DataFrame holds seconds. For files, study.toml says unit = "s" or unit = "ms".'
        )
    return rt
