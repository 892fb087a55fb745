"""What a network has to beat: the label alone, and simple image statistics."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..arrays import FloatArray
from ..errors import InputError
from ..scoring.correlation import model_r, pseudo_values
from ..scoring.inference import NO_TEST, false_discovery_rate, jackknife_test
from ..scoring.labels import beyond_label, label_only
from ..scoring.learned import MOST_IMAGES, regress
from ..scoring.people import People
from ..study import Stimuli
from ..study.statistics import STATISTICS
from .contrasts import by_model
from .result import ALL_STATISTICS, LABEL_ONLY


class Controls:
    """The controls' cross-validated predictions, and the tables made from them.

    A control that explains nothing can score well below 0, because leaving an image out tilts the
    fit away from it. No test would be valid for that, so only an r above 0 has any.

    Attributes
    ----------
    statistics : image × statistic, NaN if they could not be measured.
    """

    def __init__(self, labels: pd.Series, stimuli: Stimuli | None, people: People) -> None:
        self.statistics, unmeasured = _measure(stimuli, labels.index)
        self._r: dict[str, FloatArray] = {}
        self._tables: dict[str, FloatArray] = {}
        self._notes: dict[str, str] = {}
        if labels.nunique() > 1:
            self._add(LABEL_ONLY, label_only(pd.factorize(labels)[0], people), people)
        else:
            why = (
                "all scored images have one label"
                if labels.iloc[0]
                else "the images have no labels"
            )
            self._notes[LABEL_ONLY] = f"does not apply: {why}"
        sets = {ALL_STATISTICS: list(STATISTICS)} | {s.replace("_", " "): [s] for s in STATISTICS}
        for name, columns in sets.items():
            if unmeasured:
                self._notes[name] = f"does not apply: {unmeasured}"
            else:
                features = self.statistics[columns].to_numpy()
                self._add(name, regress(features, people, directed=False), people)

    def _add(self, name: str, predicted: FloatArray, people: People) -> None:
        self._r[name] = r = model_r(predicted, people.rt)
        if np.isnan(r).all():
            self._notes[name] = "does not apply: it is the same for every image"
        elif r.mean() > 0:
            self._notes[name], self._tables[name] = "", pseudo_values(predicted, people)
        else:
            self._notes[name] = "explains nothing; cross-validation then pushes r below 0"

    def scores(self) -> pd.DataFrame:
        rows = {}
        for name, note in self._notes.items():
            r = self._r[name].mean() if name in self._r else np.nan
            test = jackknife_test(r, self._tables[name]) if name in self._tables else NO_TEST
            rows[name] = [r, *np.clip(test[:2], -1, 1), note]
        return by_model(rows, ["r", "ci_low", "ci_high", "note"]).rename_axis("control")

    def against(self, r: pd.DataFrame, tables: Mapping[str, FloatArray]) -> pd.DataFrame:
        """Test each model against the two main controls, given its r and its `pseudo_values`."""
        rows = []
        for control in (name for name in (LABEL_ONLY, ALL_STATISTICS) if name in self._tables):
            for model, table in tables.items():
                difference = r[model].mean() - self._r[control].mean()
                test = jackknife_test(difference, table - self._tables[control])
                rows.append([model, control, difference, test.p])
        found = pd.DataFrame(rows, columns=["model", "control", "difference", "p"])
        return found.assign(q=false_discovery_rate(found["p"].to_numpy(float)))


def beyond_labels(
    predictions: Mapping[str, FloatArray], labels: pd.Series, people: People, tested: bool
) -> pd.DataFrame:
    """Return each model's r within labels, pooled over them. With one label there are no rows."""
    rows = {}
    for name, predicted in predictions.items() if labels.nunique() > 1 else ():
        r, (low, high, p) = beyond_label(predicted, pd.factorize(labels)[0], people, tested)
        rows[name] = [r, *np.clip([low, high], -1, 1), p]
    return by_model(rows, ["r", "ci_low", "ci_high", "p_zero"])


def ceiling_beyond_labels(labels: pd.Series, people: People) -> float | None:
    table = beyond_labels({"": people.others}, labels, people, tested=False)
    return next((float(r) for r in table["r"].dropna()), None)


def _measure(stimuli: Stimuli | None, images: pd.Index) -> tuple[pd.DataFrame, str]:
    """Return the statistics, or NaN and the reason. Scoring never needs the image files."""
    why = "there are no image files"
    if len(images) > MOST_IMAGES:
        why = f"there are more than {MOST_IMAGES:,} images"
    elif stimuli is not None and stimuli.folder is not None:
        try:
            return stimuli.statistics(list(images)), ""
        except InputError:
            why = "some image files cannot be read"
    return pd.DataFrame(np.nan, images, STATISTICS), why
