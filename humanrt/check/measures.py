"""Numbers for each participant, and for the group."""

import warnings

import numpy as np
import pandas as pd

from ..errors import InputError
from ..scoring.correlation import ceilings
from ..scoring.people import People, mean_of_defined
from ..study import Study
from ..study.cells import mean_rts
from ..study.mistakes import far_below_chance, unpooled_conditions
from ..study.tables import as_numbers, as_text

ANTICIPATION_S = 0.15
# Just over half a frame at 60 Hz, which is the most that rounding to frames can add.
TIMING_TOLERANCE_S = 0.01

GROUP_COLUMNS = ["participants", "images", "lower", "upper", "reliability", "ci_low", "ci_high"]


def per_participant(trials: pd.DataFrame) -> pd.DataFrame:
    """Count every trial, whatever study.toml excludes."""
    silent = trials["rt"].isna()
    marks = pd.DataFrame(
        {
            "correct": trials["correct"],
            "misses": silent & ~trials["correct"],
            "anticipations": trials["rt"] < ANTICIPATION_S,
            "rt": trials["rt"].where(trials["correct"]),
            "timing_faults": _timing_faults(trials),
        }
    ).groupby(trials["participant"])
    return pd.DataFrame(
        {
            "trials": marks.size(),
            "accuracy": marks["correct"].mean(),
            "misses": marks["misses"].sum(),
            "anticipations": marks["anticipations"].sum(),
            "median_rt": marks["rt"].median(),
            "timing_faults": marks["timing_faults"].sum(min_count=1),
        }
    )


def _timing_faults(trials: pd.DataFrame) -> pd.Series:
    """1 or 0 for each trial, or NaN where its timing was not recorded."""
    if not {"dropped_frames", "duration_error", "onset_delay"} <= set(trials):
        return pd.Series(np.nan, trials.index)
    dropped, error, delay = (
        as_numbers(as_text(trials[name]))
        for name in ("dropped_frames", "duration_error", "onset_delay")
    )
    faulty = (dropped > 0) | (error.abs() > TIMING_TOLERANCE_S) | (delay > TIMING_TOLERANCE_S)
    return faulty.astype(float).where(error.notna())


def agreement(study: Study) -> tuple[pd.DataFrame, pd.Series]:
    """Return each condition's ceiling and reliability, and each participant's r with the others."""
    conditions = unpooled_conditions(study)
    rows, each = {}, []
    for name in conditions or [""]:
        try:
            part = study.select(condition=name) if conditions else study
            rt = mean_rts(part.exclude(participants=far_below_chance(part))).rt
        except InputError as error:
            rows[name] = [*[np.nan] * len(GROUP_COLUMNS), str(error)]
            continue
        people = People(rt.to_numpy())
        bounds = ceilings(people)
        rows[name] = [*rt.shape, *mean_of_defined(bounds), *reliability(rt), ""]
        each.append(pd.Series(bounds[:, 0], rt.index))
    table = pd.DataFrame(rows.values(), pd.Index(rows, name="condition"), [*GROUP_COLUMNS, "note"])
    return table, pd.concat(each, axis=1).mean(axis=1) if each else pd.Series(dtype=float)


def reliability(rt: pd.DataFrame) -> tuple[float, float, float]:
    """Return Cronbach's α of the images' mean RTs, and its 95% interval.

    α takes all k participants to have an RT for each image. Where some lack one, Spearman-Brown
    steps it down to the harmonic mean of the numbers that do, and there is no interval.
    """
    import pingouin

    seen = rt.notna().to_numpy(float)
    if (seen @ seen.T).min() < 3:  # pingouin would take an unknown covariance to be 0
        return np.nan, np.nan, np.nan
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        alpha, (low, high) = pingouin.cronbach_alpha(rt.T)
    if seen.all():
        return alpha, low, high
    share = 1 / np.mean(1 / seen.sum(axis=0)) / len(rt)
    return share * alpha / (1 + (share - 1) * alpha), np.nan, np.nan
