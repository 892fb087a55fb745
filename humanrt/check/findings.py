"""`check`, and what it returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ..data import Data, load_study
from ..study import Study
from .flags import find_flags
from .measures import agreement, extreme_trials, per_participant

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(repr=False, eq=False)
class Check:
    """The state of a study's human data, from `check`.

    Attributes
    ----------
    participants : DataFrame
        Trials, accuracy, misses, anticipations, median RT, timing faults and agreement.
    ceiling : DataFrame
        A row per condition: the noise ceiling, also with and without the cap on slow RTs, and the
        reliability of the images' mean RTs.
    flags : DataFrame
        Who looks unusual, and why.
    files : DataFrame
        How each trial file was read.
    extremes : DataFrame
        The trials that are extremely `fast` or `slow`, each with the `limit` that it passes.
    pooled : DataFrame
        The columns that shift RTs, and so the ceiling, but whose levels are averaged together.
    """

    study: Study
    participants: pd.DataFrame
    ceiling: pd.DataFrame
    flags: pd.DataFrame
    files: pd.DataFrame
    extremes: pd.DataFrame
    pooled: pd.DataFrame

    def __repr__(self) -> str:
        from .text import as_text

        return as_text(self)

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw each participant's RTs, accuracy, agreement and timing, side by side."""
        from .figure import draw

        return draw(self, figure)


def check(data: Data) -> Check:
    """Describe a study's human data, and flag what looks wrong. Nobody is excluded by this.

    Parameters
    ----------
    data : str, path or Study
        `"delorme2004"`, `"demo"` (simulated), a study folder or a `Study`.

    Returns
    -------
    Check
    """
    study = load_study(data)
    found = agreement(study)
    table = per_participant(study.trials).assign(r_with_others=found.r)
    table["excluded"] = table.index.isin(study.excluded.participants)
    return Check(
        study,
        participants=table,
        ceiling=found.ceiling,
        flags=find_flags(study, table, found.dropped),
        files=pd.DataFrame(study.files),
        extremes=extreme_trials(study),
        pooled=found.pooled,
    )
