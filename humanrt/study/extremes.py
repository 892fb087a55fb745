"""The cap on slow RTs, so that one lapse cannot decide a score."""

import pandas as pd

from .tables import as_text


def upper_limits(used: pd.DataFrame, cap: float | None) -> pd.Series:
    """Return Q3 + cap × IQR for each trial, of its participant's RTs in its condition.

    It is NaN with no cap, and where the quartiles are equal: every slower RT would then be capped.
    """
    if cap is None:
        return pd.Series(float("nan"), used.index)
    keys = [used["participant"]]
    if "condition" in used:
        keys.append(as_text(used["condition"]))
    rts = used["rt"].groupby(keys)
    q1, q3 = rts.transform("quantile", 0.25), rts.transform("quantile", 0.75)
    return (q3 + cap * (q3 - q1)).where(q3 > q1)
