"""Who looks unusual, and why. A flag is a reason to look, and excludes nobody."""

from collections.abc import Iterator

import pandas as pd
from scipy import stats

from ..errors import count
from ..study import Study
from ..study.mistakes import chance_accuracy
from .measures import ANTICIPATION_S, TIMING_TOLERANCE_S

_ALPHA = 0.05
_MOST_MISSED, _MOST_ANTICIPATED = 0.1, 0.05
_FAR = 3.5  # in robust standard deviations, after Iglewicz and Hoaglin
_FEWEST_FOR_OUTLIERS = 5
# A small group can agree by chance, so a spread under these is not believed.
_LEAST_SPREAD = {"accuracy": 0.02, "median_rt": 0.04, "r_with_others": 0.05}


def find_flags(study: Study, table: pd.DataFrame, dropped: list[str]) -> pd.DataFrame:
    found = [*_own(table, chance_accuracy(study)), *_against_others(table)]
    found += [(name, "too few usable RTs to be scored") for name in dropped]
    flags = pd.DataFrame(found, columns=["participant", "flag"])
    return flags.sort_values("participant", kind="stable", ignore_index=True)


def _own(table: pd.DataFrame, chance: float) -> Iterator[tuple[str, str]]:
    usual = table["trials"].median()
    for row in table.itertuples():
        name, answered = row.Index, row.trials - row.misses
        right = round(row.accuracy * row.trials)
        score = f"{right:,} of {answered:,} answers right"
        if answered and stats.binom.cdf(right, answered, chance) < _ALPHA:
            yield name, f"below chance ({score}): a likely key swap"
        elif answered and stats.binom.sf(right - 1, answered, chance) >= _ALPHA:
            yield name, f"not clearly above chance ({score})"
        if row.misses > _MOST_MISSED * row.trials:
            yield name, f"missed {row.misses:,} of {count(row.trials, 'trial')}"
        if row.anticipations > _MOST_ANTICIPATED * row.trials:
            limit = f"{1000 * ANTICIPATION_S:.0f} ms"
            yield name, f"{count(row.anticipations, 'response')} under {limit}"
        if row.timing_faults > 0:
            fault = f"dropped frames, or timing off by over {1000 * TIMING_TOLERANCE_S:.0f} ms"
            yield name, f"{count(int(row.timing_faults), 'trial')} with {fault}"
        if not 0.9 * usual <= row.trials <= 1.5 * usual:
            why = "an unfinished run" if row.trials < usual else "two sessions, or a shared ID"
            yield name, f"{count(row.trials, 'trial')}, against a usual {usual:,.0f}: {why}?"


def _against_others(table: pd.DataFrame) -> Iterator[tuple[str, str]]:
    for column, least in _LEAST_SPREAD.items():
        values = table[column].dropna()
        if len(values) < _FEWEST_FOR_OUTLIERS:
            continue
        spread = max(stats.median_abs_deviation(values, scale="normal"), least)
        z = (values - values.median()) / spread
        # Only speed can be wrong in both directions.
        for name in values.index[(z.abs() if column == "median_rt" else -z) > _FAR]:
            yield name, f"an outlier in {column}: {values[name]:.2f}, against {values.median():.2f}"
