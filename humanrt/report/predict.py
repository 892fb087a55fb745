"""Each model's predictions under every rule, joined to the scored images by name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..arrays import IntArray
from ..decisions.entropy import balanced_accuracy, refuse_probabilities
from ..errors import InputError, some
from ..evidence import Evidence
from ..guessing import is_far_below_chance
from ..scoring.learned import learned
from ..scoring.people import People
from ..scoring.rules import LEARNED, OWN_RULE, RULES, Prediction, apply_rules, fixed, unavailable
from ..study import Study
from ..study.cells import shown_images
from ..study.names import KnownImages
from ..study.tables import as_text


def predict(
    label: str,
    model: Evidence | pd.Series,
    study: Study,
    images: Sequence[str],
    people: People,
    rule: str,
) -> dict[str, Prediction]:
    """Return a prediction for `rule` and for each cheap rule. A Series of RTs serves for all."""
    if isinstance(model, Evidence):
        rows = rows_of(label, model, study, images)
        if "made_by" not in model.info:
            _check_logits(label, model)
        targets = None if model.labels is None else np.asarray(model.targets)[rows]
        own = (
            unavailable("it has no stopping time of its own", people)
            if model.stop is None
            else fixed(model.stop.mean(axis=0)[rows], people)
        )
        logits = model.logits[:, rows]
        predictions = apply_rules(logits, targets, people) | {OWN_RULE: own}
        if rule == LEARNED:
            pooled = None if model.pooled is None else model.pooled[:, rows]
            predictions[LEARNED] = Prediction(learned(logits, pooled, targets, people))
        return predictions
    if not isinstance(model, pd.Series):
        raise InputError(
            f"{label} must be Evidence, or a pandas Series of predicted RTs indexed by image, "
            f"not {type(model).__name__}. To score a network, use humanrt.compare."
        )
    rows = _rows(label, list(as_text(model.index.to_series())), study, images)
    numbers = model.map(
        lambda each: each.item() if np.ndim(each) == 0 and hasattr(each, "item") else each
    )
    rt = pd.to_numeric(numbers, errors="coerce").to_numpy(dtype=float, na_value=np.nan)[rows]
    if not np.isfinite(rt).all():
        raise InputError(
            f"{label} has no finite RT for {some(np.array(images)[~np.isfinite(rt)])}."
        )
    return dict.fromkeys((*RULES, LEARNED, OWN_RULE), fixed(rt, people))


def _check_logits(label: str, model: Evidence) -> None:
    refuse_probabilities(label, model.logits)
    if (targets := model.targets) is not None and model.classes:
        accuracy, n = balanced_accuracy(model.logits, targets).max(), len(targets)
        if is_far_below_chance(round(n * accuracy), n, 1 / len(model.classes)):
            raise InputError(
                f"{label} is at best {accuracy:.0%} right, so its classes seem to be in another "
                f"order than {list(model.classes)}. Give classes=; with two, a positive logit "
                "means the second."
            )


def image_labels(study: Study, evidence: Sequence[Evidence], images: Sequence[str]) -> pd.Series:
    """Return the labels of the stimuli, or else the trials' or the Evidence's, or else ""."""
    if study.stimuli is not None:
        return study.stimuli.table["label"][images]
    if "label" in study.trials:
        given = as_text(study.trials["label"]).groupby(study.trials["image"])
        if given.nunique().max() == 1:
            return given.first()[images]
    for model in evidence:
        if model.labels is not None:
            return pd.Series(np.array(model.labels)[_rows("", model.images, study, images)], images)
    return pd.Series("", images)


def study_names(label: str, names: Sequence[str], study: Study) -> pd.Index:
    """Return a model's images as the study spells them."""
    everything = (
        study.trials["image"].unique() if study.stimuli is None else study.stimuli.table.index
    )
    renamed = KnownImages(everything, study.name).find(names, label)
    index = pd.Index([renamed.get(name, name) for name in names])
    if index.has_duplicates:
        raise InputError(
            f"{label} has more than one value for {some(index[index.duplicated()].unique())}."
        )
    return index


def as_shown(label: str, model: Evidence, study: Study) -> Evidence:
    """Keep the images of the selected trials, so that accuracy is of the same study as r."""
    rows = np.flatnonzero(study_names(label, model.images, study).isin(shown_images(study)))
    return Evidence(
        model.logits[:, rows],
        np.take(model.images, rows),
        labels=model.labels and np.take(model.labels, rows),
        classes=model.classes,
        info=model.info,
    )


def _rows(label: str, names: Sequence[str], study: Study, images: Sequence[str]) -> IntArray:
    index = study_names(label, names, study)
    return index.get_indexer(list(KnownImages(index, label).match(images, study.name).values()))


def rows_of(label: str, model: Evidence, study: Study, images: Sequence[str]) -> IntArray:
    """Find these images. Labels give away Evidence in another order, or from another study."""
    rows = _rows(label, model.images, study, images)
    if model.labels is None or study.stimuli is None:
        return rows
    theirs, ours = np.array(model.labels)[rows], study.stimuli.table["label"][images]
    if set(ours) <= set(model.classes or ()) and (differ := ours[ours != theirs]).size:
        raise InputError(f"{label} and {study.name} give different labels to {some(differ.index)}.")
    return rows
