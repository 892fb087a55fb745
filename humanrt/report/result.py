"""What a comparison found."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from ..evidence import Evidence
from ..scoring.rules import allows_jackknife
from ..study import Stimuli

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIMULATED = "simulated participants"


class Ceiling(NamedTuple):
    """The mean r of a participant with the mean of the others (lower) and of all (upper)."""

    lower: float
    upper: float


@dataclass(repr=False, eq=False)
class Result:
    """What a comparison found. docs/results.md describes every column.

    Attributes
    ----------
    scores : a row per model: r, its interval, its tests against zero and the ceiling, accuracy.
    ceiling : the human noise ceiling's `.lower` and `.upper` bounds.
    pairwise : a row per pair of models: the difference in r, and its tests.
    rules : r, model × rule.
    participants, consistency : each participant's r with each model, and with other people.
    predictions, thresholds : a row per model, participant and image.
    readouts : each readout's layer, FLOPs and accuracy.
    within_label, controls : r within each label, and what the label alone scores.
    images : each scored image's label and mean human RT.
    exclusions : the number of trials left out, by reason.
    failures : why each model that is missing from the tables failed.
    evidence : each network's `Evidence`, which `score` can use again.
    settings, study : how the scores were computed, and on what data.
    """

    scores: pd.DataFrame
    ceiling: Ceiling
    pairwise: pd.DataFrame
    rules: pd.DataFrame
    participants: pd.DataFrame
    consistency: pd.DataFrame
    predictions: pd.DataFrame
    thresholds: pd.DataFrame
    readouts: pd.DataFrame
    within_label: pd.DataFrame
    controls: pd.DataFrame
    images: pd.DataFrame
    exclusions: dict[str, int]
    failures: dict[str, str]
    evidence: dict[str, Evidence]
    settings: dict[str, Any]
    study: dict[str, Any]
    stimuli: Stimuli | None = None

    def __post_init__(self) -> None:
        # pandas prints this in the corner of every table.
        for name, table in self.tables.items():
            setattr(self, name, table.rename_axis(columns=SIMULATED if self.simulated else None))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, pd.DataFrame)}

    @property
    def rule(self) -> str:
        return self.settings["rule"]

    @property
    def generalises(self) -> bool:
        """Whether the tests speak of new images too, or only of the very ones used."""
        return allows_jackknife(self.rule)

    @property
    def simulated(self) -> bool:
        return self.study["simulated"]

    @property
    def methods(self) -> str:
        """A paragraph, for a paper, that is true of this run."""
        from .methods import methods_paragraph

        return methods_paragraph(self)

    def __repr__(self) -> str:
        from .summary import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from .page import render_summary

        return render_summary(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each model's r beside the noise ceiling (Spoerer et al., Figure 5)."""
        from .figures import draw

        return draw("scores", self, ax)

    def plot_images(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean human RT for each image (Spoerer et al., Figure 4B)."""
        from .figures import draw

        return draw("images", self, ax)

    def plot_predictions(self, model: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw one model's predicted RTs against the human ones. By default, the best model's."""
        from .figures import draw

        return draw("predictions", self, ax, model=model)

    def plot_readouts(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each readout's held-out accuracy."""
        from .figures import draw

        return draw("readouts", self, ax)

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        show_images: bool | None = None,
    ) -> Path:
        """Write the tables, each `Evidence`, the figures, report.html and result.json.

        Parameters
        ----------
        overwrite : replace an earlier result. Other files in the folder are never touched.
        show_images : put thumbnails in the report. By default, only if they may be passed on.

        Returns
        -------
        The path of report.html.
        """
        from .store import save_result

        return save_result(self, Path(folder).expanduser(), overwrite, show_images)


def load_result(folder: str | os.PathLike[str]) -> Result:
    """Return the result that `Result.save` wrote."""
    from .store import read_result

    return read_result(Path(folder).expanduser())
