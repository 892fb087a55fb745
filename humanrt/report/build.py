"""From predictions and a study to the tables of a `Result`."""

import platform
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import FloatArray
from ..decisions.entropy import balanced_accuracy
from ..errors import count
from ..evidence import Evidence
from ..scoring.correlation import ceilings, model_r, pearson, pseudo_values
from ..scoring.people import People, mean_of_defined
from ..scoring.rules import LEARNED, OWN_RULE, RULES, Prediction, allows_jackknife, check_rule
from ..study import Study
from ..study.cells import Cells, mean_rts
from .accuracy import score_errors, speed_accuracy
from .contrasts import by_model, pairwise_table, score_table
from .controls import Controls, beyond_labels, ceiling_beyond_labels
from .pooling import pooled_columns
from .predict import as_shown, image_labels, predict
from .result import Ceiling, Result

_LIBRARIES = ("humanrt", "numpy", "scipy", "pandas", "scikit-learn", "pingouin", "pillow")


def build_result(
    models: Mapping[str, Evidence | pd.Series],
    study: Study,
    rule: str,
    random_state: int,
    failures: Mapping[str, str],
) -> Result:
    evidence = {name: model for name, model in models.items() if isinstance(model, Evidence)}
    own = [OWN_RULE] if any(model.stop is not None for model in evidence.values()) else []
    check_rule(rule, has_own=bool(own))
    rules = [*RULES, LEARNED, *own] if rule == LEARNED else [*RULES, *own]
    cells = mean_rts(study)
    people, images = People(cells.rt.to_numpy(), cells.items.to_numpy()), list(cells.rt.columns)

    headline, by_rule = {}, {}
    for name, model in models.items():
        predictions = predict(name, model, study, images, people, rule)
        headline[name] = predictions[rule]
        by_rule[name] = [model_r(predictions[each].rt, people.rt).mean() for each in rules]
    r = pd.DataFrame(
        {name: model_r(p.rt, people.rt) for name, p in headline.items()}, cells.rt.index
    )
    tested = list(r.dropna(axis="columns")) if allows_jackknife(rule) else []
    tables = {name: pseudo_values(headline[name].rt, people) for name in tested}

    labels = image_labels(study, list(evidence.values()), images)
    shown = {name: as_shown(name, model, study) for name, model in evidence.items()}
    readouts = _readouts(shown)
    scores = score_table(r, tables, people)
    scores["accuracy"] = readouts.drop_duplicates("model", keep="last").set_index("model")[
        "accuracy"
    ]
    scores["note"] = [_note(prediction, people) for prediction in headline.values()]
    bounds = ceilings(people)
    controls = Controls(labels, study.stimuli, people)
    errors, error_facts = score_errors(evidence, study, cells.rt.index, random_state)
    return Result(
        scores=scores,
        ceiling=Ceiling(*mean_of_defined(bounds).tolist()),
        pairwise=pairwise_table(r, tables, random_state),
        rules=by_model(by_rule, rules),
        participants=r,
        consistency=pd.DataFrame(bounds, cells.rt.index, Ceiling._fields),
        predictions=_long(
            {n: {"predicted": p.rt, "rt": people.rt} for n, p in headline.items()}, cells
        ),
        thresholds=_thresholds(headline, cells),
        readouts=readouts,
        within_label=pd.DataFrame(
            [_within_label(model_r, p.rt, people, labels) for p in headline.values()], scores.index
        ),
        beyond_label=beyond_labels(
            {name: p.rt for name, p in headline.items()}, labels, people, allows_jackknife(rule)
        ),
        controls=controls.scores(),
        against_controls=controls.against(r, tables),
        images=_images(people, labels).join(controls.statistics),
        speed_accuracy=speed_accuracy(shown, readouts),
        **errors,
        exclusions=cells.exclusions,
        failures=dict(failures),
        evidence=evidence,
        settings={"rule": rule, "random_state": random_state, "versions": _versions()},
        study=_describe(study, cells, people, labels) | {"errors": error_facts},
        stimuli=study.stimuli,
    )


def _note(prediction: Prediction, people: People) -> str:
    flat = np.isnan(pearson(prediction.rt, people.rt))
    if prediction.missing or not flat.any():
        return prediction.missing
    if flat.all():
        return "it predicts the same RT for every image"
    return f"r is 0 for {count(flat.sum(), 'participant')} on whose images its RT does not vary"


def _long(
    columns: Mapping[str, Mapping[str, FloatArray]],
    cells: Cells,
    names: tuple[str, ...] = ("predicted", "rt"),
) -> pd.DataFrame:
    """Turn each model's participant × image arrays into a row per model, participant and image."""
    index = pd.MultiIndex.from_product(
        [list(columns), cells.rt.index, cells.rt.columns], names=["model", "participant", "image"]
    )
    values = {name: np.ravel([arrays[name] for arrays in columns.values()]) for name in names}
    return pd.DataFrame(values, index).reset_index()


def _thresholds(headline: Mapping[str, Prediction], cells: Cells) -> pd.DataFrame:
    columns = {
        name: {
            "entropy": np.exp(prediction.log_thresholds),
            "log_entropy": prediction.log_thresholds,
        }
        for name, prediction in headline.items()
        if prediction.log_thresholds is not None
    }
    return _long(columns, cells, ("entropy", "log_entropy"))


def _readouts(evidence: Mapping[str, Evidence]) -> pd.DataFrame:
    rows = []
    for name, model in evidence.items():
        steps, targets = model.logits.shape[2], model.targets
        accuracy = (
            np.full(steps, np.nan) if targets is None else balanced_accuracy(model.logits, targets)
        )
        details = model.recipe.get("readouts") or [{"layer": f"step {n + 1}"} for n in range(steps)]
        rows += [
            {"model": name, "step": step + 1, **details[step], "accuracy": accuracy[step]}
            for step in range(steps)
        ]
    columns = ["model", "step", "layer", "flops", "features", "components"]
    numbers = dict.fromkeys(["penalty", "alpha", "accuracy"], float)
    return pd.DataFrame(rows, columns=[*columns, *numbers]).astype(numbers)


def _within_label(
    correlate: Callable[[FloatArray, FloatArray], FloatArray],
    predicted: FloatArray,
    people: People,
    labels: pd.Series,
) -> dict[str, float]:
    masks = {label: (labels == label).to_numpy() for label in sorted(set(labels) - {""})}
    return {
        label: float(mean_of_defined(correlate(predicted[:, mask], people.rt[:, mask])))
        for label, mask in masks.items()
    }


def _images(people: People, labels: pd.Series) -> pd.DataFrame:
    centred = pd.DataFrame(people.centred, columns=labels.index)
    rt = centred.mean() + np.nanmean(people.rt, axis=1).mean()
    table = {"label": labels, "rt": rt, "sem": centred.sem(), "participants": centred.count()}
    return pd.DataFrame(table).rename_axis("image")


def _describe(study: Study, cells: Cells, people: People, labels: pd.Series) -> dict[str, Any]:
    return {
        "name": study.name,
        "origin": study.origin,
        "simulated": study.simulated,
        "selection": study.selection,
        "personal_columns": _personal_columns(study),
        "participants": len(cells.rt),
        "dropped_participants": len(cells.dropped),
        "excluded": study.excluded.model_dump(exclude_defaults=True),
        "images": cells.rt.shape[1],
        "items": people.n_items,
        "trials": len(study.trials) + study.n_unselected,
        "trials_used": len(cells.trials),
        "prepare": study.preparation.model_dump(),
        "trials_capped": cells.n_capped,
        "pooled_columns": pooled_columns(study, cells),
        "missing_cells": int(np.isnan(people.rt).sum()),
        "ceiling_within_label": _within_label(pearson, people.others, people, labels),
        "ceiling_beyond_label": ceiling_beyond_labels(labels, people),
    }


def _personal_columns(study: Study) -> list[str]:
    """Return the selected columns whose values each belong to one participant, as IDs do."""
    return [
        name
        for name in study.selection
        if study.trials["participant"].groupby(study.column(name)).nunique().median() == 1
    ]


def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
